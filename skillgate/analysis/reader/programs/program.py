"""Running an agent's program for one question, in a folder that is then thrown away."""

import os
import re
import shutil
import signal
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, ClassVar

from skillgate.analysis.reader.question import PROMPT, ReaderError
from skillgate.analysis.reader.reviewed import Reviewed
from skillgate.core import limits
from skillgate.core.atomic import write_file
from skillgate.core.errors import FileError, SkillgateError, UsageError
from skillgate.core.files import DISK

PROMPT_FILE = "prompt.md"
# What a program says when it fails, and what the report says instead. Each of these will last.
_FAILURES = {
    r"(unknown|unexpected|unrecognized) (option|argument|subcommand|(configuration )?field)": (
        "this version of {title} lacks a setting that keeps its tools off: "
        "update it, or choose another reader"
    ),
    r"not logged in|unauthori[sz]ed|authenticat|auth method|api[ _]key|missing environment": (
        "{title} is not logged in: run `{command}`, and log in"
    ),
    r"rate.limit|usage limit|quota|too many requests": "the usage limit of {title} was reached",
}


class Program(ABC):
    """An agent on this machine. The text reaches it on standard input, and in no other way."""

    command: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, model: str, reviewed: Reviewed) -> None:
        self.model = model
        self.environment = {
            name: value
            for name, value in reviewed.environment().items()
            if not name.startswith("SKILLGATE_")  # A forge's token is no business of the agent's.
        }
        self.user_home = Path(self.environment.get("HOME") or Path.home())
        found = shutil.which(self.command, path=self.environment["PATH"])
        if not found:
            raise UsageError(
                f"The reader is {self.title}, but `{self.command}` was not found on PATH.",
                "Install it, or run with `--reader off`. A copy in the checkout does not count.",
            )
        if reviewed.holds(Path(found)) or reviewed.holds(self.user_home):
            raise UsageError(
                f"The reader is {self.title}, but `{self.command}` or your home "
                "is inside what is under review.",
                "Keep both outside the checkout, or run with `--reader off`.",
            )
        self.path = Path(found)
        self._temporary_folder = reviewed.temporary_folder()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False
        self._is_prepared = False
        self._preparing = threading.Lock()

    @property
    def destination(self) -> str:
        model = f"the model {self.model}" if self.model else "its model"
        return f"{self.title}, which passes it to {model} under its own login"

    def prepare(self) -> None:  # noqa: B027 (Not every agent needs it.)
        """Do what is needed once, before any text is sent. Raises ReaderError to send none."""

    @abstractmethod
    def answer(self, scratch: Path, text: str) -> str:
        """Return the model's reply. `scratch` holds PROMPT_FILE, and is deleted afterwards."""

    def ask(self, text: str) -> str:
        try:
            with self._preparing:
                if not self._is_prepared:
                    self.prepare()
                    self._is_prepared = True
            with self.scratch() as scratch:
                # An agent attaches the file that `@path` names, with no tool call. A quote with
                # this look-alike still matches its line.
                return self.answer(scratch, text.replace("@", "\N{FULLWIDTH COMMERCIAL AT}"))
        except SkillgateError as error:
            why = f"{self.title} could not be set up: {error.cause.rstrip('.')}"
            raise ReaderError(why, is_lasting=True) from None
        except OSError as error:
            why = f"{self.title} could not be started: {error.strerror}"
            raise ReaderError(why, is_lasting=True) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ReaderError(f"what {self.title} printed was not understood") from None

    def stop(self) -> None:
        self._is_stopped = True
        for process in list(self._running):
            _kill(process)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="skillgate-reader-", dir=self._temporary_folder) as name:
            scratch = Path(name)
            (scratch / "empty").mkdir()
            (scratch / "tmp").mkdir()
            (scratch / PROMPT_FILE).write_text(PROMPT, "utf-8")
            yield scratch

    def run(
        self,
        command: Sequence[str | Path],
        scratch: Path,
        environment: Mapping[str, str],
        text: str = "",
    ) -> str:
        """Run a command in an empty folder, and return its output. Raises ReaderError."""
        # A program that fails may write the conversation to its temporary folder.
        temporary = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch / "tmp"))
        # These are files, because a child of the program could hold a pipe open for ever.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
            given.write(text.encode())
            given.seek(0)
            process = subprocess.Popen(
                command,
                stdin=given,
                stdout=out,
                stderr=err,
                cwd=scratch / "empty",
                env={**environment, **temporary},
                start_new_session=True,
            )
            status = self._wait_for(process)
            out.seek(0)
            err.seek(0)
            printed, complaints = (
                stream.read(limits.READER_REPLY_BYTES).decode(errors="replace")
                for stream in (out, err)
            )
        if status != 0:
            raise self.failure(status, printed + complaints)
        return printed

    def failure(self, status: int, said: str) -> ReaderError:
        for pattern, why in _FAILURES.items():
            if re.search(pattern, said, re.IGNORECASE):
                why = why.format(title=self.title, command=self.command)
                return ReaderError(why, is_lasting=True)
        return ReaderError(
            f"{self.title} stopped with status {status}: check that `{self.command}` can answer "
            "a question of your own"
        )

    def _wait_for(self, process: "subprocess.Popen[bytes]") -> int:
        self._running.add(process)
        try:
            return process.wait(0 if self._is_stopped else limits.READER_SECONDS)
        except subprocess.TimeoutExpired:
            raise ReaderError("it timed out", is_lasting=True) from None
        finally:
            self._running.discard(process)
            _kill(process)
            process.wait()


def read_settings(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    """Return an agent's settings, or none if it has no such file."""
    try:
        content = DISK.read(path)
        return dict(parse(content.decode("utf-8-sig"))) if content else {}
    except (ValueError, TypeError):
        raise FileError(f"{path} is not valid.", "Mend it.") from None


@contextmanager
def lending(names: Sequence[str], owner: Path, borrower: Path) -> Iterator[None]:
    """Link the files of a login into a throwaway home.

    A copy would not do: renewing a token spends the old one, which would log the user out. For
    the same reason, a file that the program has put in a link's place goes back to the owner.
    """
    lent = [name for name in names if (owner / name).is_file()]
    for name in lent:
        (borrower / name).symlink_to((owner / name).absolute())
    try:
        yield
    finally:
        for name in lent:
            if (borrower / name).is_file() and not (borrower / name).is_symlink():
                write_file((owner / name).resolve(), (borrower / name).read_bytes(), 0o600)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """End a program, and whatever it has started."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
