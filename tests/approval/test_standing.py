"""The one answer to "is this signed?", asked directly."""

from dataclasses import replace

import pytest

from skillgate.core.approval.requirement import Requirement
from skillgate.core.evidence import Adoption, Exemption, NoGrounds, Signatures, Transition, Voucher
from skillgate.core.model import (
    Approval,
    Change,
    Decision,
    File,
    Snapshot,
    Standing,
    State,
    Unit,
    UnitType,
)
from skillgate.core.standing import Evidence, standing, standing_after

SIGNED, PUSHED = "signed", NoGrounds("it was pushed")
UNIT, OTHER = Unit(UnitType.SKILL, "skills/a"), Unit(UnitType.SKILL, "skills/b")


def version(unit=UNIT, **files):
    paths = {f"{unit.path}/{name}": text.encode() for name, text in files.items()}
    return Snapshot.of(unit.path, (File.of(path, content) for path, content in paths.items()))


NONE, ONE, TWO = version(), version(text="1", script="1"), version(text="2", script="1")
BAD, BAD_TWO = version(text="1", script="bad"), version(text="2", script="bad")
CHANGE = Change(UNIT, ONE, TWO)


def approval(reviewer, change=CHANGE, decision=Decision.APPROVE):
    digests = change.before.digest, change.after.digest
    return Approval(reviewer, decision, *digests, True, "", time=f"when {reviewer} signed")


def signatures(*approvals, change=CHANGE, quorum=1, barred=()):
    needed = Requirement(quorum, dict.fromkeys(barred, "they wrote it"))
    return Signatures(change.before.digest, change.after.digest, approvals, (needed,))


def transition(change, grounds=SIGNED):
    if grounds == SIGNED:
        grounds = signatures(approval("ana", change), change=change)
    return Transition.of(change, grounds)


def history(start, *steps):
    transitions = []
    for after, grounds in steps:
        transitions.append(transition(Change(UNIT, start, after), grounds))
        start = after
    return transitions


@pytest.mark.parametrize(
    ("start", "steps", "expected"),
    [
        (ONE, [], State.ADOPTED),
        (NONE, [], State.ADOPTED),
        (ONE, [(TWO, SIGNED)], State.ADOPTED),
        (NONE, [(ONE, SIGNED), (TWO, SIGNED)], State.REVIEWED),
        (ONE, [(NONE, SIGNED)], State.REVIEWED),
        (NONE, [(ONE, Adoption()), (TWO, SIGNED)], State.ADOPTED),
        (NONE, [(ONE, SIGNED), (TWO, Adoption())], State.ADOPTED),
        (ONE, [(BAD, PUSHED)], State.UNSIGNED),
        (ONE, [(BAD, PUSHED), (BAD_TWO, SIGNED)], State.UNSIGNED),
        (ONE, [(BAD, PUSHED), (version(text="1", script="worse"), SIGNED)], State.UNSIGNED),
        (ONE, [(BAD, PUSHED), (version(text="1", renamed="bad"), SIGNED)], State.UNSIGNED),
        (ONE, [(BAD, PUSHED), (version(text="1"), SIGNED)], State.ADOPTED),
        (ONE, [(version(text="1"), PUSHED), (version(text="2"), SIGNED)], State.UNSIGNED),
        (NONE, [(ONE, SIGNED), (BAD, PUSHED), (ONE, PUSHED)], State.REVIEWED),
        (ONE, [(NONE, PUSHED), (ONE, PUSHED)], State.ADOPTED),
        (ONE, [(TWO, SIGNED), (ONE, PUSHED)], State.UNSIGNED),
        (ONE, [(BAD, Exemption())], State.EXEMPT),
        (ONE, [(BAD, Exemption()), (BAD_TWO, SIGNED)], State.UNSIGNED),
        (NONE, [(ONE, Voucher(Standing(State.REVIEWED, "")))], State.REVIEWED),
        (NONE, [(ONE, Voucher(Standing(State.ADOPTED, "")))], State.ADOPTED),
        (NONE, [(ONE, Voucher(Standing(State.EXEMPT, "")))], State.UNSIGNED),
        (NONE, [(ONE, Voucher(Standing(State.REJECTED, "")))], State.REJECTED),
    ],
)
def test_the_standing_at_the_end_of_a_history(start, steps, expected):
    last = steps[-1][0] if steps else start
    assert standing(UNIT, last, Evidence(history(start, *steps))).state is expected


@pytest.mark.parametrize("unsigned", [BAD, version(text="1")])
def test_a_review_of_the_whole_unit_clears_what_was_unsigned(unsigned):
    past = [*history(ONE, (unsigned, PUSHED)), *history(NONE, (unsigned, SIGNED))]
    assert standing(UNIT, unsigned, Evidence(past)).state is State.REVIEWED


@pytest.mark.parametrize("removal_first", [False, True])
@pytest.mark.parametrize(
    ("old", "grounds", "is_good"),
    [(BAD, PUSHED, False), (version(text="1"), PUSHED, False), (TWO, SIGNED, True)],
)
def test_a_signed_move_keeps_the_standing(old, grounds, is_good, removal_first):
    new = old.moved(OTHER.path)
    move = [
        transition(Change(OTHER, version(OTHER), new, moved_from=old)),
        transition(Change(UNIT, old, NONE, moved_to=OTHER.path)),
    ]
    past = [*history(ONE, (old, grounds)), *(reversed(move) if removal_first else move)]
    assert standing(OTHER, new, Evidence(past)).is_good is is_good


@pytest.mark.parametrize(
    "other", [BAD, version(text="1"), version(text="1", script="1", extra="bad")]
)
def test_only_the_version_that_was_signed_has_its_standing(other):
    assert standing(UNIT, other, Evidence(history(NONE, (ONE, SIGNED)))).state is State.UNSIGNED


@pytest.mark.parametrize("signed", [Change(UNIT, BAD, TWO), Change(UNIT, ONE, BAD)])
def test_signatures_on_another_step_do_not_count(signed):
    assert not standing_after(CHANGE, signatures(approval("ana", signed), change=signed)).passes
    assert not standing_after(CHANGE, signatures(approval("ana", signed))).passes


def test_a_quorum_is_of_different_reviewers_who_may_sign():
    ana, ben = approval("ana"), approval("ben")
    found = standing_after(CHANGE, signatures(ana, ben, quorum=2))
    assert (found.passes, found.reviewers, found.time) == (True, ("ana", "ben"), ben.time)
    for grounds in (
        signatures(ana, ana, quorum=2),
        signatures(ana, ben, quorum=2, barred=["ben"]),
        signatures(ana, replace(ben, valid=False), quorum=2),
    ):
        found = standing_after(CHANGE, grounds)
        assert (found.state, found.reviewers) == (State.UNSIGNED, ("ana",))


def test_one_rejection_outweighs_a_quorum_if_it_counts():
    ana, no = approval("ana"), approval("ben", decision=Decision.REJECT)
    assert standing_after(CHANGE, signatures(ana, no)).state is State.REJECTED
    assert standing_after(CHANGE, signatures(ana, no, barred=["ben"])).passes
    assert standing_after(CHANGE, signatures(ana, replace(no, valid=False))).passes
    assert not standing_after(CHANGE, signatures(no, barred=["ben"])).passes


def test_any_one_policy_is_enough_and_none_is_not():
    grounds = signatures(approval("ana"))
    either = Requirement(2, {}), Requirement(1, {})
    assert standing_after(CHANGE, replace(grounds, requirements=either)).passes
    assert not standing_after(CHANGE, replace(grounds, requirements=())).passes
