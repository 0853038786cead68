"""Whether a script names anything that a rule of rules/semgrep/ could match.

semgrep takes longer to start than a small change takes to check, and parses a script even if it
has none of a rule's sinks. It finds a function or a program only by its written name, so a script
without those names has no match. The names say nothing of a script's strings, which semgrep also
finds where they are put together from parts.
"""

import ast
from collections.abc import Callable, Iterable

from skillgate.core.regex import regex

_SHELL = regex(
    r"eval(?![\w.,:-])"
    # As in `bash -c`. Only a redirection may stand between the two.
    r"""|(?<![\w.])(?:ba|z)?sh["']?[\s\\]*+(?:\$?["']?-l?c|[\d&]*+[<>])"""
)
_JAVASCRIPT = regex(
    r"\b(?:eval|Function|vm|exec|fetch|axios|https?(?!://)|createWriteStream"
    r"|writeFile|appendFile|copyFile|cp|rename|symlink|unlink|rm|rmdir|remove"
    # One rule takes a call of any name for its sink, so its source stands here.
    r"|argv)(?:Sync)?"
    # Before a hyphen, or before a word other than an operator, the name is part of a sentence.
    r"(?![\w-]| +(?!(?:as|from|in|instanceof|of|satisfies)\b)[a-z])"
)
_PYTHON = {
    *("exec", "eval", "system", "popen", "run_path", "pickle", "marshal", "dup2"),
    *("subprocess", "create_subprocess_shell"),
    *("requests", "httpx", "urlopen", "Request", "post", "sendall", "sendmail"),
    *("open", "write_text", "write_bytes", "symlink", "symlink_to"),
    *("unlink", "remove", "replace", "shutil", "rmtree"),
}
# One rule also follows this function into a variable, which may have any name.
_PASSED_AROUND = regex(r"rmtree(?!\()")
_IDENTIFIER = regex(r"\w+")
_NAMES = {"shell": _SHELL, "javascript": _JAVASCRIPT, "typescript": _JAVASCRIPT}


def may_match(language: str, code: str) -> bool:
    """Tell whether a script is worth scanning. Python always is, since nearly all names `open`."""
    return language not in _NAMES or bool(_NAMES[language].search(code))


def function_filter(
    code: str, imports: Iterable[ast.Import | ast.ImportFrom]
) -> Callable[[str], bool]:
    """Return what tells whether a function of this Python script names a sink, by any alias."""
    names = set(_PYTHON)
    for statement in imports:
        for alias in statement.names:
            origin = f"{getattr(statement, 'module', '')}.{alias.name}"
            if alias.name == "*":
                return lambda _: True
            if not _PYTHON.isdisjoint(origin.split(".")):
                names.add(alias.asname or alias.name)
    if _PASSED_AROUND.search(code):
        return lambda _: True
    return lambda function: not names.isdisjoint(_IDENTIFIER.findall(function))
