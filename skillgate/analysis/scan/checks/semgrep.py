"""Flows of data in scripts, by the rules in rules/semgrep/ and a repository's own."""

from collections.abc import Iterable

from skillgate.analysis.scan.hits import Hit, introduced
from skillgate.analysis.scan.versions import Versions
from skillgate.core.model import Gap


def check(versions: Versions) -> Iterable[Hit | Gap]:
    found = versions.batch.semgrep.found_in
    return introduced(found(versions.old_scripts), found(versions.new_scripts))
