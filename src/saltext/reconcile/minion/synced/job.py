"""The job that this thread runs, and its questions to the master."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import json
import logging
import math
import mmap
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import salt.payload
import salt.version

from . import payload, record
from .evidence import Observations
from .process import SSH_OPTION, is_masterless, shared

log = logging.getLogger(__name__)

# A job waits this long for the master, over all of its questions together.
_MAX_WAIT = 30
_NO_ANSWER = "the master did not answer in time"
REPORT = "minion_side"
# While states run, each process keeps its channel here, with the time of its last use.
_KEPT: contextvars.ContextVar[dict[int, tuple[Any, float]] | None] = contextvars.ContextVar("channels", default=None)
# After this long, a firewall or a restart of the master may have cut the connection.
_IDLE_SECONDS = 5


def begin(opts: Mapping[str, Any], fun: Any, args: object, *, configured: bool = False) -> None:
    """Note that this thread starts a function of a job. `configured` says that an executor asks for the minion side."""
    path = shared.copy.path
    configured = configured or is_configured(opts)
    synced = path is not None and os.path.exists(path)
    if opts.get("__role") != "master" and (configured or synced):
        # The policies are taken now, before a state run merges `pillar=` into the pillar.
        pillar = opts.get("pillar") or {}
        policies = {key: pillar[key] for key in ("reconcile", "_errors") if key in pillar}
        began = getattr(shared.thread, "started", {}).get("at", time.monotonic())
        shared.thread.started = {"opts": opts, "fun": fun, "args": args, "pillar": policies, "configured": configured}
        # Under `runners`, the package notes why each runner failed that the job runs through `saltutil`.
        shared.thread.started.update(at=began, runners={})
        record.note_proc_time(opts)


def is_configured(opts: Mapping[str, object]) -> bool:
    """Whether the minion's own config turns the minion side on, with its option or by naming the executor."""
    option = str(opts.get("reconcile_minion_side")).strip().lower() in ("true", "yes", "on", "1")
    return opts.get("__role") != "master" and (option or "reconcile" in str(opts.get("module_executors")))


def end() -> None:
    vars(shared.thread).clear()


def is_running() -> bool:
    return hasattr(shared.thread, "started")


def current() -> MinionJob | None:
    """The job is made on first use, so a highstate that syncs a new release of this code goes on with that one."""
    thread = shared.thread
    if not hasattr(thread, "job") and is_running():
        thread.job, thread.hooks = MinionJob(), shared.hooks
    job = getattr(thread, "job", None)
    return job if isinstance(job, MinionJob) else None


@contextlib.contextmanager
def guarded(doing: str) -> Iterator[None]:
    """Keep a fault of ours away from Salt. The job's return tells the master of it."""
    try:
        yield
    except Exception as error:
        log.exception("reconcile: a fault while %s. Salt's own result stands.", doing)
        job = getattr(shared.thread, "job", None)
        if isinstance(job, MinionJob):
            job.problem = job.problem or f"it raised {type(error).__name__} while {doing}"


class MinionJob:
    def __init__(self) -> None:
        self._copy = shared.copy
        self.opts: Mapping[str, Any] = shared.thread.started["opts"]
        self.masterless = is_masterless(self.opts)
        # Why the minion side could not do its work.
        self.problem: str | None = None
        # What is seen now belongs to the innermost of the job, its running state, and that state's running call.
        self.evidence = self._of_the_job = Observations()
        # The states that have run so far, in case the job ends in an exception.
        self.applied: dict[str, Any] = {}
        self._terms: tuple[object, Mapping[str, Any] | None] = (None, None)
        self._local: Callable[[dict[str, Any]], Any] | None = None
        # The seconds waited so far. The processes of `parallel` states share this memory.
        self._waited = memoryview(mmap.mmap(-1, 8)).cast("d")

    @contextlib.contextmanager
    def observing(self) -> Iterator[Observations]:
        outer, self.evidence = self.evidence, Observations()
        try:
            yield self.evidence
        finally:
            self.evidence = outer

    def terms(self) -> Mapping[str, Any] | None:
        """Which states the master wants to be asked about. None if the minion side is to change nothing."""
        started = shared.thread.started
        if self._terms[0] is not started:
            self._terms = started, None
            with guarded("asking the master for its terms"):
                self._terms = started, self.ask("terms")
        return self._terms[1]

    def ask(self, about: str, **facts: object) -> Any:
        """The answer, or None if Salt's result is to stand."""
        started = shared.thread.started
        question = {
            **self.identity(),
            "about": about,
            "age": time.monotonic() - started["at"],
            "fun": started["fun"],
            "args": payload.without_secrets(started["args"]),
            "series": salt.version.__saltstack_version__.major,
            **facts,
        }
        if not payload.packed_size(question):
            question = payload.sendable(question, "", [])
        if self.opts.get(SSH_OPTION):
            return self._over_ssh(question)
        if not (self._local or self.masterless):
            reply = self._from_master(question)
            if reply is None or "reconcile" in reply:
                return self._answer_in(reply["reconcile"]) if reply else None
        # There is no master, or it does not run the engine.
        if not (self._copy.local_judge and started["configured"]):
            return None
        self._local = self._local or self._copy.local_judge(self.opts, started["pillar"])
        return self._local({**salt.payload.loads(salt.payload.dumps(question)), "runners": started["runners"]})

    def _over_ssh(self, question: dict[str, Any]) -> Any:
        """No question can reach salt-ssh. It goes beside the result that it is about, and salt-ssh takes it out."""
        about, runs_states = question["about"], str(question["fun"]).startswith("state.")
        if about == "terms":  # The master applies the policies when the run has ended, and no command moves.
            return {"forgives": {}, "fails": [], "parallel_checks": False} if runs_states else None
        if about == "return" and question["seen"] and not runs_states:
            return {REPORT: {**question["seen"], "run": None}}
        if about == "state" and self.evidence is self._of_the_job and not question["low"].get("no_log"):
            as_json = json.loads(json.dumps({**question, "result": None}, default=repr, skipkeys=True))
            return {REPORT: [*question["result"].get(REPORT, ()), as_json]}
        return None

    def identity(self) -> dict[str, Any]:
        return {"release": self._copy.release, "configured": shared.thread.started["configured"]}

    def report(self) -> dict[str, Any]:
        """What goes to the master beside the job's return."""
        problem = self.problem or (_NO_ANSWER if math.isinf(self._waited[0]) else None)
        seen = self.evidence.report()
        return {**self.identity(), "record": record.current_id(self.opts), "problem": problem, "seen": seen}

    def _answer_in(self, reply: object) -> Any:
        if isinstance(reply, dict) and "answer" in reply:
            return reply["answer"]
        self._give_up("the master could not judge a state, and its log says why")
        return None

    def _from_master(self, question: dict[str, object]) -> dict[str, Any] | None:
        seconds = min(_MAX_WAIT, self.opts.get("request_channel_timeout") or _MAX_WAIT) - self._waited[0]
        if math.isinf(seconds):
            return None
        began = time.monotonic()
        reply = send(self.opts, question, seconds) if seconds > 0 else None
        self._waited[0] += time.monotonic() - began
        if reply is None:
            self._give_up(_NO_ANSWER)
        return reply

    def _give_up(self, why: str) -> None:
        log.error("reconcile: Salt's own results stand for the rest of this job, since %s.", why)
        self.problem, self._waited[0] = self.problem or why, math.inf


@contextlib.contextmanager
def keeping_the_channel() -> Iterator[None]:
    """A new channel takes as long as twenty questions, and that would count toward the job's wait."""
    kept: dict[int, tuple[Any, float]] = {}
    token = _KEPT.set(kept)
    try:
        yield
    finally:
        _KEPT.reset(token)
        with guarded("closing its channel"):
            if last := kept.get(os.getpid()):
                _within(_IDLE_SECONDS, last[0].close)


def send(opts: Mapping[str, object], question: dict[str, Any], seconds: float = _MAX_WAIT) -> dict[str, Any] | None:
    """Ask over Salt's own encrypted channel. A master without the engine takes this for a request for its saltenvs."""
    import salt.channel.client

    load = {"cmd": "_master_opts", "id": opts["id"], "env_only": True, "reconcile": question}
    kept = _KEPT.get()

    def exchange() -> Any:
        channel, used = (kept or {}).pop(os.getpid(), (None, 0))
        with contextlib.ExitStack() as closing:
            if channel is not None and time.monotonic() - used > _IDLE_SECONDS:
                channel.close()
                channel = None
            channel = channel or salt.channel.client.ReqChannel.factory(opts)
            closing.callback(channel.close)
            reply = channel.send(load, tries=1, timeout=seconds)
            if kept is not None:
                closing.pop_all()
                kept[os.getpid()] = channel, time.monotonic()
        return reply

    reply = _within(seconds, exchange)
    return reply if isinstance(reply, dict) and ("reconcile" in reply or "file_roots" in reply) else None


def _within(seconds: float, work: Callable[[], Any]) -> Any:
    """Salt's timeout does not cover signing in again, which goes on for as long as the master is away."""
    results = [None]

    def run() -> None:
        try:
            # In early releases of Salt 3007, a channel needs its thread to have an event loop.
            with contextlib.closing(asyncio.new_event_loop()) as loop:
                asyncio.set_event_loop(loop)
                results.append(work())
        except Exception as error:
            log.warning("reconcile: a request to the master failed: %r", error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    return results[-1]
