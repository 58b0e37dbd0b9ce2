"""Sphinx's settings for the API reference, which `make docs` builds from the docstrings."""

import importlib.metadata

project = "lpc-stream"
release = importlib.metadata.version(project)

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = exclude_patterns = ["templates"]
# Docstrings mark code with single backticks.
default_role = "literal"

# A page for each name in a module's `__all__`.
autosummary_ignore_module_all = False
# The annotations use private aliases, and the docstrings say what each argument takes.
autodoc_typehints = "none"
napoleon_google_docstring = False
# One entry for arguments that share a description.
napoleon_use_param = False

html_show_copyright = False
html_show_sourcelink = False


def skip_foreign_member(app, what, name, member, skip, options):
    """Leave out what a class inherits from River or from Python."""
    module = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return skip or not module.startswith("lpc_stream")


def setup(app):
    app.connect("autodoc-skip-member", skip_foreign_member)
