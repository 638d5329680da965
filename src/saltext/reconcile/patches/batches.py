"""Follows a run in batch mode. Salt does not say which minions it skipped, and leaves them out of its result."""

import contextvars
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import salt.version

from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.master.faults import guarded

# In these releases the master also sends a run's next batch, and only Salt's own `failhard` stops that.
MASTER_SENDS_TOO = salt.version.__version_info__[:2] in ((3008, 0), (3008, 1))


@dataclass
class BatchRun:
    """What a caller learns of the batch run that it starts."""

    # Under `failhard`, this is called after each return in place of Salt's test of the retcode.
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


def run(original: Callable[..., Iterator[Any]], batch: Any) -> Iterator[Any]:
    followed = CURRENT.get() or BatchRun()
    failhard = False
    with guarded(batch.opts, "batches", "following a batch run"):
        _follow(batch, followed)
        if followed.should_stop and batch.opts.get("failhard") and not MASTER_SENDS_TOO:
            failhard, batch.opts["failhard"] = True, False
    returns = original(batch)
    for item in returns:
        yield item
        # Salt publishes a batch only when it next polls, so stopping here sends no more.
        if failhard and followed.should_stop and followed.should_stop():
            returns.close()  # type: ignore[attr-defined]
            return


def _follow(batch: Any, run: BatchRun) -> None:
    """Wrap the methods of this one batch and its client."""
    from saltext.reconcile.master.publications import PLAN, given_up_on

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
        tgt_type = batch.opts.get("selected_target_option") or batch.opts.get("tgt_type")
        if tgt_type == "list":
            listed = batch.opts["tgt"].split(",") if isinstance(batch.opts["tgt"], str) else batch.opts["tgt"]
            named.update(str(name) for name in listed if name)
        run.no_key = meant_for(
            sorted(named - {*alive, *down}), batch.opts["tgt"], tgt_type, batch.opts.get("nodegroups")
        )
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
