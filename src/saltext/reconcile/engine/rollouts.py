"""Carries on this master's rollouts that no runner is waiting for: those that are detached, and all catch-up."""

import time
from dataclasses import dataclass

from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.rollout import Fact, Kind
from saltext.reconcile.sending.file import folder, open_rollouts
from saltext.reconcile.sending.sender import Sender
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder, ledger_reader

# A rollout is read again no sooner than this many times as long as reading it took, which caps the engine's CPU.
_REST = 50
_AFTER_FAULT = 3
_FILLING_SECONDS = 1
_FILE_GONE = "The rollout's file, which held its arguments, is gone or damaged."


@dataclass(slots=True)
class _Open:
    sender: Sender
    acted: float
    not_before: float = 0


class Rollouts:
    def __init__(self, config: MasterConfig) -> None:
        self._config, self._health = config, HealthFile.of(config)
        self._lookup = Lookup(config)
        self._open: dict[str, _Open] = {}

    def tick(self) -> bool:
        """Returns whether a rollout is under way. One that only waits for catch-up lets the engine sleep."""
        jids = open_rollouts(self._config)
        for jid in sorted({*jids, *self._open}, reverse=True):
            try:
                self._carry_on(jid, exists=jid in jids)
            except Exception as error:
                self._health.fault(
                    "rollouts",
                    f"A fault while carrying on the rollout {jid}: {error!r}. The master's log has the traceback.",
                    trace=True,
                )
        return any(each.sender.is_under_way for each in self._open.values())

    def _carry_on(self, jid: str, exists: bool) -> None:
        if jid not in self._open and (sender := Sender.take_over(self._lookup, jid)):
            self._open[jid] = _Open(sender, time.monotonic())
        if (state := self._open.get(jid)) is None:
            return
        if not exists:
            state.sender.end(Kind.HALTED, _FILE_GONE)
        now, cpu = time.monotonic(), time.thread_time()
        if now >= state.not_before and state.sender.still_awaits_returns():
            state.not_before = now + _FILLING_SECONDS
        elif now >= state.not_before and not state.sender.progress.ended:
            state.not_before = now + _AFTER_FAULT
            job = self._lookup.job(jid)
            if job is None or job.rollout is None:
                if not self._lookup.reader.gaps:
                    state.sender.end(Kind.HALTED, "The ledger has lost the rollout's records.")
            elif state.sender.advance(job):
                state.acted, state.not_before = now, 0
            else:
                state.not_before = now + max(_REST * (time.thread_time() - cpu), min((now - state.acted) / 20, 1))
        if state.sender.progress.ended:
            del self._open[jid]


def goes_on(config: MasterConfig, job: RecordedJob) -> bool:
    """Tell whether a job of this master's is a rollout that will send more. One that has lost its file is halted."""
    if not job.rollout or job.rollout.ended:
        return False
    if (folder(config) / job.jid).exists():
        return True
    with ledger_reader(config) as reader:  # Its end is in the journal before its file is removed.
        fresh = reader.job(job.jid)
        if fresh and fresh.rollout and not fresh.rollout.ended and not reader.gaps:
            halt = Fact(Kind.HALTED, time.time(), reason=_FILE_GONE)
            Recorder.of(config).record(rollouts.fact_note(job.jid, len(fresh.rollout.facts), halt))
    return False
