"""A Git process that has been started, and the one that serves stored objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from skillgate import limits
from skillgate.errors import SourceError

# So many names fit in any pipe, and Git is never left unable to write while we wait to.
_NAMES_AT_ONCE = 50


@dataclass(frozen=True)
class Command:
    verb: str
    process: Any  # a Popen with all three pipes

    def outcome(self, stdin: bytes = b"") -> tuple[int, bytes, str]:
        """Its exit status, its output, and its complaint as one sentence."""
        output, complaint = self.process.communicate(stdin)
        sentence = " ".join(complaint.decode(errors="replace").split()).rstrip(".")
        return self.process.returncode, output, sentence and sentence + "."

    def output(self, stdin: bytes = b"") -> bytes:
        status, output, complaint = self.outcome(stdin)
        if status:
            raise SourceError(
                f"`git {self.verb}` failed: {complaint}", "Mend what Git names and run again."
            )
        return output

    def stop(self) -> None:
        if self.process.returncode is None:
            self.process.terminate()
            self.process.communicate()


class Objects:
    """Speaks to `git cat-file --batch`."""

    def __init__(self, command: Command) -> None:
        self._process = command.process

    def read(self, name: str, kind: str) -> Iterator[bytes]:
        """The stored bytes of an object, in chunks. Read to the end before asking for another."""
        self._ask([name])
        yield from self._answer(name, kind)

    def read_all(self, names: Sequence[str], kind: str) -> list[bytes]:
        """Several times quicker than asking for each in turn."""
        contents = []
        for start in range(0, len(names), _NAMES_AT_ONCE):
            self._ask(asked := names[start : start + _NAMES_AT_ONCE])
            contents += [b"".join(self._answer(name, kind)) for name in asked]
        return contents

    def _ask(self, names: Sequence[str]) -> None:
        self._process.stdin.write("".join(f"{name}\n" for name in names).encode())
        self._process.stdin.flush()

    def _answer(self, name: str, kind: str) -> Iterator[bytes]:
        answers = self._process.stdout
        header = answers.readline().split()
        left = int(header[2]) if header[1:2] == [kind.encode()] else -1
        while left > 0 and (chunk := answers.read(min(left, limits.MEBIBYTE))):
            left -= len(chunk)
            yield chunk
        if left or answers.read(1) != b"\n":
            raise SourceError(
                f"The Git {kind} {name} is missing or damaged.",
                "Clone again without --filter, or repair the repository (`git fsck`).",
            )
