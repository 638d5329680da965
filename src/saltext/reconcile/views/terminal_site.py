"""The documents about a master as a whole in the terminal: `list_jobs`, `status`, `refresh` and `migrate`."""

from collections.abc import Iterator
from typing import Any

from saltext.reconcile.views import sanitize, wording
from saltext.reconcile.views.terminal_job import Line, heading, plain

Document = dict[str, Any]
_MAX_RULES = 30


def _remarks(doc: Document) -> Iterator[Line]:
    for problem in doc.get("problems", ()):
        yield [("failed", "Problem: "), ("plain", sanitize.line(problem, 2000))]
    for note in doc.get("notes", ()):
        yield [("warning", "Note: "), ("plain", sanitize.line(note, 2000))]


def jobs_lines(doc: Document) -> Iterator[Line]:
    jobs = doc["jobs"]
    yield [("title", f"{'Job':22}{'Started':25}{'Status':9}Function")] if jobs else plain("No job fits.")
    for job in jobs:
        yield [
            ("plain", f"{sanitize.name(job['jid']):20}  {wording.moment(job['started']):25}"),
            (job["status"], f"{job['status']:9}"),
            ("plain", sanitize.name(job["fun"]) + ("" if job["settled"] else "  (not settled)")),
        ]
    yield from _remarks(doc)
    if jobs:
        telling = next((job for job in jobs if job["status"] in ("failed", "crashed")), jobs[0])
        yield plain()
        yield [("title", "Next: "), ("plain", f"salt-run reconcile.lookup_jid {sanitize.name(telling['jid'])}")]


def status_lines(doc: Document) -> Iterator[Line]:
    verdict = ("ok", "HEALTHY") if doc["healthy"] else ("failed", "UNHEALTHY")
    yield [verdict, ("plain", f"  mode {sanitize.name(doc['mode'])}")]
    yield from _remarks(doc)
    yield plain()
    for label, text in _facts(doc):
        yield [("title", f"{label:10}"), ("plain", sanitize.name(text, 500))]
    hits = doc["policies"]["hits"]
    if hits:
        yield from heading("Rules that applied")
    for rule, hit in list(hits.items())[:_MAX_RULES]:
        last = f"  (last {wording.moment(hit['last'])})" if hit["last"] else ""
        yield plain(f"  {hit['count']:>8,}  {sanitize.name(rule)}{last}")
    if len(hits) > _MAX_RULES:
        yield plain(f"  [... and {len(hits) - _MAX_RULES:,} more. --out=json has them all.]")


def _facts(doc: Document) -> Iterator[tuple[str, str]]:
    engine, policies, ledger = doc["engine"], doc["policies"], doc["ledger"]
    running = f"running since {wording.moment(engine['started'])}, pid {engine['pid']}"
    yield "Engine", running if engine["running"] else "not running"
    yield "Seams", f"{list(doc['seams'].values()).count('installed')} of {len(doc['seams'])} installed"
    yield "Policies", f"{policies['count']}, revision {policies['revision']}"
    for kind in ("presets", "budgets"):
        if policies[kind]:
            yield kind.title(), ", ".join(policies[kind])
    yield "Ledger", f"{ledger['path']} ({ledger['bytes']:,} bytes)"
    yield "Backlog", f"{ledger['journal_bytes']:,} bytes of journal, {ledger['unrecorded']:,} verdicts unrecorded"
    if ledger["shared"]:
        yield "Shared", f"{ledger['shared']} ({wording.count(ledger['unshipped'], 'record')} to send)"
    for name, master in doc["masters"].items():
        yield "Master", f"{name}, revision {master['revision']}, seen {wording.moment(master['seen'])}"
    yield "Verdicts", ", ".join(f"{number:,} {status}" for status, number in doc["verdicts"].items()) or "none yet"
    yield "Returns", f"the last at {wording.moment(ledger['last_return'])}" if ledger["last_return"] else "none yet"


def refresh_lines(doc: Document) -> Iterator[Line]:
    pillars = f"the master's pillar and {wording.count(doc['minions_read'], 'minion')}"
    yield [
        ("ok", "REFRESHED") if doc["refreshed"] else ("failed", "REFUSED"),
        ("plain", f"  Read {pillars}. Revision {sanitize.name(doc['revision'])} is in force."),
    ]
    yield from _remarks(doc)


def migrate_lines(doc: Document) -> Iterator[Line]:
    jobs, verdicts = doc["migrated"]["jobs"], doc["migrated"]["verdicts"]
    yield [
        ("failed", "INCOMPLETE") if doc["retcode"] else ("ok", "MIGRATED"),
        ("plain", f"  {wording.count(jobs, 'job')} and {wording.count(verdicts, 'verdict')} were copied."),
    ]
    yield from _remarks(doc)
