"""Which homes a reviewer's command acts on."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from skillgate.agents import runtimes
from skillgate.agents.enforce import sharing
from skillgate.agents.ledger.storage import is_installed
from skillgate.agents.runtimes import finding
from skillgate.agents.runtimes.interface import Home

if TYPE_CHECKING:
    from skillgate.agents.review.desk import LedgerDesk


@dataclass(frozen=True)
class Selection:
    """What the reviewer named. With nothing named, it covers every guarded home in use here."""

    runtime: str | None = None
    path: Path | None = None
    profile: str | None = None

    def meant(self) -> tuple[str, Path | None]:
        """Return the runtime, and its home if that is not the usual one."""
        return finding.meant(self.runtime, self.path, self.profile)

    def active(self) -> Home:
        """Return the home that the runtime would use."""
        return finding.home(*self.meant(), self.profile)

    def other_profiles(self, active: Home) -> list[Path]:
        """List the other profiles, unless one was named."""
        if self.profile or (self.path and self.path.resolve().parent.name == "profiles"):
            return []
        return active.other_homes()

    def other_runtimes(self, active: Home) -> list[Home]:
        """List the guarded homes of other agents, unless a home or a runtime was named."""
        if self != Selection():
            return []
        homes = [runtimes.home_type(name).find(path, None) for name, path in finding.nearby()]
        return _distinct([home for home in homes if home.path != active.path])

    def guarded(self) -> list[Home]:
        """List every home that has a ledger, the active one first. With none, list that one."""
        active = self.active()
        homes = [active] if is_installed(active.path) else []
        homes += [type(active)(path) for path in self.other_profiles(active) if is_installed(path)]
        homes += self.other_runtimes(active)
        homes += [owner for home in homes for owner in sharing.owners(home)]
        return _distinct(homes) or [active]

    def desks(self, *, with_unguarded: bool = False) -> list["LedgerDesk"]:
        """List a desk for each home. One with no ledger may have records in its runtime's queue."""
        from skillgate.agents.review.desk import LedgerDesk  # A sealed run starts without it.

        queues = self._unguarded_queues() if with_unguarded else []
        homes = [home for home in self.guarded() if is_installed(home.path) or not queues]
        return [*map(LedgerDesk, homes), *(LedgerDesk(home, guarded=False) for home in queues)]

    def _unguarded_queues(self) -> list[Home]:
        active = self.active()
        paths = (active.path, *self.other_profiles(active))
        unguarded = (type(active)(path) for path in paths if not is_installed(path))
        return [home for home in unguarded if home.staged()]


def _distinct(homes: list[Home]) -> list[Home]:
    by_path: dict[Path, Home] = {}
    for home in homes:
        by_path.setdefault(home.path, home)
    return list(by_path.values())
