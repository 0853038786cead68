"""Short ways to run the extractors."""

from textwrap import dedent

from skillgate.analysis import extract
from skillgate.core.model import Change, File, Mode, Snapshot, Unit, UnitType

RUN_TIME = extract.RUN_TIME


def snapshot(files, root="skills/s"):
    """`files` maps a name to its content, or to its content and mode."""
    made = []
    for name, given in files.items():
        content, mode = given if isinstance(given, tuple) else (given, Mode.FILE)
        content = content if isinstance(content, bytes) else content.encode()
        made.append(File.of(f"{root}/{name}", content, mode))
    return Snapshot.of(root, made)


def change(before, after, unit_type=UnitType.SKILL):
    return Change(Unit(unit_type, "skills/s"), snapshot(before), snapshot(after))


def delta(before, after):
    return extract.compare([change(before, after)])[0]


def statuses(before, after):
    return {f"{c.status} {c.kind} {c.value}" for c in delta(before, after).capabilities}


def seen(name, content):
    """Each capability of a new file, as 'USE VALUE'. The file must be analysed in full."""
    result = delta({}, {name: dedent(content) if isinstance(content, str) else content})
    assert result.gaps == ()
    return {f"{item.use} {item.value}" for item in result.capabilities}


def listed(text):
    return set(filter(None, text.replace("?", RUN_TIME).split(", ")))
