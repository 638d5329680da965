"""Runs a state on a minion, and corrects its result before the next state starts."""

import contextvars
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from saltext.reconcile.master.faults import guarded
from saltext.reconcile.patches.minion import current_job

if TYPE_CHECKING:
    from saltext.reconcile.judge.module_run import ModuleCall

# While a `module.run` state is between its calls: Salt's context, and the calls so far.
_CALLS: contextvars.ContextVar[tuple[Any, list["ModuleCall"]] | None] = contextvars.ContextVar("calls", default=None)


def run_state(engine: Any, low: Mapping[str, Any], call: Callable[[], Any]) -> Any:
    """`call` runs the state's function. Any fault of ours leaves its result as it is."""
    job = current_job()
    if job is None:
        return call()
    from saltext.reconcile.judge.commands import whole_number
    from saltext.reconcile.judge.running_states import Finished

    # Each command leaves its exit code here. The state run sets the job's own when it ends.
    context = engine.state_con
    before = context.pop("retcode", 0)
    calls: list[ModuleCall] = []
    token = _CALLS.set((context, calls) if low.get("state") == "module" else None)
    try:
        result = call()
    finally:
        _CALLS.reset(token)
        last_code = whole_number(context.get("retcode")) or 0
        context.setdefault("retcode", before)
    with guarded(engine.opts, "minion", f"judging the state {low.get('__id__')}"):
        if isinstance(result, dict) and "result" in result:
            return job.judge_state(Finished(low, result, bool(engine.opts.get("test")), last_code, calls))
    return result


def call_function(original: Callable[..., Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`module.run` keeps no call's exit code, and drops each return that it takes for a failure."""
    if (watch := _CALLS.get()) is None:
        return original(function, *args, **kwargs)
    from saltext.reconcile.judge.commands import whole_number
    from saltext.reconcile.judge.module_run import ModuleCall

    context, calls = watch
    context.pop("retcode", None)
    token = _CALLS.set(None)
    try:
        value = original(function, *args, **kwargs)
    finally:
        _CALLS.reset(token)
    code = whole_number(context.get("retcode")) or 0
    calls.append(ModuleCall(getattr(function, "name", ""), [*args, kwargs], value, code))
    return value
