"""Reads a function's return into a result."""

import re
from dataclasses import replace
from typing import NamedTuple

from saltext.reconcile.contracts import Contract
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.commands import (
    command_line,
    last_words,
    never_ended,
    ran_to_its_end,
    read_streams,
    says_timed_out,
    whole_number,
)
from saltext.reconcile.judge.calls.job_options import with_gaps
from saltext.reconcile.model.returns import MASTER_SIDE, Arguments, Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import KnownFault, Result
from saltext.reconcile.policy.shell import SHELLS, Command
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import as_text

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
CODE_ONLY = ("cmd.retcode", "cmd.script_retcode")
_ONE_STREAM = ("cmd.run_stdout", "cmd.run_stderr", "cmd.exec_code", "cmd.powershell")
_TEXT_OR_ANYTHING = ("cmd.run", "cmd.shell", *_ONE_STREAM)
_EXPLANATIONS = ("comment", "error", "errors", "message", "reason")


class _Signs(NamedTuple):
    """What a return shows beyond its text. The fields are those of `Result`."""

    retcode: int | None = None
    known_fault: KnownFault | None = None
    detail: str | None = None


_NOTHING = _Signs()


def read_function(ret: Return, arguments: Arguments, contract: Contract | None = None) -> Result:
    """The result of a return that is not a state run. `ret.fun` is one function's name."""
    texts, own_code = read_streams(ret.value)
    if ret.fun in COMMANDS:
        own_code = whole_number(ret.value) if ret.fun in CODE_ONLY else own_code
        command = _command_of(ret.fun, arguments, ret.code or own_code)
        hidden = len(texts) < (2 if isinstance(ret.value, dict) else 1) or _hides_output(ret.fun, arguments)
        signs = _read_command(ret, arguments, command, texts, own_code, hidden)
    else:
        # Patterns do not look inside other data, so they cannot tell that it holds no error.
        command, hidden = None, not texts and isinstance(ret.value, (dict, list)) and bool(ret.value)
        signs = _read_module(ret, contract, texts, own_code)
    verdict, signs = (OK, signs) if ret.salt_passed else _read_failure(ret, command, texts, signs)
    result = Result(
        ret.minion,
        ret.fun,
        arguments.texts(),
        ret.value,
        verdict,
        command=command,
        retcode=signs.retcode,
        texts=texts,
        hidden=hidden or (command is not None and command.diverted),
        known_fault=signs.known_fault,
        detail=signs.detail,
        whole_stderr=not hidden and command is not None and not command.muted,
    )
    return with_gaps(result, ret, arguments)


def _read_failure(
    ret: Return, command: Command | None, texts: tuple[str, ...], signs: _Signs
) -> tuple[Verdict, _Signs]:
    """Salt's verdict on a return that it failed, by its retcode or its success flag. The two may disagree."""
    if verdict := salt_error(ret):
        signs = _NOTHING
    else:
        verdict = Verdict("failed", reason=_failure(ret, command, texts))
    if ret.code < 0:
        return verdict, _Signs(signs.retcode, "negative-retcode", verdict.reason)
    if ret.code == 0 or ret.success is True:
        return verdict, _Signs(signs.retcode, _missed(verdict), verdict.reason)
    return verdict, signs


def timed_out_silently(ret: Return) -> bool:
    """Salt's message about a timeout stands in stdout. Where that is dropped, only the minion side sees one."""
    was_killed = ret.observed is not None and ret.observed.timed_out
    return was_killed and ret.value == "" and ret.fun in _TEXT_OR_ANYTHING and ret.salt_passed


def reports_no_success(contract: Contract | None, value: object) -> bool:
    """Whether `success: False` is the function's word on its own work. It may also be a key of some data."""
    if not isinstance(value, dict) or value.get("success") is not False:
        return False
    if contract and not contract.relay:
        return not contract.returns_data and not (contract.source and contract.can_fail)
    return value.keys() <= {"success", *_EXPLANATIONS} and any(map(value.get, _EXPLANATIONS))


def reports_failure(contract: Contract | None, value: object) -> bool:
    """Salt fails a job for any false `result`. But None is a dry run, and an empty one is data."""
    is_false = isinstance(value, dict) and value.get("result") is False
    return (is_false and not (contract and contract.returns_data)) or reports_no_success(contract, value)


def with_missed_failure(result: Result, failure: Verdict) -> Result:
    """`result` with a failure that Salt's retcode or success flag missed."""
    return replace(result, known_fault=_missed(failure), detail=failure.reason)


def _missed(failure: Verdict) -> KnownFault:
    if failure.status == "busy":
        return "reported-busy"
    return "reported-crash" if failure.status == "crashed" else "reported-failure"


def salt_error(ret: Return) -> Verdict | None:
    """The verdict if the value is Salt's own error message, and not something that the function returned."""
    value = ret.value
    if ret.fun.startswith("state.") and isinstance(value, list) and value:
        return salt_errors.read_state_errors(value)
    if ret.out == "traceback" and isinstance(value, str):
        return salt_errors.crash(value, ret.fun)
    # A command can print text that looks like one of Salt's errors, so most of its output is not read as one.
    printed = ret.fun in _TEXT_OR_ANYTHING and ret.out != "nested" and ret.code != 254
    if printed and not (ret.code == 1 and salt_errors.refuses_command(value)):
        return None
    return salt_errors.read_error(value, ret.fun)


def _command_of(fun: str, arguments: Arguments, code: int | None) -> Command | None:
    position, keyword = COMMANDS[fun]
    positional, keywords = arguments
    line = positional[position] if len(positional) > position else keywords.get(keyword)
    script_args = (positional[1] if len(positional) > 1 else keywords.get("args")) if "script" in fun else None
    command = command_line(line, script_args)
    if command is None:
        return None
    if code == 1 and ("powershell" in fun or _POWERSHELL.search(as_text(keywords.get("shell", "")))):
        return command.of_unknown_tool()  # PowerShell exits 1 for any code but 0.
    if fun.startswith("cmd.exec_code"):
        language = as_text(positional[0] if positional else keywords.get("lang")).rpartition("/")[2]
        return command if language in SHELLS else command.of_unknown_tool()
    return command


def _hides_output(fun: str, arguments: Arguments) -> bool:
    return (
        fun in CODE_ONLY + _ONE_STREAM
        or arguments.flag("hide_output")
        or (fun in ("cmd.run", "cmd.shell") and not arguments.flag("redirect_stderr", True))
    )


def _read_command(
    ret: Return,
    arguments: Arguments,
    command: Command | None,
    texts: tuple[str, ...],
    own_code: int | None,
    hidden: bool,
) -> _Signs:
    code = ret.code or own_code or 0
    details = ret.value if isinstance(ret.value, dict) else {"retcode": code}
    if fault := _command_fault(ret, arguments, command, texts, own_code):
        return _Signs(known_fault=fault)
    not_returned = own_code is None and ret.code == 0 and arguments.flag("ignore_retcode")
    may_be_made_up = details.get("cache_error") or (code == 1 and not any(texts) and arguments.flag("timeout"))
    # With `bg`, the command had not ended when the job did.
    if arguments.flag("bg") or not_returned or may_be_made_up or not ran_to_its_end(command, code, texts, hidden):
        return _NOTHING
    return _Signs(code)


def _command_fault(
    ret: Return, arguments: Arguments, command: Command | None, texts: tuple[str, ...], own_code: int | None
) -> KnownFault | None:
    is_script = ret.fun.startswith("cmd.script")
    details = ret.value if isinstance(ret.value, dict) else {"retcode": 0}
    if is_script and ret.code == 0 and ("retcode" not in details or details.get("cache_error")):
        return "missing-script"
    if arguments.flag("bg"):
        return None
    # Salt sets the job's retcode only once a command has ended by itself.
    cut_short = ret.code == 0 and own_code == 1 and not arguments.flag("ignore_retcode")
    if arguments.flag("timeout"):
        says_so = (ret.code or own_code or 0) in (0, 1) and _is_timeout_message(ret.fun, arguments, command, texts)
        if cut_short or says_so or details.get("retcode", 0) is None:  # The last is with use_vt.
            return "timed-out"
    return "missing-script" if is_script and cut_short else None


def _is_timeout_message(fun: str, arguments: Arguments, command: Command | None, texts: tuple[str, ...]) -> bool:
    """Salt's message starts with the command, which sets it apart from a log that quotes one."""
    text = texts[0] if texts else ""
    if not says_timed_out(text):
        return False
    made_by_salt = fun.startswith(("cmd.script", "cmd.exec_code", "cmd.powershell"))
    if command is None or made_by_salt or arguments.flag("template"):
        return True
    words = command.text.split()
    return not words or words[0].strip("'\"") in text[:1000] or text.startswith("[")


def _read_module(ret: Return, contract: Contract | None, texts: tuple[str, ...], own_code: int | None) -> _Signs:
    value = ret.value
    if ret.fun.startswith(MASTER_SIDE):
        return _read_runner(ret, contract, own_code)
    if ret.salt_passed and own_code is None and not ret.scheduled:
        return _read_refresh(ret, contract) if value is False else _NOTHING
    says_failed = isinstance(value, dict) and not (value.get("result", True) and value.get("success", True))
    if says_failed and ret.code in (0, 1):
        return _read_own_verdict(ret, contract, own_code)
    return _read_retcode(ret, texts, own_code, says_failed)


def _read_own_verdict(ret: Return, contract: Contract | None, own_code: int | None) -> _Signs:
    """Salt sets a job's retcode to 1 for a false `result` or `success`, though not that of a scheduled job."""
    if ret.code == 0 and ret.scheduled and reports_failure(contract, ret.value):
        return _Signs(own_code, "reported-failure", _returned(ret.value))
    return _Signs(own_code)


def _read_retcode(ret: Return, texts: tuple[str, ...], own_code: int | None, says_failed: bool) -> _Signs:
    if ret.fun.startswith("state.") or (own_code == 1 and ret.code in (0, 1) and never_ended(ret.value, texts)):
        return _NOTHING
    leaked = ret.code and own_code == 0 and not says_failed and not ret.fun.startswith("cmd.")
    return _Signs(ret.code or own_code, "leaked-retcode" if leaked else None)


def _read_refresh(ret: Return, contract: Contract | None) -> _Signs:
    """A `saltutil.refresh_` function returns whether it could signal the daemon, of which there may be none."""
    if not (contract and ret.fun.startswith("saltutil.refresh_") and contract.is_judged_by("error-value")):
        return _NOTHING
    if ret.daemonless:
        return _Signs(known_fault="no-daemon" if ret.fun == "saltutil.refresh_pillar" else None)
    return _Signs(known_fault="not-signalled" if ret.success else None)  # salt-call sends no `success`.


def _read_runner(ret: Return, contract: Contract | None, own_code: int | None) -> _Signs:
    """Salt's retcode for a runner is only ever what the runner put in its return."""
    value = ret.value
    if isinstance(value, str) and "\nUsage:" in value and (error := salt_errors.read_error(value, ret.fun)):
        return _Signs(own_code, _missed(error), error.reason)
    if (value is False or _runner_says_failed(contract, value)) and not _is_data(contract, value):
        return _Signs(own_code, "reported-failure", _returned(value))
    return _Signs(own_code)


def _is_data(contract: Contract | None, value: object) -> bool:
    """Whether the runner's contract says that False, or a mapping that looks like a failure, is only its answer."""
    return contract is not None and (contract.returns_data or (value is False and contract.false_is_data))


def _runner_says_failed(contract: Contract | None, value: object) -> bool:
    """In a relay's return, `result` and `success` are the inner function's, and are judged as that."""
    if not isinstance(value, dict):
        return False
    keys = () if contract and contract.relay else ("result", "success")
    return any(value.get(key) is False for key in keys) or bool(value.get("Error"))


def _returned(value: object) -> str:
    if isinstance(value, dict):
        for key in ("comment", "Error", "error", "message"):
            if value.get(key):
                return f"It said: {quote(value[key])}"
        value = {key: value[key] for key in ("result", "success") if key in value}
    return f"It returned {quote(value, 100)}."


def _failure(ret: Return, command: Command | None, texts: tuple[str, ...]) -> str:
    said = last_words(texts)
    if command is not None:
        return f"The command exited {ret.code}" + (f": {said}" if said else ".")
    lead = f"{ret.fun} failed with retcode {ret.code}" if ret.code else f"{ret.fun} failed"
    return f"{lead}: {said}" if said else f"{lead}."
