"""Recording the reviews that merged pull requests had, so that an audit can count them offline.

This runs after the merge, apart from the check. So the job that reads an open pull request never
has the key, and a review that was dismissed before the merge is never recorded.
"""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skillgate.core.analyser import Analyser
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.record import Record, Shown
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import PolicyError, SigningError, SourceError, UsageError
from skillgate.core.layout import POLICY
from skillgate.core.model import Unit, UnitType
from skillgate.core.scratch import scratch_folder
from skillgate.core.text import count, some
from skillgate.repo.forges.clone import Clone, origin
from skillgate.repo.forges.interface import Forge, Merged
from skillgate.repo.history import records
from skillgate.repo.history.audit import Audit
from skillgate.repo.history.steps import Step
from skillgate.repo.sources import lineage

_MESSAGE = "Record the reviews of merged pull requests"
_CLOCK_SLACK_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Recorded:
    pull_requests: tuple[int, ...]  # those that were recorded by this run
    left: tuple[Step, ...]  # the steps that are still unsigned
    since: str  # the last change to a gate with no key that no record can cover, if there is one

    @property
    def passed(self) -> bool:
        return not self.left

    def sentences(self) -> Iterator[str]:
        if numbers := [f"#{number}" for number in self.pull_requests]:
            yield f"Recorded the reviews of {some(numbers)} on the branch {records.BRANCH}."
        else:
            yield "There was nothing new to record."
        if self.since:
            yield (
                f"{self.since[:12]} changed more of the gate than a recorded review can cover. "
                f"To take that commit on trust, run `skillgate audit --since {self.since[:12]}`."
            )
        if commits := list(dict.fromkeys(step.commit.id[:12] for step in self.left)):
            yield (
                f"No review on the forge covers {count(len(self.left), 'change')}, in "
                f"{some(commits)}. `skillgate audit` says how to sign what is left."
            )


def record_reviews(
    forge: Forge, url: str, branch: str, key: SigningKey, analyser: Analyser
) -> Recorded:
    """Record each merged pull request whose reviews the audit lacks, and push the records."""
    head, token = f"refs/heads/{branch}", forge.api.token
    if not (tip := origin(url, token).refs().get(head)):
        raise SourceError(f"{url} has no branch {branch}.", "Name the gated branch.")
    with (
        scratch_folder() as folder,
        Clone(Path(folder), url, token, like=tip) as clone,
    ):
        clone.fetch(f"+{head}:{head}", records.refspec("refs/heads/", "origin"))
        made: dict[int, Envelope] = {}
        audit, since = Audit(clone, analyser, branch), ""
        made.update(_new_records(forge, clone, audit, key))
        # A gate with no key cannot sign a change to itself. Its team audits from such a change,
        # and needs the records that count there.
        for commit in _unsigned_gates(audit):
            if not audit.authority.reviewers.signers and commit in _unsigned_gates(audit):
                with suppress(PolicyError, UsageError):  # No audit can start at a broken gate.
                    audit, since = Audit(clone, analyser, branch, commit), commit
                made.update(_new_records(forge, clone, audit, key))
        _require_recorder(audit, forge, key)
        if made:
            clone.add_to_branch(records.BRANCH, records.files_of(made.values()), _MESSAGE)
        return Recorded(tuple(made), tuple(audit.unsigned), since)


def _unsigned_gates(audit: Audit) -> list[str]:
    """List the commits that changed the gate with no approval that counts."""
    return [step.commit.id for step in audit.unsigned if step.unit.type is UnitType.POLICY]


def _new_records(
    forge: Forge, clone: Clone, audit: Audit, key: SigningKey
) -> Iterator[tuple[int, Envelope]]:
    """Give each record that an audit lacks, with its pull request, and count it there."""
    if audit.authority.recorder(forge.name) != key.public:
        return
    records.count_records(audit)
    counter = records.RecordCounter(audit)
    for merged in _worth_asking(forge, counter):
        if record := _record_of(forge, clone, counter, merged):
            envelope = Envelope.seal(record.encode(), key)
            if counter.count(envelope):
                yield record.pull_request, envelope


def _require_recorder(audit: Audit, forge: Forge, key: SigningKey) -> None:
    if audit.authority.recorder(forge.name) != key.public:
        raise SigningError(
            f"The last signed policy of {audit.head.name} does not list this key "
            f"({key.public.fingerprint}) as the recorder for {forge.api.title}.",
            f"Set `recorder` under [{forge.name}] in {POLICY}, have that approved, and merge it.",
        )


def _may_cover(audit: Audit, unit: Unit) -> bool:
    return unit.type is not UnitType.POLICY or not audit.authority.reviewers.signers


def _worth_asking(forge: Forge, counter: records.RecordCounter) -> list[Merged]:
    """List the pull requests that may have brought an unsigned step: the first merge after each."""
    steps = [step for step in counter.audit.unsigned if _may_cover(counter.audit, step.unit)]
    if not steps:
        return []
    since = min(step.commit.time for step in steps) - _CLOCK_SLACK_SECONDS
    merges = {
        counter.positions[merged.commit]: merged
        for merged in forge.merged_since(since)
        if merged.commit in counter.positions
        and merged.pull_request.branch == counter.audit.head.name
    }
    ends = sorted(merges)
    wanted = {bisect_left(ends, step.position) for step in steps} - {len(ends)}
    return [merges[ends[index]] for index in sorted(wanted)]


def _record_of(
    forge: Forge, clone: Clone, counter: records.RecordCounter, merged: Merged
) -> Record | None:
    """Say what a pull request's reviewers were shown, and what they had decided by the merge."""
    # The API may name a later commit, if the author's branch has moved on since.
    ref = f"refs/pull/{merged.pull_request.number}/head"
    clone.fetch(f"+{ref}:{ref}")
    proposal = replace(merged.pull_request, head=clone.commit(ref))
    reviews = forge.attestation(proposal, until=merged.time)
    if not (reviews.approved and (base := _tip_before(counter, merged, proposal.head))):
        return None
    replay = counter.audit.replay
    landed = replay.compare(base, merged.commit)
    trees = replay.tree(clone.line("merge-base", base, proposal.head)), replay.tree(proposal.head)
    subjects = tuple(
        Shown(change.unit, *(landed.units.snapshot(change.unit, tree).digest for tree in trees))
        for change in landed.changes
        if _may_cover(counter.audit, change.unit)
    )
    gate, time = counter.audit.authority.policy.id, f"{merged.time:%Y-%m-%dT%H:%M:%SZ}"
    number, author = proposal.number, proposal.author
    return Record(gate, number, author, base, merged.commit, time, reviews, subjects)


def _tip_before(counter: records.RecordCounter, merged: Merged, head: str) -> str | None:
    """Return where the branch stood before a merge, a squash, a rebase or a fast-forward."""
    line, last = counter.audit.commits, counter.positions[merged.commit]
    if merged.commit == head:  # Only the forge knows where a fast-forward began.
        return merged.fork if counter.positions.get(merged.fork, last) < last else None
    if not line[last].is_merge:
        own = lineage.commits(counter.audit.repository, "--no-merges", head, f"^{merged.commit}")
        first = last + 1 - len(own)
        if own and first > 0 and _captions(line[first : last + 1]) == _captions(own):
            return line[first - 1].id
    return line[last - 1].id


def _captions(commits: list[lineage.Commit]) -> list[tuple[str, str]]:
    """Return what a rebase keeps of some commits."""
    return [(commit.author, commit.subject) for commit in commits]
