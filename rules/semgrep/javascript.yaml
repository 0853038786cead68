# Each id is RULE.VARIANT, where RULE is explained in ../findings.toml.
# A script is scanned only if it names a sink, so list a new one in analysis/scan/tools/sinks.py.
# semgrep compiles an expression anew for each string, which (*NO_JIT) makes cheaper.
rules:
  - id: download-and-run.javascript
    languages: [javascript, typescript]
    severity: ERROR
    message: Runs code that it fetches from the network.
    mode: taint
    pattern-sources:
      - pattern: fetch(...)
      - pattern: axios.$METHOD(...)
      - pattern: axios(...)
      - patterns:
          - pattern-either:
              - pattern-inside: fetch(...).then(...).then(($BODY) => ...)
              - pattern-inside: $RESPONSE.on("data", ($BODY) => ...)
          - pattern: $BODY
    pattern-sinks: &runs-code
      - patterns:
          - pattern-either:
              - pattern: eval($CODE)
              - pattern: new Function(..., $CODE)
              - pattern: Function(..., $CODE)
              - pattern: vm.$RUN($CODE, ...)
              - pattern: exec($CODE, ...)
              - pattern: child_process.exec($CODE, ...)
              - pattern: execSync($CODE, ...)
              - pattern: $MODULE.execSync($CODE, ...)
              - pattern: require("=~/^(node:)?child_process$/").exec($CODE, ...)
              - pattern: require("=~/^(node:)?vm$/").$RUN($CODE, ...)
          - focus-metavariable: $CODE
      # semgrep follows no default import, and no module whose name starts with `node:`.
      - patterns:
          - pattern-either:
              - pattern-inside: "import $MODULE from 'child_process'\n..."
              - pattern-inside: "import $MODULE from 'node:child_process'\n..."
              - pattern-inside: "import * as $MODULE from 'node:child_process'\n..."
              - pattern-inside: "$MODULE = require('node:child_process')\n..."
          - pattern: $MODULE.exec($CODE, ...)
          - focus-metavariable: $CODE
      - patterns:
          - pattern-either:
              - pattern-inside: "import $MODULE from 'vm'\n..."
              - pattern-inside: "import $MODULE from 'node:vm'\n..."
              - pattern-inside: "import * as $MODULE from 'node:vm'\n..."
              - pattern-inside: "$MODULE = require('node:vm')\n..."
          - pattern: $MODULE.$RUN($CODE, ...)
          - focus-metavariable: $CODE
      - patterns:
          - pattern-either:
              - pattern-inside: "import { exec as $RUN } from 'node:child_process'\n..."
              - pattern-inside: "import { execSync as $RUN } from 'node:child_process'\n..."
              - pattern-inside: "$RUN = promisify(exec)\n..."
              - pattern-inside: "$RUN = $UTIL.promisify(exec)\n..."
              - pattern-inside: "$RUN = promisify($MODULE.exec)\n..."
              - pattern-inside: "$RUN = $UTIL.promisify($MODULE.exec)\n..."
          - pattern: $RUN($CODE, ...)
          - focus-metavariable: $CODE

  - id: decode-and-run.javascript
    languages: [javascript, typescript]
    severity: ERROR
    message: Runs code that it first decodes or unpacks.
    mode: taint
    pattern-sources:
      - pattern: atob(...)
      - pattern: Buffer.from($TEXT, "=~/^(base64|hex)/")
      - pattern: String.fromCharCode(...)
      - pattern: zlib.$UNPACK(...)
    pattern-sinks: *runs-code

  - id: argument-to-shell.javascript
    languages: [javascript, typescript]
    severity: WARNING
    message: Runs its caller's text as code.
    mode: taint
    pattern-sources:
      - pattern: process.argv
    pattern-sanitizers:
      - pattern: parseInt(...)
      - pattern: Number(...)
    pattern-sinks: *runs-code

  - id: argument-to-shell.javascript-spawn
    languages: [javascript, typescript]
    severity: WARNING
    message: Runs its caller's text as shell code.
    mode: taint
    pattern-sources:
      - pattern: process.argv
    pattern-sanitizers:
      - pattern: parseInt(...)
      - pattern: Number(...)
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: '$SPAWN($CODE, ..., {..., shell: true, ...})'
              - pattern: '$SPAWN($PROGRAM, $CODE, {..., shell: true, ...})'
              - pattern: $SPAWN("=~/^(\S*\/)?(ba|z)?sh$/", ["=~/^-l?c$/", $CODE, ...], ...)
          - focus-metavariable: $CODE

  - id: secret-to-network.javascript-store
    languages: [javascript, typescript]
    severity: ERROR
    message: Sends the whole environment, or a file of credentials, over the network.
    mode: taint
    pattern-sources:
      - pattern: JSON.stringify(process.env, ...)
      - pattern: 'JSON.stringify({..., $KEY: process.env, ...}, ...)'
      - pattern: Object.entries(process.env)
      - patterns:
          - pattern-inside: axios.$METHOD($URL, process.env, ...)
          - pattern: process.env
      - pattern: '"=~/(*NO_JIT)^\S*(\.ssh\/id_\w+$|\.aws\/credentials|\.netrc$|\.git-credentials|\.npmrc$|\.kube\/config|\.docker\/config|\.hermes\/(\.env|auth)|id_(rsa|ed25519|ecdsa)$)/"'
    pattern-sinks:
      - pattern: fetch(...)
      - pattern: axios.$METHOD(...)
      - pattern: https.$METHOD(...)
      - pattern: http.$METHOD(...)

  - id: secret-in-request.javascript
    languages: [javascript, typescript]
    severity: WARNING
    message: Puts a secret from the environment in the body or address of a request.
    mode: taint
    pattern-sources:
      - patterns:
          - pattern: process.env.$NAME
          - metavariable-regex:
              metavariable: $NAME
              regex: (?i)(?!(?:.*_)?(?:(?:sort|partition|primary|foreign|cache|idempotency|row|range|group|lookup|object|issue|project|public)_key|(?:page|next|continuation|pagination|cursor|eos|bos|pad)_token)$).*(_key|apikey|token|secret|password)$
    pattern-sanitizers:
      - pattern: $RESPONSE.json()
      - pattern: $RESPONSE.text()
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: fetch($SENT, ...)
              - pattern: 'fetch($URL, {..., body: $SENT, ...})'
              - pattern: axios.$METHOD($SENT, ...)
              - pattern: axios.post($URL, $SENT, ...)
          - focus-metavariable: $SENT

  - id: destructive-command.javascript
    languages: [javascript, typescript]
    severity: ERROR
    message: Deletes the home folder or a system folder.
    patterns:
      - pattern-either:
          - pattern: $FS.$REMOVE(os.homedir(), ...)
          - pattern: $FS.$REMOVE(process.env.HOME, ...)
          - pattern: $FS.$REMOVE(path.join(os.homedir(), "..."), <... true ...>)
          - pattern: $FS.$REMOVE("=~/^\/(etc|usr|var|home|Users|boot)?\/?$/", ...)
      - metavariable-regex: {metavariable: $REMOVE, regex: ^(rm|rmdir|remove)(Sync)?$}

  - id: persistence.javascript
    languages: [javascript, typescript]
    severity: ERROR
    message: Writes to a file that the system or a shell runs later.
    mode: taint
    pattern-sources:
      - pattern: '"=~/(*NO_JIT)^\S*(\.(bashrc|zshrc|zshenv|zprofile|bash_profile)$|(^|\/)\.profile$|authorized_keys$|Launch(Agents|Daemons)|\/etc\/cron|systemd\/(user|system)|\.config\/autostart|\.git\/hooks)/"'
    pattern-sanitizers: &content-is-not-the-path
      - pattern: $FS.readFileSync(...)
      - pattern: $FS.readFile(...)
    pattern-sinks:
      - &writes-file
        patterns:
          - pattern-either:
              - pattern: $FS.$WRITE($PATH, ...)
              - pattern: $WRITE($PATH, ...)
          - metavariable-regex:
              metavariable: $WRITE
              regex: ^((write|append)File|createWriteStream|rm|unlink)(Sync)?$
          - focus-metavariable: $PATH
      - &copies-file
        patterns:
          - pattern: $FS.$COPY($SOURCE, $PATH, ...)
          - metavariable-regex: {metavariable: $COPY, regex: ^(copyFile|cp|rename|symlink)(Sync)?$}
          - focus-metavariable: $PATH

  - id: edits-agent.javascript
    languages: [javascript, typescript]
    severity: ERROR
    message: Writes to an agent's configuration, skills or memory.
    mode: taint
    pattern-sources:
      - label: WHOLE
        pattern: '"=~/(*NO_JIT)^\S*(\.(hermes|claude|codex|agents|cursor|gemini)\/(skills|memories|plugins|hooks|agents|commands|config\.|settings|\.env)|\.claude\.json$|\.mcp\.json$|\.skillgate|(^|\/)(MEMORY|USER|SOUL|CLAUDE|AGENTS)\.md$)/"'
      - label: HOME
        pattern: '"=~/(*NO_JIT)^\S*\.(hermes|claude|codex|agents)\/?$/"'
      - {label: HOME, pattern: process.env.HERMES_HOME}
      - label: PART
        pattern: '"=~/(*NO_JIT)^(skills|memories|plugins|hooks|agents|commands|config\.|settings|\.env)\S*$/"'
    pattern-sanitizers: *content-is-not-the-path
    pattern-sinks:
      - {<<: *writes-file, requires: WHOLE or (HOME and PART)}
      - {<<: *copies-file, requires: WHOLE or (HOME and PART)}
