"""What expressions evaluate to, in any language, as far as constants decide it."""

from collections.abc import Iterable, Iterator, Sequence

from skillgate.analysis.extract.cursor import UNKNOWN
from skillgate.analysis.extract.kinds import paths
from skillgate.core import limits

# A string, in which UNKNOWN stands for each part not known, or a list of them.
Value = str | list[str]

# A fresh temporary file or folder: as much the unit's own as anything in it.
SCRATCH = "./scratch"

_MOST_WORDS = 200
_MOST_ALTERNATIVES = 8


class Variables:
    """Names and their values. One set in a branch or a loop can have several."""

    def __init__(
        self, outer: "Variables | None" = None, known: dict[str, list[Value]] | None = None
    ) -> None:
        self._outer = outer
        self._top: Variables = outer._top if outer else self
        self._values = {} if known is None else known
        self._turn, self._turns = 0, 1

    def get(self, name: str) -> Value | None:
        values = self._values.get(name)
        if values is None:
            return self._outer.get(name) if self._outer else None
        return self.either(values)

    def either(self, values: Sequence[Value]) -> Value:
        """Pick one of several possible values. Each round of `turns` picks the next."""
        self._top._turns = max(self._top._turns, len(values))
        return values[-1 - self._top._turn % len(values)]

    def assign(self, name: str, values: Iterable[Value], *, conditional: bool = False) -> None:
        fresh = [value for value in values if value] or [UNKNOWN]
        kept = [v for v in self._values.get(name, ()) if v != UNKNOWN] if conditional else []
        merged = kept + fresh[:_MOST_ALTERNATIVES]
        distinct = [value for index, value in enumerate(merged) if value not in merged[index + 1 :]]
        self._values[name] = distinct[-_MOST_ALTERNATIVES:]

    def turns(self) -> Iterator[None]:
        """Repeat an evaluation until each variable that it reads has given each of its values."""
        top = self._top
        top._turn, top._turns = 0, 1
        while top._turn < top._turns:
            yield
            top._turn += 1
        top._turn = 0


def text(value: Value | None) -> str:
    return value if isinstance(value, str) else UNKNOWN


def as_words(value: Value) -> list[str]:
    return [value] if isinstance(value, str) else value


def flatten(values: Iterable[Value]) -> list[str]:
    return [word for value in values for word in as_words(value)][:_MOST_WORDS]


def join(parts: Iterable[Value], separator: str = "") -> str:
    """Join strings up to a limit, since a few lines that double one would fill the memory."""
    joined: list[str] = []
    room = limits.VALUE_CHARACTERS
    for part in parts:
        if room < 0:
            joined.append(UNKNOWN)
            break
        joined.append(text(part))
        room -= len(joined[-1]) + len(separator)
    result = separator.join(joined)
    return (
        result if room > -limits.VALUE_CHARACTERS else result[: limits.VALUE_CHARACTERS] + UNKNOWN
    )


def add(left: Value, right: Value) -> Value:
    both_text = isinstance(left, str) and isinstance(right, str)
    return join([left, right]) if both_text else flatten([left, right])


def join_path(parts: Sequence[Value]) -> str:
    path = ""
    for part in map(text, parts):
        restarts = not path or part.startswith("~")
        path = part if restarts else join([path.rstrip("/"), part.lstrip("/")], "/")
    return path or UNKNOWN


def environment(name: Value, default: Value = UNKNOWN) -> Value:
    """Return the likeliest value of an environment variable."""
    return paths.expand(text(name)) or default or UNKNOWN
