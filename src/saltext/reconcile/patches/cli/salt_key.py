"""`salt-key`, which exits 0 when it finds no key to accept or reject, and when it is refused."""

import fnmatch
from collections.abc import Callable

from salt.key import KeyCLI

from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.patches.cli import command_exit
from saltext.reconcile.text import brief, listing

# Where each action leaves a key. Deleting is not here: a key that does not exist is already deleted.
_FOLDERS = {"accept": "minions", "reject": "minions_rejected"}


def filter_ret(
    original: Callable[..., dict[str, list[str]]], self: KeyCLI, cmd: str, ret: dict[str, list[str]]
) -> object:
    """`ret` has every key that matches, by status. Salt picks those that the action can take."""
    taken = original(self, cmd, ret)
    if cmd in _FOLDERS:
        # A key that is already accepted, or already rejected, is as it was asked to be.
        keys = [*ret.get(_FOLDERS[cmd], ()), *(key for each in taken.values() for key in each)]
        patterns = [each for each in str(self.opts["match"]).split(",") if each not in ("", "*")]
        self.reconcile_unmatched = [each for each in patterns if not fnmatch.filter(keys, each)]
    return taken


def run(original: Callable[..., object], self: KeyCLI) -> object:
    ret = original(self)
    action = self.opts.get("fun")
    if isinstance(ret, str) and action in (*_FOLDERS, "delete"):  # Salt has printed this error.
        command_exit.fail(self.opts, 1, f"salt-key could not {action} the keys: {brief(ret, 200)}")
    if unmatched := getattr(self, "reconcile_unmatched", None):
        why = f"There is no key to {action} for {listing(unmatched)}. `salt-key -L` lists the keys."
        command_exit.fail(self.opts, EXIT_NOT_FOUND, why)
    return ret
