"""The [[trusted]] tables: other repositories whose reviews count here."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from skillgate.core.policy.schema import InvalidValueError


@dataclass(frozen=True)
class Trusted:
    """A branch whose reviewers' signatures count for a repository or for an agent."""

    source: str
    gate: str
    branch: str
    commit: str  # the branch must go on from this; an agent takes what it held then on trust
    folder: str = ""  # an agent's `sync` installs the skills under this
    forge_reviews: bool = False  # whether its recorded reviews on a forge count, as signatures do

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", self.commit):
            cure = "Run `skillgate trust`, or `skillgate agent trust` for an agent."
            raise InvalidValueError("commit", "is not a whole id", cure)

    def add_to(self, document: Any) -> None:
        """Write this into a policy that is being edited, in place of any entry for its gate."""
        for table in document, document.get("agent", {}):
            others = [dict(each) for each in table.get("trusted", ()) if each["gate"] != self.gate]
            if table is document:
                table["trusted"] = [*others, {k: text for k, text in asdict(self).items() if text}]
            elif others:
                table["trusted"] = others
            else:
                table.pop("trusted", None)
