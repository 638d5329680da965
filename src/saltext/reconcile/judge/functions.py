"""Reads a function's return into a result."""

import re
from typing import Any

from saltext.reconcile.judge import salt_errors
from saltext.reconcile.judge.commands import command_line, ran_to_its_end, read_streams, says_timed_out, whole_number
from saltext.reconcile.model.returns import Arguments, Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.shell import SHELLS
from saltext.reconcile.text import as_text, brief, last_line

OK = Verdict("ok")

# The `cmd` functions that run a command: where it stands among their arguments, and its keyword.
COMMANDS = {
    **{
        f"cmd.{name}": (0, "cmd")
        for name in ("run", "shell", "run_stdout", "run_stderr", "run_all", "retcode", "powershell", "powershell_all")
    },
    "cmd.script": (0, "source"),
    "cmd.script_retcode": (0, "source"),
    "cmd.run_chroot": (1, "cmd"),
    "cmd.exec_code": (1, "code"),
    "cmd.exec_code_all": (1, "code"),
}
_POWERSHELL = re.compile("powershell|pwsh", re.I)
_CODE_ONLY = ("cmd.retcode", "cmd.script_retcode")
_ONE_STREAM = ("cmd.run_stdout", "cmd.run_stderr", "cmd.exec_code", "cmd.powershell")
_TEXT_OR_ANYTHING = ("cmd.run", "cmd.shell", *_ONE_STREAM)
# These signal the minion's daemon, and return whether they could.
_REFRESHES = frozenset(f"saltutil.refresh_{name}" for name in ("pillar", "modules", "beacons", "matchers", "resources"))
_MASTER_SIDE = ("runner.", "wheel.")
# Their returns are the site's own data, whatever keys it has.
_SITE_DATA = ("runner.pillar.show_", "runner.config.", "runner.sdb.get", "runner.cache.fetch")
# These answer a question, or pass on whatever another function returned.
_FALSE_IS_DATA = _SITE_DATA + tuple(
    f"runner.{name}"
    for name in ("salt.", "test.", "reactor.is_leader", "reactor.set_leader", "cache.flush", "jobs.last_run")
)


def read_function(ret: Return, arguments: Arguments) -> Result:
    """The result of a return that is not a state run. `ret.fun` is one function's name."""
    result = Result(ret.minion, ret.fun, arguments.texts(), ret.value, OK)
    result.texts, own_code = read_streams(ret.value)
    # Patterns do not look inside other data, so they cannot tell that it holds no error.
    result.hidden = not result.texts and isinstance(ret.value, (dict, list)) and bool(ret.value)
    if ret.fun in COMMANDS:
        _read_command(ret, arguments, result, own_code)
    elif not ret.salt_passed or own_code is not None or ret.scheduled or ret.fun.startswith(_MASTER_SIDE):
        _read_module(ret, result, own_code)
    elif ret.value is False and ret.fun in _REFRESHES:
        if ret.daemonless and ret.fun == "saltutil.refresh_pillar":
            result.known_fault = "no-daemon"
        elif ret.success and not ret.daemonless:  # salt-call sends no `success`, and may have no daemon to signal.
            result.known_fault = "not-signalled"

    if not ret.salt_passed:
        error = _own_message(ret)
        if error:
            result.salt_verdict, result.retcode, result.known_fault = error, None, None
        else:
            result.salt_verdict = Verdict("failed", reason=_failure(ret, result))
        if ret.code < 0:
            result.known_fault, result.detail = "negative-retcode", result.salt_verdict.reason
        elif ret.code == 0 or ret.success is True:
            unreported(result, result.salt_verdict)
    return result


def unreported(result: Result, failure: Verdict) -> None:
    """Note a failure that Salt's retcode or success flag missed."""
    result.known_fault = "reported-crash" if failure.status == "crashed" else "reported-failure"
    result.detail = failure.reason


def _own_message(ret: Return) -> Verdict | None:
    """The verdict where the value is Salt's message about the function, and not the function's."""
    value = ret.value
    if ret.fun.startswith("state.") and isinstance(value, list) and value:
        return salt_errors.read_state_errors(value)
    if ret.out == "traceback" and isinstance(value, str):
        return salt_errors.crash(value, ret.fun)
    # A command may print anything, so where its output is the return, little in the text proves anything.
    printed = ret.fun in _TEXT_OR_ANYTHING and ret.out != "nested" and ret.code != 254
    if printed and not (ret.code == 1 and salt_errors.refuses_command(value)):
        return None
    return salt_errors.read_error(value, ret.fun)


def _read_command(ret: Return, arguments: Arguments, result: Result, own_code: int | None) -> None:
    position, keyword = COMMANDS[ret.fun]
    positional, keywords = arguments
    line = positional[position] if len(positional) > position else keywords.get(keyword)
    script = ret.fun.startswith("cmd.script")
    script_args = (positional[1] if len(positional) > 1 else keywords.get("args")) if script else None
    result.command = command_line(line, script_args)
    result.hidden = (
        ret.fun in _CODE_ONLY + _ONE_STREAM
        or not result.texts
        or arguments.flag("hide_output")
        or (ret.fun in ("cmd.run", "cmd.shell") and not arguments.flag("redirect_stderr", True))
    )
    if ret.fun in _CODE_ONLY:
        own_code = whole_number(ret.value)
    code = ret.code or own_code or 0
    timeout = arguments.flag("timeout")
    unseen = result.hidden
    if result.command is not None:
        result.hidden |= result.command.diverted
        if code == 1 and ("powershell" in ret.fun or _POWERSHELL.search(as_text(keywords.get("shell", "")))):
            result.command = result.command.of_unknown_tool()  # PowerShell exits 1 for any code but 0.
        if ret.fun.startswith("cmd.exec_code"):
            language = as_text(positional[0] if positional else keywords.get("lang")).rpartition("/")[2]
            if language not in SHELLS:
                result.command = result.command.of_unknown_tool()

    # Salt sets the job's retcode only once a command has ended by itself.
    cut_short = ret.code == 0 and own_code == 1 and not arguments.flag("ignore_retcode")
    details = ret.value if isinstance(ret.value, dict) else {"retcode": code}
    if script and ret.code == 0 and ("retcode" not in details or details.get("cache_error")):
        result.known_fault = "missing-script"
    elif arguments.flag("bg"):
        pass  # It had not ended when the job did.
    elif timeout and (cut_short or (code in (0, 1) and _is_timeout_message(result, arguments))):
        result.known_fault = "timed-out"
    elif timeout and details.get("retcode", 0) is None:
        result.known_fault = "timed-out"  # with use_vt
    elif script and cut_short:
        result.known_fault = "missing-script"
    elif own_code is None and ret.code == 0 and arguments.flag("ignore_retcode"):
        pass  # Its exit code is not in the return.
    elif details.get("cache_error") or (timeout and code == 1 and not any(result.texts)):
        pass  # The 1 is Salt's own, or may be.
    elif ran_to_its_end(result.command, code, result.texts, unseen):
        result.retcode = code


def _is_timeout_message(result: Result, arguments: Arguments) -> bool:
    """Salt's message starts with the command, which sets it apart from a log that quotes one."""
    text = result.texts[0] if result.texts else ""
    if not says_timed_out(text):
        return False
    made_by_salt = result.fun.startswith(("cmd.script", "cmd.exec_code", "cmd.powershell"))
    if result.command is None or made_by_salt or arguments.flag("template"):
        return True
    words = result.command.text.split()
    return not words or words[0].strip("'\"") in text[:1000] or text.startswith("[")


def _read_module(ret: Return, result: Result, own_code: int | None) -> None:
    value = ret.value
    denies = isinstance(value, dict) and not all(value.get(key, True) for key in ("result", "success"))
    if ret.fun.startswith(_MASTER_SIDE):
        # Salt's retcode for a runner is only ever what the runner put in its return.
        result.retcode = own_code
        if isinstance(value, str) and "\nUsage:" in value and (error := salt_errors.read_error(value, ret.fun)):
            unreported(result, error)
        elif (value is False and not ret.fun.startswith(_FALSE_IS_DATA)) or (
            _runner_denies(value) and not ret.fun.startswith(_SITE_DATA)
        ):
            result.known_fault, result.detail = "reported-failure", _returned(value)
    elif denies and ret.code in (0, 1):
        result.retcode = own_code  # Any other 1 is Salt's own, and no command's.
        if ret.code == 0 and ret.scheduled:
            result.known_fault, result.detail = "reported-failure", _returned(value)
    elif own_code == 1 and ret.code in (0, 1) and (value.get("cache_error") or any(map(says_timed_out, result.texts))):
        pass  # It passes on the return of a command that never started or never ended.
    elif not (ret.fun.startswith("state.") or (ret.code == 0 and own_code is None)):
        result.retcode = ret.code or own_code
        if ret.code and own_code == 0 and not denies and not ret.fun.startswith("cmd."):
            result.known_fault = "leaked-retcode"


def _runner_denies(value: Any) -> bool:
    """A `result` of None is a dry run, and an empty one is data."""
    if not isinstance(value, dict):
        return False
    return value.get("result") is False or value.get("success") is False or bool(value.get("Error"))


def _returned(value: Any) -> str:
    if isinstance(value, dict):
        for key in ("comment", "Error", "error", "message"):
            if value.get(key):
                return f"It said: {brief(value[key])}"
        value = {key: value[key] for key in ("result", "success") if key in value}
    return f"It returned {brief(value, 100)}."


def _failure(ret: Return, result: Result) -> str:
    # The last line of stderr if there is one, else of stdout.
    said = next((line for text in reversed(result.texts) if (line := last_line(text))), "")
    if result.command is not None:
        return f"The command exited {ret.code}" + (f": {said}" if said else ".")
    lead = f"{ret.fun} failed with retcode {ret.code}" if ret.code else f"{ret.fun} failed"
    return f"{lead}: {said}" if said else f"{lead}."
