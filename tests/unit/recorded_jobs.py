"""A master's ledger without the master, for the views: returns are judged and recorded as a worker would do it."""

import os
import time

import salt.utils.color

from saltext.reconcile import __version__
from saltext.reconcile.commands.jobs.report import report
from saltext.reconcile.commands.jobs.show import Shown, show
from saltext.reconcile.judge.rollup import judge_step
from saltext.reconcile.judge.step_returns import DeclaredStep
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.views.terminal import render

REASON = "The report exits 3 on days without sales."
POLICY = {"match": {"command": "report*"}, "when": {"retcode": 3}, "outcome": "warning", "reason": REASON}
POLICIES = {"policies": {"empty-report": POLICY}}
# A jid of the past would date its run, and the SLS files that a test writes would have changed since then.
FIRST_JID = 29990101120000000000
# Markup, terminal escapes, a reversal of the text's direction, and what no encoding or XML allows.
HOSTILE = (
    "</script><img src=x onerror=\"document.title='hit'\">]]>&amp; ``` [link](file:///x) @all \\| **b** "
    "[[ATTACHMENT|/etc/hostname]] \x1b]0;title\x07\x1b[2J\x9b1m\r\x00\x08\u202e\uffff\udcff\n# heading"
)
FORBIDDEN = set("\x1b\x07\x9b\r\x00\x08\u202e\uffff\udcff")


def ran(code=0, stdout="", stderr=""):
    """What `cmd.run_all` returns, and the retcode that comes with it."""
    return {"pid": 1, "retcode": code, "stdout": stdout, "stderr": stderr}, code


def applied(**states):
    """A state run of commands named like their ids. Each is what `ran` gives, or None for one that was skipped."""
    value = {}
    for number, (name, done) in enumerate(states.items()):
        state = {"name": name, "__id__": name, "__sls__": "app", "__run_num__": number, "duration": 1.0}
        if done is None:
            state |= {"result": False, "changes": {}, "comment": "One or more requisite failed: app.install"}
        else:
            state |= {"result": done[1] == 0, "changes": done[0], "comment": f'Command "{name}" run'}
        value[f"cmd_|-{name}_|-{name}_|-run"] = state
    return value, 0 if all(state["result"] for state in value.values()) else 2


class Records:
    def __init__(self, folder, reconcile=POLICIES, **options):
        (folder / "app.sls").write_text("report: cmd.run\ninstall: cmd.run\nrestart: cmd.run\n")
        time.sleep(0.02)  # The file must be older than a run of its states, which `applied` gives 1 ms each.
        self.config = MasterConfig.read(
            {
                "__role": "master",
                "id": "master",
                "cachedir": str(folder),
                "master_job_cache": "local_cache",
                "file_roots": {"base": [str(folder)]},
                "engines": [{"reconcile": {"keep_returns": "all", **options}}],
            }
        )
        HealthFile.of(self.config).save({"pid": os.getpid(), "heartbeat": time.time() + 3600, "version": __version__})
        assert policy_store(self.config).offer(None, {"reconcile": reconcile}), policy_store(self.config).refusals()
        self._jid = FIRST_JID

    def _open(self, fun, args, minions, **info):
        self._jid += 1
        jid = str(self._jid)
        targets = entries.note(jid, "targets", "master", {"minions": list(minions)})
        Recorder.of(self.config).record(
            MasterJudge.of(self.config).job_record(jid, fun, args, user="ci", **info), targets
        )
        return jid

    def job(self, fun, arg, returns):
        """The jid. Each minion has a (return, retcode), or the status of a silent one."""
        jid = self._open(fun, [arg], returns, tgt="*")
        records = []
        for minion, sent in returns.items():
            if isinstance(sent, str):
                records += entries.silent_records(jid, fun, [minion], Verdict(sent, reason=f"It is {sent}."))
            else:
                records.append(
                    MasterJudge.of(self.config)
                    .judge_return(jid, Return(minion, fun, [arg], *sent, sent[1] == 0))
                    .record
                )
        Recorder.of(self.config).record(*records)
        with_ledger = SqliteLedger(self.config.ledger_path, write=True)
        while with_ledger.drain(Recorder.of(self.config).journal)[0]:
            pass
        with_ledger.close()
        return jid

    def orchestration(self, steps):
        """The jid of one that has ended. Each step has the arguments of `job`."""
        jid = self._open("runner.state.orchestrate", ["deploy"], ["master"])
        ended = []
        for name, (fun, arg, returns) in steps.items():
            started, inner = time.time(), self.job(fun, arg, returns)
            with Lookup(self.config) as lookup:
                verdicts = {minion: row.verdict for minion, row in lookup.require(inner).current().items()}
            step = DeclaredStep("salt.state" if fun == "state.sls" else "salt.function", name, fun, "deploy")
            rollup = judge_step(step, verdicts, {})
            verdict = rollup.verdict
            minions = {m: each._asdict() | {"allowed": m in rollup.allowed} for m, each in verdicts.items()}
            about = {"tag": name, "id": name, "state": step.state, "name": fun, "jids": [inner], "minions": minions}
            ended.append({**about, **verdict._asdict(), "started": started, "duration": time.time() - started})
        code = int(not all(Verdict(step["status"]).passed for step in ended))
        last = MasterJudge.of(self.config).judge_return(
            jid, Return("master", "runner.state.orchestrate", [], "ended", code, not code)
        )
        Recorder.of(self.config).record(entries.note(jid, "steps", "", ended), last.record)
        return jid

    def shown(self, jid, returns="all", raw=False, fail_on=()):
        with Lookup(self.config) as lookup:
            recorded = lookup.require(jid)
            return show(lookup, recorded, lookup.build_job(recorded, fail_on), Shown(returns, raw=raw))

    def terminal(self, jid, **how):
        return render(write_document(self.shown(jid, **how)), salt.utils.color.get_colors(False))

    def report(self, jid, format, fail_on=None):
        return report(self.config, jid, format, None, fail_on).text


def hostile_job(records):
    """Hostile text in a minion's id, a state's id, the arguments and the output, and output of 5 MB."""
    name = HOSTILE.replace("\udcff", "")
    states = applied(**{name: ran(1, HOSTILE, b"\xff\xfe" + HOSTILE.encode("utf-8", "replace"))})
    huge = applied(install=ran(1, "x" * 3_000_000, "line\n" * 400_000 + "the last line"))
    return records.job("state.sls", name, {name: states, "huge": huge, "web1": applied(install=ran())})
