"""Java, built with Maven."""

from prc.languages.base.language import Language

JAVA = Language(
    name="java",
    grammars={".java": "tree_sitter_java:language"},
    manifests=r"pom\.xml",
    throw="if (true) throw new Error();",
    suite="maven",
    runner="prc.languages.java.runner",
)
