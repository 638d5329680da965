"""A rollout in the simulated world. It does what the sender does, with the product's own planner."""

from collections.abc import Iterable

from bench.sending.world import Deploy, Publication, World
from saltext.reconcile.master.publications import SEND_SECONDS
from saltext.reconcile.model.gaps import Gap, first_since
from saltext.reconcile.model.rollout import Fact, Kind, Order, Progress
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.sending import planner
from saltext.reconcile.sending.planner import MinionTurn, NextMove, Situation
from saltext.reconcile.sending.rules import Delivery, Heard, Holds, LastSend, NewerWork

SENDS = (Kind.SENT, Kind.CAUGHT_UP)
_RUNNING, _CHECK_FAILED = Verdict("running"), Verdict("failed", "rollout:check")
_WINDOW = 10


class SimulatedRollout:
    def __init__(
        self, world: World, deploy: Deploy, order: Order, has_minion_side: bool, facts: Iterable[Fact] = ()
    ) -> None:
        self.world, self.deploy, self.order, self.has_minion_side = world, deploy, order, has_minion_side
        self.progress, self.restarted = Progress(order.plan, facts), False
        budget = order.plan.pace.budget
        self._budgets = {"own": {"match": {}, "reason": "", **budget}} if budget else {}
        # A resume takes these three from the rollout that it goes on from.
        self.first_keys: dict[str, int] = {}
        self.first_wave: list[str] = []
        self.earlier_sends: dict[str, LastSend] = {}
        self.lose_memory()

    def lose_memory(self) -> None:
        """All that its process knew is gone, and its file is left."""
        self._asked: dict[str, float] = {}
        self._unconfirmed: dict[str, float] = {}

    def last_send(self, name: str, published: bool = False) -> LastSend | None:
        """With `published`, a send that the master never made does not count, as for a rollout that has ended."""
        for attempt in reversed(self.progress.tries.get(name, ())):
            if attempt.sent and (not published or attempt.silence or (attempt.jid, name) in self.world.published):
                verdict, _, returned = self.world.verdicts.get(
                    (attempt.jid, name), (attempt.silence or _RUNNING, 0, False)
                )
                return LastSend(attempt.jid, verdict.status, returned)
        return None

    def _delivery(self, jid: str, name: str, at: float) -> Delivery:
        if (jid, name) in self.world.published:
            return Delivery.PUBLISHED
        found = self._unconfirmed.setdefault(f"{jid} {at}", self.world.time)
        return Delivery.EXPIRED if self.world.time > found + SEND_SECONDS else Delivery.UNCONFIRMED

    def _turn(self, name: str) -> MinionTurn:
        attempt, last = self.progress.tries[name][-1], self.last_send(name)
        verdict, at, returned = self.world.verdicts.get((attempt.jid, name), (_RUNNING, attempt.at, False))
        if attempt.silence and not (returned and (at > attempt.at or verdict.passed)):
            verdict, at = attempt.silence, attempt.silent_at
        if verdict.passed and self.progress.checked.get(name):
            verdict = _CHECK_FAILED
        return MinionTurn(
            verdict,
            at,
            last,
            self._delivery(attempt.jid, name, attempt.at) if verdict is _RUNNING else Delivery.PUBLISHED,
        )

    def heard(self, name: str) -> Heard:
        host = self.world.hosts[name]
        by_id = self.order.work.tgt_type == "glob"
        return Heard.SILENT if host.state != "up" else Heard.MATCHES if by_id or host.matches else Heard.NO_MATCH

    def holds(self, name: str, last: LastSend | None) -> Holds:
        host = self.world.hosts[name]
        if host.state != "up" or last is None:
            return Holds.SILENT
        if self.world.holds(host, last.jid):
            return Holds.WORKING
        return Holds.NEVER_STARTED if self.has_minion_side and last.jid not in host.started else Holds.GONE

    def newer(self) -> dict[str, NewerWork]:
        plan, found = self.order.plan, dict[str, NewerWork]()
        for at, jid, other in self.world.aimed:
            if at > plan.asked_at and other is not self.deploy:
                work = NewerWork(jid, other.release == self.deploy.release)
                found |= {name: work for name in other.hosts if name not in found or not work.identical}
        return found

    def new_keys(self) -> list[str]:
        return [name for name, key in self.order.keys.items() if str(self.world.hosts[name].key) != key]

    def decide(self, new_jid: str) -> NextMove:
        world, plan = self.world, self.order.plan
        # A host that is up answers the probes that a worker has published. Silence takes a while to show.
        answered = [
            name
            for name, at in self._asked.items()
            if (world.time > at and not world.stalled and world.hosts[name].state == "up") or world.time > at + _WINDOW
        ]
        checks, unpublished = {}, []
        for name, jid in self.progress.check_jids.items():
            if found := world.verdicts.get((jid, name)):
                checks[name] = "" if found[0].passed else "The check failed."
            elif self._delivery(jid, name, 0) is Delivery.EXPIRED:
                unpublished.append(jid)
        gap = Gap.of_clock(plan.started, world.now) if world.now < plan.started else None
        seen = Situation(
            world.now,
            new_jid,
            {name: self._turn(name) for name in self.progress.tries},
            self._budgets,
            {name: Heard.SILENT if world.stalled else self.heard(name) for name in answered},
            {name: Holds.SILENT if world.stalled else self.holds(name, self.last_send(name)) for name in answered},
            checks,
            unpublished,
            self.newer(),
            self.new_keys(),
            gap or first_since(world.gaps, plan.started, plan.known_gaps),
            restarted=self.restarted,
            has_minion_side=self.has_minion_side,
        )
        decision = planner.decide(self.order, self.progress, seen)
        if not decision.facts:
            self._asked = {
                name: self._asked.get(name, world.time) for name in (*decision.ask_match, *decision.ask_holds)
            }
        return decision

    def record(self, fact: Fact) -> None:
        self.progress.add(fact)
        for name in fact.minions if fact.kind is not Kind.DEFERRED else ():
            self._asked.pop(name, None)

    def act_on(self, fact: Fact) -> None:
        if fact.kind in (*SENDS, Kind.CHECK_SENT):
            deploy = self.deploy if fact.kind in SENDS else None
            self.world.requests.append(Publication(fact.jid, fact.minions, deploy, self.world.time))
            self.world.serve()
