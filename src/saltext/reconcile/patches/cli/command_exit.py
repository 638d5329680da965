"""The exit codes of stock commands that the built-in rule `command-exit` corrects."""

import sys
from collections.abc import Mapping

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded

RULE = "command-exit"


def fail(opts: Mapping[str, object], code: int, why: str) -> None:
    """Exit with `code` if the rule is on. If it is audited, only say so."""
    enforced = audited = False
    with guarded(opts, "commands", "reading the policies"):
        from saltext.reconcile.master.judging import MasterJudge

        try:
            book, trial = MasterJudge.of(MasterConfig.of(opts)).rulebooks(None)
            enforced, audited = book.has_builtin(RULE), trial is not None and trial.has_builtin(RULE)
        except PermissionError:  # Only the master's user can read them, so others get the default.
            enforced = True
    if enforced:
        print(f"ERROR: {why} (builtin:{RULE})", file=sys.stderr)
        sys.exit(code)
    if audited:
        print(f"WARNING: {why} This will exit {code} once builtin:{RULE} is enforced.", file=sys.stderr)
