"""Bringing an agent the skills that its trusted repositories have signed."""

from collections.abc import Iterator
from typing import NamedTuple

from skillgate.agents.disk import checkouts
from skillgate.agents.enforce.accepting import accept, objections
from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.drift import sweep
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.mirrors import mirror_of, mirrors, origin
from skillgate.agents.ledger.units import root_of
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, Mode, Unit, UnitType
from skillgate.core.policy.trusted import Trusted
from skillgate.repo.trust.mirror import Mirror
from skillgate.repo.trust.vouching import Vouching


class Result(NamedTuple):
    name: str
    words: str
    is_held: bool = False


class Synced(NamedTuple):
    source: str
    results: list[Result]
    failure: SourceError | None = None  # it could not be fetched, so nothing changed

    @property
    def passed(self) -> bool:
        return not (self.failure or any(result.is_held for result in self.results))


def sync(home: Home) -> list[Synced]:
    """Install what each trusted repository has signed. One that is out of reach stops no other."""
    with opened(home, read_only=True) as gate:
        sources = require_mirrors(gate.ledger)
    synced = []
    for mirror in sources:
        try:
            mirror.update()  # It may take long, so the ledger is not locked meanwhile.
        except SourceError as error:
            synced.append(Synced(mirror.trusted.source, [], error))
            continue
        with opened(home) as gate:
            synced.append(Synced(mirror.trusted.source, list(_install(gate, mirror.trusted))))
            publish(gate)
    return synced


def require_mirrors(ledger: Ledger) -> list[Mirror]:
    if not (found := mirrors(ledger)):
        raise UsageError("This agent trusts no repository.", "Run `skillgate agent trust SOURCE`.")
    return found


def _install(gate: Gate, trusted: Trusted) -> Iterator[Result]:
    """Bring each skill to the latest version that the branch vouches for."""
    sweep(gate, ANALYSER, "found on disk")
    mirror, workspace = mirror_of(gate.ledger, trusted), Workspace(gate)
    receipts = {unit: signed.receipt for unit, signed in gate.records.signed.items()}
    ours = {r.path: unit for unit, r in receipts.items() if r and r.gate == trusted.gate}
    with mirror.reading(ANALYSER) as branch:
        known = (path for path, unit in ours.items() if unit.type is UnitType.SKILL)
        for path in sorted({*branch.skills(mirror.floor, branch.head), *known}):
            if is_under(path, trusted.folder):
                unit = ours.get(path) or _destination(gate.home, gate.ledger, trusted, path)
                yield from _update(gate, mirror, branch, path, unit, is_ours=path in ours)
    workspace.stack(gate.ledger.expected_states(), (), "carried forward")


def _destination(home: Home, ledger: Ledger, trusted: Trusted, path: str) -> Unit:
    name = (path or trusted.source.rstrip("/").removesuffix(".git")).rpartition("/")[2]
    skills = (unit for unit in ledger.signed_states if unit.type is UnitType.SKILL)
    new = Unit(UnitType.SKILL, home.name(home.new_skills.resolve() / name))
    return next((unit for unit in skills if unit.path.endswith(f"/{name}")), new)


def _update(
    gate: Gate, mirror: Mirror, branch: Vouching, path: str, unit: Unit, *, is_ours: bool
) -> Iterator[Result]:
    versions, signed = list(branch.versions(path, mirror.floor)), gate.ledger.signed(unit)
    digests = [version.state.digest for version in versions]
    if digests[-1:] != [branch.state(branch.head, path).digest]:
        words = (
            f"Its version at {branch.head[:12]} has no signature that counts here, and an approval "
            "on a forge leaves none. Run `skillgate audit` in the repository to see what to sign."
        )
        yield Result(path, words, is_held=True)
    if not versions or digests[-1] == signed.digest:
        return
    latest = versions[digests.index(digests[-1])]
    change = Change(unit, signed, latest.state.moved(root_of(unit)))
    if signed.files and not is_ours and signed.digest not in digests:
        reasons = [f"{unit.path} is the agent's own, and differs. Remove or rename it first."]
    elif checkouts.tracks(gate.home.place(unit.path)):
        reasons = [f"{unit.path} is in a Git checkout. Pull there."]
    elif any(file.content is None or file.mode is Mode.SUBMODULE for file in change.after.files):
        reasons = ["It has a submodule or a very large file. Copy it by hand."]
    else:
        reasons = objections(gate, ANALYSER, change)
    if reasons:
        yield Result(path, " ".join(reasons), is_held=True)
        return
    receipt = accept(gate, mirror, branch, change, latest)
    yield Result(path, f"{change.status.capitalize()}: {origin(receipt, latest.standing)}.")
