"""Publishes a job to its target, and finds the minions that a target matches."""

from dataclasses import dataclass, field

import salt.client
import salt.exceptions
import salt.utils.args
import salt.utils.jid

from saltext.reconcile.commands.jobs.waiting import wait_for_job
from saltext.reconcile.ledger.records import RETURNED
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.model.errors import CommandError, Unconfirmed
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.model.targets import BY_ID
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief

# With these errors the master has answered, or was never asked.
_REFUSALS = (salt.exceptions.AuthenticationError, salt.exceptions.AuthorizationError, salt.exceptions.PublishError)


@dataclass
class Targets:
    minions: list[str]
    # These are among `minions`, and did not answer the ping.
    skipped: list[str] = field(default_factory=list)
    # The target names these, and they have no key.
    missing: list[str] = field(default_factory=list)


class NoMatchError(CommandError):
    pass


def new_jid(lookup: Lookup) -> str:
    return str(salt.utils.jid.gen_jid(dict(lookup.config.opts)))


def publish_to_target(lookup: Lookup, work: Work, jid: str) -> None:
    """A request that times out stays queued, and the job is published once a worker is free."""
    try:
        with salt.client.get_local_client(lookup.config.opts["conf_file"]) as client:
            sent = client.pub(work.tgt, work.fun, work.args, work.tgt_type, jid=jid, **work.extra)
    except salt.exceptions.SaltInvocationError as error:  # For example, a nodegroup is not defined.
        raise CommandError(f"tgt: {brief(error)}. Nothing was sent.", EXIT_NOT_FOUND) from None
    except salt.exceptions.SaltException as error:
        if isinstance(error, _REFUSALS) or type(error) is salt.exceptions.SaltClientError:
            why = brief(error) or "The master is not running."
            raise CommandError(f"The job could not be published: {why}", 1) from None
        raise Unconfirmed(jid, "The master's workers did not answer in time, and one may still send the job.") from None
    if not sent:
        raise Unconfirmed(jid, "The master did not say whether it has sent the job.")
    if not sent["jid"]:
        raise _no_match(work)


def _no_match(work: Work) -> CommandError:
    return NoMatchError(
        f"No minion matched the {work.tgt_type} target {brief(work.tgt)!r}, so nothing was sent. "
        "salt-key -L lists the accepted ones.",
        EXIT_NOT_FOUND,
    )


def find_targets(lookup: Lookup, work: Work, *, ping: bool = False) -> Targets:
    """Let the minions say which of them the target matches, unless the master can tell and no `ping` is wanted."""
    config = lookup.config
    if not (ping or work.tgt_type not in BY_ID or config.opts.get("order_masters")):
        minions = matching_minions(config, work.tgt, work.tgt_type)
        if not minions:
            raise _no_match(work)
        return Targets(
            minions, [], sorted(set(map(str, work.tgt)).difference(minions)) if work.tgt_type == "list" else []
        )
    try:
        publish_to_target(lookup, Work(work.tgt, "test.ping", [], work.tgt_type), jid := new_jid(lookup))
    except Unconfirmed:
        raise CommandError("The master's workers did not answer in time, so nothing was sent. Try again.", 1) from None
    recorded, job = wait_for_job(lookup, jid, None)
    if not job.settled:
        raise CommandError(f"The ping that comes first did not end, so nothing was sent. {' '.join(job.notes[:-1])}", 1)
    rows, listed = recorded.verdicts(), recorded.targets()
    silent = [minion for minion, row in rows.items() if row.phase < RETURNED]
    missing = [minion for minion in silent if minion not in listed]
    if not rows:
        raise _no_match(work)
    return Targets(sorted(rows.keys() - missing), [minion for minion in silent if minion in listed], missing)
