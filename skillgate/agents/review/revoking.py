"""Taking back an approval in an agent's ledger, and lifting such a revocation.

As at a desk, whatever holds the key stands between `prepare` and `accept`:

    plan = plan_for_skill(home, "brief")  # to show before anything is signed
    statement = prepare(plan, reviewer, note)
    done = accept(home, Envelope(statement, signature))
"""

from collections.abc import Sequence
from dataclasses import dataclass

from skillgate.agents.enforce import retiring
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.enforce.retiring import Replacement
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.revocations import CheckedRegister
from skillgate.agents.ledger.units import NOTED
from skillgate.agents.review import naming
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.revocation import Revocation, Target, id_of
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.model import ABSENT, Fall, Revocations, Unit, UnitType
from skillgate.core.text import count, some

# A revocation holds under any name, so it can name a version that the agent has yet to see.
_UNSEEN = Unit(UnitType.SKILL, "(not seen here)")


@dataclass(frozen=True)
class Plan:
    """What a revocation will do in one home."""

    home: Home
    authority: Authority
    targets: tuple[Target, ...]  # the version that is named, and each that falls with it
    replacements: tuple[Replacement, ...]
    drafts: tuple[str, ...]  # the ids of waiting changes that build on a target, or lead to one

    @property
    def sentences(self) -> list[str]:
        """What to show a reviewer before they sign."""
        said = [_falls(target) for target in self.targets]
        for unit, _, instead in self.replacements:
            if instead == ABSENT:
                said.append(f"{unit.path} will be withdrawn: it has no earlier good version here.")
            else:
                said.append(f"{unit.path} will load as {instead} instead.")
        if not self.replacements:
            said.append("None of these is in use. They will be refused if they turn up.")
        if self.drafts:
            said.append(f"These waiting changes can then not be approved: {some(self.drafts)}.")
        return said


@dataclass(frozen=True)
class Done:
    id: str  # of the revocation
    sentences: list[str]
    passed: bool = True  # False while a lift lacks signatures


def plan_for_skill(home: Home, name: str) -> Plan | None:
    """Plan to revoke the version in use of a skill. Return None if no unit has that name."""
    with opened(home, read_only=True) as gate:
        in_use = _in_use(gate)
        units = [unit for unit in in_use if naming.is_path(name, unit.path)]
        units = [unit for unit in units if unit.path == name] or units
        if len({in_use[unit] for unit in units}) > 1:
            paths = some([unit.path for unit in units])
            raise UsageError(f"'{name}' could mean {paths}.", "Give the whole path of one.")
        return _plan(gate, Target(units[0], in_use[units[0]])) if units else None


def plans_for_skill(homes: Sequence[Home], name: str) -> list[Plan]:
    """Plan to revoke a skill in each home, and its copies under other names in the other homes."""
    named = [plan for home in homes if (plan := plan_for_skill(home, name))]
    plans = list(named)
    for home in homes:
        planned = {t.digest for plan in named if plan.home is home for t in plan.targets}
        with opened(home, read_only=True) as gate:
            known = {version.digest for version in gate.records.every_version()}
            known.update(state.digest for state in gate.survey.present.values())
            known.update(held.after for held in gate.records.pending())
            for target in (target for plan in named for target in plan.targets):
                if target.digest in known - planned - gate.ledger.revocations.fallen.keys():
                    plans.append(_plan(gate, Target(_holder(gate, target.digest), target.digest)))
                    planned.update(each.digest for each in plans[-1].targets)
    return plans


def whole_digest(homes: Sequence[Home], name: str) -> str:
    """Return the digest that a name spells, or the only known one that starts so."""
    found: set[str] = set()
    for home in homes:
        with opened(home, read_only=True) as gate:
            found |= naming.digests_named(gate.records, name)
    if len(found) != 1:
        raise UsageError(
            f"'{name}' is not a digest, nor the start of just one that the agent has.",
            "Give all 64 digits, as `skillgate agent inventory --format json` does.",
        )
    return found.pop()


def plan_for_digest(home: Home, digest: str) -> Plan:
    """Plan to revoke a version, whether or not the agent has it."""
    with opened(home, read_only=True) as gate:
        unit = _holder(gate, digest)
        if digest == ABSENT or unit in NOTED:
            raise UsageError(
                f"{digest} is not a version of a skill, and cannot be revoked.",
                "To change the policy or a standing instruction, edit it and approve that.",
            )
        return _plan(gate, Target(unit, digest))


def prepare(plan: Plan, reviewer: str, note: str) -> bytes:
    """Return the statement to sign."""
    if not note.strip():
        raise UsageError("A revocation has to say why.", "Give a note.")
    return Revocation(plan.authority.policy.id, reviewer, note, plan.targets).encode()


def in_force(home: Home, id: str) -> Revocation | None:
    """Return one of the agent's own revocations, unless it is unknown or lifted."""
    with opened(home, read_only=True) as gate:
        return dict(CheckedRegister(gate.ledger).in_force()).get(id)


def prepare_lift(revocation: Revocation, id: str, reviewer: str, note: str = "") -> bytes:
    """Return the statement that is one reviewer's signature towards lifting a revocation."""
    return Revocation(revocation.gate, reviewer, note, lifts=id).encode()


def accept(home: Home, envelope: Envelope) -> Done:
    """Keep a signed revocation or lift, and bring the agent's files in line with it."""
    with opened(home) as gate:
        register = CheckedRegister(gate.ledger)
        is_known = id_of(envelope) in register.statements
        problem = register.add(envelope, gate.ledger.authority)
        if problem or is_known:
            raise SigningError(
                f"That statement does not count, because {problem or 'it was used already'}.",
                "Sign a new one, with the current key of one of the agent's reviewers.",
            )
        said = register.statements[id_of(envelope)]
        if said.approvals_of:
            raise UsageError("An agent revokes versions only.", "Name a skill or a digest.")
        done = _lift(gate, envelope, register) if said.lifts else _revoke(gate, envelope, said)
        publish(gate)
    return done


def _in_use(gate: Gate) -> dict[Unit, str]:
    """Return the digest that each unit loads as. A checkout may hold another than the latest."""
    drifting = {change.unit for change in gate.drift()}
    others = (c for c in gate.differences() if c.after.files and c.unit not in drifting)
    latest = {unit: state.digest for unit, state in gate.ledger.signed_states.items()}
    return latest | {change.unit: change.after.digest for change in others}


def _holder(gate: Gate, digest: str) -> Unit:
    """Return a unit that has had a version, or has been proposed as it."""
    units = [each.unit for each in gate.records.every_version() if each.digest == digest]
    units += (held.unit for held in gate.records.held.values() if held.after == digest)
    return units[0] if units else _UNSEEN


def _plan(gate: Gate, target: Target) -> Plan:
    ledger, verifier = gate.ledger, Verifier(gate.ledger, ANALYSER)
    named = Revocations({target.digest: Fall("", "", "").of(target.unit)})
    falling = verifier.falling_with(named)
    targets = (Target(_unit_of(fall), d, fall.through) for d, fall in falling.fallen.items())
    replacements = retiring.replacements(ledger, verifier, falling | ledger.revocations)
    drafts = (h.id for h in gate.records.pending() if {h.before, h.after} & falling.fallen.keys())
    return Plan(gate.home, ledger.authority, (*targets,), (*replacements,), (*drafts,))


def _revoke(gate: Gate, envelope: Envelope, said: Revocation) -> Done:
    verifier = Verifier(gate.ledger, ANALYSER)
    cause = Fall(id_of(envelope), said.reviewer, said.note)
    named = Revocations({digest: cause.of(unit, through) for unit, digest, through in said.targets})
    # More may have been approved on top of them since the plan was made.
    falling = verifier.falling_with(named)
    with gate.ledger.recording(envelope) as name:
        for digest, fall in falling.fallen.items():
            gate.records.revoke(digest, fall, statement=name)
        replaced = retiring.record(gate, verifier)
    outcomes = retiring.put_in_place(gate, replaced)
    lead = f"Revoked {count(len(falling.fallen), 'version')} as {said.reviewer}. The id is {name}."
    return Done(name, [lead, *(f"{unit.path}: {words}" for unit, words in outcomes.items())])


def _lift(gate: Gate, envelope: Envelope, register: CheckedRegister) -> Done:
    id, ledger = register.statements[id_of(envelope)].lifts, gate.ledger
    with ledger.recording(envelope) as name:
        gate.records.sign_lift(register.statements[id].targets[0].unit, name)
        if id in register.lifted:
            gate.records.lift(id)
    if id not in register.lifted:
        return Done(id, [_still_to_sign(ledger, register, id)], passed=False)
    next_step = (
        "`sync` brings back a trusted repository's version. For one of the agent's own, "
        "`export` it by its digest, copy it in and approve it."
    )
    return Done(id, [f"The revocation {id} is lifted.", next_step])


def _still_to_sign(ledger: Ledger, register: CheckedRegister, id: str) -> str:
    signed = register.lifters[id].intersection(ledger.authority.reviewers.names)
    needed = ledger.authority.policy.quorum.highest
    return (
        f"The revocation {id} stands: {len(signed)} of {needed} reviewers have signed to lift it."
    )


def _falls(target: Target) -> str:
    if target.through:
        return f"{target.unit.path} {target.digest} falls with it, as a step from that version."
    return f"{target.unit.path} {target.digest} will be revoked, under any name."


def _unit_of(fall: Fall) -> Unit:
    return Unit(UnitType.SUPPORT if fall.is_file else UnitType.SKILL, fall.path)
