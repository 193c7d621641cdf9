"""JavaScript and TypeScript."""

from prc.languages.base.language import Language

JAVASCRIPT = Language(
    name="javascript",
    grammars={
        **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "tree_sitter_javascript:language"),
        **dict.fromkeys((".ts", ".mts", ".cts"), "tree_sitter_typescript:language_typescript"),
        ".tsx": "tree_sitter_typescript:language_tsx",
    },
    manifests=r"package\.json",
    throw="throw new Error();",
    suite="javascript",
    runner="prc.languages.javascript.runner",
)
