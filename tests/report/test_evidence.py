from dataclasses import replace
from datetime import datetime, timedelta, timezone

from skillgate.core.model import Verdict
from skillgate.hermes.setting import WriteApproval
from skillgate.report import Run, render
from tests.report.samples import approved, report_of, risky, typo


def sheet(*changes, fields=None, **options):
    output = render(report_of(*changes, **fields or {}), "evidence-markdown", **options)
    return output.replace("**", "").replace("`", "").replace("\n  - ", " ")


def test_what_was_not_observed_says_so():
    shown = sheet(risky())
    for row in (
        "Permitted next action: HOLD.",
        "Time and zone: unknown",
        "Operator: unknown",
        "Reviewer: none recorded",
        "Hermes version: unknown",
        "Effective write_approval: not run",
        "Complete diff: unknown",
        "New hooks: unknown",
        "New network destinations: high: Can now send data to api.example.com",
        "Unresolved findings: medium: A rule was removed",
        "Sheet format: 1",
    ):
        assert row in shown


def test_what_was_observed_is_recorded():
    noon = datetime(2030, 1, 2, 12, tzinfo=timezone(timedelta(hours=1), "CET"))
    setting = (
        WriteApproval("on", "config.yaml", "It is true.", "", True, "work", "0.19.0").as_check(),
    )
    shown = sheet(
        typo(approved()),
        fields={"environment": setting},
        run=Run("bob", noon),
        whole_report="report.html",
    )
    for row in (
        "Permitted next action: Apply exactly the content with the after digests.",
        "Time and zone: 2030-01-02T12:00:00+01:00 (CET)",
        "Operator: bob (unverified)",
        "Reviewer: alice@example.com (approve, signed)",
        "Hermes version: 0.19.0",
        "Hermes profile: work",
        "Effective write_approval: on",
        "Before revision: main",
        "Complete diff: report.html",
        "Files reviewed: skills/brief/SKILL.md (modified)",
        "New hooks: none detected",
    ):
        assert row in shown


def test_only_an_approval_resolves_a_finding():
    unresolved = "Unresolved findings: medium"
    assert unresolved not in sheet(risky(approved()))
    assert "Findings in the approved content: medium" in sheet(risky(approved()))
    assert unresolved in sheet(risky(Verdict(True, ("The policy exempts it.",))))


def test_an_approval_that_does_not_count_is_unverified():
    claim = replace(approved().approvals[0], valid=False, reason="the key is not listed")
    assert "(approve, unverified)" in sheet(typo(Verdict(False, (), approvals=(claim,))))
