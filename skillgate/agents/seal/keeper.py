"""Keeping a plan in force while the agent runs."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from skillgate.agents.hook import watch
from skillgate.agents.seal.mounts import Mount, Namespace
from skillgate.agents.seal.plan import Plan, Planner
from skillgate.agents.seal.stand_ins import StandIns
from skillgate.core.errors import SkillgateError, StorageError

_SECONDS_BETWEEN_PLANS = 1
_SECONDS_TO_PLAN = 60
# An editor or Git takes a file away before it writes the new one, and must find the name free.
_SECONDS_TO_COME_BACK = 0.1


class StalledError(Exception):
    """Planning hangs on a file, such as a FIFO in a project. Meanwhile no mount is mended."""


class Keeper:
    def __init__(self, planner: Planner, plan: Plan, stand_ins: StandIns) -> None:
        self.plan, self._planner, self._stand_ins = plan, planner, stand_ins
        self._planned, self._signs = time.monotonic(), self._look()
        self._gone_since: dict[Path, float] = {}

    def seal(self, namespace: Namespace) -> None:
        """Put the plan in force for the first time. Raises OSError if a mount fails."""
        for mount in namespace.missing(self.plan):
            self._fill(mount)
        mounts = list(self._possible(namespace.missing(self.plan)))
        held = (path for path in self.plan.read_only if path in self._planner.sealed)
        spares = [spare for path in held for spare in self._stand_ins.spares(path)]
        namespace.make([*(Mount("read_only", spare) for spare in spares), *mounts])
        for kind, path in self._possible(namespace.missing(self.plan)):
            if kind != "writable":
                raise OSError(f"{path} changed while it was being sealed")

    def mend(self, namespace: Namespace) -> None:
        """Seal again whatever has been replaced from outside. Raises OSError if a mount fails."""
        missing, now = namespace.missing(self.plan), time.monotonic()
        gone = [mount for mount in missing if not os.path.lexists(mount.path)]
        self._gone_since = {mount.path: self._gone_since.get(mount.path, now) for mount in gone}
        for mount in gone:
            if now - self._gone_since[mount.path] >= _SECONDS_TO_COME_BACK:
                self._fill(mount)
        if mounts := list(self._possible(missing)):
            namespace.make(mounts)

    def has_new_plan(self) -> bool:
        """Work the plan out again, if anything that it rests on has changed."""
        if time.monotonic() - self._planned < _SECONDS_BETWEEN_PLANS:
            return False
        earlier, self._planned = self.plan, time.monotonic()
        # If the files cannot be read now, the last plan stays in force.
        with _in_time(), suppress(SkillgateError, OSError, RuntimeError):
            if (signs := self._look()) != self._signs:
                self.plan, self._signs = self._planner.plan(afresh=True), signs
        return self.plan != earlier

    def _look(self) -> tuple[str, list[Path]]:
        signs = watch.glance(map(str, self._planner.signs))
        return watch.fingerprint(signs), self._planner.secrets()

    def _fill(self, mount: Mount) -> None:
        """Give a place that does not exist something to mount on, if the agent could make it."""
        kind, path = mount
        if kind not in ("read_only", "writable") or os.path.lexists(path):
            return
        above = next(folder for folder in path.parents if os.path.lexists(folder))
        if not above.is_dir() or above.is_symlink():
            return  # What is in the way is pinned.
        is_file = self.plan.read_only.get(path, False)
        if kind == "writable" and (above != path.parent or path not in self._planner.state_folders):
            return
        if os.access(above, os.W_OK):
            self._stand_ins.make(path, is_file=is_file)
        elif _can_change_mode(above):
            raise StorageError(
                f"{path} cannot be sealed, since {above} is not writable and the agent could "
                "make it so.",
                f"Run `chmod u+w {above}`.",
            )

    def _possible(self, mounts: Sequence[Mount]) -> Iterator[Mount]:
        """Leave out what is not there, and what a wider mount of the plan makes needless."""
        for mount in mounts:
            is_needless = mount.kind == "pinned" and self.plan.covers(mount.path)
            is_needless = is_needless or not self.plan.hidden.isdisjoint(mount.path.parents)
            is_own = mount.path.parts[1:2] in ((), ("dev",), ("proc",))
            if not (is_needless or is_own) and os.path.lexists(mount.path):
                yield mount


def _can_change_mode(folder: Path) -> bool:
    with suppress(OSError):
        folder.chmod(folder.stat().st_mode)
        return True
    return False


@contextmanager
def _in_time() -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise StalledError(f"the guarded places could not be listed in {_SECONDS_TO_PLAN} seconds")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_SECONDS_TO_PLAN)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
