"""`during`, `match.target` and `when.restarted_within`, in the evaluator and in the tools."""

import datetime
import random
import zoneinfo

import pytest
import salt.cache
import salt.loader

from saltext.reconcile.commands.policies.explain import explain
from saltext.reconcile.commands.policies.replay import replay
from saltext.reconcile.judge.budgets import allow
from saltext.reconcile.master import compound_targets
from saltext.reconcile.master.compound_targets import MinionData, includes
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.minion.terms import terms_for
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy import language, windows
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.policy.result import Result
from tests.unit.test_policy_tools import Master

FORGIVE = {"match": {"command": "sync"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}


def forgiving(target=None, **more):
    return {**FORGIVE, "match": {**FORGIVE["match"], **({"target": target} if target else {})}, **more}


def returned(minion, code=3):
    return Return(minion, "cmd.run_all", ["sync"], {"retcode": code, "stdout": "x", "stderr": ""}, code)


def read(policy):
    return language.validate({"policies": {"p": policy}})["policies"]["p"]


@pytest.mark.parametrize(
    ("window", "inside", "outside"),
    [
        ("Sat 02:00-04:00", ["01-09T02:00", "01-09T03:59:59"], ["01-09T01:59:59", "01-09T04:00", "01-10T03:00"]),
        ("Sat 22:00-02:00", ["01-09T22:00", "01-10T01:59"], ["01-09T01:00", "01-10T02:00", "01-10T23:00"]),
        ("Sun 23:00-00:00", ["01-10T23:59"], ["01-11T00:00", "01-10T00:00"]),
        ("Fri-Mon 00:00-24:00", ["01-08T00:00", "01-11T23:59"], ["01-07T23:59", "01-12T00:00"]),
        ("2027-01-09 23:00-01:00", ["01-10T00:30"], ["01-09T00:30", "01-16T23:30"]),
        ("Sat 00:30-01:00 Asia/Tokyo", ["01-08T15:45"], ["01-09T00:45"]),
        ("Sat 02:00-04:00 Europe/Berlin", ["01-09T01:00", "07-10T00:00"], ["01-09T00:59", "07-10T02:00"]),
        # The clocks go from 02:00 to 03:00 on 28 March, and from 03:00 back to 02:00 on 31 October.
        ("Sun 02:00-04:00 Europe/Berlin", ["03-28T01:00", "03-28T01:59"], ["03-28T00:59", "03-28T02:00"]),
        ("Sun 02:00-04:00 Europe/Berlin", ["10-31T00:00", "10-31T02:59"], ["10-30T23:59", "10-31T03:00"]),
        ("Sun 02:00-02:30 Europe/Berlin", ["10-31T00:15", "10-31T01:15"], ["10-31T00:45", "03-28T01:15"]),
        ("Sat 23:00-04:00 Europe/Berlin", ["03-27T22:00", "03-28T01:59"], ["03-27T21:59", "03-28T02:00"]),
        ("saturdays, Sun  2:00 \u2013 4:00\xa0utc", ["01-09T02:00", "01-10T03:00"], ["01-11T03:00"]),
    ],
)
def test_a_window_goes_by_the_clock_of_its_zone(window, inside, outside):
    (text,) = read(forgiving(during=window))["during"]
    moments = [datetime.datetime.fromisoformat(f"2027-{each}+00:00").timestamp() for each in inside + outside]
    assert list(map(windows.parse(text).contains, moments)) == [True] * len(inside) + [False] * len(outside)


def test_a_window_and_its_opposite_share_out_every_moment():
    chance = random.Random(1)
    for _ in range(300):
        one, other = (f"{minute // 60}:{minute % 60:02}" for minute in chance.sample(range(1440), 2))
        zone = chance.choice(["UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"])
        moment = chance.uniform(1.7e9, 1.9e9)
        pair = (windows.parse(f"{a}-{b} {zone}").contains(moment) for a, b in ((one, other), (other, one)))
        assert sum(pair) == 1


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (forgiving(during=["Sat", "Sun 02:00-04:00"]), "needs one range of times"),
        (forgiving(during="Sat 2am-4am"), "24-hour clock"),
        (forgiving(during="Sat 02:00-25:00"), "25:00 is not a time of day"),
        (forgiving(during="02:00-02:00"), "00:00-24:00"),
        (forgiving(during="Sa 02:00-04:00"), "'Sa' is not a day"),
        (forgiving(during="2027-02-30 02:00-04:00"), "day is out of range"),
        (forgiving(during="02:00-04:00 berlin"), "though Europe/Berlin is"),
        (forgiving(during="02:00-04:00 UTC+2"), "Name it by its city"),
        (forgiving(during="02:00-04:00 Europe"), "is not a time zone"),
        (forgiving("not (G@role:db or web*)"), "a space on each side"),
        (forgiving("G@role:db AND web*"), "small letters"),
        (forgiving("( web* or db* ) )"), "brackets must pair up"),
        (forgiving("web* and"), "between its terms"),
        (forgiving("not G@role"), "needs a key and a value"),
        (forgiving("not g@role:db"), "is none of G@"),
        (forgiving("not E@web[1"), "regular expression"),
        (forgiving("not S@10.0.0.1/8"), "host bits set"),
        ({**FORGIVE, "when": {"restarted_within": "2d"}}, "from 1s to 24h"),
        ({**FORGIVE, "when": {"restarted_within": "1m", "retcode": 1}}, "nothing else to test"),
        ({**FORGIVE, "when": {"restarted_within": "1m"}, "outcome": "failed"}, "only make a result pass"),
    ],
)
def test_a_wrong_value_is_refused_with_its_cause(policy, words):
    with pytest.raises(InvalidError, match=words):
        read(policy)


def test_targets_match_as_salts_own_matcher_does_and_unknown_data_decides_nothing_wrongly(tmp_path):
    terms = ["G@role:web", "G@role:d*", "P@role:(web|db)", "I@site:city:oslo", "J|@site|city|os.*", "S@10.0.0.0/8"]
    terms += ["S@10.1.2.3", "web*", "L@web1,db1", r"E@db\d", "G@missing:x", "N@front"]
    groups, chance = {"front": "G@role:web"}, random.Random(2)
    opts = {**Master(tmp_path).config.opts, "nodegroups": groups}
    match = salt.loader.matchers(opts)["compound_match.match"]

    def target(depth):
        if depth == 0:
            return chance.choice(terms)
        return chance.choice(["not {}", "( {} or {} )", "{} and {}", "{} or {}"]).format(
            f"( {target(depth - 1)} )", target(depth - 1)
        )

    for _ in range(200):
        minion, text = chance.choice(["web1", "db1", "x"]), target(chance.randrange(3))
        grains = {"role": chance.choice(["web", ["db"]]), "ipv4": [chance.choice(["10.1.2.3", "192.168.0.1"])]}
        pillar = {"site": {"city": chance.choice(["oslo", "rome"])}}
        salt_says = match(text, opts={**opts, "id": minion, "grains": grains, "pillar": pillar}, minion_id=minion)
        assert includes(text, minion, groups, MinionData(grains, pillar).holds) == salt_says, text
        assert includes(text, minion, groups, MinionData().holds) in (None, salt_says), text


@pytest.fixture
def master(tmp_path):
    """It has the data of lap1 and db1, in the layout of the Salt in use, and none of new1."""
    master = Master(tmp_path)
    master.config.opts["nodegroups"] = {"mobile": "G@role:laptop or phone*"}
    for minion, role in (("lap1", "laptop"), ("lap2", "laptop"), ("db1", "db")):
        set_role(master, minion, role)
    return master


def set_role(master, minion, role):
    cache = salt.cache.Cache(dict(master.config.opts))
    cache.store(f"minions/{minion}", "data", {"grains": {"role": role}, "pillar": {}})
    cache.store("grains", minion, {"role": role})
    cache.store("pillar", minion, {})


def passing(master, *minions):
    judge = MasterJudge.of(master.config)
    return [minion for minion in minions if judge.judge_return("1", returned(minion)).judgement.verdict.passed]


@pytest.mark.parametrize(
    ("target", "forgiven"),
    [
        ("G@role:laptop", ["lap1"]),
        ("not G@role:laptop", ["db1"]),
        ("not I@tier:gold", ["lap1", "db1"]),
        ("mobile", ["lap1"]),
        ("not N@mobile", ["db1"]),
        ("not N@nowhere", []),
        ("new* or G@role:db", ["db1", "new1"]),
        (["G@role:db", "G@role:laptop"], ["lap1", "db1"]),
    ],
)
def test_data_that_the_master_lacks_never_forgives(master, target, forgiven):
    master.put(policies={"p": forgiving(target)})
    assert passing(master, "lap1", "db1", "new1") == forgiven


def test_a_failing_policy_fails_a_minion_that_it_cannot_rule_out(master):
    master.put(policies={"p": {"match": {"target": "G@role:db"}, "when": {"output": "x"}, "outcome": "failed"}})
    judge = MasterJudge.of(master.config).judge_return
    verdicts = {minion: judge("1", returned(minion, 0)).judgement.verdict for minion in ("lap1", "db1", "new1", "boss")}
    assert [each.status for each in verdicts.values()] == ["ok", "failed", "failed", "ok"]
    assert "p could not be checked: the master lacks the grains" in verdicts["new1"].reason


def test_a_worker_never_asks_a_cache_on_another_host(master, monkeypatch):
    config, store, asked = master.config, policy_store(master.config), []
    master.put(policies={"p": forgiving("G@role:laptop")})
    config.opts["cache"] = "redis"
    monkeypatch.setattr(compound_targets, "_cached", lambda *a: asked.append(a[2]) or MinionData({"role": "laptop"}))
    assert (passing(master, "lap1", "lap2"), asked) == ([], [])
    compound_targets.note(config, store, "lap1", {"role": "laptop"}, {})
    compound_targets.note_from_cache(config, store, ["lap1", "lap2"], again=False)
    assert (passing(master, "lap1", "lap2"), asked) == (["lap1", "lap2"], ["lap2"])
    compound_targets.note(config, store, "lap1", {"role": "db"}, {})
    assert passing(master, "lap1", "lap2") == ["lap2"]


def test_a_minion_is_told_nothing_of_a_policy_for_other_minions_or_times(master):
    master.put(policies={"p": forgiving("G@role:laptop", during="Sat 02:00-04:00")})
    judge = MasterJudge.of(master.config)

    def told(minion, hour):
        occasion = judge.occasion(datetime.datetime(2027, 1, 9, hour, tzinfo=datetime.timezone.utc).timestamp())
        job = Result(minion, "state.apply", (), None, Verdict("ok"))
        return "sync" in terms_for(job, judge.rulebooks(minion, occasion)[0])["forgives"]

    assert [told("lap1", 3), told("db1", 3), told("lap1", 5)] == [True, False, False]


def budgets_of(master, minions, **budgets):
    from saltext.reconcile.ledger.records import JobInfo

    master.put(budgets={name: {"reason": "Spare.", **spec} for name, spec in budgets.items()})
    return JobInfo.unpack(MasterJudge.of(master.config).job_record("1", "test.ping", [], minions=minions).info).budgets


def test_a_budget_counts_the_minions_that_were_in_its_target_when_the_job_started(master):
    statuses = {"lap1": "ok", "lap2": "offline", "db1": "offline", "new1": "offline"}
    budgets = budgets_of(master, statuses, away={"match": {"target": "not G@role:db"}, "missing": "100%"})
    set_role(master, "lap2", "db")
    assert allow(budgets, statuses).excused == {"lap2"}


def test_a_wide_budget_does_not_excuse_a_minion_that_a_strict_one_may_count(master):
    statuses = {"db1": "ok", "lap1": "failed", "new1": "failed"}
    wide, strict = {"match": {"fun": "*"}, "failed": 5}, {"match": {"target": "G@role:db"}, "failed": 0}
    allowance = allow(budgets_of(master, statuses, wide=wide, strict=strict), statuses)
    assert (allowance.excused, allowance.policy) == ({"lap1"}, None)
    assert "strict may count new1" in allowance.reason


def window_around(offset_hours):
    now = datetime.datetime.now(zoneinfo.ZoneInfo("Asia/Kolkata"))
    start, end = (now + datetime.timedelta(hours=offset_hours + each) for each in (-1, 1))
    return f"{start:%a %H:%M}-{end:%H:%M} Asia/Kolkata"


def test_a_budget_applies_only_to_a_job_that_starts_in_its_window(master):
    budgets = {
        name: {"match": {"fun": "*"}, "failed": 1, "during": window_around(n)} for name, n in (("a", 0), ("b", 3))
    }
    assert list(budgets_of(master, [], **budgets)) == ["a"]


def test_the_start_of_the_job_decides_and_a_chosen_jid_does_not_give_it(master):
    master.put(policies={"p": forgiving(during=window_around(-3))})
    judge = MasterJudge.of(master.config)
    jid = f"{datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(hours=3):%Y%m%d%H%M%S%f}"
    assert judge.judge_return(jid, returned("db1")).judgement.verdict.passed
    judge.note_publication(jid, "cmd.run_all")
    assert not judge.judge_return(jid, returned("db1")).judgement.verdict.passed


@pytest.mark.once
def test_explain_and_replay_go_by_the_target_and_the_window(master, tmp_path):
    master.put(
        policies={"role": forgiving("G@role:laptop"), "night": forgiving(during=window_around(3))},
        budgets={"later": {"match": {"fun": "*"}, "failed": 2, "during": window_around(3), "reason": "Spare."}},
    )
    answer = explain(master.config, master.job(*map(returned, ("lap1", "db1", "new1"))))
    said = {near.rule: near.misses[0].text for result in answer.minions["db1"].results for near in result.near_misses}
    assert answer.minions["lap1"].policy == "role"
    assert said["role"] == "Wanted 'G@role:laptop', and that does not include db1."
    assert "and the job started on" in said["night"]
    assert (answer.budgets[0].holds, "It applies during" in answer.budgets[0].reason) == (False, True)

    def replayed(policy):
        (tmp_path / "new.sls").write_text(repr({"reconcile": {"policies": {"p": policy}}}))
        doc = replay(master.config, str(tmp_path / "new.sls"), "1d", 10)
        return [[s.minion for group in way for s in group.samples] for way in (doc.red_to_green, doc.green_to_red)]

    assert replayed(forgiving("not G@role:laptop", during=window_around(0))) == [["db1"], ["lap1"]]
    assert replayed(forgiving("not G@role:laptop", during=window_around(3))) == [[], ["lap1"]]
