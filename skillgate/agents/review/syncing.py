"""Starting to trust a repository, bringing its skills, and sending a draft back to it."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from skillgate.agents.disk import checkouts
from skillgate.agents.disk.survey import root_of
from skillgate.agents.enforce.accepting import accept, objections, reading
from skillgate.agents.enforce.drafts.workspace import Workspace
from skillgate.agents.enforce.drift import sweep
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.ledger.records import POLICY
from skillgate.agents.ledger.store import PRIVATE
from skillgate.core import atomic
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import Change, Mode, Unit, UnitType
from skillgate.core.policy.agent import Trusted
from skillgate.core.policy.editing import edited
from skillgate.core.tree import join
from skillgate.repo.branch import Branch
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.trail import Provenance
from skillgate.repo.sources import remote
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.mirror import Mirror
from skillgate.repo.trust.vouching import Vouching

_BRANCHES = "refs/heads/"


class Result(NamedTuple):
    name: str
    words: str
    is_held: bool = False


def examine(source: str, branch: str | None, folder: str) -> tuple[Trusted, list[str]]:
    """What there would be to trust, and the units there that landed unsigned."""
    if remote.shown(source) != source:
        raise UsageError("The address has a password in it.", "Use Git's credential helper.")
    source = source if remote.is_url(source) else str(Path(source).expanduser().resolve())
    refs = remote.Remote(source).refs()
    ref = _BRANCHES + branch if branch else refs.get("HEAD", "")
    if not (ref.startswith(_BRANCHES) and ref in refs):
        raise SourceError(
            f"{source} has no branch {branch or 'by default'}.", "Give --branch NAME."
        )
    with tempfile.TemporaryDirectory("-skillgate") as scratch:
        remote.create(Path(scratch), like=refs[ref])
        remote.Remote(source).fetch(Path(scratch), f"{ref}:{ref}")
        with Repository(Path(scratch)) as repository:
            audit = Audit(repository, ref)
            provenance, units = Provenance(audit.steps), {step.unit for step in audit.unsigned}
    name, gate = ref.removeprefix(_BRANCHES), audit.authority.policy.id
    unsigned = sorted(unit.path for unit in units if not provenance.is_signed(unit))
    return Trusted(source, gate, name, audit.head.commit, folder.strip("/")), unsigned


def propose_trust(gate: Gate, trusted: Trusted) -> Change:
    """Write it into the policy on disk, where it waits for a signature like any edit."""
    if gate.noted()[POLICY].digest != gate.ledger.digest(POLICY):
        raise UsageError(
            "The agent's policy has an edit that is not approved.",
            "Approve it, or run `skillgate agent restore skillgate`, and run this again.",
        )

    def add(document: Any) -> None:
        agent = document.setdefault("agent", {})
        others = [dict(each) for each in agent.get("trusted", ()) if each["gate"] != trusted.gate]
        agent["trusted"] = [*others, {key: text for key, text in asdict(trusted).items() if text}]

    Mirror(gate, trusted).fetch(trusted.source, _BRANCHES + trusted.branch)
    file = gate.home.state / "policy.toml"
    atomic.write_file(file, edited(file.read_bytes(), add), PRIVATE)
    return Change(POLICY, gate.signed(POLICY), gate.noted()[POLICY])


def fetch(mirror: Mirror) -> None:
    """It may take long, so the ledger need not be locked."""
    mirror.fetch(mirror.trusted.source, _BRANCHES + mirror.trusted.branch)


def install(gate: Gate, trusted: Trusted) -> Iterator[Result]:
    """Bring each skill to the latest version that the branch vouches for."""
    sweep(gate, "found on disk")
    mirror, workspace = Mirror(gate, trusted), Workspace(gate)
    receipts = {unit: signed.receipt for unit, signed in gate.ledger.signed.items()}
    ours = {r.path: unit for unit, r in receipts.items() if r and r.gate == trusted.gate}
    with reading(mirror, mirror.tip or mirror.floor) as branch:
        known = (path for path, unit in ours.items() if unit.type is UnitType.SKILL)
        for path in sorted({*branch.skills(mirror.floor, branch.head), *known}):
            if is_under(path, trusted.folder):
                unit = ours.get(path) or _destination(gate, trusted, path)
                yield from _update(gate, mirror, branch, path, unit, is_ours=path in ours)
    workspace.stack(gate.standing(), (), "carried forward")


def _destination(gate: Gate, trusted: Trusted, path: str) -> Unit:
    name = (path or trusted.source.rstrip("/").removesuffix(".git")).rpartition("/")[2]
    skills = (unit for unit in gate.signed_states if unit.type is UnitType.SKILL)
    new = Unit(UnitType.SKILL, gate.home.name(gate.home.new_skills.resolve() / name))
    return next((unit for unit in skills if unit.path.endswith(f"/{name}")), new)


def _update(
    gate: Gate, mirror: Mirror, branch: Vouching, path: str, unit: Unit, *, is_ours: bool
) -> Iterator[Result]:
    versions, signed = list(branch.versions(path, mirror.floor)), gate.signed(unit)
    digests = [version.state.digest for version in versions]
    if digests[-1:] != [branch.state(branch.head, path).digest]:
        words = f"Its version at {branch.head[:12]} has no signature that counts here."
        yield Result(path, f"{words} An approval made on a forge leaves none.", is_held=True)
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
        reasons = objections(gate, change)
    if not reasons:
        accept(gate, mirror, branch, change, latest)
    done = (
        f"{change.status.capitalize()}: {gate.ledger.signed[unit].receipt}." if not reasons else ""
    )
    yield Result(path, done or " ".join(reasons), is_held=bool(reasons))


def as_branch(gate: Gate, change: Change, trusted: Trusted, name: str) -> Branch:
    """A commit of a held change on top of the version that it was made from, ready to push."""
    mirror, receipt = (
        Mirror(gate, trusted),
        getattr(gate.ledger.signed.get(change.unit), "receipt", None),
    )
    last = change.unit.path.rpartition("/")[2]
    with reading(mirror, base := mirror.tip or mirror.floor) as branch:
        folders = sorted(f for f in branch.skills(base) if is_under(f, trusted.folder))
        home = trusted.folder or next((f.rpartition("/")[0] for f in folders), "skills")
        path = next((f for f in folders if f.rpartition("/")[2] == last), join(home, last))
        if receipt and receipt.gate == trusted.gate:
            path = receipt.path
        if (there := branch.state(base, path)).digest != change.before.digest:
            base = receipt.commit if receipt and receipt.gate == trusted.gate else mirror.floor
            there = branch.state(base, path)
    files = [
        replace(file, stored=b"".join(gate.store.chunks(file)))
        for file in change.after.moved(path).files
    ]
    gone = {file.path for file in there.files} - {file.path for file in files}
    start = Branch(mirror.folder, "", base, None, trusted.source, _BRANCHES + name)
    return replace(start, tip=start.commit(files, f"Propose an agent's change to {last}", gone))
