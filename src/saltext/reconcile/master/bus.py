"""Fires events and publishes probes. Each thread needs an instance of its own."""

import functools
from typing import Any

import salt.client
import salt.utils.event
import salt.utils.jid

from saltext.reconcile.master import event_socket, probes
from saltext.reconcile.master.config import MasterConfig


class Bus:
    def __init__(self, config: MasterConfig) -> None:
        self._opts = dict(config.opts)

    @functools.cached_property
    def _event(self) -> Any:
        return salt.utils.event.get_master_event(self._opts, self._opts["sock_dir"], listen=False)

    def fire(self, tag: str, data: dict[str, Any]) -> None:
        try:
            event_socket.write_directly(self._event)
            if not self._event.fire_event(data, tag):
                raise ConnectionError("the master's event bus does not answer")
        except Exception:
            del self._event
            raise

    def probe(self, minions: set[str], about: str | None = None, *, urgent: bool = False, relay: bool = True) -> str:
        """Ask minions about one job, or about all of theirs. Returns the probe's jid.

        Without `relay`, the other masters on a shared ledger do not repeat the probe.
        """
        jid: str = salt.utils.jid.gen_jid(self._opts)[:20] + (probes.URGENT_SUFFIX if urgent else probes.SUFFIX)
        fun, args = (probes.ONE_JOB, [about]) if about else (probes.ALL_JOBS, [])
        # Each probe gets a new client, since the key that a client signs with changes whenever the master starts.
        with salt.client.LocalClient(mopts=self._opts) as client:
            keywords = {"nocache": True, "metadata": probes.METADATA, **({} if relay else {probes.REPEATED: True})}
            client.pub(sorted(minions), fun, args, tgt_type="list", jid=jid, **keywords)
        return jid
