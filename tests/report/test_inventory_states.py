"""Each format of an inventory shows every state that a skill can have."""

import json

import pytest

from skillgate.core.model import State, Unit, UnitType
from skillgate.core.model.inventory import Holding, Inventory
from skillgate.report.inventory import Filter, render


def shown(format, state, exempt):
    holding = Holding(
        unit=Unit(UnitType.SKILL, "skills/a"), standing=state, grants=(), exempt=exempt
    )
    return render(Inventory("main", (holding,), "skillgate sign --adopted"), Filter(), format)


def test_an_exempt_skill_is_counted_as_exempt():
    document = json.loads(shown("json", State.EXEMPT, exempt=True))
    assert document["counts"] == {
        "reviewed": 0,
        "attested": 0,
        "not-seen": 0,
        "adopted": 0,
        "exempt": 1,
        "unsigned": 0,
        "vouched": 0,
        "revoked": 0,
    }
    assert document["skills"][0]["state"] == "exempt"


@pytest.mark.parametrize(
    ("format", "row"),
    [
        ("text", "exempt    skills/a  nothing detected"),
        ("html", 'exempt</span> <b>skills/a</b> <span class="quiet">nothing detected'),
    ],
)
def test_an_exempt_skill_is_called_so_once_in_its_row(format, row):
    report = shown(format, State.EXEMPT, exempt=True)
    assert "1 skill in main: 1 exempt from review." in report
    assert row in report


@pytest.mark.parametrize("format", ["text", "html"])
def test_a_reviewed_skill_says_so_if_its_next_change_needs_no_review(format):
    assert "changes are exempt from review" in shown(format, State.REVIEWED, exempt=True)
