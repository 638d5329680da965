"""`suggest`: drafts the narrowest policies that would forgive a job's failures, and tries each before offering it."""

from collections.abc import Callable, Collection
from functools import partial

from saltext.reconcile.commands.arguments import read_expiry, read_jid
from saltext.reconcile.commands.policies.contract_drafts import draft_contracts
from saltext.reconcile.commands.policies.drafts import as_pillar, draft, name_for
from saltext.reconcile.commands.policies.near_misses import all_shipped, why_no_exit_code
from saltext.reconcile.commands.policies.reevaluate import Finding, Reevaluation, policies_of, reevaluate
from saltext.reconcile.commands.policies.stored_returns import (
    Case,
    Proposal,
    job_cases,
    read_minion,
    reevaluate_own_state,
    step_cases,
    step_minions,
)
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.judge.examples import try_example
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.ledger.rollouts import CHECK
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.answers import Refusal, Suggestion
from saltext.reconcile.model.job import Job, MinionResult, Step
from saltext.reconcile.model.status import PASSING, SILENT
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import MAX_LIST, InvalidError, Values
from saltext.reconcile.policy.rulebook import EMPTY, Policies, Rulebook
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

MAX_POLICIES = 100
_MAX_MINIONS_FOR_CONTRACTS = 100
# Such a function judges the same return again by other rules.
Reevaluate = Callable[[Rulebook], Reevaluation | None]

_SILENT = "No policy matches a silent minion. A budget with missing: can allow for some."
_GONE = "Its return is no longer kept. Run the job again."


def suggest(config: MasterConfig, jid: object, minion: object = None, expires: object = None) -> Suggestion:
    """It exits 1 if something failed and nothing can be suggested."""
    last_day = {} if expires is None else {"expires": utc_date(read_expiry(expires))}
    with Lookup(config) as lookup:
        recorded = lookup.require(read_jid(jid))
        job = lookup.build_job(recorded)
        drafts = _Drafts(lookup, read_minion(minion, job))
        drafts.job(recorded, job)
        passed = [name for name, each in job.minions.items() if each.passed and str(minion or name) == name]
        cases = job_cases(lookup, recorded, job, passed[:_MAX_MINIONS_FOR_CONTRACTS])
        contracts = draft_contracts(cases, policy_store(config).book(MASTER))
    for policy in drafts.policies.values():
        policy.update(last_day, examples=policy.pop("examples"))

    refused = [Refusal(label, reason, sorted(minions)) for (label, reason), minions in drafts.refused.items()]
    # The presets in force are repeated, since pillar would replace a list of presets with this mapping.
    presets = {**drafts.in_force["presets"], **dict.fromkeys(sorted(drafts.presets), True)}
    pillar = {"presets": presets if drafts.presets else {}, "policies": drafts.policies, "contracts": contracts}
    pillar = {key: value for key, value in pillar.items() if value}
    comments = [f"The preset {name} knows this exit code: {reason}" for name, reason in drafts.presets.items()]
    if drafts.policies:
        comments = [
            f"Suggested for job {job.jid}. Forgive only what is harmless, and say why in each reason.",
            "Remove minion: to cover every minion. Add this to your policies, and try them with reconcile.replay.",
            *comments,
        ]
    if contracts:
        comments += [
            f"{listing(contracts)} passed in job {job.jid}, and returned what looks like a failure.",
            "Add the contract only if that value always means that the function has failed.",
        ]
    comments += [f"No policy for {each.result} on {listing(each.minions)}. {each.reason}" for each in refused]
    retcode = int(not (drafts.policies or drafts.presets) and not PASSING.issuperset(drafts.still))
    text = as_pillar(comments or [f"Nothing failed in job {job.jid}."], pillar)
    return Suggestion(retcode, job.jid, text, drafts.policies, sorted(drafts.presets), refused, contracts)


class _Drafts:
    def __init__(self, lookup: Lookup, wanted: Collection[str] | None) -> None:
        self._lookup, self._wanted = lookup, wanted
        config = self._config = lookup.config
        self._run_context = MasterJudge.of(config).run_context()
        self.in_force = policy_store(config).policy_set(policy_store(config).revision(MASTER))
        self._proposals: dict[str, Proposal] = {}
        self.policies: Values = {}
        self.presets: dict[str, str | None] = {}
        self.refused: dict[tuple[str, str], set[str]] = {}
        # These are the statuses, by today's policies, of the results that got no suggestion.
        self.still: set[str] = set()

    def job(self, recorded: RecordedJob, job: Job) -> None:
        if not job.steps:
            failed = self._failed(job.minions, recorded.fun)
            self._cases(failed, list(job_cases(self._lookup, recorded, job, failed)), recorded.fun)
            return
        whole = next(job_cases(self._lookup, recorded, job), None)
        for step in (step for step in job.steps if not step.passed):
            label = f"the step {step.id}"
            if step.steps and (inner := self._lookup.job(step.jids[-1])):
                self.job(inner, self._lookup.build_job(inner))
            elif step.minions or step.jids:
                failed = self._failed(step_minions(step, self._config.id), label)
                self._cases(failed, step_cases(self._lookup, step, failed), label)
            elif self._failed(step_minions(step, self._config.id), label):
                self._own_state(step, whole, label)

    def _failed(self, entries: dict[str, MinionResult], label: str) -> set[str]:
        """Return the minions that sent a failure, and note that silent ones can have no policy."""
        red = {m for m, entry in entries.items() if not entry.passed and m in (self._wanted or [m])}
        silent = {minion for minion in red if entries[minion].status in SILENT}
        for minion in silent:
            self._refuse(label, minion, _SILENT)
        unhealthy = {minion for minion in red if entries[minion].policy == CHECK}
        for minion in unhealthy:
            check = entries[minion].check_jid or "JID"
            self._refuse(label, minion, f"Only the rollout's check failed. Try salt-run reconcile.suggest {check}.")
        return red - silent - unhealthy

    def _refuse(self, label: str, minion: str, reason: str, status: str = "failed") -> None:
        self.refused.setdefault((label, reason), set()).add(minion)
        self.still.add(status)

    def _cases(self, failed: set[str], cases: list[Case], label: str) -> None:
        for case in cases:
            if case.silent:
                self._refuse(label, case.minion, _SILENT)
            elif case.arrived is not None:
                self._consider(
                    case, partial(reevaluate, case.arrived, run_context=self._run_context, step=case.step), label
                )
        for minion in failed - {case.minion for case in cases if case.silent or case.arrived is not None}:
            self._refuse(label, minion, _GONE)

    def _own_state(self, step: Step, whole: Case | None, label: str) -> None:
        if whole is None or (raw := whole.raw) is None:
            self._refuse(label, self._config.id, _GONE)
        else:
            self._consider(whole, lambda book: reevaluate_own_state(raw, step, book, self._run_context), label)

    def _consider(self, case: Case, again: Reevaluate, label: str) -> None:
        book = policy_store(self._config).book(case.owner).on(case.occasion)
        reevaluation = again(book)
        if reevaluation is None:
            self._refuse(label, case.minion, _GONE)
            return
        if reevaluation.verdict.passed:
            if rule := reevaluation.verdict.policy:
                self._refuse(label, case.minion, f"It passes today, by {rule}.", reevaluation.verdict.status)
            else:
                self._refuse(label, case.minion, f"Its return shows no failure to match. {case.verdict.reason}")
            return
        red = [
            (at, each)
            for at, each in enumerate(reevaluation.findings)
            if not each.verdict.passed and not each.whole_run
        ]
        if not red:
            self._refuse(
                label, case.minion, f"The run failed as a whole, and no single state did. {reevaluation.verdict.reason}"
            )
        for position, finding in red:
            if reason := _why_not(finding, book) or self._offer(case, finding, position, again):
                self._refuse(finding.label, case.minion, reason)

    def _offer(self, case: Case, finding: Finding, position: int, again: Reevaluate) -> str | None:
        """Add a preset or a policy that makes this result pass. If there is none, return the reason."""

        def tried(key: str, **added: dict[str, object]) -> Finding:
            if key not in self._proposals:
                if len(self._proposals) > MAX_POLICIES:
                    self._proposals.clear()
                merged = {name: {**known, **added.get(name, {})} for name, known in self.in_force.items()}
                self._proposals[key] = Proposal(self._config, merged)
            reevaluation = again(self._proposals[key].book(case.owner, case.occasion))
            return reevaluation.findings[position] if reevaluation else finding

        known = all_shipped().shipped_decision(finding.result, self._run_context.today).verdict
        preset = (known.policy or "").removeprefix("preset:")
        if known.passed and preset != (known.policy or "") and tried(preset, presets={preset: True}).verdict.passed:
            self.presets[preset] = known.reason
            return None

        # A function that returns False fails its step, though it would not fail a job.
        as_step = case.step is not None and finding.result.salt_verdict.passed and finding.verdict.policy is None
        policy = draft(finding, case.minion, as_step)
        if policy is None:
            return "It has no exit code and no message, so nothing sets it apart from other failures."
        name = name_for(policy)
        if name not in self.policies and len(self.policies) >= MAX_POLICIES:
            return f"There are {MAX_POLICIES} suggestions already. Name a minion after the jid."
        # The policy is tried without its minion, so that minions that failed alike share one compiled set.
        anywhere = {**policy, "match": {k: v for k, v in policy["match"].items() if k != "minion"}, "examples": []}
        try:
            valid = language.validate({"policies": {name: anywhere}})["policies"]
        except InvalidError as error:
            return f"A policy cannot describe it: {error.problems[0][0][-1]}: {error.problems[0][1]}"
        after = tried(name, policies=valid)
        if not after.verdict.passed:
            held = after.decision.verdict.passed
            return f"Skipped work is never green. {after.verdict.reason}" if held else "No policy for it alone fits it."
        if name not in self.policies:
            self.policies[name] = {**policy, "examples": self._examples(name, policy)}
        elif policy["match"]["minion"][0] not in (minions := self.policies[name]["match"]["minion"]):
            if len(minions) >= MAX_LIST:
                return f"{name} lists {MAX_LIST} minions already. Replace them with a glob."
            minions += policy["match"]["minion"]
        return None

    def _examples(self, name: str, policy: Values) -> list[Values]:
        """From the drafted examples that hold, keep one that passes and one that does not."""
        valid = language.validate({"policies": {name: {**policy, "examples": []}}})["policies"]
        book = Rulebook(Policies({**EMPTY, "policies": valid}))
        kept: dict[str, Values] = {}
        for example in policy["examples"]:
            try:
                (read,) = language.POLICY["examples"].read([example])
            except InvalidError:
                continue
            if try_example(read, book, self._run_context.today).status == example["expect"]:
                kept.setdefault(example["expect"], example)
        return list(kept.values()) if "warning" in kept else []


def _why_not(finding: Finding, book: Rulebook) -> str | None:
    """Say why no policy should forgive this result, if none should."""
    result, verdict = finding.result, finding.verdict
    if result.skipped:
        return "It was skipped because a requisite failed, and skipped work is never green."
    if finding.decision.verdict.passed:
        return f"Skipped work is never green. {verdict.reason}"
    if verdict.status == "crashed":
        return "It crashed, so what was applied is not known. Fix the cause."
    if verdict.status == "busy":
        return "It did nothing, because another run held the lock. Use reconcile.rerun."
    if any(rule.name == verdict.policy for rule in policies_of(book)):
        return f"The policy {verdict.policy} calls it a failure. Change that one."
    if finding.earlier:
        return f"The minion side failed it by {verdict.policy}, and only that minion's own pillar can overrule that."
    if result.command is not None and result.retcode is None:
        return f"It has no exit code: {why_no_exit_code(result)}."
    if result.id is None and result.fun.removeprefix("runner.").startswith("state."):
        return "No state ran. Fix the SLS."
    return None
