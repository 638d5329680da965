"""Sphinx's settings for the manual. `make docs` builds it."""

from saltext.reconcile import __version__

project = "saltext-reconcile"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
myst_heading_anchors = 3
