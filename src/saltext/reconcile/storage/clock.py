"""The time by which the ledger is pruned. It follows the master's clock, except through a jump of more than a day."""

import functools
import time

from saltext.reconcile.master.own_files.control import ControlFile

_JUMP_SECONDS = 86_400
# A jump cannot be told from a long shutdown, so this clock catches up, at this many times the speed.
_CATCH_UP = 2
_SAVE_SECONDS = 60


class PruningClock:
    def __init__(self, control: ControlFile) -> None:
        self._control = control
        self._time = control.read().get("pruning_time", 0)
        self._looked, self._next_save = time.monotonic(), 0.0

    @staticmethod
    @functools.cache
    def of(control: ControlFile) -> "PruningClock":
        return PruningClock(control)

    def start(self, newest_job: float | None) -> None:
        """A master that has saved no time yet starts from the ledger's newest job."""
        self._time = self._time or min(newest_job or time.time(), time.time())

    def now(self) -> float:
        wall, looked = time.time(), time.monotonic()
        elapsed, self._looked = looked - self._looked, looked
        if abs(wall - self._time) <= _JUMP_SECONDS + elapsed:
            self._time = wall
        else:  # A clock that is far behind, as after a boot without NTP, must not drag this one back.
            self._time += elapsed * (_CATCH_UP if wall > self._time else 1)
        if looked >= self._next_save:
            self._next_save = looked + _SAVE_SECONDS
            self._control.save({"pruning_time": self._time})
        return min(wall, self._time)


def days_behind(pruning_time: float | None) -> int:
    """Say by how many whole days pruning lags the master's clock."""
    return max(int((time.time() - pruning_time) // _JUMP_SECONDS), 0) if pruning_time else 0
