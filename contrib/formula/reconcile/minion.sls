{%- from 'reconcile/map.jinja' import schedule, schedule_file, settings with context %}

include:
  - reconcile.install

reconcile-minion-config:
  file.managed:
    - name: {{ settings.minion_config_dir | path_join('minion.d', 'reconcile.conf') | json }}
    - contents: 'reconcile_minion_side: True'
    - makedirs: True
    - require:
      - cmd: reconcile-package

# An upgrade of Salt restarts the minion, which then puts the package back.
reconcile-minion-schedule:
  file.serialize:
    - name: {{ schedule_file.minion | json }}
    - dataset: {{ schedule | json }}
    - serializer: yaml
    - makedirs: True

# The restart runs in the background, so that this job can return.
reconcile-restart-minion:
  cmd.run:
    - name: {{ settings.restart_minion | json }}
    - bg: True
    - order: last
    - onchanges:
      - cmd: reconcile-package
      - file: reconcile-minion-config
