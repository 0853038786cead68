"""Finding the standing instructions among what is written to memory."""

import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cache
from pathlib import Path

from skillgate.agents.disk import checkouts
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import entries, files
from skillgate.agents.enforce.memory.entries import Entry
from skillgate.agents.ledger.records import Held
from skillgate.core.files import real
from skillgate.core.text import count, some

# Says whether an entry has to be reviewed. It is handed in, since it needs the analysis.
MemoryCheck = Callable[[str], bool]


class Author(Enum):
    """Who is taken to have written what is new in the memory."""

    AGENT = auto()
    OTHER = auto()  # a person, Git or a program, at a time when no call ran
    UNDECIDED = auto()  # A call still runs, and its end will settle this.


class Screen:
    def __init__(self, gate: Gate, needs_review: MemoryCheck, origin: str, session: str) -> None:
        self._gate, self._memory = gate, gate.home.memory
        self._needs_review = cache(needs_review)
        self._origin, self._session = origin, session

    def hold_from(
        self, file: Path, text: str, known: Collection[str], earlier: str = ""
    ) -> tuple[list[Held], str]:
        """Hold the instructions that are new in a file's text, and return the text without them.

        `earlier` is the text that this one would replace, if that is still on disk.
        """
        pieces = self._memory.pieces(text)
        is_new = [files.tag(piece) not in known for piece in pieces]
        # Where the call has run, what it left of the earlier text is all that there is to replace.
        before = [piece for piece in pieces if files.tag(piece) in known]
        before = self._memory.pieces(earlier) if earlier else before
        held: list[Held] = []
        taken: set[int] = set()
        for span in self._instructions(file, pieces, is_new):
            entry, replaced = self._entry(file, pieces, span), _replaced_by(span, before, pieces)
            held.append(entries.hold(self._gate, entry, self._origin, self._session, replaced))
            taken.update(number for number in span if is_new[number])
        kept = (piece for number, piece in enumerate(pieces) if number not in taken)
        return held, self._memory.delimiter.join(kept)

    def _instructions(self, file: Path, pieces: list[str], is_new: list[bool]) -> list[range]:
        """Find the new entries to hold. One that continues a line is judged and held with it."""
        found: list[range] = []
        for new in self._memory.entries(pieces, is_new):
            whole = range(self._memory.lead_in(pieces, new.start), new.stop)
            texts = {self._entry(file, pieces, span) for span in (new, whole)}
            if any(entries.is_signed(self._gate, entry) for entry in texts):
                continue
            if any(self._needs_review(entry.text) for entry in texts):
                while found and found[-1].stop > whole.start:
                    whole = range(min(found.pop().start, whole.start), whole.stop)
                found.append(whole)
        return found

    def _entry(self, file: Path, pieces: list[str], span: range) -> Entry:
        return Entry(file, self._memory.delimiter.join(pieces[span.start : span.stop]))

    def before_write(self, texts: Iterable[tuple[Path, str]]) -> str | None:
        """Return why a call that would put these texts in these files must not run."""
        held, holding = [], []
        for file, text in texts:
            earlier = files.read(file)
            known = set(files.tags(self._gate, earlier))
            if found := self.hold_from(file, text.replace("\r\n", "\n"), known, earlier)[0]:
                held += found
                holding.append(file)
        if not held:
            return None
        rest = "Nothing else in this call was saved: make its other changes in a separate call."
        if not all(files.is_inside(self._gate, file) for file in holding):
            rest += " The file lies outside the memory folder, so write it again once approved."
        return f"{outcome(self._gate, held)} {rest}".strip()

    def sweep(self, author: Author) -> list[Held]:
        """Hold the instructions that are new on disk, and log the other additions.

        Only the agent's own are taken out. The rest stay, and stop each turn instead.
        """
        gate, records, held = self._gate, self._gate.records, []
        files.adopt(gate)
        in_place, found_lines = {}, {}
        remembered = files.known_in_checkouts(gate)
        for file in self._memory.files():
            name, known = gate.home.name(file), files.known_in(gate, file)
            if author is Author.AGENT:
                held += self._take_out(file, known | self._not_the_agents(file, known))
            text = files.read(file)
            is_runtimes = author is Author.OTHER and self._memory.is_working_file(file)
            staying, rest = ([], text) if is_runtimes else self.hold_from(file, text, known)
            held += staying
            passed = set(files.tags(gate, rest))
            remembered[name] = sorted(passed.union(remembered.get(name, ())))
            if added := len(passed - known):
                records.record("remembered", name, note=count(added, "addition"))
            if staying:
                in_place[name] = [each.id for each in staying]
                lines = set(files.tags(gate, text)) - passed
                if author is not Author.OTHER:
                    lines &= set(records.found_in_memory.get(name, ()))
                found_lines[name] = sorted(lines)
        self._withdraw_gone(held)
        records.remembered, records.entries_in_place = remembered, in_place
        records.found_in_memory = found_lines
        return held

    def set_aside(self, file: Path) -> list[Held]:
        """Take every unsigned instruction out of a file, for its owner. Each stays as a draft."""
        records, name = self._gate.records, self._gate.home.name(file)
        if held := self._take_out(file, files.known_in(self._gate, file)):
            in_place = records.entries_in_place.items()
            records.entries_in_place = {other: ids for other, ids in in_place if other != name}
        return held

    def has_unsigned(self, file: Path) -> bool:
        """Whether a file has an instruction that nobody has signed. This changes nothing."""
        pieces, known = self._memory.pieces(files.read(file)), files.known_in(self._gate, file)
        return bool(self._instructions(file, pieces, [files.tag(p) not in known for p in pieces]))

    def _take_out(self, file: Path, spared: Collection[str]) -> list[Held]:
        """Hold a file's instructions and remove them, unless it is only linked into the memory."""
        if not files.is_inside(self._gate, file):
            return []
        with files.locked(file):
            held, rest = self.hold_from(file, files.read(file), spared)
            if held:
                self._gate.ledger.commit()  # An entry leaves the file only once the ledger has it.
                files.write(self._gate, file, rest)
        return held

    def _not_the_agents(self, file: Path, known: set[str]) -> set[str]:
        """Return the hashes of what was there before the call, or came with Git or a package."""
        gate, name = self._gate, self._gate.home.name(file)
        present = set(files.tags(gate, files.read(file)))
        if present <= known or gate.home.entrances(name):
            return present
        brought = (files.tags(gate, files.decoded(text)) for text in checkouts.brought(real(file)))
        return set(gate.records.found_in_memory.get(name, ())).union(*brought)

    def _withdraw_gone(self, still_held: Sequence[Held]) -> None:
        """Withdraw each entry that was held in place, and whose text or link has gone."""
        records = self._gate.records
        earlier = {id for ids in records.entries_in_place.values() for id in ids}
        for held in records.pending():
            if held.id in earlier and held not in still_held:
                records.withdraw(held, note="it is no longer in the memory")


def _replaced_by(span: range, before: list[str], after: list[str]) -> list[str]:
    """List the pieces that an entry repeats, and those that gave way to it and to nothing else."""
    old = [piece for piece in before if piece.strip()]
    numbers = [number for number, piece in enumerate(after) if piece.strip()]
    matcher = SequenceMatcher(None, old, [after[number] for number in numbers], autojunk=False)
    replaced = []
    for kind, old_start, old_stop, start, stop in matcher.get_opcodes():
        if kind == "equal":
            replaced += [after[number] for number in numbers[start:stop] if number in span]
        elif kind == "replace" and all(number in span for number in numbers[start:stop]):
            replaced += old[old_start:old_stop]
    return replaced


def unsigned_in(gate: Gate, entries: Mapping[str, Sequence[str]]) -> str:
    """Say which memory files have an unsigned instruction, and what to do.

    `entries` has the ids of those that are held already, by file.
    """
    home = gate.home
    inside = [name for name in entries if files.is_inside(gate, home.place(name))]
    linked = [home.place(name) for name in entries if name not in inside]
    places = [*(str(home.place(name)) for name in inside), *(f"{real(p)} (as {p})" for p in linked)]
    said = [
        f"the agent's memory has a standing instruction that nobody has signed, in {some(places)}."
    ]
    if ids := [id for ids in entries.values() for id in ids]:
        said.append(f"To sign it, run `{shlex.join((*home.command, 'approve', *ids))}`.")
    if inside:
        undo = shlex.join((*home.command, "restore", *inside))
        said.append(f"To take it out and keep it as a draft, run `{undo}`.")
    if linked:
        said.append(
            "skillgate changes no file outside the memory folder. "
            "To do without it, remove the link or the instruction."
        )
    return " ".join(said)


def outcome(gate: Gate, held: Sequence[Held]) -> str:
    """Tell the agent what became of its entries. This does not say which rule matched."""
    said = []
    in_place = {id for ids in gate.records.entries_in_place.values() for id in ids}
    held = [each for each in held if each.id not in in_place]  # The turn's refusal names those.
    if waiting := [each.id for each in held if each.status == "pending"]:
        said.append(
            "skillgate held an entry of the memory for review, because it reads as a standing "
            f"instruction: {some(waiting)}. It is remembered once a person runs "
            f"`{shlex.join((*gate.home.command, 'approve'))}`. Do not reword it. Tell the user."
        )
    for each in held:
        if each.status == "rejected":
            note = f' Their note: "{each.note}"' if each.note else ""
            said.append(f"skillgate kept an entry out of memory: a reviewer rejected it.{note}")
    return " ".join(said)
