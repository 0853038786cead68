"""Starting to count the signatures of a repository. That is a signed edit to the policy."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.opening import opened
from skillgate.agents.hook import background
from skillgate.agents.ledger.mirrors import mirror_of
from skillgate.agents.ledger.store import PRIVATE
from skillgate.agents.ledger.units import POLICY
from skillgate.agents.review import queue
from skillgate.agents.review.desk import LedgerDesk
from skillgate.agents.runtimes.interface import Home
from skillgate.analysis.analyser import ANALYSER
from skillgate.core import atomic
from skillgate.core.approval.desk import Choice, Outcome, sign
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.model import Change, Decision, UnitType
from skillgate.core.policy.editing import edited
from skillgate.core.policy.trusted import Trusted
from skillgate.core.standing import standing
from skillgate.core.text import some
from skillgate.repo.history.audit import Audit
from skillgate.repo.sources import remote
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.mirror import BRANCHES


@dataclass(frozen=True)
class Trust:
    trusted: Trusted
    outcomes: list[Outcome]  # of the signature on the policy
    passed: bool  # False while the policy's quorum is not met


def trust(home: Home, trusted: Trusted, key: SigningKey) -> Trust:
    """Sign what `examine` found into the agent's policy."""
    desk = LedgerDesk(home)
    with opened(home) as gate:
        desk.authority = gate.ledger.authority
        desk.reviewer(key.public)
        change = _edit_policy(gate, trusted)
    outcomes: list[Outcome] = []
    if change.before != change.after:
        (case,) = desk.cases(
            lambda gate: (i for i in queue.waiting(gate) if i.held.id == change.id)
        )
        (outcomes,) = sign([Choice(case, Decision.APPROVE)], key)
    with opened(home, read_only=True) as gate:
        is_in_force = trusted in gate.ledger.authority.policy.trusted_by_agent
    return Trust(trusted, outcomes, is_in_force)


def examine(source: str, branch: str | None, folder: str) -> Trusted:
    """Audit a repository, and return what there is to trust. Anything unsigned is an error."""
    if remote.shown(source) != source:
        raise UsageError("The address has a password in it.", "Use Git's credential helper.")
    source = source if remote.is_url(source) else str(Path(source).expanduser().resolve())
    refs = remote.Remote(source).refs()
    ref = BRANCHES + branch if branch else refs.get("HEAD", "")
    if not (ref.startswith(BRANCHES) and ref in refs):
        raise SourceError(
            f"{source} has no branch {branch or 'by default'}.", "Give --branch NAME."
        )
    with tempfile.TemporaryDirectory("-skillgate") as scratch:
        remote.create(Path(scratch), like=refs[ref])
        remote.Remote(source).fetch(Path(scratch), f"{ref}:{ref}")
        with Repository(Path(scratch)) as repository:
            audit = Audit(repository, ANALYSER, ref)
            name = ref.removeprefix(BRANCHES)
            _require_signed(audit, source, name)
    return Trusted(source, audit.authority.policy.id, name, audit.head.commit, folder.strip("/"))


def _require_signed(audit: Audit, source: str, branch: str) -> None:
    """Raise if a skill or the gate has a change that nobody signed.

    The agent takes all of the trusted commit on trust, so nothing in it may be unsigned.
    """
    evidence = audit.evidence()
    unsigned = [
        unit
        for unit in sorted({step.unit for step in audit.unsigned})
        if not standing(unit, audit.whole(unit, audit.head.commit).after, evidence).is_good
    ]
    if not unsigned:
        return
    if any(unit.type is UnitType.POLICY for unit in unsigned):
        what = "its gate, which says who may sign,"
    else:
        what = some([unit.path for unit in unsigned])
    head = shlex.quote(branch)
    raise SourceError(
        f"{branch} of {source} was not trusted, because {what} changed there with no signature.",
        f"In a clone, `skillgate audit --head {head}` lists the commits. Have a reviewer sign each "
        f"with `skillgate sign --base {head} --landed COMMIT`, merge that, and run this again.",
    )


def _edit_policy(gate: Gate, trusted: Trusted) -> Change:
    """Write it into the policy on disk, where it waits for a signature like any edit."""
    if gate.noted()[POLICY].digest != gate.records.digest(POLICY):
        raise UsageError(
            "The agent's policy has an edit that is not approved.",
            "Approve it, or run `skillgate agent restore skillgate`, and run this again.",
        )

    mirror_of(gate.ledger, trusted).update()
    background.schedule_sync(str(gate.home.path), background.SYNC_INTERVAL_SECONDS)
    file = gate.home.state / "policy.toml"
    atomic.write_file(file, edited(file.read_bytes(), trusted.add_to), PRIVATE)
    return Change(POLICY, gate.ledger.signed(POLICY), gate.noted()[POLICY])
