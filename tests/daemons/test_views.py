"""The views as `salt-run` prints them, of jobs on a real master."""

import pytest
import yaml
from junitparser import JUnitXml

from lab import wait_until
from tests.unit.recorded_jobs import FORBIDDEN, POLICIES, REASON

pytestmark = pytest.mark.once


@pytest.fixture
def shop(lab):
    """A report that a policy forgives, and an install that fails on web2 with escapes and bad bytes in its output."""
    lab.write_tool("report-sales", "echo no rows; exit 3")
    lab.write_tool("install-shop", r"""[ $1 = web1 ] || { printf '\033[2J\377<b>\nE: no libpq5\n' >&2; exit 100; }""")
    lab.write_sls("views.app", "install: {cmd.run: [name: install-shop {{ grains.id }}]}")
    lab.set_policies(POLICIES)
    return lab


def test_run_prints_the_verdict_writes_its_reports_and_keeps_its_exit_code(shop):
    done = shop.run("salt-run", "reconcile.run", "*", "state.apply", "views.app", "report=run.xml,run.html")
    assert done.code == 1, done
    assert done.stdout.startswith("FAILED  state.apply views.app on *  (exit 1)\n\nRoot cause\n  failed on web2\n")
    assert not FORBIDDEN & set(done.stdout)
    results = {
        case.name: bool(case.result) for suite in JUnitXml.fromfile(str(shop.root / "run.xml")) for case in suite
    }
    assert results == {"verdict": True, "web1": False, "web2": True}
    assert "E: no libpq5" in (shop.root / "run.html").read_text()

    jid = done.stdout.split()[-2]
    highstate = shop.run("salt-run", "reconcile.lookup_jid", jid, "--out=highstate")
    assert highstate.code == 1, highstate
    assert "Summary for web1" in highstate.stdout
    assert "Result: False" in highstate.stdout
    assert not FORBIDDEN & set(highstate.stdout)


def test_colour_options_and_other_outputters(shop):
    lookup = ("salt-run", "reconcile.lookup_jid", shop.job("web1", "cmd.run", "report-sales").jid)
    assert shop.run(*lookup, "--force-color").stdout.startswith("\x1b[0;1;33mWARNING\x1b[0;0m")
    assert yaml.safe_load(shop.run(*lookup, "--out=yaml").stdout)["status"] == "warning"
    theme = shop.write("theme.yaml", {"LIGHT_YELLOW": "38;5;208"})
    config = shop.write("themed/master", {**shop.master.config, "color_theme": str(theme)}).parent
    assert shop.run(*lookup, "--force-color", "-c", config).stdout.startswith("\x1b[38;5;208mWARNING")
    assert shop.run(*lookup, "--no-color", "-c", config).stdout.startswith("WARNING")


def test_a_nested_orchestration_in_each_view(shop):
    shop.write_sls("views.inner", "app: {salt.state: [tgt: '*', sls: views.app]}")
    shop.write_sls(
        "views.deploy",
        """
        sales: {salt.function: [name: cmd.run, tgt: web1, arg: [report-sales]]}
        optional: {salt.function: [name: cmd.run, tgt: web1, arg: ['exit 9'], fail_minions: [web1]]}
        rollout: {salt.runner: [name: state.orchestrate, mods: views.inner]}
        smoke: {salt.function: [name: test.ping, tgt: '*', require: [salt: rollout]]}
        """,
    )
    since = shop.events.mark()
    shop.salt_run("state.orchestrate", "views.deploy")
    jid = shop.events.wait("salt/run/*/new", where=lambda data: "views.deploy" in data["fun_args"], since=since).data[
        "jid"
    ]

    text = shop.run("salt-run", "reconcile.lookup_jid", jid).stdout
    assert "Root cause\n  failed on web2 in step rollout > app\n" in text
    assert "Also not passing" not in text
    assert "in step optional\n    The command exited 9.\n    Allowed: fail_minions allows web1 to fail." in text
    assert "  skipped  smoke" in text
    assert f"failed (retcode 3) -> warning on web1 in step sales\n    empty-report: {REASON}" in text

    junit = shop.run("salt-run", "reconcile.report", jid, "format=junit", "--force-color")
    assert junit.code == 1, junit
    red = {
        (case.classname.partition(": ")[2], case.name): type(case.result[0]).__name__
        for suite in JUnitXml.fromstring(junit.stdout.encode())
        for case in suite
        if case.result
    }
    assert red == {
        ("verdict", "verdict"): "Failure",
        ("optional", "web1"): "Skipped",
        ("rollout", "(step)"): "Failure",
        ("rollout > app", "(step)"): "Failure",
        ("rollout > app", "web2"): "Failure",
        ("smoke", "(step)"): "Skipped",
    }

    highstate = shop.run("salt-run", "reconcile.lookup_jid", jid, "--out=highstate")
    assert highstate.code == 1, highstate
    assert "ID: rollout" in highstate.stdout
    assert "Summary for web2" in highstate.stdout
    assert not FORBIDDEN & set(highstate.stdout)


def test_each_call_of_a_compound_command_is_told_raw_and_effective(shop):
    job = shop.job("web2", ["cmd.run", "cmd.run_all"], ["report-sales"], ["install-shop web2"])
    text = shop.run("salt-run", "reconcile.lookup_jid", job.jid).stdout
    assert "Root cause\n  failed on web2 in call cmd.run_all\n" in text
    assert "    | E: no libpq5\n" in text
    assert "failed (retcode 3) -> warning on web2 in call cmd.run\n" in text


def test_a_bad_report_path_stops_the_job_before_it_is_sent(lab):
    mark = lab.root / "views-ran"
    done = lab.run("salt-run", "reconcile.run", "web1", "file.touch", mark, "report=missing/run.xml")
    assert done.code == 64, done
    assert done.stdout.startswith("Error: report: ")
    assert not mark.exists()


def test_the_engine_writes_its_metrics(make_lab, tmp_path):
    path = tmp_path / "salt.prom"
    lab = make_lab(engine={"metrics_file": str(path), "refresh_seconds": 1}, minions=())
    lab.salt_run("test.raw_arg", "x")
    wait_until(lambda: path.exists() and 'verdicts_total{status="ok"} 1.0' in path.read_text(), "the verdict's count")
    assert path.stat().st_mode & 0o777 == 0o644
