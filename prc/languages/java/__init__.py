"""Java, built with Maven."""

from prc.languages.base.language import Language

JAVA = Language(
    name="java",
    grammars={".java": "tree_sitter_java:language"},
    comment=r"//|/\*",
    kinds={
        "function": "method_declaration constructor_declaration lambda_expression",
        "call": "method_invocation",
        "member": "field_access",
        "index": "array_access",
        "name": "identifier",
        "number": "decimal_integer_literal",
        "absent": "null_literal",
        "binary": "binary_expression",
        "unexecuted": "import_declaration",
    },
    suppressions={"checkstyle": r"checkstyle:off", "pmd": r"cpd-off", "intellij qodana": r"noinspection"},
    directives=r"@deprecated|\\u",
    test_files=r".*(?:Tests?|IT)\.java",
    configs=r"(?:pmd|checkstyle|spotbugs|findbugs)[\w.-]*\.(?:xml|properties)|(?:ruleset|suppressions)\.xml"
    r"|junit-platform\.properties|testng\.xml|(?:maven|jvm)\.config|\.mvn/.*",
    manifests=r"pom\.xml",
    throw="if (true) throw new Error();",
    suite="maven",
    runner="prc.languages.java.runner",
    mutator="prc.languages.java.mutator:MUTATOR",
    compare="prc.languages.java.behaviour:compare",
    planner="prc.languages.java.planner",
)
