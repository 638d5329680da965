"""The engine's options: every spelling is found, and nothing that is written there keeps the master from starting."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from saltext.reconcile.options import IN_DOUBT, Options, engine_config, read_options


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
        *(
            ("keep_days", value, f"expected a number of days above 0, such as 90, 400d or 52w, got {value!r}.")
            for value in (0, True, None, "6m", "forever and ever", -1)
        ),
        ("refresh_seconds", float("nan"), "expected a length of time above 0, such as 90s, 12h or 1d, got nan."),
        ("refresh_seconds", "500ms", "expected a length of time above 0, such as 90s, 12h or 1d, got '500ms'."),
        ("keep_returns", True, "expected one of notable, all, none, got True."),
        ("fleet_page", "fleet.html", "expected an absolute path, got 'fleet.html'."),
        ("minion_side", True, "expected a compound target, such as '*' or 'web* and G@os:Debian', got True."),
        ("api_users", {"ci": 1}, "expected a list of names, got {'ci': 1}."),
        ("ledger", "mysql://salt:hush@db", "expected an absolute path or postgresql://...."),
    ],
)
def test_a_wrong_option_is_named_and_has_its_default(key, value, said):
    problems = (f"engines:reconcile:{key}: {said} {IN_DOUBT}",)
    assert read_options({key: value}) == Options(keep_days=36_500, redact_returns=True, syndics=(), problems=problems)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("keep_days: 400d", 400),
        ("keep_days: '400'", 400),
        ("keep_days: 400 Days", 400),
        ("keep_days: 52w", 364),
        ("keep_days: 6 months", 186),
        ("keep_days: 1y", 366),
        ("keep_days: 12h", 0.5),
        ("keep_days: 0.0000152587890625", 2**-16),
        ("refresh_seconds: 5m", 300),
        ("refresh_seconds: 30s", 30),
        ("stale_after: 2 hrs", 7200),
        ("max_ledger_size: 5 GB", 5e9),
        ("keep_returns: no", "none"),
        ("redact_returns: 'true'", True),
        ("cli: 'False'", False),
        ("syndics: syndic1", ("syndic1",)),
        ("syndics: [101, b]", ("101", "b")),
        ("api_users: ci, deploy", ("ci", "deploy")),
        ("safe_pillar: app:version", ("app:version",)),
        ("redact: 'a{1,2}x'", ("a{1,2}x",)),
        ("redact:", ()),
        ("minion_side: '*'", "*"),
        ("minion_side: false", None),
        ("fleet_page: /srv/www/fleet.html", "/srv/www/fleet.html"),
    ],
)
def test_the_spellings_that_people_use_are_taken(written, read):
    assert read_options(yaml.safe_load(written)) == Options(**{written.partition(":")[0]: read})


@pytest.mark.parametrize(
    "engines",
    [
        "[reconcile: {keep_days: 3, max_ledger_size: 1GB, syndics: [a], redact_returns: false, redcat: [pin]}]",
        "[reconcile: {redact: ['(']}]",
        "[reconcile: [keep_days: 400]]",
        "[{reconcile: , keep_dayz: 400}]",
        "[reconcile, keep_days: 400]",
        "{reconcile: , keep_days: 400}",
        "[reconcile, reconcile: {keep_days: 400}]",
    ],
)
def test_with_any_option_in_doubt_nothing_is_deleted_returns_are_redacted_and_no_syndic_is_believed(engines):
    read = options(engines)
    assert (read.keep_days, read.max_ledger_size, read.redact_returns, read.syndics) == (36_500, None, True, ())
    assert read.problems[-1].endswith(IN_DOUBT)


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
        assert named == bool(read_options({key: value}).problems)
        assert named or key in Options._fields
    assert not read.problems or read.keep_days == 36_500


@pytest.mark.parametrize(
    ("top", "in_doubt"),
    [
        ({"keep_days": 400}, True),
        ({"reconcile": {"keep_days": 400}}, True),
        ({"reconcile.keep_days": 400}, True),
        ({"mode": "x", "ledger": "x", "reconcile": True, "reconcile_webhook_url": "x"}, False),
    ],
)
def test_an_option_at_the_top_of_the_masters_config_deletes_nothing(top, in_doubt):
    found = read_options(engine_config({"__role": "master", "engines": ["reconcile"], **top}))
    assert (found.keep_days > 400, found.mode) == (in_doubt, "enforce")
    assert ["Put it under reconcile, in engines." in each for each in found.problems] == [True] * in_doubt
