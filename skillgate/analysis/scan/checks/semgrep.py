"""Flows of data in scripts, by the rules in rules/semgrep/ and a repository's own."""

from collections.abc import Iterable

from skillgate.analysis.scan.hits import Hit, introduced
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap


def check(versions: Versions) -> Iterable[Hit | Gap]:
    semgrep = versions.batch.semgrep
    before = semgrep.found_in_old(versions.old_scripts)
    return introduced(before, semgrep.found_in_new(versions.new_scripts))
