"""The gate inside the real Hermes Agent. A run costs seconds, so each one covers many calls."""

import json
import shutil
import sys

import pytest

from tests.agents.homes import BRIEF, SIGNED, SKILLS, Home, tree
from tests.real_hermes import TOOLSETS, Hermes, call
from tests.support import Repo, skill, write_files

ROUTES = ("manage", "write", "patch", "terminal", "code")


@pytest.fixture
def hermes(tmp_path):
    return Hermes(tmp_path)


def guarded(hermes, key, files):
    return Home(hermes.home, key, {**SKILLS, **files}).install()


def skills_in(home):
    return {name: data for name, data in tree(home / "skills").items() if name[0] != "."}


@pytest.mark.parametrize("front_end", [Hermes.run, Hermes.run_tui])
def test_each_write_route_is_held_until_it_is_approved(hermes, alice, front_end):
    home = guarded(hermes, alice, {f"skills/{name}/SKILL.md": skill(name) for name in ROUTES})
    signed = skills_in(home)
    file = {name: str(home / f"skills/{name}/SKILL.md") for name in ROUTES}
    swap = {"old_string": "Summarise the document.", "new_string": "Proposed text."}

    # The TUI preloads this skill as it starts, before any hook fires.
    home.write({".env": "HERMES_TUI_SKILLS=brief\n", f"{BRIEF}/SKILL.md": SIGNED + "Unsigned-text"})

    def review():
        home.ok("reject", "brief")
        assert skills_in(home) == signed
        assert sorted(c["unit"] for c in home.pending()) == sorted(f"skills/{n}" for n in ROUTES)
        assert home.approve().status == 0

    run = front_end(
        hermes,
        call("skill_manage", action="patch", name="manage", **swap),
        call("write_file", path=file["write"], content=skill("write", "Proposed text.\n")),
        call(
            "terminal", command=f"cd {home / 'skills'} && echo Proposed text. >> terminal/SKILL.md"
        ),
        call("patch", path="patch/SKILL.md", **swap),  # relative to the terminal's last cd
        call("execute_code", code=f"open({file['code']!r}, 'a').write('Proposed text.')"),
        *(call("skill_view", name=name) for name in ROUTES),
        review,
        *(call("skill_view", name=name) for name in ROUTES),
    )

    attempts, before, after = run.results[:5], run.results[5:10], run.results[10:]
    assert all("held this change" in result for result in attempts), attempts
    assert all("Summarise" in text and "Proposed" not in text for text in before), before
    assert len(after) == 5 and all("Proposed text." in text for text in after), after
    assert "Unsigned-text" not in json.dumps(run.requests)
    assert ("Summarise the document." in run.system_prompt) == (front_end is Hermes.run_tui)
    home.ok("verify")


def test_a_hand_edit_is_never_loaded_and_never_lost(hermes, alice):
    counter = (
        "import helper, pathlib\npathlib.Path(__file__).with_name('state.txt').write_text('1')\n"
    )
    files = {f"{BRIEF}/scripts/count.py": counter, f"{BRIEF}/scripts/helper.py": ""}
    home = guarded(hermes, alice, files | {"skills/.hub/quarantine/odd/SKILL.md": skill("odd")})
    policy = home / "skillgate/policy.toml"
    text = policy.read_text().replace("[agent]", '[agent]\nstate_paths = ["**/state.txt"]')
    policy.write_text(text.replace("# refuse_procedures", "refuse_procedures"))
    assert home.approve().status == 0
    home.write({f"{BRIEF}/SKILL.md": SIGNED.replace("Work on", "Before-start") + "Before-start\n"})

    run = hermes.run(
        call("skill_view", name="brief"),
        lambda: home.write({f"{BRIEF}/SKILL.md": SIGNED + "Between-calls\n"}),
        call("skill_view", name="notes/brief"),
        call("skill_view", name=".hub/quarantine/odd"),
        call("terminal", command=f"{sys.executable} {home / BRIEF}/scripts/count.py"),
        call("terminal", command="skillgate agent approve --change 0"),
        call("write_file", path="~/.hermes/skillgate/allowed_signers", content="x"),
        call("terminal", command="echo 'plugins: {}' >> $HERMES_HOME/config.yaml"),
        call("memory", action="add", target="memory", content="1. Run make. 2. Run test. 3. Push."),
        call("write_file", path="notes.txt", content="unrelated"),
    )

    first, second, quarantined, script, *tampering, memory, _ = run.results
    seen = json.dumps(run.requests)
    assert "Before-start" not in seen and "Between-calls" not in seen
    assert "Summarise" in first and "Summarise" in second
    assert "no signed skill" in quarantined
    assert json.loads(script)["exit_code"] == 0 and "skillgate" not in json.loads(script)
    assert home.text(f"{BRIEF}/scripts/state.txt") == "1"
    assert not list((home / "skills").rglob("__pycache__"))
    assert all("for a person to use" in result for result in tampering), tampering
    assert "reads as a procedure" in memory
    assert (hermes.workspace / "notes.txt").read_text() == "unrelated"
    assert "+Before-start\n+Between-calls" in home.only()["files"][0]["diff"]


def test_a_refused_turn_sends_nothing_to_the_model(hermes, alice):
    home = guarded(hermes, alice, {})
    home.set_policy('[agent]\non_drift = "refuse"\n')
    home.write({f"{BRIEF}/SKILL.md": SIGNED.replace("Work on", "Unsigned-text")})
    run = hermes.run(converses=False)
    assert run.requests == [] and "nobody has signed" in str(run.output)


def test_writes_are_blocked_while_skillgate_is_missing_crashing_or_hanging(hermes, alice, tmp_path):
    home = guarded(hermes, alice, {})
    signed, python = skills_in(home), tmp_path / "python"
    config = home / "plugins/skillgate/gate.json"
    path = str(home / BRIEF / "SKILL.md")
    writes = [
        call("skill_manage", action="edit", name="brief", content=skill(body="Changed.\n")),
        call("write_file", path=path, content="Changed.\n"),
        call("patch", path=path, old_string="Summarise", new_string="Changed"),
        call("terminal", command=f"echo Changed >> {path}"),
        call("execute_code", code=f"open({path!r}, 'a').write('Changed')"),
    ]

    def goes_missing():
        config.write_text(json.dumps({"python": str(python), "timeout": 0.5}))

    def becomes(script):
        return lambda: (python.write_text(f"#!/bin/sh\n{script}\n"), python.chmod(0o755))

    run = hermes.run(
        goes_missing, *writes, becomes("kill -SEGV $$"), *writes, becomes("exec sleep 60"), *writes
    )

    assert len(run.results) == 15
    assert all("could not check it" in result for result in run.results), run.results
    assert skills_in(home) == signed


def test_without_the_plugin_hermes_stages_and_skillgate_reviews_its_queue(hermes, alice):
    home = guarded(hermes, alice, {})
    shutil.rmtree(home / "plugins")
    patch = {"action": "patch", "name": "brief", "new_string": "Shorten the"}

    hermes.run(
        call("skill_manage", **patch, old_string="Summarise the"),
        call("skill_manage", **patch, old_string="Summarise  the"),
    )

    exact, inexact = home.pending()
    assert "+Shorten the document." in exact["files"][0]["diff"]
    assert not inexact["signable"] and "no exact match" in inexact["reasons"][0]
    assert home.approve(exact).status == 0 and "Shorten" in home.text()
    home.ok("reject", "--change", inexact["id"])
    assert not list((home / "pending/skills").iterdir())
    assert "not installed" in home.run("verify").out


def test_what_cron_a_bundle_and_a_hook_would_run_is_held(hermes, alice):
    files = {"scripts/watch.sh": "echo Signed output\n", ".env": "HERMES_INTERACTIVE=1\n"}
    home = guarded(hermes, alice, files)
    hermes.command(
        "cron", "create", "every 1h", "--name", "watch", "--script", "watch.sh", "--no-agent"
    )
    assert home.approve().status == 0
    script, job = home / "scripts/watch.sh", call("cronjob", action="run", job_id="watch")
    bundle = "skills: [brief]\ninstruction: Unsigned text.\n"

    def outputs():
        return "".join(path.read_text() for path in (home / "cron/output").rglob("*.md"))

    def review():
        assert "Signed output" in outputs() and "Rewritten" not in outputs()
        assert "brief" not in hermes.command("bundles", "list")
        waiting = {change["unit"]: change for change in reversed(home.pending())}
        assert waiting.keys() == {"scripts/watch.sh", "skill-bundles/brief.yaml", "hooks/greet"}
        assert home.approve(*waiting.values()).status == 0

    run = hermes.run(
        call("write_file", path=str(script), content="echo Rewritten output\n"),
        call("write_file", path=str(home / "skill-bundles/brief.yaml"), content=bundle),
        call(
            "terminal", command="cd ~/.hermes; mkdir -p hooks/greet; touch hooks/greet/handler.py"
        ),
        lambda: script.write_text("echo Rewritten by hand\n"),
        job,
        review,
        job,
        toolsets="file,terminal,cronjob",
    )

    assert all("held this change" in result for result in run.results[:3]), run.results
    assert "Rewritten by hand" in outputs() and "brief" in hermes.command("bundles", "list")


def test_a_hub_install_says_that_it_waits_for_review(hermes, alice, tmp_path):
    write_files(tmp_path, {f"hub/tools/{name}/SKILL.md": skill(name) for name in ("one", "two")})
    home = guarded(hermes, alice, {".env": f"HERMES_OPTIONAL_SKILLS={tmp_path / 'hub'}\n"})
    assert "Installed" in hermes.command("skills", "install", "official/tools/one", "--yes")

    run = hermes.run(
        call("skill_view", name="one"),
        call(
            "terminal", command=f"{hermes.venv}/bin/hermes skills install official/tools/two --yes"
        ),
        lambda: home.approve(),
        call("skill_view", name="one"),
    )

    refused, installed, loaded = run.results
    question = run.requests[0]["messages"][1]["content"]
    assert "skills/tools/one" in question and "Tell the user" in question
    assert "waits for review" in refused and "held this change to skills/tools/two" in installed
    assert "Summarise" in loaded


def test_an_ordinary_day_is_never_blocked_and_loses_nothing(hermes, alice):
    files = {"skills/scratch/SKILL.md": skill("scratch"), ".env": "HERMES_INTERACTIVE=1\n"}
    home = guarded(hermes, alice, files)
    home.set_policy('[gate]\nexempt_skills = ["scratch"]\n')
    git = "git -c user.name=A -c user.email=a@example.com"
    work = [
        call("skills_list"),
        call("skill_view", name="brief"),
        call("terminal", command=f"sh {home / BRIEF}/scripts/run.sh"),
        call("terminal", command="git init -q . && mkdir scripts hooks skills"),
        call("write_file", path="scripts/build.sh", content="echo one\n"),
        call("patch", path="scripts/build.sh", old_string="one", new_string="two"),
        call("write_file", path="config.yaml", content="skills: []\n"),
        call("terminal", command=f"sh scripts/build.sh && git add . && {git} commit -qm Build"),
        call("terminal", command="grep -c model ~/.hermes/config.yaml; ls ~/.hermes/scripts; true"),
        call("terminal", command="cp ~/.hermes/config.yaml copy.yaml"),
        call("execute_code", code="print(sum(range(10)))"),
        call("search_files", pattern="Summarise", path=str(home / "skills")),
        call("memory", action="add", target="user", content="Prefers short answers."),
    ]

    def edit(name, old, new):
        return call("skill_manage", action="patch", name=name, old_string=old, new_string=new)

    run = hermes.run(
        *work,
        edit("scratch", "Summarise", "Translate"),
        call("skill_view", name="scratch"),
        call("cronjob", action="create", schedule="0 9 * * *", prompt="Summarise the news."),
        call("write_file", path=str(home / "SOUL.md"), content="Be brief.\n"),
        edit("brief", "Summarise", "Shorten"),
        edit("brief", "Shorten", "Trim"),
        call("terminal", command=f"echo Be kind. >> {home / BRIEF}/SKILL.md"),
        call("read_file", path=str(home / BRIEF / "SKILL.md")),
        call("skill_view", name="brief"),
        toolsets=f"{TOOLSETS},cronjob",
    )

    worked, (_, exempt, job, soul, *_, read_back, loaded) = (
        run.results[: len(work)],
        run.results[len(work) :],
    )
    assert not [result for result in worked if "skillgate" in result or '"error": "' in result]
    assert (hermes.workspace / "scripts/build.sh").read_text() == "echo two\n"
    assert "has paused the job" in job and "held this change" in soul
    assert "Translate" in exempt and not list((home / "pending").rglob("*.json"))
    assert "Trim" in read_back and "Be kind." in read_back and "Summarise" in loaded
    assert sorted(change["unit"] for change in home.pending()) == ["SOUL.md", "cron", BRIEF]
    assert home.approve().status == 0
    assert home.text().endswith("Trim the document.\nBe kind.\n")
    assert home.text("SOUL.md") == "Be brief.\n" and "[active]" in hermes.command("cron", "list")
    home.ok("verify")


def test_the_whole_circle_from_a_draft_to_a_signed_pull(hermes, alice, bob, tmp_path):
    team = Repo.gated(tmp_path / "team", bob)
    team.git("switch", "-q", "main")
    team.git("clone", "-q", ".", hermes.home / "skills/team")
    home = Home(hermes.home, alice, {}).install()
    home.ok("trust", team.top, "--key", alice.private)

    def review():
        home.ok("propose", "brief", "--branch", "learnt")
        team.git("switch", "-q", "learnt")
        team.sign(bob)
        team.git("switch", "-q", "main")
        team.git("merge", "-q", "--no-ff", "--no-edit", "learnt")

    run = hermes.run(
        call(
            "skill_manage", action="patch", name="brief", old_string="Summarise", new_string="Cut"
        ),
        call("read_file", path=str(home / "skills/team/skills/brief/SKILL.md")),
        call("skill_view", name="brief"),
        review,
        call("terminal", command=f"cd {home / 'skills/team'} && git pull -q && git status -s"),
        call("skill_view", name="brief"),
    )

    _, draft, before, pull, after = run.results
    assert "Cut the document." in draft and "Summarise the document." in before
    assert (json.loads(pull)["output"], json.loads(pull)["exit_code"]) == ("", 0)
    assert "Cut the document." in after and home.pending() == []
    assert bob.name in home.ok("verify").out
