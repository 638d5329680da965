"""A month of a fleet of 2,000 minions that each run a highstate every hour, against one day of it."""

import contextlib
import resource
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import psutil

from bench import hourly, samples
from bench.masters import caught_up, config_of
from bench.measure import Measure, compare, interleave
from lab import Lab, wait_until
from lab.fake import new_jid
from lab.sender import Sender

MINIONS, DAYS = 2000, 30
_GATE = {"gate": {"reconcile.gate": [{"tgt": "*"}, {"fun": "state.apply"}, {"failed": "10%"}]}}
_UNMATCHED = (["fun=pkg.*"], ["minion=db*"], ["fun=state.apply", "status=crashed"], ["minion=web*", "policy=none"])


def _lab(days: int) -> Lab:
    """The month ends a little within `keep_days`, so that nothing is pruned while it is measured."""
    lab = Lab(engine={"keep_days": DAYS + 1, "minion_policies": False}, minions=())
    lab.master.accept(*samples.minions(MINIONS))
    lab.write_sls("gate", _GATE)
    lab.write_sls("empty", {"nothing": "test.nop"})
    path, now = config_of(lab).ledger_path, time.time()
    hourly.fill(path, MINIONS, days * 24, now, failing=0.1)
    hourly.fill_history(path, now)
    return lab


def _cpu(lab: Lab, wanted: str, *args: Any) -> float:
    """Give the milliseconds of a whole `salt-run`."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = lab.salt_run(*args, fresh=True)
    assert done.code == int(args[0] in ("reconcile.fleet", "reconcile.problems")), done
    assert wanted in done.stdout, done
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000


def month(rounds: int = 3) -> Iterator[Measure]:
    with contextlib.closing(_lab(1)) as day, contextlib.closing(_lab(DAYS)) as whole:
        size = config_of(whole).ledger_path.stat().st_size / 1e9
        yield Measure(
            f"Ledger for {MINIONS * DAYS * 24:,} highstates, a tenth of them failed", "", f"{size:.2f} GB", ""
        )
        for lab in (day, whole):
            lab.start()
        memory = [_engine_megabytes(lab) for lab in (day, whole)]
        yield compare("The engine's memory with a month's ledger: against a day's", *memory, "MB", at_most=1.1)

        commands = {"the gate": ("1800 of 2000 minions passed", "state.orchestrate", "gate")}
        commands |= {
            f"`list_jobs {' '.join(args)}`": ('"jobs": []', "reconcile.list_jobs", *args) for args in _UNMATCHED
        }
        commands |= {
            "`fleet`": ('"failed": 200', "reconcile.fleet"),
            "`problems`": ('"state_id": "step-101"', "reconcile.problems"),
            "`history` of one host": ('"truncated": true', "reconcile.history", f"minion={samples.minions(1)[0]}"),
        }
        for name, command in commands.items():
            empty = ("Success", "state.orchestrate", "empty") if name == "the gate" else ("args", "test.arg")
            sides = {"day": (day, *command), "month": (whole, *command), "empty": (whole, *empty)}
            found = interleave({key: partial(_cpu, *side) for key, side in sides.items()}, rounds, warm_up=False)
            yield compare(f"CPU of {name} on a month: against a day", found["day"], found["month"], "ms", at_most=1.5)
            title = f"the same against an empty {'orchestration' if name == 'the gate' else 'runner'}"
            yield compare(title, found["empty"], found["month"], "ms", at_most=2)


def _engine_megabytes(lab: Lab) -> list[float]:
    """Measure it after each of five bursts of failed highstates."""
    sender, sizes, kind = Sender(lab, samples.minions(10)), [], samples.KINDS["highstate, one forgiven"]
    for _ in range(5):
        loads = [{**samples.loads(kind, new_jid(), [name])[0], "schedule": "hourly"} for name in sender.names * 10]
        assert sender.flood(loads) == len(loads)
        wait_until(lambda: caught_up(config_of(lab)), "the engine")
        sizes.append(psutil.Process(lab.master.engine_pid()).memory_info().rss / 1e6)
    return sizes
