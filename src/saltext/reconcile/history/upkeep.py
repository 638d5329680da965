"""What the engine does to the derived tables. Each step is one short transaction, so that no verdict waits long."""

import json
from collections.abc import Callable, Collection, Mapping

from saltext.reconcile.history import minion_keys, tables
from saltext.reconcile.history.fold import SSH, SYNDIC, Fold
from saltext.reconcile.history.problems import ProblemStore
from saltext.reconcile.history.runs import RunSource
from saltext.reconcile.history.tables import CATCHING_UP, HIGHSTATE, NEWS_FROM
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.formats import PRUNED, SHED_JOBS
from saltext.reconcile.model.document import Document, write_document
from saltext.reconcile.model.fleet import FleetProblem
from saltext.reconcile.text import DAY

Fire = Callable[[str, dict[str, object]], object]
_RUNS_AT_ONCE, _EVENTS_AT_ONCE, _PRUNED_AT_ONCE = 500, 200, 5000
# A run waits this long for the record of its job, which says whom the job targeted.
_JOB_RECORD_SECONDS = 30
_MINIONS_IN_EVENT = 1000
# Besides its last highstate, this many of a minion's last runs with other arguments outlive the pruning.
_SCOPES_KEPT = 10
_ACKS_CARRIED = "acks carried over"


def carry_acks_over(database: Database, now: float) -> None:
    """This is done once for each ledger, before the first run is folded."""
    with tables.writing(database):
        if tables.mark(database, _ACKS_CARRIED) is None:
            ProblemStore(database).carry_acks_over(now)
            tables.set_mark(database, _ACKS_CARRIED, now)


def catch_up(database: Database, now: float) -> bool:
    """Read some of the verdicts that were stored before the tables were made. Returns whether more are left."""
    with tables.writing(database):
        if (position := tables.mark(database, CATCHING_UP)) is None:
            return False
        position, runs = RunSource(database).after(position)
        fold = Fold(database, now)
        fold.add(runs)
        _save(fold)
        tables.set_mark(database, CATCHING_UP, position)
    return position is not None


def fold_queue(database: Database, now: float) -> bool:
    """Fold the oldest runs of the queue. Returns whether more are ready."""
    with tables.writing(database):
        if tables.mark(database, CATCHING_UP) is not None:
            return False
        queued, runs = RunSource(database).queued(_RUNS_AT_ONCE)
        early = {run.row[:2] for run in runs if run.undescribed and 0 <= now - run.row.at < _JOB_RECORD_SECONDS}
        fold = Fold(database, now)
        fold.add([run for run in runs if run.row[:2] not in early])
        _save(fold)
        done = [number for number, key in queued.items() if key not in early]
        database.among("DELETE FROM reconcile_history_queue WHERE id IN ({})", done)
    return bool(done) and len(queued) == _RUNS_AT_ONCE


def review(
    database: Database, now: float, master: str, keys: Collection[str], stale_after: float, pki_dir: str
) -> None:
    """Note which keys this master has, forget the minions that are gone, and open a problem for each stale one."""
    with tables.writing(database):
        fold = Fold(database, now)
        fold.add([])
        known = fold.minions()
        before = known.get(master, {})
        # With no keys at all, it is likelier that they cannot be read than that all were deleted.
        own = known[master] = {minion: before.get(minion, now) for minion in keys} or before
        added = [(master, minion, now, now) for minion in own.keys() - before.keys()]
        database.run_many("INSERT INTO reconcile_history_minions VALUES (?, ?, ?, ?)", added)
        deleted = before.keys() - own.keys()
        database.among("DELETE FROM reconcile_history_minions WHERE source = ? AND minion IN ({})", deleted, [master])
        tables.set_mark(database, f"keys {master}", now)

        # A minion that no master lists may have a key that its master has not told of yet.
        unheard = {minion for minion, at in fold.last_heard().items() if now - at > max(stale_after, DAY)}
        _forget(fold, (deleted | unheard).difference(*known.values()))
        fold.judge_silence(known[SYNDIC] | own, stale_after, stale_after, pki_dir)
        _save(fold)


def _forget(fold: Fold, minions: Collection[str]) -> None:
    fold.forget(sorted(minions))
    minion_keys.forget(fold.database, minions)
    fold.database.among("DELETE FROM reconcile_history_latest WHERE minion IN ({})", minions)


def _save(fold: Fold) -> None:
    """The events are stored with the changes that they tell of, so that neither can be lost without the other."""
    database = fold.database
    fold.save()
    if not (changes := fold.problems.changes):
        return
    if tables.mark(database, CATCHING_UP) is not None:
        news_from = tables.mark(database, NEWS_FROM) or 0
        changes = [change for change in changes if change.at >= news_from]
    problems = fold.problems.describe([change.problem for change in changes], fold.now, since=0)
    events = [(change.name, _event(each)) for change, each in zip(changes, problems, strict=True) if _is_news(each)]
    for name in ("opened", "regressed", "fixed"):
        _tell_together([event for its, event in events if its == name and event["kind"] == "silent"])
    for name, event in events:
        _add_event(database, fold.now, f"reconcile/problem/{event['id']}/{name}", event)


def _is_news(problem: FleetProblem) -> bool:
    return not (problem.acknowledged and problem.minions)


def _event(problem: FleetProblem) -> Document:
    event = write_document(problem)
    event.update(minions=problem.minions[:_MINIONS_IN_EVENT], minion_count=len(problem.minions))
    if problem.ack:
        event["ack"]["uncovered"] = problem.ack.uncovered[:_MINIONS_IN_EVENT]
    return event


def _tell_together(silences: list[Document]) -> None:
    """Each silent minion is a problem of its own. This lets a reactor send one message for all that change at once."""
    if others := [minion for event in silences[1:] for minion in event["minions"]]:
        silences[0].update(other_minions=others[:_MINIONS_IN_EVENT], other_minion_count=len(others))
        for event in silences[1:]:
            event["told_with"] = silences[0]["id"]


def _add_event(database: Database, now: float, tag: str, data: Mapping[str, object]) -> None:
    sql = "INSERT INTO reconcile_history_events (at, tag, body) VALUES (?, ?, ?)"
    database.run(sql, [now, tag, json.dumps(data).encode()])


def add_event_once(database: Database, now: float, key: str, tag: str, data: Mapping[str, object]) -> None:
    """Of all the calls with one key, on any master, only the first adds its event."""
    with tables.writing(database):
        if tables.mark(database, f"fired {key}") is None:
            tables.set_mark(database, f"fired {key}", now)
            _add_event(database, now, tag, data)


def waiting(database: Database) -> tuple[bool, bool]:
    """Tell whether there are runs to fold, and whether there are events to fire. This takes no lock."""
    ((runs, events),) = database.run(
        "SELECT EXISTS (SELECT 1 FROM reconcile_history_queue), EXISTS (SELECT 1 FROM reconcile_history_events)"
    )
    return bool(runs), bool(events)


def fire_events(database: Database, fire: Fire) -> bool:
    """Fire the oldest events. Returns whether more are left.

    An event is fired before it is removed, so a crash between the two repeats it and never loses it.
    """
    for _ in range(_EVENTS_AT_ONCE):
        with tables.writing(database):
            rows = database.run("SELECT id, tag, body FROM reconcile_history_events ORDER BY id LIMIT 1")
            if not rows:
                return False
            ((number, tag, body),) = rows
            fire(tag, json.loads(body))
            database.run("DELETE FROM reconcile_history_events WHERE id = ?", [number])
    return True


def _horizon(database: Database) -> float:
    """Give the time before which the ledger has dropped its jobs, by age or to stay within its size."""
    marks = database.marks()
    return float(max(marks.get(name, 0) for name in (PRUNED, SHED_JOBS)))


def prune_results(database: Database) -> bool:
    """Drop some of the results of the jobs that the ledger has dropped. Returns whether more are left."""
    if not tables.exist(database):
        return False
    oldest = "SELECT at FROM reconcile_history_runs WHERE at < ? ORDER BY at LIMIT ?"
    if found := database.run(oldest, [_horizon(database), _PRUNED_AT_ONCE]):
        database.run("DELETE FROM reconcile_history_runs WHERE at <= ?", found[-1])
    return len(found) == _PRUNED_AT_ONCE


def prune_the_rest(database: Database, now: float, keep_seconds: float) -> None:
    """Each minion's last highstate and the open problems stay, however old they are."""
    before = min(_horizon(database), now - keep_seconds)
    with tables.writing(database):
        fixed = "FROM reconcile_history_problems WHERE fixed < ?"
        database.run(f"DELETE FROM reconcile_history_members WHERE problem IN (SELECT id {fixed})", [before])
        database.run(f"DELETE {fixed}", [before])
        database.run("DELETE FROM reconcile_history_acks WHERE until < ?", [before])
        database.run(
            "DELETE FROM reconcile_history_shapes WHERE NOT EXISTS "
            "(SELECT 1 FROM reconcile_history_runs r WHERE r.shape = reconcile_history_shapes.shape)"
        )
        database.run(
            "DELETE FROM reconcile_history_latest WHERE (scope, minion) IN (SELECT scope, minion FROM ("
            "SELECT scope, minion, at, row_number() OVER (PARTITION BY minion ORDER BY at DESC) AS place "
            "FROM reconcile_history_latest WHERE scope <> ?) l WHERE place > ? AND at < ?)",
            [HIGHSTATE, _SCOPES_KEPT, before],
        )
        # These have no key here that could be deleted, or their master has not been seen since.
        unheard = (
            "FROM reconcile_history_minions WHERE CASE WHEN source IN (?, ?) THEN seen "
            "ELSE (SELECT at FROM reconcile_history_marks WHERE name = 'keys ' || source) END < ?"
        )
        values = [SYNDIC, SSH, min(before, now - 7 * DAY)]
        if gone := {minion for (minion,) in database.run(f"SELECT minion {unheard}", values)}:
            database.run(f"DELETE {unheard}", values)
            fold = Fold(database, now)
            _forget(fold, gone.difference(*fold.minions().values()))
            _save(fold)
