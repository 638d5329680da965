"""A large job's document reaches the event bus as Salt would have sent it."""

import types

import pytest
import salt.payload
from salt.utils.dicttrim import trim_dict

from saltext.reconcile.patches.speed_ups.large_events import fire_event

LIMIT = 50_000


def trimmed(data, limit):
    return trim_dict(salt.payload.dumps(data, use_bin_type=True), limit, is_msgpacked=True, use_bin_type=True)


@pytest.mark.parametrize(
    ("value", "spared"),
    [("short", True), ([0] * 400, True), ([0] * 1000, False), ("😀" + "x" * 1500, False), ("x" * LIMIT, False)],
    ids=["text", "list", "long list", "wide text", "long text"],
)
def test_the_limit_is_lifted_only_where_salt_would_trim_nothing(value, spared):
    minions = {f"web{number}": {"status": "ok", "return": "x" * 50} for number in range(1000)}
    data = {"fun": "runner.reconcile.lookup_jid", "return": {"minions": minions | {"odd": {"return": value}}}}
    event = types.SimpleNamespace(opts={"max_event_size": LIMIT})
    theirs = trimmed(data, LIMIT)
    limit = fire_event(lambda *_: event.opts["max_event_size"], types.SimpleNamespace(event=event), data, "ret")
    assert (limit > LIMIT) is spared is (b"VALUE_TRIMMED" not in theirs)
    assert trimmed(data, limit) == theirs
    assert event.opts["max_event_size"] == LIMIT
