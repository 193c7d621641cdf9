"""What the expressions of a file refer to, through imports, aliases and strings."""

import re
from collections.abc import Iterator

from prc.analysis.scopes import Binding, Scopes
from prc.languages.base.dialect import CONTEXT, Meaning
from prc.languages.base.nodes import Node, converted
from prc.languages.registry import language_of

LOCAL = "~"  # starts the dotted name of whatever the file itself defines or computes
# What is left out of a dotted name, so that `node:assert/strict` is `assert` and `window.eval` is `eval`.
_SAME_THING = re.compile(
    r"^(?:node:)?test\.(?=(?:test|it|describe|suite)\b)|(?<=assert)[./]strict\b(?!E)|[./](?:promises|default)\b"
    r"|^(?:node:|(?:builtins|__builtins__|globalThis|global|window|vitest|@jest/globals|chai|mocha)\.)+"
)


def is_readable(path: str) -> bool:
    """Whether prc can tell what the names in the file refer to."""
    language = language_of(path)
    return bool(language and language.dialect)


class Program:
    """One parsed file. A name that is bound twice in one scope has no known value."""

    def __init__(self, path: str, source: bytes) -> None:
        language = language_of(path)
        assert language and language.dialect, "ask `is_readable` first"
        self.dialect = language.dialect
        self.means = self.dialect.means
        self.root = converted(language.parse(path, source), language.roles)
        self.nodes = list(self.root.walk())
        self.scopes = Scopes(self.nodes, self.dialect)
        self.imports = [(_SAME_THING.sub("", name), node) for name, node in self.scopes.imports]
        self._dotted: dict[Node, str] = {}

    def value(self, node: Node) -> Node:
        """The expression that a name stands for, if it has just one. Otherwise the node itself."""
        for _ in range(20):
            node = node.bare
            match self.scopes.bindings(node) if node.role == "name" else None:
                case [Binding(source=Node() as source, exact=True, dotted="")]:
                    node = source
                case _:
                    break
        return node

    def string(self, node: Node | None, depth: int = 0) -> str | None:
        """The text of a string literal, or of a sum of them."""
        if node is None or depth > 6:
            return None
        node = self.value(node)
        if node.role == "string":
            if any(child.kind in ("interpolation", "template_substitution") for child in node.children):
                return None
            return "".join(c.text for c in node.children if c.kind not in ("string_start", "string_end"))
        if node.kind == "concatenated_string" or (node.kind.startswith("binary_") and node.operator == "+"):
            parts = [self.string(child, depth + 1) for child in node.children]
            return None if None in parts else "".join(filter(None, parts))[:4096]
        return None

    def dotted(self, node: Node | None) -> str:
        """`os.system`, however it was imported, aliased or spelled. A call has its callee's name."""
        if node is None:
            return LOCAL
        if node not in self._dotted:
            self._dotted[node] = LOCAL  # ends a circle of aliases
            self._dotted[node] = _SAME_THING.sub("", self._resolve(node.bare))[-300:]
        return self._dotted[node]

    def callee(self, call: Node) -> str:
        """The dotted name of what is called."""
        return self.dotted(call["function"] or call["constructor"])

    def calls(self, node: Node, meaning: Meaning) -> bool:
        """Whether the node is a call of a name with that meaning."""
        return node.role == "call" and self.means(self.callee(node), meaning)

    def spellings(self, node: Node) -> list[str]:
        """The dotted name, and what it would be if it came from a wildcard import."""
        name = self.dotted(node)
        unbound = node.role == "name" and not self.scopes.bindings(node)
        return [name, *(f"{star}.{name}" for star in self.scopes.stars if unbound)]

    def references(self) -> Iterator[Node]:
        """Every whole name or chain of members that the code reads, and every module that it loads."""
        for node in self.nodes:
            parent = node.parent
            if parent is None or parent.kind == "dotted_name" or parent.role == "member":
                continue
            if node.role == "name":
                if node.field not in ("name", "attribute", "alias") and not node.is_import_name:
                    yield node
            elif node.role == "member" or node.role == "index" or self._loads(node):
                yield node

    def _loads(self, node: Node) -> bool:
        return node.role == "call" and (self.calls(node, "loads") or self.callee(node) == "getattr")

    def _resolve(self, node: Node) -> str:
        if node.role == "name" or node.kind == "import":
            return self._resolve_name(node)
        if node.role == "member":
            return f"{self.dotted(node.children[0])}.{node.member}"
        if node.role == "index":
            owner, key = self.dotted(node.children[0]), self.string(node.children[-1])
            return key if key and owner == "sys.modules" else f"{owner}.{key or '?'}"
        if node.role != "call":
            return LOCAL
        callee, arguments = self.callee(node), node.arguments
        if self.means(callee, "loads") and arguments and (module := self.string(arguments[0])):
            return module
        if callee == "getattr" and len(arguments) > 1:
            return f"{self.dotted(arguments[0])}.{self.string(arguments[1]) or '?'}"
        return callee

    def _resolve_name(self, node: Node) -> str:
        bindings = self.scopes.bindings(node)
        for source, exact, dotted in bindings[:8]:
            if source is None and dotted:
                return dotted
            if source and source.role == "function" and not exact and self._is_test_body(source):
                return CONTEXT
            if source and exact and self._is_alias(source.bare):
                return self.dotted(source) + (dotted and f".{dotted}")
        return LOCAL + node.text if bindings else node.text

    def _is_alias(self, source: Node) -> bool:
        """Whether a name bound to `source` is another name for it, and not data that it returned."""
        if source.role == "call":
            return self._loads(source) or self.calls(source, "wraps")
        return source.role in ("name", "member", "index")

    def _is_test_body(self, function: Node) -> bool:
        call = function.parent and function.parent.parent
        return bool(call and self.calls(call, "declares_test"))
