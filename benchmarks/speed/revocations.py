"""The rows for what revocations add to a check."""

from collections.abc import Iterator

from benchmarks.speed.rows import Bench, Result, check_of, within
from benchmarks.speed.timing import median_seconds
from benchmarks.speed.workloads import REVIEWER, Workload, generated_skill
from skillgate.core.approval import revocation_store
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Revocation, Target, id_of
from skillgate.core.layout import POLICY
from skillgate.core.model import File, Snapshot, Unit, UnitType
from skillgate.core.policy import Policy

_SKILLS, _REVOCATIONS = 50, 1000


def revocations(bench: Bench) -> Iterator[Result]:
    """Every skill but the first has had versions revoked, and the base holds none of those."""
    none, many = _base(bench, "no-revocations", 0), _base(bench, "revocations", _REVOCATIONS)
    checks = [
        check_of(work, 1, "--head", f"typo-{skill}", runs=5)
        for work, skill in ((none, 0), (many, 0), (many, 1))
    ]
    plain, other, own = median_seconds(checks, bench.turns)
    title = f"A typo's check with {_REVOCATIONS:,} revocations"
    yield within(f"{title} of other skills", other, "with none", plain, 1.1)
    yield within(f"{title}, some of that skill", own, "with none", plain, 1.1)


def _base(bench: Bench, name: str, revoked: int) -> Workload:
    """Make a base, and a branch with a typo for each of its first two skills."""
    work = bench.workload(name)
    for number in range(_SKILLS):
        work.write(generated_skill(number))
    work.commit()
    gate = Policy.parse((work.top / POLICY).read_bytes()).id
    as_of, statements = work.head, {}
    for number in range(revoked):
        unit = Unit(UnitType.SKILL, f"skills/skill-{1 + number % (_SKILLS - 1)}")
        version = Snapshot.of("", [File.of("SKILL.md", b"Version %d.\n" % number)])
        targets = (Target(unit, version.digest),)
        said = Revocation(gate, REVIEWER, "It is wrong.", targets, as_of=as_of).encode()
        statements[revocation_store.path_of(id_of(Envelope(said, b"")))] = said.decode()
    if statements:
        work.sign(statements)
    work.commit_base()
    for skill in 0, 1:
        path = f"skills/skill-{skill}/SKILL.md"
        work.branch(f"typo-{skill}", {path: generated_skill(skill)[path] + "A typo.\n"})
    return work
