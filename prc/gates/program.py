"""Python, JavaScript and Go in one shape: a syntax tree that knows what its names refer to."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter

from prc import syntax
from prc.paths import language_of

FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("generator_function", "generator_function_declaration", "method_definition"),
    *("method_declaration", "func_literal"),
}
CALLS = {"call", "call_expression", "new_expression"}
MEMBERS = {"attribute", "member_expression", "selector_expression"}
INDEXES = {"subscript", "subscript_expression", "index_expression"}
STRINGS = {"string", "template_string", "interpreted_string_literal", "raw_string_literal"}
NAMES = {"identifier", "shorthand_property_identifier"}
IMPORTS = {"import_statement", "import_from_statement", "import_spec"}
LOCAL = "~"  # starts the dotted name of whatever the file itself defines or computes
CONTEXT = "testing.T"  # the dotted name of the object that a Go or JavaScript test is handed
JAVASCRIPT_TEST = re.compile(r"(?:test|it)(?:\.(?:each|concurrent))?|testing\.T\.test")

_WRAPPERS = {"parenthesized_expression", "await", "await_expression", "non_null_expression", "as_expression"}
_ASSIGNMENTS = {"assignment", "assignment_expression", "assignment_statement", "short_var_declaration"}
_DECLARATIONS = {"variable_declarator", "named_expression", "var_spec", "const_spec"}
_LOOPS = {"for_statement", "for_in_clause", "for_in_statement", "range_clause"}
_UPDATES = {"augmented_assignment", "augmented_assignment_expression", "update_expression"}
_UPDATES |= {"inc_statement", "dec_statement"}
_REBINDS = {"assignment_expression", "assignment_statement"} | _UPDATES - {"augmented_assignment"}
LOADERS = {"require", "import", "__import__", "importlib.import_module", "process.getBuiltinModule"}
LOADERS |= {"module.createRequire", "module.require", "process.mainModule.require"}
_SAME_THING = re.compile(
    r"^(?:node:)?test\.(?=(?:test|it|describe|suite)\b)|(?<=assert)[./]strict\b(?!E)|[./](?:promises|default)\b"
    r"|^(?:node:|(?:builtins|__builtins__|globalThis|global|window|vitest|@jest/globals|chai|mocha)\.)+"
)


class Node:
    """A named syntax node. Unlike tree-sitter's own, it reaches its parent in constant time."""

    __slots__ = ("children", "field", "kind", "parent", "raw", "scope")

    def __init__(self, raw: tree_sitter.Node, parent: "Node | None", field: str | None) -> None:
        self.raw, self.kind, self.parent, self.field = raw, raw.type, parent, field
        self.children: list[Node] = []
        self.scope: Node = self  # the function, class or file around it
        if parent:
            self.scope = (
                parent if parent.kind in FUNCTIONS or parent.kind == "class_definition" else parent.scope
            )

    def __getitem__(self, field: str) -> "Node | None":
        return next((child for child in self.children if child.field == field), None)

    @property
    def text(self) -> str:
        return syntax.text_of(self.raw)

    @property
    def line(self) -> int:
        return syntax.line_of(self.raw)

    @property
    def operator(self) -> str:
        """The tokens between or before the operands."""
        return " ".join(child.type for child in self.raw.children if not child.is_named)

    @property
    def bare(self) -> "Node":
        """The expression inside parentheses, `await` and casts."""
        node = self
        while node.kind in _WRAPPERS and node.children:
            node = node.children[0]
        return node

    @property
    def arguments(self) -> "list[Node]":
        """Of a call."""
        return found.children if (found := self["arguments"]) else []

    def text_of(self, field: str) -> str:
        """The source of a field, or an empty string."""
        return child.text if (child := self[field]) else ""

    def walk(self) -> "Iterator[Node]":
        """This node and all below it, in source order."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def ancestors(self) -> "Iterator[Node]":
        """The nodes around this one, innermost first."""
        node = self
        while node.parent:
            yield (node := node.parent)


class Binding(NamedTuple):
    """One place where a name gets a value."""

    source: Node | None = None  # the expression that the value comes from
    exact: bool = False  # the value is `source` itself, or its member `dotted`
    dotted: str = ""  # without a source: what is imported


class Program:
    """One parsed file. Scopes are functions; a name that is bound twice in one has no known value."""

    def __init__(self, path: str, source: bytes) -> None:
        raw = syntax.parse(path, source)
        assert raw is not None
        self.language = "javascript" if language_of(path) == "typescript" else language_of(path)
        self.root = _converted(raw)
        self.nodes = list(self.root.walk())
        self.imports: list[tuple[str, Node]] = []
        self.methods: dict[str, Node] = {}
        self._stars: list[str] = []
        self._bindings: dict[tuple[Node, str], list[Binding]] = {}
        self._dotted: dict[Node, str] = {}
        for node in sorted(self.nodes, key=lambda node: node.kind in _REBINDS):
            self._bind_all(node)

    @functools.cached_property
    def mentions(self) -> Counter[tuple[Node, str]]:
        """How often each name of each scope is written, apart from the `def` that defines it."""
        names = (n for n in self.nodes if n.kind in NAMES and n.field != "attribute")
        return Counter(
            (self.home(n), n.text) for n in names if not (n.field == "name" and n.parent is n.scope)
        )

    def bindings(self, name: Node) -> list[Binding]:
        """Where the name that this node spells gets its values."""
        return self._bindings.get((self.home(name), name.text), [])

    def value(self, node: Node) -> Node:
        """The expression that a name stands for, if it has just one. Otherwise the node itself."""
        for _ in range(20):
            node = node.bare
            match self.bindings(node) if node.kind in NAMES else None:
                case [Binding(Node() as source, True, "")]:
                    node = source
                case _:
                    break
        return node

    def string(self, node: Node | None, depth: int = 0) -> str | None:
        """The text of a string literal, or of a sum of them."""
        if node is None or depth > 6:
            return None
        node = self.value(node)
        if node.kind in STRINGS:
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

    def spellings(self, node: Node) -> list[str]:
        """The dotted name, and what it would be if it came from a wildcard import."""
        name = self.dotted(node)
        unbound = node.kind in NAMES and not self.bindings(node)
        return [name, *(f"{star}.{name}" for star in self._stars if unbound)]

    def references(self) -> Iterator[Node]:
        """Every whole name or chain of members that the code reads, and every module that it loads."""
        for node in self.nodes:
            parent = node.parent
            if parent is None or parent.kind == "dotted_name":
                continue
            if node.kind in NAMES and (node.field in ("name", "attribute", "alias") or _imported(node)):
                continue
            if (node.kind in NAMES or node.kind in MEMBERS or node.kind in INDEXES or self._loads(node)) and (
                parent.kind not in MEMBERS
            ):
                yield node

    def _loads(self, node: Node) -> bool:
        return node.kind in CALLS and (self.callee(node) in LOADERS or self.callee(node) == "getattr")

    def _resolve(self, node: Node) -> str:
        if node.kind in NAMES or node.kind == "import":
            return self._resolve_name(node)
        if node.kind in MEMBERS:
            return f"{self.dotted(node.children[0])}.{node.children[-1].text}"
        if node.kind in INDEXES:
            owner, key = self.dotted(node.children[0]), self.string(node.children[-1])
            return key if key and owner == "sys.modules" else f"{owner}.{key or '?'}"
        if node.kind not in CALLS:
            return LOCAL
        callee, arguments = self.callee(node), node.arguments
        if callee in LOADERS and arguments and (module := self.string(arguments[0])):
            return module
        if callee == "getattr" and len(arguments) > 1:
            return f"{self.dotted(arguments[0])}.{self.string(arguments[1]) or '?'}"
        return callee

    def _resolve_name(self, node: Node) -> str:
        bindings = self.bindings(node)
        for source, exact, dotted in bindings[:8]:
            if source is None and dotted:
                return dotted
            if source and source.kind in FUNCTIONS and not exact and self._is_test_body(source):
                return CONTEXT
            if source and exact and self._is_alias(source.bare):
                return self.dotted(source) + (dotted and f".{dotted}")
        return LOCAL + node.text if bindings else node.text

    def _is_alias(self, source: Node) -> bool:
        """Whether a name bound to `source` is another name for it, and not data that it returned."""
        if source.kind in CALLS:
            return self._loads(source) or self.callee(source).startswith("github.com/stretchr/testify/")
        return source.kind in NAMES or source.kind in MEMBERS or source.kind in INDEXES

    def _is_test_body(self, function: Node) -> bool:
        call = function.parent and function.parent.parent
        return bool(call and call.kind in CALLS and JAVASCRIPT_TEST.fullmatch(self.callee(call)))

    def home(self, name: Node) -> Node:
        """The scope that a name belongs to."""
        scope, text = name.scope, name.text
        while scope.parent and (scope, text) not in self._bindings:
            scope = scope.scope
            while scope.kind == "class_definition":
                scope = scope.scope
        return scope

    def _bind(self, scope: Node, name: str, binding: Binding) -> None:
        self._bindings.setdefault((scope, name), []).append(binding)

    def _bind_all(self, node: Node) -> None:
        kind = node.kind
        if kind in IMPORTS:
            self._bind_imports(node)
        elif kind in _ASSIGNMENTS or kind in _DECLARATIONS:
            self._bind_assignment(node)
        elif kind in _LOOPS and (target := node["left"]):
            self._bind_pattern(target, Binding(node["right"]))
        elif kind == "as_pattern" and (target := node["alias"]):
            self._bind_pattern(target, Binding(node.children[0]))
        elif kind in _UPDATES or (kind == "unary_expression" and node.operator == "&"):
            self._bind_pattern(node.children[0], Binding(node.children[-1]), rebind=True)
        elif kind in ("global_statement", "nonlocal_statement"):
            for name in node.children:
                for scope in (node.scope, node.scope.scope, self.root):
                    self._bind(scope, name.text, Binding())
        elif kind == "catch_clause" and (target := node["parameter"]):
            self._bind_pattern(target, Binding())
        elif kind in FUNCTIONS or kind in ("class_definition", "class_declaration"):
            self._bind_definition(node)

    def _bind_assignment(self, node: Node) -> None:
        targets = [child for child in node.children if child.field in ("left", "name")]
        value = node["right"] or node["value"]
        values = [value] if value else []
        if self.language == "go":
            targets = targets[0].children if node["left"] else targets
            values = value.children if value else []
        paired = len(targets) == len(values) and node.operator.split()[-1:] in (["="], [":="])
        for index, target in enumerate(targets):
            binding = Binding(values[index], True) if paired else Binding(value)
            self._bind_pattern(target, binding, rebind=node.kind in _REBINDS)

    def _bind_pattern(self, target: Node, binding: Binding, *, rebind: bool = False) -> None:
        if target.kind in ("identifier", "shorthand_property_identifier_pattern"):
            self._bind(self.home(target) if rebind else target.scope, target.text, binding)
        elif target.kind == "object_pattern":
            for part in target.children:
                key = (part["key"] or part["left"] or part).text.strip("'\"")
                member = binding._replace(
                    dotted=f"{binding.dotted}.{key}".lstrip(".") if binding.exact else ""
                )
                self._bind_pattern(part["value"] or part["left"] or part, member, rebind=rebind)
        elif target.kind not in MEMBERS | INDEXES | {"composite_literal"}:
            for part in target.children:
                if part.field not in ("type", "value", "right"):
                    self._bind_pattern(part, Binding(binding.source), rebind=rebind)

    def _bind_definition(self, node: Node) -> None:
        if name := node.text_of("name"):
            if node.kind.startswith("method_") or node.scope.kind == "class_definition":
                self.methods[name] = node
            else:
                self._bind(node.scope, name, Binding(node, True))
        listed = node["parameters"]
        for index, parameter in enumerate(listed.children if listed else filter(None, [node["parameter"]])):
            if re.fullmatch(r"\*?\w+\.(?:T|TB|F|B)", parameter.text_of("type")):
                self._bind(node, parameter.text_of("name"), Binding(dotted=CONTEXT))
            else:
                self._bind_pattern(parameter, Binding(None if index else node))

    def _bind_imports(self, node: Node) -> None:
        reader = {"python": _python_imports, "go": _go_imports}.get(self.language or "", _javascript_imports)
        for name, target, imported in reader(node):
            self.imports.append((_SAME_THING.sub("", imported), node))
            if name in ("*", "."):
                self._stars = [*self._stars[-20:], target]
            else:
                self._bind(node.scope, name, Binding(dotted=target))


def _converted(raw: tree_sitter.Node) -> Node:
    pending = [root := Node(raw, None, None)]
    while pending:
        node = pending.pop()
        cursor = node.raw.walk()
        more = cursor.goto_first_child()
        while more:
            if (child := cursor.node) and child.is_named and not child.is_extra:
                node.children.append(Node(child, node, cursor.field_name))
            more = cursor.goto_next_sibling()
        pending += [child for child in node.children if child.raw.child_count]
    return root


def _imported(name: Node) -> bool:
    return bool(name.parent and name.parent.kind in ("import_clause", "namespace_import"))


# Each reader yields the name that is bound, what it refers to, and what is imported.
def _python_imports(node: Node) -> Iterator[tuple[str, str, str]]:
    module = node.text_of("module_name")
    for part in node.children:
        if part.kind == "wildcard_import":
            yield "*", module, module
        elif part.field == "name":
            imported = (module and f"{module}.") + (part["name"] or part).text
            top = part.text.partition(".")[0]
            yield part.text_of("alias") or top, imported if module or part["alias"] else top, imported


def _javascript_imports(node: Node) -> Iterator[tuple[str, str, str]]:
    module = node.text_of("source")[1:-1]
    yield "", module, module
    for part in node.walk():
        if part.kind == "import_specifier":
            member = f"{module}.{part.text_of('name')}"
            yield part.children[-1].text, member, member
        elif part.kind == "identifier" and _imported(part):
            yield part.text, module, module


def _go_imports(node: Node) -> Iterator[tuple[str, str, str]]:
    package = node.text_of("path")[1:-1]
    yield node.text_of("name") or re.sub(r"/v\d+$", "", package).rpartition("/")[2], package, package
