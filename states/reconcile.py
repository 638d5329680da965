"""Steps for orchestrations: a gate on jobs that have already been judged, and a rollout."""

import time
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    __opts__: dict[str, Any]


def gate(
    name: str,
    jid: object = None,
    tgt: object = None,
    tgt_type: str = "glob",
    function: str | None = None,
    args: object = None,
    max_age: object = None,
    fail_on: object = None,
    failed: object = None,
    missing: object = None,
    wait: object = 0,
) -> dict[str, object]:
    """
    Pass only if a job passed, or if each minion's latest run of a function did.

    jid
        The job to gate on. Give this, or ``tgt`` and ``fun``.
    tgt, tgt_type, fun, args
        For each minion of the target, its latest ``fun`` with the same ``args`` (none by default).
        If ``args`` has a ``pillar``, that job, or the one that ``jid`` names, must have had the same one.
        A dry run does not count, and a minion without such a job is missing.
        ``function`` is another name for ``fun``.
    max_age
        Ignore jobs older than this: seconds, or ``30m``, ``12h``, ``7d``.
    fail_on
        Statuses that would pass, and must not: ``drift``, ``warning``, ``changed``.
    failed, missing
        How many minions may have failed, or be missing: a count, or a share such as ``5%``.
    wait
        How long to wait for minions that are still running.

    With ``test=True`` it does not wait, and a gate that would fail has the result None.

    .. code-block:: yaml

        staging is healthy:
          reconcile.gate:
            - tgt: 'staging*'
            - fun: state.apply
            - max_age: 1h
            - missing: 1
    """
    from saltext.reconcile.commands import gate as gates
    from saltext.reconcile.commands.arguments import read_jid, read_seconds, read_statuses
    from saltext.reconcile.master.config import MasterConfig
    from saltext.reconcile.model.errors import CommandError
    from saltext.reconcile.storage.lookup import Lookup

    ret: dict[str, object] = {"name": name, "result": False, "changes": {}}
    if __opts__.get("__role") != "master":
        return {**ret, "comment": "reconcile.gate reads the master's ledger. Use it in salt-run state.orchestrate."}
    if (jid is None) == (tgt is None) or (tgt is None) != (function is None):
        return {**ret, "comment": "Give either jid, or both tgt and fun."}
    config = MasterConfig.of(__opts__)
    dry_run = __opts__.get("test")
    try:
        since = 0 if max_age is None else time.time() - read_seconds("max_age", max_age)
        terms = gates.GateTerms(
            read_statuses("fail_on", fail_on), gates.read_budget(failed=failed, missing=missing), since
        )
        seconds = read_seconds("wait", wait)
        with Lookup(config) as lookup:
            listed = args if isinstance(args, list) else [] if args is None else [args]
            if function is None:
                ask = partial(gates.on_job, lookup, read_jid(jid), terms, listed)
            else:
                minions, uncached = gates.find_minions(config, tgt, tgt_type)
                ask = partial(gates.on_fleet, lookup, minions, function, listed, terms, uncached)
            answer = gates.await_answer(ask, 0 if dry_run else seconds)
    except CommandError as error:
        # In a dry run, the job to gate on may well not exist yet.
        return {**ret, "result": None if dry_run and error.retcode == 2 else False, "comment": str(error)}
    if dry_run and not answer.passed:
        return {**ret, "result": None, "comment": f"The gate would fail as things stand. {answer.comment}"}
    return {**ret, "result": answer.passed, "comment": answer.comment}


def rollout(
    name: str,
    tgt: object,
    function: object = None,
    arg: object = None,
    kwarg: dict[str, object] | None = None,
    tgt_type: str = "glob",
    waves: object = None,
    wave_wait: object = 0,
    check: object = None,
    check_arg: object = None,
    retry_on: object = None,
    attempts: object = None,
    retry_wait: object = None,
    catch_up: object = None,
    batch: object = None,
    batch_wait: object = 0,
    batch_failhard: bool = False,
    fail_on: object = None,
    timeout: object = None,
    failed: object = None,
    missing: object = None,
) -> dict[str, object]:
    """
    Send a job in waves, wait for it, and pass only if it does. The arguments are those of the runner.

    fun, arg, kwarg
        The function, by default the state's name, and its arguments. ``function`` is another name for ``fun``.
    retry
        The statuses to try again, such as ``busy,offline``. ``retry_on`` is another name for it.
        A mapping is Salt's own ``retry``, which repeats the whole step.

    With ``test=True`` it lists the waves, and sends nothing. In an SLS from the file server it needs no ``api_users``.

    .. code-block:: yaml

        deploy:
          reconcile.rollout:
            - tgt: 'web*'
            - fun: state.apply
            - arg: [app]
            - waves: 1,10%,100%
            - retry: busy,offline
    """
    from saltext.reconcile.commands import access
    from saltext.reconcile.commands.arguments import read_seconds
    from saltext.reconcile.commands.sending import rollout_step
    from saltext.reconcile.commands.sending.pace import read_pace
    from saltext.reconcile.commands.sending.request import read_request
    from saltext.reconcile.commands.sending.rollout import as_rollout
    from saltext.reconcile.master import callers
    from saltext.reconcile.master.config import MasterConfig
    from saltext.reconcile.model.errors import CommandError
    from saltext.reconcile.storage.lookup import Lookup

    ret: dict[str, object] = {"name": name, "result": False, "changes": {}}
    if __opts__.get("__role") != "master":
        return {**ret, "comment": "reconcile.rollout publishes from the master. Use it in salt-run state.orchestrate."}
    config, user = MasterConfig.of(__opts__), callers.remote_user()
    try:
        access.require_engine(config, "reconcile.rollout")
        caller, remote = access.caller(config, user)
        if rollout_step.is_from_file_server(config):
            remote = False
        else:
            access.require_trust(config, user, "reconcile.rollout")
        pace = read_pace(
            batch=batch,
            batch_wait=batch_wait,
            batch_failhard=batch_failhard,
            fail_on=fail_on,
            waves=waves,
            wave_wait=wave_wait,
            check=check,
            retry=retry_on,
            attempts=attempts,
            retry_wait=retry_wait,
            catch_up=catch_up,
            failed=failed,
            missing=missing,
        )
        keywords = {} if arg is None else {"arg": arg}
        asked = read_request("rollout", tgt, tgt_type, function or name, (), keywords, kwarg)
        request = as_rollout(config, asked, pace, check_arg)
        seconds = None if timeout is None else read_seconds("timeout", timeout)
        with Lookup(config) as lookup:
            if __opts__.get("test"):
                answer = rollout_step.preview(lookup, request)
            else:
                answer = rollout_step.roll_out(lookup, request, (caller, remote), seconds)
    except CommandError as error:
        return {**ret, "comment": str(error)}
    ret |= {"result": answer.result, "changes": answer.changes, "comment": answer.comment}
    return {**ret, "__jid__": answer.jid} if answer.jid else ret
