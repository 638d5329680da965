"""The five rules that hold for every send after the user's first. They are pure, and they are written only here.

The planner asks them for each wave, batch, retry and catch-up. `review.py` asks them before a rerun or a resume.
"""

import enum
from collections.abc import Collection, Mapping
from typing import NamedTuple

from saltext.reconcile.judge.budgets import Budgets
from saltext.reconcile.judge.rollup import roll_up
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger.rollouts import PRETENDED
from saltext.reconcile.model.gaps import Gap
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.text import listing


class SendingRule(enum.Enum):
    TWICE = enum.auto()
    LATE = enum.auto()
    ELSEWHERE = enum.auto()


class Objection(NamedTuple):
    """Why a minion is not sent the job."""

    rule: SendingRule
    reason: str
    # If this is false, a later answer of the minion's may take the objection away.
    final: bool = True
    working: bool = False


class LastSend(NamedTuple):
    """What became of the last time that the job was published to a minion."""

    jid: str
    status: str
    returned: bool
    # It was seen working on the job, or has reported a state of it.
    begun: bool = False
    killed: bool = False
    # It was published no earlier than this.
    since: float = 0


class Holds(enum.Enum):
    """What a minion says of a job for which it sent no return."""

    WORKING = enum.auto()
    # It does not have the job, and the minion side's own record shows that it never started it.
    NEVER_STARTED = enum.auto()
    # It does not have the job now, which says nothing of whether it ran it.
    GONE = enum.auto()
    SILENT = enum.auto()


class Heard(enum.Enum):
    """What a minion says when it is asked, just before a send, whether the job's first target matches it."""

    MATCHES = enum.auto()
    NO_MATCH = enum.auto()
    WONT_SAY = enum.auto()
    SILENT = enum.auto()


class NewerWork(NamedTuple):
    """A job of the same kind that has since been aimed at a minion, or reported by it."""

    jid: str
    # It has the same pillar and environment.
    identical: bool


class Delivery(enum.Enum):
    """Whether the master has recorded that it published a send."""

    PUBLISHED = enum.auto()
    # The request may still wait for a free worker.
    UNCONFIRMED = enum.auto()
    # Its time has run out, and no worker would publish it now.
    EXPIRED = enum.auto()


def not_twice(
    last: LastSend | None, asked: Collection[str], holds: Holds | None, *, has_record: bool = True
) -> Objection | None:
    """Work goes to a minion again only with proof that it never started there, or if the user `asked` for that status.

    `has_record` is false if the minion can't have the minion side, which alone can give that proof.
    """
    if last is None:
        return None
    if last.status == "running" or (holds is Holds.WORKING and not last.returned):
        return Objection(SendingRule.TWICE, f"It is still working on job {last.jid}.", final=False, working=True)
    if last.returned:
        return (
            None
            if last.status in asked
            else Objection(SendingRule.TWICE, f"It returned {last.status} for job {last.jid}.")
        )
    may_prove = has_record and not last.begun and not last.killed
    if last.status in asked or may_prove:
        if holds in (None, Holds.SILENT):
            reason = f"It does not answer, and may be frozen or have job {last.jid} in its queue."
            return Objection(SendingRule.TWICE, reason, final=False)
        if last.status in asked or holds is Holds.NEVER_STARTED:
            return None
    did = "had begun" if last.begun or last.killed else "was sent"
    return Objection(SendingRule.TWICE, f"It {did} job {last.jid} and sent no return, so it may have run the job.")


def not_late(newer: NewerWork | None, gap: Gap | None, *, catch_up: bool = False) -> Objection | None:
    """No send may undo newer work. Identical work stops only a catch-up, which it has made needless."""
    if newer and not newer.identical:
        return Objection(
            SendingRule.LATE, f"The newer job {newer.jid} has overtaken it, with another pillar or environment."
        )
    if newer and catch_up:
        return Objection(SendingRule.LATE, f"The newer job {newer.jid} has taken its place.")
    if gap:
        return Objection(SendingRule.LATE, f"Newer work may have gone unseen, since {gap.why} after the job began.")
    return None


def not_elsewhere(heard: Heard | None, *, new_key: bool, by_id: bool) -> Objection | None:
    """The minion must be the host that was meant, and must itself find that the first target still matches it."""
    if new_key:
        silence = Silence.NEW_KEY
    elif by_id or heard is Heard.MATCHES:
        return None
    elif heard in (None, Heard.SILENT):
        return Objection(SendingRule.ELSEWHERE, Silence.NO_PROBE_ANSWER.reason, final=False)
    else:
        silence = Silence.NO_MATCH if heard is Heard.NO_MATCH else Silence.WONT_SAY
    return Objection(SendingRule.ELSEWHERE, silence.reason)


def not_unchecked(verdicts: Mapping[str, Verdict], budgets: Budgets, *, is_last_wave: bool) -> str | None:
    """Say why a rollout in waves must halt. `verdicts` has the minions of the waves so far, each with its check."""
    if pretended := [minion for minion, verdict in verdicts.items() if verdict.policy == PRETENDED]:
        return f"{listing(pretended)} only pretended to apply the job. Look for test: True in the minion's config."
    verdict = roll_up(verdicts, budgets, hopeful=True).verdict
    # In the last wave, a minion that is away or busy is no reason to drop the retries and catch-up of the others.
    if verdict.passed or (is_last_wave and verdict.status not in ("failed", "crashed")):
        return None
    return f"The wave did not pass. {verdict.reason}"


def not_unsaid(delivery: Delivery, gap: Gap | None) -> bool | None:
    """Say whether a send that has had no return may have been made. None says that this is not known yet.

    A worker records a publication before it makes it. Unless records were lost, one with no record was not made.
    """
    if delivery is Delivery.PUBLISHED or gap:
        return True
    return None if delivery is Delivery.UNCONFIRMED else False


def before_going_on(
    last: LastSend | None,
    holds: Holds | None,
    heard: Heard | None,
    newer: NewerWork | None,
    asked: Collection[str],
    *,
    new_key: bool,
    by_id: bool,
) -> Objection | None:
    """Put a minion of a rerun or a resume to the rules. One that is silent now is asked again just before the send."""
    elsewhere = not_elsewhere(heard, new_key=new_key, by_id=by_id)
    return not_late(newer, None) or (elsewhere if elsewhere and elsewhere.final else not_twice(last, asked, holds))
