"""Auditing a repository before it is trusted, and writing it into a repository's policy."""

import shlex
from pathlib import Path
from typing import NamedTuple

from skillgate.core.analyser import Analyser
from skillgate.core.approval import store
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.layout import POLICY
from skillgate.core.model import Unit, UnitType
from skillgate.core.policy.editing import edited
from skillgate.core.policy.trusted import Trusted
from skillgate.core.scratch import scratch_folder
from skillgate.core.standing import standing
from skillgate.core.text import some
from skillgate.repo.history import records
from skillgate.repo.history.audit import Audit
from skillgate.repo.reviewers import read_gate_file
from skillgate.repo.sources import remote
from skillgate.repo.sources.repository import Repository
from skillgate.repo.trust.mirror import BRANCHES


class Examined(NamedTuple):
    trusted: Trusted
    reviewers: tuple[str, ...]


def trust_in(top: Path, analyser: Analyser, source: str, branch: str | None) -> Examined:
    """Add a source to the policy in a working tree. It counts once that is signed and merged."""
    policy = read_gate_file(top, POLICY)
    examined = examine(analyser, source, branch, for_agent=False)
    store.write(top, POLICY, edited(policy, examined.trusted.add_to))
    return examined


def examine(
    analyser: Analyser,
    source: str,
    branch: str | None,
    folder: str = "",
    *,
    for_agent: bool,
    forge_reviews: bool = False,
) -> Examined:
    """Audit a repository, and return what there is to trust. Anything unsigned is an error."""
    if remote.shown(source) != source:
        raise UsageError("The address has a password in it.", "Use Git's credential helper.")
    source = source if remote.is_url(source) else str(Path(source).expanduser().resolve())
    origin = remote.Remote(source, remote.credentials_for(source))
    refs = origin.refs()
    ref = BRANCHES + branch if branch else refs.get("HEAD", "")
    if not (ref.startswith(BRANCHES) and ref in refs):
        raise SourceError(
            f"{source} has no branch {branch or 'by default'}.", "Give --branch NAME."
        )
    name = ref.removeprefix(BRANCHES)
    with scratch_folder() as scratch:
        remote.create(Path(scratch), like=refs[ref])
        origin.fetch(Path(scratch), f"{ref}:{ref}", records.refspec(BRANCHES, "origin"))
        with Repository(Path(scratch)) as repository:
            audit = Audit(repository, analyser, ref)
            unsigned = _unsigned(audit)
            records.count_records(audit)
            without_review = _unsigned(audit)
    if forge_reviews:
        unsigned = without_review
    elif for_agent and unsigned and not without_review:
        raise SourceError(
            f"{name} of {source} was not trusted, because {some([u.path for u in unsigned])} "
            "changed there with a review on the forge, and no signature.",
            "To let such reviews count for this agent, add --forge-reviews.",
        )
    policy = audit.authority.policy
    if policy.trusted:
        # What its own sources vouch for is unsigned to others, so the catalogue leaves it out.
        unsigned = [unit for unit in unsigned if unit.type is UnitType.POLICY]
    if unsigned:
        raise _refusal(unsigned, source, name)
    trusted = Trusted(source, policy.id, name, audit.head.commit, folder.strip("/"), forge_reviews)
    return Examined(trusted, tuple(audit.authority.reviewers.names))


def _unsigned(audit: Audit) -> list[Unit]:
    """List the units at the head that have a change which nobody signed."""
    evidence = audit.evidence()
    return [
        unit
        for unit in sorted({step.unit for step in audit.unsigned})
        if not standing(unit, audit.whole(unit, audit.head.commit).after, evidence).is_good
    ]


def _refusal(unsigned: list[Unit], source: str, branch: str) -> SourceError:
    if any(unit.type is UnitType.POLICY for unit in unsigned):
        what = "its gate, which says who may sign,"
    else:
        what = some([unit.path for unit in unsigned])
    head = shlex.quote(branch)
    return SourceError(
        f"{branch} of {source} was not trusted, because {what} changed there with no signature.",
        f"In a clone, `skillgate audit --head {head}` lists the commits. Have a reviewer sign each "
        f"with `skillgate sign --base {head} --landed COMMIT`, merge that, and run this again.",
    )
