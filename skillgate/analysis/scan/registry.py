"""Every check.

A check sees the old and the new version of the changed files, and reports only a hit that the old
version cannot account for.
"""

from skillgate.analysis.scan.checks import (
    authority,
    bandit,
    committed_secrets,
    downloads,
    files,
    git_settings,
    hard_rules,
    hidden,
    identity,
    listeners,
    lookalikes,
    packed,
    patterns,
    pins,
    policy_changes,
    semgrep,
    triggers,
)
from skillgate.analysis.scan.hits import Hit
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap

IN_WORKER = (
    *(files, git_settings, policy_changes, patterns, downloads, hard_rules, hidden, lookalikes),
    *(authority, committed_secrets, listeners, packed, bandit, triggers),
)
IN_PARENT = (identity, pins, semgrep)  # They need Git's pipes, or a child of this process.


def run(versions: Versions, *, in_worker: bool) -> list[Hit | Gap]:
    modules = IN_WORKER if in_worker else IN_PARENT
    return [*(found for module in modules for found in module.check(versions)), *versions.gaps]
