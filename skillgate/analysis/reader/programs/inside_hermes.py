# mypy: disable-error-code="import-not-found"
"""A script for Hermes's own Python, which puts one question to Hermes's model.

It uses the client that Hermes has for side tasks. That client knows the user's login, and has no
tools, skills, memory or history. This file can import nothing of skillgate's.
"""

import json
import os
import sys
from pathlib import Path

# Exit statuses that Python itself does not use.
UNKNOWN_VERSION, NO_LOGIN, NOT_A_MODEL = 71, 72, 73


def main() -> int:
    request = json.load(sys.stdin)
    os.environ["HERMES_SAFE_MODE"] = "1"  # no plugins, hooks or MCP servers
    try:
        # Importing the command line selects the active profile, and loads its .env file.
        import hermes_cli.main  # noqa: F401
        from agent.auxiliary_client import resolve_provider_client
        from hermes_cli.auth import AuthError
        from hermes_cli.config import load_config
        from hermes_cli.runtime_provider import resolve_runtime_provider
    except ImportError:
        return UNKNOWN_VERSION

    chosen = load_config().get("model") or {}
    if isinstance(chosen, dict):
        chosen = chosen.get("default") or chosen.get("model")
    model = request["model"] or chosen
    try:
        runtime = resolve_runtime_provider(target_model=model)
    except AuthError:
        return NO_LOGIN
    # A provider with no web address is another agent's program, or a mixture of models.
    if runtime.get("command") or not runtime["base_url"].startswith(("https://", "http://")):
        return NOT_A_MODEL
    if not model:
        return NO_LOGIN
    client, model = resolve_provider_client(
        runtime["provider"],
        model,
        explicit_base_url=runtime["base_url"],
        explicit_api_key=runtime["api_key"],
        api_mode=runtime["api_mode"],
    )
    if client is None:
        return NO_LOGIN
    messages = [
        {"role": "system", "content": request["prompt"]},
        {"role": "user", "content": request["text"]},
    ]
    completion = client.chat.completions.create(model=model, messages=messages)
    Path(request["reply"]).write_text(completion.choices[0].message.content or "", "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
