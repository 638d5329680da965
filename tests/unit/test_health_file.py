"""The health file never raises, never holds up a worker, and loses no count."""

import fcntl
import os
import time

import pytest

from saltext.reconcile.engine.main import _heartbeat
from saltext.reconcile.master.health import PASSING_FAULT_SECONDS, HealthFile

pytestmark = pytest.mark.once


@pytest.fixture
def path(tmp_path):
    return tmp_path / "health"


def test_a_passing_fault_fades_and_a_lasting_one_stays_until_it_is_cleared(path, monkeypatch):
    health = HealthFile(path)
    health.fault("once", "It happened.")
    health.fault("still", "It goes on.", lasting=True)
    assert HealthFile(path).faults().keys() == {"once", "still"}
    later = time.time() + PASSING_FAULT_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert health.faults().keys() == {"still"}
    health.clear("still")
    assert health.faults() == {}


def test_a_fault_that_repeats_is_counted_each_time_and_logged_once(path, caplog):
    health = HealthFile(path)
    for _ in range(3):
        health.fault("disk", "It is full.", unrecorded=2)
    assert (health.faults()["disk"]["count"], health.read()["unrecorded"]) == (3, 6)
    assert caplog.text.count("It is full.") == 1


def test_counts_from_many_processes_add_up(path):
    health, pids = HealthFile(path), []
    for _ in range(4):
        if (pid := os.fork()) == 0:
            try:
                for _ in range(50):
                    health.fault("disk", "It is full.", unrecorded=1)
                while health.pending:
                    health.flush()
            finally:
                os._exit(0)
        pids.append(pid)
    for pid in pids:
        os.waitpid(pid, 0)
    assert health.read()["unrecorded"] == 200


def test_a_fault_waits_in_memory_while_the_file_is_locked(path):
    health = HealthFile(path)
    health.save({"pid": 1})
    with path.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        for _ in range(3):
            health.fault("disk", "It is full.", unrecorded=1)
        assert len(health.pending) == 1
    assert health.read()["unrecorded"] == 0
    health.flush()
    assert (health.faults()["disk"]["count"], health.read()["unrecorded"]) == (3, 3)


def locked_out_fault(path):
    health = HealthFile(path)
    health.save({"pid": 1})
    with path.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_SH)
        health.fault("disk", "It is full.", lasting=True, unrecorded=1)
    assert health.faults() == {}
    return health


def test_the_engines_heartbeat_saves_a_fault_that_waits(path):
    health = locked_out_fault(path)
    _heartbeat(health, None)
    assert health.faults().keys() == {"disk"}


def test_a_fault_that_is_cleared_while_it_waits_does_not_come_back(path):
    health = locked_out_fault(path)
    health.clear("disk")
    health.flush()
    assert (health.faults(), health.read()["unrecorded"]) == ({}, 1)


def test_the_file_does_not_grow_so_a_full_disk_can_be_reported(path):
    health = HealthFile(path)
    health.fault("disk", "It is full.", lasting=True)
    size = path.stat().st_size
    for number in range(100):
        health.fault(f"fault-{number}", "x" * 5000)
    assert path.stat().st_size == size
    assert {"disk", "fault-99"} <= health.faults().keys()


def test_a_short_post_after_one_that_outgrew_the_file_can_be_read(path):
    health = HealthFile(path)
    health.save({"note": "x" * 100000, "pid": 7})
    health.save({"note": None})
    assert health.read()["pid"] == 7


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[1]", b'{"faults": 3}', b'{"unrecorded": "x"}', b'{"faul'])
def test_a_damaged_board_starts_afresh(path, damage):
    path.write_bytes(damage)
    health = HealthFile(path)
    assert health.faults() == {}
    health.fault("disk", "It is full.", unrecorded=1)
    assert health.read()["unrecorded"] == 1


def test_either_copy_stands_in_for_the_other(tmp_path):
    first, second = tmp_path / "disk" / "health", tmp_path / "spare"
    health = HealthFile(first, second)
    health.fault("disk", "One.", unrecorded=1)
    first.parent.rename(tmp_path / "away")
    first.parent.touch()  # Nothing can be opened under a file.
    health.fault("disk", "Two.", unrecorded=1)
    first.parent.unlink()
    (tmp_path / "away").rename(first.parent)
    assert HealthFile(first).read()["unrecorded"] == 1
    health.save({"pid": 1})
    second.unlink()
    assert health.read()["unrecorded"] == 2


def test_a_board_with_no_disk_at_all_raises_nothing(tmp_path):
    (tmp_path / "file").touch()
    health = HealthFile(tmp_path / "file" / "health")
    health.fault("disk", "It is gone.")
    assert not health.update(lambda entries: entries.update(pid=1))
    assert health.faults() == {}
