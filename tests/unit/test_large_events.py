"""A large job's document reaches the event bus as Salt would have sent it."""

import types

import pytest
import salt.payload
import salt.utils.json
from salt.utils.dicttrim import trim_dict

from saltext.reconcile.patches.speed_ups.large_events import dumps, fire_event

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
    data = {
        "fun": "runner.reconcile.lookup_jid",
        "return": {"outputter": "reconcile", "minions": minions | {"odd": {"return": value}}},
    }
    event = types.SimpleNamespace(opts={"max_event_size": LIMIT})
    theirs = trimmed(data, LIMIT)
    limit = fire_event(lambda *_: event.opts["max_event_size"], types.SimpleNamespace(event=event), data, "ret")
    assert (limit > LIMIT) is spared is (b"VALUE_TRIMMED" not in theirs)
    assert trimmed(data, limit) == theirs
    assert event.opts["max_event_size"] == LIMIT


@pytest.mark.parametrize("odd", [{}, [], [[], {}], 'é\n\\"😀', "\udcff", 1e22, 2**70, float("nan"), b"\xff", {1: None}])
def test_a_large_document_is_printed_as_salt_prints_it(odd):
    document = {"outputter": "reconcile", "minions": {f"web{number}": {"return": odd} for number in range(1000)}}
    options = {"default": repr, "indent": 4, "sort_keys": False}
    assert dumps(salt.utils.json.dumps, document, **options) == salt.utils.json.dumps(document, **options)
