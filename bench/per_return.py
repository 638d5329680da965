"""CPU for each return: by its kind, by the number of policies, and by the size of its job."""

from collections.abc import Iterator

from bench import samples
from bench.masters import Worker, in_turns, master
from bench.measure import Measure, compare, interleave


def cpu(rounds: int = 12) -> Iterator[Measure]:
    names = samples.minions(100)
    with master(engine=False) as lab:
        workers = [
            Worker(lab, "stock"),
            Worker(lab, "ours", 100),
            Worker(lab, "unspared", 100, sparing=False),
            Worker(lab, "many", 5000),
        ]
        for worker in workers:
            worker.enrol(names)
        for title, kind in samples.KINDS.items():
            # The first round warms up.
            costs = [in_turns([each.running(kind, names) for each in workers]) for _ in range(rounds + 1)][1:]
            stock, ours, unspared, many = ([cost.total for cost in side] for side in zip(*costs, strict=True))
            yield compare(f"CPU a return, {title}: against stock", stock, ours, "µs", at_most=1.1)
            yield compare("the same without the shortcut for the local job cache", stock, unspared, "µs")
            yield compare("5,000 policies against 100", ours, many, "µs", at_most=1.05)


def fleet(rounds: int = 3) -> Iterator[Measure]:
    names, kind = samples.minions(10_000), samples.COMMAND
    with master(engine=False) as lab:
        stock, ours = Worker(lab, "stock"), Worker(lab, "ours", 100)
        ours.enrol(names)
        ours.job(kind, names[:100])
        sides = {
            "small": lambda: sorted(ours.job(kind, names[:100]) for _ in range(11))[5],
            "large": lambda: ours.job(kind, names),
            # Each of its returns costs the same, and all 10,000 would take minutes.
            "stock": lambda: stock.job(kind, names, returning=200),
        }
        small, large, theirs = interleave(sides, rounds, warm_up=False).values()
    own, totals = ([[cost[part] for cost in costs] for costs in (small, large, theirs)] for part in (1, 0))
    yield compare("Our own CPU a return: a job of 10,000 minions against 100", own[0], own[1], "µs", at_most=1.2)
    yield compare("the same with Salt's share", totals[0], totals[1], "µs")
    yield compare("CPU a return in a job of 10,000 minions: against stock", totals[2], totals[1], "µs")
