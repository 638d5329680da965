"""Plans and records a job that is sent in turns, before any of it is sent."""

import time
from collections.abc import Iterable, Iterator

from saltext.reconcile.commands.sending import sequels
from saltext.reconcile.commands.sending.check_name import refuse_unknown
from saltext.reconcile.commands.sending.pace import batch_size, split_into_waves
from saltext.reconcile.commands.sending.request import SendRequest
from saltext.reconcile.commands.sending.targets import Targets, find_targets
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import Record
from saltext.reconcile.master import gaps
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.publications import published
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Fact, Order, Plan
from saltext.reconcile.model.step_records import INPUTS, RESUMES
from saltext.reconcile.model.work_kinds import spellings, split_arguments
from saltext.reconcile.orchestration.inputs import read_inputs
from saltext.reconcile.probes.prober import answer_window
from saltext.reconcile.redaction import in_force
from saltext.reconcile.sending import publishing
from saltext.reconcile.sending.file import RolloutFile
from saltext.reconcile.sending.sender import Sender
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder

_RECORDING_SECONDS = 10
# The pillars of this many minions of the first wave stand for the release.
_CANARIES = 10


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


def start(lookup: Lookup, request: SendRequest, jid: str) -> Sender | None:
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
    noted = _inputs_note(lookup, request, jid, plan) if request.is_rollout else []
    if request.earlier:
        sequels.claim(lookup, request.earlier[-1], jid)
    order = Order(jid, request.work, plan, publishing.key_stamps(lookup.config.opts, minions))
    facts = request.remainder.facts if request.remainder else ()
    file = _create_file(lookup, order, facts, is_chosen=bool(request.jid)) if request.is_rollout else None
    if request.is_rollout and file is None:
        return None
    Recorder.of(lookup.config).record(*noted, *_first_records(lookup, request, order, targets))
    return Sender(lookup, order, file, facts)


def _create_file(lookup: Lookup, order: Order, facts: Iterable[Fact], *, is_chosen: bool) -> RolloutFile | None:
    """Returns None if another call has begun a rollout under the jid that the caller chose."""
    try:
        file = RolloutFile.create(lookup.config, order, facts)
    except FileExistsError:
        deadline = time.monotonic() + _RECORDING_SECONDS
        while not ((known := lookup.job(order.jid)) and known.info) and time.monotonic() < deadline:
            time.sleep(0.1)
        return None
    except OSError as error:
        raise CommandError(
            f"The rollout cannot be recorded, so nothing was sent: {error}. Check the disk.", 1
        ) from None
    if is_chosen and lookup.job(order.jid):  # It has run from start to end since the first look.
        file.remove()
        return None
    return file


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
