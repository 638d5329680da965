"""`status` and `refresh`: the health of the engine, the patches, the policies and the ledger."""

from typing import Any

from saltext.reconcile.ledger.database import FORMAT
from saltext.reconcile.ledger.document import timestamp
from saltext.reconcile.ledger.postgres import without_password
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters, pillar
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.recorder import Recorder, ledger_reader
from saltext.reconcile.model.status import STATUSES
from saltext.reconcile.options import Options
from saltext.reconcile.patches import install
from saltext.reconcile.patches.processes import is_turned_on, refused_features
from saltext.reconcile.patches.table import FEATURES
from saltext.reconcile.policy.store import MASTER, Refusal
from saltext.reconcile.text import brief, listing

_MAX_REFUSALS = 20


def status_document(config: MasterConfig) -> dict[str, Any]:
    """The document of `reconcile.status`. Anything in `problems` makes it exit 1."""
    posts = HealthFile.of(config).read()
    running = HealthFile.of(config).engine_alive()
    # The running master may have loaded another Salt than the one that is installed now.
    refused = {**refused_features(config.options), **(posts.get("refused_patches", {}) if running else {})}
    problems = [*config.options.problems, *(fault["message"] for fault in HealthFile.of(config).faults().values())]
    problems += [install.problem(each, refused[each.name]) for each in FEATURES if each.name in refused]
    mode = posts.get("mode", config.options.mode) if running else config.options.mode
    if not config.configured:
        problems.append(
            "The engine is not turned on. Add 'engines: [reconcile]' to the master's config, and restart it."
        )
    elif not running:
        problems.append("The engine is not running. Start or restart the master, and see its log.")
    elif mode != config.options.mode:
        problems.append(f"The config says mode {config.options.mode}, and the master runs in {mode}. Restart it.")

    with ledger_reader(config) as reader:
        policies = _policies(config, reader)
        ledger = _ledger(config, reader, posts["unrecorded"])
        reader.shared(lambda shared: shared.masters(0))  # So that `gaps` says whether PostgreSQL answers.
        masters = {name: (each.revision, each.seen) for name, each in other_masters.last_known(config).items()}
        counts = reader.local(lambda local: local.tallies("status")) or {}
        problems += [gap for gap in reader.gaps.values() if not any(gap in problem for problem in problems)]
    problems += _refusal_lines(policies["refused"])
    if len({revision for revision, _ in masters.values()}) > 1:
        each = ", ".join(f"{name} has {revision}" for name, (revision, _) in masters.items())
        problems.append(f"The masters' policy revisions differ: {each}. Give them the same pillar, and refresh each.")
    return {
        "healthy": not problems,
        "retcode": int(bool(problems)),
        "problems": problems,
        "mode": mode,
        "engine": {
            "running": running,
            "pid": posts.get("pid") if running else None,
            "started": _when(posts.get("started")),
        },
        "seams": _patches(config.options, refused),
        "policies": policies,
        "ledger": ledger,
        "verdicts": {status: counts[status][0] for status in STATUSES if status in counts},
        "masters": {name: {"revision": revision, "seen": _when(seen)} for name, (revision, seen) in masters.items()},
    }


def refresh(config: MasterConfig, tgt: Any, tgt_type: str) -> dict[str, Any]:
    """Read the master's pillar again, and those of any minions targeted. Returns once what they hold is in force."""
    minions = (
        [] if tgt is None else pillar.matching_minions(config, tgt if isinstance(tgt, list) else str(tgt), tgt_type)
    )
    done = pillar.refresh(config, policy_store(config), [MASTER, *minions])
    # Faults with no lasting cause are forgotten, so that `status` shows whether they come back.
    HealthFile.of(config).clear_passing_faults()
    refused = [each for each in policy_store(config).refusals() if each["minion"] in done.read]
    skipped = [minion for minion in done.skipped if minion]
    notes = [] if minions or tgt in (None, "*") else [f"No minion matched the {tgt_type} target {brief(tgt)!r}."]
    if skipped:
        notes.append(
            f"The master cannot compile the pillar of {listing(skipped)} as they would get it. "
            "Their policies are read when they next ask for it: run saltutil.refresh_pillar on them."
        )
    return {
        "refreshed": not refused,
        "retcode": int(bool(refused)),
        "problems": _refusal_lines(refused),
        "notes": notes,
        "revision": policy_store(config).revision(MASTER),
        "minions_read": len(done.read) - 1,
        "minions_skipped": skipped,
    }


def _patches(options: Options, refused: dict[str, str]) -> dict[str, str]:
    """The state of every patch. `installed` means in each process that needs it."""
    states: dict[str, str] = {}
    for feature in FEATURES:
        state = install.INSTALLED if is_turned_on(feature, options) and install.is_for_this_salt(feature) else "off"
        if feature.name in refused:
            state = f"{install.REFUSED}, since {refused[feature.name]}"
        states |= {f"{feature.name} at {patch.target}": state for patch in feature.patches}
    return states


def _when(at: float | None) -> str | None:
    return timestamp(at) if at else None


def _policies(config: MasterConfig, reader: Reader) -> dict[str, Any]:
    revision = policy_store(config).revision(MASTER)
    spec = policy_store(config).policy_set(revision)
    presets = [name for name, on in spec["presets"].items() if on]
    tallies = reader.local(lambda local: local.tallies("rule")) or {}
    names = [*spec["policies"], *(f"preset:{name}" for name in presets), *sorted(tallies)]
    return {
        "revision": revision,
        "count": len(spec["policies"]),
        "presets": presets,
        "budgets": list(spec["budgets"]),
        "hits": {
            name: {"count": tallies.get(name, (0, 0))[0], "last": _when(tallies.get(name, (0, 0))[1])} for name in names
        },
        "refused": policy_store(config).refusals(),
    }


def _ledger(config: MasterConfig, reader: Reader, unrecorded: int) -> dict[str, Any]:
    last = (reader.local(lambda local: local.tallies("return")) or {}).get("", (0, None))[1]
    return {
        "path": str(config.ledger_path),
        "shared": without_password(config.options.postgres) if config.options.postgres else None,
        "format": FORMAT,
        "bytes": config.ledger_path.stat().st_size if config.ledger_path.exists() else 0,
        "journal_bytes": Recorder.of(config).journal.backlog(reader.local(SqliteLedger.offsets) or {}),
        "unshipped": reader.local(SqliteLedger.unshipped) or 0,
        "unrecorded": unrecorded,
        "last_return": _when(last),
    }


def _refusal_lines(refusals: list[Refusal]) -> list[str]:
    """One line for each problem. A fleet mostly shares its policies, and so its problems."""
    owners: dict[str, list[str]] = {}
    for refusal in refusals:
        for problem in refusal["problems"]:
            owners.setdefault(problem, []).append(refusal["minion"] or "(the master)")
    return [
        f"The pillar of {listing(names)} is refused, and the last good policies stay in force. {problem}"
        for problem, names in list(owners.items())[:_MAX_REFUSALS]
    ]
