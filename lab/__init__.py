"""Real Salt daemons on loopback, in a throwaway folder and without root: for the tests, the demo and the benchmarks.

    with Lab(minions=["web1"]) as lab:
        lab.set_policies({"presets": ["puppet"]})
        job = lab.job("web1", "cmd.run_all", "exit 2")
        assert job.returns["web1"]["retcode"] == 2 and lab.lookup(job.jid)["status"] == "failed"

Lab(engine=True | False | {options}, minions=[ids] | {id: config}, master={config}, minion={config of all}, venv=)
    start(), close(), or `with`. root, master, minions[id], events, venv, env. add_minion(id, config, start=True).
    Files     write(path, text | data), write_sls(name, ...), write_module(name, source), write_runner(name, source),
              write_tool(name, script) (first on every PATH), set_pillar(data | text, minion=None).
    Policies  set_policies(reconcile, minion=None, refresh=True): the master's own pillar, or one minion's. refresh().
    Commands  salt(...), salt_run(...), salt_call(..., minion=), salt_cp(...), salt_key(...), salt_ssh(...),
              run(program, ...) give a Finished: code, stdout, stderr, json. All but run() add --out=json unless told
              another. They take timeout=, env=, stdin=, and fresh=True for a new interpreter instead of a fork.
              begin(program, ...) gives a Running: pid, signal(n), finish(). lookup(jid, "raw=True") gives the document.
              spawn(name, program, ...) gives a Daemon that ends with the lab.
    Jobs      Without a new process, so prefer them: publish(tgt, fun, *args, kwarg=, tgt_type=) gives a Job (jid,
              minions); job(...) also waits and fills job.returns[id], the return events (job.only if there is one);
              wait_return(jid, id). run_scheduled(id, name, fun, *args) has a minion's scheduler start one.
    master    start(), stop(), kill(), restart(), configure(**config), log(), worker_pids(), engine_pid(), accept(*ids),
              wait_engine(), config, conf_dir, cachedir, state_folder, ret_port. lab.restart_master() also waits
              for the minions.
    minion    start(), stop(), kill(), restart(), freeze(), thaw(), configure(**config), log(), wait_ready().
    events    mark(), wait(tag_glob, where=, since=mark) and matching(...) give Event(tag, data). fire: lab.fire().
wait_until(condition, what) gives the condition's first true value. free_port() reserves a port.

lab.api         SaltApi(lab), with Lab(master=api_config()): login(user), post(lowstate, user=), client_env(user).
lab.proxy       Proxy(api): stands before a SaltApi, and loses the requests or answers that a test picks.
lab.fake        FakeMinion(lab, id): send(loads) sends any `_return` loads, under any ids.
                Take the jid from its new_job(fun, names=ids), or for a scheduled job's return from new_jid().
lab.masterless  Masterless(lab, config): call(...). The lab need not be started.
lab.postgres    `with Postgres() as server`: url, new_database(), start(), stop(), kill(), restart().
lab.ssh         Sshd(lab): the roster names it `box`, for lab.salt_ssh("box", ...).
lab.puppet      In every lab, `puppet` and `facter` are the real ones, confined to a network with only loopback.

Fixtures (tests/conftest.py), each started on first use:
    lab, stock          shared by the session, with minions web1 and web2; `stock` has no engine. Pillars and policies
                        are emptied, and stopped daemons started, before a test that follows one that changed them.
    make_lab, make_module_lab   Lab's arguments -> a started lab that ends with the test, or with the module.
    postgres            a server shared by the session; take a new_database().
    @pytest.mark.needs("puppet") skips without the program, and fails when CI=true. @pytest.mark.once: any Salt will do.
"""

from lab.commands import Finished, Running
from lab.events import Event
from lab.fleet import Job, Lab
from lab.ports import free_port
from lab.programs import MissingProgram, find_program
from lab.waiting import wait_until

__all__ = ["Event", "Finished", "Job", "Lab", "MissingProgram", "Running", "find_program", "free_port", "wait_until"]
