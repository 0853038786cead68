"""Units that have been found, and wait to be analysed."""

from collections.abc import Callable
from dataclasses import dataclass, field

from skillgate.core.model import Change, Gap, PublisherRoot, UnitType
from skillgate.core.model.scan import Form, Place, Unread


@dataclass
class Candidate:
    whole: Change  # from nothing to what the unit holds
    name: str
    form: Form
    places: list[Place]
    gaps: list[Gap] = field(default_factory=list)  # what lies in it and was not read
    is_partial: bool = False  # some of it is unreadable, so its digest is not known


@dataclass
class Collection:
    """The units of one source or of one agent. Their paths start from the same folder."""

    label: str
    locate: Callable[[str], str] = str  # turns such a path into the one that a report shows
    candidates: list[Candidate] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    roots: tuple[PublisherRoot, ...] = ()  # those that the policy of its guard names


def form_of(whole: Change) -> Form:
    """Tell a skill from a plugin, which is any other folder that is one unit."""
    state = whole.after
    if whole.unit.type is UnitType.SKILL:
        return Form.SKILL if state.has_skill_file else Form.PLUGIN
    is_one_file = [file.path for file in state.files] == [whole.unit.path]
    return Form.FILE if is_one_file else Form.PLUGIN
