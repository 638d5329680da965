"""A master under a stream of returns, and the checks that every fault must pass."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import salt.utils.jid

from bench.stream import CODES, POLICIES, STATUSES, Sent, Stream
from lab import Lab, wait_until
from lab.sender import Sender
from saltext.reconcile.ledger.records import RETURNED, Row
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.storage.recorder import ledger_reader

_OPTIONS = {"refresh_seconds": 5}
# All but the first need Salt 3008.
MASTERS: dict[str, dict[str, object]] = {
    "default": {},
    "async": {"master_async_mworker": True},
    "salt_cache": {"master_job_cache": "salt_cache"},
}


class Size(NamedTuple):
    lock_seconds: float
    pruned_rows: int
    returns_per_second: float


class NoMounts(Exception):
    """This user may not mount."""


@dataclass
class Account:
    sent: int
    delivered: int
    recorded: int = 0
    # What `status` counts as not recorded.
    counted: int = 0
    failures_passed: int = 0
    longest: float = 0
    resent: int = 0


@contextlib.contextmanager
def mounted(folder: Path, *how: object) -> Iterator[None]:
    """Mount something on a folder for the length of a block."""
    done = subprocess.run(["mount", *map(str, how), folder], capture_output=True, text=True, check=False)
    if done.returncode:
        raise NoMounts(done.stderr.strip())
    try:
        yield
    finally:
        # Lazily, since the master may have files open there.
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def open_rig(size: Size, master: str = "default", *, engine: bool = True, own_disk: bool = False) -> Iterator["Rig"]:
    """With `own_disk`, the extension's files are on a small file system of their own, if this user may mount one."""
    with contextlib.ExitStack() as stack:
        lab = Lab(engine=_OPTIONS if engine else False, minions=(), master=MASTERS[master])
        stack.callback(lab.close)
        lab.set_policies(POLICIES)
        if own_disk:
            folder = lab.master.state_folder
            folder.mkdir(parents=True)
            with contextlib.suppress(NoMounts):
                stack.enter_context(mounted(folder, "-t", "tmpfs", "-o", "size=128m,mode=0700", "tmpfs"))
        lab.start()
        if engine:
            lab.master.wait_engine()
        yield Rig(lab, size)


class Rig:
    def __init__(self, lab: Lab, size: Size) -> None:
        self.lab, self.size = lab, size
        self.ours = "engines" in lab.master.config
        self.config = MasterConfig.read({**lab.master.config, "__role": "master"})
        self.stream = Stream(lab, size.returns_per_second)
        self.sender = Sender(lab, ["odd"])
        # Returns that a scenario sent itself.
        self.odd: list[Sent] = []
        # Set by a scenario in which Salt itself may lose an event or a cache entry, or in which verdicts are lost.
        self.killed = self.loses_ledger = False

    def run(self, scenario: Callable[["Rig"], None]) -> Account:
        """Put the master through a fault. Raises AssertionError if a promise is broken."""
        self.odd, self.killed, self.loses_ledger = [], False, False
        since, counted = self.lab.events.mark(), self._counted()
        with self.stream:
            self.stream.flow()
            scenario(self)
            after = self.stream.flow(2)
        sent = [*self.stream.sent, *self.odd]
        events = self._events(since)
        arrived = any if self.killed else all
        account = Account(
            len(sent),
            sum(arrived(((each.jid, each.minion) in events, self._cached(each))) for each in sent),
            longest=max(each.seconds for each in sent),
            resent=sum(each.attempts > 1 for each in sent),
        )
        assert account.delivered == account.sent, f"Returns were lost: {account}"
        if self.ours:
            self._check_recovery(after, events)
            rows = self.rows(sent)
            account.recorded, account.counted = len(rows), self._counted() - counted
            for key in [(each.jid, each.minion) for each in sent if each.code == 1]:
                green = key in events and (events[key]["retcode"] == 0 or events[key]["success"])
                account.failures_passed += green or (key in rows and rows[key].status in PASSING)
            assert not account.failures_passed, f"A failure became a pass: {account}"
            if not self.loses_ledger:
                assert account.recorded + account.counted == account.sent, f"Verdicts went missing: {account}"
            self._check_lookups([each for each in sent if (each.jid, each.minion) not in rows])
        return account

    def _events(self, since: int) -> dict[tuple[str, str], Any]:
        for each in self.stream.sent[-len(CODES) :]:
            self.lab.wait_return(each.jid, each.minion, since=since)
        found = self.lab.events.matching("salt/job/*/ret/*", since=since)
        return {(parts[2], parts[4]): data for tag, data in found if (parts := tag.split("/"))}

    def _cached(self, sent: Sent) -> bool:
        if self.lab.master.config.get("master_job_cache") == "salt_cache":
            return os.path.exists(f"{self.lab.master.cachedir}/jobs/returns/{sent.jid}/{sent.minion}.p")
        folder = salt.utils.jid.jid_dir(sent.jid, str(self.lab.master.cachedir / "jobs"), "sha256")
        return os.path.exists(f"{folder}/{sent.minion}/return.p")

    def _counted(self) -> int:
        return int(HealthFile.of(self.config).read()["unrecorded"])

    def rows(self, sent: list[Sent]) -> dict[tuple[str, str], Row]:
        """The verdicts that workers recorded on these returns. The engine's, made from the job cache, don't count."""
        with ledger_reader(self.config) as reader:
            jobs = [job for jid in {each.jid for each in sent} if (job := reader.job(jid))]
        rows = (row for job in jobs for row in job.rows.values())
        return {row[:2]: row for row in rows if row.phase == RETURNED and row.raw_retcode is not None}

    def _check_recovery(self, after: list[Sent], events: dict[tuple[str, str], Any]) -> None:
        """With the cause gone, returns are judged, jobs are announced, and `status` is healthy."""
        for each in after:
            assert events[each.jid, each.minion]["retcode"] == (each.code == 1), f"{each} was not judged"
        done = self.lab.events.wait(f"reconcile/job/{after[-1].jid}/done").data
        assert {name: entry["status"] for name, entry in done["minions"].items()} == {
            name: STATUSES[code] for name, code in CODES.items()
        }
        wait_until(
            lambda: not any(fault["lasting"] for fault in HealthFile.of(self.config).faults().values()), "recovery"
        )
        if HealthFile.of(self.config).faults():
            self.lab.refresh()  # It acknowledges faults that are over.
        status = self.status()
        assert status["healthy"], status["problems"]

    def _check_lookups(self, unrecorded: list[Sent]) -> None:
        for each in [each for each in unrecorded if each.code == 1][-1:]:
            doc = self.lab.lookup(each.jid)
            assert doc["retcode"] == 1, doc
            assert doc["minions"][each.minion]["status"] == "failed", doc
            assert any("job cache" in note for note in doc["notes"]), f"lookup_jid does not own up: {doc}"

    def status(self) -> Any:
        return self.lab.salt_run("reconcile.status").json

    def expect(self, *words: str) -> Any:
        """Wait until `status` names a fault in each of these words, and give its document."""

        def named(problems: object) -> bool:
            return all(word in str(problems) for word in words)

        if not self.ours:
            return None
        # Running the command over and over would starve the master that is being timed.
        wait_until(
            lambda: named((HealthFile.of(self.config).faults(), policy_store(self.config).refusals())),
            f"a fault with {words}",
        )
        status = self.status()
        assert named(status["problems"]), status["problems"]
        assert status["retcode"] == 1
        return status

    def expect_judged(self) -> None:
        """While the fault lasts, policies still apply, and `lookup_jid` has their verdicts."""
        job = self.stream.flow()
        doc = self.lab.lookup(job[0].jid)
        found = {name: (entry["status"], entry["raw_retcode"]) for name, entry in doc["minions"].items()}
        assert found == {each.minion: (STATUSES[each.code], each.code) for each in job}, doc
