from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillgate.agents.runtimes import v4a
from skillgate.agents.runtimes.edits import EditError, Replace, replaced


def patched(content, hunks):
    for edit in v4a.parse(f"*** Update File: f\n{hunks}"):
        content = replaced(content, edit) if isinstance(edit, Replace) else content
    return content


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (b"a\nb\nc\n", " a\n-b\n+B\n", b"a\nB\nc\n"),
        (b"a\nb", "-b\n+B\n", b"a\nB"),
        (b"a\r\nb\r\n", "-a\n+A\n+A2\n", b"A\r\nA2\r\nb\r\n"),
        (b"a\n\nb\n", "a\n\n-b\n", b"a\n\n"),
        (b"ab\nb\n", "-b\n+B\n", b"ab\nB\n"),
        (b"one\nx\ntwo\nx\n", "@@ two @@\n-x\n+y\n", b"one\nx\ntwo\ny\n"),
        (b"one\ntwo\n", "@@ one\n+1\n", b"one\n1\ntwo\n"),
        (b"one\n", "+two\n", b"one\ntwo\n"),
        (b"a\nb\n", "@@\n-a\n+A\n@@\n-b\n+B\n*** End Patch\n", b"A\nB\n"),
    ],
)
def test_hunks(before, hunks, after):
    assert patched(before, hunks) == after


@pytest.mark.parametrize(
    ("before", "hunks"),
    [(b"x\nx\n", "-x\n"), (b"  a\n", "-a\n"), (b"a\n", "@@ z\n+b\n"), (b"a\n", " a\n")],
)
def test_nothing_is_guessed(before, hunks):
    with pytest.raises(EditError):
        patched(before, hunks)


@given(st.text("ab\r\n"), st.text("ab +-@\r\n\\"))
def test_any_patch_gives_bytes_or_a_reason(content, hunks):
    with suppress(EditError):
        assert isinstance(patched(content.encode(), hunks), bytes)
