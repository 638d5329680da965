"""Judges a return by the policies that are in force on this master."""

import contextlib
import datetime
import functools
import re
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from saltext.reconcile import sls_files
from saltext.reconcile.declarations.dropped import may_drop_states
from saltext.reconcile.declarations.sls_file import sls_name
from saltext.reconcile.judge.budgets import Budgets, relevant
from saltext.reconcile.judge.calls.functions import read_function
from saltext.reconcile.judge.context import RunContext, utc_date
from saltext.reconcile.judge.returns import Judgement, judge
from saltext.reconcile.judge.rewrite import first_said, rewrite
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import RETURNED, JobRecord, VerdictRecord
from saltext.reconcile.master import digests, ext_pillars, inner_failures, job_notes
from saltext.reconcile.master.compound_targets import TargetMatcher
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.policy.held import HeldPolicies
from saltext.reconcile.policy.occasion import Occasion
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import NO_RULES, Rulebook
from saltext.reconcile.policy.store import PolicyStore

# A jid that Salt has just made shows the time to within this many seconds.
_FRESH_JID_SECONDS = 2
_MAX_MILLISECONDS = 86_400_000
_JID = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{6})(?:_|$)")


class Outcome(NamedTuple):
    raw: Return
    # What Salt's consumers should get. It is the return that arrived if nothing is to change.
    new: Return
    judgement: Judgement
    record: VerdictRecord

    def summary(self) -> dict[str, object]:
        """The `reconcile` key of the return's event."""
        verdict = self.judgement.verdict
        return {
            "status": verdict.status,
            "raw_retcode": self.raw.retcode,
            "policy": verdict.policy,
            "reason": verdict.reason,
        }


@functools.cache
def policy_store(config: MasterConfig) -> PolicyStore:
    # The mirror is beside the master's keys, which outlive a cleared cache.
    keys = config.opts.get("pki_dir")
    mirror = Path(keys) / "reconcile-policies" if keys else None
    store = PolicyStore if config.configured else HeldPolicies
    return store(config.state_folder / "policies", mirror, reads_minions=config.options.minion_policies)


class MasterJudge:
    def __init__(self, config: MasterConfig, policies: PolicyStore, *, audits: bool = False) -> None:
        self.config, self.policies = config, policies
        # Without the engine nothing is patched, so a verdict is only shown.
        self._enforcing = not audits and config.options.mode == "enforce"
        self._library = sls_files.library(config.opts)
        self._context = RunContext.reading(self._library, bool(config.opts.get("failhard")))._replace(
            inner_failure=functools.partial(inner_failures.find, config),
            requested_since=functools.partial(job_notes.requested_since, config),
        )

    @staticmethod
    @functools.cache
    def of(config: MasterConfig) -> "MasterJudge":
        return MasterJudge(config, policy_store(config))

    def run_context(self, at: float | None = None, jid: str | None = None) -> RunContext:
        """With the `jid` of a job whose return arrived `at` that time, files that have changed since are unknown."""
        if jid is None:
            return self._context._replace(today=utc_date(at))
        arrived, published = at or time.time(), job_notes.published(self.config, jid)
        return self._context._replace(today=utc_date(at), published=published, arrived=arrived)

    def note_publication(self, jid: str, fun: object) -> None:
        """Note the time if a verdict may depend on it, as it does for a state run."""
        # For `during` in a minion's own policies, a jid that shows the right time will do.
        misleading = abs((jid_time(jid) or 0) - time.time()) > _FRESH_JID_SECONDS
        if "state." in str(fun) or misleading or self.policies.book(None).needs_occasion:
            job_notes.note_published(self.config, jid)

    def job_start(self, jid: str, ret: Return) -> float:
        """When the job of a return that arrives now started."""
        return job_notes.published(self.config, jid) or jid_time(jid) or time.time() - run_seconds(ret)

    def occasion(self, started: float | None = None, *, may_wait: bool = False) -> Occasion:
        """For a job that `started` then, or that starts now. Only a command or a step `may_wait` for the network."""
        return Occasion(started or time.time(), TargetMatcher(self.config, self.policies, may_wait=may_wait))

    def note_file_request(self, load: Mapping[str, object]) -> None:
        """Take a minion's request for a file. Older releases of Salt do not say which minion asks."""
        minion, path, saltenv = load.get("id"), load.get("path"), load.get("saltenv")
        if isinstance(minion, str) and isinstance(saltenv, str) and isinstance(path, str) and path.endswith(".sls"):
            name = sls_name(path)
            if may_drop_states(self._library, name, saltenv):
                job_notes.note_requested(self.config, minion, name, saltenv)

    def rulebooks(self, minion: str | None, occasion: Occasion | None = None) -> tuple[Rulebook, Rulebook | None]:
        """The rules that take effect for this minion, and the rules to audit if there are any."""
        book = self.policies.book(minion)
        if book.needs_occasion:
            book = book.on(occasion or self.occasion())
        return (book, book.trial) if self._enforcing else (NO_RULES, book.in_audit_mode())

    def judge_return(
        self, jid: str, ret: Return, *, own_pillar: bool = True, phase: int = RETURNED, past: Occasion | None = None
    ) -> Outcome:
        """Without `own_pillar`, only the master's policies apply. `past` is for a return from Salt's job cache."""
        book, trial = self.rulebooks(ret.minion if own_pillar else None)
        is_undated = ret.value is True or (isinstance(ret.fun, str) and ret.fun.startswith("cmd."))
        run_context = self.run_context(jid=None if is_undated or past else jid)
        if past:
            run_context = run_context._replace(published=past.started, arrived=time.time())
        else:
            ret = ext_pillars.with_failures(self.config, ret, run_context.published)
        if (trial or book).needs_occasion:
            occasion = past or self.occasion(self.job_start(jid, ret))
            book, trial = book.on(occasion), trial and trial.on(occasion)
        raw = first_said(ret)
        # In audit mode, the master takes back what a minion rewrote.
        seen = ret if book.active else raw
        judgement = judge(seen, book, run_context)
        new = rewrite(seen, judgement)
        record = entries.verdict_record(
            jid,
            raw,
            new,
            judgement,
            audit=judge(ret, trial, run_context) if trial else None,
            revision=(trial or book).revision,
            keep=self.config.options.keep_returns,
            phase=phase,
        )
        return Outcome(raw, new, judgement, record)

    def job_record(
        self,
        jid: str,
        fun: object,
        args: object,
        own: Mapping[str, object] | None = None,
        *,
        minions: Collection[str] = (),
        past: Occasion | None = None,
        **info: object,
    ) -> JobRecord:
        """The record of a job that starts now. It keeps the budgets in force, so its verdict never shifts later.

        `own` holds the caller's `failed` and `missing`, each of which takes the place of that key in every budget.
        """
        book, trial = self.rulebooks(None, past)

        def budgets(rules: Rulebook | None) -> Mapping[str, object]:
            found: Budgets = {}
            if rules and rules.budgets:
                found = relevant(rules.budgets, job_result(fun, args), utc_date(), rules.occasion, minions)
            if not (own and rules):
                return found
            rest = {name: {key: each[key] for key in each if key not in own} for name, each in found.items()}
            return {**rest, "of the rollout": {"match": {}, "reason": "", **own}}

        live, audited = budgets(book), budgets(trial)
        if self.config.opts.get("order_masters") and "tgt" in info:
            info["open_until"] = time.time() + self.config.opts.get("syndic_wait", 5)
        info |= {"master": self.config.name, "budgets": live, "audit_budgets": audited if audited != live else None}
        digest = functools.partial(digests.of_job, self.config, entries.function_name(fun), args)
        # The key of the digests may have to be written first, and a trial writes nothing.
        return entries.job_record(jid, fun, args, digest if self.config.configured else None, **info)


def run_seconds(ret: Return) -> float:
    """How long the states of a run took. Nothing else says when a job that a minion started began."""
    durations = (state.get("duration") for state in (find_states(ret.value) or {}).values())
    return sum(each for each in durations if isinstance(each, (int, float)) and 0 < each < _MAX_MILLISECONDS) / 1000


def jid_time(jid: str) -> float | None:
    """When Salt made this jid, which it writes in UTC. None for any other text."""
    with contextlib.suppress(ValueError):
        if found := _JID.match(jid):
            return datetime.datetime.fromisoformat("{}-{}-{}T{}:{}:{}.{}+00:00".format(*found.groups())).timestamp()
    return None


def job_result(fun: object, args: object) -> Result:
    """A job before any minion has returned, as `match` sees it."""
    return read_function(Return("", entries.function_name(fun)), read_arguments(args))
