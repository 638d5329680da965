"""Notes the jobs that a step's client publishes, and the events that answer them, in the step's `Watch`."""

from collections.abc import Callable, Iterator
from typing import Any

from salt.client import LocalClient

from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.orchestration.watch import CURRENT, Watch


def run_job(
    original: Callable[..., Any], self: LocalClient, tgt: object, fun: str, *args: object, **kwargs: object
) -> object:
    published = original(self, tgt, fun, *args, **kwargs)
    watch = CURRENT.get()
    if watch and fun == watch.fun and published and not watch.batch.pinging:
        if not watch.batch.started:  # With `subset`, an earlier job only chose the minions.
            watch.jids, watch.sent, watch.returns = [], set(), {}
        watch.target = tgt, kwargs.get("tgt_type", args[1] if len(args) > 1 else "glob")
        watch.syndics = bool(self.opts.get("order_masters"))
        watch.nodegroups = self.opts.get("nodegroups")
        if published["jid"] not in watch.jids:
            watch.jids.append(published["jid"])
        watch.sent.update(published["minions"])
    return published


def get_returns(original: Callable[..., Iterator[Any]], *args: object, **kwargs: object) -> Iterator[object]:
    watch = CURRENT.get()
    for event in original(*args, **kwargs):
        if watch and event and isinstance(event.get("data"), dict):
            _take(watch, event["tag"], event["data"])
        yield event


def _take(watch: Watch, tag: str, data: dict[str, Any]) -> None:
    returned = "return" in data and "/ret/" in tag and isinstance(data.get("id"), str)
    if data.get("jid") in watch.jids:
        if returned:
            if watch.counts(data):
                watch.returns.setdefault(data["id"], dict(data))
        elif isinstance(data.get("minions"), list):
            watch.sent.update(map(str, data["minions"]))
            if tag.startswith("salt/job/"):
                watch.no_key.update(meant_for(map(str, data.get("missing") or ()), *watch.target, watch.nodegroups))
    elif returned and data.get("fun") == "saltutil.find_job":
        (jid, *_) = data.get("fun_args") or [None]
        if data["return"] == {} and jid in watch.jids and watch.may_be_queued and watch.may_be_queued(jid, data["id"]):
            data["return"] = {"jid": jid}  # The client's own copy of the event. It waits on for any job that is named.
        watch.probed[data["id"]] = bool(data["return"])
