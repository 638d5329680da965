"""The journal gives back whole entries only, whatever happens to its writers and its files."""

import os
import resource
import shutil
import signal
import threading
import time

import pytest

from saltext.reconcile.ledger import journal as module
from saltext.reconcile.ledger.journal import KEPT_SECONDS, SEGMENT_SECONDS, Journal

pytestmark = pytest.mark.once


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "journal")


@pytest.fixture
def wait(monkeypatch):
    """Moves the journal's clock."""

    class Clock:
        now = time.time()

        def time(self):
            return self.now

    clock = Clock()
    monkeypatch.setattr(module, "time", clock)
    return lambda seconds: setattr(clock, "now", clock.now + seconds)


def entries(journal, offsets=None):
    return [entry for _, _, entry in journal.read(offsets or {})]


def ends(journal):
    return {segment: offset for segment, offset, _ in journal.read({})}


def in_child(work):
    """The exit status of a fork that does `work`."""
    if (pid := os.fork()) == 0:
        code = 1
        try:
            work()
            code = 0
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_reading_goes_on_from_the_offsets(journal):
    journal.append(b"one", b"two")
    offsets = ends(journal)
    assert journal.backlog(offsets) == 0
    journal.append(b"three")
    assert entries(journal) == [b"one", b"two", b"three"]
    assert entries(journal, offsets) == [b"three"]
    assert journal.backlog(offsets) == 4 + len(b"three")


def test_its_files_are_private(journal):
    journal.append(b"one")
    assert [path.stat().st_mode & 0o777 for path in (journal.folder, *journal.folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("kept", range(4 + len(b"second")))
def test_an_entry_is_not_read_until_it_is_whole(journal, kept):
    journal.append(b"first", b"second")
    (segment,) = journal.folder.iterdir()
    whole = segment.read_bytes()
    segment.write_bytes(whole[: 4 + len(b"first") + kept])
    assert entries(journal) == [b"first"]
    offsets = ends(journal)
    segment.write_bytes(whole)
    assert entries(journal, offsets) == [b"second"]


def test_a_write_that_the_disk_cuts_short_leaves_nothing_behind(journal):
    def work():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        journal.append(b"before")
        with pytest.raises(OSError, match="No space left"):
            journal.append(b"fits", bytes(200))
        journal.append(b"after")

    assert in_child(work) == 0
    assert sorted(entries(journal)) == [b"after", b"before"]
    assert journal.backlog(ends(journal)) == 0


def test_entries_outlive_a_writer_that_is_killed(journal):
    def work():
        journal.append(b"last words")
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(work) == -signal.SIGKILL
    assert entries(journal) == [b"last words"]


def test_a_fork_gets_its_own_segment_even_while_the_lock_is_held(journal, wait):
    journal.append(b"parent")
    with journal._lock:
        assert in_child(lambda: (signal.alarm(30), journal.append(b"child"))) == 0
    journal.append(b"parent again")
    segments = {entry: segment for segment, _, entry in journal.read({})}
    assert segments[b"parent"] == segments[b"parent again"] != segments[b"child"]


def test_threads_do_not_mix_their_entries(journal):
    written = [[b"%d-%d" % (thread, n) * 50 for n in range(200)] for thread in range(4)]
    threads = [threading.Thread(target=lambda own=own: [*map(journal.append, own)]) for own in written]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(entries(journal)) == sorted(entry for own in written for entry in own)


def test_an_entry_written_after_the_folder_was_removed_is_kept(journal):
    journal.append(b"gone")
    shutil.rmtree(journal.folder)
    journal.append(b"kept")
    assert entries(journal) == [b"kept"]


@pytest.mark.parametrize("step", [SEGMENT_SECONDS, -1])
def test_a_writer_moves_on_in_time_and_when_the_clock_goes_back(journal, wait, step):
    journal.append(b"one")
    wait(step)
    journal.append(b"two")
    assert len(journal.sizes()) == 2


def test_only_old_segments_are_removed(journal, wait):
    journal.append(b"old")
    wait(KEPT_SECONDS + 1)
    journal.append(b"new")
    assert journal.remove_spent(journal.sizes(), ends(journal)) == 0
    assert entries(journal) == [b"new"]


def test_a_segment_that_grew_since_it_was_read_is_kept(journal, wait):
    journal.append(b"read")
    sizes, offsets = journal.sizes(), ends(journal)
    journal.append(b"unread")
    wait(KEPT_SECONDS + 1)
    journal.remove_spent(sizes, offsets)
    assert entries(journal, offsets) == [b"unread"]


def test_a_torn_end_is_counted_when_its_segment_is_removed(journal, wait):
    journal.append(b"whole", b"torn")
    ((segment, size),) = journal.sizes().items()
    os.truncate(journal.folder / segment, size - 1)
    assert journal.remove_spent(journal.sizes(), ends(journal)) == 0
    wait(KEPT_SECONDS + 1)
    assert journal.remove_spent(journal.sizes(), ends(journal)) == 1
    assert journal.sizes() == {}


def test_shedding_drops_the_oldest_and_spares_the_segment_in_use(journal, wait):
    for entry in (b"a" * 96, b"b" * 96, b"c" * 96):
        wait(KEPT_SECONDS + 1)
        journal.append(entry)
    assert list(journal.shed(300)) == []
    assert list(journal.shed(200)) == [b"a" * 96]
    assert list(journal.shed(0)) == [b"b" * 96]
    assert entries(journal) == [b"c" * 96]


def test_a_journal_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()
    journal = Journal(tmp_path / "file" / "journal")
    assert not journal.takes_writes()
    with pytest.raises(NotADirectoryError):
        journal.append(b"one")
    (tmp_path / "file").unlink()
    assert journal.takes_writes()
    assert journal.sizes() == {}
