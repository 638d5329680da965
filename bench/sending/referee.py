"""Checks the five rules, and progress, against what really happened. It takes nothing from `sending/rules.py`."""

from collections import defaultdict

from bench.sending.rollout import SimulatedRollout
from bench.sending.world import Deploy, Host, Publication, World
from saltext.reconcile.model.rollout import Fact, Kind


class BrokenRuleError(AssertionError):
    def __init__(self, rule: str, what: str) -> None:
        super().__init__(f"{rule}: {what}")
        self.rule = rule


class Referee:
    def __init__(self) -> None:
        self.world: World
        # These are all the deploys that were ever asked for, whether or not the master has a record of them.
        self.deploys: list[Deploy] = []
        # This holds the rollout that sent each jid.
        self.senders: dict[str, SimulatedRollout] = {}
        # By a deploy's number and a host, these are the jids of the work that really started, and of all that was sent.
        self.starts: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._sent: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._checks: dict[tuple[int, str], list[str]] = defaultdict(list)

    def on_start(self, host: Host, publication: Publication) -> None:
        rollout = self.senders.get(publication.jid)
        if rollout is None:  # Somebody used the salt command.
            return
        if not any(each.sent and each.jid == publication.jid for each in rollout.progress.tries.get(host.name, ())):
            raise BrokenRuleError(
                "unsaid", f"{host.name} runs {publication.jid}, which its rollout says it was never sent"
            )
        starts, retry = self.starts[rollout.deploy.number, host.name], rollout.order.plan.pace.retry
        if starts:
            outcome, was_returned = self.world.outcomes[starts[-1], host.name]
            asked = {*retry, *["failed"] * bool(rollout.order.plan.earlier)}
            if not (outcome in asked if was_returned else "lost" in asked):
                raise BrokenRuleError("twice", f"{host.name} runs {publication.jid} after {starts[-1]} ({outcome})")
        starts.append(publication.jid)

    def on_fact(self, rollout: SimulatedRollout, fact: Fact) -> None:
        for name in fact.minions:
            if fact.kind is Kind.CHECK_SENT:
                self._checks[rollout.deploy.number, name].append(fact.jid)
            elif fact.kind in (Kind.SENT, Kind.CAUGHT_UP):
                self.senders[fact.jid] = rollout
                self._sent[rollout.deploy.number, name].append(fact.jid)
                self._check_send(rollout, name, fact.kind is Kind.CAUGHT_UP)

    def _check_send(self, rollout: SimulatedRollout, name: str, is_catch_up: bool) -> None:
        deploy, pace, waves = rollout.deploy, rollout.order.plan.pace, rollout.progress.waves
        if self._newer(deploy, name, identical_too=is_catch_up):
            raise BrokenRuleError("late", f"{name} is sent release {deploy.release} after newer work")
        if not self._is_the_host(rollout, name):
            raise BrokenRuleError("elsewhere", f"{name} has another key, or no longer matches")
        if not pace.halts:
            return
        before = [each for wave in waves[: next(n for n, wave in enumerate(waves) if name in wave)] for each in wave]
        bad = [each for each in before if not self._is_good(rollout, each)]
        if len(bad) > pace.budget.get("missing", 0) or (before and len(bad) == len(before)):
            raise BrokenRuleError("unchecked", f"{name} is sent the job though {bad} did not pass")
        reached = sum(bool(self.starts.get((deploy.number, each))) for each in deploy.hosts if each != name)
        if (
            len(waves) > 1
            and reached >= len(rollout.first_wave)
            and not any(self._is_good(rollout, m) for m in deploy.hosts)
        ):
            raise BrokenRuleError("unchecked", f"{name} is sent the job with no canary before it")

    def _newer(self, deploy: Deploy, name: str, *, identical_too: bool) -> bool:
        later = self.deploys[deploy.number + 1 :]
        return any(name in each.hosts and (identical_too or each.release != deploy.release) for each in later)

    def _is_the_host(self, rollout: SimulatedRollout, name: str) -> bool:
        host = self.world.hosts[name]
        return host.key == rollout.first_keys[name] and (host.matches or rollout.order.work.tgt_type == "glob")

    def _is_good(self, rollout: SimulatedRollout, name: str) -> bool:
        """Tell whether the work has really passed on this host, and then its check."""
        key = rollout.deploy.number, name
        jobs = [self.starts.get(key, []), *[self._checks.get(key, [])] * bool(rollout.order.plan.pace.check)]
        return all(any(self.world.outcomes.get((jid, name)) == ("ok", True) for jid in jids) for jids in jobs)

    def check_progress(self, rollout: SimulatedRollout, was_resumed: bool) -> None:
        """The faults have stopped, and what had ended was resumed. All that is safe must have been sent."""
        deploy, world = rollout.deploy, self.world
        if not rollout.progress.ended:
            raise BrokenRuleError("progress", f"the rollout {rollout.order.jid} never ends")
        if not was_resumed or world.gaps:
            return
        for name in deploy.hosts:
            key = deploy.number, name
            # A host that may have run the job, or that is no longer the same, rightly holds up the waves after it.
            sent = [jid for jid in self._sent.get(key, ()) if (jid, name) in world.published]
            started = sent and sent[-1] in world.hosts[name].started
            in_doubt = sent and not (world.outcomes[sent[-1], name][1] if started else rollout.has_minion_side)
            if in_doubt or self._newer(deploy, name, identical_too=False) or not self._is_the_host(rollout, name):
                return
        if left := [name for name in sorted(deploy.hosts) if not self._is_good(rollout, name)]:
            raise BrokenRuleError("progress", f"{left} never got the job, though that was safe")
