"""The options of a job or a minion that take output or the exit code out of a function's return."""

import re
from dataclasses import replace

from saltext.reconcile.model.returns import TRIMMED, Arguments, Return
from saltext.reconcile.policy.evidence import SUDO_USER
from saltext.reconcile.policy.result import Result

HIDE_OUTPUT = "hide_output is set"
# The `cmd` functions that return a command's output as text. The others return a mapping or a number.
_RETURN_TEXT = frozenset(
    f"cmd.{name}" for name in ("run", "shell", "run_stdout", "run_stderr", "exec_code", "powershell")
)
# A line of salt-call's log, or of the sudo that starts it. sudo goes on after its warning about the host's name.
_SALT_CALL_STDERR = re.compile(
    r"^(?:\x1b\[[\d;]{1,9}m)?\[(?:ERROR   |WARNING |INFO    |DEBUG   )\]|^\[CRITICAL\] |' failed with return code: "
    r"|\A(?:sudo: (?!unable to resolve host)|Sorry, user |\S{1,200} is not in the sudoers file)",
    re.M,
)


def with_gaps(result: Result, ret: Return, arguments: Arguments) -> Result:
    """`result` without the exit code if that is not the command's, and with the cause of any missing output."""
    if isinstance(ret.value, str) and ret.code == 1 and _is_plain_failure(result):
        if ret.value == TRIMMED:
            return replace(result, retcode=None)  # The text may have been one of Salt's own errors.
        if _ran_under_sudo(ret, arguments, result.command is not None):
            reason = (
                f"{result.salt_verdict.reason} Exit code 1 may be salt-call's and not the command's, as with sudo_user."
            )
            verdict = result.salt_verdict._replace(reason=reason)
            return replace(
                result, salt_verdict=verdict, retcode=None, hidden=True, whole_stderr=False, removed=SUDO_USER
            )
    if result.command is not None and arguments.keywords:
        if arguments.flag("hide_output"):
            return replace(result, removed=HIDE_OUTPUT)
        if not arguments.keywords.keys().isdisjoint(("stdout", "stderr")):  # Salt passes them on to Popen.
            return replace(result, hidden=True, whole_stderr=False)
    return result


def _is_plain_failure(result: Result) -> bool:
    """Salt's own messages about a function come straight from the minion, and are complete."""
    return result.salt_verdict.status == "failed" and not result.value.startswith("ERROR")


def _ran_under_sudo(ret: Return, arguments: Arguments, runs_command: bool) -> bool:
    """With `sudo_user`, a function that fails gives salt-call's exit code, which is 1, and salt-call's stderr.

    Nothing in the job says so. The return shows it by being Salt's log, or by being text where none is expected.
    """
    if ret.called_by_state or ret.fun.startswith(("runner.", "wheel.")):
        return False  # Only a minion's own job goes through sudo.
    if any(_SALT_CALL_STDERR.search(piece) for piece in (ret.value[:2000], ret.value[-2000:])):
        return True
    if ret.fun in _RETURN_TEXT:
        # With these, salt-call logs nothing of the failure.
        return not ret.value and (arguments.keywords.get("output_loglevel") == "quiet" or arguments.flag("quiet"))
    return runs_command or not ret.value
