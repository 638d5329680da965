{%- from 'reconcile/map.jinja' import settings with context %}
{%- if not settings.source %}
{{- raise('Set the pillar key reconcile_formula:source to the wheel or the git URL that pip should install.') }}
{%- endif %}
{%- set record = opts['cachedir'] | path_join('reconcile-source') %}

# pip runs if the package is gone, as after an upgrade of Salt, or if the source has changed.
reconcile-package:
  cmd.run:
    - name: {{ '%s install --upgrade --prefer-binary "%s"' | format(settings.pip, settings.source) | json }}
    - unless:
      - {{ (settings.pip ~ ' show saltext-reconcile') | json }}
      - fun: file.search
        path: {{ record | json }}
        pattern: {{ settings.source | sha256 | json }}
        ignore_if_missing: True
  file.managed:
    - name: {{ record | json }}
    - contents: {{ settings.source | sha256 | json }}
    - require:
      - cmd: reconcile-package
