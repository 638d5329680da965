"""`python -m bench [MEASURE...]`: stock Salt and ours side by side, as a Markdown table."""

import argparse
import compileall
import os
import platform
import sys
import time

import salt.version

import saltext.reconcile
from bench import commands, ledger_size, month, per_return, running, whole_master
from bench.measure import HEADING

MEASURES = {
    "one-minion": whole_master.one_minion_jobs,
    "idle": whole_master.idle,
    "highstates": whole_master.scheduled_highstates,
    "orchestration": whole_master.nested_orchestration,
    "cpu": per_return.cpu,
    "fleet": per_return.fleet,
    "queries": per_return.queries,
    "own-policies": per_return.own_policies,
    "throughput": running.throughput,
    "engine": running.engine,
    "lookup": commands.lookup,
    "ledger": commands.ledger,
    "size": ledger_size.size,
    "month": month.month,
    "startup": commands.startup,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description="Measure stock Salt and ours side by side.")
    parser.add_argument("names", nargs="*", metavar="MEASURE", help=f"any of: {', '.join(MEASURES)}. All by default.")
    wanted = parser.parse_args().names or list(MEASURES)
    if unknown := set(wanted) - set(MEASURES):
        parser.error(f"there is no measure {min(unknown)}. Use any of: {', '.join(MEASURES)}.")

    # As pip leaves an installed package, Salt included.
    compileall.compile_dir(os.path.dirname(saltext.reconcile.__file__), quiet=1)
    print(
        f"Salt {salt.version.__version__}, Python {platform.python_version()}, {os.cpu_count()} cores, "
        f"load average {os.getloadavg()[0]:.1f} at the start. Each figure is a median, with its quartiles.\n"
    )
    print(HEADING, flush=True)
    started, missed = time.monotonic(), 0
    for name in wanted:
        for measure in MEASURES[name]():
            print(measure, flush=True)
            missed += measure.met is False
    print(f"\nTargets missed: {missed}. It took {time.monotonic() - started:.0f} seconds.", file=sys.stderr)


if __name__ == "__main__":
    main()
