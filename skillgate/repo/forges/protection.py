"""Whether a branch's protection makes the check binding. This only reads from the forge."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from skillgate.repo.forges.actions.workflow import RECORD_FILE
from skillgate.repo.forges.api import RefusedError, expected_form
from skillgate.repo.forges.interface import STATUS, Forge

_TITLES = {
    "status": f'The status "{STATUS}" is required',
    "up_to_date": "A pull request must be up to date",
    "force_push": "Force pushes are blocked",
    "pull_request": "Changes arrive only by pull request",
    "bypass": "Nobody can bypass these rules",
    "code_owners": "Code owners must review",
}
_GITHUB_FIXES = {
    "status": f'turn on "Require status checks to pass", and add "{STATUS}" from GitHub Actions',
    "up_to_date": 'turn on "Require branches to be up to date before merging", or a merge queue',
    "force_push": 'turn on "Block force pushes"',
    "pull_request": 'turn on "Require a pull request before merging"',
    "bypass": "empty the bypass list",
    "code_owners": 'turn on "Require review from Code Owners", and give .github/ an owner',
}
_GITEA_FIXES = {
    "status": f'turn on "Enable Status Check", and add the pattern "{STATUS}"',
    "up_to_date": 'turn on "Block merge if pull request is outdated"',
    "force_push": 'choose "Disable Force Push"',
    "pull_request": 'choose "Disable Push"',
    "bypass": "make administrators follow the rule",
}
_NOT_VISIBLE = "This token may not read it. Run again with an administrator's token."

# For each setting: whether it is on, or None if the token may not see that.
_Answers = dict[str, bool | None]


class Setting(NamedTuple):
    name: str
    title: str
    state: Literal["ok", "missing", "unknown"]
    fix: str


@dataclass(frozen=True)
class Protection:
    repository: str
    branch: str
    settings: tuple[Setting, ...]

    @property
    def passed(self) -> bool:
        return all(setting.state == "ok" for setting in self.settings)


@expected_form()
def read_protection(forge: Forge, branch: str) -> Protection:
    """Ask a forge how a branch is protected. Raises ApiError if the branch cannot be read."""
    if forge.name == "github":
        answers, fixes = _on_github(forge, quote(branch)), _GITHUB_FIXES
        place = f"In Settings > Rules, in an active ruleset for {branch}"
    else:
        answers, fixes = _on_gitea(forge, quote(branch)), _GITEA_FIXES
        place = f"In Settings > Branches, in the rule for {branch}"
    settings = []
    for name, fix in fixes.items():
        if answers[name] is None:
            settings.append(Setting(name, _TITLES[name], "unknown", _NOT_VISIBLE))
        elif answers[name]:
            settings.append(Setting(name, _TITLES[name], "ok", ""))
        else:
            settings.append(Setting(name, _TITLES[name], "missing", f"{place}, {fix}."))
    if forge.name == "github":
        settings += _recorders_key(forge, branch)
    return Protection(forge.repository, branch, tuple(settings))


def _recorders_key(forge: Forge, branch: str) -> list[Setting]:
    """If the branch records its reviews, say whether only its own workflows get the key."""
    try:
        forge.get(f"contents/.github/workflows/{RECORD_FILE}?ref={quote(branch, safe='')}")
    except RefusedError as error:
        if error.is_missing:
            return []
    name, title = "record_key", f"Only workflows on {branch} get the recorder's key"
    environment = "environments/skillgate-record"
    try:
        policy = forge.get(environment)["deployment_branch_policy"]
        if policy and policy["custom_branch_policies"]:
            listed = forge.get(f"{environment}/deployment-branch-policies")["branch_policies"]
            if [(each["name"], each.get("type", "branch")) for each in listed] == [
                (branch, "branch")
            ]:
                return [Setting(name, title, "ok", "")]
    except RefusedError as error:
        if not error.is_missing:
            return [Setting(name, title, "unknown", _NOT_VISIBLE)]
    fix = f'In Settings > Environments, limit "skillgate-record" to the selected branch {branch}.'
    return [Setting(name, title, "missing", fix)]


def _on_gitea(forge: Forge, branch: str) -> _Answers:
    found = forge.get(f"branches/{branch}")
    if not found["protected"]:
        return dict.fromkeys(_GITEA_FIXES, False)
    # A pattern such as * is met by any other status, so only our own name counts.
    contexts = found["status_check_contexts"] or ()
    status = found["enable_status_check"] and STATUS in contexts
    name = found["effective_branch_protection_name"]  # Only an administrator is told.
    if not name:
        return dict.fromkeys(_GITEA_FIXES) | {"status": status}
    rule = forge.get(f"branch_protections/{quote(name, safe='')}")
    return {
        "status": status,
        "up_to_date": rule["block_on_outdated_branch"],
        "force_push": not rule.get("enable_force_push"),  # Forgejo never allows one.
        "pull_request": not rule["enable_push"] and not rule.get("unprotected_file_patterns"),
        "bypass": bool(rule.get("block_admin_merge_override") or rule.get("apply_to_admins")),
    }


def _on_github(forge: Forge, branch: str) -> _Answers:
    """Rulesets and the older kind of protection add up, so any of them can supply a setting."""
    found = forge.get(f"branches/{branch}")
    layers = list(_rulesets(forge, branch))
    if found["protected"] and found.get("protection", {}).get("enabled", True):
        layers.append(_classic(forge, branch))
    answers = {name: _any([layer[name] for layer in layers]) for name in _GITHUB_FIXES}
    # A setting is firm only if a layer that nobody can bypass supplies it.
    firm = [
        _any([layer["bypass"] for layer in layers if layer[name]])
        for name in ("status", "up_to_date", "force_push", "pull_request")
        if answers[name]
    ]
    if firm:
        answers["bypass"] = False if False in firm else None if None in firm else True
    return answers


def _rulesets(forge: Forge, branch: str) -> Iterator[_Answers]:
    try:
        rules = list(forge.pages(f"rules/branches/{branch}"))
    except RefusedError as error:
        if not error.is_missing:  # An older Enterprise Server has no rulesets.
            yield dict.fromkeys(_GITHUB_FIXES)
        return
    for ruleset in sorted({int(rule["ruleset_id"]) for rule in rules}):
        own = {r["type"]: r.get("parameters", {}) for r in rules if r["ruleset_id"] == ruleset}
        checks = own.get("required_status_checks", {})
        required = [check["context"] for check in checks.get("required_status_checks", ())]
        is_strict = bool(required and checks["strict_required_status_checks_policy"])
        bypassers = forge.get(f"rulesets/{ruleset}").get("bypass_actors")
        yield {
            "status": STATUS in required,
            "up_to_date": is_strict or "merge_queue" in own,
            "force_push": "non_fast_forward" in own,
            "pull_request": "pull_request" in own,
            "bypass": None if bypassers is None else not bypassers,
            "code_owners": own.get("pull_request", {}).get("require_code_owner_review", False),
        }


def _classic(forge: Forge, branch: str) -> _Answers:
    try:
        rule = forge.get(f"branches/{branch}/protection")
    except RefusedError:
        return dict.fromkeys(_GITHUB_FIXES)
    checks: Any = rule.get("required_status_checks") or {}
    reviews: Any = rule.get("required_pull_request_reviews") or {}
    bypassers = reviews.get("bypass_pull_request_allowances", {}).values()
    return {
        "status": STATUS in checks.get("contexts", ()),
        "up_to_date": bool(checks.get("contexts") and checks["strict"]),
        "force_push": not rule["allow_force_pushes"]["enabled"],
        "pull_request": bool(reviews),
        "bypass": rule["enforce_admins"]["enabled"] and not any(bypassers),
        "code_owners": reviews.get("require_code_owner_reviews", False),
    }


def _any(answers: list[bool | None]) -> bool | None:
    """Return True if any answer is, and otherwise None if any is unknown."""
    if any(answers):
        return True
    return None if None in answers else False
