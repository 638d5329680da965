"""`run`, `rerun` and `rollout`: starts a job, sends it in turns if its pace says so, and waits for its verdict."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import salt.client
import salt.exceptions
import salt.utils.args
import salt.utils.jid
from msgspec.structs import replace

from saltext.reconcile.commands.access import caller
from saltext.reconcile.commands.arguments import TARGET_TYPES, read_choice
from saltext.reconcile.commands.jobs.pace import batch_size, split_into_waves
from saltext.reconcile.commands.jobs.waiting import Waiter, wait_for_job
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.publications import published
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.keywords import check_keywords
from saltext.reconcile.model.rollout import Kind, Pace, Plan, Work
from saltext.reconcile.model.status import EXIT_CODES, EXIT_NOT_FOUND, Verdict
from saltext.reconcile.model.targets import BY_ID
from saltext.reconcile.probes import probes
from saltext.reconcile.sending import publishing
from saltext.reconcile.sending.driver import Driver
from saltext.reconcile.sending.file import Order, RolloutFile
from saltext.reconcile.sending.publishing import Targets
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief, listing

# A note of this kind gives the jid that each minion may still hold, for those that a rerun has left out.
LEFT_OUT = "left out"
_RECORDING_SECONDS = 10
_FILLING_SECONDS = 0.3


class LeftOut(NamedTuple):
    """A minion that a rerun does not reach, since it may hold the job `jid`. It is `offline` in the rerun."""

    minion: str
    jid: str
    reason: str


@dataclass
class Request:
    """What the caller asked for."""

    work: Work
    pace: Pace = field(default_factory=Pace)
    # A rollout has a file and its facts in the ledger, so that the engine can carry it on.
    is_rollout: bool = False
    # The caller may choose a rollout's jid.
    jid: str | None = None
    # These are added to the job's notes.
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def read_request(
    command: str,
    tgt: object,
    tgt_type: object,
    fun: object,
    positional: tuple[object, ...],
    keywords: dict[str, object],
    kwarg: object,
) -> Request:
    """Read the target, the function and its arguments. `keywords` are those that `command` did not take itself."""
    if not isinstance(kwarg, dict | None):
        raise CommandError("kwarg: expected a mapping. Write it as kwarg='{timeout: 60}'.")
    keywords = salt.utils.args.clean_kwargs(**keywords)
    more = keywords.pop("arg", [])
    notes = check_keywords(command, fun, keywords)
    args = salt.utils.args.condition_input(
        (*positional, *(more if isinstance(more, list) else [more])), {**keywords, **(kwarg or {})}
    )
    kind = read_choice("tgt_type", tgt_type, *TARGET_TYPES)
    if kind == "list" and not isinstance(tgt, list):
        tgt = [name.strip() for name in str(tgt).split(",") if name.strip()]
    elif not isinstance(tgt, list):
        tgt = str(tgt)
    if not all(isinstance(name, str) for name in (fun if isinstance(fun, list) else [fun])):
        raise CommandError(f"fun: {brief(fun, 60)!r} is not the name of a function. One looks like state.apply.")
    if probes.is_probe("", fun):
        raise CommandError(
            f"fun: {fun} is how Salt asks after other jobs, so it is not recorded. Use the salt command for it."
        )
    return Request(Work(tgt, fun, args, kind), notes=notes)


def run(lookup: Lookup, request: Request, user: str | None, timeout: float | None) -> tuple[RecordedJob, Job]:
    """`user` is the name that Salt gives the runner's caller."""
    name, remote = caller(lookup.config, user)
    work = request.work = replace(request.work, user=name, remote=remote)
    pace = request.pace
    jid = request.jid or str(salt.utils.jid.gen_jid(dict(lookup.config.opts)))
    if request.left_out and not work.tgt:
        _record_start(lookup, request, jid, Targets([], [], []))
    elif request.is_rollout or pace.batch:
        with Waiter(0 if pace.detach else timeout, lookup.config.opts) as waiter:
            if driver := _start(lookup, request, jid):
                with contextlib.closing(driver):
                    return _drive(lookup, driver, waiter)
        request.notes.append(f"The rollout {jid} had been started already, so nothing more was sent.")
        return _detached(lookup, jid, pace) if pace.detach else wait_for_job(lookup, jid, timeout, pace.fail_on)
    else:
        _record_left_out(lookup, request, jid)
        with _client(lookup) as client:
            sent = client.pub(work.tgt, work.fun, work.args, work.tgt_type, jid=jid, **work.extra)
        if not sent or not sent["jid"]:
            raise _no_match(work)
    return wait_for_job(lookup, jid, timeout, pace.fail_on)


@contextlib.contextmanager
def _client(lookup: Lookup) -> Iterator[salt.client.LocalClient]:
    try:
        with salt.client.get_local_client(lookup.config.opts["conf_file"]) as client:
            yield client
    except salt.exceptions.SaltInvocationError as error:  # For example, a nodegroup is not defined.
        raise CommandError(f"tgt: {brief(error)}. Nothing was sent.", EXIT_NOT_FOUND) from None
    except salt.exceptions.SaltException as error:
        raise CommandError(f"The job could not be published: {brief(error)}", 1) from None


def _no_match(work: Work) -> CommandError:
    return CommandError(
        f"No minion matched the {work.tgt_type} target {brief(work.tgt)!r}, so nothing was sent. "
        "salt-key -L lists the accepted ones.",
        EXIT_NOT_FOUND,
    )


def make_plan(lookup: Lookup, request: Request) -> tuple[Plan, Targets]:
    """Find the minions and give each its wave. A batch run pings first, so that dead minions take no place."""
    work, pace, config = request.work, request.pace, lookup.config
    if pace.batch or work.tgt_type not in BY_ID or config.opts.get("order_masters"):
        with _client(lookup) as client:
            targets = publishing.ping(client, work)
    else:
        targets = publishing.match(config, work)
    if targets is None or not (targets.minions or targets.missing):
        raise _no_match(work)
    minions = targets.minions
    if work.tgt_type == "list" and request.is_rollout:  # The caller chooses the canary by naming it first.
        position = {minion: number for number, minion in enumerate(dict.fromkeys(work.tgt))}
        minions = sorted(minions, key=lambda minion: position.get(minion, len(position)))
    places = batch_size(pace.batch, len(minions) - len(targets.skipped)) if pace.batch else None
    return Plan(pace, time.time(), split_into_waves(pace.waves, minions), targets.skipped, places), targets


def _start(lookup: Lookup, request: Request, jid: str) -> Driver | None:
    """Record the job, of which nothing is sent yet. Returns None if a rollout has that jid already."""
    if request.jid and (known := lookup.job(jid)):
        if not known.rollout:
            raise CommandError(f"jid: there is a job {jid} already, so nothing was sent. Choose another, or none.")
        return None
    plan, targets = make_plan(lookup, request)
    order = Order(jid, request.work, plan, publishing.key_stamps(lookup.config.opts, targets.minions))
    try:
        file = RolloutFile.create(lookup.config, order) if request.is_rollout else None
    except FileExistsError:  # Another call has only just begun it.
        deadline = time.monotonic() + _RECORDING_SECONDS
        while not ((known := lookup.job(jid)) and known.info) and time.monotonic() < deadline:
            time.sleep(0.1)
        return None
    except OSError as error:
        raise CommandError(
            f"The rollout cannot be recorded, so nothing was sent: {error}. Check the disk.", 1
        ) from None
    if file and request.jid and lookup.job(jid):  # It has run from start to end since the first look.
        file.remove()
        return None
    if file:
        Recorder.of(lookup.config).record(rollouts.plan_note(jid, plan))
    _record_start(lookup, request, jid, targets)
    return Driver(lookup, order, file)


def _record_start(lookup: Lookup, request: Request, jid: str, targets: Targets) -> None:
    work = request.work
    job = {"jid": jid, "fun": work.fun, "arg": work.args, "tgt": work.tgt, "tgt_type": work.tgt_type, "user": work.user}
    plan = {"planned": targets.minions, "missing": targets.missing, "wait": request.pace.batch_wait}
    _record_left_out(lookup, request, jid)
    Recorder.of(lookup.config).record(*published(lookup.config, {**job, "minions": []}, plan))


def _record_left_out(lookup: Lookup, request: Request, jid: str) -> None:
    if request.left_out:
        fun = entries.function_name(request.work.fun)
        verdicts = {each.minion: Verdict("offline", reason=each.reason) for each in request.left_out}
        Recorder.of(lookup.config).record(
            entries.note(jid, LEFT_OUT, "", {each.minion: each.jid for each in request.left_out}),
            *(row for minion, each in verdicts.items() for row in entries.silent_records(jid, fun, [minion], each)),
        )


def _drive(lookup: Lookup, driver: Driver, waiter: Waiter) -> tuple[RecordedJob, Job]:
    """Send the job for as long as the caller waits. The engine does the rest of a detached rollout, and catch-up."""
    jid, pace, progress = driver.jid, driver.progress.plan.pace, driver.progress
    try:
        while True:
            recorded = lookup.require(jid)
            moved = not (waiter.over or progress.settled) and driver.advance(recorded)
            if pace.detach:
                return _detached(lookup, jid, pace)
            if progress.settled:
                driver.close()
            if moved and waiter.waits:
                continue
            job = lookup.build_job(recorded, pace.fail_on)
            if not waiter.goes_on(job, lookup.health.engine_alive()):
                break
            while not waiter.over and driver.is_only_filling():
                time.sleep(_FILLING_SECONDS)
    except (salt.exceptions.SaltException, OSError) as error:
        driver.sends.end(Kind.HALTED, f"The job could not be published: {brief(error)}")
        raise CommandError(
            f"The job could not be published: {brief(error)}. "
            f"See how far it got with: salt-run reconcile.lookup_jid {jid} wait=600",
            1,
        ) from None
    if not progress.settled:
        driver.abandon("The command that started it stopped waiting.")
    notes, unsent = waiter.notes, listing(driver.sends.never_tried())
    if unsent and not job.rollout:
        notes.append(f"The job was never sent to {unsent}. reconcile.rerun sends it to them.")
    elif progress.stop and job.rollout and not job.rollout.reason:
        notes.append(f"The rollout sends no more. {progress.stop.reason}")
    return recorded, job.with_notes(*notes)


def _detached(lookup: Lookup, jid: str, pace: Pace) -> tuple[RecordedJob, Job]:
    recorded = lookup.require(jid)
    job = lookup.build_job(recorded, pace.fail_on)
    waits = "The engine is not running. The rollout waits until it is. Run salt-run reconcile.status."
    notes = [] if lookup.health.engine_alive() else [waits]
    return recorded, replace(job.with_notes(*notes), retcode=job.retcode if job.settled else EXIT_CODES["running"])
