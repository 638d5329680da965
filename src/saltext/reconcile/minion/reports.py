"""The master's end of what the minion side sends: its questions, and the report beside each return."""

import time
from collections.abc import Mapping
from typing import Any

from saltext.reconcile.judge.marks import MARK
from saltext.reconcile.master import ext_pillars, resources, syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.minion import bundle, holders
from saltext.reconcile.minion.synced.process import GRAIN
from saltext.reconcile.model.returns import MINION_REPORT, Return
from saltext.reconcile.redaction import quote

# The package of release 0.2.0 and before asks for the policies, and without an answer goes by its own pillar.
TURN_OFF = {"file_roots": {}, "reconcile": {"mode": "audit", "refused": None}}
_OUT_OF_DATE = "its minion side is not of this master's release. Run saltutil.sync_all on it, or upgrade its package"
_NOT_LOADED = "it has not loaded the minion side. Run saltutil.sync_all on it, and see its log if that does not help"
_RUN_STATES = frozenset(f"state.{name}" for name in ("apply", "highstate", "sls", "sls_id", "top", "test"))


def reply(config: MasterConfig, minion: str, question: Mapping[str, Any]) -> object:
    """None tells the minion side to change nothing."""
    if question.get("release") != bundle.release() or not _is_on(config, minion, question):
        return None
    if question["about"] == "record":
        return holders.record_kept_since(config, minion, question["ids"])
    from saltext.reconcile.minion.answers import answer
    from saltext.reconcile.minion.audits import audit_answer

    judge = MasterJudge.of(config)
    book, trial = judge.rulebooks(minion, judge.occasion(time.time() - question["age"]))
    if not config.enforcing:
        return trial and audit_answer(question, Return(minion, None), trial, judge.run_context())
    if question["about"] == "return":
        job = ext_pillars.with_failures(config, Return(minion, question["fun"], value=question["value"]), None)
        if job.observed:
            question = {**question, "seen": {**question["seen"], "failed_pillars": job.observed.failed_pillars}}
    return answer(question, Return(minion, None), book, judge.run_context())


def take(config: MasterConfig, load: dict[str, Any]) -> None:
    """Leave in the return that a minion has sent only that part of its report which is to be believed."""
    minion, report = load["id"], load.pop(MINION_REPORT, None)
    if isinstance(report, dict) and _is_on(config, minion, report):
        holders.note(config, minion, report)
        if report.get("release") != bundle.release():
            report = {"problem": _OUT_OF_DATE}
        load[MINION_REPORT] = {key: report[key] for key in ("problem", "seen") if report.get(key)}
        match report:
            case {"seen": {"errors": dict(errors)}}:  # The report goes on to the event bus.
                errors.update({fun: quote(error) for fun, error in errors.items()})
    elif _is_whole_run(load) and holders.is_targeted(config, minion) and not resources.managers_of(config, minion):
        holders.note(config, minion, {})
        load[MINION_REPORT] = {"problem": _NOT_LOADED}


def pass_up(config: MasterConfig, load: dict[str, object]) -> None:
    """The arguments are the only thing that a syndic passes up besides the result, so a run's report goes in them."""
    report, args = load.get(MINION_REPORT), load.get("fun_args")
    is_of_a_run = report is not None and (report or _is_whole_run(load))
    if is_of_a_run and isinstance(args, list) and syndics.is_under_syndic(config.opts):
        load["fun_args"] = [*args, {MARK: {MINION_REPORT: report}}]


def take_relayed(config: MasterConfig, load: dict[str, object]) -> None:
    """Put back what `pass_up` did on the master below."""
    load.pop(MINION_REPORT, None)
    match load.get("fun_args"):
        case [*args, {"__reconcile__": {"minion_side": dict(report)}}]:
            load.update({"fun_args": args, MINION_REPORT: report})


def will_report(config: MasterConfig, minion: object) -> bool:
    """Whether the minion will tell what its run was made of, so that the master need not read its files."""
    return config.options.minion_side is not None and isinstance(minion, str) and holders.has_it(config, minion)


def take_grains(config: MasterConfig, minion: str, grains: object, pillar: object) -> None:
    """A minion sends its grains when it asks for its pillar, which it does after each sync."""
    if config.options.minion_side is not None and isinstance(grains, dict):
        if config.options.minion_side != "*":
            holders.match_again(config, minion, grains, pillar)
        holders.note_grains(config, minion, grains.get(GRAIN))


def _is_on(config: MasterConfig, minion: str, said: Mapping[str, object]) -> bool:
    return bool(said.get("configured")) or holders.is_targeted(config, minion)


def _is_whole_run(load: Mapping[str, object]) -> bool:
    """Any other job may be the very one that syncs the code."""
    return isinstance(load.get("fun"), str) and load["fun"] in _RUN_STATES
