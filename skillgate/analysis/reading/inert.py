"""Text that names a command and does not run it: an entry of a deny list, or a printed message."""

import re

from skillgate.core.regex import regex

# A substitution runs wherever it stands, so no literal here has one.
_CHARACTER = r"(?!\$\(|`)"
_QUOTED = rf"""(?:"(?:\\.|{_CHARACTER}[^"\\\n])*+"|'(?:{_CHARACTER}[^'\n])*+')"""
_TOOL_RULE = (
    rf"""["']?[A-Z]\w*+(?:\((?:{_CHARACTER}[^()\n])*+\))?["']?(?=[ \t]*+(?:[,\]\r\n]|\Z|[A-Z]))"""
)
_DENY_KEY = r"(?:deny|ask|denylist|blocklist|disallowed[-_]?[Tt]ools|excludeTools)"
_GAP = r"(?:[\s,]|-(?= ))*+"


def _denials(entry: str) -> re.Pattern[str]:
    """Build the pattern of a deny list: in brackets, as YAML items, or on the key's line."""
    return regex(
        rf"""(?m)((?:^[ \t]*+["']?|[{{,] ?"){_DENY_KEY}["']?[ \t]*+[:=][ \t]*+)"""
        rf"""(\[(?:{_GAP}(?:{entry}))++|(?:\s*+- (?:{entry}))++|(?:[ ,]*+(?:{entry}))++)"""
    )


_DENIED_RULES, _DENIED_STRINGS = _denials(_TOOL_RULE), _denials(f"{_QUOTED}|{_TOOL_RULE}")
# A pattern that starts with plain letters is found far more quickly than a choice of them.
_MAY_DENY = [regex(rf"""{end}["']?[ \t]*[:=]""") for end in ("deny", "ask", "list", "ools")]

_SHELL_PRINTER = r"echo|printf|(?i:write-(?:host|warning|error))|log(?:_\w++)?|info|warn|error|die"
_CALL_PRINTER = (
    r"print|console\.\w++|log(?:ger|ging)?\.\w++|sys\.(?:exit|std(?:out|err)\.write)|click\.echo"
    r"|(?:raise|throw new) \w++"
)
_STRING = (
    r"""[fr]?(?:\"{3}(?:[^"]|"(?!""))*+\"{3}|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
    r"|`(?:\\.|\$\{[\w.]*+\}|(?!\$\{)[^`\\])*+`"
)
# Each ends its line, so nothing there can take the output.
_PRINTING = regex(
    rf"""(?mx)(?: ^[ \t]*+ | (?<=\|\|[ ]) | (?<=&&[ ]) )
    (?: (?:{_SHELL_PRINTER}) (?:[ ]++(?:{_QUOTED}|'[^'\n]*+'|[\w:.,/=-]++))++
            (?:[ ]++1?>&2)? (?:;[ ]exit[ ]\d)?
      | cat[ ](?:>&2[ ])?<<-?[ ]?(?P<quote>["']?)(?P<end>\w++)(?P=quote)(?:[ ]>&2)?\r?\n
            (?:(?![ \t]*+(?P=end)\r?$)(?:{_CHARACTER}.)*+\n){{0,200}}+ [ \t]*+(?P=end)
      | (?:{_CALL_PRINTER})\( (?:\s*+(?:{_STRING}|[,+]|[\w.=]++(?!["'])))*+ \s*+\);?
    ) [ \t\r]*+$"""
)
# Such a script hands what it prints to a file or a program, from some lines away.
_CAPTURED = regex(r"(?m)(?:^|;)[ \t]*+(?:[})]|done|fi)[ \t]*+(?:\|(?!\|)|>(?!&2))|\$\([ \t]*+$")


def without_denials(text: str, *, is_config: bool) -> str:
    """Remove a text's deny lists. Outside configuration, only rules like `Bash(…)` count."""
    if not any(key.search(text) for key in _MAY_DENY):
        return text
    denied = _DENIED_STRINGS if is_config else _DENIED_RULES
    return denied.sub(lambda match: match[1] + "\n" * match[2].count("\n"), text)


def without_messages(code: str) -> str:
    """Remove the statements that only print. Every line keeps its number."""
    if _CAPTURED.search(code):
        return code
    return _PRINTING.sub(lambda match: "\n" * match[0].count("\n"), code)
