"""
Look up, run and explain reconciled jobs.

Each function returns a document whose ``retcode`` is the exit code of ``salt-run``:
0 passed, 1 failed or crashed, 2 no such job or no minion matched, 3 offline or lost,
4 busy, 5 still running, 64 wrong arguments, 77 not allowed.
"""

# Every salt-run loads this file, so the functions import what they need when they are called.
import gc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from msgspec import Struct

    from saltext.reconcile.commands.sending.request import SendRequest
    from saltext.reconcile.master.config import MasterConfig
    from saltext.reconcile.model.job import Job
    from saltext.reconcile.storage.lookup import Lookup

    __opts__: dict[str, Any]
    __context__: dict[str, Any]

Document = dict[str, object]


def _config() -> "MasterConfig":
    from saltext.reconcile.master.config import MasterConfig

    return MasterConfig.of(__opts__)


def _answer(command: Callable[[], "Struct"], raw: object = False) -> Document:
    """Run a command and write its document. Its error is put there too, where Salt would print a traceback."""
    from saltext.reconcile.commands.output import as_document
    from saltext.reconcile.model.errors import CommandError, permission_denied

    gc.freeze()  # A large job would set off a search for garbage among all of Salt's own objects.
    try:
        doc = as_document(command(), __opts__.get("output"), raw)
    except (CommandError, PermissionError) as raised:
        error = raised if isinstance(raised, CommandError) else permission_denied(raised)
        doc = error.as_document()
    except TypeError as error:  # Salt would call this the caller's mistake, and exit 0.
        raise RuntimeError(f"saltext-reconcile has a fault: {error!r}") from error
    finally:
        gc.unfreeze()
    doc.setdefault("outputter", "reconcile")
    # With the engine on, a patch sets `success`. A reactor's runners all share the context, where it would stay set.
    if not _config().configured:
        __context__["retcode"] = doc["retcode"]
    return doc


def _require_trust(what: str) -> None:
    from saltext.reconcile.commands.access import require_trust

    require_trust(_config(), globals().get("__user__"), what)


def _trusted_path(file: object) -> object:
    """Pass `file=` on, unless the caller may not name files on the master."""
    if file is not None:
        _require_trust("file=")
    return file


def _check_report(report: object) -> None:
    if report is not None:
        from saltext.reconcile.commands.jobs.report_files import clear_paths

        _require_trust("report=")
        clear_paths(report)


def lookup_jid(
    jid: object,
    ext_source: str | None = None,
    returned: bool = True,
    missing: bool = False,
    display_progress: bool = False,
    wait: object = 0,
    fail_on: object = None,
    raw: bool = False,
    returns: str = "all",
    report: object = None,
) -> Document:
    """
    Show a job's reconciled result and why, and exit with its code.

    wait
        How long to wait for the job to settle.
    fail_on
        Exit 1 if any minion, state or step has one of these statuses, even under a worse one:
        ``fail_on=drift,warning``.
    raw
        Give each minion's ``retcode`` and ``return`` as Salt first had them.
    returns
        ``all``; ``notable``, for only the minions that were rewritten or did not pass; ``none``,
        for every minion's verdict without its return; ``summary``, for no minions; or ``report``, for the returns
        that a report quotes.
    report
        Also write a report to this file, or to each of a list: ``.xml`` (JUnit), ``.html`` or ``.md``.
    ext_source, returned, missing, display_progress
        As for ``jobs.lookup_jid``. ``returned=False`` leaves out the minions that returned.
        Those that did not are always shown, and so is progress, on a terminal.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.lookup_jid 20270101120000000000 wait=300 --out=json
    """
    from saltext.reconcile.commands import arguments
    from saltext.reconcile.commands.jobs.show import Shown, show
    from saltext.reconcile.commands.jobs.waiting import wait_for_job
    from saltext.reconcile.storage.lookup import Lookup

    def command() -> "Job":
        which = arguments.read_choice("returns", returns, *arguments.RETURNS)
        _check_report(report)
        seconds, statuses = arguments.read_seconds("wait", wait), arguments.read_statuses("fail_on", fail_on)
        shown = Shown(which, report, arguments.read_flag("raw", raw), arguments.read_flag("returned", returned))
        with Lookup(_config(), ext_source) as lookup:
            return show(lookup, *wait_for_job(lookup, arguments.read_jid(jid), seconds, statuses), shown)

    return _answer(command, raw)


def run(
    tgt: object,
    fun: object,
    *arg: object,
    tgt_type: str = "glob",
    batch: object = None,
    batch_wait: object = 0,
    batch_failhard: bool = False,
    timeout: object = None,
    fail_on: object = None,
    returns: str = "all",
    report: object = None,
    kwarg: dict[str, object] | None = None,
    **kwargs: object,
) -> Document:
    """
    Publish a job, wait until it has settled, show it as ``lookup_jid`` does, and exit with its code.

    tgt_type
        Any of Salt's target types.
    batch, batch_wait, batch_failhard
        Run on this many minions at a time, or this share; pause this long before a place is filled;
        send no more once the job has failed beyond its budgets. All batches have one jid.
    timeout
        Stop waiting after this long, and exit 5. The job goes on. By default, wait for as long as a minion
        is working, unless the engine has been down for five minutes.
    fail_on, returns, report
        As for ``lookup_jid``.
    arg
        The function's arguments as a list, for callers that can give only keywords, such as a reactor.
    kwarg
        Keywords for the function whose names are taken here: ``kwarg='{timeout: 60}'``.
        Any other keyword goes to the function as it is. One that is plainly meant for this runner,
        such as ``batch_size``, exits 64 for ``state`` and ``cmd`` functions, which would ignore it.
        For other functions the job gets a note.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.run 'web*' state.apply app batch=10% timeout=900 report=deploy.xml
    """
    from saltext.reconcile.commands.sending.pace import read_pace
    from saltext.reconcile.commands.sending.request import read_request

    def request(_: "Lookup") -> "SendRequest":
        asked = read_request("run", tgt, tgt_type, fun, arg, kwargs, kwarg)
        asked.pace = read_pace(batch=batch, batch_wait=batch_wait, batch_failhard=batch_failhard, fail_on=fail_on)
        return asked

    return _answer(lambda: _publish("reconcile.run", request, timeout, returns, report))


def rollout(
    tgt: object,
    fun: object,
    *arg: object,
    waves: object = None,
    wave_wait: object = 0,
    check: object = None,
    check_arg: object = None,
    retry: object = None,
    attempts: object = None,
    retry_wait: object = None,
    catch_up: object = None,
    detach: bool = False,
    jid: object = None,
    failed: object = None,
    missing: object = None,
    tgt_type: str = "glob",
    batch: object = None,
    batch_wait: object = 0,
    batch_failhard: bool = False,
    timeout: object = None,
    fail_on: object = None,
    returns: str = "all",
    report: object = None,
    kwarg: dict[str, object] | None = None,
    **kwargs: object,
) -> Document:
    """
    Send a job in waves, retry it by cause, and catch up minions that were offline. It takes all that ``run`` takes.

    waves
        Cumulative sizes, such as ``1,10%,100%``. A wave starts once the one before has passed, within budgets.
        Minions that are left over make a last wave. By default there is one wave.
    wave_wait, check, check_arg
        How long a wave soaks, and a function that must then pass on its minions, with its arguments.
    retry, attempts, retry_wait
        The statuses to try again, such as ``busy,offline``; how many attempts a minion gets in all (3);
        and the first pause (30s), which then doubles, up to an hour. ``retry=True``, or either of the other two
        alone, means ``busy,offline``. ``failed``, ``lost`` and ``crashed`` must be named.
    catch_up
        A minion that stayed offline gets the job if it comes back within this long of the start.
    detach
        Return the jid at once, and exit 5. The engine carries the rollout on, across restarts.
    jid
        The jid to use, of 20 digits. A second call with the same one sends nothing, and shows the first.
    failed, missing
        How many minions may have failed, or be missing: a count, or a share such as ``5%``.
        Each takes the place of that key in the budgets of the pillar.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.rollout 'web*' state.apply app waves=1,10%,100% retry=busy catch_up=24h
    """
    from saltext.reconcile.commands.sending.pace import read_pace
    from saltext.reconcile.commands.sending.request import read_request
    from saltext.reconcile.commands.sending.rollout import as_rollout

    def request(lookup: "Lookup") -> "SendRequest":
        pace = read_pace(
            batch=batch,
            batch_wait=batch_wait,
            batch_failhard=batch_failhard,
            fail_on=fail_on,
            waves=waves,
            wave_wait=wave_wait,
            check=check,
            retry=retry,
            attempts=attempts,
            retry_wait=retry_wait,
            catch_up=catch_up,
            detach=detach,
            failed=failed,
            missing=missing,
        )
        asked = read_request("rollout", tgt, tgt_type, fun, arg, kwargs, kwarg)
        return as_rollout(lookup.config, asked, pace, check_arg, jid)

    return _answer(lambda: _publish("reconcile.rollout", request, timeout, returns, report))


def cancel(jid: object) -> Document:
    """
    Have a rollout or a batch run send no more, and drop its catch-up. Minions that have the job finish it.
    Exits 5 if the stop could not be confirmed. It works while the engine is off.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.cancel 20270101120000000000
    """
    from saltext.reconcile.commands import access, arguments
    from saltext.reconcile.commands.sending import cancel as cancelling
    from saltext.reconcile.storage.lookup import Lookup

    def command() -> "Struct":
        _require_trust("reconcile.cancel")
        user, _ = access.caller(_config(), globals().get("__user__"))
        with Lookup(_config()) as lookup:
            return cancelling.cancel(lookup, arguments.read_jid(jid), user)

    return _answer(command)


def rerun(
    jid: object,
    only: object = None,
    batch: object = None,
    timeout: object = None,
    fail_on: object = None,
    returns: str = "all",
    report: object = None,
    force: bool = False,
) -> Document:
    """
    Run a job again on some of its minions, as ``run`` does. A second rerun goes on from the first.
    For a rollout, use ``resume``.

    only
        The statuses to run it on. By default ``busy``, ``offline`` and ``failed``.
        ``lost`` and ``crashed`` must be named, since the work may have been done, and so must ``offline``
        for a minion that was sent the job and can't prove that it never started it. ``running`` is refused.
    batch, timeout, fail_on, returns, report
        As for ``run``. A batch run keeps its batches, unless ``batch`` gives another size.
    force
        Go on though the master's records have a gap since the job.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.rerun 20270101120000000000 only=offline,busy
    """
    from saltext.reconcile.commands.arguments import read_flag, read_jid, read_statuses
    from saltext.reconcile.commands.sending.pace import read_pace
    from saltext.reconcile.commands.sending.rerun import request_again

    def request(lookup: "Lookup") -> "SendRequest":
        pace = read_pace(batch=batch, fail_on=fail_on)
        return request_again(lookup, read_jid(jid), read_statuses("only", only), pace, read_flag("force", force))

    return _answer(lambda: _publish("reconcile.rerun", request, timeout, returns, report))


def _publish(
    what: str, request: Callable[["Lookup"], "SendRequest"], timeout: object, returns: str, report: object
) -> "Job":
    from saltext.reconcile.commands import access, arguments
    from saltext.reconcile.commands.jobs.show import Shown, show
    from saltext.reconcile.commands.sending import run as running
    from saltext.reconcile.storage.lookup import Lookup

    access.require_engine(_config(), what)
    _require_trust(what)
    _check_report(report)
    which = arguments.read_choice("returns", returns, *arguments.RETURNS)
    seconds = None if timeout is None else arguments.read_seconds("timeout", timeout)
    with Lookup(_config()) as lookup:
        asked = request(lookup)
        recorded, job = running.run(lookup, asked, access.caller(_config(), globals().get("__user__")), seconds)
        return show(lookup, recorded, job.with_notes(*asked.notes), Shown(which, report))


def resume(
    jid: object,
    start: object = None,
    test: bool = False,
    force: bool = False,
    fail_on: object = None,
    returns: str = "all",
    report: object = None,
    only: object = None,
    timeout: object = None,
    new_jid: object = None,
    **kwargs: object,
) -> Document:
    """
    Go on with a failed orchestration or rollout from where it stopped, show the new job, and exit with its code.

    start
        Run this step and all after it again, even those that passed. A nested one is ``'outer > inner'``.
    test
        Show what would be reused and what would run, and run nothing.
    force
        Go on though an ``onfail`` step ran, a step crashed, a minion may have done the work,
        the master's records have a gap, or the minions that passed had another pillar or other state files.
        For an orchestration, also though newer work has run, or the job was resumed before.
    only, timeout
        For a rollout, as for ``rerun``. By default it goes on with every minion that it can be sent to safely.
    new_jid
        The jid for the new job, of 20 digits.
    fail_on, returns, report
        As for ``lookup_jid``.

    Any other keyword, such as ``pillar``, replaces that argument of the orchestration. For a rollout, these may be
    replaced: ``check``, ``check_arg``, ``failed``, ``missing``, ``fail_on`` and ``detach``. If Salt's job cache
    has forgotten a rollout's ``pillar``, give the same one again.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.resume 20270101120000000000 test=True
    """
    import salt.utils.args

    from saltext.reconcile.commands import access, arguments
    from saltext.reconcile.commands.jobs.show import Shown, show
    from saltext.reconcile.commands.sending import resume as resuming
    from saltext.reconcile.commands.sending.rollout import read_chosen_jid
    from saltext.reconcile.storage.lookup import Lookup

    def command() -> "Job":
        access.require_engine(_config(), "reconcile.resume")
        _require_trust("reconcile.resume")
        _check_report(report)
        shown = Shown(arguments.read_choice("returns", returns, *arguments.RETURNS), report)
        request = resuming.ResumeRequest(
            arguments.read_jid(jid),
            None if start is None else str(start),
            arguments.read_flag("test", test),
            arguments.read_flag("force", force),
            arguments.read_statuses("fail_on", fail_on),
            salt.utils.args.clean_kwargs(**kwargs),
            globals().get("__user__", "UNKNOWN"),
            read_chosen_jid(new_jid),
            arguments.read_statuses("only", only),
            None if timeout is None else arguments.read_seconds("timeout", timeout),
        )
        with Lookup(_config()) as lookup:
            return show(lookup, *resuming.resume(lookup, __opts__, request), shown)

    return _answer(command)


def list_jobs(
    since: object = None,
    until: object = None,
    fun: str | None = None,
    minion: object = None,
    status: object = None,
    policy: object = None,
    limit: object = 50,
    minion_status: object = None,
) -> Document:
    """
    List the newest jobs in the ledger or, without the engine, in Salt's job cache.

    since, until
        An age such as ``12h``, or a date or time such as ``20270131`` or ``2027-01-31T09:00``.
        That is UTC unless it has an offset.
    fun, minion
        A name, with ``*`` and ``?`` as wildcards.
    status
        The job's status, or several.
    minion_status
        The status that ``minion`` itself got, or several.
    policy
        A rule that applied to any of its results: a policy's name, ``preset:NAME`` or ``builtin:NAME``.
    limit
        List at most this many. ``truncated`` says that there are more.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.list_jobs since=1d fun='state.*' status=failed,crashed
    """
    from saltext.reconcile.commands import arguments
    from saltext.reconcile.commands.jobs import list_jobs as listing
    from saltext.reconcile.ledger.database import Filter

    def command() -> "Struct":
        function, name, rule = (None if each is None else str(each) for each in (fun, minion, policy))
        times = arguments.read_time("since", since), arguments.read_time("until", until)
        statuses = arguments.read_statuses("status", status)
        own = arguments.read_statuses("minion_status", minion_status)
        wanted = Filter(*times, function, name, statuses, rule, arguments.read_count("limit", limit), own)
        return listing.list_jobs(_config(), wanted)

    return _answer(command)


def fleet(
    tgt: object = "*",
    tgt_type: str = "glob",
    fun: object = "state.highstate",
    args: object = None,
    max_age: object = None,
    status: object = None,
    fail_on: object = None,
    failed: object = None,
    missing: object = None,
    report: object = None,
    details: object = False,
) -> Document:
    """
    Show each minion's last real highstate. Exits 1 if one did not pass, or else 3 if one is stale.
    While the engine is still reading the ledger, it exits 5 in place of 0.

    tgt, tgt_type
        Which minions. Those below a syndic match only a glob, a list or ``pcre``.
    fun, args
        Look at this function with these arguments instead. ``args=saltenv=prod`` counts only such highstates.
    max_age
        A minion with no run in this long is stale. By default, the engine's ``stale_after``.
    status
        List only the minions with this status, or ``stale``. The exit code is for all of them.
    fail_on
        As for ``lookup_jid``.
    failed, missing
        How many minions may have failed, and how many may be stale or lost: a count, or a share such as ``5%``.
    report
        Also write an HTML page to this file.
    details
        Add what only that page shows: the open problems, the trend and each minion's recent runs.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.fleet 'web*' max_age=2h report=fleet.html
    """
    from msgspec.structs import replace

    from saltext.reconcile.commands import arguments
    from saltext.reconcile.commands.fleet import fleet as command
    from saltext.reconcile.commands.fleet.targets import read_target
    from saltext.reconcile.commands.gate import read_budget
    from saltext.reconcile.model.fleet import STALE
    from saltext.reconcile.model.status import STATUSES

    def answer() -> "Struct":
        question = command.FleetQuestion(
            read_target(tgt, tgt_type),
            str(fun),
            tuple(args) if isinstance(args, list) else () if args is None else (args,),
            None if max_age is None else arguments.read_seconds("max_age", max_age),
            arguments.read_choices("status", status, *STATUSES, STALE),
            arguments.read_statuses("fail_on", fail_on),
            read_budget(failed=failed, missing=missing),
        )
        wanted = arguments.read_flag("details", details)
        if report is None:
            return command.fleet(_config(), question, details=wanted)
        from saltext.reconcile.commands.fleet.page import prepare_pages, write_pages

        _require_trust("report=")
        paths = prepare_pages(report)
        found = write_pages(command.fleet(_config(), question, details=True), paths)
        return found if wanted else replace(found, details=None)

    return _answer(answer)


def history(
    minion: object = None,
    sls: object = None,
    id: object = None,
    since: object = None,
    until: object = None,
    status: object = None,
    limit: object = 100,
) -> Document:
    """
    List the states that changed or did not pass, newest first.

    minion, sls, id
        A name, with ``*`` and ``?`` as wildcards.
    since, until
        As for ``list_jobs``.
    status
        The state's status, or several.
    limit
        List at most this many. ``truncated`` says that there are more.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.history minion=web3 since=12h
    """
    from saltext.reconcile.commands import arguments
    from saltext.reconcile.commands.fleet import history as command
    from saltext.reconcile.history.results import ResultFilter

    def answer() -> "Struct":
        host, file, state = (None if each is None else str(each) for each in (minion, sls, id))
        times = arguments.read_time("since", since), arguments.read_time("until", until)
        statuses, count = arguments.read_statuses("status", status), arguments.read_count("limit", limit)
        return command.history(_config(), ResultFilter(host, file, state, *times, statuses, count))

    return _answer(answer)


def problems(
    tgt: object = "*", tgt_type: str = "glob", kind: object = None, phase: object = None, since: object = "1d"
) -> Document:
    """
    List what is wrong with the fleet, by cause. Exits 1 if a listed problem is ``failing`` or ``silent``,
    and not fixed, waived or acknowledged.

    tgt, tgt_type
        As for ``fleet``.
    kind
        ``failing``, ``silent``, ``flaky``, ``slower`` or ``always_changing``, or several.
    phase
        ``new``, ``ongoing``, ``regressed``, ``waived`` or ``fixed``, or several.
    since
        A problem is new if it was first seen since then. One that was fixed before then is left out.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.problems phase=new,regressed
    """
    from saltext.reconcile.commands.arguments import read_choices, read_time
    from saltext.reconcile.commands.fleet import problems as command
    from saltext.reconcile.commands.fleet.targets import read_target
    from saltext.reconcile.model.fleet import KINDS, PHASES

    def answer() -> "Struct":
        kinds, phases = read_choices("kind", kind, *KINDS), read_choices("phase", phase, *PHASES)
        return command.problems(_config(), read_target(tgt, tgt_type), kinds, phases, read_time("since", since))

    return _answer(answer)


def ack(id: object, expires: object = "7d", reason: object = None, fixed: object = False) -> Document:
    """
    Acknowledge a problem for the minions that have it now, which silences its events and alerts. No verdict changes.

    expires
        For how long, or until when: ``7d``, or ``2027-01-31``. ``0`` takes it back. A regression ends it too.
    reason
        Why it can wait.
    fixed
        Close the problem instead, since it was mended in a way that no run will show, such as a reload by hand.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.ack d3f9a1c07b expires=7d reason='The mirror is being rebuilt'
    """
    import salt.utils.user

    from saltext.reconcile.commands.arguments import read_expiry, read_flag
    from saltext.reconcile.commands.fleet import problems as command

    def answer() -> "Struct":
        _require_trust("reconcile.ack")
        user = globals().get("__user__")
        asker = salt.utils.user.get_specific_user() if user in (None, "UNKNOWN") else user
        until = None if read_flag("fixed", fixed) else read_expiry(expires)
        return command.ack(_config(), id, until, reason, str(asker))

    return _answer(answer)


def rebuild_history() -> Document:
    """
    Have the engine derive the history and the problems from the ledger again. Acks stay, and no event is repeated.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.rebuild_history
    """
    from saltext.reconcile.commands.access import require_engine
    from saltext.reconcile.commands.fleet import history as command

    def answer() -> "Struct":
        require_engine(_config(), "reconcile.rebuild_history")
        _require_trust("reconcile.rebuild_history")
        return command.rebuild(_config())

    return _answer(answer)


def policies() -> Document:
    """
    List the policies, budgets and presets of every pillar, with their owners, hits and days left.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.policies
    """
    from saltext.reconcile.commands.policies import in_force

    return _answer(lambda: in_force.policies(_config()))


def explain(jid: object, minion: object = None) -> Document:
    """
    Say which rule decided each result of a job, and why each near miss did not.

    minion
        Explain only this one. Otherwise minions with the same verdict are explained once, for up to 20 verdicts.
        Each shows up to 50 results, and 10 near misses of each result.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.explain 20270101120000000000 web1
    """
    from saltext.reconcile.commands.policies import explain as command

    return _answer(lambda: command.explain(_config(), jid, minion))


def check(file: object = None, strict: bool = False) -> Document:
    """
    Validate policies, run their examples, and warn of those that are too broad, shadowed or expiring.

    file
        A pillar file, a glob, or a list of these, merged in that order. This needs no running master.
        By default, the master's pillar.
    strict
        Exit 1 on warnings too.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.check file=pillar/reconcile.sls
    """
    from saltext.reconcile.commands.policies import check as command

    return _answer(lambda: command.check(_config(), _trusted_path(file), strict))


def replay(file: object = None, since: object = "7d", limit: object = 10_000) -> Document:
    """
    Show which past verdicts other policies would change, red to green first.

    file
        A pillar file, or a list of them, to try in place of the master's policies. By default, those in force.
    since, limit
        How far back to go, and through how many jobs at most.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.replay file=proposed.sls since=30d
    """
    from saltext.reconcile.commands.policies import replay as command

    return _answer(lambda: command.replay(_config(), _trusted_path(file), since, limit))


def readiness(since: object = "7d", limit: object = 1000, accept: object = None) -> Document:
    """
    Say, rule by rule, what enforcing would have changed. Exit 1 if a job that passed would fail, unasked.

    It reads the audited jobs in the ledger. Without the engine it judges Salt's job cache, and changes nothing.

    since
        An age such as ``12h``, or a date or time in UTC.
    limit
        List at most this many jobs or steps of each kind for a rule. All are counted.
    accept
        A rule whose reds you have read and want, such as ``builtin:timed-out``, or several. Those of your own
        ``failed`` policies count as asked for without this.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.readiness since=7d
    """
    from saltext.reconcile.commands import arguments
    from saltext.reconcile.commands.policies import readiness as checking

    def command() -> "Struct":
        start = arguments.read_time("since", since) or 0
        return checking.readiness(_config(), start, arguments.read_count("limit", limit), accept)

    return _answer(command)


def suggest(jid: object, minion: object = None, expires: object = None) -> Document:
    """
    Print the narrowest policies that would forgive a job's failures, as YAML to review.

    minion
        Look only at this one's failures.
    expires
        Give each policy a last day: ``7d``, or ``2027-01-31``.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.suggest 20270101120000000000 > proposed.sls
    """
    from saltext.reconcile.commands.policies import suggest as command

    return _answer(lambda: command.suggest(_config(), jid, minion, expires))


def report(jid: object, format: str | None = None, file: object = None, fail_on: object = None) -> Document:
    """
    Write a job's report, and exit with the job's code.

    format
        ``junit``, ``html`` or ``markdown``. By default, what the name of ``file`` says, or else ``markdown``.
    file
        Where to write it. By default it is printed.
    fail_on
        As for ``lookup_jid``.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.report 20270101120000000000 format=junit > salt.xml
    """
    from saltext.reconcile.commands.jobs import report as command

    return _answer(lambda: command.report(_config(), jid, format, _trusted_path(file), fail_on))


def refresh(tgt: object = "*", tgt_type: str = "glob", minions: bool = True) -> Document:
    """
    Read the policies in the master's pillar and in its minions' again. Returns once they are in force.

    tgt, tgt_type
        Whose pillars to compile. By default, every accepted minion's.
    minions
        With False, the master's alone.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.refresh
    """
    from saltext.reconcile.commands import access, arguments
    from saltext.reconcile.commands.admin import refresh as refreshing

    def command() -> "Struct":
        access.require_engine(_config(), "reconcile.refresh")
        kind = arguments.read_choice("tgt_type", tgt_type, *arguments.TARGET_TYPES)
        return refreshing.refresh(_config(), tgt if arguments.read_flag("minions", minions) else None, kind)

    return _answer(command)


def status() -> Document:
    """
    Show the health of the engine, the patches, the policies and the ledger. Exits 1 if anything is wrong.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.status
    """
    from saltext.reconcile.commands.admin import status as command

    return _answer(lambda: command.status(_config()))


def upgrade() -> Document:
    """
    Convert a PostgreSQL ledger of an earlier release. Upgrade all of its masters first, since this cannot be undone.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.upgrade
    """
    from saltext.reconcile.commands.admin import upgrade as upgrading

    def command() -> "Struct":
        _require_trust("reconcile.upgrade")
        return upgrading.upgrade(_config())

    return _answer(command)


def migrate(source: str | None = None) -> Document:
    """
    Copy an SQLite ledger into the PostgreSQL ledger of the config. It can be run again after an interruption.

    source
        The SQLite file. By default, this master's own.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile.migrate
    """
    from saltext.reconcile.commands.admin import migrate as migration

    def command() -> "Struct":
        _require_trust("reconcile.migrate")
        return migration.migrate(_config(), source)

    return _answer(command)
