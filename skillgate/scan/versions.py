"""One change under the scanners: what each side holds, and what only the new side has."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from skillgate import limits
from skillgate.model import Change, File, FilePair, Gap, Severity, UnitType
from skillgate.reading.document import Document
from skillgate.reading.languages import languages_of
from skillgate.reading.sentences import Passage, passages
from skillgate.scan.checks import downloads, files, hard_rules, hidden, lookalikes
from skillgate.scan.checks.patterns import Searcher
from skillgate.scan.contents import Contents
from skillgate.scan.hits import Hit, introduced, unmatched
from skillgate.scan.scripts import Script, scripts_in
from skillgate.scan.secrets.detection import Secret

Scanner = Callable[[Sequence[Script]], tuple[list[Hit], list[Gap]]]

_CLOCK_EVERY = 32


@dataclass
class Outcome:
    hits: list[Hit] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def extend(self, other: "Outcome") -> None:
        self.hits += other.hits
        self.gaps += other.gaps


class Inspection:
    def __init__(self, change: Change) -> None:
        self.change = change
        # Removing a whole unit introduces nothing.
        pairs = [pair for pair in change.pairs if change.after.files and _reads_differently(pair)]
        self._old = Contents("before").read(pair.old for pair in pairs if pair.old)
        self._new = Contents("after").read(pair.new for pair in pairs if pair.new)
        old, new = list(scripts_in(self._old.documents)), list(scripts_in(self._new.documents))
        # A fence that is the same on both sides has nothing to tell.
        new, old = unmatched(new, old, _script_identity), unmatched(old, new, _script_identity)
        most = limits.SCAN_UNIT_SCRIPTS
        self.new_scripts, self.old_scripts = new[:most], old[:most] if new else []
        reason = "its unit has more scripts than semgrep and bandit read"
        self._new.gaps += [script.document.gap(reason) for script in new[most:]]

    @property
    def documents(self) -> list[Document]:
        return self._old.documents + self._new.documents

    @property
    def python_characters(self) -> int:
        return sum(len(script.code) for script in self.new_scripts if script.language == "python")

    def run(self, scanner: Scanner) -> Outcome:
        """The old scripts are scanned only if there is something for them to account for."""
        hits, gaps = scanner(self.new_scripts)
        return Outcome(introduced(scanner(self.old_scripts)[0], hits) if hits else [], gaps)

    def read_text(self, searcher: Searcher, secrets_in: Callable[[str], list[Secret]]) -> Outcome:
        if self.change.unit.type is UnitType.POLICY:
            from skillgate.scan.checks import policy_changes

            outcome = Outcome(list(policy_changes.inspect(self.change)))
        else:
            outcome = self._read_passages(searcher)
        if new := _observe(self._new, secrets_in):
            outcome.hits += introduced(_observe(self._old, secrets_in), new)
        outcome.gaps[:0] = self._new.gaps
        return outcome

    def read_packed(self) -> Outcome:
        if not self._new.nested:
            return Outcome()
        from skillgate.scan.checks import packed

        return Outcome(*packed.inspect(self._old.nested, self._new.nested))

    def _read_passages(self, searcher: Searcher) -> Outcome:
        outcome = Outcome()
        old, new = _passages(self._old, outcome.gaps), _passages(self._new, outcome.gaps)
        all_old, all_new = [p for doc in old for p in doc], [p for doc in new for p in doc]
        removed = unmatched(all_old, all_new, attrgetter("identity"))
        added = _not_moved(all_new, all_old)
        hits = [
            *self._new.in_order(searcher.search(_in_time(added, outcome.gaps))),
            *(h for doc in new for h in downloads.inspect(doc)),
        ]
        if hits:
            known = self._old.in_order(searcher.search(_in_time(removed, outcome.gaps)))
            outcome.hits += introduced(known + [h for d in old for h in downloads.inspect(d)], hits)
        if all_old:
            still_there = {passage.identity for passage in all_new}
            gone = [p for p in removed if p.identity not in still_there and not _is_licence(p)]
            outcome.hits += hard_rules.weakened(gone, added)
            outcome.hits += hard_rules.buried(all_old, all_new)
        return outcome


def _in_time(pending: list[Passage], gaps: list[Gap]) -> Iterator[Passage]:
    """The passages, from the shortest document up, until the time runs out."""
    deadline = time.process_time() + limits.PATTERN_SECONDS
    pending = sorted(pending, key=lambda passage: len(passage.document.text))
    for index, passage in enumerate(pending):
        if index % _CLOCK_EVERY == 0 and time.process_time() > deadline:
            documents = {rest.document for rest in pending[index:]}
            gaps += [document.gap("the text rules timed out") for document in documents]
            return
        yield passage


def _reads_differently(pair: FilePair) -> bool:
    """A new name alone can matter: notes.txt becomes a script as run.py."""
    old, new = pair.old, pair.new
    if old is None or new is None or not pair.same_content:
        return True
    return _nature(old) != _nature(new)


def _nature(file: File) -> tuple[object, ...]:
    name = file.name if file.name.startswith(".") else ""
    return file.mode.is_regular, languages_of(file.path), files.compiled_kind(file), name


def _script_identity(script: Script) -> tuple[str, str, bool]:
    return script.language, script.code, script.is_fragment


def _passages(contents: Contents, gaps: list[Gap]) -> list[list[Passage]]:
    """Those of each document. If there are too many, it is the longest that are cut short."""
    room, read = limits.SCAN_UNIT_PASSAGES, {}
    for document in sorted(contents.documents, key=lambda document: len(document.text)):
        rest = passages(document)
        read[document] = list(islice(rest, room))
        room -= len(read[document])
        if next(rest, None):
            gaps.append(document.gap("its unit has more sentences than the text rules read"))
    return [read[document] for document in contents.documents]


def _not_moved(new: list[Passage], old: list[Passage]) -> list[Passage]:
    """Of equal passages, those that stay in their file are the old ones."""

    def in_its_file(passage: Passage) -> tuple[object, ...]:
        return passage.document.path, passage.identity

    new, old = unmatched(new, old, in_its_file), unmatched(old, new, in_its_file)
    return unmatched(new, old, attrgetter("identity"))


def _is_licence(passage: Passage) -> bool:
    name = passage.document.path.rpartition("/")[2].lower()
    return name.startswith(("license", "licence", "changelog", "notice", "third_party"))


def _observe(contents: Contents, secrets_in: Callable[[str], list[Secret]]) -> list[Hit]:
    hits = list(contents.hits)
    for document in contents.documents:
        hits += hidden.inspect(document)
        hits += lookalikes.inspect(document)
        hits += files.inspect_git_settings(document)
        hits += _secrets(document, secrets_in(document.text))
    return hits


def _secrets(document: Document, secrets: list[Secret]) -> Iterator[Hit]:
    text, line, offset = document.text, 1, 0
    for previous, secret in zip((None, *secrets), secrets, strict=False):
        start = secret.start
        if secret.kind == "private key":
            if previous and "BEGIN" not in text[previous.end : start]:
                continue
            start = max(offset, text.rfind("BEGIN", 0, start))
        line, offset = line + text.count("\n", offset, start), start
        column = start - text.rfind("\n", max(0, start - 5000), start) - 1
        is_guess = secret.kind in ("credential", "password in a URL", "JSON Web Token")
        message = f"Holds what looks like a secret ({secret.kind})."
        severity = Severity.HIGH if is_guess else None
        yield Hit("committed-secret", message, document, line, secret.value, column, severity)
