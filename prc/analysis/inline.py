"""Code whose line is executed without it: a body that starts on the line of its header."""

import re

from prc.languages.registry import parse

_BODY_FIELDS = ("body", "consequence", "alternative")
_TERNARIES = ("ternary_expression", "conditional_expression")
_ELSE_IF = re.compile(rb"[ \t}]*else[ \t]+if\b")  # such a line is measured by its own condition
_CALLED_AT_ONCE = ("comprehension", "generator_expression", "class_definition", "class_declaration")


class InlineBodies:
    """Those of one file: in a lambda, an arrow function, or a one-line `def`, `if` or loop."""

    def __init__(self, path: str, source: bytes) -> None:
        self._root, self._source = parse(path, source), source

    def covers(self, offset: int) -> bool:
        """Whether the byte at `offset` is in such a body, and on that line."""
        line_start = self._source.rfind(b"\n", 0, offset) + 1
        node = self._root and self._root.descendant_for_byte_range(offset, offset + 1)
        else_if = _ELSE_IF.match(self._source, line_start)
        first = else_if.end() if else_if else line_start
        while node and (parent := node.parent) and node.start_byte > first:
            is_body = any(parent.child_by_field_name(field) == node for field in _BODY_FIELDS)
            inline = self._source[line_start : node.start_byte].strip() and offset >= node.start_byte
            opens_here = (
                node.type in ("statement_block", "block") and self._source[offset : offset + 1] == b"{"
            )
            if (
                is_body
                and inline
                and not opens_here
                and not parent.type.endswith(_CALLED_AT_ONCE + _TERNARIES)
            ):
                return True
            node = parent
        return False
