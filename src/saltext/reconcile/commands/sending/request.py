"""Reads what the caller of `run` or `rollout` asks for."""

from dataclasses import dataclass, field

import salt.client
import salt.exceptions
import salt.utils.args
import salt.utils.jid

from saltext.reconcile.commands.arguments import TARGET_TYPES, read_choice
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.keywords import check_keywords
from saltext.reconcile.model.rollout import Pace, Work
from saltext.reconcile.probes import probes
from saltext.reconcile.sending.resuming import Remainder
from saltext.reconcile.text import brief


@dataclass
class SendRequest:
    """What the caller asked for."""

    work: Work
    pace: Pace = field(default_factory=Pace)
    # A rollout has a file and its facts in the ledger, so that the engine can carry it on.
    is_rollout: bool = False
    # The caller may choose a rollout's jid.
    jid: str | None = None
    # These are added to the job's notes.
    notes: list[str] = field(default_factory=list)
    # A rerun or a resume goes on from these jobs, of which the first comes first.
    earlier: list[RecordedJob] = field(default_factory=list)
    remainder: Remainder | None = None


def read_request(
    command: str,
    tgt: object,
    tgt_type: object,
    fun: object,
    positional: tuple[object, ...],
    keywords: dict[str, object],
    kwarg: object,
) -> SendRequest:
    """Read the target, the function and its arguments. `keywords` are those that `command` did not take itself."""
    if not isinstance(kwarg, dict | None):
        raise CommandError("kwarg: expected a mapping. Write it as kwarg='{timeout: 60}'.")
    keywords = salt.utils.args.clean_kwargs(**keywords)
    more = keywords.pop("arg", [])
    notes = check_keywords(command, fun, keywords)
    args = salt.utils.args.condition_input(
        (*positional, *(more if isinstance(more, list) else [more])), {**keywords, **(kwarg or {})}
    )
    kind = read_choice("tgt_type", tgt_type, *TARGET_TYPES)
    if kind == "list" and not isinstance(tgt, list):
        tgt = [name.strip() for name in str(tgt).split(",") if name.strip()]
    elif not isinstance(tgt, list):
        tgt = str(tgt)
    if not all(isinstance(name, str) for name in (fun if isinstance(fun, list) else [fun])):
        raise CommandError(f"fun: {brief(fun, 60)!r} is not the name of a function. One looks like state.apply.")
    if probes.is_probe("", fun):
        raise CommandError(
            f"fun: {fun} is how Salt asks after other jobs, so it is not recorded. Use the salt command for it."
        )
    return SendRequest(Work(tgt, fun, args, kind), notes=notes)
