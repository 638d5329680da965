"""Runs the engine's tasks. Each has a thread of its own, so that one that hangs holds up no other."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.storage.recorder import Recorder

_POLL_SECONDS = 0.2
# A journal that has not grown for this long is looked at less often.
_QUIET_SECONDS, _QUIET_POLL_SECONDS = 30, 0.5
# After the journal has grown, tasks stay awake this long, so that its records can pass through all of them.
_AWAKE_SECONDS = 2


class Task(NamedTuple):
    # This does some of the work, and may return True to say that more is waiting.
    tick: Callable[[], object]
    # The seconds between the end of one tick and the start of the next.
    rest: float
    # With no work waiting, it sleeps this much longer, unless a record is written to the journal.
    sleep: float = 0


def run_forever(config: MasterConfig, tasks: Mapping[str, Task]) -> NoReturn:
    """An idle master pays only for this thread's look at the journal."""
    awake = threading.Event()
    for name, task in tasks.items():
        threading.Thread(target=_repeat, args=(config, name, task, awake), name=name, daemon=True).start()
    journal, sizes, grew = Recorder.of(config).journal, dict[str, int](), time.monotonic()
    while True:
        with contextlib.suppress(OSError):  # The ledger writer reports a journal that can't be read.
            before, sizes = sizes, journal.sizes()
            if sizes.items() - before.items():
                grew = time.monotonic()
        if time.monotonic() < grew + _AWAKE_SECONDS:
            awake.set()
        else:
            awake.clear()
        time.sleep(_POLL_SECONDS if time.monotonic() < grew + _QUIET_SECONDS else _QUIET_POLL_SECONDS)


def _repeat(config: MasterConfig, name: str, task: Task, awake: threading.Event) -> NoReturn:
    while True:
        more = None
        with guarded(config.opts, name, f"running the engine's {name}"):
            more = task.tick()
        if more or awake.is_set() or not task.sleep:
            time.sleep(task.rest)
        else:
            awake.wait(task.rest + task.sleep)
