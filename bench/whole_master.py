"""The CPU of every process of a running master, ours beside stock Salt's."""

import contextlib
import time
from collections.abc import Callable, Iterator

import psutil

from bench import samples, tables
from bench.masters import caught_up, config_of, master
from bench.measure import Measure, compare, interleave
from lab import Lab, wait_until
from lab.daemons import UNTUNED
from lab.fake import new_jid
from lab.processes import family
from lab.sender import Sender
from saltext.reconcile.master.health import HealthFile

# The engine reads the master's pillar once a minute, and Salt's maintenance runs as often.
_IDLE_SECONDS = 60
# This is long enough for either master to finish with its last return.
_SETTLE_SECONDS = 0.6
# The engine is awake for two seconds after a record.
_ENGINE_SECONDS = 3
_ORCHESTRATIONS = {
    "outer": "".join(f"part{n}: {{salt.runner: [name: state.orchestrate, mods: inner]}}\n" for n in range(3)),
    "inner": "".join(f"step{n}: {{salt.runner: [name: test.arg, arg: [{n}]]}}\n" for n in range(3)),
}


def cpu_of(pid: int) -> float:
    """Count the seconds of a process and all its descendants, those that have ended too."""
    seconds = 0.0
    for process in family(pid):
        with contextlib.suppress(psutil.NoSuchProcess, OSError):
            # The kernel's clock for a process is exact, while its counters go by hundredths of a second.
            seconds += time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])
    return seconds


class _Side:
    def __init__(self, lab: Lab, ours: bool, minions: int) -> None:
        self.lab, self.sender = lab, Sender(lab, samples.minions(minions))
        self._config = config_of(lab) if ours else None
        self._engine_after: float | None = None

    def cost(self, work: Callable[["_Side"], int]) -> float:
        """Give the microseconds for each job that `work` runs."""
        before = cpu_of(self.lab.master.pid)
        if self._engine_after is not None:  # The engine puts off the history, so its time between rounds counts too.
            before -= cpu_of(self.lab.master.engine_pid()) - self._engine_after
        jobs = work(self)
        time.sleep(_SETTLE_SECONDS)
        if config := self._config:
            wait_until(lambda: caught_up(config), "the engine")
            self._engine_after = cpu_of(self.lab.master.engine_pid())
        return (cpu_of(self.lab.master.pid) - before) / jobs * 1e6


def _side_by_side(title: str, work: Callable[[_Side], int], target: float, rounds: int, minions: int) -> Measure:
    with master(engine=False) as one, master(engine=True) as other:
        stock, ours = _Side(one, False, minions), _Side(other, True, minions)
        found = interleave({"stock": lambda: stock.cost(work), "ours": lambda: ours.cost(work)}, rounds)
        assert not (faults := HealthFile.of(config_of(other)).faults()), faults
    return compare(title, found["stock"], found["ours"], "µs", at_most=target)


def _published(side: _Side) -> int:
    kind = samples.COMMAND
    for name in side.sender.names * 10:
        jid = new_jid()
        assert side.sender.publish(jid, kind.fun, kind.args, [name])
        assert side.sender.send(samples.loads(kind, jid, [name])[0])
    return len(side.sender.names) * 10


def _scheduled(side: _Side) -> int:
    """Each minion returns one highstate. A minion's scheduler leaves the jid to the master."""
    names = side.sender.names
    for start in range(0, len(names), 10):
        loads = samples.loads(samples.KINDS["highstate, one forgiven"], "req", names[start : start + 1])
        loads += samples.loads(samples.KINDS["highstate"], "req", names[start + 1 : start + 10])
        assert side.sender.flood([{**load, "schedule": "hourly"} for load in loads]) == len(loads)
    return len(names)


def one_minion_jobs(rounds: int = 7) -> Iterator[Measure]:
    yield _side_by_side("Every process: a job of one minion", _published, 1.05, rounds, 20)


@contextlib.contextmanager
def _plain_labs() -> Iterator[tuple[Lab, Lab]]:
    """Stock Salt and ours with Salt's defaults, each with a real minion, and 101 policies in the master's pillar."""
    forgiven = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "It is fine."}
    policies = samples.policies(100)
    with contextlib.ExitStack() as stack:
        stock, ours = (Lab(engine=engine, minions=["web1"], master=UNTUNED) for engine in (False, True))
        for lab in (stock, ours):
            lab.set_policies({**policies, "policies": {**policies["policies"], "three": forgiven}})
            stack.enter_context(lab)
        yield stock, ours


def real_minion_jobs(rounds: int = 5) -> Iterator[Measure]:
    """The 200 jobs go in rounds of 40."""

    def cost(lab: Lab, retcode: int) -> float:
        before = cpu_of(lab.master.pid)
        for _ in range(40):
            assert lab.job("web1", "cmd.run_all", "exit 3").only["retcode"] == retcode
        time.sleep(_ENGINE_SECONDS)
        return (cpu_of(lab.master.pid) - before) / 40 * 1e6

    with _plain_labs() as (stock, ours):
        found = interleave({"stock": lambda: cost(stock, 3), "ours": lambda: cost(ours, 0)}, rounds)
    title = "Every process: a forgiven `cmd.run_all` on a real minion, under 101 policies"
    yield compare(title, found["stock"], found["ours"], "µs", at_most=0.95)


def scheduled_highstates(minions: int = 100, rounds: int = 7) -> Iterator[Measure]:
    """The minions sign in during a first round, which does not count."""
    title = f"Every process: scheduled highstates of {minions:,} minions, a tenth with a forgiven state"
    yield _side_by_side(title, _scheduled, 1.05, rounds, minions)


def nested_orchestration(rounds: int = 11) -> Iterator[Measure]:
    def cost(lab: Lab) -> float:
        own = psutil.Process()
        before = cpu_of(lab.master.pid) + sum(own.cpu_times()[2:4])
        assert lab.salt_run("state.orchestrate", "outer", fresh=True).code == 0
        time.sleep(_SETTLE_SECONDS)
        return (cpu_of(lab.master.pid) + sum(own.cpu_times()[2:4]) - before) * 1000

    with master(engine=False) as stock, master(engine=True) as ours:
        for name, text in _ORCHESTRATIONS.items():
            stock.write_sls(name, text)
            ours.write_sls(name, text)
        found = interleave({"stock": lambda: cost(stock), "ours": lambda: cost(ours)}, rounds)
    title = "Every process and `salt-run`: an orchestration of three orchestrations"
    yield compare(title, found["stock"], found["ours"], "ms", at_most=1.10)


def idle(rounds: int = 1) -> Iterator[Measure]:
    with _plain_labs() as (stock, ours):
        time.sleep(_IDLE_SECONDS + 10)  # By then both have started, and the engine has read the pillar once more.
        shares: tuple[list[float], list[float]] = [], []
        for _ in range(rounds):
            before = [cpu_of(lab.master.pid) for lab in (stock, ours)]
            time.sleep(_IDLE_SECONDS)
            for share, lab, start in zip(shares, (stock, ours), before, strict=True):
                share.append((cpu_of(lab.master.pid) - start) / _IDLE_SECONDS * 100)
    more = (sum(shares[1]) - sum(shares[0])) / rounds
    shown = [tables.spread(each, 2, "%") for each in shares]
    yield Measure("Every process: share of a core when idle", *shown, f"{more:+.2f}%", "at most +0.2%", more <= 0.2)
