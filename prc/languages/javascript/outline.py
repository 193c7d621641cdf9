"""What a JavaScript or TypeScript file defines."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from prc.languages.base.outline import Definition, runs, shape_of
from prc.syntax import text_of, walk

DECLARE = "var "
_FUNCTIONS = {
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function", "generator_function_declaration"),
}
_CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
_ERASED = re.compile(
    r"(?:interface|type_alias|ambient)_declaration|\w*signature|empty_statement|hash_bang_line"
)
_REQUIRE = re.compile(r"""require\(["'][^"']+["']\)(?:\.(\w+))?""")


def definitions(path: str, root: Node) -> Iterator[Definition]:
    """A name is public if the file exports it, or mentions it in anything else than a call."""
    called = {node.child_by_field_name("function") for node in walk(root) if node.type == "call_expression"}
    exported = {
        text_of(node)
        for statement in root.named_children
        if statement.type == "expression_statement"
        or (statement.type == "export_statement" and not statement.child_by_field_name("declaration"))
        for node in _outside_functions(statement)
        if node not in called and node.type.endswith("identifier")
    }
    for node in filter(runs, root.named_children if not path.endswith(".d.ts") else ()):
        inner = node.child_by_field_name("declaration") or node.child_by_field_name("value") or node
        if node.type == "import_statement" and node.named_children[0].type == "string":  # for its effects
            yield _statement(path, node)
        elif node.type == "import_statement":
            yield from _imports(path, node)
        elif inner.type in ("lexical_declaration", "variable_declaration"):
            for part in (part for part in inner.named_children if part.type == "variable_declarator"):
                name, value = text_of(part.child_by_field_name("name")), part.child_by_field_name("value")
                if required := _REQUIRE.fullmatch(text_of(value)):
                    yield from _required(path, node, part, required[1])
                elif value:
                    yield from _defined(path, node, value, name, (), inner != node or name in exported)
        elif inner.type in _FUNCTIONS | _CLASSES or inner.type == "enum_declaration":
            name = text_of(inner.child_by_field_name("name")) or "default"
            yield from _defined(path, node, inner, name, (), inner != node or name in exported)
        elif node.type == "expression_statement" and node.children[0].type == "assignment_expression":
            yield from _assigned(path, node)
        elif inner == node.child_by_field_name("value") and inner.type != "identifier":
            yield from _defined(path, node, inner, "default", (), True)
        elif (
            inner.type != "export_statement"
            and inner.type != "identifier"
            and not _ERASED.fullmatch(inner.type)
        ):
            yield _statement(path, node)


def _statement(path: str, node: Node) -> Definition:
    return Definition(path=path, kind="statement", name="", node=node, code=_span(node), shape=shape_of(node))


def _outside_functions(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children if node.type not in _FUNCTIONS else ():
        yield from _outside_functions(child)


def _assigned(path: str, node: Node) -> Iterator[Definition]:
    """A list of the module's exports is no behaviour of its own."""
    left, value = (node.children[0].child_by_field_name(side) or node for side in ("left", "right"))
    lists = "exports" in text_of(left) and value.type in ("object", "identifier")
    if not lists:
        yield from _defined(path, node, value, text_of(left), (), True)
    for part in value.named_children if lists else ():
        inner = part.child_by_field_name("value") or part
        if not inner.type.endswith(("identifier", "comment")):
            name = text_of(part.child_by_field_name("key") or part.child_by_field_name("name"))
            yield from _defined(path, part, inner, name, ("exports",), True)


def _defined(
    path: str, node: Node, value: Node, name: str, owners: tuple[str, ...], is_public: bool
) -> Iterator[Definition]:
    if value.type in _CLASSES:
        header = shape_of(
            *(child for child in value.children if child.type in ("class_heritage", "decorator"))
        )
        header = header[: header.index("implements")] if "implements" in header else header
        members = (value.child_by_field_name("body") or value).named_children
        marks = tuple(_decorators(members))
        yield Definition(
            path=path, kind="class", name=name, owners=owners, node=node, code=_span(node),
            shape=(*header, *marks), header=(*["".join(header[1:])] * bool(header), *marks), is_public=is_public,
        )  # fmt: skip
        yield from (_statement(path, member) for member in members if member.type == "class_static_block")
        for member in members:
            own = text_of(member.child_by_field_name("name") or member.child_by_field_name("property"))
            inner = member if member.type == "method_definition" else member.child_by_field_name("value")
            is_private = own.startswith(("#", "_")) or text_of(member).startswith("private ")
            if own and inner:
                yield from _defined(path, member, inner, own, (*owners, name), is_public and not is_private)
        return
    is_function, own_name = value.type in _FUNCTIONS, value.child_by_field_name("name")
    signature = shape_of(value.child_by_field_name("parameters") or value.child_by_field_name("parameter"))
    yield Definition(
        path=path, kind="function" if is_function else "value", name=name, owners=owners, node=node,
        code=_span(value), shape=shape_of(*(child for child in value.children if child != own_name)) or shape_of(value),
        is_public=is_public, signature=signature,
    )  # fmt: skip


def _decorators(members: list[Node]) -> Iterator[str]:
    """Each with its member's name. TypeScript's grammar has a method's beside it."""
    waiting = list[Node]()
    for member in members:
        waiting += (node for node in (member, *member.children) if node.type == "decorator")
        if name := text_of(member.child_by_field_name("name") or member.child_by_field_name("property")):
            yield from (" ".join([*(t for t in shape_of(one) if t[0] != "<"), "on", name]) for one in waiting)
            waiting = []


def _span(node: Node) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _import(path: str, node: Node, name: str, target: str, statement: str) -> Definition:
    package = re.search(r"""(?:from |require\()["'](?:node:)?(\w[\w.-]*|@[\w-]+/[\w.-]+)""", statement)
    return Definition(
        path=path, kind="import", name=name, node=node, code=_span(node), shape=(statement.replace("'", '"'),),
        statement=statement, target=target, package=package[1] if package else "",
    )  # fmt: skip


def exports(root: Node) -> Iterator[str]:
    """Of `export` statements, types included, and of assignments to `exports`."""
    for node in root.named_children:
        inner, first = node.child_by_field_name("declaration"), next(iter(node.children), node)
        if assigned := re.match(r"(?:module\.)?exports(?:\.([\w$]+))? *=(?!=)", text_of(node)):
            value = first.child_by_field_name("right")
            keys = value.named_children if value and value.type == "object" and not assigned[1] else []
            names = (next(iter(key.named_children), key) for key in keys if not key.is_extra)
            yield from map(text_of, names) if keys else [assigned[1] or "default"]
        elif node.type != "export_statement":
            continue
        elif any(child.type == "default" for child in node.children):
            yield "default"
        elif inner:
            named = [part for part in inner.named_children if part.type == "variable_declarator"] or [inner]
            yield from (text_of(part.child_by_field_name("name")) for part in named)
        elif any(child.type == "*" for child in node.children):
            yield text_of(node.child_by_field_name("source"))[1:-1]
        else:
            listed = (part for part in walk(node) if part.type in ("export_specifier", "namespace_export"))
            yield from (text_of(part.children[-1]) for part in listed)


def import_as(definition: Definition, statement: str, name: str) -> str:
    """A name in braces keeps the one that it has in its module."""
    bound = f"{{ {definition.target}{' as' if statement.startswith('import') else ':'} {name} }}"
    if re.match(r"\w+ \{", statement):
        return re.sub(r"\{.*?\}", bound, statement, count=1)
    return re.sub(r"[\w$]+(?= from | = )", name, statement, count=1)


def _imports(path: str, node: Node) -> Iterator[Definition]:
    source = text_of(node.child_by_field_name("source"))
    for part in walk(node) if not text_of(node).startswith("import type") else ():
        holder = part.parent or part
        if part.type == "import_specifier" and not text_of(part).startswith("type "):
            name, target = text_of(part.named_children[-1]), text_of(part.named_children[0])
            yield _import(path, node, name, target, f"import {{ {text_of(part)} }} from {source};")
        elif part.type == "identifier" and holder.type in ("import_clause", "namespace_import"):
            clause = text_of(part if holder.type == "import_clause" else holder)
            yield _import(path, node, text_of(part), text_of(part), f"import {clause} from {source};")


def _required(path: str, node: Node, declarator: Node, member: str | None) -> Iterator[Definition]:
    pattern, value = declarator.children[0], text_of(declarator.child_by_field_name("value"))
    if pattern.type == "identifier":
        name = text_of(pattern)
        yield _import(path, node, name, member or name, f"const {name} = {value};")
    for part in (part for part in pattern.named_children if not part.is_extra):
        name, target = (text_of(part.child_by_field_name(side) or part) for side in ("value", "key"))
        yield _import(path, node, name, target, f"const {{ {text_of(part)} }} = {value};")


def code_for(host: Definition, donor: Definition, text: bytes, defaults: Mapping[str, str]) -> bytes:
    """A declaration and an expression each take the form of the other."""
    own, other = (one.node.descendant_for_byte_range(*one.code) or one.node for one in (host, donor))
    if host.kind != "function" or own.type == other.type or "method_definition" in (own.type, other.type):
        return text
    if own.type.endswith("declaration"):
        return b"const %s = %s;" % (host.name.encode(), text)
    return text


def annotations(definition: Definition) -> tuple[()]:
    """TypeScript's are erased."""
    return ()


def moved_import(statement: str, origin: str, path: str) -> str:
    """Only a relative import depends on its file's place."""

    def moved(match: re.Match[str]) -> str:
        target = posixpath.join("/", posixpath.dirname(origin), match[0])
        way = posixpath.relpath(target, posixpath.join("/", posixpath.dirname(path)))
        return way if way.startswith("..") else f"./{way}"

    return re.sub(r"""(?<=["'])\.[^"']*(?=["'])""", moved, statement, count=1)
