"""`rerun`: decides which minions get a job again, and with what arguments."""

import time
from collections.abc import Collection

import salt.exceptions
import salt.utils.args

from saltext.reconcile.commands.jobs.run import Order
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.text import brief, listing

# A minion that is `lost` or `crashed` may have done the work, so those are left out.
_BY_DEFAULT = ("busy", "offline", "failed")


def order_again(lookup: Lookup, jid: str, only: Collection[str]) -> Order:
    """Order the same job for the minions whose status is among `only`."""
    if "running" in only:
        raise CommandError(
            "only: a minion that is still running is never sent the job again. Wait for it, or kill the job."
        )
    job = lookup.require(jid)
    if job.ran_on_master or job.info.ssh:
        raise CommandError(f"Job {jid} was not published to minions, so it cannot be rerun. Start it again as before.")
    statuses = only or _BY_DEFAULT
    working = _still_working(lookup, job) if "offline" in statuses else set()
    job = lookup.require(jid)  # A late return may have come meanwhile.
    chosen = {minion for minion, row in job.verdicts().items() if row.status in statuses}
    notes = []
    if working := working & chosen:
        notes.append(f"Left out, since they are back and still working on job {jid}: {listing(working)}.")
    applying = job.applied_states()
    begun = {m for m in _offline(job) - working if m in applying or job.seen_working(m)} if not only else set()
    if begun:
        notes.append(
            f"Left out, since they went offline with the job begun: {listing(begun)}. only=offline takes them."
        )
    minions = sorted(chosen - working - begun)
    if not minions:
        nobody = f"Job {jid} has no minion to run it on that is {' or '.join(statuses)}, so nothing was sent."
        raise CommandError(" ".join([nobody, *notes]), EXIT_NOT_FOUND)

    load = lookup.load(jid)
    args = job.info.args
    if job.info.redacted:
        args = load.get("arg", load.get("fun_args"))
        if args is None:
            raise CommandError(
                f"The arguments of job {jid} held secrets, which the ledger does not keep, and Salt's job cache "
                "has forgotten them. Run the job anew with reconcile.run.",
                1,
            )
    if job.info.schedule is not None and args and isinstance(args[-1], dict):
        args = salt.utils.args.condition_input(args[:-1], args[-1])
    kept = ("metadata", "module_executors", "executor_opts", "ret_config", "ret_kwargs")
    extra = {key: value for key, value in (load.get("kwargs") or {}).items() if key in kept}
    extra["ret"] = load.get("ret", "")
    return Order(minions, job.info.functions or job.fun, args, "list", extra=extra, notes=notes)


def _offline(job: RecordedJob) -> set[str]:
    return {minion for minion, row in job.verdicts().items() if row.status == "offline"}


def _still_working(lookup: Lookup, job: RecordedJob) -> set[str]:
    """Ask the offline minions whether they have the job. Nobody probes a settled job, so they may be back unseen."""
    asked = _offline(job) & job.targets().keys()
    if not asked:
        return set()
    try:
        probe = Bus(lookup.config).probe(asked, job.jid)
    except salt.exceptions.SaltException as error:
        raise CommandError(f"The offline minions could not be probed, so nothing was sent: {brief(error)}", 1) from None
    deadline = time.monotonic() + float(lookup.config.opts["gather_job_timeout"])
    while True:
        answers = {m: each for m, each in lookup.reader.probe_answers(job.jid, 0).items() if each.probe >= probe}
        if asked <= answers.keys() or time.monotonic() > deadline:
            return {minion for minion, answer in answers.items() if job.jid in answer.jids.split()}
        time.sleep(0.1)
