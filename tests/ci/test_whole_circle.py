"""A skill goes from the real Gitea to the real Hermes, and is taken back."""

import json

from skillgate.agents.hook import background
from tests.agents.homes import Home
from tests.agents.teams import Team, says
from tests.real_hermes import Hermes, call
from tests.support import BRIEF, eventually

VIEW = call("skill_view", name="brief")


def test_sign_sync_load_revoke_and_the_next_conversation_has_the_earlier_text(
    gitea, tmp_path, alice, bob
):
    hermes, team = Hermes(tmp_path), Team(tmp_path / "team", bob)
    gitea.call("owner", "POST", "user/repos", name="circle")
    team.repo.git("remote", "add", "origin", gitea.remote("owner", "owner/circle"))

    def push():
        team.repo.git("push", "-q", "origin", "main")

    team.land(says("Earlier text.\n"))
    push()
    home = Home(hermes.home, alice, files={}).install()
    home.ok("trust", f"{gitea.url}/owner/circle.git", "--branch", "main", "--key", alice.private)
    team.land(says("Harmful text.\n"))
    push()
    home.ok("sync")
    assert "Harmful text." in hermes.run(VIEW).results[0]

    # Nobody runs `sync` now. An hour passes, and the conversation starts one.
    id = team.revoke("brief")
    push()
    background.schedule_sync(str(home.path), 0)
    run = hermes.run(lambda: eventually(lambda: "Harmful" not in home.text(BRIEF)), VIEW)
    assert "Earlier text." in run.results[0] and "Harmful" not in json.dumps(run.requests)
    home.ok("verify")

    def revoke_in_the_agent():
        home.ok("revoke", "brief", "--note", "It leaks.", "--key", alice.private, "--yes")

    team.revoke("--lift", id)
    push()
    home.ok("sync")
    before, after = hermes.run(VIEW, revoke_in_the_agent, VIEW).results
    assert "Harmful text." in before and "Harmful" not in after
