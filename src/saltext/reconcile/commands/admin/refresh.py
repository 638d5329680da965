"""`refresh`: reads the policies in pillar again, and returns once they are in force."""

from saltext.reconcile.commands.admin.status import refusal_lines, refused_pillars
from saltext.reconcile.master import compound_targets
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.model.answers import Refresh
from saltext.reconcile.pillar import compiling
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.text import brief, listing


def refresh(config: MasterConfig, tgt: object, tgt_type: str) -> Refresh:
    """Read the master's pillar, and those of the targeted minions unless `tgt` is None."""
    tgt = tgt if config.options.minion_policies else None
    minions = [] if tgt is None else matching_minions(config, tgt if isinstance(tgt, list) else str(tgt), tgt_type)
    done = compiling.refresh_in_parallel(config, policy_store(config), minions)
    compound_targets.note_from_cache(config, policy_store(config), minions, again=True)
    # Faults with no lasting cause are forgotten, so that `status` shows whether they come back.
    HealthFile.of(config).clear_passing_faults()
    refused = [each for each in refused_pillars(config) if each.minion in done.read]
    skipped = sorted(minion for minion in done.skipped if minion)
    notes = [] if minions or tgt in (None, "*") else [f"No minion matched the {tgt_type} target {brief(tgt)!r}."]
    if skipped:
        notes.append(
            f"The master cannot compile the pillar of {listing(skipped)} as they would get it. "
            "Their policies are read when they next ask for it: run saltutil.refresh_pillar on them."
        )
    revision = policy_store(config).revision(MASTER)
    return Refresh(
        not refused, int(bool(refused)), refusal_lines(refused), notes, revision, len(done.read) - 1, skipped
    )
