"""What a file defines at its top level and in its classes."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, Protocol

from attrs import field, frozen
from tree_sitter import Node

from prc.syntax import text_of

DefinitionKind = Literal["function", "class", "value", "import", "statement"]


class Word(NamedTuple):
    """A name in code."""

    text: str
    start: int
    end: int
    owner: str | None  # the `a` of `a.b`; None if it is no member
    owner_start: int
    is_key: bool  # of an argument or an object, and so no variable


@frozen(kw_only=True, eq=False)
class Definition:
    """One statement, or one name of an import. A class is its header, and its members are listed apart."""

    path: str
    kind: DefinitionKind
    name: str  # empty for a statement
    owners: tuple[str, ...] = ()  # the classes around it
    node: Node = field(repr=False)  # with its decorators
    code: tuple[int, int]  # the bytes that another version's can replace
    shape: tuple[str, ...] = field(repr=False)  # its tokens, without comments, types and docstrings
    is_public: bool = True
    parameters: Mapping[str, str | None] = {}  # with their defaults, if they lie outside `code`
    header: tuple[str, ...] = ()  # what else outside `code` acts at run time, such as decorators
    signature: tuple[str, ...] = ()  # what a caller depends on
    statement: str = ""  # for an import, one that binds only this name
    target: str = ""  # for an import, the name that it has in its own module
    package: str = ""  # for an import that is not relative, the first part of its module

    @property
    def title(self) -> str:
        """`Cache.get`."""
        return ".".join([*self.owners, self.name]) if self.name else "a statement"

    @property
    def lines(self) -> range:
        """Counted from 1."""
        return range(self.node.start_point[0] + 1, self.node.end_point[0] + 2)

    @property
    def holds_code(self) -> bool:
        """Whether it is a function, or a value with the body of one in it."""
        return self.kind == "function" or any(token.startswith("<statement_block ") for token in self.shape)

    @functools.cached_property
    def words(self) -> list[Word]:
        """The names in it, outside types."""
        return list(words_in(self.node))


class Outline(Protocol):
    """An `outline` module."""

    DECLARE: str  # what stands before a local variable's first assignment

    def definitions(self, path: str, root: Node) -> Iterable[Definition]:
        """In the order of the file."""

    def code_for(
        self, host: Definition, donor: Definition, text: bytes, defaults: Mapping[str, str]
    ) -> bytes:
        """The donor's code, `text`, fit to replace the host's. `defaults` are for parameters that the host lacks."""

    def annotations(self, definition: Definition) -> Iterable[tuple[int, int]]:
        """The bytes of the types in it that are evaluated when it runs."""

    def exports(self, root: Node) -> Iterable[str]:
        """The names that a file says it offers. `./x` stands for all those of that module."""

    def import_as(self, definition: Definition, statement: str, name: str) -> str:
        """An import's statement, such that it binds another name."""

    def moved_import(self, statement: str, origin: str, path: str) -> str:
        """An import of the file `origin`, for the file `path`."""


_TYPES = {"type", "type_annotation", "type_parameters", "type_arguments"}
_IMPORTED = {"dotted_name", "aliased_import", "import_specifier", "export_specifier", "import_clause"}
_LITERALS = {
    "string_content",
    "string_fragment",
    "integer",
    "float",
    "number",
    "regex_pattern",
    "regex_flags",
}
_CASTS = {"as_expression", "satisfies_expression", "non_null_expression"}
_LAYOUT = {*",:;()'\"", "parenthesized_expression", "string_end", "line_continuation", "->"}
_WHOLE = {"string_content", "format_specifier"}  # their children leave out some of the text
_GROUP = re.compile(  # what parentheses or an indentation can end earlier or later
    r".*(?:block|operator|argument_list|arguments|tuple)|await|lambda|yield"
    r"|(?:binary|unary|ternary|conditional|await|yield|new|named|sequence)_expression"
)


def runs(node: Node) -> bool:
    """Whether it is code that runs, and no comment, type or docstring."""
    if (kind := node.type) == "expression_statement":
        return node.child_count != 1 or node.children[0].type != "string"
    if kind == "accessibility_modifier":  # on a parameter, it makes a property
        return bool(node.parent and node.parent.type.endswith("parameter"))
    return kind not in _TYPES and not kind.endswith("comment")


def uncast(node: Node) -> Node:
    """The value in Python's `cast(type, value)`, or else the node."""
    is_cast = node.type == "call" and text_of(node.children[0]) in ("cast", "t.cast", "typing.cast")
    return (node.children[1].named_children or [node])[-1] if is_cast else node


def _code(root: Node, *, casts: bool = False) -> Iterator[Node]:
    pending = [root]
    while pending:
        if runs(node := pending.pop() if casts else uncast(pending.pop())):
            yield node
            if node.child_count and (kind := node.type) not in _WHOLE:
                pending += node.children[:1] if kind in _CASTS else node.children[::-1]


def shape_of(*nodes: Node | None) -> tuple[str, ...]:
    """Equal for code that differs only in layout, comments, types and docstrings."""
    shape, ends = list[str](), list[int]()
    for node in (part for root in nodes if root for part in _code(root)):
        while ends and ends[-1] <= node.start_byte:
            ends.pop()
            shape.append("<end 0>")
        if (
            node.parent
            and node.parent.type == "string"
            and _continues(node.parent)
            and "string_" in node.type
        ):
            if node.type == "string_content":
                shape[-1:] = ["".join(shape[-1:]) + text_of(node)]
        elif node.type == "string_start":
            shape.append(text_of(node).rstrip("'\"").lower().replace("u", ""))
        elif node.type in _LAYOUT and not _has_meaning(node):
            continue
        elif node.type in ("public", "private", "protected"):
            shape.append("property")
        elif not node.child_count or node.type in _WHOLE:
            shape.append(text_of(node))
        elif _GROUP.fullmatch(node.type):
            ends += [] if node.type.endswith("block") else [node.end_byte]
            shape.append(f"<{node.type} {sum(map(runs, node.named_children))}>")
    return (*shape, *["<end 0>"] * len(ends))


def _has_meaning(mark: Node) -> bool:
    """Whether punctuation is more than layout: `x[1:]`, `{a: b}`, the tuple `a,` and the hole in `[, a]`."""
    holder, before = mark.parent or mark, mark.prev_sibling or mark
    if mark.type != ",":
        return mark.type == ":" and holder.type in ("slice", "pair", "pair_pattern")
    if holder.type in ("array", "array_pattern"):
        return before.type in ("[", ",")
    items = (
        sum(map(runs, holder.named_children)) - (holder.type == "subscript") if holder.child_count < 6 else 0
    )
    return items == 1 and holder.type in ("subscript", "expression_list", "pattern_list", "tuple_pattern")


def _continues(string: Node) -> bool:
    """Whether it is the second part of `"a" "b"`."""
    before = (
        string.prev_named_sibling if string.parent and string.parent.type == "concatenated_string" else None
    )
    if not (before and before.child_count == string.child_count == 3):
        return False
    first, second = (set(text_of(one.children[0]).lower()) & {"r", "f"} for one in (before, string))
    return first == second or not re.search(r"[\\{}]", text_of(string))


def literals(root: Node) -> list[str]:
    """The strings, numbers and regular expressions in code that runs."""
    return [text_of(node) for node in _code(root) if node.type in _LITERALS]


def words_in(root: Node) -> Iterator[Word]:
    """The names in code that runs, outside imports."""
    for node in _code(root, casts=True):
        if node.type.endswith(("identifier", "identifier_pattern")) and not node.child_count:
            parent = node.parent
            if parent and parent.type in _IMPORTED:
                continue
            owner = parent.child_by_field_name("object") if parent else None
            owner = None if owner == node or (parent and "subscript" in parent.type) else owner
            is_key = node.type.endswith("property_identifier") and not node.type.startswith("shorthand")
            is_key |= bool(parent and parent.type == "keyword_argument" and parent.children[0] == node)
            yield Word(
                text_of(node),
                node.start_byte,
                node.end_byte,
                owner and text_of(owner),
                (owner or node).start_byte,
                is_key,
            )
