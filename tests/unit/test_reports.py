"""JUnit and Markdown, as public parsers read them, and the files that reports go to."""

import json
import re

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from saltext.reconcile.commands.jobs.report import report
from saltext.reconcile.commands.jobs.report_files import FORMATS, check_paths, clear_paths
from saltext.reconcile.commands.jobs.show import Shown, show
from saltext.reconcile.commands.output import as_document
from saltext.reconcile.master.job_cache import JobCache
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.views import sanitize
from tests.unit.recorded_jobs import FORBIDDEN, POLICIES, REASON, Records, applied, hostile_job, ran

pytestmark = pytest.mark.once
BROKEN = ran(100, "Reading package lists", "E: Unable to locate package libpq5")
SPARES = {"budgets": {"pool": {"match": {"fun": "cmd.*"}, "failed": 1, "reason": "There are spares."}}}


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path)


def cases(text):
    """Each case by its class and name, which must be unique, with totals that must be right."""
    parsed = JUnitXml.fromstring(text.encode())
    claimed = (parsed.tests, parsed.failures, parsed.errors, parsed.skipped)
    parsed.update_statistics()
    assert claimed == (parsed.tests, parsed.failures, parsed.errors, parsed.skipped)
    found = {(case.classname, case.name): case for suite in parsed for case in suite}
    assert len(found) == parsed.tests
    return found


def kinds(text):
    return {name: [type(each).__name__ for each in case.result] for (_, name), case in cases(text).items()}


def test_junit_has_a_case_for_each_minion(records):
    returns = {"ok": ran(), "forgiven": ran(3, "no rows"), "broken": BROKEN, "away": "offline"}
    text = records.report(records.job("cmd.run_all", "report", returns), "junit")
    assert kinds(text) == {"verdict": ["Failure"], "ok": [], "forgiven": [], "broken": ["Failure"], "away": ["Error"]}
    found = cases(text)
    assert "| Reading package lists" in found["cmd.run_all report", "broken"].result[0].text
    assert "empty-report: failed (retcode 3) -> warning" in found["cmd.run_all report", "forgiven"].system_out


@pytest.mark.parametrize(
    ("returns", "fail_on", "code"),
    [
        ({"a": ran(3)}, None, 0),
        ({"a": ran(3)}, "warning", 1),
        ({"a": ran(), "b": BROKEN}, None, 0),
        ({"a": ran(), "b": BROKEN, "c": BROKEN}, None, 1),
        ({}, None, 2),
        ({"a": ran(), "b": "lost"}, None, 3),
        ({"a": "busy"}, None, 4),
        ({"a": "running"}, None, 5),
    ],
)
def test_junit_is_red_exactly_when_the_exit_code_is(tmp_path, returns, fail_on, code):
    records = Records(tmp_path, POLICIES | SPARES)
    jid = records.job("cmd.run_all", "report", returns)
    answer = report(records.config, jid, "junit", None, fail_on)
    assert answer.retcode == code
    assert any({"Failure", "Error"} & set(each) for each in kinds(answer.text).values()) == bool(code)
    for other in ("html", "markdown"):
        assert f"Exit code {code}." in records.report(jid, other, fail_on)


def test_junit_names_are_unique_and_the_same_in_the_next_run(records):
    long = "x" * 200
    names = [f"{long}1", f"{long}2", "a\x01", r"a\x01", r"a\x01 (2)", "(step)"]
    steps = {f"{long}{n}": ("cmd.run_all", "x", dict.fromkeys(names, ran())) for n in (1, 2)}
    first, second = (cases(records.report(records.orchestration(steps), "junit")) for _ in range(2))
    assert len(first) == 1 + 2 * (1 + len(names))
    assert first.keys() == second.keys()


def test_hostile_text_stays_text_in_junit(records):
    text = records.report(hostile_job(records), "junit")
    assert text.isascii()
    assert len(text) < 30_000
    assert "[[ATTACHMENT|" not in text
    told = "".join(
        name + "".join(each.message + each.text for each in c.result) for (_, name), c in cases(text).items()
    )
    assert "</script><img" in told
    assert not FORBIDDEN & set(told)


def tags(markdown):
    return set(re.findall(r"<(\w+)", MarkdownIt("commonmark").enable("table").render(markdown)))


def test_markdown_tells_cause_steps_and_rewrites(records):
    steps = {
        "report": ("cmd.run_all", "report", {"db1": ran(3)}),
        "app": ("state.sls", "app", {"web1": applied(install=ran()), "web2": applied(install=BROKEN)}),
    }
    text = records.report(records.orchestration(steps), "markdown")
    assert text.startswith("## \u274c FAILED: `state.orchestrate deploy`\n\n### Root cause\n\n**failed** on `web2`")
    assert "| `app` | **failed** | 1 changed, 1 failed |" in text
    assert f"| `db1, step report` | `failed (retcode 3)` | **warning** | `empty-report` | `{REASON}` |" in text
    assert "table" in tags(text)


def test_hostile_text_stays_in_code_in_markdown(records):
    name = "`a` \\| <b>@all</b> | [x](y)"
    in_tables = records.orchestration({name: ("cmd.run_all", "report", {name: ran(3)})})
    for jid in (hostile_job(records), in_tables):
        text = records.report(jid, "markdown")
        assert not FORBIDDEN & set(text)
        assert len(text) < 10_000
        assert tags(text) <= {"h2", "h3", "p", "strong", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"}
        html = MarkdownIt("commonmark").enable("table").render(text)
        assert "@all" in html
        assert "@all" not in re.sub(r"<code.*?</code>", "", html, flags=re.S)


@pytest.mark.parametrize("format", ["junit", "html", "markdown"])
def test_a_pillar_is_not_quoted(tmp_path, format):
    policy = {"match": {"fun": "pillar.item"}, "when": {"query": "db"}, "outcome": "failed", "reason": "Not here."}
    records = Records(tmp_path, {"policies": {"stray": policy}})
    text = records.report(records.job("pillar.item", "db", {"web1": ({"db": "hunter2"}, 0)}), format)
    assert "Not here." in text
    assert "hunter2" not in text
    assert "cannot be read" not in text


def test_the_name_of_a_file_gives_its_format(records, tmp_path):
    jid = records.job("cmd.run_all", "x", {"a": BROKEN})
    for name, start in (("r.xml", "<?xml"), ("r.HTML", "<!doctype html>"), ("r.md", "## ")):
        answer = report(records.config, jid, None, str(tmp_path / name), None)
        assert (answer.retcode, answer.written) == (1, str(tmp_path / name))
        assert (tmp_path / name).read_text("utf-8").startswith(start)
    report(records.config, jid, "junit", str(tmp_path / "summary"), None)
    assert (tmp_path / "summary").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing/r.xml", "the folder .*missing does not exist"),
        ("folder.xml", "not a regular file"),
        ("r.pdf", "names no format"),
        (["r.xml", "r"], "names no format"),
        (True, "not a file's name"),
        ("", "not a file's name"),
        ("a\0.xml", "not a file's name"),
        ("x" * 300 + ".xml", "name too long"),
    ],
)
def test_a_bad_path_is_refused_before_anything_runs(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder.xml").mkdir()
    with pytest.raises(CommandError, match=f"^report: .*{message}") as raised:
        check_paths(name)
    assert raised.value.retcode == 64
    assert [path.name for path in tmp_path.iterdir()] == ["folder.xml"]


@pytest.mark.parametrize(("sent", "code"), [(ran(), 0), (BROKEN, 1)])
def test_a_report_that_cannot_be_written_is_a_note(records, tmp_path, sent, code):
    jid = records.job("cmd.run_all", "x", {"a": sent})
    with Lookup(records.config) as lookup:
        recorded = lookup.require(jid)
        shown = Shown(report=[str(tmp_path / "gone/r.html"), str(tmp_path / "r.xml")], returned=False)
        job = show(lookup, recorded, lookup.build_job(recorded), shown)
    assert job.minions == {}
    assert job.retcode == code
    assert ["gone/r.html was not written" in note for note in job.notes] == [True]
    assert job.reports == [str(tmp_path / "r.xml")]
    assert set(kinds((tmp_path / "r.xml").read_text())) == {"verdict", "a"}


@pytest.mark.parametrize("format", ["junit", "markdown", "html"])
def test_secret_arguments_stay_out_of_reports(records, monkeypatch, format):
    echo = "ERROR executing 'test.ping': The following keyword arguments are not valid: password=hush"
    monkeypatch.setattr(JobCache, "returns", lambda *_: {"a": {"return": echo, "retcode": 1}})
    refused = records.report(records.job("test.ping", "x", {"a": (echo, 1)}), format)
    assert "not valid: password" in refused
    assert "hush" not in refused + records.report(records.job("sdb.set", "hush", {"a": (True, 0)}), format)


def test_a_failure_within_a_budget_is_allowed_though_another_fails_the_job(tmp_path):
    records = Records(tmp_path, {"budgets": {"pool": {**SPARES["budgets"]["pool"], "match": {"minion": "web*"}}}})
    jid = records.job("cmd.run_all", "x", {"web1": BROKEN, "web2": ran(), "db1": BROKEN})
    assert kinds(records.report(jid, "junit")) == {
        "web1": ["Skipped"],
        "web2": [],
        "db1": ["Failure"],
        "verdict": ["Failure"],
    }


def test_an_earlier_runs_report_is_removed_before_the_job(tmp_path):
    (tmp_path / "old.xml").write_text("green")
    clear_paths(f"{tmp_path}/old.xml,{tmp_path}/new.md")
    assert not list(tmp_path.iterdir())


def test_one_long_line_keeps_its_start_and_its_end():
    shown = sanitize.block(f"ERROR: disk full {'x' * 20_000} END")
    assert (shown[:16], shown[-3:], "[...]" in shown) == ("ERROR: disk full", "END", True)


def test_a_report_can_be_written_from_the_document_that_salt_api_sends(tmp_path):
    records = Records(tmp_path)
    odd = {b"\xff": [float("nan"), b"\xfe"], 1: None}, 1
    steps = {"apply": ("state.sls", "app", {"a": applied(report=ran(3), install=BROKEN)})}
    for jid in (records.orchestration(steps), records.job("cmd.run_all", "report", {"a": ran(3, "no rows")})):
        sent = json.loads(json.dumps(as_document(records.shown(jid, "report"), None)))
        assert FORMATS["markdown"](read_document(sent, Job)) == records.report(jid, "markdown")

    shown = records.shown(records.orchestration({"call": ("test.arg", "x", {"a": odd})}), "report")
    sent = json.loads(json.dumps(as_document(shown, None), allow_nan=False))
    assert sent["steps"][0]["minions"]["a"]["return"] == {"\\xff": ["nan", "\\xfe"], "1": None}
