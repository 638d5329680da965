"""A return as it arrived, and the arguments of the job that it answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

from saltext.reconcile.model.status import Verdict
from saltext.reconcile.redaction import KEYWORD, REDACTED
from saltext.reconcile.text import as_text, brief, is_set

# Salt puts this in place of a long text or list, in a return that is over `max_event_size`.
TRIMMED = "VALUE_TRIMMED"
# `no_log` puts this in place of a state's comment, and of each value in its changes that is not empty or zero.
MASKED = "**********"
# These start the comment of a state that a requisite held back, and of a `parallel` state that has not been collected.
HELD_BACK = "State was not run because"
PARALLEL_STARTED = "Started in a separate process"
PARALLEL_UNFINISHED = (PARALLEL_STARTED, "Waiting to be started in a separate process, max_parallel hit")
# These end the tag of a state that does nothing unless its `watch` fires.
WAIT_TAGS = ("_|-wait", "_|-wait_script", "_|-wait_call")
# We put one of these before the name of a function that runs on the master.
MASTER_SIDE = ("runner.", "wheel.")
# The minion side sends its report under this key, beside `return`.
MINION_REPORT = "minion_side"
ORCHESTRATIONS = frozenset(
    f"runner.state.{name}" for name in ("orchestrate", "orch", "sls", "orchestrate_single", "orchestrate_high")
)
MAX_CODE = 2**64
# This is Salt's retcode for a run in which a state failed.
STATE_FAILURE = 2
# These functions take `test` by position too.
_PLACE_OF_TEST = {"state.highstate": 0, "state.sls": 1, "state.top": 1, "state.high": 1, "state.sls_id": 2}
_MAX_DEPTH = 50
# Policies do not see the values of these keywords. Stored keys of arguments depend on this list.
_SECRET = re.compile(r"^(pillar|pillar_override|env|stdin|context)$|passw|secret|token|(^|_)key$", re.I)


class CompiledRun(NamedTuple):
    """A state run as the minion compiled it."""

    # The module, id, name, SLS and arguments of each state that has any that matter, or that did not run.
    # None if they were too large to send.
    states: Sequence[object] | None
    # Whether the minion's options have `failhard` on.
    failhard: bool
    # The cause of each state or file that Salt passed over.
    dropped: tuple[str, ...]


class Observed(NamedTuple):
    """What the process that ran a function saw, and the function's return does not show."""

    # The Salt series, and the source file that provides the function.
    series: int | None = None
    provider: str | None = None
    # The retcode of each minion that a runner sent a job to. Under None, the one in the runner's own context.
    retcodes: Mapping[str | None, int] = MappingProxyType({})
    # The minions that gave no return for that job.
    silent: tuple[str, ...] = ()
    # The Git remotes that a runner could not fetch.
    failed_fetches: tuple[str, ...] = ()
    run: CompiledRun | None = None
    # Whether Salt killed a command at its `timeout`.
    timed_out: bool = False
    # What each function logged or caught, as a clause such as "caught OSError: ...". It is not yet redacted.
    errors: Mapping[str, str] = MappingProxyType({})
    # What was wrong with a state: the `known_fault` of a built-in rule, and a sentence for the reason.
    findings: tuple[tuple[str, str], ...] = ()
    # Each grain function that raised, and the class of its exception.
    failed_grains: Mapping[str, str] = MappingProxyType({})
    # What went wrong with each external pillar while the master compiled a state run's pillar, as a clause.
    failed_pillars: Mapping[str, str] = MappingProxyType({})

    @classmethod
    def from_report(cls, seen: object, series: int | None = None) -> "Observed":
        """From the evidence that the minion side sent. Nothing about its shape can be trusted."""
        seen = seen if isinstance(seen, dict) else {}
        provider, run = seen.get("provider"), seen.get("run")
        observed = cls(
            series,
            provider if isinstance(provider, str) else None,
            retcodes={None: Return("", "", retcode=seen["runner_code"]).code} if "runner_code" in seen else {},
            timed_out=seen.get("timed_out") is True,
            errors=dict(_text_pairs(seen.get("errors"))),
            findings=_text_pairs(seen.get("findings")),
            failed_grains=dict(_text_pairs(seen.get("failed_grains"))),
            failed_pillars=dict(_text_pairs(seen.get("failed_pillars"))),
        )
        if not (isinstance(run, dict) and isinstance(run.get("dropped"), list)):
            return observed
        states = run["states"] if isinstance(run.get("states"), list) else None
        return observed._replace(run=CompiledRun(states, bool(run.get("failhard")), tuple(map(brief, run["dropped"]))))


def _text_pairs(sent: object) -> tuple[tuple[str, str], ...]:
    pairs = sent.items() if isinstance(sent, dict) else sent if isinstance(sent, (list, tuple)) else ()
    return tuple(
        (as_text(each[0]), as_text(each[1])) for each in pairs if isinstance(each, (list, tuple)) and len(each) == 2
    )


@dataclass(frozen=True, slots=True)
class Return:
    """What one minion, runner or host sent for one job. Nothing about its shape can be trusted."""

    minion: str
    # A list for a compound command.
    fun: Any
    args: Any = ()
    value: Any = None
    retcode: Any = 0
    success: Any = None
    # Salt names the outputter `nested` when the value is its own message about an exception.
    out: object = None
    scheduled: bool = False
    # Under salt-ssh or masterless, with no minion daemon.
    daemonless: bool = False
    # The verdict of a master below this one.
    relayed: Verdict | None = None
    observed: Observed | None = None
    # `module.run` or a slot called the function, so no executor came between it and this return.
    called_by_state: bool = False
    # Whether the minion has the minion side and it worked, and the cause if it should have and did not.
    minion_side: bool = False
    minion_side_problem: str | None = None

    @classmethod
    def from_load(cls, load: Mapping[str, object]) -> "Return":
        """From the mapping that Salt passes to its job cache and puts on the event bus."""
        report = load.get(MINION_REPORT)
        said = report if isinstance(report, dict) else {}
        return cls(
            as_text(load.get("id")),
            load.get("fun"),
            load.get("fun_args", load.get("arg", ())),
            load.get("return"),
            load.get("retcode"),
            load.get("success"),
            load.get("out"),
            "schedule" in load,
            observed=Observed.from_report(said["seen"]) if "seen" in said else None,
            minion_side=said is report and not said.get("problem"),
            minion_side_problem=brief(said["problem"]) if said.get("problem") else None,
        )

    @property
    def code(self) -> int:
        """The retcode as a number. One that is neither a number nor empty counts as 1."""
        if isinstance(self.retcode, int) and abs(self.retcode) <= MAX_CODE:
            return int(self.retcode)
        if isinstance(self.retcode, (dict, list)):  # of a compound command
            return int(any(self.retcode.values() if isinstance(self.retcode, dict) else self.retcode))
        return 1 if self.retcode else 0

    @property
    def salt_passed(self) -> bool:
        return self.code == 0 and self.success is not False


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    keywords: dict[str, Any]

    def texts(self) -> tuple[str, ...]:
        """Each argument as `match.args` sees it."""
        if not self.keywords:
            return tuple(map(_argument_text, self.positional))
        return (
            *map(_argument_text, self.positional),
            *(
                f"{key}={REDACTED if _SECRET.search(key) else _argument_text(value)}"
                for key, value in self.keywords.items()
            ),
        )

    def flag(self, name: str, default: bool = False) -> bool:
        return is_set(self.keywords.get(name, default))


def _argument_text(value: object) -> str:
    """The text is the same on the minion and the master, though Salt's ordered mappings arrive as plain ones."""
    return as_text(value if isinstance(value, str) else _plain(value, 0))


def _plain(value: object, depth: int) -> object:
    if depth < _MAX_DEPTH and isinstance(value, dict):
        return {key: _plain(each, depth + 1) for key, each in value.items()}
    if depth < _MAX_DEPTH and isinstance(value, (list, tuple)):
        return [_plain(each, depth + 1) for each in value]
    return value


def is_dry_run(fun: object, arguments: Arguments) -> bool:
    """Whether a job was asked to change nothing."""
    if fun in ("state.test", "puppet.noop"):
        return True
    place = _PLACE_OF_TEST.get(fun) if isinstance(fun, str) else None
    if place is not None and any(map(is_set, arguments.positional[place : place + 1])):
        return True
    return bool(arguments.keywords) and (arguments.flag("test") or ("state." in str(fun) and arguments.flag("mock")))


def read_arguments(args: object) -> Arguments:
    """Keywords arrive in a mapping that is last or has `__kwarg__`, or from salt-call as `key=value`."""
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    args = args if isinstance(args, (list, tuple)) else (TRIMMED,) if args == TRIMMED else ()
    for position, arg in enumerate(args, 1):
        if isinstance(arg, dict) and (arg.get("__kwarg__") or position == len(args)):
            keywords.update((as_text(key), value) for key, value in arg.items() if not as_text(key).startswith("__"))
        elif isinstance(arg, str) and (found := KEYWORD.match(arg)):
            keywords[found[1]] = arg[found.end() :]
        else:
            positional.append(arg)
    return Arguments(tuple(positional), keywords)
