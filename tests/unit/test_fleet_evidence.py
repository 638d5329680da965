"""Which runs may turn `fleet` and `problems` green: not those of another environment, or of an earlier host."""

import contextlib
import os
from dataclasses import replace

import pytest

from saltext.reconcile.commands.fleet.history import rebuild
from saltext.reconcile.engine.fleet_page import FleetPage
from saltext.reconcile.ledger.records import DRY_RUN
from saltext.reconcile.master import dry_highstates, gaps
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.gaps import Gap
from tests.unit.fleets import DAY, RENDER_ERROR, Site, changed, compound, failed, highstate, passed, shown
from tests.unit.verdict_builders import run, state

pytestmark = pytest.mark.once
GOOD, BAD = highstate(passed()), highstate(failed())


@pytest.fixture
def site(tmp_path, monkeypatch):
    made = Site(tmp_path, monkeypatch, ["web1"], stale_after="9d")
    made.config.opts["pki_dir"] = str(tmp_path / "pki")
    made.tick()
    yield made
    made.close()


def codes(site):
    return site.fleet().retcode, site.problems().retcode


def given(ret, words):
    return replace(ret, args=words.split())


@pytest.mark.parametrize("size", [3, 80])
@pytest.mark.parametrize(
    ("first", "later", "if_it_passes", "if_it_is_absent"),
    [
        ("", "saltenv=dev", (1, 1), (1, 1)),
        ("", "pillarenv=dev", (1, 1), (1, 1)),
        ("", "pillar={skip:1}", (1, 1), (1, 1)),
        ("", "localconfig=/etc/other", (1, 1), (1, 1)),
        ("", "cache=True", (1, 1), (1, 1)),
        ("", "force=True", (1, 1), (1, 1)),
        ("", "mock=True", (1, 1), (1, 1)),
        ("", "site saltenv=dev", (1, 1), (1, 1)),
        ("", "saltenv=base", (0, 0), (1, 1)),
        ("", "queue=True saltenv=None", (0, 0), (0, 0)),
        ("saltenv=prod", "saltenv=dev", (1, 1), (1, 1)),
        ("saltenv=prod", "saltenv=base", (0, 0), (1, 1)),
        ("saltenv=prod", "saltenv=prod", (0, 0), (0, 0)),
        ("saltenv=dev", "", (0, 0), (0, 1)),
        ("pillar={v:1}", "pillar={v:2}", (0, 0), (0, 0)),
        ("pillar={v:1}", "", (0, 0), (0, 0)),
    ],
)
@pytest.mark.parametrize("present", [True, False])
def test_a_run_speaks_only_for_its_environment(site, first, later, if_it_passes, if_it_is_absent, present, size):
    site.runs(given(highstate(failed(), size=size), first))
    site.runs(given(highstate(*[passed()] * present, size=size), later))
    assert codes(site) == (if_it_passes if present else if_it_is_absent)
    site.runs(given(highstate(passed(), size=size), first))
    assert codes(site) == (0, 0)


@pytest.mark.parametrize("broken", [BAD, RENDER_ERROR, run(failed("states", function="no.None"))])
def test_a_failure_in_two_environments_is_mended_in_each(site, broken):
    site.runs(broken, given(broken, "saltenv=dev"), given(GOOD, "saltenv=dev"))
    assert codes(site) == (1, 1)
    assert "An earlier failure has not been tried again." in shown(site.fleet())
    assert site.runs(given(broken, "saltenv=typo"), GOOD) == ["fixed"]
    assert codes(site) == (0, 0)


def test_the_fleet_can_be_asked_about_one_environment(site):
    site.runs(given(BAD, "saltenv=dev"), given(GOOD, "saltenv=prod pillar={v:1}"), GOOD)
    found = [site.fleet(args=(f"saltenv={name}",)).minions["web1"].status for name in ("dev", "prod", "qa")]
    assert found == ["failed", "ok", None]


def test_a_problem_that_no_run_will_mend_is_closed_by_hand(site):
    site.runs(given(BAD, "saltenv=v1"), given(GOOD, "saltenv=v2"))
    (problem,) = site.open()
    assert shown(site.ack(problem.id, None, "v1 is gone.")).startswith("FIXED")
    assert (codes(site), site.tick(), codes(site)) == ((0, 0), ["fixed"], (0, 0))
    site.now += 1
    rebuild(site.config)
    assert site.fleet().retcode == 5
    assert (site.tick(), codes(site)) == ([], (0, 0))
    assert (site.runs(BAD), site.tick(), codes(site)) == (["regressed"], [], (1, 1))
    site.now += 10 * DAY
    with pytest.raises(CommandError, match="only a highstate ends a silence"):
        site.ack(site.open("silent")[0].id, None)


def put_key(site, folder, text):
    path = f"{site.config.opts['pki_dir']}/{folder}/web1"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
    site.now += 1
    os.utime(path, (site.now, site.now))


@pytest.mark.parametrize("engine_saw_the_old_key", [True, False])
@pytest.mark.parametrize(("folder", "says"), [("minions", "Its key was replaced"), ("minions_denied", "Salt denied")])
def test_a_run_under_an_earlier_key_does_not_count(site, folder, says, engine_saw_the_old_key):
    put_key(site, "minions", "old")
    site.record("web1", GOOD)
    if engine_saw_the_old_key:
        site.tick()
    put_key(site, folder, "new")
    for step in (lambda: None, site.tick):
        step()
        assert (codes(site), site.fleet().minions["web1"].status) == ((3, 1), None)
        assert says in shown(site.fleet())
        assert says in shown(site.problems())
        assert (site.gate().passed, says in site.gate().comment) == (False, True)
    site.runs(GOOD)
    assert (codes(site), site.gate().passed) == ((0, 0), True)


def test_a_key_that_is_restored_from_a_backup_is_the_same_key(site):
    put_key(site, "minions", "old\n")
    site.runs(GOOD)
    put_key(site, "minions", "old")
    assert (codes(site), site.gate().passed) == ((0, 0), True)


CONFIG, SERVICE = changed("config"), {"function": "service.running"}
SKIPPED = passed("reload", function="cmd.run", __state_ran__=False)
HANDLERS = {
    "watch": (failed("nginx", **SERVICE), [passed("nginx", **SERVICE)], changed("nginx", **SERVICE)),
    "slow watch": (failed("nginx", **SERVICE), [passed("nginx", duration=5e3, **SERVICE)], changed("nginx", **SERVICE)),
    "listen": (
        failed("listener_nginx", function="service.mod_watch"),
        [passed("nginx", **SERVICE)],
        changed("listener_nginx", function="service.mod_watch"),
    ),
    "onchanges": (failed("reload", function="cmd.run"), [SKIPPED], changed("reload", function="cmd.run")),
}


def with_sls(tmp_path, watches):
    watch = "[watch: [file: config]]" if watches else "[]"
    (tmp_path / "top.sls").write_text("base: {'*': [site]}")
    quiet = "".join(f"quiet{number}: file.managed\n" for number in range(3))
    (tmp_path / "site.sls").write_text(f"config: file.managed\nnginx: {{service.running: {watch}}}\n{quiet}")


@pytest.mark.parametrize("size", [3, 80])
@pytest.mark.parametrize("kind", HANDLERS)
def test_a_handler_that_failed_is_mended_only_by_running(site, tmp_path, kind, size):
    with_sls(tmp_path, watches=True)
    failure, skipped, mended = HANDLERS[kind]
    site.runs(highstate(CONFIG, failure, size=size))
    for more in ([], [passed("new")]):
        assert site.runs(highstate(passed("config"), *skipped, *more, size=size)) == []
        assert (codes(site), site.fleet().minions["web1"].last_pass) == ((1, 1), None)
    assert "fixed=True" in shown(site.fleet())
    assert (site.runs(highstate(CONFIG, mended, size=size)), codes(site)) == (["fixed"], (0, 0))


@pytest.mark.parametrize(
    ("watches", "before", "later"),
    [
        (False, CONFIG, [passed("nginx", **SERVICE)]),
        (True, passed("config"), [passed("nginx", **SERVICE)]),
        (True, CONFIG, [passed("nginx", skip_watch=True, **SERVICE)]),
        (True, CONFIG, []),
    ],
    ids=["no watch", "nothing set it off", "its guard skips it", "it is gone"],
)
def test_other_failures_of_a_service_are_fixed_as_ever(site, tmp_path, watches, before, later):
    with_sls(tmp_path, watches)
    site.runs(highstate(before, failed("nginx", **SERVICE)))
    assert (site.runs(highstate(passed("config"), *later)), codes(site)) == (["fixed"], (0, 0))


@pytest.mark.parametrize(
    ("call", "key", "failing"),
    [("state.highstate:", "state.highstate", None), ("name: state.highstate", "ret", "nginx")],
)
def test_a_highstate_that_foreman_wraps_in_a_template_counts(site, call, key, failing):
    def wrapped(inner):
        changes = {key: inner.value} if failing or not inner.retcode else {}
        only = state("state.highstate", not inner.retcode, changes, "It ran.", "module.run")
        return run(only, fun="state.template_str", args=[f"state.highstate:\n  module.run:\n    - {call}\n"])

    site.runs(GOOD, wrapped(BAD))
    assert (codes(site), [each.state_id for each in site.open()]) == ((1, 1), [failing])
    assert (site.runs(wrapped(GOOD)), codes(site)) == (["fixed"], (0, 0))


def test_a_service_that_failed_in_foremans_highstate_stays_open_until_it_has_restarted(site):
    def wrapped(*states):
        inner = highstate(*states)
        only = state("state.highstate", not inner.retcode, {"ret": inner.value}, "It ran.", "module.run")
        return run(
            only, fun="state.template_str", args=["state.highstate:\n  module.run:\n    - name: state.highstate"]
        )

    service = {"function": "service.running"}
    site.runs(wrapped(changed("conf"), failed(**service)), wrapped(passed("conf"), passed(**service)))
    assert codes(site) == (1, 1)
    site.runs(wrapped(changed("conf"), changed(**service)))
    assert codes(site) == (0, 0)


def test_a_highstate_in_a_compound_command_counts(site):
    assert (site.runs(GOOD, compound(BAD)), codes(site)) == (["opened"], (1, 1))
    assert [each.state_id for each in site.open()] == ["nginx"]
    site.runs(compound(GOOD, "test=True"), compound(GOOD, "saltenv=dev"), compound(GOOD, "app"))
    rebuild(site.config)
    site.tick()
    assert codes(site) == (1, 1)
    assert (site.runs(compound(GOOD)), codes(site)) == (["fixed"], (0, 0))


@pytest.mark.parametrize(("ret", "dry"), [(GOOD, True), (BAD, True), (compound(GOOD), True), (RENDER_ERROR, False)])
def test_the_note_of_a_dry_highstate_does_not_hide_a_run_that_never_asked(site, ret, dry):
    """`state.test` leaves a note, and a highstate whose pillar has errors ends before it would replace that."""
    dry_highstates.note_options(site.config, ret.minion, {"test": True})
    record = MasterJudge.of(site.config).judge_return("1", ret).record
    assert bool(dry_highstates.with_flag(site.config, ret, record).row.flags & DRY_RUN) == dry


def test_the_live_page_keeps_its_mode_and_never_outlives_its_answer(tmp_path, monkeypatch):
    path = tmp_path / "www/fleet.html"
    with contextlib.closing(Site(tmp_path, monkeypatch, ["web1"], fleet_page=str(path))) as site:
        site.runs(GOOD)
        FleetPage(site.config).tick()
        assert "cannot be written" in HealthFile.of(site.config).faults()["fleet page"]["message"]
        path.parent.mkdir()
        FleetPage(site.config).tick()
        assert ("Fleet passing" in path.read_text(), path.stat().st_mode & 0o777) == (True, 0o640)
        assert "fleet page" not in HealthFile.of(site.config).faults()
        path.chmod(0o644)
        site.keys = []
        FleetPage(site.config).tick()
        assert ("No minion matches" in path.read_text(), path.stat().st_mode & 0o777) == (True, 0o644)


def test_the_gate_does_not_go_by_a_job_from_before_the_engine_was_off(site):
    site.runs(GOOD)
    site.now += 60
    gaps.add(site.config, Gap.of_clock(site.now + 7200, site.now))
    assert site.gate().passed
    gaps.note_run_without_engine(site.config)
    assert (site.gate().passed, "may have gone unseen" in site.gate().comment) == (False, True)
    assert "web1 may have run again unseen" in shown(site.fleet())
    site.runs(GOOD)
    assert (site.gate().passed, "unseen" in shown(site.fleet())) == (True, False)
