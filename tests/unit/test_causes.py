"""One outage is one problem, and two causes are two.

`error_texts/` has five texts for each of 54 causes. The causes are model-labelled. The tools of Debian 12 printed the
texts, against servers and disks that were made to fail, in a network with only loopback. Those of five systemd causes
were filled in from the messages that public bug reports quote. `held-out.json` played no part in the first tuning.
"""

import contextlib
import json
import random
import re
import sqlite3
from collections import defaultdict
from pathlib import Path

import pytest

from saltext.reconcile.commands.fleet.history import rebuild
from saltext.reconcile.commands.policies.drafts import _pattern
from saltext.reconcile.history.causes import gist, pieces_of_outage
from saltext.reconcile.history.state_history import Sighting
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.ledger.run_summary import decode_summary, packed_summary
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.model.error_lines import telling_line
from tests.unit.fleets import Site, changed, failed, highstate, passed, shown
from tests.unit.recorded_jobs import Records
from tests.unit.verdict_builders import RUN_CONTEXT, book, command_state, policy, run, state

pytestmark = pytest.mark.once
PKG_COMMENT = "Problem encountered installing package(s). Additional info follows:\n\nerrors:\n    - "


def texts(half):
    return json.loads((Path(__file__).parent / f"error_texts/{half}.json").read_text())


def as_command(text, name="install"):
    changes = {"pid": 7, **{key: text[key] for key in ("retcode", "stdout", "stderr")}}
    return state(name, False, changes, f'Command "{name}" run', "cmd.run")


def as_comment(text):
    output = f"{text['stdout']}\n{text['stderr']}".strip()
    return state("install", False, comment=PKG_COMMENT + output.replace("\n", "\n      "), function="pkg.installed")


def problem_of(text, form):
    ret = run(form(text))
    (result,) = decode_summary(packed_summary(ret, judge(ret, book(), RUN_CONTEXT))).results
    return Sighting.failing(text["minion"], result.sls, result.id, result.reason, result.said or "").id


def score(causes, form):
    """Every cause is met by the same state and command, which is the worst case for merging."""
    ids = {cause: {problem_of(text, form) for text in some} for cause, some in causes.items()}
    sharing = defaultdict(list)
    for cause, some in ids.items():
        for each in some:
            sharing[each].append(cause)
    split = {cause: len(some) for cause, some in ids.items() if len(some) > 1}
    return sum(map(len, ids.values())) / len(ids), split, [each for each in sharing.values() if len(each) > 1]


@pytest.mark.parametrize("form", [as_command, as_comment])
def test_real_errors_are_neither_split_nor_merged(form):
    problems_per_cause, split, merged = score(texts("tuning") | texts("held-out"), form)
    assert (problems_per_cause <= 1.05, merged) == (True, []), split


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "connect to host 10.0.0.5 port 22: Connection refused",
            "connect to host 10.0.0.6 port 22: Connection refused",
        ),
        ("connect to db1 port 5432: Connection refused", "connect to db1 port 6432: Connection refused"),
        ("Could not resolve host: alpha", "Could not resolve host: beta"),
        ("/run/a.sock: Connection refused", "/run/b.sock: Connection refused"),
        ("http://m.example/a.deb 404 Not Found", "http://m.example/b.deb 404 Not Found"),
        ("/boot/x: No space left on device", "/var/x: No space left on device"),
        ("shop 2.4.6.1 not found", "shop 2.4.6.2 not found"),
    ],
)
def test_what_tells_causes_apart_is_kept(one, other):
    assert gist(one) != gist(other)


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        (
            "E: Release file for http://m.example/InRelease is expired (invalid since {}).",
            "2d 3h 4min 5s",
            "9h 1min 7s",
        ),
        ("See /root/.npm/_logs/{}-debug-0.log", "2026-12-10T10_11_12_123Z", "2026-12-11T09_00_01_007Z"),
        ("Cannot write backup-{}.tar", "20261210-101112", "20261211-090001"),
        ("/bin/sh: line 1: {} Killed /opt/build", "31337", "  812"),
        ("[emerg] {}: unknown directive", "812#812", "31337#31337"),
        ("{}:error:0909006C:PEM routines:get_name:no start line", "40E7C3D1A27F0000", "140093218379072"),
        ("com.shop.Pool@{} is closed", "1b6d3586", "74a14482"),
        ('pods "web-{}" not found', "7d4b9c6f8-x2k9q", "5c689d88bb-m7tzw"),
        ("Process 1 waits for ShareLock on transaction {}", "5678", "91011"),
        ("Connection closed by {} port 22", "140.82.121.3", "140.82.121.4"),
    ],
)
def test_what_differs_each_time_splits_no_cause(text, one, other):
    assert gist(text.format(one)) == gist(text.format(other))


def test_npm_errors_are_told_apart_by_their_code_and_not_by_their_last_line():
    stderr = "npm ERR! code {}\nnpm ERR! A complete log of this run can be found in: /root/.npm/_logs/debug-0.log"
    said = [{"minion": "web1", "retcode": 1, "stdout": "", "stderr": stderr.format(code)} for code in ("E401", "E404")]
    assert len({problem_of(each, as_command) for each in said}) == 2


def test_any_text_is_split_whole_and_fits_its_own_pattern():
    dice = random.Random(26)
    words = [
        word for some in texts("tuning").values() for word in re.split("( )", some[0]["stderr"].replace("\n", " "))
    ]
    for _ in range(300):
        start = dice.randrange(len(words))
        line = "".join([*words[start : start + 30], *dice.sample(words, 5)]).strip()
        assert "".join(piece for piece, _ in pieces_of_outage(line)) == line
        assert re.search(_pattern(line), line), line


def test_one_outage_gets_one_pattern_which_forgives_no_other():
    lines = {
        cause: [telling_line([text["stderr"]], only_outages=True) for text in some]
        for cause, some in (texts("tuning") | texts("held-out")).items()
        if cause.startswith(("apt", "dnf"))
    }
    lines = {cause: some for cause, some in lines.items() if all(some)}
    assert len(lines) >= 10
    for cause, some in lines.items():
        (pattern,) = set(map(_pattern, some))
        assert {other for other in lines for line in lines[other] if re.search(pattern, line)} == {cause}


@pytest.fixture
def site(tmp_path, monkeypatch):
    made = Site(tmp_path, monkeypatch, ["web1", "web2", "web3"], stale_after="9d")
    for minion in made.keys:
        made.record(minion, highstate())
    made.tick()
    yield made
    made.close()


def test_an_outage_is_one_problem_that_shows_its_cause(site):
    outage = texts("tuning")["apt: a proxy answers 502"]
    events = [site.runs(highstate(as_command(text)), minion=site.keys[at % 3]) for at, text in enumerate(outage)]
    assert (events, [each.minions for each in site.open()]) == ([["opened"], [], [], [], []], [site.keys])
    assert "502 Bad Gateway" in shown(site.problems())


def test_a_failure_that_a_policy_forgives_is_waived_until_it_passes_or_the_policy_goes(site):
    def runs(minion, retcode=3, forgiven=True):
        policies = {"quiet": policy({"id": "report"})} if forgiven else {}
        policy_store(site.config).offer(None, {"reconcile": {"policies": policies}})
        events = site.runs(highstate(command_state(retcode=retcode)), minion=minion)
        (problem,) = site.problems("failing").problems
        return *events, problem.phase, *problem.minions, site.problems().retcode

    assert runs("web1", forgiven=False) == ("opened", "new", "web1", 1)
    assert runs("web2", forgiven=False) == ("new", "web1", "web2", 1)
    assert runs("web1") == ("new", "web2", 1)
    assert runs("web2") == ("waived", "waived", "web1", "web2", 0)
    assert runs("web2") == ("waived", "web1", "web2", 0)
    assert "Waived" in shown(site.problems())
    assert "warning on web1, web2\n    Why." in shown(site.fleet())
    assert site.fleet().minions["web1"].problems == []
    assert runs("web1", forgiven=False) == ("regressed", "regressed", "web1", 1)
    assert runs("web1", 0) == ("waived", "waived", "web2", 0)
    assert runs("web2", 0) == ("fixed", "fixed", "web1", "web2", 0)


@pytest.mark.parametrize(("first", "kinds"), [(changed, []), (passed, ["always_changing"])])
def test_a_command_is_always_changing_only_if_it_has_a_guard(site, first, kinds):
    site.runs(*(highstate(each(function="cmd.run")) for each in (first, *[changed] * 5)))
    assert [each.kind for each in site.problems().problems] == kinds


def test_the_terminal_lists_every_failing_problem(site):
    site.runs(highstate(*(failed(f"state{number}") for number in range(40))))
    text = shown(site.problems())
    assert [each.id in text for each in site.open()] == [True] * 40
    assert "--out=json" not in text


@pytest.mark.parametrize("rebuilt", [False, True])
def test_the_acks_of_the_release_survive_its_problems_being_grouped_anew(tmp_path, monkeypatch, rebuilt):
    path = Records(tmp_path, {}).config.ledger_path
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((Path(__file__).parent / "acks-of-0.2.0.sql").read_text())
    with contextlib.closing(Site(tmp_path, monkeypatch, ["web1", "web2", "web3"], stale_after="9d")) as site:
        site.now, site._jid = site.now + 7 * 3600, site._jid - 100
        before = {each.id: each for each in site.open()}
        assert [each.state_id for each in before.values()].count("install") == 6
        if rebuilt:
            rebuild(site.config)
        assert site.tick() == []
        assert [each.state_id for each in site.open() if not each.acknowledged] == ["unacknowledged"]

        update = texts("tuning")["apt: a proxy answers 502"][0]
        said = "E: Failed to fetch http://mirror.example.org/debian/InRelease  503  Service Unavailable [IP: 10.0.0.9]"
        states = [as_command({"retcode": 100, "stdout": "", "stderr": said}), as_command(update, "update")]
        states += [failed("motd", "Permission denied"), failed("unacknowledged", "Permission denied")]
        assert [site.runs(highstate(*states), minion=minion) for minion in site.keys] == [[], [], []]
        after = {each.state_id: each for each in site.problems(since=1).problems if each.kind == "failing"}
        assert len(site.problems("failing", since=1).problems) == len(after) == 4
        assert [state for state, each in after.items() if not each.acknowledged] == ["unacknowledged"]
        assert {each.first_seen for each in after.values()} == {before[after["motd"].id].first_seen}

        site.ack(after["install"].id, 0)
        other = as_command({"retcode": 100, "stdout": "", "stderr": "E: Unable to locate package shop"}, "update")
        assert site.runs(highstate(states[0], other, *states[2:])) == ["opened"]
        assert {each.state_id for each in site.open() if each.needs_attention} == {
            "install",
            "update",
            "unacknowledged",
        }


def test_minions_that_fall_silent_together_are_named_in_one_event(site):
    site.now += 10 * 86_400
    assert site.tick() == ["opened"] * 3
    first, *others = (data for _, data in site.events)
    assert (first["minions"] + first["other_minions"], "told_with" in first) == (site.keys, False)
    assert [each["told_with"] for each in others] == [first["id"]] * 2
