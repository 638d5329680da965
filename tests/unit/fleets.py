"""A fleet without daemons: runs are judged as a worker does it, and folded as the engine does it, on a set clock."""

import contextlib
import fnmatch
import time
from dataclasses import replace

import pytest
import salt.utils.color

from saltext.reconcile.commands.fleet import fleet, history, problems
from saltext.reconcile.commands.fleet.targets import FleetTarget
from saltext.reconcile.commands.gate import GateTerms, on_fleet
from saltext.reconcile.engine.history import HistoryWriter
from saltext.reconcile.engine.postgres_writer import PostgresWriter
from saltext.reconcile.history.results import ResultFilter
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.views.terminal import render
from tests.unit.recorded_jobs import HOSTILE, Records
from tests.unit.verdict_builders import job, policy, run, state

ODD = HOSTILE.replace("\udcff", "")
HOUR, DAY = 3600, 86_400
RENDER_ERROR = job("state.apply", ["Rendering SLS 'base:site' failed: Jinja variable 'port' is undefined"], 1)


def passed(name="nginx", **more):
    return state(name, comment="In the correct state", **{"duration": 5.0, **more})


def changed(name="nginx", **more):
    return state(name, changes={"diff": "+x"}, comment="File updated", **{"duration": 5.0, **more})


def failed(name="nginx", comment="No space left on device", **more):
    return state(name, False, comment=comment, **{"duration": 5.0, **more})


def highstate(*states, size=3, **more):
    """These states, and then some that pass."""
    return run(*states, *(passed(f"quiet{number}") for number in range(size)), **more)


def compound(ret, *args):
    """This highstate as the second function of a compound command."""
    names = ["test.ping", "state.apply"]
    value, codes = dict(zip(names, [True, ret.value], strict=True)), dict(zip(names, [0, ret.retcode], strict=True))
    return replace(ret, fun=names, args=[[], [*args]], value=value, retcode=codes, success=dict.fromkeys(names, True))


def shown(answer):
    return render(write_document(answer), salt.utils.color.get_colors(False))


def accept_keys(monkeypatch, keys):
    """Stand in for the master's accepted keys, which `keys` gives."""
    for user in ("master.minions", "commands.policies.in_force"):
        monkeypatch.setattr(
            f"saltext.reconcile.{user}.matching_minions", lambda _, tgt="*", kind="glob": fnmatch.filter(keys(), tgt)
        )


class Site:
    def __init__(self, folder, monkeypatch, keys=("web1", "web2"), reconcile=None, **options):
        self.keys, self.events, self.now, self._jid = list(keys), [], 1_800_000_000.0, 20270115080000000000
        monkeypatch.setattr(time, "time", lambda: self.now)
        accept_keys(monkeypatch, lambda: self.keys)
        self.config = Records(folder, reconcile or {}, keep_returns="notable", **options).config
        self.ledger = SqliteLedger(self.config.ledger_path, write=True, ships="ledger" in options)
        self._postgres = PostgresWriter(self.config, options["ledger"]) if "ledger" in options else None
        self._engine = None

    def close(self):
        for each in filter(None, (self.ledger, self._postgres, self._engine)):
            each.close()

    def record(self, minion, ret, *, after=HOUR, as_released=False, targets=None, **how):
        """Give the jid of a scheduled job with this return, or of a job on which the minion has this status."""
        self.now += after
        self._jid -= 1  # A jid proves nothing.
        jid, judge = str(self._jid), MasterJudge.of(self.config)
        if isinstance(ret, str):
            records = [judge.job_record(jid, "state.apply", [])]
            records += entries.silent_records(jid, "state.apply", [minion], Verdict(ret, reason=f"It is {ret}."))
        else:
            verdict = judge.judge_return(jid, replace(ret, minion=minion), **how).record
            if as_released and verdict.row.extra:
                extra = {key: value for key, value in unpack(verdict.row.extra).items() if key != "run"}
                verdict = verdict._replace(row=verdict.row._replace(extra=pack(extra) if extra else None))
            info = {"tgt": targets, "tgt_type": "list"} if targets else {"schedule": "hourly"}
            records = [judge.job_record(jid, ret.fun, ret.args, **info), verdict]
            records += [entries.note(jid, "targets", "master", {"minions": targets})] if targets else []
        Recorder.of(self.config).record(*records)
        return jid

    def store(self):
        self.ledger.drain(Recorder.of(self.config).journal)
        if self._postgres:
            self._postgres.tick()

    def tick(self):
        """Do all the work of an engine that has just started. Give the names of the events that it fired."""
        self.store()
        if self._engine:
            self._engine.close()
        known, self._engine = len(self.events), HistoryWriter(self.config)
        self._engine._bus.fire = lambda tag, data: self.events.append((tag, data))
        self._engine.tick()
        HealthFile.of(self.config).save({"heartbeat": self.now})
        assert not self._engine._faulty
        return [tag.rpartition("/")[2] for tag, _ in self.events[known:]]

    def runs(self, *rets, minion="web1", **how):
        for ret in rets:
            self.record(minion, ret, **how)
        return self.tick()

    def fleet(self, tgt="*", **question):
        return fleet.fleet(self.config, fleet.FleetQuestion(FleetTarget(tgt), **question))

    def gate(self, fun="state.apply", args=()):
        with Lookup(self.config) as lookup:
            return on_fleet(lookup, self.keys, fun, list(args), GateTerms((), {}, 0))

    def problems(self, *kinds, tgt="*", phases=(), since=None):
        return problems.problems(self.config, FleetTarget(tgt), kinds, phases, since)

    def open(self, kind="failing"):
        return [each for each in self.problems(kind).problems if each.phase != "fixed"]

    def ack(self, problem, seconds=DAY, reason="Known."):
        return problems.ack(self.config, problem, None if seconds is None else self.now + seconds, reason, "ann")

    def history(self, **wanted):
        return history.history(self.config, ResultFilter(**wanted))


@contextlib.contextmanager
def troubled_site(folder):
    """Of 300 minions, 100 share a failure, 40 have one of their own, and 30 are stale since different days."""
    names = [f"web{number:03}" for number in range(299)]
    waivers = {f"waiver-{day}": policy({"id": "x"}, expires=f"2027-03-{day:02}", owner=ODD) for day in range(1, 31)}
    with pytest.MonkeyPatch.context() as patch:
        made = Site(folder, patch, [*names, ODD], {"policies": waivers})
        made.tick()
        for name in names[:30]:
            made.record(name, highstate(passed()), after=DAY * 1.1)
        made.now += DAY
        for number, name in enumerate(names[30:]):
            own = failed(f"disk{number}") if number < 140 else changed()
            made.record(name, highstate(failed(comment=f"{name} has no nginx") if number < 100 else own), after=1)
        made.record(ODD, highstate(failed(ODD, HOSTILE)), after=1)
        made.tick()
        yield made
        made.close()
