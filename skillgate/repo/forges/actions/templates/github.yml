name: skillgate

# These triggers run the default branch's copy of this file, which a pull request cannot edit.
# Its token can write, so add no step that checks out or runs a pull request's files.
on:
  workflow_run:
    workflows: [skillgate news]
    types: [completed]
  push:
    branches: [$pattern]
  merge_group:
    branches: [$pattern]
  workflow_dispatch:

permissions: {}

concurrency:
  group: skillgate-${{ github.event.workflow_run.head_sha || github.ref }}

jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # for the comment
      statuses: write # for the status "skillgate", which the branch should require
    steps:
      - uses: $action
        with:
          status-for: $branch
