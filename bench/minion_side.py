"""What the synced minion side costs a minion and its master, beside stock Salt."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from bench import samples, tables
from bench.measure import Measure, compare, interleave
from bench.whole_master import cpu_of
from lab import Lab
from lab.daemons import UNTUNED
from lab.fake import new_jid
from lab.sender import Sender
from saltext.reconcile.minion import bundle

_STATES = (
    "file.managed: [name: 'ROOT/{{ grains.id }}/N.conf', contents: 'workers = N', makedirs: true]",
    "file.directory: [name: 'ROOT/{{ grains.id }}/N.d', makedirs: true]",
    "file.absent: [name: 'ROOT/{{ grains.id }}/N.old']",
    "cmd.run: [name: 'make part-N', creates: ROOT]",
    "test.succeed_with_changes: [onchanges: [step-0]]",
)
_FORGIVEN = "{% if grains.id == 'forgiven' %}optional-cleanup: {cmd.run: [name: exit 1]}{% endif %}\n"
_FAILURES = 30
# This is long enough for either master to finish with its last return.
_SETTLE_SECONDS = 0.6


@contextlib.contextmanager
def _lab(*, ours: bool, minions: tuple[str, ...]) -> Iterator[Lab]:
    engine = {"minion_side": "*"} if ours else False
    config = {**UNTUNED, "timeout": 600, "fileserver_list_cache_time": 20}
    lab = Lab(engine=engine, minions=minions, master=config, minion={"grains_cache": False})
    lab.set_policies(samples.policies(100))
    lab.write_sls("top", {"base": {"*": ["role"]}})
    lab.write_sls("role.init", _FORGIVEN + "include:\n" + "".join(f"  - .part{part}\n" for part in range(15)))
    for part in range(15):
        states = (f"step-{n}:\n  {_STATES[n % 5].replace('N', str(n))}\n" for n in range(part * 20, part * 20 + 20))
        lab.write_sls(f"role.part{part}", "".join(states).replace("ROOT", str(lab.root)))
    with lab:
        yield lab


def _ten_highstates(lab: Lab, ours: bool) -> tuple[float, float]:
    """Give the milliseconds that a minion takes for a highstate, and those of the master's CPU for each."""
    before, times = cpu_of(lab.master.pid), []
    for minion in ["plain"] * 9 + ["forgiven"]:
        began = time.perf_counter()
        event = lab.job(minion, "state.apply").only
        times.append(time.perf_counter() - began)
        assert (event["retcode"] == 0) == (ours or minion == "plain"), event
        assert ("problem" not in event["minion_side"]) if ours else "minion_side" not in event
    time.sleep(_SETTLE_SECONDS)
    return sorted(times)[5] * 1000, (cpu_of(lab.master.pid) - before) * 100


def highstates(rounds: int = 5) -> Iterator[Measure]:
    """Real minions run real highstates. The first round syncs the code and makes the files, and does not count."""
    names = ("plain", "forgiven")
    with _lab(ours=False, minions=names) as stock, _lab(ours=True, minions=names) as ours:
        sides = {"stock": lambda: _ten_highstates(stock, False), "ours": lambda: _ten_highstates(ours, True)}
        found = {name: list(zip(*each, strict=True)) for name, each in interleave(sides, rounds).items()}
    yield compare("Minion side: a highstate of 300 states", found["stock"][0], found["ours"][0], "ms", at_most=1.02)
    title = "Every process, with the minion side: a highstate, a tenth with a forgiven state"
    yield compare(title, found["stock"][1], found["ours"][1], "ms", at_most=1.05)


def _requests(minion: str, jid: str, *, ours: bool) -> list[dict[str, Any]]:
    """What a minion sends for a run in which 30 states fail, each of which a policy could forgive."""
    asks: list[dict[str, Any]] = [{"about": "terms"}]
    value = {}
    for n in range(_FAILURES):
        low = {"state": "cmd", "fun": "run", "__id__": f"report-{n}", "name": f"report {n}", "__sls__": "reports.daily"}
        changes = {"pid": 4242, "retcode": 3, "stdout": "no rows" if n % 2 else "no database", "stderr": ""}
        result = {"name": low["name"], "result": False, "changes": changes, "comment": "Command run"}
        asks.append({"about": "state", "low": low, "result": result, "dry_run": False})
        value[f"cmd_|-report-{n}_|-report {n}_|-run"] = {**result, "__run_num__": n, "__sls__": low["__sls__"]}
    side = {"release": bundle.release()}
    job = {**side, "fun": "state.apply", "args": [], "series": 3008}
    loads = [{"cmd": "_master_opts", "id": minion, "reconcile": {**job, **each}} for each in asks if ours]
    ret = {"cmd": "_return", "id": minion, "jid": jid, "fun": "state.apply", "return": value, "retcode": 2}
    report = {**side, "seen": {"run": {"states": [], "dropped": []}}}
    return [*loads, {**ret, **({"minion_side": report} if ours else {})}]


def storm(minions: int = 1000) -> Iterator[Measure]:
    """A minion stops asking after 30 seconds of waiting, so the master's CPU, over its workers, must fit in that."""
    seconds = []
    for ours in (False, True):
        with _lab(ours=ours, minions=()) as lab:
            sender = Sender(lab, samples.minions(minions))
            sender.flood([{"cmd": "_file_envs", "id": name} for name in sender.names])  # They sign in.
            before, jid = cpu_of(lab.master.pid), new_jid()
            assert sender.publish(jid, "state.apply", [], sender.names)
            for name in sender.names:
                assert sender.flood(loads := _requests(name, jid, ours=ours)) == len(loads)
            time.sleep(_SETTLE_SECONDS)
            seconds.append(cpu_of(lab.master.pid) - before)
            assert not ours or lab.salt_run("reconcile.status").json["healthy"]
    title = f"Every process: {minions:,} minions each ask about {_FAILURES} failed states, and return"
    each = (seconds[1] - seconds[0]) / minions / (_FAILURES + 1) * 1000
    yield Measure(title, *(tables.spread([side], 1, "s") for side in seconds), f"{each:.1f} ms for each question")
