"""Tells the master of the minions that a job is meant for, where Salt publishes it to only some of them."""

import contextvars
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from salt.client import LocalClient

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.orchestration.watch import CURRENT

if TYPE_CHECKING:
    from salt.cli.batch import Batch
    from salt.cli.salt import SaltCMD

# The plan of the `salt --async -b` that this process is starting.
_ASYNC_PLAN: contextvars.ContextVar[dict[str, object] | None] = contextvars.ContextVar("async_plan", default=None)
_NO_RETURN = {"ret": "Minion did not return. [Not connected]", "out": "no_return", "retcode": 1}


def run_batch_async(original: Callable[..., object], command: "SaltCMD", eauth: object) -> object:
    """The command publishes the first batch. The master sends the others later, under the same jid."""
    from saltext.reconcile.master.publications import PLAN

    plan: dict[str, object] = {"wait": command.config.get("batch_wait") or 0}
    _ASYNC_PLAN.set(plan)
    run_job = command.local_client.run_job
    command.local_client.run_job = lambda **job: run_job(**job, **{PLAN: plan})
    return original(command, eauth)


def gather_minions(original: Callable[..., tuple[list[str], object, set[str]]], batch: "Batch") -> object:
    alive, _, down = found = original(batch)
    if (plan := _ASYNC_PLAN.get()) is not None:
        from saltext.reconcile.patches.batches import for_a_rerun

        plan.update(planned=list(alive), skipped=sorted(down))
        with guarded(batch.opts, "batches", "following a batch run"):
            plan["batches"] = for_a_rerun(batch, len(alive), bool(batch.opts.get("failhard")))
    return found


def cmd_subset(
    original: Callable[..., Any], client: LocalClient, tgt: object, fun: str, *args: Any, **kwargs: Any
) -> object:
    """Salt picks the subset from the minions that answer a first job, and says nothing if too few do."""
    from saltext.reconcile.master.publications import PLAN

    cmd, run_job = client.cmd, client.run_job
    size = kwargs.get("sub", kwargs.get("subset", args[4] if len(args) > 4 else 3))
    short: list[str] = []

    def roll_call(*first_args: object, **first_kwargs: object) -> object:
        del client.cmd
        answers = cmd(*first_args, **first_kwargs)
        with guarded(client.opts, "subsets", "counting a subset"):
            listed = {minion: answer for minion, answer in answers.items() if isinstance(answer, list)}
            able = sum(fun in functions for functions in listed.values())
            short.extend(sorted(answers.keys() - listed.keys())[: max(size - able, 0)])
            client.run_job = publish
        return answers

    def publish(*job_args: object, **job_kwargs: object) -> object:
        del client.run_job
        if watch := CURRENT.get():
            watch.batch.skipped = short
        return run_job(*job_args, **job_kwargs, **({PLAN: {"skipped": short}} if short else {}))

    def with_silent_minions(returns: Iterator[object]) -> Iterator[object]:
        yield from returns
        yield from ({minion: dict(_NO_RETURN)} for minion in short)

    client.cmd = roll_call
    returns = original(client, tgt, fun, *args, **kwargs)
    config = MasterConfig.of(client.opts)
    mends_command = client.opts.get("__cli") == "salt" and config.options.cli and config.enforcing
    return with_silent_minions(returns) if mends_command and kwargs.get("cli") else returns
