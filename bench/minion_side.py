"""What the synced minion side costs a minion and its master, beside stock Salt."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from bench import samples, tables
from bench.measure import Measure, compare
from bench.whole_master import cpu_of
from lab import Lab
from lab.daemons import UNTUNED
from lab.fake import new_jid
from lab.sender import Sender
from saltext.reconcile.judge.calls.functions import OK
from saltext.reconcile.minion import bundle
from saltext.reconcile.minion.synced.states import is_watched
from saltext.reconcile.minion.terms import terms_for
from saltext.reconcile.policy import language
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Policies, Rulebook

_STATES = (
    "file.managed: [name: 'ROOT/{{ grains.id }}/N.conf', contents: 'workers = N', makedirs: true]",
    "file.directory: [name: 'ROOT/{{ grains.id }}/N.d', makedirs: true]",
    "file.absent: [name: 'ROOT/{{ grains.id }}/N.old']",
    "cmd.run: [name: 'make part-N', creates: ROOT]",
    "test.succeed_with_changes: [onchanges: [step-0]]",
)
_FORGIVEN = "{% if grains.id == 'forgiven' %}optional-cleanup: {cmd.run: [name: exit 1]}{% endif %}\n"
_FAILURES = 30
# This is long enough for either master to finish with its last return, and for the engine to fall asleep.
_SETTLE_SECONDS = 3
# The policies forgive the first of these exit codes in the storm's states, if the output says so too.
_STORMS = {"a policy could forgive each": 3, "no policy forgives their exit code": 1}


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


def _highstate(lab: Lab, minion: str, *, ours: bool) -> float:
    """Give the milliseconds that it takes."""
    began = time.perf_counter()
    event = lab.job(minion, "state.apply").only
    took = time.perf_counter() - began
    assert (event["retcode"] == 0) == (ours or minion == "plain"), event
    assert ("problem" not in event["minion_side"]) if ours else "minion_side" not in event
    return took * 1000


def highstates(rounds: int = 2) -> Iterator[Measure]:
    """Real minions of two masters take turns. Each master's CPU counts all the while, also as it waits."""
    names = ("plain", "forgiven")
    times: tuple[list[float], list[float]] = [], []
    cpu: tuple[list[float], list[float]] = [], []
    with _lab(ours=False, minions=names) as stock, _lab(ours=True, minions=names) as ours:
        labs = stock, ours
        for _ in range(2):  # These sync the code and make the files.
            for lab in labs:
                lab.job("*", "state.apply")
        time.sleep(_SETTLE_SECONDS)
        for _ in range(rounds):
            before = [cpu_of(lab.master.pid) for lab in labs]
            for turn, minion in enumerate(["plain"] * 9 + ["forgiven"]):
                for side in (0, 1) if turn % 2 else (1, 0):
                    times[side].append(_highstate(labs[side], minion, ours=bool(side)))
            time.sleep(_SETTLE_SECONDS)
            for side, lab in enumerate(labs):
                cpu[side].append((cpu_of(lab.master.pid) - before[side]) * 100)
    yield compare("Minion side: a highstate of 300 states", *times, "ms", at_most=1.02)
    title = "Every process, with the minion side: a highstate, a tenth with a forgiven state"
    yield compare(title, *cpu, "ms", at_most=1.05)


def _requests(minion: str, jid: str, code: int, book: Rulebook | None) -> list[dict[str, Any]]:
    """What a minion sends for a run in which 30 states exit with `code`. Without a `book` it has stock Salt."""
    terms = book and terms_for(Result(minion, "state.apply", (), None, OK), book)
    asks: list[dict[str, Any]] = [{"about": "terms"}]
    value = {}
    for n in range(_FAILURES):
        low = {"state": "cmd", "fun": "run", "__id__": f"report-{n}", "name": f"report {n}", "__sls__": "reports.daily"}
        changes = {"pid": 4242, "retcode": code, "stdout": "no rows" if n % 2 else "no database", "stderr": ""}
        result = {"name": low["name"], "result": False, "changes": changes, "comment": "Command run"}
        if terms and is_watched(terms, low, result, code):
            asks.append({"about": "state", "low": low, "result": result, "dry_run": False})
        value[f"cmd_|-report-{n}_|-report {n}_|-run"] = {**result, "__run_num__": n, "__sls__": low["__sls__"]}
    side = {"release": bundle.release()}
    job = {**side, "age": 0, "fun": "state.apply", "args": [], "series": 3008}
    loads = [{"cmd": "_master_opts", "id": minion, "reconcile": {**job, **each}} for each in asks if terms]
    ret = {"cmd": "_return", "id": minion, "jid": jid, "fun": "state.apply", "return": value, "retcode": 2}
    report = {**side, "seen": {"run": {"states": [], "dropped": []}}}
    return [*loads, {**ret, **({"minion_side": report} if terms else {})}]


def _storm(lab: Lab, sender: Sender, code: int, book: Rulebook | None) -> tuple[float, int]:
    """Give the master's CPU seconds, and the number of questions."""
    before, jid, questions = cpu_of(lab.master.pid), new_jid(), 0
    assert sender.publish(jid, "state.apply", [], sender.names)
    for name in sender.names:
        loads = _requests(name, jid, code, book)
        assert sender.flood(loads) == len(loads)
        questions += len(loads) - 1
    time.sleep(_SETTLE_SECONDS)
    return cpu_of(lab.master.pid) - before, questions


def storm(minions: int = 1000) -> Iterator[Measure]:
    """A minion stops asking after 30 seconds of waiting, so the master's CPU, over its workers, must fit in that."""
    sides = []
    for book in (None, Rulebook(Policies(language.validate(samples.policies(100))))):
        with _lab(ours=bool(book), minions=()) as lab:
            sender = Sender(lab, samples.minions(minions))
            sender.flood([{"cmd": "_file_envs", "id": name} for name in sender.names])  # They sign in.
            sides.append([_storm(lab, sender, code, book) for code in _STORMS.values()])
            # A question that the master could not answer is a fault.
            assert not book or lab.salt_run("reconcile.status").json["healthy"]
    for kind, (stock, _), (ours, questions) in zip(_STORMS, *sides, strict=True):
        title = f"Every process: {minions:,} minions each fail {_FAILURES} states, and {kind}"
        said = f"{questions:,} questions, {(ours - stock) / questions * 1000:.1f} ms for each"
        yield Measure(title, *(tables.spread([side], 1, "s") for side in (stock, ours)), said)
