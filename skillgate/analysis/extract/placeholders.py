"""Hosts that stand for "your own server" in sample code, and that nobody can receive data at."""

from collections.abc import Iterable

from skillgate.analysis.extract.cursor import Observation
from skillgate.analysis.extract.knowledge import words
from skillgate.analysis.extract.severity import rate_sighting
from skillgate.core.model import Kind, Severity
from skillgate.core.regex import regex

# What follows a host in a string that is used as it stands, and is not edited or added to.
_REST_OF_STRING = regex(r"""(?m)(?::\d+)?(?:/[^\s'"`]*)?['"`] *(?:[,;)\]}]|$)""")
# With one of these, a request can arrive somewhere other than at the host that it names.
_DIVERTS = regex(r"(?i)prox|dns|resolve|lookup|getaddr|connect_?to|dispatcher|adapter|transport")


def is_placeholder(seen: Observation) -> bool:
    if seen.kind is not Kind.NETWORK:
        return False
    label, _, domain = seen.value.partition(".")
    return domain in words("hosts.sample_domains") and label in words("hosts.sample_labels")


def reaches_nobody(code: str, observations: Iterable[Observation]) -> bool:
    """Tell whether some code does nothing notable but to address placeholders as they stand."""
    notable = [seen for seen in observations if rate_sighting(seen) > Severity.LOW]
    if not all(map(is_placeholder, notable)) or _DIVERTS.search(code):
        return False
    for host in {seen.value for seen in notable}:
        endings = code.split(host)[1:]
        if not endings or not all(map(_REST_OF_STRING.match, endings)):
            return False
    return True
