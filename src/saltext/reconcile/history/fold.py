"""Folds runs into the derived tables. The engine saves the outcome, and a runner only reads it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import msgspec

from saltext.reconcile.history import minion_keys
from saltext.reconcile.history.causes import silence_id
from saltext.reconcile.history.hosts import HostHistory
from saltext.reconcile.history.latest import LatestRun
from saltext.reconcile.history.problems import ProblemStore
from saltext.reconcile.history.results import ResultStore
from saltext.reconcile.history.runs import MinionRun, is_later
from saltext.reconcile.history.state_history import REGROUPED, WAIVED, Sighting
from saltext.reconcile.history.tables import HIGHSTATE, upsert
from saltext.reconcile.judge.state_runs.states import STATE_RUNS
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.records import RELAYED
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.text import DAY

# A minion is known from a master that has its key, whose name is then the source, or from one of these.
SYNDIC, SSH = "(syndic)", "(salt-ssh)"

_encode = msgspec.msgpack.Encoder().encode
_decode_latest = msgspec.msgpack.Decoder(LatestRun).decode
_decode_host = msgspec.msgpack.Decoder(HostHistory).decode


class Fold:
    """A run may be added twice, and late. Use one instance within one transaction."""

    def __init__(self, database: Database, now: float) -> None:
        self.database, self.now = database, now
        self.problems, self.results = ProblemStore(database), ResultStore(database)
        self._latest: dict[str, dict[str, LatestRun]] = {}
        self._hosts: dict[str, HostHistory] = {}
        self._heard: dict[tuple[str, str], float] = {}
        self._days: Counter[tuple[int, str]] = Counter()

    def add(self, runs: Sequence[MinionRun]) -> None:
        """`runs` are in the order in which they arrived."""
        self._close_by_hand()
        for run in runs:
            if run.ssh or run.row.phase == RELAYED:
                self._heard[SSH if run.ssh else SYNDIC, run.row.minion] = run.row.at
        runs = [run for run in runs if run.fun in STATE_RUNS and run.happened]
        self.add_latest(runs)
        runs = [run for run in runs if not run.dry]
        self._end_silence({run.row.minion: run.row.at for run in runs if run.scope == HIGHSTATE})
        self._load_hosts({run.row.minion for run in runs})
        for run in runs:
            # A syndic may pass on a return that its own master has stored here too.
            if run.row.jid != self._hosts[run.row.minion].jid:
                self.results.add(run)
                self._add_to_host(run)
        self._close_by_hand()

    def _add_to_host(self, run: MinionRun) -> None:
        row, host = run.row, self._hosts[run.row.minion]
        had = host.problems()
        if run.summary and is_later(row.at, host.at, self.now):
            seen = {each.id: each for each in host.add(run, run.summary)}
        elif row.status == "lost" and is_later(run.started, host.at, self.now):
            seen = {each.id: each for each in host.add_lost(run)}
        else:
            return
        for sighting in seen.values():
            self.problems.see(sighting, row.minion, row.at, row.jid, joins=sighting.id not in had)
        has = host.problems() if had else {}
        for problem, was in sorted(had.items()):
            if problem not in has:
                self.problems.leave(problem, row.minion, row.at)
            elif has[problem] == WAIVED != was:
                self.problems.waive(problem, row.minion, row.at)
            elif has[problem] == REGROUPED:
                host.drop(problem)
                self.problems.regroup(problem, row.minion, seen.values())
        if (latest := self._latest[run.scope][row.minion]).jid == row.jid:
            latest.untested = host.untested(run)

    def _close_by_hand(self) -> None:
        for problem, ack in self.problems.fixed_by_hand().items():
            self._load_hosts(set(ack.minions))
            for minion in ack.minions:
                if problem in self._hosts[minion].problems():
                    self._hosts[minion].drop(problem)
                    self.problems.leave(problem, minion, ack.at)

    def _end_silence(self, ran: Mapping[str, float]) -> None:
        ids = {silence_id(minion): minion for minion in ran}
        self.problems.load(ids)
        for each, minion in ids.items():
            if (problem := self.problems.get(each)) and is_later(ran[minion], problem.last_seen, self.now):
                self.problems.leave(each, minion, ran[minion])

    def add_latest(self, runs: Sequence[MinionRun]) -> None:
        for scope in {run.scope for run in runs}:
            known = self._latest.setdefault(scope, {})
            missing = {run.row.minion for run in runs if run.scope == scope} - known.keys()
            sql = "SELECT minion, body FROM reconcile_history_latest WHERE scope = ? AND minion IN ({})"
            known |= {minion: _decode_latest(body) for minion, body in self.database.among(sql, missing, [scope])}
            known |= {minion: LatestRun() for minion in missing - known.keys()}
        for run in runs:
            if self._latest[run.scope][run.row.minion].add(run, self.now) and run.scope == HIGHSTATE:
                self._days[int(run.row.at // DAY), run.row.status] += 1

    def _load_hosts(self, minions: set[str]) -> None:
        missing = minions - self._hosts.keys()
        rows = self.database.among("SELECT minion, body FROM reconcile_history_hosts WHERE minion IN ({})", missing)
        self._hosts |= {minion: _decode_host(body) for minion, body in rows}
        self._hosts |= {minion: HostHistory() for minion in missing - self._hosts.keys()}

    def latest(self, scope: str) -> dict[str, LatestRun]:
        rows = self.database.run("SELECT minion, body FROM reconcile_history_latest WHERE scope = ?", [scope])
        return {minion: _decode_latest(body) for minion, body in rows} | self._latest.get(scope, {})

    def days(self, first: int) -> dict[tuple[int, str], int]:
        """Count the highstates by day and status."""
        rows = self.database.run("SELECT day, status, runs FROM reconcile_history_days WHERE day >= ?", [first])
        return Counter({(day, status): runs for day, status, runs in rows}) + self._days

    def minions(self) -> dict[str, dict[str, float]]:
        """For each source, say since when each of its minions has been known."""
        found: dict[str, dict[str, float]] = {SYNDIC: {}, SSH: {}}
        for (source, minion), at in self._heard.items():
            found[source][minion] = at
        for source, minion, since in self.database.run("SELECT source, minion, since FROM reconcile_history_minions"):
            found.setdefault(source, {})[minion] = since
        return found

    def last_heard(self) -> dict[str, float]:
        """Give the time of the last state run of each minion that has had one."""
        stored = dict(self.database.run("SELECT minion, at FROM reconcile_history_hosts"))
        return stored | {minion: host.at for minion, host in self._hosts.items()}

    def forget(self, minions: Collection[str]) -> None:
        """These minions are gone, so they have no problems any more."""
        self._load_hosts(set(minions))
        self.problems.load(map(silence_id, minions))
        for minion in minions:
            for problem in [*sorted(self._hosts[minion].problems()), silence_id(minion)]:
                self.problems.leave(problem, minion, self.now)
            self._hosts[minion] = HostHistory()

    def judge_silence(self, minions: Mapping[str, float], stale_after: float, grace: float, pki_dir: str) -> None:
        """`minions` says since when each has been known. It has `grace` seconds from then for its first highstate.

        Only a run ends a silence, since the masters that share a ledger may not agree on `stale_after`.
        """
        sql = "SELECT minion, at FROM reconcile_history_latest WHERE scope = ? AND jid IS NOT NULL"
        last = dict(self.database.run(sql, [HIGHSTATE]))
        last |= {minion: each.at for minion, each in self._latest.get(HIGHSTATE, {}).items() if each.jid}
        new_keys, silent = minion_keys.newer_than(pki_dir, self.database, last), {}
        for minion, known in minions.items():
            if minion not in last:
                if known + grace <= self.now:
                    silent[minion] = known, "It has never run a highstate."
            elif abs(self.now - last[minion]) >= stale_after:  # A clock that has been set back dated some far ahead.
                since = timestamp(last[minion])[:16].replace("T", " ")
                silent[minion] = last[minion] + stale_after, f"It has run no highstate since {since} UTC."
            elif minion in new_keys and min(new_keys[minion].at, self.now) + grace <= self.now:
                silent[minion] = new_keys[minion]
        self.open_silences(silent)

    def open_silences(self, silent: Mapping[str, tuple[float, str]]) -> None:
        """`silent` says since when each minion has been silent, and gives a reason."""
        ids = {minion: silence_id(minion) for minion in sorted(silent)}
        self.problems.load(ids.values())
        for minion, each in ids.items():
            if (known := self.problems.get(each)) is None or known.fixed is not None:
                at, reason = silent[minion]
                sighting = Sighting(each, "silent", None, None, reason)
                self.problems.see(sighting, minion, min(at, self.now), None, joins=True)

    def save(self) -> None:
        database = self.database
        latest = [
            (scope, minion, each.jid, each.at or each.dry_at, _encode(each))
            for scope, some in self._latest.items()
            for minion, each in some.items()
        ]
        upsert(database, "latest", "scope, minion", "jid, at, body", latest)
        hosts = [(minion, host.at, _encode(host)) for minion, host in self._hosts.items() if host.at]
        upsert(database, "hosts", "minion", "at, body", hosts)
        gone = [minion for minion, host in self._hosts.items() if not host.at]
        database.among("DELETE FROM reconcile_history_hosts WHERE minion IN ({})", gone)
        database.run_many(
            "INSERT INTO reconcile_history_minions VALUES (?, ?, ?, ?) "
            "ON CONFLICT (source, minion) DO UPDATE SET seen = excluded.seen",
            [(*key, at, at) for key, at in self._heard.items()],
        )
        database.run_many(
            "INSERT INTO reconcile_history_days VALUES (?, ?, ?) "
            "ON CONFLICT (day, status) DO UPDATE SET runs = reconcile_history_days.runs + excluded.runs",
            [(*key, runs) for key, runs in self._days.items()],
        )
        self.problems.save()
        self.results.save()
