"""Renders the answers of `list_jobs`, `status`, `refresh`, `migrate` and `upgrade` for a terminal."""

from collections.abc import Iterable, Iterator

from saltext.reconcile.model.answers import Cancellation, JobList, Migration, Refresh, Status, Upgrade
from saltext.reconcile.text import listing
from saltext.reconcile.views import rollout_wording, sanitize, wording
from saltext.reconcile.views.terminal_job import Line, heading, plain

_MAX_RULES = 30


def _remarks(notes: Iterable[str], problems: Iterable[str] = ()) -> Iterator[Line]:
    for problem in problems:
        yield [("failed", "Problem: "), ("plain", sanitize.line(problem, 2000))]
    for note in notes:
        yield [("warning", "Note: "), ("plain", sanitize.line(note, 2000))]


def jobs_lines(listed: JobList) -> Iterator[Line]:
    jobs = listed.jobs
    yield [("title", f"{'Job':22}{'Started':25}{'Status':9}Function")] if jobs else plain("No job fits.")
    for job in jobs:
        remark = f"rollout, {rollout_wording.state(job.rollout)}" if job.rollout else "not settled" * (not job.settled)
        yield [
            ("plain", f"{sanitize.name(job.jid):20}  {wording.moment(job.started):25}"),
            (job.status, f"{job.status:9}"),
            ("plain", sanitize.name(job.fun) + f"  ({remark})" * bool(remark)),
        ]
    yield from _remarks(listed.notes)
    if jobs:
        example = next((job for job in jobs if job.status in ("failed", "crashed")), jobs[0])
        yield plain()
        yield [("title", "Next: "), ("plain", f"salt-run reconcile.lookup_jid {sanitize.name(example.jid)}")]


def status_lines(status: Status) -> Iterator[Line]:
    verdict = ("ok", "HEALTHY") if status.healthy else ("failed", "UNHEALTHY")
    yield [verdict, ("plain", f"  mode {sanitize.name(status.mode)}, version {sanitize.name(status.version)}")]
    yield from _remarks(status.warnings, status.problems)
    yield plain()
    for label, text in _facts(status):
        yield [("title", f"{label:10}"), ("plain", sanitize.name(text, 500))]
    hits = status.policies.hits
    if hits:
        yield from heading("Rules that applied")
    for rule, hit in list(hits.items())[:_MAX_RULES]:
        last = f"  (last {wording.moment(hit.last)})" if hit.last else ""
        yield plain(f"  {hit.count:>8,}  {sanitize.name(rule)}{last}")
    if len(hits) > _MAX_RULES:
        yield plain(f"  {wording.and_more(len(hits) - _MAX_RULES)}")


def _facts(status: Status) -> Iterator[tuple[str, str]]:
    engine, policies, ledger = status.engine, status.policies, status.ledger
    running = f"running since {wording.moment(engine.started)}, pid {engine.pid}"
    yield "Engine", running if engine.running else "not running"
    yield "Patches", f"{list(status.patches.values()).count('installed')} of {len(status.patches)} installed"
    if side := status.minion_side:
        yield "Minions", f"{side.have:,} of the {side.have + side.lack:,} that match {side.target} have the minion side"
    yield "Policies", f"{policies.count}, revision {policies.revision}"
    for label, names in (("Presets", policies.presets), ("Budgets", policies.budgets)):
        if names:
            yield label, ", ".join(names)
    limit = f" of at most {ledger.max_bytes:,}" if ledger.max_bytes else ""
    yield "Ledger", f"{ledger.path} ({ledger.bytes:,} bytes{limit}, format {ledger.format})"
    yield (
        "Backlog",
        f"{ledger.journal_bytes:,} bytes not yet in the ledger, {ledger.unrecorded:,} verdicts unrecorded",
    )
    if ledger.shared:
        yield "Shared", f"{ledger.shared} ({wording.count(ledger.unshipped, 'record')} to send)"
    for name, master in status.masters.items():
        yield "Master", f"{name}, revision {master.revision}, seen {wording.moment(master.seen)}"
    for rollout in status.rollouts:
        yield "Rollout", f"{rollout.jid} {rollout_wording.state(rollout)}"
    yield "Verdicts", ", ".join(f"{number:,} {status}" for status, number in status.verdicts.items()) or "none yet"
    yield "Returns", f"the last at {wording.moment(ledger.last_return)}" if ledger.last_return else "none yet"


def refresh_lines(refresh: Refresh) -> Iterator[Line]:
    pillars = f"the master's pillar and {wording.count(refresh.minions_read, 'minion')}"
    yield [
        ("ok", "REFRESHED") if refresh.refreshed else ("failed", "REFUSED"),
        ("plain", f"  Read {pillars}. Revision {sanitize.name(refresh.revision)} is in force."),
    ]
    yield from _remarks(refresh.notes, refresh.problems)


def upgrade_lines(upgrade: Upgrade) -> Iterator[Line]:
    yield [("ok", "UPGRADED"), ("plain", f"  The ledger is written in format {upgrade.format} from now on.")]
    yield from _remarks(upgrade.notes)


def cancel_lines(answer: Cancellation) -> Iterator[Line]:
    word = ("running", "ASKED") if answer.retcode else ("ok", "CANCELLED" if answer.cancelled else "ENDED")
    yield [word, ("plain", f"  Job {sanitize.name(answer.jid)}")]
    for label, minions in (("Never sent to", answer.never_sent), ("Still working", answer.still_working)):
        if minions:
            yield plain(f"{label}: {sanitize.name(listing(minions, 20), 1000)}")
    yield from _remarks(answer.notes)
    yield [("title", "Next: "), ("plain", f"salt-run reconcile.lookup_jid {sanitize.name(answer.jid)} wait=300")]


def migrate_lines(migration: Migration) -> Iterator[Line]:
    jobs, verdicts = (wording.count(migration.migrated[f"{noun}s"], noun) for noun in ("job", "verdict"))
    yield [("ok", "MIGRATED"), ("plain", f"  {jobs} and {verdicts} were copied.")]
    yield from _remarks(migration.notes)
