name: skillgate record

# After a merge, this signs a record of the pull request's reviews, for `audit` and for agents.
# Keep its key in the environment below, and limit that environment to the gated branch. Any
# branch's workflow could read a secret of the repository. Add no step to this job.
on:
  push:
    branches: [$pattern]
  workflow_dispatch:

permissions: {}

concurrency:
  group: skillgate-record

jobs:
  record:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: skillgate-record
    permissions:
      contents: write # for the branch skillgate-reviews
      pull-requests: read
    steps:
      - uses: $action
        with:
          record-for: $branch
          record-key: ${{ secrets.SKILLGATE_RECORD_KEY }}
