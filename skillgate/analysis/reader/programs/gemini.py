"""Gemini CLI as the reader, in a throwaway home that borrows the user's login and model.

It passes over a setting that it does not know, so the result is rehearsed.
"""

import io
import json
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from skillgate.analysis.reader.programs import rehearsal
from skillgate.analysis.reader.programs.program import PROMPT_FILE, Program, lending, read_settings
from skillgate.analysis.reading.structured import load_json

_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_LOGIN_VARIABLES = ("GOOGLE_", "GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_FORCE_")
_ADMINISTRATORS_VARIABLES = ("GEMINI_CLI_SYSTEM_",)
_OPTIONS = ("--output-format=json", "--skip-trust", "--extensions=none")
_SETTINGS = {
    "tools": {"core": []},
    "skills": {"enabled": False},
    "hooksConfig": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    # With no marker of a project's top, it reads no instructions above the empty folder.
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


class Gemini(Program):
    command, title = "gemini", "Gemini CLI"

    def prepare(self) -> None:
        user_home = Path(self.environment.get("GEMINI_CLI_HOME") or self.user_home)
        self._own_home = user_home / ".gemini"
        settings = read_settings(self._own_home / "settings.json", load_json)
        self._auth = settings.get("security", {}).get("auth", {})
        self._chosen = {
            key: value for key, value in settings.get("model", {}).items() if key == "name"
        }
        stored = _variables_in(self._own_home / ".env") or _variables_in(user_home / ".env")
        self._login = {
            name: value
            for name, value in (stored | self.environment).items()
            if value and name.startswith(_LOGIN_VARIABLES)
        }
        rehearsal.require_no_tools(self.title, self._rehearse)

    def answer(self, scratch: Path, text: str) -> str:
        (scratch / ".gemini").mkdir()
        with lending(_LOGIN_FILES, self._own_home, scratch / ".gemini"):
            return self._prompt(scratch, self._auth, self._login, text)

    def _rehearse(self, address: str, text: str) -> None:
        login = {"GEMINI_API_KEY": "trial", "GOOGLE_GEMINI_BASE_URL": address}
        if "GEMINI_MODEL" in self._login:
            login["GEMINI_MODEL"] = self._login["GEMINI_MODEL"]
        with self.scratch() as scratch:
            (scratch / ".gemini").mkdir()
            auth = {"selectedType": "gemini-api-key"}
            self._prompt(scratch, auth, login | rehearsal.WITHOUT_PROXY, text)

    def _prompt(self, scratch: Path, auth: object, login: dict[str, str], text: str) -> str:
        settings = {**_SETTINGS, "security": {"auth": auth}, "model": self._chosen}
        (scratch / ".gemini/settings.json").write_text(json.dumps(settings), "utf-8")
        (scratch / ".env").touch()  # It loads the nearest one, and would look further up.
        environment = {
            name: value
            for name, value in self.environment.items()
            if name.startswith(_ADMINISTRATORS_VARIABLES)
            or not name.startswith(("GEMINI_", "GOOGLE_"))
        }
        environment |= {
            **login,
            "GEMINI_CLI_HOME": str(scratch),
            "GEMINI_SYSTEM_MD": str(scratch / PROMPT_FILE),
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NO_BROWSER": "true",  # Without a login it must fail, and not wait for one.
        }
        options = [*_OPTIONS, f"--model={self.model}"] if self.model else _OPTIONS
        printed = self.run([self.path, *options], scratch, environment, text)
        return str(json.loads(printed[printed.index("{") :])["response"])


def _variables_in(path: Path) -> dict[str, Any]:
    return read_settings(path, lambda text: dotenv_values(stream=io.StringIO(text)))
