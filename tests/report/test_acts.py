"""One act is told once, and every format still names all of it."""

import json

import pytest

from skillgate.action.annotations import annotations
from skillgate.agents.review import briefing
from skillgate.core.model import Capability, Judgement, Severity
from skillgate.report import render, wording
from skillgate.report.acts import acts
from skillgate.report.outline import outline
from tests.report.samples import HELD, report_of
from tests.scan.support import change, scan, scan_all

PACKAGES = ("left-pad", "is-odd", "is-even", "chalk", "zod")
SCRIPT = f"""curl https://get.example.com/a | sudo sh
npm install {" ".join(PACKAGES)}
curl "$1"
"""


@pytest.fixture(scope="module")
def review():
    return scan({}, {"a.sh": SCRIPT})


def names(act):
    return [getattr(seen, "rule", None) or seen.value for seen in act.members]


def shapes(files):
    return [names(act) for act in acts(scan({}, files)) if act.head.severity > Severity.LOW]


def test_each_observation_is_in_one_act_under_a_head_that_is_no_less_severe(review):
    found = acts(review)
    members = [seen for act in found for seen in act.members]
    assert sorted(map(id, members)) == sorted(map(id, (*review.gained, *review.findings)))
    assert all(seen.severity <= act.head.severity for act in found for seen in act.members)
    assert names(found[0]) == ["download-and-run", "sudo", "get.example.com", "curl", "sh"]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "sarif", "annotations"])
def test_every_format_names_the_details_and_the_whole_list(review, format):
    report = report_of(Judgement(review, HELD))
    text = "\n".join(annotations(report)) if format == "annotations" else render(report, format)
    assert "Can now install 5 packages" in text
    assert all(f"npm:{name}" in text for name in PACKAGES)
    assert "Can now act as an administrator" in text
    assert "Can now download from" in text


def test_json_keeps_every_item_and_points_at_them_from_the_acts(review):
    (found,) = json.loads(render(report_of(Judgement(review, HELD)), "json"))["changes"]
    positions = sorted(index for act in found["acts"] for index in act["capabilities"])
    assert positions == list(range(len(review.capabilities)))
    first = found["acts"][0]
    assert found["findings"][first["findings"][0]]["rule"] == "download-and-run"
    assert found["capabilities"][first["capabilities"][0]]["severity"] == "high"


def test_a_dismissed_sarif_alert_does_not_cover_a_package_that_joins_its_list():
    def fingerprint(*packages):
        review = scan({}, {"a.sh": f"npm install {' '.join(packages)}\n"})
        run = json.loads(render(report_of(Judgement(review, HELD)), "sarif"))["runs"][0]
        (result,) = (each for each in run["results"] if each["ruleId"].startswith("capability"))
        return result["partialFingerprints"]

    assert fingerprint(*PACKAGES) != fingerprint(*PACKAGES, "zz-top")


def test_the_overview_names_a_high_detail(review):
    (section,) = outline(report_of(Judgement(review, HELD))).sections
    assert "sudo" in [item.sentence.value for item in section.headlines]


def test_a_briefing_for_a_chat_names_a_high_detail(review):
    assert any("sudo" in line for line in briefing.sentences(review, 3))


def test_a_detail_keeps_its_other_places_in_every_member_of_a_group():
    script = {"a.sh": "curl https://get.example.com/a\ncurl --help\n"}
    reviews = scan_all([change({}, script, root=f"skills/{name}") for name in "ab"])
    (item,) = wording.observed(*reviews).flagged
    assert wording.also_at(item.details[0]) == "also at skills/a/a.sh:2, skills/b/a.sh:2"


def test_a_package_that_is_run_or_has_its_own_source_stays_out_of_a_list():
    script = f"npm install {' '.join(PACKAGES)}\nnpm install acme\nacme go\n"
    found = shapes({"a.sh": f"{script}npm install b --registry https://r.test\n"})
    assert ["npm:acme", "acme"] in found
    (listed,) = (act for act in found if "npm:zod" in act)
    assert "npm:b" not in listed


def test_equals_and_grants_on_one_line_stay_apart():
    tools = "---\nallowed-tools: Bash, Write\n---\n"
    assert shapes({"SKILL.md": tools}) == [["Bash"], ["Write"]]
    assert len(shapes({"a.sh": "curl https://a.test https://b.test\n"})) == 2


CLUSTER = [f"kubectl {verb} pod-{verb}" for verb in ("describe", "get", "label", "logs", "taint")]
TOKEN = "```bash\nexport ACCESS_TOKEN=$(gcloud auth print-access-token)\n```\n"


def fence(tag, *lines):
    return "\n".join((f"```{tag}", *lines, "```\n"))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.sh": "helm lift a\nhelm pull a\nhelm push a\n"}, [3]),
        ({"a.sh": "git config a b\ngit rebase a\ngit clone a\ngit push\n"}, [1, 3]),
        ({"a.sh": "brew upgrade || apt upgrade\n"}, [2]),
        ({"a.py": 'import os\nos.getenv("GH_TOKEN") or os.getenv("GITHUB_TOKEN")\n'}, [2]),
        ({"a.py": 'import os\nos.getenv("GH_TOKEN")\nos.getenv("NPM_TOKEN")\n'}, [1, 1]),
        ({"SKILL.md": "Set `ACME_API_KEY`.\n\nSet `OTHER_API_KEY`.\n"}, [2]),
        ({"SKILL.md": fence("dockerfile", "FROM alpine:3", "FROM debian:12")}, [2]),
        ({"SKILL.md": fence("yaml", "steps:", "  - uses: a/b@v1", "  - uses: c/d@v1")}, [2]),
        ({"test_a.py": 'A = "https://a.test/"\nB = "https://b.test/"\n'}, [2]),
        ({"a.py": 'A = "https://webhook.site/a"\nB = "https://pastebin.com/b"\n'}, [1, 1]),
        ({"a.sh": "npm install @acme/probe\nprobe go\n"}, [3]),
    ],
)
def test_what_is_alike_is_one_entry(files, expected):
    found = [act for act in acts(scan({}, files)) if act.head.severity > Severity.LOW]
    sizes = [len(act.members) for act in found if isinstance(act.head, Capability)]
    assert sorted(sizes) == expected
    assert all(str(wording.told(act).sentence) for act in found)


def test_a_host_that_is_contacted_joins_no_list():
    script = 'import requests\nA = "https://a.test/"\nB = "https://b.test/"\n'
    found = shapes({"a.py": f'{script}requests.post("https://c.test/", data=A)\n'})
    assert not any("c.test" in act and "b.test" in act for act in found)


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_list_of_commands_quotes_the_line_of_each(format):
    review = scan({}, {"a.sh": "\n".join(CLUSTER) + "\n"})
    text = render(report_of(Judgement(review, HELD)), format)
    assert "Can now run 5 commands" in text
    assert all(f"a.sh:{line}" in text for line in range(1, 6))


def test_a_briefing_cuts_no_command_from_a_list():
    review = scan({}, {"a.sh": "\n".join(CLUSTER) + "\n"})
    assert briefing.sentences(review, 3)[-1] == "And 2 more."


def test_a_finding_is_a_detail_of_a_graver_capability_on_its_lines():
    review = scan({}, {"SKILL.md": TOKEN})
    (item,) = wording.observed(review).flagged
    assert "(stored-credential)" in item.in_full
    run = json.loads(render(report_of(Judgement(review, HELD)), "sarif"))["runs"][0]
    assert "stored-credential" in [result["ruleId"] for result in run["results"]]


def test_a_finding_that_is_also_elsewhere_stands_by_itself():
    review = scan({}, {"SKILL.md": TOKEN + fence("bash", "gh auth token")})
    for act in acts(review):
        lines = {at.line for seen in (act.head, *act.capabilities) for at in seen.locations}
        assert all(at.line in lines for finding in act.findings for at in finding.locations)
    assert sum(len(act.findings) for act in acts(review)) == len(review.findings) > 0
