"""Runs a state on a minion, and corrects its result before the next state starts."""

from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.master.faults import guarded
from saltext.reconcile.patches import parallel_checks
from saltext.reconcile.patches.minion import current_job
from saltext.reconcile.patches.minion_calls import provider_of, watching_module_run


def run_state(engine: Any, low: Mapping[str, Any], call: Callable[[], Any]) -> Any:
    """`call` runs the state's function. If judging it raises, Salt's result stands."""
    job = current_job()
    if job is None:
        return call()
    from saltext.reconcile.judge.calls.commands import whole_number
    from saltext.reconcile.judge.running_states import Finished

    # Each command leaves its exit code here. The state run sets the job's own when it ends.
    context = engine.state_con
    before = context.pop("retcode", 0)
    slots = getattr(engine, "reconcile_slots", ())
    try:
        with watching_module_run(context, active=low.get("state") == "module") as calls:
            result = call()
    finally:
        last_code = whole_number(context.get("retcode")) or 0
        context.setdefault("retcode", before)
    with guarded(engine.opts, "minion", f"judging the state {low.get('__id__')}"):
        if isinstance(result, dict) and "result" in result:
            old_syntax = low.get("state") == "module" and not calls and "ret" in (result.get("changes") or ())
            provider = provider_of(engine.functions.get(low.get("name"))) if old_syntax else None
            check_failed = result["result"] is not False and parallel_checks.check_fails(engine, low)
            dry_run = bool(engine.opts.get("test"))
            return job.judge_state(Finished(low, result, dry_run, last_code, calls, provider, slots, check_failed))
    return result
