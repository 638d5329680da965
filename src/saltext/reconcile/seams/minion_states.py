"""Runs a state on a minion, and corrects its result before the next state starts."""

from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.seams.minion import current_job
from saltext.reconcile.seams.wrapping import guarded
from saltext.reconcile.verdicts.commands import whole_number
from saltext.reconcile.verdicts.inline import Finished


def run_state(engine: Any, low: Mapping[str, Any], call: Callable[[], Any]) -> Any:
    """`call` runs the state's function. Any fault of ours leaves its result as it is."""
    job = current_job()
    if job is None:
        return call()
    # Each command leaves its exit code here. The state run sets the job's own when it ends.
    context = engine.state_con
    before = context.pop("retcode", 0)
    try:
        result = call()
    finally:
        last_code = whole_number(context.get("retcode")) or 0
        context.setdefault("retcode", before)
    with guarded(engine.opts, "minion", f"judging the state {low.get('__id__')}"):
        if isinstance(result, dict) and "result" in result:
            return job.judge_state(Finished(low, result, bool(engine.opts.get("test")), last_code))
    return result
