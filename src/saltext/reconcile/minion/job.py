"""One job on a minion that has the minion side on, and the rules that it is judged by."""

import contextlib
import functools
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import salt.version

from saltext.reconcile import sls_files
from saltext.reconcile.contracts import Relayed
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import MARK, read_mark, with_audit
from saltext.reconcile.judge.relays import fingerprint
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import rewrite
from saltext.reconcile.judge.running_states import Finished, judge_finished, tag_of
from saltext.reconcile.judge.state_runs.states import States
from saltext.reconcile.model.returns import Observed, Return
from saltext.reconcile.policy.rulebook import NO_RULES, Policies, Rulebook
from saltext.reconcile.policy.store import MASTER, PolicyStore
from saltext.reconcile.processes import is_alive
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)
_ASK_SECONDS = 20


class MinionJob:
    def __init__(self, opts: Mapping[str, Any], fun: Any, args: Any, pillar: Mapping[str, Any]) -> None:
        self._opts, self._pillar = opts, pillar
        own_files = opts.get("file_client") == "local" and not opts.get("use_master_when_local")
        self.masterless = bool(opts.get("local") or own_files or opts.get("master_type") == "disable")
        self._job = Return(opts["id"], fun, args, daemonless=self.masterless and not _daemon_runs(opts))
        # Why the last call of each runner that this job ran through `saltutil` failed. None if it passed.
        self.runner_failures: dict[str, str | None] = {}
        context = RunContext.reading(sls_files.library(opts), bool(opts.get("failhard")))
        self._run_context = context._replace(inner_failure=self._inner_failure)
        # The last relay that the master was asked about, and the failures that it knew of.
        self._asked: tuple[Return | None, list[str]] = (None, [])
        # The states that have run so far, in case the job ends in an exception.
        self.applied: States = {}

    @functools.cached_property
    def _book(self) -> Rulebook:
        """The master's rules for this minion, or those in its own pillar if no master has any."""
        try:
            answer = None if self.masterless else _ask_master(self._opts)
            if answer is None:
                store = PolicyStore(Path(self._opts["cachedir"]) / "reconcile" / "own-policies")
                store.offer(MASTER, self._pillar)
                _complain(store.problems(MASTER))
                return store.book(None)
            _complain(answer["refused"])
            return Rulebook(Policies(answer["master"]), answer["own"]) if answer["mode"] == "enforce" else NO_RULES
        except Exception as error:
            # The master may be in audit mode, or have a policy that says failed.
            log.error("reconcile: the policies cannot be read, so Salt's own results stand: %s", brief(error))
            return NO_RULES

    def load_policies(self) -> Rulebook:
        """Only the first call does any work."""
        return self._book

    def _inner_failure(self, relay: Return, inner: Relayed) -> str | None:
        """Only the master sees a peer's retcode, and what is sent to the mine."""
        if self.masterless or (inner.minion is None and inner.fun.startswith(("runner.", "wheel."))):
            return self.runner_failures.get(inner.fun)
        if self._asked[0] is not relay:
            try:
                self._asked = relay, (_ask_master(self._opts, relayed=True) or {}).get("relayed", [])
            except Exception as error:
                log.error("reconcile: the master did not say how the calls of %s ended: %s", relay.fun, brief(error))
                self._asked = relay, []
        failed = self._asked[1] and fingerprint(inner.minion or inner.fun, inner.value) in self._asked[1]
        return "The master saw it fail." if failed else None

    def applies_or_audits(self, builtin: str) -> bool:
        return (self._book.trial or self._book).has_builtin(builtin, str(self._job.fun))

    def judge_state(self, state: Finished) -> dict[str, Any]:
        """The state's result, rewritten if a rule applies."""
        # Unlike the master, this process knows which Salt has made the state's calls.
        job = replace(self._job, observed=Observed(salt.version.__saltstack_version__.major))
        result = judge_finished(state, job, self._book, self._run_context)
        if self._book.trial and result["result"] is not False:
            # Only this process sees the state's calls, so it tells the master what an audited built-in rule found.
            tried = judge_finished(state, job, self._book.trial, self._run_context)
            verdict = read_mark(tried) if MARK in tried else None
            if verdict and not verdict.passed and (verdict.policy or "").startswith("builtin:"):
                result = with_audit(result, verdict)
        if self._book.active and not state.dry_run and not state.low.get("no_log"):
            self.applied[tag_of(state.low)] = {
                "__id__": state.low.get("__id__"),
                "__sls__": state.low.get("__sls__"),
                **result,
            }
        return result

    def conclude(self, ret: Mapping[str, Any]) -> dict[str, Any]:
        """The keys of salt-call's return to replace."""
        seen = replace(self._job, value=ret.get("return"), retcode=ret["retcode"])
        new = rewrite(seen, judge(seen, self._book, self._run_context))
        return {"return": new.value, "retcode": new.retcode}


def _ask_master(opts: Mapping[str, Any], **more: bool) -> Any:
    import salt.channel.client

    with salt.channel.client.ReqChannel.factory(opts) as channel:
        load = {"cmd": "_master_opts", "id": opts["id"], "env_only": True, "reconcile": True, "switches": True}
        answer = channel.send({**load, **more}, tries=1, timeout=_ASK_SECONDS)
    if not isinstance(answer, dict) or "file_roots" not in answer:
        raise ValueError(f"the master answered {brief(answer)!r}")
    return answer.get("reconcile")


def _complain(problems: list[str] | None) -> None:
    if problems:
        log.error(
            "reconcile: this minion's pillar is refused, and the last good policies apply: %s",
            brief(" ".join(problems), 1000),
        )


def _daemon_runs(opts: Mapping[str, Any]) -> bool:
    with contextlib.suppress(OSError, ValueError, KeyError):
        return is_alive(int(Path(opts["pidfile"]).read_text()))
    return False
