"""CPU for a return whose verdict needs the SLS files, by the size of the state tree and of the run."""

import contextlib
import gc
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench import tables
from bench.measure import Measure, compare, interleave
from saltext.reconcile.engine.sls_index import SlsIndexer
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.returns import Return
from saltext.reconcile.policy.store import MASTER

_POLICY = {"match": {"id": "report-*"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "It is expected."}
_FILE = "{id}:\n  file.managed:\n    - name: /etc/{id}\n    - user: {{{{ pillar.user }}}}\n"
_SKIPPED = "State was not run because none of the onchanges reqs changed"
_JIDS = map(str, itertools.count())


class _Site:
    """A state tree, after the engine has read it."""

    def __init__(self, folder: Path, files: dict[str, str]) -> None:
        for path, text in files.items():
            (folder / "salt" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "salt" / path).write_text(text)
        opts = {"__role": "master", "id": "master", "root_dir": str(folder), "cachedir": str(folder / "cache")}
        self._config = MasterConfig.read({**opts, "file_roots": {"base": [f"{folder}/salt"]}, "engines": ["reconcile"]})
        assert policy_store(self._config).offer(MASTER, {"reconcile": {"policies": {"report": _POLICY}}})
        time.sleep(0.1)  # A file that has only just changed is not kept.
        SlsIndexer(self._config).tick()

    def new_worker(self) -> MasterJudge:
        """It has loaded its rules, as for its first job of any kind, and has read no SLS file."""
        worker = MasterJudge(self._config, policy_store(self._config))
        worker.judge_return("ping", Return("web1", "test.ping", [], True))
        gc.collect()  # Or the full collection that importing Salt has made due would fall into some return.
        return worker

    @staticmethod
    def seconds(worker: MasterJudge, ret: Return, status: str) -> float:
        """Each return is of a new job, so the worker must look at the files again."""
        worker.note_publication(jid := next(_JIDS), ret.fun)
        started = time.process_time()
        verdict = worker.judge_return(jid, ret).judgement.verdict
        spent = time.process_time() - started
        assert verdict.status == status, verdict
        return spent


@contextlib.contextmanager
def _site(files: dict[str, str]) -> Iterator[_Site]:
    with tempfile.TemporaryDirectory() as folder:
        yield _Site(Path(folder), files)


def _run(states: list[tuple[str, str]]) -> Return:
    """A run of these ids, each with its SLS. A report fails, a handler is skipped, and every other state is a file."""
    value: dict[str, Any] = {}
    for number, (state_id, sls) in enumerate(states):
        tag = f"file_|-{state_id}_|-/etc/{state_id}_|-managed"
        state: dict[str, Any] = {"result": True, "changes": {}, "comment": "Fine", "duration": 1.0, "__id__": state_id}
        if state_id.startswith("report-"):
            tag, changes = f"cmd_|-{state_id}_|-report_|-run", {"pid": 7, "retcode": 3, "stdout": "no", "stderr": ""}
            state |= {"result": False, "changes": changes}
        elif state_id.startswith("handler-"):
            tag, state["comment"] = f"cmd_|-{state_id}_|-reload_|-run", _SKIPPED
        value[tag] = {**state, "__sls__": sls, "__run_num__": number}
    return Return("web1", "state.apply", ["site"], value, 2 * any(not each["result"] for each in value.values()))


def _with_handler(number: int, awaited: str) -> str:
    return f"report-{number}: {{cmd.run: [name: report]}}\nhandler-{number}: {{cmd.run: [name: reload, {awaited}]}}\n"


def _role_from_pillar(workers: int = 3) -> Iterator[Measure]:
    ids = {f"role{n // 100}.part{n}": [f"conf-{n}-{at}" for at in range(38 if n == 0 else 3)] for n in range(5100)}
    files = {f"{sls.replace('.', '/')}.sls": "".join(_FILE.format(id=each) for each in ids[sls]) for sls in ids}
    files["site.sls"] = "include:\n  - {{ pillar.role }}\n" + _with_handler(0, "onchanges: [file: conf-0-0]")
    ret = _run([*((each, "role0.part0") for each in ids["role0.part0"]), ("report-0", "site"), ("handler-0", "site")])
    with _site(files) as site:
        fresh = (site.new_worker() for _ in range(workers))
        costs = [[site.seconds(worker, ret, "warning") for _ in range(4)] for worker in fresh]
    title = "CPU for 40 states, one forgiven, under `include: {{ pillar.role }}` in a tree of 5,100 files"
    for which, seconds in (("a worker's first return", [each[0] for each in costs]), ("its later ones", costs[-1][1:])):
        figure = tables.spread(seconds, 3, "s")
        yield Measure(f"{title}: {which}", "", figure, f"{max(seconds):.3f} s", "at most 0.05 s", max(seconds) <= 0.05)


@contextlib.contextmanager
def _clean_run(size: int) -> Iterator[Callable[[], float]]:
    files = {f"part/p{n}.sls": _FILE.format(id=f"conf-{n}") for n in range(size)}
    files["site.sls"] = "include:\n" + "".join(f"  - part.p{n}\n" for n in range(size))
    ret = _run([(f"conf-{n}", f"part.p{n}") for n in range(size)])
    with _site(files) as site:
        worker = site.new_worker()
        yield lambda: site.seconds(worker, ret, "ok") / size * 1e6


@contextlib.contextmanager
def _glob_onchanges(size: int) -> Iterator[Callable[[], float]]:
    files, states = {"site.sls": "include:\n" + "".join(f"  - part{n}\n" for n in range(size // 10))}, []
    for n in range(size // 10):
        ids = [f"conf-{n}-{at}" for at in range(8)]
        text = "".join(_FILE.format(id=each) for each in ids)
        files[f"part{n}.sls"] = text + _with_handler(n, f"onchanges: [file: 'conf-{n}-*']")
        states += [(each, f"part{n}") for each in (*ids, f"report-{n}", f"handler-{n}")]
    ret = _run(states)
    with _site(files) as site:
        worker = site.new_worker()
        yield lambda: site.seconds(worker, ret, "warning") * 1000


def measures(rounds: int = 21) -> Iterator[Measure]:
    yield from _role_from_pillar()
    with _clean_run(490) as small, _clean_run(4900) as large:
        costs = interleave({"small": small, "large": large}, rounds)
    title = "CPU a state in a clean run: 4,900 SLS files against 490"
    yield compare(title, costs["small"], costs["large"], "µs", at_most=1.2, digits=1)
    with _glob_onchanges(300) as small, _glob_onchanges(3000) as large:
        costs = interleave({"small": small, "large": large}, rounds)
    title = "CPU for a run with a tenth of its states forgiven and glob `onchanges`: 3,000 states against 300"
    yield compare(title, costs["small"], costs["large"], "ms", at_most=12, digits=1)
