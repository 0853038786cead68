"""The words that every format of an inventory shares."""

from collections import Counter

from skillgate.core.model import Kind, State, UnitType
from skillgate.core.model.inventory import Grant, Holding, Inventory, Listed
from skillgate.core.text import count

SENDERS = "Can send data out"
DENIED = "Already does what the policy denies"
DENIED_MARK = "denied by the policy"
CAVEAT = (
    "This is what the files name. A program that a skill runs may reach more, and an agent acts "
    "on words too."
)
_MOST_PINS_NAMED = 5
_STATES = {
    State.ATTESTED: "reviewed on a forge",
    State.VOUCHED: "reviewed in a trusted source",
    State.NOT_SEEN: "signed, with content that was not seen",
    State.ADOPTED: "adopted and never reviewed",
    State.EXEMPT: "exempt from review",
}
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


def listed(inventory: Inventory) -> list[Holding]:
    """Return every skill, and each other unit that can do something, or is unsigned or revoked."""
    return [
        each
        for each in inventory.holdings
        if each.unit.type is UnitType.SKILL
        or each.grants
        or each.pins
        or each.standing in (State.UNSIGNED, State.REVOKED)
    ]


def headline(inventory: Inventory) -> str:
    states = Counter(each.standing for each in skills(inventory))
    total = f"{count(states.total(), 'skill')} in {inventory.of}"
    counts = [f"{states[state]} {state_words(state)}" for state in State if states[state]]
    return f"{total}: {', '.join(counts)}." if counts else f"{total}."


def sending(holding: Listed) -> list[Grant]:
    """Return the grants that let a unit send data to a host."""
    return [
        grant
        for grant in holding.grants
        if grant.capability.kind is Kind.NETWORK and grant.capability.use == "send"
    ]


def without_senders(inventory: Inventory) -> str:
    """Say that nothing in the list sends data, and what that leaves out."""
    if pins := sum(len(holding.pins) for holding in inventory.holdings):
        return f"No file here was seen to send data out. What is behind {count(pins, 'pin')} may."
    return "No skill was seen to send data out."


def denied(holding: Holding) -> list[Grant]:
    return [grant for grant in holding.grants if grant.denied]


def filter_note(flags: str, left_out: int) -> str:
    return f"This list is filtered by {flags}, which leaves out {count(left_out, 'skill')}."


def short_digest(holding: Listed) -> str:
    return holding.digest.removeprefix("sha256:")[:12]


def use(grant: Grant) -> str:
    words = _USES[grant.capability.kind]
    return words.get(grant.capability.use, words[""])


def approver(grant: Grant) -> str:
    if not grant.approved_by:
        return "nobody signed this"
    where = f" in {grant.approved_in}" if grant.approved_in else ""
    return f"approved by {', '.join(grant.approved_by)}{where} on {grant.approved_at[:10]}"


def explanation(holding: Holding) -> str:
    """Say what a row's state leaves out."""
    files = (f"It holds or uses {path}, which is {state}." for path, state in holding.bad_files)
    unseen = [gap.reason for gap in holding.gaps if gap.pin]
    if len(unseen) > _MOST_PINS_NAMED:
        unseen[_MOST_PINS_NAMED:] = [f"The JSON lists all {len(unseen)} pins that were not seen."]
    if any(digest for _, _, digest in holding.pins):
        unseen.append("Reviewers read what it pins, but what that can do is not listed here.")
    return " ".join(filter(None, (_grounds(holding), *files, *unseen)))


def _grounds(holding: Holding) -> str:
    """Say who revoked a version and why, or who reviewed it and where. Other states need none."""
    grounds = holding.grounds
    if grounds and grounds.state is State.REVOKED:
        return f"Revoked, because {grounds.reason}."
    if grounds and grounds.state is State.NOT_SEEN:
        return f"Its own files are signed, but {grounds.reason}."
    if grounds and grounds.state is State.VOUCHED:
        reviewers = ", ".join(grounds.reviewers)
        return f"Approved by {reviewers} in {grounds.source}, commit {grounds.commit[:12]}."
    return ""


def state_words(state: State) -> str:
    return _STATES.get(state, state)


def summary(holding: Holding) -> str:
    if holding.exempt and holding.standing is not State.EXEMPT:
        return f"changes are exempt from review, {tally(holding)}"
    return tally(holding)


def tally(holding: Listed, findings: int = 0) -> str:
    """Count what a unit reaches, such as "2 hosts, 1 command"."""
    kinds = Counter(
        kind for kind, _ in {(g.capability.kind, g.capability.value) for g in holding.grants}
    )
    nouns = {Kind.NETWORK: "host", Kind.DEPENDENCY: "package"}
    parts = [count(kinds[kind], nouns.get(kind, kind)) for kind in _USES if kinds[kind]]
    if findings:
        parts.append(count(findings, "finding"))
    if unread := {gap.path for gap in holding.gaps if not gap.inert}:
        parts.append(f"{count(len(unread), 'file')} not fully analysed")
    return ", ".join(parts) or "nothing detected"
