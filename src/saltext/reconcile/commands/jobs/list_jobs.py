"""`list_jobs`: the newest jobs that fit a filter."""

from typing import Any

from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.document import timestamp
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.lookup import Lookup

_UNSETTLED = "running"


def list_jobs(config: MasterConfig, wanted: Filter) -> dict[str, Any]:
    jobs = []
    with Lookup(config) as lookup:
        # A job that has not settled may have failed already, and only its document can tell.
        statuses = tuple({*wanted.statuses, _UNSETTLED}) if wanted.statuses else ()
        for listed in lookup.reader.list_jobs(wanted._replace(statuses=statuses)):
            status, settled = listed.status, True
            if status is None and listed.fun and (job := lookup.reader.job(listed.jid)):
                doc = lookup.document(job)
                status, settled = doc["status"], doc["settled"]
            if status and (status in wanted.statuses or not wanted.statuses):
                started = timestamp(listed.started)
                jobs.append(
                    {"jid": listed.jid, "fun": listed.fun, "status": status, "settled": settled, "started": started}
                )
        notes = [f"This view is partial. {gap}" for gap in lookup.reader.gaps.values()]
    return {"jobs": jobs[: wanted.limit], "notes": notes, "retcode": 0}
