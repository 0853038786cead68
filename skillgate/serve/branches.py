"""A repository's inbox: its branches. Nothing here writes a file in a working tree of theirs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path

from skillgate.approval import setup, store
from skillgate.approval.reviewers import Signer
from skillgate.errors import UsageError
from skillgate.gate.branch import Branch
from skillgate.gate.desk import RepositoryDesk
from skillgate.gate.repository import Inspection, Request
from skillgate.layout import POLICY, REVIEWERS
from skillgate.model import File, Review, Unit
from skillgate.serve.inbox import Entry, Inbox, Proposal
from skillgate.sources import git, lineage
from skillgate.sources.repository import Repository

_FIELDS = ("refname", "objectname", "symref", "authorname", "committerdate:short", "subject")
_KEPT = 8  # branches whose reviews stay in memory
_SELECTED = "selected"


class Branches(Inbox):
    def __init__(self, folder: Path, request: Request, pushes: bool) -> None:
        self._folder, self._request, self._pushes = folder, request, pushes
        self._reviews = lru_cache(_KEPT)(lambda name, base: dict[str, Review]())
        with Repository(folder) as repository:
            self._base = git.open_base(repository, request.selector.base).name
            self._remotes = repository.line("remote").split()
            self.title = (repository.git_dir if repository.is_bare else repository.top).name
        if pushes and not self._remotes:
            raise UsageError("This repository has no remote to push to.", "Leave out --push.")

    def entries(self) -> list[Entry]:
        selector = self._request.selector
        with Repository(self._folder) as repository:
            base = repository.commit(self._base)
            if selector.head or selector.staged or selector.patch:
                inspection = Inspection(repository, self._request)
                ids = (change.id for change in inspection.comparison.changes)
                version = " ".join((base, *ids, *inspection.comparison.approvals))
                return [Entry(_SELECTED, inspection.proposal.label, "", version)]
            return [
                Entry(ref, name, about, f"{base} {tip}")
                for name, (ref, tip, about) in self._branches(repository, base).items()
            ]

    def _branches(self, repository: Repository, base: str) -> dict[str, tuple[str, str, str]]:
        """The newest first. Of a local and a remote one of the same name, it is the later."""
        listed = repository.line(
            "for-each-ref", "--sort=-committerdate", f"--no-merged={base}",
            "--format=" + "%00".join(f"%({field})" for field in _FIELDS),
            "refs/heads", *(f"refs/remotes/{self._remote}",) * bool(self._remotes),
        )  # fmt: skip
        found: dict[str, tuple[str, str, str]] = {}
        for ref, tip, alias, author, day, subject in (
            r.split("\0") for r in listed.split("\n") if r
        ):
            name = ref.removeprefix("refs/heads/").removeprefix(f"refs/remotes/{self._remote}/")
            if name in found:
                ours, theirs = sorted([(ref, tip), found[name][:2]])
                is_ahead = not self._pushes or lineage.descends(repository, ours[1], theirs[1])
                if (ours if is_ahead else theirs)[0] != ref:
                    continue
            if not alias:
                found[name] = ref, tip, f"{author}, {day}: {subject}"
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
        if name != _SELECTED:
            selector = replace(selector, head=name)
        with Repository(self._folder) as repository:
            inspection = Inspection(repository, replace(self._request, selector=selector))
            inspection.reviews = self._reviews(name, inspection.base.commit)
            desk, report = RepositoryDesk(inspection), inspection.report
            if seen:
                steps = inspection.steps({unit: {digest} for unit, digest in seen.items()})
                changes = (
                    replace(j, since_approval=steps.get(j.review.change.unit))
                    for j in report.changes
                )
                report = replace(report, changes=tuple(changes))
            after = report.after.removeprefix("refs/heads/").removeprefix("refs/remotes/")
            verdicts = ((case, case.judgement.verdict) for case in desk.cases())
            waiting = [case for case, it in verdicts if not (it.passed or it.rejected)]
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
        made = branch.commit(starmap(File.of, files.items()), message)
        name = branch.remote_ref.removeprefix("refs/heads/")
        if not (self._pushes and branch.remote):
            return f"It is committed to the branch {name}, and not pushed."
        branch.push(made)
        return f"It is committed to the branch {name}, and pushed to {branch.remote}."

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
