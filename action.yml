name: skillgate
description: Show what a change lets an AI agent's skill do, and hold it until a reviewer signs.
branding:
  icon: shield
  color: gray-dark

inputs:
  token:
    description: Fetches the commits, reads reviews and writes the comment.
    default: ${{ github.token }}
  source-tokens:
    description: >-
      For each private repository that the policy trusts or a pin names, ADDRESS=TOKEN, with spaces between.
      A token is sent only to its own address.
    default: ""
  fetch:
    description: >-
      Review the content behind moved pins, from the hosts that the base's policy lists under
      [sources] (true or false).
    default: "false"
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
  record-for:
    description: >-
      A branch. The action then judges nothing, and records the reviews of the pull requests that
      were merged into it.
    default: ""
  record-key:
    description: The private SSH key that signs those records.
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
    # An earlier step may have checked out the change. Python therefore starts outside the
    # workspace, and -I keeps the current folder and PYTHONPATH off its import path.
    - id: find
      name: Look for Python on the runner
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        suits='import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'
        if [[ -n "${SKILLGATE_VENV-}" ]]; then
          echo "python=$SKILLGATE_VENV/bin/python" >>"$GITHUB_OUTPUT"
        elif python3 -I -c "$suits" 2>/dev/null; then
          echo "python=$(command -v python3)" >>"$GITHUB_OUTPUT"
        fi

    - id: python
      if: ${{ steps.find.outputs.python == '' }}
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install skillgate from the pinned commit
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        FOUND: ${{ steps.find.outputs.python }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
      run: |
        for folder in "$GITHUB_ACTION_PATH" "${SKILLGATE_VENV-}"; do
          if [[ "$folder/" == "$GITHUB_WORKSPACE"/* ]]; then
            echo "::error::This copy of skillgate is in the workspace, where a change could edit it. Use OWNER/NAME@COMMIT."
            exit 2
          fi
        done
        # The runner's administrator may have installed skillgate once, for every run.
        if [[ -n "${SKILLGATE_VENV-}" ]]; then
          ln -sfn "$SKILLGATE_VENV" skillgate-venv
          exit 0
        fi
        # setup-python's builds find their own library only in the usual tool cache.
        if [[ -n "$DOWNLOADED" ]]; then
          export LD_LIBRARY_PATH="${DOWNLOADED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
          echo "libraries=$LD_LIBRARY_PATH" >>"$GITHUB_OUTPUT"
        fi
        rm -rf skillgate-venv
        "${FOUND:-$DOWNLOADED}" -I -m venv skillgate-venv
        pinned() {
          skillgate-venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$@"
        }
        # An isolated build would ignore the constraints, and run the newest hatchling.
        pinned hatchling
        pinned --no-build-isolation "$GITHUB_ACTION_PATH"

    - id: check
      name: Check the change
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        SKILLGATE_TOKEN: ${{ inputs.token }}
        SKILLGATE_SOURCE_TOKENS: ${{ inputs.source-tokens }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
        COMMENT: ${{ inputs.comment }}
        FETCH: ${{ inputs.fetch }}
        FORGE: ${{ inputs.forge }}
        STATUS_FOR: ${{ inputs.status-for }}
        RECORD_FOR: ${{ inputs.record-for }}
        SKILLGATE_RECORD_KEY: ${{ inputs.record-key }}
        NAMED_HOME: ${{ inputs.hermes-home }}
        PROFILE: ${{ inputs.profile }}
      run: |
        if [[ -n "$LIBRARIES" ]]; then export LD_LIBRARY_PATH="$LIBRARIES"; fi
        skillgate-venv/bin/python -I skillgate-venv/bin/skillgate action --comment="$COMMENT" \
          --fetch="$FETCH" --forge="$FORGE" --status-for="$STATUS_FOR" --record-for="$RECORD_FOR" \
          ${NAMED_HOME:+"--hermes-home=$NAMED_HOME"} ${PROFILE:+"--profile=$PROFILE"}

    - id: withdraw
      name: Take down earlier passes, since the check did not start
      if: ${{ !cancelled() && inputs.status-for != '' && steps.check.outputs.verdict == '' }}
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        SKILLGATE_TOKEN: ${{ inputs.token }}
        STATUS_FOR: ${{ inputs.status-for }}
      run: |
        if [[ "$GITHUB_ACTION_PATH/" != "$GITHUB_WORKSPACE"/* ]]; then
          python3 -I "$GITHUB_ACTION_PATH/skillgate/repo/forges/actions/withdraw.py"
        fi

    # GitHub Enterprise Server, whose API is at /api/v3, does not take this kind of artifact.
    - name: Upload the reports
      if: >-
        ${{ !cancelled() && inputs.forge == 'github' && !endsWith(github.api_url, '/api/v3')
        && steps.check.outputs.reports != '' }}
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.check.outputs.reports }}
        overwrite: true
