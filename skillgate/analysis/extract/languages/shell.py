"""Shell: tree-sitter's Bash grammar, with repairs where it misses commands without an error."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from tree_sitter import Node

from skillgate.analysis.extract import knowledge
from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.formats import services
from skillgate.analysis.extract.kinds import commands, credentials, hosts, paths
from skillgate.analysis.extract.languages import transcript, values
from skillgate.analysis.extract.languages.grammar import Source
from skillgate.analysis.extract.uses import Use
from skillgate.core import limits
from skillgate.core.regex import regex

_SPLIT_WORD = regex(r"(?<=\w)\\\n(?=\w)(?:[^\n]*\\\n)*+[^\n]*")
_ESCAPED_START = regex(r"(?m)^([ \t]*)\\(?=\w)")
_BARE_NEWLINE = regex(rb"(?<!\\)\n")
_SUBSTITUTION = regex(r"(?<!\\)(?:`([^`]+)`|\$\((?!\()((?:[^()]|\([^()]*\))+)\))")
_VARIABLE = regex(r"(?<!\\)\$\{?([A-Za-z_]\w*)\}?")
_ESCAPE = regex(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = regex(r'\\([$`"\\])|\\\n')
_RUNS_ARGUMENTS = regex(r'(?:[\n;&|{(!]|if|then|until|sudo|exec)[ \t]*"?\$@')
_LOOKS_UP = regex(r"(?:command -v|which|type -[pP]) ([\w.-]+)(?: 2>\S+)?")
_ECHOES = regex(r"""(?:.*&& )?(?:echo|printf(?: '?%s'?)?) (["']?)([^"'$`|;]+)\1""")
_PLAIN_CAT = regex(rb"[ \t]*cat (?:>&2 )?<<[^|>\n]*(?:>&2)?\n")
_SOCKET = regex(r"/dev/(?:tcp|udp)/([^/]+)")
_BRANCHES = ("if_statement", "case_statement", "for_statement", "while_statement", "list")
_SPACED_VALUE = ("simple_expansion", "expansion")


def read(code: str, cursor: Cursor) -> None:
    code = _repair(transcript.commands_only(code) if cursor.example else code)
    if code.count("|") > limits.SHELL_PIPES:
        cursor.file.gap("too many pipes to parse, so only its start was analysed")
        code = "|".join(code.split("|")[: limits.SHELL_PIPES])
    _Script(code, cursor).read()


def _repair(code: str) -> str:
    """Rewrite what the grammar misreads, keeping each line's number."""
    # To a shell a carriage return is part of a word, so a `#` after one starts no comment.
    code = code.replace("\r#", "\r\\#")
    code = _SPLIT_WORD.sub(lambda m: m[0].replace("\\\n", "") + "\n" * m[0].count("\n"), code)
    return _ESCAPED_START.sub(r"\1", code) + "\n"


class _Script(Source):
    def __init__(self, code: str, cursor: Cursor) -> None:
        super().__init__("bash", code, cursor)
        # An agent carries a variable from one example of a document to the next.
        self._variables = values.Variables(known=cursor.file.variables if cursor.example else None)
        self._set_here: set[str] = set()
        self._branches_end = 0  # of the outermost conditional or loop reached so far
        self._errors_end = 0
        self._wrappers: set[str] = set()  # functions that run their arguments
        self._functions: set[str] = set()
        self._inputs: dict[int, str] = {}  # by the id of the command that is given them
        self._trailing: dict[int, list[Node]] = {}  # arguments that follow a redirection

    def read(self) -> None:
        if self.root.has_error:
            self._cursor.unparsed("shell")
        nodes = list(self.walk())
        for node in nodes:
            if node.type == "function_definition":
                name = self.field(node, "name")
                self._functions.add(name)
                if _RUNS_ARGUMENTS.search(self.text(node)[:2000]):
                    self._wrappers.add(name)
        self._cursor.file.functions |= self._functions
        for node in nodes:
            if node.type in _BRANCHES:
                self._branches_end = max(self._branches_end, node.end_byte)
            self.visit(node)

    def visit_command(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        if name is None:
            return
        words = [name, *node.children_by_field_name("argument"), *self._trailing.get(node.id, ())]
        if not all(map(self._is_plain_setting, node.named_children)):
            self._mark_steered(node)
        stdin = self._inputs.get(node.id, "")
        for redirect in node.children_by_field_name("redirect"):
            if redirect.type == "herestring_redirect" and redirect.named_children:
                stdin = self._value(redirect.named_children[-1])
        for line in self._lines(words):
            for _ in self._variables.turns():
                argv = [part for word in line for part in self._words(word)]
                if argv and argv[0] in self._wrappers and not commands.is_known(argv[0]):
                    argv = list(dropwhile(lambda word: not commands.is_known(word), argv))
                if argv and (argv[0] not in self._functions or commands.is_known(argv[0])):
                    commands.run(argv, self.cursor(line[0]), stdin)
                if argv[1:] and argv[0] in ("source", "."):
                    self._cursor.file.sourced.add(argv[1].rpartition("/")[2])

    def _is_plain_setting(self, node: Node) -> bool:
        if node.type != "variable_assignment":
            return True
        return self.field(node, "name") in knowledge.words("routine.shell.plain_variables")

    def _mark_steered(self, node: Node) -> None:
        """Record that the commands here may do more than their words say."""
        first = self._cursor.line + node.start_point[0]
        last = self._cursor.line + node.end_point[0]
        self._cursor.file.steered_lines.update(range(first, last + 1))

    def visit_process_substitution(self, node: Node) -> None:
        self._mark_steered(node)

    def _lines(self, words: list[Node]) -> Iterator[list[Node]]:
        """Split words by line, since after a long pipeline the grammar runs lines together."""
        start = 0
        for index in range(1, len(words)):
            gap = words[index - 1].end_byte, words[index].start_byte + 1
            if _BARE_NEWLINE.search(self.bytes, *gap):
                yield words[start:index]
                start = index
        yield words[start:]

    def visit_variable_assignment(self, node: Node) -> None:
        name = self.field(node, "name")
        value, cursor = node.child_by_field_name("value"), self.cursor(node)
        if value is None:
            return
        if f"${{{name}" in self.text(value):
            credentials.read(name, cursor)
        found = [self._assigned(node, name, value) for _ in self._variables.turns()]
        self._variables.assign(name, found, conditional=node.start_byte < self._branches_end)
        self._set_here.add(name)
        if name != "PATH":
            paths.touch(values.text(found[0]), Use.MENTION, cursor)

    def _assigned(self, node: Node, name: str, value: Node) -> values.Value:
        given: values.Value = self._value(value)
        if value.type == "array":
            given = values.flatten(map(self._words, value.named_children))
        if node.children[1].type == "+=":
            return values.add(self._variables.get(name) or UNKNOWN, given)
        return given

    def visit_for_statement(self, node: Node) -> None:
        items = values.flatten(map(self._words, node.children_by_field_name("value")))
        self._variables.assign(name := self.field(node, "variable"), items)
        self._set_here.add(name)

    def visit_declaration_command(self, node: Node) -> None:
        if self._cursor.example and node.children[0].type == "export":
            for child in node.named_children:
                name = self.text(child).partition("=")[0]
                credentials.read(name, self.cursor(child), Use.REQUIRE)

    def visit_simple_expansion(self, node: Node) -> None:
        text, cursor = self.text(node), self.cursor(node)
        if (variable := _VARIABLE.match(text)) and variable[1] not in self._set_here:
            credentials.read(variable[1], cursor)
        for child in node.named_children:
            if child.type in ("word", "regex"):
                self._substitutions(self.text(child), cursor)

    visit_expansion = visit_simple_expansion

    def visit_redirected_statement(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        while body is not None and body.type in ("pipeline", "list"):
            body = body.named_children[-1]
        if body is None:
            return
        for redirect in node.children_by_field_name("redirect"):
            extra = redirect.children_by_field_name("destination")[1:]
            self._trailing.setdefault(body.id, []).extend(extra)
            if redirect.type == "heredoc_redirect":
                self._heredoc(redirect, body)
            elif not self._is_plain_output(redirect):
                self._mark_steered(node)

    def _is_plain_output(self, redirect: Node) -> bool:
        targets = redirect.children_by_field_name("destination")
        if not targets or not any(">" in child.type for child in redirect.children):
            return True
        plain = knowledge.pattern("routine.shell.plain_outputs")
        return bool(plain.fullmatch(self._value(targets[0])))

    def _heredoc(self, node: Node, receiver: Node) -> None:
        parts = {child.type: child for child in node.named_children}
        if (body := parts.get("heredoc_body")) is None:
            return
        text = self.text(body)
        if not set(self.text(parts.get("heredoc_start"))) & set("'\"\\"):
            self._substitutions(text, self.cursor(body))
            text = _VARIABLE.sub(lambda match: self._lookup(match[1]), text)
        if (piped := parts.get("pipeline")) and piped.named_children:
            receiver = piped.named_children[0]
        self._inputs[receiver.id] = "\n" * (body.start_point[0] - receiver.start_point[0]) + text
        if self.text(receiver) != "cat" or not self._is_shown(node):
            services.read(text, self.cursor(body).quoted())

    def _is_shown(self, heredoc: Node) -> bool:
        """Whether `cat` is alone on its line, and so only prints."""
        start = self.bytes.rfind(b"\n", 0, heredoc.start_byte) + 1
        return bool(_PLAIN_CAT.match(self.bytes, start))

    def visit_pipeline(self, node: Node) -> None:
        stages = node.named_children
        filters = knowledge.words("routine.shell.filters")
        if any(self.field(stage, "name") not in filters for stage in stages[1:]):
            self._mark_steered(node)
        for giver, receiver in pairwise(stages):
            if self.field(giver, "name") in ("echo", "printf"):
                given = map(self._value, giver.children_by_field_name("argument"))
                self._inputs[receiver.id] = " ".join(word for word in given if word[:1] != "-")
            elif self.field(receiver, "name") == "crontab":
                quoted = re.findall(r"""["']([^"'\n]+)["']""", self.text(giver))
                self._inputs[receiver.id] = "\n".join(quoted)

    def visit_file_redirect(self, node: Node) -> None:
        targets, cursor = node.children_by_field_name("destination"), self.cursor(node)
        target = self._value(targets[0]) if targets else ""
        if socket := _SOCKET.match(target):
            hosts.reach(socket[1], Use.SEND, cursor)
        else:
            writes = any(">" in child.type for child in node.children)
            paths.touch(target, Use.WRITE if writes else Use.READ, cursor)
            if writes:
                services.read_written_path(target, cursor)

    def visit_error(self, node: Node) -> None:
        """Where the grammar gave up, read by itself each line that starts with a known program."""
        text = self.text(node)
        if node.start_byte < self._errors_end:
            return
        self._errors_end = node.end_byte
        cursor = self.cursor(node)
        for offset, line in enumerate(text.split("\n")):
            for part in re.split(r"[;|&]+|\$\(", line):
                argv = [word.strip("\"'()") for word in part.split()]
                if argv and transcript.is_command(" ".join(argv)):
                    commands.run(argv, cursor.below(offset).quoted())

    def _substitutions(self, text: str, cursor: Cursor) -> None:
        for match, here in cursor.each(_SUBSTITUTION, text):
            here.analyse("shell", match[1] or match[2])

    def _words(self, node: Node) -> list[str]:
        """Evaluate one word into the arguments that it becomes."""
        if node.type == "command_name" and node.named_children:
            node = node.named_children[0]
        text = self.text(node).strip('"')
        if text.endswith(("[@]}", "[*]}")):
            return values.as_words(self._variables.get(text[2:-4]) or UNKNOWN)
        value = self._value(node)
        return value.split()[:200] if node.type in _SPACED_VALUE else [value]

    def _value(self, node: Node) -> str:
        kind, text = node.type, self.text(node)
        if kind in ("word", "number"):
            return _ESCAPE.sub(r"\1", text.strip()) if "\\" in text else text.strip()
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return text[2:-1].encode("latin-1", "replace").decode("unicode_escape", "replace")
        if kind == "string":
            return self._string(node)
        if kind == "concatenation":
            return values.join(map(self._value, node.children))
        if kind in _SPACED_VALUE:
            return self._expand(node)
        if kind == "command_substitution":
            return values.SCRATCH if text.startswith("$(mktemp") else self._output(text)
        return text if not node.is_named else UNKNOWN

    def _output(self, substitution: str) -> str:
        """Guess what a substitution such as `$(command -v tool

        echo "npx tool")` may print.
        """
        outputs = []
        for branch in substitution[:1000].lstrip("$(`").rstrip(")`").split("||"):
            branch = " ".join(branch.replace("\\\n", " ").split())
            found = _ECHOES.fullmatch(branch) or _LOOKS_UP.match(branch)
            outputs.append(found[found.lastindex or 0] if found else UNKNOWN)
        return values.text(self._variables.either(outputs[::-1]))

    def _string(self, node: Node) -> str:
        parts, position = [], node.start_byte + 1
        for child in [*(c for c in node.named_children if c.type != "string_content"), None]:
            end = child.start_byte if child else node.end_byte - 1
            literal = self.bytes[position:end].decode("utf-8", "replace")
            parts.append(_QUOTED_ESCAPE.sub(lambda match: match[1] or "", literal))
            if child:
                # The grammar counts the space before an expansion as part of it.
                text = self.text(child)
                parts.append(text[: len(text) - len(text.lstrip())] + self._value(child))
                position = child.end_byte
        # A long script given to `python -c` is kept whole: only what variables add is bounded.
        is_grown = sum(map(len, parts)) > node.end_byte - node.start_byte
        return values.join(parts) if is_grown else "".join(parts)

    def _expand(self, node: Node) -> str:
        children = node.children
        if len(children) < 2:
            return UNKNOWN
        value = self._lookup(self.text(children[1]))
        if len(children) > 4 and children[2].type in (":-", "-", ":=", "=") and value == UNKNOWN:
            return values.join(map(self._value, children[3:-1])) or UNKNOWN
        return value

    def _lookup(self, name: str) -> str:
        return values.text(self._variables.get(name) or paths.expand(name))
