"""Publishes a probe."""

import salt.client
import salt.utils.jid

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.probes import probes


def send_probe(
    config: MasterConfig, minions: set[str], about: str | None = None, *, urgent: bool = False, relay: bool = True
) -> str:
    """Ask minions about one job, or about all of theirs. Returns the probe's jid.

    Without `relay`, the other masters on a shared ledger do not repeat the probe.
    """
    opts = dict(config.opts)
    jid: str = salt.utils.jid.gen_jid(opts)[:20] + (probes.URGENT_SUFFIX if urgent else probes.SUFFIX)
    fun, args = (probes.ONE_JOB, [about]) if about else (probes.ALL_JOBS, [])
    # Each probe gets a new client, since the key that a client signs with changes whenever the master starts.
    with salt.client.LocalClient(mopts=opts) as client:
        keywords = {"nocache": True, "metadata": probes.METADATA, **({} if relay else {probes.REPEATED: True})}
        client.pub(sorted(minions), fun, args, tgt_type="list", jid=jid, **keywords)
    return jid
