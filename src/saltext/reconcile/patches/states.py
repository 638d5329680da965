"""Wraps each step of an orchestration, so that requisites, `retry` and `failhard` act on the verdict."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import salt.utils.args

from saltext.reconcile.master.faults import report
from saltext.reconcile.minion.synced.state_loader import JudgingLoader
from saltext.reconcile.options import engine_config


def compile_high_data(original: Callable[..., Any], engine: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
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
    original: Callable[..., Any], engine: Any, low: Any, chunks: Any = None, running: Any = None, retries: int = 1
) -> Any:
    from saltext.reconcile.patches.runners import current_orchestration

    orchestration = current_orchestration()
    if orchestration is None or retries > 1:
        return original(engine, low, chunks, running, retries)
    return orchestration.call(original, engine, low, chunks, running)


def load_states(original: Callable[..., Any], engine: Any) -> Any:
    loaded = original(engine)
    if getattr(engine, "states_loader", None) == "states" and engine_config(engine.opts) is not None:
        engine.states = JudgingLoader(engine, _run_step)
    return loaded


def _run_step(engine: Any, low: Mapping[str, Any], call: "functools.partial[object]") -> object:
    try:
        from saltext.reconcile.patches.running_step import run_step

        # Salt passes the function its defaults too, and the step is judged by the arguments that its author wrote.
        names = salt.utils.args.get_function_argspec(call.func).args
        passed = dict(zip(names, call.args, strict=False)) | call.keywords
        given = {key: value for key, value in passed.items() if key in low}
    except Exception as error:
        report(engine.opts, "steps", "loading the extension", error)
        return call()
    return run_step(engine, low, given, call)
