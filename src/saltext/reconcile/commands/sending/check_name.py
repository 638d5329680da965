"""Refuses a rollout whose check is misspelt, before the canary gets the work."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

import salt.client
import salt.exceptions
import salt.fileserver
import salt.modules
import salt.utils.jid

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.probes import probes
from saltext.reconcile.probes.prober import answer_window
from saltext.reconcile.text import closest

# The first few minions are asked, and more if those are all down.
_ASKED, _MOST = 3, 50


def refuse_unknown(config: MasterConfig, check: str, minions: Sequence[str]) -> None:
    """The work may install what the check's module needs, or sync it. So a module that exists may still be unloaded."""
    loaded = _loaded_functions(config, minions[:_ASKED], check) or _loaded_functions(
        config, minions[_ASKED:_MOST], check
    )
    if not loaded or check in loaded:
        return
    module, _, name = check.partition(".")
    sources = _sources(config)
    if not any(each.startswith(f"{module}.") for each in loaded):
        virtual = re.compile(rf"""__virtualname__ = ["']{module}["']""")
        texts = [
            text
            for path in sources
            if (text := path.read_text(errors="replace")) and (path.stem == module or virtual.search(text))
        ]
    else:  # A newer version of the site's own module may come with the work.
        texts = [
            path.read_text(errors="replace")
            for path in sources
            if path.stem == module and path.parent.name == "_modules"
        ]
    if not any(re.search(rf"""(?m)^\s*def {name}\(|^{name} = |["']\w+["']: ["']{name}["']""", text) for text in texts):
        close = closest(check, loaded, 0.7)
        raise CommandError(
            f"check: the first minions have no function {check}, so nothing was sent. "
            + (f"Did you mean {close}?" if close else "salt MINION sys.list_functions lists those that they have.")
        )


def _loaded_functions(config: MasterConfig, minions: Sequence[str], check: str) -> set[str]:
    opts, loaded = dict(config.opts), set[str]()
    if not minions:
        return loaded
    jid = salt.utils.jid.gen_jid(opts)[:20] + probes.SUFFIX
    with contextlib.suppress(salt.exceptions.SaltException), salt.client.LocalClient(mopts=opts) as client:
        keywords = {"jid": jid, "nocache": True, "metadata": probes.METADATA, "listen": True}
        client.pub(list(minions), probes.FUNCTIONS, [], "list", **keywords)
        for _ in minions:
            # A minion loads every module for this, which takes a while.
            wait = opts["timeout"] + answer_window(config) * (not loaded)
            if not (event := client.event.get_event(wait=wait, tag=f"salt/job/{jid}/ret/")):
                break
            loaded.update(map(str, event["return"]) if isinstance(event.get("return"), list) else ())
            if check in loaded or (loaded and len(minions) > _ASKED):
                break
    return loaded


def _sources(config: MasterConfig) -> list[Path]:
    """List the files of Salt's own execution modules, and those of the site's."""
    server = salt.fileserver.Fileserver(dict(config.opts))
    names = ((name, env) for env in server.envs() for name in server.file_list({"saltenv": env, "prefix": "_modules"}))
    own = [Path(server.find_file(name, env)["path"]) for name, env in names if name.endswith(".py")]
    return [*own, *Path(salt.modules.__path__[0]).glob("*.py")]
