"""What a change is judged by: the policy, the reviewers and the custom rules of one tree."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

from skillgate.core import globs, limits
from skillgate.core.approval.reviewers import PublicKey, Reviewers
from skillgate.core.errors import PolicyError
from skillgate.core.layout import CUSTOM_RULES, POLICY, REVIEWERS, is_record
from skillgate.core.policy import Policy
from skillgate.core.policy.encoding import migrate_to_utf_8
from skillgate.core.policy.forge import FORGES
from skillgate.core.rulebook import Rulebook
from skillgate.core.text import count
from skillgate.core.tree import Tree


@dataclass(frozen=True)
class Authority:
    """The rules of one gate. The defaults are those before `init`, when nobody can sign."""

    policy: Policy = field(default_factory=Policy.default)
    reviewers: Reviewers = field(default_factory=Reviewers)
    rules: Rulebook = field(default_factory=Rulebook)

    @classmethod
    def read(cls, tree: Tree) -> Self:
        """Read the gate that a tree holds. Raises PolicyError if its files cannot be used."""
        if tree.node(POLICY) is None and tree.node(REVIEWERS) is None:
            return cls()
        custom = {
            path.removeprefix(f"{CUSTOM_RULES}/"): _content(tree, path)
            for path in tree.walk(CUSTOM_RULES)
            if not is_record(path)
        }
        policy = Policy.parse(migrate_to_utf_8(_content(tree, POLICY)), POLICY)
        reviewers = Reviewers.parse(migrate_to_utf_8(_content(tree, REVIEWERS)), REVIEWERS)
        keyless = tuple(login for forge in FORGES for login in getattr(policy, forge).reviewers)
        rules = Rulebook(custom, policy.publishers.certificates)
        return cls(policy, rules=rules).listing(replace(reviewers, keyless=keyless))

    def listing(self, reviewers: Reviewers) -> Self:
        """Return this authority with another list of reviewers."""
        return replace(self, reviewers=replace(reviewers, origins=self.policy.passkeys.origins))

    def recorder(self, forge: str) -> PublicKey | None:
        """Return the key that records a forge's reviews. A reviewer's key never does."""
        key = PublicKey.parse(getattr(self.policy, forge).recorder)
        return key if key and not self.reviewers.holder(key) else None

    def lets_a_record_lead_to(self, policy: Policy) -> bool:
        """Whether a recorded review is enough to put another policy in the place of this one.

        The gate must list no key, and only who has to approve may differ. A recorder can name any
        login as it is, so that gives its key no new power.
        """
        own = self.policy
        tables: dict[str, Any] = {
            forge: replace(getattr(policy, forge), reviewers=getattr(own, forge).reviewers)
            for forge in FORGES
        }
        rest = replace(
            policy, quorum=own.quorum, owners=own.owners, self_review=own.self_review, **tables
        )
        return not self.reviewers.signers and rest == own

    def dead_ends(self) -> Iterator[str]:
        """Give each reason why some change could never be signed under this policy."""
        listed = set(self.reviewers.names)
        able = {signer.name for signer in self.reviewers.signers if signer.counts_on(date.today())}
        needed = self.policy.quorum.highest
        if self.policy.has_recorder:
            yield from self._dead_ends_of_recording(able, needed)
        able.update(self.reviewers.keyless)
        if len(able) < needed:
            yield f"it needs {count(needed, 'reviewer')} and lists {len(able)} with a current key"
        for owners in self.policy.owners:
            if unknown := sorted(set(owners.reviewers) - listed):
                yield f"[[owners]] names {', '.join(unknown)}, who is not a listed reviewer"
            elif len(able.intersection(owners.reviewers)) < needed:
                yield f"{', '.join(owners.paths)} has fewer owners than the quorum of {needed}"
        for path in POLICY, REVIEWERS:
            groups = [o.reviewers for o in self.policy.owners if globs.matches(path, o.paths)]
            if len(groups) > 1 and len(able.intersection(*groups)) < needed:
                yield f"too few reviewers are in every [[owners]] entry that covers {path}"
        for name, forge, _, _ in self.policy.accounts:
            if name not in listed:
                yield f"[{forge}.logins] names {name}, who is not a listed reviewer"

    def _dead_ends_of_recording(self, with_keys: set[str], needed: int) -> Iterator[str]:
        for forge in FORGES:
            if getattr(self.policy, forge).recorder and not self.recorder(forge):
                yield f"the recorder under [{forge}] is damaged, or is a reviewer's key as well"
        for owners in self.policy.owners:
            if any(globs.matches(path, owners.paths) for path in (POLICY, REVIEWERS)):
                with_keys = with_keys.intersection(owners.reviewers)
        if self.reviewers.signers and len(with_keys) < needed:
            yield (
                f"with a recorder, a change to the gate needs {count(needed, 'reviewer')} with a "
                f"key, and it lists {len(with_keys)}"
            )


def _content(tree: Tree, path: str) -> bytes:
    file = tree.read(path, limits.SETTINGS_BYTES)
    if file is None or file.content is None or not file.mode.is_regular:
        raise PolicyError(
            f"{path} is missing, too large or not a plain file.", "Restore it from Git's history."
        )
    return file.content
