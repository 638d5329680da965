"""`python -m bench.differential FIRST_SEED COUNT`: the master's verdicts on random state trees, against the truth.

Salt's own compiler runs each tree twice: as it is, and with its one failing command made to succeed. The master may
pass the first run only if that left out none of the second's work.

With `--synced`, the first run has the minion side, from the file that a master serves. Only the network is left out.
The run must then pass unless the command was killed.
"""

import argparse
import copy
import itertools
import json
import logging
import os
import runpy
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import salt.config
import salt.modules.state
import salt.payload
import salt.state
import salt.utils.state

from bench.state_trees import FORGIVABLE, StateTree, generate
from saltext.reconcile import sls_files
from saltext.reconcile.judge.context import RunContext, utc_date
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import restore
from saltext.reconcile.minion import bundle
from saltext.reconcile.minion.answers import answer
from saltext.reconcile.model.returns import MINION_REPORT, Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy import language
from saltext.reconcile.policy.rulebook import Policies, Rulebook

_POLICY = {"match": {"id": [FORGIVABLE, f"listener_{FORGIVABLE}"]}, "when": {"retcode": [1, 3]}, "outcome": "warning"}
_COMMAND = '#!/bin/sh\n[ -z "$REPORT_HANGS" ] || exec sleep 5\nexit "$REPORT_CODE"\n'


class Trial(NamedTuple):
    seed: int
    tree: StateTree
    # The calls that only the second run made.
    left_out: set[tuple[str, ...]]
    verdict: Verdict
    # The minion side was on, and the command ran to its end.
    must_pass: bool = False

    @property
    def outcome(self) -> str:
        if self.must_pass and not self.verdict.passed:
            return "needlessly red"
        if self.left_out:
            return "false green" if self.verdict.passed else "rightly red"
        return "rightly green" if self.verdict.passed else "needlessly red"


class RealSalt:
    """One masterless compiler, which is kept because loading its modules costs more than a hundred trees."""

    def __init__(self, folder: Path) -> None:
        self._root, self._command = folder / "salt", folder / "report"
        self._root.mkdir()
        self._command.write_text(_COMMAND)
        self._command.chmod(0o755)
        given = {
            "id": "solo",
            "root_dir": str(folder),
            "file_client": "local",
            "master": "127.0.0.1",
            "file_roots": {"base": [str(self._root)]},
            "pillar_roots": {},
            "fileserver_list_cache_time": 0,
        }
        opts = salt.config.apply_minion_config(given, minion_id="solo")
        opts["grains"] = {"id": "solo", "kernel": "Linux", "os": "Linux", "os_family": "Linux", "shell": "/bin/sh"}
        os.makedirs(opts["cachedir"])
        self._compiler = salt.state.HighState(opts, initial_pillar={"none": None})
        self._library = sls_files.library({**given, "__role": "master", "cachedir": str(folder / "master")})
        self._book = Rulebook(Policies(language.validate({"policies": {"p": {**_POLICY, "reason": "No sales."}}})))
        self._calls: set[tuple[str, ...]] = set()
        self._hangs = self._was_killed = False
        self._call, self._compiler.state.call = self._compiler.state.call, self._watched_call

    def _watched_call(self, low: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        hangs = self._hangs and low["state"] == "cmd" and bool(low.get("timeout"))
        os.environ["REPORT_HANGS"] = "yes" if hangs else ""
        self._was_killed |= hangs and not low.get("__prereq__")
        if not low.get("__prereq__") and not hangs:
            self._calls.add((low["__id__"], low["name"], low["fun"]))
        return self._call(low, *args, **kwargs)

    def trials(self, first_seed: int, step: int = 1) -> Iterator[Trial]:
        """A trial for each tree that is valid: it compiles, passes with a command that works, and fails without."""
        try:
            yield from filter(None, map(self.trial, itertools.count(first_seed, step)))
        finally:
            for name in ("REPORT_HANGS", "REPORT_CODE"):
                os.environ.pop(name, None)

    def trial(self, seed: int) -> Trial | None:
        tree = generate(seed, str(self._command))
        if (high := self._render(tree)) is None:
            return None
        published = time.time()
        second, wanted = self._run(high, tree, 0)
        if not isinstance(second, dict) or any(state["result"] is not True for state in second.values()):
            return None
        args = [*["site"] * (not tree.highstate), *["terse=True"] * (tree.terse == "argument")]
        return self._judged(seed, tree, high, args, wanted, published)

    def _judged(
        self, seed: int, tree: StateTree, high: Any, args: list[str], wanted: set[tuple[str, ...]], published: float
    ) -> Trial | None:
        first, done = self._run(high, tree, tree.exit_code)
        if not isinstance(first, dict) or salt.utils.state.check_result(first):
            return None
        value = salt.modules.state._filter_running(first) if tree.terse else first
        context = RunContext.reading(self._library, tree.failhard)._replace(published=published)
        verdict = judge(Return("solo", "state.apply", args, value, 2, False), self._book, context).verdict
        return Trial(seed, tree, wanted - done, verdict)

    def _render(self, tree: StateTree) -> Any:
        compiler = self._compiler
        for folder in (self._root, Path(compiler.opts["cachedir"], "files")):
            shutil.rmtree(folder, ignore_errors=True)
        for path, text in tree.files.items():
            (self._root / path).parent.mkdir(exist_ok=True, parents=True)
            (self._root / path).write_text(text)
        compiler.avail = {"base": compiler.client.list_states("base")}
        compiler.building_highstate = type(compiler.building_highstate)()
        matches = compiler.top_matches(compiler.get_top()) if tree.highstate else {"base": ["site"]}
        high, errors = compiler.render_highstate(matches)
        return None if errors else high

    def _run(self, high: Any, tree: StateTree, code: int) -> tuple[Any, set[tuple[str, ...]]]:
        state = self._compiler.state
        os.environ["REPORT_CODE"], self._hangs, self._calls = str(code), bool(code) and tree.hangs, set()
        state.opts["failhard"], state.pre, state.active = tree.failhard, {}, set()
        state.reset_run_num()
        self._was_killed = False
        try:
            return state.call_high(copy.deepcopy(high)), self._calls
        except Exception:  # Salt crashes on some cycles and some uses of `use`.
            return None, set()


class SyncedSalt(RealSalt):
    """It patches the Salt of this process for good."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._opts = {"id": "solo", "cachedir": str(folder)}
        path = folder / "saltext_reconcile.py"
        path.write_bytes(bundle.content("_grains/saltext_reconcile.py"))
        runpy.run_path(str(path), {"__opts__": self._opts})["minion_side"]()
        self._jobs = sys.modules[f"saltext_reconcile_{bundle.release()}.job"]
        self._jobs.send = self._answer
        # This context has no SLS files to read.
        self._context = RunContext(utc_date())
        self._jobs.begin(self._opts, "state.apply", [])
        self._compiler.state._load_states()
        self._jobs.end()

    def _answer(self, opts: object, question: object, seconds: float) -> object:
        found = answer(_as_sent(question), Return("solo", None), self._book, self._context)
        return {"reconcile": {"answer": _as_sent(found)}}

    def _judged(
        self, seed: int, tree: StateTree, high: Any, args: list[str], wanted: set[tuple[str, ...]], published: float
    ) -> Trial | None:
        self._jobs.begin(self._opts, "state.apply", args)
        first, done = self._run(high, tree, tree.exit_code)
        report = self._jobs.current().report()
        self._jobs.end()
        if not isinstance(first, dict) or salt.utils.state.check_result(restore(first)):
            return None
        value = salt.modules.state._filter_running(first) if tree.terse else first
        code = 0 if salt.utils.state.check_result(first) else 2
        load = {"id": "solo", "fun": "state.apply", "fun_args": args, "return": value, "retcode": code}
        ret = Return.from_load(_as_sent({**load, "success": not code, MINION_REPORT: report}))
        assert ret.minion_side, report
        verdict = judge(ret, self._book, self._context).verdict
        # Work that a forgiven failure sets off is as wrong as work that it leaves out.
        return Trial(seed, tree, wanted ^ done if verdict.passed else wanted - done, verdict, not self._was_killed)


def _as_sent(value: object) -> Any:
    return salt.payload.loads(salt.payload.dumps(value))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.differential", description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int, help="how many valid trees to try")
    parser.add_argument("--show", default="false green", help="print the trees that have this outcome")
    parser.add_argument("--synced", action="store_true", help="with the minion side, on trees that use Jinja")
    options = parser.parse_args()
    logging.disable()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        if options.synced:
            trials = SyncedSalt(Path(folder)).trials(options.first_seed | 1, step=2)
        else:
            trials = RealSalt(Path(folder)).trials(options.first_seed)
        for trial in itertools.islice(trials, options.count):
            counts[f"{'with' if trial.tree.jinja else 'without'} Jinja: {trial.outcome}"] += 1
            if trial.outcome == options.show:
                flags = {key: value for key, value in vars(trial.tree).items() if key != "files"}
                print(f"Seed {trial.seed}: {trial.verdict.reason}\n{flags} left out {sorted(trial.left_out)}")
                print(*(f"--- {path}\n{text}" for path, text in trial.tree.files.items()), sep="")
    print(json.dumps(dict(sorted(counts.items())), indent=2))
    wrong = ("false green", "needlessly red") if options.synced else "false green"
    raise SystemExit(any(key.endswith(wrong) for key in counts))


if __name__ == "__main__":
    main()
