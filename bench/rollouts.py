"""`python -m bench.rollouts kills|cost`: rollouts under `kill -9`, and what one costs beside a plain job."""

import argparse
import collections
import os
import random
import sys
import time
from collections.abc import Iterable, Iterator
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
from saltext.reconcile.probes import probes

_MINIONS = ("web1", "web2", "web3", "web4")
_WORK = """
    import time

    def do(counter, pillar):
        with open(counter, "a") as file:
            file.write(f"{__opts__['id']} {pillar['release']}\\n")
        time.sleep(0.3)
        return True
"""
# Several pairs of rollouts are under way at each kill, so that it finds each at another point.
_AT_ONCE = 2


def kills(count: int = 20, seed: int = 1) -> Iterator[str]:
    """Roll out two releases that overlap, and kill the whole master at random moments.

    Raises AssertionError if a minion ran a release twice or unreported, or ran the older one after the newer.
    """
    chance, pairs = random.Random(seed), {}
    # A minion gives a return up after a few seconds, so that some are lost with the master.
    hasty = {"return_retry_timer": 1, "return_retry_timer_max": 1, "return_retry_tries": 1, "request_channel_tries": 1}
    lab = Lab(minions=_MINIONS, master={"timeout": 2, "gather_job_timeout": 6}, minion=hasty)
    lab.write_module("work", _WORK)

    def start(counters: list[Path], release: int) -> None:
        words = (
            "waves=1,2,3,100%",
            "retry=busy,offline",
            "retry_wait=1",
            "catch_up=10m",
            "missing=100%",
            "detach=True",
        )
        started = []
        for counter in counters:
            jid = pairs.setdefault(counter, {})[release] = new_jid()
            work = ("*", "work.do", counter, f"pillar={{release: {release}}}")
            started.append(lab.begin("salt-run", "reconcile.rollout", *work, *words, f"jid={jid}"))
        assert all(each.finish().code in (3, 5) for each in started)

    with lab:
        for _ in range(count):
            counters = [lab.write(f"counters/{len(pairs) + number}", "") for number in range(_AT_ONCE)]
            for release in (1, 2):
                start(counters, release)
                time.sleep(chance.uniform(0, 2.5))
            lab.master.kill()
            lab.start()
        wait_until(lambda: not os.listdir(lab.master.state_folder / "rollouts"), "the rollouts to end", timeout=600)
        outcomes: collections.Counter[tuple[int, int, str]] = collections.Counter()
        set_back = left_behind = 0
        for counter, jids in pairs.items():
            lines = [line.split() for line in counter.read_text().splitlines()]
            ran = {name: [int(release) for minion, release in lines if minion == name] for name in _MINIONS}
            set_back += sum(releases != sorted(releases) for releases in ran.values())
            left_behind += sum(releases == [1] for releases in ran.values())
            for release, jid in jids.items():
                minions = lab.lookup(jid, "wait=120", "returns=none")["minions"]
                outcomes.update((release, ran[name].count(release), minions[name]["status"]) for name in _MINIONS)
    yield f"{count} kills of the master, in {len(pairs)} pairs of detached rollouts to {len(_MINIONS)} minions.\n"
    yield tables.heading("release", "times that it ran", "status", "minions")
    yield from (tables.line([*outcome, number]) for outcome, number in sorted(outcomes.items()))
    yield f"\n{set_back} minions ran release 1 after release 2. {left_behind} have release 1, and release 2 says so."
    # `busy` says that a halted rollout never sent the job.
    allowed = {(1, "ok"), (1, "lost"), (1, "offline"), (0, "lost"), (0, "offline"), (0, "busy")}
    wrong = sorted(outcome for outcome in outcomes if outcome[1:] not in allowed)
    assert (wrong, set_back) == ([], 0), f"These are wrong: {wrong}, and {set_back} minions were set back."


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
        listed, left = self._listed(jid), set(self.names)

        def fresh() -> set[str]:
            return left.intersection(salt.payload.loads(listed.read_bytes()) if listed.exists() else ())

        while left:
            sent = wait_until(fresh, "a wave", timeout=600)
            self.send(samples.loads(samples.COMMAND, jid, sorted(sent)))
            left -= sent

    def answer_canary(self, jid: str) -> None:
        """A rollout probes its first minion before it sends to it. Nothing hears that probe here, so answer unasked."""
        suffix = probes.Question.yes_or_no(probes.MATCH, (), jid).suffix
        answer = {"cmd": "_return", "id": min(self.names), "fun": probes.MATCH, "return": True, "retcode": 0}
        while not self._listed(jid).exists():
            self.send([{**answer, "jid": new_jid() + suffix}])
            time.sleep(1)

    def _listed(self, jid: str) -> Path:
        return Path(salt.utils.jid.jid_dir(jid, str(self._lab.master.cachedir / "jobs"), "sha256"), ".minions.p")

    def send(self, loads: Iterable[dict[str, object]]) -> None:
        for load in loads:
            whole = {**load, "nonce": os.urandom(16).hex(), "ts": int(time.time()), "tok": self._token}
            payload = {
                "enc": "aes",
                "version": 3,
                "id": load["id"],
                "load": self._sessions[load["id"]].dumps(whole),
            }
            self._socket.send(salt.payload.dumps(payload))
            self._socket.recv()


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
            else:
                crowd.answer_canary(jid)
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
