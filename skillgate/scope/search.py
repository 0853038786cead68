"""Working back from some files to the skills that may lead to them, so that few need be read.

This only saves time. It must find every skill file from which `references.py` would reach one of
the files, and may find more.
"""

from collections.abc import Callable, Iterable, Mapping

from skillgate.core import rulebook
from skillgate.core.globs import fold
from skillgate.core.layout import SKILL_FILE
from skillgate.core.model import Mode
from skillgate.core.regex import regex
from skillgate.core.tree import Tree, ancestors
from skillgate.scope import installed, kinds

FEW_FILES = 50  # So few are read sooner than they are searched for.
_MOST_ROUNDS = 4  # Each round searches the tree, so a long chain is cheaper to follow forwards.
_MOST_WANTED = 40  # With more names than theirs, nearly every skill holds one.
_WORTH_A_TRY = 4  # If skills have this many times more files, even a doubtful search pays.
_START_OF_NAME = regex(r"[a-z0-9]+(?=[_-])")
_PLAIN_RUN = regex(r"[a-z0-9_.-]+")


def starts_towards(
    wanted: set[str], trees: tuple[Tree, Tree], is_loose: Callable[[str], bool]
) -> set[str]:
    """Return the files from which to walk forwards, so as to find every way to the wanted ones.

    Each round finds the files that hold a name of a wanted one. Those of them that are loose are
    wanted in the next round. The first of the trees is searched.
    """
    tree = trees[0]
    if _would_spread(wanted, tree):
        return set(tree.candidates())
    found = tree.candidates(_clues(wanted, trees))  # Git searches while the files are listed.
    files = tree.files()
    in_skills = _in_skills(files)
    if len(in_skills) <= FEW_FILES:
        return set(files)
    # Links and agents' settings are few, so all of them are read.
    links = {path for path, mode in files.items() if mode is Mode.LINK}
    starts = (files.keys() - in_skills) | links
    seen = set(wanted)
    for _ in range(_MOST_ROUNDS):
        suspects = {*found, *_by_language(wanted, files), *_links_to(wanted, links, tree)}
        starts |= suspects
        wanted = set(filter(is_loose, suspects - seen))
        if not wanted:
            return starts
        if len(wanted) > _MOST_WANTED:
            break
        seen |= wanted
        found = tree.candidates(_clues(wanted, trees))
    return set(files)


def _would_spread(wanted: set[str], tree: Tree) -> bool:
    """Tell whether the wanted files are in so large a folder that a search would be wasted.

    The name of a folder such as tests is a clue, and many of the files in it hold that name.
    """
    tops = {path.partition("/")[0] for path in wanted}
    beside = [path for top in tops for path in tree.walk(top, lambda f: not _is_skill(f, tree))]
    if len(beside) <= _MOST_WANTED:
        return False
    return len(beside) * _WORTH_A_TRY > len(_in_skills(tree.files()))


def _is_skill(folder: str, tree: Tree) -> bool:
    return bool(tree.spellings(folder, SKILL_FILE))


def _links_to(wanted: set[str], links: set[str], tree: Tree) -> list[str]:
    """Return the links that may lead to a wanted file, through it, or to a folder above it."""
    places = {fold(place) for path in wanted for place in (path, *ancestors(path))}
    if any(tree.mode(path) is not Mode.FILE for path in wanted):
        return list(links)
    return [link for link in links if fold(tree.follow(link) or "") in places]


def _clues(paths: set[str], trees: Iterable[Tree]) -> set[str]:
    """Return words of which a text must hold one, to name any of these files in any way."""
    manifests = installed.manifests_among(paths)
    names = {command for tree in trees for command, _ in installed.commands_of(manifests, tree)}
    clues: set[str] = set()
    for path in map(fold, paths):
        *folders, name = path.split("/")
        names.update((*folders, name), *map(kinds.programs_of_folder, folders))
        if start := _START_OF_NAME.match(name):
            names.add(start[0])  # as in deploy-$target.sh
        suffix = kinds.suffix_of(name)
        if kinds.language_of(name):
            clues.add("#!")  # A script with no suffix may be in the same language.
        if not kinds.is_document(name):
            names.update((name.removesuffix(suffix), *kinds.programs_of(name)))
        clues.update(f"*{name[dot:]}" for dot, letter in enumerate(name) if letter == ".")
    return clues | {max(_PLAIN_RUN.findall(name), key=len, default="") for name in names}


def _by_language(wanted: set[str], files: Iterable[str]) -> list[str]:
    """Return the files that may lead to a wanted one without naming it."""
    endings: set[str] = set()
    for path in map(fold, wanted):
        if language := kinds.language_of(path):
            endings.update(*language)
        if kinds.name_of(path) in rulebook.builtin("units")["javascript_settings"]:
            endings.update(kinds.JAVASCRIPT)
    suffixes = tuple(endings)
    return [path for path in files if fold(path).endswith(suffixes)] if suffixes else []


def _in_skills(files: Mapping[str, Mode]) -> set[str]:
    split = [path.rpartition("/") for path in files]
    skills = {folder for folder, _, name in split if name.lower() == SKILL_FILE}
    others = {folder for folder, _, _ in split} - skills
    inside = skills | {folder for folder in others if not skills.isdisjoint(ancestors(folder))}
    return {path for path, (folder, _, _) in zip(files, split, strict=True) if folder in inside}
