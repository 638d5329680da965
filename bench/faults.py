"""`python -m bench.faults [NAME...]`: each fault at full size, as a table of what became of the returns."""

import argparse
import sys

from bench import tables
from bench.rig import MASTERS, Account, NoMounts, Size, open_rig
from bench.scenarios import ON_STOCK, SCENARIOS, disk_full

FULL = Size(lock_seconds=60, pruned_rows=1_000_000, returns_per_second=50)


def run(titles: list[str], master: str, *, engine: bool = True, own_disk: bool = False) -> dict[str, Account | str]:
    """Each fault's account, or why it could not be tried."""
    accounts: dict[str, Account | str] = {}
    if titles:
        with open_rig(FULL, master, engine=engine, own_disk=own_disk) as rig:
            for title in titles:
                try:
                    accounts[title] = rig.run(SCENARIOS[title])
                except NoMounts as refusal:
                    accounts[title] = f"not tried: {refusal}"
                print(f"{title}, {'ours' if engine else 'stock'}: {accounts[title]}", file=sys.stderr)
    return accounts


def row(title: str, ours: Account | str, stock: Account | str | None) -> str:
    if isinstance(ours, str):
        return tables.line([title, ours, *[""] * 7])
    counts = (ours.sent, ours.resent, ours.delivered, ours.recorded, ours.counted, ours.failures_passed)
    delays = [f"{each.longest * 1000:,.0f} ms" if isinstance(each, Account) else "" for each in (ours, stock)]
    return tables.line([title, *(f"{count:,}" for count in counts), *delays])


def main() -> None:
    names = {scenario.__name__: title for title, scenario in SCENARIOS.items()}
    parser = argparse.ArgumentParser(prog="python -m bench.faults", description="Put a real master through faults.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}. All by default.")
    masters = "the master's workers or job cache. async and salt_cache need Salt 3008."
    parser.add_argument("--master", choices=MASTERS, default="default", help=masters)
    given = parser.parse_args()
    wanted, master = given.names or list(names), given.master
    if unknown := set(wanted) - set(names):
        parser.error(f"there is no fault {min(unknown)}. Use any of: {', '.join(names)}.")
    titles = [names[name] for name in wanted]

    # The rest run on the real disk, whose speed is part of what they measure.
    ours = run([title for title in titles if SCENARIOS[title] is not disk_full], master)
    ours |= run([title for title in titles if SCENARIOS[title] is disk_full], master, own_disk=True)
    stock = run([title for title in titles if SCENARIOS[title] in ON_STOCK], master, engine=False)
    columns = ("sent", "sent again", "delivered", "recorded", "counted as not recorded", "failures that passed")
    print(tables.heading("fault", *columns, "longest delay", "on stock Salt"))
    for title in titles:
        print(row(title, ours[title], stock.get(title)))


if __name__ == "__main__":
    main()
