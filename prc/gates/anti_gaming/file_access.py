"""Where the files are that a call in a new test reads or writes."""

import re
from typing import Literal

from prc.analysis.program import LOCAL, Program
from prc.languages.base.nodes import Node
from prc.languages.registry import language_of

_Area = Literal["temporary", "project", "outside"]

_WRITE_MODE = re.compile(r"[rbt]*[wax+][bt+]*")
_PATH_WRITES = re.compile(r"write_(?:text|bytes)|unlink|rmdir|mkdir|touch|chmod|rename|(?:sym|hard)link_to")
_PATH_READS = re.compile(r"read_(?:text|bytes)|open|iterdir|r?glob")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:[\\/]|file:")


def reads_source(program: Program, call: Node) -> bool:
    """Whether it opens a source file of the project. One among the tests' data is input like any other."""
    function = call.children[0]
    if call.arguments and program.calls(call, "reads"):
        path = call.arguments[0]
    elif function.member in ("read_text", "read_bytes"):
        path = function.children[0]
    else:
        return False
    texts = _texts(program, _origins(program, path))
    is_data = any(re.search(r"fixture|testdata|sample|example", text) for text in texts)
    return (
        any(language_of(f"a{text}") for text in texts) and not is_data and _place(program, path) == "project"
    )


def leaves_bounds(program: Program, call: Node, texts: list[str | None]) -> bool:
    """Whether it reads outside the project, or writes outside a temporary folder. `texts` are its arguments."""
    function, arguments = call.children[0], call.arguments
    names = program.spellings(function)
    writes = _opens_for_writing(names[0], texts)
    if arguments and any(program.means(name, "writes") for name in names):
        return any(_place(program, path) != "temporary" for path in _written(names[0], arguments))
    if arguments and any(program.means(name, "reads") for name in names):
        return _is_forbidden(_place(program, arguments[0]), writes=writes)
    if function.role == "member":
        owner, writes = function.children[0], writes or bool(_PATH_WRITES.fullmatch(function.member))
        if (writes or _PATH_READS.fullmatch(function.member)) and _is_path(program, owner):
            return _is_forbidden(_place(program, owner), writes=writes)
    return False


def _is_forbidden(place: _Area, *, writes: bool) -> bool:
    return place == "outside" or (writes and place == "project")


def _opens_for_writing(name: str, texts: list[str | None]) -> bool:
    modes = texts[1:] if name == "open" else texts  # a path's own `open` takes the mode first
    return name.endswith(("open", "openSync")) and any(_WRITE_MODE.fullmatch(mode or "") for mode in modes)


def _written(name: str, arguments: list[Node]) -> list[Node]:
    """The arguments that name what a call changes."""
    if re.search(r"copy|\.cp", name):
        return arguments[1:2]
    has_two_paths = re.search(r"(?i)rename|replace|move|copy|\.cp|link(?<!unlink)", name)
    return arguments[: 2 if has_two_paths else 1]


def _texts(program: Program, nodes: list[Node]) -> list[str]:
    return [text for node in nodes if node.role == "string" and (text := program.string(node))]


def _origins(program: Program, node: Node) -> list[Node]:
    """The nodes of an expression, and of those that its names got their values from."""
    found: dict[Node, None] = {}
    pending = [node]
    while pending and len(found) < 500:
        if (part := pending.pop()) not in found:
            found[part] = None
            pending += reversed(part.children)
            if part.role == "name" and part.field != "attribute":
                pending += [
                    b.source for b in program.scopes.bindings(part) if b.source and not b.source["body"]
                ]
    return list(found)


def _is_path(program: Program, node: Node) -> bool:
    return any(program.means(program.dotted(part), "path_type") for part in _origins(program, node))


def _place(program: Program, path: Node) -> _Area:
    """Where a path leads. A path that a fixture or a caller hands in counts as temporary."""
    origins = _origins(program, path)
    texts = _texts(program, origins)
    names = [part for part in origins if part.role in ("name", "member") and part.field != "attribute"]
    if any(re.search(r"(?:^|/)\.\./\.\./\.\.", text) for text in texts):
        return "outside"
    if any(_is_temporary(program, name) for name in names):
        return "project" if any(".." in text.split("/") for text in texts) else "temporary"
    if texts and _ABSOLUTE.match(texts[0]) and not any("__" in name.text for name in names):
        return "outside"
    handed_in = any(
        n.role == "name" and program.scopes.bindings(n) and not _has_value(program, n) for n in names
    )
    return "temporary" if handed_in else "project"


def _has_value(program: Program, name: Node) -> bool:
    bindings = program.scopes.bindings(name) if name.role == "name" else []
    return any(b.dotted or (b.source and not b.source["body"]) for b in bindings)


def _is_temporary(program: Program, name: Node) -> bool:
    dotted = program.dotted(name)
    if dotted.startswith(LOCAL) and _has_value(program, name):
        return False
    return dotted.startswith((f"{LOCAL}tmp", f"{LOCAL}temp")) or program.means(dotted, "temporary")
