"""`run`, and the start of every other job that we send: finds its minions, sends it, and waits for its verdict."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import salt.client
import salt.exceptions
import salt.utils.args
import salt.utils.jid
from msgspec.structs import replace

from saltext.reconcile.commands.arguments import TARGET_TYPES, read_choice
from saltext.reconcile.commands.jobs.waiting import Waiter, wait_for_job
from saltext.reconcile.commands.sending import sequels
from saltext.reconcile.commands.sending.check_name import refuse_unknown
from saltext.reconcile.commands.sending.pace import batch_size, split_into_waves
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import RETURNED, Record, RecordedJob
from saltext.reconcile.master import gaps
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.master.publications import published
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.errors import CommandError, Unconfirmed
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.keywords import check_keywords
from saltext.reconcile.model.rollout import Kind, Order, Pace, Plan, Work
from saltext.reconcile.model.status import EXIT_CODES, EXIT_NOT_FOUND
from saltext.reconcile.model.step_records import INPUTS, RESUMES
from saltext.reconcile.model.targets import BY_ID
from saltext.reconcile.model.work_kinds import spellings, split_arguments
from saltext.reconcile.orchestration.inputs import read_inputs
from saltext.reconcile.probes import probes
from saltext.reconcile.probes.prober import answer_window
from saltext.reconcile.redaction import in_force
from saltext.reconcile.sending import publishing
from saltext.reconcile.sending.file import RolloutFile
from saltext.reconcile.sending.resuming import Remainder
from saltext.reconcile.sending.sender import Sender
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief, listing

_RECORDING_SECONDS = 10
# The pillars of this many minions of the first wave stand for the release.
_CANARIES = 10
_FILLING_SECONDS = 0.3
# With these errors the master has answered, or was never asked.
_REFUSALS = (salt.exceptions.AuthenticationError, salt.exceptions.AuthorizationError, salt.exceptions.PublishError)


@dataclass
class Targets:
    minions: list[str]
    # These are among `minions`, and did not answer the ping.
    skipped: list[str] = field(default_factory=list)
    # The target names these, and they have no key.
    missing: list[str] = field(default_factory=list)


@dataclass
class SendRequest:
    """What the caller asked for."""

    work: Work
    pace: Pace = field(default_factory=Pace)
    # A rollout has a file and its facts in the ledger, so that the engine can carry it on.
    is_rollout: bool = False
    # The caller may choose a rollout's jid.
    jid: str | None = None
    # These are added to the job's notes.
    notes: list[str] = field(default_factory=list)
    # A rerun or a resume goes on from these jobs, of which the first comes first.
    earlier: list[RecordedJob] = field(default_factory=list)
    remainder: Remainder | None = None


def read_request(
    command: str,
    tgt: object,
    tgt_type: object,
    fun: object,
    positional: tuple[object, ...],
    keywords: dict[str, object],
    kwarg: object,
) -> SendRequest:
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
    return SendRequest(Work(tgt, fun, args, kind), notes=notes)


def new_jid(lookup: Lookup) -> str:
    return str(salt.utils.jid.gen_jid(dict(lookup.config.opts)))


def run(
    lookup: Lookup, request: SendRequest, caller: tuple[str, bool], timeout: float | None
) -> tuple[RecordedJob, Job]:
    """`caller` is the user's name, and whether they must stay among the `api_users` for as long as the job is sent."""
    work = request.work = replace(request.work, user=caller[0], remote=caller[1])
    pace, jid = request.pace, request.jid or new_jid(lookup)
    if not (request.is_rollout or pace.batch or request.remainder):
        _publish_to_target(lookup, work, jid)
        return wait_for_job(lookup, jid, timeout, pace.fail_on)
    if lookup.reader.gaps.get("peers"):
        raise CommandError(
            f"Nothing was sent, since a job can't be sent in turns here. {lookup.reader.gaps['peers']}", 1
        )
    with Waiter(0 if pace.detach else timeout, lookup.config.opts) as waiter:
        if sender := _start(lookup, request, jid):
            with contextlib.closing(sender):
                return _drive(lookup, sender, waiter)
    request.notes.append(f"The rollout {jid} had been started already, so nothing more was sent.")
    return _detached(lookup, jid, pace) if pace.detach else wait_for_job(lookup, jid, timeout, pace.fail_on)


def _publish_to_target(lookup: Lookup, work: Work, jid: str) -> None:
    """A request that times out stays queued, and the job is published once a worker is free."""
    try:
        with salt.client.get_local_client(lookup.config.opts["conf_file"]) as client:
            sent = client.pub(work.tgt, work.fun, work.args, work.tgt_type, jid=jid, **work.extra)
    except salt.exceptions.SaltInvocationError as error:  # For example, a nodegroup is not defined.
        raise CommandError(f"tgt: {brief(error)}. Nothing was sent.", EXIT_NOT_FOUND) from None
    except salt.exceptions.SaltException as error:
        if isinstance(error, _REFUSALS) or type(error) is salt.exceptions.SaltClientError:
            why = brief(error) or "The master is not running."
            raise CommandError(f"The job could not be published: {why}", 1) from None
        raise Unconfirmed(jid, "The master's workers did not answer in time, and one may still send the job.") from None
    if not sent:
        raise Unconfirmed(jid, "The master did not say whether it has sent the job.")
    if not sent["jid"]:
        raise _no_match(work)


class NoMatchError(CommandError):
    pass


def _no_match(work: Work) -> CommandError:
    return NoMatchError(
        f"No minion matched the {work.tgt_type} target {brief(work.tgt)!r}, so nothing was sent. "
        "salt-key -L lists the accepted ones.",
        EXIT_NOT_FOUND,
    )


def find_targets(lookup: Lookup, work: Work, *, ping: bool = False) -> Targets:
    """Let the minions say which of them the target matches, unless the master can tell and no `ping` is wanted."""
    config = lookup.config
    if not (ping or work.tgt_type not in BY_ID or config.opts.get("order_masters")):
        minions = matching_minions(config, work.tgt, work.tgt_type)
        if not minions:
            raise _no_match(work)
        return Targets(
            minions, [], sorted(set(map(str, work.tgt)).difference(minions)) if work.tgt_type == "list" else []
        )
    try:
        _publish_to_target(lookup, Work(work.tgt, "test.ping", [], work.tgt_type), jid := new_jid(lookup))
    except Unconfirmed:
        raise CommandError("The master's workers did not answer in time, so nothing was sent. Try again.", 1) from None
    recorded, job = wait_for_job(lookup, jid, None)
    if not job.settled:
        raise CommandError(f"The ping that comes first did not end, so nothing was sent. {' '.join(job.notes[:-1])}", 1)
    rows, listed = recorded.verdicts(), recorded.targets()
    silent = [minion for minion, row in rows.items() if row.phase < RETURNED]
    missing = [minion for minion in silent if minion not in listed]
    if not rows:
        raise _no_match(work)
    return Targets(sorted(rows.keys() - missing), [minion for minion in silent if minion in listed], missing)


def make_plan(lookup: Lookup, request: SendRequest) -> tuple[Plan, Targets]:
    """Give each minion its wave. A batch run pings first, so that dead minions take no place."""
    work, pace, remainder = request.work, request.pace, request.remainder
    # Work that runs while the ping waits for a silent minion is newer than this.
    started, known_gaps = time.time(), [gap.at for gap in gaps.read(lookup.config)]
    if remainder:
        targets, waves = Targets([minion for wave in remainder.to_send() for minion in wave]), remainder.waves
    else:
        targets = find_targets(lookup, work, ping=bool(pace.batch))
        # The caller chooses the canary by naming it first.
        named = work.tgt if work.tgt_type == "list" and request.is_rollout else ()
        position = {minion: number for number, minion in enumerate(dict.fromkeys(named))}
        waves = split_into_waves(
            pace.waves, sorted(targets.minions, key=lambda each: position.get(each, len(position)))
        )
    places = batch_size(pace.batch, sum(map(len, waves)) - len(targets.skipped)) if pace.batch else None
    earlier, first = [job.jid for job in request.earlier], request.earlier[0].started if request.earlier else None
    again = list(remainder.sent_before) if remainder else []
    return Plan(pace, started, waves, targets.skipped, places, earlier, first, known_gaps, again), targets


def _start(lookup: Lookup, request: SendRequest, jid: str) -> Sender | None:
    """Record the job, of which nothing is sent yet. Returns None if a rollout has that jid already."""
    if request.jid and (known := lookup.job(jid)):
        if not known.rollout:
            raise CommandError(f"jid: there is a job {jid} already, so nothing was sent. Choose another, or none.")
        return None
    plan, targets = make_plan(lookup, request)
    minions = [minion for wave in plan.waves for minion in wave]
    if plan.pace.check:
        refuse_unknown(lookup.config, plan.pace.check, [minion for minion in minions if minion not in plan.skipped])
    # The inputs are read before anything is sent, since they may change while the first wave is working.
    noted = _inputs_note(lookup, request, jid, plan) if request.is_rollout and request.pace.halts else []
    if request.earlier:
        sequels.claim(lookup, request.earlier[-1], jid)
    order = Order(jid, request.work, plan, publishing.key_stamps(lookup.config.opts, minions))
    facts = request.remainder.facts if request.remainder else ()
    try:
        file = RolloutFile.create(lookup.config, order, facts) if request.is_rollout else None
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
    Recorder.of(lookup.config).record(*noted, *_first_records(lookup, request, order, targets))
    return Sender(lookup, order, file, facts)


def _inputs_note(lookup: Lookup, request: SendRequest, jid: str, plan: Plan) -> list[Record]:
    """A resume must know what the first wave of a state run went by."""
    fun = entries.function_name(request.work.fun)
    if "state.sls" in spellings(fun):
        arguments, release = split_arguments(fun, request.work.args)
        given = {**release, "sls": arguments.keywords.get("mods"), "highstate": "mods" not in arguments.keywords}
        with guarded(lookup.config.opts, "rollouts", f"reading the inputs of the rollout {jid}"):
            found = read_inputs(lookup.config, "", given, (), plan.waves[0][:_CANARIES], time.time())
            return [entries.note(jid, INPUTS, "", write_document(found))]
    return []


def _first_records(lookup: Lookup, request: SendRequest, order: Order, targets: Targets) -> Iterator[Record]:
    work, jid, remainder = order.work, order.jid, request.remainder
    if request.is_rollout:
        yield rollouts.plan_note(jid, order.plan)
        yield from (rollouts.fact_note(jid, *each) for each in enumerate(remainder.facts if remainder else ()))
    if request.pace.check:
        is_plain = in_force().arguments(work.check_args, request.pace.check) == work.check_args
        yield entries.note(jid, rollouts.CHECK_ARGS, "", work.check_args if is_plain else None)
    target = {"tgt": work.tgt, "tgt_type": work.tgt_type}
    if remainder:
        yield entries.note(jid, RESUMES, "", {"jid": request.earlier[-1].jid, "start": ()})
        for minion, verdict in remainder.left_out.items():
            yield from entries.silent_records(jid, entries.function_name(work.fun), [minion], verdict)
        target = target if request.is_rollout else {"tgt": targets.minions, "tgt_type": "list"}
    job = {"jid": jid, "fun": work.fun, "arg": work.args, "user": work.user, "minions": [], **target}
    plan: dict[str, object] = {
        "planned": targets.minions,
        "missing": targets.missing,
        "wait": order.longest_pause(answer_window(lookup.config)),
    }
    if request.pace.batch and not request.is_rollout:
        plan["batches"] = {
            "batch": str(order.plan.places),
            "wait": request.pace.batch_wait,
            "failhard": request.pace.failhard,
        }
    yield from published(lookup.config, {**job, "budget": request.pace.budget, "asked_at": order.plan.started}, plan)


def _drive(lookup: Lookup, sender: Sender, waiter: Waiter) -> tuple[RecordedJob, Job]:
    """Send the job for as long as the caller waits. The engine does the rest of a detached rollout, and catch-up."""
    jid, pace, progress = sender.jid, sender.progress.plan.pace, sender.progress
    while True:
        recorded = lookup.require(jid)
        try:
            moved = not (waiter.over or progress.settled) and sender.advance(recorded)
        except OSError as error:
            sender.end(Kind.HALTED, f"Its next send could not be recorded: {brief(error)}. Check the disk.")
            continue
        if pace.detach:
            return _detached(lookup, jid, pace)
        if progress.settled:
            sender.close()
        # A caller who does not wait still sees the first send made.
        if moved or not (waiter.waits or progress.tries or progress.settled or lookup.reader.gaps):
            time.sleep(0 if moved else 0.1)
            continue
        job = lookup.build_job(recorded, pace.fail_on)
        if not waiter.goes_on(job, lookup.health.engine_alive()):
            break
        while not waiter.over and sender.still_awaits_returns():
            time.sleep(_FILLING_SECONDS)
    if not progress.settled:
        sender.abandon("The command that started it stopped waiting.")
    notes, unsent = waiter.notes, listing(progress.never_tried())
    if progress.stop and job.rollout and not job.rollout.reason:
        notes.append(f"The rollout sends no more. {progress.stop.reason} reconcile.resume goes on with it.")
    elif unsent and progress.stop and not job.rollout:
        notes.append(f"{progress.stop.reason} The job was never sent to {unsent}. reconcile.rerun sends it to them.")
    return recorded, job.with_notes(*notes)


def _detached(lookup: Lookup, jid: str, pace: Pace) -> tuple[RecordedJob, Job]:
    recorded = lookup.require(jid)
    job = lookup.build_job(recorded, pace.fail_on)
    waits = "The engine is not running. The rollout waits until it is. Run salt-run reconcile.status."
    notes = [] if lookup.health.engine_alive() else [waits]
    return recorded, replace(job.with_notes(*notes), retcode=job.retcode if job.settled else EXIT_CODES["running"])
