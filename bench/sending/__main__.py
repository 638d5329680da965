"""`python -m bench.sending [HISTORIES [FIRST_SEED]]`: checks the planner, and that each rule's removal is caught."""

import argparse
import collections

from bench.sending.runs import REMOVALS, first_catch, play


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sending", description="Simulate the planner of sends.")
    parser.add_argument("histories", nargs="?", type=int, default=100_000)
    parser.add_argument("first_seed", nargs="?", type=int, default=0)
    given, tally = parser.parse_args(), collections.Counter[str]()
    play(range(given.first_seed, given.first_seed + given.histories), tally)
    print(f"{given.histories:,} histories broke no rule: {', '.join(f'{n:,} {k}' for k, n in tally.most_common())}.")
    for rule in REMOVALS:
        print(f"Without the rule 'not {rule}', history {first_catch(rule)} breaks it.")


if __name__ == "__main__":
    main()
