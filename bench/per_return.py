"""CPU for each return: by its kind, by the number of policies, and by the size of its job."""

from collections.abc import Iterator

from bench import samples
from bench.masters import Worker, in_turns, master
from bench.measure import Measure, compare, interleave
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.policy.store import MASTER


def cpu(rounds: int = 8) -> Iterator[Measure]:
    names = samples.minions(100)
    with master(engine=False) as lab:
        workers = [
            Worker(lab, "stock"),
            Worker(lab, "ours", 100),
            Worker(lab, "unspared", 100, sparing=False),
            Worker(lab, "bare", 100, sparing=False, direct=False),
            Worker(lab, "many", 5000),
        ]
        for worker in workers:
            worker.enrol(names)
        for title, kind in samples.KINDS.items():
            passes = title == "highstate"
            # The first round warms up.
            costs = [in_turns([each.running(kind, names) for each in workers]) for _ in range(rounds + 1)][1:]
            stock, ours, unspared, bare, many = ([cost.total for cost in side] for side in zip(*costs, strict=True))
            yield compare(f"CPU a return, {title}: against stock", stock, ours, "µs", at_most=1.1)
            yield compare("the same without the shortcut for the local job cache", stock, unspared, "µs", at_most=1.2)
            yield compare("the same with the speed-ups off", stock, bare, "µs", at_most=1.15 if passes else None)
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


def queries(rounds: int = 5) -> Iterator[Measure]:
    names, kind = samples.minions(100), samples.KINDS["highstate"]
    shapes = ("changes.key{n} == 'x'", "duration > `{n}000000`", "contains(comment, 'error {n}')", "warnings[{n}]")
    policies = samples.policies(100)
    more = {
        f"query-{n}": {"match": {"fun": "state.*"}, "when": {"query": shapes[n % 4].format(n=n)}, "outcome": "failed"}
        for n in range(100)
    }
    with master(engine=False) as lab:
        workers = [Worker(lab, "without", 100), Worker(lab, "with", 100)]
        pillar = {"reconcile": {**policies, "policies": policies["policies"] | more}}
        assert policy_store(workers[1].config).offer(MASTER, pillar)
        costs = [in_turns([each.running(kind, names) for each in workers]) for _ in range(rounds + 1)][1:]
    without, with_ = ([cost.total for cost in side] for side in zip(*costs, strict=True))
    yield compare("CPU a highstate: 100 `query` policies against none", without, with_, "µs", at_most=1.2)


def own_policies(rounds: int = 3) -> Iterator[Measure]:
    """Every minion has policies that no other has. Jobs go to 100 at a time, so only the size of the fleet differs."""
    with master(engine=False) as lab:
        fleets = {Worker(lab, f"fleet{size}", 100): samples.minions(size) for size in (100, 10_000)}
        for worker, names in fleets.items():
            store = policy_store(worker.config)
            for name in names:
                policy = {"match": {"command": f"/opt/{name}/*"}, "when": {"retcode": 3}, "outcome": "failed"}
                assert store.offer(name, {"reconcile": {"policies": {"own": policy}}})
            for name in names:  # As after each minion's first return.
                store.book(name)
        costs = [
            in_turns(
                [worker.running(samples.COMMAND, names[start % len(names) :][:100]) for worker, names in fleets.items()]
            )
            for start in range(0, 1000 * rounds, 100)
        ]
    small, large = ([cost.total for cost in side] for side in zip(*costs, strict=True))
    yield compare("CPU a return, policies for each minion: 10,000 minions against 100", small, large, "µs", at_most=1.1)
