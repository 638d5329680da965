"""No query can stall the master, whatever it says and whatever it is given."""

import random

import pytest

from saltext.reconcile.judge.returns import judge
from saltext.reconcile.policy import language, queries
from saltext.reconcile.policy.fields import InvalidError
from tests.unit.verdict_builders import RUN_CONTEXT, book, command_state, job, only, policy, run, state, verdict

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    "query",
    [
        " | ".join(["[@, @]"] * 40) + " | to_string(@)",
        " | ".join(["[@, @][]"] * 40),
        "a" + ".{a: a, b: a}" * 40,
        "map(&[@, @], " * 40 + "@" + ")" * 40,
    ],
    ids=["pairs", "flattened", "mappings", "map"],
)
def test_a_query_that_multiplies_its_input_is_refused(query):
    with pytest.raises(InvalidError, match="more than 1000 copies"):
        language.validate({"policies": {"p": policy(when={"query": query})}})


@pytest.mark.parametrize("word", ["true", "True", "`true`"])
def test_true_needs_no_backticks(word):
    import jmespath

    rules = only(when={"query": f"harmless == {word}"})
    passed = [verdict(job("shop.ship", value, 1), rules).passed for value in ({"harmless": True}, {"harmless": False})]
    assert passed == [True, False]
    assert not verdict(job("shop.ship", {"error": "No courier."}, 1), rules).passed
    assert jmespath.search("harmless == true", {}) is True  # Salt's own filter still gets JMESPath's reading.


def test_a_wide_choice_of_fields_is_accepted():
    fields = ", ".join(f"f{number}" for number in range(50))
    assert queries.evaluate(f"[{fields}][0].[{fields}][1]", {"f0": {"f1": 1}}, {}).seen


@pytest.mark.parametrize(
    "query",
    [
        " | ".join(["to_string(to_array(@))"] * 60),  # Each round doubles the backslashes.
        " | ".join(["{rows: rows, text: join(to_string(text), rows)}"] * 8),
        " | ".join(["[rows, rows][] | {rows: @}"] * 9),
    ],
    ids=["escapes", "join", "flattened"],
)
def test_a_query_that_runs_out_of_steps_forgives_nothing_and_rules_nothing_out(query):
    value = {"rows": ["row"] * 1000, "text": "x"}
    assert not verdict(job("site.go", value, 1), only(when={"query": query})).passed
    found = verdict(job("site.go", value), only(when={"query": f"!({query})"}, outcome="failed"))
    assert "stopped after 200000 steps" in found.reason


def test_queries_are_not_evaluated_again_for_states_that_they_cannot_tell_apart(monkeypatch):
    evaluated = []
    evaluate = queries.evaluate
    monkeypatch.setattr(queries, "evaluate", lambda *args: evaluated.append(args) or evaluate(*args))
    whens = [{"query": f"changes.key{number} || duration > `{1000 + number}`"} for number in range(100)]
    rules = book(policies={f"p{number}": policy(when=when, outcome="failed") for number, when in enumerate(whens)})
    states = [state(f"s{number}", comment=f"File {number}", duration=number + 0.5) for number in range(300)]

    assert judge(run(*states), rules, RUN_CONTEXT).verdict.status == "ok"
    assert len(evaluated) == 100
    assert verdict(run(*states, state("slow", duration=1000.5)), rules)[:2] == ("failed", "p0")


def test_a_cached_answer_is_the_one_that_the_query_gives():
    """With many rules in force, answers are cached. With one, they are not."""
    texts = [
        "changes.retcode == `3`",
        "changes.stdout == ''",
        "changes.a.b",
        "changes.a | b",
        "changes.*.b",
        "length(changes) == `1`",
        "duration >= `2`",
        "contains(comment, 'rows')",
        "contains(to_string(@), 'rows')",
    ]
    idle = {f"idle{number}": policy(when={"query": f"changes.key{number}"}, outcome="failed") for number in range(20)}
    rng = random.Random(1)
    for text in texts:
        alone = only(when={"query": text}, outcome="failed")
        crowded = book(policies={**idle, "p": policy(when={"query": text}, outcome="failed")})
        for _ in range(60):
            more = {"comment": rng.choice(["no rows", "fine"]), "duration": rng.choice([1.5, 2.0, 2.5])}
            changes = rng.choice([{}, {"a": {"b": 1}}, {"a": {}}, {"c": {"b": 1}, "d": 1}])
            ran = command_state("a", rng.choice([0, 3]), rng.choice(["", "x", "VALUE_TRIMMED"]), **more)
            ret = run(rng.choice([ran, state("a", True, changes, **more)]))
            assert verdict(ret, crowded) == judge(ret, alone, RUN_CONTEXT, thorough=True).verdict, (text, ret)
