"""The records of a job and its targets."""

import time
from collections.abc import Mapping
from typing import Any

from saltext.reconcile import redaction
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import BATCHES, Record
from saltext.reconcile.master.compound_targets import meant_for
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.targets import is_by_id, minion_id
from saltext.reconcile.text import brief

# The keyword in which a publication tells the master what the batch run intends.
PLAN = "reconcile_batch"
# A worker refuses a later send of ours that has waited this long for it, since it may be out of date by then.
SEND_SECONDS = 10


def has_expired(plan: Mapping[str, Any]) -> bool:
    """Every process of a host has the same monotonic clock."""
    return isinstance(plan.get("expires"), float) and time.monotonic() > plan["expires"]


def published(
    config: MasterConfig, job: Mapping[str, Any], plan: Mapping[str, Any], relayed: bool = False
) -> list[Record]:
    """The records of a publication. `job` has the keys of Salt's `new` event, and `plan` comes from batch mode."""
    jid, fun = brief(job["jid"], 100), entries.function_name(job["fun"])

    def names(value: Any) -> list[str]:
        return [minion_id(name) for name in value or ()]

    keyless = meant_for(names(job.get("missing")), job["tgt"], job.get("tgt_type"), config.opts.get("nodegroups"))
    minions, missing = names(job["minions"]), keyless + names(plan.get("missing"))
    if config.opts.get("order_masters"):
        minions, missing = minions + missing, []  # They may be under a syndic.
    elif relayed:
        missing = []  # They may be under another syndic.
    body = {"minions": minions, "master": config.name, "relayed": relayed}
    if plan:
        body |= {"planned": names(plan.get("planned")), "wait": float(plan.get("wait", 0))}
    target = job["tgt"] if len(job["tgt"]) <= 1000 else None
    MasterJudge.of(config).note_publication(jid, job["fun"])
    info = {"tgt": target, "tgt_type": job.get("tgt_type"), "user": job.get("user")}
    if not is_by_id(job["tgt"], job.get("tgt_type")):
        # A batch run has pinged its target, and so knows its minions.
        info |= {"asks_who": not plan.get("planned"), "delimiter": job.get("delimiter")}
    everyone = {*minions, *missing, *names(plan.get("planned")), *names(plan.get("skipped"))}
    record = MasterJudge.of(config).job_record(jid, job["fun"], job["arg"], job.get("budget"), minions=everyone, **info)
    record = record._replace(started=job.get("asked_at") or record.started)
    # The job's own record comes last, since a job that has it is taken to know its targets.
    # A rollout has recorded it with the whole target, which that of one wave must not replace.
    return [
        entries.note(jid, "targets", f"{config.name} {time.time()}", body),
        *entries.silent_records(jid, fun, missing, Silence.NO_KEY.verdict()),
        *entries.silent_records(jid, fun, names(plan.get("skipped")), Silence.NO_PING.verdict()),
        *(_batches_note(jid, plan["batches"]) if isinstance(plan.get("batches"), dict) else ()),
        *([] if plan.get("recorded") else [record]),
    ]


def _batches_note(jid: str, batches: dict[str, object]) -> list[Record]:
    """A list of ids says nothing that the job's own targets do not."""
    tgt, tgt_type = batches.pop("tgt", None), batches.pop("tgt_type", None)
    if not is_by_id(tgt, tgt_type):
        batches |= {"tgt": redaction.in_force().target(tgt, tgt_type), "tgt_type": tgt_type}
    return [entries.note(jid, BATCHES, "", batches)]


def given_up_on(answer: object) -> list[str]:
    """The minions in a client's answer that it has no return from, such as a nodegroup's that have no key."""
    entries = answer.items() if isinstance(answer, dict) else ()
    return [str(name) for name, data in entries if isinstance(data, dict) and data.get("failed") is True]


def is_active_batch(config: MasterConfig, jid: str) -> bool:
    """Tell whether the master itself is still sending this job in batches, as 3008 does for `salt --async -b`."""
    try:
        from salt.utils.batch_state import read_active_index, read_batch_state
    except ImportError:
        return False
    return (
        jid in read_active_index(config.opts) and (read_batch_state(jid, config.opts) or {}).get("driver") == "master"
    )
