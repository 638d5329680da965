"""Shows a step the jobs that it publishes and the events that answer them, as its own client sees them.

Salt hands a step less: in batch mode no retcode and no jid, and nothing of minions that were skipped.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.targets import UNKNOWN_SYNDIC, may_match
from saltext.reconcile.patches import batches


@dataclass
class Watch:
    """The jobs with the function `fun` that one step published."""

    fun: str | None = None
    batch: batches.BatchRun = field(default_factory=batches.BatchRun)
    # The target of its latest job, that target's type, and whether syndics may know more minions.
    target: tuple[object, object] = None, None
    syndics: bool = False
    nodegroups: Mapping[str, Any] | None = None
    jids: list[str] = field(default_factory=list)
    sent: set[str] = field(default_factory=set)
    no_key: set[str] = field(default_factory=set)
    # Each minion's return event, or for salt-ssh the same keys.
    returns: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    # For minions that answered the client's last probe: whether they still had the job.
    probed: dict[str, bool] = field(default_factory=dict)
    # Hosts that salt-ssh could not reach, and why.
    unreachable: dict[str, Verdict] = field(default_factory=dict)
    # When a minion says that it does not have a job, this tells by jid and minion whether to go on waiting for it.
    may_be_queued: Callable[[str, str], bool] | None = None

    def targeted(self) -> set[str]:
        batch = self.batch
        return {*self.sent, *self.no_key, *self.unreachable, *batch.alive, *batch.skipped, *batch.no_key}

    def counts(self, event: Mapping[str, Any]) -> bool:
        """Tell whether a return is from a minion that the job may be meant for, and came by a known way."""
        targeted = event["id"] in self.sent or may_match(*self.target, event["id"], syndics=self.syndics)
        return targeted and UNKNOWN_SYNDIC not in event

    def silence(self, minion: str, waited: float) -> Verdict:
        """The verdict on a targeted minion that gave no return. Salt's probe waits `waited` seconds."""
        batch = self.batch
        if minion in self.unreachable:
            return self.unreachable[minion]
        if minion in batch.skipped:
            return Silence.NO_PING.verdict()
        if minion not in self.sent:
            return (Silence.BATCH_STOPPED if minion in batch.alive else Silence.NO_KEY).verdict()
        if batch.started and minion not in batch.given_up:
            return Silence.BATCH_ENDED_FIRST.verdict()
        return (Silence.JOB_GONE if self.probed.get(minion) is False else Silence.NO_ANSWER).verdict(f"{waited:g}")


CURRENT: contextvars.ContextVar[Watch | None] = contextvars.ContextVar("reconcile_watch", default=None)


@contextlib.contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Each step has its own context, so orchestrations that run at once never see each other's jobs."""
    token, batch_token = CURRENT.set(watch), batches.CURRENT.set(watch.batch)
    try:
        yield
    finally:
        CURRENT.reset(token)
        batches.CURRENT.reset(batch_token)


def run_job(original: Callable[..., Any], self: Any, tgt: Any, fun: Any, *args: Any, **kwargs: Any) -> Any:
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


def get_returns(original: Callable[..., Iterator[Any]], *args: Any, **kwargs: Any) -> Iterator[Any]:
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
