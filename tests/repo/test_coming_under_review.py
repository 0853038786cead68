"""Nothing comes under review, or slips out of it, unseen."""

import pytest

from skillgate.analysis import review as analysis
from tests.support import BRIEF, Repo, skill

POLICY = ".skillgate/policy.toml"
UNSEEN = "Never reviewed.\n"
EXEMPT = '[gate]\nexempt_skills = ["scratch"]\n'


@pytest.fixture
def gated(tmp_path, alice):
    return lambda files, policy="": Repo.gated(
        tmp_path / "repo", alice, files={BRIEF: skill()} | files, policy=policy
    )


def assert_shown_and_signable(repo, key):
    repo.commit()
    result = repo.run("check")
    assert (result.status, UNSEEN.strip() in result.out) == (1, True)
    repo.sign(key)
    assert repo.check().status == 0


@pytest.mark.parametrize(
    ("entry", "folder", "status"),
    [("scratch", "scratch", 1), ("skills/scratch", "skills/scratch", 0), ("a/b", "A/b", 1)],
)
def test_only_a_full_path_exempts_a_new_skill(gated, entry, folder, status):
    repo = gated({}, f'[gate]\nexempt_skills = ["{entry}"]\n')
    repo.commit({f"{folder}/SKILL.md": skill("scratch")})
    assert repo.check().status == status


@pytest.mark.parametrize(
    ("path", "marker"),
    [
        ("t/commands/c.md", "t/skills/a/SKILL.md"),
        ("t/cron/jobs.md", "t/skills/a/SKILL.md"),
        ("commands2/c.md", "plugin.yaml"),
        ("p/c.md", "p/.claude-plugin/plugin.json"),
        ("Tool/c.md", "tool/SKILL.md"),
    ],
)
def test_a_file_that_a_new_neighbour_gates(gated, alice, path, marker):
    repo = gated({path: UNSEEN})
    repo.write({marker: "{}\n"})
    assert_shown_and_signable(repo, alice)


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("setting", ['extra_paths = ["p"]\n', '[hermes]\nhome = "p"\n'])
def test_a_file_that_the_policy_adds(gated, alice, setting, is_new):
    files = {"p/cron/a.md": UNSEEN}
    repo = gated({} if is_new else files)
    repo.write(files)
    repo.append(POLICY, setting)
    assert_shown_and_signable(repo, alice)


@pytest.mark.parametrize("edit", [{}, {"scratch/more.md": "More.\n"}])
@pytest.mark.parametrize("entry", ["scratch", "skills/scratch"])
def test_a_skill_whose_exemption_is_lifted(gated, alice, entry, edit):
    policy = f'[gate]\nexempt_skills = ["{entry}"]\n'
    repo = gated({"skills/scratch/SKILL.md": skill("scratch", UNSEEN)}, policy)
    repo.write({POLICY: (repo.top / POLICY).read_text().replace(f'["{entry}"]', "[]")})
    repo.write({f"skills/{path}": text for path, text in edit.items()})
    assert repo.changes()["skills/scratch"]["verdict"] == "hold"
    assert_shown_and_signable(repo, alice)


def test_files_that_an_exempt_skill_leaves_to_the_skill_around_it(gated, alice):
    inner = "skills/brief/scratch"
    repo = gated({f"{inner}/SKILL.md": skill("scratch"), f"{inner}/a.md": UNSEEN}, EXEMPT)
    repo.git("rm", "-q", f"{inner}/SKILL.md")
    assert_shown_and_signable(repo, alice)


def test_files_that_a_new_skill_takes_from_an_exempt_one(gated, alice):
    repo = gated({"scratch/SKILL.md": skill("scratch"), "scratch/sub/a.md": UNSEEN}, EXEMPT)
    repo.write({"scratch/sub/SKILL.md": skill("sub")})
    assert_shown_and_signable(repo, alice)


def test_an_exempt_skill_may_grow_and_go(gated):
    repo = gated({"scratch/SKILL.md": skill("scratch")}, EXEMPT)
    repo.commit({"scratch/a.md": UNSEEN})
    assert repo.check().status == 0
    repo.git("rm", "-rq", "scratch")
    assert repo.check().status == 0


@pytest.mark.parametrize("kept", [slice(0), slice(1), slice(None, None, -1)])
def test_a_change_that_analysis_loses_stops_the_check(repo, monkeypatch, kept):
    review = analysis.review
    monkeypatch.setattr(analysis, "review", lambda *arguments: review(*arguments)[kept])
    repo.commit({BRIEF: skill(body="Twice.\n"), "AGENTS.md": "Be brief.\n"})
    result = repo.check()
    assert (result.status, "lost a change" in result.err) == (2, True)


SCRATCH = {"scratch/SKILL.md": skill("scratch", "Run own.sh.\n"), "scratch/own.sh": "date\n"}
RUNS_SCRATCH = {BRIEF: skill(body="Run `sh scratch/a.sh`.\n")}


def test_what_a_gated_skill_runs_in_an_exempt_one_needs_a_signature(gated, alice):
    scripts = {"scratch/a.sh": "sh b.sh\n", "scratch/b.sh": "date\n"}
    repo = gated(SCRATCH | RUNS_SCRATCH | scripts, EXEMPT)
    repo.commit({"scratch/own.sh": "id\n"})
    assert repo.check().status == 0
    repo.write({"scratch/b.sh": UNSEEN})
    assert_shown_and_signable(repo, alice)
    assert repo.run("audit", "--head", "HEAD").status == 0


def test_an_exempt_file_is_shown_whole_when_a_gated_skill_comes_to_run_it(gated, alice):
    repo = gated(SCRATCH | {"scratch/a.sh": UNSEEN}, EXEMPT)
    repo.write(RUNS_SCRATCH)
    assert_shown_and_signable(repo, alice)
