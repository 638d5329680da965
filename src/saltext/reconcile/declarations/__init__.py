"""Reads what SLS files declare, without rendering them. It imports no Salt.

A file goes through `template` and `expressions` (Jinja), `outline` (every line that the template could print), `nodes`
(YAML) and `sls_file` (states). `library` caches the files, `job` says which of them a job asked for, and `walk` follows
their includes. `tree` answers questions about options and requisites, and `run` sets them against a return. `dormant`
finds states that would not have run anyway, and `dropped` those that Salt passed over.
"""
