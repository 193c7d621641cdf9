"""The syntax of Python 3.12 to 3.14, for an older parser.

Each new construct is overwritten with an old one in the same place, so lines and columns hold. Its own text and
expressions are then put back into the tree, so that two trees are equal only if the programs are.
"""

import ast
import importlib.util
import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

NEWEST = (3, 14)

_TOKEN = re.compile(
    rb"""\#[^\n]*|(?P<prefix>(?i:[rbuft]|[bft]r|r[bft])?)(?P<quote>"{3}|'{3}|["'])|[\w\x80-\xff]+|!=|\*\*|\S"""
)
_LITERAL = re.compile(rb"""\\[^{}]|["'{}\n]""")
_NAME = rb"(?:[ \t]|\\\n)+(?P<name>[\w\x80-\xff]+)(?:[ \t]|\\\n)*"
_GENERIC = re.compile(rb"(?:def|class)" + _NAME + rb"(?=\[)")
_ALIAS = re.compile(rb"type" + _NAME + rb"(?=[\[=])")
_PARAMETERS = re.compile(rb"(?:(?:n(?::[^,:=*][^,:=]*+)?|\*n)(?:=[^,:=]++)?(?:,|\Z))++")
_Offsets = tuple[int, int]


class _Token(NamedTuple):
    start: int
    end: int
    depth: int  # a bracket has the depth of what is around it
    text: bytes
    fields: list[_Offsets] | None  # the expressions of an f-string or t-string


def parse(source: bytes | str, oldest: tuple[int, int] | None) -> ast.Module:
    """The tree of a module. `type X = v` is an annotated assignment in it, and a t-string is an f-string."""
    data = source if isinstance(source, bytes) else source.encode()
    text = importlib.util.decode_source(data) if data is source else re.sub(r"\r\n?", "\n", data.decode())
    return _Reader(text.encode(), oldest).tree()


class _Reader:
    def __init__(self, source: bytes, oldest: tuple[int, int] | None) -> None:
        self._source, self._oldest = source, oldest
        self._pieces: list[bytes] = []
        self._done = 0
        self._removed: list[tuple[tuple[int, int], str, list[ast.expr]]] = []  # place, kind and contents

    def tree(self) -> ast.Module:
        for token in self._tokens(0):
            if token.start < self._done:
                continue
            if token.fields is not None:
                self._string(token, token.fields)
            elif token.text == b"except":
                self._handler(token)
            elif token.text in (b"def", b"class", b"type"):
                self._declaration(token)
        text = b"".join([*self._pieces, self._source[self._done :]]).decode()
        tree = ast.parse(text, feature_version=self._oldest)
        nodes = list(ast.walk(tree)) if self._removed else []
        for place, kind, contents in self._removed:
            _put_back(nodes, place, kind, contents, self._error("invalid syntax", place[0]))
        return tree

    def _string(self, token: _Token, fields: list[_Offsets]) -> None:
        opening = _TOKEN.match(token.text)
        assert opening
        try:
            ast.parse(token.text)
        except SyntaxError:
            contents = [
                self._text(token.start, token.end),
                self._joined(token, len(opening["prefix"]), fields),
            ]
            stand_in = b"f" + opening["quote"] + _filler(token.text) + opening["quote"]
            since = (3, 14) if b"t" in opening["prefix"].lower() else (3, 12)
            self._replace(token.start, token.end, stand_in, "string", contents, since)

    def _joined(self, token: _Token, prefix: int, fields: list[_Offsets]) -> ast.expr:
        """The string is parsed with a number in each field, which then gives way to the field's expression."""
        edges = [token.start + prefix, *(edge for field in fields for edge in field), token.end]
        literals = [self._source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        numbered = b"".join(text + b"%d" % n for n, text in enumerate(literals[:-1])) + literals[-1]
        try:
            joined = ast.parse(token.text[:prefix].lower().replace(b"t", b"f") + numbered, mode="eval").body
        except SyntaxError as error:
            raise self._error(error.msg, self._place(token.start)[0]) from None
        whole = self._text(token.start, token.end)
        for node in list(ast.walk(joined)):
            ast.copy_location(node, whole)
            if isinstance(node, ast.FormattedValue):
                start, end = fields[ast.literal_eval(node.value)]
                node.value = self._expression(start, self._source[start:end])
        return joined

    def _handler(self, token: _Token) -> None:
        """`except A, B:`"""
        header = self._until(token.end, b":")
        if {b",", b"as"}.intersection(part.text for part in header if not part.depth) == {b","}:
            start, end = header[header[0].text == b"*"].start, header[-1].start
            caught = self._expression(start, self._source[start:end])
            self._replace(
                start, end, b"0" + _blank(self._source[start + 1 : end]), "except", [caught], (3, 14)
            )

    def _declaration(self, token: _Token) -> None:
        """`def f[T]()`, `class A[T]` and `type X[T] = v`."""
        source = self._source
        match = (_ALIAS if token.text == b"type" else _GENERIC).match(source, token.start)
        if not match or keyword.iskeyword(match["name"].decode()):
            return
        start = end = match.end()
        contents, since = [], (3, 12)
        if source.startswith(b"[", start):
            inside = self._until(start + 1, b"]")
            end = inside[-1].end
            outline = b"".join(_outline(part.text) for part in inside if not part.depth)
            if not _PARAMETERS.fullmatch(outline):
                raise self._error("invalid type parameters", self._place(start)[0])
            listed = bytearray(source[start:end])  # as a list: [T, bound, default, *Ts, *P]
            for part in inside:
                if not part.depth and part.text in (b":", b"=", b"**"):
                    listed[part.start - start : part.end - start] = b" *" if part.text == b"**" else b","
                    since = (3, 13) if part.text == b"=" else since
            contents.append(self._expression(start, bytes(listed)))
        contents.append(self._text(token.start, end))
        if token.text == b"type":
            blank = _blank(source[token.start : end])
            stand_in = match["name"] + b":0" + re.sub(b" ", b"", blank, count=len(match["name"]) + 2)
            self._replace(token.start, end, stand_in, "declaration", contents, since)
        elif opening := re.compile(rb"(?:[ \t]|\\\n)*\(").match(source, end):
            stand_in = b"(" + _blank(source[start + 1 : opening.end()])
            self._replace(start, opening.end(), stand_in, "declaration", contents, since)
        else:
            self._replace(start, end, _blank(source[start:end]), "declaration", contents, since)

    def _replace(
        self, start: int, end: int, text: bytes, kind: str, contents: list[ast.expr], since: tuple[int, int]
    ) -> None:
        place = self._place(start)
        if self._oldest and self._oldest < since:
            raise self._error(f"this syntax needs Python {since[0]}.{since[1]}", place[0])
        self._pieces += self._source[self._done : start], text
        self._done = end
        self._removed.append((place, kind, contents))

    def _expression(self, start: int, text: bytes) -> ast.expr:
        line, column = self._place(start)
        padded = b"(" + b"\n" * (line - 1) + b" " * (column - (line == 1)) + text + b"\n)"
        match _Reader(padded, self._oldest).tree().body:
            case [ast.Expr(value=value)] if text.strip():
                return value
        raise self._error("invalid syntax", line)

    def _text(self, start: int, end: int) -> ast.expr:
        node = ast.Constant(self._source[start:end].decode())
        node.lineno, node.col_offset = self._place(start)
        node.end_lineno, node.end_col_offset = self._place(end)
        return node

    def _place(self, offset: int) -> tuple[int, int]:
        return self._source.count(b"\n", 0, offset) + 1, offset - self._source.rfind(b"\n", 0, offset) - 1

    def _error(self, message: str, line: int) -> SyntaxError:
        return SyntaxError(message, ("<source>", line, 1, ""))

    def _until(self, start: int, *ends: bytes) -> list[_Token]:
        """The tokens as far as the first of `ends` that is in no bracket."""
        found = []
        for token in self._tokens(start):
            found.append(token)
            if token.text in ends and token.depth <= (-1 if token.text in b"]}" else 0):
                return found
        raise self._error(f"expected '{ends[0].decode()}'", self._place(start)[0])

    def _tokens(self, at: int) -> Iterator[_Token]:
        depth = 0
        while match := _TOKEN.search(self._source, at):
            fields: list[_Offsets] | None = [] if re.search(b"[fFtT]", match["prefix"] or b"") else None
            at = self._string_end(match.end(), match, fields) if match["quote"] else match.end()
            depth -= match[0] in (b")", b"]", b"}")
            yield _Token(match.start(), at, depth, self._source[match.start() : at], fields)
            depth += match[0] in (b"(", b"[", b"{")

    def _string_end(self, at: int, opening: re.Match[bytes], fields: list[_Offsets] | None) -> int:
        source, quote, specs = self._source, opening["quote"], 0  # how many format specs are open
        while match := _LITERAL.search(source, at):
            at = match.end()
            if source.startswith(quote, match.start()) and not specs:
                return match.start() + len(quote)
            if match[0] == b"\n" and len(quote) == 1 and not specs:
                break
            if fields is None:
                continue
            if match[0] == b"\\N" and b"r" not in opening["prefix"].lower():
                at = source.find(b"}", at) + 1 or at
            elif not specs and source.startswith((b"{{", b"}}"), match.start()):
                at += 1
            elif match[0] == b"{":
                *code, stop = (token for token in self._until(at, b"}", b"!", b":") if token.text[:1] != b"#")
                fields.append((at, (code[-1] if code and code[-1].text == b"=" else stop).start))
                at, specs = stop.start, specs + 1
            elif match[0] == b"}" and (specs := specs - 1) < 0:
                break
        raise self._error("unterminated or malformed string", self._place(opening.start())[0])


def _outline(token: bytes) -> bytes:
    """`n` for a name, the first sign of an operator, and nothing for a comment."""
    return b"n" if token.decode().isidentifier() else token[:1].strip(b"#")


def _blank(text: bytes, filler: bytes = b" ") -> bytes:
    """As many lines and columns, as one logical line."""
    return b"\\\n".join(filler * len(line) for line in text.split(b"\n"))


def _put_back(
    nodes: list[ast.AST], place: tuple[int, int], kind: str, contents: list[ast.expr], error: SyntaxError
) -> None:
    owners = {"string": ast.JoinedStr, "except": ast.ExceptHandler, "declaration": ast.stmt}
    for node in nodes if kind == "string" else reversed(nodes):  # a string's format specs are strings too
        if isinstance(node, owners[kind]) and _holds(node, place):
            if isinstance(node, ast.JoinedStr):
                _splice(node, contents.pop(), _filler(ast.literal_eval(contents[0]).encode()))
            elif isinstance(node, ast.ExceptHandler):
                node.type = contents.pop()
            vars(node).setdefault("newer", []).extend(contents)
            vars(node)["_fields"] = (*type(node)._fields, "newer")
            return
    raise error


def _filler(string: bytes) -> bytes:
    """What stands between the quotes of the f-string that takes a string's place."""
    opening = _TOKEN.match(string)
    assert opening
    return _blank(string[len(opening["quote"]) + 1 : -len(opening["quote"])], b"\1")


def _splice(string: ast.JoinedStr, parts: ast.expr, filler: bytes) -> None:
    """Put the parts where the filler is. Strings that stand side by side are one node."""
    run = "\1" * filler.count(b"\1")
    for index, part in enumerate(string.values):
        if run and isinstance(part, ast.Constant) and isinstance(part.value, str) and run in part.value:
            before, after = (
                [ast.copy_location(ast.Constant(t), part)] * bool(t) for t in part.value.split(run, 1)
            )
            string.values[index : index + 1] = *before, *getattr(parts, "values", ()), *after
            return


def _holds(node: ast.AST, place: tuple[int, int]) -> bool:
    start, end = (
        tuple(getattr(node, side + name) for name in ("lineno", "col_offset")) for side in ("", "end_")
    )
    return start <= place < end
