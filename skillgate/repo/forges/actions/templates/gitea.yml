name: skillgate

# These triggers run the base's copy of this file, which a pull request cannot edit.
# Its token can write, so add no step that checks out or runs a pull request's files.
# For a fork's pull request the token may be read-only. The schedule then sets the status.
on:
  pull_request_target:
    branches: [$pattern]
    types: [opened, synchronize, reopened, edited]
  push:
    branches: [$pattern]
  schedule: # for reviews: a dismissal starts no run, and an approval runs the pull request's copy
    - cron: "*/5 * * * *"

jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 30 # a scheduled run ends when the next starts, and that one carries on
    permissions:
      contents: write # here the status "skillgate" needs write access to the code
      pull-requests: write # for the comment
    steps:
      - uses: $action
        with:
          forge: $forge
          status-for: $branch
