"""skillgate agent revoke"""

import argparse

from skillgate.agents.review import revoking
from skillgate.agents.review.desk import LedgerDesk
from skillgate.agents.review.revoking import Plan
from skillgate.agents.runtimes.interface import Home
from skillgate.cli import options
from skillgate.cli.agent import choosing
from skillgate.cli.messages import agrees, on_terminal, say, say_json, warn
from skillgate.cli.status import Done
from skillgate.core.approval.envelope import Envelope
from skillgate.core.errors import UsageError
from skillgate.core.model import ABSENT


def revoke_options(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("name", nargs="?", metavar="SKILL", help="the version of it that is in use")
    what.add_argument("--digest", help="any version; `log --format json` has the digests")
    what.add_argument("--lift", metavar="ID", help="sign towards lifting a revocation")
    parser.add_argument("--note", metavar="TEXT", default="", help="why; a revocation needs one")
    options.add_key(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask before signing")
    options.add_text_or_json(parser)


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
    if args.format == "json":
        if not args.yes:
            say_json(signed=False, homes=[_as_json(plan, None) for plan in plans])
            return Done(False)
    else:
        for plan in plans:
            say(f"In {plan.home.path}:", *(f"  {sentence}" for sentence in plan.sentences))
        if not _is_confirmed(args, "Revoke?"):
            return Done(False)
    revoked = []
    for plan, statement in zip(plans, statements, strict=True):
        done = revoking.accept(plan.home, Envelope.seal(statement, key))
        revoked.append(_as_json(plan, done.id))
        _tell(args, *done.sentences)
    if args.format == "json":
        say_json(signed=True, homes=revoked)
    return Done()


def _as_json(plan: Plan, id: str | None) -> dict[str, object]:
    return {
        "home": str(plan.home.path),
        "id": id,
        "versions": [
            {"unit": unit.path, "digest": digest, "through": through or None}
            for unit, digest, through in plan.targets
        ],
        "replacements": [
            {"unit": unit.path, "digest": None if instead == ABSENT else instead}
            for unit, _, instead in plan.replacements
        ],
        "drafts": list(plan.drafts),
    }


def _tell(args: argparse.Namespace, *sentences: str) -> None:
    """Print some sentences, and keep them out of the JSON if that is asked for."""
    (warn if args.format == "json" else say)(*sentences)


def _plans(args: argparse.Namespace, homes: list[Home]) -> list[Plan]:
    if args.digest is not None:
        digest = revoking.whole_digest(homes, args.digest)
        return [revoking.plan_for_digest(home, digest) for home in homes]
    plans = revoking.plans_for_skill(homes, args.name)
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
    _tell(args, f'{revocation.reviewer} revoked these, with the note "{revocation.note}":')
    _tell(args, *(f"  {target.unit.path} {target.digest}" for target in revocation.targets))
    if args.format == "json" and not args.yes:
        say_json(signed=False, lifts=args.lift, lifted=False)
        return Done(False)
    if not _is_confirmed(args, "Sign to lift that?"):
        return Done(False)
    statement = revoking.prepare_lift(revocation, args.lift, reviewer, args.note)
    done = revoking.accept(home, Envelope.seal(statement, key))
    _tell(args, *done.sentences)
    if args.format == "json":
        say_json(signed=True, lifts=args.lift, lifted=done.passed)
    return Done(done.passed)


def _is_confirmed(args: argparse.Namespace, question: str) -> bool:
    if not (args.yes or on_terminal()):
        raise UsageError("Nothing was signed: there is no terminal on which to ask.", "Add --yes.")
    if args.yes or agrees(question):
        return True
    say("Nothing was signed.")
    return False
