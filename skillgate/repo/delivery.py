"""Taking a reviewer's approvals from the desk to the working tree, a branch and its remote."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from skillgate.core.approval import store
from skillgate.core.model import File
from skillgate.repo.desk import RepositoryDesk
from skillgate.repo.inspection import Inspection

if TYPE_CHECKING:
    from skillgate.repo.branch import Branch


@dataclass(frozen=True)
class Delivery:
    """The steps, in order. A reviewer may stop after any of them, and nothing is lost."""

    inspection: Inspection
    desk: RepositoryDesk

    def write(self) -> list[str]:
        """Write the desk's files to the working tree, and return their paths."""
        for path, content in self.desk.files.items():
            store.write(self.inspection.repository.top, path, content)
        return list(self.desk.files)

    def find_branch(self) -> "Branch | None":
        """Return the branch that the approvals belong on, or None if none can take them.

        It must hold the whole change, and no other working tree may have it checked out.
        """
        from skillgate.repo.branch import Branch  # GitPython is slow to load.

        repository, tip = self.inspection.repository, self.inspection.proposal.head
        is_merging = (repository.git_dir / "MERGE_HEAD").exists()
        if tip is None or self.desk.uncommitted or is_merging:
            return None
        revision = self.inspection.request.selector.head or "HEAD"
        if self.desk.ahead_of:
            revision, tip = "HEAD", repository.commit("HEAD")
        branch = Branch.of(repository, revision, tip)
        return branch if branch and branch.checkout in (None, repository.top) else None

    def commit(self, branch: "Branch") -> str:
        """Commit the approvals, and return the commit's id for `Branch.push`."""
        files = (File.of(path, content) for path, content in self.desk.files.items())
        return branch.commit(files, "Record a review")

    def remove_copies(self, branch: "Branch") -> None:
        """Remove what `write` left in another branch's working tree, where it would stop a pull."""
        if branch.checkout:
            return
        repository = self.inspection.repository
        tracked = repository.line("ls-files", "--", *self.desk.files).splitlines()
        for path in self.desk.files.keys() - set(tracked):
            (repository.top / path).unlink()
