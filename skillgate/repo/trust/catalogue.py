"""What a trusted branch holds and has held, looked up by content or by path.

`compiling.py` works a catalogue out from the history, and `mirror.py` stores it. A lookup reads no
history, so it costs the same however long the branch is.
"""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from skillgate import __version__
from skillgate.core.layout import GATE
from skillgate.core.model import ABSENT, Revocations, Snapshot, Standing
from skillgate.core.policy.schema import convert
from skillgate.core.tree import Tree, parent

FORMAT = 2
_LINES_IN_SKETCH = 32

# A "skill" is an outermost folder with a SKILL.md, with all that is in it. A "file" is outside any
# such folder. A "part" is any other unit of the gate, such as a nested skill or a plugin's folder.
Shape = Literal["skill", "file", "part"]


@dataclass(frozen=True)
class Version:
    """What a path holds from one commit on. Only one with good standing is vouched for."""

    shape: Shape
    path: str  # "" is the top of the tree
    digest: str  # ABSENT once it is removed or moved away
    commit: str
    standing: Standing  # in the source, with the reviewers of its last change
    ungated: bool = False  # a single file that no review covers
    on_trust: bool = False  # its standing is good only because the trusted commit held it
    builds_on: str = ABSENT  # the digest that its reviewers compared it with
    sketch: str = ""  # of a reviewed skill: see `sketch_of`

    @property
    def is_absent(self) -> bool:
        return self.digest == ABSENT


def files_at(tree: Tree, shape: Shape, path: str) -> Snapshot:
    """Return the content of a skill or of a file."""
    if shape == "file":
        return tree.snapshot(parent(path), [path])
    return tree.snapshot(path, tree.walk(path, lambda folder: folder != GATE))


def sketch_of(state: Snapshot) -> str:
    """Return the lowest checksums of some files' lines. Alike contents share most of them."""
    checksums = {checksum for file in state.files for checksum in file.distinct_lines}
    return " ".join(f"{each:x}" for each in heapq.nsmallest(_LINES_IN_SKETCH, checksums))


@dataclass(frozen=True)
class Summary:
    """What is known of a branch as a whole."""

    head: str
    fault: str = ""  # a clause, if nothing new can be signed at the head
    rejected: tuple[str, ...] = ()  # digests at the head that a reviewer has since rejected
    is_provisional: bool = False  # a pin's content could not be fetched, so a verdict may differ


class Catalogue:
    """Every version on a branch, oldest first, since it adopted its gate."""

    def __init__(
        self,
        summary: Summary,
        revocations: Revocations,
        commits: list[str],
        rows: list[dict[str, Any]],
    ) -> None:
        self.revocations = revocations  # in force at the head, with each version that fell
        self.summary, self.head = summary, summary.head
        self._commits, self._rows = commits, rows
        self._positions = {commit: position for position, commit in enumerate(commits)}
        # A row becomes a Version only when it is asked for, since most never are.
        self._by_digest: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._by_place: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        for row in rows:
            self._by_digest[row["digest"]].append(row)
            self._by_place[row["shape"], row["path"]].append(row)

    @classmethod
    def of(
        cls,
        summary: Summary,
        revocations: Revocations,
        commits: list[str],
        versions: Iterable[Version],
    ) -> Self:
        return cls(
            summary,
            Revocations(revocations.fallen),
            commits,
            json.loads(json.dumps(list(map(asdict, versions)))),
        )

    @classmethod
    def parse(cls, stored: bytes, key: str) -> Self | None:
        """Read a stored catalogue, unless it is damaged or for another key, format or release."""
        try:
            found = json.loads(stored)
            if (found["format"], found["release"], found["key"]) != (FORMAT, __version__, key):
                return None
            revocations = Revocations.from_json(found["revocations"])
            return cls(
                convert(Summary, found["summary"]), revocations, found["commits"], found["versions"]
            )
        except (ValueError, LookupError, TypeError):
            return None

    def dump(self, key: str) -> bytes:
        header = {"format": FORMAT, "release": __version__, "key": key}
        body = {
            "summary": asdict(self.summary),
            "revocations": self.revocations.to_json(),
            "commits": self._commits,
            "versions": self._rows,
        }
        return json.dumps(header | body, separators=(",", ":")).encode()

    def position(self, commit: str) -> int:
        """Return a commit's place on the mainline, or -1 if it is not there."""
        return self._positions.get(commit, -1)

    def is_later(self, commit: str, other: str) -> bool:
        return self.position(commit) > self.position(other)

    def with_digest(self, digest: str) -> list[Version]:
        """List the versions that have this content, under any path and of any standing."""
        return [convert(Version, row) for row in self._by_digest.get(digest, ())]

    def paths(self, shape: Shape = "skill") -> list[str]:
        """List every path that has ever held a version of this shape."""
        return sorted(path for each, path in self._by_place if each == shape)

    def history(self, path: str, shape: Shape = "skill", since: str = "") -> list[Version]:
        """List the version that a path held at the commit `since`, and each later one."""
        rows, start = self._by_place.get((shape, path), []), self.position(since)
        earlier = sum(1 for row in rows if self.position(row["commit"]) <= start)
        return [convert(Version, row) for row in rows[max(0, earlier - 1) :]]

    def at(self, commit: str, path: str, shape: Shape = "skill") -> Version | None:
        """Return the version that a path held at a commit, if it had ever held one by then."""
        for row in reversed(self._by_place.get((shape, path), ())):
            if not self.is_later(row["commit"], commit):
                return convert(Version, row)
        return None

    def lineage(self, version: Version) -> Iterator[str]:
        """Give a version's digest, and those of the versions that it was first signed on top of."""
        digest, seen = version.digest, {ABSENT}
        while digest not in seen:
            yield digest
            seen.add(digest)
            copies = self.with_digest(digest)
            good = [copy for copy in copies if copy.standing.is_good]
            bases = [copy.builds_on for copy in good or copies]
            # Content that was ever read whole owes nothing to what came before it.
            digest = ABSENT if not bases or ABSENT in bases else bases[0]

    def steps(self) -> Iterator[tuple[str, str]]:
        """Give each pair of digests of which the second builds on the first."""
        return ((row["builds_on"], row["digest"]) for row in self._rows if row["digest"] != ABSENT)

    def is_taken_back(self, version: Version) -> bool:
        """Whether the path went back to content from before this, and has not returned to it."""
        line: list[str] = []  # the contents that lead to the present one
        was_held = False
        for row in self._by_place[version.shape, version.path]:
            digest = row["digest"]
            was_held = was_held or digest == version.digest
            if digest in line:
                del line[line.index(digest) + 1 :]
            elif digest != ABSENT:
                line.append(digest)
        return was_held and not version.is_absent and version.digest not in line
