"""The board never raises, never holds up a worker, and loses no count."""

import fcntl
import os
import time

import pytest

from saltext.reconcile.master.health import PASSING_FAULT_SECONDS, HealthFile

pytestmark = pytest.mark.once


@pytest.fixture
def path(tmp_path):
    return tmp_path / "board"


def test_a_passing_fault_fades_and_a_lasting_one_stays_until_it_is_cleared(path, monkeypatch):
    board = HealthFile(path)
    board.fault("once", "It happened.")
    board.fault("still", "It goes on.", lasting=True)
    assert HealthFile(path).faults().keys() == {"once", "still"}
    later = time.time() + PASSING_FAULT_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert board.faults().keys() == {"still"}
    board.clear("still")
    assert board.faults() == {}


def test_a_fault_that_repeats_is_counted_each_time_and_logged_once(path, caplog):
    board = HealthFile(path)
    for _ in range(3):
        board.fault("disk", "It is full.", unrecorded=2)
    assert (board.faults()["disk"]["count"], board.read()["unrecorded"]) == (3, 6)
    assert caplog.text.count("It is full.") == 1


def test_counts_from_many_processes_add_up(path):
    board, pids = HealthFile(path), []
    for _ in range(4):
        if (pid := os.fork()) == 0:
            try:
                for _ in range(50):
                    board.fault("disk", "It is full.", unrecorded=1)
                while board.unposted:
                    board.flush()
            finally:
                os._exit(0)
        pids.append(pid)
    for pid in pids:
        os.waitpid(pid, 0)
    assert board.read()["unrecorded"] == 200


def test_a_fault_waits_in_memory_while_the_board_is_locked(path):
    board = HealthFile(path)
    board.post(pid=1)
    with path.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        for _ in range(3):
            board.fault("disk", "It is full.", unrecorded=1)
        assert len(board.unposted) == 1
    assert board.read()["unrecorded"] == 0
    board.flush()
    assert (board.faults()["disk"]["count"], board.read()["unrecorded"]) == (3, 3)


def test_the_file_does_not_grow_so_a_full_disk_can_be_reported(path):
    board = HealthFile(path)
    board.fault("disk", "It is full.", lasting=True)
    size = path.stat().st_size
    for number in range(100):
        board.fault(f"fault-{number}", "x" * 5000)
    assert path.stat().st_size == size
    assert {"disk", "fault-99"} <= board.faults().keys()


def test_a_short_post_after_one_that_outgrew_the_file_can_be_read(path):
    board = HealthFile(path)
    board.post(note="x" * 100_000, pid=7)
    board.post(note=None)
    assert board.read()["pid"] == 7


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[1]", b'{"faults": 3}', b'{"unrecorded": "x"}', b'{"faul'])
def test_a_damaged_board_starts_afresh(path, damage):
    path.write_bytes(damage)
    board = HealthFile(path)
    assert board.faults() == {}
    board.fault("disk", "It is full.", unrecorded=1)
    assert board.read()["unrecorded"] == 1


def test_either_copy_stands_in_for_the_other(tmp_path):
    first, second = tmp_path / "disk" / "board", tmp_path / "spare"
    board = HealthFile(first, second)
    board.fault("disk", "One.", unrecorded=1)
    first.parent.rename(tmp_path / "away")
    first.parent.touch()  # Nothing can be opened under a file.
    board.fault("disk", "Two.", unrecorded=1)
    first.parent.unlink()
    (tmp_path / "away").rename(first.parent)
    assert HealthFile(first).read()["unrecorded"] == 1
    board.post(pid=1)
    second.unlink()
    assert board.read()["unrecorded"] == 2


def test_a_board_with_no_disk_at_all_raises_nothing(tmp_path):
    (tmp_path / "file").touch()
    board = HealthFile(tmp_path / "file" / "board")
    board.fault("disk", "It is gone.")
    assert not board.update(lambda posts: posts.update(pid=1))
    assert board.faults() == {}
