"""A review on the forge, recorded after the merge, reaches the audit, the inventory and agents."""

from datetime import UTC, datetime

import pytest

from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.platform import Attestation
from skillgate.core.approval.record import Record, Shown
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.model import Unit, UnitType
from skillgate.repo.history import records
from tests.agents.homes import Home
from tests.agents.teams import loads
from tests.ci.conftest import at
from tests.ci.gitea import Project
from tests.ci.hub import UPLOAD
from tests.support import BRIEF, Key, Repo, skill

POLICY = ".skillgate/policy.toml"
NEW = {"skills/new/SKILL.md": skill("new", "```sh\ncurl https://new.example.com/\n```\n")}
RITA = "rita (review on GitHub)"


@pytest.fixture(scope="session")
def recorder(tmp_path_factory):
    return Key.make(tmp_path_factory.mktemp("keys"), "recorder")


def with_recorder(top, forge, signer, recorder, policy=lambda text: text):
    """A repository as `init` leaves it, where one reviewer has a key, and rita and sam none."""
    repo = Repo(top)
    first = "--reviewer", signer.name, "--key", signer.public, "--login", "alice"
    assert repo.run("init", "--ci", forge, *first, "--recorder", recorder.public).status == 0
    for login in "rita", "sam":
        assert repo.run("reviewer", "add", "--login", login, "--forge", forge).status == 0
    repo.commit({BRIEF: skill(), POLICY: policy((top / POLICY).read_text())})
    repo.git("switch", "-qc", "change")
    return repo


class Team:
    """A repository on the stand-in for GitHub, whose pull requests are merged there."""

    def __init__(self, hub, repo, recorder):
        self.hub, self.api, self.repo, self.recorder = hub, hub.api, repo, recorder
        hub.pull_request(repo)
        repo.git("remote", "add", "origin", hub.remote)

    def merge(self, *commits, by=("rita",), how="merge", author="guest", signer=None):
        repo, number = self.repo, 100 + len(self.api.others)
        repo.git("switch", "-qC", "change", "main")
        fork = repo.git("rev-parse", "main")
        for files in commits:
            repo.commit(files)
        if signer:
            repo.sign(signer, "--author", author)
        head = repo.git("rev-parse", "HEAD")
        repo.git("switch", "-q", "main")
        repo.commit({"notes.txt": str(number)})
        if how == "merge":
            repo.git("merge", "-q", "--no-ff", "--no-edit", "change")
        elif how == "rebase":
            repo.git("cherry-pick", f"{fork}..{head}")
        else:
            repo.git("merge", "-q", "--squash", "change")
            repo.git("commit", "-qm", "Squash")
        repo.git("push", "-q", "origin", "main", f"{head}:refs/pull/{number}/head")
        record = {
            "number": number,
            "state": "closed",
            "user": {"login": author},
            "base": {"ref": "main", "sha": fork},
            "head": {"sha": head},
            "merge_commit_sha": repo.git("rev-parse", "main"),
            "merged_at": at(500),
            "updated_at": datetime.now(UTC).isoformat(),
        }
        self.api.others.insert(0, record)
        for login in by:
            self.api.review(login, "APPROVED", head)
            self.api.reviews[-1]["of"] = number
        return record

    def record(self, key=None):
        secret = (key or self.recorder).private.read_text().strip().replace("\n", "\r\n")
        self.hub.monkeypatch.setenv("SKILLGATE_RECORD_KEY", secret)
        self.hub.event("push", {})
        result = self.repo.run("action", "--record-for=main")
        self.repo.git("fetch", "-q", "origin")
        return result

    def states(self):
        audit = self.repo.run("audit", "--head", "main", "--format", "json")
        states = [step["state"] for step in audit.json["steps"]]
        assert audit.status == (1 if {"unsigned", "revoked"} & set(states) else 0)
        return states

    def inventory(self):
        listed = self.repo.run("inventory", "--head", "main", "--format", "json").json["skills"]
        return {each["unit"]: each for each in listed}

    def edit_policy(self, old, new, signer=None, by=()):
        self.merge(
            {POLICY: (self.repo.top / POLICY).read_text().replace(old, new)}, signer=signer, by=by
        )

    def spanning(self, base, merged, unit):
        """Give the fields of a record that takes many merges for one."""
        check = self.repo.run("check", "--base", base, "--head", merged, "--format", "json")
        (change,) = (each for each in check.json["changes"] if each["unit"] == unit)
        shown = Shown(Unit(UnitType.SKILL, unit), change["before"], change["after"])
        return {"base": base, "merged": merged, "subjects": (shown,)}

    def forge_a_record(self, key, **changes):
        """Publish the one record again, with some fields changed, and signed with a key."""
        tip = f"origin/{records.BRANCH}"
        (path,) = (
            p
            for p in self.repo.git("ls-tree", "-r", "--name-only", tip).split()
            if p.endswith("json")
        )
        said = Record.decode(self.repo.git("show", f"{tip}:{path}").encode())
        envelope = Envelope.seal(
            Record(**vars(said) | changes).encode(), SigningKey.find(str(key.private))
        )
        self.repo.git("switch", "-q", "--orphan", "forged")
        self.repo.git(
            "update-ref", f"refs/remotes/{tip}", self.repo.commit(records.files_of([envelope]))
        )
        self.repo.git("switch", "-q", "main")


@pytest.fixture
def make_team(hub, tmp_path, alice, recorder):
    def make(policy=lambda text: text):
        return Team(
            hub, with_recorder(tmp_path / "repo", "github", alice, recorder, policy), recorder
        )

    return make


@pytest.fixture
def team(make_team):
    return make_team()


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_one_review_is_enough_and_no_report_calls_it_a_signature(team, how):
    draft = {BRIEF: skill(body="A draft.\n")}
    team.merge(draft, NEW, {BRIEF: skill()}, how=how)
    assert set(team.states()) == {"unsigned"}
    assert "Recorded the reviews of #100" in team.record().out
    assert set(team.states()) == {"attested"}
    audit = " ".join(team.repo.run("audit").out.split())
    assert (
        f"Approved by {RITA} in pull request 100" in audit and "Nothing landed unreviewed" in audit
    )
    held = team.inventory()
    assert {unit: each["state"] for unit, each in held.items()} == {
        "skills/brief": "adopted",
        "skills/new": "attested",
    }
    assert {tuple(c["approved_by"]) for c in held["skills/new"]["capabilities"]} == {(RITA,)}
    for format in "text", "html":
        assert "1 reviewed on a forge" in team.repo.run("inventory", "--format", format).out

    team.api.requests.clear()
    assert "nothing new" in team.record().out and team.api.requests == []


def test_a_skill_stays_attested_until_a_person_signs_it_whole(team, alice):
    team.merge(NEW)
    team.merge({"skills/new/SKILL.md": NEW["skills/new/SKILL.md"] + "Typo.\n"}, signer=alice, by=())
    team.record()
    assert team.states() == ["attested", "signed"]
    assert team.inventory()["skills/new"]["state"] == "attested"
    team.repo.git("switch", "-qC", "change")
    team.repo.sign(alice, "--base", "main", "--adopted", "new")
    team.repo.git("branch", "-f", "main")
    assert team.inventory()["skills/new"]["state"] == "reviewed"


@pytest.mark.parametrize(
    "review",
    [
        {"state": "DISMISSED"},
        {"state": "CHANGES_REQUESTED"},
        {"submitted_at": at(501)},
        {"commit_id": "f" * 40},
        {"user": {"login": "stranger"}},
    ],
    ids=["dismissed", "rejected", "after the merge", "of another commit", "unlisted"],
)
def test_a_merge_that_the_check_would_have_held_is_not_recorded(team, review):
    team.merge(NEW)
    team.api.reviews[0] |= review
    assert "No review on the forge covers 1 change" in team.record().out
    assert team.states() == ["unsigned"]
    assert records.BRANCH not in team.repo.git("ls-remote", "origin")


def test_a_record_covers_its_own_merge_and_no_direct_push(team):
    team.repo.git("switch", "-q", "main")
    team.repo.commit(UPLOAD)
    team.merge(NEW, how="rebase")
    team.repo.git("rm", "-rq", "skills/new")
    team.repo.commit()
    team.repo.commit(NEW)
    team.repo.git("push", "-q", "origin", "main")
    team.record()
    assert team.states() == ["unsigned", "attested", "unsigned", "unsigned"]


def test_the_quorum_and_the_ban_on_self_review_apply(make_team, alice):
    strict = "# self_review = false", "self_review = false"
    team = make_team(lambda text: text.replace("default = 1", "default = 2").replace(*strict))
    for number, options in enumerate(
        [
            {"by": ["rita"]},
            {"by": ["rita", "sam"], "author": "sam"},
            {"by": ["rita", "sam"]},
            {"by": ["rita"], "signer": alice},
        ]
    ):
        team.merge({f"skills/s{number}/SKILL.md": skill(f"s{number}")}, **options)
    team.record()
    assert team.states() == ["unsigned", "unsigned", "attested", "attested"]
    last = team.repo.run("audit", "--format", "json").json["steps"][-1]
    assert (last["reviewers"], last["pull_request"]) == ([alice.name, RITA], 103)


def test_neither_a_review_nor_the_recorder_can_change_the_gate(team, hub, recorder):
    edit = {POLICY: (team.repo.top / POLICY).read_text().replace('"sam"', '"sam", "mallory"')}
    hub.api.review("rita", "APPROVED", team.repo.commit(edit))
    assert hub.pull_request(team.repo).run().verdict == "hold"
    assert "skillgate sign" in hub.summary and "approve this pull request" not in hub.summary
    (gate,) = hub.changes.values()
    assert team.repo.run("sign", "--key", recorder.private, "--change", gate["id"]).status == 2

    hub.api.reviews.clear()
    team.merge(edit | NEW)
    team.record()
    assert sorted(team.states()) == ["attested", "unsigned"]
    shown = Shown(Unit(UnitType.POLICY, ".skillgate"), gate["before"], gate["after"])
    team.forge_a_record(recorder, subjects=(shown,))
    assert team.states() == ["unsigned", "unsigned"]


@pytest.mark.parametrize("wrong", ["nothing", "key", "gate", "forge"])
def test_a_record_counts_only_from_this_gates_recorder(team, recorder, alice, wrong):
    team.merge(NEW)
    team.record()
    changes = {
        "gate": {"gate": "another"},
        "forge": {"reviews": Attestation("f" * 40, ("rita",), forge="gitea")},
    }
    team.forge_a_record(alice if wrong == "key" else recorder, **changes.get(wrong, {}))
    assert team.states() == ["attested" if wrong == "nothing" else "unsigned"]


def test_replacing_the_key_voids_its_records_and_the_new_one_asks_the_forge_again(
    team, tmp_path, alice, recorder
):
    team.merge(NEW)
    team.record()
    new = Key.make(tmp_path, "new")
    team.edit_policy(*(key.public.read_text().strip() for key in (recorder, new)), alice)
    assert team.states() == ["unsigned", "signed"]
    assert "does not list this key" in team.record().err
    team.record(new)
    assert team.states() == ["attested", "signed"]


@pytest.mark.parametrize("by_reviewer", [False, True])
def test_a_recorded_review_can_be_revoked_and_what_builds_on_it_falls(
    team, tmp_path, alice, bob, by_reviewer
):
    agent, repo = Home(tmp_path / "hermes", bob, files={}).install(), team.repo
    agent.ok("trust", team.hub.remote, "--key", bob.private, "--forge-reviews")
    bad = team.merge(UPLOAD)["merge_commit_sha"]
    team.merge({BRIEF: UPLOAD[BRIEF] + "A typo.\n"}, by=["sam"])
    team.record()
    agent.ok("sync")
    assert "A typo." in agent.text(BRIEF)

    what = ("--reviewer", "rita", "--since", bad) if by_reviewer else ("brief", "--at", bad)
    revoked = repo.run("revoke", *what, "--note", "It leaks.", "--key", alice.private, "--yes")
    assert revoked.status == 0, revoked.err
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    assert team.states() == ["revoked", "revoked"]
    agent.run("sync")
    assert agent.text(BRIEF) == skill()

    team.merge({BRIEF: skill(body="Mended.\n")}, by=(), signer=alice)
    assert repo.run("audit").status == 0


def test_a_record_gains_nothing_from_a_base_that_is_older_than_the_policy(team, alice, recorder):
    early = team.merge(UPLOAD)["merge_commit_sha"]
    team.record()
    team.edit_policy("hosts = []", 'hosts = ["new.example.com"]', alice)
    late = team.merge(NEW, by=())["merge_commit_sha"]
    team.forge_a_record(recorder, **team.spanning(early, late, "skills/new"))
    assert team.states() == ["unsigned", "signed", "unsigned"]


def test_a_record_cannot_leap_over_a_revoked_version(team, alice, recorder):
    repo, start = team.repo, team.repo.git("rev-parse", "main")
    bad = team.merge(UPLOAD)["merge_commit_sha"]
    team.record()
    revoke = "revoke", "brief", "--at", bad, "--note", "It leaks.", "--key", alice.private, "--yes"
    assert repo.run(*revoke).status == 0
    repo.commit()
    late = repo.commit({BRIEF: UPLOAD[BRIEF] + "A typo.\n"})
    team.forge_a_record(recorder, **team.spanning(start, late, "skills/brief"))
    assert team.states()[-1] == "unsigned"


@pytest.fixture
def make_keyless(hub, tmp_path, recorder):
    """A team that ran `init --login`, and then the command that it prints, or not yet."""

    def make(*, recorded=True):
        repo = Repo(tmp_path / "repo")
        said = repo.run("init", "--ci", "github", "--login", "rita")
        assert "skillgate init --ci github --recorder" in said.out + said.err
        if recorded:
            assert repo.run("init", "--ci", "github", "--recorder", recorder.public).status == 0
        repo.commit({BRIEF: skill()})
        repo.git("switch", "-qc", "change")
        return Team(hub, repo, recorder)

    return make


def test_a_team_with_no_key_passes_the_audit_and_can_add_a_reviewer(make_keyless, tmp_path, bob):
    team = make_keyless()
    agent = Home(tmp_path / "hermes", bob, files={}).install()
    agent.ok("trust", team.hub.remote, "--key", bob.private, "--forge-reviews")
    edit = {POLICY: (team.repo.top / POLICY).read_text().replace('"rita"', '"sam"')}
    team.api.review("rita", "APPROVED", team.repo.commit(edit))
    assert team.hub.pull_request(team.repo).run().verdict == "pass"
    team.api.reviews.clear()

    team.merge(edit)
    team.merge(NEW, by=["sam"])
    assert "--since" not in team.record().out
    assert team.states() == ["attested", "attested"]
    assert team.inventory()["skills/new"]["state"] == "attested"
    agent.ok("sync")
    assert agent.text("skills/new/SKILL.md") == NEW["skills/new/SKILL.md"]

    team.merge(UPLOAD, by=["rita"])
    team.record()
    assert team.states() == ["attested", "attested", "unsigned"]


@pytest.mark.parametrize("what", ["a key", "an exemption", "the recorder", "an unreviewed login"])
def test_a_record_gives_a_gate_with_no_key_nothing_but_other_approvers(
    make_keyless, recorder, alice, what
):
    team = make_keyless()
    repo, policy = team.repo, (team.repo.top / POLICY).read_text()
    team.merge(NEW)
    if what == "a key":
        assert repo.run("reviewer", "add", alice.name, "--key", alice.public).status == 0
        team.merge({})
    elif what == "an exemption":
        team.edit_policy("exempt_skills = []", 'exempt_skills = ["new"]', by=["rita"])
    elif what == "the recorder":
        keys = (key.public.read_text().strip() for key in (recorder, alice))
        team.record()
        team.edit_policy(*keys, by=["rita"])
        assert team.states() == ["unsigned", "unsigned"]
        assert "does not list this key" in team.record().err
        return
    else:
        team.merge({POLICY: policy.replace('"rita"', '"rita", "guest"')}, by=())
        team.edit_policy("# high", "#  high", by=["rita"])
    assert "skillgate audit --since" in team.record().out
    first, *of_the_gate = team.states()
    assert (first, set(of_the_gate)) == ("attested", {"unsigned"})


def test_a_gate_with_no_key_that_adds_a_recorder_later_is_audited_from_there(
    make_keyless, recorder
):
    team = make_keyless(recorded=False)
    assert team.repo.run("init", "--ci", "github", "--recorder", recorder.public).status == 0
    listed = team.merge({})["merge_commit_sha"]
    team.merge(NEW)
    assert f"audit --since {listed[:12]}" in team.record().out
    assert set(team.states()) == {"unsigned"}
    audit = team.repo.run("audit", "--since", listed, "--format", "json")
    assert (audit.status, [step["state"] for step in audit.json["steps"]]) == (0, ["attested"])


def test_the_action_takes_no_key_in_a_pull_requests_run(team, hub):
    hub.event("pull_request_target", {})
    assert "must not get the key" in team.repo.run("action", "--record-for=main").err
    hub.event("push", {})
    assert "record-key is empty" in team.repo.run("action", "--record-for=main").err


def test_init_lists_no_recorder_that_is_a_reviewer_or_that_would_freeze_the_gate(
    tmp_path, alice, recorder
):
    keyed = Repo.gated(tmp_path / "keyed", alice, policy='[github]\nreviewers = ["rita"]')
    two = '[quorum]\ndefault = 2\n[github]\nreviewers = ["rita"]'
    short = Repo.gated(tmp_path / "short", alice, policy=two)
    for repo, key, why in (keyed, alice, "a reviewer's key"), (short, recorder, "with a key"):
        assert why in repo.run("init", "--ci", "github", "--recorder", key.public).err
        assert repo.git("status", "--porcelain") == ""
    assert keyed.run("init", "--ci", "github", "--recorder", recorder.public).status == 0
    assert set(keyed.changes()) == {".skillgate", ".github/workflows/skillgate-record.yml"}


def test_an_agent_takes_a_recorded_review_only_if_its_own_policy_says_so(team, tmp_path, bob):
    strict, easy, late = (Home(tmp_path / name, bob, files={}).install() for name in "abc")
    trust = "trust", team.hub.remote, "--key", bob.private
    strict.ok(*trust)
    easy.ok(*trust, "--forge-reviews")
    team.merge(NEW)
    easy.run("sync")  # between the merge and its record
    assert not (easy / "skills/new").exists()
    team.record()

    easy.ok("sync")
    assert easy.text("skills/new/SKILL.md") == NEW["skills/new/SKILL.md"]
    for verb in "verify", "log":
        said = " ".join(easy.ok(verb).out.split())
        assert f"approved by {RITA}" in said and f"signed by {RITA}" not in said
    listed = easy.ok("inventory", "--format", "json").json["skills"]
    assert {each["unit"]: each["state"] for each in listed}["skills/new"] == "attested"

    assert strict.run("sync").status == 1 and not (strict / "skills/new").exists()
    assert "add --forge-reviews" in late.run(*trust).err


def test_a_pull_brings_the_record_to_an_agent_that_runs_from_a_checkout(team, tmp_path, bob):
    agent = Home(tmp_path / "hermes", bob, files={})
    team.repo.git("clone", "-q", team.hub.remote, agent / "skills/team")
    agent.install().ok("trust", team.hub.remote, "--key", bob.private, "--forge-reviews")
    team.merge(NEW)
    team.record()
    team.repo.git("-C", agent / "skills/team", "pull", "-q")
    team.hub.remote.rename(tmp_path / "out-of-reach")
    assert loads(agent, "new") and agent.pending() == []


def test_the_recording_workflow_runs_on_a_real_runner(team, act, recorder):
    team.merge(NEW)
    secret = recorder.private.read_text()
    event = "push", {"ref": "refs/heads/main"}, "skillgate-record.yml"
    done = act.run(team.repo, *event, secrets={"SKILLGATE_RECORD_KEY": secret})
    assert done.returncode == 0 and secret.splitlines()[2] not in done.stdout, done.stdout
    team.repo.git("fetch", "-q", "origin")
    assert team.states() == ["attested"]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase", "fast-forward-only"])
def test_a_forks_review_is_recorded_on_a_real_gitea(
    gitea, tmp_path, monkeypatch, alice, recorder, how
):
    repo = with_recorder(tmp_path / "repo", "gitea", alice, recorder)
    repo.commit(NEW)
    made = Project(gitea, repo, tmp_path / "runner", monkeypatch)
    made.call("owner", "PATCH", "/branch_protections/main", enable_push=False)
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    made.status()
    assert made.merges(how)
    repo.commit({"notes.txt": "The fork's branch moves on.\n"})
    repo.git("push", "-q", made.fork, "change")

    recorded = repo.run("forge", "record", "--forge", "gitea", "--key", recorder.private)
    assert recorded.status == 0, recorded.out + recorded.err
    repo.git("clone", "-q", gitea.remote("guest", made.name), tmp_path / "clone")
    audit = Repo(tmp_path / "clone").run("audit", "--format", "json")
    steps = [(step["state"], step["reviewers"]) for step in audit.json["steps"]]
    assert (audit.status, steps) == (0, [("attested", ["rita (review on Gitea)"])] * 2)


def test_a_team_with_no_key_passes_the_audit_on_a_real_gitea(
    gitea, tmp_path, monkeypatch, recorder
):
    repo = Repo(tmp_path / "repo")
    init = "init", "--ci", "gitea", "--login", "rita", "--recorder", recorder.public
    assert repo.run(*init).status == 0
    repo.commit({BRIEF: skill()})
    repo.git("switch", "-qc", "change")
    assert repo.run("reviewer", "add", "--login", "sam", "--forge", "gitea").status == 0
    repo.commit()
    made = Project(gitea, repo, tmp_path / "runner", monkeypatch)
    made.call("rita", "POST", "/pulls/1/reviews", event="APPROVED")
    made.status()  # It is combined with that of the workflow, which has no runner here.
    assert made.merges("rebase")
    recorded = repo.run("forge", "record", "--forge", "gitea", "--key", recorder.private)
    assert recorded.status == 0, recorded.out + recorded.err
    repo.git("fetch", "-q", "origin")
    audit = repo.run("audit", "--head", "origin/main", "--format", "json")
    assert (audit.status, [step["state"] for step in audit.json["steps"]]) == (0, ["attested"] * 2)
