"""Wraps each state function, so that requisites, `retry` and `failhard` act on the verdict.

The wrapper stands between Salt's state engine and its loader of states. Wrapping `State.call` would be too late:
`retry` and `parallel` happen inside it.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import salt.utils.args

from saltext.reconcile.master.faults import report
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
    if getattr(engine, "states_loader", None) == "states":
        engine.states = _JudgingLoader(engine, engine.states)
    return loaded


def _given(function: Any, low: Mapping[str, Any], args: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Pick out the arguments that the state's author wrote. Salt passes the function its defaults too."""
    passed = dict(zip(salt.utils.args.get_function_argspec(function).args, args, strict=False)) | dict(kwargs)
    return {key: value for key, value in passed.items() if key in low}


class _JudgingLoader:
    """Acts as Salt's loader of states, but wraps the function of the state that is being run."""

    def __init__(self, engine: Any, loader: Any) -> None:
        self.__dict__.update(_engine=engine, _loader=loader)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_loader"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._loader, name, value)

    def __contains__(self, name: str) -> bool:
        return name in self._loader

    def __iter__(self) -> Any:
        return iter(self._loader)

    def __len__(self) -> int:
        return len(self._loader)

    def __bool__(self) -> bool:
        return bool(self._loader)

    def __setitem__(self, name: str, value: Any) -> None:
        self._loader[name] = value

    def __getitem__(self, name: str) -> Any:
        function = self._loader[name]
        # Salt sets `__low__` just before it calls a state's function.
        low = self._loader.inject_globals.get("__low__")
        if not low or name != f"{low.get('state')}.{low.get('fun')}" or low.get("__prereq__"):
            return function
        engine = self._engine

        @functools.wraps(function)
        def judged(*args: Any, **kwargs: Any) -> Any:
            call = functools.partial(function, *args, **kwargs)
            try:
                if engine_config(engine.opts) is not None:
                    from saltext.reconcile.patches.running_step import run_step

                    run = functools.partial(run_step, engine, low, _given(function, low, args, kwargs))
                else:
                    from saltext.reconcile.patches.minion_states import run_state

                    run = functools.partial(run_state, engine, low)
            except Exception as error:
                report(engine.opts, "steps", "loading the extension", error)
                return call()
            return run(call)

        return judged
