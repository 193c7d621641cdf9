"""What well-known functions and operators do to symbolic values, and which tests validate a value."""

import ast
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from prc.gates.reattack.values import (
    NONE,
    Value,
    const,
    dotted,
    either,
    element,
    entry,
    holes,
    is_call,
    make,
    operate,
    options,
    text,
)

_SAME_TEXT = r"str|String|String\.valueOf|os\.fspath|textwrap\.dedent|sqlalchemy\.(sql\.)?text|.*sql\.SQL"
_IMPORTS = r"__import__|importlib\.(import_module|__import__)|require"
_FIELDS = re.compile(r"%%|\{\{|\}\}|%(?:\((\w+)\))?[-\d.]{0,9}[a-z]|\{(\w*)[^{}]{0,40}\}|\$\{?(\w+)\}?")
_WORDS = re.compile(r"(?:(?:\[(?:\w-\w|\w|\\[wd.-]|\.)++-?\]|\\[wd.]|\w)(?:[+*?]|\{[\d,]+\})?)++")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.Pow: lambda a, b: abs(a) ** max(0, min(b, 20)),
}
_MODE_BITS = {
    f"stat.S_I{what}{who}": bit << shift
    for who, shift in (("USR", 6), ("GRP", 3), ("OTH", 0))
    for what, bit in (("R", 4), ("W", 2), ("X", 1))
} | {"stat.S_IRWXU": 0o700, "stat.S_IRWXG": 0o70, "stat.S_IRWXO": 0o7}


def named(name: str) -> Value:
    """An imported or free name, in its usual spelling."""
    name = re.sub(r"^(builtins|__builtins__|window|global|globalThis|java\.lang)\.|^node:", "", name)
    return const(_MODE_BITS[name]) if name in _MODE_BITS else Value("name", name)


def member(owner: Value, name: str) -> Value:
    """`owner.name`."""
    if owner.kind == "either":
        return either(*(member(option, name) for option in owner.parts))
    if name in ("__call__", "__dict__"):
        return owner
    if owner.kind == "name":
        return named(f"{owner.name}.{name}")
    return (owner.kind == "dict" and entry(owner.parts, name)) or make("attr", name, owner)


def item(owner: Value, key: Value) -> Value:
    """`owner[key]`, which also covers `getattr` and JavaScript's computed members."""
    if owner.kind == "dict" and owner.parts:
        known = entry(owner.parts, key.name) if key.kind == "const" else None
        return known or make("pick", "", either(*(pair.parts[0] for pair in owner.parts)), key)
    if owner.kind == "list":
        exact = key.kind == "const" and key.name in range(len(owner.parts))
        return (
            owner.parts[int(key.name)]
            if exact and "many" not in {p.kind for p in owner.parts}
            else element(owner)
        )
    if all(k.kind == "const" and isinstance(k.name, str) for k in options(key)):
        is_scope = dotted(owner) in ("sys.modules", "globals()")
        found = either(*(named(k.name) if is_scope else member(owner, k.name) for k in options(key)))
        return found if key.kind == "const" else make("pick", "", found, key)
    return make("op", "computed", owner, key)


def binary(op: ast.operator, left: Value, right: Value) -> Value:
    """`left op right`."""
    if all(
        v.kind == "const" and isinstance(v.name, int | float) and abs(v.name) < 1e12 for v in (left, right)
    ):
        whole = isinstance(left.name + right.name, int) or isinstance(op, ast.Add | ast.Sub | ast.Mult)
        if type(op) in _ARITHMETIC and whole:
            return const(_ARITHMETIC[type(op)](left.name, right.name))
    if isinstance(op, ast.Add) and "list" in (options(left)[0].kind, right.kind):
        return make("list", "", *spread(left), *spread(right))
    if isinstance(op, ast.Add):
        return text(left, right)
    if isinstance(op, ast.Mod) and left.kind in ("const", "text", "either"):
        return _filled(left, right.parts if right.kind in ("list", "dict") else [right], "%")
    if isinstance(op, ast.Mult) and left.kind in ("const", "list") and not isinstance(left.name, int | float):
        return make("list" if left.parts else "text", "", make("many", "", *left.parts or [left]))
    return make("op", type(op).__name__, left, right)


def spread(value: Value) -> tuple[Value, ...]:
    """The items of `*value`."""
    return value.parts if value.kind == "list" else (make("many", "", element(value)),)


def pairs(value: Value) -> tuple[Value, ...]:
    """The entries of `**value`."""
    found = options(value)
    if any(option.kind != "dict" for option in found):
        return (make("pair", None, value),)
    keys = dict.fromkeys(pair.name for option in found for pair in option.parts)
    return tuple(make("pair", k, either(*(entry(o.parts, k) or NONE for o in found))) for k in keys)


def _filled(template: Value, args: Sequence[Value], style: str) -> Value:
    if template.kind != "const":
        return text(template, *(arg.parts[0] if arg.kind == "pair" else arg for arg in args))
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
            parts.append(make("safe", "", arg) if field[0] == "%d" else arg)
    return text(*parts, const(source[position:]))


def _joined(separator: Value, items: Value) -> Value:
    return text(*[p for part in spread(items) for p in (separator, part)][1:], const(""))


def function(name: str, args: Sequence[Value]) -> Value | None:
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
    if name in ("list", "tuple", "set", "frozenset", "sorted", "Set") and args:
        return make("list", "", *spread(first))
    if name in ("ArrayList", "LinkedList"):
        return make("list", "", *(part for arg in args for part in spread(arg)))
    if name == "shlex.split" and first.kind == "const":
        return method(first, "split", [])
    if name == "int" and rest and rest[0] == const(8) and re.fullmatch("[0-7]{1,9}", str(first.name)):
        return const(int(first.name, 8))
    if name in ("List.of", "Set.of", "Arrays.asList"):
        return make("list", "", *args)
    if name == "dict":
        return make("dict", "", *(p for arg in args for p in ([arg] if arg.kind == "pair" else pairs(arg))))
    if name in ("String.format", "fmt.Sprintf"):
        return _filled(first, rest, "%")
    if name in ("StringBuilder", "StringBuffer"):
        return text(*args, const(""))
    if name == "bool" and first.kind == "const":
        return const(bool(first.name))
    return _joined(first, rest[0]) if name == "String.join" and rest else None


def method(owner: Value, name: str, args: Sequence[Value]) -> Value | None:
    """The result of a well-known method, or None."""
    is_text = options(owner)[0].kind == "text" or all(o.kind == "const" for o in options(owner))
    if name in ("strip", "rstrip", "lstrip", "trim", "encode", "decode", "toString") and is_text:
        return owner
    if name in ("lower", "upper") and owner.kind in ("safe", "pick") and not holes(owner):
        return make("safe", "", owner)
    if name in ("lower", "upper") and owner.kind == "const":
        return const(getattr(str(owner.name), name)())
    if name == "split" and owner.kind == "const" and not args:
        return make("list", "", *map(const, str(owner.name).split()))
    if name in ("format", "format_map", "formatted") and is_text:
        return _filled(owner, args, "%" if name == "formatted" else "{")
    if name in ("substitute", "safe_substitute") and is_call(owner, r"string\.Template") and owner.parts[1:]:
        return _filled(owner.parts[1], args, "$")
    if name == "join" and args and (is_text or owner.kind == "list"):
        return _joined(owner, args[0]) if is_text else _joined(args[0], owner)
    if (
        name == "replace"
        and owner.kind == "const"
        and len(args) == 2
        and args[0].kind == "const"
        and args[0].name
    ):
        return _joined(args[1], make("list", "", *map(const, str(owner.name).split(str(args[0].name)))))
    if name in ("concat", "append", "__add__", "__mod__", "replace") and is_text:
        return text(owner, *args)
    if name == "get" and owner.kind == "dict" and args:
        return either(item(owner, args[0]), *args[1:])
    if name in ("includes", "contains", "has") and len(args) == 1:
        return operate("in", args[0], owner)
    return owner if name in ("bind", "copy") and owner.kind in ("name", "dict", "list") else None


def validated(facts: Iterable[Value]) -> dict[Value, Value]:
    """The values that these facts confine to an allow-list or to plain words, and what each then is."""
    found: dict[Value, Value] = {}
    for fact in facts:
        if fact.kind == "op" and fact.name in ("in", "==") and fact.parts[0].kind != "const":
            subject, allowed = fact.parts[0], element(fact.parts[1]) if fact.name == "in" else fact.parts[1]
            if not holes(allowed) and allowed != NONE:
                found[subject] = make("pick", "", allowed, subject)
                for original in subject.parts[0].parts if is_call(subject, r".*\.(lower|upper)") else ():
                    found[original] = make("safe", "", original)
        elif (optional := _known_to_be_set(fact)).kind == "input" and optional.parts == (NONE,):
            found.setdefault(optional, make("given", "", optional))
        elif is_call(fact, r".*\.is(digit|decimal|alnum|alpha|identifier)") and fact.parts[0].parts:
            found[fact.parts[0].parts[0]] = make("safe", "", fact.parts[0].parts[0])
        elif is_call(fact, r"re\.(compile\(\)\.)?(full)?match") and _only_words(fact):
            found[fact.parts[-1]] = make("safe", "", fact.parts[-1])
    return found


def _known_to_be_set(fact: Value) -> Value:
    is_not_none = fact.name == "not" and fact.kind == "op" and fact.parts[0].parts[1:] == (NONE,)
    return fact.parts[0].parts[0] if is_not_none else fact


def _only_words(match: Value) -> bool:
    call = match.parts[0].parts[0] if match.parts[0].parts else match
    pattern = str(call.parts[1].name) if call.parts[1:] and call.parts[1].kind == "const" else ""
    body = pattern.removeprefix("^").removesuffix("$").removesuffix(r"\Z")
    whole = match.name.endswith("fullmatch") or pattern.endswith(("$", r"\Z"))
    return whole and "A-z" not in body and bool(_WORDS.fullmatch(body))
