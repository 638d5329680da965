"""salt-ssh has no master in its path, so each host's answer is judged where the command runs."""

import contextvars
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from salt.client.ssh import SSH, Single

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.orchestration.watch import CURRENT
from saltext.reconcile.patches.cli import command_exit

if TYPE_CHECKING:
    from salt.fileclient import FSClient

    from saltext.reconcile.local_jobs.ssh_jobs import SshJob


@dataclass
class _Host:
    """The host that this process serves."""

    opts: Mapping[str, object]
    id: str
    replaces_refresh: bool = False
    pillar_read: bool = False


_HOST: contextvars.ContextVar[_Host | None] = contextvars.ContextVar("reconcile_host", default=None)


def run(original: Callable[..., object], ssh: SSH, *args: object, **kwargs: object) -> object:
    """The command only logs that its target matches no host."""
    ret = original(ssh, *args, **kwargs)
    if not ssh.targets and ssh.opts.get("__cli") == "salt-ssh":
        command_exit.fail(ssh.opts, EXIT_NOT_FOUND, "No job was sent, since no host in the roster matches the target.")
    return ret


def run_wfunc(original: Callable[..., object], single: Single) -> object:
    """Salt compiles a host's pillar only here, for state runs and the like."""
    host = _Host(single.opts, str(single.id))
    with guarded(host.opts, "ssh", "reading the policies"):
        from saltext.reconcile.master.judging import MasterJudge

        book, _ = MasterJudge.of(MasterConfig.of(host.opts)).rulebooks(host.id)
        host.replaces_refresh = book.has_builtin("refresh-pillar")
    token = _HOST.set(host)
    try:
        return original(single)
    finally:
        _HOST.reset(token)


def pack_states(
    original: Callable[..., object],
    file_client: object,
    chunks: list[dict[str, object]],
    *args: object,
    **kwargs: object,
) -> object:
    """On the host, `saltutil.refresh_pillar` can only fail, which would stop the states that require it."""
    if (host := _HOST.get()) and host.replaces_refresh:
        from saltext.reconcile.judge.state_runs.states import with_refresh_stand_in

        chunks = [with_refresh_stand_in(chunk) for chunk in chunks]
    return original(file_client, chunks, *args, **kwargs)


def compile_pillar(original: Callable[..., dict[str, object]], *args: object, **kwargs: object) -> object:
    host = _HOST.get()
    if host is None or host.pillar_read:
        return original(*args, **kwargs)
    host.pillar_read = True  # A later pillar may have `pillar=` or `pillarenv=` from the command line.
    pillar = original(*args, **kwargs)
    with guarded(host.opts, "ssh", "reading a host's pillar"):
        from saltext.reconcile.master.judging import policy_store

        policy_store(MasterConfig.of(host.opts)).offer(host.id, pillar)
    return pillar


def mod_data(original: Callable[..., dict[str, str]], file_client: "FSClient") -> dict[str, str]:
    mods = original(file_client)
    with guarded(file_client.opts, "ssh", "packing the minion side"):
        from saltext.reconcile.local_jobs import ssh_evidence

        if ssh_evidence.is_wanted(file_client.opts):
            return ssh_evidence.with_our_code(MasterConfig.of(file_client.opts), mods)
    return mods


def handle_ssh(
    original: Callable[..., Iterator[tuple[dict[str, object], int]]], ssh: SSH, mine: bool = False
) -> Iterator[object]:
    job = None
    with guarded(ssh.opts, "ssh", "starting a salt-ssh job"):
        if not mine:
            from saltext.reconcile.local_jobs.ssh_evidence import minion_options
            from saltext.reconcile.local_jobs.ssh_jobs import SshJob

            job = SshJob(MasterConfig.of(ssh.opts), ssh.opts, list(ssh.targets), os.getpid())
            ssh.opts["ssh_minion_opts"] = minion_options(ssh.opts)
    ssh.reconcile_job = job
    for answer, retcode in original(ssh, mine):
        with guarded(ssh.opts, "ssh", "judging a host's answer"):
            if job:
                ((host, data),) = answer.items()
                data, retcode = job.take(host, data, retcode)
                answer = {host: data}
        yield answer, retcode
    with guarded(ssh.opts, "ssh", "closing a salt-ssh job"):
        if job:
            job.close()


def cache_job(original: Callable[..., object], ssh: SSH, jid: str, host: str, ret: object, fun: str) -> object:
    """Salt calls this with each answer right after `handle_ssh` yields it. No other place has the jid."""
    with guarded(ssh.opts, "ssh", "recording a host's answer"):
        job: SshJob | None = getattr(ssh, "reconcile_job", None)
        if job:
            job.record(jid)
            watch = CURRENT.get()
            if watch and watch.fun == fun:
                watch.jids, watch.returns, watch.unreachable = [jid], job.returns, job.unreachable
    return original(ssh, jid, host, ret, fun)
