"""Simulated hosts and a simulated master. They keep their own record of what really happened, which no planner sees."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.ledger.rollouts import PRETENDED
from saltext.reconcile.master.publications import SEND_SECONDS
from saltext.reconcile.model.gaps import Gap
from saltext.reconcile.model.status import Verdict

# The job tracker gives up on a silent minion after this long.
_TRACKER_SECONDS = 15


class Deploy(NamedTuple):
    """What a user asked for. All deploys are of one kind."""

    # This is its place among everything that was ever asked for. No clock has a say in it.
    number: int
    release: int
    hosts: frozenset[str]


@dataclass(slots=True)
class Publication:
    jid: str
    hosts: tuple[str, ...]
    # This is None for a check.
    deploy: Deploy | None
    requested: float


@dataclass(slots=True)
class Host:
    name: str
    # It is up, frozen or down. A frozen one keeps what is sent to it, and runs that when it wakes.
    state: str = "up"
    key: int = 0
    matches: bool = True
    pretends: bool = False
    # The next job ends with this: ok, failed, busy, reboot, or lose (the return is lost).
    next_outcome: str = "ok"
    sick: bool = False
    queue: list[Publication] = field(default_factory=list)
    working: list[Publication] = field(default_factory=list)
    # This is the minion side's own record.
    started: set[str] = field(default_factory=set)


class World:
    def __init__(self, names: list[str], on_start: Callable[[Host, Publication], None]) -> None:
        """`on_start` is called with the host and the publication each time that work really starts."""
        self.hosts, self._on_start = {name: Host(name) for name in names}, on_start
        # `time` is the true time, and the master's clock is ahead of it by `offset`.
        self.time, self.offset = 0.0, 1e6
        self.master_up = self.recording = True
        self.stalled = False
        self.requests: list[Publication] = []
        # These four are the master's ledger.
        self.published: dict[tuple[str, str], float] = {}
        self.verdicts: dict[tuple[str, str], tuple[Verdict, float, bool]] = {}
        self.aimed: list[tuple[float, str, Deploy]] = []
        self.gaps: list[Gap] = []
        # This holds the true outcome of each job on each host, and whether the master learnt of it.
        self.outcomes: dict[tuple[str, str], tuple[str, bool]] = {}
        self._awaited: set[tuple[str, str]] = set()

    @property
    def now(self) -> float:
        return self.time + self.offset

    @property
    def is_tracking(self) -> bool:
        return bool(self._awaited)

    def lose_record(self) -> None:
        self.gaps.append(Gap(self.now + len(self.gaps) / 1000, "records were lost"))

    def kill_master(self) -> None:
        self.master_up, self.requests = False, []

    def serve(self) -> None:
        """Publish the requests that wait for a worker, unless their time has run out."""
        if self.stalled or not self.master_up:
            return
        requests, self.requests = self.requests, []
        for request in requests:
            if self.time <= request.requested + SEND_SECONDS:
                self.publish(request)

    def publish(self, publication: Publication) -> None:
        for name in publication.hosts:
            if self.recording:
                self.published[publication.jid, name] = self.time
                self._awaited.add((publication.jid, name))
            else:
                self.lose_record()
            if self.hosts[name].state != "down":
                self.hosts[name].queue.append(publication)

    def pass_time(self, seconds: float) -> None:
        """Each host that is up ends the jobs that it was working on, and starts those that have come."""
        self.time += seconds
        for host in self.hosts.values():
            while host.state == "up" and host.working:
                self._finish(host, host.working.pop(0))
            while host.state == "up" and host.queue:
                self._start(host, host.queue.pop(0))
        for jid, name in sorted(self._awaited) if self.master_up else ():
            host = self.hosts[name]
            if (jid, name) in self.verdicts:
                self._awaited.discard((jid, name))
            elif self.time > self.published[jid, name] + _TRACKER_SECONDS and not (
                host.state == "up" and self.holds(host, jid)
            ):
                self.verdicts[jid, name] = Verdict("lost" if host.state == "up" else "offline"), self.now, False

    def holds(self, host: Host, jid: str) -> bool:
        return any(each.jid == jid for each in (*host.working, *host.queue))

    def take_down(self, host: Host) -> None:
        host.state, host.queue, host.working = "down", [], []

    def _start(self, host: Host, publication: Publication) -> None:
        host.started.add(publication.jid)
        if publication.deploy is None:
            outcome = "failed" if host.sick else "ok"
        else:
            outcome, host.next_outcome = "pretended" if host.pretends else host.next_outcome, "ok"
            if outcome not in ("busy", "pretended"):
                self._on_start(host, publication)
        self.outcomes[publication.jid, host.name] = outcome, False
        host.working.append(publication)
        if outcome == "reboot":
            self.take_down(host)

    def _finish(self, host: Host, publication: Publication) -> None:
        key = publication.jid, host.name
        outcome, _ = self.outcomes[key]
        if outcome == "lose" or not self.master_up:
            return
        if not self.recording:
            self.lose_record()
            return
        self.outcomes[key] = outcome, True
        self.verdicts[key] = (
            Verdict("failed", PRETENDED) if outcome == "pretended" else Verdict(outcome),
            self.now,
            True,
        )
