"""Records each job and its targets as it is published, so that the engine need not listen to the event bus."""

from collections.abc import Callable
from typing import Any

from saltext.reconcile.master import callers, event_socket, syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.publications import PLAN, published
from saltext.reconcile.patches.daemon import job_cache, minions_below, salt_metrics
from saltext.reconcile.probes import probes
from saltext.reconcile.storage import nocache
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief


def prep_pub(
    original: Callable[..., object], self: Any, minions: Any, jid: Any, load: Any, extra: Any, missing: Any
) -> object:
    master = self
    salt_metrics.PUBLISHING_PROBE.set(False)
    with guarded(self.opts, "publications", "recording a publication"):
        plan = extra.pop(PLAN, None)
        config = MasterConfig.of(self.opts)
        # A syndic publishes its master's job in the name of that job's user.
        relayed = syndics.is_under_syndic(self.opts) and "user" in extra
        job = {**load, "jid": jid, "minions": minions, "missing": missing}
        if user := callers.pop_started_by(self.opts, load.get("user"), extra):
            job["user"] = user
            if config.enforcing:
                load["user"] = user
        if probes.is_ours(jid, load["fun"]):
            master = job_cache.WithoutSavedLoads(self)
            job_cache.drop_nocache_mark(self.opts, jid)
            # Salt's client names the `ext_job_cache` here, and minions would write their answers to it.
            load["ret"] = ""
            salt_metrics.PUBLISHING_PROBE.set(True)
        if not probes.is_probe(jid, load["fun"]):
            marks = [nocache.mark(config, brief(jid, 100))] if extra.get("nocache") else []
            marks += minions_below.presumed_targets(config, job)
            Recorder.of(config).record(*marks, *published(config, job, plan if isinstance(plan, dict) else {}, relayed))
        elif not relayed and not extra.get(probes.REPEATED) and (questions := probes.questions(config, job)):
            Recorder.of(config).record(*questions)
        event_socket.write_directly(self.event)
    publication = original(master, minions, jid, load, extra, missing)
    if probes.is_urgent(jid) and load.get("fun") == probes.ALL_JOBS and isinstance(publication, dict):
        publication["__ignore_process_count_max"] = True  # Older minions ignore this.
    return publication


def name_user(original: Callable[..., object], *args: Any, **kwargs: Any) -> object:
    """A runner publishes as the master's own account, whoever called it."""
    user = callers.remote_user()
    return original(*args, **({callers.STARTED_BY: user, **kwargs} if user else kwargs))
