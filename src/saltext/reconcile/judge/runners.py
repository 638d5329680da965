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
    if is_bare_orchestration(ret):
        (run,) = value.values()
        failed = isinstance(run, list) or any(state["result"] is False for state in (find_states(run) or {}).values())
        value = {"data": value, "outputter": "highstate", "retcode": int(failed)}
        ret = replace(ret, value=value)
    data = value.get("data")
    code = ret.code or whole_number(value.get("retcode", data.get("retcode") if isinstance(data, dict) else None)) or 0
    if orchestration_data(value) is not value:
        return replace(ret, retcode=code, success=code == 0)
    if ret.fun.startswith("runner.reconcile.") and (
        verdict := read_verdict({**value, "reason": value.get("reason") or ""})
    ):
        # The return of one of this extension's runners. `fail_on` may have failed a status that passes.
        ret = replace(ret, relayed=verdict if bool(code) == bool(EXIT_CODES[verdict.status]) else None)
    # Salt takes whatever stands under `data` for state runs, and unsets `success` if it is anything else.
    # For a lookup that holds failed ones, it is the job that failed and not the runner.
    runs = isinstance(data, dict) and any(map(find_states, data.values())) and not ret.fun.startswith("runner.jobs.")
    return replace(ret, retcode=code, success=ret.success if runs or "data" not in value else None)


def is_bare_orchestration(ret: Return) -> bool:
    """These two return the master's id and its states, without the wrapper that `state.orchestrate` adds."""
    bare = ret.fun in ("runner.state.orchestrate_single", "runner.state.orchestrate_high")
    return bare and isinstance(ret.value, dict) and len(ret.value) == 1
