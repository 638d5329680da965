"""One seeded history: overlapping deploys and rollbacks, under faults of hosts, of the master and of its clock."""

import collections
import itertools
import random

from msgspec.structs import replace

from bench.sending.referee import Referee
from bench.sending.rollout import SimulatedRollout
from bench.sending.world import Deploy, Host, Publication, World
from saltext.reconcile.model.gaps import Gap, first_since
from saltext.reconcile.model.rollout import Kind, Order, Pace, Plan, Work, cut_into_waves
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.sending import rules
from saltext.reconcile.sending.resuming import plan_resume, stay_checked

_STEPS, _QUIET_STEPS = 16, 120
_RETRIES = ((), (), ("busy", "offline"), ("busy", "offline", "failed"), ("offline", "lost"))
_OUTCOMES = ("failed", "busy", "reboot", "lose")


class History:
    def __init__(self, seed: int, tally: collections.Counter[str]) -> None:
        """`tally` counts what happened, to show that the histories are not idle."""
        self._chance = chance = random.Random(seed)
        self._referee, self._tally = Referee(), tally
        self.world = self._referee.world = World([f"h{n}" for n in range(chance.randint(2, 5))], self._referee.on_start)
        self._jids = map(str, itertools.count())
        self._has_minion_side = chance.random() < 0.5
        self._rollouts: list[SimulatedRollout] = []
        # Each history has only some kinds of fault, so that a rare one is not always hidden by a common one.
        faults = (
            *[self._hit_host] * 3,
            self._change_host,
            self._hit_master,
            self._lose_records,
            self._jump,
            self._deploy,
        )
        self._faults = [fault for fault in faults if chance.random() < 0.55]
        self._deaths = 0.08 if self._hit_master in self._faults else 0

    def play(self) -> None:
        """Raises BrokenRuleError."""
        chance = self._chance
        for _ in range(chance.randint(0, 2)):
            self._hit_host()
        self._roll_out()
        for _ in range(_STEPS):
            if self._faults and chance.random() < 0.5:
                chance.choice(self._faults)()
            if chance.random() < 0.1:
                self._resume(chance.choice(self._rollouts))
            self._step(chance.choice((1, 1, 4, 12)))
        self._deaths = 0
        self._mend()
        self._settle()
        resumed = [self._resume(each) for each in list(self._rollouts)]
        self._settle()
        for rollout, was_resumed in zip(self._rollouts, resumed, strict=True):
            self._referee.check_progress(rollout, was_resumed)

    def _step(self, seconds: float) -> None:
        world = self.world
        for rollout in self._rollouts:
            while world.master_up and not rollout.progress.ended and (facts := rollout.decide(next(self._jids)).facts):
                for fact in facts:
                    if self._dies():
                        break
                    self._referee.on_fact(rollout, fact)
                    rollout.record(fact)
                    self._tally[fact.kind.value] += 1
                    if self._dies():
                        break
                    rollout.act_on(fact)
        world.serve()
        world.pass_time(seconds)
        if not world.master_up and self._chance.random() < 0.5:
            self._start_master()

    def _dies(self) -> bool:
        if self._deaths and self._chance.random() < self._deaths:
            self.world.kill_master()
        return not self.world.master_up

    def _settle(self) -> None:
        for _ in range(_QUIET_STEPS):
            is_idle = not any(host.working or host.queue for host in self.world.hosts.values())
            if all(each.progress.ended for each in self._rollouts) and is_idle and not self.world.is_tracking:
                return
            self._step(8)

    def _start_master(self) -> None:
        self.world.master_up = True
        for rollout in self._rollouts:
            rollout.lose_memory()
            rollout.restarted = True

    def _mend(self) -> None:
        if not self.world.master_up:
            self._start_master()
        self.world.stalled, self.world.recording = False, True
        for host in self.world.hosts.values():
            host.state, host.next_outcome, host.sick, host.pretends = "up", "ok", False, False

    def _host(self) -> Host:
        return self.world.hosts[self._chance.choice(list(self.world.hosts))]

    def _hit_host(self) -> None:
        host, what = self._host(), self._chance.choice(("down", "frozen", "up", "up", "sick", "pretends", *_OUTCOMES))
        if what == "down":
            self.world.take_down(host)
        elif what in ("frozen", "up"):
            host.state = what
        elif what in _OUTCOMES:
            host.next_outcome = what
        else:
            setattr(host, what, True)

    def _change_host(self) -> None:
        host = self._host()
        if self._chance.random() < 0.6:
            host.matches = not host.matches
        else:
            self.world.take_down(host)
            host.key, host.state = host.key + 1, "up"

    def _hit_master(self) -> None:
        if self._chance.random() < 0.4:
            self.world.kill_master()
        else:
            self.world.stalled = not self.world.stalled

    def _lose_records(self) -> None:
        self.world.recording = not self.world.recording

    def _jump(self) -> None:
        before = self.world.now
        self.world.offset += self._chance.choice((-3600, -30, -5, 30, 86_400))
        if self.world.now < before:
            self.world.gaps.append(Gap.of_clock(before, self.world.now))

    def _ask_for(self, hosts: list[str]) -> tuple[str, Deploy]:
        deploys, jid = self._referee.deploys, next(self._jids)
        deploys.append(Deploy(len(deploys), self._chance.randint(1, 3), frozenset(hosts)))
        self.world.pass_time(0.01)
        if self.world.recording:
            self.world.aimed.append((self.world.now, jid, deploys[-1]))
        else:
            self.world.lose_record()
        return jid, deploys[-1]

    def _deploy(self) -> None:
        """Somebody starts another release, or rolls one back."""
        if not self.world.master_up:
            return
        if self._chance.random() < 0.5 and self.world.recording:
            self._roll_out()
        else:
            hosts = [name for name in self.world.hosts if self._chance.random() < 0.6]
            jid, deploy = self._ask_for(hosts)
            self.world.publish(Publication(jid, tuple(hosts), deploy, self.world.time))

    def _roll_out(self) -> None:
        chance, world = self._chance, self.world
        by_id, sizes = chance.random() < 0.5, chance.choice(([5], [1, 5], [1, 1, 5], [2, 5]))
        hosts = [name for name, host in world.hosts.items() if by_id or host.matches]
        if not hosts:
            return
        pace = Pace(
            waves=tuple(map(str, sizes)) if len(sizes) > 1 else (),
            wave_wait=chance.choice((0, 0, 5)),
            check=chance.choice((None, "app.healthy")),
            retry=chance.choice(_RETRIES),
            attempts=2,
            retry_wait=2,
            catch_up=chance.choice((0, 40, 400)),
            budget=chance.choice(({}, {}, {"missing": 1})),
        )
        jid, deploy = self._ask_for(hosts)
        plan = Plan(pace, world.now, cut_into_waves(hosts, sizes), [], chance.choice((None, None, 1)))
        self._begin(len(self._rollouts), deploy, jid, Work("*", "state.apply", [], "glob" if by_id else "grain"), plan)

    def _begin(self, place: int, deploy: Deploy, jid: str, work: Work, plan: Plan, facts: tuple = ()) -> None:
        world, earlier = self.world, self._rollouts[place : place + 1]
        plan = replace(plan, known_gaps=[gap.at for gap in world.gaps])
        keys = {name: host.key for name, host in world.hosts.items()}
        order = Order(jid, work, plan, {name: str(key) for name, key in keys.items()})
        rollout = SimulatedRollout(world, deploy, order, self._has_minion_side, facts)
        rollout.first_keys = earlier[0].first_keys if earlier else keys
        rollout.first_wave = earlier[0].first_wave if earlier else plan.waves[0]
        self._rollouts[place : place + 1] = [rollout]

    def _resume(self, rollout: SimulatedRollout) -> bool:
        """Do as `reconcile.resume` does with no arguments. Returns False if that would be refused."""
        world, progress, plan = self.world, rollout.progress, rollout.order.plan
        if not (progress.ended and world.master_up and world.recording) or world.stalled or world.requests:
            return False
        hosts = [name for wave in progress.waves for name in wave]
        hosts += sorted(rollout.deploy.hosts.difference(hosts))
        lasts = {
            name: last
            for name in hosts
            if (last := rollout.last_send(name, published=True) or rollout.earlier_sends.get(name))
        }
        statuses, newer = {name: lasts[name].status if name in lasts else "busy" for name in hosts}, rollout.newer()
        objections = {}
        for name in hosts:
            known = lasts.get(name), rollout.holds(name, lasts.get(name)), rollout.heard(name), newer.get(name)
            where = {
                "new_key": world.hosts[name].key != rollout.first_keys[name],
                "by_id": rollout.order.work.tgt_type == "glob",
            }
            if statuses[name] not in PASSING:
                objections[name] = rules.before_going_on(*known, ("busy", "failed"), **where)
            elif plan.pace.check and name not in stay_checked(progress):
                objections[name] = rules.not_late(newer.get(name), None)
        objections = {name: each for name, each in objections.items() if each}
        is_refused = any(each.working or each.rule is rules.SendingRule.LATE for each in objections.values())
        if is_refused or rules.not_late(None, first_since(world.gaps, plan.started, plan.known_gaps)):
            return False
        remainder = plan_resume(progress, statuses, lasts, objections, (), world.now)
        again = replace(
            plan,
            started=world.now,
            waves=remainder.waves,
            sent_before=sorted(remainder.sent_before),
            earlier=[rollout.order.jid],
            first=plan.asked_at,
        )
        place = self._rollouts.index(rollout)
        self._begin(place, rollout.deploy, next(self._jids), rollout.order.work, again, tuple(remainder.facts))
        self._rollouts[place].earlier_sends = lasts
        self._tally[Kind.INHERITED.value] += 1
        return True
