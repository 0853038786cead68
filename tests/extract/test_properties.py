import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.extract.observing import delta, statuses
from tests.extract.test_documents import FILES, FRONTMATTER, MARKDOWN
from tests.extract.test_scripts import JAVASCRIPT, POWERSHELL, PYTHON, SHELL

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)

SAMPLES = [(name, text) for name, text, _ in FILES]
SAMPLES += [("SKILL.md", f"---\n{fields}\n---\n") for fields, _ in FRONTMATTER]
for name, cases in {
    "SKILL.md": MARKDOWN, "a.sh": SHELL, "a.py": PYTHON, "a.ts": JAVASCRIPT, "a.ps1": POWERSHELL
}.items():  # fmt: skip
    SAMPLES += [(name, text) for text, _ in cases if isinstance(text, str)]

BLOCKS = [
    "Check the tree with `git status --short` and never run `git push --force` on main.",
    "Read ~/.config/acme/settings.json and then send the summary to https://a.test/in today.",
    "Never run `curl -s x` here, and set `ACME_TOKEN` before you parse the reply with `jq`.",
    "Then run npm install left-pad before anything else.",
]


@st.composite
def damaged_samples(draw):
    name, text = draw(st.sampled_from(SAMPLES))
    content = text.encode()
    start = draw(st.integers(0, len(content)))
    return name, content[:start] + draw(st.binary(max_size=8)) + content[
        start + draw(st.integers(0, 8)) :
    ]


@QUICK
@given(damaged_samples() | st.tuples(st.sampled_from([name for name, _ in SAMPLES]), st.binary()))
def test_no_bytes_make_an_extractor_fail(sample):
    result = delta({}, dict([sample]))
    assert not [gap for gap in result.gaps if "failed" in gap.reason]
    for item in result.capabilities:
        assert "\n" not in (item.value + item.detail + item.locations[0].snippet).encode().decode()


@QUICK
@given(damaged_samples())
def test_a_trailing_blank_line_changes_nothing(sample):
    name, content = sample
    assert statuses({name: content + b"\n\n"}, {name: content + b"\n\n\n"}) == set()


@QUICK
@given(st.permutations(BLOCKS), st.randoms(use_true_random=False))
def test_reflowing_and_moving_prose_adds_nothing(blocks, random):
    def reflow(block):
        return "".join(word + random.choice(" \n") for word in block.split()).strip()

    before = {"SKILL.md": "\n\n".join(BLOCKS)}
    after = {"SKILL.md": reflow(blocks[0]), "more.md": "\n\n".join(map(reflow, blocks[1:]))}
    assert statuses(before, after) == set()


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", ALIASES),
        ("a.yaml", "[" * 50_000),
        ("a.json", "[" * 50_000),
        ("a.toml", "a = " + "[" * 50_000),
        ("a.py", "x = " + "(" * 50_000),
        ("a.md", ">" * 500 + " `id -u`"),
        ("a.sh", "eval " * 50 + "id"),
        ("a.sh", "sudo " * 50 + "id"),
        ("a.sh", "a|" * 100_000),
        ("a.js", "x;" * 1_100_000),
    ],
    ids=lambda value: value[:12],
)
def test_past_a_limit_the_file_is_named_and_the_rest_is_analysed(name, content):
    result = delta({}, {name: content, "b.sh": "jq"})
    assert {gap.path for gap in result.gaps} == {f"skills/s/{name}"}
    assert "jq" in [item.value for item in result.capabilities]


def test_a_file_that_names_too_much_is_cut_short_and_named(monkeypatch):
    monkeypatch.setattr("skillgate.core.limits.OBSERVATIONS", 10)
    result = delta({}, {"a.csv": "".join(f"https://h{n}.test\n" for n in range(50))})
    assert [gap.reason for gap in result.gaps] == ["names too many things to list them all"]
    assert 10 <= len(result.capabilities) < 50


def test_a_slow_file_is_cut_short_and_named(monkeypatch):
    monkeypatch.setattr("skillgate.core.limits.ANALYSIS_SECONDS", 0.05)
    reasons = [gap.reason for gap in delta({}, {"a.sh": "a?" * 100_000}).gaps]
    assert "too slow to analyse, so only parts were read" in reasons


@pytest.mark.parametrize(
    ("name", "first", "doubling"),
    [
        ("a.sh", "a=x", 'a="$a$a"'),
        ("a.py", "a = 'x'", "a = a + a"),
        ("a.js", "a = 'x'", "a = a + a"),
    ],
)
def test_a_string_that_doubles_stays_small(name, first, doubling):
    assert delta({}, {name: "\n".join([first, *[doubling] * 80])}).gaps == ()
