"""Answers the questions of the minion side. A master calls this, and so does a host that judges for itself."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from saltext.reconcile.contracts import contract_for
from saltext.reconcile.judge.calls.commands import whole_number
from saltext.reconcile.judge.calls.functions import COMMANDS, OK, read_function
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import MARK, read_mark, with_audit
from saltext.reconcile.judge.module_run import ModuleCall
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import rewrite
from saltext.reconcile.judge.running_states import Finished, judge_finished
from saltext.reconcile.minion import salvage
from saltext.reconcile.minion.terms import may_fail_by_policy, terms_for
from saltext.reconcile.model.returns import Observed, Return, read_arguments
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import brief

# It is a mapping that `synced/job.py` has sent.
Question = Mapping[str, Any]


def answer(question: Question, job: Return, book: Rulebook, run_context: RunContext) -> object:
    """`job` names the minion. Nothing of a question is stored. A malformed one raises an exception."""
    observed = Observed.from_report(question.get("seen"), int(question["series"]))
    job = replace(job, fun=brief(question["fun"]), args=question["args"], observed=observed)
    match question["about"]:
        case "terms":
            return terms_for(Result(job.minion, job.fun, read_arguments(job.args).texts(), None, OK), book)
        case "values":
            return [at for at, call in enumerate(question["calls"]) if _needs_the_value(call, job, book)]
        case "state":
            return _judge_state(_read_state(question), job, book, run_context)
        case "return":
            seen = replace(job, value=question["value"], retcode=question["retcode"], minion_side=True)
            new = rewrite(seen, judge(seen, book, run_context))
            return {"retcode": new.retcode, **({} if new.value is seen.value else {"return": new.value})}
        case "interrupted":
            return salvage.interrupted_run(job.fun, question["message"], question["applied"])
        case "unsendable":
            return salvage.unsendable(brief(question["of"]), question["value"], question["offenders"])
    raise ValueError(f"the minion asked about {brief(question['about'], 40)!r}")


def _needs_the_value(call: Question, job: Return, book: Rulebook) -> bool:
    """Whether the value of a call that shows no failure could still fail it."""
    fun, arguments = brief(call["fun"]), read_arguments(call["args"])
    if (contract := book.contracts.get(fun) or contract_for(fun)) and (contract.can_fail or contract.relay):
        return True
    if fun in COMMANDS and ("script" in fun or "timeout" in arguments.keywords):
        return True
    return may_fail_by_policy(read_function(Return(job.minion, fun, call["args"], ""), arguments), book)


def _read_state(question: Question) -> Finished:
    # Salt has yet to time the state, and a short time rules out a timeout.
    result = {"duration": question.get("duration"), **question["result"]}

    def read_call(call: Question) -> ModuleCall:
        value = result["changes"][call["kept"]] if "kept" in call else call["value"]
        observed = Observed.from_report(call.get("seen"), int(question["series"]))
        code = whole_number(call["code"]) or 0
        return ModuleCall(brief(call["fun"]), call["args"], value, code, observed.provider, observed)

    return Finished(
        question["low"],
        result,
        bool(question["dry_run"]),
        whole_number(question.get("code")) or 0,
        [read_call(each) for each in question.get("calls", ())],
        question.get("provider"),
        [read_call(each) for each in question.get("slots", ())],
        question.get("check"),
    )


def _judge_state(state: Finished, job: Return, book: Rulebook, run_context: RunContext) -> dict[str, object]:
    """The keys of the state's result to replace."""
    result = judge_finished(state, job, book, run_context)
    if book.trial:
        # The return will not show the state's calls, so the result carries what an audited built-in rule found.
        tried = judge_finished(state, job, book.trial, run_context)
        verdict = read_mark(tried) if MARK in tried else None
        if verdict and verdict.passed == (result["result"] is False) and (verdict.policy or "").startswith("builtin:"):
            result = with_audit(result, verdict)
    return {key: value for key, value in result.items() if key not in state.result or value is not state.result[key]}
