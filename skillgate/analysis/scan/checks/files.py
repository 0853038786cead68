"""What a file is, apart from what it says: a link, a submodule or a program."""

from collections.abc import Iterable, Iterator

from skillgate.analysis.reading.document import Document
from skillgate.analysis.scan.hits import Hit, shorten
from skillgate.analysis.scan.versions import Versions
from skillgate.core.layout import is_under
from skillgate.core.model import Change, File, FilePair, Gap, Mode, Severity, UnitType
from skillgate.core.pins import destination, leaves_the_tree


def check(versions: Versions) -> Iterable[Hit | Gap]:
    change = versions.change
    for pair in change.pairs:
        new = pair.new
        if new is None or change.alias_of:
            continue
        is_same = pair.same_content and pair.old is not None and pair.old.mode is new.mode
        if new.mode is Mode.LINK:
            yield from _link(change, pair, new, is_same)
        elif new.mode is Mode.SUBMODULE and not is_same:
            yield _hit("submodule", _submodule(pair.old, new), new)
        elif new.mode is Mode.EXECUTABLE and (pair.old is None or pair.old.mode is not new.mode):
            if pair.old:
                yield _hit("new-executable", "Makes a file executable.", new, Severity.MEDIUM)
            else:
                yield _hit("new-executable", "Has an executable file.", new)


def _hit(rule: str, message: str, file: File, severity: Severity | None = None) -> Hit:
    text = "" if file.mode.is_regular else file.text or ""
    return Hit(rule, message, Document(file.path, text), 1, file.path, 0, severity)


def _link(change: Change, pair: FilePair, new: File, is_same: bool) -> Iterator[Hit]:
    target, reached = new.text or "", destination(new)
    if is_same and pair.old and destination(pair.old) == reached:
        return
    is_one_file = change.unit.type is UnitType.SUPPORT and change.unit.path == new.path
    if leaves_the_tree(new):
        message = f"Links to {shorten(target)}, which may lie outside the repository."
        yield _hit("link-leaves-unit", message, new)
    elif is_one_file or not is_under(reached, change.after.root):
        message = f"Links to {shorten(reached)}, which this signature does not cover."
        yield _hit("link-leaves-unit", message, new, Severity.MEDIUM)


def _submodule(old: File | None, new: File) -> str:
    commit = (new.text or "")[:12]
    if old and old.mode is Mode.SUBMODULE:
        return (
            f"Moves a submodule from {(old.text or '')[:12]} to {commit}. Its files are not shown."
        )
    return f"Has a submodule at {commit}. Its files are not shown."
