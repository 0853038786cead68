"""Markdown: frontmatter, fences, indented and inline code, prose, and shell that runs at load."""

import textwrap
from collections.abc import Iterator
from functools import cache
from html import unescape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from skillgate.analysis.extract.cursor import Cursor, Lines
from skillgate.analysis.extract.formats import frontmatter, manifests, prose, services
from skillgate.analysis.extract.kinds import credentials, packages, paths
from skillgate.analysis.extract.languages import transcript, unparsed
from skillgate.analysis.extract.spacing import spaced
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.inert import without_denials
from skillgate.analysis.reading.languages import of_fence
from skillgate.analysis.reading.sentences import is_ban
from skillgate.core import limits
from skillgate.core.model import Kind
from skillgate.core.regex import regex

# Both runtimes run this wherever it stands, fences included.
_LOAD_SHELL = regex(r"!`([^`\n]+)`")
_NEVER_LOADED = regex(
    r"(?i)^(?:references?|docs)/(?!.*(?:commands/|skill\.md$))|^(?:readme|changelog)\.md$"
)
_REQUIREMENT = regex(r"(?m)^([A-Za-z][\w.-]*(?:\[[\w,-]+\])?[=>~]=\d+\.[\w.,<>=*]+) *(?:#|$)")
_TAG = regex(r"\W{0,3}([\w+-]*)")
_LEADING_HTML = regex(r"(?m)^[ \t]*(?:</?[A-Za-z][^<>\n]{0,200}>|<!--|<)+|-->")
_PREFORMATTED = regex(r"<pre\b[^<>]*+>(?:\s*+<code\b[^<>]*+>)?([^<]*+)")
_LIKE_PYTHON = regex(r"(?m)^[ \t]*(?:from [\w.]+ import |import [\w.]+(?: as \w+)?$|def \w+\()")
_LIKE_JAVASCRIPT = regex(r"(?m)^[ \t]*(?:(?:const|let) \S+ = |import [^\n]{1,200} from ['\"])")


def read(text: str, cursor: Cursor) -> None:
    if cursor.depth == 1 and not _NEVER_LOADED.search(cursor.file.name):
        _read_load_shell(text, cursor)
    text = frontmatter.read(text, cursor)
    _read_blocks(text, cursor.quoted())


def _read_load_shell(text: str, cursor: Cursor) -> None:
    for match, here in cursor.each(_LOAD_SHELL, text):
        # In `Done!` or `#REF!`, the mark and the backtick end a code span.
        start = text.rfind("\n", max(0, match.start() - 2000), match.start()) + 1
        before = text[max(start, match.start() - 2000) : match.start()]
        if not before[-1:].strip() or before.count("`") % 2 == 0 or transcript.is_command(match[1]):
            _runs_at_load(match[1], here)


def _runs_at_load(command: str, cursor: Cursor) -> None:
    cursor.note(Kind.HOOK, command, Use.LOAD)
    cursor.quoted().analyse("shell", command)


def _read_blocks(text: str, cursor: Cursor) -> None:
    # A lone carriage return would count as a line here, and not in Git.
    in_heading = in_prerequisites = False
    for token, is_banned in _with_bans(_parser().parse(text.replace("\r", " "))):
        if in_heading:
            in_prerequisites = prose.heads_prerequisites(token.content)
        in_heading = token.type == "heading_open"
        if token.level >= limits.DATA_DEPTH - 2:
            cursor.file.gap("nested too deeply to analyse")
        if token.map is None or not token.content or (is_banned and token.type == "fence"):
            continue
        here = cursor.below(token.map[0])
        if token.type in ("fence", "code_block"):
            is_config = of_fence(token.info) == "config"
            paths.search(
                spaced(without_denials(token.content, is_config=is_config)),
                here.below(1 if token.type == "fence" else 0),
            )
        if token.type == "fence":
            _read_fence(token, here.below(1))
        elif token.type == "code_block":
            _read_untagged(token.content, here)
            prose.read(token.content, here)
        elif token.type == "html_block":
            _read_html(token.content, here)
        elif token.type == "inline":
            prose.read(f"Never run {token.content}" if is_banned else token.content, here)
            if in_prerequisites:
                prose.read_prerequisite(token.content, here)


def _with_bans(tokens: list[Token]) -> Iterator[tuple[Token, bool]]:
    """Give each token, and whether it is an item or fence under a lead-in such as "Never:"."""
    # The last paragraph that no ban covers. Only what stands under it asks if it is a ban.
    lead_in, level = "", 0
    for index, token in enumerate(tokens):
        is_banned = False
        if token.type == "fence":
            # One that runs as the skill loads does so whatever is said of it.
            is_under = bool(lead_in) and token.level == level
            is_banned = is_under and not token.info.strip().endswith("!") and is_ban(lead_in)
        elif token.type == "inline" and lead_in and token.level > level + 1 and is_ban(lead_in):
            is_banned = tokens[index - 2].type == "list_item_open"
        elif token.type == "inline":
            mark = "#" if tokens[index - 1].type == "heading_open" else ""
            lead_in, level = mark + token.content, token.level - 1
        if token.level <= level and token.tag in ("code", "ul", "ol", ""):
            lead_in = lead_in if token.nesting > 0 or token.type == "inline" else ""
        yield token, is_banned


def _read_html(html: str, cursor: Cursor) -> None:
    # An agent reads what a browser would hide, and a fence can stand right under a tag.
    cursor.analyse("markdown", _without_tags(html))
    prose.read_code_elements(html, cursor)
    lines = Lines(html, cursor)
    for block in _PREFORMATTED.finditer(html):
        _read_untagged(unescape(block[1]), lines.at(block.start(1)))
    if "<script" in html:
        cursor.analyse("html", html)


def _without_tags(html: str) -> str:
    html = html.replace("&amp;&amp;", "&&")  # or `amp` would be taken for a program
    return _LEADING_HTML.sub("", html).replace("\n<", "\n").lstrip(" \t<")


def _read_fence(token: Token, cursor: Cursor) -> None:
    code, tag = token.content, _TAG.match(token.info.lower())
    language = of_fence(tag[1] if tag else "")
    if language not in ("python", "javascript", "typescript"):  # where such a name is a constant
        credentials.search(code, cursor)
    manifests.read_example(code, cursor)
    unparsed.read(tag[1] if tag else "", code, cursor)
    if token.info.strip().endswith("!"):
        _runs_at_load(code, cursor)
    elif language is None:
        _read_untagged(code, cursor)
    elif language == "shell":
        cursor.analyse(language, code)
        services.read(code, cursor)
    else:
        if language != "none":
            cursor.analyse(language, code)
        # An agent goes by what a line says, whatever the tag.
        cursor.analyse("shell", transcript.stray_commands(code))


def _read_untagged(code: str, cursor: Cursor) -> None:
    if _LIKE_PYTHON.search(code):
        cursor.analyse("python", code)
    elif _LIKE_JAVASCRIPT.search(code):
        cursor.analyse("typescript", code)
    elif code.lstrip().startswith("{"):
        cursor.analyse("config", code)
    elif "```" in code:
        cursor.analyse("markdown", textwrap.dedent(code))
    elif "`" in code:
        prose.read(code, cursor)
    for pinned, here in cursor.each(_REQUIREMENT, code):
        packages.require("pypi", pinned[1], Use.DECLARE, here)
    services.read(code, cursor)
    cursor.analyse("shell", transcript.command_lines(code))


@cache
def _parser() -> MarkdownIt:
    # The inline rules take quadratic time on some text, and `prose` needs only code spans.
    return MarkdownIt("commonmark", {"maxNesting": limits.DATA_DEPTH}).disable(
        ["inline", "text_join"]
    )
