"""No fault loses a return, turns a failure into a pass, or needs a restart.

The scenarios and their checks are in `bench`, where `python -m bench.faults` runs them at full size and times them.
"""

import os

import pytest

from bench.rig import NoMounts, Size, open_rig
from bench.scenarios import (
    SCENARIOS,
    deep_return,
    disk_full,
    huge_return,
    ledger_corrupt,
    ledger_deleted,
    ledger_locked,
    ledger_read_only,
    no_fault,
    pruning,
)

pytestmark = pytest.mark.once

SMALL = Size(lock_seconds=3, pruned_rows=60_000, returns_per_second=12)


@pytest.fixture(scope="module")
def rig():
    with open_rig(SMALL, own_disk=True) as opened:
        yield opened


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(each, id=each.__name__, marks=[pytest.mark.slow] if each in (pruning, huge_return) else [])
        for each in SCENARIOS.values()
        if each is not no_fault
    ],
)
def test_the_master_rides_out(rig, scenario):
    try:
        account = rig.run(scenario)
    except NoMounts as refusal:
        pytest.skip(f"User {os.geteuid()} may not mount: {refusal}")
    assert account.delivered == account.sent > 0
    assert account.failures_passed == 0
    if scenario in (ledger_read_only, disk_full):
        assert account.counted == account.sent - account.recorded > 0
    elif scenario not in (ledger_corrupt, ledger_deleted):
        assert (account.recorded, account.counted) == (account.sent, 0)


@pytest.mark.salt_since(3008, 0)
@pytest.mark.parametrize("master", ["async", "salt_cache"])
@pytest.mark.slow
def test_so_does_a_master_with_other_workers_or_another_job_cache(master):
    with open_rig(SMALL, master) as other:
        for scenario in (ledger_locked, deep_return):
            account = other.run(scenario)
            assert account.recorded == account.delivered == account.sent > 0
