"""The addresses, refs and paths that a lock file may give."""

from typing import NamedTuple

from skillgate.core import limits
from skillgate.core.regex import regex

_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9.-]{0,252})"
_USER = r"[A-Za-z0-9_][A-Za-z0-9_.-]*@"
_PORT = r"(?::(?P<port>[0-9]{1,5}))?"
_PATH = r"(?P<path>[A-Za-z0-9_~.](?:[A-Za-z0-9_~.+/-]|%20){0,1000})"
# Only these three forms are handed to Git, so none can be a path, an option or another transport.
_FORMS = (
    regex(rf"https?://{_HOST}{_PORT}/{_PATH}"),
    regex(rf"ssh://(?:{_USER})?{_HOST}{_PORT}/{_PATH}"),
    regex(rf"{_USER}{_HOST}:/?{_PATH}"),
)
# A server's name ends at the first of #, ? and \, so an @ after that hides no user and no host.
_SERVER_ENDS = r"[\w.-]+(?::[0-9]+)?[#?\\]"
_CREDENTIALS = regex(
    rf"(?i)(?:(?<=http://)|(?<=https://))"
    rf"(?:[^/\s#?\\]*@(?={_SERVER_ENDS})|(?!{_SERVER_ENDS})[^/\s]*@)"
)
_COMMIT = regex(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REF = regex(r"\w[\w.+@#=,/-]{0,250}")
_SHORTHAND = regex(r"\w[\w.-]*/[\w.-]+")


class Address(NamedTuple):
    """A repository on a Git server."""

    host: str  # in lower case, with no port
    path: str  # with no ".git"
    start: str  # the address as it is written, up to the end of its host
    port: str = ""  # if the address names one

    @property
    def owner(self) -> str:
        """The host and the account or group, such as github.com/acme."""
        return f"{self.host}/{self.path.lower()}".rpartition("/")[0]


def parse(url: str) -> Address | None:
    """Return the parts of an HTTPS, HTTP or SSH address, or None for anything else."""
    for form in _FORMS:
        if (match := form.fullmatch(url)) and not {".", ".."} & {*match["path"].split("/")}:
            path = match["path"].rstrip("/").removesuffix(".git")
            port = match.groupdict().get("port") or ""
            return Address(match["host"].lower(), path, url[: match.end("host")], port)
    return None


def without_credentials(text: str) -> str:
    """Return an address, or a message that quotes one, without its user name and password."""
    return _CREDENTIALS.sub("", text)


def on_github(source: str) -> str:
    """Return the address that OWNER/REPOSITORY stands for. Any other text is given back."""
    if _SHORTHAND.fullmatch(source):
        return f"https://github.com/{source.removesuffix('.git')}.git"
    return source


def is_commit(text: str) -> bool:
    return bool(_COMMIT.fullmatch(text))


def is_ref(text: str) -> bool:
    """Return whether Git can take a text only for the name of one branch, tag or commit."""
    return bool(_REF.fullmatch(text)) and ".." not in text


def inside(path: str) -> str | None:
    """Return a relative path in its plain form, or None if it could lead out of its folder."""
    names = [name for name in path.split("/") if name not in ("", ".")]
    is_odd = "\\" in path or not path.isprintable() or len(names) >= limits.FOLDER_DEPTH
    if is_odd or path.startswith("/") or path[1:2] == ":" or ".." in names:
        return None
    return "/".join(names)
