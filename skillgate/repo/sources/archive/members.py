"""The rules that hold for the members of any archive."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from skillgate.core import limits
from skillgate.core.model import File, Mode
from skillgate.core.regex import regex
from skillgate.core.text import visible
from skillgate.core.tree import ancestors

_NAME_BYTES = 4096
_ESCAPES = regex(r"^[/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.($|[/\\])|\0")


class RefusedError(Exception):
    """An archive breaks a rule, so none of it is reviewed."""

    def __init__(self, reason: str, member: str = "") -> None:
        super().__init__(f"{visible(member[:200])} {reason}".lstrip())


class Members:
    """Collects members, and applies the rules that both formats share."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._files: dict[str, File] = {}
        self._folders: set[str] = set()
        self._entries = self._expanded = self._kept = 0

    def add_folder(self, name: str) -> None:
        self._folders.add(self._admit(name))

    def add_file(self, name: str, mode: Mode, stream: IO[bytes]) -> None:
        path = self._admit(name)
        room = min(limits.FILE_BYTES, limits.UNIT_BYTES - self._kept)
        self._files[path] = file = File.streamed(path, mode, self._counted(stream), room)
        self._kept += len(file.content or b"")

    def _counted(self, stream: IO[bytes]) -> Iterator[bytes]:
        while chunk := stream.read(limits.MEBIBYTE):
            self._count(len(chunk))
            yield chunk

    def add_hard_link(self, name: str, target: str) -> None:
        path, original = self._admit(name), self._files.get(_tidy(target))
        if original is None:
            raise RefusedError("is a hard link to a file that the archive does not hold", name)
        self._count(original.size)
        self._files[path] = replace(original, path=path)

    def finish(self) -> list[File]:
        # A file under a link would be written wherever the link leads.
        if clashes := self._files.keys() & (self._folders | {""}):
            raise RefusedError("is both a folder and a file or link", min(clashes) or ".")
        return list(self._files.values())

    def _admit(self, name: str) -> str:
        path = _tidy(name)
        if path in self._files:
            raise RefusedError("appears twice", name)
        for folder in ancestors(path):
            if folder in self._folders:
                break
            self._folders.add(folder)
        self._entries += 1
        if max(self._entries, len(self._folders)) > limits.ARCHIVE_MEMBERS:
            raise too_many()
        return path

    def _count(self, size: int) -> None:
        self._expanded += size
        if self._expanded > self.limit:
            raise too_large(self.limit)


def _tidy(name: str) -> str:
    if _ESCAPES.search(name):
        raise RefusedError("would be unpacked outside the archive's folder", name)
    if len(name) > _NAME_BYTES or name.count("/") > limits.FOLDER_DEPTH:
        raise RefusedError("has too long a path", name)
    return "/".join(part for part in name.split("/") if part not in ("", "."))


def too_many() -> RefusedError:
    return RefusedError(f"it has more than {limits.ARCHIVE_MEMBERS:,} members")


def too_large(limit: int) -> RefusedError:
    size = f"{limit // limits.MEBIBYTE} MiB" if limit >= limits.MEBIBYTE else f"{limit} bytes"
    return RefusedError(f"it expands to more than {size}")
