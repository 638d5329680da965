"""What holds for any plausible return under any policies."""

import copy
import random
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import restore, rewrite
from saltext.reconcile.judge.state_runs.states import REQUISITE_FAILED
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy import language, shipped
from saltext.reconcile.policy.index import Index
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import NO_RULES, Policies, Rulebook
from saltext.reconcile.policy.rules import Rule, match_misses
from saltext.reconcile.policy.shell import read_command
from tests.unit.verdict_builders import (
    ONCHANGES_SKIPPED,
    RUN_CONTEXT,
    TRACEBACK,
    book,
    command,
    command_state,
    job,
    policy,
    run,
    state,
    verdict,
)

pytestmark = pytest.mark.once

seeded = settings(max_examples=120, suppress_health_check=HealthCheck)
pick = st.sampled_from

CODES = pick([0, 1, 2, 3, 24, -9])
LINES = pick(["report a", "rsync a b", "sudo diff a b", "report a | tee", "puppet agent -t"])
OUTPUTS = pick(["", "no rows", "Error: /Stage[main]", "report a : Timed out after 1 seconds"])
IDS = pick("abc")
COMMENTS = pick(["", "no rows", ["no rows"], None, ONCHANGES_SKIPPED, f"{REQUISITE_FAILED}site.a"])
DURATIONS = pick([1.5, 2.0, 2, 2.5, 5.0, 7.5, None])
STATES = st.one_of(
    st.builds(state, IDS, pick([True, True, False, None]), pick([None, {"diff": "x"}]), COMMENTS, duration=DURATIONS),
    st.builds(command_state, IDS, CODES, OUTPUTS, LINES),
    st.builds(state, IDS, st.just(True), pick([{"cmd.retcode": 3}, {"ret": True}]), function=st.just("module.run")),
)
RUNS = st.builds(
    lambda states, args: run(*states, args=args),
    st.lists(STATES, min_size=1, max_size=4),
    pick([(), (), ["failhard=True"], ["test=True"]]),
)
FUNS = pick(["site.go", "state.apply", "puppet.run", "cp.get_file", "runner.a.b", "saltutil.refresh_pillar"])
VALUES = pick([True, False, "", {}, ["Rendering SLS"], {"retcode": 0}, {"result": False}, TRACEBACK])
RETURNS = st.one_of(
    RUNS,
    st.builds(command, LINES, CODES, OUTPUTS),
    st.builds(job, FUNS, VALUES, CODES, success=pick([True, False, None]), scheduled=st.booleans()),
)
MATCHES = [
    {"fun": "*"},
    {"minion": "web*", "id": "b"},
    {"id": "a"},
    {"sls": "si*"},
    {"state": "*.managed"},
    {"command": "report *"},
    {"args": "failhard=*"},
]
WHENS = [
    {"retcode": 3},
    {"retcode": "0-2"},
    {"output": "rows"},
    {"not_output": "Error"},
    {"status": "failed"},
    {"status": ["ok", "changed"]},
    {"query": "changes.diff"},
    {"query": "duration > `5` || `2` == duration"},
    {"query": "abs(duration) < `3` && comment"},
    {"query": "contains(keys(@), 'duration')"},
]
POLICIES = st.dictionaries(
    pick("pqrs"),
    st.one_of(
        st.builds(policy, pick(MATCHES), pick(WHENS), pick(["ok", "warning", "failed"]), priority=pick([0, 1])),
        st.builds(policy, pick(MATCHES), st.fixed_dictionaries({"rescued_by": IDS})),
    ),
    max_size=4,
)
BOOKS = POLICIES.map(lambda policies: book(policies=policies, presets=shipped.preset_names()))


@seeded
@given(st.data())
def test_the_index_never_drops_a_rule_that_matches(data):
    """Each glob is made from the text by putting wildcards in, so most of them match."""
    key = data.draw(pick(list(language.MATCH)))
    text = data.draw(st.text("ab/\\ .[]*|", min_size=1, max_size=9))
    cut = st.integers(0, len(text))
    globs = st.builds(lambda a, b, wild: text[:a] + wild + text[max(a, b) :], cut, cut, pick(["*", "?", "[ab]", ""]))
    matches = data.draw(st.lists(st.lists(globs.filter(bool), min_size=1, max_size=2), min_size=1, max_size=8))
    rules = [Rule("p", "master", "failed", {key: each}, {}) for each in matches]
    result = Result(text, text, (text,), None, Verdict("ok"), text, text, text, text, read_command(text))
    matching = {rule for rule in rules if not any(match_misses(rule.match, result, False))}
    index = Index(rules)
    assert matching <= set(index.candidates(result))
    assert matching <= set(index.candidates(result)), "nor once the answer is kept"


@seeded
@given(RUNS, BOOKS)
def test_the_fast_path_agrees_with_the_thorough_one(ret, rules):
    fast, thorough = judge(ret, rules, RUN_CONTEXT), judge(ret, rules, RUN_CONTEXT, thorough=True)
    assert (fast.verdict, fast.statuses() - {"ok"}) == (thorough.verdict, thorough.statuses() - {"ok"})
    assert rewrite(ret, fast) == rewrite(ret, thorough)


@pytest.mark.parametrize("origin", ["master", "minion"])
def test_what_is_remembered_of_one_quiet_state_hides_no_other(origin):
    """One book judges many runs, so most answers come from its caches."""
    rng = random.Random(origin)
    for _ in range(40):
        policies = {name: policy(rng.choice(MATCHES), rng.choice(WHENS), "failed") for name in "pq"}
        rules = book(policies=policies) if origin == "master" else book({"policies": policies})
        for _ in range(25):
            body = rng.choice([None, {"diff": "x"}, {"mode": 1}]), rng.choice(["", "no rows", "Error"])
            more = {"duration": rng.choice([1.5, 2.0, 2, 2.5, 5.0, 7.5]), "__sls__": rng.choice(["site", "base"])}
            quiet = state(rng.choice("ab"), True, *body, rng.choice(["file.managed", "pkg.latest"]), **more)
            ret = replace(run(quiet, args=rng.choice([(), ["failhard=True"]])), minion=rng.choice(["web1", "db1"]))
            assert verdict(ret, rules) == judge(ret, rules, RUN_CONTEXT, thorough=True).verdict


@seeded
@given(RUNS, BOOKS, st.booleans())
def test_a_rewrite_can_be_undone_and_judged_again(ret, rules, orchestration):
    if orchestration:
        value = {"data": {"master": ret.value}, "outputter": "highstate", "retcode": int(ret.retcode != 0)}
        ret = replace(ret, fun="runner.state.orchestrate", value=value)
    before = copy.deepcopy(ret)
    first = judge(ret, rules, RUN_CONTEXT)
    new = rewrite(ret, first)
    again = judge(new, rules, RUN_CONTEXT)
    assert restore(new.value) == before.value
    assert again.verdict.status == first.verdict.status
    assert rewrite(new, again) == new
    assert ret == before


@seeded
@given(RETURNS, BOOKS)
def test_consumers_see_the_verdict_and_every_rewrite_has_a_reason(ret, rules):
    judgement = judge(ret, rules, RUN_CONTEXT)
    new = rewrite(ret, judgement)
    assert new.salt_passed == judgement.verdict.passed
    assert new == ret or judgement.verdict.reason


@seeded
@given(RETURNS)
def test_without_policies_only_a_named_built_in_rule_passes_a_failure(ret):
    found = verdict(ret)
    assert ret.salt_passed or not found.passed or found.policy.startswith("builtin:")


@seeded
@given(RETURNS)
def test_with_no_rules_salts_word_stands(ret):
    judgement = judge(ret, NO_RULES, RUN_CONTEXT)
    assert judgement.verdict.passed == ret.salt_passed
    assert rewrite(ret, judgement) is ret


@seeded
@given(RETURNS, POLICIES)
def test_the_order_of_policies_never_matters(ret, policies):
    """Validation sorts the policies, so the test also reverses them afterwards."""
    spec = language.validate({"policies": policies})
    turned = {**spec, "policies": dict(reversed(spec["policies"].items()))}
    assert language.validate(turned) == spec
    assert verdict(ret, Rulebook(Policies(turned))) == verdict(ret, Rulebook(Policies(spec)))
