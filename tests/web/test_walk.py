"""A seeded random walk through a review, with one invariant.

Every signed decision is the one that was on the screen, for the bytes that were on the screen.
The screen is read from the page's elements, and the decisions and bytes from Git.
SKILLGATE_WALK_SEED and SKILLGATE_WALK_STEPS give another walk, or a longer one.
"""

import json
import os
import random

from tests.support import Repo, skill

NAMES = ("brief", "mail", "notes")
SEED = int(os.environ.get("SKILLGATE_WALK_SEED", "1"))
STEPS = int(os.environ.get("SKILLGATE_WALK_STEPS", "45"))
DAN = "dan@example.com"


class Walk:
    def __init__(self, repo, server, person, other):
        self.repo, self.server, self.person, self.other = repo, server, person, other
        self.random, self.pushes = random.Random(SEED), 0
        self.intended = {}  # what the person last chose, by skill and the lines that were shown
        self.checked, self.signatures = set(), 0

    def choose(self):
        if rows := self.person.screen():
            row = self.random.choice(rows)
            decision, note = self.random.choice(row["offered"]), row["note"]
            typed = "" if note else self.random.choice(["", f"Note {self.random.random()}"])
            self.person.choose(row["name"], decision, typed)
            is_undone = decision == row["decision"]
            self.intended[_content(row)] = "" if is_undone else decision, note + typed

    def confirm(self):
        chosen = {
            _content(r): (r["decision"], r["note"]) for r in self.person.screen() if r["decision"]
        }
        if not chosen:
            assert self.person.texts("#confirm:enabled") == []
            return
        said, signed = self.person.confirm(), self.newly_signed()
        if "Signed by" in said:
            assert signed == chosen
            self.signatures += 1
            self.intended = {
                key: value for key, value in self.intended.items() if key not in signed
            }
        else:
            assert signed == {} and ("not signed" in said or "cannot be signed" in said), said
            self.reload()

    def reload(self):
        self.person.go("location.reload()")

    def back_and_forward(self):
        self.person.go("location.assign('/history')")
        for move in "back", "forward", "back":
            self.person.go(f"history.{move}()")

    def restart(self):
        self.server.restart()

    def push(self):
        self.pushes += 1
        self.repo.git("switch", "-q", "change")
        if self.random.random() < 0.4:
            self.repo.git("reset", "-q", "--soft", "main")  # as a force-push leaves it
        self.repo.append(f"skills/{self.random.choice(NAMES)}/SKILL.md", f"Push {self.pushes}.\n")
        self.repo.commit()
        self.repo.git("switch", "-q", "main")

    def second_reviewer(self):
        change = self.random.choice(list(self.repo.changes("--head", "change").values()))
        options = self.random.choice([(), (), ("--reject",)])
        signing = "--key", self.other.private, "--change", change["id"], "--commit"
        self.repo.run("sign", "--head", "change", *signing, *options)

    def newly_signed(self):
        """Dan's new decisions, each under the lines that the signed content adds to its skill."""
        found = {}
        for path in (
            set(self.repo.git("diff", "--name-only", "main", "change").split()) - self.checked
        ):
            if not path.endswith(".json"):
                continue
            self.checked.add(path)
            statement = json.loads(self.repo.git("show", f"change:{path}"))
            for subject in (
                statement["subject"] if statement["predicate"]["reviewer"] == DAN else ()
            ):
                unit, said = subject["name"], subject["annotations"]
                now = self.repo.changes("--head", "change")[unit]
                assert now["after"] == f"sha256:{subject['digest']['sha256']}"
                diff = self.repo.git("diff", "main", "change", "--", unit).split("\n")
                added = tuple(line[1:] for line in diff if line[:1] == "+" and line[:3] != "+++")
                found[unit, added] = (
                    said["decision"],
                    said["note"] or statement["predicate"]["note"],
                )
        return found

    def check(self):
        """Nothing was signed unasked, and the screen has just what was chosen for these bytes."""
        assert self.newly_signed() == {}
        rows = self.person.screen()
        for row in rows:
            decision, note = self.intended.get(_content(row), ("", ""))
            assert row["decision"] == (decision if decision in row["offered"] else "")
            assert row["note"] == note
        assert self.person.texts("#tally li:has(b)") == [
            f"{row['decision'].capitalize()} {row['name']}{row['note']}"
            for row in rows
            if row["decision"]
        ]


def _content(row):
    return row["name"], tuple(row["added"])


def test_every_signed_decision_was_on_the_screen(tmp_path, person, joined, alice):
    files = {f"skills/{name}/SKILL.md": skill(name) for name in NAMES}
    repo = Repo.gated(tmp_path / "r", alice, files=files)
    repo.commit({path: f"{text}More on {path}\n" for path, text in list(files.items())[:2]})
    walk = Walk(repo, joined(repo.top), person, alice)
    repo.git("rebase", "-q", "main", "change")
    repo.git("switch", "-q", "main")
    person.open_entry("change")
    weights = {"choose": 9, "confirm": 5, "push": 3, "reload": 2, "second_reviewer": 2}
    weights |= {"back_and_forward": 1, "restart": 1}
    deck = [name for name, weight in weights.items() for _ in range(weight)]
    for number in range(STEPS):
        if number % len(deck) == 0:
            walk.random.shuffle(deck)
        getattr(walk, deck[number % len(deck)])()
        walk.check()
    assert walk.signatures >= 2
