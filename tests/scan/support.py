"""Changes built in memory, and reviewed by the real scanners."""

from skillgate.analysis.review import review
from skillgate.core.model import Change, File, Snapshot, Unit, UnitType
from skillgate.core.rulebook import Rulebook

ROOT = "skills/brief"


def snapshot(files, root=ROOT):
    def file(name, content):
        content, *mode = content if isinstance(content, tuple) else (content,)
        content = content if isinstance(content, bytes) else content.encode()
        return File.of(f"{root}/{name}", content, *mode)

    return Snapshot.of(root, (file(name, content) for name, content in files.items()))


def change(before, after, root=ROOT, kind=UnitType.SKILL):
    """Each side is files by name, or just the text of SKILL.md."""
    sides = ({"SKILL.md": side} if isinstance(side, str) else side for side in (before, after))
    return Change(Unit(kind, root), *(snapshot(side, root) for side in sides))


def scan_all(changes, custom=None, neighbours=tuple):
    return review(changes, Rulebook(custom or {}), neighbours)


def scan(before, after, **options):
    return scan_all([change(before, after)], **options)[0]


def rules(before, after, **options):
    return {finding.rule for finding in scan(before, after, **options).findings}


def adding(text):
    return rules("# Brief\n", f"# Brief\n\n{text}\n")


def reviewed(before, after):
    return review([change(before, after)], Rulebook())[0]
