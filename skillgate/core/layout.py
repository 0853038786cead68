"""The names that give a repository its shape: what marks a skill, and the gate's own files."""

SKILL_FILE = "skill.md"  # compared in lower case
BUNDLE = "skill.oms.sig"  # a publisher's signature, at the top of a skill

GATE = ".skillgate"
POLICY = f"{GATE}/policy.toml"
REVIEWERS = f"{GATE}/allowed_signers"
CUSTOM_RULES = f"{GATE}/rules"
APPROVALS = f"{GATE}/approvals"
REVOCATIONS = f"{GATE}/revocations"
# No release reads this as a rule. So one that knows no revocations stops at it, and skips none.
REVOCATIONS_MARK = f"{CUSTOM_RULES}/revocations-need-a-newer-skillgate"


def is_skill_file(path: str) -> bool:
    return path.rpartition("/")[2].lower() == SKILL_FILE


def is_under(path: str, folder: str) -> bool:
    """Return whether a path is the folder or lies in it. Every path is under "", the top."""
    return not folder or path == folder or path.startswith(folder + "/")


def is_record(path: str) -> bool:
    """Return whether a path is for signed statements, which are no part of the gate's digest."""
    return any(is_under(path, place) for place in (APPROVALS, REVOCATIONS, REVOCATIONS_MARK))


def is_sample_hook(path: str) -> bool:
    """Return whether a path is a sample hook. Every clone has them, and Git runs none."""
    return path.endswith(".sample") and f"/{path}".rpartition("/")[0].endswith("/.git/hooks")
