"""The parts of the minion side that need no daemon."""

import os
import random
import re
from pathlib import Path

import pytest

import saltext.reconcile
from saltext.reconcile.judge.calls.functions import OK
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.minion import bundle, holders, reports, serving
from saltext.reconcile.minion.answers import answer
from saltext.reconcile.minion.synced import evidence, patches, payload, record, returns, states
from saltext.reconcile.minion.synced.process import shared
from saltext.reconcile.minion.terms import terms_for
from saltext.reconcile.model.returns import MINION_REPORT, Return
from saltext.reconcile.policy import language
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Policies, Rulebook

CONTEXT = RunContext("2030-01-01")
JOB = Result("web1", "state.apply", (), None, OK)


def book(policies=None, **pillar):
    given = {name: {"reason": "It is so.", **policy} for name, policy in (policies or {}).items()}
    return Rulebook(Policies(language.validate({"policies": given, **pillar})))


def ask(rules, about, **facts):
    question = {"about": about, "fun": "state.apply", "args": [], "series": 3008, "dry_run": False, **facts}
    return answer(question, Return("web1", None), rules, CONTEXT)


@pytest.mark.parametrize("hook", patches.HOOKS, ids=lambda hook: hook.target)
def test_each_hook_fits_this_salt_and_no_other_function(hook):
    assert patches.mismatch(hook) is None
    assert "takes (" in patches.mismatch(hook._replace(signatures=("other",)))


def test_both_ends_use_the_same_key_and_the_minion_sends_each_option_that_is_read():
    assert returns.REPORT == MINION_REPORT
    sources = "".join(path.read_text() for path in Path(saltext.reconcile.__file__).parent.glob("judge/**/*.py"))
    read = set(re.findall(r'(?:Option|may_have)\("(\w+)"', sources))
    assert {"timeout", "failhard"} <= read <= evidence.OPTIONS


def test_the_terms_miss_no_state_that_a_rule_would_turn():
    rng = random.Random(1)
    commands = ["rsync -a x y", "'/usr/bin/rs'ync a b", "sudo diff a b", r"C:\bin\Robocopy.exe a b", "make all", "é"]
    globs = {
        "command": ["rsync *", "*diff*", "m[a]ke *", "make al?", ["é", "sudo *"], "*"],
        "id": ["deploy-*", "*", "[dx]eploy-1"],
        "sls": ["app.*", "db"],
        "state": ["cmd.run", "cmd.*"],
        "minion": ["web*", "db*"],
    }
    conditions = [{"retcode": [1, 24]}, {"retcode": 0}, {"output": "oops"}, {"status": "failed"}, {"status": "changed"}]
    turned = 0
    for _ in range(150):
        match = {key: rng.choice(globs[key]) for key in rng.sample(sorted(globs), rng.randint(1, 2))}
        policy = {"match": match, "when": rng.choice(conditions), "outcome": rng.choice(["warning", "failed"])}
        try:
            rules = book({"p": policy}, presets=["rsync", "diff", "robocopy"])
        except ValueError:
            continue
        terms = terms_for(JOB, rules)
        for command in commands:
            code, sls = rng.choice([0, 1, 24]), rng.choice(["app.web", "db"])
            low = {
                "state": "cmd",
                "fun": "run",
                "__id__": rng.choice(["deploy-1", "x"]),
                "name": command,
                "__sls__": sls,
            }
            changes = {"pid": 1, "retcode": code, "stdout": rng.choice(["oops", "fine"]), "stderr": ""}
            result = {"name": command, "result": code == 0, "changes": changes, "comment": "Command run"}
            if ask(rules, "state", low=low, result=result).get("result", code == 0) != (code == 0):
                turned += 1
                assert states.is_watched(terms, low, result, code), (policy, low)
    assert turned > 80


def test_the_terms_tell_nothing_of_other_hosts_and_little_of_this_one():
    mine = {"match": {"id": "nightly-report"}, "when": {"retcode": 3}, "outcome": "ok", "reason": "Secret reason."}
    theirs = {**mine, "match": {"minion": "db*", "command": "vaultbackup *"}}
    assert terms_for(JOB, book({"mine": mine, "theirs": theirs}, builtins={"state-comment": False})) == {
        "forgives": {"nightly": [(3, 3)]},
        "fails": [],
        "parallel_checks": True,
    }


@pytest.mark.parametrize(
    ("declared", "changes", "is_asked"),
    [
        ({"name": "tar cf a b"}, {"retcode": 1}, True),
        ({"name": "tar cf a b"}, {"retcode": 127}, False),
        ({"name": "tar cf a b", "stateful": True}, {}, True),
        ({"state": "service", "fun": "running", "name": "startup"}, {}, False),
        ({"name": "setup"}, {"retcode": 2**32 - 5}, True),
        ({"name": "flaky"}, {}, True),
    ],
)
def test_a_failed_state_costs_a_question_only_with_an_exit_code_that_is_forgiven(declared, changes, is_asked):
    signed = {"match": {"name": "setup"}, "when": {"retcode": -5}, "outcome": "ok"}
    flaky = [{"match": {"name": "flaky"}, "when": when, "outcome": "ok"} for when in ({"output": "x"}, {"retcode": 9})]
    terms = terms_for(JOB, book({"signed": signed, "any": flaky[0], "nine": flaky[1]}, presets=["tar"]))
    low = {"state": "cmd", "fun": "run", "__id__": "a", **declared}
    assert states.is_watched(terms, low, {"result": False, "changes": changes}, 1) == is_asked


def test_a_secret_that_a_call_gives_by_position_stays_on_the_minion():
    def create(user, password, key, **more):
        pass

    given = ["bob", {"connection_pass": "x1", "bypass": "no"}, "x2", "a:b", {"apikey": "x3"}]
    hidden = payload.WITHHELD
    assert payload.arguments_for(create, given) == [
        "bob",
        {"connection_pass": hidden, "bypass": "no"},
        hidden,
        "a:b",
        {"apikey": hidden},
    ]


@pytest.mark.parametrize("switch", ["audit", False])
def test_no_check_cmd_is_moved_unless_its_rule_is_enforced(switch):
    assert terms_for(JOB, book(builtins={"parallel-check": switch}))["parallel_checks"] is False


def test_a_slots_value_is_asked_for_only_if_a_rule_reads_it():
    loud = {"match": {"fun": "test.echo"}, "when": {"output": "ALARM"}, "outcome": "failed"}
    calls = [("vault.read_secret", ["db"]), ("cmd.run", ["cat key"]), ("test.echo", []), ("file.get_sum", ["/a"])]
    assert ask(book({"loud": loud}), "values", calls=[{"fun": fun, "args": args} for fun, args in calls]) == [2, 3]


def test_secret_arguments_and_the_names_of_states_that_did_not_run_stay_on_the_minion():
    given = ["a", "password=x1", {"pillar": {"a": "x2"}, "m": [{"env": {"A": "x3"}, "api_token": "x4", "timeout": 5}]}]
    assert not re.search(r"x\d", str(payload.without_secrets(given)))
    assert payload.without_secrets(given)[2]["m"][0]["timeout"] == 5
    seen = evidence.Observations()
    ran = {"state": "cmd", "fun": "run", "__id__": "a", "name": "one", "failhard": True, "env": {"A": "x1"}}
    never = {"state": "cmd", "fun": "run", "__id__": "b", "name": "login x2", "unless": "x3"}
    seen.chunks = [ran, never, {**never, "__id__": "c", "name": "c", "watch": [{"cmd": "login x2"}, "one"]}]
    seen.results = {evidence.tag_of(ran): {"result": False}}
    assert seen.report()["run"]["states"] == [
        ["cmd", "a", "one", "", {"failhard": True}],
        ["cmd", "b", "b", "", {}],
        ["cmd", "c", "c", "", {"watch": [{"cmd": "b"}, "one"]}],
    ]


@pytest.mark.parametrize("states", [["VALUE_TRIMMED"], [["cmd", "a"]], [None], "VALUE_TRIMMED"])
def test_a_damaged_report_forgives_nothing(states):
    def state(number, result, **more):
        return {"result": result, "changes": {}, "comment": "", "__run_num__": number, "__sls__": "s", **more}

    changes = {"pid": 1, "retcode": 3, "stdout": "x", "stderr": ""}
    skipped = state(1, True, comment="State was not run because none of the onchanges reqs changed")
    value = {"cmd_|-a_|-a_|-run": state(0, False, changes=changes), "test_|-b_|-b_|-nop": skipped}
    rules = book({"three": {"match": {"id": "a"}, "when": {"retcode": 3}, "outcome": "warning"}})

    def passes(states):
        report = {"seen": {"run": {"states": states, "dropped": []}}}
        load = {"id": "web1", "fun": "state.apply", "return": value, "retcode": 2, MINION_REPORT: report}
        return judge(Return.from_load(load), rules, CONTEXT).verdict.passed

    assert passes([["test", "b", "b", "s", {"onchanges": ["other"]}]])
    assert not passes([["test", "b", "b", "s", {"onchanges": ["a"]}]])
    assert not passes(states)


class TestRecord:
    @pytest.fixture
    def opts(self, tmp_path, monkeypatch):
        (tmp_path / "proc").mkdir()
        monkeypatch.setattr(shared, "record_intact", None)
        record.check_for_a_break({"cachedir": tmp_path})
        record.keep({"cachedir": tmp_path}, "first")
        return {"cachedir": tmp_path}

    def restart(self, opts):
        shared.record_intact = None
        record.check_for_a_break(opts)
        record.keep(opts, "asks")
        return record.lacking(opts, ["first", "other"], "asks")

    def test_it_outlives_a_restart_but_not_a_job_that_ran_without_it(self, opts):
        first = record.current_id(opts)
        assert self.restart(opts) == ([first], ["other"])
        os.utime(opts["cachedir"] / "proc", ns=(1, 1))
        assert first not in self.restart(opts)[0]

    def test_a_job_that_the_daemon_did_not_record_ends_it(self, opts):
        record.check_for_job(opts, "first")
        assert record.current_id(opts)
        record.check_for_job(opts, "unrecorded")
        assert record.current_id(opts) is None

    def test_only_the_job_waits_for_the_disk_and_a_failed_write_ends_the_record(self, opts, monkeypatch):
        def refuse(_):
            raise OSError("The disk has failed.")

        first = record.current_id(opts)
        record.write_to_disk(opts)
        monkeypatch.setattr(os, "fsync", refuse)
        record.keep(opts, "second")
        assert record.current_id(opts) == first
        record.write_to_disk(opts)
        assert record.current_id(opts) is None

    def test_it_stays_small_and_an_id_goes_with_the_jobs_that_are_pruned(self, opts, monkeypatch):
        monkeypatch.setattr(record, "_MAX_BYTES", 100)
        since = {}
        for number in range(60):
            record.keep(opts, number)
            since.setdefault(record.current_id(opts), number)
            ids, lacking = record.lacking(opts, map(str, range(number)), number)
            assert all(int(jid) < min(since[each] for each in ids) for jid in lacking)
        assert lacking

    @pytest.mark.parametrize("damage", [b"'half", b"\0\0\0\n", b"\xff\n"])
    def test_a_damaged_one_proves_nothing(self, opts, damage):
        with open(opts["cachedir"] / "reconcile/started", "ab") as file:
            file.write(damage)
        assert self.restart(opts) == ([], [])


def master(tmp_path, target, **opts):
    import salt.config

    given = {"root_dir": str(tmp_path), "engines": [{"reconcile": {"minion_side": target}}], **opts}
    return MasterConfig.read({**salt.config.apply_master_config(given), "__role": "master", "minion_data_cache": False})


@pytest.mark.parametrize(
    ("target", "unknown", "known"),
    [
        ("web*", True, True),
        ("N@front and not db*", True, True),
        ("L@db1,db2", False, False),
        ("G@os:Debian and I@role:app", False, True),
        ("not G@os:Windows", False, True),
        ("not G@os:Debian", False, False),
        ("N@nosuch", False, False),
        ("web* and", False, False),
    ],
)
def test_only_a_minion_that_is_known_to_match_is_served(tmp_path, target, unknown, known):
    config = master(tmp_path, target, nodegroups={"front": "web* or lb*"})

    def listed():
        files = ["top.sls"]
        serving.add_to_list(config, {"id": "web1", "saltenv": "dev"}, files)
        return files != ["top.sls"]

    assert listed() == unknown
    reports.take_grains(config, "web1", {"os": "Debian"}, {"role": "app"})
    assert listed() == known


def test_a_minion_has_it_only_with_this_release_and_a_record_counts_from_when_it_was_seen(tmp_path):
    config = master(tmp_path, "*")
    holders.note(config, "web1", {"release": "older", "record": "a"})
    since = holders.record_kept_since(config, "web1", ["a"])
    assert not holders.has_it(config, "web1")
    assert reports.reply(config, "web1", {"release": "older", "about": "terms"}) is None
    holders.note(config, "web1", {"release": bundle.release(), "record": "a"})
    assert holders.has_it(config, "web1")
    assert holders.record_kept_since(config, "web1", ["b", "a"]) == since
    assert holders.record_kept_since(config, "web1", ["b"]) is None
    assert holders.record_kept_since(config, "web2", ["a"]) is None


@pytest.mark.parametrize(("options", "on"), [({}, True), ({"mode": "audit"}, False), ({"speed_ups": False}, False)])
def test_a_minion_has_the_speed_ups_only_if_its_master_does(tmp_path, options, on):
    opts = master(tmp_path, "*").opts | {"hash_type": "sha256", "file_buffer_size": 1 << 20}
    config = MasterConfig.read(opts | {"engines": [{"reconcile": {"minion_side": "*", **options}}]})
    served = serving.answer_for_file(config, "_serve_file", {"path": "_grains/saltext_reconcile.py", "loc": 0})
    assert re.findall(rb"^_SPEED_UPS = (\w+)", served["data"], re.MULTILINE) == [str(on).encode()]
