"""What a check is given: the old and the new version of the files that a change edits."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import islice
from operator import attrgetter

from skillgate.analysis.reading.document import Document
from skillgate.analysis.reading.languages import languages_of
from skillgate.analysis.reading.sentences import Passage, passages
from skillgate.analysis.scan.contents import Contents, compiled_kind
from skillgate.analysis.scan.custom import CustomRules
from skillgate.analysis.scan.hits import Hit, introduced, unmatched
from skillgate.analysis.scan.scripts import scripts_in
from skillgate.analysis.scan.searcher import Searcher, builtin_patterns
from skillgate.analysis.scan.secrets.detection import find_secrets
from skillgate.analysis.scan.tools.semgrep import Semgrep
from skillgate.core import limits
from skillgate.core.model import Change, File, FilePair, Gap, UnitType

_SCRIPT = attrgetter("language", "code", "is_fragment")
_WORDING, _IN_FILE = attrgetter("identity"), attrgetter("document.path", "identity")


class Batch:
    """What the changes that are scanned together share."""

    def __init__(self, custom: CustomRules, neighbours: Callable[[], Iterable[File]]) -> None:
        self.neighbours = neighbours
        self._custom = custom
        self.secrets_in = cache(find_secrets)
        self.semgrep = Semgrep(custom.semgrep)

    @cached_property
    def searcher(self) -> Searcher:
        """It is slow to make, so that is left to the process that searches."""
        return Searcher((*builtin_patterns(), *self._custom.patterns))


class Versions:
    def __init__(self, change: Change, batch: Batch) -> None:
        self.change, self.batch = change, batch
        # Removing a whole unit introduces nothing.
        pairs = [pair for pair in change.pairs if change.after.files and _reads_differently(pair)]
        self.old = Contents("before").read(pair.old for pair in pairs if pair.old)
        self.new = Contents("after").read(pair.new for pair in pairs if pair.new)
        self.gaps = self.new.gaps
        old, new = list(scripts_in(self.old.documents)), list(scripts_in(self.new.documents))
        # A fence that is the same on both sides has nothing to tell.
        new, old = unmatched(new, old, _SCRIPT), unmatched(old, new, _SCRIPT)
        most = limits.SCAN_UNIT_SCRIPTS
        self.new_scripts, self.old_scripts = new[:most], old[:most] if new else []
        reason = "its unit has more scripts than semgrep and bandit read"
        self.gaps += [script.document.gap(reason) for script in new[most:]]

    def in_documents(self, look: Callable[[Document], Iterable[Hit]]) -> list[Hit | Gap]:
        """Run `look` on both versions' documents, and return what only the new one has."""
        return introduced(
            (hit for document in self.old.documents for hit in look(document)),
            (hit for document in self.new.documents for hit in look(document)),
        )

    @cached_property
    def old_passages(self) -> list[Passage]:
        return self._passages(self.old)

    @cached_property
    def new_passages(self) -> list[Passage]:
        return self._passages(self.new)

    @cached_property
    def removed(self) -> list[Passage]:
        return unmatched(self.old_passages, self.new_passages, _WORDING)

    @cached_property
    def added(self) -> list[Passage]:
        """The passages that are new. Of equal ones, those that stay in their file count as old."""
        new, old = self.new_passages, self.old_passages
        return unmatched(unmatched(new, old, _IN_FILE), unmatched(old, new, _IN_FILE), _WORDING)

    def forget_passages(self) -> None:
        """Free the passages, which take ten times the memory of their text."""
        for name in ("old_passages", "new_passages", "removed", "added"):
            vars(self).pop(name, None)

    def _passages(self, contents: Contents) -> list[Passage]:
        """Split documents into passages. If there are too many, the longest are cut short."""
        if self.change.unit.type is UnitType.POLICY:  # It names commands in order to deny them.
            return []
        room, read = limits.SCAN_UNIT_PASSAGES, {}
        for document in sorted(contents.documents, key=lambda document: len(document.text)):
            rest = passages(document)
            read[document] = list(islice(rest, room))
            room -= len(read[document])
            if next(rest, None):
                self.gaps.append(
                    document.gap("its unit has more sentences than the text rules read")
                )
        return [passage for document in contents.documents for passage in read[document]]


def _reads_differently(pair: FilePair) -> bool:
    """Whether a file needs scanning. A rename can be enough, as of notes.txt to run.py."""
    old, new = pair.old, pair.new
    if old is None or new is None or not pair.same_content:
        return True
    return _nature(old) != _nature(new)


def _nature(file: File) -> tuple[object, ...]:
    name = file.name if file.name.startswith(".") else ""
    return file.mode.is_regular, languages_of(file.path), compiled_kind(file), name
