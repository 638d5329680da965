"""Finds the newer work of a job's kind that has been aimed at its minions, or reported by them."""

from collections import defaultdict
from collections.abc import Collection

from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import DRY_RUN, RETURNED, JobInfo, RecordedJob
from saltext.reconcile.model.work_kinds import WorkKind, spellings
from saltext.reconcile.packing import unpack
from saltext.reconcile.sending.rules import NewerWork


def kind_of(job: RecordedJob) -> WorkKind:
    return WorkKind.of(job.fun, job.info.args, job.info.digests)


def newer_jobs(reader: Reader, fun: str, kind: WorkKind, since: float, own: Collection[str]) -> dict[str, bool]:
    """Say for each job of this kind that started after `since` whether it is identical. Dry runs have no `args_key`."""
    funs = spellings(fun)
    sql = "SELECT started, jid, fun, info FROM reconcile_jobs WHERE started > ? AND args_key <> '' AND fun IN ({})"
    found = {}
    for _, jid, name, packed in sorted(
        row for rows in reader.everywhere(lambda db: db.among(sql, funs, [since])) for row in rows
    ):
        info = JobInfo.unpack(packed)
        other = WorkKind.of(name, info.args, info.digests)
        if jid not in own and kind.is_same_kind(other):
            found[jid] = kind.is_same_release(other)
    return found


def newer_work(reader: Reader, fun: str, kind: WorkKind, since: float, own: Collection[str]) -> dict[str, NewerWork]:
    """Give the latest for each minion. One that differs outranks one that is identical."""
    jobs = newer_jobs(reader, fun, kind, since, own)
    reached: dict[str, set[str]] = defaultdict(set)
    # A retry or a check is as old as its rollout, which is aimed at the same minions.
    parts: set[str] = set()
    pretended: set[tuple[str, str]] = set()

    def read(database: Database) -> None:
        kinds = f"'targets', '{rollouts.PART_OF}'"
        sql = f"SELECT jid, kind, body FROM reconcile_notes WHERE kind IN ({kinds}) AND jid IN ({{}})"
        for jid, note, body in database.among(sql, jobs):
            if note == rollouts.PART_OF:
                parts.add(jid)
            else:
                targets = unpack(body)
                reached[jid].update(targets["minions"], targets.get("planned", ()))
        sql = f"SELECT jid, minion, flags FROM reconcile_verdicts WHERE phase >= {RETURNED} AND jid IN ({{}})"
        for jid, minion, flags in database.among(sql, jobs):
            reached[jid].add(minion)
            pretended.update([(jid, minion)] if flags & DRY_RUN else ())

    if jobs:
        reader.everywhere(read)
    in_order = sorted((jid for jid in jobs if jid not in parts), key=lambda jid: not jobs[jid])
    return {m: NewerWork(jid, jobs[jid]) for jid in in_order for m in reached[jid] if (jid, m) not in pretended}
