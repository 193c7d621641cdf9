"""The owner's YAML files: one document, checked against a schema, with errors that give the line."""

from pathlib import Path
from typing import Any

import yaml

from prc import inputs
from prc.errors import InputError

MAX_BYTES = inputs.MIB
MAX_DEPTH = 32
_MAX_DIGITS = 100  # a longer number stays text: converting it takes quadratic time
_Where = tuple[str | int, ...]
_NAMES = [(key,) for key in ("id", "name", "finding", "source_ref", "path")]  # text, even if it is all digits
_SLIPS = {  # what is hard to see on the line of an error, or on the one above
    b"\t": "use spaces, not tabs",
    "\N{NO-BREAK SPACE}".encode(): "replace the no-break space with a plain one",
    b"```": "remove the Markdown fence around it",
}


class Document:
    """A parsed file. An empty value counts as a key that was left out."""

    def __init__(self, path: Path, what: str) -> None:
        self.path = path
        self._lines: dict[_Where, int] = {}
        source = inputs.read_bytes(path, what, MAX_BYTES)
        try:
            self._check_shape(source)
            loader = yaml.CSafeLoader(source)
            node = loader.get_single_node()
            self.data: Any = {} if node is None else self._value(loader, node, ())
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, source) from error
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{path} is not valid YAML in UTF-8 or UTF-16: {error}") from error

    def check(self, schema: str) -> None:
        """Raise for the first way in which the data breaks the schema."""
        if violation := inputs.violation(self.data, schema):
            raise self.error(violation.where, str(violation))

    def error(self, where: _Where, message: str) -> InputError:
        """An error at the line of a key."""
        while where and where not in self._lines:
            where = where[:-1]
        return InputError(f"{self.path}:{self._lines.get(where, 1)}: {message}")

    def _check_shape(self, source: bytes) -> None:
        """Composing recurses, and aliases multiply, so both are bounded on the flat events first."""
        depth = 0
        for event in yaml.parse(source, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            if depth > MAX_DEPTH:
                raise InputError(f"{self.path}:{line}: nested more than {MAX_DEPTH} deep")
            if isinstance(event, yaml.AliasEvent):
                raise self._alias_error(line)

    def _syntax_error(self, error: yaml.MarkedYAMLError, source: bytes) -> InputError:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "alias" in (error.context or ""):
            return self._alias_error(line)
        near = b"\n".join(source.splitlines()[max(0, line - 2) : line])
        slip = next((f"; {said}" for mark, said in _SLIPS.items() if mark in near), "")
        problem = " ".join(filter(None, [error.context, error.problem]))
        return InputError(f"{self.path}:{line}: not valid YAML: {problem}{slip}")

    def _alias_error(self, line: int) -> InputError:
        return InputError(
            f"{self.path}:{line}: a value that starts with * is a YAML alias, which is not read. "
            "Write the value out, in quotes if it is a pattern"
        )

    def _value(self, loader: Any, node: yaml.Node, where: _Where) -> Any:
        self._lines.setdefault(where, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(loader, item, (*where, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(loader, node, where)
        return self._scalar(loader, node, where)

    def _scalar(self, loader: Any, node: yaml.Node, where: _Where) -> Any:
        is_number = node.tag.endswith((":int", ":float"))
        is_name_or_long = where[-1:] in _NAMES or len(node.value) > _MAX_DIGITS
        if node.tag.endswith(":timestamp") or (is_number and is_name_or_long):
            return node.value
        try:
            return loader.construct_object(node)
        except (LookupError, ValueError):
            kind = node.tag.rpartition(":")[2]
            raise self.error(where, f"{node.value[:40]!r} is not a valid {kind}") from None

    def _mapping(self, loader: Any, node: yaml.MappingNode, where: _Where) -> dict[str, Any]:
        mapping = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in mapping:
                raise InputError(
                    f"{self.path}:{line}: the key {name} is already on line {self._lines[(*where, name)]}; "
                    "merge the two into one"
                )
            self._lines[(*where, name)] = line
            mapping[name] = self._value(loader, value, (*where, name))
        return {name: value for name, value in mapping.items() if value is not None}
