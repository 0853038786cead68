"""skillgate agent approve, reject"""

import argparse
import shlex

from skillgate.agents.enforce.drafts import revisions
from skillgate.agents.enforce.gate import opened
from skillgate.agents.review.desk import HeldCase
from skillgate.cli import HOLD, PASS, deciding, options, reader
from skillgate.cli.agent import choosing
from skillgate.cli.messages import agrees, on_terminal, say, warn
from skillgate.core.approval.desk import Choice
from skillgate.core.approval.ssh import SigningKey
from skillgate.core.errors import SkillgateError, UsageError
from skillgate.core.model import Decision


def approve_options(parser: argparse.ArgumentParser) -> None:
    _options(parser)
    reader.add_arguments(parser)
    parser.add_argument(
        "--carry-forward",
        action="store_true",
        help="put stale changes on today's signed state, for a new review",
    )
    parser.add_argument(
        "--adopted", action="store_true", help="review whole the skills that nobody has reviewed"
    )


def approve(args: argparse.Namespace) -> int:
    cases = choosing.adopted(args, args.change or args.names) if args.adopted else _cases(args)
    if args.carry_forward:
        carried = [_carry_forward(case) for case in cases if case.item.stale]
        say(*([] if carried else ["None of these changes is stale."]))
        return HOLD if any(carried) else PASS
    if not cases:
        say("No change is waiting.")
        return PASS
    if not args.change:
        deciding.require_terminal("skillgate agent show SKILL")
        return PASS if ask(cases, choosing.key(args), args) else HOLD
    choices = [Choice(case, Decision.APPROVE) for case in deciding.with_ids(cases, args.change)]
    deciding.sign(choices, choosing.key(args), args.note)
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
    chosen = [case for case in cases if not asking or agrees(f"{case.provenance} Reject it?")]
    while key and chosen:
        now, chosen = _one_for_each_unit(chosen)
        deciding.sign([Choice(case, Decision.REJECT) for case in now], key, args.note)
    for case in chosen:
        outcome = case.desk.reject_unsigned(case, args.note)
        say(f"Rejected {case.id} to {case.change.unit.path}. {outcome}")
    say(*([] if cases else ["No change is waiting."]))
    return PASS


def _options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL_OR_ID", help="only these")
    options.add_decision(parser, "decide on these changes without asking; `pending` has the ids")


def _cases(args: argparse.Namespace) -> list[HeldCase]:
    cases = choosing.cases(args, args.change or args.names, past=True)
    # What has to be signed again goes first, since other changes wait for it.
    return sorted(
        deciding.with_ids(cases, args.change) or cases,
        key=lambda c: c.item.held.kind != "unverified",
    )


def ask(cases: list[HeldCase], key: SigningKey, args: argparse.Namespace) -> bool:
    """Gives whether all were decided. A change that waits for another is asked about after it."""
    is_whole, read = True, reader.chosen(args)
    while cases:
        now, cases = _one_for_each_unit(cases)
        try:
            current = now[0].desk.refreshed(now)
            if len(current) < len(now):
                warn("A change has been replaced since it was read. Run this again to see it.")
            offered = [each for case in current for each in _unless_stale(case)]
            is_whole &= deciding.ask(offered, key, args.note, read) and len(current) == len(now)
        except SkillgateError as error:
            warn(f"error: {error.cause}", error.cure)
            is_whole = False
    return is_whole


def _one_for_each_unit(cases: list[HeldCase]) -> tuple[list[HeldCase], list[HeldCase]]:
    """What one statement can cover, and the rest. What cannot be signed yet waits for what can."""
    ready = [case for case in cases if case.judgement.verdict.signable] or cases
    first = {c.change.unit: c for c in reversed(ready) if c.desk is ready[0].desk}
    now = [case for case in cases if first.get(case.change.unit) is case]
    return now, [case for case in cases if first.get(case.change.unit) is not case]


def _unless_stale(case: HeldCase) -> list[HeldCase]:
    stale = f"{case.provenance} The signed skill has changed since."
    if not (case.item.stale and agrees(f"{stale} Carry it forward for a new review?")):
        return [case]
    carried = _carry_forward(case)
    return case.desk.cases(choosing.named([carried])) if carried else []


def _carry_forward(case: HeldCase) -> str | None:
    with opened(case.home) as gate:
        held = revisions.carry_forward(gate, gate.ledger.held[case.id])
    if held is None:
        say(f"The signed {case.item.held.unit.path} has these edits already. Nothing is left.")
        return None
    show = shlex.join((*case.home.command, "show", held.id))
    say(f"Carried {held.unit.path} forward. It needs a new review: {show}")
    return held.id
