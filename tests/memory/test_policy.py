"""Which policy the memory commands obey."""

import pytest

from tests.support import skillgate

START = ("evidence", "start", "--correct-to", "written months", "--expect")
APPROVED = "[memory]\nnever_store = { client = 'Globex' }"


def agent(home, *arguments):
    return skillgate("agent", "--runtime", "hermes", "--home", home.path, *arguments)


def edit_policy(home, old, new):
    path = home.path / "skillgate/policy.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def guarded(home, alice):
    home.write("config.yaml", "skills:\n  write_approval: true\n")
    home.remember("Globex is a client.")
    assert agent(home, "install", "--reviewer", alice.name, "--key", alice.private).status == 0
    edit_policy(home, "[memory]", APPROVED)
    assert home.memory("check").status == 0
    (change,) = agent(home, "pending", "--format", "json").json["changes"]
    assert agent(home, "approve", "--change", change["id"], "--key", alice.private).status == 0
    return home


def test_an_approved_policy_applies_and_nothing_is_written(guarded):
    before = guarded.contents()
    report = guarded.json("check")
    assert [finding["rule"] for finding in report["findings"]] == ["memory-forbidden"]
    assert report["notices"] == [] and guarded.contents() == before


@pytest.mark.parametrize("edit", ["[memory]", "[memory", None])
def test_an_unapproved_edit_is_ignored_and_named(guarded, edit):
    if edit:
        edit_policy(guarded, APPROVED, edit)
    else:
        (guarded.path / "skillgate/policy.toml").unlink()
    result = guarded.memory("check")
    assert result.status == 1 and "An unapproved edit" in result.out


def test_a_sheet_obeys_the_approved_policy_too(guarded):
    edit_policy(guarded, APPROVED, "[memory]")
    assert "policy forbids" in guarded.memory(*START, "Writes to Globex").err
    assert "An unapproved edit" in guarded.memory(*START, "DD/MM/YYYY").err
    assert "policy forbids" in guarded.memory("evidence", "note", "--note", "Globex").err
    recording = ("evidence", "record", "recall", "--expected-output", "Globex")
    assert "policy forbids" in guarded.memory(*recording).err


def test_deleting_the_ledger_does_not_put_an_edit_in_force(guarded):
    edit_policy(guarded, APPROVED, "[memory]")
    (guarded.path / "skillgate/ledger.json").unlink()
    result = guarded.memory("check")
    assert result.status == 2 and "--policy" in result.err
