"""Follows a run in batch mode. Salt does not say which minions it skipped, and leaves them out of its result."""

import math
from collections.abc import Callable, Generator, Iterator

import salt.version
from salt.cli.batch import Batch

from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.orchestration.watch import CURRENT, BatchRun

# In these releases the master also sends a run's next batch, and only Salt's own `failhard` stops that.
MASTER_SENDS_TOO = salt.version.__version_info__[:2] in ((3008, 0), (3008, 1))
_A_YEAR = 365 * 86_400


def run(original: Callable[..., Generator[object, None, None]], batch: Batch) -> Iterator[object]:
    followed = watch.batch if (watch := CURRENT.get()) else BatchRun()
    failhard = False
    with guarded(batch.opts, "batches", "following a batch run"):
        _follow(batch, followed)
        if followed.should_stop and batch.opts.get("failhard") and not MASTER_SENDS_TOO:
            failhard, batch.opts["failhard"] = True, False
    returns = original(batch)
    for item in returns:
        yield item
        if followed.pause:
            followed.pause()
        # Salt publishes a batch only when it next polls, so stopping here sends no more.
        if failhard and followed.should_stop and followed.should_stop():
            returns.close()
            return


def for_a_rerun(batch: Batch, minions: int, failhard: bool) -> dict[str, object]:
    """A rerun keeps the run's own target, the size of its batches, and its `failhard`."""
    opts, size = batch.opts, str(batch.opts["batch"]).strip()
    places = math.ceil(float(size[:-1]) * minions / 100) if size.endswith("%") else int(size)
    target = {"tgt": opts["tgt"], "tgt_type": opts.get("selected_target_option") or opts.get("tgt_type") or "glob"}
    return {"batch": str(max(places, 1)), "wait": opts.get("batch_wait") or 0, "failhard": failhard, **target}


def _follow(batch: Batch, run: BatchRun) -> None:
    """Wrap the methods of this one batch and its client."""
    from saltext.reconcile.master.publications import PLAN, given_up_on

    gather, run_job, publish = batch.gather_minions, batch.local.run_job, batch.local.cmd_iter_no_block
    ping, failhard = batch.local.cmd_iter, bool(batch.opts.get("failhard"))
    named: set[str] = set()
    patience: dict[str, object] = {}

    def pings(*args: object, **kwargs: object) -> Iterator[object]:
        for answer in ping(*args, **kwargs):
            named.update(given_up_on(answer))
            yield answer

    def gather_minions() -> object:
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
        if not (run.may_restart and run.may_restart(alive)):
            run.pause = None
        if run.pause or run.should_stop:
            # By this option, 3008 also drops a minion on its own, even one that is still working, and sends the next
            # batch unseen. Now only its client gives up, and only on a minion that is silent.
            patience["gather_job_timeout"] = batch.opts["gather_job_timeout"]
            batch.opts["gather_job_timeout"] = _A_YEAR
        return alive, rest, down

    def announce(*args: object, **kwargs: object) -> object:
        if not run.pinging:
            plan: dict[str, object] = {"batches": for_a_rerun(batch, len(run.alive), failhard)}
            if not run.jids:
                # 3008 sends every batch under one jid, which stays open for them. Before, each is a job of its own.
                planned = list(run.alive) if kwargs.get("jid") else []
                wait = batch.opts.get("batch_wait") or 0
                plan |= {"planned": planned, "skipped": run.skipped, "missing": run.no_key, "wait": wait}
            kwargs[PLAN] = plan
        published = run_job(*args, **kwargs)
        if not run.pinging and published and published["jid"] not in run.jids:
            run.jids.append(published["jid"])
        return published

    def collect(tgt: list[str], *args: object, **kwargs: object) -> Iterator[object]:
        minions = list(tgt)
        for part in publish(tgt, *args, **(kwargs | patience)):
            for minion, data in part.items() if isinstance(part, dict) else ():
                if isinstance(data, dict) and "ret" in data:
                    run.retcodes[minion] = data.get("retcode", 0)
            yield part
        run.given_up.update(minion for minion in minions if minion not in run.retcodes)

    batch.gather_minions, batch.local.run_job, batch.local.cmd_iter_no_block = gather_minions, announce, collect
    batch.local.cmd_iter = pings
