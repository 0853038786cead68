"""The guard: it passes what cannot concern a skill, and asks the worker about the rest.

A runtime lets a call through when its hook fails. So whatever goes wrong here becomes a refusal.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from . import background, running, sealed, shell, switches
from .answer import Action, Answer, block, joined, tell
from .watch import DRAFTS_FOLDER, Watch, is_within, spellings

TIMEOUT_SECONDS = 30
# Hermes runs a copy of this file, which an upgrade leaves behind. The worker then refuses it.
REQUEST_FORMAT = 2
REINSTALL = "The user has to run `skillgate agent install`, and restart the agent."
# What the guard takes note of without the worker.
NOTES = (
    "call begins",
    "call ends",
    "calls end",
    "conversation ends",
    "turn begins",
    "skill is used",
)

GATE_IS_CLOSED = (
    "skillgate blocked this call. The gate's files, its reviewers, the settings it depends on and "
    "its review commands are for a person to use. Do not look for another way; tell the user what "
    "you need."
)


class UnansweredError(Exception):
    """The worker gave no decision."""


def unchecked(error: BaseException) -> str:
    """Return what the agent is told when no decision could be had."""
    return (
        f"skillgate blocked this call because it could not check it: {str(error).rstrip('.')}. "
        "Ask the user to run `skillgate agent doctor`."
    )


def _stopped(error: BaseException) -> Answer:
    return block(
        "skillgate stopped this turn because it could not check what the agent would load: "
        f"{str(error).rstrip('.')}. Run `skillgate agent doctor`."
    )


def _parsed(output: bytes) -> Answer | None:
    """Read what the worker printed. Every answer but one that allows has to give a reason."""
    try:
        printed = json.loads(output)
        action, message = Action(printed["action"]), printed["message"]
    except (ValueError, KeyError, TypeError):
        return None
    is_whole = isinstance(message, str) and bool(message) == (action is not Action.ALLOW)
    return Answer(action, message) if is_whole else None


def ask_worker(python: Sequence[str], request: Mapping[str, object], timeout: float) -> Answer:
    """Start the worker, and return its answer. Raises UnansweredError."""
    import subprocess

    # -E and -P keep the agent's environment and folder from supplying the code.
    command = [*python, "-E", "-P", "-m", "skillgate.agents.worker"]
    try:
        done = subprocess.run(
            command, input=json.dumps(request).encode(), capture_output=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise UnansweredError(f"it gave no answer in {timeout} seconds") from None
    except OSError as error:
        raise UnansweredError(f"{python[0]} did not start: {error.strerror}") from None
    if done.returncode == 0 and (answer := _parsed(done.stdout)):
        return answer
    complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    raise UnansweredError(complaint or f"it exited with {done.returncode} and no answer")


def _ask_broker(request: Mapping[str, object], timeout: float) -> Answer:
    try:
        reply = sealed.send(request, timeout)
        if answer := _parsed(reply):
            return answer
        complaint = str(json.loads(reply)["error"])
    except (OSError, ValueError, KeyError, TypeError):
        complaint = "the broker of this sealed run gave no answer"
    raise UnansweredError(complaint)


def _is_draft(place: str) -> bool:
    return os.path.basename(os.path.dirname(place)) == DRAFTS_FOLDER


def _attached(prompt: str, folders: list[str]) -> list[str]:
    """List the files that a prompt names as @path. Each brings the instructions above it."""
    names = re.findall(r'@"([^"\0]+)"|@([^\s\0]+)', prompt)
    return [
        place
        for quoted, bare in names
        for folder in folders
        for place in spellings(quoted or bare, folder)
    ]


class Guard:
    """A question about a call gives the reason to block it, or None. A turn gets an Answer."""

    def __init__(self, runtime: str, home: str, python: str, timeout: float = TIMEOUT_SECONDS):
        self._runtime = runtime
        self._home = os.path.realpath(home)
        self._python = python
        self._timeout = timeout
        self.session = ""  # the conversation that is calling, if the runtime tells
        self.subagent = ""  # the subagent in it that is calling, which may work through a prompt
        self.folders: list[str] = []  # where it works, which decides the projects that it loads

    def before_write(
        self, tool: str, args: Mapping[str, object], paths: Iterable[str], cwd: str
    ) -> str | None:
        watch = self._watch()
        places = {place for path in paths for place in spellings(path, cwd)}
        if not places.isdisjoint(watch.settings) or switches.turns_off(str(args), places):
            return GATE_IS_CLOSED
        if any(map(watch.is_memory, places)) and (
            refusal := self.ask("memory file", tool=tool, args=args, cwd=cwd)
        ):
            return refusal
        if any(watch.may_load(place) or _is_draft(place) for place in places):
            return self.ask("write", tool=tool, args=args, cwd=cwd, paths=sorted(places))
        if any(is_within(place, watch.private + watch.settings) for place in places):
            return GATE_IS_CLOSED
        return self.ask("enter", paths=sorted(places)) if watch.misses(places) else None

    def before_entering(self, paths: Iterable[str], cwd: str) -> str | None:
        """Check a call that makes the runtime read the instructions in the folders above a path."""
        places = sorted({place for path in paths for place in spellings(path, cwd)})
        return self.ask("enter", paths=places) if places and self._watch().misses(places) else None

    def before_shell(self, text: str, cwd: str) -> str | None:
        watch = self._watch()
        cwd = os.path.realpath(os.path.expanduser(cwd))
        if is_within(cwd, watch.private) or shell.tampers(text, cwd, watch):
            return GATE_IS_CLOSED
        # A command near a skill runs only once the worker has shown that it could undo it.
        near = is_within(cwd, watch.roots) or shell.names(text, cwd, watch.roots)
        near = near or DRAFTS_FOLDER in f"{cwd} {text}"
        # Drift that is to stay on disk has to be told apart from what this command will do.
        unseen_drift = watch.leaves_drift and not watch.is_current()
        is_doubtful = near or unseen_drift or (watch.refusing and shell.reads_widely(text))
        if is_doubtful and (refusal := self.ask("shell", text=text, cwd=cwd)):
            return refusal
        self._note("call begins")
        return None

    def before_load(self, name: str) -> str | None:
        """Check a skill by name, for a runtime that reads it from disk as it loads it."""
        watch = self._watch()
        if name in watch.loadable and not watch.refusing and watch.is_current():
            self._require_broker()
            return None
        return self.ask("load", name=name)

    def before_invoke(self, name: str, **details: object) -> str | None:
        """Check a skill by name, for a runtime that may load it from a cache."""
        watch = self._watch()
        began_unsigned = (self.session or "unknown") in watch.began_unsigned
        may_be_cached = began_unsigned or time.time() <= watch.reloads_until
        is_doubtful = may_be_cached or watch.refusing or watch.misses(self.folders)
        if not is_doubtful and watch.is_current():
            self._require_broker()
            return None
        return self.ask("invoke", name=name, **details)

    def before_listing(self) -> str | None:
        """Set drift aside before the skills are listed, since a list gives their descriptions."""
        return None if self._watch().is_current() else self.ask("turn")

    def before_job(self, name: str) -> str | None:
        """Check a scheduled job that is to run now, by its id or its name."""
        return self.ask("job", name=name)

    def before_read(self, path: str, cwd: str) -> str | None:
        watch = self._watch()
        places = sorted(place for place in spellings(path, cwd) if is_within(place, watch.roots))
        is_copy = any(DRAFTS_FOLDER in place.split(os.sep) for place in spellings(path, cwd))
        # A search from a folder above would show unsigned text too, and so can a read below one.
        if is_copy or watch.refusing or watch.misses(spellings(path, cwd)):
            return self.ask("read", paths=sorted(spellings(path, cwd)))
        is_drafted = any(place in watch.drafted for place in places)
        if places and (is_drafted or not watch.is_current()):
            return self.ask("read", paths=places)
        if places:
            self._require_broker()
        return None

    def before_memory(self, args: Mapping[str, object]) -> str | None:
        return self.ask("memory", args=args)

    def after_shell(self, tool: str, text: str = "", output: str = "") -> Answer:
        """Undo what the call did to any skill. The turn stops if that leaves unsigned text live."""
        try:
            watch = self._watch()
            # A command that names CLAUDE.md, say, may have made one where none was known.
            if watch.is_current() and not any(marker in text for marker in watch.markers):
                answer = Answer()
            else:
                answer = self.consult("ran", tool=tool, text=text)
            if text:  # Hermes also comes here after a file tool, which has no command.
                self._note("call ends")
            return joined(answer, tell(sealed.advice(output, watch.roots)))
        except Exception as error:
            return _stopped(error)

    def after_calls(self) -> None:
        """Note that this agent has no call under way, so one that never ended was declined."""
        self._note("calls end")

    def at_end(self) -> None:
        """Note that the conversation is over, with the calls of its subagents."""
        self._note("conversation ends")

    def at_start(self, *, is_new_process: bool = True) -> Answer:
        """Note the unsigned text that the runtime has read by now. No hook can block a start."""
        self.after_calls()
        try:
            watch = self._watch()
            if self._is_quiet(watch) and not (watch.has_drift or watch.caching):
                return Answer()
            return self.consult("start", is_new_process=is_new_process)
        except Exception as error:
            return tell(_stopped(error).message)

    def before_turn(self, prompt: str = "") -> Answer:
        """Decide whether the model may be sent anything."""
        self.after_calls()
        self._note("turn begins")
        try:
            self.folders = [*self.folders, *_attached(prompt, self.folders)]
            watch = self._watch()
            if self._is_quiet(watch) and self.session not in watch.caching:
                return Answer()
            return self.consult("prompt", text=prompt)
        except Exception as error:
            return _stopped(error)

    def during_turn(self) -> Answer:
        """Decide whether a turn may go on, for a runtime that reads its skills anew as it works."""
        self.after_calls()
        try:
            # Until it has read anew what was just put back, it could list the unsigned text.
            if 0 < (seconds := self._watch().reloads_until - time.time()) <= TIMEOUT_SECONDS:
                time.sleep(seconds)
            watch = self._watch()
            if watch.is_current() and not (watch.refusing and watch.has_drift):
                return Answer()
            return self.consult("delegate")
        except Exception as error:
            return _stopped(error)

    def between_turns(self) -> Answer:
        """Set drift aside, and give news of it. A failure shows at the next turn."""
        self._note("turn begins")
        try:
            return Answer() if self._watch().is_current() else self.consult("news")
        except Exception:
            return Answer()

    def ask(self, event: str, **details: object) -> str | None:
        """Return the worker's message for the agent, if it has one. Raises UnansweredError."""
        return self.consult(event, **details).message or None

    def consult(self, event: str, **details: object) -> Answer:
        """Return the worker's answer. Raises UnansweredError."""
        request = self.request(event, details)
        if sealed.is_inside():
            return _ask_broker(request, self._timeout)
        return ask_worker([self._python], request, self._timeout)

    def write_note(self, note: str) -> None:
        """Do one of NOTES. In a sealed run the broker calls this, since the hook cannot write."""
        if note == "call begins":
            running.begin(self._home, self.session, self.subagent)
        elif note == "call ends":
            running.end(self._home, self.session, self.subagent)
        elif note == "calls end":
            running.end_all(self._home, self.session, self.subagent)
        elif note == "conversation ends":
            running.end_all(self._home, self.session)
        elif note == "turn begins":
            background.sync_if_due(self._python, self._runtime, self._home)

    def request(self, event: str, details: Mapping[str, object]) -> dict[str, object]:
        about = {"runtime": self._runtime, "home": self._home, "asker": self.session}
        details = {"folders": self.folders, **details}
        return {"format": REQUEST_FORMAT, **about, "event": event, **details}

    def _note(self, note: str) -> None:
        if not sealed.is_inside():
            self.write_note(note)
            return
        with suppress(UnansweredError):  # A call that touches no skill goes on without the broker.
            self.consult(note, subagent=self.subagent)

    def _require_broker(self) -> None:
        """Raise if a sealed run has lost its broker, without which no revocation is fetched."""
        if sealed.is_inside():
            self.consult("skill is used", subagent=self.subagent)

    def _is_quiet(self, watch: Watch) -> bool:
        """Whether all that the agent would load is signed, and as the worker last saw it."""
        return watch.is_current() and not (watch.asks_at_turn or watch.misses(self.folders))

    def _watch(self) -> Watch:
        try:
            return Watch(self._home)
        except (OSError, ValueError, KeyError, TypeError):
            self.ask("turn")
            return Watch(self._home)
