"""Symbolic values: what an expression may be, in terms of constants, imports and inputs."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

HOLE = "\0"  # stands for a part of a string that is not constant
_LONGEST_TEXT = 10_000  # a longer constant is not joined to its neighbours
_LARGEST = 400  # a larger value keeps only its inputs, so that every operation on one is bounded
_OUTSIDE = re.compile(r"(flask\.)?request\b|sys\.argv")
_GIVES_NUMBER = r"int|float|len|bool|uuid\.UUID|parseInt|Number|Integer\.parseInt|Long\.parseLong"


ValueKind = Literal[
    "const",  # `name` is the constant
    "name",  # an imported or free name, dotted
    "input",  # a parameter; its part, if it has one, is the default
    "given",  # an optional parameter that is known to be set
    "function",  # one of the project's own
    "attr",  # the member `name` of its part
    "call",  # the callee, then the arguments
    "pair",  # a keyword or a dict's entry; `name` is the key, or None if that is not known
    "dict",  # of pairs
    "list",  # or a tuple or set
    "text",  # its parts, joined
    "many",  # any number of its parts
    "either",  # one of its parts
    "pick",  # the first part, as chosen by the second; `name` is "if" for a conditional expression
    "safe",  # its part, validated
    "op",  # any other operation, called `name`
]


class TracedValue(NamedTuple):
    """One node of a symbolic value. `f"ls {x}"` is a text of the constant `ls ` and the input `x`."""

    kind: ValueKind
    name: Any = ""
    parts: tuple["TracedValue", ...] = ()
    size: int = 1  # how many nodes it has in all


def make(kind: ValueKind, name: Any, *parts: TracedValue) -> TracedValue:
    """A value, or a summary of it if it is too large."""
    value = TracedValue(kind, name, parts, 1 + sum(part.size for part in parts))
    if value.size <= _LARGEST:
        return value
    return make("op", "large", *(TracedValue("input", name) for name in sorted(inputs(*parts))[:20]))


def const(value: object) -> TracedValue:
    """A known value."""
    return TracedValue("const", value)


NONE = const(None)


def list_of(*items: TracedValue) -> TracedValue:
    """A list of these items."""
    return make("list", "", *items)


def many(*parts: TracedValue) -> TracedValue:
    """Any number of the parts, in a list or a text."""
    return make("many", "", *parts)


def safe(value: TracedValue) -> TracedValue:
    """The value, known to be harmless."""
    return make("safe", "", value)


def unkeyed(argument: TracedValue) -> TracedValue:
    """An argument without its keyword."""
    return argument.parts[0] if argument.kind == "pair" else argument


def within(*values: TracedValue) -> Iterator[TracedValue]:
    """The values and all that they are made of."""
    pending = list(values)
    while pending:
        yield (value := pending.pop())
        pending += value.parts


def inputs(*values: TracedValue) -> set[str]:
    """The parameters, fields and request data that the values depend on."""
    found = set()
    for kind, name, parts, _ in within(*values):
        if kind == "input":
            found.add(name)
        elif kind == "attr" and parts[0].name == "self":
            found.add(f"self.{name}")
        elif kind == "name" and (outside := _OUTSIDE.match(name)):
            found.add(outside[0])
    return found - {"self", "cls"}


def plain(value: TracedValue) -> TracedValue:
    """The value without what validation has shown about its parts."""
    if value.kind in ("safe", "given", "pick"):
        return plain(value.parts[-1])
    return make(value.kind, value.name, *map(plain, value.parts))


def dotted(value: TracedValue) -> str:
    """`requests.Session().get`, with `?` for what has no name."""
    if value.kind == "attr":
        return f"{dotted(value.parts[0])}.{value.name}"
    if value.kind == "call":
        return f"{value.name}()"
    if value.kind == "given":
        return dotted(value.parts[0])
    return value.name if value.kind in ("name", "input") else "?"


def is_call(value: TracedValue, pattern: str) -> bool:
    """Whether the value is the result of a function whose name matches."""
    return value.kind == "call" and bool(re.fullmatch(pattern, value.name))


def is_op(value: TracedValue, *names: str) -> bool:
    """Whether the value is one of these operations."""
    return value.kind == "op" and value.name in names


def mentions(value: TracedValue, pattern: str) -> bool:
    """Whether a name that matches has any part in the value."""
    return any(re.fullmatch(pattern, dotted(v)) for v in within(value))


def options(value: TracedValue) -> list[TracedValue]:
    """The alternatives that a value stands for."""
    if value.kind == "pick":
        return options(value.parts[0])
    return [o for part in value.parts for o in options(part)] if value.kind == "either" else [value]


def either(*values: TracedValue) -> TracedValue:
    """One of the values. Strings and lists keep their common start, so that optional parts add up."""
    found = list(dict.fromkeys(p for v in values for p in (v.parts if v.kind == "either" else (v,))))
    if len(found) == 2:
        short, long = sorted(found, key=lambda value: value.size)
        start = short.parts if short.kind == long.kind else (short,)
        if long.kind in ("text", "list") and long.parts[: len(start)] == start:
            return make(long.kind, long.name, *start, many(*long.parts[len(start) :]))
    return found[0] if len(found) == 1 else make("either", "", *found)


def text(*parts: TracedValue) -> TracedValue:
    """The parts as one string, with neighbouring constants folded."""
    flat = (p for part in parts for p in (part.parts if part.kind == "text" else (part,)))
    merged: list[TracedValue] = []
    for known, run in itertools.groupby(flat, _is_short_constant):
        found = list(run)
        merged += [const("".join(str(p.name) for p in found))] if known else found
    return merged[0] if len(merged) == 1 and merged[0].kind == "const" else make("text", "", *merged)


def _is_short_constant(value: TracedValue) -> bool:
    return value.kind == "const" and len(str(value.name)) < _LONGEST_TEXT


def pieces(value: TracedValue) -> Iterator[TracedValue]:
    """The constants and the holes of a string or list in order, over all of its alternatives."""
    if value.kind in ("text", "either", "many", "list", "pick"):
        for part in value.parts[: 1 if value.kind == "pick" else None]:
            yield from pieces(part)
    else:
        yield value


def spelled(value: TracedValue) -> str:
    """The constant text of a string, with `HOLE` for the rest."""
    return "".join(str(piece.name) if piece.kind == "const" else HOLE for piece in pieces(value))


def holes(value: TracedValue, harmless: str = "") -> list[TracedValue]:
    """The pieces that are not constant, validated, numbers or results of a `harmless` function."""
    unknown = (piece for piece in pieces(value) if piece.kind not in ("const", "safe"))
    return [piece for piece in unknown if not is_call(piece, f"{_GIVES_NUMBER}|{harmless}")]


def element(value: TracedValue) -> TracedValue:
    """What iterating over the value gives."""
    if value.kind in ("list", "many", "either") and value.parts:
        nested = value.kind == "either"
        return either(*(element(p) if nested or p.kind == "many" else p for p in value.parts))
    if value.kind == "dict" and value.parts and all(pair.name is not None for pair in value.parts):
        return either(*(const(pair.name) for pair in value.parts))
    return value if value.kind == "text" and not holes(value) else make("op", "item", value)


def entry(pairs: Iterable[TracedValue], key: object) -> TracedValue | None:
    """The last value for a key among pairs. A pair with no name may hold any key."""
    found = None
    for pair in pairs:
        if pair.kind == "pair" and pair.name == key:
            found = pair.parts[0]
        elif pair.kind == "pair" and pair.name is None and found and pair.parts[0].kind != "input":
            found = either(found, pair.parts[0])
    return found


def truth(value: TracedValue) -> bool | None:
    """Whether the value is always true, always false, or neither."""
    if is_op(value, "and", "or", "not"):
        found = [truth(part) for part in value.parts]
        if value.name == "not":
            return None if found[0] is None else not found[0]
        decisive: bool = value.name == "or"
        if decisive in found:
            return decisive
        return None if None in found else not decisive
    known = {bool(o.name) if o.kind == "const" else None for o in options(value)}
    return known.pop() if len(known) == 1 else None


def operate(name: str, *parts: TracedValue) -> TracedValue:
    """A comparison or a logical operation, folded where its operands are known."""
    if name in ("==", "<", "in") and all(p.kind in ("const", "list") for p in within(*parts)):
        left, right = parts
        if name == "==" and "list" in (left.kind, right.kind):
            return make("op", name, *parts)  # a list may have been filled elsewhere
        if name == "==" or (name == "in" and right.kind == "list" and right.parts):
            return const(left == right if name == "==" else left in right.parts)
        if name == "<" and all(isinstance(part.name, int | float) for part in parts):
            return const(left.name < right.name)
    value = make("op", name, *parts)
    return const(truth(value)) if name == "not" and truth(value) is not None else value


def by_default(value: TracedValue) -> TracedValue:
    """The value when no optional parameter and no environment variable is set."""
    if value.kind == "input" and value.parts:
        return value.parts[0]
    parts = [by_default(p) for p in value.parts if value.kind != "either" or p.kind != "given"]
    if value.kind == "either" and not parts:  # it has no value unless a parameter is set
        return value
    if value.kind == "call" and (result := _result_by_default(value.name, parts)):
        return result
    if value.kind == "pick" and value.name == "if":
        arms, holds = parts[0], truth(parts[1])
        if arms.kind == "either" and len(arms.parts) == 2 and holds is not None:
            return arms.parts[0 if holds else 1]
    if is_op(value, "or"):
        return next((part for part in parts if truth(part) is not False), parts[-1])
    return operate(value.name, *parts) if value.kind == "op" else make(value.kind, value.name, *parts)


def _result_by_default(name: str, parts: list[TracedValue]) -> TracedValue | None:
    """The result of a call that reads or converts a setting. `parts` are the callee and the arguments."""
    if name in ("os.getenv", "os.environ.get"):
        return unkeyed(parts[2]) if parts[2:] else NONE
    if name.endswith((".lower", ".upper")) and (owner := parts[0].parts[:1]) and owner[0].kind == "const":
        word = str(owner[0].name)
        return const(word.lower() if name.endswith(".lower") else word.upper())
    if name in ("bool", "int", "float") and len(parts) == 2 and parts[1].kind == "const":
        if name == "bool":
            return const(bool(parts[1].name))
        if number := re.fullmatch(r"\d{1,30}(\.\d+)?|inf", str(parts[1].name)):
            return const(float(number[0]))
    return None
