"""Removes what is too old, and what does not fit. Each yields after a short transaction, so new verdicts never wait."""

import time
from collections.abc import Collection, Iterator

from saltext.reconcile.ledger import rollouts, search
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.formats import PRUNED, SHED_BODIES, SHED_JOBS
from saltext.reconcile.ledger.records import DRY_RUN, PHASES

_SIGHTING_SECONDS = 3600
_STEP_JOBS, _STEP_VERDICTS = 200, 20_000
# Shedding goes on to this share of the limit, so that it is not needed again at once.
_LOW_WATER = 0.95
# The ledger is measured again after each such share of its jobs has been shed.
_MEASURE_SHARE = 0.02
_MOST_BODIES = 50_000
# A job that has not settled is not shed for this long.
_RUNNING_SECONDS = 86_400
# A mark is this much later than the last job that was removed.
_TICK = 1e-6

Jobs = list[tuple[float, str]]


def prune_sightings(database: Database, now: float) -> None:
    database.run("DELETE FROM reconcile_sightings WHERE at < ?", [now - _SIGHTING_SECONDS])


def has_jobs_before(database: Database, before: float) -> bool:
    return bool(database.run("SELECT 1 FROM reconcile_jobs WHERE started < ? LIMIT 1", [before]))


def prune(database: Database, before: float, spared: Collection[str] = ()) -> Iterator[None]:
    """Remove the jobs that started before `before`."""
    for jobs in _oldest(database, before, spared, _STEP_JOBS):
        yield from _remove(database, jobs, PRUNED)


def shed(database: Database, limit: int, now: float, spared: Collection[str] = ()) -> Iterator[None]:
    """Remove the oldest bodies, and then the oldest jobs, until the ledger fits. Each minion's last result stays."""
    newest = database.run("SELECT max(started) FROM reconcile_jobs")[0][0] or 0
    spared, target = {*spared, *_last_results(database), *_unsettled(database, now)}, limit * _LOW_WATER
    with_bodies = database.run(
        f"SELECT j.started, j.jid FROM (SELECT DISTINCT jid FROM reconcile_bodies) b {database.then} reconcile_jobs j "
        "ON j.jid = b.jid WHERE j.started <= ? ORDER BY j.started LIMIT ?",
        [newest, _MOST_BODIES + len(spared)],
    )
    jobs = [job for job in with_bodies if job[1] not in spared]
    step = _share(len(jobs))
    for start in range(0, len(jobs), step):
        yield from _remove(database, jobs[start : start + step], SHED_BODIES)
        if database.used_bytes() <= target:
            return
    if len(jobs) >= _MOST_BODIES:
        return  # There are more bodies, which the next call sheds.
    step = _share(database.run("SELECT count(*) FROM reconcile_jobs")[0][0])
    for jobs in _oldest(database, newest + _TICK, spared, step):
        yield from _remove(database, jobs, SHED_JOBS)
        if database.used_bytes() <= target:
            return


def _share(count: int) -> int:
    return int(count * _MEASURE_SHARE) + 1


def _last_results(database: Database) -> Iterator[str]:
    """Name the job of each minion's last verdict, and of its last real run."""
    last = "SELECT jid FROM reconcile_verdicts WHERE minion = ? {} ORDER BY at DESC LIMIT 1"
    ran = f"AND phase >= {PHASES['lost']} AND status <> 'busy' AND flags & {DRY_RUN} = 0"
    both = f"SELECT ({last.format('')}), ({last.format(ran)})"
    for minion in search.distinct(database, "verdicts", "minion"):
        yield from filter(None, database.run(both, [minion, minion])[0])


def _unsettled(database: Database, now: float) -> list[str]:
    rows = database.run("SELECT jid FROM reconcile_jobs WHERE status IS NULL AND started > ?", [now - _RUNNING_SECONDS])
    return [jid for (jid,) in rows]


def _of_open_rollouts(database: Database, jids: Collection[str]) -> set[str]:
    """Name those jobs whose rollout may yet send more. One that its master has long abandoned does not count."""
    found, since = set(), time.time() - _RUNNING_SECONDS
    for jid, progress in rollouts.progress_by_jid([database], jids).items():
        plan = progress.plan
        acted = progress.facts[-1].at if progress.facts else plan.started
        if not progress.ended and max(plan.catch_up_until, acted + plan.pace.wave_wait + plan.pace.retry_wait) > since:
            found.add(jid)
    return found


def _oldest(database: Database, before: float, spared: Collection[str], count: int) -> Iterator[Jobs]:
    started, jid = -1e18, ""
    while page := database.run(
        "SELECT started, jid FROM reconcile_jobs WHERE started >= ? AND started < ? AND (started > ? OR jid || '' > ?) "
        "ORDER BY started, jid LIMIT ?",
        [started, before, started, jid, count],
    ):
        started, jid = page[-1]
        in_use = _of_open_rollouts(database, [jid for _, jid in page if jid not in spared])
        if jobs := [job for job in page if job[1] not in spared and job[1] not in in_use]:
            yield jobs


def _remove(database: Database, jobs: Jobs, mark: str) -> Iterator[None]:
    for some in _steps(database, jobs):
        with database.transaction():
            database.remove([jid for _, jid in some], only_bodies=mark == SHED_BODIES)
            database.set_mark(mark, max(some[-1][0] + _TICK, database.marks().get(mark, 0)))
        yield


def _steps(database: Database, jobs: Jobs) -> Iterator[Jobs]:
    for start in range(0, len(jobs), _STEP_JOBS):
        page, rows = jobs[start : start + _STEP_JOBS], 0
        count = "SELECT jid, count(*) FROM reconcile_verdicts WHERE jid IN ({}) GROUP BY jid"
        verdicts, some = dict(database.among(count, [jid for _, jid in page])), []
        for job in page:
            some.append(job)
            rows += verdicts.get(job[1], 0)
            if rows >= _STEP_VERDICTS or job is page[-1]:
                yield some
                some, rows = [], 0
