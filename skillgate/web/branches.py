"""A repository's inbox: its branches. A decision on one writes no file in a working tree."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from skillgate import api
from skillgate.analysis.analyser import ANALYSER
from skillgate.core import limits, pins
from skillgate.core.approval import setup, store
from skillgate.core.approval.authority import Authority
from skillgate.core.approval.envelope import Envelope
from skillgate.core.approval.reviewers import Reviewers, Signer
from skillgate.core.errors import SkillgateError, SourceError, UsageError
from skillgate.core.layout import POLICY, REVIEWERS
from skillgate.core.model import Change, File, Review
from skillgate.repo.branch import Branch
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.history import records
from skillgate.repo.inspection import Inspection, Request
from skillgate.repo.revoking import RevocationDesk
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.report import wording
from skillgate.web.branch_history import BranchHistory, described
from skillgate.web.inbox import Admission, Entry, GoneError, Inbox, Past, Proposal, Withdrawal
from skillgate.web.keeping import Keeping

_FIELDS = ("refname", "objectname", "symref", "authorname", "committerdate:short", "subject")
_KEPT = 8  # branches whose reviews stay in memory
_LOCAL = "refs/heads/"
_SELECTED = "selected"
_GATE = ""  # A repository has only one.


class _Tip(NamedTuple):
    ref: str
    commit: str
    about: str


@dataclass(frozen=True)
class Enrolling:
    """The branch that has the latest proposed passkey, and the commit that the server made."""

    name: str
    commit: str


class Branches(Inbox):
    def __init__(self, folder: Path, request: Request, pushes: bool) -> None:
        self._folder, self._request, self._pushes = folder, request, pushes
        self._is_selected = request.selector != git.Selector(request.selector.base)
        self._reviews = lru_cache(_KEPT)(lambda name, base: dict[str, Review]())
        with Repository(folder) as repository:
            self._base = git.open_base(repository, request.selector.base).name
            self._remotes = repository.line("remote").split()
            self.title = (repository.git_dir if repository.is_bare else repository.top).name
            self.keeping = Keeping(repository.git_dir / "skillgate-serve")
            if pushes and self._remotes:
                self._base = _as_fetched(repository, self._base)
        if pushes and not self._remotes:
            raise UsageError("This repository has no remote to push to.", "Leave out --push.")

    def reviewers(self) -> dict[str, Reviewers]:
        with Repository(self._folder) as repository:
            return {_GATE: Authority.read(git.open_base(repository, self._base).tree).reviewers}

    def gate_of(self, name: str) -> str:
        return _GATE

    def entries(self) -> list[Entry]:
        with Repository(self._folder) as repository:
            base = repository.commit(self._base)
            if self._is_selected:
                inspection = self._inspect(repository, None)
                ids = (change.id for change in inspection.comparison.changes)
                version = " ".join((base, *ids, *inspection.comparison.approvals))
                return [Entry(_SELECTED, inspection.proposal.label, "", version)]
            return [
                Entry(name, name, tip.about, f"{base} {tip.commit}")
                for name, tip in self._branches(repository).items()
            ]

    def _branches(self, repository: Repository) -> dict[str, _Tip]:
        """Return the unmerged branches, the newest first.

        A server that pushes reads only the remote's: a local one may hold commits that their
        author has removed. Otherwise a local branch and its remote namesake are one entry,
        unless the local one lacks commits.
        """
        remote = f"refs/remotes/{self._remote}/"
        listed = repository.line(
            "for-each-ref", "--sort=-committerdate", f"--no-merged={repository.commit(self._base)}",
            "--format=" + "%00".join(f"%({field})" for field in _FIELDS),
            *([remote] if self._pushes else [_LOCAL, remote]),
        )  # fmt: skip
        rows = (row.split("\0") for row in listed.split("\n") if row)
        tips = {
            ref: _Tip(ref, commit, f"{author}, {day}: {subject}")
            for ref, commit, alias, author, day, subject in rows
            if not alias and ref not in (_LOCAL + records.BRANCH, remote + records.BRANCH)
        }
        found = {}
        for ref, tip in tips.items():
            name = ref.removeprefix(_LOCAL) if ref.startswith(_LOCAL) else ref.removeprefix(remote)
            ours, theirs = tips.get(_LOCAL + name), tips.get(remote + name)
            if not (ours and theirs):
                found[name] = tip
            elif ours.commit == theirs.commit or lineage.descends(
                repository, ours.commit, theirs.commit
            ):
                found[name] = ours
            else:  # No branch's name has a space in it.
                found |= {name: ours, f"{name} on {self._remote}": theirs}
        return found

    @property
    def _remote(self) -> str:
        return "origin" if "origin" in self._remotes or not self._remotes else self._remotes[0]

    def refresh(self) -> None:
        if self._pushes:
            Branch(self._folder, "", "", None, self._remote, "").fetch()

    def _inspect(self, repository: Repository, head: str | None) -> Inspection:
        """Inspect a revision, or with None, what the command line selected."""
        selector = replace(self._request.selector, base=self._base)
        if head:
            selector = git.Selector(self._base, head)
        return Inspection(repository, self._request._replace(selector=selector), api.advisers())

    def _inspect_entry(self, repository: Repository, name: str) -> Inspection:
        if self._is_selected and name == _SELECTED:
            return self._inspect(repository, None)
        if not self._is_selected and (tip := self._branches(repository).get(name)):
            return self._inspect(repository, tip.ref)
        raise GoneError

    @contextmanager
    def open(self, names: Sequence[str]) -> Iterator[Proposal]:
        name, *others = names
        if others:  # Merging the first would use up the statement.
            raise UsageError("One signature cannot cover two branches.", "Decide on each in turn.")
        with Repository(self._folder) as repository:
            inspection = self._inspect_entry(repository, name)
            inspection.reviews = kept = self._reviews(name, inspection.base.commit)
            for id, review in list(kept.items()):
                if review.is_provisional:
                    kept.pop(id, None)
            desk, report = RepositoryDesk(inspection), inspection.report
            after = report.after.removeprefix(_LOCAL).removeprefix("refs/remotes/")
            verdicts = ((case, case.judgement.verdict) for case in desk.cases())
            # What passes and cannot be signed is exempt, and a rejection would not hold it.
            cases = [case for case, verdict in verdicts if verdict.signable or not verdict.passed]
            if " " in name:  # only "NAME on REMOTE" has a space in it
                notice = "The local branch lacks these commits. To decide, update it or use --push."
                cases, report = [], replace(report, notices=(notice, *report.notices))
            yield Proposal(
                desk,
                name,
                cases,
                replace(report, after=after),
                partial(self._step, inspection),
                inspection.proposal.head or "",
                partial(self._deliver, inspection, desk),
                cautions=(*report.notices, *wording.outside_the_gate(report)),
            )

    def _step(self, now: Inspection, change: Change, commit: str, seen: str) -> Review | None:
        """Review a change from an earlier commit, which Git still has after a force-push."""
        with suppress(SourceError):
            own = GitTree(now.repository, now.repository.commit(commit))
            earlier = now.comparison.units.snapshot(change.unit, own)
            if earlier.digest != seen:  # The page showed that commit merged into the base.
                merged = self._inspect(now.repository, commit).proposal.tree
                earlier = now.comparison.units.snapshot(change.unit, merged)
            if earlier.digest == seen:
                return now.review([Change(change.unit, earlier, change.after)])[0]
        return None

    def locate(self, change: str) -> str | None:
        with Repository(self._folder) as repository:
            for entry in self.entries():
                with suppress(SkillgateError):  # One unreadable branch must not hide the others.
                    inspection = self._inspect_entry(repository, entry.name)
                    changes = list(inspection.comparison.changes)
                    if self._request.fetch:  # Fetched content gives a change another id.
                        pinning = list(filter(pins.moved, changes))
                        changes += (review.change for review in inspection.review(pinning))
                    if any(each.id == change for each in changes):
                        return entry.name
        decided = self.history(_GATE, 1, change) if change else []
        return decided[0].entry if decided else None

    def history(self, gate: str, most: int, change: str = "") -> list[Past]:
        with Repository(self._folder) as repository:
            tips = {name: tip.commit for name, tip in self._branches(repository).items()}
            base = git.open_base(repository, self._base)
            return BranchHistory(repository, base, tips).newest(change, most)

    @contextmanager
    def withdrawal(self, gate: str, digest: str) -> Iterator[Withdrawal]:
        with Repository(self._folder) as repository:
            desk = RevocationDesk(repository, ANALYSER, self._base)
            plan = desk.plan_digest(digest)

            def accept(envelope: Envelope) -> list[str]:
                accepted = desk.accept(plan, envelope)
                name = f"skillgate-revoke/{accepted.id}"
                branch = self._new_branch(repository, name, desk.base.commit)
                _, done = self._commit(branch, accepted.files, "Revoke an approval")
                return [done, f"It counts once that is merged into {self._base}."]

            digests = list(dict.fromkeys(target.digest for target in plan.draft.targets))
            sentences = list(described(plan, self._base))
            yield Withdrawal(digests, sentences, partial(desk.prepare, plan), accept)

    def why_gone(self, name: str, change: str) -> str:
        with Repository(self._folder) as repository:
            if tip := self._branches(repository).get(name):
                return f"The branch no longer has that version. Its last commit is by {tip.about}"
            for ref in _LOCAL + name, f"refs/remotes/{self._remote}/{name}":
                status, _, _ = repository.attempt("merge-base", "--is-ancestor", ref, self._base)
                if status == 0:
                    return f"The branch was merged into {self._base}."
        return "No branch has that name now. Git does not record who deletes one." if name else ""

    def _deliver(self, inspection: Inspection, desk: RepositoryDesk) -> list[str]:
        repository, head = inspection.repository, inspection.request.selector.head
        tip = inspection.proposal.head
        branch = Branch.of(repository, head, tip) if head and tip else None
        if branch is None:
            for path, content in desk.files.items():
                store.write(repository.top, path, content)
            return [f"It is written to {min(desk.files)}, to be committed with the change."]
        return [self._commit(branch, desk.files, "Record a review")[1]]

    def _commit(self, branch: Branch, files: Mapping[str, bytes], message: str) -> tuple[str, str]:
        """Commit to a branch. Return the commit's id, and a sentence on where it is."""
        if not (branch.is_local or self._pushes):
            branch = replace(branch, ref=branch.remote_ref, is_new=True)
        pushes = self._pushes and branch.remote is not None
        made = branch.commit(starmap(File.of, files.items()), message, only_if_pushed=pushes)
        name = branch.remote_ref.removeprefix(_LOCAL)
        pushed = f"pushed to {branch.remote}" if pushes else "not pushed"
        return made, f"It is committed to the branch {name}, and {pushed}."

    def _new_branch(self, repository: Repository, name: str, start: str) -> Branch:
        ref = f"refs/remotes/{self._remote}/{name}" if self._pushes else _LOCAL + name
        return Branch(repository.git_dir, ref, start, None, self._remote, _LOCAL + name, True)

    def propose(self, signer: Signer, origin: str) -> Admission:
        self.refresh()
        with Repository(self._folder) as repository:
            branch = self._branch_to_enrol_on(repository, f"skillgate-enrol/{signer.key.code}")
            tree = GitTree(repository, branch.tip)
            if tree.node(POLICY) is None:
                raise UsageError(f"{self._base} has no gate yet.", "Run `skillgate init` first.")
            policy, reviewers = (b"".join(tree.chunks(path)) for path in (POLICY, REVIEWERS))
            files = {
                POLICY: setup.with_origin(policy, origin),
                REVIEWERS: setup.with_signer(reviewers, signer),
            }
            made, done = self._commit(branch, files, f"Add a passkey of {signer.name}")
            name = branch.remote_ref.removeprefix(_LOCAL)
            self.keeping.put(self._base, Enrolling(name, made), limits.REMEMBERED_SECONDS)
            commands = tuple(map(shlex.join, self._admitting(repository, branch)))
        left = f"It counts once that is signed, and merged into the server's {self._base}."
        return Admission(f"{done} {left}", commands)

    def _branch_to_enrol_on(self, repository: Repository, new_name: str) -> Branch:
        """Build on the last passkey that still waits, or two additions to the list would conflict.

        Only a commit that the server made is built on, since anyone may have pushed to its branch.
        """
        last = self.keeping.get(Enrolling, self._base)
        if last and (tip := self._branches(repository).get(last.name)):
            report = self._inspect(repository, tip.ref).report
            if report.changes and not any(j.verdict.rejected for j in report.changes):
                branch = Branch.of(repository, tip.ref, tip.commit)
                if branch and tip.commit == last.commit and not branch.checkout:
                    return branch
                return self._new_branch(repository, new_name, last.commit)
        return self._new_branch(repository, new_name, repository.commit(self._base))

    def _admitting(self, repository: Repository, branch: Branch) -> Iterator[tuple[str, ...]]:
        """Give the commands that sign an enrolment, and bring it as far as this clone can."""
        selection: tuple[str, ...] = "--base", self._base, "--head", branch.name
        if self._request.author:
            selection += "--author", self._request.author
        yield "skillgate", "sign", *selection, "--push" if self._pushes else "--commit"
        base = Branch.of(repository, self._base, "")
        if base and base.is_local:
            yield "skillgate", "check", *selection  # It may have been rejected, or lack a quorum.
            yield "git", "switch", base.name
            yield "git", "merge", "--no-edit", branch.name
        elif not self._pushes:
            yield "git", "push", self._remote, branch.name


def _as_fetched(repository: Repository, base: str) -> str:
    """Return the remote's copy of a local base, if it has one.

    No fetch moves a local branch, so it would go on listing a reviewer who has been removed.
    """
    branch = Branch.of(repository, base, "")
    if not (branch and branch.is_local and branch.remote):
        return base
    name = f"{branch.remote}/{branch.name}"
    status, _, _ = repository.attempt("show-ref", "--verify", f"refs/remotes/{name}")
    return name if status == 0 else base
