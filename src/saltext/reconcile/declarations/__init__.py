"""Reads what SLS files declare, without rendering them. It imports no Salt.

A file goes through `template` (Jinja), `outline` (every line that the template could print), `nodes` (YAML) and
`sls_file` (states). `library` caches the files, `job` says which of them a job asked for, and `tree` follows their
includes. `run` answers questions about options and requisites, and `dropped` finds states that Salt passed over.
"""
