"""A repository that agents trust."""

from tests.support import BRIEF, Repo, skill

OTHER = "skills/other/SKILL.md"


class Team:
    def __init__(self, top, key, *others, **options):
        files = {BRIEF: skill(), OTHER: skill("other"), "README.md": "Our skills.\n"}
        self.repo, self.key = Repo.gated(top, key, *others, files=files, **options), key
        self.repo.git("switch", "-q", "main")

    def land(self, files, key=...):
        """Merge a change into main, signed unless the key is None."""
        self.repo.git("switch", "-qC", "change")
        self.repo.commit(files)
        if key is not None:
            self.repo.sign(self.key if key is ... else key)
        self.repo.git("switch", "-q", "main")
        self.repo.git("merge", "-q", "--no-ff", "--no-edit", "change")
        return self.repo.git("rev-parse", "HEAD")

    def revoke(self, *what):
        """Commit a revocation or a lift to main, and return its id."""
        signing = "--note", "It leaks.", "--key", self.key.private, "--yes", "--commit"
        result = self.repo.run("revoke", *what, "--base", "main", *signing, "--format=json")
        assert result.status == 0, result.out + result.err
        return result.json["id"]


def says(body):
    return {BRIEF: skill(body=body)}


def loads(home, name="brief"):
    return home.call("skill_view", name=name) is None
