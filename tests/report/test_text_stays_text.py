"""Nothing in a skill, its file names included, can act on whatever shows the report."""

import json
import re
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillgate.core.text import decode_name, encode_name
from skillgate.report import FORMATS, Run, render, safe
from tests.report.samples import saying

TEXTS = [
    "\x1b[2J\x1b]8;;https://example.com\x07link\x9b1A\r\x08\x7f",
    "[bold red]markup[/] [link=https://example.com]x[/link] [/nothing] :smile:",
    "::error::text",
    "  ::stop-commands::x\n::add-mask::y",
    "a ##[error]b ###[group] ##vso[task.complete] ##teamcity[x]",
    "</code></pre></summary></details></title><script>alert(1)</script><img src=x onerror=y>",
    "\"'><a href='https://example.com'>x</a><!-- &lt; &#64;someone",
    "```\n# heading\n```` ~~~ `",
    "`a | b \\| c\\",
    "![image](https://example.com/a.png) [link](https://example.com) www.example.com",
    "@someone @org/team #123 GH-1 $x$ *a* _b_ ~~c~~ [^1]",
    "1. item",
    "- [x] done",
    "===",
    "zero\u200bwidth \u202eflip \U000e0041 \u2028 \x85 \udcff",
]
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202e\u2028\U000e0041\ud800-\udfff]")
WORKFLOW_COMMAND = re.compile(r"^\s*::|##(vso|teamcity)?\[", re.MULTILINE)
GITHUB_ACTS_ON = re.compile(r"[@#$]|://|www\.|:\w+:|GH-\d")
each_text = pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))


def rendered(text, format, **options):
    return render(saying(text), format, whole_report=text, run=Run(text), **options)


class Page(HTMLParser):
    """The elements of a page, and its text outside code."""

    def __init__(self, source):
        super().__init__()
        self.elements, self.prose, self.in_code = [], "", 0
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.in_code += tag == "code"
        # Highlighting, and which words are set as code, rightly depend on the text.
        if tag not in ("span", "mark", "code"):
            self.elements.append((tag, sorted(name for name, _ in attributes)))

    def handle_endtag(self, tag):
        self.in_code -= tag == "code"

    def handle_data(self, data):
        self.prose += "" if self.in_code else data


def as_page(text, format):
    output = rendered(text, format)
    parser = MarkdownIt().enable(["table", "strikethrough"])
    return Page(parser.render(output) if format.endswith("markdown") else output)


@each_text
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("width", [None, 31])
def test_no_control_character_or_workflow_command_gets_out(text, format, width):
    output = rendered(text, format, width=width)
    assert not ACTIVE.search(output)
    assert not WORKFLOW_COMMAND.search(output)


@each_text
def test_colour_adds_only_our_own_escapes(text):
    plain = re.sub(r"\x1b\[[\d;]+m", "", rendered(text, "text", colour=True, width=None))
    assert not ACTIVE.search(plain)
    assert not WORKFLOW_COMMAND.search(plain)


def test_rich_markup_is_shown_as_written():
    assert f"+ {TEXTS[1]}" in rendered(TEXTS[1], "text", width=None)
    assert TEXTS[1] in rendered(TEXTS[1], "text", width=None, colour=True)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_invisible_characters_are_spelt_out(format):
    output = rendered(TEXTS[-1], format, width=None)
    assert all(code in output for code in ("U+200B", "U+202E", "U+E0041", "U+DCFF"))


@each_text
@pytest.mark.parametrize("format", ["html", "evidence-html"])
def test_text_adds_no_element_to_html(text, format):
    # As many lines as the text has, since each line of a diff is a row.
    harmless = "\n".join("word" for _ in text.split("\n"))
    kinds = [{str(element) for element in as_page(t, format).elements} for t in (text, harmless)]
    assert kinds[0] == kinds[1]
    assert rendered(text, format).count("<script") == (format == "html")


@each_text
@pytest.mark.parametrize("format", ["markdown", "evidence-markdown"])
def test_text_adds_no_structure_mention_or_link_to_markdown(text, format):
    page = as_page(text, format)
    assert page.elements == as_page("word", format).elements
    assert not GITHUB_ACTS_ON.search(page.prose)


@each_text
def test_json_loses_nothing(text):
    [change, _] = json.loads(rendered(text, "json"))["changes"]
    assert change["unit"] == change["findings"][0]["message"] == text


@each_text
def test_a_shell_reads_the_sign_command_back_exactly(text):
    command = safe.shell_command(["printf", "%s", text])
    assert subprocess.check_output(["bash", "-c", command]) == encode_name(text)


markup = st.lists(st.sampled_from([*"`|\\<>&*_[]()!#@:-+=~ \t\n.1a'\"", "```", "é", "\u0301"]))
any_text = st.one_of(st.binary(min_size=1).map(decode_name), markup.map("".join))


@given(any_text)
def test_no_text_breaks_any_format(text):
    report = saying(text)
    for format in FORMATS:
        output = render(report, format, width=40)
        assert not ACTIVE.search(output)
        assert not WORKFLOW_COMMAND.search(output)


@given(markup.map("".join))
def test_no_text_adds_an_element_to_markdown(text):
    page = as_page(f"{text}a", "markdown")
    assert page.elements == as_page("word", "markdown").elements
    assert not GITHUB_ACTS_ON.search(page.prose)
