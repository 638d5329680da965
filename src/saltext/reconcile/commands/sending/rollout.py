"""What `rollout` takes beyond `run`."""

import re

import salt.utils.args
from msgspec.structs import replace

from saltext.reconcile.commands.sending.request import SendRequest
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Pace
from saltext.reconcile.probes import probes
from saltext.reconcile.text import brief


def as_rollout(
    config: MasterConfig, request: SendRequest, pace: Pace, check_arg: object, jid: object = None
) -> SendRequest:
    if check_arg is not None and not pace.check:
        raise CommandError("check_arg: there is no check to give it to. Add check=FUNCTION.")
    if probes.is_probe("", pace.check):
        raise CommandError(
            f"check: {pace.check} is how Salt asks after other jobs, so it is not recorded. Choose another function."
        )
    if pace.check and not config.opts.get("job_cache") and config.options.keep_returns != "all":
        raise CommandError("check: its answers can't be read with job_cache off. Set the engine's keep_returns to all.")
    work = replace(request.work, check_args=read_check_args([] if check_arg is None else check_arg))
    return SendRequest(work, pace, is_rollout=True, jid=read_chosen_jid(jid), notes=request.notes)


def read_chosen_jid(jid: object) -> str | None:
    if jid is not None and not re.fullmatch(r"\d{20}", str(jid), re.ASCII):
        raise CommandError(f"jid: {brief(jid, 60)!r} is not valid. Give 20 digits, such as 20270101120000000000.")
    return None if jid is None else str(jid)


def read_check_args(check_arg: object) -> list[object]:
    """A mapping holds keywords. So does a word such as `cwd=/tmp`, which the minion reads."""
    words = check_arg if isinstance(check_arg, list) else [check_arg]
    keywords = {key: value for word in words if isinstance(word, dict) for key, value in word.items()}
    return list(salt.utils.args.condition_input([word for word in words if not isinstance(word, dict)], keywords))
