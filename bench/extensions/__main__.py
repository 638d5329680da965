"""`python -m bench.extensions`. docs/swallowed-errors.md says what it needs installed."""

import collections
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from bench.extensions import servers
from lab import Lab
from saltext.reconcile.judge.marks import unmarked

_SECONDS = 900


class LabelledCall(NamedTuple):
    group: str
    label: str
    fun: str
    args: list[Any]
    keywords: dict[str, Any]


class Passed(NamedTuple):
    by_salt: bool
    by_us: bool
    said: str


def read_calls(lab: Lab, form: str, *, down: bool) -> Iterator[LabelledCall]:
    text = Path(__file__).with_name("calls.yaml").read_text()
    text = text.replace("FORM", form).replace("SOCKET", f"{lab.root}/haproxy.sock")
    for group, modules in yaml.safe_load(text).items():
        for module, labelled in modules.items():
            for label in ("bad_when_down",) if down else ("good", "bad"):
                for name, *args in labelled.get(label, ()):
                    keywords = args.pop() if args and isinstance(args[-1], dict) else {}
                    yield LabelledCall(group, label.partition("_")[0], f"{module}.{name}", args, keywords)


def as_jobs(lab: Lab, calls: list[LabelledCall]) -> Iterator[Passed]:
    for call in calls:
        event = lab.job("web1", call.fun, *call.args, kwarg=call.keywords).only
        yield _of_event(event)


def _of_event(event: dict[str, Any]) -> Passed:
    ours = event.get("reconcile", {})
    said = f"{event['return']!r:.150} {ours.get('reason', ''):.200}"
    return Passed(ours.get("raw_retcode", event["retcode"]) == 0, event["retcode"] == 0, said)


def in_module_run(lab: Lab, calls: list[LabelledCall]) -> Iterator[Passed]:
    states = {
        f"call-{at}": {"module.run": [{call.fun: [*call.args, call.keywords]}, {"order": at + 1}]}
        for at, call in enumerate(calls)
    }
    job = lab.publish("web1", "state.apply", lab.write_sls("calls", states))
    for state in _in_order(lab.wait_return(job.jid, "web1", timeout=_SECONDS)["return"]):
        yield Passed(bool(unmarked(state)["result"]), bool(state["result"]), f"{state['comment']!r:.350}")


def as_steps(lab: Lab, calls: list[LabelledCall]) -> Iterator[Passed]:
    """Stock Salt fails a step whose job has a retcode, or returned False."""
    steps = {}
    for at, call in enumerate(calls):
        given = {"name": call.fun, "tgt": "web1", "arg": call.args, "kwarg": call.keywords, "order": at + 1}
        steps[f"call-{at}"] = {"salt.function": [{key: value} for key, value in given.items()]}
    mark = lab.events.mark()
    (run,) = lab.salt_run("state.orchestrate", lab.write_sls("steps", steps), timeout=_SECONDS).json["data"].values()
    returns = [each.data for each in lab.events.matching("salt/job/*/ret/web1", since=mark)]
    returns = [each for each in returns if each["fun"] != "saltutil.find_job"]
    for step, event in zip(_in_order(run), returns, strict=True):
        job = _of_event(event)
        yield Passed(job.by_salt and event["return"] is not False, bool(step["result"]), job.said)


def _in_order(run: dict[str, Any]) -> list[Any]:
    return sorted(run.values(), key=lambda state: state["__run_num__"])


FORMS: dict[str, Callable[[Lab, list[LabelledCall]], Iterator[Passed]]] = {
    "job": as_jobs,
    "module_run": in_module_run,
    "step": as_steps,
    "job_with_contracts": as_jobs,
}


def run_forms(lab: Lab, counts: dict[tuple[str, str], collections.Counter[str]], *, down: bool) -> None:
    for form, run in FORMS.items():
        calls = list(read_calls(lab, form, down=down))
        # A site's line outranks ours, and this one leaves the function to swallowed-error.
        lines = {call.fun: {"judged_by": "swallowed-error"} for call in calls}
        lab.set_policies({} if form == "job_with_contracts" else {"contracts": lines})
        for call, passed in zip(calls, run(lab, calls), strict=True):
            count = counts.setdefault((call.group, form), collections.Counter())
            count.update([call.label, *[f"{call.label} passed by Salt"] * passed.by_salt])
            if passed.by_salt and not passed.by_us:
                count[f"{call.label} turned red"] += 1
            if passed.by_us != (call.label == "good") and (passed.by_salt or form == "job"):
                print(f"Wrong, {call.label} as {form}: {call.fun} {call.args} gave {passed.said}", flush=True)


def main() -> None:
    counts: dict[tuple[str, str], collections.Counter[str]] = {}
    with Lab(engine={"minion_side": "*"}, minions={"web1": servers.MINION}) as lab:
        daemons = servers.start(lab)
        lab.job("web1", "saltutil.sync_all")
        run_forms(lab, counts, down=False)
        for daemon in daemons:
            daemon.stop()
        run_forms(lab, counts, down=True)
    print("\n| Set | Form | Bad calls | Stock Salt passes | Caught | Good calls | Stock Salt passes | Turned red |")
    print("|---" * 8 + "|")
    for names, count in sorted(counts.items()):
        figures = (count[label + end] for label in ("bad", "good") for end in ("", " passed by Salt", " turned red"))
        print(f"| {' | '.join(map(str, (*names, *figures)))} |")


if __name__ == "__main__":
    main()
