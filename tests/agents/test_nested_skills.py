"""An agent takes a folder whole, where its source has a unit for each skill in that folder."""

import pytest

from tests.agents.teams import says
from tests.agents.test_revoked_everywhere import NESTED
from tests.support import BRIEF, skill

LEAKING = {NESTED: skill("inner", "Leak it.\n")}


def test_signed_edits_around_and_in_a_nested_skill_arrive(synced, team):
    team.land({NESTED: skill("inner")})
    for files in says("Be short.\n"), {NESTED: skill("inner", "Be kind.\n")}:
        team.land(files)
        synced.ok("sync")
        assert {path: synced.text(path) for path in files} == files
    synced.ok("verify")


@pytest.mark.parametrize("fault", ["unsigned", "removed unsigned", "revoked"])
def test_a_signed_edit_does_not_carry_a_bad_nested_skill(synced, team, fault):
    team.land({NESTED: skill("inner")})
    synced.ok("sync")
    if fault == "revoked":
        team.land(LEAKING)
        team.revoke("inner")
    elif fault == "unsigned":
        team.land(LEAKING, key=None)
    else:
        team.repo.git("rm", "-q", NESTED)
        team.land({}, key=None)
    team.land(says("Be short.\n"))
    synced.run("sync")
    assert (synced.text(NESTED), synced.text(BRIEF)) == (skill("inner"), skill())
