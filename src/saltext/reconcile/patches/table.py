"""Every function of Salt's that we patch, by the feature that needs it. The manual's table is made from this one."""

from typing import Literal, NamedTuple


class Patch(NamedTuple):
    # Salt's function, as `module:Class.function`.
    target: str
    # Our function that replaces it, as `module.function` within this package.
    wrapper: str
    # All of the target's parameters. The function is patched only if it has exactly these.
    signature: str
    purpose: str


class Feature(NamedTuple):
    """Patches that are installed together, or not at all."""

    name: str
    # `daemon` is the master daemon. `master` is any process with the master's config, and `command` is such a process
    # other than the daemon, unless `cli` is off or the mode is audit.
    where: Literal["daemon", "master", "command"]
    # A process other than the master daemon gets the feature only once it has imported this module of Salt's.
    after: str
    # What the user gets if the feature is not installed.
    otherwise: str
    patches: tuple[Patch, ...]
    # The name of a feature that this one can't work without.
    needs: str | None = None
    # The feature is left off, which is no fault, before this release of Salt.
    since: tuple[int, int] = (3006, 0)
    # For a feature that relies on more than signatures: the last release of each series whose source we have read.
    until: tuple[tuple[int, int], ...] = ()
    # The setting that the feature is left off without: Salt's `metrics:enabled`, or our `speed_ups` in enforce mode.
    switch: Literal["metrics", "speed_ups"] | None = None


_STORE_JOB = "salt.utils.job:store_job", "opts load event mminion"
_SCHEDULED = "salt.utils.schedule:Schedule.handle_func", "self multiprocessing_enabled func data jid"
_STATE_CALL = "salt.state:State.call", "self low chunks running retries"
_BATCH = Patch("salt.cli.batch:Batch.run", "batches.run", "self", "learns whom batch mode skipped, and stops it")
_LOAD_STATES = Patch(
    "salt.state:State._load_states", "states.load_states", "self", "reaches each state's result before requisites do"
)
_LOGGED = Patch("logging:Logger.isEnabledFor", "runners.is_enabled_for", "self level", "sees each error that is logged")
# A runner that needs this feature installs it, since Salt imports its Git code only inside the runner.
GIT_FETCHES = Feature(
    "git fetches",
    "master",
    "salt.utils.gitfs",
    "`fileserver.update` passes though a remote was not fetched.",
    (Patch("salt.utils.gitfs:GitProvider.fetch", "gitfs.fetch", "self", "tells a runner that a fetch failed"),),
    needs="runners",
)

PROGRESS = Feature(
    "resume",
    "master",
    "salt.state",
    "Orchestrations can't be resumed.",
    (
        Patch(
            _STATE_CALL[0],
            "states.call",
            _STATE_CALL[1],
            "notes how far an orchestration got, and answers for the steps that a resume reuses",
        ),
    ),
    needs="steps",
)

SPEED_UPS = Feature(
    "speed-ups",
    "master",
    "salt.client.mixins",
    "The master takes more CPU, and every result stays the same.",
    (
        Patch(
            _STORE_JOB[0],
            "speed_ups.job_cache.store_job",
            _STORE_JOB[1],
            "spares the local job cache two chores that it repeats for each return",
        ),
        Patch(
            "salt.utils.event:SaltEvent.connect_pull",
            "speed_ups.event_socket.connect_pull",
            "self timeout",
            "writes events to the bus without a thread for each",
        ),
        Patch(
            "salt.utils.event:NamespacedEvent.fire_event",
            "speed_ups.large_events.fire_event",
            "self data tag",
            "skips the trimming of our runners' large answers, where Salt would trim nothing",
        ),
        Patch("salt.utils.json:dumps", "speed_ups.large_events.dumps", "obj **kwargs", "indents those answers faster"),
    ),
    until=((3006, 30), (3007, 17), (3008, 7)),
    switch="speed_ups",
)

FEATURES = (
    Feature(
        "jobs",
        "daemon",
        "salt.master",
        "Minions' returns are neither corrected nor recorded.",
        (
            Patch(_STORE_JOB[0], "daemon.returns.store_job", _STORE_JOB[1], "judges a return before anyone sees it"),
            Patch(
                "salt.master:ClearFuncs._prep_pub",
                "daemon.publications.prep_pub",
                "self minions jid clear_load extra missing",
                "records a job and its targets",
            ),
            Patch(
                "salt.master:AESFuncs.run_func",
                "daemon.requests.run_func",
                "self func load",
                "reads minions' pillars and events and the returns that `publish` collects, and "
                "serves the minion side and answers it",
            ),
        ),
    ),
    Feature(
        "workers",
        "daemon",
        "salt.master",
        "Only `api_users` may start jobs through our runners, from a reactor too.",
        (
            Patch(
                "salt.master:MWorker.run",
                "daemon.workers.run",
                "self",
                "marks the processes that serve remote callers, checks their patches, and notices a worker that died",
            ),
        ),
    ),
    Feature(
        "Salt's metrics",
        "daemon",
        "salt.master",
        "`salt.jobs.completed` counts Salt's results, and both it and `salt.jobs.published` count our probes.",
        (
            Patch(
                "salt.utils.metrics:counter",
                "daemon.salt_metrics.counter",
                "name description unit",
                "counts a return once it is judged, and counts no probe",
            ),
        ),
        needs="jobs",
        since=(3008, 0),
        switch="metrics",
    ),
    Feature(
        "runners",
        "master",
        "salt.client.mixins",
        "Runners, wheel calls and orchestrations keep Salt's result.",
        (
            Patch(
                "salt.client.mixins:SyncClientMixin.low",
                "runners.low",
                "self fun low print_event full_return",
                "marks where a runner starts and ends",
            ),
            Patch(
                "salt.utils.event:NamespacedEvent.fire_event",
                "runners.fire_event",
                "self data tag",
                "learns the runner's jid, and corrects its return before it is fired",
            ),
            Patch(
                _STORE_JOB[0],
                "runners.store_job",
                _STORE_JOB[1],
                "corrects a runner's return before it is cached, and caches no poll of `salt-reconcile`",
            ),
        ),
    ),
    Feature(
        "API users",
        "daemon",
        "salt.client",
        "The jobs that a runner publishes for a user of salt-api are recorded as the master's own.",
        (
            Patch(
                "salt.client:LocalClient._prep_pub",
                "daemon.publications.name_user",
                "self tgt fun arg tgt_type ret jid timeout **kwargs",
                "names the user for whom a runner publishes",
            ),
        ),
        needs="runners",
    ),
    Feature(
        "master schedule",
        "daemon",
        "salt.utils.schedule",
        "Runners in the master's schedule keep Salt's result.",
        (
            Patch(_SCHEDULED[0], "runners.scheduled", _SCHEDULED[1], "marks where a scheduled runner starts and ends"),
            Patch(
                "salt.utils.event:SaltEvent.fire_event",
                "runners.schedule_return",
                "self data tag timeout",
                "corrects a scheduled runner's return before it is fired",
            ),
        ),
        needs="runners",
    ),
    Feature(
        "steps",
        "master",
        "salt.state",
        "An orchestration's requisites act on Salt's result of each step.",
        (
            _LOAD_STATES,
            Patch(
                "salt.client:LocalClient.run_job",
                "clients.run_job",
                "self tgt fun arg tgt_type ret timeout jid kwarg listen **kwargs",
                "shows a step the jobs that it publishes",
            ),
            Patch(
                "salt.client:LocalClient.get_returns_no_block",
                "clients.get_returns",
                "self tag match_type",
                "shows a step its minions' returns",
            ),
            _BATCH,
        ),
        needs="runners",
    ),
    PROGRESS,
    Feature(
        "subsets",
        "master",
        "salt.client",
        "A job passes though fewer minions ran it than `subset` asked for.",
        (
            Patch(
                "salt.client:LocalClient.cmd_subset",
                "partial_sends.cmd_subset",
                "self tgt fun arg tgt_type ret kwarg subset cli progress full_return **kwargs",
                "names the silent minions that a subset is short of",
            ),
        ),
    ),
    Feature(
        "async batches",
        "master",
        "salt.cli.salt",
        "The job of `salt --async -b` is settled after its first batch.",
        (
            Patch(
                "salt.cli.salt:SaltCMD._run_batch_async",
                "partial_sends.run_batch_async",
                "self eauth",
                "names the minions of the later batches in the first one",
            ),
            Patch("salt.cli.batch:Batch.gather_minions", "partial_sends.gather_minions", "self", "learns who they are"),
        ),
        since=(3008, 0),
    ),
    GIT_FETCHES,
    Feature(
        "logged errors",
        "master",
        "salt.client.mixins",
        "A runner passes that logs an error and returns nothing.",
        (_LOGGED,),
        needs="runners",
    ),
    Feature(
        "external pillars",
        "master",
        "salt.pillar",
        "A state run passes though an external pillar failed for it.",
        (
            Patch(
                "salt.pillar:Pillar.ext_pillar",
                "ext_pillars.all_sources",
                "self pillar errors",
                "notes which external pillars failed for a minion",
            ),
            Patch(
                "salt.pillar:Pillar._external_pillar_data",
                "ext_pillars.one_source",
                "self pillar val key",
                "sees one of them raise or log an error",
            ),
            _LOGGED,
        ),
    ),
    SPEED_UPS,
    Feature(
        "gate",
        "master",
        "salt.state",
        "Our states take `function` and `retry_on`, but not `fun` or a rollout's `retry`.",
        (
            Patch(
                "salt.state:State.compile_high_data",
                "states.compile_high_data",
                "self high orchestration_jid",
                "keeps our states' `fun` and `retry`, which Salt would take for its own",
            ),
        ),
    ),
    Feature(
        "salt-ssh",
        "master",
        "salt.client.ssh",
        "salt-ssh keeps Salt's results.",
        (
            Patch("salt.client.ssh:SSH.handle_ssh", "cli.ssh.handle_ssh", "self mine", "judges each host's answer"),
            Patch(
                "salt.client.ssh:SSH.cache_job", "cli.ssh.cache_job", "self jid id_ ret fun", "records it under the jid"
            ),
            Patch("salt.client.ssh:Single.run_wfunc", "cli.ssh.run_wfunc", "self", "marks which host a process serves"),
            Patch(
                "salt.pillar:Pillar.compile_pillar", "cli.ssh.compile_pillar", "self ext", "reads that host's policies"
            ),
            Patch(
                "salt.client.ssh.state:prep_trans_tar",
                "cli.ssh.pack_states",
                "file_client chunks file_refs pillar id_ roster_grains",
                "keeps `saltutil.refresh_pillar` from failing a run",
            ),
        ),
        # Before this release `handle_ssh` gives no retcodes.
        since=(3006, 3),
    ),
    Feature(
        "salt-ssh evidence",
        "master",
        "salt.client.ssh",
        "salt-ssh judges a host's answer without what the minion side would have seen.",
        (
            Patch(
                "salt.client.ssh:mod_data",
                "cli.ssh.mod_data",
                "fsclient",
                "adds the minion side to the modules that go to each host",
            ),
        ),
        needs="salt-ssh",
        since=(3006, 3),
    ),
    Feature(
        "salt",
        "command",
        "salt.cli.salt",
        "`salt` keeps Salt's exit codes.",
        (
            Patch(
                "salt.cli.salt:SaltCMD._output_ret",
                "cli.salt_command.output_ret",
                "self ret out retcode",
                "exits 1 if the master refused the job",
            ),
            Patch(
                "salt.cli.salt:SaltCMD._run_batch",
                "cli.salt_command.run_batch",
                "self",
                "exits 1 if a minion failed or did not return under `-b` or `--static`, and 2 if none matched",
            ),
            _BATCH,
            Patch(
                "salt.client:LocalClient.cmd_async",
                "cli.salt_command.cmd_async",
                "self tgt fun arg tgt_type ret jid kwarg **kwargs",
                "exits 2 if `--async` sent no job",
            ),
            Patch(
                "salt.cli.salt:SaltCMD._print_returns_summary",
                "cli.salt_command.print_summary",
                "self ret",
                "exits 1 if a minion failed or did not return under `--progress`",
            ),
        ),
    ),
    Feature(
        "salt-key",
        "command",
        "salt.cli.key",
        "`salt-key` exits 0 for a key that does not exist.",
        (
            Patch(
                "salt.key:KeyCLI._filter_ret", "cli.salt_key.filter_ret", "self cmd ret", "sees which names have no key"
            ),
            Patch("salt.key:KeyCLI.run", "cli.salt_key.run", "self", "exits 2 for those, and 1 if it was refused"),
        ),
    ),
    Feature(
        "salt-ssh target",
        "command",
        "salt.cli.ssh",
        "salt-ssh exits 0 for a target that matches nothing.",
        (Patch("salt.client.ssh:SSH.run", "cli.ssh.run", "self jid", "exits 2 if no host matched"),),
    ),
    Feature(
        "salt-cp",
        "command",
        "salt.cli.cp",
        "`salt-cp` keeps Salt's exit codes.",
        (
            Patch(
                "salt.output:display_output",
                "cli.salt_cp.display_output",
                "data out opts **kwargs",
                "exits 1 if a file was not copied",
            ),
        ),
    ),
    Feature(
        "salt-run",
        "command",
        "salt.cli.run",
        "`salt-run` exits 0 for a runner that never started.",
        (
            Patch(
                "salt.runner:Runner.run",
                "cli.salt_run.run",
                "self full_return",
                "exits 1 if the runner never started, and with its retcode under `-a`",
            ),
        ),
        # Before this release `run` gives only the runner's value, which does not show whether the runner started.
        since=(3006, 3),
    ),
    Feature(
        "salt-run user",
        "command",
        "salt.cli.run",
        "`salt-run` exits 0 for a user that Salt refuses.",
        (Patch("salt.cli.run:check_user", "cli.salt_run.check_user", "user", "exits 1 for a user that Salt refuses"),),
    ),
)
