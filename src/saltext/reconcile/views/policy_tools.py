"""The documents of `explain`, `check` and `replay` as lines for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from saltext.reconcile.text import listing

# A tone and a text. The tone is a status, "title" or "plain".
Line = tuple[str, str]
Document = Mapping[str, Any]

_HEADINGS = {
    "red_to_green": ("warning", "Red to green"),
    "green_to_red": ("failed", "Green to red"),
    "other": ("title", "Other changes"),
}


def lines(doc: Any) -> list[Line] | None:
    """None if `doc` is not one of these documents. The texts are not escaped."""
    kind = doc.get("kind") if isinstance(doc, Mapping) else None
    view = {"explain": _explain, "check": _check, "replay": _replay}.get(kind) if isinstance(kind, str) else None
    return None if view is None else [*view(doc), *_notes(doc, "")]


def _count(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _by(status: str, policy: str | None) -> str:
    return f"{status} by {policy}" if policy else status


def _notes(about: Document, indent: str) -> Iterator[Line]:
    return (("plain", f"{indent}{note}") for note in about["notes"])


def _explain(doc: Document) -> Iterator[Line]:
    yield "title", f"Job {doc['jid']} ({doc['fun']}): {_by(doc['status'], doc['policy'])}"
    if doc["reason"] and doc["status"] not in [each["status"] for each in (*doc["minions"].values(), *doc["steps"])]:
        yield "plain", doc["reason"]
    yield from _parts(doc, "")


def _parts(about: Document, indent: str) -> Iterator[Line]:
    for minion, entry in about["minions"].items():
        alike = f" (likewise {listing(entry['alike'])})" if entry["alike"] else ""
        yield entry["status"], f"{indent}{minion}: {_by(entry['status'], entry['policy'])}{alike}"
        if entry["reason"] and entry["reason"] not in [result["reason"] for result in entry["results"]]:
            yield "plain", f"{indent}  {entry['reason']}"
        yield from _notes(entry, indent + "  ")
        yield from _results(entry, indent + "  ")
    for step in about["steps"]:
        yield step["status"], f"{indent}Step {step['id']} ({step['state']}): {_by(step['status'], step['policy'])}"
        told = [each["reason"] for each in (*step["results"], *step["minions"].values())]
        if step["reason"] and step["reason"] not in told:
            yield "plain", f"{indent}  {step['reason']}"
        yield from _notes(step, indent + "  ")
        yield from _results(step, indent + "  ")
        yield from _parts(step, indent + "  ")
    for budget in about["budgets"]:
        tone, verb = ("warning", "holds") if budget["holds"] else ("plain", "does not help")
        yield tone, f"{indent}Budget {budget['budget']} {verb}: {budget['reason']}"


def _results(about: Document, indent: str) -> Iterator[Line]:
    for result in about["results"]:
        facts = [f"Salt said {result['salt_said']}"] if result["policy"] and result["salt_said"] else []
        facts += [] if result["policy"] else ["no rule applies"]
        facts += [] if result["exit_code"] is None else [f"exit code {result['exit_code']}"]
        aside = f" ({', '.join(facts)})" if facts else ""
        yield result["status"], f"{indent}{result['result']}: {_by(result['status'], result['policy'])}{aside}"
        if result["reason"]:
            yield "plain", f"{indent}  {result['reason']}"
        yield from _notes(result, indent + "  ")
        for near in result["near_misses"]:
            own = ", the minion's own" if near["origin"] == "minion" else ""
            yield "title", f"{indent}  Not {near['rule']} ({near['outcome']}{own}):"
            for miss in near["misses"]:
                key = f"{miss['key']}: " if "." in miss["key"] else ""
                yield "plain", f"{indent}    {key}{miss['text']}"


def _check(doc: Document) -> Iterator[Line]:
    for tone, word, problems in (("failed", "error", doc["errors"]), ("warning", "warning", doc["warnings"])):
        for problem in problems:
            place = f"{problem['file']}:{problem['line']}" if problem["line"] else problem["file"]
            yield tone, ": ".join(filter(None, (place, word, problem["policy"], problem["key"], problem["message"])))
    found = f"{_count(len(doc['errors']), 'error')}, {_count(len(doc['warnings']), 'warning')}."
    if doc["revision"]:
        counts = doc["counts"]
        read = [_count(counts["policies"], "policy", "policies")]
        read += [_count(counts[f"{word}s"], word) for word in ("budget", "preset", "example")]
        found = f"{', '.join(read)}: {found}"
    yield "failed" if doc["retcode"] else "ok", found


def _replay(doc: Document) -> Iterator[Line]:
    for way, (tone, heading) in _HEADINGS.items():
        yield tone if doc[way] else "title", f"{heading}: {doc['totals'][way]:,}"
        for group in doc[way]:
            scope = "" if group["scope"] == "return" else f"{group['scope']} "
            change = f"{_by(group['was'], group['was_policy'])} -> {_by(group['becomes'], group['policy'])}"
            reboot = ", reboot" if group["reboot"] else ""
            yield group["becomes"], f"  {group['count']:,} x {scope}{group['what']}: {change}{reboot}"
            # What is worth a look is the failure: the one that would be forgiven, or the new one.
            if reason := group["was_reason"] if way == "red_to_green" else group["reason"]:
                yield "plain", f"      {reason}"
            samples = (" ".join(filter(None, (each["jid"], each["minion"]))) for each in group["samples"][:3])
            yield "plain", f"      e.g. {', '.join(samples)}"
    since = f" since {doc['since'][:16].replace('T', ' ')} UTC" if doc["since"] else ""
    left_out = sum(each["count"] for each in doc["not_replayed"])
    done = f"Replayed {_count(doc['replayed'], 'result')} of {_count(doc['jobs'], 'job')}{since}."
    yield "title", f"{done} {left_out:,} could not be replayed."
    for each in doc["not_replayed"]:
        yield "plain", f"  {each['count']:,}: {each['reason']}"
