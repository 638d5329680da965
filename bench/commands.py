"""Commands as a user runs them: lookups of a large job, lookups in a large ledger, and start-up."""

import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import salt.config
import yaml

from bench import bulk, samples
from bench.masters import Worker, caught_up, master
from bench.measure import Measure, compare, interleave
from lab import Lab, wait_until
from lab.daemons import UNTUNED
from lab.processes import make_folder, remove_folder
from saltext.reconcile.commands.jobs.list_jobs import list_jobs
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.storage.lookup import Lookup

_CLOCK = "import time\ndef read():\n    return time.process_time() * 1000\n"


def _variant(lab: Lab, role: str, config: dict[str, Any], name: str, **changes: Any) -> Path:
    """A config folder for commands, with some settings changed."""
    return lab.write(f"{name}/{role}", yaml.safe_dump({**config, **changes})).parent


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def lookup(rounds: int = 15) -> Iterator[Measure]:
    names = samples.minions(10_000)
    with master(engine=True) as lab:
        worker = Worker(lab)
        job = worker.publish(samples.COMMAND, names)
        jid, failing = job["jid"], names[::100]
        passing = sorted({*names} - {*failing})
        worker.take(job, samples.loads(samples.COMMAND, jid, passing) + samples.loads(samples.FAILED, jid, failing))
        wait_until(lambda: caught_up(worker.config), "the engine")
        stock = _variant(lab, "master", lab.master.config, "stock", engines=[])

        def timed(returns: int, conf_dir: Path, *args: str) -> float:
            """It is a new process, as a user's is. The lab's own commands are forks, whose end it polls for."""
            argv = [lab.venv / "bin/salt-run", "-c", conf_dir, "--out=json", *args]
            started = time.perf_counter()
            done = subprocess.run(argv, env=lab.env, capture_output=True, check=False)
            spent = time.perf_counter() - started
            assert done.stdout.count(b'"stdout"') == returns, done.stderr
            return spent * 1000

        sides = {
            "empty": partial(timed, 0, stock, "test.arg"),
            "stock": partial(timed, len(names), stock, "jobs.lookup_jid", jid),
            "notable": partial(
                timed, len(failing), lab.master.conf_dir, "reconcile.lookup_jid", jid, "returns=notable"
            ),
            "all": partial(timed, len(names), lab.master.conf_dir, "reconcile.lookup_jid", jid),
        }
        empty, *others = interleave(sides, rounds).values()
    theirs, notable, every = ([a - b for a, b in zip(times, empty, strict=True)] for times in others)
    title = "`lookup_jid returns=notable`, 10,000 minions: against `jobs.lookup_jid`"
    yield compare(title, theirs, notable, "ms", at_most=0.25)
    yield compare("the same with every return", theirs, every, "ms", at_most=0.9)


def ledger(rounds: int = 41, large: int = 10_000_000) -> Iterator[Measure]:
    """Timed within this process, since the start of `salt-run` would drown any difference."""
    folder = make_folder()
    try:
        sites = {}
        for verdicts in (100_000, large):
            opts = {**salt.config.DEFAULT_MASTER_OPTS, "__role": "master", "engines": ["reconcile"], "sock_dir": None}
            config = MasterConfig.read({**opts, "root_dir": str(folder), "cachedir": str(folder / str(verdicts))})
            SqliteLedger(config.ledger_path, write=True).close()
            sites[verdicts] = config, bulk.fill(config.ledger_path, verdicts, time.time() - 20 * 86_400, time.time())

        def look_up(config: MasterConfig, jids: Iterator[str]) -> None:
            with Lookup(config) as lookup:
                assert len(lookup.build_job(lookup.require(next(jids))).minions) == len(bulk.MINIONS)

        def list_each_way(config: MasterConfig) -> None:
            filters = [{}, {"fun": "cmd.run_all"}, {"fun": "state.*"}, {"statuses": ("failed",)}, {"policy": "seventh"}]
            for wanted in [*filters, {"minion": bulk.MINIONS[500]}, {"until": time.time() - 10 * 86_400}]:
                assert len(list_jobs(config, Filter(limit=10, **wanted)).jobs) == 10, wanted

        # Another job each time, from all over the ledger.
        lookups = [partial(look_up, config, iter(jids[:: len(jids) // 100])) for config, jids in sites.values()]
        listings = [partial(list_each_way, config) for config, _ in sites.values()]
        for name, (small, big) in (("`lookup_jid`", lookups), ("`list_jobs`, by seven filters", listings)):
            times = interleave({"small": partial(_milliseconds, small), "big": partial(_milliseconds, big)}, rounds)
            title = f"{name}: {large:,} verdicts against 100,000"
            yield compare(title, times["small"], times["big"], "ms", at_most=1.5, digits=1)
    finally:
        remove_folder(folder)


def startup(rounds: int = 11) -> Iterator[Measure]:
    with Lab(minions=["web1"], master=UNTUNED, minion={"grains_cache": False}) as lab:
        lab.set_policies(samples.policies(100))
        minion = lab.minions["web1"]
        stock = _variant(lab, "master", lab.master.config, "stock", engines=[])
        both_sides = _variant(lab, "minion", minion.config, "ours", module_executors=["reconcile", "direct_call"])
        lab.write_runner("clock", _CLOCK)
        lab.write_module("clock", _CLOCK)

        for program, off, on, args in (
            ("salt", stock, lab.master.conf_dir, ["web1", "test.ping"]),
            ("salt-run", stock, lab.master.conf_dir, ["clock.read"]),
            ("salt-call", minion.conf_dir, both_sides, ["clock.read"]),
        ):
            pair = [[lab.venv / "bin" / program, "-c", each, "--out=newline_values_only", *args] for each in (off, on)]
            # The first round warms up, and the sides take turns at starting first.
            done = [_side_by_side(pair[::order], lab.env)[::order] for order in islice(cycle((1, -1)), rounds + 1)]
            sides = list(zip(*done[1:], strict=True))
            whole = [[cpu for cpu, _ in side] for side in sides]
            # `salt` leaves the function to the minion.
            start = whole if program == "salt" else [[float(out.split()[-1]) for _, out in side] for side in sides]
            title = f"Start-up of `{program}`{' with the minion side' * (program == 'salt-call')}"
            yield compare(title, start[0], start[1], "ms", at_most=1.03)
            if program != "salt":
                yield compare("the whole command, with judging its result", whole[0], whole[1], "ms")


def _side_by_side(commands: list[list[Any]], env: dict[str, str]) -> list[tuple[float, bytes]]:
    """The milliseconds of CPU and the output of each. They share a core, so a change in its speed hits all alike."""
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    running = [
        subprocess.Popen([*pinned, *argv], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for argv in commands
    ]
    done = []
    for process in running:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        printed = process.communicate()[0]
        assert process.returncode == 0, printed
        done.append(((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000, printed))
    return done
