"""The verdict on a targeted minion that has not returned. The engine, steps, batch runs and salt-ssh all ask here."""

import enum

from saltext.reconcile.model.status import Verdict


class Silence(enum.Enum):
    """What was last seen of the minion, with the status and the reason that follow from it."""

    NO_KEY = "offline", "The master has no accepted key for it, so the job was not sent."
    NO_PING = (
        "offline",
        "It did not answer the ping that comes before a batch run or a subset, so the job was not sent.",
    )
    NO_SSH = "offline", "ssh could not reach it: {detail}"
    NO_ANSWER = "offline", "It sent no return, and answered no probe for {detail} seconds."
    BATCH_STOPPED = "busy", "The batch run stopped before its turn, so the job was not sent."
    ROLLOUT_STOPPED = "busy", "The rollout stopped before its turn, so the job was not sent."
    NEW_KEY = "offline", "Its key has been deleted or replaced since the job began, so the job was not sent."
    NO_MATCH = "offline", "It no longer matches the target, so the job was not sent."
    WONT_SAY = "offline", "It would not say whether it still matches the target, so the job was not sent."
    NO_PROBE_ANSWER = "offline", "It did not answer the probe that comes before a send, so the job was not sent."
    UNFOLLOWED = "offline", "It was sent the job again, and had not returned when the rollout ended."
    SEND_UNKNOWN = (
        "lost",
        "The master's records have a gap around the time of the send, and no return came. It is not known whether "
        "the job ran, so it was not sent again.",
    )
    NOT_YET = "running", "No return yet."
    BATCH_ENDED_FIRST = "running", "The batch run ended while it was still working."
    WORKING = "running", "It answers, and is still working on the job."
    BEHIND_STATE_RUN = "running", "It answers, and the job may be queued behind another state run."
    QUEUED = "running", "It answers, and is at its process_count_max, so the job may be waiting in its queue."
    REFUSES_PROBE = "lost", "It answers, but will not say what it is running, and no return came."
    JOB_GONE = (
        "lost",
        "It answers, does not have the job, and sent no return: {unseen}the job's process died, "
        "or its return could not be serialised. The minion's log may say which.",
    )
    KILLED = "lost", "The job was killed: {detail}."
    RUNNER_GONE = "lost", "The process that ran it on the master has ended without a result."

    @property
    def reason(self) -> str:
        return self.verdict().reason or ""

    def verdict(self, detail: object = "", *, seen_working: bool = False) -> Verdict:
        """`seen_working` says that the minion has answered a probe with this job among its own."""
        status, reason = self.value
        reason = reason.format(detail=detail, unseen="" if seen_working else "the job never reached it, ")
        if seen_working and self is Silence.NO_ANSWER:
            reason += " It had been seen working on the job, which may have been done."
        return Verdict(status, reason=reason)
