"""Running Git against an address that nobody has vouched for.

Git gets none of the user's settings, but for those that say how to reach that very server. So a
header, a helper or a password that would go to any host goes to none.
"""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skillgate.core import limits
from skillgate.core.errors import FileError, SourceError
from skillgate.core.files import DISK
from skillgate.core.installers import addresses
from skillgate.core.regex import regex
from skillgate.core.text import visible
from skillgate.repo.sources import remote
from skillgate.repo.sources.git_command import Command

_CURE = (
    "Check that `git ls-remote` can read it with no redirect. "
    f"For a private one, set {remote.TOKENS_VARIABLE} to ADDRESS=TOKEN."
)
_POLL_SECONDS = 0.05
_COMPLAINT_BYTES = 400
_LISTING_BYTES = 64 * limits.MEBIBYTE
_KEPT_VARIABLES = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO")
_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOC_LIMIT": str(limits.FETCH_BYTES),  # A small pack can claim an object of any size.
    "LC_ALL": "C",
}
_SETTINGS = (
    ("http.followRedirects", "false"),  # A redirect could lead to a host that is not allowed.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "30"),
    ("fetch.unpackLimit", "1"),  # One pack is quick to measure.
    ("core.hooksPath", os.devnull),
    ("core.attributesFile", os.devnull),
)
# SSH is tried only with a server that the user knows already, and lends it nothing.
_SSH_OPTIONS = "BatchMode=yes StrictHostKeyChecking=yes ForwardAgent=no ClearAllForwardings=yes"
_HOW_TO_CONNECT = regex(r"http\.(?:.+\.)?(?:proxy|proxyauthmethod|sslcainfo|sslcapath|sslbackend)")
# Git itself applies these only to the address in their name.
_FOR_ONE_HOST = regex(
    r"(?:http|credential)\.https?://[^/*]+(?:/.*)?\.(?:extraheader|helper|username|sslcert|sslkey)"
)
# These keep each password under the name of its host. A script may give one to whoever asks.
_STORES = regex(r"(?:cache|libsecret|manager|manager-core|osxkeychain|store|wincred)?(?: --.*)?")


class Transport:
    """Git, as it may be run for one address, in one scratch folder."""

    def __init__(self, url: str, folder: Path) -> None:
        if not (address := addresses.parse(url)):
            raise SourceError(f"{visible(url)} is not the address of a Git server.", "Correct it.")
        self.url, self.folder = url, folder
        self._environment = _environment(url, address, folder)

    def run(self, *arguments: str) -> bytes:
        """Return Git's output. Raises SourceError if it fails, or takes too much time or room."""
        output, complaint = self.folder / "output", self.folder / "complaint"
        with output.open("wb") as out, complaint.open("wb") as err:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,  # so that all that it starts can be ended with it
            )
        try:
            excess = self._wait(process)
        finally:
            _end(process)
        if excess:
            raise SourceError(f"{self.url} {excess}.", "Try again, or review it by other means.")
        if process.returncode:
            said = complaint.read_bytes()[-_COMPLAINT_BYTES:].decode(errors="replace")
            said = addresses.without_credentials(visible(" ".join(said.split()).rstrip(".")))
            raise SourceError(f"Git could not fetch from {self.url}: {said}.", _CURE)
        return output.read_bytes()

    def _wait(self, process: "subprocess.Popen[bytes]") -> str:
        """Wait for Git, and return which bound it passed, or "" if it kept to them."""
        deadline = time.monotonic() + limits.FETCH_SECONDS
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            said = (self.folder / name for name in ("output", "complaint"))
            if _size_of(self.folder) > limits.FETCH_BYTES:
                return f"sent more than {limits.FETCH_BYTES // limits.MEBIBYTE} MiB"
            if any(file.stat().st_size > _LISTING_BYTES for file in said):
                return "sent an answer that is too long"
            if process.returncode is not None:
                return ""
        return f"did not answer in full within {limits.FETCH_SECONDS} seconds"


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # Git renames its files as it finishes them.
                size += Path(parent, name).lstat().st_size
    return size


def _environment(url: str, address: addresses.Address, folder: Path) -> dict[str, str]:
    users = _users_settings(folder)
    settings = [*_kept(users, url, address), *_SETTINGS]
    if token := remote.credentials_for(url):
        settings.append((token["GIT_CONFIG_KEY_0"], token["GIT_CONFIG_VALUE_0"]))
    ssh = os.environ.get("GIT_SSH_COMMAND") or dict(users).get("core.sshcommand") or "ssh"
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
        **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
        **_VARIABLES,
        "GIT_DIR": str(folder),
        "GIT_SSH_COMMAND": " -o ".join([ssh, *_SSH_OPTIONS.split()]),
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (key, value) in enumerate(settings):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    environment.pop("NETRC", None)
    if url.startswith("http://") or _has_password_for_any_host():
        environment["HOME"] = str(folder)  # Git has no setting that leaves .netrc unread.
    return environment


def _users_settings(folder: Path) -> list[tuple[str, str]]:
    """Return the user's own settings of Git, without those of any repository."""
    listing = Command(["config", "-z", "--list"], folder, {**os.environ, "GIT_DIR": os.devnull}, ())
    rows = (row.partition("\n") for row in os.fsdecode(listing.output()).split("\0"))
    return [(key, value) for key, _, value in rows]


def _kept(
    settings: list[tuple[str, str]], url: str, address: addresses.Address
) -> Iterator[tuple[str, str]]:
    for key, value in settings:
        is_store = key == "credential.helper" and _STORES.fullmatch(value)
        # A mirror's address may hold a password. It must stand for the whole of this host's name.
        is_mirror = key.startswith("url.") and key.endswith(".insteadof")
        is_our_mirror = is_mirror and value.startswith(address.start) and url.startswith(value)
        is_allowed = _HOW_TO_CONNECT.fullmatch(key) or _FOR_ONE_HOST.fullmatch(key)
        if is_store or is_our_mirror or is_allowed:
            yield key, value


def _has_password_for_any_host() -> bool:
    try:
        contents = [DISK.read(Path.home() / name) or b"" for name in (".netrc", "_netrc")]
    except FileError:
        return True
    return any(b"default" in content.lower().split() for content in contents)
