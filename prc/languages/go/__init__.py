"""Go."""

from prc.languages.base.language import Language

GO = Language(
    name="go",
    grammars={".go": "tree_sitter_go:language"},
    comment=r"//|/\*",
    kinds={
        "function": "function_declaration method_declaration func_literal",
        "call": "call_expression",
        "member": "selector_expression",
        "index": "index_expression",
        "string": "interpreted_string_literal raw_string_literal",
        "name": "identifier",
        "number": "int_literal float_literal",
        "absent": "nil",
        "binary": "binary_expression",
        "import": "import_spec",
        "unexecuted": "import_declaration type_declaration const_declaration",
        "part": "parameter_declaration variadic_parameter_declaration field_declaration",
    },
    suppressions={
        "golangci nolintlint staticcheck": r"nolint\b|lint:(?:file-)?ignore",
        "gosec revive": r"(?:gosec|revive):disable",
        "compiler": r"go:build|\+build|code generated",
    },
    directives=r"//(?:go:|line |export |extern |\s*\+build)|/\*line |//\s*(?i:(?:unordered )?output:)",
    all_comments_count=r'"C"|func Example',
    test_files=r".*_test\.go",
    package_files=r".*",
    configs=r"\.golangci\.\w+|staticcheck\.conf|go\.work|go\.env",
    manifests=r"go\.(?:mod|sum)",
    throw='panic("")',
    suite="go",
    runner="prc.languages.go.runner",
    dialect="prc.languages.go.dialect:DIALECT",
    mutator="prc.languages.go.mutator:MUTATOR",
    planner="prc.languages.go.planner",
    tools="prc.languages.go.tools",
)
