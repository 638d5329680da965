"""Salt's own messages about errors, which arrive in place of a return. They hold for 3006 to 3008."""

import re
from collections.abc import Sequence

from saltext.reconcile.model.status import Verdict
from saltext.reconcile.redaction import quote, quote_last_line
from saltext.reconcile.text import as_text, brief, listing

TRACEBACK = "Traceback (most recent call last):"
MAY_HAVE_APPLIED = "States may have been applied."

_CRASHES = ("The minion function caused an exception", "Exception occurred in runner", "Exception occurred in wheel")
_REFUSALS = ("ERROR: ", "ERROR executing '", "Command required for '", "Error running '")
_ECHO = "keyword arguments are not valid: "
# On Windows, with `runas`, the context holds `env` and `stdin`.
_CONTEXT = "' with the context '{"
_BAD_ARGUMENTS = "Passed invalid arguments"
_NOT_STARTED = re.compile(
    r"ERROR: (?:Specified cwd '|Unable to run command '|(?:User|Group) '[^\n]{0,200}' is not available"
    r"|The shell [^\n]{0,200} is not available|Environment could not be retrieved|Invalid umask|Zero umask)"
    r"|The minion function caused an exception: Traceback"
)
_FRAME = re.compile(r'^  File "([^\n]{1,500})", line (\d{1,9}), in ([^\n]{1,200})$', re.M)
_RUNNING = re.compile(r'The function "([^"\n]{1,200})" is running as PID \d+ .{0,200} with jid (\S+)')
_COMPILE_ERRORS = (
    ("Pillar failed to render", "The pillar did not render, so no state ran"),
    ("No matching sls found", "An SLS file is missing, so no state ran"),
    ("Specified SLS", "An SLS file is missing, so no state ran"),
    ("Rendering SLS", "An SLS did not render, so no state ran"),
)


def describe_traceback(text: str) -> str:
    """The exception that ends a traceback, and its last frame."""
    tail = as_text(text)[-20_000:]
    frames = list(_FRAME.finditer(tail))
    if not frames:
        return _without_values(quote_last_line(tail))
    path, line, function = frames[-1].groups()
    after = tail[frames[-1].end() :].split("\n")
    exception = next((each for each in after if each[:1].strip()), "An exception")
    return f"{quote(_without_values(exception))} (in {function}, {path} line {line})"


def crash(text: str, fun: str) -> Verdict:
    state_run = fun.startswith(("state.", "runner.state.")) or "/salt/state.py" in text[-20_000:]
    consequence = MAY_HAVE_APPLIED if state_run else "What it did before that is not known."
    return Verdict("crashed", reason=f"{fun} raised {describe_traceback(text)}. {consequence}")


def refuses_command(value: object) -> bool:
    """Whether `value` is one of the messages with which `cmd` declines to start a command."""
    return isinstance(value, str) and _NOT_STARTED.match(value) is not None


def echoes_arguments(value: object, compound: bool = False) -> bool:
    """Whether `value` is a message in which Salt repeats keywords with their values, secret ones too."""
    if compound and isinstance(value, (dict, list)):
        return any(map(echoes_arguments, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, str) or not value.startswith((*_REFUSALS, *_CRASHES, TRACEBACK)):
        return False
    return _ECHO in value or (_CONTEXT in value and ("'env': " in value or "'stdin': " in value))


def _without_values(message: str) -> str:
    lead, found, given = message.partition(_ECHO)
    if found:
        return lead + found + listing(set(re.findall(r"(?:^|, )(\w{1,60})=", given[:2000])))
    lead, found, context = message.partition(_CONTEXT)
    _, ended, cause = context.rpartition("}', reason: ")
    return f"{lead}': {cause if ended else 'it did not start'}" if found else message


def read_error(value: object, fun: str) -> Verdict | None:
    """The verdict on `value` if it is Salt's message that `fun` raised or could not be called."""
    if isinstance(value, dict):
        value = value.get(fun)  # An unknown function comes back with the docs of functions whose names start alike.
    if not isinstance(value, str):
        return None
    head = value[:2000].lstrip()
    if head.startswith(_CRASHES):
        return crash(value, fun)
    if head.startswith("Unhandled exception running"):
        applied = f" {MAY_HAVE_APPLIED}" if fun.startswith("state.") else ""
        return Verdict("crashed", reason=f"{fun} raised an exception, which is in the log of its host.{applied}")
    if head.startswith(_BAD_ARGUMENTS):
        # Salt says this of any TypeError, also of one raised deep inside the function.
        cause = quote(head.partition("\n")[0].partition(": ")[2])
        if "argument" in cause:
            return Verdict("failed", reason=f"{fun} was given wrong arguments: {cause}")
        return crash(f"TypeError: {cause}", fun)
    if head.startswith(_REFUSALS) or head.startswith(f"'{fun}' is not available") or "__virtual__ returned" in head:
        return Verdict("failed", reason=quote(_without_values(value[:20_000].lstrip())))
    return None


def read_state_errors(messages: Sequence[object]) -> Verdict:
    """The verdict on the list of messages that a state function returns when it runs no state."""
    lines = [quote(message) for message in messages[:20]]
    running = [found for line in lines if (found := _RUNNING.match(line))]
    if running and len(running) == len(lines):
        holders = listing(f"{found[1]} (job {found[2]})" for found in running)
        return Verdict("busy", reason=f"Nothing ran, because {holders} holds the state lock. It is safe to retry.")
    lead = next((lead for start, lead in _COMPILE_ERRORS if any(line.startswith(start) for line in lines)), None)
    return Verdict(
        "failed", reason=f"{lead or 'The states did not compile, so none ran'}: {brief(' '.join(lines), 500)}"
    )
