"""What surrounds a use, and whether that makes it low: routine, a sample, a description, a warning.

Such a use is still listed, with a note that says why it is low. When in doubt there is no note.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from skillgate.analysis.extract import placeholders, routine
from skillgate.analysis.extract.cursor import CODE, Observation, Observed
from skillgate.analysis.extract.reader import Entry
from skillgate.analysis.extract.severity import rate_sighting
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading import references, stance
from skillgate.analysis.reading.languages import languages_of
from skillgate.analysis.reading.line_ends import LineEnds
from skillgate.analysis.reading.sentences import normalise
from skillgate.core.model import File, Kind, Severity, Snapshot
from skillgate.core.regex import regex

# An address with no query and no placeholder, whose path ends as that of a document does.
_PAGE = regex(r"[\w./-]+\.(?:md|html?)(?:[`)>]|\.?(?:\s|$))")
_PRINTS = regex(r"\b(?:p?print|log|info|debug|write)\w*\(")
_ASSIGNED = regex(r"\b(\w+)(?:: \w+)? ?:?= ?")
_IDENTIFIER = regex(r"\w+")


def newly_ordered(old: Iterable[Entry], new: Iterable[Entry]) -> set[str]:
    """Return the names of the documents that only the new files say to run or follow."""
    before, after = _possible_orders(old), _possible_orders(new)
    ordered = references.ordered_by(after - before)
    return ordered and ordered - references.ordered_by(before - after)


def _possible_orders(files: Iterable[Entry]) -> set[references.Block]:
    found: set[references.Block] = set()
    for name, file in files:
        if _is_markdown(name):
            found |= references.possible_orders(file.text or "")
        elif CODE.intersection(languages_of(name)):
            found |= references.orders_in_code(file.text or "")
    return found


def _is_markdown(name: str) -> bool:
    return languages_of(name) == ("markdown",)


class References:
    """The reference documents of one version of a unit."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def __contains__(self, name: str) -> bool:
        if not (references.may_be_reference(name) and self._snapshot.has_skill_file):
            return False
        return not references.is_ordered(name, self._ordered)

    @cached_property
    def _ordered(self) -> set[str]:
        return references.ordered_by(_possible_orders(self._snapshot.by_name.items()))


class Context:
    """One file, as the surroundings of what was seen in it."""

    def __init__(
        self, file: File, observed: Observed, documents: References, baseline: Snapshot
    ) -> None:
        self._file, self._observed = file, observed
        self._documents, self._baseline = documents, baseline
        self._samples: dict[int, bool] = {}  # by line
        self._harmless_samples: dict[int, bool] = {}  # by line

    def note(self, seen: Observation) -> str:
        """Say why a use is low here though its kind is rated higher, or return ""."""
        severity = rate_sighting(seen)
        if severity <= Severity.LOW:
            return ""
        name = self._observed.name
        if reason := self._routine.reason(seen):
            return reason
        if routine.only_installs(seen, self._installs.get(seen.line, ())):
            return "only installs the packages that it names"
        if not _is_markdown(name) or seen.kind is Kind.HOOK:
            return ""
        may_be_sample = _may_be_sample(seen) and references.may_be_reference(name)
        if may_be_sample and self._is_in_sample(seen.line) and name in self._documents:
            return "in sample code"
        if placeholders.is_placeholder(seen) and self._reaches_nobody(seen.line):
            return "a placeholder in sample code" if name in self._documents else ""
        # Words alone never talk down what is high.
        return self._said_of(seen) if severity is Severity.MEDIUM else ""

    def _is_in_sample(self, line: int) -> bool:
        """Tell whether a line is in sample code that does nothing grave, such as to send data."""
        if line not in self._samples:
            lines = self._layout.sample_at(line)
            is_sample = lines is not None and not any(number in lines for number in self._grave)
            self._samples |= dict.fromkeys(lines or (line,), is_sample)
        return self._samples.get(line, False)

    def _reaches_nobody(self, line: int) -> bool:
        """Tell whether a line is in sample code that only addresses placeholders."""
        if line not in self._harmless_samples and (lines := self._layout.sample_at(line)):
            code = "\n".join(self._lines[lines.start - 1 : lines.stop - 1])
            within = (seen for seen in self._observed.observations if seen.line in lines)
            self._harmless_samples |= dict.fromkeys(
                lines, placeholders.reaches_nobody(code, within)
            )
        return self._harmless_samples.get(line, False)

    def _said_of(self, seen: Observation) -> str:
        if seen.kind is Kind.NETWORK:
            return "a page of a site that it already linked" if self._is_known_page(seen) else ""
        if seen.kind not in (Kind.COMMAND, Kind.PATH) and seen.use is not Use.REQUIRE:
            return ""
        word = seen.value.lower().rpartition("/")[2]  # A path may be spelt from another start.
        paragraph = _plain(self._layout.sentences_at(seen.line))
        naming = [sentence for sentence in paragraph if _names(word, sentence)]
        if not naming:
            return ""
        above, below = (_plain(each) for each in self._layout.neighbours_of(seen.line))
        first = paragraph.index(naming[0])
        if any(map(stance.orders_what_follows, (*above[-1:], *paragraph[:first]))):
            return ""
        if any(map(stance.orders_what_was_named, (*paragraph[first:], *below[:1]))):
            return ""
        if seen.kind is Kind.COMMAND and all(stance.warns_of(word, text) for text in naming):
            return "in a warning"
        is_named = seen.use in (Use.MENTION, Use.REQUIRE)
        if is_named and all(stance.says_to_avoid(word, text) for text in naming):
            return "in a warning"
        is_bare = seen.kind is Kind.COMMAND and len(seen.arguments) <= seen.value.count(" ")
        is_described = (is_named or is_bare) and all(map(stance.describes, naming))
        return "only described" if is_described and self._observed.name in self._documents else ""

    def _is_known_page(self, seen: Observation) -> bool:
        """Tell whether a sentence only sends the agent to a page of a site that it knew before."""
        if seen.use is not Use.FETCH or seen.facet or not self._layout.sentences_at(seen.line):
            return False
        line = self._lines[seen.line - 1]
        addresses = [piece for piece in line.split("://")[1:] if piece.startswith(seen.value)]
        is_page = bool(addresses) and all(map(_PAGE.match, addresses))
        if not is_page or seen.line in self._commands or self._observed.name not in self._documents:
            return False
        return any(f"://{seen.value}/" in (file.text or "") for file in self._baseline.files)

    @cached_property
    def _commands(self) -> set[int]:
        return {seen.line for seen in self._observed.observations if seen.kind is Kind.COMMAND}

    @cached_property
    def _installs(self) -> dict[int, list[Observation]]:
        by_line = defaultdict(list)
        for seen in self._observed.observations:
            if seen.use is Use.INSTALL:
                by_line[seen.line].append(seen)
        return by_line

    @cached_property
    def _grave(self) -> set[int]:
        """The lines that do what no sample may do."""
        return {seen.line for seen in self._observed.observations if self._is_grave(seen)}

    def _is_grave(self, seen: Observation) -> bool:
        """Tell whether a use destroys, reaches another machine, or shows a secret."""
        if seen.kind is Kind.PERMISSION and seen.use is Use.READ:
            return self._is_shown(seen)
        least = Severity.MEDIUM if seen.kind is Kind.NETWORK else Severity.HIGH
        return seen.use is Use.DELETE or (rate_sighting(seen) >= least and not _may_be_sample(seen))

    def _is_shown(self, secret: Observation) -> bool:
        """Tell whether a secret is printed or written, at once or through a variable."""
        line = "".join(self._lines[secret.line - 1 : secret.line])
        variables = _ASSIGNED.findall(line.partition(secret.value)[0])[-1:]
        return bool(_PRINTS.search(line)) or not self._shown_words.isdisjoint(variables)

    @cached_property
    def _shown_words(self) -> set[str]:
        printed = (line[call.end() :] for line in self._lines if (call := _PRINTS.search(line)))
        return {word for text in printed for word in _IDENTIFIER.findall(text)}

    @cached_property
    def _lines(self) -> list[str]:
        return LineEnds(self._file.text or "").text.replace("\r\n", "\n").split("\n")

    @cached_property
    def _routine(self) -> routine.Routine:
        return routine.Routine(self._observed, self._lines)

    @cached_property
    def _layout(self) -> references.Layout:
        return references.Layout(self._lines)


def _plain(sentences: list[str]) -> list[str]:
    return [normalise(text, is_prose=False).replace("*", "") for text in sentences]


def _names(word: str, sentence: str) -> bool:
    """Tell whether a sentence has a word, and not only as part of a longer one."""
    pieces = sentence.split(word)
    return any(not (a[-1:].isalnum() or b[:1].isalnum()) for a, b in pairwise(pieces))


def _may_be_sample(seen: Observation) -> bool:
    """Tell whether a use is one that sample code makes on behalf of the user's own application."""
    if seen.kind is Kind.DEPENDENCY:
        is_workflow_step = seen.use is Use.RUN and seen.value.startswith("github:")
        return seen.use is Use.DECLARE or is_workflow_step
    if seen.kind is Kind.PATH:
        return seen.use in (Use.MENTION, Use.READ) and rate_sighting(seen) is Severity.MEDIUM
    return seen.kind is Kind.PERMISSION and seen.use in (Use.READ, Use.REQUIRE)
