"""JavaScript, TypeScript, Java and Go as Python syntax trees, so that one analysis serves them all."""

import ast
import functools
from typing import Any

from tree_sitter import Node

from prc.syntax import line_of, text_of, walk


def _kinds(words: str) -> set[str]:
    return set(words.split())


_FUNCTIONS = _kinds(
    "function_declaration function_expression arrow_function method_definition func_literal "
    "method_declaration constructor_declaration lambda_expression generator_function_declaration"
)
_BLOCKS = _kinds(
    "program source_file statement_block block statement_list else_clause finally_clause class_body "
    "constructor_body export_statement expression_statement lexical_declaration variable_declaration "
    "local_variable_declaration field_declaration var_declaration const_declaration "
    "resource_specification defer_statement"
)
_IGNORED = _kinds("comment line_comment block_comment modifiers import_declaration empty_statement")
_BINDINGS = _kinds(
    "variable_declarator assignment_expression augmented_assignment_expression resource "
    "short_var_declaration assignment_statement var_spec const_spec"
)
_SWITCHES = _kinds(
    "switch_statement switch_expression expression_switch_statement type_switch_statement select_statement"
)
_STRINGS = {"string", "template_string", "string_literal", "interpreted_string_literal", "raw_string_literal"}
_WRAPPERS = {"parenthesized_expression", "await_expression", "template_substitution", "literal_element"}
_CALLS = {"call_expression", "new_expression", "method_invocation", "object_creation_expression"}
_COMPARISONS = {
    "==": ast.Eq,
    "===": ast.Eq,
    "!=": ast.NotEq,
    "!==": ast.NotEq,
    "<": ast.Lt,
    ">": ast.Gt,
    "<=": ast.LtE,
    ">=": ast.GtE,
}
_CONSTANTS = {
    "true": True,
    "false": False,
    "null": None,
    "nil": None,
    "undefined": None,
    "null_literal": None,
}


def lower(root: Node) -> list[ast.stmt]:
    """The statements of a file. A class gives way to its members."""
    return _statements(root)


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in _IGNORED] if node else []


def _at(node: Node, new: Any) -> Any:
    new.lineno, new.end_lineno = line_of(node), node.end_point[0] + 1
    return new


def _statements(node: Node | None) -> list[ast.stmt]:
    if node is None or node.type in _IGNORED or node.type.endswith(("_type", "type_identifier")):
        return []
    if node.type in _BLOCKS:
        return [statement for child in _children(node) for statement in _statements(child)]
    if node.type == "class_declaration":
        return _statements(_field(node, "body"))
    if node.type == "import_statement":
        return [_at(node, statement) for statement in _imports(node)]
    return [*_statements(_field(node, "initializer", "init", "resources")), _at(node, _statement(node))]


def _imports(node: Node) -> list[ast.stmt]:
    module = text_of(_field(node, "source"))[1:-1]
    found: list[ast.stmt] = []
    for part in walk(node):
        if part.type == "import_specifier":
            name, alias = text_of(_field(part, "name")), text_of(_field(part, "alias"))
            found.append(ast.Import([ast.alias(f"{module}.{name}", alias or name)]))
        elif part.type in ("import_clause", "namespace_import"):
            found += [
                ast.Import([ast.alias(module, text_of(c))]) for c in part.children if c.type == "identifier"
            ]
    return found


def _statement(node: Node) -> ast.AST:
    kind, children = node.type, _children(node)
    if kind == "if_statement":
        branches = (_statements(_field(node, name)) for name in ("consequence", "alternative"))
        return ast.If(_expression(_field(node, "condition")), *branches)
    if kind in ("return_statement", "throw_statement"):
        value = _expression(children[0] if children else None)
        return ast.Return(value) if kind == "return_statement" else ast.Raise(value, None)
    if kind in ("try_statement", "try_with_resources_statement"):
        handlers = [_handler(child) for child in children if child.type == "catch_clause"]
        last = [s for child in children if child.type == "finally_clause" for s in _statements(child)]
        return ast.Try(_statements(_field(node, "body")), handlers, [], last)
    if kind.endswith(("for_statement", "for_in_statement", "while_statement", "do_statement")):
        target, items = _field(node, "left", "name"), _field(node, "right", "value", "condition")
        return ast.For(_expression(target), _expression(items), _statements(_field(node, "body")), [])
    if kind in ("break_statement", "continue_statement"):
        return ast.Continue()
    is_compound = kind.startswith("switch") or kind.endswith(("_statement", "_case", "_declaration"))
    if is_compound and kind not in _FUNCTIONS | _BINDINGS:  # all that is known is that its parts may run
        holder = ast.While if kind in _SWITCHES else ast.If  # `break` leaves a switch as it does a loop
        return holder(ast.Name(kind), [s for child in children for s in _statements(child)], [])
    return _as_statement(_expression(node))


def _as_statement(value: Any) -> ast.AST:
    """An expression that stands alone. A function that is assigned is defined under that name."""
    if isinstance(value, ast.NamedExpr) and isinstance(value.value, ast.FunctionDef):
        value.value.name = getattr(value.target, "id", None) or getattr(value.target, "attr", "")
        return value.value
    if isinstance(value, ast.NamedExpr):
        return ast.Assign([value.target], value.value)
    return value if isinstance(value, ast.FunctionDef) else ast.Expr(value)


def _handler(node: Node) -> Any:
    caught = [text_of(n) for c in node.children[:-1] for n in walk(c) if n.type == "type_identifier"]
    types = ast.Tuple([ast.Name(name) for name in caught]) if caught else None
    return _at(node, ast.ExceptHandler(types, None, _statements(_field(node, "body"))))


def _function(node: Node) -> ast.AST:
    listed = _field(node, "parameters", "parameter")
    kinds = ("identifier", "shorthand_property_identifier_pattern")
    names = [ast.arg(text_of(n)) for n in (walk(listed) if listed else ()) if n.type in kinds]
    arguments = ast.arguments([], names, None, [], [], None, [])
    return ast.FunctionDef(text_of(_field(node, "name")), arguments, _body(_field(node, "body")), [], None)


def _body(node: Node | None) -> list[ast.stmt]:
    if node and node.type not in _BLOCKS:  # an arrow function's expression
        return [_at(node, ast.Return(_expression(node)))]
    return _statements(node)


def _expression(node: Node | None) -> Any:
    return _at(node, _compound(node) or _operation(node) or _simple(node)) if node else ast.Constant(None)


def _part(node: Node, *names: str) -> Any:
    return _expression(_field(node, *names))


def _sign(node: Node) -> str:
    return text_of(_field(node, "operator"))


def _compound(node: Node) -> Any:
    kind, part = node.type, functools.partial(_part, node)
    if kind in _FUNCTIONS:
        return _function(node)
    if kind in _BINDINGS:
        target, value = part("left", "name"), part("right", "value")
        return ast.NamedExpr(target, ast.BinOp(target, ast.Add(), value) if _sign(node) == "+=" else value)
    if kind in _CALLS:
        callee = part("function", "constructor", "type", "name")
        if (owner := _field(node, "object")) and owner.type != "this":
            callee = ast.Attribute(_expression(owner), text_of(_field(node, "name")))
        return ast.Call(callee, [_expression(child) for child in _children(_field(node, "arguments"))], [])
    if kind in ("member_expression", "field_access", "selector_expression"):
        name, owner = text_of(_field(node, "property", "field")), part("object", "operand")
        return ast.Name(name) if getattr(owner, "id", "") == "this" else ast.Attribute(owner, name)
    if kind == "subscript_expression":
        return ast.Subscript(part("object"), part("index"))
    if kind == "ternary_expression":
        return ast.IfExp(part("condition"), part("consequence"), part("alternative"))
    if kind in ("array_creation_expression", "cast_expression", "composite_literal"):
        return part("value", "body")
    return None


def _operation(node: Node) -> Any:
    sign, part = _sign(node), functools.partial(_part, node)
    if sign in _COMPARISONS:
        return ast.Compare(part("left"), [_COMPARISONS[sign]()], [part("right")])
    if sign in ("&&", "||", "??"):
        return ast.BoolOp(ast.And() if sign == "&&" else ast.Or(), [part("left"), part("right")])
    if node.type == "binary_expression" and sign == "+":
        return ast.BinOp(part("left"), ast.Add(), part("right"))
    return ast.UnaryOp(ast.Not(), part("argument", "operand")) if sign == "!" else None


def _key(entry: Node, first: Node) -> Any:
    if first.type == "computed_property_name":
        return _expression(first.named_children[0])
    return None if entry.type == "spread_element" else ast.Constant(text_of(first).strip("'\""))


def _simple(node: Node) -> Any:
    kind, children = node.type, _children(node)
    if kind in _STRINGS:
        parts = [_expression(c) if c.type in _WRAPPERS else ast.Constant(text_of(c)) for c in children]
        return ast.JoinedStr(parts)
    if kind in _CONSTANTS:
        return ast.Constant(_CONSTANTS[kind])
    if not children and kind not in ("object", "array"):
        word = text_of(node)
        return ast.Constant(int(word[:30])) if word.isdecimal() else ast.Name(word)
    if kind == "sequence_expression" or (kind in _WRAPPERS | {"expression_list"} and len(children) == 1):
        return _expression(children[-1])
    if kind in ("object", "object_pattern") or any(child.type == "keyed_element" for child in children):
        entries = [_children(child) or [child] for child in children]
        keys: list[Any] = [_key(child, parts[0]) for child, parts in zip(children, entries, strict=True)]
        return ast.Dict(keys, [_expression(parts[-1]) for parts in entries])
    if kind in ("scoped_type_identifier", "generic_type"):
        return ast.Name(text_of(node).partition("<")[0].rpartition(".")[2])
    items = [_expression(child) for child in children]
    if kind in ("array", "array_initializer", "literal_value", "expression_list"):
        return ast.List(items)
    if kind == "spread_element":
        return ast.Starred(items[0])
    return ast.Slice(ast.Name(kind + _sign(node)), ast.List(items))  # a node that the trace finds opaque
