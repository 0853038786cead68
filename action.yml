name: skillgate
description: Show what a change lets an AI agent's skill do, and hold it until a reviewer signs.
branding:
  icon: shield
  color: gray-dark

inputs:
  token:
    description: Fetches the commits, reads reviews and writes the comment.
    default: ${{ github.token }}
  comment:
    description: Keep the report in one comment on the pull request (true or false).
    default: "true"
  forge:
    description: github, gitea or forgejo.
    default: github
  status-for:
    description: >-
      Branches, with spaces between. Each open pull request to them gets the commit status
      "skillgate", whatever started the run. Without it, the job's own result is the verdict.
    default: ""
  artifact-name:
    description: The name of the artifact that holds the HTML, JSON and SARIF reports.
    default: skillgate-report
  hermes-home:
    description: A Hermes home on the runner whose skills.write_approval must be on.
    default: ""
  profile:
    description: The profile of that Hermes home.
    default: ""

outputs:
  verdict:
    description: pass, hold or error.
    value: ${{ steps.check.outputs.verdict }}
  reports:
    description: The folder that holds report.html, report.json and report.sarif.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false

    # An earlier step may have checked out the change. Python therefore starts outside the
    # workspace, and -I keeps the current folder and PYTHONPATH off its import path.
    - id: install
      name: Install skillgate from the pinned commit
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [[ "$GITHUB_ACTION_PATH/" == "$GITHUB_WORKSPACE"/* ]]; then
          echo "::error::This copy of skillgate is in the workspace, where a change could edit it. Use OWNER/NAME@COMMIT."
          exit 2
        fi
        "$PYTHON" -I -m venv --clear skillgate-venv
        pinned() {
          skillgate-venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$@"
        }
        # An isolated build would ignore the constraints, and run the newest hatchling.
        pinned hatchling
        pinned --no-build-isolation "$GITHUB_ACTION_PATH${SKILLGATE_READER_URL:+[reader]}"

    - id: check
      name: Check the change
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        SKILLGATE_TOKEN: ${{ inputs.token }}
        COMMENT: ${{ inputs.comment }}
        FORGE: ${{ inputs.forge }}
        STATUS_FOR: ${{ inputs.status-for }}
        NAMED_HOME: ${{ inputs.hermes-home }}
        PROFILE: ${{ inputs.profile }}
      run: |
        skillgate-venv/bin/python -I skillgate-venv/bin/skillgate action --comment="$COMMENT" \
          --forge="$FORGE" --status-for="$STATUS_FOR" \
          ${NAMED_HOME:+"--hermes-home=$NAMED_HOME"} ${PROFILE:+"--profile=$PROFILE"}

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.forge == 'github' && steps.check.outputs.reports != '' }}
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.check.outputs.reports }}
        overwrite: true
