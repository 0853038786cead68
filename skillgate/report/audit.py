"""An audit as text and as JSON."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

from skillgate.core.model import Fall
from skillgate.core.text import count, some
from skillgate.repo.history import records
from skillgate.repo.history.steps import AuditReport, Step
from skillgate.repo.sources.lineage import Commit
from skillgate.report import json
from skillgate.report.text.terminal import Page

_FORGE = (
    "The policy accepts reviews on the forge. Those count here only once they are recorded: set "
    "that up with `skillgate init --ci FORGE --recorder KEY`, and fetch the branch "
    f"{records.BRANCH}."
)


def render(audit: AuditReport, format: str, colour: bool = False, width: int | None = None) -> str:
    return json.dumps(_as_dict(audit)) if format == "json" else _text(audit, Page(colour, width))


def _as_dict(audit: AuditReport) -> json.Object:
    between = _between(audit.steps)
    steps = [
        {
            "commit": step.commit.id,
            "unit": step.unit.path,
            "type": step.unit.type,
            "state": step.state,
            "reviewers": list(step.signing.reviewers) if step.signing else [],
            "approved_at": step.signing.time if step.signing else None,
            "approved_in": step.signing.arrived if step.signing else None,
            "afterwards": bool(step.signing and step.signing.afterwards),
            "vouched_by": (by := step.voucher)
            and json.vouched_by(by.source, by.commit, by.standing.reviewers),
            "pull_request": step.signing.pull_request if step.signing else None,
            "between": between.get(step, []),
            "undone_in": step.undone_in or None,
            "reason": _reason(step) if step.state == "unsigned" else "",
            "revocation": _revocation(step.fall),
        }
        for step in audit.steps
    ]
    span = {"since": audit.since, "head": audit.head, "commits": audit.commits}
    revoked = [{"unit": u.path, "revocation": _revocation(s.fall)} for u, s in audit.revoked]
    found = {"notices": list(_notices(audit)), "revoked": revoked, "steps": steps}
    return {**json.header(audit.passed), **span, **found}


def _revocation(fall: Fall | None) -> json.Object | None:
    if fall is None:
        return None
    return {"id": fall.id, "by": fall.by, "note": fall.note, "reason": fall.reason}


def _why_held(audit: AuditReport, unsigned: int) -> str:
    if unsigned:
        return f"{count(unsigned, 'change')} landed unsigned on {audit.name}."
    if audit.revoked:
        return f"{audit.name} holds {count(len(audit.revoked), 'revoked version')}."
    return f"A revocation on {audit.name} is missing, or cannot be read."


def _text(audit: AuditReport, page: Page) -> str:
    states = Counter(step.state for step in audit.steps)
    if audit.passed:
        how = "unreviewed" if states["attested"] else "unsigned"
        landed = f" Nothing landed {how} on {audit.name}."
        page.write((" PASS ", "bold reverse green"), (landed, "bold"))
    else:
        landed = f" {_why_held(audit, states['unsigned'])}"
        page.write((" HOLD ", "bold reverse yellow"), (landed, "bold"))
    tally = ", ".join(f"{number} {state}" for state, number in sorted(states.items()))
    span = f"{count(audit.commits, 'commit')} after {audit.since[:12]}"
    summary = f"{span}, with {count(len(audit.steps), 'gated change')}"
    page.write((f"{summary}: {tally}." if tally else f"{summary}.", "dim"))
    for notice in _notices(audit):
        page.write((notice, "yellow"))
    late = [step for step in audit.steps if step.signing and step.signing.afterwards]
    unseen = [step for step in audit.steps if step.state == "signed" and not step.was_seen]
    attested = [step for step in audit.steps if step.state == "attested"]
    unsigned = [step for step in audit.steps if step.state == "unsigned"]
    _section(page, "Signed together with later commits; reviewers saw only the result", unseen)
    _section(page, "Landed unsigned, and reviewed afterwards", late)
    _section(page, "Reviewed in a trusted source", [step for step in audit.steps if step.voucher])
    _section(page, "Reviewed on the forge, and signed only by its recorder", attested)
    _section(page, "Revoked", [step for step in audit.steps if step.state == "revoked"])
    _section(page, "Unsigned", unsigned)
    if unsigned:
        page.gap()
        page.write(("To read one commit and sign it afterwards:", ""))
        page.unbroken(shlex.join([*audit.sign_command, "--landed", unsigned[0].commit.id[:12]]))
    return str(page)


def _section(page: Page, title: str, steps: Sequence[Step]) -> None:
    if steps:
        page.gap()
        page.write((title, "bold"))
    for commit, own in groupby(steps, lambda step: step.commit):
        page.write((_about(commit), ""), lead=[(f"  {commit.id[:12]}  ", "cyan")])
        for remark, alike in groupby(sorted(own, key=_remark), _remark):
            units = some([step.unit.path for step in alike], 5)
            page.write((units, "bold"), (f"  {remark}", ""), lead=[(" " * 16, "")])


def _about(commit: Commit) -> str:
    return f"{datetime.fromtimestamp(commit.time, UTC):%Y-%m-%d}  {commit.author}  {commit.subject}"


def _remark(step: Step) -> str:
    if step.fall and step.state == "revoked":
        return f"Revoked, because {step.fall.reason}."
    if signing := step.signing:
        where = signing.arrived[:12]
        if signing.pull_request is not None:
            where = f"pull request {signing.pull_request}"
        return f"Approved by {', '.join(signing.reviewers)} in {where}."
    if voucher := step.voucher:
        reviewers = ", ".join(voucher.standing.reviewers)
        return f"Approved by {reviewers} in {voucher.source}, commit {voucher.commit[:12]}."
    if step.undone_in:
        return f"{_reason(step)} It was undone in {step.undone_in[:12]}."
    return _reason(step)


def _reason(step: Step) -> str:
    return step.reason or "No approval arrived."


def _between(steps: Sequence[Step]) -> dict[Step, list[str]]:
    """Map each signed step to the commits signed with it that came before the approval."""
    runs: dict[object, list[str]] = {}
    found = {}
    for step in steps:
        if step.signing:
            found[step] = run = runs.setdefault((step.unit, step.signing), [])
            if step.commit.id != step.signing.arrived:
                run.append(step.commit.id)
    return found


def _notices(audit: AuditReport) -> Iterator[str]:
    yield from audit.source_faults
    for unit, found in audit.revoked:
        yield (
            f"{audit.name} holds a revoked version of {unit.path}: {found.reason}. "
            "Put the last good version back, replace it or remove it."
        )
    for sentence, _ in audit.store_faults:
        yield sentence
    if audit.forge_approvals and any(step.state == "unsigned" for step in audit.steps):
        yield _FORGE
    for unit, reviewer in sorted(set(audit.rejections)):
        yield (
            f"{reviewer} rejected the version of {unit.path} that {audit.name} holds. "
            f"To read why, run `skillgate log {shlex.quote(unit.path)}`."
        )
    if not audit.policy_is_signed:
        yield (
            "The gate itself was changed unsigned, so later commits were judged by the last gate "
            "that was signed. A reviewer of that gate can sign the change afterwards. If an "
            "administrator replaced lost keys, take that commit on trust with --since COMMIT."
        )
