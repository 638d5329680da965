"""`explain`, `replay` and `suggest` over a ledger that the master's own intake wrote."""

import itertools
import tempfile
from pathlib import Path

import pytest
import salt.config
import salt.utils.templates
import salt.utils.yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from saltext.reconcile.commands.policies.explain import explain
from saltext.reconcile.commands.policies.replay import DIRECTIONS, replay
from saltext.reconcile.commands.policies.suggest import suggest
from saltext.reconcile.judge.examples import try_example
from saltext.reconcile.judge.marks import marked
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.answers import ExplainedBudget
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.policy import language
from saltext.reconcile.policy.rulebook import Policies, Rulebook
from saltext.reconcile.policy.shell import read_command
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.views.terminal_policies import policy_lines
from tests.unit.recorded_jobs import FIRST_JID

pytestmark = pytest.mark.once
_NUMBERS = itertools.count(FIRST_JID)


class Master:
    """A master's files, and its intake, with no daemon."""

    def __init__(self, folder, **options):
        opts = {**salt.config.DEFAULT_MASTER_OPTS, "id": "boss", "cachedir": str(folder), "pki_dir": f"{folder}/pki"}
        opts["root_dir"] = str(folder)
        # With the SLS to read, the master can tell that failhard was off.
        opts["file_roots"] = {"base": [str(folder)]}
        (Path(folder) / "app.sls").write_text("{% for id in ids %}\n{{ id }}: cmd.run\n{% endfor %}")
        self.config = MasterConfig.read(
            {**opts, "__role": "master", "extension_modules": "", "engines": [{"reconcile": options}]}
        )
        (Path(folder) / "jobs").mkdir()

    def put(self, minion=None, **reconcile):
        assert policy_store(self.config).offer(minion, {"reconcile": reconcile}), policy_store(self.config).refusal(
            minion
        )

    def job(self, *returns, silent=()):
        jid, first = str(next(_NUMBERS)), returns[0]
        minions = [ret.minion for ret in returns]
        self.outcomes = [MasterJudge.of(self.config).judge_return(jid, ret) for ret in returns]
        Recorder.of(self.config).record(
            MasterJudge.of(self.config).job_record(jid, first.fun, first.args, tgt="*"),
            entries.note(jid, "targets", "", {"minions": [*minions, *silent]}),
            *(outcome.record for outcome in self.outcomes),
            *entries.silent_records(jid, first.fun, silent, Silence.NO_ANSWER.verdict(10)),
        )
        return jid

    def explain(self, *returns):
        answer = explain(self.config, self.job(*returns))
        assert policy_lines(answer)
        return answer.minions[returns[0].minion]

    def replay(self):
        answer = replay(self.config, None, "1d", 100)
        assert policy_lines(answer)
        return answer


@pytest.fixture
def master(tmp_path):
    return Master(tmp_path)


def command(line, code, said="", minion="web1", **keywords):
    args = [line, {**keywords, "__kwarg__": True}] if keywords else [line]
    return Return(minion, "cmd.run_all", args, {"retcode": code, "stdout": "", "stderr": said}, code, code == 0)


def run(*states, minion="web1"):
    """Each state is (id, exit code, stderr), or (id, the id of the failed requisite)."""
    value = {}
    for number, (name, code, *said) in enumerate(states):
        state = {"result": False, "changes": {}, "comment": f"One or more requisite failed: app.{code}"}
        if said:
            changes = {"retcode": code, "stdout": "", "stderr": said[0]}
            state = {"result": code == 0, "changes": changes, "comment": f'Command "{name} now" run'}
        value[f"cmd_|-{name}_|-{name} now_|-run"] = {**state, "__sls__": "app", "__id__": name, "__run_num__": number}
    passed = all(state["result"] for state in value.values())
    return Return(minion, "state.apply", ["app"], value, 0 if passed else 2, passed)


def policy(match=None, when=None, outcome="warning", **more):
    about = {"match": match or {"command": "report *"}, "when": when or {"retcode": 3}}
    return {**about, "outcome": outcome, "reason": "Harmless.", **more}


def near(result):
    return {each.rule: {miss.key: miss.text for miss in each.misses} for each in result.near_misses}


def test_explain_gives_the_wanted_and_the_actual_value_of_each_near_miss(master):
    master.put(
        policies={
            "winner": policy(priority=1),
            "lower": policy(),
            "code": policy(when={"retcode": [4, "10-12"]}),
            "text": policy(when={"output": "no sales"}),
            "clean": policy(when={"not_output": "rows"}),
            "hosts": policy({"command": "report *", "minion": "bi*"}),
            "typo": policy({"command": "reprot daily"}),
            "old": policy(priority=2, expires="2001-01-01"),
            "audited": policy(priority=2, mode="audit", outcome="ok"),
            "rescue": policy(when={"rescued_by": "fallback"}, priority=2),
            "unrelated": policy({"command": "zypper *"}),
        }
    )
    minion = master.explain(command("report daily", 3, "start\nno rows"))
    (result,) = minion.results
    assert (result.policy, result.salt_said, result.exit_code) == ("winner", "failed", 3)
    found = near(result)
    assert found.pop("old")["expires"].startswith("Its last day was 2001-01-01")
    assert list(found.pop("audited")) == ["mode"]
    assert list(found.pop("rescue")) == ["when.rescued_by"]
    assert found == {
        "lower": {"outranked": "It fits, but winner has a higher priority (1 against 0)."},
        "code": {"when.retcode": "Wanted 4 or 10-12, got 3."},
        "text": {"when.output": "Wanted 'no sales', got output that ends 'no rows'."},
        "clean": {"when.not_output": "Wanted no 'rows', got 'no rows'."},
        "hosts": {"match.minion": "Wanted 'bi*', got 'web1'."},
        "typo": {"match.command": "Wanted 'reprot daily', got 'report daily'."},
    }
    assert minion.notes == ["With audited rules in force it would have been ok by audited."]


@pytest.mark.parametrize(
    ("ret", "rule", "key", "words"),
    [
        (command("report daily | tee log", 3), "report", "match.command", "pipeline or a list ('|')"),
        (command("rsync a b; true", 24), "preset:rsync", "match.tool", "pipeline or a list"),
        (command("rsync a b", 23), "preset:rsync", "when.retcode", "Wanted 24, got 23."),
        (command("puppet agent --test", 2), "preset:puppet", "off", "Add puppet to presets."),
        (
            command("report x", 127, "sh: report: not found"),
            "report",
            "when.retcode",
            "no exit code: the command never",
        ),
        (command("quiet", 3, hide_output=True), "quiet", "when.not_output", "hidden"),
        (run(("report", 3, ""), ("mail", "report")), "report", "skipped-work", "mail did not run because of it"),
        (Return("web1", "cp.get_file", ["salt://a"], False, 1), "builtin:file-transfer", "off", "from builtins"),
    ],
)
def test_explain_names_what_kept_a_rule_away(master, ret, rule, key, words):
    policies = {"report": policy(), "quiet": policy({"command": "quiet"}, {"not_output": "error"})}
    master.put(presets=["rsync"], builtins={"file-transfer": False}, policies=policies)
    assert words in near(master.explain(ret).results[0])[rule][key]


def test_the_manuals_explanation_is_what_its_policy_gives(master):
    blocks = (Path(__file__).parents[2] / "docs" / "writing-policies.md").read_text().split("```")
    master.put(**salt.utils.yaml.safe_load(blocks[1].removeprefix("yaml"))["reconcile"])
    answer = explain(master.config, master.job(command("/opt/report daily", 3, "disk full", "bi1")))
    shown = next(block for block in blocks if block.startswith("text\nbi1")).splitlines()[1:]
    assert [text for _, text in policy_lines(answer)[1 : len(shown) + 1]] == shown


def test_explain_tells_the_masters_policies_from_the_minions(master):
    master.put(policies={"report": policy(), "strict": policy(when={"retcode": 9}, outcome="failed")})
    own = {
        "report": policy(when={"retcode": 4}),
        "strict": policy(),
        "lenient": policy(when={"retcode": 9}, priority=5),
    }
    master.put("web1", policies=own)
    minion = master.explain(command("report x", 3))
    assert ("report", "master", "replaced") in [
        (each.rule, each.origin, each.misses[0].key) for each in minion.results[0].near_misses
    ]
    assert "Its own policy strict is ignored" in minion.notes[0]
    assert "cannot outrank" in near(master.explain(command("report x", 9)).results[0])["lenient"]["outranked"]


def test_explain_uses_the_policies_of_the_time_and_says_when_it_cannot(master):
    master.put(policies={"then": policy()})
    jid = master.job(command("report x", 3))
    master.put(policies={"now": policy()})
    minion = explain(master.config, jid).minions["web1"]
    assert minion.results[0].policy == "then"
    assert "have changed since" in minion.notes[0]
    policy_store(master.config).tidy([], float("inf"))
    minion = explain(MasterConfig.read(master.config.opts), jid).minions["web1"]
    assert (minion.policy, minion.results[0].policy) == ("then", "now")
    assert "Today's are used" in minion.notes[0]


def test_in_audit_mode_both_show_what_enforcing_would_do(tmp_path):
    master = Master(tmp_path, mode="audit")
    master.put(policies={"report": policy()})
    minion = master.explain(command("report x", 3))
    assert (minion.status, minion.results[0].status) == ("failed", "warning")
    assert "The engine was in audit mode" in minion.notes[1]
    assert master.replay().totals == {"red_to_green": 1, "green_to_red": 0, "other": 0}


def test_budgets_are_explained_and_replayed(master):
    def budget(**allowed):
        return {"budgets": {"pool": {"match": {"fun": "cmd.*"}, "reason": "Spare.", **allowed}}}

    master.put(**budget(missing=1))
    jid = master.job(command("true", 0), silent=["web2", "web3"])
    answer = explain(master.config, jid)
    assert answer.budgets == [ExplainedBudget("pool", False, "2 of 3 minions missing, and the budget pool allows 1.")]
    assert answer.minions["web2"].alike == ["web3"]
    with pytest.raises(CommandError, match="It has web1, web2, web3"):
        explain(master.config, jid, "db1")
    master.put(**budget(missing=2))
    (change,) = master.replay().red_to_green
    assert (change.scope, change.was, change.policy) == ("job", "offline", "budget:pool")


def test_replay_groups_changes_and_counts_what_it_cannot_replay(master):
    master.put(policies={"gone": policy({"command": "old"}), "renamed": policy({"command": "same"})})
    master.job(*(command("report x", 3, minion=f"web{n}") for n in range(7)))
    master.job(command("report x", 4), command("report x", 0, minion="web2"))
    master.job(command("old", 3))
    master.job(command("same", 3))
    master.job(run(("report", 3, ""), ("other", 1, "")))
    master.put(policies={"report": policy(), "new-name": policy({"command": "same"})})
    answer = master.replay()
    assert [[(g.scope, g.count, g.policy) for g in getattr(answer, way)] for way in DIRECTIONS] == [
        [("return", 7, "report"), ("state", 1, "report")],
        [("return", 1, None)],
        [("return", 1, "new-name")],
    ]
    assert (answer.replayed, [(e.cause, e.count) for e in answer.not_replayed]) == (11, [("passed-not-kept", 1)])
    assert policy_lines(answer)[0] == ("warning", "Red to green: 8")
    assert "Only the newest 2 jobs" in replay(master.config, None, "1d", 2).notes[0]


def test_a_run_that_the_minion_side_judged_is_replayed_from_what_salt_first_said(master):
    """Its policy's verdict is open to change. Its built-in rule saw an exit code that the return lacks."""
    master.put(policies={"report": policy()})
    ret = run(("report", 3, ""), ("wrapped", 0, ""))
    verdicts = [Verdict("warning", "report", "Harmless."), Verdict("failed", "builtin:module-run", "It exited 4.")]
    ret.value.update({tag: marked(state, each) for (tag, state), each in zip(ret.value.items(), verdicts, strict=True)})
    jid = master.job(ret)
    minion = explain(master.config, jid).minions["web1"]
    assert ([each.policy for each in minion.results], minion.notes) == (["builtin:module-run", "report"], [])
    (refusal,) = suggest(master.config, jid).refused
    assert "The minion side failed it" in refusal.reason
    master.put()
    answer = master.replay()
    assert ([each.what for each in answer.green_to_red], answer.red_to_green) == (["report (cmd.run)"], [])


def rendered(text):
    """As a pillar file is read: by Jinja, and then by Salt's YAML loader."""
    context = {"opts": {"cachedir": "/nonexistent"}, "saltenv": None}
    return salt.utils.yaml.safe_load(salt.utils.templates.render_jinja_tmpl(text, context))["reconcile"]


ODD_TEXT = st.lists(
    st.sampled_from([*"{}%#*?[]\\'\"`$^.+(): -\u00e9\u2028\x1b\t", "{{ 7*7 }}", "{% x %}", "{#", "12:30:01", "no"]),
    max_size=8,
).map("".join)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(word=ODD_TEXT, said=ODD_TEXT, as_state=st.booleans())
def test_a_suggestion_survives_any_text_and_forgives_that_failure_alone(word, said, as_state):
    def failure(word=word, code=3, said=said, minion="web*"):
        name, message = f"report{word}x", f"oops{said}."
        return run((name, code, message), minion=minion) if as_state else command(name, code, message, minion)

    with tempfile.TemporaryDirectory() as folder:
        master = Master(folder)
        answer = suggest(master.config, master.job(failure()))
        if "unreadable" in read_command(f"report{word}x").operators and not answer.policies:
            return  # Nothing says whose exit code it was.
        assert answer.text.isascii()
        pillar = rendered(answer.text)
        assert pillar == {"policies": answer.policies}
        master.put(**pillar)
        others = [failure(word=f"{word}y"), failure(code=4), failure(said=f"{said}y"), failure(minion="web2")]
        master.job(failure(), *others)
        assert [each.judgement.verdict.status for each in master.outcomes] == ["warning", *["failed"] * 4]
        (spec,) = language.validate(pillar)["policies"].values()
        book = Rulebook(Policies(language.validate(pillar)))
        assert [try_example(each, book, "2027-01-01").status for each in spec["examples"]] == ["warning", "failed"]


def test_one_suggestion_covers_minions_that_failed_alike_at_other_times(master):
    jid = master.job(
        command("sync", 3, "2027-01-01 10:00:01 HTTP 404"),
        command("sync", 3, "2027-01-01 10:00:02 HTTP 404", "web2"),
        command("sync", 3, "2027-01-01 10:00:02 HTTP 500", "web3"),
    )
    assert [each["match"]["minion"] for each in suggest(master.config, jid).policies.values()] == [
        ["web1", "web2"],
        ["web3"],
    ]
    assert len(suggest(master.config, jid, "web3").policies) == 1


@pytest.mark.parametrize(
    "ret",
    [
        Return("web1", "cp.get_file", ["salt://a", "/a"], "", 0),
        Return("web1", "pkg.install", ["vim"], "ERROR: Problem encountered installing package(s)", 1, False, "nested"),
        Return("web1", "site.probe", [], {"result": False}, 1, False),
        Return(
            "web1",
            "state.single",
            ["pkg.installed", "vim"],
            {"pkg_|-vim_|-vim_|-installed": {"result": False, "comment": "No vim"}},
            2,
        ),
    ],
)
def test_a_failure_without_a_command_gets_a_suggestion_too(master, ret):
    pillar = rendered(suggest(master.config, master.job(ret)).text)
    assert next(iter(pillar["policies"].values()))["examples"]
    master.put(**pillar)
    assert master.explain(ret).status == "warning"


TRACEBACK = "The minion function caused an exception: Traceback (most recent call last):\nKeyError: 'a'"


@pytest.mark.parametrize(
    ("ret", "words"),
    [
        (Return("web1", "site.go", [], TRACEBACK, 1, False, "nested"), "It crashed"),
        (run(("report", 3, "x"), ("mail", "report")), "Skipped work is never green"),
        (command("report x", 127, "sh: report: not found"), "no exit code"),
        (command("forbidden", 3, "x"), "The policy strict calls it a failure"),
        (
            Return("web1", "state.apply", ["a"], ["No matching sls found for 'a' in env 'base'"], 1, False),
            "No state ran",
        ),
    ],
)
def test_suggest_refuses_what_no_policy_should_forgive(master, ret, words):
    master.put(policies={"strict": policy({"command": "forbidden"}, outcome="failed")})
    answer = suggest(master.config, master.job(ret, silent=["web2"]))
    assert (answer.retcode, answer.policies, salt.utils.yaml.safe_load(answer.text)) == (1, {}, None)
    assert words in answer.text
    assert "on web2. No policy matches a silent minion" in answer.text


def test_suggest_prefers_a_preset(master):
    master.put(presets=["tar"])
    answer = suggest(master.config, master.job(command("puppet agent --test", 2)))
    assert (answer.retcode, rendered(answer.text)) == (0, {"presets": {"puppet": True, "tar": True}})


CODES = st.sampled_from([0, 1, 2, 3, 3, 24, 127])
SAID = st.sampled_from(["", "no rows", "disk full", "sh: report: not found"])
TOOLS = ["report", "rsync", "diff"]
MINIONS = st.sampled_from(["web1", "db1"])
LINES = st.sampled_from(["report x", "sudo rsync a b", "diff a b", "report x | tee log"])
STATES = st.lists(
    st.tuples(st.sampled_from(TOOLS), CODES, SAID) | st.tuples(st.just("mail"), st.sampled_from(TOOLS)),
    min_size=1,
    max_size=3,
    unique_by=lambda state: state[0],
)
RETURNS = st.one_of(
    st.builds(command, LINES, CODES, SAID, MINIONS),
    st.builds(lambda states, minion: run(*states, minion=minion), STATES, MINIONS),
    st.builds(
        lambda minion, fun, value, code: Return(minion, fun, ["a"], value, code, code == 0),
        MINIONS,
        st.sampled_from(["cp.get_file", "puppet.run", "state.apply", "site.go"]),
        st.sampled_from([False, "", {}, {"retcode": 0, "stdout": ""}, {"result": False}, TRACEBACK, ["no rows"]]),
        CODES,
    ),
)
MATCHES = st.sampled_from(
    [{"fun": "*"}, {"fun": "state.*"}, {"command": "report *"}, {"command": "*", "minion": "web*"}, {"id": "rsync"}]
)
WHENS = st.sampled_from(
    [
        {"retcode": 3},
        {"retcode": "0-2"},
        {"output": "no rows"},
        {"retcode": [1, 3, 24], "not_output": "full"},
        {"status": ["failed", "crashed"]},
        {"query": "changes.retcode || retcode"},
    ]
)
POLICIES = st.one_of(
    st.builds(
        policy, MATCHES, WHENS, st.sampled_from(["ok", "changed", "warning", "failed"]), priority=st.integers(0, 1)
    ),
    st.builds(policy, MATCHES, WHENS, expires=st.sampled_from(["2001-01-01", "2999-01-01"])),
    st.builds(policy, MATCHES, st.just({"rescued_by": "diff"})),
)
SETS = st.fixed_dictionaries(
    {
        "policies": st.dictionaries(st.sampled_from("abcd"), POLICIES, max_size=4),
        "presets": st.lists(st.sampled_from(["rsync", "diff", "own-retcode"]), max_size=2),
    }
)


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(ret=RETURNS, old=SETS, new=SETS, own=st.none() | POLICIES)
def test_explain_and_replay_agree_with_the_intake(ret, old, new, own):
    with tempfile.TemporaryDirectory() as folder:
        master = Master(folder, keep_returns="all")
        master.put(**old)
        if own:
            master.put(ret.minion, policies={"own": own})
        jid = master.job(ret)
        was = master.outcomes[0].judgement
        assert not any(master.replay().totals.values())

        master.put(**new)
        explained = explain(master.config, jid).minions[ret.minion]
        assert not [note for note in explained.notes if "Judged again" in note]
        notable = {part.verdict[:3] for part in was.parts if part.verdict.policy or not part.verdict.passed}
        told = {(each.status, each.policy, each.reason) for each in explained.results}
        assert notable == {each for each in told if each[1] or each[0] not in PASSING}

        answer = master.replay()
        becomes = MasterJudge.of(master.config).judge_return("", ret).judgement.verdict
        foretold = [(g.becomes, g.policy) for way in DIRECTIONS for g in getattr(answer, way) if g.scope == "return"]
        assert (answer.replayed, answer.not_replayed) == (1, [])
        assert foretold == ([] if becomes[:2] == was.verdict[:2] else [becomes[:2]])
        if becomes.passed and not was.verdict.passed:
            assert answer.red_to_green


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(ret=RETURNS)
def test_with_no_policy_only_a_named_builtin_passes_a_failure(tmp_path, ret):
    master = Master(tempfile.mkdtemp(dir=tmp_path))
    outcome = MasterJudge.of(master.config).judge_return("", ret)
    if not ret.salt_passed and (outcome.judgement.verdict.passed or outcome.new.salt_passed):
        assert outcome.judgement.verdict.policy in ("builtin:puppet-run", "builtin:empty-sls")
