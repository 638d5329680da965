"""Judges each return as it reaches the master. Every return passes `store_job` before Salt publishes or caches it."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import salt.utils.verify
from salt.utils.event import MasterEvent

from saltext.reconcile.judge.marks import MARK, read_verdict
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import RELAYED, RETURNED, RETURNED_TO_TOP, JobRecord, Note, Record, VerdictRecord
from saltext.reconcile.master import dry_highstates, judging, syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded, report
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.minion import reports
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.targets import UNKNOWN_SYNDIC, minion_id
from saltext.reconcile.patches.daemon import salt_metrics
from saltext.reconcile.policy.rulebook import NO_RULES
from saltext.reconcile.probes import probes
from saltext.reconcile.storage import nocache
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief

_SIGNALS = (
    "saltutil.kill_job",
    "saltutil.term_job",
    "saltutil.signal_job",
    "saltutil.kill_all_jobs",
    "saltutil.term_all_jobs",
)
_SIGNALLED = re.compile(r"Signal (9|15|2|3) sent to job (\S{1,60}) at pid")
_LOCAL_JID = "req"
# Salt drops a return whose id could lead out of a folder. Its test resolves paths, and these ids need none.
_PLAIN_ID = re.compile(r"\w[\w.-]{0,200}").fullmatch
# An async worker of 3008 takes returns in several threads, and the caches of rules and SLS files are made for one.
# Each process has its own lock, since a fork may copy one that is held.
_JUDGING: dict[int, threading.Lock] = {}


def judging_lock() -> threading.Lock:
    return _JUDGING.setdefault(os.getpid(), threading.Lock())


def store_job(
    original: Callable[..., object],
    opts: Mapping[str, object],
    load: Any,
    event: MasterEvent | None = None,
    mminion: object = None,
) -> object:
    # If Salt cached the answer to a probe, it would list the probe as a job.
    is_probe = isinstance(load, dict) and probes.is_ours(load.get("jid"), load.get("fun"), load.get("metadata"))
    for_salt = {**opts, "job_cache": False} if is_probe else opts
    # Without an event bus it is a runner's return, which `runners.py` judges, or a cluster peer's copy.
    if event is None:
        return original(for_salt, load, event, mminion)
    unnamed: list[Record] = []
    try:
        config = MasterConfig.of(opts)
        with judging_lock():
            unnamed = _receive(config, load)
        if not is_probe:
            salt_metrics.count_return(load)
    except Exception as error:
        report(opts, "returns", "taking in a return", error)
    return original(for_salt, load, _RecordingBus(event, opts, unnamed) if unnamed else event, mminion)


class _RecordingBus:
    """Salt's event bus, for a return that has no jid until just before it is published."""

    def __init__(self, event: MasterEvent, opts: Mapping[str, object], records: list[Record]) -> None:
        self._event, self._opts, self._records = event, opts, records

    def __getattr__(self, name: str) -> object:
        return getattr(self._event, name)

    def fire_event(self, load: Mapping[str, str], *args: object, **kwargs: object) -> object:
        with guarded(self._opts, "returns", "recording a return"):
            Recorder.of(MasterConfig.of(self._opts)).record(*(_named(record, load["jid"]) for record in self._records))
        return self._event.fire_event(load, *args, **kwargs)


def _receive(config: MasterConfig, load: dict[str, Any]) -> list[Record]:
    """Rewrite `load` and record it. Returns the records that must wait for Salt to give the job a jid."""
    syndic, manager = syndics.pop_sender(load), syndics.pop_manager(load)
    if "reconcile" in load:
        load["minion_reconcile"] = load.pop("reconcile")
    if not ("return" in load and isinstance(load.get("jid"), str) and isinstance(load.get("id"), str)):
        return []
    jid, fun = brief(load["jid"], 100), load.get("fun")
    if syndic is not None and not syndics.is_believed(config, syndic):
        _record_unbelieved(config, load, syndic)
    elif manager is not None and not syndics.speaks_for_resource(config, manager, load["id"]):
        _record_unbelieved(config, load, manager)
    elif probes.is_probe(jid, fun) or probes.is_ours(jid, fun, load.get("metadata")):
        if answers := probes.read_answer(load):
            Recorder.of(config).record(*answers)
    elif _PLAIN_ID(load["id"]) or salt.utils.verify.valid_id(config.opts, load["id"]):
        records = _take_return(config, jid, load, relayed=syndic is not None)
        if jid == _LOCAL_JID:
            return records
        if jid != "nocache":
            Recorder.of(config).record(*records)
    return []


def _take_return(config: MasterConfig, jid: str, load: dict[str, object], *, relayed: bool) -> list[Record]:
    """Rewrite the return of a job, and give its records."""
    if syndics.is_under_syndic(config.opts) and not relayed and isinstance(args := load.get("fun_args"), list):
        while args and isinstance(args[-1], dict) and MARK in args[-1]:
            args.pop()  # A minion must not speak for this master.
    with guarded(config.opts, "minion side", f"reading the report of {brief(load['id'])}"):
        (reports.take_relayed if relayed else reports.take)(config, load)

    raw_retcode, ret = _read_relayed(load) if relayed else (None, Return.from_load(load))
    phase = RELAYED if relayed else _own_phase(config, ret.minion)
    try:
        records: list[Record] = [_correct(config, jid, load, ret, phase, raw_retcode)]
    except Exception as error:
        report(config.opts, "evaluator", f"judging the return of {brief(ret.minion)} for job {jid}", error)
        records = [entries.unjudged_record(jid, ret, type(error).__name__)]
    reports.pass_up(config, load)

    if (fun := load.get("fun")) in _SIGNALS:
        records += [
            entries.note(killed, "killed", ret.minion, f"{fun} sent it signal {number}, for {brief(load.get('user'))}")
            for number, killed in _SIGNALLED.findall(brief(ret.value, 20_000))
        ]
    if jid == _LOCAL_JID or ret.scheduled:
        schedule = brief(load["schedule"]) if ret.scheduled else None
        records.append(MasterJudge.of(config).job_record(jid, fun, ret.args, schedule=schedule))
    return records


def _own_phase(config: MasterConfig, minion: str) -> int:
    """The rank of a return that the minion sent itself. On a master of masters it outranks any from below."""
    if not config.opts.get("order_masters"):
        return RETURNED
    syndics.note_minion(config, minion)
    return RETURNED if syndics.is_under_syndic(config.opts) else RETURNED_TO_TOP


def _correct(
    config: MasterConfig, jid: str, load: dict[str, object], ret: Return, phase: int, raw_retcode: int | None
) -> VerdictRecord:
    """Judge the return, and write the verdict into `load`. A master below may have passed up a `raw_retcode`."""
    outcome = MasterJudge.of(config).judge_return(jid, ret, phase=phase)
    if raw_retcode is not None:
        row = outcome.record.row._replace(raw_retcode=raw_retcode)
        outcome = outcome._replace(raw=replace(ret, retcode=raw_retcode), record=outcome.record._replace(row=row))
    record = dry_highstates.with_flag(config, ret, outcome.record)
    has_output = record.body or record.row.reason or record.row.extra
    if has_output and (load.get("nocache") if jid == _LOCAL_JID else nocache.is_marked(config, jid)):
        record = entries.without_output(record)
    if outcome.new is not ret:
        _write_back(config, load, outcome)
    return record


def _record_unbelieved(config: MasterConfig, load: dict[str, object], sender: str) -> None:
    """Salt stores and publishes the return as it came. The ledger only notes that it did."""
    load[UNKNOWN_SYNDIC] = sender
    if not probes.is_probe(load["jid"], load.get("fun")):
        ret = Return.from_load(load)
        status = judge(ret, NO_RULES, MasterJudge.of(config).run_context()).verdict.status
        body = [minion_id(ret.minion), sender, status]
        Recorder.of(config).record(entries.note(brief(load["jid"], 100), "unknown syndic", " ".join(body), body))


def _write_back(config: MasterConfig, load: dict[str, Any], outcome: judging.Outcome) -> None:
    new = outcome.new
    changes = {"return": new.value, "retcode": new.retcode}
    if new.success is not None:
        changes["success"] = new.success
    if outcome.judgement.ruled:
        changes["reconcile"] = outcome.summary()
        if syndics.is_under_syndic(config.opts) and isinstance(load.get("fun_args"), list):
            # The arguments are the only thing that a syndic passes up besides the result.
            mark = {**outcome.judgement.verdict._asdict(), "raw_retcode": outcome.record.row.raw_retcode}
            changes["fun_args"] = [*load["fun_args"], {MARK: mark}]
    load.update(changes)


def _read_relayed(load: dict[str, Any]) -> tuple[int | None, Return]:
    """Give a return from below, and its first retcode if the master there rewrote it. It has lost `out` on the way."""
    args = load.get("fun_args")
    mark = args[-1].get(MARK) if isinstance(args, list) and args and isinstance(args[-1], dict) else None
    verdict = read_verdict(mark)
    if verdict and args and mark:
        load["fun_args"] = args[:-1]
    ret = Return.from_load(load)
    # With a retcode of 1, the value may be Salt's message about an exception.
    ret = replace(ret, relayed=verdict, out="nested" if ret.code == 1 else ret.out)
    raw_retcode = mark.get("raw_retcode") if verdict and mark else None
    return (raw_retcode if type(raw_retcode) is int and abs(raw_retcode) < 2**63 else None), ret


def _named(record: Record, jid: str) -> Record:
    if isinstance(record, VerdictRecord):
        return record._replace(row=record.row._replace(jid=jid))
    return record._replace(jid=jid) if isinstance(record, (JobRecord, Note)) and record.jid == _LOCAL_JID else record
