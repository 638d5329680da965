"""Errors that no return shows: those that a function swallows, and those of external pillars and grains."""

import pytest
import yaml

from lab import free_port, wait_until
from lab.ssh import Sshd

SHOP = f"""
    import logging, socket, sqlite3
    log = logging.getLogger(__name__)

    def _refused():
        try:
            socket.create_connection(("127.0.0.1", {free_port()}), 2).close()
        except OSError:
            return True

    def save():
        return None if _refused() else "saved"

    def orders():
        log.error("%s refused the query, password=hunter2", "The database")
        return []

    def stock():
        try:
            return sqlite3.connect(":memory:").execute("select * from stock").fetchall()
        except sqlite3.Error:
            return {{}}

    def has_item():
        return False

    def from_mirror():
        return {{"served_by": "the second mirror" if _refused() else "the first"}}

    def probe():
        __salt__["cmd.retcode"]("false")
        __context__["retcode"] = 0

    def flagged():
        __context__["retcode"] = 3
        return "done"
"""
INVENTORY = """
    import logging, os

    def ext_pillar(minion_id, pillar, path):
        __salt__["cmd.retcode"]("false")
        if os.path.exists(path):
            logging.getLogger(__name__).error("The inventory is down")
            return {}
        return {"nics": ["eth0"]}
"""
SWALLOWED = "builtin:swallowed-error"


@pytest.fixture(scope="module")
def shop(make_module_lab):
    """web1 has the minion side, and logs nothing. Salt's own result is the `raw_retcode` of each return."""
    quiet = {"log_level": "quiet", "log_level_logfile": "quiet"}
    lab = make_module_lab(engine={"minion_side": "*"}, minions={"web1": quiet}, start=False)
    lab.write("salt/_modules/shop.py", SHOP)
    lab.write("salt/_grains/rack.py", "def rack():\n    return {'rack': {}['place']}")
    lab.write_runner("shop", SHOP)
    lab.write("sources/pillar/inventory.py", INVENTORY)
    sources = {"pillar_dirs": [str(lab.root / "sources/pillar")]}
    lab.master.configure(ext_pillar=[{"inventory": str(lab.root / "down")}], **sources)
    lab.write_sls("fine", "fine: test.nop")
    lab.start().job("web1", "saltutil.sync_all")
    wait_until(lambda: "minion_side" in lab.job("web1", "test.ping").only, "the daemon to load the minion side")
    return lab


@pytest.fixture
def inventory_down(shop):
    (shop.root / "down").touch()
    yield
    (shop.root / "down").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("fun", "said"),
    [
        ("save", "It returned None after it caught ConnectionRefusedError"),
        ("orders", "It returned [] after it logged an error: The database refused the query"),
        ("stock", "caught OperationalError: no such table: stock"),
    ],
)
def test_a_job_fails_that_swallows_an_error(shop, fun, said):
    event = shop.job("web1", f"shop.{fun}").only
    assert (event["reconcile"]["raw_retcode"], event["retcode"], event["reconcile"]["policy"]) == (0, 1, SWALLOWED)
    assert said in event["reconcile"]["reason"]
    assert "hunter2" not in str(event)


@pytest.mark.parametrize("fun", ["has_item", "from_mirror", "probe"])
def test_an_answer_a_recovery_and_a_probe_pass(shop, fun):
    event = shop.job("web1", f"shop.{fun}").only
    assert (event["retcode"], event["minion_side"]) == (0, {})


def test_a_command_fails_that_timed_out_without_a_word(shop):
    event = shop.job("web1", "cmd.run_stderr", "sleep 60", kwarg={"timeout": 0.1}).only
    assert (event["return"], event["reconcile"]["raw_retcode"], event["retcode"]) == ("", 0, 1)
    assert shop.job("web1", "cmd.run_stderr", "true", kwarg={"timeout": 600}).only["retcode"] == 0


def test_each_function_of_a_compound_command_has_its_own_errors(shop):
    event = shop.job("web1", ["shop.orders", "shop.has_item"], [], []).only
    assert event["retcode"] == {"shop.orders": 1, "shop.has_item": 0}


def test_calls_in_states_count_and_those_in_guards_and_templates_do_not(shop):
    states = """
        {% set orders = salt['shop.orders']() %}
        new: {module.run: [shop.save: []]}
        old: {module.run: [name: shop.orders]}
        slot: {test.succeed_without_changes: [comment: '__slot__:salt:shop.orders()']}
        killed: {module.run: [cmd.run: [cmd: sleep 60, timeout: 0.1, hide_output: true]]}
        guarded: {module.run: [shop.probe: [], unless: [fun: shop.orders]]}
    """
    run = shop.job("web1", "state.apply", shop.write_sls("calls", states)).only["return"]
    found = {each["__id__"]: (each["result"], "__reconcile__" in each) for each in run.values()}
    assert found == {**dict.fromkeys(("new", "old", "slot", "killed"), (False, True)), "guarded": (True, False)}


@pytest.mark.salt_since(3006, 3)
def test_a_runner_fails_and_so_does_a_relay(shop):
    assert [shop.salt_run(f"shop.{fun}").code for fun in ("orders", "from_mirror")] == [1, 0]
    assert shop.salt_run("salt.execute", "web1", "shop.save").code == 1


def test_a_run_fails_only_while_its_external_pillar_does(shop, inventory_down):
    failed = shop.job("web1", "state.apply", "fine")
    assert (failed.only["reconcile"]["raw_retcode"], failed.only["retcode"]) == (0, 2)
    assert "The external pillar inventory logged an error: The inventory is down" in failed.only["reconcile"]["reason"]
    assert shop.job("web1", "pillar.items").only["retcode"] == 0
    needs_data = shop.write_sls("nics", "{% for nic in pillar.get('nics', []) %}{{ nic }}: test.nop{% endfor %}")
    assert shop.job("web1", "state.apply", needs_data).only["retcode"] != 0
    (shop.root / "down").unlink()
    passed = shop.job("web1", "state.apply", "fine")
    assert passed.only["retcode"] == 0
    assert "lacked their grains: rack.rack (KeyError)." in shop.lookup(passed.jid)["minions"]["web1"]["reason"]


@pytest.mark.slow
def test_a_runner_in_a_minions_own_process(shop):
    """Its master config has no engine, so only the minion side can see the runner."""
    config = yaml.safe_load(shop.master.conf_file.read_text())
    shop.write(shop.minions["web1"].conf_dir / "master", {**config, "engines": []})
    events = [shop.job("web1", "saltutil.runner", f"shop.{fun}").only for fun in ("from_mirror", "flagged", "orders")]
    assert [each.get("reconcile", {}).get("policy") for each in events] == [None, *["builtin:relay"] * 2], events
    assert [each["retcode"] for each in events] == [0, 1, 1], events


@pytest.mark.slow
def test_salt_call_and_a_schedule(shop, inventory_down):
    assert shop.salt_call("state.apply", "fine").code == 1
    assert [shop.salt_call(f"shop.{fun}").code for fun in ("save", "has_item")] == [1, 0]
    mark = shop.events.mark()
    shop.run_scheduled("web1", "nightly", "shop.save")
    event = shop.events.wait("salt/job/*/ret/web1", where=lambda data: data["fun"] == "shop.save", since=mark)
    assert event.data["reconcile"]["policy"] == SWALLOWED


@pytest.mark.slow
def test_an_audit_changes_nothing_and_readiness_and_explain_name_the_rule(shop, inventory_down):
    shop.set_policies({"builtins": {"swallowed-error": "audit", "inventory.ext_pillar": "audit"}})
    try:
        jobs = shop.job("web1", "shop.save"), shop.job("web1", "state.apply", "fine")
        assert [job.only["retcode"] for job in jobs] == [0, 0]
        assert [shop.lookup(job.jid)["minions"]["web1"]["audit"]["status"] for job in jobs] == ["failed", "failed"]
        readiness = shop.salt_run("reconcile.readiness").stdout
        assert SWALLOWED in readiness
        assert "builtin:ext-pillar-error" in readiness
    finally:
        shop.set_policies({})
    replayed = shop.salt_run("reconcile.replay").stdout
    assert SWALLOWED in replayed


@pytest.mark.slow
@pytest.mark.slow
def test_each_pillarenv_in_the_pillar_cache_keeps_its_own_failure(make_lab):
    lab = make_lab(start=False)
    lab.write("sources/pillar/inventory.py", INVENTORY)
    lab.master.configure(
        # Salt 3008 caches no pillar that is empty.
        ext_pillar=[{"inventory": str(lab.root / "down")}, {"cmd_json": "echo '{\"site\": 1}'"}],
        pillar_dirs=[str(lab.root / "sources/pillar")],
        pillar_cache=True,
        pillar_roots={name: [str(lab.root / "pillar")] for name in ("base", "dev", "prod")},
    )
    lab.write_sls("nics", "nics-{{ pillar.get('nics', []) | length }}: test.nop")

    def apply(pillarenv):
        event = lab.job("web1", "state.apply", "nics", kwarg={"pillarenv": pillarenv}).only
        (state,) = event["return"].values()
        return state["__id__"], state["result"], bool(event["retcode"])

    whole, lacking = ("nics-1", True, False), ("nics-0", True, True)
    lab.start()
    assert apply("base") == whole
    (lab.root / "down").touch()
    assert [apply("dev"), apply("base")] == [lacking, whole]
    (lab.root / "down").unlink()
    assert [apply("prod"), apply("dev")] == [whole, lacking]


@pytest.mark.needs("sshd")
@pytest.mark.salt_since(3006, 3)
def test_salt_ssh_gets_the_same_evidence(shop):
    Sshd(shop)
    states = f"""
        tar: {{module.run: [name: archive.tar, options: xf, tarfile: {shop.root}/nosuch.tar, dest: {shop.root}]}}
        save: {{module.run: [shop.save: []]}}
        mirror: {{module.run: [shop.from_mirror: []]}}
    """
    done = shop.salt_ssh("box", "state.apply", shop.write_sls("over-ssh", states), timeout=300)
    run = done.json["box"]
    assert {each["__id__"]: each["result"] for each in run.values()} == {"tar": False, "save": False, "mirror": True}
    assert [each["__reconcile__"]["raw"]["result"] for each in run.values() if not each["result"]] == [True, True]
    assert done.code
    assert "minion_side" not in done.stdout
    assert [bool(shop.salt_ssh("box", f"shop.{fun}").code) for fun in ("orders", "has_item")] == [True, False]
    line = f"line: {{file.line: [name: {shop.root}/new, content: hi, mode: insert, location: end, create: true]}}"
    dry = shop.salt_ssh("box", "state.apply", shop.write_sls("new-line", line), "test=True")
    assert (dry.code, [each["__reconcile__"]["raw"]["result"] for each in dry.json["box"].values()]) == (0, [False])
    (shop.root / "down").touch()
    assert shop.salt_ssh("box", "state.apply", "fine").code
    (shop.root / "down").unlink()
