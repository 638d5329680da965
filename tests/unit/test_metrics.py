"""`metrics_file` and the example alert rules, as Prometheus's own tools read them."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from lab import find_program
from saltext.reconcile.engine.metrics import MAX_POLICIES, write_metrics
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from tests.unit.fleets import Site, accept_keys, failed, highstate, passed
from tests.unit.recorded_jobs import HOSTILE, POLICY, Records, applied, ran

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[2]
ALERTS = ROOT / "contrib/alerts.yml"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "textfile").mkdir()
    return tmp_path / "textfile/salt.prom"


@pytest.fixture
def records(tmp_path, path, monkeypatch):
    accept_keys(monkeypatch, lambda: ["a"])
    idle = {**POLICY, "match": {"command": "never"}}
    return Records(tmp_path, {"policies": {"empty-report": POLICY, "idle": idle}}, metrics_file=str(path))


def written(records):
    write_metrics(records.config)
    families = text_string_to_metric_families(Path(records.config.options.metrics_file).read_text("utf-8"))
    samples = [sample for family in families for sample in family.samples]
    assert {label for sample in samples for label in sample.labels} <= {"status", "policy", "kind"}
    return {(each.name.removeprefix("salt_reconcile_"), *each.labels.values()): each.value for each in samples}


def promtool(*args, stdin=b""):
    done = subprocess.run([find_program("promtool"), *args], input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def marked_by(policy):
    """A run that the minion side says it has rewritten."""
    value, code = applied(x=ran())
    for state in value.values():
        state["__reconcile__"] = {"status": "warning", "policy": policy, "reason": "r", "raw": {"result": False}}
    return value, code


def test_the_counts(records):
    fresh = written(records)
    assert fresh["verdicts_total", "failed"] == fresh["rewrites_total", "empty-report"] == 0
    assert ("last_return_timestamp_seconds",) not in fresh

    before = time.time()
    records.job("cmd.run_all", "report", {"a": ran(3), "b": ran(3), "c": ran(1), "d": "offline"})
    policy_store(records.config).offer("a", {"reconcile": {"polices": {}}})
    found = written(records)
    assert [found["verdicts_total", status] for status in ("ok", "warning", "failed", "offline")] == [0, 2, 1, 1]
    assert (found["rewrites_total", "empty-report"], found["rewrites_total", "idle"]) == (2, 0)
    assert (found["policy_errors",], found["problems",], found["ledger_backlog_bytes",]) == (1, 1, 0)
    assert before <= found["last_return_timestamp_seconds",] <= found["written_timestamp_seconds",]

    records.orchestration({})
    assert written(records)["ledger_backlog_bytes",] > 0


def test_an_ack_silences_the_fleet_s_alerts_and_leaves_its_summary(tmp_path, path, monkeypatch):
    site = Site(tmp_path, monkeypatch, ["new", "web1", "web2"], metrics_file=str(path), refresh_seconds=1e-9)
    site.tick()
    site.runs(highstate(failed()))
    site.runs(highstate(passed()), minion="web2")
    names = [("failing_minions",), ("stale_minions",), ("open_problems", "failing"), ("fleet_minions", "failed")]
    assert [written(site)[name] for name in names] == [1, 1, 1, 1]
    for problem in site.problems().problems:
        site.ack(problem.id)
    assert [written(site)[name] for name in names] == [0, 0, 0, 1]
    site.runs(highstate(failed()), minion="web2")
    assert [written(site)[name] for name in names] == [1, 0, 1, 2]
    site.close()


def test_the_file_is_replaced_whole_and_anyone_can_read_it(records, path):
    mask = os.umask(0o077)
    try:
        written(records)
        with path.open() as reader:
            first = path.read_text()
            written(records)
            assert reader.read() == first != path.read_text()
    finally:
        os.umask(mask)
    assert path.stat().st_mode & 0o777 == 0o644
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_folder_is_a_problem_until_it_is_there(records, path):
    path.parent.rmdir()
    write_metrics(records.config)
    assert f"metrics_file: {path} cannot be written" in HealthFile.of(records.config).faults()["metrics"]["message"]
    path.parent.mkdir()
    written(records)
    assert not HealthFile.of(records.config).faults()


def test_counters_do_not_fall_to_zero_while_the_ledger_cannot_be_read(records):
    records.config.ledger_path.write_bytes(b"not a database" * 100)
    found = written(records)
    assert ("verdicts_total", "ok") not in found
    assert found["problems",] >= 1


@pytest.mark.needs("promtool")
def test_promtool_takes_the_metrics_whatever_minions_call_their_policies(records, path):
    names = ['!"\\\n' + HOSTILE, "!" + "y" * 200, "!" + "y" * 201, *(f"p{n}" for n in range(MAX_POLICIES))]
    records.job("state.sls", "app", {f"m{n}": marked_by(name) for n, name in enumerate(names)})
    policies = [key[1] for key in written(records) if key[0] == "rewrites_total"]
    assert len(policies) == MAX_POLICIES
    assert policies[:2] == ["empty-report", "idle"]
    assert any("</script>" in name for name in policies)
    promtool("check", "metrics", stdin=path.read_bytes())


def test_the_rules_and_the_manual_name_the_metrics_that_are_written(records):
    records.job("cmd.run_all", "x", {"a": ran()})
    names = {key[0] for key in written(records)}
    assert set(re.findall(r"salt_reconcile_(\w+)", ALERTS.read_text())) <= names
    assert set(re.findall(r"^\| `salt_reconcile_(\w+)", (ROOT / "docs/monitoring.md").read_text(), re.M)) == names


HEALTHY = {
    "written_timestamp_seconds": "0+60x400",
    "last_return_timestamp_seconds": "0+60x400",
    "problems": "0x400",
    "failing_minions": "0x400",
    "stale_minions": "0x400",
    'open_problems{kind="always_changing"}': "4x400",
    "policy_errors": "0x400",
    "unrecorded_verdicts_total": "3x400",
    "ledger_backlog_bytes": "5000x400",
    "ledger_unshipped_records": "20x400",
    'verdicts_total{status="ok"}': "0+100x400",
    'verdicts_total{status="failed"}': "0+1x400",
}
TROUBLES = [
    (None, {}),
    ("EngineStopped", {"written_timestamp_seconds": "0x400"}),
    ("MetricsMissing", {"written_timestamp_seconds": "_x400"}),
    ("Unhealthy", {"problems": "1x400"}),
    ("PoliciesRefused", {"policy_errors": "1x400"}),
    ("VerdictsUnrecorded", {"unrecorded_verdicts_total": "0+1x400"}),
    ("LedgerBacklog", {"ledger_backlog_bytes": "20000000x400"}),
    ("LedgerBacklog", {"ledger_unshipped_records": "5000x400"}),
    ("MinionsFailing", {"failing_minions": "2x400"}),
    ("MinionsStale", {"stale_minions": "1x400"}),
    ("ProblemsOpen", {'open_problems{kind="flaky"}': "1x400"}),
    ("NoReturns", {"last_return_timestamp_seconds": "0x400"}),
    ("ManyFailures", {'verdicts_total{status="failed"}': "0+50x400"}),
]


@pytest.mark.needs("promtool")
def test_each_alert_fires_for_its_trouble_and_for_no_other(tmp_path):
    promtool("check", "rules", ALERTS)
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    assert {rule["alert"] for rule in group["rules"]} == {f"SaltReconcile{name}" for name, _ in TROUBLES if name}
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": f"salt_reconcile_{k}", "values": v} for k, v in (HEALTHY | series).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "370m",
                    "exp_samples": [{"labels": f'{{alertname="SaltReconcile{name}"}}', "value": 1}] if name else [],
                }
            ],
        }
        for name, series in TROUBLES
    ]
    suite = {"rule_files": [str(ALERTS)], "evaluation_interval": "5m", "tests": tests}
    (tmp_path / "suite.yml").write_text(yaml.safe_dump(suite))
    promtool("test", "rules", tmp_path / "suite.yml")
