"""A running master answers as the release did."""

import pytest

from tests.released import scenario
from tests.released.pinning import differences, expected
from tests.released.signatures import signatures

pytestmark = pytest.mark.once

FILES = ("jobs", "runners", "exit_codes", "gate", "metrics", "events")


@pytest.fixture(scope="module")
def observed(make_module_lab):
    return scenario.observe(scenario.start(make_module_lab(**scenario.LAB, start=False)))


@pytest.mark.parametrize("function", expected("arguments"))
def test_arguments_keep_their_names_order_and_defaults(function):
    released, now = expected("arguments")[function], signatures()[function]
    assert [each for each in now if each in released] == released
    assert [each for each in now if each not in released and "=" not in each and "*" not in each] == []
    # A new argument comes after those that a caller can give by position.
    by_position = next((index + 1 for index, each in enumerate(released) if each.startswith("*")), len(released))
    assert now[:by_position] == released[:by_position]


@pytest.mark.parametrize(("file", "case"), [(file, case) for file in FILES for case in expected(file)])
def test_the_answer_is_the_released_one(observed, file, case):
    assert differences(expected(file)[case], observed[file][case]) == []


def test_done_has_no_retcode_which_a_syndic_would_drop_and_no_returns(observed):
    event = observed["events"]["done: forgiven"]
    assert "retcode" not in event
    assert "return" not in event["minions"]["web1"]


def test_returns_none_gives_no_returns(observed):
    assert "return" not in observed["runners"]["lookup_jid fail_on"]["minions"]["web1"]
