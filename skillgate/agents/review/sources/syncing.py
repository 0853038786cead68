"""Bringing an agent the skills that its trusted repositories have signed."""

from typing import NamedTuple

from skillgate.agents.disk import checkouts
from skillgate.agents.enforce import revoked_at_source
from skillgate.agents.enforce.accepting import (
    Offer,
    accept,
    acceptable,
    fall_of,
    objections,
    receipt_for,
    since_floor,
)
from skillgate.agents.enforce.drafts.stacking import Stacks
from skillgate.agents.enforce.drift import sweep
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.hook import background
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.mirrors import mirror_of, mirrors, origin
from skillgate.agents.ledger.records import now
from skillgate.agents.ledger.units import root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import SkillgateError, SourceError, UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import ABSENT, Change, Mode, Unit, UnitType
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.trust.catalogue import Catalogue, Version
from skillgate.repo.trust.mirror import Mirror


class Result(NamedTuple):
    name: str
    words: str
    is_held: bool = False


class Synced(NamedTuple):
    source: str
    results: list[Result]
    failure: SourceError | None = None  # it could not be fetched, so nothing was installed

    @property
    def passed(self) -> bool:
        return not (self.failure or any(result.is_held for result in self.results))


class _Skill(NamedTuple):
    """One path of a trusted branch."""

    path: str
    history: list[Version]  # from the last accepted commit on
    is_followed: bool  # the agent's present version came from this path

    @property
    def has_files(self) -> bool:
        """Whether its last version with good standing is more than a removal."""
        good = [version for version in self.history if version.standing.is_good]
        return bool(good) and not good[-1].is_absent


def sync(home: Home) -> list[Synced]:
    """Install what each trusted repository has signed. One that is out of reach stops no other."""
    with opened(home, read_only=True) as gate:
        sources = require_mirrors(gate.ledger)
    synced = []
    for mirror in sources:
        try:
            # These may take long, so the ledger is not locked meanwhile.
            mirror.update()
            mirror.catalogue(ANALYSER)
        except SourceError as error:
            synced.append(Synced(mirror.trusted.source, revoke_only(home, mirror), error))
            continue
        with opened(home) as gate:
            synced.append(Synced(mirror.trusted.source, _install(gate, mirror.trusted)))
            gate.records.synced = {**gate.records.synced, mirror.trusted.gate: now()}
            publish(gate)
    if not any(each.failure for each in synced):
        background.schedule_sync(str(home.path), background.SYNC_INTERVAL_SECONDS)
    return synced


def revoke_only(home: Home, mirror: Mirror) -> list[Result]:
    """Take a source's revocations, as far as it has been fetched, and install nothing."""
    try:
        branch = mirror.catalogue(ANALYSER)
    except SkillgateError:
        return []
    with opened(home) as gate:
        results = _take_revocations(gate, mirror.trusted, branch)
        publish(gate)
    return results


def require_mirrors(ledger: Ledger) -> list[Mirror]:
    if not (found := mirrors(ledger)):
        raise UsageError("This agent trusts no repository.", "Run `skillgate agent trust SOURCE`.")
    return found


def _install(gate: Gate, trusted: Trusted) -> list[Result]:
    """Bring each skill to the latest version that the branch vouches for."""
    mirror = mirror_of(gate.ledger, trusted)
    branch = mirror.catalogue(ANALYSER)
    results = _take_revocations(gate, trusted, branch)
    sweep(gate, ANALYSER, "found on disk")
    stacks = Stacks(gate, "")
    offers = []
    for unit, skills in _skills_by_unit(gate, mirror, branch).items():
        signed = gate.ledger.signed(unit)
        for skill in skills:
            if fall := fall_of(gate.ledger, branch, skill.history[-1], signed.digest):
                words = f"Its version at {branch.head[:12]} is left out, because {fall.reason}."
                results.append(Result(skill.path, words))
            elif not skill.history[-1].standing.is_good:
                results.append(_unsigned(skill, branch))
            elif skill.history[-1].digest in branch.summary.rejected:
                words = (
                    "A reviewer there has rejected it since it was signed. "
                    "To take it from agents that have it already, revoke it there."
                )
                results.append(Result(skill.path, words, is_held=True))
        chosen, *namesakes = skills
        for other in (other for other in namesakes if other.has_files):
            words = f"{chosen.path} has the same name, and takes its place. Rename one of them."
            results.append(Result(other.path, words, is_held=True))
        versions = acceptable(gate.ledger, branch, chosen.history, signed.digest)
        if not versions and fall_of(gate.ledger, branch, chosen.history[0], signed.digest):
            # Only a revocation takes an agent back to before the last accepted commit.
            chosen = chosen._replace(history=branch.history(chosen.path))
            versions = acceptable(gate.ledger, branch, chosen.history, signed.digest)
        if not versions or (latest := versions[-1]).digest == signed.digest:
            continue
        change = Change(unit, signed, mirror.files(latest).moved(root_of(unit)))
        if reasons := _obstacles(gate, trusted, change, chosen):
            results.append(Result(chosen.path, " ".join(reasons), is_held=True))
            continue
        offers.append(Offer(change, latest))
        whence = origin(receipt_for(mirror, latest), latest.standing)
        results.append(Result(chosen.path, f"{change.status.capitalize()}: {whence}."))
    accept(gate, mirror, branch, offers)
    stacks.add((), "carried forward")
    return results


def _take_revocations(gate: Gate, trusted: Trusted, branch: Catalogue) -> list[Result]:
    lifted, outcomes = revoked_at_source.take(gate, ANALYSER, trusted, branch)
    return [
        *(Result("", f"The revocation {id} is lifted.") for id in lifted),
        *(Result(unit.path, f"Revoked. {words}") for unit, words in outcomes.items()),
    ]


def _skills_by_unit(gate: Gate, mirror: Mirror, branch: Catalogue) -> dict[Unit, list[_Skill]]:
    """Return the branch's skills by the unit that each would become, with the one to follow first.

    A skill that was moved has two paths. The one that it has now is followed, so that the loss of
    the other does not remove it.
    """
    trusted = mirror.trusted
    ours: dict[str, Unit] = {}  # by the path in the repository
    by_name: dict[str, Unit] = {}
    for unit, version in gate.records.signed.items():
        if unit.type is UnitType.SKILL:
            if version.receipt and version.receipt.gate == trusted.gate:
                ours[version.receipt.path] = unit
            if version.digest != ABSENT:
                by_name.setdefault(unit.path.rpartition("/")[2], unit)
    new_skills = gate.home.new_skills.resolve()
    found: dict[Unit, list[_Skill]] = {}
    for path in branch.paths():
        history = since_floor(mirror, branch, path, "skill")
        is_long_gone = path not in ours and all(version.is_absent for version in history)
        if is_long_gone or not is_under(path, trusted.folder):
            continue
        name = (path or trusted.source.rstrip("/").removesuffix(".git")).rpartition("/")[2]
        new = Unit(UnitType.SKILL, gate.home.name(new_skills / name))
        skill = _Skill(path, history, is_followed=path in ours)
        found.setdefault(ours.get(path) or by_name.get(name, new), []).append(skill)
    for skills in found.values():
        skills.sort(key=lambda skill: (not skill.has_files, not skill.is_followed))
    return found


def _unsigned(skill: _Skill, branch: Catalogue) -> Result:
    words = (
        f"Its version at {branch.head[:12]} has no signature that counts here. An approval on a "
        "forge leaves none, and nor does the repository's trust in a source of its own. "
        "Run `skillgate audit` in the repository to see what to sign."
    )
    return Result(skill.path, words, is_held=True)


def _obstacles(gate: Gate, trusted: Trusted, change: Change, skill: _Skill) -> list[str]:
    unit, receipt = change.unit, gate.records.receipt(change.unit)
    is_from_there = receipt is not None and receipt.gate == trusted.gate
    is_a_copy = any(version.digest == change.before.digest for version in skill.history)
    if change.before.files and not (is_from_there or is_a_copy):
        return [f"{unit.path} is the agent's own, and differs. Remove or rename it first."]
    if checkouts.tracks(gate.home.place(unit.path)):
        return [f"{unit.path} is in a Git checkout. Pull there."]
    if any(file.content is None or file.mode is Mode.SUBMODULE for file in change.after.files):
        return ["It has a submodule or a very large file. Copy it by hand."]
    return objections(gate, ANALYSER, change)
