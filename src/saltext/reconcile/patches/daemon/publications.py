"""Records each job and its targets as it is published, so that the engine need not listen to the event bus."""

from collections.abc import Callable
from types import SimpleNamespace

import salt.cache
from salt.master import ClearFuncs

from saltext.reconcile.master import callers, syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.publications import PLAN, has_expired, published
from saltext.reconcile.patches.daemon import salt_metrics
from saltext.reconcile.probes import minions_below, probes
from saltext.reconcile.storage import nocache
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief


def prep_pub(
    original: Callable[..., object],
    self: ClearFuncs,
    minions: list[str],
    jid: str,
    load: dict[str, object],
    extra: dict[str, object],
    missing: list[str],
) -> object:
    master, plan = self, dict[str, object]()
    salt_metrics.PUBLISHING_PROBE.set(False)
    with guarded(self.opts, "publications", "recording a publication"):
        plan = given if isinstance(given := extra.pop(PLAN, None), dict) else {}
        config = MasterConfig.of(self.opts)
        # A syndic publishes its master's job in the name of that job's user.
        relayed = syndics.is_under_syndic(self.opts) and "user" in extra
        job = {
            **load,
            "jid": jid,
            "minions": minions,
            "missing": missing,
            "delimiter": extra.get("delimiter"),
            "budget": None,
            "asked_at": None,
        }
        if user := callers.pop_started_by(self.opts, load.get("user"), extra):
            job["user"] = user
            if config.enforcing:
                load["user"] = user
        if probes.is_ours(jid, load["fun"]):
            master = _WithoutSavedLoads(self)
            if self.opts["master_job_cache"] == "salt_cache":
                # It expires a job by its load, so it would keep the mark of a job that has none for ever.
                salt.cache.Cache(self.opts).flush("jobs/nocache", jid)
            # Salt's client names the `ext_job_cache` here, and minions would write their answers to it.
            load["ret"] = ""
            salt_metrics.PUBLISHING_PROBE.set(True)
        if not probes.is_probe(jid, load["fun"]) and not has_expired(plan):
            marks = [nocache.mark(config, brief(jid, 100))] if extra.get("nocache") else []
            marks += minions_below.presumed_targets(config, job)
            Recorder.of(config).record(*marks, *published(config, job, plan, relayed))
        elif not relayed and not extra.get(probes.REPEATED) and (questions := probes.questions(config, job)):
            Recorder.of(config).record(*questions)
    if has_expired(plan):  # It is asked again, so that whatever is published was recorded in time.
        load["tgt"], minions = [], []
    publication = original(master, minions, jid, load, extra, missing)
    if probes.is_urgent(jid) and probes.is_ours(jid, load.get("fun")) and isinstance(publication, dict):
        publication["__ignore_process_count_max"] = True  # Older minions ignore this.
    return publication


def _save_nothing(jid: object, load: object, minions: object = None) -> None:
    """Salt checks that `save_load` takes `minions`."""


class _WithoutSavedLoads:
    """The master's `ClearFuncs`, for publishing a job that no job cache is to list. `nocache` spares only returns."""

    def __init__(self, master: ClearFuncs) -> None:
        self._master = master
        caches = (master.opts["master_job_cache"], master.opts["ext_job_cache"])
        self.mminion = SimpleNamespace(returners={f"{cache}.save_load": _save_nothing for cache in caches})

    def __getattr__(self, name: str) -> object:
        return getattr(self._master, name)


def name_user(original: Callable[..., object], *args: object, **kwargs: object) -> object:
    """A runner publishes as the master's own account, whoever called it."""
    user = callers.remote_user()
    return original(*args, **({callers.STARTED_BY: user, **kwargs} if user else kwargs))
