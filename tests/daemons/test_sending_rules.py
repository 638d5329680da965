"""The five rules of sending, each on a fault that a real master showed. `deploy` logs each release on each minion."""

import os
import signal

import pytest
import salt.version
import yaml

from lab import wait_until
from lab.fake import new_jid
from tests.daemons.records import statuses
from tests.daemons.test_orchestration import step
from tests.daemons.test_run import PATIENT
from tests.daemons.test_synced_side import sync

MINIONS = ("web1", "web2")
QUICK = {"timeout": 2, "gather_job_timeout": 6}
ROLE = "role:front end"
DEPLOY = """
deploy:
  cmd.run:
    - name: >
        echo {{ pillar.get('v', 'none') }} >> WORK/{{ grains.id }}.ran;
        while test -e WORK/{{ grains.id }}.hold; do sleep 0.1; done; test ! -e WORK/{{ grains.id }}.broken
"""


def build(make, **more):
    minions = {name: {"grains": {"role": "front end"}} for name in MINIONS}
    made = make(minions=minions, master=QUICK, start=False, **more)
    made.write_sls("deploy", DEPLOY.replace("WORK", str(made.root / "work")))
    made.write("work/.keep", "")
    return made


@pytest.fixture(scope="module")
def session(make_module_lab):
    return build(make_module_lab)


@pytest.fixture
def fleet(session):
    yield session.start()
    session.master.configure(**QUICK)
    for path in session.root.glob("work/web*"):
        path.unlink()


def ran(fleet):
    return {path.stem: path.read_text().split() for path in fleet.root.glob("work/*.ran")}


def deploy(fleet, command, version, *words, tgt="web*"):
    return fleet.salt_run(f"reconcile.{command}", tgt, "state.apply", "deploy", f"pillar={{v: {version}}}", *words)


def ended(fleet, jid):
    wait_until(lambda: not (fleet.master.state_folder / "rollouts" / jid).exists(), "the rollout to end", timeout=120)
    return fleet.lookup(jid, "wait=100")


def orchestrate(fleet, name, steps, *words):
    jid = new_jid()
    fleet.salt_run("state.orchestrate", fleet.write_sls(name, steps), f"--jid={jid}", *words)
    return jid


def set_role(fleet, minion, role):
    fleet.minions[minion].configure(grains={"role": role})
    fleet.minions[minion].restart()
    fleet.minions[minion].wait_ready()


@pytest.mark.once
def test_newer_work_halts_a_rollout_and_a_resume(fleet):
    old = deploy(fleet, "rollout", "v1", "waves=1,100%", "wave_wait=1h", "detach=True").json["jid"]
    fleet.wait_return(old, "web1")
    fleet.job("web2", "state.sls", "deploy", kwarg={"pillar": {"v": "v0"}, "test": True})
    newer = fleet.job("web2", "state.sls", "deploy", kwarg={"pillar": {"v": "v2"}, "queue": True}).jid
    doc = ended(fleet, old)
    assert (doc["rollout"]["state"], newer in doc["rollout"]["reason"]) == ("halted", True)
    refused = fleet.salt_run("reconcile.resume", old, "force=True")
    assert (refused.code, newer in refused.json["error"], ran(fleet)) == (1, True, {"web1": ["v1"], "web2": ["v2"]})


@pytest.mark.once
def test_the_gate_knows_the_release(fleet):
    fleet.job("web2", "state.sls", "deploy", kwarg={"pillar": {"v": "v2"}})

    def gate(version):
        args = ["deploy", {"pillar": {"v": version}}]
        return {version: step("reconcile.gate", tgt="web2", fun="state.sls", args=args)}

    doc = fleet.lookup(orchestrate(fleet, "gates", gate("v1") | gate("v2")))
    assert [each["status"] for each in doc["steps"]] == ["failed", "ok"]


def test_later_sends_go_only_to_minions_that_still_match_by_their_own_grains(fleet):
    """The grain has a space in it, and the master's cache lacks web1 throughout."""
    fleet.write("work/web1.broken", "")
    fleet.salt_run("cache.clear_grains", "tgt=web1")
    first = deploy(fleet, "rollout", "v1", "waves=1,100%", "tgt_type=grain", tgt=ROLE)
    assert (statuses(first.json), ran(fleet)) == ({"web1": "failed", "web2": "busy"}, {"web1": ["v1"]}), first
    (fleet.root / "work/web1.broken").unlink()
    set_role(fleet, "web2", "db")
    again = fleet.salt_run("reconcile.resume", first.json["jid"])
    set_role(fleet, "web2", "front end")
    assert (again.code, ran(fleet)) == (3, {"web1": ["v1", "v1"]}), again
    assert "no longer matches" in again.json["minions"]["web2"]["reason"]


@pytest.mark.once
def test_a_job_waits_for_a_minion_that_the_cache_lacks(fleet):
    since = fleet.events.mark()
    fleet.salt_run("cache.clear_grains", "tgt=web2")
    hold = fleet.write("work/web2.hold", "")
    fleet.write("work/web2.broken", "")
    early = deploy(fleet, "run", "v1", "tgt_type=grain", "timeout=4", tgt=ROLE)
    probe = fleet.events.wait("salt/job/*_0/new", lambda data: data["tgt"] == ROLE, since=since).data["jid"]
    fleet.wait_return(probe, "web2")
    hold.unlink()
    assert (early.code, fleet.lookup(early.json["jid"], "wait=60")["summary"]) == (5, {"changed": 1, "failed": 1})


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "code"), [(True, 1), (False, 0)])
def test_a_step_waits_for_a_minion_that_the_cache_lacks(make_lab, engine, code):
    lab = build(make_lab, engine=engine).start()
    lab.salt_run("cache.clear_grains", "tgt=web2")
    late = "test {{ grains.id }} = web1 || { sleep 4; exit 9; }"
    steps = {
        "it": step(
            "salt.function", name="cmd.shell", tgt=ROLE, tgt_type="grain", arg=[late], kwarg={"template": "jinja"}
        )
    }
    lab.write_sls("unlisted", "#!yaml\n" + yaml.safe_dump(steps))
    assert lab.salt_run("state.orchestrate", "unlisted").code == code


@pytest.mark.slow
def test_without_the_data_cache_a_minion_that_does_not_match_is_not_lost(make_lab):
    lab = make_lab(minions={"web1": {"grains": {"role": "a"}}, "web2": {}}, master={"minion_data_cache": False})
    assert statuses(lab.salt_run("reconcile.run", "role:a", "test.ping", "tgt_type=grain").json) == {"web1": "ok"}


@pytest.mark.slow
def test_an_offline_canary_gives_way_to_the_next_and_missing_allows_it(fleet):
    fleet.minions["web1"].stop()
    done = deploy(fleet, "rollout", "v1", "waves=1,100%", "missing=1")
    assert (done.code, [wave["minions"] for wave in done.json["waves"]]) == (0, [["web2"], ["web1"]]), done
    fleet.start()
    assert (fleet.salt_run("reconcile.resume", done.json["jid"]).code, ran(fleet)) == (0, {m: ["v1"] for m in MINIONS})


@pytest.mark.slow
def test_a_canary_that_only_pretends_halts_the_rollout(make_lab):
    fleet = build(make_lab)
    fleet.minions["web1"].configure(test=True)
    done = deploy(fleet.start(), "rollout", "v1", "waves=1,100%", "failed=100%")
    assert (done.code, statuses(done.json), ran(fleet)) == (1, {"web1": "failed", "web2": "busy"}, {}), done


@pytest.mark.slow
def test_a_catch_up_is_dropped_after_a_rollback_that_never_arrived(fleet):
    fleet.minions["web2"].stop()
    bad = deploy(fleet, "rollout", "bad", "catch_up=1h").json
    good = deploy(fleet, "run", "good").json
    fleet.start()
    dropped = ended(fleet, bad["jid"])["minions"]["web2"]
    assert (bad["rollout"]["catch_up"], ran(fleet)) == (["web2"], {"web1": ["bad", "good"]})
    assert good["jid"] in dropped["reason"]
    assert fleet.salt_run("reconcile.rerun", good["jid"], "only=offline").code == 0


@pytest.mark.slow
def test_nothing_is_sent_across_a_time_without_the_engine_and_cancel_works_in_it(make_lab):
    fleet = build(make_lab).start()
    fleet.minions["web1"].stop()
    cancelled, pending = (
        fleet.salt_run("reconcile.rollout", "web1", "test.echo", word, "catch_up=1h").json for word in "ab"
    )
    engines = fleet.master.config["engines"]
    fleet.master.configure(engines=[])
    fleet.engine = False
    fleet.restart_master()
    assert fleet.salt_run("reconcile.cancel", cancelled["jid"]).json["cancelled"]
    fleet.master.configure(engines=engines)
    fleet.master.restart()
    fleet.start()
    assert "without the engine" in ended(fleet, pending["jid"])["minions"]["web1"]["reason"]
    assert "force=True" in fleet.salt_run("reconcile.resume", pending["jid"]).json["error"]
    assert fleet.salt_run("reconcile.resume", pending["jid"], "force=True").code == 0


@pytest.mark.slow
def test_the_minion_sides_record_is_proof_that_a_job_never_started(make_lab):
    fleet = build(make_lab, engine={"minion_side": "*"}).start()
    sync(fleet)
    fleet.job("web*", "test.ping")
    fleet.minions["web2"].stop()
    hold = fleet.write("work/web1.hold", "")
    running = fleet.begin("salt-run", "--out=json", "reconcile.run", "web*", "state.apply", "deploy")
    wait_until(lambda: ran(fleet), "the work to begin")
    fleet.minions["web1"].kill()
    first = running.finish().json
    hold.unlink()
    again = fleet.start().salt_run("reconcile.rerun", first["jid"])
    assert (statuses(again.json), ran(fleet)) == (
        {"web1": "offline", "web2": "changed"},
        {m: ["none"] for m in MINIONS},
    )


@pytest.mark.slow
def test_a_job_that_may_have_been_sent_has_its_jid_and_a_stale_send_is_not_made(make_lab):
    fleet = build(make_lab)
    fleet.master.configure(publish_timeout=2)
    workers = fleet.start().master.worker_pids()
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    try:
        plain = fleet.salt_run("reconcile.run", "web1", "state.apply", "deploy")
        turned = fleet.salt_run("reconcile.rollout", "web2", "state.apply", "deploy", "timeout=12")
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGCONT)
    assert (plain.code, turned.code) == (5, 5), (plain, turned)
    fleet.wait_return(plain.json["jid"], "web1")
    assert (fleet.lookup(turned.json["jid"], "wait=60")["not_reached"], ran(fleet)) == (1, {"web1": ["none"]})


@pytest.mark.slow
def test_a_resume_does_not_repeat_a_step_that_took_its_minion_down(fleet):
    fleet.write("work/web1.hold", "")
    jid, sls = new_jid(), fleet.write_sls("reboot", {"it": step("salt.state", tgt="web1", sls="deploy")})
    running = fleet.begin("salt-run", "state.orchestrate", sls, f"--jid={jid}")
    wait_until(lambda: ran(fleet), "the work to begin")
    fleet.minions["web1"].kill()
    running.finish()
    fleet.lookup(fleet.lookup(jid)["steps"][0]["jids"][0], "wait=60")
    fleet.start().master.configure(gather_job_timeout=PATIENT)
    refused = fleet.salt_run("reconcile.resume", jid)
    assert (refused.code, ran(fleet)) == (1, {"web1": ["none"]})
    assert "may have run the job" in refused.json["error"]


@pytest.mark.slow
def test_a_resumed_step_goes_by_its_target_as_it_is_now(make_lab):
    fleet = build(make_lab).start()
    broken = fleet.write("work/web2.broken", "")
    jid = orchestrate(fleet, "by_role", {"it": step("salt.state", tgt=ROLE, tgt_type="grain", sls="deploy")})
    broken.unlink()
    set_role(fleet, "web2", "db")
    fleet.add_minion("web3", {"grains": {"role": "front end"}}).wait_ready()
    again = fleet.salt_run("reconcile.resume", jid)
    assert (again.code, ran(fleet)) == (0, {name: ["none"] for name in ("web1", "web2", "web3")}), again


@pytest.mark.once
def test_a_resume_refuses_to_mix_releases_or_to_undo_a_newer_run(fleet):
    def with_pillar(version):
        fleet.set_pillar(
            f"v: {version}\ntoken: {{{{ range(99999) | random }}}}-{{{{ range(99999) | random }}}}", "web*"
        )

    broken = fleet.write("work/web2.broken", "")
    with_pillar("v1")
    fleet.write_sls("role", "include: [.middle]")
    fleet.write_sls("middle", "include:\n  - deploy\n")
    steps = {"it": step("salt.state", tgt="web*", sls="role")}
    jid = orchestrate(fleet, "mixed", steps)
    assert fleet.salt_run("reconcile.resume", jid, "test=True").code == 0
    with_pillar("v2")
    fleet.write_sls("middle", "include: [deploy]")
    error = fleet.salt_run("reconcile.resume", jid).json["error"]
    assert [each in error for each in ("salt://middle.sls", "the pillar of web1", "start='it'")] == [True] * 3, error
    broken.unlink()
    newer = orchestrate(fleet, "mixed", steps)
    assert newer in fleet.salt_run("reconcile.resume", jid, "start=it").json["error"]
    fleet.clear_pillars()
    assert ran(fleet) == {name: ["v1", "v2"] for name in MINIONS}


@pytest.mark.once
def test_a_step_is_not_reused_once_a_step_that_it_requires_is_declared_differently(fleet):
    log = fleet.root / "work/web1.ran"
    steps = {
        "build": step("cmd.run", name=f"echo build{{{{ pillar.v }}}} >> {log}"),
        "gate": step("reconcile.gate", jid=fleet.job("web1", "test.ping").jid, require=["build"]),
        "install": step("cmd.run", name=f"echo install >> {log}", require=["gate"]),
        "announce": step("cmd.run", name="test {{ pillar.v }} = 2", require=["install"]),
    }
    again = fleet.salt_run("reconcile.resume", orchestrate(fleet, "built", steps, "pillar={v: 1}"), "pillar={v: 2}")
    assert (again.code, ran(fleet)) == (0, {"web1": ["build1", "install", "build2", "install"]}), again


@pytest.mark.slow
def test_a_resumed_step_is_owed_to_a_failed_minion_that_the_cache_has_forgotten(fleet):
    fleet.job("web*", "saltutil.refresh_pillar", kwarg={"wait": True})
    fleet.write("work/web2.broken", "")
    jid = orchestrate(fleet, "forgotten", {"it": step("salt.state", tgt=ROLE, tgt_type="grain", sls="deploy")})
    fleet.salt_run("cache.clear_all", "tgt=*")
    assert (fleet.salt_run("reconcile.resume", jid).code, ran(fleet)) == (1, {"web1": ["none"], "web2": ["none"] * 2})


@pytest.mark.slow
def test_a_resumed_step_does_not_overwrite_work_that_ran_during_the_resume(fleet):
    flag, hold = fleet.write("work/web.broken", ""), fleet.root / "work/web.hold"
    wait = f"test ! -e {flag} && touch {hold} && while test -e {hold}; do sleep 0.1; done"
    steps = {"wait": step("cmd.run", name=wait)}
    steps["it"] = step("salt.state", tgt="web1", sls="deploy", pillar={"v": "v1"}, require=["wait"])
    jid = orchestrate(fleet, "overtaken", steps)
    flag.unlink()
    running = fleet.begin("salt-run", "reconcile.resume", jid)
    wait_until(hold.exists, "the first step")
    deploy(fleet, "run", "v2", tgt="web1")
    hold.unlink()
    assert (running.finish().code, ran(fleet)) == (1, {"web1": ["v2"]})


@pytest.mark.slow
def test_work_that_runs_during_the_first_ping_is_newer(fleet):
    fleet.minions["web2"].stop()
    since = fleet.events.mark()
    running = fleet.begin("salt-run", "reconcile.run", "web*", "state.apply", "deploy", "pillar={v: v1}", "batch=1")
    fleet.events.wait("salt/job/*/new", lambda data: data["fun"] == "test.ping", since=since)
    fleet.job("web1", "state.apply", "deploy", kwarg={"pillar": {"v": "v2"}})
    assert (running.finish().code != 0, ran(fleet)) == (True, {"web1": ["v2"]})


@pytest.mark.slow
def test_a_rollout_is_not_resumed_with_another_release_and_cancel_finds_its_resume(fleet):
    fleet.set_pillar({"v": "v1"}, "web*")
    words = ("web*", "state.apply", "deploy", "waves=1,100%", "check=cmd.run", "check_arg=exit 1")
    jid = fleet.salt_run("reconcile.rollout", *words).json["jid"]
    fleet.set_pillar({"v": "v2"}, "web*")
    assert "the pillar of web1 changed" in fleet.salt_run("reconcile.resume", jid, "check=test.ping").json["error"]
    again = fleet.salt_run("reconcile.resume", jid, "check=test.sleep", "check_arg=30", "force=True", "detach=True")
    cancelled = fleet.salt_run("reconcile.cancel", jid).json
    fleet.clear_pillars()
    assert (cancelled["jid"], cancelled["never_sent"], ran(fleet)) == (again.json["jid"], ["web2"], {"web1": ["v1"]})


@pytest.mark.slow
def test_a_rerun_of_salts_own_batch_run_keeps_its_target(fleet):
    fleet.job("web*", "saltutil.refresh_pillar", kwarg={"wait": True})
    broken, since = fleet.write("work/web2.broken", ""), fleet.events.mark()
    fleet.salt("-G", ROLE, "-b", "1", "state.apply", "deploy")
    jid = fleet.events.wait("salt/job/*/ret/web2", lambda data: data["fun"] == "state.apply", since=since).data["jid"]
    broken.unlink()
    set_role(fleet, "web2", "db")
    refused = fleet.salt_run("reconcile.rerun", jid)
    set_role(fleet, "web2", "front end")
    assert ("no longer matches" in refused.json["error"], ran(fleet)["web2"]) == (True, ["none"])


@pytest.mark.slow
@pytest.mark.parametrize("how", [[], pytest.param(["--async"], marks=pytest.mark.salt_since(3008, 0))], ids=str)
def test_a_rerun_of_salts_own_batch_run_keeps_its_failhard(fleet, how):
    since = fleet.events.mark()
    for minion in MINIONS:
        fleet.write(f"work/{minion}.broken", "")
    fleet.salt("web*", "-b", "2", "--failhard", *how, "state.apply", "deploy")
    jid = fleet.events.wait("salt/job/*/new", lambda data: data["fun"] == "state.apply", since=since).data["jid"]
    fleet.lookup(jid, "wait=60")
    again = fleet.salt_run("reconcile.rerun", jid, "batch=1")
    assert (statuses(again.json), ran(fleet)) == (
        {"web1": "failed", "web2": "busy"},
        {"web1": ["none"] * 2, "web2": ["none"]},
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", [True, False])
def test_failhard_stops_a_batched_step_at_a_minion_that_fails_slowly_or_goes_silent(make_lab, engine):
    """Salt goes on past a silent minion, and 3008 past one that works beyond `timeout` and `gather_job_timeout`."""
    fleet, options = build(make_lab, engine=engine).start(), {"tgt": "web*", "batch": 1, "failhard": True, "timeout": 2}
    for name, end in {"slow": "sleep 10; exit 1", "silent": "kill -9 $PPID"}.items():
        line = f"echo ran >> {fleet.root}/work/{name}.ran; {end}"
        orchestrate(fleet, name, {"it": step("salt.function", name="cmd.shell", arg=[line], **options)})
    in_stock = {"slow": 1 if salt.version.__version_info__[0] < 3008 else 2, "silent": 2}
    assert {name: len(runs) for name, runs in ran(fleet).items()} == ({"slow": 1, "silent": 1} if engine else in_stock)


@pytest.mark.once
def test_a_resume_does_not_leave_the_canary_of_an_earlier_step_on_another_release(fleet):
    fleet.set_pillar({"v": "v1", "unused": 1}, "web*")
    broken = fleet.write("work/web2.broken", "")
    inner = fleet.write_sls("first", {"canary": step("salt.state", tgt="web1", sls="deploy")})
    steps = {"first": step("salt.runner", name="state.orchestrate", mods=inner)}
    jid = orchestrate(fleet, "canaries", steps | {"rest": step("salt.state", tgt="web2", sls="deploy")})
    broken.unlink()
    fleet.set_pillar({"v": "v1", "unused": 2}, "web*")
    assert fleet.salt_run("reconcile.resume", jid, "test=True").code == 0
    fleet.set_pillar({"v": "v2", "unused": 2}, "web*")
    error = fleet.salt_run("reconcile.resume", jid).json["error"]
    assert ("the pillar of web1 changed" in error, "start='first > canary'" in error) == (True, True), error
    again = fleet.salt_run("reconcile.resume", jid, "start=first > canary")
    fleet.clear_pillars()
    assert (again.code, ran(fleet)) == (0, {name: ["v1", "v2"] for name in MINIONS}), again


@pytest.mark.slow
@pytest.mark.parametrize("tgt", [{"tgt": "web1"}, {"tgt": ROLE, "tgt_type": "grain"}], ids=["by-id", "not-cached"])
def test_no_later_resume_undoes_work_that_is_newer_than_the_first_run(fleet, tgt):
    flag = fleet.write("work/web.broken", "")
    steps = {"ready": step("cmd.run", name=f"test ! -e {flag}")}
    steps["it"] = step("salt.state", **tgt, sls="deploy", pillar={"v": "v1"}, require=["ready"])
    jid = orchestrate(fleet, "stale", steps)
    flag.unlink()
    deploy(fleet, "run", "v2", tgt="web1")
    fleet.salt_run("cache.clear_grains", "tgt=web1")
    for _ in range(2):
        again = fleet.salt_run("reconcile.resume", jid)
        assert (again.code, ran(fleet)) == (1, {"web1": ["v2"]}), again
        jid = again.json["jid"]


@pytest.mark.slow
def test_a_rollout_of_one_wave_is_resumed_unless_the_pillar_of_a_minion_that_passed_has_changed(fleet):
    fleet.set_pillar("v: v1", "web*")
    fleet.write("work/web2.broken", "")
    jid = fleet.salt_run("reconcile.rollout", "web*", "state.apply", "deploy").json["jid"]
    fleet.set_pillar("v: {{ 'mended' if grains.id == 'web2' else 'v1' }}", "web*")
    assert fleet.salt_run("reconcile.resume", jid, "test=True").code == 0
    fleet.set_pillar("v: v2", "web*")
    refused = fleet.salt_run("reconcile.resume", jid)
    fleet.clear_pillars()
    assert "the pillar of web1 changed" in refused.json["error"]


@pytest.mark.slow
def test_a_resume_that_was_not_forced_accepts_nothing_on_behalf_of_the_next(fleet):
    broken, steps = fleet.write("work/web1.broken", ""), {"it": step("salt.state", tgt="web1", sls="deploy")}
    jid = orchestrate(fleet, "rebuilt", steps)
    broken.unlink()
    fleet.write_sls("rebuilt", "{{ a typo")
    jid = fleet.salt_run("reconcile.resume", jid).json["jid"]
    fleet.write_sls("rebuilt", steps)
    (fleet.master.pki_dir / "minions/web1").touch()
    refused = fleet.salt_run("reconcile.resume", jid)
    assert ("key has been deleted or replaced" in refused.json.get("error", ""), ran(fleet)) == (
        True,
        {"web1": ["none"]},
    )


@pytest.mark.slow
def test_a_change_of_pillar_does_not_hold_back_a_resume_that_only_checks(fleet):
    fleet.set_pillar({"v": "v1"}, "web*")
    words = ("web*", "state.apply", "deploy", "check=cmd.run", "check_arg=exit 1")
    jid = fleet.salt_run("reconcile.rollout", *words).json["jid"]
    fleet.set_pillar({"v": "v2"}, "web*")
    again = fleet.salt_run("reconcile.resume", jid, "check=test.ping")
    fleet.clear_pillars()
    assert (again.code, ran(fleet)) == (0, {name: ["v1"] for name in MINIONS}), again
