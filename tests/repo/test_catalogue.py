"""What a trusted branch vouches for is worked out once for each tip."""

import tomllib

import pytest

from skillgate.analysis.analyser import ANALYSER
from skillgate.core.model import State
from skillgate.core.policy import Policy
from skillgate.core.policy.editing import edited
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.trust import mirror as mirrors
from tests.agents.teams import Team, says
from tests.support import BRIEF, skill


@pytest.fixture
def team(tmp_path, bob):
    return Team(tmp_path / "team", bob)


def mirror_of(team):
    top = team.repo.top
    gate = tomllib.loads((top / ".skillgate/policy.toml").read_text())["id"]
    trusted = Trusted(str(top), gate, "main", team.repo.git("rev-parse", "main"))
    return mirrors.Mirror(top.parent / "mirrors", trusted)


def read(mirror):
    mirror.update()
    return mirror.catalogue(ANALYSER)


def test_each_version_is_listed_in_order_with_its_standing(team, bob):
    team.land({"skills/new/SKILL.md": skill("new")})
    mirror = mirror_of(team)
    signed = team.land(says("One.\n") | {"README.md": "Other words.\n"})
    team.land(says("Two.\n"), key=None)
    team.land(says("Three.\n"))
    catalogue = read(mirror)

    history = catalogue.history("skills/brief")
    assert [v.standing.state for v in history] == ["adopted", "adopted", "unsigned", "unsigned"]
    assert (history[1].commit, history[1].standing.reviewers) == (signed, (bob.name,))
    assert catalogue.history("skills/brief", since=signed) == history[1:]
    assert catalogue.with_digest(history[1].digest) == [catalogue.at(signed, "skills/brief")]
    assert "One." in mirror.files(history[1]).files[0].text
    assert [v.standing.state for v in catalogue.history("skills/new")] == [State.REVIEWED]
    assert catalogue.at(catalogue.head, "README.md", "file").ungated


def test_a_move_and_a_version_that_was_taken_back_can_be_told(team):
    mirror = mirror_of(team)
    team.land(says("Bad.\n"))
    team.land({BRIEF: skill()})
    team.repo.git("mv", "skills/other", "skills/moved")
    moved = team.land({})
    catalogue = read(mirror)
    taken_back = map(catalogue.is_taken_back, catalogue.history("skills/brief"))
    assert list(taken_back) == [False, True, False]
    was, gone = catalogue.history("skills/other")
    (now,) = catalogue.history("skills/moved")
    assert (gone.is_absent, gone.commit, now.commit, now.digest) == (True, moved, moved, was.digest)
    assert gone.standing.is_good and now.standing.is_good


def test_a_draft_of_a_fast_forwarded_proposal_has_no_standing(team, bob):
    mirror, repo = mirror_of(team), team.repo
    repo.git("switch", "-qC", "change")
    for body in "Draft.\n", "Final.\n":
        repo.commit({"skills/new/SKILL.md": skill("new", body)})
    repo.sign(bob)
    repo.git("branch", "-f", "main")
    states = [version.standing.state for version in read(mirror).history("skills/new")]
    assert states == [State.UNSIGNED, State.REVIEWED]


def test_the_history_is_read_again_only_for_a_new_tip_a_recheck_or_damage(team, monkeypatch):
    mirror, heads, real = mirror_of(team), [], mirrors.compile_catalogue
    monkeypatch.setattr(mirrors, "compile_catalogue", lambda *a: heads.append(a[3]) or real(*a))
    first = read(mirror).history("skills/brief")
    assert (read(mirror).history("skills/brief"), len(heads)) == (first, 1)
    head = team.land(says("One.\n"))
    read(mirror)
    mirror.audit(ANALYSER)
    (stored,) = mirror.folder.parent.glob("*.json")
    stored.write_bytes(stored.read_bytes()[:50])
    read(mirror)
    stored.write_bytes(stored.read_bytes().replace(b'{"format":', b'{"format":9', 1))
    read(mirror)
    assert heads[1:] == [head] * 4


def test_an_agent_keeps_the_sources_that_it_stored_under_its_own_table():
    entry = '[[agent.trusted]]\nsource = "/{0}"\ngate = "{0}"\nbranch = "main"\ncommit = "{1}"\n'
    stored = ('format = 1\nid = "x"\n' + "".join(entry.format(g, "a" * 40) for g in "ab")).encode()
    a, b = Policy.parse(stored).trusted_by_agent
    renewed = Trusted("/a", "a", "main", "b" * 40)
    assert Policy.parse(edited(stored, renewed.add_to)).trusted_by_agent == (b, renewed)
    assert (a.source, Policy.parse(stored).trusted) == ("/a", ())


def test_an_unsigned_copy_does_not_hide_what_a_version_builds_on(team):
    mirror = mirror_of(team)
    team.land(says("One.\n"))
    team.land({"skills/copy/SKILL.md": skill(body="One.\n")}, key=None)
    catalogue = read(mirror)
    first, second = catalogue.history("skills/brief")
    assert list(catalogue.lineage(second)) == [second.digest, first.digest]


def test_a_signed_edit_stands_on_nested_skills_that_were_taken_on_trust(team):
    team.land({"skills/brief/inner/SKILL.md": skill("inner")}, key=None)
    mirror = mirror_of(team)
    team.land(says("One.\n"))
    *_, trusted, edit = read(mirror).history("skills/brief")
    assert trusted.on_trust and trusted.standing.state == edit.standing.state == "adopted"


def test_each_folder_that_holds_a_rejected_skill_counts_as_rejected(team):
    mirror = mirror_of(team)
    repo, which = team.repo, ("--base", team.repo.git("rev-parse", "main"))
    team.land({"skills/brief/inner/SKILL.md": skill("inner")})
    repo.git("switch", "-qc", "late", "change")
    (change,) = repo.changes(*which).values()
    repo.run("sign", "--key", team.key.private, *which, "--reject", "--change", change["id"])
    repo.commit()
    repo.git("switch", "-q", "main")
    team.land(says("Be short.\n"))
    repo.git("merge", "-q", "--no-edit", "late")
    catalogue = read(mirror)
    history = catalogue.history("skills/brief")
    assert [v.digest in catalogue.summary.rejected for v in history] == [False, True, True]
