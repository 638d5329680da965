"""salt-ssh, which has no master in its path: each host's answer is judged where the command runs."""

import contextvars
import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.patches.wrapping import wrap

if TYPE_CHECKING:
    from saltext.reconcile.master.ssh_jobs import SshJob

# The master's options and the host's id, until that host's pillar has been compiled.
_HOST: contextvars.ContextVar[tuple[Any, Any] | None] = contextvars.ContextVar("reconcile_host", default=None)


def install(opts: Mapping[str, Any]) -> None:
    wrap("salt.client.ssh:SSH.handle_ssh", "self mine", _handle_ssh)
    # Called with each answer right after `handle_ssh` yields it, and the only place that has the jid.
    wrap("salt.client.ssh:SSH.cache_job", "self jid id_ ret fun", _cache_job)
    wrap("salt.client.ssh:Single.run_wfunc", "self", _run_wfunc)


def _run_wfunc(original: Callable[..., Any], self: Any) -> Any:
    """In the process that serves one host. Its pillar is compiled only here, for state runs and the like."""
    wrap("salt.pillar:Pillar.compile_pillar", "self", _compile_pillar)
    with guarded(self.opts, "ssh", "reading the policies"):
        if MasterJudge.of(MasterConfig.of(self.opts)).rulebooks(str(self.id))[0].has_builtin("refresh-pillar"):
            wrap("salt.client.ssh.state:prep_trans_tar", "file_client chunks", _pack_states)
    token = _HOST.set((self.opts, self.id))
    try:
        return original(self)
    finally:
        _HOST.reset(token)


def _pack_states(original: Callable[..., Any], file_client: Any, chunks: Any, *args: Any, **kwargs: Any) -> Any:
    """On the host `saltutil.refresh_pillar` can only fail, and so stop the states that require it."""
    from saltext.reconcile.judge.states import with_refresh_stand_in

    return original(file_client, [with_refresh_stand_in(chunk) for chunk in chunks], *args, **kwargs)


def _compile_pillar(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
    host = _HOST.get()
    _HOST.set(None)  # Later ones may have `pillar=` or `pillarenv=` from the command line.
    pillar = original(self, *args, **kwargs)
    if host:
        with guarded(host[0], "ssh", "reading a host's pillar"):
            policy_store(MasterConfig.of(host[0])).offer(str(host[1]), pillar)
    return pillar


def _handle_ssh(original: Callable[..., Iterator[Any]], self: Any, mine: bool = False) -> Iterator[Any]:
    job = None
    with guarded(self.opts, "ssh", "starting a salt-ssh job"):
        if not mine:
            from saltext.reconcile.master.ssh_jobs import SshJob

            job = SshJob(MasterConfig.of(self.opts), self.opts, list(self.targets), os.getpid())
    self.reconcile_job = job
    for answer, retcode in original(self, mine):
        with guarded(self.opts, "ssh", "judging a host's answer"):
            if job:
                ((host, data),) = answer.items()
                data, retcode = job.take(host, data, retcode)
                answer = {host: data}
        yield answer, retcode
    with guarded(self.opts, "ssh", "closing a salt-ssh job"):
        if job:
            job.close()


def _cache_job(original: Callable[..., Any], self: Any, jid: Any, host: Any, ret: Any, fun: Any) -> Any:
    with guarded(self.opts, "ssh", "recording a host's answer"):
        job: SshJob | None = getattr(self, "reconcile_job", None)
        if job:
            job.record(jid)
            from saltext.reconcile.patches import clients

            watch = clients.CURRENT.get()
            if watch and watch.fun == fun:
                watch.jids, watch.returns, watch.unreachable = [jid], job.returns, job.unreachable
    return original(self, jid, host, ret, fun)
