"""skillgate agent trust, sync, propose"""

import argparse
import shlex

from skillgate.agents.enforce.gate import opened
from skillgate.agents.enforce.watchfile import publish
from skillgate.agents.review import syncing
from skillgate.agents.review.desk import LedgerDesk
from skillgate.cli import COULD_NOT_RUN, HOLD, PASS, deciding, options, output
from skillgate.cli.agent import choosing
from skillgate.cli.messages import say, warn
from skillgate.core.approval.desk import Choice
from skillgate.core.errors import SourceError, UsageError
from skillgate.core.model import Decision, UnitType
from skillgate.core.policy.agent import Trusted
from skillgate.core.text import some
from skillgate.repo.trust.mirror import Mirror


def trust_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a Git URL or a folder")
    parser.add_argument("--branch", metavar="NAME", help="(default: its default branch)")
    parser.add_argument("--folder", metavar="PATH", default="", help="sync only the skills here")
    options.add_key(parser)


def trust(args: argparse.Namespace) -> int:
    home, key = choosing.active(args), choosing.key(args)
    with output.progress("Reading the repository"):
        trusted, unsigned = syncing.examine(args.source, args.branch, args.folder)
    desk = LedgerDesk(home)
    with opened(home) as gate:
        desk.authority = gate.authority
        desk.reviewer(key.public)
        change = syncing.propose_trust(gate, trusted)
    say(f"Trusting {trusted.branch} of {trusted.source}, as it is at {trusted.commit[:12]}.")
    if unsigned:
        warn(f"That includes {some(unsigned)}, which landed there unsigned.")
    if change.before != change.after:
        (case,) = desk.cases(choosing.named([change.id]))
        deciding.sign([Choice(case, Decision.APPROVE)], key, "")
    with opened(home, read_only=True) as gate:
        if trusted not in gate.authority.policy.agent.trusted:
            return HOLD
    say(f"Next: {shlex.join(home.command)} sync")
    return PASS


def sync(args: argparse.Namespace) -> int:
    home = choosing.active(args)
    with opened(home, read_only=True) as gate:
        mirrors = [Mirror(gate, each) for each in _some(gate.authority.policy.agent.trusted)]
    status = PASS
    for mirror in mirrors:
        try:
            with output.progress("Fetching"):
                syncing.fetch(mirror)
        except SourceError as error:
            warn(f"error: {error.cause}", error.cure, "The agent keeps what was last accepted.")
            status = COULD_NOT_RUN
            continue
        with opened(home) as gate:
            results = list(syncing.install(gate, mirror.trusted))
            publish(gate)
        say(
            *(f"{'Held ' * r.is_held}{r.name or mirror.trusted.source}. {r.words}" for r in results)
        )
        say(*[f"Up to date with {mirror.trusted.source}."] * (not results))
        status = max(status, HOLD if any(result.is_held for result in results) else PASS)
    return status


def propose_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL_OR_ID", help="a held change to a skill")
    parser.add_argument("--branch", metavar="NAME", help="(default: agent/SKILL-ID)")
    parser.add_argument("--to", metavar="SOURCE", help="which repository, if several are trusted")


def propose(args: argparse.Namespace) -> int:
    cases = choosing.cases(args, [args.name])
    if len(cases) > 1 or cases[0].change.unit.type is not UnitType.SKILL:
        raise UsageError(f"'{args.name}' is not one change to a skill.", "Give the id of one.")
    (case,) = cases
    change = case.item.change
    name = args.branch or f"agent/{change.unit.path.rpartition('/')[2]}-{case.id[:8]}"
    with opened(case.home) as gate:
        receipt = getattr(gate.ledger.signed.get(change.unit), "receipt", None)
        every = _some(gate.authority.policy.agent.trusted)
        meant = [each for each in every if each.source == args.to] if args.to else list(every)
        meant = [each for each in meant if receipt and each.gate == receipt.gate] or meant
        if len(meant) != 1 or name == meant[0].branch:
            raise UsageError(
                "A proposal goes to one trusted repository, and not to its trusted branch.",
                f"Give --to with one of {', '.join(each.source for each in every)}.",
            )
        gate.store.save(change.after, gate.survey.read)
        branch = syncing.as_branch(gate, change, meant[0], name)
        gate.ledger.record("proposed", change.unit.path, case.id, note=f"as the branch {name}")
    branch.push(branch.tip)
    say(
        f"Pushed {name} to {branch.remote}. Open a pull request from it.",
        "The draft waits here meanwhile, and ends once the signed version arrives.",
    )
    return PASS


def _some(trusted: tuple[Trusted, ...]) -> tuple[Trusted, ...]:
    if not trusted:
        raise UsageError("This agent trusts no repository.", "Run `skillgate agent trust SOURCE`.")
    return trusted
