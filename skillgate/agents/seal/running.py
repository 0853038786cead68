"""One sealed run, from the first mount to the exit status.

It has three processes. The agent runs in the sandbox. The one that the user started passes on its
signals. A third, in a session of its own, is the broker and keeps the mounts. That one also clears
up if the second is killed.
"""

import os
import select
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from skillgate.agents.runtimes.interface import Check, Home
from skillgate.agents.seal import keys, sandbox
from skillgate.agents.seal.broker import Broker
from skillgate.agents.seal.keeper import Keeper
from skillgate.agents.seal.mounts import Mount
from skillgate.agents.seal.outside import Outside
from skillgate.agents.seal.plan import Planner
from skillgate.agents.seal.sandbox import Sandbox
from skillgate.agents.seal.stand_ins import StandIns
from skillgate.core.errors import SkillgateError

_PASSED_ON = {
    signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2,
}  # fmt: skip
_FROM_THE_TERMINAL = 0x80  # SI_KERNEL: the whole job has had this signal, and the agent with it
_BY_SIGNAL = 128
_TICK_SECONDS = 0.1
_BROKER_IS_GONE = (
    "skillgate: the broker has ended. The seal holds, and calls that touch a skill are blocked. "
    "Restart the agent."
)


class Run:
    def __init__(self, homes: Sequence[Home], environment: Mapping[str, str]) -> None:
        """Plan a run in which the hooks of these homes are answered. This changes nothing."""
        self._bwrap = sandbox.bubblewrap()
        self._homes, self._environment = homes, dict(environment)
        self.planner = Planner(homes, environment)
        self.plan = self.planner.plan()

    def start(self, command: Sequence[str], once_sealed: Callable[[], None] = lambda: None) -> int:
        """Run a command under the seal, and return its exit status."""
        # Bubblewrap inherits this, and so outlives a Ctrl-C that the agent handles.
        signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
        stand_ins = StandIns()
        try:
            status, received = self._supervise(command, stand_ins, once_sealed)
        finally:
            stand_ins.release()
        if (number := status - _BY_SIGNAL) in received:
            # A shell and a service manager both tell a signal's work from a failure.
            signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
            signal.raise_signal(number)
        return status

    def _supervise(
        self, command: Sequence[str], stand_ins: StandIns, once_sealed: Callable[[], None]
    ) -> tuple[int, set[int]]:
        folder = Path(tempfile.mkdtemp(dir=stand_ins.folder))
        broker, keeper = Broker(folder, self._homes), Keeper(self.planner, self.plan, stand_ins)
        box, server = Sandbox(self._bwrap, broker.address), None
        try:
            try:
                keeper.seal(box.namespace)
            except OSError as error:
                raise sandbox.cannot_seal(error) from error
            once_sealed()
            sys.stderr.flush()
            if (child := os.fork()) == 0:
                self._serve(box, broker, keeper, stand_ins)
            server = child
            broker.listener.close()
            kept = {k: v for k, v in self._environment.items() if k not in keys.AGENT_VARIABLES}
            box.start(command, kept)
            return _wait(box, server, keeper)
        finally:
            box.end()
            box.process.wait()
            with suppress(ChildProcessError):
                if server:
                    os.waitpid(server, 0)

    def _serve(self, box: Sandbox, broker: Broker, keeper: Keeper, stand_ins: StandIns) -> None:
        """Be the third process until the sandbox is empty. This never returns."""
        try:
            os.setsid()
            os.chdir("/")
            _let_go_of_terminal()
            outside = Outside(self._bwrap, broker.address.parent, self.planner.search_path)
            os.environ.update(outside.environment(self._environment))
            ledgers = [home.state for home in self.planner.homes]
            outside.update(keeper.plan.hidden, ledgers)
            while True:
                waiting = [broker.listener.fileno()] if broker.has_room() else []
                ready = select.select([box.first_process, *waiting], [], [], _TICK_SECONDS)[0]
                if box.first_process in ready:
                    break
                if ready:
                    broker.take(outside.python())
                has_new_plan = keeper.has_new_plan()
                keeper.mend(box.namespace)
                if has_new_plan:
                    outside.update(keeper.plan.hidden, ledgers)
        except Exception as error:
            print(f"skillgate ended the agent, as the seal failed: {error}", file=sys.stderr)
        finally:
            try:
                box.end()
                stand_ins.release()
            finally:
                os._exit(0)


def _let_go_of_terminal() -> None:
    """Outlive the signals that end a service, without passing that on to the workers."""
    for number in _PASSED_ON:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)


def _wait(box: Sandbox, server: int, keeper: Keeper) -> tuple[int, set[int]]:
    """Pass on signals until the agent ends. Return its status, and the signals that came."""
    received: set[int] = set()
    has_terminal, was_stopped, ending = any(map(os.isatty, range(3))), False, None
    while (status := box.process.poll()) is None:
        sent = signal.sigtimedwait({*_PASSED_ON, signal.SIGCHLD}, _TICK_SECONDS)
        if sent and sent.si_signo in _PASSED_ON:
            received.add(sent.si_signo)
            if sent.si_code != _FROM_THE_TERMINAL or sent.si_signo == signal.SIGHUP:
                box.send(sent.si_signo)
        # The shell cannot see that the agent has stopped only itself. One look may come too early
        # after `fg`, so it takes two.
        is_stopped = has_terminal and box.is_stopped()
        if is_stopped and was_stopped:
            os.killpg(0, signal.SIGTSTP)
        was_stopped = is_stopped and not was_stopped
        if ending is None:
            ending = os.waitid(os.P_PID, server, os.WEXITED | os.WNOHANG)
            if ending and ending.si_code != os.CLD_EXITED:
                print(_BROKER_IS_GONE, file=sys.stderr)
        elif ending.si_code != os.CLD_EXITED:
            keeper.mend(box.namespace)
    received |= signal.sigpending() & _PASSED_ON
    return status if status >= 0 else _BY_SIGNAL - status, received


@cache
def trial() -> Check:
    """Say whether sealing works on this machine, by sealing a folder in a sandbox."""
    try:
        with tempfile.NamedTemporaryFile() as file:
            path = Path(file.name).resolve()
            box = Sandbox(sandbox.bubblewrap(), path)
            try:
                box.namespace.make([Mount("pinned", path.parent), Mount("read_only", path)])
            except OSError as error:
                raise sandbox.cannot_seal(error) from error
            finally:
                box.end()
                box.process.wait()
    except SkillgateError as error:
        return Check("seal", "warning", error.cause, error.cure)
    return Check("seal", "ok", "Sealing works here: start the agent with `skillgate agent run`.")
