"""Sees the execution functions that a state calls on a minion, in `module.run` and in slots, with their exit codes."""

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from saltext.reconcile.patches.minion import current_job

if TYPE_CHECKING:
    from saltext.reconcile.judge.module_run import ModuleCall

# While a `module.run` state is between its calls: Salt's context, and the calls so far.
_CALLS: contextvars.ContextVar[tuple[Any, list["ModuleCall"]] | None] = contextvars.ContextVar("calls", default=None)
_SLOT = "__slot__:"
_READS_RETCODE = re.compile(r"\)\s*\.retcode\b")


@contextlib.contextmanager
def watching_module_run(context: Any, active: bool) -> Iterator[list["ModuleCall"]]:
    calls: list[ModuleCall] = []
    token = _CALLS.set((context, calls) if active else None)
    try:
        yield calls
    finally:
        _CALLS.reset(token)


def call_function(original: Callable[..., Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`module.run` keeps no call's exit code, and drops each return that it takes for a failure."""
    if (watch := _CALLS.get()) is None:
        return original(function, *args, **kwargs)
    context, calls = watch
    with watching_module_run(context, active=False):
        calls.append(_observe(context, function, [*args, kwargs], lambda: original(function, *args, **kwargs)))
    return calls[-1].value


def provider_of(function: object) -> str:
    """The name of the source file that a loaded function comes from."""
    return str(getattr(function, "__module__", "")).rpartition(".")[2]


def _observe(context: Any, function: Any, args: Sequence[Any], call: Callable[[], Any]) -> "ModuleCall":
    from saltext.reconcile.judge.calls.commands import whole_number
    from saltext.reconcile.judge.module_run import ModuleCall

    context.pop("retcode", None)
    value = call()
    code = whole_number(context.get("retcode")) or 0
    return ModuleCall(getattr(function, "name", ""), args, value, code, provider_of(function))


class _SlotFunctions:
    """Stands in for the loader of execution functions while Salt fills a state's slots."""

    def __init__(self, functions: Any, context: Any) -> None:
        self._functions, self._context = functions, context
        self.calls: list[ModuleCall] = []

    def __contains__(self, name: str) -> bool:
        if name in self._functions:
            return True
        from saltext.reconcile.judge.module_run import ModuleCall

        # Salt gives the state the slot's own text. This is what a job of that function would return.
        self.calls.append(ModuleCall(name, (), f"'{name}' is not available.", 254))
        return False

    def __getitem__(self, name: str) -> Callable[..., Any]:
        function = self._functions[name]

        def call(*args: Any, **kwargs: Any) -> Any:
            seen = _observe(self._context, function, [*args, kwargs], lambda: function(*args, **kwargs))
            self.calls.append(seen._replace(fun=name))
            return seen.value

        return call


def format_slots(original: Callable[..., object], engine: Any, cdata: Mapping[str, Any]) -> object:
    """Salt fills the slots just before it calls the state. It also fills those of `unless`, which have no `full`."""
    engine.reconcile_slots = ()
    if "full" not in cdata or current_job() is None:
        return original(engine, cdata)
    slots = list(_slots([cdata["args"], cdata["kwargs"]], depth=5))
    if not slots:
        return original(engine, cdata)
    functions = engine.functions
    engine.functions = watched = _SlotFunctions(functions, engine.state_con)
    try:
        return original(engine, cdata)
    finally:
        engine.functions = functions
        # A slot that ends in `.retcode` asks for the exit code, so that function's failure is its answer.
        asking = [slot for slot in slots if _READS_RETCODE.search(slot)]
        engine.reconcile_slots = [each for each in watched.calls if not any(f":{each.fun}(" in s for s in asking)]


def _slots(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        if value.startswith(_SLOT):
            yield value
    elif depth and isinstance(value, (list, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _slots(each, depth - 1)
