"""Starting a ledger: what is installed now is recorded as adopted, which is not reviewed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from skillgate.agents.disk.survey import Survey
from skillgate.agents.enforce import sharing
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import files as memory_files
from skillgate.agents.enforce.opening import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.ledger import adoption_list, storage
from skillgate.agents.ledger.evidence import Verifier
from skillgate.agents.ledger.ledger import Ledger, authority_of, read_reviewers
from skillgate.agents.ledger.records import Records
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import POLICY, overlap
from skillgate.agents.review import queue
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core import atomic
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.requirement import anyone_suffices
from skillgate.core.approval.reviewers import Reviewers, Signer
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.approval.statement import Statement, Subject
from skillgate.core.errors import SigningError, SourceError, UsageError
from skillgate.core.layout import is_under
from skillgate.core.model import ABSENT, Change, Snapshot, Unit
from skillgate.core.policy import FORMAT, new_gate_id
from skillgate.core.policy.agent import AgentPolicy

_NOTE = "adopted, not reviewed"
_POLICY = """\
# An edit to this file takes effect once it is approved: run `skillgate agent approve`.
format = {format}
id = "{id}"  # ties signatures to this agent: keep it

[quorum]
default = 1
# high = 2  # for changes of high or critical severity, and what could not be analysed

[agent]
# notify = ["sh", "-c", "mail -s skillgate you@example.com"]  # run for each new held change
# state_paths = ["**/node_modules", "skills/brief/cache"]  # what running a skill may write
# on_drift = "restore"  # set a hand edit aside; "refuse" leaves it on disk, where it cannot load

[memory]
# refuse_procedures = true  # refuse a procedure in Hermes's memory tool, in place of holding it
"""


def begin(home: Home, name: str, key: SigningKey, reviewers_file: Path | None) -> dict[Unit, str]:
    """Create the ledger. Until its one file is written, the home counts as not guarded."""
    signer = Signer(name, key.public)
    if reviewers_file:
        _require(read_reviewers(reviewers_file), name, key, reviewers_file)
    home.state.mkdir(mode=0o700, exist_ok=True)
    home.state.chmod(0o700)
    with storage.lock(home.state):
        if is_installed(home.path):
            raise UsageError("Another install has just finished.", "Run this again.")
        files = {"allowed_signers": f"{signer}\n", ".gitignore": "*\n"}
        if not (home.state / "policy.toml").exists():
            files["policy.toml"] = _POLICY.format(format=FORMAT, id=new_gate_id())
        for file, text in files.items():
            atomic.write_file(home.state / file, text.encode(), PRIVATE)
        records = Records(
            home.runtime, reviewers_file=str(reviewers_file) if reviewers_file else None
        )
        if key.file:
            records.key_files.append(str(key.file.absolute()))
        ledger = Ledger(home.state, records)
        records.interrupted = ledger.store.envelope_names()  # of an install that was cut short
        return _adopt(Gate(home, ledger), name, key)


def extend(home: Home, name: str, key: SigningKey, projects: Sequence[Path]) -> dict[Unit, str]:
    """Adopt what loads and has not been guarded so far. That loosens nothing, so anyone may."""
    with opened(home) as gate:
        _require(gate.ledger.authority.reviewers, name, key, home.state / "allowed_signers")
        known = list(gate.records.roots)
        places = [home.place(name) for name in gate.records.unadopted]
        unguarded = [*projects, *places, *(place.resolve() for place in places)]

        def is_new(path: str) -> bool:
            is_unguarded = any(map(home.place(path).is_relative_to, unguarded))
            return is_unguarded and not any(is_under(path, root) for root in known)

        memory = (file for file in home.memory.files() if any(map(file.is_relative_to, projects)))
        memory_files.accept(gate, [file for file in memory if not _is_screened(gate, file)])
        return _adopt(gate, name, key, is_new)


def _is_screened(gate: Gate, file: Path) -> bool:
    """Whether the guard has seen a memory file, in this worktree or in another."""
    return not gate.records.remembered.keys().isdisjoint(memory_files.copies_of(gate, file))


def again(home: Home, name: str, key: SigningKey) -> dict[Unit, str]:
    """Adopt the skills as they are now, as after adding a folder or replacing a reviewer."""
    with opened(home) as gate:
        _require(gate.ledger.authority.reviewers, name, key, home.state / "allowed_signers")
        if not anyone_suffices(gate.ledger.authority.policy):
            raise UsageError(
                "The policy does not let one reviewer alone pass every change.",
                "Approve the changes one by one.",
            )
        return _adopt(gate, name, key)


def finish(home: Home) -> list[Change]:
    """Ready a home whose guard has just been attached. Gives the changes that it will hold."""
    sharing.register(home)
    sharing.settle(home)
    with opened(home) as gate:
        gate.mend()
        gate.disk.clear_litter(gate.survey)
        publish(gate)
        return gate.drift()


def check_reviewer(home: Home, name: str, key: SigningKey) -> None:
    with opened(home, read_only=True) as gate:
        listed = Path(gate.records.reviewers_file or home.state / "allowed_signers")
        _require(gate.ledger.authority.reviewers, name, key, listed)


def move_reviewers(home: Home, name: str, key: SigningKey, listed: Path) -> None:
    """Use a list that is kept elsewhere. It may name nobody who is not a reviewer already."""
    with opened(home) as gate:
        known = {(signer.name, signer.key) for signer in gate.ledger.authority.reviewers.signers}
        gate.records.reviewers_file = str(listed)
        _require(gate.ledger.authority.reviewers, name, key, listed)
        for signer in gate.ledger.authority.reviewers.signers:
            if (signer.name, signer.key) not in known:
                raise SigningError(
                    f"{listed} has a key for {signer.name} that is not a reviewer's yet.",
                    "Start from a copy of the present list, and add to it afterwards.",
                )
        gate.records.record("reviewers", str(listed), by=name)


def _adopt(
    gate: Gate, name: str, key: SigningKey, wanted: Callable[[str], bool] | None = None
) -> dict[Unit, str]:
    records, states = gate.records, gate.noted()
    if POLICY in records.signed:
        states[POLICY] = gate.ledger.signed(POLICY)  # an edit to the policy is never adopted
    authority = authority_of(gate.ledger.store.filled(states[POLICY]))
    survey = _survey(gate.home, gate.records, authority.policy.agent)
    states |= survey.present
    for path, problem in survey.problems.items():
        raise SourceError(f"{gate.home.place(path)}: {problem}", "Correct that and run this again.")
    doubtful = (
        {unit for unit, _ in queue.faults(gate.survey, records, Verifier(gate.ledger, ANALYSER))}
        if records.signed
        else set()
    )
    gone = (u for u in records.units() if survey.root(u.path) or any(overlap(u, o) for o in states))
    removed = (unit for unit in doubtful if records.digest(unit) == ABSENT)
    states = {**dict.fromkeys((*gone, *removed), Snapshot()), **states}
    digests = {
        unit: state.digest
        for unit, state in states.items()
        if state.digest != records.digest(unit) or unit in doubtful
        if wanted is None or (unit != POLICY and wanted(unit.path))
    }
    roots = sorted({*records.roots, *filter(wanted, map(gate.home.name, survey.roots))})
    if not digests:
        records.roots, records.unadopted = roots, []
        return {}
    _require_not_rejected(gate.ledger, digests)
    for unit in digests:
        _require_not_revoked(gate.ledger, unit, states[unit])
    listing = adoption_list.as_snapshot(digests)
    subject = Subject(adoption_list.ADOPTION, ABSENT, listing.digest)
    statement = Statement(authority.policy.id, name, (subject,), _NOTE)
    envelope = Envelope.seal(statement.encode(), key)
    envelope.require(subject.unit, authority.policy.id, Reviewers((Signer(name, key.public),)))
    for state in (listing, *(states[unit] for unit in digests)):
        gate.ledger.store.save(state, survey.read)
    with gate.ledger.recording(envelope) as approval:
        for unit, digest in digests.items():
            records.adopt(unit, digest, approval)
    records.roots, records.unadopted = roots, []
    gate.ledger.commit()
    return digests


def _require_not_rejected(ledger: Ledger, digests: dict[Unit, str]) -> None:
    """Raise if the adoption would make a change against which a signed rejection stands."""
    verifier = Verifier(ledger, ANALYSER)
    for held in ledger.records.held.values():
        starts_here = held.before in (ABSENT, ledger.records.digest(held.unit))
        if starts_here and digests.get(held.unit) == held.after and verifier.is_rejected(held):
            raise SigningError(
                f"Nothing was adopted, because a reviewer signed a rejection of {held.unit.path} "
                f"as it is on disk (change {held.id}).",
                "Undo that change, by hand or with `skillgate agent restore`, and run this again.",
            )


def _require_not_revoked(ledger: Ledger, unit: Unit, state: Snapshot) -> None:
    if revoked := ledger.revoked(unit, state):
        raise SigningError(
            f"Nothing was adopted. {unit.path} on disk is refused, because {revoked.reason}.",
            "Remove it, by hand or with `skillgate agent restore`, and run this again.",
        )


def _survey(home: Home, records: Records, policy: AgentPolicy) -> Survey:
    """Survey all that the agent loads, less the new folders that another guard has."""
    found = Survey(home, policy, None, home.places, list(map(Path, records.shared)))
    for folder, other in sharing.claims(home, found):
        if not any(is_under(home.name(folder), root) for root in records.roots):
            records.shared = {**records.shared, str(folder): str(other.path)}
    return Survey(home, policy, None, home.places, list(map(Path, records.shared)))


def _require(reviewers: Reviewers, name: str, key: SigningKey, listed: Path) -> None:
    holder = reviewers.holder(key.public)
    if holder and holder != name:
        raise SigningError(
            f"This key belongs to {holder}, not to {name}.", f"Give --reviewer {holder}."
        )
    if not holder:
        raise SigningError(
            f"{name} with this key is not a reviewer of this agent.",
            f"Add the line `{Signer(name, key.public)}` to {listed}, and have it approved.",
        )
