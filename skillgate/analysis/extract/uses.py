"""How a unit uses a capability. These words appear in reports as `use`, and are stable."""

from enum import StrEnum

# The version of a dependency that is installed without one.
UNPINNED = "unpinned"


class Use(StrEnum):
    # network: mention < fetch < send.  path: mention < read < write < delete.
    MENTION = "mention"
    FETCH = "fetch"
    SEND = "send"
    READ = "read"  # also a permission: a credential read from the environment
    WRITE = "write"
    DELETE = "delete"
    LINK = "link"  # a path that a symbolic link leads to

    RUN = "run"  # a command, or a dependency that is fetched and run in one step, as by npx

    # dependency
    IMPORT = "import"
    DECLARE = "declare"
    INSTALL = "install"
    LOCK = "lock"  # a lockfile, as one item
    SUBMODULE = "submodule"

    # permission
    GRANT = "grant"  # a tool or mode that needs no prompt
    INHERIT = "inherit"  # a tool of its parent that a subagent is no longer kept from
    REQUIRE = "require"  # a credential or tool that the skill asks for
    ELEVATE = "elevate"  # sudo and its like
    EXECUTE = "execute"  # a file's executable bit
    RESTRICT = "restrict"  # reported only when dropped, as widened

    # hook
    EVENT = "event"  # runs when the agent, Git or another tool reaches an event
    LOAD = "load"  # runs when the skill, or an interpreter, loads
    SCHEDULE = "schedule"
    SERVER = "server"  # an MCP or language server
    LIFECYCLE = "lifecycle"  # runs when a package is installed or packed

    @property
    def power(self) -> int:
        """The rank of this use. Moving to a higher one widens a host or a path."""
        return _POWER.get(self, 0)


_POWER = {Use.FETCH: 1, Use.SEND: 2, Use.READ: 1, Use.WRITE: 2, Use.LINK: 2, Use.DELETE: 3}
