"""`resume`: runs an orchestration again, with what its earlier runs did. `resume_rollout.py` has rollouts."""

import contextlib
import inspect
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import salt.runner
import salt.utils.jid
from msgspec.structs import replace

from saltext.reconcile.commands.access import caller
from saltext.reconcile.commands.sending import resume_rollout
from saltext.reconcile.commands.sending.resume_checks import Findings, inspect_runs, refuse_while_running
from saltext.reconcile.commands.sending.run import run
from saltext.reconcile.commands.sending.step_sends import StepSends
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.returns import ORCHESTRATIONS, is_dry_run, read_arguments
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.model.step_records import DECLARED, RESUMES, Claim
from saltext.reconcile.orchestration.earlier_runs import EarlierRuns, Path, read_progress
from saltext.reconcile.orchestration.progress import step_key
from saltext.reconcile.orchestration.reuse import Earlier
from saltext.reconcile.patches import install, table
from saltext.reconcile.patches.orchestration_progress import handing_over
from saltext.reconcile.redaction import REDACTED
from saltext.reconcile.sending import claims
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief, listing, nearest

_NESTING = " > "


@dataclass(frozen=True)
class ResumeRequest:
    jid: str
    start: str | None
    test: bool
    force: bool
    fail_on: tuple[str, ...]
    # These arguments of the orchestration take the place of the recorded ones.
    given: Mapping[str, Any]
    user: str
    # The caller may choose the jid of the new job.
    new_jid: str | None = None
    # Only a rollout takes these two.
    only: tuple[str, ...] = ()
    timeout: float | None = None


def resume(lookup: Lookup, opts: Mapping[str, object], request: ResumeRequest) -> tuple[RecordedJob, Job]:
    """Give the new job once it has ended. Raises CommandError before any step has run."""
    recorded = lookup.require(request.jid)
    if request.new_jid and lookup.job(request.new_jid):
        raise CommandError(f"new_jid: there is a job {request.new_jid} already, so nothing was sent. Choose another.")
    if whole := (recorded.jid if recorded.rollout else rollouts.part_of(recorded)):
        return _resume_rollout(lookup, lookup.require(whole), request)
    _refuse_others(lookup, recorded, request)
    client = salt.runner.RunnerClient(dict(opts))
    # Early releases of Salt 3006 and 3007 have nothing to close.
    with client if hasattr(client, "destroy") else contextlib.nullcontext():
        return _run_again(lookup, client, recorded, request)


def _resume_rollout(lookup: Lookup, recorded: RecordedJob, request: ResumeRequest) -> tuple[RecordedJob, Job]:
    if request.start is not None:
        raise CommandError(f"start: job {recorded.jid} is a rollout, which has no steps. Leave start out.")
    given = {**request.given, "fail_on": request.fail_on} if request.fail_on else request.given
    asked = resume_rollout.request_resume(lookup, recorded, request.only, request.force, given)
    if request.test:
        return resume_rollout.preview(lookup, asked)
    asked.jid = request.new_jid
    new, job = run(lookup, asked, caller(lookup.config, request.user), request.timeout)
    return new, job.with_notes(*asked.notes)


def _run_again(lookup: Lookup, client: Any, recorded: RecordedJob, request: ResumeRequest) -> tuple[RecordedJob, Job]:
    progress = read_progress(lookup, recorded)
    if request.start is not None:
        progress = progress.starting_at(_find_step(progress, request.start))
    fun = recorded.fun.removeprefix("runner.")
    signature = inspect.signature(client.functions[fun])
    arguments = _arguments(lookup, recorded, signature, request.given)
    if not install.install(table.PROGRESS):
        raise CommandError("This Salt can't reuse steps, so nothing was run. salt-run reconcile.status says why.", 1)

    found = inspect_runs(lookup, progress, forced=request.force and not request.test)
    refusals = [] if request.force else found.refusals
    if refusals and not request.test:
        raise CommandError(f"Job {request.jid} is not resumed. {_why(refusals)}", 1)
    jid = request.new_jid or salt.utils.jid.gen_jid(client.opts)
    sends = StepSends(lookup, recorded, progress.asked_at, found.own, jid, request.force)
    earlier = Earlier(progress, sends, request.test, dict(_changes(lookup, progress)), found.late, found.rollouts)
    if request.test:
        arguments["test"] = True
    else:
        _claim(lookup, recorded.jid, found, jid)
    if "orchestration_jid" in signature.parameters:
        arguments["orchestration_jid"] = jid
    with handing_over(earlier):
        client.low(fun, {"arg": [], "kwarg": arguments, "__jid__": jid, "__user__": request.user}, print_event=False)

    new = lookup.require(jid)
    job = lookup.build_job(new, request.fail_on).with_notes(*found.notes)
    if request.test:
        job = job.with_notes("With test=True no step was run. Those that would run are shown as drift.")
    if refusals:
        job = replace(job.with_notes(f"The resume would be refused. {_why(refusals)}"), retcode=1)
    return new, job


def _why(refusals: list[str]) -> str:
    more = f" There are {len(refusals) - 5} more reasons." if len(refusals) > 5 else ""
    return f"{' '.join(refusals[:5])}{more} If it is safe to go on, add force=True."


def _refuse_others(lookup: Lookup, recorded: RecordedJob, request: ResumeRequest) -> None:
    jid = request.jid
    if recorded.fun not in ORCHESTRATIONS:
        fix = "Start it again as before." if recorded.ran_on_master else f"Use salt-run reconcile.rerun {jid}."
        raise CommandError(
            f"Job {jid} ran {brief(recorded.fun, 60)}, which is neither an orchestration nor a rollout. {fix}"
        )
    if request.only or request.timeout is not None:
        raise CommandError(f"only and timeout are for a rollout, and job {jid} is an orchestration. Leave them out.")
    if is_dry_run(recorded.fun, read_arguments(recorded.info.args)):
        raise CommandError(f"Job {jid} was a dry run, so there is nothing to resume. Give the jid of a real run.")
    refuse_while_running(lookup, recorded)
    job = lookup.build_job(recorded)
    if job.passed and not request.force:
        message = (
            f"Job {jid} passed, so there is nothing to resume. To run some steps again, add force=True start=STEP."
        )
        raise CommandError(message, EXIT_NOT_FOUND)
    # One that failed to render has no steps to note.
    watched = recorded.noted(DECLARED) or recorded.noted(RESUMES) or (recorded.info.pid and not job.steps)
    if not watched:
        raise CommandError(
            f"The ledger has no record of how job {jid} declared its steps, so none can be reused. It ran before "
            "this release, or on a master with another ledger. Run it anew with state.orchestrate.",
            1,
        )


def _find_step(progress: EarlierRuns, start: str) -> Path:
    """`start` is a step's id, or the ids that lead to a nested one as the views join them."""
    paths = {_NESTING.join(path): path for path in progress.paths()}
    named = [paths[start]] if start in paths else [path for path in paths.values() if path[-1] == start]
    if len(named) > 1:
        choices = listing(repr(_NESTING.join(path)) for path in named)
        raise CommandError(f"start: several steps have the id {brief(start, 60)!r}. Write one of {choices}.")
    if not named:
        hint = brief(nearest(start, paths), 500) if paths else "Leave start out."
        raise CommandError(f"start: job {progress.jid} has no step {brief(start, 60)!r}. {hint}")
    return named[0]


def _arguments(
    lookup: Lookup, recorded: RecordedJob, signature: inspect.Signature, given: Mapping[str, object]
) -> dict[str, Any]:
    """Give each argument of the orchestration by name."""
    names = [name for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD]
    known = _by_name(recorded.info.args, names)
    for name in given.keys() - {*names, *known}:
        valid = ["start", "test", "force", *names]
        raise CommandError(f"{brief(name, 60)}: neither resume nor job {recorded.jid} takes it. {nearest(name, valid)}")
    if not isinstance(given.get("pillar"), dict | None):
        raise CommandError("""pillar: expected a mapping. Write it as pillar='{"version": 2}'.""")
    if typed := [name for name, value in given.items() if _is_redacted(value)]:
        raise CommandError(f"{listing(typed)}: {REDACTED} stands for a value that is not kept. Give the real one.")
    if recorded.info.redacted:
        with contextlib.suppress(LookupError, TypeError):
            known = _by_name(lookup.load(recorded.jid)["return"]["fun_args"], names)
    arguments = {**known, **given}
    if missing := [name for name, value in arguments.items() if _is_redacted(value)]:
        again = " ".join(f"{name}=..." for name in missing)
        raise CommandError(
            f"The ledger does not keep the {' and '.join(missing)} of job {recorded.jid}, and Salt's job cache does "
            f"not have it either. Give it again: salt-run reconcile.resume {recorded.jid} {again}"
        )
    return arguments


def _by_name(args: list[Any], names: list[str]) -> dict[str, Any]:
    """Salt lists a runner's keywords last. The first argument of `orchestrate_high` is a mapping too."""
    keywords = args and isinstance(args[-1], dict) and (len(args) > 1 or names[0] in args[-1])
    positional, named = (args[:-1], args[-1]) if keywords else (args, {})
    found = {**dict(zip(names, positional, strict=False)), **named}
    return {name: value for name, value in found.items() if not name.startswith("__")}


def _is_redacted(value: object) -> bool:
    return REDACTED in repr(value)


def _changes(lookup: Lookup, progress: EarlierRuns) -> Iterator[tuple[tuple[str, str], object]]:
    """Read each step's changes from the returns of the earlier runs, where those are still kept."""
    for jid in {step.jid for step in progress.steps.values()}:
        recorded = lookup.reader.job(jid)
        for ret in lookup.returns(recorded).values() if recorded else ():
            states = find_states(ret.value) or {}
            yield from (((jid, step_key(lookup.config, tag)), state.get("changes")) for tag, state in states.items())
    for step in progress.steps.values():
        if step.nested:
            yield from _changes(lookup, step.nested)


def _claim(lookup: Lookup, resumed: str, found: Findings, jid: str) -> None:
    config = lookup.config
    wanted = {
        (each, number): Claim(jid, config.name, os.getpid(), time.time(), nested=each != resumed)
        for each, number in found.times_resumed.items()
    }
    if rival := claims.claim(config, lookup.reader, wanted):
        raise CommandError(
            f"Job {resumed} has just been resumed as job {rival}, so it is not resumed twice. "
            f"Follow that with: salt-run reconcile.lookup_jid {rival} wait=300",
            1,
        )
