"""Every event of a master's bus, kept in order, across restarts."""

import contextlib
import fnmatch
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from lab.scripts import Script
from lab.waiting import PATIENCE

Where = Callable[[Any], object]


class Event(NamedTuple):
    tag: str
    data: Any


class Events:
    def __init__(self) -> None:
        self._seen: list[Event] = []
        self._arrival = threading.Condition()

    def follow(self, tap: Script) -> None:
        """Record what a tap sends, until it is closed. Returns once it listens."""
        tap.read()
        threading.Thread(target=self._record, args=(tap,), daemon=True).start()

    def _record(self, tap: Script) -> None:
        with contextlib.suppress(EOFError):
            while True:
                if event := tap.read():
                    with self._arrival:
                        self._seen.append(Event(*event))
                        self._arrival.notify_all()

    def mark(self) -> int:
        """The present moment, to pass as `since`."""
        return len(self._seen)

    def matching(self, tag: str = "*", where: Where | None = None, *, since: int = 0) -> list[Event]:
        """The events so far whose tag fits the glob and whose data passes `where`."""
        return _select(self._seen[since:], tag, where)

    def wait(self, tag: str, where: Where | None = None, *, since: int = 0, timeout: float = PATIENCE) -> Event:
        """The first such event, past or to come."""
        deadline = time.monotonic() + timeout
        while True:
            fresh = self._seen[since:]
            if found := _select(fresh, tag, where):
                return found[0]
            since += len(fresh)
            with self._arrival:
                left = deadline - time.monotonic()
                if left <= 0:
                    last = [event.tag for event in self._seen[-8:]]
                    raise TimeoutError(f"No event {tag} came in {timeout:g} seconds. The last were {last}.")
                if len(self._seen) <= since:
                    self._arrival.wait(left)


def _select(events: list[Event], tag: str, where: Where | None) -> list[Event]:
    return [each for each in events if fnmatch.fnmatchcase(each.tag, tag) and (where is None or where(each.data))]
