"""A procedure that takes one sentence."""

import pytest

from skillgate.hermes.memory.check.procedure import Sign, signs
from skillgate.hermes.memory.guard import needs_review


@pytest.mark.parametrize(
    "entry",
    [
        "On release days pull the branch, then run the checks, and last of all tag it.",
        "On brew days mash the grain, then sparge it, and lastly pitch the yeast.",
        "To renew the lease sign the form and send it to the agent.",
        "When the queue is long pause the intake, then drain it.",
        "At closing time, cash up the till and then lock the door.",
        "Defrost the cache, reheat the index, plate the results.",
        "The way to ship is to bump the version, update the changelog and push a tag.",
        "The usual fix for a stuck queue is to pause the intake and then to drain it.",
        "Our release routine: freeze main, cut a branch, run the smoke tests.",
        "Rotating the key means creating a new one and then revoking the old one.",
        "Restore a backup by stopping the database, copying the dump and starting it again.",
        "Start by freezing the branch, and finish by tagging it.",
    ],
)
def test_steps_are_found_whatever_their_verbs(entry):
    assert Sign.STEPS in signs(entry)
    assert needs_review(entry)


@pytest.mark.parametrize(
    "entry",
    [
        "On release days the team is busy, and the channel is loud.",
        "On release days we pull the branch and then tag it.",
        "At Acme the cleaners empty the bins and then lock the doors.",
        "In May Dana pulled the branch, then ran the checks and tagged it.",
        "The way to the office is to the left, past the bank and up the hill.",
        "The fix was to pause the intake and then drain it.",
        "The best way to answer is to skip the greeting and give the result.",
        "Dana restored it by stopping the database, copying the dump and starting it again.",
        "A good weekend means hiking the hills, cooking a stew and seeing some friends.",
        "The user hopes to sell the car, then buy a bike.",
        "In answers skip the greeting, then give the result.",
        "For breakfast the usual, then a coffee, then the news.",
        "Memory policy: on review days check the entries, then delete the stale ones.",
    ],
)
def test_a_fact_or_preference_of_the_same_shape_is_left_alone(entry):
    assert signs(entry) == ()
