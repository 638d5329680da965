"""`python -m bench.rollouts kills|cost`: rollouts under `kill -9`, and what one costs beside a plain job."""

import argparse
import collections
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import salt.crypt
import salt.payload
import salt.utils.jid
import zmq

from bench import samples, tables
from bench.masters import caught_up, config_of, master
from bench.measure import HEADING, Measure, compare, interleave
from bench.whole_master import cpu_of
from lab import Lab, wait_until
from lab.fake import new_jid

_MINIONS = ("web1", "web2", "web3", "web4")
_WORK = """
    import time

    def do(counter):
        with open(counter, "a") as file:
            file.write(__opts__["id"] + "\\n")
        time.sleep(0.3)
        return True
"""
# Several rollouts are under way at each kill, so that it finds each at another point.
_AT_ONCE = 3


def kills(count: int = 20, seed: int = 1) -> Iterator[str]:
    """Kill the whole master at random moments. Raises AssertionError if a minion ran twice, or ran unreported."""
    chance, counters = random.Random(seed), {}
    # A minion gives a return up after a few seconds, so that some are lost with the master.
    hasty = {"return_retry_timer": 1, "return_retry_timer_max": 1, "return_retry_tries": 1, "request_channel_tries": 1}
    lab = Lab(minions=_MINIONS, master={"timeout": 2, "gather_job_timeout": 6}, minion=hasty)
    budget = {"match": {"fun": "work.do"}, "missing": "100%", "reason": "The rollout goes on past a lost minion."}
    lab.set_policies({"budgets": {"lost": budget}})
    lab.write_module("work", _WORK)
    with lab:
        for _ in range(count):
            started = []
            for _ in range(_AT_ONCE):
                jid = new_jid()
                counters[jid] = lab.write(f"counters/{jid}", "")
                words = ("waves=1,2,3,100%", "retry=busy,offline", "retry_wait=1", "catch_up=10m", "detach=True")
                started.append(
                    lab.begin("salt-run", "reconcile.rollout", "*", "work.do", counters[jid], *words, f"jid={jid}")
                )
            assert all(each.finish().code == 5 for each in started)
            time.sleep(chance.uniform(0, 2))
            lab.master.kill()
            lab.start()
        folder = lab.master.state_folder / "rollouts"
        wait_until(lambda: not os.listdir(folder), "the rollouts to end", timeout=600)
        outcomes: collections.Counter[tuple[int, str]] = collections.Counter()
        for jid, counter in counters.items():
            runs = collections.Counter(counter.read_text().split())
            document = lab.lookup(jid, "wait=120", "returns=none")
            outcomes.update((runs[name], document["minions"][name]["status"]) for name in _MINIONS)
    yield f"{count} kills of the master, in {len(counters)} detached rollouts to {len(_MINIONS)} minions.\n"
    yield tables.heading("times that the work ran", "status", "minions")
    yield from (tables.line([*outcome, number]) for outcome, number in sorted(outcomes.items()))
    # `busy` says that a halted rollout never sent the job.
    allowed = {(1, "ok"), (1, "lost"), (0, "lost"), (0, "busy")}
    assert outcomes.keys() <= allowed, f"These are wrong: {sorted(outcomes.keys() - allowed)}"


class _Crowd:
    """Minions that run nothing. Each has the session that signing in would give it, and returns as a real one does."""

    def __init__(self, lab: Lab, count: int) -> None:
        self._lab, self.names = lab, samples.minions(count)
        lab.master.accept(*self.names)
        private = Path(lab.add_minion(self.names[0], start=False).pki_dir, "minion.pem")
        self._token = salt.crypt.PrivateKey.from_file(str(private)).encrypt(b"salt")
        self._sessions = {}
        for name in self.names:
            key = salt.crypt.Crypticle.generate_key_string()
            lab.write(lab.master.cachedir / "sessions" / name, key.encode(), 0o600)
            self._sessions[name] = salt.crypt.Crypticle({}, key)
        self._socket = zmq.Context.instance().socket(zmq.REQ)
        self._socket.setsockopt(zmq.RCVTIMEO, 60_000)
        self._socket.connect(f"tcp://127.0.0.1:{lab.master.ret_port}")
        lab.cleanup.callback(self._socket.close, 0)

    def answer(self, jid: str) -> None:
        """Return for each minion as soon as Salt's job cache shows that the job was sent to it."""
        listed = Path(salt.utils.jid.jid_dir(jid, str(self._lab.master.cachedir / "jobs"), "sha256"), ".minions.p")
        left = set(self.names)

        def fresh() -> set[str]:
            return left.intersection(salt.payload.loads(listed.read_bytes()) if listed.exists() else ())

        while left:
            sent = wait_until(fresh, "a wave", timeout=600)
            for load in samples.loads(samples.COMMAND, jid, sorted(sent)):
                whole = {**load, "nonce": os.urandom(16).hex(), "ts": int(time.time()), "tok": self._token}
                payload = {
                    "enc": "aes",
                    "version": 3,
                    "id": load["id"],
                    "load": self._sessions[load["id"]].dumps(whole),
                }
                self._socket.send(salt.payload.dumps(payload))
                self._socket.recv()
            left -= sent


def cost(minions: int = 10_000, rounds: int = 3, warm_up: int = 1) -> Iterator[Measure]:
    """Count every process of the master, and the command that starts the job."""
    kind = samples.COMMAND
    with master(engine=True) as lab:
        crowd, config = _Crowd(lab, minions), config_of(lab)

        def spent() -> float:
            return cpu_of(lab.master.pid) + sum(psutil.Process().cpu_times()[2:4])

        def side(program: str, *words: str) -> float:
            jid, before = new_jid(), spent()
            command = lab.begin(program, *(word.format(jid=jid) for word in words), fresh=True)
            if program == "salt":  # It takes no jid, and prints the one that it got.
                jid = command.finish().stdout.split()[-1]
            crowd.answer(jid)
            assert command.finish(600).code in (0, 5)
            folder = config.state_folder / "rollouts"
            wait_until(lambda: not (folder / jid).exists() and caught_up(config), "the engine", timeout=600)
            seconds = spent() - before
            assert lab.lookup(jid, "returns=notable")["summary"] == {"ok": minions}
            print(f"{words[-1]}: {seconds:.1f} s", file=sys.stderr, flush=True)
            return seconds

        plain = ("salt", "*", kind.fun, *kind.args, "--async")
        waves = ("salt-run", "reconcile.rollout", "*", kind.fun, *kind.args, "jid={jid}", "waves=1,10%,50%,100%")
        sides = {"plain": plain, "detached": (*waves, "detach=True"), "waiting": (*waves, "returns=notable")}
        found = interleave(
            {name: lambda words=words: side(*words) for name, words in sides.items()}, rounds, warm_up=bool(warm_up)
        )
    for name in ("detached", "waiting"):
        title = f"A rollout to {minions:,} minions in four waves, {name}, beside `salt --async`"
        yield compare(title, found["plain"], found[name], "s", at_most=1.2, digits=1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.rollouts", description="Kill rollouts, or measure one.")
    parser.add_argument("name", choices=("kills", "cost"))
    parser.add_argument(
        "sizes", nargs="*", type=int, help="kills: how many, and a seed. cost: minions, rounds, and 0 for no warm-up."
    )
    given = parser.parse_args()
    for line in kills(*given.sizes) if given.name == "kills" else (HEADING, *cost(*given.sizes)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
