"""The shared ledger's figures for docs/masters.md: `python -m bench.postgres [outage] [shipping]`.

Exits 1 if a verdict is lost or doubled, or if an outage slows returns by more than a tenth.
"""

import argparse
import contextlib
import operator
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import salt.version

from bench import samples, tables
from lab import Lab, wait_until
from lab.daemons import UNTUNED
from lab.fake import FakeMinion, new_jid
from lab.postgres import Postgres
from lab.processes import family
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.records import RETURNED, RecordedJob
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.returns import Return

FLEET = 100_000
# Each kind of return, and how many of them are shipped. The last has no policy here, so it is a failure.
_KINDS = {
    "passing, no body kept": (samples.PING, FLEET),
    "failed command, with its body": (samples.FAILED, FLEET),
    "failed highstate of 300 states, with its body": (samples.KINDS["highstate, one forgiven"], 2000),
}
_JOB_SIZE = 50
_PHASES = {"before": 4000, "during": 4000, "after": 2000}


def _cpu_seconds(lab: Lab) -> float:
    """Of all the master's processes. Unlike a rate, it tells a cost of the outage from a busy machine."""
    total = 0.0
    for process in family(lab.master.pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _one_job(fake: FakeMinion) -> tuple[str, float]:
    """The jid of a job in which a tenth fail, and the returns a second at which the master took it."""
    names = samples.minions(_JOB_SIZE)
    jid = fake.new_job(samples.COMMAND.fun, *samples.COMMAND.args, names=names)
    loads = samples.loads(samples.COMMAND, jid, names[5:]) + samples.loads(samples.FAILED, jid, names[:5])
    return jid, len(loads) / sum(fake.send(loads))


def outage(server: Postgres) -> bool:
    """A real master takes 10,000 returns. PostgreSQL is killed after 4,000, and started again after 8,000.

    A stock master takes the same jobs in turn, which tells the outage's cost from a change in the machine's speed.
    """
    url, config = server.new_database(), {**UNTUNED, "timeout": 3600}
    with (
        Lab(engine={"ledger": url}, minions=(), master=config) as lab,
        Lab(engine=False, minions=(), master=config) as stock,
    ):
        senders = FakeMinion(lab), FakeMinion(stock)
        jids, rates, stock_rates, costs = [], {}, {}, {}
        for sender in senders * 5:  # The minions sign in, and the workers load their modules.
            _one_job(sender)
        for phase, returns in _PHASES.items():
            if phase == "during":
                server.kill()
            elif phase == "after":
                partial = lab.lookup(jids[-1])
                server.launch()
            cpu = _cpu_seconds(lab), _cpu_seconds(stock)
            turns = [[_one_job(sender) for sender in senders] for _ in range(returns // _JOB_SIZE)]
            jids += [ours[0] for ours, _ in turns]
            rates[phase], stock_rates[phase] = ([turn[side][1] for turn in turns] for side in (0, 1))
            costs[phase] = (_cpu_seconds(lab) - cpu[0]) / (_cpu_seconds(stock) - cpu[1])
            print(f"{phase}: {tables.spread(rates[phase], 0)} returns a second", file=sys.stderr, flush=True)
        server.wait_ready()
        wait_until(lambda: not lab.salt_run("reconcile.status").json["ledger"]["unshipped"], "the outbox", every=1)
        for jid in jids:
            lab.events.wait(f"reconcile/job/{jid}/done")
        events = sum(len(lab.events.matching(f"reconcile/job/{jid}/done")) for jid in jids)
        with contextlib.closing(PostgresLedger(url)) as shared:
            rows = shared.run("SELECT jid, minion, phase FROM reconcile_verdicts WHERE jid = ANY(?)", [jids])

    sent, distinct = sum(_PHASES.values()), len({row[:2] for row in rows if row[2] == RETURNED})
    shares = {phase: statistics.median(map(operator.truediv, rates[phase], stock_rates[phase])) for phase in rates}
    plain = statistics.median(rates["during"]) / statistics.median(rates["before"])
    ratio = shares["during"] / shares["before"]
    print(tables.heading("outage", "result"))
    for row in (
        ("returns sent", f"{sent:,}"),
        ("verdicts in PostgreSQL", f"{distinct:,}"),
        ("duplicates", len(rows) - distinct),
        (f"`done` events for {len(jids)} jobs", events),
        *((f"returns a second {phase}", tables.spread(each, 0)) for phase, each in rates.items()),
        *((f"the same on stock Salt {phase}", tables.spread(each, 0)) for phase, each in stock_rates.items()),
        (f"rate against stock: {', '.join(shares)}", ", ".join(f"{share:.2f}" for share in shares.values())),
        (f"master's CPU against stock: {', '.join(costs)}", ", ".join(f"{cost:.2f}" for cost in costs.values())),
        ("during, to before", f"{plain:.2f}"),
        ("the same, each against stock (at least 0.90)", f"{ratio:.2f}"),
    ):
        print(tables.line(row))
    answered = partial["partial"] and sum(partial["summary"].values()) == _JOB_SIZE
    return sent == distinct == len(rows) and events == len(jids) and answered and ratio >= 0.9


def _config(folder: Path, url: str) -> MasterConfig:
    return MasterConfig.read(
        {"__role": "master", "id": folder.name, "cachedir": str(folder), "engines": [{"reconcile": {"ledger": url}}]}
    )


def _fill(config: MasterConfig, kind: samples.Kind, jid: str, names: list[str]) -> None:
    """Leave a job's verdicts in a master's outbox. One return is really judged, and the others repeat it."""
    record = MasterJudge.of(config).judge_return(jid, Return.from_load(samples.loads(kind, jid, names[:1])[0])).record
    with contextlib.closing(SqliteLedger(config.ledger_path, write=True, ships=True)) as local, local.transaction():
        local.add([MasterJudge.of(config).job_record(jid, kind.fun, kind.args)])
        local.add([entries.note(jid, "targets", config.name, {"minions": names, "master": config.name})])
        # Returns come in no order.
        local.add([record._replace(row=record.row._replace(minion=name)) for name in sorted(names, key=hash)])


def _ship(folder: Path, url: str) -> tuple[float, float]:
    """When the engine's shipper began to empty this master's outbox, and when it was through."""
    config = _config(folder, url)
    with (
        contextlib.closing(PostgresWriter(config, url)) as shipper,
        contextlib.closing(SqliteLedger(config.ledger_path)) as local,
    ):
        began = time.monotonic()
        while local.unshipped():
            shipper.tick()
            if faults := HealthFile.of(config).faults():
                raise RuntimeError(faults)
        return began, time.monotonic()


def _round(server: Postgres, kind: samples.Kind, count: int, masters: int) -> tuple[float, float, float]:
    """For one job: verdicts a second, bytes a verdict with indexes, and seconds to read its document."""
    url, jid, names = server.new_database(), new_jid(), samples.minions(count)
    with tempfile.TemporaryDirectory() as root, contextlib.closing(PostgresLedger(url)) as shared:
        folders = [Path(root, f"master{number}") for number in range(masters)]
        for number, folder in enumerate(folders):
            _fill(_config(folder, url), kind, jid, names[number::masters])
        size = "SELECT pg_database_size(current_database())"
        empty = shared.run(size)[0][0]
        with ProcessPoolExecutor(masters) as pool:
            began, ended = zip(*pool.map(_ship, folders, [url] * masters), strict=True)
        reading, job = time.monotonic(), RecordedJob(jid)
        shared.read_job(job)
        built = build_job(job, time.time())
        reading = time.monotonic() - reading
        if not built.settled or len(built.minions) != count:
            raise RuntimeError(f"Verdicts went missing: {built.summary}")
        return count / (max(ended) - min(began)), (shared.run(size)[0][0] - empty) / count, reading


def shipping(server: Postgres, rounds: int = 3) -> bool:
    """One job's verdicts go from full outboxes into an empty database, through the engine's own shipper."""
    print(tables.heading("verdicts", "count", "masters", "a second", "bytes each", "seconds to read the job"))
    for number, (title, (kind, count)) in enumerate(_KINDS.items()):
        for masters in (1,) if number else (1, 4):
            rates, sizes, readings = zip(*(_round(server, kind, count, masters) for _ in range(rounds)), strict=True)
            size, reading = f"{statistics.median(sizes):,.0f}", f"{statistics.median(readings):.1f}"
            print(tables.line([title, f"{count:,}", masters, tables.spread(rates, 0), size, reading]), flush=True)
    return True


def _run(names: list[str]) -> Iterator[bool]:
    with Postgres(fsync=True) as server:
        with contextlib.closing(PostgresLedger(server.url)) as shared:
            version = shared.run("SHOW server_version")[0][0].split()[0]
        print(f"Salt {salt.version.__version__}, PostgreSQL {version} with fsync on, ", end="")
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}. Medians, with quartiles in brackets.\n")
        for measure in (outage, shipping):
            if not names or measure.__name__ in names:
                yield measure(server)
                print(flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.postgres", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="outage|shipping", help="by default, both")
    names = parser.parse_args().names
    if unknown := set(names) - {"outage", "shipping"}:
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}. Use outage or shipping.")
    return 0 if all(list(_run(names))) else 1


if __name__ == "__main__":
    sys.exit(main())
