"""Reads an entry of Salt's job cache as a return."""

from collections.abc import Mapping
from dataclasses import replace

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.returns import Return


def cached_return(job: RecordedJob, minion: str, cached: Mapping[str, object]) -> Return:
    fun, args = job.info.functions or job.fun, job.info.args
    value = cached.get("return")
    if job.ran_on_master and isinstance(value, dict) and "return" in value:
        from saltext.reconcile.judge.runners import as_runner_return  # It brings much of the judge with it.

        return as_runner_return(Return(minion, fun, args, value["return"], value.get("retcode"), value.get("success")))
    if "retcode" not in cached or job.info.ssh:
        cached = {**cached, **_from_salt_ssh(value, job)}
    ret = Return.from_load({**cached, "id": minion, "fun": fun, "fun_args": args})
    return replace(ret, scheduled=bool(job.info.schedule), daemonless=job.info.ssh)


def cached_value(job: RecordedJob, cached: Mapping[str, object]) -> object:
    """Give the value of `cached_return`. Only a runner and salt-ssh wrap it."""
    plain = "retcode" in cached and not job.info.ssh and not job.ran_on_master
    return cached.get("return") if plain else cached_return(job, "", cached).value


def _from_salt_ssh(answer: object, job: RecordedJob) -> Mapping[str, object]:
    """salt-ssh caches a host's whole answer as the return, with no retcode beside it."""
    if isinstance(answer, dict) and type(answer.get("retcode")) is int:
        return answer if "return" in answer else {"retcode": answer["retcode"]}
    if isinstance(answer, dict) and "return" in answer and job.info.ssh:
        return answer
    failed = isinstance(answer, list) and answer and job.fun.startswith("state.") and ".show_" not in job.fun
    return {"retcode": 1} if failed else {}
