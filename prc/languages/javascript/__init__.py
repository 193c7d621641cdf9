"""JavaScript and TypeScript."""

from prc.languages.base.language import Language

JAVASCRIPT = Language(
    name="javascript",
    grammars={
        **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "tree_sitter_javascript:language"),
        **dict.fromkeys((".ts", ".mts", ".cts"), "tree_sitter_typescript:language_typescript"),
        ".tsx": "tree_sitter_typescript:language_tsx",
    },
    comment=r"//|/\*",
    kinds={
        "function": "function_declaration function_expression arrow_function method_definition "
        "generator_function generator_function_declaration",
        "call": "call_expression new_expression",
        "member": "member_expression",
        "index": "subscript_expression",
        "string": "string template_string",
        "name": "identifier shorthand_property_identifier",
        "number": "number",
        "absent": "null undefined",
        "binary": "binary_expression",
        "raise": "throw_statement",
        "import": "import_statement",
    },
    suppressions={
        "eslint": r"""eslint[-:]disable[\w-]*|eslint(?=\s+["']?[\w@/-]+["']?\s*:)""",
        "oxlint tslint biome jshint": r"(?:ox|ts)lint[-:]disable[\w-]*|biome-ignore|jshint ignore",
        "tsc typescript": r"@ts-(?:ignore|nocheck|expect-error)",
        "coverage": r"(?:istanbul|[cv]8) ignore|node:coverage (?:ignore|disable)",
    },
    linter="eslint",
    directives=r"///\s*<|//[#@] source|[@#]__\w+__|@(?:jsx|flow|ts-|vite-|deprecated|\w+-environment)"
    r"|(?-i:webpack[A-Z])|prettier-ignore",
    all_comments_count=r"@ts-check",
    test_files=r".*\.(?:test|spec)\.\w+",
    package_files=r"index\.\w+",
    configs=r"\.eslintrc(?:\.\w+)?|\.eslintignore|eslint-suppressions\.json|biome\.jsonc?|karma\.conf\.\w+"
    r"|(?:eslint|jest|vitest|ava|playwright)\.(?:config|setup|workspace)\.\w+|\.(?:mocha|nyc|c8)rc(?:\.\w+)?"
    r"|node\.config\.json|\.npmrc|node_modules/.*",
    manifests=r"(?:package|package-lock|npm-shrinkwrap)\.json",
    throw="throw new Error();",
    mutant_rounds=6,
    suite="javascript",
    runner="prc.languages.javascript.runner",
    compare="prc.languages.javascript.behaviour:compare",
    outline="prc.languages.javascript.outline",
    dialect="prc.languages.javascript.dialect:DIALECT",
    mutator="prc.languages.javascript.mutator:MUTATOR",
    planner="prc.languages.javascript.planner",
    tools="prc.languages.javascript.tools",
)
