{%- from 'reconcile/map.jinja' import schedule_file, settings with context %}

# This undoes reconcile.minion, for a minion that now gets the minion side from its master.
# The package stays, and does nothing, since the same Salt may run a master.
reconcile-remove-minion-files:
  file.absent:
    - names:
      - {{ settings.minion_config_dir | path_join('minion.d', 'reconcile.conf') | json }}
      - {{ schedule_file.minion | json }}

# The restart runs in the background, so that this job can return.
reconcile-restart-minion-without-package:
  cmd.run:
    - name: {{ settings.restart_minion | json }}
    - bg: True
    - order: last
    - onchanges:
      - file: reconcile-remove-minion-files
