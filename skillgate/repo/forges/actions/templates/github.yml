name: skillgate

# workflow_run and push run a copy of this file that is merged already. merge_group runs the
# queued pull request's copy, and workflow_dispatch the chosen branch's: give .github/ code owners.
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

# One run at a time, so that a slow one cannot undo a later verdict. GitHub drops a run that waits
# behind another, which loses nothing: each run judges every pull request that is out of date.
concurrency:
  group: skillgate-${{ github.event.merge_group.head_sha || 'pull-requests' }}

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
