"""Flows of data in scripts, by the rules in rules/semgrep/ and a repository's own."""

from collections.abc import Iterable

from skillgate.model import Gap
from skillgate.scan.hits import Hit, introduced
from skillgate.scan.versions import Versions


def check(versions: Versions) -> Iterable[Hit | Gap]:
    found = versions.batch.semgrep.found_in
    return introduced(found(versions.old_scripts), found(versions.new_scripts))
