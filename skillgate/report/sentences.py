"""Describes a capability in a sentence that someone who does not program can judge."""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.core import rulebook
from skillgate.core.model import RUN_TIME, Capability, Kind, Status
from skillgate.core.regex import regex


class Sentence(NamedTuple):
    """A sentence in three parts. Each format sets the middle one, the value, apart as code."""

    start: str
    value: str = ""
    end: str = ""

    def __str__(self) -> str:
        return "".join(self)


# For each kind and use: what to say when it is gained, and when it is lost. The empty use stands
# for any that is not listed.
_PHRASES = {
    Kind.COMMAND: {"": ("Can now run {}", "No longer runs {}")},
    Kind.PATH: {
        "mention": ("Now refers to the file or folder {}", "No longer refers to {}"),
        "read": ("Can now read {}", "No longer reads {}"),
        "write": ("Can now write to {}", "No longer writes to {}"),
        "delete": ("Can now delete {}", "No longer deletes {}"),
        "link": ("Now has a link that leads to {}", "No longer has a link to {}"),
        "": ("Can now use the file or folder {}", "No longer uses {}"),
    },
    Kind.NETWORK: {
        "mention": ("Now refers to the site {}", "No longer refers to {}"),
        "fetch": ("Can now download from {}", "No longer downloads from {}"),
        "send": ("Can now send data to {}", "No longer sends data to {}"),
        "": ("Can now contact {}", "No longer contacts {}"),
    },
    Kind.DEPENDENCY: {
        "install": ("Can now install the package {}", "No longer installs {}"),
        "run": ("Can now download and run the package {}", "No longer downloads and runs {}"),
        "lock": ("Now takes package versions from {}", "No longer takes versions from {}"),
        "submodule": ("Now includes the outside repository {}", "No longer includes {}"),
        "": ("Now relies on the package {}", "No longer relies on {}"),
    },
    Kind.PERMISSION: {
        "read": ("Can now read the secret {}", "No longer reads the secret {}"),
        "grant": ("Can now {what} without asking: {}", "Can no longer use {} without asking"),
        "inherit": ("A subagent can now use {}", "A subagent can no longer use {}"),
        "require": ("Now asks for access to {}", "No longer asks for {}"),
        "elevate": ("Can now act as an administrator, through {}", "No longer uses {}"),
        "execute": ("The file {} can now be run as a program", "{} is no longer a program"),
        "restrict": ("The restriction {} was removed", "The restriction {} was removed"),
        "": ("Now has the permission {}", "No longer has the permission {}"),
    },
    Kind.HOOK: {
        "event": ("Now runs by itself {when}on the event {}", "No longer runs on the event {}"),
        "load": ("Now runs {} as soon as it is loaded", "No longer runs {} when loaded"),
        "schedule": ("Now runs by itself on a schedule: {}", "No longer runs on the schedule {}"),
        "server": ("Now starts or connects to the server {}", "No longer uses the server {}"),
        "lifecycle": ("Now runs by itself at the package step {}", "No longer runs at {}"),
        "": ("Now runs without being asked, through {}", "No longer runs through {}"),
    },
}
# These were there before in the same use, so "now" would mislead.
_WIDENED = {
    Kind.COMMAND: "Now runs {} in a new way",
    Kind.DEPENDENCY: "Now gets a different version or source of {}",
    Kind.HOOK: "What runs by itself through {} has changed",
}
_LISTS: dict[tuple[Kind, str], str] = {
    (Kind.COMMAND, "run"): "Can now run {} commands: ",
    (Kind.PATH, "mention"): "Now refers to {} files or folders: ",
    (Kind.NETWORK, "mention"): "Now refers to {} sites: ",
    (Kind.PERMISSION, "read"): "Can now read {} secrets: ",
    (Kind.PERMISSION, "require"): "Now asks for access to {} secrets or tools: ",
    (Kind.DEPENDENCY, "install"): "Can now install {} packages: ",
    (Kind.DEPENDENCY, "run"): "Can now download and run {} packages: ",
    (Kind.DEPENDENCY, "declare"): "Now relies on {} packages: ",
    (Kind.DEPENDENCY, "import"): "Now relies on {} packages: ",
}
_WIDENED_PACKAGES = "Now gets a different version of {} packages: "
_UNKNOWN = {Kind.COMMAND: "a command", Kind.PATH: "a path", Kind.NETWORK: "a site"}
_NAMED_THING = regex(r"(?:the (?:file or folder|site) )?\{\}")
_PLAIN = rulebook.builtin("plain-words")


def describe(capability: Capability) -> Sentence:
    kind, value, phrases = capability.kind, capability.value, _PHRASES[capability.kind]
    gained, lost = phrases.get(capability.use, phrases[""])
    if capability.status is Status.WIDENED and value != RUN_TIME:
        gained = _WIDENED.get(kind, gained)
    phrase = lost if capability.status is Status.REMOVED else gained
    if value == RUN_TIME:
        unknown = f"{_UNKNOWN.get(kind, 'something')} that is only known when it runs"
        return Sentence(_NAMED_THING.sub(unknown, _in_plain_words(phrase, value)))
    start, _, end = _in_plain_words(phrase, value).partition("{}")
    return Sentence(start, value, end)


def describe_list(listed: Sequence[Capability]) -> Sentence:
    """Describe capabilities that are gained in the same way, and name each with its detail."""
    first = listed[0]
    phrase = _WIDENED_PACKAGES if first.status is Status.WIDENED else _LISTS[first.kind, first.use]
    names = (f"{each.value} ({each.detail})" if each.detail else each.value for each in listed)
    return Sentence(phrase.format(len(listed)), ", ".join(names))


def _in_plain_words(phrase: str, value: str) -> str:
    """Fill in the phrase's explanations. They come from our own table, never from the value."""
    tool, bracket, _ = value.lower().partition("(")
    what = _PLAIN["tools"].get(tool + bracket) or _PLAIN["tools"].get(tool.partition("__")[0])
    when = _PLAIN["events"].get(value.lower().replace("_", ""))
    package = _PLAIN["packages"].get(value.partition(":")[0], "package")
    return (
        phrase.replace("{what}", what or "use this")
        .replace("{when}", f"{when}, " if when else "")
        .replace("the package {}", f"the {package} {{}}")
    )
