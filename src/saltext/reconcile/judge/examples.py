"""Runs the `examples` of a policy, a preset or a built-in rule."""

from collections.abc import Mapping
from typing import Any

from saltext.reconcile.declarations.tree import plain_tree
from saltext.reconcile.judge.calls.functions import read_function
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.restarts import judge_restart, restart_policies
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.step_returns import DeclaredStep, judge_member
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.policy.rules import STEP_KEYS

_TEXT_RETURNS = ("cmd.run", "cmd.shell", "cmd.run_stdout", "cmd.run_stderr")


def try_example(example: Mapping[str, Any], book: Rulebook, today: str) -> Verdict:
    """The verdict on the return that `example` describes."""
    run_context = RunContext(today, plain_tree)
    restarted = example.get("restarted_after")
    state = example.get("state", "cmd.run" if restarted is None else "salt.function")
    state_id = example.get("id", "example")
    name = example.get("name", example.get("command", state_id))
    if restarted is not None:
        return _silent_minion(example, DeclaredStep(state, state_id, name, example.get("sls")), book, today)
    if not any(key in example for key in STEP_KEYS):
        return judge(_function_return(example), book, run_context).verdict
    if state.startswith("salt."):
        member = judge_member(
            DeclaredStep(state, state_id, name, example.get("sls")), _function_return(example), book, run_context
        )
        return dict(member.rescues).get(example.get("rescued_by", ""), member.verdict)

    retcode, output = example.get("retcode", 0), example.get("output", "")
    changes = {"retcode": retcode, "stdout": output, "stderr": ""} if state.startswith("cmd.") else {}
    result = {"result": retcode == 0, "changes": changes, "comment": "" if changes else output}
    if isinstance(example.get("return"), dict):
        result.update(example["return"])
    module, _, function = state.partition(".")
    states = {
        f"{module}_|-{state_id}_|-{name}_|-{function}": {**result, "__sls__": example.get("sls"), "__run_num__": 0}
    }
    if rescuer := example.get("rescued_by"):
        states[f"test_|-{rescuer}_|-{rescuer}_|-nop"] = {"result": True, "changes": {}, "__run_num__": 1}
    code = 2 if result["result"] is False else 0
    ret = Return(
        example.get("minion", "minion"), example.get("fun", "state.apply"), example.get("args", []), states, code
    )
    return judge(ret, book, run_context).verdict


def _silent_minion(example: Mapping[str, Any], step: DeclaredStep, book: Rulebook, today: str) -> Verdict:
    """Its step has `failed` unless a policy passes it."""
    ret, silence = _function_return(example), Verdict("offline")
    job = step.around(read_function(ret, read_arguments(ret.args)))
    policies = restart_policies(job, ret.minion, silence, book, today)
    verdict = judge_restart(silence, policies, example["restarted_after"])
    return verdict if verdict.passed else verdict._replace(status="failed")


def _function_return(example: Mapping[str, Any]) -> Return:
    fun = example.get("fun", "cmd.run_all")
    retcode, output = example.get("retcode", 0), example.get("output", "")
    if "return" in example:
        value = example["return"]
    elif fun.startswith("cmd.") and fun not in _TEXT_RETURNS:
        value = retcode if fun.endswith("retcode") else {"retcode": retcode, "stdout": output, "stderr": ""}
    else:
        value = output
    args = list(example.get("args", []))
    if "command" in example:
        # As a keyword, since Salt would take a line that starts with an assignment for one.
        args.append({"source" if "script" in fun else "cmd": example["command"], "__kwarg__": True})
    return Return(example.get("minion", "minion"), fun, args, value, retcode)
