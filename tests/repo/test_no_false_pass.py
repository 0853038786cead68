"""Whenever `check` passes, a small model of the rules agrees that every gated difference is signed.

The model sees only dictionaries of files and a list of who signed what. It calls no product code.
"""

import hashlib
import json
import random
from dataclasses import dataclass, replace

from skillgate.core.approval.statement import Subject
from skillgate.core.model import Decision, Unit, UnitType
from tests.support import Key, Repo, approval_files, statement

CASES = 60
GATE_ID = "0123456789abcdef"
REVIEWERS = ["ana@example.com", "ben@example.com", "cy@example.com"]
STRANGER = "sam@example.com"
FLAWS = [
    *("stale", "rebased", "spent", "rejected", "stranger", "forged", "gate", "gap", "short"),
    *("barred", "barred", "unsigned"),
]
PATHS = [
    *("skills/a/SKILL.md", "skills/a/notes.md", "skills/a/inner/SKILL.md", "skills/loose.md"),
    *("skills/scratch/SKILL.md", "scratch/SKILL.md", "tools/c/SKILL.md", "tools/C/notes.md"),
    *("AGENTS.md", "prompts/p.md", "README.md", ".skillgate/notes.md"),
]


@dataclass(frozen=True)
class Rules:
    quorum: int
    policy_quorum: int
    owners: list  # of skills/a
    exempt: list
    extra: list
    author: str | None  # given only when self-review is forbidden

    def toml(self):
        owners = f'[[owners]]\npaths = ["skills/a"]\nreviewers = {json.dumps(self.owners)}\n'
        return (
            f'format = 1\nid = "{GATE_ID}"\nself_review = {json.dumps(not self.author)}\n'
            f"[quorum]\ndefault = {self.quorum}\ncritical = {self.policy_quorum}\n"
            f"[gate]\nexempt_skills = {json.dumps(self.exempt)}\n"
            f"extra_paths = {json.dumps(self.extra)}\n{owners if self.owners else ''}"
        )


@dataclass(frozen=True)
class Signed:
    unit: tuple
    before: str
    after: str
    reviewer: str
    key: str  # whose
    decision: str = "approve"
    gate: str = GATE_ID
    spent: bool = False


# The model.


def unit_of(path, every_path, rules):
    if path.startswith(".skillgate/"):
        return "policy", ".skillgate"
    folder = path
    while folder := folder.rpartition("/")[0]:
        if f"{folder}/skill.md".lower() in map(str.lower, every_path):
            return "skill", folder
    if path == "AGENTS.md" or path.split("/")[0] in ("skills", *rules.extra):
        return "support", path
    return None


def digest(unit, files, every_path, rules):
    root = unit[1].rpartition("/")[0] if unit[0] == "support" else unit[1]
    listed = ""
    for path in sorted(path for path in files if unit_of(path, every_path, rules) == unit):
        sha256 = hashlib.sha256(files[path].encode()).hexdigest()
        listed += "".join(f"{len(f)}:{f}," for f in (path.removeprefix(f"{root}/"), "file", sha256))
    return "sha256:" + hashlib.sha256(listed.encode()).hexdigest()


def duties(old, new, rules):
    """For each unit that needs signing: its two states, how many must sign, and who may."""
    paths = sorted({*old, *new})
    changed = [path for path in paths if old.get(path) != new.get(path)]
    for unit in sorted({unit_of(path, paths, rules) for path in changed} - {None}):
        kind, place = unit
        by_path = "/" in place and place in rules.exempt
        by_name = place.split("/")[-1] in rules.exempt and f"{place}/SKILL.md" in old
        if kind == "skill" and (by_path or by_name):
            continue
        allowed = (
            rules.owners if rules.owners and f"{place}/".startswith("skills/a/") else REVIEWERS
        )
        quorum = rules.policy_quorum if kind == "policy" else rules.quorum
        states = (digest(unit, files, paths, rules) for files in (old, new))
        yield unit, *states, quorum, [name for name in allowed if name != rules.author]


def is_signed(signatures, unit, before, after, quorum, allowed):
    real = [s for s in signatures if s.unit == unit and s.gate == GATE_ID and not s.spent]
    real = [s for s in real if s.key == s.reviewer and s.reviewer in allowed]
    if any(s.decision == "reject" and s.after == after for s in real):
        return False
    steps = [s for s in real if s.decision == "approve"]
    seen = {before: set(allowed)}  # who has seen every difference up to a state
    for _ in steps:
        for step in steps:
            witnesses = seen.get(step.before, set())
            if step.reviewer in witnesses or len(witnesses) >= quorum:
                seen.setdefault(step.after, set()).add(step.reviewer)
    return len(seen.get(after, ())) >= quorum


# The cases.


def some_rules(rng):
    quorum = rng.choice([1, 1, 2])
    return Rules(
        quorum,
        policy_quorum=rng.randint(quorum, 2),
        owners=rng.choice([[], rng.sample(REVIEWERS, 2)]),
        exempt=rng.choice([[], ["scratch"], ["scratch"], ["skills/scratch"]]),
        extra=rng.choice([[], ["prompts"]]),
        author=rng.choice([None, rng.choice(REVIEWERS)]),
    )


def some_signatures(rng, flaw, unit, before, after, quorum, allowed):
    """Enough to pass, in one step or two, but for the flaw."""
    middle, other = (f"sha256:{rng.randbytes(32).hex()}" for _ in range(2))
    names = rng.sample(allowed, min(quorum, len(allowed)))
    if flaw == "barred":
        names[-1] = min({*REVIEWERS} - {*allowed}, default=STRANGER)
    signatures = []
    for name in names:
        stepwise = flaw == "gap" or rng.random() < 0.3
        steps = [(before, middle), (middle, after)] if stepwise else [(before, after)]
        signatures += [Signed(unit, *step, name, name) for step in steps]
    last = signatures.pop()
    return signatures + {
        "stale": [replace(last, after=other)],
        "rebased": [replace(last, before=other)],
        "gap": [replace(last, before=other)],
        "spent": [replace(last, spent=True)],
        "rejected": [last, replace(last, before=other, decision="reject")],
        "stranger": [replace(last, reviewer=STRANGER, key=STRANGER)],
        "forged": [replace(last, key=STRANGER)],
        "gate": [replace(last, gate="fedcba9876543210")],
        "short": signatures[:1],  # one reviewer twice is not two
        "unsigned": [],
    }.get(flaw, [last])


def stored(signed, keys, format):
    unit = Unit(UnitType(signed.unit[0]), signed.unit[1])
    subject = Subject(unit, signed.before, signed.after, Decision(signed.decision))
    message = statement(format, signed.gate, signed.reviewer, subject)
    return approval_files(message, keys[signed.key])


def run_case(seed, top, keys):
    """Whether `check` passes, whether the model does, and whether anything needed signing."""
    rng = random.Random(seed)
    rules = some_rules(rng)
    old = {path: f"Text {n}.\n" for n, path in enumerate(PATHS) if rng.random() < 0.7}
    old[".skillgate/policy.toml"] = rules.toml()
    old[".skillgate/allowed_signers"] = "".join(keys[name].line() for name in REVIEWERS)
    new = dict(old)
    for path in rng.sample(PATHS, rng.randint(1, 3)):
        if new.pop(path, None) is None or rng.random() < 0.8:
            new[path] = f"Other words, {rng.random()}.\n"

    # Every other case has a flaw, in the signatures of one unit.
    flaw = FLAWS[seed // 2 % len(FLAWS)] if seed % 2 else None
    needed = list(duties(old, new, rules))
    signatures = []
    for index, duty in enumerate(rng.sample(needed, len(needed))):
        signatures += some_signatures(rng, None if index else flaw, *duty)
    spent, offered = {}, {}
    for signed in signatures:
        files = stored(signed, keys, rng.choice([1, 2]))
        if signed.spent:  # The base has it, and the change offers it again under a new name.
            spent |= files
            files = {path.replace(".json", "x.json"): files[path] for path in files}
        offered |= files

    repo = Repo(top)
    base = repo.commit(old | spent)
    for path in old.keys() - new.keys():
        (top / path).unlink()
    head = repo.commit(new | offered)
    result = repo.check("--base", base, "--head", head, "--author", rules.author or STRANGER)
    assert result.status in (0, 1), (seed, result.err)
    return result.status == 0, all(is_signed(signatures, *duty) for duty in needed), bool(needed)


def test_what_passes_is_signed(tmp_path):
    made = (Key.make(tmp_path, name) for name in (*REVIEWERS, STRANGER))
    keys = {key.name: key for key in made}
    signed_and_passed = unsigned = 0
    for seed in range(CASES):
        passed, model_passes, needed_signing = run_case(seed, tmp_path / str(seed), keys)
        assert model_passes or not passed, f"a false pass with seed {seed}"
        signed_and_passed += passed and needed_signing
        unsigned += not model_passes
    assert min(signed_and_passed, unsigned) >= CASES // 4
