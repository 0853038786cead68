"""Taking an approval back in a repository: plan it, have it signed, and accept the signature.

    desk = RevocationDesk(repository, analyser, "main")
    plan = desk.plan_unit("skills/brief")     # what would fall, and what would take its place
    statement = desk.prepare(plan, desk.reviewer(key.public), "It uploads the draft.")
    accepted = desk.accept(plan, Envelope.seal(statement, key))
    accepted.files                            # for the caller to write or commit

Whatever holds the key stands between `prepare` and `accept`, and is trusted for nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from skillgate.core.analyser import Analyser
from skillgate.core.approval import revocation_store, statement
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.desk import holder_of
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import PublicKey
from skillgate.core.approval.revocation import Revocation, Target, id_of
from skillgate.core.errors import SigningError, UsageError
from skillgate.core.evidence import Signatures
from skillgate.core.model import ABSENT, Change, Revocations, Unit, UnitType
from skillgate.core.model.standing import FORGE_MARK
from skillgate.core.text import some
from skillgate.repo.history.afterwards import named_among
from skillgate.repo.history.audit import POLICY
from skillgate.repo.history.records import count_records
from skillgate.repo.history.withdrawals import Withdrawals
from skillgate.repo.revoked import audit_of_base, withdrawals_on
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.auditing import Asking
from skillgate.repo.trust.sources import Sources

_SHORTEST_PREFIX = 12


class Version(NamedTuple):
    """A version whose standing a plan changes."""

    unit: Unit
    digest: str
    commit: str  # that brought it
    through: str  # the revoked digest that it is a step from, if that is why it falls


class Replacement(NamedTuple):
    """What an agent will load in place of a version that the branch holds now."""

    unit: Unit
    digest: str  # "" if there is no good version, and the skill is withdrawn
    commit: str  # that holds it


@dataclass(frozen=True)
class Plan:
    """A statement that is not signed yet, with all that it would do."""

    draft: Revocation  # It has no reviewer and no note.
    versions: tuple[Version, ...]  # those that would fall; for a lift, those that would stand again
    replacements: tuple[Replacement, ...] = ()
    notices: tuple[str, ...] = ()


class Accepted(NamedTuple):
    """A signed statement that counts. It takes effect once its files are on the branch."""

    id: str
    reviewer: str
    files: dict[str, bytes]
    signatures_missing: int  # for a lift


class RevocationDesk:
    def __init__(
        self,
        repository: Repository,
        analyser: Analyser,
        base: str | None,
        pending: Iterable[Envelope] = (),
    ) -> None:
        """`pending` are the statements that are signed, and not yet on the branch `base`."""
        self._repository, self._pending = repository, list(pending)
        self.base = git.open_base(repository, base)
        self.authority = Authority.read(self.base.tree)
        sources = Sources(repository, analyser, self.authority.policy)
        self._audit = audit_of_base(repository, analyser, self.base, Asking(sources))
        count_records(self._audit)
        self._withdrawals = withdrawals_on(self._audit, self.authority)
        self._fallen = self._audit.falling_with(self._withdrawals.named())
        self._holdings = self._audit.holdings()
        self._blank = Revocation(self.authority.policy.id, "", "", as_of=self.base.commit)

    def reviewer(self, key: PublicKey) -> str:
        """Return the name of the reviewer who has a key. Raises SigningError if nobody has."""
        return holder_of(key, self.authority, f"on {self.base.name}")

    def plan_unit(self, name: str, at: str | None = None) -> Plan:
        """Plan to revoke a unit's version at a revision, or the one that the branch holds."""
        commit = self._repository.commit(at) if at else self.base.commit
        whole = named_among(name, self._audit.holdings(commit))
        return self._plan_version(Target(whole.unit, whole.after.digest))

    def plan_digest(self, digest: str) -> Plan:
        """Plan to revoke a digest. Its first 12 digits will do, if the branch has had it."""
        digits = digest.strip().lower().removeprefix("sha256:")
        known = {
            version.digest: version.unit
            for version in self._versions()
            if len(digits) >= _SHORTEST_PREFIX and version.digest.startswith(f"sha256:{digits}")
        }
        if len(known) == 1:
            ((whole, unit),) = known.items()
            return self._plan_version(Target(unit, whole))
        whole = f"sha256:{digits}"
        of_gate = {d for s in self._audit.steps if s.unit == POLICY for d in (s.before, s.after)}
        of_gate.add(self._audit.whole(POLICY, self.base.commit).after.digest)
        if whole == ABSENT or whole in of_gate:
            raise UsageError(
                "That digest is of the gate itself, or of no files. Neither can be revoked.",
                "To undo a change to the gate, propose another.",
            )
        if not statement.DIGEST.fullmatch(whole):
            raise UsageError(
                f"'{digest}' is not the digest of one version that {self.base.name} has had.",
                "Give all 64 digits, as `skillgate inventory --format json` does.",
            )
        plan = self._plan_version(Target(Unit(UnitType.SKILL, "unknown"), whole))
        unseen = f"{self.base.name} has never had this version. Nobody will be able to sign it in."
        return replace(plan, notices=(unseen,))

    def plan_reviewer(self, name: str, since: str) -> Plan:
        """Plan to revoke a reviewer's approvals that landed in the commit `since`, or later."""
        commit = self._repository.commit(since)
        if not lineage.descends(self._repository, self.base.commit, commit):
            raise UsageError(
                f"{since} is not a commit of {self.base.name}.",
                "Name the first commit whose approvals you doubt.",
            )
        named = (r for s in self._audit.steps for each in s.signings for r in each.reviewers)
        signers = {reviewer.partition(FORGE_MARK)[0] for reviewer in named}
        known = sorted({*signers, *self.authority.reviewers.names})
        spelt = next((each for each in known if each.casefold() == name.strip().casefold()), None)
        if spelt is None:
            raise UsageError(
                f"{name} is not a reviewer on {self.base.name}, and has approved nothing there.",
                f"Name one of {some(known)}.",
            )
        draft = replace(self._blank, approvals_of=spelt, since=commit)
        plan = self._plan(draft)
        return replace(plan, notices=tuple(self._left_to_do(draft)))

    def plan_lift(self, name: str) -> Plan:
        """Plan one signature towards lifting the revocation that has an id."""
        if (said := dict(self._withdrawals.register.in_force()).get(name.strip())) is None:
            raise UsageError(
                f"No revocation with the id {name} is in force on {self.base.name}.",
                "`skillgate log` lists the revocations, each with its id.",
            )
        without = self._withdrawals.copy()
        without.register.lifted.add(name.strip())
        left = self._audit.falling_with(without.named())
        versions = self._versions_in(self._fallen, left)
        why = f'{said.reviewer} signed that revocation, with the note "{said.note}".'
        return Plan(replace(self._blank, lifts=name.strip()), versions, notices=(why,))

    def prepare(self, plan: Plan, reviewer: str, note: str) -> bytes:
        """Return the statement to sign for a plan."""
        if not (note.strip() or plan.draft.lifts):
            raise UsageError(
                "A revocation needs a note, which everyone who meets it will read.",
                "Say what is wrong, with --note TEXT.",
            )
        return replace(plan.draft, reviewer=reviewer, note=note.strip()).encode()

    def accept(self, plan: Plan, envelope: Envelope) -> Accepted:
        """Check that a signed statement is this plan's, and counts. Raises SigningError."""
        name = id_of(envelope)
        envelope = replace(envelope, path=revocation_store.path_of(name))
        after = self._withdrawals.copy()
        after.take([*self._pending, envelope], self.authority, len(self._audit.commits))
        if problem := after.refused.get(envelope.path):
            raise SigningError(
                f"This signature would not count, because {problem}.",
                "Use a current key; `skillgate reviewer list` shows them.",
            )
        said, draft = after.register.statements[name], plan.draft
        if replace(said, reviewer="", note="", time=draft.time, nonce=draft.nonce) != draft:
            raise SigningError("That statement is about other versions.", "Read the list again.")
        missing = 0
        if said.lifts and said.lifts not in after.register.lifted:
            signed = after.register.lifters[said.lifts].intersection(self.authority.reviewers.names)
            missing = self.authority.policy.quorum.highest - len(signed)
        files = revocation_store.files_of(envelope, self.base.tree)
        return Accepted(name, said.reviewer, files, missing)

    def _plan_version(self, target: Target) -> Plan:
        fall = self._fallen.fallen.get(target.digest)
        if fall and not (fall.through or fall.approvals_of):
            raise UsageError(
                f"That version is revoked already: {fall.reason}.",
                "To revoke an earlier one, name its commit with --at REV.",
            )
        return self._plan(replace(self._blank, targets=(target,)))

    def _plan(self, draft: Revocation) -> Plan:
        # It is worked out alone, so that lifting another revocation cannot lift a part of it.
        own = self._audit.falling_with(self._only(draft).named())
        versions = self._versions_in(own, Revocations())
        falling = (Target(each.unit, each.digest, each.through) for each in versions)
        targets = tuple(dict.fromkeys((*draft.targets, *falling)))
        every = own | self._fallen
        replacements = (
            self._replacement(whole, every) for whole in self._holdings if own.of(whole.after)
        )
        return Plan(replace(draft, targets=targets), versions, tuple(replacements))

    def _only(self, draft: Revocation) -> Withdrawals:
        """Return the branch's approvals, as they would be with no revocation but this one."""
        alone, envelope = self._withdrawals.copy(), Envelope(draft.encode(), b"")
        alone.register.lifted.update(alone.register.statements)
        envelope = replace(envelope, path=revocation_store.path_of(id_of(envelope)))
        alone.take([envelope], self.authority, len(self._audit.commits), on_trust=True)
        return alone

    def _versions(self) -> Iterator[Version]:
        """Give each version that the branch has had, oldest first. Some come more than once."""
        start = self._audit.commits[0].id
        for step in self._audit.steps:
            if step.unit != POLICY:
                yield Version(step.unit, step.before, start, "")
                yield Version(step.unit, step.after, step.commit.id, "")
        for whole in self._holdings:
            yield Version(whole.unit, whole.after.digest, start, "")

    def _versions_in(self, these: Revocations, but_not: Revocations) -> tuple[Version, ...]:
        found: dict[tuple[Unit, str], Version] = {}
        for version in self._versions():
            fall = these.fallen.get(version.digest)
            if fall and version.digest not in but_not.fallen:
                key = version.unit, version.digest
                found.setdefault(key, version._replace(through=fall.through))
        return tuple(found.values())

    def _replacement(self, whole: Change, revocations: Revocations) -> Replacement:
        good = self._audit.last_good(whole.unit, revocations)
        if not good.files:
            return Replacement(whole.unit, "", "")
        steps = (s for s in reversed(self._audit.steps) if s.unit == whole.unit)
        commit = next(step.parent for step in steps if step.before == good.digest)
        return Replacement(whole.unit, good.digest, commit)

    def _left_to_do(self, draft: Revocation) -> Iterator[str]:
        """Say what revoking a reviewer's approvals leaves as it is."""
        name, taken_back = draft.approvals_of, self._only(draft).named().approvals
        for step in self._audit.steps:
            shown = step.signing.shown if step.unit == POLICY and step.signing else None
            grounds = shown.grounds if shown and step.was_seen else None
            approvals = grounds.approvals if isinstance(grounds, Signatures) else ()
            if any(approval.path in taken_back for approval in approvals):
                yield (
                    f"{name} also approved the change to the gate in {step.commit.id[:12]}. "
                    "No revocation undoes that. Read it, and propose its reversal if it is wrong."
                )
        register = self._withdrawals.register
        for lifted in sorted(each for each in register.lifted if name in register.lifters[each]):
            yield (
                f"{name} helped to lift the revocation {lifted}, which stays lifted. If you doubt "
                "that, revoke again what `skillgate log` lists for it."
            )
        if self.authority.reviewers.of(name):
            yield (
                f"{name} stays a reviewer, and can sign again with the same key. If it was "
                "stolen, take it off the list with `skillgate reviewer remove`."
            )
