"""`salt-run`, which exits 0 for a runner that never started, and under `-a` for one that failed."""

import sys
from collections.abc import Callable

from salt.runner import Runner

from saltext.reconcile.patches.cli import command_exit


def check_user(original: Callable[..., object], user: str) -> object:
    """Salt logs that it cannot become the master's user, and then runs nothing."""
    return original(user) or sys.exit(1)


def run(original: Callable[..., object], self: Runner, full_return: bool = False) -> object:
    # Only the command asks for the full return, and it has printed Salt's message by the end of `original`.
    if not full_return or self.opts.get("doc"):
        return original(self, full_return)
    if self.opts.get("eauth") and self.opts["fun"] in self.functions:
        return _run_in_the_master(original, self)
    ret = original(self, full_return)
    if self.opts.get("eauth") or self.opts.get("async"):
        started = self.opts["fun"] in self.functions
    else:
        started = isinstance(ret, dict) and ret.get("jid") == self.jid
    return ret if started else {"retcode": 1}


def _run_in_the_master(original: Callable[..., object], runner: Runner) -> object:
    """With `-a` the master runs the runner. Salt prints a refusal, or the value without its retcode, and exits 0."""
    import salt.utils.jid

    events, cmd_sync = [], runner.cmd_sync

    def keep_event(low: object) -> object:
        events.append(cmd_sync(low, full_return=True)["data"])
        return events[-1]["return"]

    runner.cmd_sync = keep_event
    ret = original(runner, True)
    if not (salt.utils.jid.is_jid(ret) if runner.opts.get("async") else events):
        why = "The runner gave no return. The login or the arguments were refused, or the master did not answer."
        command_exit.fail(runner.opts, 1, why)
    elif events and (code := events[0].get("retcode")) and not (isinstance(ret, dict) and ret.get("retcode")):
        command_exit.fail(runner.opts, code, "The runner failed.")
    return ret
