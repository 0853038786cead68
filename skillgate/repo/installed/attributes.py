"""What .gitattributes makes a checkout write, which can be other bytes than Git stores.

Git itself converts, with no filter configured. Only the files of attributes are put on disk.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from skillgate.core.errors import SourceError
from skillgate.core.installers import addresses
from skillgate.core.scratch import scratch_folder
from skillgate.core.text import decode_name, encode_name
from skillgate.core.tree import Tree, ancestors, join
from skillgate.repo.installed.transport import Transport

_FILE = ".gitattributes"
_CONVERTING = ("eol", "ident", "working-tree-encoding")
_SIGNS = (b"crlf", b"ident", b"working-tree-encoding")
_IDLE_VALUES = ("lf", "unset", "unspecified")
_PATHS_AT_ONCE = 100


class Attributes(ExitStack):
    def __init__(self, transport: Transport, tree: Tree, read: Callable[[str], bytes]) -> None:
        super().__init__()
        self._transport, self._tree, self._read = transport, tree, read
        self._top = Path(self.enter_context(scratch_folder()))
        self._folders: set[str] = set()
        self._may_convert = False

    def converted(self, paths: list[str]) -> Iterator[tuple[str, bytes]]:
        """Give each of these files that a checkout converts, with the bytes that it writes."""
        files = [path for path in paths if (mode := self._tree.mode(path)) and mode.is_regular]
        for folder in {folder for path in files for folder in ancestors(path)} - self._folders:
            self._write(folder)
        for start in range(0, len(files) if self._may_convert else 0, _PATHS_AT_ONCE):
            for path in self._with_attributes(files[start : start + _PATHS_AT_ONCE]):
                node = self._tree.node(path)
                assert node is not None
                yield path, self._git("cat-file", "--filters", f"--path={_native(path)}", node.key)

    def _write(self, folder: str) -> None:
        self._folders.add(folder)
        path = join(folder, _FILE)
        if not (mode := self._tree.mode(path)) or not mode.is_regular:
            return
        content = self._read(path)
        self._may_convert = self._may_convert or any(sign in content for sign in _SIGNS)
        unusable = SourceError("It has a .gitattributes with an unusable path.", "Tell its author.")
        if addresses.inside(path) != path:
            raise unusable
        try:
            (self._top / folder).mkdir(parents=True, exist_ok=True)
            (self._top / path).write_bytes(content)
        except OSError as error:
            raise unusable from error

    def _with_attributes(self, paths: list[str]) -> set[str]:
        answer = self._git("check-attr", "-z", *_CONVERTING, "--", *map(_native, paths))
        fields = decode_name(answer).split("\0")
        pairs = zip(fields[::3], fields[2::3], strict=False)
        return {path for path, value in pairs if value not in _IDLE_VALUES} & {*paths}

    def _git(self, *arguments: str) -> bytes:
        return self._transport.run("-C", str(self._top), "--work-tree=.", *arguments)


def _native(path: str) -> str:
    return os.fsdecode(encode_name(path))
