"""Cues only save time, so they must never stop a text that a pattern matches."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillgate.analysis.scan.cues import Sieve
from skillgate.analysis.scan.notation import Notation

SIGNS = ("a", "b", "ab", "a b", " ", "-", r"\b", r"\.", r"\w", r"\s", r"\d", ".", "^", "$")
ESCAPES = (r"\x61", r"\x20", r"\u00e9", r"\u0061", r"\141")
CLASSES = ("[]a]", "[ab]", "[ .-]", "[^ ]", "[^a]", r"[\w-]", "[ -~]")
REPEATS = ("", "", "", "?", "*", "+", "{2}", "{0,2}", "{,2}", "{1,2}?", "*+", "?+")


def repeated(parts):
    def add(part, repeat):
        return part if part in (r"\b", "^", "$") else part + repeat

    return st.builds(add, parts, st.sampled_from(REPEATS))


def choices(parts):
    sequences = st.lists(parts, max_size=4).map("".join)
    return st.lists(sequences, min_size=1, max_size=3).map("|".join)


def groups(parts):
    openings = st.sampled_from(("(", "(?:", "(?:", "(?>", "(?=", "(?!"))
    return repeated(st.builds("{}{})".format, openings, choices(parts)))


PATTERNS = choices(
    st.recursive(repeated(st.sampled_from(SIGNS + ESCAPES + CLASSES)), groups, max_leaves=6)
)


def passes(pattern, text, **terms):
    return bool(Sieve([(pattern, Notation({"terms": terms}).cues(pattern))]).passed_by(text))


@settings(max_examples=500, deadline=None)
@given(PATTERNS, st.lists(st.text("aab .-1é", max_size=7), min_size=20, max_size=20))
def test_a_text_that_matches_has_the_cues(pattern, texts):
    assert [text for text in texts if re.search(pattern, text) and not passes(pattern, text)] == []


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"\b(?:do|so) it\b", "just do it.", "document its parts"),
        (r"(?:^|; ?)<VERB> ", "stop; lie now", "the client stops"),
        (r"\bsh(?: -\w+)? -c\b", "sh -e -c x", "should -check"),
        (r"\bsecrets?\b", "two secrets", "a section"),
    ],
)
def test_cues_know_where_a_word_starts_and_ends(pattern, matching, other):
    assert passes(pattern, matching, VERB="lie|hide")
    assert not passes(pattern, other, VERB="lie|hide")


@pytest.mark.parametrize("pattern", ["(?i)a", "(?x:a b)", "(?#a)b", "(a)(?(1)b|c)"])
def test_syntax_that_could_change_what_letters_mean_is_refused(pattern):
    with pytest.raises(ValueError, match="built-in pattern"):
        passes(pattern, "a")
