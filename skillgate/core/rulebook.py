"""The rules that analysis follows: those in rules/, and those a repository adds."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from operator import getitem
from typing import Any, Self

from skillgate.core.model import PublisherRoot
from skillgate.core.resources import RULES


@cache
def builtin(name: str) -> dict[str, Any]:
    """Return the parsed content of rules/NAME.toml. It is shared, so leave it unchanged."""
    return tomllib.loads((RULES / f"{name}.toml").read_text("utf-8"))


@cache
def inverted(name: str, *keys: str) -> dict[str, str]:
    """Return a table of word lists turned round: each word gives the key that lists it."""
    table = reduce(getitem, keys, builtin(name))
    return {word: key for key, listed in table.items() for word in listed.split()}


@dataclass(frozen=True)
class Rulebook:
    """A repository's own rules: the files of .skillgate/rules/, by their path from there."""

    custom: Mapping[str, bytes] = field(default_factory=dict)
    publisher_roots: tuple[PublisherRoot, ...] = ()

    def with_roots(self, roots: Iterable[PublisherRoot]) -> Self:
        """Return these rules with the roots that the user names, beside those of the policy."""
        return replace(self, publisher_roots=(*self.publisher_roots, *roots))
