"""Two folders or archives. There is no policy here, and nothing to sign."""

from pathlib import Path

from skillgate.errors import SourceError
from skillgate.gate.case import reviewed
from skillgate.hermes import write_approval
from skillgate.model import Judgement, Report, Verdict
from skillgate.rulebook import Rulebook
from skillgate.sources.changes import compare, skill_files
from skillgate.sources.folder import FolderTree
from skillgate.sources.tree import Tree
from skillgate.sources.units import Scope

_DIFFERS = Verdict(False, ("The two sides differ. Review the change before you use it.",))


def compare_folders(old: Path, new: Path, hermes_home: Path | None, profile: str | None) -> Report:
    before, after = _open(old), _open(new)
    changes = compare(before, after, Scope(everything=True)).changes
    reviews = reviewed(changes, Rulebook(), lambda: skill_files(after))
    setting = write_approval.check(hermes_home, profile)
    judgements = tuple(Judgement(observed, _DIFFERS) for observed in reviews)
    return Report(str(old), str(new), judgements, setting, setting.holds, setting.warnings)


def _open(path: Path) -> Tree:
    if path.is_dir():
        return FolderTree(path)
    if path.is_file():
        from skillgate.sources.archive import open_archive

        return open_archive(path)
    raise SourceError(f"{path} is neither a folder nor an archive.", "Check the path.")
