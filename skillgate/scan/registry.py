"""Every check.

A check sees the old and the new version of the changed files, and reports only a hit that the old
version cannot account for.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from skillgate.model import Gap
from skillgate.scan.checks import (
    bandit,
    committed_secrets,
    downloads,
    files,
    git_settings,
    hard_rules,
    hidden,
    identity,
    lookalikes,
    packed,
    patterns,
    policy_changes,
    semgrep,
)
from skillgate.scan.hits import Hit
from skillgate.scan.versions import Versions


class Check(NamedTuple):
    run: Callable[[Versions], Iterable[Hit | Gap]]
    in_worker: bool = True  # False if it needs Git's pipes or a child of this process


CHECKS = (
    Check(files.check),
    Check(git_settings.check),
    Check(identity.check, in_worker=False),
    Check(policy_changes.check),
    Check(patterns.check),
    Check(downloads.check),
    Check(hard_rules.check),
    Check(hidden.check),
    Check(lookalikes.check),
    Check(committed_secrets.check),
    Check(packed.check),
    Check(bandit.check),
    Check(semgrep.check, in_worker=False),
)


def run(versions: Versions, *, in_worker: bool) -> list[Hit | Gap]:
    checks = (check for check in CHECKS if check.in_worker == in_worker)
    return [*(found for check in checks for found in check.run(versions)), *versions.gaps]
