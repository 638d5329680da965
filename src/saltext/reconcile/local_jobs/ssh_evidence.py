"""Sends the minion side to salt-ssh's hosts, and takes what it saw out of their answers.

A host has no way to ask the master. So it changes nothing, and puts each question beside the result that it is about.
"""

import io
import tarfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from saltext.reconcile import files
from saltext.reconcile.judge.marks import MARK
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.minion import bundle
from saltext.reconcile.minion.answers import answer
from saltext.reconcile.minion.synced.process import SSH_OPTION
from saltext.reconcile.model.returns import MINION_REPORT, Observed, Return

# The second loads the first on a host that has `grains_cache`.
_FILES = ("grains/saltext_reconcile.py", "log_handlers/saltext_reconcile.py")


def is_wanted(opts: Mapping[str, Any]) -> bool:
    return bool((opts.get("ssh_minion_opts") or {}).get(SSH_OPTION, True))


def with_our_code(config: MasterConfig, mods: Mapping[str, str]) -> dict[str, str]:
    """`mods` is the version and the archive of the modules that Salt sends to each host. It is empty without any."""
    version = f"{mods.get('version', '')}r{bundle.release()}"
    path = config.folder / "ssh" / f"ext_mods.{version}.tgz"
    if not path.exists():
        files.replace(path, _archive(mods.get("file"), version))
    return {"version": version, "file": str(path)}


def _archive(salts_own: str | None, version: str) -> bytes:
    packed = io.BytesIO()
    ours = {"ext_version": version.encode(), **{name: bundle.content(f"_{name}") for name in _FILES}}
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        if salts_own:
            with tarfile.open(Path(salts_own)) as theirs:
                for member in theirs:
                    if member.name not in ours:
                        archive.addfile(member, theirs.extractfile(member) if member.isfile() else None)
        for name, content in ours.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def minion_options(opts: Mapping[str, Any]) -> dict[str, object]:
    """`ssh_minion_opts`, with the option without which the code stays idle on a host."""
    return {**(opts.get("ssh_minion_opts") or {}), SSH_OPTION: is_wanted(opts) and f"release {bundle.release()}"}


def take(data: object) -> tuple[Observed | None, dict[str, Any]]:
    """Remove the evidence from a host's answer. Gives that of the job, and the questions about each state."""
    wrapped = isinstance(data, dict) and "return" in data
    report = data.pop(MINION_REPORT, None) if isinstance(data, dict) and wrapped else None
    states = find_states(data["return"] if isinstance(data, dict) and wrapped else data) or {}
    questions = {tag: state.pop(MINION_REPORT) for tag, state in states.items() if MINION_REPORT in state}
    return Observed.from_report(report) if report else None, questions


def with_answers(config: MasterConfig, ret: Return, questions: Mapping[str, Any]) -> Return:
    """`ret` as the minion side would have left it, except that no policy forgives here: the run could not go on."""
    master, states = MasterJudge.of(config), dict(ret.value)
    book, trial = master.rulebooks(ret.minion)
    book = book if book.active else trial or book
    for tag, question in ((tag, each) for tag, asked in questions.items() for each in asked):
        state = states[tag]
        asked = {**question, "about": "state", "fun": ret.fun, "args": ret.args, "result": state}
        new: Any = answer(asked, replace(ret, value=None), book, master.run_context())
        mark = new.get(MARK, {})
        is_pending = question["dry_run"] and mark.get("policy") == "builtin:dry-run-pending"
        if is_pending or "audit" in mark or (state["result"] is not False and new.get("result") is False):
            states[tag] = {**state, **new}
    had_failed, still_fails = (any(each["result"] is False for each in run.values()) for run in (ret.value, states))
    return replace(ret, value=states, retcode=0 if had_failed and not still_fails else ret.retcode)
