"""Arguments as Salt's command line and salt-api hand them over."""

import datetime
import time

import pytest

from saltext.reconcile.commands import arguments
from saltext.reconcile.model.errors import CommandError

NEW_YEAR = 1_798_761_600


@pytest.mark.parametrize(
    ("read", "value", "want"),
    [
        (arguments.read_seconds, 0, 0),
        (arguments.read_seconds, 1.5, 1.5),
        (arguments.read_seconds, "30m", 1800),
        (arguments.read_seconds, "1w", 604_800),
        (arguments.read_statuses, None, ()),
        (arguments.read_statuses, "drift, Warning,drift", ("drift", "warning")),
        (arguments.read_statuses, ["lost"], ("lost",)),
        (arguments.read_count, "12", 12),
        (arguments.read_flag, True, True),
        (arguments.read_flag, 1, True),
        (arguments.read_flag, "False", False),
        (arguments.read_flag, "0", False),
        (arguments.read_flag, None, False),
        (arguments.read_time, None, None),
        (arguments.read_time, "2027-01-01", NEW_YEAR),
        (arguments.read_time, 20270101, NEW_YEAR),
        (arguments.read_time, 20270101000001500000, NEW_YEAR + 1.5),
        (arguments.read_time, datetime.date(2027, 1, 1), NEW_YEAR),
        (arguments.read_time, "2027-01-01T00:01Z", NEW_YEAR + 60),
        (arguments.read_time, "2027-01-01T02:00+02:00", NEW_YEAR),
    ],
)
def test_good_values(read, value, want):
    assert read("name", value) == want


@pytest.mark.parametrize(
    ("read", "value", "advice"),
    [
        *((arguments.read_seconds, value, "Write seconds") for value in (True, -1, "soon", "nan", "500ms", None)),
        (arguments.read_statuses, "drfit", "Did you mean 'drift'?"),
        (arguments.read_statuses, 7, "Use one of: ok, changed"),
        *((arguments.read_count, value, "whole number") for value in (0, 1.5, True, "all")),
        (arguments.read_flag, "maybe", "false"),
        (arguments.read_time, "yesterday", "such as 12h"),
        (arguments.read_time, "2027-13-01", "Did you mean '2027-01-13'?"),
        (arguments.read_time, 20270230, "Did you mean '2027-02-28'?"),
        (arguments.read_time, "3 days ago", "Did you mean '3d'?"),
        (arguments.read_time, 1798761600, "such as 12h"),
    ],
)
def test_a_bad_value_is_named_with_its_argument_and_the_fix(read, value, advice):
    with pytest.raises(CommandError, match=r"^name: ") as raised:
        read("name", value)
    assert (raised.value.retcode, repr(str(value)) in str(raised.value), advice in str(raised.value)) == (
        64,
        True,
        True,
    )


def test_an_age_counts_back_from_now():
    before = time.time()
    assert before <= arguments.read_time("since", "2h") + 7200 <= time.time()


def test_a_jid_may_come_as_a_number():
    assert arguments.read_jid(20270101120000000000) == "20270101120000000000"
    assert arguments.read_jid("20270101120000000000_42") == "20270101120000000000_42"


@pytest.mark.parametrize("value", ["", "../x", "a b", ["1"], "9" * 101])
def test_what_cannot_be_a_jid_is_no_such_job(value):
    with pytest.raises(CommandError) as raised:
        arguments.read_jid(value)
    assert raised.value.retcode == 2


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("10 minutes", 600), ("1h30m", 5400), ("1d 12h", 129_600), ("2 weeks", 1_209_600)]
)
def test_a_length_of_time_is_read_as_people_write_it(text, seconds):
    assert arguments.read_seconds("wait", text) == seconds
