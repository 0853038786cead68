"""One commit of a source, fetched into a scratch folder and read within bounds."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import SourceError
from skillgate.core.installers import addresses
from skillgate.core.model import File, Mode
from skillgate.core.scratch import scratch_folder
from skillgate.core.text import decode_name
from skillgate.core.tree import join
from skillgate.repo.installed.attributes import Attributes
from skillgate.repo.installed.transport import Transport
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository

_SHA_256_DIGITS = 64
_COST_OF_CONVERTING = 10  # in entries, since it starts a process
_SYMBOLIC = "ref: "


class Source(ExitStack):
    """A repository on a server. Each commit is fetched once, and with no history."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.default_branch = "HEAD"  # its full name, once `refs` has been read
        self._folder = Path(self.enter_context(scratch_folder()))
        self._transport = Transport(url, self._folder)
        self._commits: dict[str, str | SourceError] = {}

    @cached_property
    def _listing(self) -> dict[str, str] | SourceError:
        """The id of each ref, or the error, which is kept so that a dead server is asked once."""
        try:
            patterns = "HEAD", "refs/heads/*", "refs/tags/*"
            listed = self._transport.run("ls-remote", "--symref", "--", self.url, *patterns)
        except SourceError as error:
            return error
        rows = [row.partition("\t") for row in decode_name(listed).splitlines()]
        for target, _, ref in rows:
            if ref == "HEAD" and target.startswith(_SYMBOLIC):
                self.default_branch = target.removeprefix(_SYMBOLIC)
        refs = {ref: target for target, _, ref in rows if addresses.is_commit(target)}
        is_long = any(len(target) == _SHA_256_DIGITS for target in refs.values())
        hashing = f"--object-format={'sha256' if is_long else 'sha1'}"
        self._transport.run("init", "--quiet", "--bare", "--template=", hashing)
        return refs

    @property
    def refs(self) -> dict[str, str]:
        if isinstance(self._listing, SourceError):
            raise self._listing
        return self._listing

    def full_name(self, ref: str) -> str:
        """Return the ref that a name means. A branch comes before a tag, as in `git clone`."""
        names = (f"refs/heads/{ref}", f"refs/tags/{ref}", ref) if ref else ("HEAD",)
        if found := next((name for name in names if name in self.refs), None):
            return found
        if addresses.is_commit(ref.lower()):
            return ref.lower()
        raise SourceError(
            f"{self.url} has no branch or tag named {ref or 'HEAD'}.",
            "Install from a branch, a tag or a full commit id that it has.",
        )

    def fetch(self, name: str) -> str:
        """Fetch a ref by its full name, or a commit by its id, and return the commit's id."""
        wanted = self.refs.get(name, name)
        if wanted not in self._commits:
            options = "--quiet", "--depth=1", "--no-tags", "--no-auto-gc", "--no-recurse-submodules"
            try:
                self._transport.run("fetch", *options, "--", self.url, name)
                found = self._transport.run("rev-parse", "--verify", f"{wanted}^{{commit}}")
                self._commits[wanted] = found.decode().strip()
            except SourceError as error:
                self._commits[wanted] = error
        if isinstance(commit := self._commits[wanted], SourceError):
            raise commit
        return commit

    def open(self, commit: str, *, as_checked_out: bool = False) -> "Commit":
        return Commit(self._transport, commit, as_checked_out)


class Commit(ExitStack):
    """The files of a commit. Reading stops at the bounds of an archive, which Git does not keep."""

    def __init__(self, transport: Transport, id: str, as_checked_out: bool) -> None:
        """With `as_checked_out`, each file is given as `git clone` would write it."""
        super().__init__()
        self.url, self.id = transport.url, id
        self._repository = self.enter_context(Repository(transport.folder, is_own=True))
        self.tree = GitTree(self._repository, id)
        self._attributes = None
        if as_checked_out:
            self._attributes = self.enter_context(Attributes(transport, self.tree, self._stored))
        self._room, self._entries = limits.ARCHIVE_EXPANDED_BYTES, limits.ARCHIVE_MEMBERS
        self._files: dict[str, File] = {}

    def folder_id(self, folder: str) -> str:
        """Return Git's id of a folder. Raises SourceError if there is no such folder."""
        if not folder:
            return self._repository.line("rev-parse", f"{self.id}^{{tree}}")
        if not (node := self.tree.node(folder)) or node.mode is not None:
            raise SourceError(
                f"{self.url} has no folder {folder} at {self.id[:12]}.",
                "It may have been moved or removed: install it again, or uninstall it.",
            )
        return node.key

    def files(self, folder: str) -> list[File]:
        """Return the files under a folder, by their paths from it. No link is followed."""
        paths, pending = [], [""]
        while pending:
            below = pending.pop()
            for name, node in self.tree.children(join(folder, below).rstrip("/")).items():
                self._spend(entries=1)
                path = join(below, name)
                if node.mode is None:
                    pending.append(path)
                else:
                    paths.append(path)
        self._read([join(folder, path) for path in paths])
        return [replace(self._files[join(folder, path)], path=path) for path in paths]

    def file(self, path: str) -> File:
        """Return an entry that is known to exist, with all of its content."""
        self._read([path])
        return self._files[path]

    def _read(self, paths: list[str]) -> None:
        unread = [path for path in paths if path not in self._files]
        for path in unread:
            self._files[path] = File.of(path, self._stored(path), self.tree.mode(path) or Mode.FILE)
        for path, content in self._attributes.converted(unread) if self._attributes else ():
            self._spend(room=len(content), entries=_COST_OF_CONVERTING)
            self._files[path] = File.of(path, content, self._files[path].mode)

    def _stored(self, path: str) -> bytes:
        chunks = []
        for chunk in self.tree.chunks(path):
            self._spend(room=len(chunk))
            chunks.append(chunk)
        return b"".join(chunks)

    def _spend(self, room: int = 0, entries: int = 0) -> None:
        self._room -= room
        self._entries -= entries
        if self._room < 0 or self._entries < 0:
            raise SourceError(
                f"What {self.url} would install has more than {limits.ARCHIVE_MEMBERS:,} files "
                f"or {limits.ARCHIVE_EXPANDED_BYTES // limits.MEBIBYTE} MiB.",
                "Review it by other means, or do not install it.",
            )
