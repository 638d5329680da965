"""Follows a run in batch mode, which keeps to itself whom it skipped and drops their absence from its result."""

import contextvars
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.publications import PLAN, given_up_on
from saltext.reconcile.patches.wrapping import wrap


@dataclass
class BatchRun:
    """What an interested caller learns of the batch run that it starts."""

    # Asked after each return, in place of `failhard`'s test of the retcode.
    should_stop: Callable[[], bool] | None = None
    # Batch mode pings its target first, and starts with those that answer.
    pinging: bool = False
    started: bool = False
    alive: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    no_key: list[str] = field(default_factory=list)
    jids: list[str] = field(default_factory=list)
    retcodes: dict[str, Any] = field(default_factory=dict)
    # Minions that were sent the job, and that Salt has stopped waiting for.
    given_up: set[str] = field(default_factory=set)


CURRENT: contextvars.ContextVar[BatchRun | None] = contextvars.ContextVar("reconcile_batch", default=None)


def install(opts: Mapping[str, Any]) -> None:
    wrap("salt.cli.batch:Batch.run", "self", _run)


def _run(original: Callable[..., Iterator[Any]], batch: Any) -> Iterator[Any]:
    run = CURRENT.get() or BatchRun()
    failhard = False
    with guarded(batch.opts, "batches", "following a batch run"):
        _follow(batch, run)
        if run.should_stop and batch.opts.get("failhard"):
            failhard, batch.opts["failhard"] = True, False
    returns = original(batch)
    for item in returns:
        yield item
        # Salt publishes a batch only when it next polls, so stopping here sends no more.
        if failhard and run.should_stop and run.should_stop():
            returns.close()  # type: ignore[attr-defined]
            return


def _follow(batch: Any, run: BatchRun) -> None:
    """Wrap the methods of this one batch and its client."""
    gather, run_job, publish = batch.gather_minions, batch.local.run_job, batch.local.cmd_iter_no_block
    ping = batch.local.cmd_iter
    named: set[str] = set()

    def pings(*args: Any, **kwargs: Any) -> Iterator[Any]:
        for answer in ping(*args, **kwargs):
            named.update(given_up_on(answer))
            yield answer

    def gather_minions() -> Any:
        run.pinging = True
        alive, rest, down = gather()
        run.pinging = False
        run.started, run.alive, run.skipped = True, alive, sorted(down)
        if (batch.opts.get("selected_target_option") or batch.opts.get("tgt_type")) == "list":
            listed = batch.opts["tgt"].split(",") if isinstance(batch.opts["tgt"], str) else batch.opts["tgt"]
            named.update(str(name) for name in listed if name)
        run.no_key = sorted(named - {*alive, *down})
        return alive, rest, down

    def announce(*args: Any, **kwargs: Any) -> Any:
        if not run.pinging and not run.jids:
            # 3008 sends every batch under one jid, which stays open for them. Before, each is a job of its own.
            planned = list(run.alive) if kwargs.get("jid") else []
            wait = batch.opts.get("batch_wait") or 0
            kwargs[PLAN] = {"planned": planned, "skipped": run.skipped, "missing": run.no_key, "wait": wait}
        published = run_job(*args, **kwargs)
        if not run.pinging and published and published["jid"] not in run.jids:
            run.jids.append(published["jid"])
        return published

    def collect(*args: Any, **kwargs: Any) -> Iterator[Any]:
        minions = list(args[0])
        for part in publish(*args, **kwargs):
            for minion, data in part.items() if isinstance(part, dict) else ():
                if isinstance(data, dict) and "ret" in data:
                    run.retcodes[minion] = data.get("retcode", 0)
            yield part
        run.given_up.update(minion for minion in minions if minion not in run.retcodes)

    batch.gather_minions, batch.local.run_job, batch.local.cmd_iter_no_block = gather_minions, announce, collect
    batch.local.cmd_iter = pings
