"""Judges and records the answers of a salt-ssh job."""

from collections.abc import Mapping
from typing import Any

from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.returns import Judgement
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import Record, VerdictRecord
from saltext.reconcile.local_jobs import ssh_evidence
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.pillar import compiling
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.redaction import quote_last_line
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import as_text

_SSH_FAILED = 255


class SshJob:
    def __init__(self, config: MasterConfig, opts: Mapping[str, Any], hosts: list[object], pid: int) -> None:
        self._config, self._hosts, self._pid = config, [as_text(host) for host in hosts], pid
        argv = list(opts["argv"])
        self._raw_shell = bool(opts.get("raw_shell"))
        # A raw shell's answer has the shape of `cmd.run_all`.
        self._fun: str = "cmd.run_all" if self._raw_shell else argv[0]
        self._args: list[Any] = [{"cmd": " ".join(argv)}] if self._raw_shell else argv[1:]
        self._unnamed: list[VerdictRecord] = []
        self._opened = False
        # Each host's answer with the keys of a return event, and the hosts that gave none.
        self.returns: dict[str, Mapping[str, Any]] = {}
        self.unreachable: dict[str, Verdict] = {}
        # salt-ssh is often used with no master running, and then it does the engine's work.
        self._alone = not HealthFile.of(config).engine_alive()
        if self._alone:
            compiling.refresh(config, policy_store(config), [MASTER])

    def take(self, host: object, data: Any, retcode: object) -> tuple[Any, Any]:
        """The answer and the retcode that Salt should go on with."""
        observed, questions = ssh_evidence.take(data)
        wrapped = isinstance(data, dict) and "return" in data
        value = data["return"] if wrapped else data
        ret = Return(as_text(host), self._fun, self._args, value, retcode, daemonless=True, observed=observed)
        if not wrapped and isinstance(data, dict) and {"stdout", "stderr", "retcode"} <= data.keys():
            if retcode == _SSH_FAILED or not self._raw_shell:
                self._never_ran(ret, f"{as_text(data['stdout'])}\n{as_text(data['stderr'])}")
                return data, retcode
        elif not wrapped and isinstance(data, str) and retcode:
            self._never_ran(ret, data)
            return data, retcode

        if questions:
            with guarded(self._config.opts, "ssh", "judging what a host saw of its states"):
                ret = ssh_evidence.with_answers(self._config, ret, questions)
        outcome = MasterJudge.of(self._config).judge_return("", ret)
        self._unnamed.append(outcome.record)
        new = outcome.new
        event = {"id": ret.minion, "fun": ret.fun, "fun_args": ret.args, "return": new.value, "retcode": new.retcode}
        self.returns[ret.minion] = event
        if not outcome.judgement.ruled:
            return data, retcode
        event["reconcile"] = outcome.summary()
        keys = {"return": new.value, "retcode": new.retcode, "success": new.success, "reconcile": outcome.summary()}
        return {**data, **keys} if wrapped else keys, new.retcode

    def _never_ran(self, ret: Return, text: str) -> None:
        """The exit code is ssh's or salt-call's, and no rule may take it for a command's."""
        if ret.retcode == _SSH_FAILED:
            self.unreachable[ret.minion] = offline = Silence.NO_SSH.verdict(quote_last_line(text))
            self._unnamed += entries.silent_records("", self._fun, [ret.minion], offline)
            return
        verdict = Verdict("failed", reason=f"The host gave no return: {quote_last_line(text)}")
        if salt_errors.TRACEBACK in text:
            verdict = salt_errors.crash(text, self._fun)
        self.returns[ret.minion] = {
            "id": ret.minion,
            "fun": ret.fun,
            "return": f"ERROR: {text}",
            "retcode": 1,
            "out": "nested",
        }
        keep = self._config.options.keep_returns
        self._unnamed.append(entries.verdict_record("", ret, ret, Judgement(verdict), keep=keep))

    def record(self, jid: str) -> None:
        records: list[Record] = [each._replace(row=each.row._replace(jid=jid)) for each in self._unnamed]
        if not self._opened:
            records.append(entries.note(jid, "targets", self._config.name, {"minions": self._hosts}))
            records.append(MasterJudge.of(self._config).job_record(jid, self._fun, self._args, ssh=True, pid=self._pid))
        self._unnamed, self._opened = [], True
        Recorder.of(self._config).record(*records)

    def close(self) -> None:
        if self._alone:
            from saltext.reconcile.storage.ledger_writer import LedgerWriter

            writer = LedgerWriter(self._config)
            writer.tick()
            writer.close()
