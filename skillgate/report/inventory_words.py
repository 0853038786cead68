"""The words that every format of an inventory shares."""

from collections import Counter

from skillgate.core.model import Kind, State, UnitType
from skillgate.core.model.inventory import Grant, Holding, Inventory
from skillgate.core.text import count

SENDERS = "Can send data out"
NO_SENDER = "No skill was seen to send data out."
CAVEAT = (
    "This is what the files name. A program that a skill runs may reach more, and an agent acts "
    "on words too."
)
_USES = {
    Kind.NETWORK: {"send": "sends data to", "fetch": "downloads from", "": "refers to"},
    Kind.PATH: {"read": "reads", "write": "writes to", "delete": "deletes", "": "refers to"},
    Kind.COMMAND: {"": "runs"},
    Kind.DEPENDENCY: {"run": "downloads and runs", "": "relies on"},
    Kind.PERMISSION: {"read": "reads the secret", "execute": "has the program", "": "may use"},
    Kind.HOOK: {"server": "uses the server", "": "runs by itself on"},
}


def skills(inventory: Inventory) -> list[Holding]:
    return [each for each in inventory.holdings if each.unit.type is UnitType.SKILL]


def headline(inventory: Inventory) -> str:
    states = Counter(each.standing for each in skills(inventory))
    words = {State.ADOPTED: "adopted and never reviewed"}
    tally = ", ".join(f"{states[s]} {words.get(s, s)}" for s in State if states[s])
    return f"{count(states.total(), 'skill')} in {inventory.of}{f': {tally}' * bool(tally)}."


def sends(grant: Grant) -> bool:
    return (grant.capability.kind, grant.capability.use) == (Kind.NETWORK, "send")


def use(grant: Grant) -> str:
    words = _USES[grant.capability.kind]
    return words.get(grant.capability.use, words[""])


def approver(grant: Grant) -> str:
    if not grant.approved_by:
        return "nobody signed this"
    return f"approved by {', '.join(grant.approved_by)} on {grant.approved_at[:10]}"


def summary(holding: Holding) -> str:
    kinds = Counter(grant.capability.kind for grant in holding.grants)
    nouns = {Kind.NETWORK: "host", Kind.DEPENDENCY: "package"}
    parts = [count(kinds[kind], nouns.get(kind, kind)) for kind in _USES if kinds[kind]]
    if unread := {gap.path for gap in holding.gaps if not gap.inert}:
        parts.append(f"{count(len(unread), 'file')} not fully analysed")
    return ", ".join(["exempt"] * holding.exempt + parts) or "nothing detected"
