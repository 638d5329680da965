"""Cluster peers take each other's records, and nobody else's."""

import json

import pytest

from saltext.reconcile.engine.cluster import Message, sign, verify

pytestmark = pytest.mark.once

MESSAGE = Message("one", "rev", 2.0, 1.0, {"two": 0.5}, ["three"], [b"\x00\xff record"])


def test_a_message_survives_an_event_returner_that_takes_only_json():
    assert verify(json.loads(json.dumps(sign(MESSAGE, b"key"))), b"key") == MESSAGE


def test_an_event_that_no_peer_signed_is_ignored():
    sealed, other = sign(MESSAGE, b"key"), sign(MESSAGE._replace(sender="two"), b"key")
    for data in (sign(MESSAGE, b"another key"), {**sealed, "body": other["body"]}, {}, {"body": 1, "signature": "é"}):
        assert verify(data, b"key") is None
