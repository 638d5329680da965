"""The scan finds each way to hide a failure, and the installed Salt has no candidate without a contract."""

import textwrap

import pytest

from saltext.reconcile import contract_files
from scripts import census
from scripts.salt_source import Salt

pytestmark = pytest.mark.once

# Each of these has been seen to give a wrong result.
KNOWN = """
    http.query ssh.set_auth_key mine.send saltcheck.run_test publish.publish publish.runner publish.full_data
    state.show_lowstate state.pkg git.config_get cp.get_template cp.get_dir cp.recv file.chown file.makedirs
    pillar.items
    saltutil.cmd saltutil.runner saltutil.wheel grains.has_value slsutil.renderer
    runner.salt.cmd runner.salt.execute runner.git_pillar.update runner.fileserver.update wheel.key.accept
"""


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(textwrap.dedent(text))


@pytest.mark.parametrize(
    ("body", "sign"),
    [
        ("return False", "False"),
        ("try:\n  work()\nexcept OSError:\n  return None", "returns after an exception"),
        ("return f'Unable to read {a}'", "an error message"),
        ("ret = {}\nret['Error'] = a\nreturn ret", "an error dict"),
        ("return _helper()", "the result of _helper"),
        ("return __salt__['virtual.list']()", "the result of virtual.list"),
        ("return salt.utils.web.get()", "the result of salt.utils.web.get"),
        ("return __salt__['cmd.run']('ls').splitlines()", "runs a command as a lookup"),
        ("return __salt__[a]()", "calls a function that its caller names"),
        ("return {'enabled': False}", None),
        ("if a:\n  raise ValueError('Unable to read')\nreturn True", None),
        ("return __salt__['cmd.run']('ls')", None),
    ],
)
def test_the_scan_finds_each_kind_of_candidate(tmp_path, body, sign):
    write(tmp_path, "modules/m.py", f"def _helper(): return False\ndef f(a):\n{textwrap.indent(body, '  ')}")
    write(tmp_path, "utils/web.py", "def get(): return {'error': 1}")
    other = """
        __virtualname__ = "virtual"
        __func_alias__ = {"list_": "list"}
        def __virtual__(): return True
        def list_(): return False
    """
    write(tmp_path, "modules/other.py", other)
    assert Salt(tmp_path).functions(["m"])["m", "m", "f"].signs == ({sign} if sign else set())


def test_the_census_reports_what_is_missing_stale_or_wrong(tmp_path, monkeypatch):
    source = """
        def new(a):
            "Left out."
            return False
        def flagged(a, test=False): return False
        def claimed(): return False
    """
    write(tmp_path, "modules/m.py", source)
    lines = "m:\n  gone: raises\n  flagged: {fails: {is: false, unless: test}}\n  claimed: {fails: false, tried: true}"
    write(tmp_path, "m.yaml", lines)
    monkeypatch.setattr(contract_files, "module_files", lambda: {"m": tmp_path / "m.yaml"})
    taken = census.Census({series: Salt(tmp_path) for series in census.SERIES})
    assert taken.missing == [("m", "m", "new")]
    gone, flagged, claimed = taken.faults()
    assert gone.startswith("m.gone (in m): No series")
    assert flagged.endswith("write `args: [a, test]`.")
    assert claimed.startswith("m.claimed (in m): Write `tried: true` if")
    assert list(taken.reading("m"))[1:] == ["## new: False", "def new(a):", " return False"]


@pytest.fixture(scope="module")
def taken():
    return census.Census(census.installed())


def test_the_functions_known_to_give_wrong_results_are_candidates(taken):
    for functions in taken.functions.values():
        found = {f"{module}.{name}" for (module, _, name), function in functions.items() if function.signs}
        assert set(KNOWN.split()) - found == set()


def test_the_contracts_fit_the_installed_salt(taken):
    assert list(taken.faults()) == []


def test_every_candidate_has_a_contract(taken):
    assert not taken.missing, "Run scripts/census.py --missing for their source."
