"""skillgate agent approve, reject"""

import argparse
import shlex
from dataclasses import replace

from skillgate.agents.drafts import revisions
from skillgate.agents.ledger.guarded import NOTED, POLICY, opened
from skillgate.agents.review import desk
from skillgate.agents.review.desk import Case
from skillgate.approval.ssh import SigningKey
from skillgate.cli import HOLD, PASS, options
from skillgate.cli.agent import choosing, reports
from skillgate.cli.messages import on_terminal, question, say, warn
from skillgate.errors import SigningError, SkillgateError, UsageError
from skillgate.model import Decision


def approve_options(parser: argparse.ArgumentParser) -> None:
    _options(parser)
    parser.add_argument(
        "--carry-forward",
        action="store_true",
        help="put stale changes on today's signed state, for a new review",
    )


def approve(args: argparse.Namespace) -> int:
    cases = _cases(args)
    if args.carry_forward:
        carried = [_carry_forward(case) for case in cases if case.item.stale]
        say(*([] if carried else ["None of these changes is stale."]))
        return HOLD if any(carried) else PASS
    if not cases:
        say("No change is waiting.")
        return PASS
    if not (args.change or on_terminal()):
        raise UsageError(
            "There is no terminal on which to show the changes and ask.",
            "Read `skillgate agent show SKILL`, then name what you reviewed with --change ID.",
        )
    key = choosing.key(args)
    if not args.change:
        undecided = [case for case in cases if not ask(case, key, args)]
        return HOLD if undecided else PASS
    for case in cases:
        if objection := case.objection(key):
            hint = " To carry it forward, add --carry-forward." if case.item.stale else ""
            raise SigningError(f"{case.item.held.unit.path} cannot be approved.", objection + hint)
    if len({(case.site.home, case.item.held.unit) for case in cases}) < len(cases):
        raise UsageError(
            "Two of these changes are to the same skill, and the first would make the other stale.",
            "Approve one, then carry the other forward.",
        )
    for case in cases:
        sign(case, key, args.note)
    return PASS


def reject_options(parser: argparse.ArgumentParser) -> None:
    _options(parser)


def reject(args: argparse.Namespace) -> int:
    cases = _cases(args)
    key = choosing.key(args) if args.key else None
    named = args.change or args.names
    if cases and not (named or on_terminal()):
        raise UsageError("No change was named.", "Give a skill's name, or --change ID.")
    # A rejection is final, and a skill's name can mean a hand edit as well as the agent's draft.
    asking = on_terminal() and len(cases) > len(named)
    for case in cases:
        if not asking or _agrees(f"{reports.provenance(case)} Reject it?"):
            _reject(case, key, args.note)
    say(*([] if cases else ["No change is waiting."]))
    return PASS


def _options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL_OR_ID", help="only these")
    options.add_decision(parser, "decide on these changes without asking; `pending` has the ids")


def _cases(args: argparse.Namespace) -> list[Case]:
    cases = choosing.cases(args, args.change or args.names, past=True)
    if args.change:
        # The same change can wait in two profiles. An id means it once, in the active one first.
        by_id = {case.id: case for case in reversed(cases)}
        if unknown := [id for id in args.change if id not in by_id]:
            raise UsageError(f"'{unknown[0]}' is not a whole id.", "Give all 32 digits.")
        cases = [by_id[id] for id in dict.fromkeys(args.change)]
    # What has to be signed again goes first, since other changes wait for it. The policy goes
    # last, so that the rest is judged by the policy that it was shown under.
    return sorted(
        cases, key=lambda c: (c.item.held.kind != "unverified", c.item.held.unit == POLICY)
    )


def ask(case: Case, key: SigningKey, args: argparse.Namespace) -> bool:
    """Show one change and act on the answer. Gives whether it was decided."""
    from skillgate.cli import prompt

    try:
        current = desk.refreshed(case)
        if current and current.item.stale:
            say(f"{reports.provenance(current)} The signed skill has changed since.")
            if _agrees("Carry it forward for a new review?"):
                if (id := _carry_forward(current)) is None:
                    return True
                (current,) = desk.cases(case.site, choosing.named([id]))
        if current is None:
            warn(f"Skipped {case.item.held.unit.path}: it changed. Run this again to see it.")
            return False
        report = reports.report_of(args, [current])
        answer = prompt.ask(replace(report, notices=(reports.provenance(current),)))
        if answer.decision is Decision.APPROVE:
            sign(current, key, args.note)
        elif answer.decision is Decision.REJECT:
            _reject(current, key, answer.note or args.note)
    except SkillgateError as error:
        warn(f"error: {error.cause}", error.cure)
        return False
    return answer.decision is not None


def sign(case: Case, key: SigningKey, note: str) -> None:
    verdict, unit = desk.approve(case, key, note), case.item.held.unit
    done = "It is now the signed state." if unit in NOTED else "The agent can use it now."
    if not verdict.passed:
        done = f"{verdict.reasons[-1]} Still to sign: {', '.join(verdict.awaiting)}."
    elif not case.item.change.after.files:
        done = "It is removed."
    say(f"Approved {unit.path} as {case.reviewer(key)}. {done}")


def _reject(case: Case, key: SigningKey | None, note: str) -> None:
    desk.reject(case, key, note)
    unit = case.item.held.unit
    stays = unit in NOTED or case.item.held.kind == "unverified"
    then = "It is still on disk." if stays else "The agent will be told at its next attempt."
    say(f"Rejected {case.id} to {unit.path}. {then}")


def _agrees(text: str) -> bool:
    return question(f"{text} [y/N]").lower()[:1] == "y"


def _carry_forward(case: Case) -> str | None:
    with opened(case.site) as gate:
        held = revisions.carry_forward(gate, gate.ledger.held[case.id])
    if held is None:
        say(f"The signed {case.item.held.unit.path} has these edits already. Nothing is left.")
        return None
    show = shlex.join((*case.site.command, "show", held.id))
    say(f"Carried {held.unit.path} forward. It needs a new review: {show}")
    return held.id
