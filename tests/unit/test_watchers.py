"""The state modules that are taken to have no `mod_watch`, against those of the installed Salt."""

from pathlib import Path

import salt.states

from saltext.reconcile.judge.state_runs.watchers import without_mod_watch

# These files have other names than the modules that they load as.
_LOADS_AS = {"etcd_mod": "etcd"}


def test_no_listed_module_has_a_mod_watch():
    files = Path(salt.states.__path__[0]).glob("*.py")
    have_one = {_LOADS_AS.get(file.stem, file.stem) for file in files if "\ndef mod_watch(" in file.read_text()}
    assert {"cmd", "service"} <= have_one
    assert not have_one & without_mod_watch()
    assert {file.stem for file in Path(salt.states.__path__[0]).glob("postgres_*.py")} <= without_mod_watch()
