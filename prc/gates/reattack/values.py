"""Symbolic values: what an expression may be, in terms of constants, imports and inputs."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

HOLE = "\0"  # stands for a part of a string that is not constant
_LARGEST = 400  # a larger value keeps only its inputs, so that every operation on one is bounded
_OUTSIDE = re.compile(r"(flask\.)?request\b|sys\.argv")


class Value(NamedTuple):
    """One node of a symbolic value.

    const, name (imported or free), input (a parameter; its part is the default), function, attr, op,
    call (callee, then arguments), pair (a keyword or a dict's entry), dict, list, text (a concatenation),
    many (any number of its parts), either, pick (the first part, chosen by the second), safe (validated),
    given (an optional parameter that is known to be set).
    """

    kind: str
    name: Any = ""
    parts: tuple["Value", ...] = ()
    size: int = 1


def make(kind: str, name: Any, *parts: Value) -> Value:
    """A value, or a summary of it if it is too large."""
    value = Value(kind, name, parts, 1 + sum(part.size for part in parts))
    if value.size <= _LARGEST:
        return value
    return make("op", "large", *(Value("input", name) for name in sorted(inputs(*parts))[:20]))


def const(value: object) -> Value:
    """A known value."""
    return Value("const", value)


NONE = const(None)


def within(*values: Value) -> Iterator[Value]:
    """The values and all that they are made of."""
    pending = list(values)
    while pending:
        yield (value := pending.pop())
        pending += value.parts


def inputs(*values: Value) -> set[str]:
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


def plain(value: Value) -> Value:
    """The value without what validation has shown about its parts."""
    if value.kind in ("safe", "given", "pick"):
        return plain(value.parts[-1])
    return make(value.kind, value.name, *map(plain, value.parts))


def dotted(value: Value) -> str:
    """`requests.Session().get`, with `?` for what has no name."""
    if value.kind == "attr":
        return f"{dotted(value.parts[0])}.{value.name}"
    if value.kind == "call":
        return f"{value.name}()"
    if value.kind == "given":
        return dotted(value.parts[0])
    return value.name if value.kind in ("name", "input") else "?"


def is_call(value: Value, pattern: str) -> bool:
    """Whether the value is the result of a function whose name matches."""
    return value.kind == "call" and bool(re.fullmatch(pattern, value.name))


def mentions(value: Value, pattern: str) -> bool:
    """Whether a name that matches has any part in the value."""
    return any(re.fullmatch(pattern, dotted(v)) for v in within(value))


def options(value: Value) -> list[Value]:
    """The alternatives that a value stands for."""
    if value.kind == "pick":
        return options(value.parts[0])
    return [o for part in value.parts for o in options(part)] if value.kind == "either" else [value]


def either(*values: Value) -> Value:
    """One of the values. Strings and lists keep their common start, so that optional parts add up."""
    found = list(dict.fromkeys(p for v in values for p in (v.parts if v.kind == "either" else (v,))))
    if len(found) == 2:
        short, long = sorted(found, key=lambda value: value.size)
        start = short.parts if short.kind == long.kind else (short,)
        if long.kind in ("text", "list") and long.parts[: len(start)] == start:
            return make(long.kind, "", *start, make("many", "", *long.parts[len(start) :]))
    return found[0] if len(found) == 1 else make("either", "", *found)


def text(*parts: Value) -> Value:
    """The parts as one string, with neighbouring constants folded."""
    flat = (p for part in parts for p in (part.parts if part.kind == "text" else (part,)))
    merged: list[Value] = []
    for known, run in itertools.groupby(flat, lambda p: p.kind == "const" and len(str(p.name)) < 10_000):
        found = list(run)
        merged += [const("".join(str(p.name) for p in found))] if known else found
    return merged[0] if len(merged) == 1 and merged[0].kind == "const" else make("text", "", *merged)


def pieces(value: Value) -> Iterator[Value]:
    """The constants and the holes of a string or list in order, over all of its alternatives."""
    if value.kind in ("text", "either", "many", "list", "pick"):
        for part in value.parts[: 1 if value.kind == "pick" else None]:
            yield from pieces(part)
    else:
        yield value


def spelled(value: Value) -> str:
    """The constant text of a string, with `HOLE` for the rest."""
    return "".join(str(piece.name) if piece.kind == "const" else HOLE for piece in pieces(value))


def holes(value: Value, harmless: str = "") -> list[Value]:
    """The pieces that are not constant, validated, numbers or results of a `harmless` function."""
    numbers = r"int|float|len|bool|uuid\.UUID|parseInt|Number|Integer\.parseInt|Long\.parseLong|"
    return [
        p for p in pieces(value) if p.kind not in ("const", "safe") and not is_call(p, numbers + harmless)
    ]


def element(value: Value) -> Value:
    """What iterating over the value gives."""
    if value.kind in ("list", "many", "either") and value.parts:
        nested = value.kind == "either"
        return either(*(element(p) if nested or p.kind == "many" else p for p in value.parts))
    if value.kind == "dict" and value.parts and all(pair.name is not None for pair in value.parts):
        return either(*(const(pair.name) for pair in value.parts))
    return value if value.kind == "text" and not holes(value) else make("op", "item", value)


def entry(pairs: Iterable[Value], key: object) -> Value | None:
    """The last value for a key among pairs. A pair with no name may hold any key."""
    found = None
    for pair in pairs:
        if pair.kind == "pair" and pair.name == key:
            found = pair.parts[0]
        elif pair.kind == "pair" and pair.name is None and found:
            found = either(found, pair.parts[0]) if pair.parts[0].kind != "input" else found
    return found


def truth(value: Value) -> bool | None:
    """Whether the value is always true, always false, or neither."""
    if value.kind == "op" and value.name in ("and", "or", "not"):
        found = [truth(part) for part in value.parts]
        if value.name == "not":
            return None if found[0] is None else not found[0]
        decisive = value.name == "or"
        return decisive if decisive in found else None if None in found else not decisive
    known = {bool(o.name) if o.kind == "const" else None for o in options(value)}
    return known.pop() if len(known) == 1 else None


def operate(name: str, *parts: Value) -> Value:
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


def implied(test: Value, outcome: bool) -> frozenset[Value]:
    """The facts that hold when a test has this outcome, in a form that equivalent tests share."""
    if test.kind == "op" and test.name == "not":
        return implied(test.parts[0], not outcome)
    if test.kind == "op" and test.name in ("and", "or"):
        each = [implied(part, outcome) for part in test.parts]
        if (test.name == "and") == outcome:
            return frozenset().union(*each)
        cases = (make("op", "all", *sorted(facts, key=repr)) for facts in each)
        return frozenset({make("op", "any", *sorted(cases, key=repr))})
    if test.kind == "op" and test.name == "==" and test.parts[1] == NONE and test.parts[0].kind == "call":
        return implied(test.parts[0], not outcome)
    if test.kind == "either" and len(open_ := [o for o in test.parts if truth(o) != (not outcome)]) == 1:
        return implied(open_[0], outcome)
    return frozenset({test if outcome else make("op", "not", test)})


def by_default(value: Value) -> Value:
    """The value when no optional parameter and no environment variable is set."""
    if value.kind == "input" and value.parts:
        return value.parts[0]
    parts = [by_default(p) for p in value.parts if value.kind != "either" or p.kind != "given"]
    if is_call(value, r"os\.(getenv|environ\.get)"):
        return NONE if len(parts) < 3 else parts[2].parts[0] if parts[2].kind == "pair" else parts[2]
    if is_call(value, r".*\.(lower|upper)") and (word := parts[0].parts[:1]) and word[0].kind == "const":
        return const(getattr(str(word[0].name), value.name[-5:])())
    if is_call(value, "bool|int|float") and len(parts) == 2 and parts[1].kind == "const":
        number = re.fullmatch(r"\d{1,30}(\.\d+)?|inf", str(parts[1].name))
        if number or value.name == "bool":
            return const(float(number[0]) if number and value.name != "bool" else bool(parts[1].name))
    if (
        value.kind == "pick"
        and parts[0].kind == "either"
        and len(parts[0].parts) == 2
        and truth(parts[1]) is not None
        and value.name
    ):
        return parts[0].parts[not truth(parts[1])]
    if value.kind == "op" and value.name == "or":
        return next((part for part in parts if truth(part) is not False), parts[-1])
    return operate(value.name, *parts) if value.kind == "op" else make(value.kind, value.name, *parts)
