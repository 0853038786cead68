"""Two folders, archives or Git URLs. There is no policy here, and nothing to sign."""

from contextlib import ExitStack
from pathlib import Path

from skillgate.core.analyser import Analyser, reviewed
from skillgate.core.errors import SourceError
from skillgate.core.model import Judgement, PublisherRoot, Report, Verdict
from skillgate.core.rulebook import Rulebook
from skillgate.core.tree import Tree
from skillgate.repo.sources import remote
from skillgate.repo.sources.folder import FolderTree
from skillgate.scope.changes import compare, skill_files
from skillgate.scope.units import Scope

_NEXT_STEP = (
    "Nothing is signed here. If you accept every difference, install the new version: a gated "
    "repository or a guarded agent then asks for the signature. If not, keep the old one."
)
_DIFFERS = Verdict(False, ("The two sides differ. Review the change before you use it.",))


def compare_folders(
    old: str, new: str, analyser: Analyser, roots: tuple[PublisherRoot, ...] = ()
) -> Report:
    """Review every difference between two sides. Any difference is a hold."""
    with ExitStack() as stack:
        (old, before), (new, after) = open_source(old, stack), open_source(new, stack)
        # Git and a folder name the same content differently, so only the digests can tell.
        found = compare(before, after, Scope(everything=True)).changes
        changes = [change for change in found if change.before.digest != change.after.digest]
        rules = Rulebook(publisher_roots=roots)
        reviews = reviewed(analyser, changes, rules, lambda: skill_files(after))
    judgements = tuple(Judgement(observed, _DIFFERS) for observed in reviews)
    next_step = _NEXT_STEP if judgements else ""
    return Report(old, new, judgements, next_step=next_step)


def open_source(name: str, stack: ExitStack) -> tuple[str, Tree]:
    """Return what to call a folder, archive or Git URL, and its files."""
    if remote.is_url(name):
        return remote.open_folder(name, stack)
    if (path := Path(name)).is_dir():
        return str(path), FolderTree(path)
    if path.is_file():
        from skillgate.repo.sources.archive import open_archive

        return str(path), open_archive(path)
    raise SourceError(f"{path} is not a folder, an archive or a Git URL.", "Check the path.")
