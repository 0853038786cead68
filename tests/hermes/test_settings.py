import pytest

from skillgate.hermes import settings
from skillgate.hermes.home import locate, profiles


def load(home, config, **environ):
    (home / "config.yaml").write_text(config)
    return settings.load(locate(home, None, {"HERMES_MANAGED_DIR": str(home / "etc"), **environ}))


@pytest.mark.parametrize(("written", "on"), [("false", False), ('"false"', True), ("true", True)])
def test_inline_shell_follows_python_truthiness(written, on, tmp_path):
    assert load(tmp_path, f"skills: {{inline_shell: {written}}}").inline_shell is on


def test_external_dirs_expand_and_ignore_the_managed_layer(tmp_path):
    for name in ("near", "user/mine", "team", "skills", "etc"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "etc/config.yaml").write_text("skills: {external_dirs: [etc]}")
    found = load(
        tmp_path,
        "skills: {external_dirs: [near, ~/mine, $TEAM, missing, skills, ./near]}",
        HOME=str(tmp_path / "user"),
        TEAM=str(tmp_path / "team"),
    )
    assert found.skill_folders[1:] == tuple(
        tmp_path / name for name in ("near", "user/mine", "team")
    )


def test_a_setting_knows_its_line(tmp_path):
    found = load(tmp_path, "model: x\nmemory:\n  user_char_limit: 900\n")
    limit = found.get("memory.user_char_limit", 1375)
    assert (limit.value, limit.source) == (900, f"{tmp_path / 'config.yaml'}:3")
    assert found.get("memory.memory_char_limit", 2200).value == 2200


def test_profiles_are_listed_default_first(tmp_path):
    for name in ("work", "alpha", ".trash"):
        (tmp_path / "profiles" / name).mkdir(parents=True)
    assert profiles(tmp_path) == ("default", "alpha", "work")
