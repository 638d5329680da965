"""How the engine's probes are told from jobs, and what their answers say."""

import time
from collections.abc import Mapping
from typing import Any

from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.targets import minion_id
from saltext.reconcile.text import brief

ALL_JOBS = "saltutil.running"
ONE_JOB = "saltutil.find_job"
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


def is_probe(jid: object, fun: object) -> bool:
    """Whether it is one of ours, or one of those that Salt's own clients send while they wait."""
    return fun == ONE_JOB or (fun == ALL_JOBS and str(jid).endswith(SUFFIX))


def is_ours(jid: object, fun: object, metadata: object = None) -> bool:
    """Whether it is a probe that the engine sent, or an answer to one."""
    return fun in (ALL_JOBS, ONE_JOB) and (str(jid).endswith(SUFFIX) or metadata == METADATA)


def is_urgent(jid: object) -> bool:
    return str(jid).endswith(URGENT_SUFFIX)


def read_answer(load: Mapping[str, Any]) -> list[ProbeAnswer]:
    """The minion's answer, if this return answers a probe of ours."""
    if not str(load["jid"]).endswith(SUFFIX):
        return []
    value = load["return"]
    subject = brief((load.get("fun_args") or [""])[0]) if load["fun"] == ONE_JOB else ""
    jobs = [value] if isinstance(value, dict) else value
    if isinstance(jobs, list) and not load.get("retcode"):
        jobs = [job for job in jobs[:1000] if isinstance(job, dict) and job]
        locked = any(brief(job.get("fun")).startswith("state.") for job in jobs)
        jids = " ".join(
            [*(brief(job.get("jid"), 60) for job in jobs), *[STATE_RUN] * locked, *[URGENT] * is_urgent(load["jid"])]
        )
    else:
        jids = UNKNOWN
    return [ProbeAnswer(minion_id(load["id"]), subject, brief(load["jid"]), time.time(), jids)]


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
