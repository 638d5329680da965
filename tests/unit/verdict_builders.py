"""Returns shaped as Salt sends them, and rulebooks to judge them with."""

from dataclasses import replace

from saltext.reconcile.declarations.outline import Place
from saltext.reconcile.declarations.sls_file import Argument
from saltext.reconcile.declarations.tree import plain_tree
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.model.returns import Return
from saltext.reconcile.policy import language
from saltext.reconcile.policy.rulebook import Policies, Rulebook

TODAY = "2027-01-01"
# The states of a return are all that is declared, and have no options or requisites.
RUN_CONTEXT = RunContext(TODAY, plain_tree)
ONCHANGES_SKIPPED = "State was not run because none of the onchanges reqs changed"
TRACEBACK = (
    "Traceback (most recent call last):\n"
    '  File "/salt/minion.py", line 10, in run\n    go()\n'
    '  File "/srv/site.py", line 7, in go\n    hosts[name]\n'
    "KeyError: 'web9'\n"
)


def with_option(name, value="on"):
    """A context in which every state has this option."""

    def read_tree(job):
        tree = plain_tree(job)
        for file in tree.files:
            option = Argument(str(name), Place("site.sls", 1), True, True, value)
            file.states = [replace(each, arguments=(option,)) for each in file.states]
        return tree

    return RunContext(TODAY, read_tree)


def book(own=None, **pillar):
    """The rules of a master with this pillar, for a minion whose own pillar is `own`."""
    return Rulebook(Policies(language.validate(pillar)), own and language.validate(own))


def policy(match=None, when=None, outcome="warning", **more):
    return {
        "match": match or {"fun": "*"},
        "when": when or {"retcode": 3},
        "outcome": outcome,
        "reason": "Why.",
        **more,
    }


def only(*args, **more):
    """A book whose one policy is named p."""
    return book(policies={"p": policy(*args, **more)})


def job(fun, value, retcode=0, args=(), **more):
    return Return("web1", fun, list(args), value, retcode, **{"success": retcode == 0, **more})


def command(line="/opt/report daily", retcode=3, stdout="no rows", stderr="", **keywords):
    value = {"pid": 7, "retcode": retcode, "stdout": stdout, "stderr": stderr}
    return job("cmd.run_all", value, retcode, [{"cmd": line, **keywords, "__kwarg__": True}])


def state(state_id, result=True, changes=None, comment="", function="file.managed", name=None, **more):
    module, _, verb = function.partition(".")
    body = {"result": result, "changes": changes or {}, "comment": comment, "__sls__": "site", "__id__": state_id}
    return f"{module}_|-{state_id}_|-{name or state_id}_|-{verb}", {**body, **more}


def command_state(state_id="report", retcode=3, stdout="no rows", name="/opt/report daily", **more):
    changes = {"pid": 7, "retcode": retcode, "stdout": stdout, "stderr": ""}
    fields = {"result": retcode == 0, "comment": f'Command "{name}" run', "function": "cmd.run", **more}
    return state(state_id, changes=changes, name=name, **fields)


def run(*states, args=(), fun="state.apply"):
    """A state run, in this order, with the retcode that Salt would give it."""
    value = {tag: {**body, "__run_num__": number} for number, (tag, body) in enumerate(states)}
    return job(fun, value, 2 if any(body["result"] is False for body in value.values()) else 0, args)


def verdict(ret, rules=None, run_context=RUN_CONTEXT):
    return judge(ret, rules or book(), run_context).verdict


def nested(depth, wrap=lambda inner: {"a": [inner]}):
    value = None
    for _ in range(depth):
        value = wrap(value)
    return value
