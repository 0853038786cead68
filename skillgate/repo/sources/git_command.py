"""A Git process that has been started, and the one that serves stored objects."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import IO, Any, cast

from skillgate.core import limits
from skillgate.core.errors import SourceError

# This many names fit in any pipe, so writing them never waits for Git to be read.
_NAMES_AT_ONCE = 50


class Command:
    """A Git process, which starts as soon as this is made."""

    def __init__(
        self, arguments: Sequence[str], cwd: Path, env: Mapping[str, str], settings: Sequence[str]
    ) -> None:
        self.verb = arguments[0]
        line = ["git", *(part for setting in settings for part in ("-c", setting)), *arguments]
        try:
            self.process: Any = Popen(line, cwd=cwd, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        except FileNotFoundError as error:
            raise SourceError("Git was not found.", "Install Git 2.38 or later.") from error

    def outcome(self, stdin: bytes = b"", seconds: float | None = None) -> tuple[int, bytes, str]:
        """Wait for Git, and return its exit status, its output and its complaint."""
        try:
            output, complaint = self.process.communicate(stdin, seconds)
        except TimeoutExpired:
            # The pipes are closed unread, since a program that Git started may keep them open.
            with self.process:
                self.process.terminate()
            return 1, b"", f"it did not finish in {seconds} seconds."
        sentence = " ".join(complaint.decode(errors="replace").split()).rstrip(".")
        return self.process.returncode, output, f"{sentence}." if sentence else ""

    def output(self, stdin: bytes = b"") -> bytes:
        """Wait for Git, and return its output. Raises SourceError if it failed."""
        status, output, complaint = self.outcome(stdin)
        if status:
            raise SourceError(
                f"`git {self.verb}` failed: {complaint}", "Fix what Git reports, and run again."
            )
        return output

    def stop(self) -> None:
        if self.process.returncode is None:
            self.process.terminate()
            self.process.communicate()


class Objects:
    """Reads stored objects through one `git cat-file --batch`."""

    def __init__(self, start: Callable[[], Command]) -> None:
        self._start = start
        self._command = start()
        self._unread = 0  # objects that were asked for, and not read to their end

    def read(self, names: Sequence[str], kind: str) -> Iterator[Iterator[bytes]]:
        """Give the bytes of each object, in chunks. Read each to the end before the next.

        Asking for many together is several times quicker than asking for each in turn.
        """
        for start in range(0, len(names), _NAMES_AT_ONCE):
            asked = names[start : start + _NAMES_AT_ONCE]
            answers = self._ask(asked)
            for name in asked:
                yield self._answer(answers, name, kind)

    def _ask(self, names: Sequence[str]) -> IO[bytes]:
        if self._unread:  # An error cut a read short, and its answers would be taken for these.
            self._command.stop()
            self._command = self._start()
        self._unread = len(names)
        process = self._command.process
        process.stdin.write("".join(f"{name}\n" for name in names).encode())
        process.stdin.flush()
        return cast(IO[bytes], process.stdout)

    def _answer(self, answers: IO[bytes], name: str, kind: str) -> Iterator[bytes]:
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
        self._unread -= 1
