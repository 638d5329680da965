"""Contracts from pillar and from extensions, and policies for a function that `module.run` calls."""

import datetime
import functools
import sys

import jsonschema
import pytest
import yaml

from saltext.reconcile.commands.policies.explain import explain
from saltext.reconcile.commands.policies.suggest import suggest
from saltext.reconcile.contract_files import module_files, read_text
from saltext.reconcile.contracts import contract_for
from saltext.reconcile.contracts.extensions import from_extensions
from saltext.reconcile.model.answers import Check
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.views.terminal_policies import _check
from tests.unit.test_policy_tools import Master
from tests.unit.verdict_builders import book, job, nested, only, policy, run, state, verdict

pytestmark = pytest.mark.once

SCHEMA = jsonschema.Draft202012Validator(language.json_schema())
SHIP = {"shop.ship": {"fails": {"query": "res == `false`"}, "reason": "Nothing was shipped."}}
UNSHIPPED = {"res": False, "message": "No courier."}
NOT_SHIPPED = {"query": "res == `false`"}


def calling(fun, value, result=True, **more):
    return run(state("s", result, {fun: value, **more}, function="module.run"))


def in_old_syntax(fun, value, result=True):
    return run(state("s", result, {"ret": value}, function="module.run", name=fun))


def rejected(fun):
    return run(state("s", False, comment=f"'{fun}': False", function="module.run"))


@pytest.mark.parametrize(
    "wrap",
    [job, calling, in_old_syntax, lambda fun, value: job("runner.salt.execute", {"web1": value}, args=["web1", fun])],
)
def test_a_sites_contract_applies_wherever_the_function_runs(wrap):
    for rules in (book(contracts=SHIP), book({"contracts": SHIP})):
        found = verdict(wrap("shop.ship", UNSHIPPED), rules)
        assert (found.status, "Nothing was shipped." in found.reason) == ("failed", True)
        assert verdict(wrap("shop.ship", {"res": True}), rules).passed
    assert verdict(wrap("shop.ship", UNSHIPPED)).passed
    assert verdict(wrap("shop.ship", UNSHIPPED), book(contracts=SHIP, builtins={"shop": "audit"})).passed


def test_a_sites_contract_can_say_that_a_return_is_data():
    rules = book(contracts={"shop.settings": {"kind": "question", "data": True}, "runner.shop.open": "question"})
    assert verdict(job("shop.settings", {"success": False}, 1), rules).passed
    assert verdict(job("runner.shop.open", False), rules).passed
    assert not verdict(job("runner.shop.open", False)).passed


def test_the_shipped_lines_are_valid_in_pillar_too():
    lines = {
        f"{module}.{name}": line
        for module in ("cp", "file", "http", "publish", "runner.salt")
        for functions in yaml.safe_load(read_text(module_files()[module])).values()
        for name, line in functions.items()
        if "same_as" not in line
    }
    SCHEMA.validate({"reconcile": {"contracts": lines}})
    assert language.validate({"contracts": lines})["contracts"] == lines


def test_a_set_without_contracts_keeps_its_revision():
    assert list(language.validate({"contracts": {}})) == ["presets", "builtins", "policies", "budgets"]


def test_a_function_can_have_the_line_of_another():
    rules = book(contracts={**SHIP, "shop.post": {"same_as": "ship"}, "depot.send": {"same_as": "shop.ship"}})
    assert not any(verdict(job(fun, UNSHIPPED), rules).passed for fun in ("shop.post", "depot.send"))


BOMB = functools.reduce(lambda inner, _: [inner] * 10, range(12), "x")


@pytest.mark.parametrize(
    ("contracts", "words", "schema_knows"),
    [
        ([SHIP], "Remove any dashes", True),
        ({"ship": "raises"}, "contracts:ship: this is no function's name", True),
        ({"shop.ship": {"fail": False}}, "contracts:shop.ship: 'fail' is not a key here", True),
        ({"shop.ship": {"fails": {"querry": "a"}}}, "Did you mean 'query'?", True),
        ({"shop.ship": {"fails": False, "unless": "partial"}}, "Put it under `fails`", True),
        ({"shop.ship": {"fails": "Error"}}, "For a message, use `starts`", True),
        ({"shop.ship": None}, "not a valid kind", True),
        ({"shop.ship": {"fails": {"query": "res = false"}}}, "Correct the expression", False),
        ({"shop.ship": {"fails": {"matches": "(?<=a)b"}}}, "Correct the expression", False),
        ({"shop.ship": {"same_as": "nosuch"}}, "must name another function", False),
        ({"shop.ship": {"fails": {"equals": datetime.date(2027, 1, 1)}}}, "plain data", False),
        ({"shop.ship": {"fails": {"equals": BOMB}}}, "over 65536 characters", False),
        ({"shop.ship": {"fails": nested(5000, lambda inner: {"is": "any", "except": inner})}}, "shop.ship", False),
    ],
)
def test_a_wrong_contract_is_refused_with_the_fix(contracts, words, schema_knows):
    with pytest.raises(InvalidError) as refused:
        language.validate({"contracts": contracts})
    assert words in str(refused.value)
    assert not schema_knows or not SCHEMA.is_valid({"reconcile": {"contracts": contracts}})


def test_check_says_how_many_contracts_it_read():
    counts = {"policies": 0, "budgets": 0, "contracts": 1, "presets": 2, "examples": 0}
    assert "0 policies, 0 budgets, 1 contract, 2 presets, 0 examples" in str(
        [*_check(Check(0, [], "r", counts, [], [], []))]
    )


def forget_extensions():
    from_extensions.cache_clear()
    contract_for.cache_clear()
    sys.modules.pop("shop_ext", None)


@pytest.fixture
def extension(tmp_path, monkeypatch):
    (tmp_path / "shop-1.dist-info").mkdir()
    (tmp_path / "shop-1.dist-info/METADATA").write_text("Name: shop\nVersion: 1\n")
    points = "shop = shop_ext:LINES\ndepot = shop_ext:FILE\nbroken = shop_ext:WRONG\ngone = nosuch_ext:LINES\n"
    (tmp_path / "shop-1.dist-info/entry_points.txt").write_text(f"[saltext.reconcile.contracts]\n{points}")
    (tmp_path / "lines.yaml").write_text("depot.send: {fails: false}\nhttp.query: question")
    module = f"LINES = {SHIP!r}\nFILE = {str(tmp_path / 'lines.yaml')!r}\nWRONG = {{'a.b': 'fails'}}"
    (tmp_path / "shop_ext.py").write_text(module)
    # syspath_prepend raises once any test has imported salt.cli.salt, which blocks pkg_resources.
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    forget_extensions()
    yield
    forget_extensions()


def test_a_sites_line_outranks_an_extensions_which_outranks_ours(extension):
    refused = job("http.query", {"error": "Connection refused"})
    assert [verdict(each).passed for each in (job("shop.ship", UNSHIPPED), job("depot.send", False))] == [False, False]
    assert verdict(refused).passed
    assert not verdict(refused, book(contracts={"http.query": {"fails": {"has": "error"}}})).passed
    broken, gone = from_extensions().problems
    assert "extension broken (shop_ext:WRONG) are not used: a.b: 'fails' is not a valid kind" in broken
    assert "No module named 'nosuch_ext'" in gone


@pytest.mark.parametrize("wrap", [job, calling])
@pytest.mark.parametrize("value", [UNSHIPPED, {"error": "{{ x }}"}, {"status": "Failed"}, "ERROR: no van", False])
def test_suggest_drafts_a_contract_that_fails_the_return(tmp_path, wrap, value):
    master = Master(tmp_path, keep_returns="all")
    answer = suggest(master.config, master.job(wrap("shop.ship", value)))
    master.put(**yaml.safe_load(answer.text)["reconcile"])
    jid = master.job(wrap("shop.ship", value))
    assert master.outcomes[0].judgement.verdict.status == "failed"
    assert wrap is calling or "this is from the master" in str(explain(master.config, jid))


def test_suggest_drafts_none_for_a_good_return_or_a_function_that_has_one(tmp_path):
    master = Master(tmp_path, keep_returns="all")
    for ret in (job("shop.ship", {"res": True}), job("file.file_exists", False)):
        assert "Nothing failed" in suggest(master.config, master.job(ret)).text


@pytest.mark.parametrize("wrap", [calling, in_old_syntax, lambda fun, value: calling(f"{fun}:second", value)])
def test_a_policy_that_names_a_function_fails_its_call_in_module_run(wrap):
    rules = only({"fun": "shop.*"}, NOT_SHIPPED, "failed")
    assert verdict(wrap("shop.ship", UNSHIPPED), rules)[:2] == ("failed", "p")
    assert verdict(wrap("shop.ship", {"res": True}), rules).passed
    assert verdict(wrap("depot.ship", UNSHIPPED), rules).passed


FALSE = {"query": "@ == `false`"}
FORBIDS = policy({"fun": "shop.ship", "args": "gold"}, FALSE, "failed")


@pytest.mark.parametrize(
    ("ret", "policies", "status"),
    [
        (rejected("shop.ship"), [policy({"fun": "shop.ship"}, FALSE)], "warning"),
        (in_old_syntax("shop.ship", False, False), [policy({"fun": "shop.ship"}, FALSE)], "warning"),
        (calling("file.chown", "File not found"), [policy({"fun": "file.chown"}, {"output": "not found"})], "warning"),
        (calling("cmd.retcode", 3), [policy({"fun": "cmd.retcode"})], "warning"),
        # The call's arguments and its command are not in the return.
        (rejected("shop.ship"), [policy({"fun": "shop.ship", "args": "*"}, FALSE)], "failed"),
        (rejected("shop.ship"), [policy({"fun": "shop.ship"}, FALSE), FORBIDS], "failed"),
        (calling("cmd.retcode", 127), [policy({"fun": "cmd.retcode"}, {"retcode": 127})], "failed"),
        # Another call failed.
        (calling("shop.ship", UNSHIPPED, False), [policy({"fun": "shop.ship"}, NOT_SHIPPED)], "failed"),
        (calling("shop.ship", UNSHIPPED, **{"cmd.retcode": 3}), [policy({"fun": "shop.ship"}, NOT_SHIPPED)], "failed"),
    ],
)
def test_a_policy_forgives_a_call_only_as_far_as_the_return_shows_it(ret, policies, status):
    assert verdict(ret, book(policies=dict(enumerate(policies)))).status == status
