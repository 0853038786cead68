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
    works = (
        _typo(bench, "no-revocations", 0, skill=0),
        _typo(bench, "revocations", _REVOCATIONS, skill=0),
        _typo(bench, "own-revocations", _REVOCATIONS, skill=1),
    )
    # The last one audits the base, which takes long.
    checks = [check_of(work, 1, runs=runs) for work, runs in zip(works, (5, 5, 1), strict=True)]
    plain, other, own = median_seconds(checks, bench.turns)
    title = f"A typo's check with {_REVOCATIONS:,} revocations"
    yield within(f"{title} of other skills", other, "with none", plain, 1.1)
    yield within(f"{title}, some of that skill", own, "with none", plain, 1.1)


def _typo(bench: Bench, name: str, revoked: int, skill: int) -> Workload:
    work = bench.workload(name)
    for number in range(_SKILLS):
        work.write(generated_skill(number))
    work.commit()
    gate = Policy.parse((work.top / POLICY).read_bytes()).id
    statements = {}
    for number in range(revoked):
        unit = Unit(UnitType.SKILL, f"skills/skill-{1 + number % (_SKILLS - 1)}")
        version = Snapshot.of("", [File.of("SKILL.md", b"Version %d.\n" % number)])
        said = Revocation(gate, REVIEWER, "It is wrong.", (Target(unit, version.digest),)).encode()
        statements[revocation_store.path_of(id_of(Envelope(said, b"")))] = said.decode()
    if statements:
        work.sign(statements)
    work.commit_base()
    work.append(f"skills/skill-{skill}/SKILL.md", "A typo.\n")
    return work
