"""`skillgate forge check`, on a real Gitea and on the stand-in for GitHub."""

import pytest

from skillgate.repo.forges.locating import locate
from tests.support import skillgate

RULES = [
    {"type": "non_fast_forward"},
    {"type": "pull_request", "parameters": {"require_code_owner_review": True}},
    {
        "type": "required_status_checks",
        "parameters": {
            "strict_required_status_checks_policy": True,
            "required_status_checks": [{"context": "tests"}, {"context": "skillgate"}],
        },
    },
]
CLASSIC = {
    "required_status_checks": {"strict": True, "contexts": ["skillgate"]},
    "required_pull_request_reviews": {"require_code_owner_reviews": True},
    "allow_force_pushes": {"enabled": False},
    "enforce_admins": {"enabled": True},
}


def faults(result):
    settings = result.json["settings"]
    found = {each["name"]: each["state"] for each in settings if each["state"] != "ok"}
    assert result.status == (1 if found else 0)
    assert all(bool(each["fix"]) == (each["name"] in found) for each in settings)
    return found


def test_each_setting_of_a_real_gitea_is_read_and_has_its_fix(project, gitea, alice, monkeypatch):
    made = project(alice)

    def check():
        return faults(made.repo.run("forge", "check", "--forge", "gitea", "--format", "json"))

    made.call("owner", "DELETE", "/branch_protections/main")
    assert len(check()) == 5
    assert '"Enable Status Check"' in made.repo.run("forge", "check", "--forge", "gitea").out

    binding = {
        "enable_status_check": True,
        "status_check_contexts": ["skillgate"],
        "block_on_outdated_branch": True,
        "block_admin_merge_override": True,
        "enable_push": False,
        "enable_force_push": False,
    }
    made.call("owner", "POST", "/branch_protections", rule_name="ma*", **binding)
    assert check() == {}
    for slip, names in [
        ({"status_check_contexts": ["tests"]}, ["status"]),
        ({"enable_status_check": False}, ["status"]),
        ({"block_on_outdated_branch": False}, ["up_to_date"]),
        ({"block_admin_merge_override": False}, ["bypass"]),
        ({"enable_push": True}, ["pull_request"]),
        ({"enable_push": True, "enable_force_push": True}, ["pull_request", "force_push"]),
        ({}, []),
    ]:
        made.call("owner", "PATCH", "/branch_protections/ma*", **binding | slip)
        assert check() == dict.fromkeys(names, "missing")

    for user, states in ("owner", set()), ("rita", {"unknown"}):
        token = {"name": made.name, "scopes": ["read:repository"]}
        token = gitea.call(user, "POST", f"users/{user}/tokens", **token)["sha1"]
        monkeypatch.setenv("SKILLGATE_TOKEN", token)
        assert set(check().values()) == states


@pytest.fixture
def check(api, monkeypatch):
    monkeypatch.setenv("SKILLGATE_TOKEN", api.token)

    def run(rules=(), bypassers=(), classic=None, branch="main", more=()):
        api.documents = {
            "branches/main": {"protected": bool(rules or classic)}
            | {"protection": {"enabled": bool(classic)}},
            "rules/branches/main": [{"ruleset_id": 1} | rule for rule in rules],
            "rulesets/1": {} if bypassers is None else {"bypass_actors": list(bypassers)},
            "rulesets/2": {"bypass_actors": [{"actor_type": "OrganizationAdmin"}]},
            "branches/main/protection": classic,
            **dict(more),
        }
        target = "--forge=github", f"--url={api.url}/acme/skills", f"--branch={branch}"
        result = skillgate("forge", "check", *target, "--format=json")
        assert {method for method, _ in api.requests} <= {"GET"}
        return result

    return run


def test_githubs_rulesets_are_read(check):
    assert len(faults(check())) == 6
    assert faults(check(RULES)) == {}
    assert faults(check(RULES[1:])) == {"force_push": "missing"}
    assert faults(check([*RULES[:2], {"type": "merge_queue"}])) == {"status": "missing"}
    assert faults(check(RULES, [{"actor_type": "Team"}])) == {"bypass": "missing"}
    assert faults(check(RULES, None)) == {"bypass": "unknown"}


def test_a_bypass_matters_only_for_a_rule_that_nothing_else_supplies(check):
    loose = RULES[0] | {"ruleset_id": 2}
    assert faults(check([*RULES, loose])) == {}
    assert faults(check([*RULES[1:], loose])) == {"bypass": "missing"}


def test_githubs_older_protection_is_read_if_the_token_may(check, api):
    assert faults(check(classic=CLASSIC)) == {}
    lax = CLASSIC | {"required_status_checks": {"strict": False, "contexts": ["skillgate"]}}
    assert faults(check(classic=lax)) == {"up_to_date": "missing"}
    api.failures["GET", "protection"] = 403
    assert set(faults(check(classic=CLASSIC)).values()) == {"unknown"}


def test_the_recorders_key_must_be_kept_from_other_branches(check):
    def found(policy, *branches):
        environment = "environments/skillgate-record"
        listed = [{"name": name, "type": "branch"} for name in branches]
        documents = {
            "contents/.github/workflows/skillgate-record.yml": {},
            environment: {"deployment_branch_policy": policy},
            f"{environment}/deployment-branch-policies": {"branch_policies": listed},
        }
        return faults(check(RULES, more=documents))

    assert found({"custom_branch_policies": True}, "main") == {}
    assert found({"custom_branch_policies": True}, "main", "*") == {"record_key": "missing"}
    assert found(None) == {"record_key": "missing"}


def test_a_wrong_branch_or_a_missing_token_is_an_error(check, monkeypatch):
    assert "that mian is pushed" in check(RULES, branch="mian").err
    monkeypatch.delenv("SKILLGATE_TOKEN")
    assert "SKILLGATE_TOKEN is not set" in check(RULES).err


@pytest.mark.parametrize(
    ("address", "kind", "api_url"),
    [
        ("git@github.com:acme/skills.git", None, "https://api.github.com"),
        ("https://a:b@github.com/acme/skills/", None, "https://api.github.com"),
        (
            "https://github.com.example.com/acme/skills",
            "github",
            "https://github.com.example.com/api/v3",
        ),
        ("ssh://git@git.example.com:2222/acme/skills", "gitea", "https://git.example.com/api/v1"),
        ("https://example.com/git/acme/skills.git", "forgejo", "https://example.com/git/api/v1"),
    ],
)
def test_the_api_is_on_the_repositorys_own_host(address, kind, api_url):
    forge = locate(address, kind, "token").forge
    assert (forge.api.url, forge.repository) == (api_url, "acme/skills")
