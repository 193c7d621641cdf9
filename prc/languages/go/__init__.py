"""Go."""

from prc.languages.base.language import Language

GO = Language(
    name="go",
    grammars={".go": "tree_sitter_go:language"},
    manifests=r"go\.(?:mod|sum)",
    throw='panic("")',
    suite="go",
    runner="prc.languages.go.runner",
)
