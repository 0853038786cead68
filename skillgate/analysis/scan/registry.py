"""Every check.

A check sees the old and the new version of the changed files, and reports only a hit that the old
version cannot account for.
"""

from collections.abc import Iterable
from types import ModuleType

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

ON_PASSAGES = (patterns, downloads, hard_rules, authority, listeners)
ON_PYTHON = (bandit,)
ON_FILES = (
    *(files, git_settings, policy_changes, hidden, lookalikes),
    *(committed_secrets, packed, triggers),
)
IN_PARENT = (identity, pins, semgrep)  # They need Git's pipes, or a child of this process.


def run(checks: Iterable[ModuleType], versions: Versions) -> list[Hit | Gap]:
    return [*(found for module in checks for found in module.check(versions)), *versions.gaps]
