"""What a master must remember across restarts and a cleared cache, since it decides by it."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from saltext.reconcile.master.own_files.shared_file import SharedFile

_MAX_NAMES = 10


class LostLedger(TypedDict):
    message: str
    at: float


class ControlState(TypedDict, total=False):
    # This master's name, after its former ones. A container that is made anew gets a new name.
    names: list[str]
    # Salt's job cache holds rewritten results from this time on.
    enforced_since: float
    # The path of the ledger that the engine has opened.
    ledger: str | None
    ledger_lost: LostLedger
    # When a record was last lost.
    records_lost: float
    # The time up to which `PruningClock` has followed the master's clock.
    pruning_time: float


class ControlFile(SharedFile[ControlState]):
    def __init__(self, paths: Iterable[Path], health_paths: Iterable[Path] = ()) -> None:
        super().__init__(*paths)
        self._health = SharedFile[dict[str, object]](*health_paths)

    def _latest(self, copies: Iterable[bytes]) -> dict[str, object]:
        """Release 0.2.0 kept this in the health file, which counts until the first write."""
        if (found := super()._latest(copies))["serial"]:
            return found
        return found | {key: value for key, value in self._health.read().items() if key in ControlState.__annotations__}

    def note_start(self, name: str, enforcing: bool) -> None:
        def note(state: ControlState) -> None:
            state["names"] = [*(each for each in state.get("names", ()) if each != name), name][-_MAX_NAMES:]
            if enforcing:
                state.setdefault("enforced_since", time.time())

        self.update(note)

    def names(self, current: str) -> set[str]:
        return {current, *self.read().get("names", ())}
