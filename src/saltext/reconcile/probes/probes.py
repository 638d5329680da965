"""How the engine's probes are told from jobs, and what their answers say."""

import time
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.targets import minion_id
from saltext.reconcile.text import brief

ALL_JOBS = "saltutil.running"
ONE_JOB = "saltutil.find_job"
# This asks a minion whether a target matches it, by its own grains and pillar.
MATCH = "match.compound"
# This asks the minion side which of some jids its record shows that it never started.
NEVER_STARTED = "reconcile.never_started"
# These stand for the answers to those two.
YES, NO = "+yes", "+no"
# Whoever asks this reads the answer from the event bus, and the ledger does not keep it.
FUNCTIONS = "sys.list_functions"
_FUNCTIONS = (ALL_JOBS, ONE_JOB, MATCH, NEVER_STARTED, FUNCTIONS)
# Salt lets a jid end in the id of the process that made it, and no process has the id 0.
# Unlike metadata, a jid survives the way through a syndic.
SUFFIX = "_0"
# A minion at its `process_count_max` queues an ordinary probe behind its jobs. A probe with this suffix runs at once.
URGENT_SUFFIX = "_1_0"
# Salt cuts the suffix off the jid of a probe that has been queued, and then only this tells its return from a job's.
METADATA = {"reconcile": "probe"}
# This stands among the jids in the answer to an urgent probe, which says nothing of the jobs that are queued.
URGENT = "+urgent"
# This stands for an answer that says nothing of any job, such as a refusal.
UNKNOWN = "?"
# This stands among the jids when one of them is a state run.
STATE_RUN = "+state"
# The keyword of a publication that repeats a probe, which must not be repeated in turn.
REPEATED = "reconcile_repeated"
# A question is kept as a ProbeAnswer with this subject, and the name of the master that asks in place of the jids.
QUESTION = "?"
# That a minion has started is kept as a ProbeAnswer with this subject, so that catch-up asks it at once.
STARTED = "+started"


class Question(NamedTuple):
    """What a probe asks. Minions that are asked the same share one probe."""

    fun: str
    # Its only argument, if it has one.
    arg: str | tuple[str, ...] | None = None
    # The ledger keeps each minion's latest answer on this subject.
    subject: str = ""
    urgent: bool = False

    @classmethod
    def yes_or_no(cls, fun: str, arg: str | tuple[str, ...], jid: str) -> "Question":
        """The argument may hold a secret, so the subject is made from the job's jid, and travels in the probe's."""
        return cls(fun, arg, f"+{zlib.crc32(f'{fun} {jid}'.encode(errors='replace')):08x}")

    @property
    def suffix(self) -> str:
        tag = f"_{self.subject[1:]}" if self.fun in (MATCH, NEVER_STARTED) else ""
        return tag + (URGENT_SUFFIX if self.urgent else SUFFIX)


def is_probe(jid: object, fun: object) -> bool:
    """Whether it is one of ours, or one of those that Salt's own clients send while they wait."""
    return fun == ONE_JOB or (fun in _FUNCTIONS and str(jid).endswith(SUFFIX))


def is_ours(jid: object, fun: object, metadata: object = None) -> bool:
    """Whether it is a probe that the engine sent, or an answer to one."""
    return fun in _FUNCTIONS and (str(jid).endswith(SUFFIX) or metadata == METADATA)


def is_urgent(jid: object) -> bool:
    return str(jid).endswith(URGENT_SUFFIX)


def read_answer(load: Mapping[str, Any]) -> list[ProbeAnswer]:
    """The minion's answer, if this return answers a probe of ours."""
    jid, fun, value = brief(load["jid"]), load["fun"], load["return"]
    if not jid.endswith(SUFFIX) or fun == FUNCTIONS:
        return []
    if fun in (MATCH, NEVER_STARTED):
        subject = f"+{jid.split('_')[1]}"
        said = bool(value) if fun == NEVER_STARTED and isinstance(value, list) else value
        jids = YES if said is True else NO if said is False else UNKNOWN
    else:
        subject = brief((load.get("fun_args") or [""])[0]) if fun == ONE_JOB else ""
        jids = UNKNOWN if load.get("retcode") else _listed_jobs(value, is_urgent(jid))
    return [ProbeAnswer(minion_id(load["id"]), subject, jid, time.time(), jids)]


def _listed_jobs(value: object, urgent: bool) -> str:
    jobs = [value] if isinstance(value, dict) else value
    if not isinstance(jobs, list):
        return UNKNOWN
    jobs = [job for job in jobs[:1000] if isinstance(job, dict) and job]
    locked = any(brief(job.get("fun")).startswith("state.") for job in jobs)
    return " ".join([*(brief(job.get("jid"), 60) for job in jobs), *[STATE_RUN] * locked, *[URGENT] * urgent])


def relays(config: MasterConfig) -> bool:
    # A cluster sends each publication through all of its peers anyway.
    return bool(config.options.postgres) and not config.opts.get("cluster_id") and other_masters.has_others(config)


def questions(config: MasterConfig, probe: Mapping[str, Any]) -> list[ProbeAnswer]:
    """The records that ask the other masters to repeat a probe that this one is publishing."""
    if probe["fun"] != ALL_JOBS or not relays(config):
        return []
    now = time.time()
    return [
        ProbeAnswer(minion_id(minion), QUESTION, brief(probe["jid"]), now, config.name) for minion in probe["minions"]
    ]
