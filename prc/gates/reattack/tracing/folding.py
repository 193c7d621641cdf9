"""What well-known functions and operators do to symbolic values."""

import ast
import itertools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    const,
    dotted,
    either,
    element,
    entry,
    holes,
    is_call,
    list_of,
    make,
    many,
    operate,
    options,
    safe,
    text,
    unkeyed,
)

_SAME_TEXT = r"str|String|String\.valueOf|os\.fspath|textwrap\.dedent|sqlalchemy\.(sql\.)?text|.*sql\.SQL"
_IMPORTS = r"__import__|importlib\.(import_module|__import__)|require"
_FIELDS = re.compile(r"%%|\{\{|\}\}|%(?:\((\w+)\))?[-\d.]{0,9}[a-z]|\{(\w*)[^{}]{0,40}\}|\$\{?(\w+)\}?")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.Pow: lambda a, b: abs(a) ** max(0, min(b, 20)),
}
_COMPARISONS = {  # the operator that each reduces to
    **dict.fromkeys((ast.Eq, ast.NotEq, ast.Is, ast.IsNot), "=="),
    **dict.fromkeys((ast.In, ast.NotIn), "in"),
    **dict.fromkeys((ast.Lt, ast.LtE, ast.Gt, ast.GtE), "<"),
}
_MODE_BITS = {
    f"stat.S_I{what}{who}": bit << shift
    for who, shift in (("USR", 6), ("GRP", 3), ("OTH", 0))
    for what, bit in (("R", 4), ("W", 2), ("X", 1))
} | {"stat.S_IRWXU": 0o700, "stat.S_IRWXG": 0o70, "stat.S_IRWXO": 0o7}


def literal(value: object) -> TracedValue:
    """A constant of the source. Bytes count as text, and all huge numbers as one."""
    if isinstance(value, bytes):
        return const(value.decode("latin-1"))
    return const(1e60 if isinstance(value, int) and value.bit_length() > 200 else value)


def named(name: str) -> TracedValue:
    """An imported or free name, in its usual spelling."""
    name = re.sub(r"^(builtins|__builtins__|window|global|globalThis|java\.lang)\.|^node:", "", name)
    return const(_MODE_BITS[name]) if name in _MODE_BITS else TracedValue("name", name)


def member(owner: TracedValue, name: str) -> TracedValue:
    """`owner.name`."""
    if owner.kind == "either":
        return either(*(member(option, name) for option in owner.parts))
    if name in ("__call__", "__dict__"):
        return owner
    if owner.kind == "name":
        return named(f"{owner.name}.{name}")
    return (owner.kind == "dict" and entry(owner.parts, name)) or make("attr", name, owner)


def item(owner: TracedValue, key: TracedValue) -> TracedValue:
    """`owner[key]`, which also covers `getattr` and JavaScript's computed members."""
    if owner.kind == "dict" and owner.parts:
        known = entry(owner.parts, key.name) if key.kind == "const" else None
        return known or make("pick", "", either(*(pair.parts[0] for pair in owner.parts)), key)
    if owner.kind == "list":
        is_index = key.kind == "const" and key.name in range(len(owner.parts))
        is_fixed = all(part.kind != "many" for part in owner.parts)
        return owner.parts[int(key.name)] if is_index and is_fixed else element(owner)
    if all(k.kind == "const" and isinstance(k.name, str) for k in options(key)):
        is_scope = dotted(owner) in ("sys.modules", "globals()")
        found = either(*(named(k.name) if is_scope else member(owner, k.name) for k in options(key)))
        return found if key.kind == "const" else make("pick", "", found, key)
    return make("op", "computed", owner, key)


def binary(op: ast.operator, left: TracedValue, right: TracedValue) -> TracedValue:
    """`left op right`."""
    if _is_small_number(left) and _is_small_number(right):
        whole = isinstance(left.name + right.name, int) or isinstance(op, ast.Add | ast.Sub | ast.Mult)
        if type(op) in _ARITHMETIC and whole:
            return const(_ARITHMETIC[type(op)](left.name, right.name))
    if isinstance(op, ast.Add) and "list" in (options(left)[0].kind, right.kind):
        return list_of(*spread(left), *spread(right))
    if isinstance(op, ast.Add):
        return text(left, right)
    if isinstance(op, ast.Mod) and left.kind in ("const", "text", "either"):
        return _filled(left, right.parts if right.kind in ("list", "dict") else [right], "%")
    if isinstance(op, ast.Mult) and left.kind in ("const", "list") and not isinstance(left.name, int | float):
        return make("list" if left.parts else "text", "", many(*left.parts or [left]))
    return make("op", type(op).__name__, left, right)


def _is_small_number(value: TracedValue) -> bool:
    return value.kind == "const" and isinstance(value.name, int | float) and abs(value.name) < 1e12


def compared(op: ast.cmpop, left: TracedValue, right: TracedValue) -> TracedValue:
    """`left op right`, in terms of `==`, `in`, `<` and `not`, so that equivalent tests are equal."""
    sides = (right, left) if isinstance(op, ast.Gt | ast.LtE) else (left, right)
    test = operate(_COMPARISONS[type(op)], *sides)
    is_negated = isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn | ast.GtE | ast.LtE)
    return operate("not", test) if is_negated else test


def spread(value: TracedValue) -> tuple[TracedValue, ...]:
    """The items of `*value`."""
    return value.parts if value.kind == "list" else (many(element(value)),)


def pairs(value: TracedValue) -> tuple[TracedValue, ...]:
    """The entries of `**value`."""
    found = options(value)
    if any(option.kind != "dict" for option in found):
        return (make("pair", None, value),)
    keys = dict.fromkeys(pair.name for option in found for pair in option.parts)
    return tuple(make("pair", k, either(*(entry(o.parts, k) or NONE for o in found))) for k in keys)


def _filled(template: TracedValue, args: Sequence[TracedValue], style: str) -> TracedValue:
    """A format string with its fields filled in. `style` is what starts a field: `%`, `{` or `$`."""
    if template.kind != "const":
        return text(template, *map(unkeyed, args))
    source, position, count = str(template.name), 0, itertools.count()
    parts = []
    for field in _FIELDS.finditer(source):
        if field[0][0] != style:
            continue
        parts.append(const(source[position : field.start()]))
        position, key = field.end(), field[1] or field[2] or field[3]
        if field[0] in ("%%", "{{"):
            parts.append(const(style))
        elif key and not key.isdecimal():
            parts.append(entry(args, key) or make("op", "field", *args))
        else:
            index = int(key[:9]) if key else next(count)
            arg = args[index] if index < len(args) else make("op", "field", *args)
            parts.append(safe(arg) if field[0] == "%d" else arg)
    return text(*parts, const(source[position:]))


def _joined(separator: TracedValue, items: TracedValue) -> TracedValue:
    return text(*[p for part in spread(items) for p in (separator, part)][1:], const(""))


def function(name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    """The result of a well-known function, or None."""
    first, rest = args[0] if args else NONE, args[1:]
    if re.fullmatch(_IMPORTS, name) and first.kind == "const":
        return named(str(first.name))
    if re.fullmatch(_SAME_TEXT + r"|vars|(util\.)?promisify|staticmethod", name) and args:
        return first
    if name in ("getattr", "Reflect.get") and rest:
        return either(item(first, rest[0]), *rest[1:])
    if name == "functools.partial" and args:
        return make("op", "partial", *args)
    if name == "int" and rest and rest[0] == const(8) and re.fullmatch("[0-7]{1,9}", str(first.name)):
        return const(int(first.name, 8))
    if name == "bool" and first.kind == "const":
        return const(bool(first.name))
    return _container(name, args) or _text_function(name, args)


def _container(name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    if name in ("list", "tuple", "set", "frozenset", "sorted", "Set") and args:
        return list_of(*spread(args[0]))
    if name in ("ArrayList", "LinkedList"):
        return list_of(*(part for arg in args for part in spread(arg)))
    if name in ("List.of", "Set.of", "Arrays.asList"):
        return list_of(*args)
    return _merged(args) if name == "dict" else None


def _merged(args: Sequence[TracedValue]) -> TracedValue:
    """One dict of dicts and keywords."""
    return make("dict", "", *(p for arg in args for p in ([arg] if arg.kind == "pair" else pairs(arg))))


def _text_function(name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    first, rest = args[0] if args else NONE, args[1:]
    if name == "shlex.split" and first.kind == "const":
        return _split(first)
    if name in ("String.format", "fmt.Sprintf"):
        return _filled(first, rest, "%")
    if name in ("StringBuilder", "StringBuffer"):
        return text(*args, const(""))
    return _joined(first, rest[0]) if name == "String.join" and rest else None


def _split(constant: TracedValue, separator: str | None = None) -> TracedValue:
    return list_of(*map(const, str(constant.name).split(separator)))


def method(owner: TracedValue, name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    """The result of a well-known method, or None."""
    if owner.kind == "const" and (result := _constant_method(owner, name, args)):
        return result
    is_text = options(owner)[0].kind == "text" or all(o.kind == "const" for o in options(owner))
    if is_text and (result := _text_method(owner, name, args)):
        return result
    if name in ("lower", "upper") and owner.kind in ("safe", "pick") and not holes(owner):
        return safe(owner)
    if name in ("substitute", "safe_substitute") and is_call(owner, r"string\.Template") and owner.parts[1:]:
        return _filled(owner.parts[1], args, "$")
    if name == "join" and owner.kind == "list" and args:
        return _joined(args[0], owner)
    if name == "get" and owner.kind == "dict" and args:
        return either(item(owner, args[0]), *args[1:])
    if name in ("includes", "contains", "has") and len(args) == 1:
        return operate("in", args[0], owner)
    if name == "copy" and owner.kind in ("dict", "list"):
        return make(owner.kind, "", *owner.parts)
    return owner if name in ("bind", "copy") and owner.kind == "name" else None


def _constant_method(owner: TracedValue, name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    if name in ("lower", "upper"):
        return const(getattr(str(owner.name), name)())
    if name == "split" and not args:
        return _split(owner)
    if name == "replace" and len(args) == 2 and args[0].kind == "const" and args[0].name:
        return _joined(args[1], _split(owner, str(args[0].name)))
    return None


def _text_method(owner: TracedValue, name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    if name in ("strip", "rstrip", "lstrip", "trim", "encode", "decode", "toString"):
        return owner
    if name in ("format", "format_map", "formatted"):
        return _filled(owner, args, "%" if name == "formatted" else "{")
    if name == "join" and args:
        return _joined(owner, args[0])
    return text(owner, *args) if name in ("concat", "append", "__add__", "__mod__", "replace") else None


def appended(owner: TracedValue, name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    """A list after a method that adds to its end, or None."""
    if options(owner)[0].kind == "list" and name in ("append", "push", "add", "extend") and args:
        return list_of(*spread(owner), *(spread(args[0]) if name == "extend" else args))
    return None


def mutated(owner: TracedValue, name: str, args: Sequence[TracedValue]) -> TracedValue | None:
    """A list, dict or string builder after any other method that changes it, or None."""
    kind = options(owner)[0].kind
    if owner.kind == "list" and name == "insert" and len(args) == 2 and isinstance(at := args[0].name, int):
        return list_of(*owner.parts[:at], args[1], *owner.parts[at:])
    if kind in ("list", "dict") and name in ("insert", "unshift", "splice", "reverse", "set", "clear"):
        return make("op", name, owner, *args)
    if kind == "dict" and name == "update":
        return _merged([owner, *args])
    if kind == "dict" and name == "setdefault" and len(args) == 2:
        return make("dict", "", make("pair", args[0].name, args[1]), *pairs(owner))
    return text(owner, *args) if kind in ("const", "text") and name == "append" else None
