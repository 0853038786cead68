"""skillgate agent revoke"""

import argparse

from skillgate.agents.review import revoking
from skillgate.agents.review.desk import LedgerDesk
from skillgate.agents.review.revoking import Plan
from skillgate.agents.runtimes.interface import Home
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import agrees, on_terminal, say
from skillgate.cli.status import Done
from skillgate.core.approval.envelope import Envelope
from skillgate.core.errors import UsageError


def revoke_options(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("name", nargs="?", metavar="SKILL", help="the version of it that is in use")
    what.add_argument("--digest", help="any version; `log --format json` has the digests")
    what.add_argument("--lift", metavar="ID", help="sign towards lifting a revocation")
    parser.add_argument("--note", metavar="TEXT", default="", help="why; a revocation needs one")
    options.add_key(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask before signing")


def revoke(args: argparse.Namespace) -> Done:
    homes = choosing.guarded(args)
    if args.lift:
        return _lift(args, homes)
    if not args.note.strip():
        raise UsageError("A revocation has to say why.", "Add --note TEXT.")
    plans, key = _plans(args, homes), choosing.key(args)
    statements = [
        revoking.prepare(plan, LedgerDesk(plan.home).current_reviewer(key.public), args.note)
        for plan in plans
    ]
    for plan in plans:
        say(f"In {plan.home.path}:", *(f"  {sentence}" for sentence in plan.sentences))
    if not _is_confirmed(args, "Revoke?"):
        return Done(False)
    for plan, statement in zip(plans, statements, strict=True):
        say(*revoking.accept(plan.home, Envelope.seal(statement, key)).sentences)
    return Done()


def _plans(args: argparse.Namespace, homes: list[Home]) -> list[Plan]:
    if args.digest is not None:
        digest = revoking.whole_digest(homes, args.digest)
        return [revoking.plan_for_digest(home, digest) for home in homes]
    plans = [plan for home in homes if (plan := revoking.plan_for_skill(home, args.name))]
    if not plans:
        raise UsageError(
            f"No skill called '{args.name}' is in use.",
            "`skillgate agent inventory` lists the skills. For an earlier version, give --digest.",
        )
    return plans


def _lift(args: argparse.Namespace, homes: list[Home]) -> Done:
    for home in homes:
        if revocation := revoking.in_force(home, args.lift):
            break
    else:
        raise UsageError(
            f"This agent has no revocation {args.lift} of its own in force.",
            "`skillgate agent log` has the ids. A trusted repository's is lifted there.",
        )
    key = choosing.key(args)
    reviewer = LedgerDesk(home).current_reviewer(key.public)
    say(f'{revocation.reviewer} revoked these, with the note "{revocation.note}":')
    say(*(f"  {target.unit.path} {target.digest}" for target in revocation.targets))
    if not _is_confirmed(args, "Sign to lift that?"):
        return Done(False)
    statement = revoking.prepare_lift(revocation, args.lift, reviewer, args.note)
    done = revoking.accept(home, Envelope.seal(statement, key))
    say(*done.sentences)
    return Done(done.passed)


def _is_confirmed(args: argparse.Namespace, question: str) -> bool:
    if not (args.yes or on_terminal()):
        raise UsageError("Nothing was signed: there is no terminal on which to ask.", "Add --yes.")
    if args.yes or agrees(question):
        return True
    say("Nothing was signed.")
    return False
