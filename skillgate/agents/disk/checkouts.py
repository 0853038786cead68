"""Which files on disk are Git's doing.

To put other bytes in their place would make the next `git commit -a` undo somebody's work, and the
next pull fail. So they stay, and the guard refuses to load them.
"""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from skillgate.agents.ledger.store import Store
from skillgate.agents.runtimes.coding.checkout import top_of as top_of
from skillgate.agents.runtimes.interface import Home
from skillgate.core.errors import SourceError
from skillgate.core.model import Change, File, Snapshot
from skillgate.repo.sources.repository import Repository

_COMMITS_IN_A_ROW = 50
_MADE_HERE = ("commit:", "commit (amend):")  # how the reflog tells of a plain commit
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def is_gits(
    home: Home, store: Store, change: Change, target: Snapshot, signed: Iterable[Snapshot]
) -> bool:
    """Whether turning what was found into `target` would set a working tree against Git.

    `signed` are all the versions that the unit has had. What an installer put in a folder that Git
    does not list counts as Git's.
    """
    if home.entrances(change.unit.path):
        return True
    if (top := top_of(home.place(change.unit.path))) is None:
        return False
    differing = {file.path for file in {*change.after.files} ^ {*target.files}}
    names = {os.fspath(home.place(path).relative_to(top)): path for path in differing}
    within = "--", os.fspath(home.place(change.unit.path).relative_to(top))
    try:
        repository = Repository(top)
    except SourceError:
        return False  # Git itself can do nothing there.
    with repository:
        rows = (row.partition("\t") for row in _listed(repository, "ls-files", "--stage", *within))
        staged = {name: entry.split() for entry, _, name in rows if name in names}
        edited = set(_listed(repository, "ls-files", "--modified", *within))
        if any(name not in edited or stage != "0" for name, (_, _, stage) in staged.items()):
            return True
        wanted = {file.path: file for file in target.files}
        once_signed = cache(lambda: {file.sha256 for state in signed for file in state.files})
        for name, (_, blob, _) in staged.items():
            if not _is_behind(repository, store, blob, wanted.get(names[name]), once_signed):
                return True
        gone = [name for name in names.keys() - staged.keys() if not os.path.lexists(top / name)]
        return bool(gone and repository.line("rev-list", "--all", "--max-count=1", "--", *gone))


def is_committed_edit(
    home: Home, store: Store, change: Change, stood: Snapshot, signed: Iterable[Snapshot]
) -> bool:
    """Whether a change that Git has was only staged or committed here, on top of what `stood`.

    What a checkout, a pull, a merge or a rebase brought is not, nor is what another branch has.
    """
    if (top := top_of(home.place(change.unit.path))) is None or home.entrances(change.unit.path):
        return False
    paths = {file.path for file in {*change.after.files} ^ {*stood.files}}
    wanted = {file.path: file for file in stood.files}
    names = {os.fspath(home.place(path).relative_to(top)): wanted.get(path) for path in paths}
    once_signed = cache(lambda: {file.sha256 for state in signed for file in state.files})

    def has_what_stood(commit: str, name: str) -> bool:
        if blob := _resolved(repository, f"{commit}:{name}"):
            return _is_behind(repository, store, blob, names[name], once_signed)
        return names[name] is None

    with Repository(top) as repository:
        is_merging = any(_resolved(repository, head) for head in _UNFINISHED)
        if is_merging or _listed(repository, "ls-files", "--unmerged"):
            return False
        own: set[str] = set()
        for commit, how in _moves_of_head(repository):
            if all(has_what_stood(commit, name) for name in names):
                return all(_commits_with(repository, top, name) <= own for name in names)
            if not how.startswith(_MADE_HERE):
                break
            own.add(commit)
    return False


def brought(file: Path) -> list[bytes]:
    """List the contents that Git gave a file: at its last checkout or pull, and in an open merge.

    A commit that was made here since then brings nothing.
    """
    if (top := top_of(file)) is None:
        return []
    try:
        repository = Repository(top)
    except SourceError:
        return []  # Git itself can do nothing there.
    with repository:
        moves = _moves_of_head(repository)
        last = next((commit for commit, how in moves if not how.startswith(_MADE_HERE)), "HEAD")
        names = (f"{commit}:{file.relative_to(top)}" for commit in (last, *_UNFINISHED))
        blobs = [blob for name in names if (blob := _resolved(repository, name))]
        return [b"".join(chunks) for chunks in repository.objects.read(blobs, "blob")]


def _moves_of_head(repository: Repository) -> list[tuple[str, str]]:
    """List the commits that HEAD was last at, newest first, each with how it got there."""
    limit = f"--max-count={_COMMITS_IN_A_ROW}"
    _, output, *_ = repository.attempt("log", "--walk-reflogs", limit, "--format=%H %gs", "HEAD")
    rows = (row.partition(" ") for row in os.fsdecode(output).splitlines())
    return [(commit, how) for commit, _, how in rows]


def _commits_with(repository: Repository, top: Path, name: str) -> set[str]:
    """Return the commits of any branch that give a file the content that it has on disk."""
    if not (top / name).is_file():
        return set()
    blob = (
        repository.run("hash-object", "--stdin", stdin=(top / name).read_bytes()).decode().strip()
    )
    if not _resolved(repository, f"{blob}^{{blob}}"):
        return set()
    found = repository.run("log", "--all", "--format=%H", f"--find-object={blob}", "--", name)
    return set(found.decode().split())


def _resolved(repository: Repository, name: str) -> str:
    status, output, *_ = repository.attempt("rev-parse", "--quiet", "--verify", name)
    return output.decode().strip() if status == 0 else ""


def _listed(repository: Repository, verb: str, *arguments: str) -> list[str]:
    return os.fsdecode(repository.run(verb, "-z", *arguments)).split("\0")[:-1]


def _is_behind(
    repository: Repository,
    store: Store,
    blob: str,
    wanted: File | None,
    once_signed: Callable[[], set[str]],
) -> bool:
    """Whether the index has the wanted file, or a signed one that uncommitted work went on from."""
    content = b"".join(next(repository.objects.read([blob], "blob")))
    forms = {File.of("", form).sha256 for form in (content, content.replace(b"\n", b"\r\n"))}
    if wanted is None or wanted.sha256 in forms:
        return wanted is not None
    id = repository.run("hash-object", "--stdin", stdin=b"".join(store.chunks(wanted)))
    is_in_git = repository.attempt("cat-file", "-e", id.decode().strip())[0] == 0
    return not is_in_git and not forms.isdisjoint(once_signed())


def tracks(place: Path) -> bool:
    """Whether a checkout has files in this folder or beside it."""
    if (top := top_of(place)) is None:
        return False
    with Repository(top) as repository:
        return bool(_listed(repository, "ls-files", "--", os.fspath(max(place.parent, top))))
