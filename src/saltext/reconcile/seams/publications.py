"""Records each job and its targets as it is published, so that the engine need not listen to the event bus."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.daemon import relay
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import Record
from saltext.reconcile.master import fellows, intake, probes
from saltext.reconcile.master.site import Site
from saltext.reconcile.seams.batches import PLAN
from saltext.reconcile.seams.wrapping import guarded, wrap
from saltext.reconcile.text import brief


def install(opts: Mapping[str, Any]) -> None:
    wrap("salt.master:ClearFuncs._prep_pub", "self minions jid clear_load extra missing", _prep_pub)


def _prep_pub(
    original: Callable[..., Any], self: Any, minions: Any, jid: Any, load: Any, extra: Any, missing: Any
) -> Any:
    with guarded(self.opts, "publications", "recording a publication"):
        plan = extra.pop(PLAN, None)
        site = Site.of(self.opts)
        # A syndic publishes its master's job in the name of that job's user.
        relayed = fellows.is_under_syndic(self.opts) and "user" in extra
        job = {**load, "jid": jid, "minions": minions, "missing": missing}
        if not probes.is_probe(jid, load["fun"]):
            site.record(*published(site, job, plan if isinstance(plan, dict) else {}, relayed))
        elif not relayed and not extra.get(relay.REPEATED) and (questions := relay.questions(site, job)):
            site.record(*questions)
    return original(self, minions, jid, load, extra, missing)


def published(site: Site, job: Mapping[str, Any], plan: Mapping[str, Any], relayed: bool = False) -> list[Record]:
    """The records of a publication. `job` has the keys of Salt's `new` event, and `plan` comes from batch mode."""
    jid, fun = brief(job["jid"], 100), entries.function_name(job["fun"])

    def names(value: Any) -> list[str]:
        return [brief(name) for name in value or ()]

    minions, missing = names(job["minions"]), names(job.get("missing")) + names(plan.get("missing"))
    if site.opts.get("order_masters"):
        minions, missing = minions + missing, []  # They may be under a syndic.
    elif relayed:
        missing = []  # They may be under another syndic.
    body = {"minions": minions, "master": site.name, "relayed": relayed}
    if plan:
        body |= {"planned": names(plan.get("planned")), "wait": float(plan.get("wait", 0))}
    target = job["tgt"] if len(job["tgt"]) <= 1000 else None
    record = intake.open_job(
        site, jid, job["fun"], job["arg"], tgt=target, tgt_type=job.get("tgt_type"), user=job.get("user")
    )
    # The job's own record comes last, since a job that has it is taken to know its targets.
    return [
        entries.note(jid, "targets", f"{site.name} {time.time()}", body),
        *entries.silent_records(jid, fun, missing, "offline", entries.NO_KEY),
        *entries.silent_records(jid, fun, names(plan.get("skipped")), "offline", entries.SKIPPED),
        record,
    ]
