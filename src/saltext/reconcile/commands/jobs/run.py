"""`run`: publishes a job and waits for its verdict."""

import math
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import salt.client
import salt.exceptions
import salt.utils.jid

from saltext.reconcile.commands.arguments import TARGET_TYPES, read_choice
from saltext.reconcile.commands.jobs.waiting import Waiter, wait_for_job
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master import probes
from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.master.publications import PLAN, given_up_on, published
from saltext.reconcile.master.recorder import Recorder
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.status import EXIT_NOT_FOUND, Verdict
from saltext.reconcile.text import brief, listing

# A note of this kind gives the jid that each minion may still hold, for those that a rerun has left out.
LEFT_OUT = "left out"


class LeftOut(NamedTuple):
    """A minion that a rerun does not reach, since it may hold the job `jid`. It is `offline` in the rerun."""

    minion: str
    jid: str
    reason: str


@dataclass
class Order:
    """What to publish, and how."""

    tgt: object
    fun: object
    args: list[object]
    tgt_type: object = "glob"
    batch: object = None
    batch_wait: float = 0
    failhard: bool = False
    # These are further keywords of the publication, such as `ret` and `metadata`.
    extra: dict[str, object] = field(default_factory=dict)
    # These are added to the job's notes.
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def run(lookup: Lookup, order: Order, timeout: float | None, fail_on: Collection[str]) -> tuple[RecordedJob, Job]:
    order.tgt_type = read_choice("tgt_type", order.tgt_type, *TARGET_TYPES)
    if order.tgt_type == "list" and not isinstance(order.tgt, list):
        order.tgt = [name.strip() for name in str(order.tgt).split(",") if name.strip()]
    elif not isinstance(order.tgt, list):
        order.tgt = str(order.tgt)
    if not all(isinstance(name, str) for name in (order.fun if isinstance(order.fun, list) else [order.fun])):
        raise CommandError(f"fun: {brief(order.fun, 60)!r} is not the name of a function. One looks like state.apply.")
    if probes.is_probe("", order.fun):
        raise CommandError(
            f"fun: {order.fun} is how jobs are probed, and gets no verdict. Use the salt command for it."
        )
    if order.batch is not None:
        _batch_size(order.batch, 1)
    try:
        with salt.client.get_local_client(lookup.config.opts["conf_file"]) as client:
            if order.left_out and not order.tgt:
                jid = _record_left_out(lookup, order)
                whole = {"jid": jid, "fun": order.fun, "arg": order.args, "tgt": [], "tgt_type": "list", "minions": []}
                Recorder.of(lookup.config).record(*published(lookup.config, {**whole, "user": client.salt_user}, {}))
                return wait_for_job(lookup, jid, timeout, fail_on)
            if order.batch is not None:
                return _run_in_batches(lookup, client, order, timeout, fail_on)
            jid = _record_left_out(lookup, order)
            sent = client.pub(order.tgt, order.fun, order.args, order.tgt_type, jid=jid, **order.extra)
    except salt.exceptions.SaltInvocationError as error:  # For example, a nodegroup is not defined.
        raise CommandError(f"tgt: {brief(error)}. Nothing was sent.", EXIT_NOT_FOUND) from None
    except salt.exceptions.SaltException as error:
        raise CommandError(f"The job could not be published: {brief(error)}", 1) from None
    if not sent or not sent["jid"]:
        raise _no_match(order)
    return wait_for_job(lookup, sent["jid"], timeout, fail_on)


def _record_left_out(lookup: Lookup, order: Order) -> str:
    """Give the jid for the job, under which the minions that it leaves out are now recorded."""
    jid: str = salt.utils.jid.gen_jid(dict(lookup.config.opts))
    if order.left_out:
        fun = entries.function_name(order.fun)
        verdicts = {each.minion: Verdict("offline", reason=each.reason) for each in order.left_out}
        Recorder.of(lookup.config).record(
            entries.note(jid, LEFT_OUT, "", {each.minion: each.jid for each in order.left_out}),
            *(row for minion, each in verdicts.items() for row in entries.silent_records(jid, fun, [minion], each)),
        )
    return jid


def _no_match(order: Order) -> CommandError:
    return CommandError(
        f"No minion matched the {order.tgt_type} target {brief(order.tgt)!r}, so nothing was sent. "
        "salt-key -L lists the accepted ones.",
        EXIT_NOT_FOUND,
    )


def _batch_size(batch: object, minions: int) -> int:
    found = re.fullmatch(r"([1-9]\d*)|(\d+(?:\.\d+)?)%", str(batch))
    if not found or not float(found[1] or found[2]):
        raise CommandError(
            f"batch: {brief(batch, 60)!r} is not valid. Give a number of minions, or a share such as 10%."
        )
    return int(found[1]) if found[1] else max(1, math.floor(float(found[2]) * minions / 100))


def _ping_first(client: salt.client.LocalClient, order: Order) -> dict[str, Any]:
    """Ping first, as Salt's batch mode does, so that dead minions take no place in a batch."""
    sent = client.pub(order.tgt, "test.ping", [], order.tgt_type, listen=True)
    if not sent or not sent["jid"]:
        raise _no_match(order)
    client.event.subscribe(f"salt/job/{sent['jid']}")
    answers = [*client.get_iter_returns(sent["jid"], list(sent["minions"]), tgt=order.tgt, tgt_type=order.tgt_type)]
    alive = {minion for answer in answers for minion, data in answer.items() if "ret" in data}
    client.event.close_pub()
    named = set(order.tgt) if order.tgt_type == "list" and isinstance(order.tgt, list) else set()
    named.update(name for answer in answers for name in given_up_on(answer))
    keyless = sorted(named - alive - set(sent["minions"]))
    return {
        "planned": sorted(alive),
        "skipped": sorted(set(sent["minions"]) - alive),
        "missing": meant_for(keyless, order.tgt, order.tgt_type, client.opts.get("nodegroups")),
        "wait": order.batch_wait,
    }


def _run_in_batches(
    lookup: Lookup, client: salt.client.LocalClient, order: Order, timeout: float | None, fail_on: Collection[str]
) -> tuple[RecordedJob, Job]:
    """Every batch has the same jid. Salt's own batch mode gives each its own before 3008, and waits on no verdict."""
    config = lookup.config
    with Waiter(timeout) as waiter:
        plan = _ping_first(client, order)
        jid = _record_left_out(lookup, order)
        whole = {"jid": jid, "fun": order.fun, "arg": order.args, "tgt": order.tgt, "tgt_type": order.tgt_type}
        Recorder.of(config).record(*published(config, {**whole, "user": client.salt_user, "minions": []}, plan))
        unsent, active = list(plan["planned"]), set[str]()
        size, resting = _batch_size(order.batch, len(unsent)), list[float]()
        keywords = {**order.extra, "jid": jid, PLAN: {"wait": order.batch_wait}}

        def send_no_more() -> None:
            if unsent:
                Recorder.of(config).record(
                    *entries.silent_records(jid, recorded.fun, unsent, Silence.BATCH_STOPPED.verdict())
                )
                order.notes.append(f"The job was never sent to {listing(unsent)}. reconcile.rerun sends it to them.")
                unsent.clear()

        while True:
            recorded = lookup.require(jid)
            job = lookup.build_job(recorded, fail_on)
            finished = active - set(job.outstanding)
            active -= finished
            resting += [time.time() + order.batch_wait] * len(finished)
            resting = [until for until in resting if until > time.time()]
            # While this process was suspended, the engine may have declared the rest unsent and safe to rerun.
            given_up = not set(unsent) <= set(job.outstanding)
            if given_up or (order.failhard and _really_failed(job, finished)):
                send_no_more()
            batch = [] if waiter.over else unsent[: max(size - len(active) - len(resting), 0)]
            if batch:
                try:
                    sent = client.pub(batch, order.fun, order.args, "list", **keywords)
                except salt.exceptions.SaltException as error:
                    raise CommandError(
                        f"A batch could not be published: {brief(error)}. "
                        f"See how far the job got with: salt-run reconcile.lookup_jid {jid} wait=600",
                        1,
                    ) from None
                if not sent or not sent["jid"]:  # Their keys have gone since the ping.
                    Recorder.of(config).record(
                        *entries.silent_records(jid, recorded.fun, batch, Silence.NO_KEY.verdict())
                    )
                del unsent[: len(batch)]
                active.update(batch)
            if not waiter.goes_on(job, lookup.health.engine_alive()):
                send_no_more()
                return recorded, job.with_notes(*waiter.notes)


def _really_failed(job: Job, finished: set[str]) -> bool:
    """Tell whether one of these minions has taken the job past its budgets."""
    return not job.passed and job.status != "running" and any(not job.minions[minion].passed for minion in finished)
