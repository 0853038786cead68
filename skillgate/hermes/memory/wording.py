"""Each command's result as a Summary: the words that people read and the fields of its JSON."""

from dataclasses import asdict

from skillgate.core.text import count
from skillgate.hermes.home import Home
from skillgate.hermes.memory.check.files import Checked, Usage
from skillgate.hermes.memory.persistence import form
from skillgate.hermes.memory.persistence.sheet import Sheet, Step
from skillgate.hermes.memory.policy import Chosen
from skillgate.hermes.memory.topology import Store, Topology
from skillgate.hermes.memory.trace.surfaces import Relation, State, Trace
from skillgate.report.summary import Row, Summary

_RELATIONS = {
    Relation.WROTE: "wrote it to memory",
    Relation.STAGED: "staged it for approval",
    Relation.BEGAN_WITH: "began with it in the prompt, and would resume with it",
    Relation.REMOVED: "removed or replaced it",
    Relation.INJECTED: "had it added to a turn by a memory provider or plugin",
    Relation.MENTIONED: "had it in a message",
    Relation.BEGAN_AFTER_REMOVAL: "began after its removal, without it in the prompt",
}
_REACH = (
    "Absent means that this wording was not found in what was read. A paraphrase, an embedding, "
    "a running process, the model's provider and copies made elsewhere are out of reach."
)


def of_check(checked: Checked, chosen: Chosen) -> Summary:
    entries = sum(usage.entries for usage in checked.usage)
    found = count(len(checked.findings), "finding") if checked.findings else "No findings"
    read = f"{entries} {'entry' if entries == 1 else 'entries'}"
    return Summary(
        not checked.findings,
        f"{found} in {read} and {count(checked.pending, 'pending write')}",
        (
            _where(checked.home),
            f"Policy: {chosen.source}",
            *chosen.notices,
            checked.write_approval.reason,
        ),
        {"Use": [_usage(usage) for usage in checked.usage]},
        {
            **_home_fields(checked.home),
            "policy": chosen.source,
            "notices": list(chosen.notices),
            "memory_write_approval": asdict(checked.write_approval),
            "usage": [asdict(usage) for usage in checked.usage],
            "pending": checked.pending,
        },
        checked.findings,
    )


def _usage(usage: Usage) -> Row:
    after = f"{usage.after_pending:,} after the pending writes that fit"
    return Row(
        f"{100 * usage.used // max(usage.limit, 1)}%",
        f"{usage.path}: {usage.used:,} of {usage.limit:,} characters",
        after if usage.after_pending != usage.used else "",
    )


def of_trace(trace: Trace) -> Summary:
    """Summarise a trace. The phrase is left out, since it may be a secret."""
    states = [surface.state for surface in trace.surfaces]
    tally = ", ".join(f"{states.count(state)} {state}" for state in State)
    talks = [(talk, trace.relations(talk)) for talk in trace.conversations or ()]
    groups = []
    for relation, words in _RELATIONS.items():
        if members := [
            f"{t.id}, begun {form.time(t.started_at)}" for t, r in talks if relation in r
        ]:
            groups.append(Row(str(len(members)), words, details=tuple(members)))
    surfaces = [
        Row(s.state, s.name, details=(*s.found, *(f"not searched: {why}" for why in s.unread)))
        for s in trace.surfaces
    ]
    return Summary(
        trace.passed,
        f"{len(states)} surfaces: {tally}",
        (_where(trace.home),),
        {"Surfaces": surfaces, "Conversations": groups},
        {
            **_home_fields(trace.home),
            "surfaces": [{**asdict(surface), "state": surface.state} for surface in trace.surfaces],
            "conversations": [
                {
                    "id": talk.id,
                    "started_at": form.time(talk.started_at),
                    "parent": talk.parent and str(talk.parent),
                    "relations": relations,
                }
                for talk, relations in talks
                if relations
            ],
        },
        caveat=_REACH,
    )


def of_topology(found: Topology) -> Summary:
    shared = sum(store.shared for store in found.stores)
    profiles = {
        name: provider
        and {
            "active": provider.active,
            "bank": str(provider.bank),
            "sync_roles": provider.sync_roles,
            "auto_sleep": provider.auto_sleep,
            "profile_isolation": provider.profile_isolation,
        }
        for name, provider in found.providers.items()
    }
    stores = [
        {
            "kind": store.kind,
            "path": str(store.path),
            "shared": store.shared,
            "names": [{"profile": use.profile, "path": str(use.path)} for use in store.uses],
            "rows": store.rows and asdict(store.rows),
        }
        for store in found.stores
    ]
    return Summary(
        not found.findings,
        f"{count(len(profiles), 'profile')}, {count(shared, 'shared store')}, "
        f"{count(len(found.findings), 'finding')}",
        (f"Hermes root {found.root}",),
        {"Stores": [_store(store) for store in sorted(found.stores, key=lambda s: not s.shared)]},
        {
            "root": str(found.root),
            "profiles": [{"name": name, "mnemosyne": value} for name, value in profiles.items()],
            "stores": stores,
        },
        found.findings,
        "Only this root's profiles were compared. Another installation may use the same files.",
    )


def _store(store: Store) -> Row:
    rows = store.rows and (
        f"{count(store.rows.conversation, 'conversation row')}, "
        f"{store.rows.consolidated} consolidated, {store.rows.mirrored} mirrored from curated files"
    )
    text = f"{store.kind} of {', '.join(store.profiles)}"
    return Row("shared" if store.shared else "own", text, rows or "", (str(store.path),))


def of_sheet(sheet: Sheet) -> Summary:
    """Summarise a sheet for JSON. The other formats show the sheet's form."""
    steps = [asdict(sheet.latest(step)) for step in Step]
    fields = {**asdict(sheet), "steps": steps, "open_points": sheet.open_points}
    return Summary(sheet.passed, form.headline(sheet), (), {}, fields)


def _where(home: Home) -> str:
    return f"Hermes home {home.path}, profile {home.profile}"


def _home_fields(home: Home) -> dict[str, str]:
    return {"home": str(home.path), "profile": home.profile}
