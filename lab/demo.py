"""`make demo`: the same real jobs on two throwaway masters, one as Salt comes and one with the engine on."""

import contextlib
import shlex
import signal
import sys
import textwrap
from typing import NamedTuple

from lab.fleet import Lab

POLICIES = """\
presets: [puppet]
policies:
  config-drift:
    match: {command: 'diff *'}
    when: {retcode: 1}
    outcome: drift
    reason: diff exits 1 when the files differ, and 2 when it is in trouble.
"""

STAND_IN = """
echo "(This is a stand-in script that exits as Puppet would. It is not Puppet.)"
case "$*" in
    *broken.pp*) echo "Error: /Stage[main]/Main/Package[nginx]/ensure: change failed" >&2; exit 6 ;;
    *) echo "Notice: /Stage[main]/Main/File[/etc/motd]/content: content changed"; exit 2 ;;
esac
"""

ROLLOUT = {"restart the pool": {"salt.function": [{"name": "cmd.run"}, {"tgt": "web*"}, {"arg": ["echo restarted"]}]}}

DEPLOY = """
compare:
  cmd.run:
    - name: diff wanted.conf actual.conf
    - cwd: {home}
publish:
  test.succeed_with_changes:
    - require: [compare]
"""

SITE = """
motd: test.succeed_without_changes
nginx:
  test.configurable_test_state:
    - result: False
    - changes: False
    - comment: "E: Unable to locate package nginx"
"""


class Example(NamedTuple):
    title: str
    command: str
    worked: bool


EXAMPLES = (
    Example(
        "Puppet (a stand-in script) changes a file, and so exits 2",
        "salt web1 cmd.run_all 'puppet apply --detailed-exitcodes site.pp'",
        worked=True,
    ),
    Example(
        "The stand-in fails a resource, and exits 6",
        "salt web1 cmd.run_all 'puppet apply --detailed-exitcodes broken.pp'",
        worked=False,
    ),
    Example(
        "diff finds a difference, and exits 1", "salt web1 cmd.run_all 'diff wanted.conf actual.conf'", worked=True
    ),
    Example(
        "A state requires that diff. With the minion side, which Salt has synced, it still runs",
        "salt web1 state.apply deploy",
        worked=True,
    ),
    Example("A command is killed by its timeout", "salt web1 cmd.run 'sleep 30' timeout=1", worked=False),
    Example("An orchestration runs while web2 is offline", "salt-run state.orchestrate rollout", worked=False),
)


def furnish(lab: Lab) -> None:
    lab.master.accept("web2")
    lab.write_tool("puppet", STAND_IN)
    lab.write_sls("rollout", ROLLOUT)
    lab.write_sls("deploy", DEPLOY.format(home=lab.root / "home"))
    lab.write_sls("site", SITE)
    lab.write_sls("top", {"base": {"*": ["site"]}})
    lab.write("home/wanted.conf", "workers = 8\n")
    lab.write("home/actual.conf", "workers = 4\n")
    lab.set_policies(POLICIES)


def show(example: Example, stock: Lab, reconciled: Lab) -> bool:
    """Show one job on both masters. Says whether the reconciled exit code was the right one."""
    heading(example.title)
    print(f"$ {example.command}")
    argv = shlex.split(example.command)
    if argv[2].startswith("cmd."):
        argv.append("cwd={home}")
    since = reconciled.events.mark()
    commands = [lab.begin(*(arg.format(home=lab.root / "home") for arg in argv)) for lab in (stock, reconciled)]
    codes = [command.finish().code for command in commands]
    for name, code in zip(("stock Salt", "reconciled"), codes, strict=True):
        remark = "right" if (code == 0) == example.worked else "WRONG"
        print(f"    {name}: exit {code}, {'red' if code else 'green'} ({remark})")

    tag = "salt/job/*/new" if argv[0] == "salt" else "salt/run/*/new"
    function = argv[2] if argv[0] == "salt" else f"runner.{argv[1]}"
    jid = reconciled.events.wait(tag, lambda data: data["fun"] == function, since=since).data["jid"]
    print(f"\n$ salt-run reconcile.lookup_jid {jid}")
    looked_up = print_runner(reconciled, "reconcile.lookup_jid", jid)
    return (codes[1] == 0) == example.worked == (looked_up == 0)


def show_fleet(lab: Lab) -> None:
    heading("The next morning: a highstate has failed on web1, and web2 has never run one")
    lab.job("web1", "state.apply")
    for function in ("reconcile.fleet", "reconcile.problems"):
        print(f"\n$ salt-run {function}")
        print_runner(lab, function)


def print_runner(lab: Lab, *args: str) -> int:
    done = lab.run("salt-run", *args, *["--force-color"] * sys.stdout.isatty())
    print(textwrap.indent((done.stdout or done.stderr).rstrip(), "    "))
    return done.code


def heading(text: str) -> None:
    print(f"\n{text}\n{'=' * len(text)}")


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting two throwaway masters on 127.0.0.1, each with a minion. Only one has the engine:")
    print("\nengines:\n  - reconcile:\n      minion_side: '*'")
    try:
        with contextlib.ExitStack() as stack:
            labs = []
            for engine in (False, {"minion_side": "*"}):
                lab = Lab(engine=engine, master={"timeout": 3, "gather_job_timeout": 3})
                stack.callback(lab.close)
                furnish(lab)
                labs.append(lab.start())
                lab.job("web1", "saltutil.sync_all")
            heading("The pillar of the master with the engine")
            print("reconcile:\n" + textwrap.indent(POLICIES, "  "), end="")
            wrong = [example.title for example in EXAMPLES if not show(example, *labs)]
            show_fleet(labs[1])
    except KeyboardInterrupt:
        print("\nInterrupted. The daemons are stopped, and their files removed.")
        return 130
    print("\nThe daemons are stopped, and their files removed.")
    for title in wrong:
        print(f"The engine got this wrong: {title}.", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
