"""Finding the call that a scanner points at, and editing its arguments in place."""

import ast
import codecs
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from prc import pyast
from prc.fixers.registry import Declined
from prc.fixers.security.names import NameScope, scoped_calls
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.tree import Tree

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "request")
REQUESTS = frozenset(f"requests.{owner}{verb}" for owner in ("", "api.", "Session().") for verb in _VERBS)
HTTPX = frozenset(f"httpx.{name}" for name in (*_VERBS, "stream", "Client", "AsyncClient"))

_AFTER_ARGUMENTS = re.compile(rb"#[^\r\n]*|([,)])")
_COMMENT_AHEAD = re.compile(rb"[^\r\n#]*#")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:#[^\r\n]*)?(\r\n|\n|\r)")


class ParsedFile:
    """A parsed file, with its calls indexed by line."""

    def __init__(self, data: bytes) -> None:
        body = data.removeprefix(codecs.BOM_UTF8)
        root = pyast.parse(body.decode())
        self.data = data
        self.starts = list(
            itertools.accumulate(map(len, body.splitlines(keepends=True)), initial=len(data) - len(body))
        )
        self.calls = [
            CallSite(self, node, scope, scope.resolve(node.func)) for node, scope in scoped_calls(root)
        ]
        self.on_line: defaultdict[int, list[CallSite]] = defaultdict(list)
        for call in self.calls:
            if call.name:
                for line in range(call.node.lineno, (call.node.end_lineno or 0) + 1):
                    self.on_line[line].append(call)

    def span(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        """Where a node starts and ends in the file's bytes."""
        end = self.starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return self.starts[node.lineno - 1] + node.col_offset, end


class CallSite(NamedTuple):
    """A call, and the dotted name of what it calls if that is certain."""

    module: ParsedFile
    node: ast.Call
    scope: NameScope
    name: str | None

    def keyword(self, name: str) -> ast.expr | None:
        """The value passed under this name."""
        return next((keyword.value for keyword in self.node.keywords if keyword.arg == name), None)

    def require_visible_arguments(self) -> None:
        """Decline if `*args` or `**kwargs` may hold the argument in question."""
        starred = any(isinstance(argument, ast.Starred) for argument in self.node.args)
        if starred or any(keyword.arg is None for keyword in self.node.keywords):
            raise Declined("hidden-arguments", "The call takes * or ** arguments, which may already set it.")

    def replace(self, node: ast.expr, text: str) -> Splice:
        """Write `text` in place of a node."""
        return Splice(*self.module.span(node), text.encode())

    def rename(self, node: ast.expr, name: str) -> Splice:
        """Change the last part of `module.attribute`."""
        if not isinstance(node, ast.Attribute):
            raise Declined("needs-import", f"The name is imported directly. Import and use {name} instead.")
        end = self.module.span(node)[1]
        return Splice(end - len(node.attr), end, name.encode())

    def append(self, argument: str) -> Splice:
        """Add a last argument, on a line of its own if the one before it has one."""
        data, text = self.module.data, argument.encode()
        close = self.module.span(self.node)[1] - 1
        given: list[ast.expr | ast.keyword] = [*self.node.args, *self.node.keywords]
        if not given:
            return Splice(close, close, text)
        last = max(given, key=self.module.span)
        start, end = self.module.span(last)
        if end > close:
            raise Declined(
                "hidden-arguments", "The only argument is a generator with no brackets of its own."
            )
        marks = [mark for mark in _AFTER_ARGUMENTS.finditer(data, end, close) if mark[1]]
        end = marks[-1].end() if marks else end
        comma = bool(marks) and marks[-1][1] == b","
        indent = data[self.module.starts[last.lineno - 1] : start]
        alone = not indent.strip()
        if comma and alone and (rest := _REST_OF_LINE.match(data, end, close)):
            return Splice(rest.end(), rest.end(), indent + text + b"," + rest[1])
        if comma:
            return Splice(end, end, b" " + text + b",")
        if alone and len(given) > 1 and not _COMMENT_AHEAD.match(data, end):  # a comment keeps its line
            line_start = start - len(indent)
            newline = b"\r\n" if data.endswith(b"\r\n", 0, line_start) else data[line_start - 1 : line_start]
            return Splice(end, end, b"," + newline + indent + text)
        return Splice(end, end, b", " + text)


def is_literal(node: ast.expr | None, value: bool | None) -> bool:
    """Whether the node is exactly `True`, `False` or `None`."""
    return isinstance(node, ast.Constant) and node.value is value


@functools.lru_cache(maxsize=8)
def _parsed(data: bytes) -> ParsedFile | str:
    try:
        return ParsedFile(data)
    except UnicodeDecodeError:
        return "The file is not UTF-8. Convert it first."
    except pyast.UNPARSABLE:
        return "The file does not parse as Python 3.14 or earlier."


def locate(finding: Finding, tree: Tree, names: Container[str]) -> CallSite | None:
    """The call to one of `names` that the finding is about."""
    place = finding.locations[0]
    module = _parsed(tree.read(place.path))
    if isinstance(module, str):
        raise Declined("unparsable", module)
    calls = [call for call in module.on_line.get(place.line or 0, ()) if call.name in names]
    if len(calls) > 1 and place.line and place.column:
        calls = _at(calls, place.line, place.column - 1)
    if len(calls) > 1:
        raise Declined("ambiguous", "Several such calls share the line. Put each on a line of its own.")
    return calls[0] if calls else None


def _at(calls: list[CallSite], line: int, column: int) -> list[CallSite]:
    """Ruff points at the call, a keyword or a value. Bandit pairs the call's column with a keyword's line."""
    module = calls[0].module
    offset = module.starts[line - 1] + column
    exact = [call for call in calls if module.span(call.node)[0] == offset]
    aligned = [call for call in calls if call.node.col_offset == column]
    around = [call for call in calls if offset in range(*module.span(call.node))]
    innermost = sorted(around, key=lambda call: module.span(call.node))[-1:]
    return exact or aligned or innermost or calls
