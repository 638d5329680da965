"""Gives a runner's or a wheel call's return the shape of a minion's."""

from dataclasses import replace

from saltext.reconcile.judge.calls.commands import whole_number
from saltext.reconcile.judge.marks import read_verdict
from saltext.reconcile.judge.state_runs.states import find_states, orchestration_data
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import EXIT_CODES


def as_runner_return(ret: Return) -> Return:
    """`ret` with the retcode that `salt-run` would exit with, and a `success` that agrees with it."""
    value = ret.value
    if isinstance(value, str) and value.startswith("Exception occurred in "):
        return replace(ret, retcode=1, success=False)
    if not isinstance(value, dict):
        return ret
    ret = _wrapped(ret) if is_bare_orchestration(ret) else ret
    value, data = ret.value, ret.value.get("data")
    code = ret.code or whole_number(value.get("retcode", data.get("retcode") if isinstance(data, dict) else None)) or 0
    if orchestration_data(value) is not value:
        return replace(ret, retcode=code, success=code == 0)
    if ret.fun.startswith("runner.reconcile."):
        ret = _with_its_own_verdict(ret, code)
    return replace(ret, retcode=code, success=ret.success if _keeps_success(ret) else None)


def _wrapped(ret: Return) -> Return:
    (run,) = ret.value.values()
    failed = isinstance(run, list) or any(state["result"] is False for state in (find_states(run) or {}).values())
    return replace(ret, value={"data": ret.value, "outputter": "highstate", "retcode": int(failed)})


def _with_its_own_verdict(ret: Return, code: int) -> Return:
    """For one of this extension's runners. Its `fail_on` may have failed a status that passes."""
    verdict = read_verdict({**ret.value, "reason": ret.value.get("reason") or ""})
    return replace(ret, relayed=verdict if bool(code) == bool(EXIT_CODES[verdict.status]) else None) if verdict else ret


def _keeps_success(ret: Return) -> bool:
    """Salt takes whatever stands under `data` for state runs, and unsets `success` if it is anything else.

    For a lookup that holds failed ones, it is the job that failed and not the runner.
    """
    data = ret.value.get("data")
    runs = isinstance(data, dict) and any(map(find_states, data.values())) and not ret.fun.startswith("runner.jobs.")
    return runs or "data" not in ret.value


def is_bare_orchestration(ret: Return) -> bool:
    """These two return the master's id and its states, without the wrapper that `state.orchestrate` adds."""
    bare = ret.fun in ("runner.state.orchestrate_single", "runner.state.orchestrate_high")
    return bare and isinstance(ret.value, dict) and len(ret.value) == 1
