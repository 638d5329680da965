"""
Correct the result of every job, by policies kept in pillar.

.. code-block:: yaml

    engines:
      - reconcile:              # a bare "- reconcile" works too
          mode: enforce         # audit: record what would change, and change nothing
          ledger: null          # SQLite under /var/lib/salt; or a file's path; or postgresql://...
          keep_days: 30
          keep_returns: notable # or all, or none
          refresh_seconds: 60
          minion_policies: true # false: policies are in the master's pillar alone
          metrics_file: null
          cli: true             # mend the exit codes of salt --static, salt -b, salt-cp and salt-run
          api_users: []         # who may call reconcile.run, rollout and the like over salt-api
          syndics: [east, west] # on a master of masters: who may speak for other minions
"""

from typing import TYPE_CHECKING, Any

from saltext.reconcile.options import engine_config

if TYPE_CHECKING:
    __opts__: dict[str, Any]


def __virtual__() -> bool | tuple[bool, str]:
    if engine_config(__opts__) is None:
        return False, "The reconcile engine runs on a master that lists it under 'engines'."
    from saltext.reconcile.engine import main

    # Salt calls this before it forks its workers, which is the one chance to put the patches into them.
    main.prepare(__opts__)
    return True


def start(**_options: Any) -> None:
    """Run the engine. The options are read from the master's config, where workers and runners read them too."""
    from saltext.reconcile.engine import main

    main.run(__opts__)
