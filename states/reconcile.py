"""Gate an orchestration on jobs that have already been judged."""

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
    from saltext.reconcile.master.lookup import Lookup
    from saltext.reconcile.master.pillar import matching_minions
    from saltext.reconcile.model.errors import CommandError

    ret: dict[str, object] = {"name": name, "result": False, "changes": {}}
    if __opts__.get("__role") != "master":
        return {**ret, "comment": "reconcile.gate reads the master's ledger. Use it in salt-run state.orchestrate."}
    if (jid is None) == (tgt is None) or (tgt is None) != (function is None):
        return {**ret, "comment": "Give either jid, or both tgt and fun."}
    config = MasterConfig.of(__opts__)
    dry_run = __opts__.get("test")
    try:
        since = 0 if max_age is None else time.time() - read_seconds("max_age", max_age)
        terms = gates.Terms(read_statuses("fail_on", fail_on), gates.read_budget(failed=failed, missing=missing), since)
        seconds = read_seconds("wait", wait)
        with Lookup(config) as lookup:
            if function is None:
                ask = partial(gates.on_job, lookup, read_jid(jid), terms)
            else:
                listed = args if isinstance(args, list) else [] if args is None else [args]
                minions = matching_minions(config, tgt, tgt_type, keyless=True)
                ask = partial(gates.on_fleet, lookup, minions, function, listed, terms)
            answer = gates.await_answer(ask, 0 if dry_run else seconds)
    except CommandError as error:
        # In a dry run, the job to gate on may well not exist yet.
        return {**ret, "result": None if dry_run and error.retcode == 2 else False, "comment": str(error)}
    if dry_run and not answer.passed:
        return {**ret, "result": None, "comment": f"The gate would fail as things stand. {answer.comment}"}
    return {**ret, "result": answer.passed, "comment": answer.comment}
