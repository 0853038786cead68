"""One change: which of its files to read, and what they add up to."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from skillgate.analysis.extract import delta
from skillgate.analysis.extract.clues import clues_of, may_hold
from skillgate.analysis.extract.context import Context, References, newly_ordered
from skillgate.analysis.extract.cursor import Observed
from skillgate.analysis.extract.delta import Inventory, Key, Sighting
from skillgate.analysis.extract.kinds.commands import is_known
from skillgate.analysis.extract.kinds.packages import python_distribution
from skillgate.analysis.extract.knowledge import program_name, words
from skillgate.analysis.extract.reader import Entry, Reader
from skillgate.analysis.extract.sending import implied_sends
from skillgate.analysis.extract.severity import holds_secrets
from skillgate.analysis.extract.subagents import note_inherited_tools
from skillgate.analysis.extract.uses import Use
from skillgate.analysis.reading.languages import languages_of
from skillgate.analysis.reading.references import is_ordered, may_be_reference
from skillgate.core.model import RUN_TIME, Capability, Change, Gap, Kind, Mode, Snapshot
from skillgate.core.regex import regex

_DECORATED = regex(
    r"(?<=^pypi:)python-|-(?:python|py|binary|headless|cpu|gpu|lang|sdk|cu\w*\d+x?)$"
)
_ONLY_SETTINGS = regex(r"activate|os-release|env\b|\.conf|rc$|profile$")
_VAGUE = ((Kind.COMMAND, Use.RUN), (Kind.PATH, Use.MENTION), (Kind.DEPENDENCY, Use.IMPORT))


def changed_files(change: Change) -> list[Entry]:
    return _differing(change.baseline, change.after) + _differing(change.after, change.baseline)


def gaps_of(change: Change, reader: Reader) -> Iterator[Gap]:
    for name, file in _differing(change.after, change.baseline):
        observed = reader.read(name, file)
        yield from (Gap(file.path, reason, observed.inert) for reason in observed.gaps)


def unit_capabilities(
    change: Change, reader: Reader, *, by_owner: bool = False
) -> Iterator[Capability]:
    ordered = _to_read_again(change)
    old, new = (
        _Side(change.baseline, change.after, reader, ordered, change.baseline),
        _Side(change.after, change.baseline, reader, ordered, change.baseline),
    )
    before, after = Inventory(old.sightings(old.changed)), Inventory(new.sightings(new.changed))
    _keep_executable_bits(change, before)
    note_inherited_tools(change, before, after)
    gained = {key for key in after if after.beyond(before, key)}
    gone = {key for key in before if key not in after}
    # The vaguest uses say nothing once a more exact one is known: `git`, beside `git log`.
    vague = {key for key, usage in {**before, **after}.items() if (key[0], usage.use) in _VAGUE}
    implied = vague & {wider for key in (*before, *after) for wider in _implied(key)}
    gained = {
        key for key in gained - implied if key in before or before.keys().isdisjoint(_same(key))
    }
    gone = {key for key in gone - implied if after.keys().isdisjoint(_same(key))}
    if new.unchanged:  # Any of them may have some other unknown target, and no word would show it.
        gone = {key for key in gone if key[1] != RUN_TIME}
    # Unchanged files matter only if they already have what the changed ones gained or lost.
    clues = {key: clues_of(key) for key in gained | gone}
    for name, file in new.unchanged:
        if (gained or gone) and may_hold(file, [clues[key] for key in gained | gone]):
            found = Inventory(old.sightings([(name, file)]))
            implied = vague & {wider for key in found for wider in _implied(key)}
            for key in found.keys() & gained:
                for sighting in found[key].sightings:
                    before[key].add(*sighting)
                if not after.beyond(before, key):
                    gained.remove(key)
            gained, gone = gained - implied, gone - implied - found.keys()
    return delta.capabilities(before, after, sorted(gained), sorted(gone), by_owner=by_owner)


def _to_read_again(change: Change) -> list[str]:
    """List the untouched reference documents that the change says to run or follow."""
    old, new = _differing(change.baseline, change.after), _differing(change.after, change.baseline)
    untouched = change.after.by_name.keys() - dict(new).keys()
    if not (documents := sorted(filter(may_be_reference, untouched))):
        return []
    ordered = newly_ordered(old, new)
    return [name for name in documents if is_ordered(name, ordered)]


def _implied(key: Key) -> Iterator[Key]:
    """List the vaguer capabilities that this one implies.

    They are the program of a subcommand, the folders above a path, and a distribution's module.
    """
    kind, value = key
    if kind is Kind.COMMAND and value != RUN_TIME and " " in value:
        yield kind, value.partition(" ")[0]
    elif kind is Kind.PATH:
        slashes = [index for index, character in enumerate(value) if character == "/"]
        folders = (value[:slash] for slash in slashes)
        yield from ((kind, folder) for folder in folders if not holds_secrets(folder))
        yield from ((kind, value[slash + 1 :]) for slash in slashes)  # `.netrc`, of ~/.netrc
    elif kind is Kind.DEPENDENCY and value.startswith("go:"):
        yield from ((kind, value[:index]) for index, mark in enumerate(value) if mark == "/")
    elif kind is Kind.DEPENDENCY and (module := _DECORATED.sub("", value)) != value:
        yield kind, module


def _same(key: Key) -> Iterator[Key]:
    """List the capabilities that this one only repeats, as `pip3 install` does `pip install`."""
    kind, value = key
    if kind is Kind.COMMAND:
        program, space, subcommand = value.partition(" ")
        if (name := program_name(program)) in ("python", "pip"):
            yield from ((kind, name + version + space + subcommand) for version in ("", "3"))
    elif kind is Kind.PATH and value.startswith("/tmp/"):
        yield kind, "/".join(value.split("/")[:3])


class _Side:
    def __init__(
        self,
        snapshot: Snapshot,
        other: Snapshot,
        reader: Reader,
        reread: list[str],
        baseline: Snapshot,
    ) -> None:
        self._snapshot, self._reader = snapshot, reader
        self._is_function = cache(self._is_defined_by_a_script)
        self._references, self._baseline = References(snapshot), baseline
        self.changed = _differing(snapshot, other)
        self.changed += [(name, snapshot.by_name[name]) for name in reread]
        changed = dict(self.changed)
        self.unchanged = [entry for entry in snapshot.by_name.items() if entry[0] not in changed]

    def sightings(self, entries: Iterable[Entry]) -> Iterator[Sighting]:
        """Give what the files use, without what the unit itself supplies."""
        for name, file in entries:
            observed = self._reader.read(name, file)
            context = Context(file, observed, self._references, self._baseline)
            for seen in (*observed.observations, *implied_sends(file, observed)):
                if seen.use is Use.IMPORT and seen.value in self._modules:
                    continue
                if seen.kind is not Kind.COMMAND or not self._supplies(seen.value, observed):
                    note = context.note(seen)
                    yield file, seen._replace(note=note) if note else seen

    def _supplies(self, command: str, observed: Observed) -> bool:
        # A file or function named `curl` must not hide the real one.
        if is_known(command.partition(" ")[0]):
            return False
        if observed.sourced and _is_named_as_function(command):
            unread = observed.sourced - self._file_names
            if not all(map(_ONLY_SETTINGS.search, unread)):
                return True
        is_own = command in observed.functions or command in self._file_names
        return is_own or self._is_function(command)

    @cached_property
    def _file_names(self) -> set[str]:
        names = {file.name for file in self._snapshot.files}
        return names | {name.removesuffix(".py").removesuffix(".sh") for name in names}

    @cached_property
    def _modules(self) -> set[str]:
        names = (name for name in self._snapshot.by_name if name.endswith(".py"))
        parts = {part for name in names for part in name.removesuffix(".py").split("/")}
        return set(map(python_distribution, parts))

    def _is_defined_by_a_script(self, command: str) -> bool:
        name = command.lower()
        naming = (entry for entry, text in self._scripts.items() if name in text)
        return any(command in self._reader.read(*entry).functions for entry in naming)

    @cached_property
    def _scripts(self) -> dict[Entry, str]:
        """The scripts that can define a command, each with its text in lower case."""
        texts = ((name, file, file.text or "") for name, file in self._snapshot.by_name.items())
        return {
            (name, file): text.lower()
            for name, file, text in texts
            if {"shell", "powershell"} & {*languages_of(name, text)}
        }


def _is_named_as_function(command: str) -> bool:
    return "_" in command or command in words("programs.usual_functions")


def _differing(snapshot: Snapshot, other: Snapshot) -> list[Entry]:
    return [
        (name, file)
        for name, file in snapshot.by_name.items()
        if not (twin := other.by_name.get(name))
        or (twin.sha256, twin.mode) != (file.sha256, file.mode)
    ]


def _keep_executable_bits(change: Change, before: Inventory) -> None:
    """Move a renamed script's executable bit to its new name, so it is not new."""
    for pair in change.pairs:
        if pair.old and pair.new and pair.old.mode is pair.new.mode is Mode.EXECUTABLE:
            old = Kind.PERMISSION, change.baseline.relative(pair.old.path)
            if old in before:
                before[Kind.PERMISSION, change.after.relative(pair.new.path)] = before.pop(old)
