"""YAML from the project under scan, as plain values with line numbers.

It is built from the parser's events, because the C composer recurses and deep input would crash it. Scalars
stay text, so the key `on` is not a boolean, and no tag constructs anything.
"""

from typing import Any

import yaml

from prc.detect.checks.assessed_tree import OverLimitError, UnreadableError

_MAX_DEPTH = 100
_MAX_NODES = 2_000_000  # counting each alias as all that it stands for
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Map(dict[str, Any]):
    """A mapping that knows where it starts and where its keys are."""

    def __init__(self, line: int = 1) -> None:
        self.line = line
        self.lines: dict[str, int] = {}

    def child(self, *keys: str) -> "Map":
        """The mapping below these keys, or an empty one."""
        value = self
        for key in keys:
            found = value.get(key)
            value = found if isinstance(found, Map) else Map(value.lines.get(key, value.line))
        return value

    def children(self, key: str) -> list["Map"]:
        """The mappings in the list at `key`."""
        value = self.get(key)
        return [item for item in value if isinstance(item, Map)] if isinstance(value, list) else []


def documents(data: bytes, *, unique_keys: bool = False) -> list[Any]:
    """The documents that are not empty. Raises `UnreadableError`."""
    try:
        return [document for document in _build(data, unique_keys) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise UnreadableError(str(error.problem), line) from None
    except (yaml.YAMLError, UnicodeError):
        raise UnreadableError("it holds bytes that YAML does not allow") from None


def _build(data: bytes, unique_keys: bool) -> list[Any]:
    items: list[tuple[Any, int]] = []  # the values of the innermost open collection, with their lines
    # For each open collection: its first event, the items around it, and the count of nodes before it.
    opened: list[tuple[Any, list[tuple[Any, int]], int]] = []
    anchors: dict[str, tuple[Any, int]] = {}  # each value, and how many nodes it counts for
    nodes = 0
    for event in yaml.parse(data, yaml.CSafeLoader):
        before = nodes
        if isinstance(event, yaml.ScalarEvent):
            value: Any = None if event.value in _NULLS and not event.style else event.value
            nodes += 1 + len(event.value) // 16
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event, items, nodes))
            items, nodes = [], nodes + 1
            if len(opened) > _MAX_DEPTH:
                raise OverLimitError(f"it is nested over {_MAX_DEPTH} deep")
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            inner, (event, items, before) = items, opened.pop()
            is_map = isinstance(event, yaml.MappingStartEvent)
            value = _map(inner, _line(event), unique_keys) if is_map else [v for v, _ in inner]
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise UnreadableError("an alias has no anchor before it", _line(event))
            value, size = anchors[event.anchor]
            nodes += size
        else:
            continue
        if nodes > _MAX_NODES:
            raise OverLimitError(f"it expands to over {_MAX_NODES:,} values")
        if event.anchor:
            anchors[event.anchor] = value, nodes - before
        items.append((value, _line(event)))
    return [value for value, _ in items]


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _map(items: list[tuple[Any, int]], start: int, unique_keys: bool) -> Map:
    result = Map(start)
    merged: list[Any] = []
    for (key, line), (value, _) in zip(items[::2], items[1::2], strict=True):
        if isinstance(key, Map | list):
            raise UnreadableError("a key is not text", line)
        if unique_keys and key in result:
            raise UnreadableError("a key appears twice", line)
        if key == "<<":
            merged += value if isinstance(value, list) else [value]
        else:
            result[key], result.lines[key] = value, line
    for other in merged:
        for key in other if isinstance(other, Map) else ():
            if key not in result:
                result[key], result.lines[key] = other[key], other.lines[key]
    return result
