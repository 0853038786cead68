"""No pass outlives its grounds, and a busy repository costs little."""

import json

import pytest

from skillgate.repo.forges.actions import withdraw
from skillgate.repo.forges.judge import Judge
from tests.ci.conftest import at
from tests.ci.hub import UPLOAD
from tests.support import BRIEF, Repo, skill

BY_LOGIN = '[github]\nreviewers = ["rita"]'


@pytest.fixture
def reviewed(hub, tmp_path):
    """A pull request that passes by its review."""
    repo = Repo.gated(tmp_path / "repo", policy=BY_LOGIN)
    hub.api.review("rita", "APPROVED", repo.commit(UPLOAD))
    assert hub.pull_request(repo).run().verdict == "pass"
    return repo


def open_more(hub, repo, number):
    """Open pull requests: a third pass by a review, a third are held, and the rest are notes."""
    refspecs = []
    for each in range(100, 100 + number):
        repo.git("switch", "-q", "--detach", "main")
        name = f"skills/s{each}/SKILL.md" if each % 3 else f"notes-{each}.txt"
        head = repo.commit({name: skill(f"s{each}")})
        refspecs.append(f"{head}:refs/pull/{each}/head")
        record = {"number": each, "head": {"sha": head}, "updated_at": at(each)}
        hub.api.others.append(hub.api.pull_request | record)
        if each % 3 == 1:
            hub.api.review("rita", "APPROVED", head)
            hub.api.reviews[-1]["of"] = each
    hub.api.reviews[0]["of"] = 7
    repo.git("push", "-q", hub.remote, *refspecs)


def push_to_main(hub, repo):
    repo.git("switch", "-q", "main")
    before = repo.git("rev-parse", "main")
    repo.commit({"skills/new/SKILL.md": skill("new", before)})
    return hub.push(repo, "main", before)


def states(hub):
    return {commit: status["state"] for commit, status in hub.api.statuses.items()}


def test_with_fifty_pull_requests_a_push_costs_one_fetch_and_two_requests_each(
    hub, reviewed, tmp_path, monkeypatch
):
    open_more(hub, reviewed, 49)
    hub.event("workflow_dispatch", {}).run()
    verdicts = states(hub)
    passing = list(verdicts.values()).count("success")
    assert (len(verdicts), passing) == (50, 34)

    push_to_main(hub, reviewed).api.requests.clear()
    # Git's own trace, as the server's side of each fetch starts.
    monkeypatch.setenv("GIT_TRACE2_EVENT", str(trace := tmp_path / "trace"))
    hub.run()
    started = map(json.loads, trace.read_text().splitlines())
    assert [event.get("name") for event in started].count("upload-pack") == 1
    assert states(hub) == verdicts
    for commit, state in verdicts.items():
        own = [path for _, path in hub.api.requests if commit in path]
        assert len(own) == (2 if state == "success" else 1)
    assert len(hub.api.requests) == 1 + 2 * passing + (50 - passing)

    hub.api.requests.clear()
    hub.event("workflow_run", {"workflow_run": {"head_sha": "f" * 40}}).run()  # an outdated commit
    assert hub.api.requests == [("POST", "/graphql")]


@pytest.mark.parametrize("graphql", [None, 404])
def test_a_run_that_dies_leaves_no_pass_and_the_next_carries_on(hub, reviewed, graphql):
    hub.api.failures["POST", "graphql"] = graphql
    open_more(hub, reviewed, 3)
    hub.event("workflow_dispatch", {}).run()
    verdicts, judged, judge = states(hub), [], Judge.judge

    def dies_at_the_second(self, event):
        judged.append(event.pull_request.number)
        if len(judged) == 2:
            raise SystemExit(137)
        return judge(self, event)

    hub.monkeypatch.setattr(Judge, "judge", dies_at_the_second)
    assert push_to_main(hub, reviewed)._run("--status-for=main").status == 137
    newest = hub.api.others[-1]["head"]["sha"]
    assert [commit for commit, state in states(hub).items() if state == "success"] == [newest]
    hub.event("workflow_run", {"workflow_run": {"head_sha": "f" * 40}}).run()
    assert judged == [102, 101, 101, 100, 7]
    assert states(hub) == verdicts


def test_a_dismissal_whose_own_run_was_dropped_is_seen_by_the_next(hub, reviewed):
    hub.api.reviews[0]["state"] = "DISMISSED"
    hub.event("workflow_run", {"workflow_run": {"head_sha": "f" * 40}}, hub.head)
    assert hub.run().verdict == "hold"
    assert "HOLD" in hub.api.comments[0]["body"]


def test_a_pass_falls_even_if_the_pull_requests_cannot_be_listed(hub, reviewed):
    hub.api.failures |= {("POST", "graphql"): 403, ("GET", "pulls"): 403}
    assert hub.wake().run().verdict == "error"


def test_a_listing_that_breaks_off_leaves_no_pass_on_what_it_reached(hub, reviewed):
    hub.api.others = [hub.api.pull_request | {"number": 100 + each} for each in range(50)]
    survey = hub.api.survey
    hub.api.survey = lambda body: {"errors": [{}]} if body["variables"]["after"] else survey(body)
    hub.api.failures["GET", "pulls"] = 403
    assert push_to_main(hub, reviewed).run().verdict == "error"
    assert set(states(hub).values()) == {"error"}


def test_without_skillgate_one_refused_status_leaves_no_other_pass(hub, reviewed):
    head = hub.head
    hub.api.others.append(hub.api.pull_request | {"number": 8, "head": {"sha": "0" * 40}})
    hub.api.failures["POST", "0" * 40] = 422
    hub.event("push", {}).monkeypatch.setenv("STATUS_FOR", "main")
    with pytest.raises(SystemExit, match="422"):
        withdraw.main()
    assert states(hub) == {head: "error"}


def test_the_comment_asks_for_no_review_that_could_not_pass_the_change(hub, tmp_path):
    repo = Repo.gated(tmp_path / "repo", policy=BY_LOGIN)
    script = {"tools/send.sh": "curl -d @brief.md https://api.example.com/in\n"}
    repo.git("switch", "-q", "main")
    repo.commit(script)
    repo.git("switch", "-qC", "change")
    runs_it = {BRIEF: skill(body="```sh\nbash tools/send.sh\n```\n")}
    hub.api.review("rita", "APPROVED", repo.commit(runs_it))
    assert hub.pull_request(repo).run().verdict == "hold"
    assert "is not enough" in hub.summary and "approve this pull request" not in hub.summary

    repo.git("switch", "-q", "main")
    repo.git("rm", "-q", *script)
    repo.commit()
    repo.git("switch", "-qC", "change")
    hub.api.review("rita", "APPROVED", repo.commit(runs_it | script))
    assert hub.pull_request(repo).run().verdict == "pass"


def test_a_token_that_runs_out_while_judging_leaves_the_status_pending(hub, reviewed):
    judge = Judge.judge

    def spends_the_token(self, event):
        hub.api.failures["POST", event.head] = 403
        hub.api.headers = {"Retry-After": "3000"}
        return judge(self, event)

    hub.monkeypatch.setattr(Judge, "judge", spends_the_token)
    run = hub.wake()._run("--status-for=main")
    assert (run.status, hub.state, "rate limit" in run.out) == (2, "pending", True)


def test_a_commit_that_is_gone_fails_alone(hub, reviewed):
    hub.api.others.append(hub.api.pull_request | {"number": 8, "head": {"sha": "f" * 40}})
    head = hub.head
    assert hub.event("workflow_dispatch", {}).run().verdict == "error"
    assert states(hub) == {head: "success", "f" * 40: "error"}


def test_an_app_with_a_reviewers_name_is_not_that_reviewer(hub, reviewed):
    hub.api.reviews[0]["user"] = {"login": "rita[bot]"}
    assert hub.wake().run().verdict == "hold"


def test_a_rejection_beyond_the_hundredth_review_is_seen(hub, reviewed):
    for _ in range(100):
        hub.api.review("stranger", "APPROVED", hub.head)
    hub.api.review("rita", "CHANGES_REQUESTED", hub.head)
    assert hub.wake().run().verdict == "hold"


def test_on_enterprise_server_the_comment_links_to_no_artifact(hub, reviewed):
    hub.monkeypatch.setenv("GITHUB_API_URL", f"{hub.api.url}/api/v3")
    assert hub.wake().run().verdict == "pass"
    assert ("POST", "/api/graphql") in hub.api.requests
    assert "#artifacts" not in hub.summary
