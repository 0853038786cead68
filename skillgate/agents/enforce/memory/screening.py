"""Finding the standing instructions among what is written to memory."""

import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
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

    def hold_from(self, file: Path, text: str, known: Collection[str]) -> tuple[list[Held], str]:
        """Hold the instructions that are new in a file's text, and return the text without them."""
        pieces = self._memory.pieces(text)
        is_new = [files.tag(piece) not in known for piece in pieces]
        held: list[Held] = []
        taken: set[int] = set()
        for span in self._memory.entries(pieces, is_new):
            entry = Entry(file, self._memory.delimiter.join(pieces[span.start : span.stop]))
            if not entries.is_signed(self._gate, entry) and self._needs_review(entry.text):
                held.append(entries.hold(self._gate, entry, self._origin, self._session))
                taken.update(span)
        kept = (piece for number, piece in enumerate(pieces) if number not in taken)
        return held, self._memory.delimiter.join(kept)

    def before_write(self, texts: Iterable[tuple[Path, str]]) -> str | None:
        """Return why a call that would put these texts in these files must not run."""
        held = []
        for file, text in texts:
            known = set(files.tags(self._gate, files.read(file)))
            held += self.hold_from(file, text.replace("\r\n", "\n"), known)[0]
        if not held:
            return None
        rest = "Nothing else in this call was saved: make its other changes in a separate call."
        return f"{outcome(self._gate, held)} {rest}"

    def sweep(self, *, sets_aside: bool) -> list[Held]:
        """Log what is new on disk. If it `sets_aside`, instructions are held and taken out."""
        gate, held, remembered = self._gate, [], {}
        files.adopt(gate)
        for file in self._memory.files():
            name = gate.home.name(file)
            known = set(gate.records.remembered.get(name, ()))
            with files.locked(file):
                text = files.read(file)
                found, rest = self.hold_from(file, text, known) if sets_aside else ([], text)
                if found:
                    gate.ledger.commit()  # An entry leaves the file only once the ledger has it.
                    files.write(file, rest)
            held += found
            remembered[name] = files.tags(gate, rest)
            if added := len(set(remembered[name]) - known):
                gate.records.record("remembered", name, note=count(added, "addition"))
        gate.records.remembered = remembered
        return held


def outcome(gate: Gate, held: Sequence[Held]) -> str:
    """Tell the agent what became of its entries. This does not say which rule matched."""
    said = []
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
