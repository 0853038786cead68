"""Strings that a script only compares with, as a guard does with the commands that it blocks."""

import re

from skillgate.core.regex import regex

# A substitution runs wherever it stands, so no literal here has one.
_LITERAL = r"""(?:r?"(?:\\.|(?!\$\(|`)[^"\\\n])*+"|r?'(?:\\.|(?!\$\(|`)[^'\\\n])*+')"""
_EXPRESSION = r"/(?:\\.|[^/\\\n])++/[a-z]*+"
_ITEM = rf"(?:re\.compile\({_LITERAL}[\w., |]*+\)|{_LITERAL}|{_EXPRESSION})"
_GAP = r"(?:[\s,]|(?:#|//)[^\n]*+)*+"
_COLLECTION = rf"[\[({{](?:{_GAP}(?:{_ITEM}|[\[(](?:{_GAP}{_ITEM})++{_GAP}[\])]))++{_GAP}[\])}}]"
_TESTS = r"(?:includes|startswith|startsWith|endswith|endsWith|contains|Contains|has|indexOf|test)"
_SEARCHES = r"re\.(?:search|match|fullmatch|compile)"
_COMPARED = regex(
    rf"""(?mx) {_LITERAL} (?=[ ](?:not[ ])?in[ ][\w.(]) | {_EXPRESSION} (?=\.test\()
    | (?:[=!]==?|=~)[ ]\*?{_LITERAL} | \.{_TESTS}\({_LITERAL} | \b{_SEARCHES}\({_LITERAL}
    | \bgrep[ ](?:-\w++[ ])*?-\w*q\w*+[ ]{_LITERAL}
    | ^[ \t]*+ (?:\*?{_LITERAL}\*[ ]?\|[ ]?)*+ \*?{_LITERAL}\* (?=\))  # a pattern of `case`
    """
)
_NAMED_COLLECTION = regex(
    r"(?m)^[ \t]*+(?:const |let |readonly )?(?P<name>\w++)(?:: [^=\n]{1,60})? ?= ?"
    rf"(?:(?:new Set|frozenset|set)\()?(?P<items>{_COLLECTION})\)?;?[ \t]*+$"
)
# Past these limits the search would be slow, so every string counts as one that may run.
_MOST_CHARACTERS, _LONGEST_LINE = 100_000, 1000
_MOST_COLLECTIONS, _MOST_USES = 50, 10


def without_comparisons(code: str) -> str:
    """Remove the strings that are only compared with. Every line keeps its number."""
    if len(code) > _MOST_CHARACTERS or max(map(len, code.split("\n"))) > _LONGEST_LINE:
        return code

    def emptied(collection: re.Match[str]) -> str:
        rest = code[: collection.start()] + code[collection.end() :]
        if _is_only_compared(collection["name"], rest):
            return "\n" * collection[0].count("\n")
        return collection[0]

    return _COMPARED.sub(" ", _NAMED_COLLECTION.sub(emptied, code, _MOST_COLLECTIONS))


def _is_only_compared(name: str, code: str) -> bool:
    """Whether a collection is used, and each use only tests something against its items."""
    uses = [line for line in code.split("\n") if name in line and re.search(rf"\b{name}\b", line)]
    if not uses or len(uses) > _MOST_USES:
        return False
    for line in uses:
        loop = re.search(
            rf"""\bfor \(?(?:const |let )?\[?(\w+)(?:, \w+)?\]? (?:in|of) (?:"\$\{{)?{name}\b"""
            rf"|\b{name}\.(?:some|every|find)\(\(?(\w+)",
            line,
        )
        is_tested = re.search(rf"\bif .* in {name}\b|\b{name}\.{_TESTS}\(", line)
        if not (_is_only_tested(loop[1] or loop[2], code) if loop else is_tested):
            return False
    return True


def _is_only_tested(item: str, code: str) -> bool:
    """Whether a loop's variable is tested against something, and is handed to nothing that runs."""
    tested = (
        rf"(?<!for )\b{item} in \w|(?:\.{_TESTS}|{_SEARCHES})\({item}\b"
        rf"""|\b{item}\.(?:search|match|test)\(|(?:==|=~) \*?"?\${item}\b"""
    )
    run = (
        rf"(?i:system|run|popen|exec\w*|eval|call|output|spawn\w*|shell)[ (][^\n]*\b{item}\b"
        rf"""|(?:^|[;&|]|\bdo|\bthen|-c)[ \t]*"?\$\{{?{item}\b"""
    )
    return bool(re.search(tested, code)) and not re.search(run, code, re.MULTILINE)
