"""Python."""

from prc.languages.base.language import Language

PYTHON = Language(
    name="python",
    grammars=dict.fromkeys((".py", ".pyi", ".pyw"), "tree_sitter_python:language"),
    comment="#",
    kinds={
        "function": "function_definition lambda",
        "call": "call",
        "member": "attribute",
        "index": "subscript",
        "string": "string",
        "name": "identifier",
        "number": "integer float",
        "absent": "none",
        "binary": "binary_operator comparison_operator boolean_operator",
        "raise": "raise_statement",
        "import": "import_statement import_from_statement",
    },
    suppressions={
        "ruff flake8": r"noqa\b|(?:ruff|flake8):\s*(?:noqa|(?:file-)?ignore|disable)",
        "bandit": r"nosec\b",
        "mypy pyright ty": r"(?:type|pyright|ty):\s*ignore|mypy:\s*(?:ignore-errors|disable-error-code)",
        "pylint": r"pylint:\s*(?:disable(?:-next)?|skip-file)",
        "isort": r"isort:\s*(?:skip(?:_file)?|off)",
        "coverage": r"pragma[:\s]?\s*(?:no\s*(?:cover|branch)|allowlist)",
    },
    linter="ruff flake8",
    directives=r"#\s*(?:type|mypy|pyright|pytype|isort|cython|distutils|pragma):|pyre-\w+|noinspection|skipcq",
    all_comments_count=r"# /// script",
    test_files=r"test_.*\.py|.*_test\.py",
    package_files=r"__init__\.py",
    configs=r"conftest\.py|\.?pytest\.(?:ini|toml)|noxfile\.py|\.coveragerc|[^/]*\.(?:pth|py[co])"
    r"|(?:_?pytest|unittest|pluggy|iniconfig|sitecustomize|usercustomize)\.(?:py|so|pyd)"
    r"|\.?ruff\.toml|\.flake8|\.?pylintrc(?:\.toml)?|\.?mypy\.ini|pyrightconfig\.json|\.isort\.cfg"
    r"|\.bandit|\.?bandit\.(?:ya?ml|toml)|(?:sitecustomize|usercustomize|[^/]+\.(?:dist|egg)-info)/.*"
    r"|^(?:src/)?(?:_?pytest|unittest|pluggy|iniconfig)/.*",
    manifests=r"pyproject\.toml|setup\.cfg|(?:uv|poetry)\.lock"
    r"|(?:[^/]*requirements|requirements/)[^/]*\.(?:txt|in)|constraints[^/]*\.txt",
    throw="raise RuntimeError()",
    mutant_rounds=6,
    suite="python",
    runner="prc.languages.python.runner",
    compare="prc.languages.python.behaviour:compare",
    parser="prc.languages.python.parser",
    outline="prc.languages.python.outline",
    dialect="prc.languages.python.dialect:DIALECT",
    mutator="prc.languages.python.mutator:MUTATOR",
    planner="prc.languages.python.planner",
    tools="prc.languages.python.tools",
)
