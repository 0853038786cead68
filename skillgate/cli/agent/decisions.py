"""skillgate agent approve, reject"""

import argparse
import shlex

from skillgate.agents.drafts import revisions
from skillgate.agents.ledger.guarded import opened
from skillgate.agents.ledger.records import POLICY
from skillgate.agents.review.desk import HeldCase
from skillgate.approval.ssh import SigningKey
from skillgate.cli import HOLD, PASS, deciding, options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import on_terminal, question, say, warn
from skillgate.errors import SkillgateError, UsageError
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
    if not args.change:
        deciding.require_terminal("skillgate agent show SKILL")
        key = choosing.key(args)
        undecided = [case for case in cases if not ask(case, key, args)]
        return HOLD if undecided else PASS
    if len({(case.desk, case.change.unit) for case in cases}) < len(cases):
        raise UsageError(
            "Two of these changes are to the same skill, and the first would make the other stale.",
            "Approve one, then carry the other forward.",
        )
    deciding.sign(cases, choosing.key(args), Decision.APPROVE, args.note)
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
        if asking and not _agrees(f"{case.provenance} Reject it?"):
            continue
        if key:
            deciding.sign([case], key, Decision.REJECT, args.note)
        else:
            outcome = case.desk.reject_unsigned(case, args.note)
            say(" ".join([f"Rejected {case.id} to {case.change.unit.path}.", *outcome]))
    say(*([] if cases else ["No change is waiting."]))
    return PASS


def _options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SKILL_OR_ID", help="only these")
    options.add_decision(parser, "decide on these changes without asking; `pending` has the ids")


def _cases(args: argparse.Namespace) -> list[HeldCase]:
    cases = choosing.cases(args, args.change or args.names, past=True)
    cases = deciding.with_ids(cases, args.change) or cases
    # What has to be signed again goes first, since other changes wait for it. The policy goes
    # last, so that the rest is judged by the policy that it was shown under.
    return sorted(
        cases, key=lambda c: (c.item.held.kind != "unverified", c.item.held.unit == POLICY)
    )


def ask(case: HeldCase, key: SigningKey, args: argparse.Namespace) -> bool:
    """An earlier decision may have made the change stale, and it is then offered anew."""
    try:
        stale = case.desk.refreshed(case).item.stale
        if stale and _agrees(
            f"{case.provenance} The signed skill has changed since. Carry it forward?"
        ):
            if (id := _carry_forward(case)) is None:
                return True
            (case,) = case.desk.cases(choosing.named([id]))
    except SkillgateError as error:
        warn(f"error: {error.cause}", error.cure)
        return False
    return deciding.ask(case, key, args.note)


def _agrees(text: str) -> bool:
    return question(f"{text} [y/N]").lower()[:1] == "y"


def _carry_forward(case: HeldCase) -> str | None:
    with opened(case.home) as gate:
        held = revisions.carry_forward(gate, gate.ledger.held[case.id])
    if held is None:
        say(f"The signed {case.item.held.unit.path} has these edits already. Nothing is left.")
        return None
    show = shlex.join((*case.home.command, "show", held.id))
    say(f"Carried {held.unit.path} forward. It needs a new review: {show}")
    return held.id
