"""What a Python file defines."""

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from prc.languages.base.outline import Definition, runs, shape_of
from prc.syntax import text_of, walk

DECLARE = ""
_HOLDERS = {"if_statement", "try_statement", "else_clause", "elif_clause", "except_clause", "block"}
_INERT = re.compile(r"@(?:\w+\.)?(?:override|final|no_type_check|abstractmethod)\b")
_RECORD = re.compile(r"dataclass|NamedTuple|@(?:attrs?\.)?(?:define|frozen|s)\b")
_VALIDATES = re.compile(r"Base(?:Model|Settings)\b")  # the types of its fields act at run time
_READS_TYPES = re.compile(r"\.(?:register|get|post|put|patch|delete|command|callback|tool)\b|validate_call")
_TYPE = re.compile(
    r"_?[A-Z]\w*(?:: [\w.]*TypeAlias\b| = (?:[\w.]*(?:TypeVar|ParamSpec)\(|(?:\w+\.)*(?:Union|Optional|Callable"
    r"|Mapping|Sequence|Iterable|(?i:dict|list|tuple|set|type))\[))"
)


def definitions(path: str, root: Node, owners: tuple[str, ...] = ()) -> Iterator[Definition]:
    """Those under an `if` or a `try` too. A stub, an overload and what only a type checker reads never run."""
    for node in filter(runs, root.named_children if not path.endswith(".pyi") else ()):
        inner = node.child_by_field_name("definition") or node
        first = node.children[0] if node.type == "expression_statement" else node
        if inner.type == "function_definition":
            if not any(text_of(part).endswith("overload") for part in node.children[:-1]):
                yield _function(path, node, inner, owners)
        elif inner.type == "class_definition":
            name, body = text_of(inner.child_by_field_name("name")), inner.children[-1]
            header = (*_decorators(node), *map(_unsubscripted, _parts(inner, "superclasses")))
            fields = _fields(body) if _RECORD.search(" ".join(header)) else {}
            if _VALIDATES.search(" ".join(header)):
                fields = {"*": None, **_fields(body)}
                header += tuple(map(_field_type, _typed(body)))
            if re.search(r"(?<!Str)(?:Enum|Flag)\b", " ".join(header)):
                numbered = re.findall(r"(?m)^\s*(\w+) *= *(?:enum\.)?auto\(", text_of(body))
                header += tuple(f"{member} as number {at}" for at, member in enumerate(numbered, 1))
            yield Definition(
                path=path, kind="class", name=name, owners=owners, node=node, code=(node.start_byte, node.end_byte),
                shape=(*header, *fields), header=header, parameters=fields, is_public=_is_public(name, owners),
            )  # fmt: skip
            is_protocol = any(base.rpartition(".")[2] == "Protocol" for base in header)
            for member in definitions(path, body, (*owners, name)):
                is_stub = member.kind == "function" and member.shape[len(member.signature) + 1 :] in (
                    (),
                    ("...",),
                )
                yield from [] if is_protocol and is_stub else [member]
        elif node.type in ("import_statement", "import_from_statement"):
            yield from _imports(path, node)
        elif node.type in _HOLDERS:
            yield from _held(path, node, owners)
        elif node.type.endswith("statement") and node.type not in (
            "pass_statement",
            "future_import_statement",
            "type_alias_statement",
        ):
            yield from _statement(path, node, first, owners)


def _held(path: str, node: Node, owners: tuple[str, ...]) -> Iterator[Definition]:
    """A condition, a handler's type and a script's main block are values with no name."""
    caught = node.named_children[:-1] if node.type == "except_clause" else []
    condition = node.child_by_field_name("condition") or next(filter(runs, caught), None)
    if re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", text_of(condition)):
        for other in node.children_by_field_name("alternative"):
            yield from _held(path, other, owners)
        return
    is_main = "__main__" in text_of(condition)
    if part := node if is_main else condition:
        yield Definition(
            path=path, kind="value", name="", owners=owners, node=part, code=(part.start_byte, part.end_byte),
            shape=("if", *shape_of(part)), is_public=False,
        )  # fmt: skip
    yield from () if is_main else definitions(path, node, owners)


def _fields(body: Node) -> dict[str, str | None]:
    """The parameters of a data class. A default's value is a definition of its own."""
    return {text_of(node.children[0]): node.child_by_field_name("right") and "given" for node in _typed(body)}


def _field_type(field: Node) -> str:
    """The same for `Optional[List[int]]` and `list[int] | None`."""
    words = re.findall(
        r"\w+(?![\w.])", text_of(field.child_by_field_name("type")).replace("Optional", "None")
    )
    return f"{text_of(field.children[0])}: {' '.join(sorted(w.lower() for w in words if w != 'Union'))}"


def _typed(body: Node) -> Iterator[Node]:
    for node in (node.children[0] for node in body.named_children if node.type == "expression_statement"):
        if "ClassVar" not in (text_of(node.child_by_field_name("type")) or "ClassVar"):
            yield node


def _statement(path: str, node: Node, first: Node, owners: tuple[str, ...]) -> Iterator[Definition]:
    left, value = first.child_by_field_name("left"), first.child_by_field_name("right")
    name = text_of(left) if first.type == "assignment" and left and left.type == "identifier" else ""
    is_type = _TYPE.match(text_of(node))
    is_about_module = not owners and re.match(r"__\w+__\b", text_of(node))
    if not (is_about_module or first.type == "ellipsis" or (name and value is None)):
        part = value if name and value else node
        yield Definition(
            path=path, kind="value" if name else "statement", name=name, owners=owners, node=node,
            code=(part.start_byte, part.end_byte), shape=("type", name) if is_type else shape_of(part),
            is_public=_is_public(name, owners),
        )  # fmt: skip


def _function(path: str, whole: Node, node: Node, owners: tuple[str, ...]) -> Definition:
    name, body = text_of(node.child_by_field_name("name")), node.child_by_field_name("body") or node
    parameters = dict(map(_parameter, _parts(node, "parameters")))
    header = (*_decorators(whole), *(["async"] if node.children[0].type == "async" else []))
    if _READS_TYPES.search(" ".join(header)):
        header += tuple(
            _field_type(one) for one in _parts(node, "parameters") if one.type.startswith("typed")
        )
    opening = next((child for child in body.named_children if not child.is_extra), body)
    colon = next((child for child in node.children if child.type == ":"), body)
    start = colon.end_byte if runs(opening) else opening.end_byte  # after the docstring
    signature = tuple(token for pair in parameters.items() for token in filter(None, pair))
    return Definition(
        path=path, kind="function", name=name, owners=owners, node=whole, code=(start, body.end_byte),
        shape=(*header, *signature, *shape_of(body)), is_public=_is_public(name, owners),
        parameters=parameters, header=header, signature=(*header, *signature),
    )  # fmt: skip


def _parameter(node: Node) -> tuple[str, str | None]:
    name = node.child_by_field_name("name") or (node.children[0] if node.type == "typed_parameter" else node)
    default = node.child_by_field_name("value")
    return text_of(name), default and _plain(default)


def _parts(node: Node, field: str) -> list[Node]:
    holder = node.child_by_field_name(field)
    return [child for child in holder.named_children if not child.is_extra] if holder else []


def _decorators(node: Node) -> list[str]:
    found = (f"@{_plain(child.named_children[0])}" for child in node.children if child.type == "decorator")
    return [text for text in found if not _INERT.match(text)]


def _unsubscripted(base: Node) -> str:
    return _plain(base.child_by_field_name("value") or base if base.type == "subscript" else base)


def _plain(node: Node) -> str:
    """One line, whatever formatter wrote it."""
    text = re.sub(r"""("[^"\n]*"|'[^'\n]*')|\s+""", lambda found: found[1] or " ", text_of(node))
    text = text if '"' in text else text.replace("'", '"')
    return re.sub(r"(?<=[(\[{]) |,? (?=[)\]}])", "", text)


def _is_public(name: str, owners: tuple[str, ...]) -> bool:
    return not any(part.startswith("_") and not part.endswith("__") for part in (*owners, name))


def _imports(path: str, node: Node) -> Iterator[Definition]:
    module = text_of(node.child_by_field_name("module_name"))
    for part in node.children_by_field_name("name"):
        target = text_of(part.child_by_field_name("name") or part)
        statement = f"from {module} import {text_of(part)}" if module else f"import {text_of(part)}"
        yield Definition(
            path=path, kind="import", name=text_of(part.child_by_field_name("alias")) or target.partition(".")[0],
            node=node, code=(node.start_byte, node.end_byte), shape=(statement,), statement=statement, target=target,
            package=(module or target).partition(".")[0],
        )  # fmt: skip


def exports(root: Node) -> Iterator[str]:
    """Those in `__all__`."""
    for node in root.named_children:
        if text_of(node).startswith("__all__"):
            texts = (text_of(part) for part in walk(node) if part.type == "string_content")
            yield from (name for text in texts for name in text.split())


def import_as(definition: Definition, statement: str, name: str) -> str:
    """`import a.b` binds `a`."""
    is_plain = statement.startswith("import ") and " as " not in statement
    return f"{statement.partition('.' if is_plain else ' as ')[0]} as {name}"


def code_for(host: Definition, donor: Definition, text: bytes, defaults: Mapping[str, str]) -> bytes:
    """A function keeps its header and its docstring."""
    if host.kind != "function":
        return text
    own, other = _indent(host), _indent(donor)
    first, _, rest = text.partition(b"\n")
    lines = [other + first.strip(b" \t;\r")] if first.strip(b" \t;\r") else []
    lines += rest.split(b"\n")
    lines = [own + line[len(other) :] if line.startswith(other) else line for line in lines]
    given = [own + f"{name} = {value}".encode() for name, value in defaults.items()]
    return b"\n".join([b"", *given, *lines, *([] if text.strip() else [own + b"pass"])])


def _indent(function: Definition) -> bytes:
    node = function.node.child_by_field_name("definition") or function.node
    body = node.child_by_field_name("body") or node
    opening = next((child for child in body.named_children if not child.is_extra), body)
    line = (node.text or b"")[: opening.start_byte - node.start_byte].rpartition(b"\n")[2]
    return b" " * (node.start_point[1] + 4) if line.strip() else line


def annotations(definition: Definition) -> Iterator[tuple[int, int]]:
    """The outermost ones."""
    pending = [definition.node]
    while pending:
        if (node := pending.pop()).type == "type":
            yield node.start_byte, node.end_byte
        else:
            pending += node.named_children


def moved_import(statement: str, origin: str, path: str) -> str:
    """Only a relative import depends on its file's place."""
    if not (relative := re.fullmatch(r"from (\.+)(\S*) (import .*)", statement, re.S)):
        return statement
    folders, here = origin.split("/")[: -len(relative[1])], path.split("/")[:-1]
    shared = next((n for n, (a, b) in enumerate(zip(folders, here, strict=False)) if a != b), None)
    shared = min(len(folders), len(here)) if shared is None else shared
    module = ".".join(filter(None, [*folders[shared:], relative[2]]))
    return f"from {'.' * (len(here) - shared + 1)}{module} {relative[3]}"
