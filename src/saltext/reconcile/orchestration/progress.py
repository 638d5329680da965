"""Notes each step of a running orchestration before and after Salt calls it, so that the run can be resumed."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from typing import Any

from saltext.reconcile.declarations.dormant import ONFAIL
from saltext.reconcile.judge.marks import HIDDEN_BY_NO_LOG, read_mark
from saltext.reconcile.judge.orchestration.requisites import Low, digest_of
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.judge.state_runs.states import comment_of, executed, raised
from saltext.reconcile.ledger import entries
from saltext.reconcile.master import digests
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.returns import PARALLEL_UNFINISHED
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import BEGAN, DECLARED, DETAIL, ENDED, REUSED, Began, Ended
from saltext.reconcile.packing import pack
from saltext.reconcile.storage.recorder import Recorder

_WAITS = ("wait", "wait_script", "wait_call", "watch")


def step_key(config: MasterConfig, tag: str) -> str:
    """The ledger knows a step by this, since its tag holds its name, which may be a command with a secret."""
    return digests.digest(config, hashlib.sha256(pack(tag)).hexdigest()[:16])


class ProgressNotes:
    def __init__(self, config: MasterConfig, jid: str) -> None:
        self.config, self.jid = config, jid
        self.chunks: list[Low] = []
        self._digests: dict[str, str] = {}

    def note(self, kind: str, body: object, jid: str | None = None) -> None:
        Recorder.of(self.config).record(entries.note(jid or self.jid, kind, str(time.time_ns()), body))

    def declare(self, chunks: Sequence[Low]) -> None:
        """Hash the declarations before any of them runs, since a step may change arguments that it shares."""
        new = {tag: low for low in chunks if (tag := tag_of(low)) not in self._digests}
        self.chunks += new.values()
        self._digests |= {tag: digest_of(low) for tag, low in new.items()}
        self.note(DECLARED, [{"key": self.key(low), "id": str(low["__id__"])} for low in new.values()])

    def key(self, low: Low) -> str:
        return step_key(self.config, tag_of(low))

    def is_declared(self, low: Low) -> bool:
        return tag_of(low) in self._digests

    def digest(self, low: Low) -> str:
        """This is keyed, since a declaration may hold a secret."""
        return digests.digest(self.config, self._digests.get(tag_of(low)) or digest_of(low))

    def began(self, low: Low, redeclared: bool) -> None:
        rollback, gate = any(map(low.get, ONFAIL)), (low["state"], low["fun"]) == ("reconcile", "gate")
        began = Began(self.key(low), str(low["__id__"]), self.digest(low), rollback, gate, redeclared)
        self.note(BEGAN, write_document(began))

    def ended(self, low: Low, state: dict[str, Any], dry_run: bool) -> None:
        if state["result"] is None and comment_of(state).startswith(PARALLEL_UNFINISHED):
            return
        changes = bool(state.get("changes"))
        dry_run = dry_run or state.get(DETAIL, {}).get("dry_run", False)
        ran = executed(state) and not dry_run and (changes or low["fun"] not in _WAITS)
        ended = Ended(*_verdict(low, state), self.key(low), ran, changes, REUSED in state)
        self.note(ENDED, write_document(ended))


def _verdict(low: Low, state: Mapping[str, Any]) -> Verdict:
    """Give the step's verdict, unless Salt overruled it afterwards, as with `check_cmd`."""
    passed, changed = state["result"] is not False, bool(state.get("changes"))
    verdict = Verdict(*state[DETAIL]["verdict"]) if DETAIL in state else read_mark(dict(state))
    if verdict is not None and verdict.passed == passed:
        return verdict._replace(reason=HIDDEN_BY_NO_LOG) if low.get("no_log") and not passed else verdict
    if passed:
        return Verdict("changed" if changed else "ok", changed=changed)
    return Verdict("crashed" if raised(comment_of(dict(state))) else "failed", changed=changed)
