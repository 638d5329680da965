"""States that Salt passes over without a word, and runs that have no states at all."""

from dataclasses import replace

import pytest

from tests.unit.test_declarations import QUIET, Master, check
from tests.unit.verdict_builders import book, job, run, verdict

pytestmark = pytest.mark.once

TYPO = "#!jinja|yamll\nrules: test.nop"
DROPPED = "salt://firewall.sls line 1 names the renderer yamll"


@pytest.fixture
def master(tmp_path):
    return Master(tmp_path).serve(site="quiet: file.managed", firewall=TYPO, hidden="__setup: test.nop")


@pytest.mark.parametrize(
    ("fun", "args", "why"),
    [
        ("state.apply", ["site,firewall", "exclude=other"], DROPPED),
        ("state.apply", ["site,firewall", {"exclude": [{"id": "other"}]}], DROPPED),
        ("state.apply", ["site,firewall", "terse=True"], DROPPED),
        ("state.apply", ["site,firewall", "exclude=other,fire*"], None),
        ("state.apply", ["site,firewall", "exclude=[{'sls': 'firewall'}]"], None),
        ("state.sls", ["site,firewall", False, "firewall"], None),
        ("state.sls_id", ["quiet", "site,firewall"], DROPPED),
        ("state.apply", ["site,hidden", {"exclude": [{"id": "other"}]}], "__setup"),
        ("state.apply", ["site,hidden", {"exclude": [{"id": "__setup"}]}], None),
        ("state.sls_id", ["quiet", "site,hidden"], None),
    ],
)
def test_only_an_option_that_leaves_the_states_out_excuses_them(master, fun, args, why):
    check(verdict(run(QUIET, fun=fun, args=args), book(), master.context()), why)


def test_a_file_that_has_a_state_in_the_return_was_in_the_run(master):
    master.serve(top="base: {'G@role:web': [site]}", site="include: [firewall]\nquiet: file.managed")
    check(verdict(run(QUIET), book(), master.context()), DROPPED)


@pytest.mark.parametrize(("in_dev", "passes"), [(TYPO + "\n# Newer.", False), ("rules: test.nop", True)])
def test_without_a_saltenv_every_copy_must_be_dropped(master, in_dev, passes):
    master.write("dev/firewall.sls", in_dev)
    assert verdict(run(QUIET, args=["site,firewall"]), book(), master.context()).passed is passes


@pytest.mark.parametrize(
    ("include", "requested", "passes"),
    [
        ("{% if a %}\ninclude: [firewall]\n{% endif %}", True, False),
        ("include: ['{{ role }}']", True, False),
        ("include: ['fire*']", True, False),
        ("{% if a %}\ninclude: [firewall]\n{% endif %}", False, True),
        ("", True, True),  # It was the `source` of a state.
    ],
)
def test_a_file_under_a_condition_counts_if_the_minion_asked_for_it(master, include, requested, passes):
    master.serve(site=f"{include}\nquiet: file.managed")
    context = master.context(published=2e10, requested_since=lambda *_: [("firewall", "base")] * requested)
    assert verdict(run(QUIET, args=["site"]), book(), context).passed is passes


@pytest.mark.parametrize(
    ("top", "args", "why"),
    [
        ("base: {'*': [empty]}", [], None),
        ("base: {web1: [{{ nope }}]}", [], "salt://top.sls may not have rendered"),
        ("{{ nope.nope }}\nbase: {'*': [empty]}", [], "salt://top.sls"),
        ("{% do nope.nope() %}\nbase: {'*': [empty]}", [], "salt://top.sls may not have rendered"),
        ("base: {'*': [empty], '*': [empty]}", [], "salt://top.sls may not have rendered"),
        ("base: {'*': [empty", [], "salt://top.sls"),
        ("base: {db1: [empty]}", [], "salt://top.sls may give this host no SLS"),
        ("base: {'*': [empty]}", ["saltenv=dev"], "no SLS"),
        ("base: {'*': [site]}", [], "the state quiet at salt://site.sls line 1 did not run"),
        ("base: {'*': [site]}", ["exclude=site"], None),
    ],
)
def test_an_empty_highstate_under_salt_ssh_passes_only_for_a_known_cause(tmp_path, top, args, why):
    master = Master(tmp_path).serve(top=top, empty="", site="quiet: file.managed")
    check(verdict(job("state.highstate", {}, 2, args, daemonless=True), book(), master.context()), why)


def test_a_terse_highstate_in_which_nothing_changed_passes(tmp_path):
    master = Master(tmp_path).serve(top="{# Roles #}\nbase: {'G@role:web': [site]}", site="quiet: file.managed")
    ret = job("state.highstate", {}, 2)
    check(verdict(ret, book(), master.context()), None)
    check(verdict(replace(ret, fun="state.template", args=["/tmp/a.sls"]), book(), master.context()), "are not known")
