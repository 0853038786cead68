"""Opening a guarded home under its lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillgate.agents.enforce import applying
from skillgate.agents.enforce.drafts import copies
from skillgate.agents.enforce.gate import Gate
from skillgate.agents.enforce.memory import entries
from skillgate.agents.ledger import storage
from skillgate.agents.ledger.ledger import Ledger
from skillgate.agents.ledger.units import SOUL
from skillgate.agents.runtimes.interface import Home
from skillgate.agents.runtimes.memory import APPROVED
from skillgate.core.errors import UsageError


@contextmanager
def opened(home: Home, *, read_only: bool = False, with_past: bool = True) -> Iterator[Gate]:
    """Lock a home. Its ledger is written when the block ends without an error.

    The hook does not open it `with_past`, so that no answer costs more as the history grows.
    """
    if not storage.is_installed(home.path):
        raise UsageError(f"skillgate does not guard {home.path}.", f"Run `{home.install_command}`.")
    with storage.lock(home.state, shared=read_only):
        gate = Gate(home, read_ledger(home, with_past=with_past))
        applying.recover(gate)
        yield gate
        if not read_only:
            entries.deliver(gate)
            gate.ledger.commit()
            gate.pause_jobs()
            copies.update(home, gate.ledger)


def read_ledger(home: Home, *, with_past: bool = True) -> Ledger:
    """Read a home's ledger without its lock. Only look at it: another process may be writing."""
    # Every release has recorded SOUL.md, and none had entries of memory to adopt.
    names = (home.name(place.path) for place in home.places)
    places = [name for name in names if name not in (SOUL.path, APPROVED)]
    new = [home.name(path) for path in home.newly_guarded()]
    return Ledger(home.state, storage.read(home.state, places, new, with_past=with_past))
