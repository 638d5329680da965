{%- from 'reconcile/map.jinja' import schedule_file with context %}

# The schedule applies this, and so each role that this host was given.
include:
  - reconcile.install
{%- for role, path in schedule_file.items() if salt['file.file_exists'](path) %}
  - reconcile.{{ role }}
{%- endfor %}
