{%- from 'reconcile/map.jinja' import schedule, schedule_file, settings with context %}
{%- set folder = settings.master_config_dir %}

include:
  - reconcile.install

# Salt keeps one list of engines, from the last file that has one.
reconcile-no-other-engines:
  test.fail_without_changes:
    - comment: >-
        Another config file of the master lists engines. Move that list to the pillar key
        reconcile_formula:other_engines, or the master would lose one of the two lists.
    - onlyif: grep -qs --exclude=reconcile.conf '^engines:' {{ folder | quote }}/master {{ folder | quote }}/master.d/*.conf

reconcile-master-config:
  file.serialize:
    - name: {{ folder | path_join('master.d', 'reconcile.conf') | json }}
    - dataset: {{ {'engines': settings.other_engines + [{'reconcile': settings.options}]} | json }}
    - serializer: yaml
    - makedirs: True
    - show_changes: False
    - require:
      - cmd: reconcile-package
      - test: reconcile-no-other-engines

# An upgrade of Salt restarts the minion, which then puts the package back.
reconcile-master-schedule:
  file.serialize:
    - name: {{ schedule_file.master | json }}
    - dataset: {{ schedule | json }}
    - serializer: yaml
    - makedirs: True

reconcile-restart-master:
  cmd.run:
    - name: {{ settings.restart_master | json }}
    - order: last
    - onchanges:
      - cmd: reconcile-package
      - file: reconcile-master-config
