"""Whether a file parses, whether two versions are one program, and which statements its lines hold."""

import ast
import functools
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from types import CodeType
from typing import TYPE_CHECKING

from prc import pyast
from prc.model.change import Refusal
from prc.paths import language_of, suffix_of

if TYPE_CHECKING:
    from tree_sitter import Node

_Problem = tuple[str, int | None]  # a message and its line
_Span = tuple[int, int]  # first and last line

# Comments that a compiler, bundler or type checker acts on.
_DIRECTIVE = re.compile(
    rb"//(?:go:|line |export |extern |\s*\+build|/\s*<|[#@] source)|/\*line |//\s*(?i:(?:unordered )?output:)"
    rb"|[@#]__\w+__|@(?:jsx|flow|ts-|vite-|deprecated|\w+-environment)|webpack[A-Z]|\\u"
)
_CODING = re.compile(rb"^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)", re.M)
_STATEMENT = re.compile(r".*_(?:statement|declaration)|(?:public_)?field_definition|method_definition")
_BLOCKS = {"block", "statement_block", "class_body", "switch_body", "constructor_body"}
_NEVER_RUN = {"empty_statement", "import_declaration", "type_declaration", "const_declaration"}
_PARTS = {"parameter_declaration", "variadic_parameter_declaration", "field_declaration"}


def parse_error(path: str, source: bytes, oldest: tuple[int, int] | None = None) -> Refusal | None:
    """Why the file does not parse. None if it does, or if prc does not know its kind."""
    language = language_of(path)
    try:
        if language == "python":
            problem = _python(source, oldest)
        elif language:
            problem = _grammar(path, source)
        else:
            reader = _DATA.get(suffix_of(path))
            problem = reader(source) if reader else None
    except (RecursionError, MemoryError):
        problem = "it is nested too deeply", None
    except (ValueError, LookupError) as error:
        line = re.search(r"line (\d+)", str(error))
        problem = str(error), int(line[1]) if line else None
    return problem and Refusal("syntax_error", f"the file does not parse: {problem[0]}", path, problem[1])


def _python(source: bytes, oldest: tuple[int, int] | None) -> _Problem | None:
    try:
        pyast.compiled(source)
        if oldest:
            pyast.parse(source, max(oldest, (3, 4)))
    except SyntaxError as error:
        return error.msg, error.lineno or None
    return None


def _grammar(path: str, source: bytes) -> _Problem | None:
    from prc import syntax

    node = syntax.parse(path, source)
    if node is None or not node.has_error:
        return None
    while not node.is_error and (inner := next((c for c in node.children if c.has_error), None)):
        node = inner
    what = f"{node.type} is missing" if node.is_missing else f"unexpected {syntax.text_of(node)[:40]!r}"
    return what, syntax.line_of(node)


def _json(source: bytes) -> None:
    json.loads(source, parse_int=str)


def _toml(source: bytes) -> None:
    tomllib.loads(source.decode("utf-8-sig"))


def _yaml(source: bytes) -> _Problem | None:
    import yaml

    try:
        for _ in yaml.parse(source, yaml.SafeLoader):  # events only: no tag is built, no alias expanded
            pass
    except yaml.MarkedYAMLError as error:
        return str(error.problem), error.problem_mark.line + 1 if error.problem_mark else None
    except yaml.YAMLError as error:
        return str(error).partition("\n")[0], None
    return None


def _xml(source: bytes) -> _Problem | None:
    from xml.parsers import expat

    parser = expat.ParserCreate()
    parser.DefaultHandler = lambda _: None  # with this set, no entity is expanded
    try:
        parser.Parse(source, True)
    except expat.ExpatError as error:
        return expat.ErrorString(error.code), error.lineno
    return None


_DATA: dict[str, Callable[[bytes], _Problem | None]] = {
    ".json": _json,
    ".toml": _toml,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".xml": _xml,
}


def same_program(path: str, old: bytes, new: bytes) -> bool:
    """True only if both parse to the same tree, and differ in nothing but plain comments and layout."""
    language = language_of(path)
    if old == new or language is None:
        return old == new
    if language == "python":
        try:
            return _python_shape(old) == _python_shape(new)
        except pyast.UNPARSABLE:
            return False
    shape = _shape(path, old)
    return shape is not None and shape == _shape(path, new)


@functools.lru_cache(maxsize=8)  # a search compares many drafts with one base
def _python_shape(source: bytes) -> object:
    head = source.split(b"\n", 2)[:2]
    shebang = head[0] if source.startswith(b"#!") else None
    coding = [name for name in _CODING.findall(b"\n".join(head)) if name.lower() not in (b"utf-8", b"utf8")]
    return shebang, coding, ast.dump(pyast.parse(source))


def _shape(path: str, source: bytes) -> list[object] | None:
    """Nesting and tokens. Nesting shows where a semicolon was inferred, so a written one adds nothing."""
    from prc import syntax

    root = syntax.parse(path, source)
    if root is None or root.has_error:
        return None
    every_comment = suffix_of(path) == ".go" and (b'"C"' in source or b"func Example" in source)
    shape: list[object] = []
    pending = [(root, 0, "")]
    while pending:
        node, depth, parent = pending.pop()
        if node.type.endswith("comment"):
            if every_comment or _DIRECTIVE.search(node.text or b""):
                after = source[node.end_byte : node.end_byte + 4].replace(b"\r", b"")
                shape.append((node.text, node.start_point[1] == 0, after.startswith(b"\n\n")))
        elif node.type != ";" or parent.startswith("for_"):
            whole = not node.child_count or node.type.endswith(("string_literal", "string", "jsx_element"))
            shape.append((depth, node.type, node.text if whole else None))
            pending += [(child, depth + 1, node.type) for child in reversed(node.children)]
    return shape


def statements_by_line(path: str, source: bytes) -> dict[int, list[frozenset[int]]]:
    """For each line of code, its innermost statements or headers, as the lines where a tracer may report each."""
    try:
        found = _python_statements(source) if language_of(path) == "python" else _statements(path, source)
    except pyast.UNPARSABLE:
        return {line: [frozenset([line])] for line in range(1, source.count(b"\n") + 2)}
    table: dict[int, list[frozenset[int]]] = {}
    for written, traced in found:
        for line in written if traced else ():
            table.setdefault(line, []).append(traced)
    return table


def _python_statements(source: bytes) -> list[tuple[set[int], frozenset[int]]]:
    traced = _traced(pyast.compiled(source))
    text = [b"", *source.splitlines()]
    statements = []
    for node in ast.walk(pyast.parse(source)):
        if span := header_of(node):
            own = range(span[0], span[1] + 1)
            written = {n for n in own if text[n].lstrip()[:1] not in (b"#", b"")}
            statements.append((written | _inside_strings(node, span), frozenset(traced.intersection(own))))
    return statements


def header_of(node: ast.AST) -> _Span | None:
    """The lines of a simple statement, or those of a compound one above its body."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Global() | ast.Nonlocal():
            return None
        case ast.match_case(pattern=pattern, guard=guard):
            return pattern.lineno, (guard or pattern).end_lineno or pattern.lineno
        case ast.Match(subject=subject):
            return node.lineno, subject.end_lineno or node.lineno
        case ast.stmt() | ast.ExceptHandler():
            if body := getattr(node, "body", None):
                return _first_line(node), max(node.lineno, _first_line(body[0]) - 1)
            return node.lineno, node.end_lineno or node.lineno
    return None


def _first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _inside_strings(node: ast.AST, span: _Span) -> set[int]:
    """The lines of a statement's literals, where a blank line or a `#` is content."""
    if span[0] == span[1]:
        return set()
    found: set[int] = set()
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, ast.Constant):
            found.update(range(part.lineno, (part.end_lineno or 0) + 1))
        pending += [c for c in ast.iter_child_nodes(part) if not isinstance(c, ast.stmt | ast.ExceptHandler)]
    return found


def _traced(module: CodeType) -> set[int]:
    lines, pending = set(), [module]
    while pending:
        code = pending.pop()
        lines |= {line for _, _, line in code.co_lines() if line}
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return lines


def _statements(path: str, source: bytes) -> list[tuple[set[int], frozenset[int]]]:
    from prc import syntax

    root = syntax.parse(path, source)
    owned: dict[int, set[int]] = {}
    for owner, token in _owners(root, language_of(path) == "go") if root else ():
        owned.setdefault(owner, set()).update(range(token.start_point[0] + 1, token.end_point[0] + 2))
    return [(written, frozenset(written)) for written in owned.values()]


def _owners(root: "Node", is_go: bool) -> Iterator[tuple[int, "Node"]]:
    """Each token of code, with the ID of the innermost statement that it belongs to."""
    pending: list[tuple[Node, int | None]] = [(root, None)]
    while pending:
        node, owner = pending.pop()
        kind = node.type
        if kind.endswith("comment") or kind in _NEVER_RUN or kind == "else":
            continue
        if _STATEMENT.fullmatch(kind) and not (is_go and kind in _PARTS):
            owner = node.id
        if owner is not None and not node.child_count and kind not in ("}", "\n"):
            yield owner, node
        children = node.children
        if kind in _BLOCKS:  # a line with only a brace holds no code
            children = [child for child in children if child.is_named]
        pending += [(child, owner) for child in children]
