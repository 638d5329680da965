"""A master and its minions, the files that they serve, and the ways to give them work."""

import contextlib
import glob
import os
import sys
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from lab import puppet
from lab.commands import Finished, Running
from lab.daemons import MASTER_ID, Config, Master, Minion
from lab.forks import can_fork, inherited_env
from lab.processes import Daemon, make_folder, remove_folder
from lab.waiting import PATIENCE


@dataclass
class Job:
    jid: str
    minions: list[str]
    # The data of each minion's return event.
    returns: dict[str, Any] = field(default_factory=dict)

    @property
    def only(self) -> Any:
        """The return event of a job that had one minion."""
        (event,) = self.returns.values()
        return event


class Lab:
    def __init__(
        self,
        *,
        engine: bool | Config = True,
        minions: Iterable[str] | Mapping[str, Config] = ("web1",),
        master: Config | None = None,
        minion: Config | None = None,
        venv: Path | str = sys.prefix,
    ) -> None:
        self.root = make_folder()
        self.venv = Path(venv).absolute()
        self.env = inherited_env()
        self.env["PATH"] = os.pathsep.join([str(self.root / "bin"), str(self.venv / "bin"), *os.get_exec_path()])
        self.env["HOME"] = str(self.root / "home")
        for name in ("bin", "home", "modules", "pillar", "runners", "salt"):
            (self.root / name).mkdir()
        for name, script in puppet.wrappers(self.root / "puppet").items():
            self.write_tool(name, script)

        self.roots = {
            "file_roots": {"base": [str(self.root / "salt")]},
            "pillar_roots": {"base": [str(self.root / "pillar")]},
        }
        config = {**self.roots, "runner_dirs": [str(self.root / "runners")]}
        engines = {} if engine is False else {"engines": [{"reconcile": {} if engine is True else dict(engine)}]}
        self.master = Master(self.root / "master", self.venv, self.env, {**config, **engines, **(master or {})})
        self.env["SALT_CONFIG_DIR"] = str(self.master.conf_dir)
        self.events = self.master.events
        self.minions: dict[str, Minion] = {}
        self.cleanup = contextlib.ExitStack()
        self._minion_config = {"module_dirs": [str(self.root / "modules")], **(minion or {})}
        self._commands: list[Running] = []
        self._pillars: dict[str, str] = {}
        self.write("pillar/top.sls", {"base": {}})
        for name in minions:
            self.add_minion(name, minions[name] if isinstance(minions, Mapping) else None, start=False)

    # Daemons

    def start(self) -> "Lab":
        """Start whatever is not running, and wait until it serves."""
        if fresh_master := not self.master.running:
            self.master.start()
        waiting = [each for each in self.minions.values() if fresh_master or each.frozen or not each.running]
        for minion in waiting:
            if minion.running:
                minion.thaw()
            else:
                minion.launch()
        for minion in waiting:
            minion.wait_ready()
        return self

    def close(self) -> None:
        """Kill every process of the lab, and remove its folder."""
        self.cleanup.close()
        for command in self._commands:
            command.kill()
        for daemon in (*self.minions.values(), self.master):
            daemon.kill()
        remove_folder(self.root)

    def __enter__(self) -> "Lab":
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_minion(self, name: str, config: Config | None = None, *, start: bool = True) -> Minion:
        """A minion whose key is accepted."""
        folder = self.root / f"minion{len(self.minions) + 1}"
        minion = self.minions[name] = Minion(name, folder, self.master, {**self._minion_config, **(config or {})})
        self.master.accept(name)
        if start:
            minion.start()
        return minion

    def restart_master(self) -> None:
        """Returns once the minions that are up answer the new master."""
        self.master.restart()
        for minion in self.answering():
            minion.wait_ready()

    def spawn(self, name: str, *argv: object) -> Daemon:
        """Launch any other daemon. It ends with the lab."""
        daemon = Daemon(argv, self.root / f"{name}.log", self.env)
        self.cleanup.callback(daemon.kill)
        daemon.launch()
        return daemon

    def answering(self) -> list[Minion]:
        """The minions that are up and not frozen."""
        return [each for each in self.minions.values() if self.master.running and each.running and not each.frozen]

    # Files

    def write(self, path: str | Path, content: Any, mode: int = 0o644) -> Path:
        """Put a file under `root`, in one step. Text is dedented, bytes stay as they are, and data becomes YAML."""
        if not isinstance(content, bytes):
            text = textwrap.dedent(content) if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
            content = text.encode()
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / f".{target.name}.draft"
        draft.write_bytes(content)
        draft.chmod(mode)
        if target.suffix == ".py" and target.exists():
            # Python would take the old bytecode for a file of the same size that was written in the same second.
            os.utime(draft, (max(target.stat().st_mtime + 1, draft.stat().st_mtime),) * 2)
        return draft.replace(target)

    def write_sls(self, name: str, content: Any) -> str:
        """Gives back the name, to apply or to orchestrate."""
        self.write(f"salt/{name.replace('.', '/')}.sls", content)
        return name

    def write_module(self, name: str, source: str) -> None:
        """An execution module, which every minion has on return."""
        self.write(f"modules/{name}.py", source)
        if names := [each.id for each in self.answering()]:
            self.job(names, "sys.reload_modules")

    def write_runner(self, name: str, source: str) -> None:
        self.write(f"runners/{name}.py", source)

    def write_tool(self, name: str, script: str) -> Path:
        """A program that comes first on the lab's PATH. Without a `#!` line it is a shell script."""
        script = textwrap.dedent(script).lstrip()
        return self.write(f"bin/{name}", script if script.startswith("#!") else f"#!/bin/sh\n{script}\n", 0o755)

    def set_pillar(self, content: Any, minion: str | None = None) -> Path:
        """Replace the pillar of the master itself, or of the minions that a glob picks. Refreshes nothing."""
        name = self._pillars.setdefault(minion or MASTER_ID, f"pillar{len(self._pillars) + 1}")
        path = self.write(f"pillar/{name}.sls", content)
        self.write("pillar/top.sls", {"base": {target: [sls] for target, sls in self._pillars.items()}})
        return path

    def set_policies(self, reconcile: Any, minion: str | None = None, *, refresh: bool = True) -> None:
        """Make this the `reconcile` pillar (data or YAML), and if the master runs, put it in force."""
        data = yaml.safe_load(textwrap.dedent(reconcile)) if isinstance(reconcile, str) else reconcile
        self.set_pillar({"reconcile": data}, minion)
        if refresh and self.master.running:
            self._put_in_force(minions_too=minion is not None)

    def clear_pillars(self) -> None:
        """Undo every set_pillar and set_policies."""
        if targets := set(self._pillars):
            self._pillars.clear()
            self.write("pillar/top.sls", {"base": {}})
            self._put_in_force(minions_too=targets != {MASTER_ID})

    def _put_in_force(self, *, minions_too: bool) -> None:
        if minions_too and (names := [each.id for each in self.answering()]):
            self.job(names, "saltutil.refresh_pillar", kwarg={"wait": True})
        if "reconcile" in str(self.master.config.get("engines")) and (refreshed := self.refresh()).code:
            raise RuntimeError(f"The policies were not put in force: {refreshed}")

    # Commands

    def begin(
        self, program: str | Path, *args: object, env: Config | None = None, stdin: str = "", fresh: bool = False
    ) -> Running:
        """Start a command in the lab's environment. With `fresh`, or LAB_FRESH=1, Salt's get a new interpreter."""
        own = self.venv / "bin" / program
        argv = [str(own if own.exists() else program), *map(str, args)]
        whole_env = {**self.env, **(env or {})}
        forked = not fresh and can_fork(argv[0], whole_env)
        command = Running(argv, whole_env, self.root, stdin=stdin, fork_from=self.venv if forked else None)
        self._commands = [*(each for each in self._commands if not each.done), command]
        return command

    def run(self, program: str | Path, *args: object, timeout: float = PATIENCE, **how: Any) -> Finished:
        return self.begin(program, *args, **how).finish(timeout)

    def run_json(self, program: str, *args: object, **how: Any) -> Finished:
        """Run one of Salt's commands with `--out=json`, unless the arguments choose an outputter."""
        chosen = any(str(arg).partition("=")[0] in ("--out", "--output") for arg in args)
        return self.run(program, *([] if chosen else ["--out=json"]), *args, **how)

    def salt(self, *args: object, **how: Any) -> Finished:
        return self.run_json("salt", *args, **how)

    def salt_run(self, *args: object, **how: Any) -> Finished:
        return self.run_json("salt-run", *args, **how)

    def salt_cp(self, *args: object, **how: Any) -> Finished:
        return self.run_json("salt-cp", *args, **how)

    def salt_key(self, *args: object, **how: Any) -> Finished:
        return self.run_json("salt-key", *args, **how)

    def salt_ssh(self, *args: object, **how: Any) -> Finished:
        return self.run_json("salt-ssh", *args, **how)

    def salt_call(self, *args: object, minion: str | None = None, **how: Any) -> Finished:
        """`salt-call` with the config of that minion, or of the first."""
        conf_dir = self.minions[minion or next(iter(self.minions))].conf_dir
        return self.run_json("salt-call", "-c", conf_dir, *args, **how)

    def refresh(self) -> Finished:
        return self.salt_run("reconcile.refresh")

    def lookup(self, jid: str, *args: object) -> Any:
        """The document that `salt-run reconcile.lookup_jid` prints."""
        return self.salt_run("reconcile.lookup_jid", jid, *args).json

    # Jobs

    def publish(self, tgt: str | list[str], fun: str, *args: Any, **options: Any) -> Job:
        """Publish a job, and don't wait. The options are those of LocalClient.run_job."""
        options.setdefault("tgt_type", "glob" if isinstance(tgt, str) else "list")
        published = self.master.client.call("publish", tgt, fun, list(args), **options)
        if not published:
            raise RuntimeError(f"{fun} was not published. Does {tgt!r} match an accepted minion?")
        return Job(published["jid"], sorted(published["minions"]))

    def job(self, tgt: str | list[str], fun: str, *args: Any, **options: Any) -> Job:
        """Publish a job, and wait for the return event of every minion that it matched."""
        since = self.events.mark()
        job = self.publish(tgt, fun, *args, **options)
        job.returns = {name: self.wait_return(job.jid, name, since=since) for name in job.minions}
        return job

    def run_scheduled(self, minion: str, name: str, fun: str, *args: Any) -> None:
        """Have the minion's own scheduler start a job once, now."""
        entry = {"function": fun, "job_args": list(args), "days": 1, "run_on_start": False, "persist": False}
        self.job(minion, "schedule.add", name, kwarg=entry)
        self.job(minion, "schedule.run_job", name)

    def wait_return(self, jid: str, minion: str, *, since: int = 0, timeout: float = PATIENCE) -> Any:
        """The data of that return event."""
        return self.events.wait(glob.escape(f"salt/job/{jid}/ret/{minion}"), since=since, timeout=timeout).data

    def fire(self, tag: str, data: Config | None = None) -> None:
        """Put an event on the master's bus."""
        self.master.client.call("fire", tag, dict(data or {}))
