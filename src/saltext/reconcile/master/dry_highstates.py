"""Recognises a highstate that was dry because the minion's config, grains or pillar say `test: True`.

If such a run finds nothing to change, neither its arguments nor its return show that it was dry. But every highstate
first asks the master for `master_tops`, and sends the options that it runs with. The worker that answers leaves a file
for the worker that will take the return.
"""

import os
from collections.abc import Mapping

from saltext.reconcile import files
from saltext.reconcile.ledger.records import DRY_RUN, VerdictRecord
from saltext.reconcile.ledger.run_summary import highstate_call
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.model.status import PASSING

_FOLDER = "dry-highstates"


def note_options(config: MasterConfig, minion: str, opts: object) -> None:
    """`opts` came with the minion's request for `master_tops`."""
    if isinstance(opts, Mapping) and opts.get("test"):
        files.replace(config.folder / _FOLDER / files.name_for(minion), b"")
    else:
        _take_note(config, minion)


def with_flag(config: MasterConfig, ret: Return, record: VerdictRecord) -> VerdictRecord:
    """Flag the verdict as a dry run's, if the return is of a highstate that began as one."""
    fun, args = highstate_call(ret.fun, ret.args)
    if fun not in ("state.apply", "state.highstate", "state.top") or record.row.status == "busy":
        return record
    arguments = read_arguments(args)
    if fun == "state.apply" and (any(arguments.positional[:1]) or arguments.keywords.get("mods")):
        return record
    # A run that ends before it has states, as with a pillar error, may not have asked. The note is then another job's.
    has_asked = record.row.status in PASSING or (fun is ret.fun and isinstance(ret.value, dict))
    if _take_note(config, ret.minion) and has_asked and arguments.keywords.get("test") not in (False, "False"):
        return record._replace(row=record.row._replace(flags=record.row.flags | DRY_RUN))
    return record


def _take_note(config: MasterConfig, minion: str) -> bool:
    try:
        os.unlink(f"{config.folder}/{_FOLDER}/{files.name_for(minion)}")
    except OSError:
        return False
    return True
