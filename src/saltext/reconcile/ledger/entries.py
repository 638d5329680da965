"""Turns jobs and judgements into the ledger's records."""

import hashlib
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from saltext.reconcile import redaction
from saltext.reconcile.judge.calls.salt_errors import echoes_arguments
from saltext.reconcile.judge.state_runs.retries import retried_states
from saltext.reconcile.ledger.records import (
    MINION_SIDE,
    PHASES,
    RETURNED,
    JobRecord,
    Note,
    Row,
    RowDetails,
    VerdictRecord,
    flags,
    known_fields,
    pack_body,
)
from saltext.reconcile.ledger.run_summary import packed_summary, with_reasons
from saltext.reconcile.model.returns import Observed, Return, is_dry_run, read_arguments
from saltext.reconcile.model.status import RANK, Verdict
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.redaction import REDACTED, SECRETIVE
from saltext.reconcile.text import as_text, brief

if TYPE_CHECKING:  # A lookup makes notes, and judges nothing.
    from saltext.reconcile.judge.returns import Judgement

# A larger return is left to Salt's job cache, so that writing it down cannot delay it.
MAX_BODY = 8 << 20
MAX_ARGS = 64 << 10
_MAX_RESULTS = 50
_FEW, _MAX_ITEMS = 20, 500_000
# These return the value of whatever name they are given.
_BY_NAME = (
    "grains.",
    "environ.",
    "config.",
    "data.",
    "runner.config.",
    "etcd.",
    "consul.",
    "redis.",
    "memcached.",
    "mine.",
    "file.read",
    "cp.get_file_str",
)
# These repeat the returns of another job, which may be ones that are never stored.
_LOOKUPS = tuple(
    f"runner.{name}" for name in ("reconcile.lookup_jid", "reconcile.rerun", "jobs.lookup_jid", "jobs.list_job")
)
# These keywords say how a job runs rather than what it does, or their values are not kept.
_INCIDENTAL = ("test=", "queue=", "concurrent=", "pillar=")
_NOT_KEPT = "The job was sent with nocache, so its output is not kept."
_NOTES_ON_STATES = ("step", "steps", "progress", "declared", "began", "ended", "audited steps")
# These keys of a step may quote a command or its output.
_FREE_TEXT = ("reason", "id", "name", "tag")


def function_name(fun: object) -> str:
    return brief(",".join(map(brief, fun)) if isinstance(fun, list) else fun, 500)


def args_key(args: object) -> str:
    """Give jobs with the same arguments the same key. Pass them redacted, or the key would let a secret be guessed."""
    arguments = read_arguments(args)
    # `mods` is the first parameter of `state.apply` and the functions like it.
    if "mods" in arguments.keywords and not arguments.positional:
        arguments = arguments._replace(positional=(arguments.keywords.pop("mods"),))
    texts = arguments.texts()
    split = len(arguments.positional)
    keywords = sorted(text for text in texts[split:] if not text.startswith(_INCIDENTAL))
    return hashlib.sha256(pack((*texts[:split], *keywords))).hexdigest()[:16]


def job_record(
    jid: str, fun: object, args: object, digests: Callable[[object], object] | None = None, **info: object
) -> JobRecord:
    """`info` is anything else to keep, such as the target. `digests` is given the arguments as they are kept."""
    try:
        kept = redaction.in_force().arguments(args, fun)
        exact, key = kept == (list(args) if isinstance(args, tuple) else args), args_key(kept)
        if len(pack(kept)) > MAX_ARGS or fun in ("cp.recv", "cp.recv_chunked"):
            kept, exact = [REDACTED], False
    except (ValueError, RecursionError):
        kept, exact, key = [REDACTED], False, args_key([REDACTED])
    tgt = redaction.in_force().target(info.get("tgt"), info.get("tgt_type"))
    exact = exact and (tgt is info.get("tgt") or pack(tgt) == pack(info["tgt"]))
    info = {
        name: value for name, value in (info | {"tgt": tgt, "digests": digests and digests(kept)}).items() if value
    } | {"args": kept}
    if not exact:
        info["redacted"] = True
    if isinstance(fun, list):
        info["functions"] = [brief(name) for name in fun]
    dry_run = is_dry_run(fun, read_arguments(args))
    return JobRecord(jid, function_name(fun), time.time(), "" if dry_run else key, pack(info))


def note(jid: str, kind: str, key: str, body: object) -> Note:
    if kind in _NOTES_ON_STATES:
        key, body = redaction.in_force().text(key), _redacted(body, kind == "progress")
    return Note(jid, kind, as_text(key)[:500], time.time(), pack(body))


def _redacted(body: object, is_free_text: bool) -> object:
    if isinstance(body, dict):
        return {key: _redacted(value, key in _FREE_TEXT) for key, value in body.items()}
    if isinstance(body, list):
        return [_redacted(value, is_free_text) for value in body]
    return redaction.in_force().text(body) if is_free_text and isinstance(body, str) else body


def _kept(verdict: Verdict) -> Verdict:
    return verdict._replace(reason=redaction.in_force().text(verdict.reason)) if verdict.reason else verdict


def silent_records(jid: str, fun: str, minions: Iterable[str], verdict: Verdict) -> list[VerdictRecord]:
    """Make the records of a verdict on minions that have not returned."""
    now, status, verdict = time.time(), verdict.status, _kept(verdict)
    return [
        VerdictRecord(Row(jid, minion, PHASES[status], now, status, reason=verdict.reason), fun) for minion in minions
    ]


def verdict_record(
    jid: str,
    raw: Return,
    new: Return,
    judgement: "Judgement",
    *,
    audit: "Judgement | None" = None,
    revision: str | None = None,
    keep: str = "notable",
    phase: int = RETURNED,
) -> VerdictRecord:
    """`raw` is what Salt first said, `new` what it became, and `audit` the judgement with audited rules in force."""
    verdict = judgement.verdict
    notable = judgement.ruled or not verdict.passed
    is_plain = not notable and verdict.status == "ok"
    rules, extra = (set(), {}) if is_plain else (_rules(judgement), _results(raw, new, judgement))
    if notable and isinstance(raw.success, bool) and raw.success != (raw.code == 0):
        extra["raw_success"] = raw.success
    if audit is not None and (audit.verdict != verdict or _rules(audit) != rules):
        extra |= {"audit": _kept(audit.verdict), **_turning_rules(judgement, audit)}
        rules |= _rules(audit)
        notable = True
    if judgement.calls or (isinstance(raw.fun, str) and raw.fun.startswith("state.")):
        extra |= _of_a_state_run(raw, new, judgement)
    if notable and raw.observed:
        extra |= _unseen_errors(raw.observed)
    codes = [_code(name, ret.retcode, extra) for name, ret in (("retcode", new), ("raw_retcode", raw))]
    row = Row(
        jid,
        raw.minion,
        phase,
        time.time(),
        verdict.status,
        flags(verdict, judgement.statuses(), judgement.dry_run) | MINION_SIDE * raw.minion_side,
        codes[0],
        codes[1],
        verdict.policy,
        _kept(verdict).reason,
        revision,
        pack({key: value for key, value in extra.items() if value is not None}) if extra else None,
    )
    body = _body(new) if keep == "all" or (notable and keep == "notable") else None
    return VerdictRecord(row, function_name(raw.fun), tuple(rules), body)


def _unseen_errors(observed: Observed) -> dict[str, object]:
    """With these, `explain` and `replay` come to the same verdict."""
    found = {"errors": observed.errors, "failed_pillars": observed.failed_pillars}
    kept = {kind: {key: redaction.quote(text) for key, text in each.items()} for kind, each in found.items() if each}
    seen = {**kept, "timed_out": True} if observed.timed_out else kept
    return {"observed": seen} if seen else {}


def _results(raw: Return, new: Return, judgement: "Judgement") -> dict[str, object]:
    """Give the results of the states or functions that stand out, or else what a rule replaced."""
    parts = [part for part in judgement.all_parts() if part.verdict.policy or RANK[part.verdict.status] > 1]
    if not judgement.calls and not any(part.tag for part in parts):
        return {} if new.value is raw.value else {"raw_return": raw.value if isinstance(raw.value, bool) else None}
    parts.sort(key=lambda part: (part.verdict.passed, part.result.skipped, part.verdict.policy is None))
    results = [
        (kept_id(part.result.id or part.result.fun), *_kept(part.verdict)[:3], part.result.skipped, bool(part.earlier))
        for part in parts[:_MAX_RESULTS]
    ]
    return {"results": results}


def _of_a_state_run(raw: Return, new: Return, judgement: "Judgement") -> dict[str, object]:
    found: dict[str, object] = {}
    if summary := packed_summary(new, judgement):
        found["run"] = summary
    if retried := retried_states(raw.value):
        found["retried"] = {kept_id(state_id): attempts for state_id, attempts in retried.items()}
    return found


def without_output(record: VerdictRecord) -> VerdictRecord:
    """Drop the return of a `nocache` job, and the reasons that may quote it. A policy's reason is the site's own."""

    def reason(policy: str | None, text: str | None) -> str | None:
        return text if not text or (policy and not policy.startswith("builtin:")) else _NOT_KEPT

    row = record.row
    extra = known_fields(unpack(row.extra), (*RowDetails._fields, "run")) if row.extra else {}
    extra.pop("observed", None)
    if "run" in extra:
        extra["run"] = with_reasons(extra["run"], _NOT_KEPT)
    for judged, at in [*((each, 2) for each in extra.get("results", ())), (extra.get("audit"), 1)]:
        if judged:
            judged[at + 1] = reason(judged[at], judged[at + 1])
    if "turning_reasons" in extra:
        extra["turning_reasons"] = {rule: reason(rule, text) for rule, text in extra["turning_reasons"].items()}
    row = row._replace(reason=reason(row.policy, row.reason), extra=pack(extra) if extra else None)
    return record._replace(row=row, body=None)


def kept_id(state_id: object) -> str:
    """Give a state's id as the ledger keeps it. An id is often the command that the state runs."""
    return redaction.quote(state_id)


def unjudged_record(jid: str, ret: Return, fault: str) -> VerdictRecord:
    """Record Salt's own result for a return that we failed to judge."""
    from saltext.reconcile.judge.returns import Judgement

    codes = list(ret.retcode.values()) if isinstance(ret.retcode, dict) else ret.retcode
    passed = bool(codes) and all(code == 0 for code in codes) if isinstance(codes, list) else ret.salt_passed
    verdict = Verdict(
        "warning" if passed else "failed", reason=f"Salt's result stands, since judging it failed: {fault}"
    )
    return verdict_record(jid, ret, ret, Judgement(verdict), keep="none")


def _turning_rules(judgement: "Judgement", audit: "Judgement") -> dict[str, object]:
    """Name each rule that turns a result of the return the same way as the audit turns the whole of it."""
    passed = audit.verdict.passed
    if passed == judgement.verdict.passed:
        return {}
    before = {(part.result.fun, part.tag): part.verdict.passed for part in judgement.all_parts()}
    turned = {
        part.verdict.policy: part.verdict
        for part in reversed(audit.all_parts())
        if part.verdict.policy and part.verdict.passed == passed != before.get((part.result.fun, part.tag), True)
    }
    reasons = {rule: _kept(verdict).reason for rule, verdict in turned.items() if rule != audit.verdict.policy}
    rules = sorted(turned or filter(None, [audit.verdict.policy]))
    return {"turning_rules": rules or None, "turning_reasons": reasons or None}


def _rules(judgement: "Judgement") -> set[str]:
    names = (judgement.verdict.policy, *(part.verdict.policy for part in judgement.all_parts()))
    return {name for name in names if name}


def _code(name: str, retcode: object, extra: dict[str, object]) -> int | None:
    """Give the retcode for its column. One that does not fit, such as a compound command's, goes in `extra`."""
    if retcode is None or (type(retcode) is int and abs(retcode) < 2**63):
        return retcode
    try:
        extra[name] = retcode if len(pack(retcode)) < 4096 else brief(retcode)
    except ValueError:
        extra[name] = brief(retcode)
    return None


def _body(ret: Return) -> bytes | None:
    value = ret.value
    if _plainly_too_large(value) or has_bare_secrets(ret):
        return None
    try:
        body = pack_body(value, ret.out if isinstance(ret.out, str) else None)
    except ValueError:  # It is nested too deeply.
        return None
    return body if len(body) <= MAX_BODY else None


def has_bare_secrets(ret: Return) -> bool:
    """The answer to `grains.get db_password` has no name beside it, so no pattern would find it."""
    functions = [brief(name) for name in ret.fun] if isinstance(ret.fun, list) else [brief(ret.fun)]
    if any(name.startswith(SECRETIVE + _LOOKUPS) for name in functions):
        return True
    if echoes_arguments(ret.value, isinstance(ret.fun, list)):
        return True
    if not ret.args or not isinstance(ret.args, (list, tuple)):
        return False
    return any(
        redaction.in_force().is_asked_of_a_secret(args, fun)
        if fun.startswith(_BY_NAME)
        else not fun.startswith(("state.", "cmd.")) and redaction.calls_a_reader(args)
        for fun, args in zip(functions, ret.args if isinstance(ret.fun, list) else [ret.args], strict=False)
        if isinstance(args, (list, tuple))
    )


def _plainly_too_large(value: object) -> bool:
    """Spot the usual kinds of huge return without packing them: a text, a command's output, a long listing."""
    if isinstance(value, (str, bytes)):
        return len(value) > MAX_BODY
    if not isinstance(value, (dict, list)):
        return False
    if len(value) > _FEW:
        return len(value) > _MAX_ITEMS
    parts = value.values() if isinstance(value, dict) else value
    return any(len(part) > MAX_BODY for part in parts if isinstance(part, (str, bytes, list, dict)))
