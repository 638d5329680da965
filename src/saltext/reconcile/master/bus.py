"""Fires events. Each thread needs an instance of its own."""

import functools
from typing import Any

import salt.client
import salt.utils.event
import salt.utils.jid

from saltext.reconcile.master.config import MasterConfig


class Bus:
    def __init__(self, config: MasterConfig) -> None:
        self._opts = dict(config.opts)

    @functools.cached_property
    def _event(self) -> Any:
        return salt.utils.event.get_master_event(self._opts, self._opts["sock_dir"], listen=False)

    def fire(self, tag: str, data: dict[str, object]) -> None:
        try:
            if not self._event.fire_event(data, tag):
                raise ConnectionError("the master's event bus does not answer")
        except Exception:
            del self._event
            raise
