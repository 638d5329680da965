"""The records of a fleet that runs a 300-state highstate each hour, with timings that vary as real ones do."""

import datetime
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bench import samples
from lab.old_ledgers import write_in_its_format
from saltext.reconcile.history import tables, upkeep
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import Done, Record
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.model.returns import Return
from saltext.reconcile.policy.rulebook import NO_RULES

HOUR = 3600
MASTER = "salt.example.net_master@salt/0.0.0.0:4506"
_EARLIER = {
    "jid": "strftime('%Y%m%d%H%M%S', CAST(time AS INTEGER) - :back, 'unixepoch') || substr(jid, 15)",
    "started": "started - :back",
    "at": "at - :back",
}


def jid_at(at: float) -> str:
    return f"{datetime.datetime.fromtimestamp(at, datetime.timezone.utc):%Y%m%d%H%M%S%f}"


def highstate(minion: str, at: float, chooser: random.Random, *, clean: bool, role: str = "web") -> dict[str, Any]:
    """One state in 20 names its host. Unless the run is clean, seven states change, and one of them fails."""
    states, now = {}, datetime.datetime.fromtimestamp(at, datetime.timezone.utc)
    for number, (tag, state) in enumerate(samples.KINDS["highstate, one forgiven"].value.items()):
        state = dict(state)
        if clean:
            state |= {"result": True, "changes": {}}
        elif "pid" in state["changes"]:
            state["changes"] = {**state["changes"], "pid": chooser.randrange(1 << 22)}
        own = f"/{role}/{minion}" if number % 20 == 0 else "" if role == "web" else f"/{role}{number * 7919 % 1000}"
        if own and number != 101:
            tag, name = tag.replace(state["name"], state["name"] + own), state["name"] + own
            state |= {"name": name, "comment": state["comment"].replace(state["name"], name)}
        micros = int(chooser.lognormvariate(9, 1.3))
        states[tag] = {**state, "start_time": now.time().isoformat(), "duration": micros / 1000}
        now += datetime.timedelta(microseconds=micros + chooser.randrange(150, 900))
    return states


def run(minion: str, at: float, chooser: random.Random, *, clean: bool, role: str = "web") -> list[Record]:
    """Give what a master records of one scheduled run."""
    value = highstate(minion, at, chooser, clean=clean, role=role)
    jid, ret = jid_at(at), Return(minion, "state.apply", [], value, 0 if clean else 2, clean, "highstate")
    judgement = judge(ret, NO_RULES, RunContext("2027-01-01"))
    verdict = entries.verdict_record(jid, ret, ret, judgement, revision="0123456789ab")
    job = entries.job_record(jid, ret.fun, [], schedule="highstate", master=MASTER)
    return [
        job._replace(started=at),
        verdict._replace(row=verdict.row._replace(at=at)),
        Done(jid, job.fun, at, verdict.row.status, 4),
    ]


def runs(minions: int, hours: int, first: float, *, failing: float, roles: int = 1) -> Iterator[list[Record]]:
    """`failing` is the share of the minions whose runs are not clean."""
    chooser, names = random.Random(15), samples.minions(minions)
    for hour in range(hours):
        for number, name in enumerate(names):
            role = f"role-{number % roles}" if roles > 1 else "web"
            at = first + HOUR * (hour + number / minions)
            yield run(name, at, chooser, clean=not failing or number % round(1 / failing) > 0, role=role)


def fill(path: Path, minions: int, hours: int, last: float, *, failing: float) -> None:
    """Store the last hour's runs as the engine does, and copy them to each hour before by SQL."""
    with closing(SqliteLedger(path, write=True)) as ledger, ledger.transaction():
        write_in_its_format(ledger)
        for records in runs(minions, 1, last - HOUR, failing=failing):
            ledger.apply(records)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -1000000"):
            db.execute(f"PRAGMA {pragma}")
        db.execute("BEGIN")
        copies = []
        for table in ("jobs", "verdicts", "bodies", "hits"):
            db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM reconcile_{table} ORDER BY jid")
            db.execute(f"DELETE FROM reconcile_{table}")
            names = [row[1] for row in db.execute(f"PRAGMA table_info(reconcile_{table})")]
            columns = ", ".join(_EARLIER.get(name, name) for name in names)
            copies.append(f"INSERT INTO reconcile_{table} SELECT {columns} FROM {table} JOIN times USING (jid)")
        db.execute("CREATE TEMP TABLE times (jid TEXT PRIMARY KEY, time REAL)")
        db.execute("INSERT INTO times SELECT jid, started FROM jobs")
        for hour in reversed(range(hours)):
            for sql in copies:
                db.execute(sql, {"back": hour * HOUR})
        if ledger.format > 1:
            db.execute("UPDATE reconcile_dictionaries SET uses = uses * ?", [hours])
        db.execute("COMMIT")
        db.execute("PRAGMA journal_mode = WAL")


def fill_history(path: Path, last: float) -> None:
    """Fold the last few hours of a filled ledger as the engine does, and list the earlier runs by SQL."""
    folded = 6
    with closing(SqliteLedger(path, write=True)) as ledger:
        tables.create(ledger, last)
        tables.set_mark(ledger, tables.CATCHING_UP, last - folded * HOUR)
        while upkeep.catch_up(ledger, time.time()):
            pass
        ledger.run("PRAGMA cache_size = -1000000")
        with ledger.transaction():
            ledger.run(
                "INSERT OR IGNORE INTO reconcile_history_runs SELECT v.at, v.minion, v.jid, v.phase, s.shape "
                "FROM (SELECT DISTINCT minion, shape FROM reconcile_history_runs) s "
                "CROSS JOIN reconcile_verdicts v ON v.minion = s.minion"
            )
