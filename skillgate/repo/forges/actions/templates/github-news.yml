name: skillgate news

# This only wakes skillgate.yml. A pull request runs its own copy, so it is trusted with nothing.
# GitHub does not start it during a merge conflict: run the workflow "skillgate" by hand.
on:
  pull_request:
    branches: [$pattern]
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]

permissions: {}

jobs:
  wake:
    runs-on: ubuntu-latest
    steps:
      - run: "true"
