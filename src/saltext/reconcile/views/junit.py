"""Renders a job as JUnit XML: a suite for each step, a case for each minion, and one case for the job's verdict."""

from collections import Counter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from saltext.reconcile.model.job import Job
from saltext.reconcile.views import rollout_wording, sanitize, wording
from saltext.reconcile.views.groups import group_results
from saltext.reconcile.views.table import Cell, Column, ShownResult, columns

# GitLab refuses a file of 30 MB. Once this much has been written, a case keeps only its message.
_MAX_DETAIL = 8 << 20
_MAX_PARTS = 20
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(job: Job) -> str:
    """Some case fails or errs exactly when the job's exit code is not 0. The text is ASCII."""
    table = columns(job)
    writer = _Writer(job)
    writer.add_verdict(table)
    for column in table:
        writer.add_column(column)
    for element in (writer.root, *writer.root):
        element.set("tests", str(len(list(element.iter("testcase")))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    ElementTree.indent(writer.root)
    # Jenkins and GitLab attach the file that such a mark names.
    text = ElementTree.tostring(writer.root, "us-ascii").decode().replace("[[ATTACHMENT|", "[[ATTACHMENT |")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


class _Names:
    """GitLab shows only the first of two cases with the same name, and ids may be alike once they are cut."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def unique(self, name: str) -> str:
        free = name
        while self._uses[free]:
            self._uses[name] += 1
            free = f"{name} ({self._uses[name]})"
        self._uses[free] += 1
        return free


class _Writer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._started = job.start_time
        self._suites = _Names()
        self._room = _MAX_DETAIL
        self.root = Element("testsuites", name=wording.title(job))

    def _suite(self, name: str, seconds: float) -> Element:
        about = {"name": self._suites.unique(name), "time": f"{seconds:.3f}", "timestamp": self._job.started[:19]}
        return SubElement(self.root, "testsuite", about)

    def add_verdict(self, table: list[Column]) -> None:
        job = self._job
        suite = self._suite(f"{wording.what(job)}: verdict", 0)
        properties = SubElement(suite, "properties")
        for key, value in {"jid": job.jid, "status": job.status, "retcode": job.retcode, "fun": job.function}.items():
            SubElement(properties, "property", name=key, value=sanitize.name(value))
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name="verdict", time="0")
        notes = wording.notes(job, table)
        lines = [wording.counts(job, table), *wording.flags(job), wording.origin(job), *notes]
        lines += [line for section in rollout_wording.sections(job).values() for line in section]
        text = "\n".join([*lines, f"Next: {wording.next_command(job, group_results(table))}"])
        if job.retcode:
            verdict = ShownResult(job.status, job.policy, job.reason)
            message = " ".join(notes) if verdict.passed else _message(verdict)
            SubElement(case, "failure", message=message, type=job.status).text = text
        else:
            SubElement(case, "system-out").text = text

    def add_column(self, column: Column) -> None:
        start = column.started or self._started
        times = {minion: max(cell.returned - start, 0) for minion, cell in column.cells.items() if cell.returned}
        what = wording.what(self._job)
        seconds = column.duration or max(times.values(), default=0)
        suite = self._suite(f"{what}: {column.title}" if column.path else what, seconds)
        names = _Names()
        if column.path:
            self._case(suite, names.unique("(step)"), column.own, column, 0 if column.cells else seconds)
        for minion, cell in column.cells.items():
            self._case(suite, names.unique(sanitize.name(minion)), cell, column, times.get(minion, 0))

    def _case(self, suite: Element, name: str, cell: Cell, column: Column, seconds: float) -> None:
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name, time=f"{seconds:.3f}")
        outcome = cell.whole
        if outcome.status == "ok" and not (outcome.policy or cell.audit or outcome.skipped):
            return
        detail = self._detail(cell)
        if outcome.skipped:
            SubElement(case, "skipped", message=_message(outcome))
        elif outcome.passed:
            SubElement(case, "system-out").text = detail
        elif (excuse := column.excuse_for(outcome)) is not None:
            SubElement(case, "skipped", message=f"{_message(outcome)} Allowed: {sanitize.line(excuse, 300)}")
            SubElement(case, "system-out").text = detail
        else:
            # In JUnit, an error is a test whose result is unknown.
            kind = "failure" if outcome.status == "failed" else "error"
            SubElement(case, kind, message=_message(outcome), type=outcome.status).text = detail

    def _detail(self, cell: Cell) -> str:
        if self._room <= 0:
            return "[... cut, to keep the file small ...]"
        written = [*(cell.causes() or [cell.whole]), *(part for part in cell.parts if part.skipped)]
        lines = []
        for outcome in written[:_MAX_PARTS]:
            lines.append(_message(outcome))
            if outcome.policy:
                lines.append(f"Decided by {sanitize.name(outcome.policy)}: {wording.rewrite(outcome)}.")
            lines += [f"| {line}" for line in outcome.excerpt(40).splitlines() if not outcome.skipped]
        if len(written) > _MAX_PARTS:
            lines.append(f"[... and {len(written) - _MAX_PARTS:,} more ...]")
        if cell.audit:
            lines.append(f"With the audited rules in force: {_message(cell.audit)}")
        text = "\n".join(lines)
        self._room -= len(text.encode("ascii", "xmlcharrefreplace"))
        return text


def _message(outcome: ShownResult) -> str:
    return wording.status_word(outcome) + (f": {sanitize.line(outcome.reason, 500)}" if outcome.reason else "")
