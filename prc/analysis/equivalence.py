"""Whether two versions of a file are one program."""

import ast
import functools
import re

from prc import pyast
from prc.languages.python import PYTHON
from prc.languages.registry import language_of, parse
from prc.paths import suffix_of

# Comments that a compiler, bundler or type checker acts on.
_DIRECTIVE = re.compile(
    rb"//(?:go:|line |export |extern |\s*\+build|/\s*<|[#@] source)|/\*line |//\s*(?i:(?:unordered )?output:)"
    rb"|[@#]__\w+__|@(?:jsx|flow|ts-|vite-|deprecated|\w+-environment)|webpack[A-Z]|\\u"
)
_CODING = re.compile(rb"^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)", re.M)


def same_program(path: str, old: bytes, new: bytes) -> bool:
    """True only if they differ in nothing but plain comments, layout and a last `return None`."""
    language = language_of(path)
    if old == new or language is None:
        return old == new
    if language is PYTHON:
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
    return shebang, coding, ast.dump(_without_last_returns(pyast.parse(source)))


def _without_last_returns(module: ast.Module) -> ast.Module:
    """A function that ends in `return None` would return that anyway."""
    for node in pyast.statements(module):
        match node:
            case ast.FunctionDef(body=[_, *_, ast.Return(value=None | ast.Constant(value=None))]):
                node.body.pop()
    return module


def _shape(path: str, source: bytes) -> list[object] | None:
    """Nesting and tokens. Nesting shows where a semicolon was inferred, so a written one adds nothing."""

    root = parse(path, source)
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
