"""Dependencies, as `ecosystem:name` with a version."""

import re
import sys

from skillgate.analysis.extract.cursor import UNKNOWN, Cursor
from skillgate.analysis.extract.kinds import hosts
from skillgate.analysis.extract.knowledge import groups, words
from skillgate.analysis.extract.uses import UNPINNED, Use
from skillgate.core.model import Kind
from skillgate.core.regex import regex

_REQUIREMENT = regex(r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*((?:[=<>!~@(][^;]*)?)(?:;.*)?")
_AT_VERSION = regex(r"((?:@[\w.-]+/)?\w[\w./+-]*)(?:(?:@|=+|(?=[<>]))(.*))?")
_IMAGE = regex(rf"([a-z0-9][\w.-]*(?::\d+(?=/))?(?:/[\w.-]+)*)(?:[:@]([\w.:@{UNKNOWN}-]+))?")
_LOCAL_FILE = regex(r".*\.(?:txt|whl|gz|tgz|zip|deb|rpm|toml|ya?ml|json|py|[cm]?[jt]s|sh)")
_EXAMPLE_NAME = regex(r"@?(?:your|my|some)[-_]?\w.*")
_NPM_HOSTED = regex(r"(github|gitlab|bitbucket):(\w[\w.-]*/[\w.-]+)(?:#(.+))?")
_EGG = regex(r"[#&]egg=([\w.-]+)")
_NPM_MODULE = regex(r"(?:@[\w.-]+/)?[a-z0-9][\w.-]*(?=/|$|@)")


def require(ecosystem: str, specifier: str, use: Use, cursor: Cursor, index: str = "") -> None:
    """Note a package as its installer would be given it: `requests>=2`, `left-pad@1`, `redis:7`."""
    specifier = specifier.strip()[:1000].removeprefix("-e ")
    if hosts.is_url(specifier):
        hosts.reach_if_known(specifier, Use.FETCH, cursor)
        name = specifier.partition("#")[0].rstrip("/").rpartition("/")[2].partition("@")[0]
        egg = _EGG.search(specifier)
        declare(ecosystem, egg[1] if egg else name.removesuffix(".git"), specifier, use, cursor)
        return
    if ecosystem == "npm" and (hosted := _NPM_HOSTED.fullmatch(specifier)):
        declare(hosted[1], hosted[2], hosted[3] or "", use, cursor)
        return
    pattern = {"pypi": _REQUIREMENT, "docker": _IMAGE}.get(ecosystem, _AT_VERSION)
    match = pattern.fullmatch(specifier.rpartition("::")[2])
    if not match or (_LOCAL_FILE.fullmatch(match[1]) and ecosystem != "npm"):
        return
    version = (match[2] or "").replace(" ", "")
    version = f"{version or UNPINNED} from {index}" if index else version
    declare(ecosystem, match[1], version, use, cursor)


def declare(ecosystem: str, name: str, version: str, use: Use, cursor: Cursor) -> None:
    if version.startswith("npm:") and (real := _AT_VERSION.fullmatch(version[4:])):
        name, version = real[1], real[2] or ""  # The name given is only an alias.
    name = name.lower().rstrip(".")
    if cursor.example and (name in words("packages.placeholders") or _EXAMPLE_NAME.fullmatch(name)):
        return
    if name:
        name = _normalise(name) if ecosystem == "pypi" else name
        version = UNPINNED if version in ("", "*", "latest") else version
        # An import says nothing of the version, so it must not read as a dropped pin.
        cursor.note(
            Kind.DEPENDENCY, f"{ecosystem}:{name}", use, "" if use is Use.IMPORT else version
        )


def import_python(module: str, cursor: Cursor) -> None:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top in words("packages.python_not_packages"):
        return
    if top.isidentifier() and not (cursor.example and _EXAMPLE_NAME.fullmatch(top)):
        cursor.note(Kind.DEPENDENCY, python_distribution(module), Use.IMPORT)


def python_distribution(module: str) -> str:
    parts, renamed = module.split("."), groups("packages.import_names")
    name = renamed.get(".".join(parts[:2])) or renamed.get(parts[0])
    if not name and parts[0] in ("google", "azure"):  # namespaces that many packages share
        name = "-".join(parts[: 3 if parts[1:2] in (["cloud"], ["storage"], ["ai"]) else 2])
    return f"pypi:{_normalise(name or parts[0])}"


def import_node(module: str, cursor: Cursor) -> None:
    if hosts.is_url(module):
        hosts.reach(module, Use.FETCH, cursor)
        return
    match = _NPM_MODULE.match(module.removeprefix("npm:"))
    if match and match.group() not in words("packages.node_builtins"):
        cursor.note(Kind.DEPENDENCY, f"npm:{match.group()}", Use.IMPORT)


def _normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
