"""The engine's options: every spelling is found, and nothing that is written there keeps the master from starting."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from saltext.reconcile.options import Options, engine_config, read_options


def options(engines, role="master"):
    config = engine_config({"__role": role, "engines": yaml.safe_load(engines)})
    return None if config is None else read_options(config)


@pytest.mark.parametrize(
    "engines",
    ["[reconcile]", "[reconcile: ]", "[reconcile: {}]", "{reconcile: }", "[other, {more: {a: 1}}, reconcile]"],
)
def test_each_spelling_gives_the_documented_defaults(engines):
    assert options(engines)[:6] == ("enforce", None, 30, "notable", 60, None)
    assert options(engines).problems == ()


@pytest.mark.parametrize("engines", ["null", "[]", "[reconciler]", "[other: {reconcile: 1}]", "reconcile"])
def test_the_engine_is_off_unless_it_is_listed(engines):
    assert options(engines) is None


def test_the_engine_is_off_on_a_minion():
    assert options("[reconcile]", role="minion") is None


def test_good_values_are_taken():
    given = "[reconcile: {mode: Audit, ledger: /l.db, keep_days: 0.5, keep_returns: all, cli: false, api_users: [ci]}]"
    assert options(given) == Options("audit", "/l.db", 0.5, "all", cli=False, api_users=("ci",))
    assert options(given).postgres is None
    assert read_options({"ledger": "postgresql://db/salt"}).postgres == "postgresql://db/salt"


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("keep_dayz", 3, "unknown option. Did you mean 'keep_days'?"),
        ("keep_days", 0, "expected a number above 0, got 0."),
        ("keep_days", True, "expected a number above 0, got True."),
        ("refresh_seconds", float("nan"), "expected a number above 0, got nan."),
        ("keep_returns", False, "expected one of notable, all, none, got False."),
        ("metrics_file", "metrics.prom", "expected an absolute path, got 'metrics.prom'."),
        ("api_users", "ci", "expected a list of names, got 'ci'."),
        ("ledger", "mysql://salt:hush@db", "expected an absolute path or postgresql://...."),
    ],
)
def test_a_wrong_option_is_named_and_has_its_default(key, value, said):
    assert read_options({key: value}) == Options(problems=(f"engines:reconcile:{key}: {said}",))


@pytest.mark.parametrize(
    "engines",
    [
        "[reconcile: {mode: adit}]",
        "[reconcile: {mdoe: audit}]",
        "[reconcile: {mdoe: Audit}]",
        "[reconcile: {mdoe: audit, mode: enforce}]",
        "[reconcile: audit]",
        "[reconcile: [mode: audit]]",
        "[{reconcile: , mode: audit}]",
        "[{reconcile: {keep_days: 3}, mode: audit}]",
    ],
)
def test_a_mode_in_doubt_changes_nothing(engines):
    assert options(engines).mode == "audit"
    assert "Running in audit mode." in options(engines).problems[0]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(scalars, inner, max_size=2))


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(Options._fields) | scalars, values, max_size=3))
def test_each_option_is_either_taken_or_named(config):
    read = read_options(config)
    for key, value in config.items():
        named = any(problem.startswith(f"engines:reconcile:{key}: ") for problem in read.problems)
        assert named or getattr(read, key) == (tuple(value) if isinstance(value, list) else value)
