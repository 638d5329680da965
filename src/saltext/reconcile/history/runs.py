"""Reads the ledger's verdicts as runs. Every query of the history on the ledger's own tables is here."""

import functools
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from saltext.reconcile import redaction
from saltext.reconcile.history.tables import HIGHSTATE
from saltext.reconcile.judge.state_runs.states import STATE_RUNS, find_states, identify, run_order
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.entries import args_key
from saltext.reconcile.ledger.records import (
    DRY_RUN,
    RELAYED,
    RETURNED,
    STAND_IN,
    JobInfo,
    Note,
    RecordedJob,
    Row,
    unpack_body,
)
from saltext.reconcile.ledger.run_summary import (
    RunSummary,
    StateSummary,
    decode_summary,
    environment_of,
    highstate_call,
    is_highstate,
    state_key,
    summarise,
)
from saltext.reconcile.model.returns import is_dry_run, read_arguments
from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.packing import unpack

HIGHSTATE_FUNCTIONS = ("state.apply", "state.highstate", "state.test", "state.template_str")
_SAME_AS_APPLY = ("state.apply", "state.sls", "state.test")
_DID_NOT_RUN = ("running", "busy", "offline")
_COLUMNS = ", ".join(f"v.{name}" for name in Row._fields)
# A time this far ahead was taken by a clock that has since been set back.
_CLOCK_SECONDS = 60
_PAGE_ROWS = 500


class MinionRun(NamedTuple):
    """One minion's part in one job."""

    row: Row
    fun: str
    # Runs of one scope replace each other: all highstates, or else the jobs with one function and the same arguments.
    scope: str
    started: float
    dry: bool
    ssh: bool = False
    summary: RunSummary | None = None
    # The ledger has no summary of this run, so `summary` says only what its verdict and its stored return show.
    inferred: bool = False
    # The job's own record has not arrived, so its targets are not known.
    undescribed: bool = False
    environment: str = ""

    @property
    def happened(self) -> bool:
        return self.row.status not in _DID_NOT_RUN

    @property
    def returned(self) -> bool:
        """Tell whether the row was made from the return as it arrived, so that its time is the return's."""
        return self.row.phase >= RETURNED and not self.row.flags & STAND_IN


def is_later(at: float, known: float, now: float) -> bool:
    return at > known or at <= now + _CLOCK_SECONDS < known


def scope_of(fun: str, args: object, key: str | None = None) -> str:
    """`args` are redacted, and `key` is the one that the ledger has for them, if the job has one."""
    if is_highstate(fun, read_arguments(args)):
        return HIGHSTATE
    return f"{'state.apply' if fun in _SAME_AS_APPLY else fun} {key or args_key(args)}"


def functions_of(scope: str) -> tuple[str, ...]:
    fun = scope.rpartition(" ")[0]
    return HIGHSTATE_FUNCTIONS if scope == HIGHSTATE else _SAME_AS_APPLY if fun in _SAME_AS_APPLY else (fun,)


def is_kept(scope: str) -> bool:
    """Tell whether the table of latest runs has this scope."""
    return functions_of(scope)[0] in STATE_RUNS


class _DescribedJob(NamedTuple):
    recorded: RecordedJob
    scope: str
    dry: bool
    environment: str


def _describe(job: RecordedJob, key: str | None) -> _DescribedJob:
    """A compound command that has a highstate counts as that highstate."""
    inner, args = highstate_call(job.info.functions, job.info.args)
    job.fun = inner if isinstance(inner, str) else job.fun
    arguments, scope = read_arguments(args), scope_of(job.fun, args, key) if job.info else f"{job.fun} ?"
    dry = key == "" or is_dry_run(job.fun, arguments)
    return _DescribedJob(job, scope, dry, environment_of(arguments, scope == HIGHSTATE))


class RunSource:
    """Reads rows from `database`. Their jobs may be described in any of `others`, if a record is still on its way."""

    def __init__(self, database: Database, others: Sequence[Database] = ()) -> None:
        self._database, self._all = database, (database, *others)
        self._redact = redaction.in_force().text
        self._bodies = functools.lru_cache(maxsize=1)(database.bodies)

    def queued(self, limit: int) -> tuple[dict[int, tuple[str, str]], list[MinionRun]]:
        """Give the jid and the minion of the oldest entries of the queue by their ids, and their runs."""
        found = self._database.run(
            f"SELECT q.id, q.jid, q.minion, {_COLUMNS} "
            "FROM (SELECT * FROM reconcile_history_queue ORDER BY at LIMIT ?) q "
            "LEFT JOIN reconcile_verdicts v ON v.jid = q.jid AND v.minion = q.minion AND v.phase = q.phase",
            [limit],
        )
        return {each[0]: each[1:3] for each in found}, self._runs([each[3:] for each in found if each[3] is not None])

    def at(self, keys: Sequence[tuple[str, str, int]]) -> list[MinionRun]:
        """Give the runs that have these jids, minions and phases."""
        tests = " OR ".join(["(jid = ? AND minion = ? AND phase = ?)"] * len(keys))
        values = [value for key in keys for value in key]
        return self._runs(self._database.run(f"SELECT {_COLUMNS} FROM reconcile_verdicts v WHERE {tests}", values))

    def everything(self) -> list[MinionRun]:
        """This is for the few records that are not in the ledger yet."""
        return self._runs(self._database.run(f"SELECT {_COLUMNS} FROM reconcile_verdicts v"))

    def after(self, started: float) -> tuple[float | None, list[MinionRun]]:
        """Give the runs of the next few state jobs, and the time from which to go on. That is None at the end."""
        jobs = self._database.run(
            "SELECT started, jid, fun FROM reconcile_jobs WHERE started > ? AND started <= "
            "(SELECT max(started) FROM (SELECT started FROM reconcile_jobs WHERE started > ? "
            "ORDER BY started LIMIT ?) p) ORDER BY started",
            [started, started, _PAGE_ROWS],
        )
        rows: list[tuple[object, ...]] = []
        for position, (at, jid, fun) in enumerate(jobs):
            if len(rows) >= _PAGE_ROWS and at > jobs[position - 1][0]:
                return jobs[position - 1][0], self._runs(rows)
            relayed = "" if any(each in STATE_RUNS for each in fun.split(",")) else f" AND phase = {RELAYED}"
            rows += self._database.run(f"SELECT {_COLUMNS} FROM reconcile_verdicts v WHERE jid = ?{relayed}", [jid])
        return (jobs[-1][0] if jobs else None), self._runs(rows)

    def newest_first(self, fun: str, scope: str, minions: Collection[str]) -> Iterator[tuple[float, list[MinionRun]]]:
        """Yield the runs of these minions a few jobs at a time, each time with the start of the oldest of the jobs.

        The caller may take minions out of `minions` meanwhile.
        """
        # A dry run has an empty key, and a job without its record has none.
        keyed = "" if scope == HIGHSTATE else " AND coalesce(args_key, '') IN (?, '')"
        key = [scope.rpartition(" ")[2]] if keyed else []
        before, size, seen = 1e18, 1, set[str]()
        while True:
            jobs = self._database.run(
                f"SELECT jid, started FROM reconcile_jobs WHERE fun = ? AND started <= ?{keyed} "
                "ORDER BY started DESC LIMIT ?",
                [fun, before, *key, size + len(seen)],
            )
            if not (fresh := [jid for jid, _ in jobs if jid not in seen]):
                return
            before = jobs[-1][1]
            seen = {jid for jid, started in jobs if started == before}
            rows = self._database.among(f"SELECT {_COLUMNS} FROM reconcile_verdicts v WHERE jid IN ({{}})", fresh)
            size = min(2 * size, _PAGE_ROWS) if len(rows) < 10 * _PAGE_ROWS else size
            runs = self._runs([row for row in rows if row[1] in minions], summaries=False)
            yield before, [run for run in runs if run.scope == scope]

    def of_minion(self, fun: str, scope: str, minion: str) -> list[MinionRun]:
        rows = self._database.run(
            f"SELECT {_COLUMNS} FROM reconcile_verdicts v WHERE minion = ? "
            "AND EXISTS (SELECT 1 FROM reconcile_jobs j WHERE j.jid = v.jid AND j.fun = ?)",
            [minion, fun],
        )
        return [run for run in self._runs(rows, summaries=False) if run.scope == scope]

    def with_verdicts(self, minions: Collection[str]) -> set[str]:
        known = "SELECT 1 FROM reconcile_verdicts WHERE minion = ? LIMIT 1"
        return {minion for minion in minions if self._database.run(known, [minion])}

    def _runs(self, found: Sequence[tuple[object, ...]], *, summaries: bool = True) -> list[MinionRun]:
        """A return from a minion that its job did not target is left out. The runs are in the order of arrival."""
        stored = list(map(Row._make, found))
        extras = self._database.expand([row.extra for row in stored])
        rows = [row._replace(extra=extra) if extra else row for row, extra in zip(stored, extras, strict=True)]
        jobs = self._jobs({row.jid for row in rows})
        for row in rows:
            if row.jid in jobs:
                jobs[row.jid].recorded.add(row)
        runs = []
        for job in jobs.values():
            strays = job.recorded.strays()
            runs += [
                self._run(row, job, summaries)
                for row in job.recorded.rows.values()
                if row.phase < RETURNED or row.minion not in strays
            ]
        return sorted(runs, key=lambda run: run.row.at)

    def _jobs(self, jids: set[str]) -> dict[str, _DescribedJob]:
        jobs: dict[str, _DescribedJob] = {}
        for database in self._all:
            wanted = [jid for jid in jids if jid not in jobs or not jobs[jid].recorded.info]
            found = database.among(
                "SELECT jid, fun, started, args_key, info FROM reconcile_jobs WHERE jid IN ({})", wanted
            )
            for jid, fun, started, key, packed in found:
                if packed or jid not in jobs:
                    jobs[jid] = _describe(RecordedJob(jid, fun, started, JobInfo.unpack(packed)), key)
        published = [jid for jid, job in jobs.items() if not job.recorded.info.schedule]
        for database in self._all:
            for values in database.among(
                "SELECT * FROM reconcile_notes WHERE kind = 'targets' AND jid IN ({})", published
            ):
                jobs[values[0]].recorded.notes.setdefault(values[1:3], Note._make(values))
        return jobs

    def _run(self, row: Row, job: _DescribedJob, summaries: bool) -> MinionRun:
        recorded, scope = job.recorded, job.scope
        packed = unpack(row.extra).get("run") if row.extra and (summaries or not recorded.info) else None
        summary = decode_summary(packed) if packed else None
        if summary and summary.highstate and not recorded.info:
            scope = HIGHSTATE
        if row.reason and not summary:
            row = row._replace(reason=self._redact(row.reason))
        dry = job.dry or bool(row.flags & DRY_RUN)
        environment, info = (summary and summary.environment) or job.environment, recorded.info
        run = MinionRun(
            row, recorded.fun, scope, recorded.started, dry, info.ssh, summary, False, not info, environment
        )
        if summary or not summaries or dry or not (run.returned and run.happened and run.fun in STATE_RUNS):
            return run
        terse = read_arguments(recorded.info.args).flag("terse")
        return run._replace(summary=self._infer(row, scope == HIGHSTATE, terse), inferred=True)

    def _infer(self, row: Row, highstate: bool, terse: bool) -> RunSummary:
        """Version 0.1 stored no summary. It listed the states that did not pass, and mostly kept such a return."""
        failed = [each for each in row.details().results or () if each[1] not in PASSING]
        if not failed:
            return RunSummary(highstate, whole=row.status in PASSING and not terse)
        body = self._bodies(row.jid).get(row.minion)
        states = (find_states(unpack_body(body)[0]) if body else None) or {}
        verdicts, left = {}, list(failed)
        for tag, state in sorted(states.items(), key=lambda each: run_order(each[1])):
            state_id = identify(tag, state)["id"]
            if state["result"] is False and (own := next((each for each in left if each[0] == state_id), None)):
                left.remove(own)
                verdicts[tag] = Verdict(own[1], own[2], own[3]), own[4]
        if states and (summary := summarise(highstate, states, verdicts)):
            return summary
        results = [
            StateSummary(
                state_key(None, state_id),
                None,
                self._redact(state_id),
                "",
                status,
                reason=reason and self._redact(reason),
                skipped=skipped,
            )
            for state_id, status, _, reason, skipped, _ in failed
        ]
        return RunSummary(highstate, len(results), zlib.crc32(row.jid.encode()), results=results, cut=True)
