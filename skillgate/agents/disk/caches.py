"""Which files are a skill's cache, and so are left alone without an entry in the policy.

Anyone can write to a cache, so nothing may load through it. A file counts only if:

1. It lies in a folder named `cache` or `.cache`, inside a signed skill or left behind by one.
2. It is data, a page or a picture by its name, and is neither executable nor a link.
3. Nothing in that folder is signed or tracked by Git, since a file beside code can steer it.
4. Unless it is plain data, the skill's Markdown does not name it, as it would name a prompt.

A .gitignore has no say: the agent can write one.
"""

from collections.abc import Callable, Collection
from functools import cache

from skillgate.agents.disk.data import PLACEHOLDERS, is_manifest, is_named_as_data
from skillgate.agents.runtimes.coding import checkout
from skillgate.agents.runtimes.interface import Home
from skillgate.core.files import DISK
from skillgate.core.layout import is_skill_file, is_under
from skillgate.core.regex import regex
from skillgate.core.text import encode_name
from skillgate.core.tree import ancestors, parent

FOLDERS = ("cache", ".cache")
_FETCHED = (".gif", ".htm", ".html", ".jpeg", ".jpg", ".png", ".rss", ".txt", ".webp", ".xml")
_HASH = regex(r"[0-9a-f]{16,}")


class Caches:
    def __init__(
        self,
        home: Home,
        files: Collection[str],
        signed_files: Collection[str],
        is_signed_skill: Callable[[str], bool],
    ) -> None:
        """Take the paths of the regular `files` that are on disk."""
        self._home, self._files, self._signed_files = home, files, signed_files
        self._is_signed_skill = is_signed_skill
        self._skills = {parent(path) for path in files if is_skill_file(path)}
        self._holds_only_cache = cache(self._look_in)
        self._instructions = cache(self._read_instructions)

    def covers(self, path: str, root: str) -> bool:
        """Whether a regular file that is not executable is cache, in the skills folder `root`."""
        above = [folder for folder in reversed(list(ancestors(path))) if is_under(folder, root)]
        skill = next((folder for folder in above if folder in self._skills), None)
        inside = above[above.index(skill) + 1 :] if skill else above[2:]
        folder = next((each for each in inside if each.rpartition("/")[2] in FOLDERS), None)
        if folder is None or (skill and not self._is_signed_skill(skill)):  # 1
            return False
        name = path.rpartition("/")[2]
        is_fetched = name.lower().endswith(_FETCHED) or _HASH.fullmatch(name)
        if is_manifest(name) or not (is_named_as_data(name) or is_fetched):  # 2
            return False
        if not self._holds_only_cache(folder):  # 3
            return False
        return not (is_fetched and skill and encode_name(name) in self._instructions(skill))  # 4

    def _look_in(self, folder: str) -> bool:
        paths = [path for path in self._signed_files if is_under(path, folder)]
        if top := checkout.top_of(place := self._home.place(folder)):
            paths += checkout.git(top, "ls-files", "-z", "--", f":(literal){place}").split("\0")
        return all(path.endswith(PLACEHOLDERS) for path in paths if path)

    def _read_instructions(self, skill: str) -> bytes:
        paths = (path for path in self._files if is_under(path, skill))
        markdown = (self._home.place(path) for path in paths if path.lower().endswith(".md"))
        return b"\n".join(DISK.read(file) or b"" for file in markdown)
