# Flows across lines. What fits on one line is in ../commands.toml, which also reads Markdown.
# Each id is RULE.VARIANT, where RULE is explained in ../findings.toml.
# A script is scanned only if it names a sink, so list a new one in analysis/scan/tools/sinks.py.
rules:
  - id: download-and-run.shell
    languages: [bash]
    severity: ERROR
    message: Runs code that it fetches from the network.
    mode: taint
    pattern-sources:
      - pattern: curl ...
      - pattern: wget ...
    pattern-sinks: &runs-code
      - pattern: eval ...
      - pattern: bash -c ...
      - pattern: sh -c ...

  - id: decode-and-run.shell
    languages: [bash]
    severity: ERROR
    message: Runs code that it first decodes or unpacks.
    mode: taint
    pattern-sources:
      - pattern: base64 -d ...
      - pattern: base64 --decode ...
      - pattern: xxd -r ...
    pattern-sinks: *runs-code

  - id: argument-to-shell.shell
    languages: [bash]
    severity: WARNING
    message: Runs its caller's text as shell code.
    mode: taint
    pattern-sources:
      - patterns:
          - pattern: $ARGUMENT
          - metavariable-regex:
              metavariable: $ARGUMENT
              regex: \$(?:[1-9@*]|\{[1-9@*][^}]*\})$
      - by-side-effect: true
        patterns:
          - pattern: $NAME=$VALUE
          - pattern-regex: \w+="?\$\{[1-9@*].*
          - focus-metavariable: $NAME
    pattern-sinks:
      - pattern: eval ...
      - patterns:
          - pattern-either:
              - pattern: bash -c $CODE ...
              - pattern: sh -c $CODE ...
              - pattern: zsh -c $CODE ...
              - pattern: bash -lc $CODE ...
          - focus-metavariable: $CODE
