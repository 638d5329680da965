"""Reads the states of a state run into results."""

import re
from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any, NamedTuple

from saltext.reconcile.declarations.options import Option
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.commands import (
    command_line,
    last_words,
    never_ended,
    ran_to_its_end,
    read_streams,
)
from saltext.reconcile.judge.calls.job_options import HIDE_OUTPUT
from saltext.reconcile.judge.marks import StateResult
from saltext.reconcile.model.evidence import ABSENT, Evidence
from saltext.reconcile.model.returns import HELD_BACK, TRIMMED
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.shell import Command
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import as_text, brief

States = dict[str, StateResult]
# Whether an option was on for the state being read.
HasOption = Callable[[Option], Evidence]

SEPARATOR = "_|-"
REQUISITE_FAILED = "One or more requisite failed: "
STATE_RUNS = frozenset(
    f"state.{name}"
    for names in (
        ("apply", "sls", "sls_id", "highstate", "test", "top", "single", "high", "pkg"),
        ("template", "template_str", "orchestrate", "orch"),
    )
    for name in names
)
CHECKED = "check_cmd determined the state"
_NOT_RUN = (HELD_BACK, REQUISITE_FAILED, "No changes detected", "The following requisites were not")
_CONDITION_MET = ("unless condition is true", "onlyif condition is false", "All files in creates exist")
_COMMAND_STATES = frozenset(f"cmd.{name}" for name in ("run", "wait", "watch", "script", "wait_script", "mod_watch"))
REFRESH = "saltutil.refresh_pillar"
# `module.run` calls the function before a colon, and keys its changes by the whole.
REFRESH_STAND_IN = f"test.true:{REFRESH}"
_SECONDS = re.compile(r"[1-9][0-9]{0,8}(\.[0-9]{1,9})?")
_POWERSHELL = Option("shell", counts=lambda shell: "powershell" in shell.lower() or "pwsh" in shell.lower())
_COMMAND_KEYS = frozenset({"pid", "retcode", "stdout", "stderr"})


def find_states(value: object) -> States | None:
    """The states in a state run's or an orchestration's return, or None if it is anything else."""
    if isinstance(value, dict) and (owner := _orchestrator(value)) is not None:
        value = value["data"][owner]
    if not isinstance(value, dict) or not value:
        return None
    try:
        # These methods raise TypeError for other types. With `map`, the loop over a highstate runs in C.
        found = all(map(dict.__contains__, value.values(), repeat("result")))
        return value if found and all(map(str.__contains__, value, repeat(SEPARATOR))) else None
    except TypeError:
        return None


def _orchestrator(value: Mapping[str, object]) -> str | None:
    data = value.get("data")
    if value.get("outputter") == "highstate" and "retcode" in value and isinstance(data, dict) and len(data) == 1:
        owner: str = next(iter(data))
        return owner
    return None


def orchestration_data(value: Any) -> Any:
    """What an orchestration returned inside its wrapper, or else `value` itself."""
    owner = _orchestrator(value) if isinstance(value, dict) else None
    return value if owner is None else value["data"][owner]


def with_states(value: Mapping[str, object], states: object, passed: bool) -> object:
    """`value` with other states in the place where `find_states` found its own."""
    owner = _orchestrator(value)
    return states if owner is None else {**value, "data": {owner: states}, "retcode": int(not passed)}


def identify(tag: str, state: StateResult) -> dict[str, str | None]:
    """A state's function, id, name and SLS."""
    module, _, rest = tag.partition(SEPARATOR)
    rest, _, function = rest.rpartition(SEPARATOR)
    state_id, _, name = rest.partition(SEPARATOR)
    sls = state.get("__sls__")
    return {"state": f"{module}.{function}", "id": state_id, "name": name, "sls": sls if isinstance(sls, str) else None}


def comment_of(state: StateResult) -> str:
    comment = state.get("comment")
    return "\n".join(map(as_text, comment)) if isinstance(comment, list) else as_text(comment or "")


def run_order(state: StateResult) -> int:
    number = state.get("__run_num__")
    return number if isinstance(number, int) else -1


def executed(state: StateResult) -> bool:
    """Whether the state's function was called, and not just for a dry run."""
    if state.get("__state_ran__") is False or state.get("skip_watch") or state.get("result") is None:
        return False
    return not comment_of(state).startswith(_NOT_RUN + _CONDITION_MET)


def raised(comment: str) -> bool:
    return "An exception occurred in this state: " in comment[:2000] or " threw an exception. " in comment[:300]


def is_quiet(tag: str, state: StateResult) -> bool:
    """Whether a state passed and holds nothing that a rule about commands or Salt's faults could fit."""
    if state["result"] is not True:
        return False
    changes = state.get("changes")
    return not changes or (
        isinstance(changes, dict) and "retcode" not in changes and not tag.startswith(("cmd_", "module_"))
    )


class _Output(NamedTuple):
    """What a state's result holds of a command. The last three fields are those of `Result`."""

    command: Command | None
    streams: tuple[str, ...]
    code: int | None
    hidden: bool
    removed: str | None = None
    whole_stderr: bool = False


def read_state(job: Result, tag: str, state: StateResult, has_option: HasOption, dry_run: bool) -> Result:
    """One raw state's result. `job` supplies the minion, the function and the arguments."""
    function, state_id, name, sls = identify(tag, state).values()
    comment, outcome = comment_of(state), state["result"]
    output = _read_output(function or "", name, state, has_option)
    retcode, timeout = _exit_code(tag, state, comment, output, has_option)
    subject = "" if outcome and not dry_run else _label(state_id, function)
    verdict = _salt_verdict(subject, state, comment, output, dry_run)
    if not timeout.absent and not verdict.passed:
        verdict = verdict._replace(reason=f"{verdict.reason} It may have timed out: {timeout.why}.")
    command = output.command
    return Result(
        job.minion,
        job.fun,
        job.args,
        state,
        verdict,
        function,
        state_id,
        name,
        sls,
        command and _with_known_tool(command, function or "", output.code, has_option),
        retcode,
        (*output.streams, comment),
        output.hidden or (command is not None and command.diverted),
        "timed-out" if outcome is True and _timed_out_under_vt(output) else None,
        skipped=not outcome and outcome is not None and comment.startswith(REQUISITE_FAILED),
        removed=output.removed,
        whole_stderr=output.whole_stderr,
    )


def _read_output(function: str, name: str | None, state: StateResult, has_option: HasOption) -> _Output:
    changes = state.get("changes")
    streams, code = read_streams(changes if isinstance(changes, dict) else None)
    if function not in _COMMAND_STATES or (not changes and state["result"] is True):
        # Patterns do not search the returns that a `module` state keeps in its changes.
        return _Output(None, streams, code, function.startswith("module.") and bool(changes))
    command, removed = command_line(name), None
    # `stateful` keeps little of the output, and `hide_output` none.
    hidden = len(streams) < 2 or not _COMMAND_KEYS.issuperset(state["changes"])
    if not hidden and not any(streams):
        hides = has_option(Option("hide_output"))
        hidden, removed = not hides.absent, HIDE_OUTPUT if hides.seen else None
    return _Output(command, streams, code, hidden, removed, command is not None and not (hidden or command.muted))


def _exit_code(
    tag: str, state: StateResult, comment: str, output: _Output, has_option: HasOption
) -> tuple[int | None, Evidence]:
    """The command's own exit code if the state shows that, and whether a timeout may have ended the command."""
    command, streams, code, hidden, *_ = output
    if code is None or is_quiet(tag, state):
        return None, ABSENT
    # Salt gives exit code 1 to a command that it killed, and says so only in the output.
    unexplained = code == 1 and not any(streams) and (hidden or command is None)
    timeout = has_option(timeout_reached(state)) if unexplained else ABSENT
    made_up = CHECKED in comment or comment == TRIMMED or never_ended(state["changes"], streams[:1])
    return code if timeout.absent and not made_up and ran_to_its_end(command, code, streams, hidden) else None, timeout


def _timed_out_under_vt(output: _Output) -> bool:
    has_no_code = output.command is not None and output.code is None
    return has_no_code and any("SALT: Timeout after " in text[-200:] for text in output.streams)


def _with_known_tool(command: Command, function: str, code: int | None, has_option: HasOption) -> Command:
    """A script's name may be a mere label, and PowerShell exits 1 for any code but 0."""
    is_label = "script" in function and "://" not in command.text
    if is_label or (code == 1 and command.for_windows and not has_option(_POWERSHELL).absent):
        return command.of_unknown_tool()
    return command


def timeout_reached(state: StateResult, call: str | None = None) -> Option:
    """A `timeout` that the state may have reached. One that is far longer than the state took does not count."""
    duration = state.get("duration")

    def reached(seconds: str) -> bool:
        if not (isinstance(duration, (int, float)) and _SECONDS.fullmatch(seconds)):
            return True
        return not 0 < duration < float(seconds) * 1000 / 2

    return Option("timeout", call, reached)


def _salt_verdict(subject: str, state: StateResult, comment: str, output: _Output, dry_run: bool) -> Verdict:
    outcome, changes = state["result"], state.get("changes")
    if outcome is None or (dry_run and outcome and changes):
        return Verdict("drift", reason=f"{subject} would change: {quote(comment, 200)}")
    changed = bool(changes) and not dry_run
    if outcome:
        return Verdict("changed" if changed else "ok", changed=changed)
    if comment.startswith(REQUISITE_FAILED):
        return Verdict("failed", reason=f"{subject} was skipped. {quote(comment)}")
    if raised(comment):
        cause = salt_errors.describe_traceback(comment)
        return Verdict("crashed", None, f"{subject} raised {cause}. It may have been applied.", changed)
    cause = quote(comment)
    if output.command and output.code is not None:
        said = last_words(output.streams)
        cause = f"{cause.rstrip('.')}, exit code {output.code}" + (f": {said}" if said else ".")
    return Verdict("failed", None, f"{subject} failed: {cause}", changed)


def label(result: Result) -> str:
    return _label(result.id, result.state)


def _label(state_id: str | None, function: str | None) -> str:
    return f"State {quote(state_id, 100)} ({brief(function, 100)})"


def with_refresh_stand_in(low: dict[str, object]) -> dict[str, object]:
    """A state's declaration, in which a function that returns True stands for `saltutil.refresh_pillar`."""
    if low.get("state") != "module":
        return low
    if REFRESH in low:
        return dict((REFRESH_STAND_IN, []) if key == REFRESH else (key, value) for key, value in low.items())
    if low.get("name") == REFRESH and not any("." in str(key) for key in low):  # The old syntax
        kept = {key: value for key, value in low.items() if key not in ("wait", "timeout", "clean_cache")}
        return {**kept, REFRESH_STAND_IN: []}
    return low
