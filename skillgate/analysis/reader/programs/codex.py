"""Codex as the reader, in a throwaway home that borrows the user's login and model.

No one setting takes its tools away. Some come with features, and others with the model's entry in
its catalogue. So both lists are asked of the installed version, and the result is rehearsed.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from skillgate.analysis.reader.programs import rehearsal
from skillgate.analysis.reader.programs.program import PROMPT_FILE, Program, lending, read_settings
from skillgate.analysis.reader.question import ReaderError

_LOGIN_FILES = ("auth.json", ".env")
_LOGIN_VARIABLES = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE")
_BORROWED_SETTINGS = (
    *("model", "model_reasoning_effort", "model_provider", "model_providers", "oss_provider"),
    *("openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id"),
)
_OPTIONS = ("exec", "--strict-config", "--ephemeral", "--skip-git-repo-check")
_SETTINGS = {
    "sandbox_mode": "read-only",
    "approval_policy": "never",
    "web_search": "disabled",
    "tools": {
        "update_plan": {"enabled": False},
        "experimental_request_user_input": {"enabled": False},
    },
    "skills": {"include_instructions": False, "bundled": {"enabled": False}},
    "project_doc_max_bytes": 0,
    "project_root_markers": [],  # so that no folder above the empty one counts as its project
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
}
_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "shell_type": "disabled",
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class Codex(Program):
    command, title = "codex", "Codex"

    def prepare(self) -> None:
        self._own_home = Path(self.environment.get("CODEX_HOME") or self.user_home / ".codex")
        self._borrowed = self._login_and_model()
        with self.scratch() as scratch:
            environment = self._environment(scratch)
            features = self.run([self.path, "features", "list"], scratch, environment)
            models = self.run([self.path, "debug", "models", "--bundled"], scratch, environment)
        rows = [row.split() for row in features.splitlines() if row.strip()]
        self._features = {row[0]: False for row in rows if "true" in row and "removed" not in row}
        self._models = [model | _MODEL_WITHOUT_TOOLS for model in json.loads(models)["models"]]
        rehearsal.require_no_tools(self.title, self._rehearse)

    def answer(self, scratch: Path, text: str) -> str:
        environment = self._environment(scratch)
        with lending(_LOGIN_FILES, self._own_home, scratch / ".codex"):
            return self._exec(scratch, self._borrowed, environment, text)

    def _login_and_model(self) -> dict[str, Any]:
        settings = read_settings(self._own_home / "config.toml", tomllib.loads)
        settings |= settings.get("profiles", {}).get(settings.get("profile"), {})
        is_in_keyring = settings.get("cli_auth_credentials_store") in ("keyring", "auto")
        has_other_login = (
            (self._own_home / "auth.json").exists()
            or settings.get("model_provider", "openai") != "openai"
            or "CODEX_API_KEY" in self.environment
        )
        if is_in_keyring and not has_other_login:
            raise ReaderError(
                "Codex keeps its login in the system's keyring, for use only beside your skills "
                "and instructions: set CODEX_API_KEY, or choose another reader",
                is_lasting=True,
            )
        if self.model:
            settings["model"] = self.model
        return {key: settings[key] for key in _BORROWED_SETTINGS if key in settings}

    def _rehearse(self, address: str, text: str) -> None:
        provider = {"name": "trial", "base_url": address, "wire_api": "responses"}
        settings = {"model_provider": "trial", "model_providers": {"trial": provider}}
        with self.scratch() as scratch:
            environment = self._environment(scratch) | rehearsal.WITHOUT_PROXY
            for name in _LOGIN_VARIABLES:
                environment.pop(name, None)
            self._exec(scratch, self._borrowed | settings, environment, text)

    def _environment(self, scratch: Path) -> dict[str, str]:
        """Move both homes, since Codex also reads the skills in ~/.agents."""
        (scratch / ".codex").mkdir()
        kept = {
            name: value
            for name, value in self.environment.items()
            if name in _LOGIN_VARIABLES or not name.startswith("CODEX_")
        }
        return kept | {"HOME": str(scratch), "CODEX_HOME": str(scratch / ".codex")}

    def _exec(
        self, scratch: Path, borrowed: dict[str, Any], environment: dict[str, str], text: str
    ) -> str:
        catalogue, reply = scratch / "models.json", scratch / "reply.txt"
        catalogue.write_text(json.dumps({"models": self._models}), "utf-8")
        settings = {
            **borrowed,
            **_SETTINGS,
            "features": self._features,
            "model_catalog_json": str(catalogue),
            "model_instructions_file": str(scratch / PROMPT_FILE),
        }
        (scratch / ".codex/config.toml").write_text(tomlkit.dumps(settings), "utf-8")
        # Without --json it repeats the text among its errors, where it could pass for one.
        options = [*_OPTIONS, "--json", f"--output-last-message={reply}", "-"]
        self.run([self.path, *options], scratch, environment, text)
        return reply.read_text("utf-8") if reply.exists() else ""
