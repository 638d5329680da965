"""A compact value comes back the same to the byte, whatever a minion sent."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import hourly
from saltext.reconcile.ledger.compaction import compact
from saltext.reconcile.packing import pack

pytestmark = pytest.mark.once

TIMES = st.times().map(lambda time: time.isoformat()) | st.sampled_from(["99:99:99.999999", "00:00:00.000000", ""])
DURATIONS = st.floats() | st.integers(0, 10**9).map(lambda micros: micros / 1000) | st.sampled_from([-0.0, "3 ms", 7])
LOOKALIKES = [b"\xaastart_time\xc1", b"\xaastart_time", pack({"start_time": "01:02:03.000004", "duration": 1.5})]
STATES = st.lists(st.tuples(TIMES, DURATIONS, st.sampled_from(LOOKALIKES) | st.binary(max_size=9)), max_size=6)


@settings(max_examples=300)
@given(STATES, st.binary(max_size=200))
def test_any_timings_come_back(states, dictionary):
    packed = pack([{"start_time": at, "duration": duration, "out": out} for at, duration, out in states])
    parts, plain = compact.split(packed), compact.Compressor()
    stored = compact.assemble(5, compact.Compressor(dictionary)(parts.rest), parts.timings and plain(parts.timings))
    assert compact.dictionary_of(stored) == 5
    assert compact.restore([stored], plain(dictionary)) == [packed]


def test_two_runs_of_a_host_differ_only_in_their_timings():
    chooser = random.Random(1)
    one, other = (compact.split(pack(hourly.highstate("a", at, chooser, clean=True))) for at in (0.5, 86_399.5))
    assert (one.rest, one.states) == (other.rest, 300)
    assert len(compact.Compressor()(other.timings)) < 1400


def test_a_value_that_is_cut_short_is_refused():
    parts = compact.split(pack(hourly.highstate("a", 0.5, random.Random(1), clean=True)))
    stored = compact.assemble(0, compact.Compressor()(parts.rest), compact.Compressor()(parts.timings))
    for length in (compact.HEAD, 100, len(stored) - 1):
        with pytest.raises(ValueError, match=r"."):
            compact.restore([stored[:length]], None)
