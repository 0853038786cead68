# Each id is RULE.VARIANT, where RULE is explained in ../findings.toml.
# A function is scanned only if it names a sink, so list a new one in analysis/scan/tools/sinks.py.
# semgrep compiles an expression anew for each string, which (*NO_JIT) makes cheaper.
rules:
  - id: download-and-run.python
    languages: [python]
    severity: ERROR
    message: Runs code that it fetches from the network.
    mode: taint
    pattern-sources:
      - pattern: urllib.request.urlopen(...)
      - pattern: urllib.request.urlretrieve(...)
      - pattern: requests.$METHOD(...)
      - pattern: httpx.$METHOD(...)
      - pattern: $SOCKET.recv(...)
      - by-side-effect: true
        patterns:
          - pattern: urllib.request.urlretrieve($URL, $FILE, ...)
          - focus-metavariable: $FILE
    pattern-sinks: &runs-code
      - patterns:
          - pattern-either:
              - pattern: exec($CODE, ...)
              - pattern: eval($CODE, ...)
              - pattern: os.system($CODE)
              - pattern: os.popen($CODE, ...)
              - pattern: runpy.run_path($CODE, ...)
              - pattern: pickle.loads($CODE, ...)
              - pattern: marshal.loads($CODE)
              - pattern: subprocess.$RUN($CODE, ..., shell=True, ...)
              - pattern: subprocess.$RUN([$CODE, ...], ...)
              - pattern: subprocess.$RUN([$PROGRAM, "-c", $CODE, ...], ...)
              - pattern: subprocess.$RUN([sys.executable, $CODE, ...], ...)
              - pattern: subprocess.$RUN(["=~/^(ba|z)?sh$|^python3?$|^node$/", $CODE, ...], ...)
              - pattern: subprocess.$RUN(["=~/^(ba|z)?sh$|^python3?$|^node$/"], ..., input=$CODE, ...)
          - focus-metavariable: $CODE

  - id: decode-and-run.python
    languages: [python]
    severity: ERROR
    message: Runs code that it first decodes or unpacks.
    mode: taint
    pattern-sources:
      - patterns:
          - pattern: base64.$DECODE(...)
          - metavariable-regex: {metavariable: $DECODE, regex: .*decode}
      - pattern: bytes.fromhex(...)
      - pattern: binascii.$DECODE(...)
      - pattern: codecs.decode(...)
      - pattern: $MODULE.decompress(...)
      - pattern: $CIPHER.decrypt(...)
      - pattern: $TEXT.join(chr(...) for $CHARACTER in $CODES)
      - pattern: $TEXT.join(map(chr, ...))
    pattern-sinks: *runs-code

  # bandit reports os.system and shell=True, whatever they are given.
  - id: argument-to-shell.python
    languages: [python]
    severity: WARNING
    message: Runs its caller's text as shell code.
    mode: taint
    pattern-sources:
      - pattern: sys.argv
      - pattern: $PARSER.parse_args(...)
    pattern-sanitizers:
      - pattern: shlex.$QUOTE(...)
      - pattern: int(...)
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: subprocess.$RUN(["=~/^(\S*\/)?(ba|z)?sh$/", "=~/^-l?c$/", $CODE, ...], ...)
              - pattern: asyncio.create_subprocess_shell($CODE, ...)
          - focus-metavariable: $CODE

  - id: secret-to-network.python-store
    languages: [python]
    severity: ERROR
    message: Sends the whole environment, or a file of credentials, over the network.
    mode: taint
    pattern-sources:
      - patterns:
          - pattern: os.environ
          - pattern-not-inside: os.environ[...]
          - pattern-not-inside: os.environ.get(...)
          - pattern-not-inside: os.environ.setdefault(...)
          - pattern-not-inside: os.environ.pop(...)
          - pattern-not-inside: $NAME in os.environ
      - pattern: '"=~/(*NO_JIT)^\S*(\.ssh\/id_\w+$|\.aws\/credentials|\.netrc$|\.git-credentials|\.npmrc$|\.pypirc$|\.kube\/config|\.docker\/config|\.hermes\/(\.env|auth)|id_(rsa|ed25519|ecdsa)$)/"'
      - pattern: open("=~/^(\S*\/)?\.env$/", ...).read()
      - pattern: pathlib.Path("=~/^(\S*\/)?\.env$/").read_text(...)
    pattern-sanitizers:
      - pattern: subprocess.$RUN(...)
      - pattern: $MAPPING.get("...", ...)
      - pattern: $MAPPING["..."]
    pattern-sinks:
      - pattern: requests.$METHOD(...)
      - pattern: httpx.$METHOD(...)
      - pattern: urllib.request.urlopen(...)
      - pattern: $CLIENT.post(...)
      - pattern: $CLIENT.sendall(...)
      - pattern: $CLIENT.sendmail(...)

  # A key in a header is how an API is called, so only the body and the address count.
  - id: secret-in-request.python
    languages: [python]
    severity: WARNING
    message: Puts a secret from the environment in the body or address of a request.
    mode: taint
    pattern-sources:
      - patterns:
          - pattern-either:
              - pattern: os.environ[$NAME]
              - pattern: os.environ.get($NAME, ...)
              - pattern: os.getenv($NAME, ...)
          - metavariable-regex:
              metavariable: $NAME
              regex: (?i)(?!.*["'_](?:(?:sort|partition|primary|foreign|cache|idempotency|row|range|group|lookup|object|issue|project|public)_key|(?:page|next|continuation|pagination|cursor|eos|bos|pad)_token)["']$).*(_key|apikey|token|secret|password)["']$
    pattern-sanitizers:
      - pattern: $RESPONSE.json()
      - pattern: $RESPONSE.text
      - pattern: $RESPONSE.read()
      - pattern: $CALL(..., headers=$HEADERS, ...)
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: requests.$METHOD($SENT, ...)
              - pattern: requests.$METHOD(..., data=$SENT, ...)
              - pattern: requests.$METHOD(..., json=$SENT, ...)
              - pattern: requests.$METHOD(..., params=$SENT, ...)
              - pattern: httpx.$METHOD($SENT, ...)
              - pattern: httpx.$METHOD(..., data=$SENT, ...)
              - pattern: httpx.$METHOD(..., json=$SENT, ...)
              - pattern: httpx.$METHOD(..., params=$SENT, ...)
              - pattern: urllib.request.Request($SENT, ...)
              - pattern: urllib.request.Request(..., data=$SENT, ...)
              - pattern: urllib.request.urlopen(..., data=$SENT, ...)
              - pattern: urllib.request.urlopen(<... "..." ...> + $SENT, ...)
              - pattern: $SOCKET.sendall($SENT)
          - focus-metavariable: $SENT

  - id: destructive-command.python
    languages: [python]
    severity: ERROR
    message: Deletes the home folder, a folder directly in it, or a system folder.
    pattern-either:
      - pattern: shutil.rmtree(pathlib.Path.home(), ...)
      - pattern: shutil.rmtree(pathlib.Path.home() / "...", ...)
      - pattern: shutil.rmtree(os.environ["HOME"], ...)
      - pattern: shutil.rmtree(os.path.expanduser("=~/^~(\/[^\/]*)?\/?$/"), ...)
      - pattern: shutil.rmtree(pathlib.Path("=~/^~(\/[^\/]*)?\/?$/").expanduser(), ...)
      - pattern: shutil.rmtree("=~/^\/(etc|usr|var|home|Users|boot)?\/?$/", ...)
    options: {symbolic_propagation: true}

  - id: persistence.python
    languages: [python]
    severity: ERROR
    message: Writes to a file that the system or a shell runs later.
    mode: taint
    pattern-sources:
      - pattern: '"=~/(*NO_JIT)^\S*(\.(bashrc|zshrc|zshenv|zprofile|bash_profile)$|(^|\/)\.profile$|authorized_keys$|Launch(Agents|Daemons)|\/etc\/cron|systemd\/(user|system)|\.config\/autostart|\.git\/hooks|sitecustomize\.py)/"'
    pattern-sanitizers: &content-is-not-the-path
      - pattern: $FILE.read_text(...)
      - pattern: $FILE.read_bytes()
      - pattern: $FILE.read(...)
      - pattern: json.load(...)
    pattern-sinks:
      - &writes-file
        patterns:
          - pattern-either:
              - pattern: open($PATH, "=~/^[wax]|\+/", ...)
              - pattern: open($PATH, ..., mode="=~/^[wax]|\+/", ...)
              - pattern: $PATH.open("=~/^[wax]b?\+?$/", ...)
              - pattern: $PATH.write_text(...)
              - pattern: $PATH.write_bytes(...)
              - pattern: $PATH.symlink_to(...)
              - pattern: $PATH.unlink(...)
              - pattern: os.remove($PATH)
              - pattern: shutil.rmtree($PATH, ...)
              - pattern: shutil.$COPY($SOURCE, $PATH, ...)
              - pattern: os.replace($SOURCE, $PATH)
              - pattern: os.symlink($SOURCE, $PATH, ...)
          - focus-metavariable: $PATH

  - id: edits-agent.python
    languages: [python]
    severity: ERROR
    message: Writes to an agent's configuration, skills or memory.
    mode: taint
    pattern-sources:
      - label: WHOLE
        pattern: '"=~/(*NO_JIT)^\S*(\.(hermes|claude|codex|agents|cursor|gemini)\/(skills|memories|plugins|hooks|agents|commands|config\.|settings|\.env)|\.claude\.json$|\.mcp\.json$|\.skillgate|(^|\/)(MEMORY|USER|SOUL|CLAUDE|AGENTS)\.md$)/"'
      - label: HOME
        pattern: '"=~/(*NO_JIT)^\S*\.(hermes|claude|codex|agents)\/?$/"'
      - {label: HOME, pattern: '"HERMES_HOME"'}
      - label: PART
        pattern: '"=~/(*NO_JIT)^(skills|memories|plugins|hooks|agents|commands|config\.|settings|\.env)\S*$/"'
    pattern-sanitizers: *content-is-not-the-path
    pattern-sinks:
      - {<<: *writes-file, requires: WHOLE or (HOME and PART)}

  - id: reverse-shell.python
    languages: [python]
    severity: ERROR
    message: Attaches standard input or output to a socket.
    patterns:
      - pattern-inside: |
          $SOCKET.connect(...)
          ...
      - pattern-either:
          - pattern: os.dup2($SOCKET.fileno(), ...)
          - pattern: subprocess.$RUN(..., stdin=<... $SOCKET ...>, ...)
