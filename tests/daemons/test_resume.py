"""`reconcile.resume` on real minions. Each step adds a line to a counter, which proves how often it ran."""

import itertools
import shutil
from collections import Counter

import pytest

from lab import wait_until
from tests.daemons.test_orchestration import step

_names = (f"resume{number}" for number in itertools.count())
# `mark NAME` counts a run, waits while NAME.hold exists, and fails while NAME.broken does.
MARK = """
echo "$1" >> "$HOME/counter"
while [ -e "$HOME/$1.hold" ]; do sleep 0.05; done
[ ! -e "$HOME/$1.broken" ]
"""
MODULE = """
def it(name, **_):
    done = __salt__["cmd.retcode"](f"{tool} {name}@{__opts__['id']}", ignore_retcode=True) == 0
    __context__["retcode"] = int(not done)
    return name
"""


class Story:
    def __init__(self, lab):
        self.lab, self.home = lab, lab.root / "home"
        for each in (*self.home.glob("*.broken"), *self.home.glob("*.hold")):
            each.unlink()
        (self.home / "counter").write_text("")
        self.name = next(_names)

    def on_master(self, name, **options):
        return step("cmd.run", name=f"{self.lab.root}/bin/mark {name}", **options)

    def nested(self, steps, **options):
        return step("salt.runner", name="state.orchestrate", mods=self.lab.write_sls(next(_names), steps), **options)

    def write(self, steps):
        self.lab.write_sls(self.name, steps)

    def begin(self, steps, *args):
        self.write(steps)
        since = self.lab.events.mark()
        running = self.lab.begin("salt-run", "state.orchestrate", self.name, *args)
        started = self.lab.events.wait("salt/run/*/new", lambda data: self.name in data["fun_args"], since=since)
        return running, started.data["jid"]

    def run(self, steps, *args):
        running, jid = self.begin(steps, *args)
        running.finish(120)
        return jid

    def resume(self, jid, *args):
        finished = self.lab.salt_run("reconcile.resume", jid, *args)
        assert finished.code == finished.json["retcode"]
        return finished.json

    def set(self, *flags):
        for flag in flags:
            (self.home / flag).touch()

    def clear(self, *flags):
        for flag in flags:
            (self.home / flag).unlink()

    def peek(self):
        return (self.home / "counter").read_text().split()

    def ran(self):
        """What has run since the last call."""
        found = self.peek()
        (self.home / "counter").write_text("")
        return Counter(found)


def on_minions(name, tgt="web*", **options):
    return step("salt.function", name="mark.it", tgt=tgt, arg=[name], **options)


def once(*names):
    return Counter(names)


def reused(doc):
    return [each["id"] for each in doc["steps"] if each.get("reused")]


def prepare(lab):
    tool = lab.write_tool("mark", MARK.replace("$HOME", str(lab.root / "home")))
    lab.write_module("mark", f"tool = {str(tool)!r}\n{MODULE}")
    lab.write_sls("marked", {"marked": step("cmd.run", name=str(tool) + " {{ pillar.step }}@{{ grains.id }}")})
    return lab


@pytest.fixture(scope="module")
def prepared(session_lab):
    return prepare(session_lab.start())


@pytest.fixture
def story(prepared, lab):
    return Story(lab)


def five_steps(story):
    return {
        "one": on_minions("one"),
        "two": story.on_master("two", require=["one"], check_cmd=[f"{story.lab.root}/bin/mark checked"]),
        "early handler": story.on_master("early", onchanges=["two"]),
        "three": on_minions("three", "web1", require=["two"], parallel=True),
        "four": step("salt.state", tgt="web*", sls="marked", pillar={"step": "four"}, require=["three"]),
        "late handler": story.on_master("late", onchanges=["two"], require=["four"]),
        "five": on_minions("five", require=["four"]),
    }


def test_it_goes_on_from_the_failed_minion_and_fires_the_handler_that_had_not_run(story):
    story.set("four@web2.broken")
    jid = story.run(five_steps(story))
    first = ("one@web1", "one@web2", "two", "checked", "early", "three@web1", "four@web1", "four@web2")
    assert story.ran() == once(*first)
    view = story.lab.salt_run("reconcile.lookup_jid", jid, "--out=reconcile").stdout
    assert view.splitlines()[-1] == f"Next: salt-run reconcile.resume {jid}"

    story.clear("four@web2.broken")
    since = story.lab.events.mark()
    preview = story.resume(jid, "test=True")
    assert (story.ran(), story.lab.events.matching("salt/job/*/new", since=since)) == ({}, [])
    assert (preview["retcode"], reused(preview)) == (0, ["one", "two", "early handler", "three"])
    would = {each["id"]: each["reason"] for each in preview["steps"] if each["status"] == "drift"}
    assert list(would) == ["four", "late handler", "five"]
    assert "on web2 only" in would["four"]

    doc = story.resume(jid)
    assert story.ran() == once("four@web2", "late", "five@web1", "five@web2")
    assert (doc["retcode"], doc["resumed_from"], reused(doc)) == (0, jid, reused(preview))
    four = next(each for each in doc["steps"] if each["id"] == "four")
    assert {name: each.get("reused") for name, each in four["minions"].items()} == {"web1": True, "web2": None}
    (states,) = doc["minions"].popitem()[1]["return"]["data"].values()
    assert next(iter(states.values()))["changes"] == {"ret": {"web1": "one", "web2": "one"}}

    again = story.resume(jid)
    assert (again["retcode"], story.ran()) == (1, {})
    assert doc["jid"] in again["error"]


def test_a_rollback_that_ran_takes_force_and_one_that_did_not_is_not_drawn_as_ok(story):
    steps = {
        "prepare": story.on_master("prepare"),
        "deploy": story.on_master("deploy"),
        "roll back": story.on_master("rollback", onfail=["deploy"]),
    }
    story.set("deploy.broken")
    jid = story.run(steps)
    story.ran()
    refused = story.resume(jid)
    assert (refused["retcode"], story.ran()) == (1, {})
    assert "roll back ran because of onfail" in refused["error"]

    second = story.resume(jid, "force=True")
    assert (second["retcode"], story.ran()) == (1, once("deploy", "rollback"))
    story.clear("deploy.broken")
    xml, markdown, html = (story.home / f"report.{kind}" for kind in ("xml", "md", "html"))
    reports = f"report=[{xml}, {markdown}, {html}]"
    view = story.lab.salt_run(
        "reconcile.resume", second["jid"], "force=True", "start=prepare", reports, "--out=reconcile"
    )
    assert (view.code, story.ran()) == (0, once("prepare", "deploy"))
    assert "  skipped  roll back" in view.stdout
    assert '<skipped message="skipped: State was not run because onfail' in xml.read_text()
    assert "roll back` | skipped" in markdown.read_text()
    assert "did not run" in html.read_text()


def test_nested_steps_are_reused_over_several_resumes_and_a_changed_step_sets_off_its_handler(story):
    inner = {"a": story.on_master("a"), "b": on_minions("b", require=["a"]), "c": story.on_master("c", require=["b"])}
    steps = {
        "build": story.on_master("build"),
        "notify": story.on_master("notify", onchanges=["build"]),
        "watcher": step("cmd.wait", name=f"{story.lab.root}/bin/mark watcher", watch=["build"]),
        "listener": step("cmd.wait", name=f"{story.lab.root}/bin/mark listener", listen=[{"cmd": "build"}]),
        "inner": story.nested(inner),
        "last": story.on_master("last", require=["inner"]),
    }
    story.set("b@web1.broken", "c.broken")
    jid = story.run(steps)
    assert story.ran() == once("build", "notify", "watcher", "listener", "a", "b@web1", "b@web2")

    story.clear("b@web1.broken")
    preview = next(each for each in story.resume(jid, "test=True")["steps"] if each["id"] == "inner")
    assert (reused(preview), story.ran()) == (["a"], {})
    jid = story.resume(jid)["jid"]
    assert story.ran() == once("b@web1", "c")

    story.write("{{ a typo")
    jid = story.resume(jid)["jid"]
    story.clear("c.broken")
    story.write({"new": story.on_master("new"), **steps, "build": story.on_master("build", cwd="/")})
    doc = story.resume(jid)
    assert (doc["retcode"], story.ran()) == (0, once("new", "build", "notify", "watcher", "listener", "c", "last"))
    assert story.resume(doc["jid"], "force=True", "start=c")["retcode"] == 0
    assert story.ran() == once("c", "last", "listener")


@pytest.mark.once
def test_of_two_resumes_at_once_one_is_refused_even_with_force(story):
    story.set("work.broken")
    jid = story.run({"work": story.on_master("work")})
    story.ran()
    story.set("work.hold")
    since = story.lab.events.mark()
    both = [story.lab.begin("salt-run", "reconcile.resume", jid, "force=True", "--out=json") for _ in range(2)]
    story.lab.events.wait("salt/run/*/ret", lambda data: data["fun"] == "runner.reconcile.resume", since=since)
    story.clear("work.broken", "work.hold")
    won, lost = sorted((each.finish(60).json for each in both), key=lambda doc: doc["retcode"])
    assert (won["retcode"], lost["retcode"], story.ran()) == (0, 1, once("work"))
    assert won["jid"] in lost["error"]


@pytest.mark.once
def test_a_run_that_was_killed_keeps_its_finished_steps(story):
    story.set("two.hold")
    running, jid = story.begin({"one": story.on_master("one"), "two": story.on_master("two")})
    wait_until(lambda: "two" in story.peek(), "the second step")
    assert "still running" in story.resume(jid, "force=True")["error"]
    running.kill()
    story.clear("two.hold")
    story.ran()
    assert "two was still going" in story.resume(jid)["error"]
    assert (story.resume(jid, "force=True")["retcode"], story.ran()) == (0, once("two"))


@pytest.mark.once
def test_a_runner_step_that_would_repeat_the_work_of_minions_that_passed_takes_force(story):
    story.set("work@web2.broken")
    jid = story.run({"work": step("salt.runner", name="reconcile.run", arg=["web*", "mark.it", "work"])})
    assert "work calls reconcile.run" in story.resume(jid)["error"]
    assert story.ran() == once("work@web1", "work@web2")


@pytest.mark.once
def test_a_frozen_minion_holds_it_back_and_its_late_return_counts(story):
    story.lab.minions["web2"].freeze()
    jid = story.run({"work": on_minions("work", timeout=3), "then": story.on_master("then", onchanges=["work"])})
    assert "Step work: web2. It " in story.resume(jid)["error"]
    story.lab.minions["web2"].thaw()
    story.lab.wait_return(story.lab.lookup(jid)["steps"][0]["jids"][0], "web2")
    assert story.resume(jid)["retcode"] == 0
    assert story.ran() == once("work@web1", "work@web2", "then")


@pytest.mark.once
def test_secret_arguments_come_from_the_job_cache_or_the_caller(story):
    story.set("s3cret.broken")
    jid = story.run({"use": story.on_master("{{ pillar.word }}")}, 'pillar={"word": "s3cret"}')
    jid = story.resume(jid)["jid"]
    assert story.ran() == once("s3cret", "s3cret")

    for folder in (story.lab.master.folder).glob("**/jobs/*/*"):
        if (folder / "jid").exists() and (folder / "jid").read_text() == jid:
            shutil.rmtree(folder)
    for args in ((), ('pillar={"word": "<redacted>"}',)):
        refused = story.resume(jid, *args)
        assert (refused["retcode"], story.ran()) == (64, {})
        assert "pillar" in refused["error"]
    story.clear("s3cret.broken")
    assert (story.resume(jid, 'pillar={"word": "s3cret"}')["retcode"], story.ran()) == (0, once("s3cret"))


@pytest.mark.once
def test_bad_input_and_a_crash_are_refused_before_anything_runs(story):
    jid = story.run({"first": on_minions("first"), "boom": step("salt.function", name="test.exception", tgt="web1")})
    plain = story.lab.job("web1", "test.ping").jid
    since = story.lab.events.mark()
    for args, code, said in (
        ((jid,), 1, "web1 crashed"),
        ((jid, "start=frist"), 64, "Did you mean 'first'?"),
        ((jid, "froce=True"), 64, "Did you mean 'force'?"),
        ((plain,), 64, "reconcile.rerun"),
        (("20200101000000000000",), 2, "No job"),
    ):
        doc = story.resume(*args)
        assert (doc["retcode"], said in doc["error"]) == (code, True), doc
    assert not story.lab.events.matching("salt/job/*/new", since=since)


@pytest.mark.once
def test_gates_are_evaluated_again_and_what_a_minion_changed_earlier_still_sets_off_a_handler(story):
    check = story.lab.job("web1", "test.ping").jid
    gate = step("reconcile.gate", jid=check)
    # Only web1 changes anything, and web2 fails until it is mended.
    flag = story.home / "uneven.broken"
    uneven = "x: test.{{ 'succeed_with' if grains.id == 'web1' else 'fail_without' if salt.file.file_exists('FLAG')"
    sls = story.lab.write_sls("uneven", uneven.replace("FLAG", str(flag)) + " else 'succeed_without' }}_changes")
    story.set(flag.name)
    steps = {
        "gate": gate,
        "checks": story.nested({"inner gate": gate, "work": story.on_master("work")}),
        "told": story.on_master("told", onchanges=["checks"]),
        "uneven": step("salt.state", tgt="web*", sls=sls, batch=1),
        "handler": story.on_master("handler", onchanges=["uneven"]),
    }
    jid = story.run(steps)
    assert story.ran() == once("work", "told")
    story.clear(flag.name)
    doc = story.resume(jid)
    assert (doc["retcode"], story.ran()) == (0, once("handler"))
    assert (reused(doc), reused(doc["steps"][1])) == (["checks", "told"], ["work"])
