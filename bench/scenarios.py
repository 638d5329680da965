"""The faults. Each causes one from outside the product, checks what is peculiar to it, and takes the cause away."""

import functools
import json
import os
import signal
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from bench import bulk
from bench.rig import NoMounts, Rig, mounted
from bench.stream import CODES, COMMAND, POLICIES, STATUSES, Sent, load_of
from lab import wait_until
from lab.fake import new_jid
from saltext.reconcile import files
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.policy import language

_PAGE = 4096


def no_fault(rig: Rig) -> None:
    rig.stream.flow(5)


def engine_killed(rig: Rig) -> None:
    pid = rig.lab.master.engine_pid()
    os.kill(pid, signal.SIGKILL)
    rig.expect_judged()
    assert rig.expect(f"The engine (pid {pid}) died")["engine"]["running"]


def worker_killed(rig: Rig) -> None:
    rig.killed, rig.stream.timeout = True, 3
    rig.stream.flow()
    # The title of a worker that Salt has restarted has no number.
    workers, known = rig.lab.master.worker_pids(), set(rig.lab.master.pids_titled("MWorker"))
    os.kill(workers[0], signal.SIGKILL)
    wait_until(lambda: set(rig.lab.master.pids_titled("MWorker")) - known, "a new worker", every=0.5)
    rig.expect(f"worker (pid {workers[0]}) died")
    rig.stream.flow(2)


def master_killed(rig: Rig) -> None:
    rig.killed, rig.stream.timeout = True, 3
    before = rig.stream.flow()
    rig.lab.master.kill()
    # The stream waits until the lab listens to the new event bus.
    with rig.stream.turn:
        if rig.ours:
            assert "The engine is not running" in str(rig.status()["problems"])
            assert rig.lab.lookup(before[0].jid)["summary"] == {"ok": 6, "warning": 2, "failed": 2}
        rig.lab.master.start()
    rig.stream.flow()


def ledger_locked(rig: Rig) -> None:
    with closing(sqlite3.connect(rig.config.ledger_path, timeout=60, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        until = time.monotonic() + rig.size.lock_seconds
        rig.expect("database is locked")
        rig.expect_judged()
        time.sleep(max(until - time.monotonic(), 0))


def ledger_read_only(rig: Rig) -> None:
    folder = rig.config.state_folder
    with mounted(folder, "--bind", "-o", "ro", folder):
        # Files that are open stay writable, so this takes until each is next opened.
        rig.expect("Verdicts cannot be recorded", "Read-only file system", "Verdicts wait in the journal")
        _expect_counted(rig)


def disk_full(rig: Rig) -> None:
    """It needs a rig with its own disk."""
    folder = rig.config.state_folder
    if not folder.is_mount():
        raise NoMounts("the rig has no disk of its own")
    ending = threading.Event()

    def fill() -> None:
        # Over and over, since the engine frees room whenever it removes a part of the journal.
        with (folder / "ballast").open("wb", buffering=0) as ballast:
            while not ending.is_set():
                try:
                    ballast.write(bytes(1 << 20))
                except OSError:
                    ending.wait(0.01)

    filler = threading.Thread(target=fill)
    filler.start()
    try:
        rig.expect("Verdicts cannot be recorded", "No space left on device")
        _expect_counted(rig)
    finally:
        ending.set()
        filler.join()
        (folder / "ballast").unlink()


def _expect_counted(rig: Rig) -> None:
    """Policies still apply, the verdicts are counted, and `lookup_jid` says where it has the results from."""
    job = wait_until(lambda: not rig.rows(sent := rig.stream.flow()) and sent, "a job with no verdict recorded")
    for each in job:
        assert rig.lab.wait_return(each.jid, each.minion)["retcode"] == (each.code == 1)
    assert rig.status()["ledger"]["unrecorded"] >= len(job)
    doc = rig.lab.lookup(job[0].jid)
    # Which note it has depends on whether the job itself was recorded before the fault began.
    assert any(words in str(doc["notes"]) for words in ("could not be recorded", "No verdict was recorded")), doc
    assert doc["retcode"] == 1


def ledger_corrupt(rig: Rig) -> None:
    rig.loses_ledger = True
    path, garbage = rig.config.ledger_path, b"not a database. " * (_PAGE // 16)
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
        wait_until(lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0, "a checkpoint")
    with path.open("r+b") as file:
        file.seek(_PAGE)
        file.write(garbage * (path.stat().st_size // _PAGE - 1))
    rig.lab.salt_run("reconcile.list_jobs")  # The engine may have all that it needs in its cache.
    rig.expect("was corrupt, and is set aside as")
    (aside,) = [each for each in path.parent.glob("*.corrupt-*") if not each.name.endswith(("-wal", "-shm"))]
    assert garbage in aside.read_bytes()
    rig.expect_judged()


def ledger_deleted(rig: Rig) -> None:
    rig.loses_ledger = True
    rig.config.ledger_path.unlink()
    rig.expect("was deleted")
    rig.expect_judged()


def ledger_newer(rig: Rig) -> None:
    with closing(sqlite3.connect(rig.config.ledger_path, timeout=60, isolation_level=None)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
        try:
            rig.expect(f"has format {FORMAT + 1}")
            # It changes whenever another connection has written.
            before = db.execute("PRAGMA data_version").fetchone()
            rig.expect_judged()
            rig.stream.flow(3)
            assert db.execute("PRAGMA data_version").fetchone() == before, "The ledger was written to."
        finally:
            db.execute(f"PRAGMA user_version = {FORMAT}")


def pillar_hangs(rig: Rig) -> None:
    rig.lab.set_pillar("#!py\nimport time\ndef run():\n    time.sleep(600)\n")
    try:
        rig.expect("did not render within")
        rig.expect_judged()
    finally:
        rig.lab.set_policies(POLICIES, refresh=False)
    wait_until(lambda: not policy_store(rig.config).refusals(), "the engine to read the pillar again")


def evaluator_raises(rig: Rig) -> None:
    """A stored policy set has a pattern that validation should have refused, and that raises when it is first tried."""
    store = policy_store(rig.config)
    policy = {**POLICIES["policies"]["no-rows"], "when": {"output": "sound"}, "priority": 1}
    valid = language.validate({"policies": {"damaged": policy}})
    damaged = json.loads(json.dumps(valid).replace("sound", "(unsound"))
    revision = language.revision(damaged)
    files.replace(store.folder / "sets" / revision, json.dumps(damaged).encode())
    try:
        for name in CODES:
            files.replace(store.folder / "owners" / files.name_for(name), json.dumps({"revision": revision}).encode())
        rig.expect("A fault while judging the return of host")
        job = rig.stream.flow()
        doc = rig.lab.lookup(job[0].jid)
        for each in job:
            assert rig.lab.wait_return(each.jid, each.minion)["retcode"] == each.code, "Salt's result must stand."
            assert doc["minions"][each.minion]["status"] == ("failed" if each.code else "warning"), doc
            assert "judging it failed" in doc["minions"][each.minion]["reason"]
    finally:
        for name in CODES:
            store.offer(name, {})


def huge_return(rig: Rig) -> None:
    _send_odd(rig, stdout="a line of output that goes on and on and on and on\n" * 2_000_000 + "no rows")


def deep_return(rig: Rig) -> None:
    """Salt's own decoder gives up a little short of 1,000 levels, so 900 are tried as well."""

    def nested(depth: int) -> Any:
        return functools.reduce(lambda inner, _: {"down": inner}, range(depth), {})

    if rig.sender.send(load_of(new_jid(), "odd", 1, nested=nested(1000))) is None:
        assert "Could not deserialize msgpack message" in rig.lab.master.log()
    _send_odd(rig, nested=nested(900))


def _send_odd(rig: Rig, **value: Any) -> None:
    """One real failure, and one that a policy forgives."""
    for code in (1, 3):
        jid = new_jid()
        assert rig.sender.publish(jid, "cmd.run_all", [COMMAND], ["odd"])
        seconds = rig.sender.send(load_of(jid, "odd", code, **value))
        assert seconds is not None, "The master did not acknowledge the return."
        rig.odd.append(Sent(jid, "odd", code, seconds, 1))
        assert rig.lab.wait_return(jid, "odd")["retcode"] == (code == 1 if rig.ours else code)
        if rig.ours:
            assert rig.lab.lookup(jid, "returns=none")["status"] == STATUSES[code]


def pruning(rig: Rig) -> None:
    path, long_ago = rig.config.ledger_path, time.time() - 90 * 86_400
    rig.stream.flow()
    jids = bulk.fill(path, rig.size.pruned_rows, long_ago, long_ago + 86_400)
    with closing(sqlite3.connect(path, timeout=60)) as db:

        def pruned() -> bool:
            """Pruning spares highstates until it knows that they are no minion's last."""
            old = "SELECT 1 FROM reconcile_jobs WHERE jid <= ? AND fun != 'state.apply' LIMIT 1"
            return not db.execute(old, jids[-1:]).fetchall()

        wait_until(pruned, "the engine to prune", timeout=600)


SCENARIOS: dict[str, Callable[[Rig], None]] = {
    "no fault": no_fault,
    "`kill -9` of the engine": engine_killed,
    "`kill -9` of a worker": worker_killed,
    "ledger locked": ledger_locked,
    "ledger read-only": ledger_read_only,
    "disk full": disk_full,
    "ledger corrupt": ledger_corrupt,
    "ledger deleted": ledger_deleted,
    "ledger of a newer format": ledger_newer,
    "pillar hangs": pillar_hangs,
    "evaluator raises": evaluator_raises,
    "100 MB return": huge_return,
    "returns nested 1,000 and 900 deep": deep_return,
    "pruning": pruning,
    "`kill -9` of the master": master_killed,
}
# Those that can befall a master without the extension too.
ON_STOCK = (no_fault, worker_killed, huge_return, deep_return, master_killed)
