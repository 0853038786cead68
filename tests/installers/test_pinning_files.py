"""Which files name content that they do not hold."""

import json

import pytest

from skillgate.core import pins
from skillgate.core.model import File

COMMIT = "1" * 40
SETTINGS, CODEX = ".claude/settings.json", ".codex/config.toml"
REMOTE = {"source": "github", "repo": "acme/tools"}
TOOLS = "https://github.com/acme/tools.git"


def found(path, text):
    return list(pins.pins_in([File.of(path, text.encode())]))


def manifest(package, more=""):
    return f"name: a\n{more}\ndevDependencies:\n  apm:\n  - {package}\n"


def settings(source, **enabled):
    plugins = {f"{name}@shop": value for name, value in enabled.items()}
    known = {"shop": {"source": source}}
    return json.dumps({"extraKnownMarketplaces": known, "enabledPlugins": plugins})


@pytest.mark.parametrize(
    ("path", "text", "sources"),
    [
        ("apm.yml", manifest("acme/tools/skills/a#v1"), [TOOLS]),
        ("apm.yml", manifest("git.test/a/b/c"), ["https://git.test/a/b/c.git"]),
        ("apm.yml", manifest("a/b", "default_host: git.test"), ["https://git.test/a/b.git"]),
        ("apm.yml", manifest("git@git.test:a/b.git#main"), ["git@git.test:a/b.git"]),
        ("apm.yml", manifest("{name: a, marketplace: shop}"), ["shop a"]),
        ("apm.yml", manifest("a/b#1", "registries: {default: r}"), ["r a/b"]),
        ("apm.yml", manifest("../beside"), ["../beside"]),
        ("apm.yml", manifest("{path: ./packages/a}"), []),
        ("apm.yml", "name: a\ndependencies:\n  mcp: [a]\n", []),
        ("apm.yml", "dependencies: [a/b]\n", [None]),
        ("apm.lock", "dependencies:\n- repo_url: acme/tools\n", [TOOLS]),
        ("skills.lock", "{}", [None]),
        (".clawhub/lock.json", "{}", [None]),
        ("meta/marketplace.json", json.dumps({"plugins": [{"source": REMOTE}]}), [TOOLS]),
        (SETTINGS, settings(REMOTE, a=True, b=False), [TOOLS, "shop"]),
        (SETTINGS, settings({"source": "directory", "path": "./shop"}, a=True), []),
        (SETTINGS, settings({"source": "directory", "path": "/opt/shop"}), ["/opt/shop"]),
        (SETTINGS, settings({"source": "settings", "plugins": [{"source": REMOTE}]}), [TOOLS]),
        (SETTINGS, '// ours\n{"enabledPlugins": {"a@shop": true}}', [None]),
        (".vscode/settings.json", '// ours\n{"editor.tabSize": 2}', []),
        (CODEX, f'[marketplaces.shop]\nsource = "{TOOLS}"\n[plugins."a@shop"]', [TOOLS, "shop"]),
        (CODEX, '[plugins."a@shop"]\nenabled = false', []),
        ("skills/a/config.toml", 'plugins = ["spelling"]', []),
    ],
)
def test_the_sources_that_a_file_names(path, text, sources):
    assert [pin.entry and pin.entry.source for pin in found(path, text)] == sources


def test_a_marketplace_in_settings_is_not_held_to_a_commit_that_its_agent_ignores():
    (pin,) = found(SETTINGS, settings(REMOTE | {"sha": COMMIT}))
    assert not pin.entry.is_pinned and pin.entry.obstacle


def test_each_plugin_and_each_ref_is_a_pin_of_its_own():
    texts = settings(REMOTE, a=True, b=True), settings(REMOTE | {"ref": "next"})
    assert len({pin.id for text in texts for pin in found(SETTINGS, text)}) == 4


def test_no_pin_repeats_a_password():
    url = "https://me:dummy@git.test/a/b.git"
    named = found("apm.yml", manifest(url)) + found(SETTINGS, settings({"url": url}))
    assert [pin.content.count("dummy") for pin in named] == [0, 0]
