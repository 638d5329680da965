"""`python -m bench [MEASURE...]`: stock Salt and ours side by side, as a Markdown table."""

import argparse
import compileall
import functools
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator

import salt.version

import saltext.reconcile
from bench import commands, ledger_size, minion_side, month, per_return, running, sls_trees, whole_master
from bench.measure import HEADING, Measure

MEASURES: dict[str, Callable[[], Iterator[Measure]]] = {
    "one-minion": whole_master.one_minion_jobs,
    "real-minion": whole_master.real_minion_jobs,
    "idle": whole_master.idle,
    "highstates": whole_master.scheduled_highstates,
    "orchestration": whole_master.nested_orchestration,
    "cpu": per_return.cpu,
    "fleet": per_return.fleet,
    "queries": per_return.queries,
    "own-policies": per_return.own_policies,
    "sls-trees": sls_trees.measures,
    "minion-side": minion_side.highstates,
    "throughput": running.throughput,
    "lookup": commands.lookup,
    "startup": commands.startup,
}
# Each of these takes minutes, so it runs only if it is named.
LONG: dict[str, Callable[[], Iterator[Measure]]] = {
    "highstates-2000": functools.partial(whole_master.scheduled_highstates, 2000, 1),
    "engine": running.engine,
    "ledger": commands.ledger,
    "size": ledger_size.size,
    "storm": minion_side.storm,
    "month": month.month,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description="Measure stock Salt and ours side by side.")
    known = MEASURES | LONG
    choices = f"by default {', '.join(MEASURES)}. These run only by name: {', '.join(LONG)}."
    parser.add_argument("names", nargs="*", metavar="MEASURE", help=choices)
    wanted = parser.parse_args().names or list(MEASURES)
    if unknown := set(wanted) - set(known):
        parser.error(f"there is no measure {min(unknown)}. Use any of: {', '.join(known)}.")

    # As pip leaves an installed package, Salt included.
    compileall.compile_dir(os.path.dirname(saltext.reconcile.__file__), quiet=1)
    print(
        f"Salt {salt.version.__version__}, Python {platform.python_version()}, {os.cpu_count()} cores, "
        f"load average {os.getloadavg()[0]:.1f} at the start. Each figure is a median, with its quartiles.\n"
    )
    print(HEADING, flush=True)
    started, missed = time.monotonic(), 0
    for name in wanted:
        began = time.monotonic()
        for measure in known[name]():
            print(measure, flush=True)
            missed += measure.met is False
        print(f"{name} took {time.monotonic() - began:.0f} seconds.", file=sys.stderr)
    print(f"\nTargets missed: {missed}. It took {time.monotonic() - started:.0f} seconds.", file=sys.stderr)


if __name__ == "__main__":
    main()
