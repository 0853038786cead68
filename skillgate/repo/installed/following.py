"""Where each installer would look for a newer version of an entry."""

import re
from dataclasses import replace
from typing import NamedTuple

from skillgate.core.errors import SourceError
from skillgate.core.installers import addresses, claude_code, documents, locks
from skillgate.core.installers.entry import Entry, Installer
from skillgate.core.model import File
from skillgate.repo.installed.commits import Source
from skillgate.repo.installed.fetching import Fetcher
from skillgate.repo.installed.finding import Installed

_TAGS = "refs/tags/"
_VERSION = r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})"
_ANNOTATED = "^{}"  # Git lists an annotated tag a second time, with this ending.
_BY_HAND = "Fetch the version that it would install, and compare the two with `skillgate diff`."


class Followed(NamedTuple):
    entry: Entry  # it keeps the locked hash, so that a fetch tells whether anything has changed
    listing: File | None = None  # the marketplace.json that offers it now


def follow(installed: Installed, fetcher: Fetcher) -> Followed:
    """Return the entry as an update would ask for it. Raises SourceError if that is unknown."""
    entry = installed.entry
    if installed.marketplace:
        return _offered(entry.name.rpartition("@")[0], installed.marketplace, fetcher)
    source = fetcher.source(entry)
    if entry.version_range:
        raise SourceError("apm would choose among its tags by a range of versions.", _BY_HAND)
    if entry.installer is Installer.GH and not entry.frozen_at:
        return Followed(replace(entry, commit="", ref=_release_or_default_branch(source)))
    if entry.installer is Installer.APM and addresses.is_commit(entry.ref):
        return Followed(replace(entry, commit="", ref=_highest_tag(entry, source) or entry.ref))
    return Followed(replace(entry, commit=""))


def _highest_tag(entry: Entry, source: Source) -> str:
    """Return the annotated tag of the highest release, to which apm moves a pinned commit."""
    name = re.escape(entry.name.rpartition("/")[2])
    release = re.compile(f"({_TAGS}(?:v|{name}--?v)?{_VERSION}){re.escape(_ANNOTATED)}")
    found = (match.groups() for ref in source.refs if (match := release.fullmatch(ref)))
    versions = {tag: tuple(map(int, numbers)) for tag, *numbers in found}
    return max(versions, key=lambda tag: versions[tag], default="")


def _offered(name: str, marketplace: Entry, fetcher: Fetcher) -> Followed:
    source = fetcher.source(marketplace)
    with source.open(source.fetch(source.full_name(marketplace.ref))) as commit:
        if not commit.tree.mode(marketplace.path):
            raise SourceError(f"{source.url} has no {marketplace.path}.", "Tell its owner.")
        listing = commit.file(marketplace.path)
    label = f"{marketplace.path} at {source.url}"
    plugins = locks.read(label, listing.content or b"", claude_code.read_marketplace)
    for plugin in plugins:
        if plugin.name == name:
            located = claude_code.located(plugin, replace(marketplace, commit=commit.id))
            return Followed(located, listing)
    raise SourceError("Its marketplace does not offer it any more.", "Consider uninstalling it.")


def _release_or_default_branch(source: Source) -> str:
    """Return the ref that `gh skill` takes. Git alone cannot tell which tag is a release."""
    if not any(ref.startswith(_TAGS) for ref in source.refs):
        return source.default_branch
    from skillgate.repo.forges.api import Api, ApiError, RefusedError

    address = addresses.parse(source.url)
    if not address or address.host != "github.com":
        raise SourceError("skillgate can ask only github.com for the latest release.", _BY_HAND)
    api = Api("GitHub", "https://api.github.com", token="")
    try:
        release = api.call("GET", f"repos/{address.path}/releases/latest", once=True)
    except (ApiError, ValueError) as error:
        # A private repository is missing too, and must not pass for one with no release.
        if isinstance(error, RefusedError) and error.is_missing:
            try:
                api.call("GET", f"repos/{address.path}", once=True)
            except (ApiError, ValueError):
                raise SourceError("GitHub does not show its releases.", _BY_HAND) from error
            return source.default_branch
        raise SourceError("GitHub did not say which release is the latest.", _BY_HAND) from error
    return _TAGS + documents.text(release, "tag_name")
