"""Reviewing the content behind a change's pins, as if it were in the diff.

Analysis names each moved pin as a gap. That gap goes only once the content has been fetched from
a host that the policy lists, and its review has been added to that of the change.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from skillgate.core import limits, pins
from skillgate.core.errors import SkillgateError, SourceError
from skillgate.core.installers.entry import Entry, Installer
from skillgate.core.layout import POLICY, is_skill_file, is_under
from skillgate.core.model import (
    Change,
    FetchedPin,
    File,
    Finding,
    Gap,
    Mode,
    Review,
    Snapshot,
    Status,
    Unit,
    UnitType,
)
from skillgate.core.pins import Pin, Step
from skillgate.core.policy import Deny, Policy
from skillgate.core.text import decode_name, some
from skillgate.core.tree import Tree, ancestors, parent
from skillgate.repo.installed.fetching import Fetched, Fetcher
from skillgate.repo.sources.repository import Repository

Analyse = Callable[[Sequence[Change]], list[Review]]

_OTHER_BYTES = "Its source now has other content than the hash in this file stands for."
_ONLY_A_HASH = (
    "its content is shown, but no later audit can fetch that again, since the pin names no commit"
)


class _Content(NamedTuple):
    """What a moved pin brings, and what the pin before it brought."""

    entry: Entry
    commit: str
    before: Snapshot
    after: Snapshot


class PinReader:
    """Reads the pins of one tree's changes, under the policy that judges them."""

    def __init__(self, repository: Repository, tree: Tree, policy: Policy) -> None:
        self._repository, self._tree, self._policy = repository, tree, policy
        self._fetched: dict[Entry, Fetched | SkillgateError] = {}

    def obstacles(self, change: Change, *, is_fetching: bool) -> Iterator[str]:
        """Give a reason to hold, if content that may be fetched would get past a denial unread.

        Whoever controls a source can make a fetch fail, so a failure must gain them nothing.
        """
        if self._policy.deny == Deny():
            return
        shown = {each.pin for each in change.fetched}
        entries = (self._entry(step.new) for step in pins.moved(change) if step.new.id not in shown)
        names = [entry.name for entry in entries if entry and not self._refusal(entry)]
        if not names:
            return
        denials = f"The policy's denials apply to the content of {some(names)}"
        if is_fetching:
            yield f"{denials}, which could not be fetched. Check again once it can be."
        else:
            yield (
                f"{denials}, which was not fetched. Add --fetch, or give the action `fetch: true`."
            )

    def unfetched(self, review: Review) -> Review:
        """Return a review whose gaps say why each pin's content is not shown."""
        entries = {step.new.id: self._entry(step.new) for step in pins.moved(review.change)}
        hint = "Add --fetch to review it."
        why = {id: self._refusal(entry) or hint for id, entry in entries.items() if entry}
        return replace(review, gaps=tuple(_explained(gap, why) for gap in review.gaps))

    def fetch(self, change: Change, *, only_commits: bool = False) -> None:
        """Fetch both sides of each moved pin that may be fetched. A failure is kept, not raised."""
        allowed = []
        for step in pins.moved(change):
            entry = self._entry(step.new)
            if entry and not self._refusal(entry) and (entry.commit or not only_commits):
                allowed.append((entry, self._earlier(step, entry)))
        with Fetcher() as fetcher:
            for entry in (entry for pair in allowed[: limits.PINS_FETCHED] for entry in pair):
                if entry and entry not in self._fetched:
                    try:
                        self._fetched[entry] = fetcher.fetch(entry)
                    except SkillgateError as error:
                        self._fetched[entry] = error

    def fetched(self, review: Review, analyse: Analyse, *, only_commits: bool = False) -> Review:
        """Return a review with the content behind each moved pin that can be had."""
        self.fetch(review.change, only_commits=only_commits)
        review = replace(review, change=replace(review.change, fetched=()))
        why: dict[str, str] = {}
        folders: set[str] = set()
        for step in pins.moved(review.change):
            try:
                content = self._content(step, _folder_for(step.new, folders))
            except SkillgateError as error:
                why[step.new.id] = str(error)
                # A submodule's address is in another file, which the proposal may yet correct.
                if step.new.entry is None or step.new.entry in self._fetched:
                    review = replace(review, is_provisional=True)
                if error.cause == _OTHER_BYTES:
                    review = replace(review, broken_pins=(*review.broken_pins, step.new.id))
            else:
                if content:
                    review = self._with_content(review, step.new, content, analyse)
        return replace(review, gaps=tuple(_explained(gap, why) for gap in review.gaps))

    def faults(self) -> Iterator[str]:
        """Say of each pin whose fetch has failed that it did, and why."""
        for entry, result in self._fetched.items():
            if isinstance(result, SkillgateError):
                yield f"The content of {entry.name} at {entry.commit[:12]} was not read. {result}"

    def _content(self, step: Step, folder: str) -> _Content | None:
        """Return what was fetched, or None for a pin with no source. Raises SkillgateError."""
        if not (entry := self._entry(step.new)):
            return None
        if refusal := self._refusal(entry):
            raise SourceError(refusal, "Review it by other means.")
        if (new := self._fetched.get(entry)) is None:
            limit = f"At most {limits.PINS_FETCHED} pins of one change are fetched."
            raise SourceError(limit, "Split the change.")
        if isinstance(new, SkillgateError):
            raise new
        if not (entry.commit or new.has_locked_hash):
            raise SourceError(_OTHER_BYTES, "Install it again, or pin a commit.")
        earlier = self._earlier(step, entry)
        old = self._fetched.get(earlier) if earlier else None
        # Without the old content, the new is shown whole.
        before = Snapshot.of("", old.files if isinstance(old, Fetched) else ())
        after = Snapshot.of("", new.files)
        return _Content(entry, new.commit, before.moved(folder), after.moved(folder))

    def _with_content(self, review: Review, pin: Pin, new: _Content, analyse: Analyse) -> Review:
        parts = analyse(_changes(new.before, new.after))
        has_pins = any(pins.pins_in(new.after.files)) or _has_link_out(new.after)
        record = FetchedPin(pin.id, new.after.digest, new.before.digest, has_pins)
        origin = f"Fetched from {new.entry.source} at {new.commit[:12]}."
        extent = "what differs from the old pin's" if new.before.files else "all of it"
        note = f"{origin} Its content is {record.digest}. {new.after.root}/ shows {extent}."
        files = [
            replace(diff, notes=(*diff.notes, note)) if diff.path == pin.file.path else diff
            for diff in review.files
        ]
        files += (replace(d, notes=(origin, *d.notes)) for part in parts for d in part.files)
        gaps = [gap for gap in review.gaps if (gap.path, gap.pin) != (pin.file.path, pin.id)]
        gaps += (gap for part in parts for gap in part.gaps)
        if not new.entry.commit and self._policy.quorum.highest > self._policy.quorum.default:
            gaps.append(Gap(new.after.root, _ONLY_A_HASH))
        capabilities = [c for each in (review, *parts) for c in each.capabilities]
        capabilities.sort(key=lambda c: (c.status is Status.REMOVED, -c.severity))
        findings = [f for each in (review, *parts) for f in each.findings]
        if pin.file.mode is Mode.SUBMODULE:  # That finding says only that no file is shown.
            findings = [f for f in findings if not _is_about_submodule(f, pin)]
        return replace(
            review,
            change=replace(review.change, fetched=(*review.change.fetched, record)),
            files=tuple(files),
            capabilities=tuple(capabilities),
            findings=tuple(sorted(findings, key=lambda finding: -finding.severity)),
            gaps=tuple(gaps),
            pinned=(*review.pinned, new.after, *_parts_of(new.after)),
        )

    def _refusal(self, entry: Entry) -> str:
        """Return a sentence on why an entry may not be fetched, or "" if it may."""
        if entry.obstacle:
            return f"It cannot be fetched: {entry.obstacle}."
        if not entry.is_pinned:
            return "It names no commit and no hash, so its content can change at any time."
        if not self._policy.sources.lists(entry.host, entry.port):
            server = f"{entry.host}:{entry.port}" if entry.port else entry.host
            return f"The base's {POLICY} does not list {server} under [sources] hosts."
        return ""

    def _entry(self, pin: Pin) -> Entry | None:
        if pin.file.mode is not Mode.SUBMODULE:
            return pin.entry
        path = pin.file.path
        source = self._submodules.get(path, "")
        fault = "" if source else ".gitmodules gives no address for it"
        commit = pin.file.text or ""
        return Entry(Installer.SUBMODULE, path, source, commit=commit, fault=fault).checked()

    def _earlier(self, step: Step, entry: Entry) -> Entry | None:
        """Return the old pin's entry, if the audit will get the same content from it later."""
        if step.old and step.old.file.mode is Mode.SUBMODULE:
            return replace(entry, commit=step.old.file.text or "")
        old = step.old.entry if step.old else None
        return old if old and old.commit and not self._refusal(old) else None

    @cached_property
    def _submodules(self) -> dict[str, str]:
        """The address of each submodule, by its path."""
        settings: dict[str, dict[str, str]] = defaultdict(dict)
        if (file := self._tree.read(".gitmodules")) and (content := file.content):
            with suppress(SourceError):  # Git cannot fetch a submodule by such a file either.
                listing = self._repository.run("config", "-z", "--list", "--file=-", stdin=content)
                for row in decode_name(listing).split("\0"):
                    key, _, value = row.partition("\n")
                    section, _, name = key.rpartition(".")
                    settings[section][name] = value
        return {each.get("path", ""): each.get("url", "") for each in settings.values()}


def _has_link_out(content: Snapshot) -> bool:
    """Return whether a link leads out of fetched content, where no gate has followed it."""
    links = (file for file in content.files if file.mode is Mode.LINK)
    return not all(is_under(pins.destination(link), content.root) for link in links)


def _parts_of(content: Snapshot) -> Iterator[Snapshot]:
    """Give each skill in some content, and the rest of it."""
    return (change.after for change in _changes(Snapshot(content.root), content))


def _is_about_submodule(finding: Finding, pin: Pin) -> bool:
    paths = {place.path for place in finding.locations}
    return finding.rule == "submodule" and paths == {pin.file.path}


def _explained(gap: Gap, why: dict[str, str]) -> Gap:
    return replace(gap, reason=f"{gap.reason} {why[gap.pin]}") if gap.pin in why else gap


def _folder_for(pin: Pin, taken: set[str]) -> str:
    """Choose a folder to show a pin's content in. It is below a file, so no real path is alike."""
    folder = pin.file.path
    if pin.entry:
        folder += "/" + (re.sub(r"[^\w.-]+", "-", pin.entry.name).strip(".") or "unnamed")
    while folder in taken:
        folder += "+"
    taken.add(folder)
    return folder


def _changes(before: Snapshot, after: Snapshot) -> list[Change]:
    """Split some content as a repository's is split: a change for each skill, and the rest."""
    skills = {parent(f.path) for f in (*before.files, *after.files) if is_skill_file(f.path)}
    sides: dict[str, tuple[list[File], list[File]]] = defaultdict(lambda: ([], []))
    for side, snapshot in enumerate((before, after)):
        for file in snapshot.files:
            root = next((folder for folder in ancestors(file.path) if folder in skills), after.root)
            sides[root][side].append(file)
    changes = []
    for root, (old, new) in sorted(sides.items()):
        unit = Unit(UnitType.SKILL if root in skills else UnitType.SUPPORT, root)
        changes.append(Change(unit, Snapshot.of(root, old), Snapshot.of(root, new)))
    return [change for change in changes if change.pairs]
