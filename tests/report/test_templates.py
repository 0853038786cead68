"""What every template can rely on."""

import pytest
from jinja2 import UndefinedError

from skillgate.report.html.page import TEMPLATES, Layout

PAGE = """{% extends "base.html" %}{% block title %}{% endblock %}{% block body %}
<p title="{{ text }}">
{{ text }}
{{ text|boxed }}</p>{% endblock %}"""


@pytest.fixture
def layout(tmp_path):
    (tmp_path / "page.html").write_text(PAGE)
    return Layout(template_folders=(tmp_path, TEMPLATES))


def test_a_value_with_no_filter_is_escaped_and_spelt_out(layout):
    page = layout.render("page.html", text='"<b>\u202e')
    assert '<p title="&#34;&lt;b&gt;&lt;U+202E&gt;">' in page
    assert '&#34;&lt;b&gt;<span class="unseen">&lt;U+202E&gt;</span>' in page
    assert "\u202e" not in page


def test_a_value_at_the_start_of_a_line_is_no_workflow_command(layout):
    assert "\n&#58;:error::text\n" in layout.render("page.html", text="::error::text")


def test_a_missing_value_is_an_error(layout):
    with pytest.raises(UndefinedError):
        layout.render("page.html")
