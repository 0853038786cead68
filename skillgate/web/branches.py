"""A repository's inbox: its branches. A decision on one writes no file in a working tree."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from skillgate import api
from skillgate.core.approval import setup, store
from skillgate.core.approval.reviewers import Signer
from skillgate.core.errors import UsageError
from skillgate.core.layout import POLICY, REVIEWERS
from skillgate.core.model import File, Review, Unit
from skillgate.repo.branch import Branch
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.inspection import Inspection, Request
from skillgate.repo.sources import git, lineage
from skillgate.repo.sources.repository import Repository
from skillgate.web.inbox import Entry, GoneError, Inbox, Proposal

_FIELDS = ("refname", "objectname", "symref", "authorname", "committerdate:short", "subject")
_KEPT = 8  # branches whose reviews stay in memory
_LOCAL = "refs/heads/"


class _Tip(NamedTuple):
    ref: str
    commit: str
    about: str


class Branches(Inbox):
    def __init__(self, folder: Path, request: Request, pushes: bool) -> None:
        self._folder, self._request, self._pushes = folder, request, pushes
        self._is_selected = request.selector != git.Selector(request.selector.base)
        self._reviews = lru_cache(_KEPT)(lambda name, base: dict[str, Review]())
        with Repository(folder) as repository:
            self._base = git.open_base(repository, request.selector.base).name
            self._remotes = repository.line("remote").split()
            self.title = (repository.git_dir if repository.is_bare else repository.top).name
        if pushes and not self._remotes:
            raise UsageError("This repository has no remote to push to.", "Leave out --push.")

    def entries(self) -> list[Entry]:
        with Repository(self._folder) as repository:
            base = repository.commit(self._base)
            if self._is_selected:
                inspection = Inspection(repository, self._request, api.advisers())
                ids = (change.id for change in inspection.comparison.changes)
                version = " ".join((base, *ids, *inspection.comparison.approvals))
                return [Entry("selected", inspection.proposal.label, "", version)]
            return [
                Entry(name, name, tip.about, f"{base} {tip.commit}")
                for name, tip in self._branches(repository).items()
            ]

    def _branches(self, repository: Repository) -> dict[str, _Tip]:
        """Return the unmerged branches, the newest first.

        A local branch and its remote namesake are one entry, unless the local one lacks commits and
        the server cannot push.
        """
        remote = f"refs/remotes/{self._remote}/"
        listed = repository.line(
            "for-each-ref", "--sort=-committerdate", f"--no-merged={repository.commit(self._base)}",
            "--format=" + "%00".join(f"%({field})" for field in _FIELDS), _LOCAL, remote,
        )  # fmt: skip
        rows = (row.split("\0") for row in listed.split("\n") if row)
        tips = {
            ref: _Tip(ref, commit, f"{author}, {day}: {subject}")
            for ref, commit, alias, author, day, subject in rows
            if not alias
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
            elif self._pushes:
                found[name] = theirs
            else:  # No branch's name has a space in it.
                found |= {name: ours, f"{name} on {self._remote}": theirs}
        return found

    @property
    def _remote(self) -> str:
        return "origin" if "origin" in self._remotes or not self._remotes else self._remotes[0]

    def refresh(self) -> None:
        if self._pushes:
            Branch(self._folder, "", "", None, self._remote, "").fetch()

    @contextmanager
    def open(self, name: str, seen: Mapping[Unit, str]) -> Iterator[Proposal]:
        selector = replace(self._request.selector, base=self._base)
        with Repository(self._folder) as repository:
            if not self._is_selected:
                if not (tip := self._branches(repository).get(name)):
                    raise GoneError
                selector = replace(selector, head=tip.ref)
            request = replace(self._request, selector=selector)
            inspection = Inspection(repository, request, api.advisers())
            inspection.reviews = self._reviews(name, inspection.base.commit)
            desk, report = RepositoryDesk(inspection), inspection.report
            if seen:
                steps = inspection.steps({unit: {digest} for unit, digest in seen.items()})
                changes = (
                    replace(j, since_approval=steps.get(j.review.change.unit))
                    for j in report.changes
                )
                report = replace(report, changes=tuple(changes))
            after = report.after.removeprefix(_LOCAL).removeprefix("refs/remotes/")
            verdicts = ((case, case.judgement.verdict) for case in desk.cases())
            waiting = [
                case for case, verdict in verdicts if not (verdict.passed or verdict.rejected)
            ]
            if " " in name:  # only "NAME on REMOTE" has a space in it
                notice = "The local branch lacks these commits. To decide, update it or use --push."
                waiting, report = [], replace(report, notices=(notice, *report.notices))
            deliver = partial(self._deliver, inspection, desk)
            yield Proposal(desk, waiting, replace(report, after=after), deliver)

    def _deliver(self, inspection: Inspection, desk: RepositoryDesk) -> list[str]:
        repository, head = inspection.repository, inspection.request.selector.head
        tip = inspection.proposal.head
        branch = Branch.of(repository, head, tip) if head and tip else None
        if branch is None:
            for path, content in desk.files.items():
                store.write(repository.top, path, content)
            return [f"It is written to {min(desk.files)}, to be committed with the change."]
        if not (branch.is_local or self._pushes):
            branch = replace(branch, ref=branch.remote_ref, is_new=True)
        return [self._commit(branch, desk.files, "Record a review")]

    def _commit(self, branch: Branch, files: Mapping[str, bytes], message: str) -> str:
        pushes = self._pushes and branch.remote is not None
        branch.commit(starmap(File.of, files.items()), message, only_if_pushed=pushes)
        name = branch.remote_ref.removeprefix(_LOCAL)
        pushed = f"pushed to {branch.remote}" if pushes else "not pushed"
        return f"It is committed to the branch {name}, and {pushed}."

    def propose(self, signer: Signer, origin: str) -> str:
        with Repository(self._folder) as repository:
            base = git.open_base(repository, self._base)
            if base.tree.node(POLICY) is None:
                raise UsageError(f"{base.name} has no gate yet.", "Run `skillgate init` first.")
            policy, reviewers = (b"".join(base.tree.chunks(path)) for path in (POLICY, REVIEWERS))
            files = {
                POLICY: setup.with_origin(policy, origin),
                REVIEWERS: setup.with_signer(reviewers, signer),
            }
            ref = f"refs/heads/skillgate-enrol/{signer.key.code}"
            branch = Branch(repository.git_dir, ref, base.commit, None, self._remote, ref, True)
            done = self._commit(branch, files, f"Add a passkey of {signer.name}")
        return f"{done} It counts once that is signed, and merged into {self._base}."
