"""Finding the standing instructions among what is written to memory."""

import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import entries, files
from skillgate.agents.enforce.memory.entries import Entry
from skillgate.agents.ledger.records import Held
from skillgate.core.text import count, some

# Says whether an entry has to be reviewed. It is handed in, since it needs the analysis.
MemoryCheck = Callable[[str], bool]


class Screen:
    def __init__(self, gate: Gate, needs_review: MemoryCheck, origin: str, session: str) -> None:
        self._gate, self._memory, self._needs_review = gate, gate.home.memory, needs_review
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

    def sweep(self, *, sets_aside: bool) -> list[Held]:
        """Log what is new on disk. If it `sets_aside`, instructions are held and taken out.

        A file that is only linked into the memory keeps them, and they stop each turn instead.
        """
        gate, held, remembered, linked = self._gate, [], {}, {}
        files.adopt(gate)
        for file in self._memory.files():
            name = gate.home.name(file)
            known = set(gate.records.remembered.get(name, ()))
            is_screened = sets_aside or name in gate.records.linked_entries
            with files.locked(file):
                text = files.read(file)
                found, rest = self.hold_from(file, text, known) if is_screened else ([], text)
                if found:
                    gate.ledger.commit()  # An entry leaves the file only once the ledger has it.
                    files.write(gate, file, rest)
            if found and not files.is_inside(gate, file):
                linked[name] = [each.id for each in found]
            held += found
            remembered[name] = files.tags(gate, rest)
            if added := len(set(remembered[name]) - known):
                gate.records.record("remembered", name, note=count(added, "addition"))
        gate.records.remembered = remembered
        self._withdraw_unlinked(held)
        gate.records.linked_entries = linked
        return held

    def _withdraw_unlinked(self, still_held: Sequence[Held]) -> None:
        """Withdraw each linked entry whose link or text has gone."""
        records = self._gate.records
        earlier = {id for ids in records.linked_entries.values() for id in ids}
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


def outcome(gate: Gate, held: Sequence[Held]) -> str:
    """Tell the agent what became of its entries. This does not say which rule matched."""
    said = []
    linked = {id for ids in gate.records.linked_entries.values() for id in ids}
    held = [each for each in held if each.id not in linked]  # The refusal of the turn names those.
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
