"""`fleet`, `history`, `problems`, `ack` and `policies`, from the returns to the events."""

import random
import shutil
from dataclasses import replace

import msgspec
import pytest

from saltext.reconcile.commands.arguments import read_expiry
from saltext.reconcile.commands.fleet.history import rebuild
from saltext.reconcile.commands.policies.in_force import policies
from saltext.reconcile.history import latest, tables
from saltext.reconcile.history.causes import problem_id
from saltext.reconcile.ledger import entries, retention, rollouts
from saltext.reconcile.ledger.records import RELAYED
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.rollout import Fact, Kind, Pace, Plan
from saltext.reconcile.storage.recorder import Recorder
from tests.released.stored import FIXTURES, jids
from tests.unit.fleets import DAY, HOUR, RENDER_ERROR, Site, changed, compound, failed, highstate, passed
from tests.unit.recorded_jobs import Records
from tests.unit.verdict_builders import command, command_state, job, policy, run, state

pytestmark = pytest.mark.once
GOOD, BAD, CHANGED = highstate(passed()), highstate(failed()), highstate(changed())
DRIFT = highstate(state("nginx", None, {"diff": "+x"}), args=["test=True"])
BUSY = job("state.apply", ['The function "state.apply" is running as PID 1 and was started at x with jid 1'], 1)


@pytest.fixture
def make_site(tmp_path, monkeypatch):
    made = []

    def make(*, started=True, **options):
        made.append(Site(tmp_path, monkeypatch, **{"stale_after": "9d", **options}))
        if started:
            made[0].tick()
        return made[0]

    yield make
    made[0].close()


@pytest.fixture
def site(make_site):
    return make_site(keys=["web1"])


@pytest.fixture(params=["sqlite", "postgres"])
def anywhere(request, make_site):
    options = {"ledger": request.getfixturevalue("postgres").new_database()} if request.param == "postgres" else {}
    return lambda **more: make_site(**options, **more)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        (GOOD, "ok"),
        (replace(GOOD, fun="state.highstate", args=["saltenv=prod"]), "ok"),
        (RENDER_ERROR, "failed"),
        ("lost", "lost"),
        (replace(GOOD, fun="state.highstate", args=[True]), "changed"),
        (replace(GOOD, fun="state.highstate", args=["False"]), "ok"),
        *((each, "changed") for each in ("offline", "busy", "running", BUSY, DRIFT, command())),
        *((replace(BAD, args=[arg]), "changed") for arg in ("web", "mods=web", "exclude=web", "whitelist=web")),
    ],
)
def test_only_a_real_highstate_replaces_the_last(site, later, status):
    first = site.record("web1", CHANGED)
    site.record("web1", later)
    for step in (lambda: None, site.store, site.tick):  # It is the same wherever the verdicts are on their way.
        step()
        row = site.fleet().minions["web1"]
        assert (row.status, row.jid == first, row.drift) == (status, status == "changed", later is DRIFT)


def test_the_fleet_counts_each_key_once_and_exits_by_the_worst(make_site):
    site = make_site(keys=["dead", "new", "web1", "web2"])
    site.record("dead", GOOD)
    site.record("deleted", BAD)
    site.record("web2", GOOD, after=10 * DAY)
    passed_at = site.now
    site.runs(BAD, BAD, minion="web2")
    site.runs(GOOD)
    site.runs(DRIFT, minion="dead")
    whole = site.fleet()
    assert (whole.retcode, whole.summary) == (1, {"ok": 1, "failed": 1, "stale": 2})
    assert (whole.minions["dead"].status, whole.minions["new"].status) == ("ok", None)
    web2 = whole.minions["web2"]
    assert (web2.last_pass, web2.failing_since) == (timestamp(passed_at), timestamp(passed_at + HOUR))
    assert web2.problems == [each.id for each in site.open()]
    only = site.fleet(statuses=("stale",))
    assert (list(only.minions), only.retcode, only.summary) == (["dead", "new"], 1, whole.summary)
    for code, question in [
        (3, {"budget": {"failed": 1}}),
        (1, {"budget": {"missing": 2}}),
        (0, {"budget": {"failed": 1, "missing": "50%"}}),
        (1, {"budget": {"failed": 4, "missing": 4}, "fail_on": ("drift",)}),
        (0, {"tgt": "dead", "max_age": 20 * DAY}),
    ]:
        assert site.fleet(**question).retcode == code, question
    with pytest.raises(CommandError, match="No minion matches") as error:
        site.fleet("db*")
    assert error.value.retcode == 2


def test_other_functions_are_told_apart_by_their_arguments(site):
    site.runs(replace(BAD, args=["app"]), replace(GOOD, args=["db"]), job("pkg.upgrade", "E: broken", 1))
    asked = [("state.sls", "app"), ("state.apply", "db"), ("pkg.upgrade",), ("pkg.upgrade", "x"), ("state.apply",)]
    found = [site.fleet(fun=fun, args=tuple(args)).minions["web1"].status for fun, *args in asked]
    assert found == ["failed", "ok", "failed", None, None]


def test_a_minion_below_a_syndic_has_a_row_and_a_stray_return_counts_for_nothing(site):
    site.record("below", BAD, phase=RELAYED)
    site.record("web1", GOOD, targets=["web2"])
    site.tick()
    assert {name: row.status for name, row in site.fleet().minions.items()} == {"below": "failed", "web1": None}
    assert list(site.fleet("web*").minions) == ["web1"]


def test_a_starting_engine_replaces_the_trigger_of_an_earlier_release(anywhere, monkeypatch):
    with monkeypatch.context() as patch:
        old = tables._WANTED.replace("%,state.%", ",state.%")
        for name in ("_SQLITE_TRIGGERS", "_POSTGRES_TRIGGERS"):
            patch.setattr(tables, name, [sql.replace(tables._WANTED, old) for sql in getattr(tables, name)])
        patch.setattr(tables, "renew_triggers", lambda _: None)
        site = anywhere()
        assert site.runs(compound(BAD)) == []
    site.tick()
    assert site.runs(compound(BAD)) == ["opened"]


def test_one_cause_on_many_minions_is_opened_fixed_and_regressed_once(anywhere):
    site = anywhere(keys=[f"web{number}.example.com" for number in range(6)])

    def everywhere(broken, minions):
        for number, minion in enumerate(minions):
            said = f"apt[{7100 + number}]: {minion[:4]} at 10:0{number}:00 cannot read /tmp/tmpab{number}cdefg/x"
            site.record(minion, highstate(failed(comment=said) if broken else passed()), after=1)
        return site.tick()

    assert [everywhere(True, site.keys) for _ in range(3)] == [["opened"], [], []]
    ((problem,), (_, event)) = site.open(), site.events[0]
    assert (problem.phase, problem.minions, problem.first_minion) == ("new", site.keys, site.keys[0])
    assert (event["id"], event["state_id"], event["minion_count"]) == (problem.id, "nginx", 6)
    assert everywhere(False, site.keys[1:]) == []
    assert site.open()[0].minions == site.keys[:1]
    assert everywhere(False, site.keys) == ["fixed"]
    assert (site.problems().retcode, site.problems().problems[0].phase) == (0, "fixed")
    assert everywhere(True, site.keys[:2]) == ["regressed"]
    assert [(each.id, each.phase, each.minions) for each in site.open()] == [(problem.id, "regressed", site.keys[:2])]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("exit code 1", "exit code 100"),
        ("No space left on device", "Permission denied"),
        ("nginx 1.24.0 not found", "nginx 1.26.0 not found"),
        ("port 80 is in use", "port 443 is in use"),
        ("/etc/a is missing", "/etc/b is missing"),
    ],
)
def test_two_causes_in_one_state_are_two_problems(one, other):
    assert problem_id("failing", "web1", "site", "nginx", one) != problem_id("failing", "web1", "site", "nginx", other)


@pytest.mark.parametrize("size", [3, 80])
@pytest.mark.parametrize(
    ("later", "fixes"),
    [
        (lambda size: highstate(passed(), size=size), True),
        (lambda size: highstate(changed(), size=size), True),
        (lambda size: highstate(size=size), True),
        (lambda size: run(passed(), args=["site"]), True),
        (lambda size: highstate(size=size, args=["other"]), False),
        (lambda size: highstate(size=size, args=["exclude=site"]), False),
        (lambda size: highstate(passed(), size=size, args=["test=True"]), False),
        (lambda size: highstate(failed(comment="One or more requisite failed: site.x"), size=size), False),
        (lambda size: highstate(passed(__state_ran__=False), size=size), False),
        (lambda size: run(passed("first"), failed("failhard")), False),
        (lambda size: run(changed("terse")), False),
        (lambda size: run(failed("states", function="no.None")), False),
        (lambda size: RENDER_ERROR, False),
        (lambda size: "lost", False),
    ],
)
def test_only_evidence_fixes_a_problem(site, later, fixes, size):
    site.runs(highstate(failed(), size=size), later(size))
    assert ("nginx" not in [each.state_id for each in site.open()]) == fixes


def test_a_render_error_is_a_problem_of_the_whole_run(site):
    assert site.runs(RENDER_ERROR, RENDER_ERROR) == ["opened"]
    assert [(each.state_id, "'port' is undefined" in each.reason) for each in site.open()] == [(None, True)]
    assert site.runs(replace(GOOD, args=["other"])) == []
    assert site.runs(GOOD) == ["fixed"]


def test_a_lost_highstate_is_a_problem_until_one_returns(site):
    assert site.runs(GOOD, "lost", "lost") == ["opened"]
    assert (site.problems().retcode, [(each.state_id, each.reason) for each in site.open()]) == (
        1,
        [(None, "It is lost.")],
    )
    assert site.runs("offline", replace(GOOD, args=["other"])) == []
    assert site.runs(GOOD) == ["fixed"]


def test_a_late_return_fixes_the_problem_of_its_lost_highstate(site):
    jid = site.record("web1", "lost")
    assert site.tick() == ["opened"]
    site.now += 60
    Recorder.of(site.config).record(MasterJudge.of(site.config).judge_return(jid, replace(GOOD, minion="web1")).record)
    assert site.tick() == ["fixed"]


def test_a_forgiven_state_is_no_failure_and_its_policy_is_listed(make_site):
    waiver = policy({"id": "report"}, owner="ann", ticket="OPS-1", expires="2027-01-24")
    budgets = {"spot": {"match": {"fun": "*"}, "missing": 1, "reason": "Spot.", "owner": "bo"}}
    site = make_site(keys=["web1", "web2"], reconcile={"policies": {"empty": waiver}, "budgets": budgets})
    policy_store(site.config).offer("web2", {"reconcile": {"policies": {"own": policy(), "empty": waiver}}})
    assert site.runs(highstate(command_state()), highstate(command_state())) == []
    listed = [(e.name, e.source, e.minions, e.owner, e.hits, e.days_left) for e in policies(site.config).policies]
    assert listed == [
        ("empty", "master", [], "ann", 2, 9),
        ("own", "minion", ["web2"], None, 0, None),
        ("spot", "master", [], "bo", 0, None),
    ]
    assert [site.runs(GOOD, after=DAY) for _ in range(3)] == [[], ["expiring"], []]
    assert (site.events[0][1]["ticket"], site.events[0][1]["days_left"]) == ("OPS-1", 7)


@pytest.mark.parametrize(
    ("outcomes", "kinds"),
    [
        ("pfp", set()),
        ("pfpf", {"flaky", "failing"}),
        ("fpfp", {"flaky"}),
        ("fpfp" + "p" * 7, set()),
        ("cccc", set()),
        ("ccccc", {"always_changing"}),
        ("cccccp", set()),
        ("pppss", {"slower"}),
        ("ppps", set()),
        ("sssss", set()),
        ("pppmm", set()),
        ("pppssp", set()),
        ("ppp" + "s" * 12, {"slower"}),
    ],
)
def test_the_kinds_of_problem(site, outcomes, kinds):
    states = {"p": passed(), "f": failed(), "c": changed(), "s": passed(duration=9e3), "m": passed(duration=900.0)}
    site.runs(*(highstate(states[each]) for each in outcomes))
    answer = site.problems()
    assert {each.kind for each in answer.problems if each.phase != "fixed"} == kinds
    assert answer.retcode == site.fleet().retcode == ("failing" in kinds)


def test_a_stale_minion_is_silent_until_it_runs_or_its_key_goes(anywhere):
    site = anywhere(keys=["new", "web1"], stale_after="1d")
    assert site.runs(GOOD) == []
    assert [each.minions for each in site.open("silent")] == [["new"]]
    assert site.runs(DRIFT, after=DAY + 1) == ["opened", "opened"]
    assert site.tick() == []
    assert site.runs(BAD) == ["fixed", "opened"]
    site.keys = ["new"]
    assert [each.minions for each in site.problems().problems] == [["new"]]
    assert site.tick() == ["fixed"]


def test_an_ack_covers_the_minions_of_its_moment_until_it_ends_or_the_problem_regresses(anywhere):
    site = anywhere()
    site.runs(GOOD, minion="web2")
    site.runs(BAD)
    (problem,) = site.open()
    assert site.ack(problem.id).problem.ack.by == "ann"
    assert (site.problems().retcode, site.fleet().retcode) == (0, 1)
    site.runs(BAD, minion="web2")
    assert (site.problems().retcode, site.open()[0].ack.uncovered, site.problems(tgt="web1").retcode) == (
        1,
        ["web2"],
        0,
    )
    site.ack(problem.id)
    site.now += DAY + 1
    assert (site.problems().retcode, site.open()[0].ack, site.open()[0].phase) == (1, None, "ongoing")
    site.ack(problem.id)
    assert site.runs(GOOD) + site.runs(GOOD, minion="web2") == []
    with pytest.raises(CommandError, match="is fixed already"):
        site.ack(problem.id)
    assert site.runs(BAD) == ["regressed"]
    assert site.open()[0].ack is None
    site.ack(problem.id)
    assert site.ack(problem.id, 0, None).problem.ack is site.open()[0].ack is None
    with pytest.raises(CommandError, match=f"Did you mean '{problem.id}'") as error:
        site.ack(problem.id[:-1])
    assert error.value.retcode == 2
    with pytest.raises(CommandError, match="reason: it is missing"):
        site.ack(problem.id, reason=" ")


def test_an_expiry_is_a_length_or_a_day_that_is_to_come(site):
    assert read_expiry("7d") == site.now + 7 * DAY
    assert timestamp(read_expiry(20270131)) == timestamp(read_expiry("2027-01-31")) == "2027-01-31T23:59:59.000+00:00"
    for wrong in ("soon", "2027-02-30", "2020-01-01", "99999999d", True, None):
        with pytest.raises(CommandError, match="expires: "):
            read_expiry(wrong)


def test_history_lists_what_changed_or_failed_and_keeps_no_secret(anywhere):
    site = anywhere()
    skipped = failed("service", "One or more requisite failed: site.nginx")
    site.runs(CHANGED, GOOD, DRIFT)
    middle = site.now
    site.runs(highstate(failed(comment="mysql -pHUNTER2 failed"), skipped), minion="web2")
    site.record("web1", RENDER_ERROR)

    def found(**wanted):
        return [(each.minion, each.id, each.status) for each in site.history(**wanted).results]

    whole, service, nginx, change = every = [
        ("web1", None, "failed"),
        ("web2", "service", "failed"),
        ("web2", "nginx", "failed"),
        ("web1", "nginx", "changed"),
    ]
    assert found() == found(minion="web?") == every
    assert (found(minion="web1"), found(id="ngi*"), found(sls="other")) == ([whole, change], [nginx, change], [])
    assert found(until=middle) == found(statuses=("changed",)) == [change]
    assert found(since=middle, sls="site") == [service, nginx]
    assert (found(limit=1), site.history(limit=3).truncated, site.history(limit=4).truncated) == ([whole], True, False)
    kept = repr((site.history(), site.problems(), site.fleet(), site.events))
    assert "mysql -p<redacted>" in kept
    assert "HUNTER2" not in kept


def test_the_fleet_is_right_at_once_on_a_released_ledger(anywhere, monkeypatch):
    monkeypatch.setattr(latest, "_PAGES", 1)
    site = anywhere(keys=["new", "web1", "web2"], started=False)
    for minion, rets in {"web2": [BAD, GOOD], "web1": [GOOD, BAD, BAD, DRIFT, "offline"]}.items():
        for ret in rets:
            site.record(minion, ret, as_released=True)
    site.store()
    before = site.fleet()
    assert before.summary == {"ok": 1, "failed": 1, "stale": 1}
    assert site.problems().retcode == 5
    assert site.tick() == []
    after = site.fleet()
    assert {m: msgspec.structs.replace(row, problems=[]) for m, row in after.minions.items()} == before.minions
    assert [(each.sls, each.state_id, each.minions) for each in site.open()] == [("site", "nginx", ["web1"])]
    assert site.runs(BAD, GOOD) == ["fixed"]


def test_a_clock_that_is_set_back_hides_no_run(site):
    site.runs(GOOD)
    assert site.runs(BAD, after=-HOUR) == ["opened"]
    assert site.fleet().summary == {"failed": 1}


def test_pruning_keeps_each_minion_s_last_result(make_site):
    site = make_site(stale_after="99d")
    site.record("web2", CHANGED)
    last = site.record("web2", BAD)
    site.record("web1", CHANGED, after=40 * DAY)
    site.tick()
    list(retention.prune(site.ledger, site.now - 30 * DAY, tables.spared_jobs(site.ledger)))
    assert site.ledger.run("SELECT jid FROM reconcile_verdicts WHERE minion = 'web2'") == [(last,)]
    site.runs(CHANGED)
    assert site.fleet().minions["web2"].jid == last
    assert [each.minions for each in site.open()] == [["web2"]]
    assert [each.status for each in site.history(minion="web2").results] == ["failed"]


@pytest.mark.parametrize("seed", range(3))
def test_the_answers_do_not_depend_on_when_the_engine_works_and_survive_a_rebuild(make_site, seed):
    site, dice = make_site(), random.Random(seed)
    other = highstate(failed(comment="Permission denied"), changed("motd"))

    def answers():
        found = site.problems(since=1).problems
        return site.fleet().minions, [each for each in found if each.kind != "silent"], site.history(limit=999).results

    for _ in range(8):
        for _ in range(8):
            site.record(dice.choice(site.keys), dice.choice([GOOD, BAD, CHANGED, other, RENDER_ERROR, DRIFT, "lost"]))
            dice.choice([site.store, site.tick, lambda: None, lambda: None])()
        unfolded = answers()
        site.tick()
        assert answers() == unfolded
    for problem in unfolded[1]:
        names = [tag.rpartition("/")[2] for tag, data in site.events if data["id"] == problem.id]
        assert names == (["opened"] + ["fixed", "regressed"] * len(names))[: len(names)]
        assert (names[-1] == "fixed") == (problem.phase == "fixed")
    site.now += 1
    rebuild(site.config)
    assert site.tick() == []
    assert answers() == unfolded


def test_a_run_that_a_wrong_clock_dated_far_ahead_keeps_no_minion_fresh(site):
    site.runs(GOOD, after=60 * DAY)
    site.now -= 60 * DAY
    assert (site.tick(), site.fleet().summary) == (["opened"], {"stale": 1})
    assert (site.runs(GOOD), site.fleet().summary) == (["fixed"], {"ok": 1})


def test_a_highstate_takes_no_sls(site):
    with pytest.raises(CommandError, match=r"fun=state\.apply args=app"):
        site.fleet(args=("app",))


def as_rollout(site, jid, *facts, **pace):
    plan = rollouts.plan_note(jid, Plan(Pace(**pace), site.now, [site.keys]))
    Recorder.of(site.config).record(plan, *(rollouts.fact_note(jid, *each) for each in enumerate(facts)))


@pytest.mark.parametrize("retried", [False, True])
def test_a_failed_check_of_a_rollout_fails_the_minion_until_its_next_run(site, retried):
    first = site.record("web1", BUSY if retried else GOOD)
    if retried:
        Recorder.of(site.config).record(entries.note(site.record("web1", GOOD), rollouts.PART_OF, "", first))
    as_rollout(site, first, Fact(Kind.CHECK_FAILED, site.now, ("web1",), reason="It is down."), check="http.query")
    for step in (lambda: None, site.store, site.tick):
        step()
        row = site.fleet().minions["web1"]
        assert (site.fleet().retcode, row.status, row.reason, row.last_pass) == (1, "failed", "It is down.", None)
    site.runs(GOOD)
    assert site.fleet().retcode == 0


@pytest.mark.parametrize("shed", [False, True])
def test_a_rollout_that_may_still_catch_up_is_neither_pruned_nor_shed(site, shed):
    waiting, retry, ended, abandoned = (site.record("web1", GOOD) for _ in range(4))
    as_rollout(site, waiting, Fact(Kind.SETTLED, site.now), catch_up=7 * DAY)
    as_rollout(site, ended, Fact(Kind.ENDED, site.now), catch_up=7 * DAY)
    as_rollout(site, abandoned, catch_up=HOUR)
    Recorder.of(site.config).record(entries.note(retry, rollouts.PART_OF, "", waiting))
    last = site.record("web1", GOOD, after=3 * DAY)
    site.store()
    list(retention.shed(site.ledger, 1, site.now) if shed else retention.prune(site.ledger, site.now - DAY))
    assert {jid for (jid,) in site.ledger.run("SELECT jid FROM reconcile_jobs")} == {waiting, retry, last}


@pytest.mark.parametrize(
    "said",
    [
        "--- \n+++ \n@@ -1 +1 @@\n-password = two HUNTER2\n+requirepass HUNTER2\n+x",
        "Rendering SLS 'base:db' failed: line 3\n\n---\n    - password: |\n        HUNTER2\n    - host: {{ x }}\n---",
        "Bad directive in\nrequirepass HUNTER2",
        "\x1b[31mpassword\x1b[0m: HUNTER2",
        *(f"{'x' * length} https://ann:HUNTER2{'a' * 60}@host/" for length in (70, 262)),
    ],
)
def test_a_secret_is_redacted_before_its_text_is_cut_or_put_on_one_line(site, said):
    site.runs(job("state.apply", [said], 1), job("pkg.install", f"ERROR: {said}", 1))
    site.runs(highstate(failed(comment=said)), job("cmd.run", said, 1), job("x.y", {"result": False, "comment": said}))
    if "\n" not in said:
        site.runs(highstate(failed(said)))
    kept = repr((site.ledger.run("SELECT reason FROM reconcile_verdicts"), site.history(), site.events))
    assert "<redacted>" in kept
    assert "HUNTER2" not in kept


def test_the_fleet_is_right_at_once_on_the_files_of_the_release(make_site, tmp_path):
    shutil.copytree(FIXTURES / "master", Records(tmp_path, {}).config.folder, dirs_exist_ok=True)
    site = make_site(keys=["old1", "web1"], started=False, stale_after="999d")
    names = {jid: name for name, jid in jids("sqlite").items()}
    for step in (lambda: None, site.ledger.upgrade, site.store, site.tick):
        step()
        asked = [("old1", ()), ("web1", ("chain",)), ("web1", ("firmware",)), ("web1", ("change",))]
        rows = [site.fleet(fun="state.apply", args=args).minions[minion] for minion, args in asked]
        assert [(row.status, names.get(row.jid)) for row in rows] == [
            ("changed", "mark of an old minion"),
            ("failed", "skipped work and minion side"),
            ("changed", "in the journal: state run"),
            (None, None),
        ]
    assert ([each.state_id for each in site.open()], site.events) == (["flash"], [])
