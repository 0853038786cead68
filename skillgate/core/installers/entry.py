"""One thing that a lock file says is installed, or that a marketplace offers."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from skillgate.core.installers import addresses

GIT, LOCAL = "git", "local"
# `skills` and ToolHive do not record which agents they installed for.
ANY_AGENT = "*"


class Installer(StrEnum):
    SKILLS = "skills"
    APM = "apm"
    TOOLHIVE = "toolhive"
    GH = "gh"
    CLAUDE_CODE = "claude-code"
    HERMES = "hermes"
    SUBMODULE = "submodule"  # Git itself, which writes a commit's files as they are


@dataclass(frozen=True)
class Entry:
    """A source, and what was taken from it. A field that the lock file lacks is empty."""

    installer: Installer
    name: str
    source: str  # a Git address, or whatever else the lock file gives; never with a password
    kind: str = GIT  # otherwise LOCAL, or the installer's own word, such as "npm" or "oci"
    ref: str = ""  # the branch or tag that is followed; with none, the default branch
    commit: str = ""
    hash: str = ""  # of the content, by the installer's own method
    path: str = ""  # the folder in the source; "" is its top
    signer: str = ""
    # Where the copies lie, from the folder that the lock file serves. The first part of a path may
    # be ANY_AGENT, for each agent's own folder.
    copies: tuple[str, ...] = ()
    file_hashes: tuple[tuple[str, str], ...] = ()  # by path, from that same folder
    version: str = ""  # of a plugin
    is_in_marketplace: bool = False  # a plugin that lies in its marketplace's own repository
    declarations: str = ""  # what a marketplace itself adds to a plugin, such as hooks, as JSON
    version_range: str = ""  # among which an update is chosen
    frozen_at: str = ""  # where the user has told the installer to stay
    fault: str = ""  # why the entry cannot be used, as a clause

    @property
    def url(self) -> str:
        """The address to give to Git, or "" if the source cannot be fetched."""
        return "" if self.obstacle else self.source

    @property
    def obstacle(self) -> str:
        """Why the source cannot be fetched, as a clause, or "" if it can."""
        if self.fault:
            return self.fault
        if self.kind == LOCAL:
            return "its source is a local path, which a lock file may not make skillgate read"
        if self.kind != GIT:
            return (
                f"its source is of the kind '{self.kind}', and skillgate fetches only Git folders"
            )
        if not addresses.parse(self.source):
            return "its source is not the HTTPS, HTTP or SSH address of a repository"
        if self.ref and not addresses.is_ref(self.ref):
            return "its ref is not the name of a branch, a tag or a commit"
        if self.commit and not addresses.is_commit(self.commit):
            return "its commit is not a full commit id"
        if addresses.inside(self.path) is None:
            return "its path leads out of its repository"
        return ""

    @property
    def host(self) -> str:
        return address.host if (address := addresses.parse(self.source)) else ""

    @property
    def port(self) -> str:
        return address.port if (address := addresses.parse(self.source)) else ""

    @property
    def owner(self) -> str:
        """The host and account that control a Git source, such as github.com/acme."""
        return address.owner if (address := addresses.parse(self.source)) else ""

    @property
    def is_pinned(self) -> bool:
        """Whether the entry says which content it means, and not only where to look."""
        return bool(self.commit or self.hash)

    @property
    def hashes_its_source(self) -> bool:
        """Whether `hash` is of the folder in the source, and not of the copy."""
        return self.installer in (Installer.SKILLS, Installer.GH)

    def checked(self) -> Self:
        """Return the entry in its plain form, without any copy that leads out of its folder."""
        copies = [addresses.inside(copy) for copy in self.copies]
        path = addresses.inside(self.path)
        is_at_commit = addresses.is_commit(self.ref.lower())
        files = tuple(pair for pair in self.file_hashes if addresses.inside(pair[0]))
        stays_inside = all(copies) and len(files) == len(self.file_hashes)
        fault = "" if stays_inside else "the path of its copy leads out of its folder"
        return replace(
            self,
            source=addresses.without_credentials(self.source),
            commit=(self.commit or (self.ref if is_at_commit else "")).lower(),
            path=self.path if path is None else path,
            copies=tuple(filter(None, copies)),
            file_hashes=files,
            fault=self.fault or fault,
        )
