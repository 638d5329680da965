"""`salt`, which exits 0 for a job that it did not publish, and under some options for a job that failed."""

import sys
from collections.abc import Callable

from salt.cli.salt import SaltCMD
from salt.client import LocalClient

from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.orchestration.watch import CURRENT, BatchRun, Watch
from saltext.reconcile.patches.cli import command_exit

_NOT_SENT = "No job was sent, since no minion that can take it matches the target."


def output_ret(original: Callable[..., object], self: SaltCMD, ret: object, out: object, retcode: int = 0) -> None:
    """Text in place of returns is the message of an exception, such as a refusal by the master."""
    original(self, ret, out, retcode)
    if isinstance(ret, str) and retcode:
        sys.exit(1)


def run_batch(original: Callable[..., object], self: SaltCMD) -> None:
    from saltext.reconcile.text import listing

    run = BatchRun()
    CURRENT.set(Watch(batch=run))
    # With `--async`, Salt 3008 publishes the first batch through this client and leaves the rest to the master.
    published, run_job = [], self.local_client.run_job

    def publish(*args: object, **kwargs: object) -> object:
        published.append(run_job(*args, **kwargs))
        return published[-1]

    self.local_client.run_job = publish
    try:
        original(self)
    except SystemExit as stop:
        if stop.code:
            raise
    if not (run.alive or run.skipped or run.no_key or any(published)) and (run.started or self.config.get("async")):
        command_exit.fail(self.config, EXIT_NOT_FOUND, _NOT_SENT)
    if silent := {*run.alive, *run.skipped, *run.no_key} - run.retcodes.keys():
        sys.exit(f"ERROR: Minions did not return: {listing(silent, 20)}")
    if any(map(_failed, run.retcodes.values())):
        sys.exit("ERROR: Minions returned with non-zero exit code")


def cmd_async(original: Callable[..., object], client: LocalClient, *args: object, **kwargs: object) -> object:
    """Salt gives 0 for the jid of a job that it did not publish, and `salt --async` prints that as if it were one."""
    jid = original(client, *args, **kwargs)
    if not jid and client.opts.get("__cli") == "salt":
        command_exit.fail(client.opts, EXIT_NOT_FOUND, _NOT_SENT)
    return jid


def print_summary(original: Callable[..., object], self: SaltCMD, ret: dict[str, object]) -> None:
    """`--progress` collects no retcodes, and ends by printing this summary of the returns."""
    original(self, ret)
    if self.options.progress and not ret:
        command_exit.fail(self.config, EXIT_NOT_FOUND, _NOT_SENT)
    if self.options.progress and any(_failed(each.get("retcode")) for each in ret.values() if isinstance(each, dict)):
        command_exit.fail(self.config, 1, "Minions returned with non-zero exit code.")


def _failed(retcode: object) -> bool:
    return any(retcode.values() if isinstance(retcode, dict) else retcode if isinstance(retcode, list) else [retcode])
