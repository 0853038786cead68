"""A folder on disk as a tree."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.layout import is_sample_hook
from skillgate.core.model import File
from skillgate.core.text import decode_name, encode_name
from skillgate.core.tree import Node, Tree, join, mode_of

# A file swapped for a link or a FIFO after it was listed must not be followed or waited on.
_CAREFUL_OPEN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class FolderTree(Tree):
    """Every file under `top`, whatever ignore files say, except the paths that `skip` names."""

    def __init__(
        self,
        top: Path,
        skip: Callable[[str], bool] = lambda path: path == ".git" or is_sample_hook(path),
    ) -> None:
        super().__init__()
        if not top.is_dir():
            raise SourceError(f"{top} is not a folder.", "Check the path.")
        self._top = top
        self._skip = skip

    def _list(self, folder: str) -> Mapping[str, Node]:
        with _reading(self._place(folder)) as place:
            names = [decode_name(os.fsencode(entry.name)) for entry in place.iterdir()]
        paths = {name: join(folder, name) for name in names}
        return {name: self._node(path) for name, path in paths.items() if not self._skip(path)}

    def _node(self, path: str) -> Node:
        with _reading(self._place(path)) as place:
            bits = place.lstat().st_mode
        if stat.S_ISDIR(bits):
            return Node(None, "")
        mode = mode_of(bits)
        return Node(mode, File.streamed(path, mode, self.chunks(path), limit=0).sha256)

    def chunks(self, path: str) -> Iterator[bytes]:
        with _reading(self._place(path)) as place:
            bits = place.lstat().st_mode
            if stat.S_ISLNK(bits):
                # Path.readlink would tidy the target, and the digest covers it as written.
                yield os.readlink(os.fsencode(place))  # noqa: PTH115
                return
            if not stat.S_ISREG(bits):
                raise SourceError(
                    f"{place} is a FIFO, socket or device, so it has no content to review.",
                    "Remove it from the folder.",
                )
            with open(place, "rb", opener=lambda p, f: os.open(p, f | _CAREFUL_OPEN)) as stream:
                while chunk := stream.read(limits.MEBIBYTE):
                    yield chunk

    def _place(self, path: str) -> Path:
        return self._top / os.fsdecode(encode_name(path))


def read_bounded(file: Path, limit: int) -> bytes:
    """Read a file that the user named. A result longer than `limit` means it is too large."""
    with _reading(file), file.open("rb") as stream:
        return stream.read(limit + 1)


@contextmanager
def _reading(place: Path) -> Iterator[Path]:
    try:
        yield place
    except OSError as error:
        raise SourceError(
            f"Could not read {place}: {error.strerror}.", "Check the path, and that it is readable."
        ) from error
