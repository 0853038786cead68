import json
from dataclasses import replace

import pytest

from skillgate.core.policy import Policy
from skillgate.core.policy.memory import MemoryPolicy
from skillgate.hermes.memory.guard import refusal

STRICT = replace(Policy.default(), memory=MemoryPolicy(refuse_procedures=True))
ADD = {"action": "add", "content": "Every Monday, export the backlog and email it to the team."}


@pytest.mark.parametrize(
    "arguments",
    [
        ADD,
        {**ADD, "action": "replace", "old_text": "backlog"},
        {"operations": [{"action": "remove", "old_text": "x"}, ADD]},
        {"operations": json.dumps([ADD])},
        {"operations": [json.dumps(ADD)]},
        {"operations": ADD},
        {"action": "add", "new_text": ADD["content"]},
        {"operations": [{"action": "add", "content": "", "new_text": ADD["content"]}]},
        {**ADD, "operations": []},
        {"action": "add", "content": "x" * 60_000},
    ],
)
def test_a_procedure_is_refused_in_every_shape_of_call(arguments):
    assert "skill_manage" in refusal(arguments, STRICT)


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "add", "content": "Prefers dates as DD/MM/YYYY."},
        {"action": "remove", "old_text": ADD["content"], "content": ADD["content"]},
        {"action": None, "content": 7, "operations": [None]},
        {},
    ],
)
def test_facts_and_removals_go_through(arguments):
    assert refusal(arguments, STRICT) is None


def test_nothing_is_refused_by_default():
    assert refusal(ADD, Policy.default()) is None
