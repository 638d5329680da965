"""The contract format, and the shipped contracts against the built-in rules that came before them."""

import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from saltext.reconcile.contracts import Contract, ContractError, contract_for, files
from saltext.reconcile.model.returns import read_arguments
from saltext.reconcile.policy.contracts.parse import parse_module
from saltext.reconcile.policy.shipped import builtins


def contract(**providers):
    data = {provider: {"f": yaml.safe_load(line)} for provider, line in providers.items()}
    return Contract("m.f", parse_module(data, "m.yaml")["f"])


@pytest.mark.parametrize(
    ("shape", "bad", "good"),
    [
        ("false", [False], [0, None, "", "False"]),
        ("[none, empty]", [None, "", [], {}, ()], [False, 0, [0]]),
        ("nonzero", [1, -9], [0, True, "1"]),
        ("{equals: [0, fail]}", [0, "fail"], [False, "failed"]),
        ("{equals: []}", [[], ()], [{}, ""]),
        ("{starts: Error}", ["Error: x", b"Error\xff"], ["An Error", ["Error"]]),
        ("{matches: '^E\\d'}", ["a\nE1", "E1\ud800"], ["aE1", 5]),
        ("{has: [error, Error]}", [{"Error": "x"}], [{"error": ""}, "error"]),
        ("{at: ['*', result], is: false}", [{"a": {"result": False}}, [{"result": False}]], [{"a": {}}, False]),
        ("{at: 1, is: text}", [(False, "why")], [[False], "ab", [0, ""]]),
        ("{at: a, is: none}", [{"a": None}], [{}, None]),
        ("{is: text, except: {starts: Already}}", ["No such user"], ["Already there"]),
        ("{query: 'n > `1`'}", [{"n": 2}], [{"n": 1}, "n"]),
    ],
)
def test_a_description_fits_its_values_only(shape, bad, good):
    made = contract(a=f"{{fails: {shape}}}")
    assert [bool(made.failure(value)) for value in bad + good] == [True] * len(bad) + [False] * len(good)


def test_an_argument_counts_by_position_by_keyword_and_by_default():
    made = contract(a="{args: [name, test, check=True], fails: {is: false, if: check, unless: [test, name=x*]}}")
    assert made.failure(False, ["a"])
    assert made.failure(False, ["a"], {"test": "False"})
    assert not made.failure(False, ["a", True])
    assert not made.failure(False, ["a"], {"test": "True"})
    assert not made.failure(False, ["a", False, False])
    assert not made.failure(False, ["xy"])


@pytest.mark.parametrize(
    ("other", "fails"),
    [
        ("{fails: false}", True),
        ("{kind: raises, ok: true}", True),
        ("{fails: text, ok: dict}", True),
        ("{kind: raises, ok: [true, false]}", False),
        ("question", False),
        ("{doubt: unclear}", False),
        ("[{salt: 3008, fails: false}, {salt: [3006, 3007], kind: question}]", False),
    ],
)
def test_only_a_provider_that_can_succeed_with_the_value_vetoes(other, fails):
    own = "{fails: false, ok: true}"
    assert bool(contract(a=own, b=other).failure(False)) is fails
    assert bool(contract(a=other, b=own).failure(False)) is fails


def test_a_lookup_is_forgiven_only_on_evidence():
    line = "{fails: {starts: Bad}, lookup: any, codes: 1}"
    made = contract(a=line)
    assert made.leaked(1, "answer")
    for code, value in [
        (0, "answer"),
        (2, "answer"),
        (1, "Bad name"),
        (1, {"result": False}),
        (1, "ERROR: no such key"),
        (1, "ERROR executing 'm.f': no"),
        (1, "The minion function caused an exception: Traceback"),
        (1, "'m.f' is not available."),
    ]:
        assert not made.leaked(code, value), value
    assert not contract(a="{kind: question, lookup: any}").leaked(-9, "answer")
    assert not contract(a=line, b="question").leaked(1, "answer")


def test_relays_give_the_inner_calls():
    assert contract_for("runner.salt.cmd").relayed(False, ["cp.push", "/a"], {"b": 1}) == [
        (None, "cp.push", ("/a",), {"b": 1}, False, None)
    ]
    returns = {"web1": {"ret": "", "retcode": 3, "jid": "1"}, "web2": {"ret": "mine", "other": 1}}
    assert contract_for("saltutil.cmd").relayed(returns, ["*", "cmd.run"], {"arg": ["x"], "kwarg": {"a": 1}}) == [
        ("web1", "cmd.run", ("x",), {"a": 1}, "", 3),
        ("web2", "cmd.run", ("x",), {"a": 1}, returns["web2"], None),
    ]
    [inner] = contract_for("saltutil.wheel").relayed({"fun": "", "jid": "1", "return": {}}, ["key.accept", "a"])
    assert (inner.fun, inner.positional, inner.value) == ("wheel.key.accept", ("a",), {})


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("qestion", "Did you mean 'question'"),
        ("{fail: false}", "Did you mean 'fails'"),
        ("{fails: Error}", "use `starts`"),
        ("{fails: {at: a}}", "Describe the value"),
        ("{fails: []}", "write `empty`"),
        ("{kind: raises, codes: 1}", "without `lookup`"),
        ("[raises, question]", "its own series"),
        ("{same_as: g}", "`same_as` must name"),
        ("[{salt: 3008, fails: false}, {salt: 3007, kind: raises}]", "Add `ok`"),
    ],
)
def test_an_error_names_the_file_the_function_and_the_fix(line, fix):
    with pytest.raises(ContractError, match=r"^m\.yaml: a\.f: ") as error:
        contract(a=line)
    assert fix in str(error.value)


def test_a_function_that_is_written_twice_is_refused(tmp_path):
    (tmp_path / "m.yaml").write_text("a:\n  f: raises\n  f: question\n")
    with pytest.raises(ContractError, match="f: Write it once"):
        files.load(tmp_path / "m.yaml")


def test_a_second_name_of_a_module_has_the_same_contracts(tmp_path):
    (tmp_path / "m.yaml").write_text("a:\n  f: raises\n")
    (tmp_path / "n.yaml").write_text("same_as: m\n")
    assert files.load(tmp_path / "n.yaml")["f"][0].kind == "raises"


def test_a_known_provider_narrows_the_contract():
    assert contract_for("file.chown", provider="win_file").describe() == (
        "file.chown raises an error or sets its retcode when it fails; this was read from the source of Salt."
    )
    assert contract_for("file.get_sum", provider="win_file").failure("File not found")


def test_a_function_without_a_contract_loads_no_yaml_and_no_salt():
    check = (
        "import sys; from saltext.reconcile.contracts import contract_for;"
        "assert not any(map(contract_for, ['site.deploy', 'file.nosuch', '../x.y', '']));"
        "assert 'yaml' not in sys.modules; assert contract_for('file.chown'); assert 'salt' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def released_examples():
    for rule in ("file-transfer", "error-value", "pillar-errors"):
        for example in builtins()[rule]["examples"]:
            made = contract_for(example["fun"])
            if made and not made.variants[0].judged_by:
                yield pytest.param(rule, example, id=example["fun"])


@pytest.mark.parametrize(("rule", "example"), list(released_examples()))
def test_contracts_agree_with_the_examples_of_the_built_in_rules(rule, example):
    failure = contract_for(example["fun"]).failure(example["return"], *read_arguments(example.get("args")))
    found = ("crashed" if failure.crashed else "failed", failure.rule) if failure else ("ok", rule)
    assert found == (example["expect"], rule)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.binary(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["error", "ret", "status", 0]), inner),
    max_leaves=6,
)


@settings(max_examples=40)
@given(VALUES, st.lists(VALUES, max_size=3))
def test_no_value_breaks_a_contract_or_is_both_failed_and_forgiven(value, positional):
    for module, path in files.module_files().items():
        for name in files.load(path):
            made = contract_for(f"{module}.{name}")
            made.relayed(value, positional)
            assert not (made.failure(value, positional) and made.leaked(1, value, positional))
