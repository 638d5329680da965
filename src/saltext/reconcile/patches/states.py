"""Wraps each step of an orchestration, so that requisites, `retry` and `failhard` act on the verdict."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import salt.utils.args
from salt.state import State

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import report
from saltext.reconcile.minion.synced.state_loader import JudgingLoader
from saltext.reconcile.options import engine_config
from saltext.reconcile.patches import runners


def compile_high_data(
    original: Callable[..., object], engine: State, high: dict[str, object], *args: object, **kwargs: object
) -> object:
    """Salt overwrites a state's `fun` argument with the state's own function, and takes `retry` for itself.

    So these get other names in our states.
    """
    for declaration in high.values():
        arguments = declaration.get("reconcile") if isinstance(declaration, dict) else None
        for argument in arguments if isinstance(arguments, list) else ():
            if isinstance(argument, dict) and "fun" in argument:
                argument["function"] = argument.pop("fun")
            is_rollout = isinstance(argument, dict) and "rollout" in (arguments or ())
            if is_rollout and not isinstance(argument.get("retry", {}), dict):
                argument["retry_on"] = argument.pop("retry")
    return original(engine, high, *args, **kwargs)


def call(
    original: Callable[..., object],
    engine: State,
    low: object,
    chunks: object = None,
    running: object = None,
    retries: int = 1,
) -> object:
    orchestration = runners.current_orchestration()
    if orchestration is None or retries > 1:
        return original(engine, low, chunks, running, retries)
    return orchestration.call(original, engine, low, chunks, running)


def load_states(original: Callable[..., object], engine: State) -> object:
    loaded = original(engine)
    if getattr(engine, "states_loader", None) == "states" and engine_config(engine.opts) is not None:
        engine.states = JudgingLoader(engine, _run_step)
    return loaded


def _run_step(engine: State, low: Mapping[str, object], call: "functools.partial[Any]") -> object:
    """Hand the step to `orchestration/steps.py`. A resume may leave it no minion to run on."""
    try:
        from saltext.reconcile.orchestration import steps

        # Salt passes the function its defaults too, and the step is judged by the arguments that its author wrote.
        names = salt.utils.args.get_function_argspec(call.func).args
        passed = dict(zip(names, call.args, strict=False)) | call.keywords
        given = {key: value for key, value in passed.items() if key in low}
        orchestration, runner = runners.current_orchestration(), runners.current_runner(MasterConfig.of(engine.opts))
    except Exception as error:
        report(engine.opts, "steps", "loading the extension", error)
        return call()
    if orchestration is None:
        return steps.run(engine, low, given, call, runner, {})
    plan, reuse = orchestration.plan_for(low), orchestration.reuse

    def resumed() -> steps.SaltResult:
        nobody_left = plan is not None and plan.rest == []
        with orchestration.running(low):
            state = {"name": low["name"], "result": True, "changes": {}, "comment": ""} if nobody_left else call()
        return reuse.with_earlier_work(low, plan, state) if reuse and plan else state

    state = steps.run(engine, low, given, resumed, runner, plan.minions if plan else {})
    if low.get("parallel"):  # This is a process of its own, and the run may end before it does.
        orchestration.ended(engine, low, state)
    return state
