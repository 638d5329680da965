"""A quick sample of the simulation of the planner. `python -m bench.sending` runs it in full."""

import collections

import pytest

from bench.sending.runs import REMOVALS, first_catch, play
from saltext.reconcile.model.rollout import Kind

pytestmark = pytest.mark.once


def test_no_history_breaks_a_rule_or_stalls():
    tally = collections.Counter()
    play(range(600), tally)
    assert {kind.value for kind in Kind} - tally.keys() == {"restarted", "offline", "cancelled"}


@pytest.mark.parametrize("rule", REMOVALS)
def test_the_removal_of_a_rule_is_caught(rule):
    assert first_catch(rule) is not None
