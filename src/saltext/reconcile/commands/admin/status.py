"""`status`: reports the health of the engine, the patches, the policies and the ledger."""

import time
from collections.abc import Iterator

from saltext.reconcile import __version__
from saltext.reconcile.commands.admin.minion_side import minion_side_status
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.formats import COMPACTED, FORMAT, SHED_BODIES, SHED_JOBS
from saltext.reconcile.ledger.postgres import without_password
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters, syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.model.answers import (
    EngineStatus,
    LedgerStatus,
    MasterStatus,
    PolicyStatus,
    RefusedPillar,
    RuleHits,
    Status,
)
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.status import STATUSES
from saltext.reconcile.patches import install, processes
from saltext.reconcile.patches.table import FEATURES, SPEED_UPS
from saltext.reconcile.policy.store import MASTER, in_force_after_refusal
from saltext.reconcile.sending.file import open_rollouts
from saltext.reconcile.storage import clock
from saltext.reconcile.storage.recorder import Recorder, ledger_reader
from saltext.reconcile.text import listing

_MAX_REFUSALS = 20


def status(config: MasterConfig) -> Status:
    """Any problem makes it exit 1."""
    health = HealthFile.of(config)
    saved, running = health.read(), health.engine_alive()
    patches, patch_problems = _patches(config, saved.get("refused_patches", {}) if running else None)
    problems = [*config.options.problems, *(fault["message"] for fault in health.faults().values()), *patch_problems]
    mode = saved.get("mode", config.options.mode) if running else config.options.mode
    problems += _config_problems(config, running, mode, saved.get("version", "an earlier one"))

    with ledger_reader(config) as reader:
        policies = _policies(config, reader)
        ledger = _ledger(config, reader, saved["unrecorded"])
        reader.shared(lambda shared: shared.masters(0))  # This read makes `gaps` say whether PostgreSQL answers.
        masters = {
            name: MasterStatus(each.revision, _when(each.seen))
            for name, each in other_masters.last_known(config).items()
        }
        started = (job for jid in open_rollouts(config) if (job := reader.job(jid)))
        under_way = [rollouts.summarize(job, job.rollout, time.time()) for job in started if job.rollout]
        counts = reader.local(lambda local: local.tallies("status")) or {}
        problems += [gap for gap in reader.gaps.values() if not any(gap in problem for problem in problems)]
    problems += [*refusal_lines(policies.refused), *_differing_revisions(masters)]
    side, side_warnings = minion_side_status(config)
    return Status(
        healthy=not problems,
        retcode=int(bool(problems)),
        problems=problems,
        warnings=[
            *_warnings(config, ledger, config.control.read().get("pruning_time") if running else None),
            *side_warnings,
        ],
        version=__version__,
        mode=mode,
        engine=EngineStatus(running, saved.get("pid") if running else None, _when(saved.get("started"))),
        patches=patches,
        policies=policies,
        ledger=ledger,
        verdicts={name: counts[name][0] for name in STATUSES if name in counts},
        masters=masters,
        rollouts=under_way,
        minion_side=side,
    )


def _config_problems(config: MasterConfig, running: bool, mode: str, version: str) -> Iterator[str]:
    if not config.configured:
        yield "The engine is not turned on. Add 'engines: [reconcile]' to the master's config, and restart it."
    elif not running:
        yield "The engine is not running. Start or restart the master, and see its log."
    elif mode != config.options.mode:
        yield f"The config says mode {config.options.mode}, and the master runs in {mode}. Restart it."
    elif version != __version__:
        yield f"Release {__version__} of the extension is installed, and the master runs {version}. Restart it."
    if config.configured and config.opts.get("order_masters") and config.options.syndics is None:
        claimed = syndics.claimed(config)
        yield (
            "This master of masters believes no syndic, so no return from below counts. Under reconcile in the "
            f"master's engines, add the line 'syndics: [{', '.join(claimed) or 'ID_OF_A_SYNDIC'}]', and restart it."
            + (" These keys have relayed returns. Leave out any that is not your syndic." if claimed else "")
        )


def _differing_revisions(masters: dict[str, MasterStatus]) -> Iterator[str]:
    if len({master.revision for master in masters.values()}) > 1:
        each = ", ".join(f"{name} has {master.revision}" for name, master in masters.items())
        yield (
            f"The masters' policy revisions differ: {each}. "
            "Give them the same pillar, and run salt-run reconcile.refresh on each."
        )


def _patches(config: MasterConfig, in_daemon: dict[str, str] | None) -> tuple[dict[str, str], list[str]]:
    """Give the state of each patch, and the problems. `in_daemon` says why the master lacks a feature, if it runs."""
    on = processes.features_on(config.opts, "daemon", "master", "command") if config.configured else []
    # The running master may have loaded another Salt than the one that is installed now.
    missing = (processes.missing_in_commands(config.opts) if on else {}) | (in_daemon or {})
    states, problems = dict[str, str](), []
    for feature in FEATURES:
        if feature not in on:
            state = "off"
        elif why := missing.get(feature.name) or install.refusal(feature):
            state = f"{install.REFUSED}, since {why}"
            problems.append(install.problem(feature, why))
        elif feature.where == "daemon" and in_daemon is None:
            state = f"{install.REFUSED}, since the engine is not running"
        else:
            state = install.INSTALLED
        states |= {f"{feature.name} at {patch.target}": state for patch in feature.patches}
    return states, problems


def _when(at: float | None) -> str | None:
    return timestamp(at) if at else None


def _policies(config: MasterConfig, reader: Reader) -> PolicyStatus:
    revision = policy_store(config).book(MASTER).revision
    spec = policy_store(config).policy_set(revision)
    presets = [name for name, on in spec["presets"].items() if on]
    tallies = reader.local(lambda local: local.tallies("rule")) or {}
    names = [*spec["policies"], *(f"preset:{name}" for name in presets), *sorted(tallies)]
    counted = {name: tallies.get(name, (0, 0)) for name in names}
    hits = {name: RuleHits(count, _when(last)) for name, (count, last) in counted.items()}
    return PolicyStatus(revision, len(spec["policies"]), presets, list(spec["budgets"]), hits, refused_pillars(config))


def _ledger(config: MasterConfig, reader: Reader, unrecorded: int) -> LedgerStatus:
    last = (reader.local(lambda local: local.tallies("return")) or {}).get("", (0, None))[1]

    def read(database: Database) -> tuple[int, dict[str, float]]:
        return database.format, database.marks()

    found, marks = reader.shared(read) or reader.local(read) or (FORMAT, {})
    on_disk = config.ledger_path.stat().st_size if config.ledger_path.exists() else 0
    return LedgerStatus(
        path=str(config.ledger_path),
        shared=without_password(config.options.postgres) if config.options.postgres else None,
        format=found,
        bytes=reader.local(SqliteLedger.file_bytes) or on_disk,
        journal_bytes=Recorder.of(config).journal.backlog(reader.local(SqliteLedger.offsets) or {}),
        unshipped=reader.local(SqliteLedger.unshipped) or 0,
        unrecorded=unrecorded,
        last_return=_when(last),
        converting=marks.get(COMPACTED) is not None or (found < FORMAT and not config.options.postgres),
        max_bytes=config.options.max_ledger_size,
        returns_shed_before=_when(marks.get(SHED_BODIES)),
        jobs_shed_before=_when(marks.get(SHED_JOBS)),
    )


def _warnings(config: MasterConfig, ledger: LedgerStatus, pruning_time: float | None) -> Iterator[str]:
    if config.enforcing and config.options.speed_ups and not install.is_for_this_salt(SPEED_UPS):
        yield (
            f"The speed-ups are off, since this Salt is newer than release {__version__} of the extension knows. "
            f"{SPEED_UPS.otherwise} Upgrade saltext-reconcile."
        )
    if cache := config.opts.get("ext_job_cache"):
        yield (
            f"Minions write to the ext_job_cache {cache} themselves, so it and jobs.lookup_jid hold Salt's results, "
            f"not the verdicts. Use reconcile.lookup_jid, or set 'master_job_cache: {cache}' in its place."
        )
    if ledger.converting:
        yield f"The engine is converting the ledger to format {FORMAT}. Every job can be read meanwhile."
    kept_from = timestamp(max(time.time() - config.options.keep_days * 86_400, 0))
    shed = [
        f"{what} from before {at}"
        for what, at in (("returns", ledger.returns_shed_before), ("jobs", ledger.jobs_shed_before))
        if at and at > kept_from
    ]
    if shed:
        yield (
            f"To stay within max_ledger_size, the ledger has shed {' and '.join(shed)}, but no minion's last "
            "result. Raise max_ledger_size to keep more."
        )
    if days := clock.days_behind(pruning_time):
        yield (
            f"The clock has jumped {days} days ahead of the engine's last pruning. Unless this master was off for "
            "that long, set the clock right. Pruning catches up by one day each day."
        )


def refused_pillars(config: MasterConfig) -> list[RefusedPillar]:
    store = policy_store(config)
    return [RefusedPillar(**each, last_good=store.has_policies(each["minion"])) for each in store.refusals()]


def refusal_lines(refusals: list[RefusedPillar]) -> list[str]:
    """Give one line for each problem, since minions that share their policies also share their problems."""
    owners: dict[tuple[str, bool], list[str]] = {}
    for refusal in refusals:
        for problem in refusal.problems:
            owners.setdefault((problem, refusal.last_good), []).append(refusal.minion or "(the master)")
    return [
        f"The pillar of {listing(names)} is refused, and {in_force_after_refusal(last_good)}. {problem}"
        for (problem, last_good), names in list(owners.items())[:_MAX_REFUSALS]
    ]
