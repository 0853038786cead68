"""skillgate agent approve, reject"""

import argparse
import shlex

from skillgate.agents.review import deciding as held_changes
from skillgate.agents.review import naming
from skillgate.agents.review.desk import HeldCase
from skillgate.cli import deciding, options, reader
from skillgate.cli.agent import choosing
from skillgate.cli.messages import agrees, on_terminal, say, warn
from skillgate.cli.status import Done, Result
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


def approve(args: argparse.Namespace) -> Result:
    cases = choosing.adopted(args, args.change or args.names) if args.adopted else _cases(args)
    if args.carry_forward:
        carried = [_carry_forward(case) for case in cases if case.item.stale]
        if not carried:
            say("None of these changes is stale.")
        return Done(not any(carried))
    if not cases:
        say("No change is waiting.")
        return Done()
    if not args.change:
        deciding.require_terminal("skillgate agent show SKILL")
        return Done(ask(cases, choosing.key(args), args))
    choices = [Choice(case, Decision.APPROVE) for case in deciding.with_ids(cases, args.change)]
    deciding.sign(choices, choosing.key(args), args.note)
    return Done()


def reject_options(parser: argparse.ArgumentParser) -> None:
    _options(parser)


def reject(args: argparse.Namespace) -> None:
    cases = _cases(args)
    key = choosing.key(args) if args.key else None
    named = args.change or args.names
    if cases and not (named or on_terminal()):
        raise UsageError("No change was named.", "Give a skill's name, or --change ID.")
    # A skill's name can mean a hand edit as well as the agent's draft.
    asking = on_terminal() and len(cases) > len(named)
    chosen = [case for case in cases if not asking or agrees(f"{case.provenance} Reject it?")]
    for sentence in held_changes.reject(chosen, key, args.note):
        say(sentence)
    if not cases:
        say("No change is waiting.")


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
    """Ask about each change, after any that it waits for. Return whether all were decided."""
    is_whole, read = True, reader.chosen(args)
    while cases:
        now, cases = held_changes.one_for_each_unit(cases)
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


def _unless_stale(case: HeldCase) -> list[HeldCase]:
    stale = f"{case.provenance} The signed skill has changed since."
    if not (case.item.stale and agrees(f"{stale} Carry it forward for a new review?")):
        return [case]
    carried = _carry_forward(case)
    return case.desk.cases(naming.named([carried])) if carried else []


def _carry_forward(case: HeldCase) -> str | None:
    held = held_changes.carry_forward(case)
    if held is None:
        say(f"The signed {case.item.held.unit.path} has these edits already. Nothing is left.")
        return None
    show = shlex.join((*case.home.command, "show", held.id))
    say(f"Carried {held.unit.path} forward. It needs a new review: {show}")
    return held.id
