"""`python -m bench.extensions.salts_own`: swallowed-error alone, on the calls under tests/contracts."""

import collections
import sys
import tempfile
from pathlib import Path

import msgpack

from saltext.reconcile.minion.synced.errors import is_nothing
from tests.contracts import test_calls

with tempfile.TemporaryDirectory() as name:
    folder, counts = Path(name), collections.Counter[str]()
    wanted = [
        at for at, call in enumerate(test_calls.CALLS) if call["want"] in ("passes", "fails") and not call.get("live")
    ]
    calls = {at: test_calls.prepare(at, folder) for at in wanted if not test_calls.lacks_program(test_calls.CALLS[at])}
    test_calls.make_confined(folder, calls)
    for at, call in calls.items():
        got = msgpack.unpackb((folder / f"{at}.result").read_bytes(), strict_map_key=False)
        is_red = call["fun"] in got.get("errors", ()) and is_nothing(got["value"])
        counts.update([call["want"], *[f"{call['want']} red"] * is_red])
        if is_red and call["want"] == "passes":
            print(f"Wrong: {call['fun']} {got['errors'][call['fun']]:.150}", file=sys.stderr)
print("Caught {fails red} of {fails} false passes. Of {passes} good calls, {passes red} turned red.".format_map(counts))
