"""Whether a source's revoked versions may ever have been in a repository. No history is read.

Git keeps every file that a branch has had. So a repository that lacks one file of a version has
never held that version, and nothing in it can have fallen with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from skillgate.repo.history.suspects import telling_blobs
from skillgate.repo.sources.git_tree import GitTree
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.catalogue import Catalogue
from skillgate.repo.trust.mirror import Mirror

_PARTIAL_CLONE = r"^(extensions\.partialclone|remote\..*\.promisor)$"


def may_have_held(
    repository: Repository, digests: Iterable[str], sources: Sequence[tuple[Catalogue, Mirror]]
) -> bool:
    """Whether a repository may have held one of some versions, or one that builds on it."""
    wanted = _with_all_built_on(digests, [catalogue for catalogue, _ in sources])
    blobs: dict[str, str] = {}
    for catalogue, mirror in sources:
        blobs |= _blobs_by_digest(catalogue, mirror, wanted)
    if wanted - blobs.keys() or repository.attempt("config", "--get-regexp", _PARTIAL_CLONE)[1]:
        return True  # The files of some version are unknown, or this clone lacks some of its own.
    own_id = repository.line("hash-object", "--stdin")
    if any(len(blob) != len(own_id) for blob in blobs.values()):
        return True  # The two repositories name their files by different hashes.
    asked = "".join(f"{blob}\n" for blob in blobs.values()).encode()
    answers = repository.run("cat-file", "--batch-check", stdin=asked).splitlines()
    return not all(answer.endswith(b" missing") for answer in answers)


def _with_all_built_on(digests: Iterable[str], catalogues: Iterable[Catalogue]) -> set[str]:
    later: dict[str, set[str]] = defaultdict(set)
    for catalogue in catalogues:
        for base, digest in catalogue.steps():
            later[base].add(digest)
    found = set(digests)
    pending = list(found)
    while pending:
        fresh = later[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found


def _blobs_by_digest(catalogue: Catalogue, mirror: Mirror, digests: set[str]) -> dict[str, str]:
    """Name one file of each version that a source has held."""
    with mirror.open() as repository:
        return {
            digest: blob
            for digest in digests
            for version in catalogue.with_digest(digest)[:1]
            for blob in telling_blobs(GitTree(repository, version.commit), version.path)
        }
