"""Codex's hooks. It skips one without a word unless config.toml trusts its place and its hash."""

import hashlib
import json
import re
import subprocess
import threading
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import tomlkit

from skillgate import __version__
from skillgate.agents.hook import protocols
from skillgate.agents.runtimes.coding import checkout, program, settings
from skillgate.agents.runtimes.coding.install import (
    HOOK_SECONDS,
    MARK,
    CommandHooks,
    Hooks,
    hooks_in,
    is_ours,
)
from skillgate.agents.runtimes.interface import read_text
from skillgate.core.errors import UsageError
from skillgate.core.scratch import scratch_folder

_CONFIG = "config.toml"
_FEATURE = ("hooks", "codex_hooks")
_OFFLINE = ("features.plugins=false", "features.apps=false", "analytics.enabled=false")


class CodexHooks(CommandHooks):
    turns_on = f"the hooks, which {_CONFIG} now trusts,"
    handler = {"timeout": HOOK_SECONDS}  # noqa: RUF012

    def companions(self, text: str) -> dict[Path, str]:
        """Have Codex trust our hooks in `text`. Another hook that moves up keeps its trust."""
        path = self.home.path / _CONFIG
        before = read_text(path)
        try:
            known: dict[str, Any] = settings.value(tomllib.loads(before), "hooks", "state") or {}
        except ValueError as error:
            raise UsageError(f"{path} cannot be read: {error}.", "Correct it.") from error
        old, new = self._keys(self.installed()), self._keys(hooks_in(text))
        states = {key: state for key, state in known.items() if key not in old}
        theirs = ([key for key, hash in keys.items() if not hash] for keys in (old, new))
        states |= {now: known[was] for was, now in zip(*theirs, strict=True) if was in known}
        states |= {key: {"trusted_hash": hash} for key, hash in new.items() if hash}
        return {path: before if states == known else _with_states(before, known, states)}

    def switched_off(self) -> Iterator[str]:
        path = self.home.path / _CONFIG
        states = settings.value(tomllib.loads(read_text(path)), "hooks", "state") or {}
        ours = {key: hash for key, hash in self._keys(self.installed()).items() if hash}
        if any(settings.value(states, key, "trusted_hash") != hash for key, hash in ours.items()):
            yield f"{path} does not trust the hooks, so Codex skips them without a word."
        elif any(settings.value(states, key, "enabled") is False for key in ours):
            yield f"{path} has switched off one of the hooks, under hooks.state."
        here = (top / ".codex" / _CONFIG for top in checkout.around(Path.cwd()))
        for file in dict.fromkeys((*self.home.settings_files, *here, Path("/etc/codex", _CONFIG))):
            config = tomllib.loads(read_text(file)) if file.name == _CONFIG else {}
            if any(settings.value(config, "features", name) is False for name in _FEATURE):
                yield f"{file} turns features.hooks off. Remove that line."

    def trial(self) -> Iterator[str]:
        yield from super().trial()
        if codex := program.find("codex"):
            try:
                armed = [
                    hook
                    for hook in self._listed_by(codex)
                    if MARK.search(hook.get("command", "")) and hook["enabled"]
                    if hook["trustStatus"] == "trusted"
                ]
            except (OSError, ValueError, LookupError, TypeError) as error:
                yield f"{codex} did not list its hooks, so they may not be armed: {error!r}."
                return
            if len(armed) < len(self._protocol.EVENTS):
                yield f"{codex} says that it would skip the hooks. Trust them with /hooks in Codex."

    def _listed_by(self, codex: str) -> list[dict[str, Any]]:
        """Ask Codex which hooks it sees.

        Codex writes to its home as it starts, so it is asked about a copy of the settings. That has
        only what bears on hooks, since Codex would not find a file that a relative path names.
        """
        with scratch_folder() as scratch:
            copy = Path(scratch, ".codex").resolve()
            copy.mkdir()
            (copy / self.settings.name).write_text(read_text(self.settings))
            whole = tomllib.loads(read_text(self.home.path / _CONFIG))
            config = tomlkit.dumps(
                {key: whole[key] for key in whole.keys() & {"hooks", "features"}}
            )
            (copy / _CONFIG).write_text(config.replace(f"{self.settings}:", f"{copy}/hooks.json:"))
            return _ask_for_hooks(codex, str(copy.parent))

    def _keys(self, hooks: Hooks) -> dict[str, str | None]:
        """Return what Codex calls each hook, with the hash of those that are ours."""
        usual = Path(protocols.usual_home(self.home.runtime)).absolute()
        files = {self.settings}
        if usual.resolve() == self.home.path:
            files.add(usual / self.settings.name)
        keys: dict[str, str | None] = {}
        for file, (event, groups) in product(sorted(files), sorted(hooks.items())):
            name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
            for position, group in enumerate(groups):
                for number, _ in enumerate(settings.value(group, "hooks") or ()):
                    hash = _hash(name, group) if is_ours(group) else None
                    keys[f"{file}:{name}:{position}:{number}"] = hash
        return keys


def has_shipped(system: Path) -> bool:
    """Whether a folder of Codex's own skills holds only what Codex writes into an empty home."""
    if (codex := program.find("codex")) is None:
        return False
    with scratch_folder() as scratch:
        Path(scratch, ".codex").mkdir()
        try:
            _ask_for_hooks(codex, scratch)  # It writes its skills before it answers anything.
            shipped = _files_in(Path(scratch, ".codex/skills", system.name))
            return _files_in(system).items() <= shipped.items()
        except (OSError, ValueError, LookupError, TypeError):
            return False


def _files_in(folder: Path) -> dict[Path, bytes | None]:
    """Return each file's content, and None for a link. Running a skill's script leaves bytecode."""
    return {
        path.relative_to(folder): None if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or (path.is_file() and path.suffix != ".pyc")
    }


def _hash(event: str, group: dict[str, Any]) -> str:
    described = {**group, "event_name": event, "hooks": [{"async": False, **group["hooks"][0]}]}
    text = json.dumps(described, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _with_states(text: str, known: dict[str, Any], states: dict[str, Any]) -> str:
    config = tomlkit.parse(text)
    for key in known:
        if known[key] != states.get(key):
            del config["hooks"]["state"][key]
    added = {key: state for key, state in states.items() if known.get(key) != state}
    kept = tomlkit.dumps(config)
    if not added:
        return re.sub(r"(?<=\n)\s+\Z", "", kept)
    edited = "\n".join(filter(None, [kept, tomlkit.dumps({"hooks": {"state": added}})]))
    tomllib.loads(edited)  # an inline table cannot be added to
    return edited


def _ask_for_hooks(codex: str, home: str) -> list[dict[str, Any]]:
    client = {"name": "skillgate", "version": __version__}
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.cwd())]}},
    )
    with subprocess.Popen(
        [codex, "app-server", *(f"-c{setting}" for setting in _OFFLINE)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=program.environment(home),
        cwd=home,
        text=True,
    ) as server:
        watchdog = threading.Timer(program.SECONDS, server.terminate)
        watchdog.start()
        try:
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            # It stops at the end of its input, which therefore stays open until it has answered.
            answers: Iterator[Any] = (
                a for a in map(json.loads, server.stdout or ()) if a.get("id") == 2
            )
            return list(dict(next(answers, ()))["result"]["data"][0]["hooks"])
        finally:
            watchdog.cancel()
            server.terminate()
