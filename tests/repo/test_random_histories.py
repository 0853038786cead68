"""`check` and `audit` agree on random histories, made with real Git and real keys.

Each landing is first checked. It then lands whatever `check` said, and the audit must name what
was held and nothing that was passed. HYPOTHESIS_PROFILE=long runs many more seeds, and
HISTORY_SEEDS=100:120 chooses some.
"""

import os
import random

import pytest

from tests.support import Key, Repo, skill

NAMES = ("one", "two", "three")
REVIEWERS, APPROVALS = ".skillgate/allowed_signers", ".skillgate/approvals"
AS_ONE_COMMIT = ("merge", "squash", "catch up")
COMMIT_BY_COMMIT = ("rebase", "fast-forward")
USUAL_SEEDS = "0:300" if os.environ.get("HYPOTHESIS_PROFILE") == "long" else "0:10"
SEEDS = range(*map(int, os.environ.get("HISTORY_SEEDS", USUAL_SEEDS).split(":")))


def path_of(name):
    return f"skills/{name}/SKILL.md"


class Team:
    """People who propose, sign and merge at random, and sometimes ignore a hold."""

    def __init__(self, top, keys, seed):
        self.random, self.keys = random.Random(seed), keys
        self.quorum = self.random.choice((1, 1, 2))
        self.listed = keys[:2]
        files = {path_of(name): skill(name) for name in NAMES}
        policy = f"[quorum]\ndefault = {self.quorum}\n"
        self.repo = Repo.gated(top, *self.listed, files=files, policy=policy)
        self.git = self.repo.git
        self.count = 0
        self.parked = []  # branches that wait while main moves on
        self.landings = []  # each with its story, its commits and the units that were held
        self.story = []

    def act(self):
        acts = (
            *(self.propose, self.propose, self.park, self.park, self.push_unsigned),
            *(self.edit_after_signing, self.land_in_part, self.sign_ahead, self.replay),
            *(self.change_reviewers, self.rotate_and_sign, self.reshape),
        )
        if self.parked and self.random.random() < 0.3:
            acts = (self.land_parked,)
        act = self.random.choice(acts)
        self.story.append(act.__name__)
        act()

    def propose(self):
        self.prepare()
        self.land()

    def park(self):
        if self.random.random() < 0.5:
            self.parked.append(self.prepare())
        else:
            self.parked.append(self.branch())
            self.repo.commit({f"notes-{self.count}.txt": "Not gated.\n"})

    def land_parked(self):
        self.git("switch", "-q", self.parked.pop(0))
        self.land(self.random.choice(("catch up", "catch up", "merge", "squash", "rebase")))

    def push_unsigned(self):
        self.branch()
        name = self.edit()
        self.land()
        if self.random.random() < 0.5:
            self.revert(name, signed=False)

    def edit_after_signing(self):
        self.prepare()
        self.edit()
        self.land()

    def land_in_part(self):
        """A statement about two skills lands with one. The other follows, with no new approval."""
        self.branch()
        first, second = self.random.sample(NAMES, 2)
        self.edit(first)
        self.edit(second)
        self.sign()
        whole = self.git("rev-parse", "HEAD")
        self.restore("main", path_of(second))
        self.land(self.random.choice(("merge", "squash")))
        self.branch()
        self.restore(whole, path_of(second))
        self.land()

    def sign_ahead(self):
        fork = self.branch()
        name = self.edit()
        if self.random.random() < 0.5:
            self.edit(name)
        self.branch()
        self.sign("--head", fork, options=["--ahead"])
        self.land()
        self.git("switch", "-q", fork)
        self.land()
        if self.random.random() < 0.7:
            self.revert(name)
            if self.parked:
                self.land_parked()
            self.branch()
            self.restore(fork, path_of(name))
            self.land()

    def replay(self):
        """A signed change is reverted, and comes back with its old approval."""
        old = self.branch()
        name = self.edit()
        self.sign()
        self.land()
        self.revert(name)
        if self.random.random() < 0.5:
            self.branch()
            self.git("rm", "-rq", APPROVALS)
            self.repo.commit()
            self.land()
            self.parked.clear()
        self.branch()
        self.restore(old, path_of(name), APPROVALS)
        self.land()

    def change_reviewers(self):
        self.branch()
        listed = self.list_others()
        if self.random.random() < 0.5:
            self.edit()
        self.sign()
        self.land()
        self.listed = listed

    def rotate_and_sign(self):
        """The old keys sign a skill after the commit that replaces one of them."""
        self.branch()
        listed = self.list_others()
        self.sign()
        self.edit()
        self.sign()
        self.land(self.random.choice(COMMIT_BY_COMMIT))
        self.listed = listed

    def reshape(self):
        """A script comes before the skill that it belongs to, which may then be renamed."""
        self.branch()
        name = f"new-{self.count}"
        self.repo.commit({f"skills/{name}/run.sh": "echo one\n"})
        self.edit(name)
        if self.random.random() < 0.5:
            self.git("mv", f"skills/{name}", f"skills/{name}-moved")
            self.repo.commit()
        self.sign()
        self.land()

    def prepare(self):
        """Make a signed branch. It may have drafts that were undone, and earlier approvals."""
        branch = self.branch()
        for _ in range(self.random.randrange(3)):
            name = self.edit(commit=self.random.random() < 0.6)
            if self.git("status", "--porcelain") or self.random.random() < 0.3:
                self.sign()
            if self.random.random() < 0.4:
                self.restore("main", path_of(name))
        self.edit()
        self.sign()
        return branch

    def branch(self):
        self.count += 1
        self.git("switch", "-qc", f"topic-{self.count}", "main")
        return f"topic-{self.count}"

    def edit(self, name=None, commit=True):
        name = name or self.random.choice(NAMES)
        self.count += 1
        self.repo.write({path_of(name): skill(name, f"Version {self.count}.\n")})
        if commit:
            self.repo.commit()
        return name

    def restore(self, revision, *paths):
        self.git("checkout", revision, "--", *paths)
        self.repo.commit()

    def revert(self, name, signed=True):
        self.branch()
        self.restore(self.previous_main, path_of(name))
        if signed:
            self.sign()
        self.land()

    def list_others(self):
        stays = self.random.choice(self.listed)
        listed = [stays, *(key for key in self.keys if key not in self.listed)]
        self.repo.commit({REVIEWERS: "".join(key.line() for key in listed)})
        return listed

    def sign(self, *selectors, options=()):
        changes = self.repo.changes(*selectors).values()
        held = [change["id"] for change in changes if change["verdict"] == "hold"]
        for key in self.random.sample(self.listed, self.quorum) if held else ():
            done = self.repo.run(
                "sign", "--key", key.private, *selectors, *options, "--change", *held
            )
            assert done.status == 0, done.err
            self.repo.commit()

    def land(self, how=None):
        """Check the present branch, and land it whatever the verdict. A conflict drops it."""
        how = how or self.random.choice((*AS_ONE_COMMIT, *COMMIT_BY_COMMIT))
        branch = self.git("branch", "--show-current")
        if how in ("rebase", "catch up"):
            self.count += 1
            with self.repo.on("main"):
                self.repo.write({"README.md": f"Release {self.count}.\n"})
        base = self.previous_main = self.git("rev-parse", "main")
        if "CONFLICT" in self.git("merge-tree", "--write-tree", "main", branch, check=False):
            return
        if how == "catch up":
            self.git("merge", "-q", "--no-edit", "main")
        elif how != "merge" and how != "squash":
            self.git("rebase", "-q", "main", check=False)
            if not self.git("branch", "--show-current"):
                self.git("rebase", "--abort")
                return
        changes = self.repo.changes("--head", branch)
        held = {unit for unit, change in changes.items() if change["verdict"] == "hold"}
        self.git("switch", "-q", "main")
        style = {"merge": "--no-ff", "squash": "--squash"}.get(how, "--ff-only")
        self.git("merge", "-q", style, "--no-edit", branch)
        if how == "squash":
            self.repo.commit()
        self.story.append(f"({how}, held: {sorted(held)})")
        commits = set(self.git("rev-list", "main", f"^{base}").split())
        self.landings.append((" ".join(self.story), commits, held))


class RevokingTeam(Team):
    """A team that also takes approvals back, and then replaces or reverts what fell."""

    def act(self):
        self.propose()
        good, self.story = self.git("rev-parse", "main"), [*self.story, "revoke"]
        self.branch()
        name = self.edit()
        self.sign()
        self.land()
        bad = self.git("rev-parse", "main")
        if self.random.random() < 0.5:
            self.branch()
            self.edit(name)
            self.sign()
            self.land()
        self.branch()
        options = "--at", bad, "--note", "It is wrong.", "--yes", "--commit"
        key = self.random.choice(self.listed)
        assert self.repo.run("revoke", name, "--key", key.private, *options).status == 0
        if self.random.random() < 0.5:
            self.land()
            self.branch()
        if self.random.random() < 0.5:
            self.restore(good, path_of(name))
        else:
            self.edit(name)
            self.sign()
        self.land()


@pytest.fixture(scope="module")
def carol(tmp_path_factory):
    return Key.make(tmp_path_factory.mktemp("keys"), "carol@example.com")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_audit_names_what_check_held_and_nothing_that_it_passed(
    tmp_path, alice, bob, carol, seed
):
    team = Team(tmp_path, [alice, bob, carol], seed)
    for _ in range(6):
        team.act()
    while team.parked:
        team.land_parked()

    audit = team.repo.run("audit", "--format", "json").json
    unsigned = [step for step in audit["steps"] if step["state"] == "unsigned"]
    for story, commits, held in team.landings:
        named = {step["unit"]: step["reason"] for step in unsigned if step["commit"] in commits}
        assert held <= named.keys(), story
        assert held or not named, story
    assert (audit["verdict"] == "hold") == any(held for _, _, held in team.landings)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_what_replaces_a_revoked_version_passes_both_check_and_the_audit(
    tmp_path, alice, bob, carol, seed
):
    team = RevokingTeam(tmp_path, [alice, bob, carol], seed)
    for _ in range(2):
        team.act()

    assert not any(held for _, _, held in team.landings), team.story
    audit = team.repo.run("audit", "--format", "json").json
    assert audit["verdict"] == "pass", team.story
    assert sum(step["state"] == "revoked" for step in audit["steps"]) >= 2
