"""Python."""

from prc.languages.base.language import Language

PYTHON = Language(
    name="python",
    grammars=dict.fromkeys((".py", ".pyi", ".pyw"), "tree_sitter_python:language"),
    manifests=r"pyproject\.toml|setup\.cfg|(?:[^/]*requirements|requirements/)[^/]*\.(?:txt|in)|constraints[^/]*\.txt",
    throw="raise RuntimeError()",
    suite="python",
    runner="prc.languages.python.runner",
)
