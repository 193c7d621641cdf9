"""What Python does to evaluate an expression."""

import ast
import enum
import sys
from collections.abc import Callable, Iterable, Sequence

from prc.languages.python.behaviour.names import is_for_type_checkers
from prc.languages.python.behaviour.operations.formats import Field, percent_fields
from prc.languages.python.behaviour.operations.machine import (
    ADDS_ALIKE,
    FORMATS_AS_STR,
    NO_TUPLE,
    NONE,
    Machine,
    UnsupportedError,
    Value,
    constant,
)
from prc.languages.python.behaviour.operations.pinned import BUILT_IN, NUMBERS, PLAIN
from prc.languages.python.behaviour.trees import bound_names

_SWAPPED = {"Eq": "Eq", "NotEq": "NotEq", "Lt": "Gt", "Gt": "Lt", "LtE": "GtE", "GtE": "LtE"}
_NEGATED = {"IsNot": "Is", "NotIn": "In"}
_STEADY_MODULES = sys.stdlib_module_names - {"sys"} | {"os.path"}  # whose attributes stay as they are
_VERSION = "global", "sys.version_info"
_SIZED = ("str", "bytes", "list", "tuple", "dict", "set", "frozenset")
_ALIASES = {  # with the first Python in which the two names are one object
    **{f"{name}.error": ("builtins.OSError", (3, 3)) for name in ("os", "socket", "select", "mmap")},
    "socket.timeout": ("builtins.TimeoutError", (3, 10)),
    "asyncio.TimeoutError": ("builtins.TimeoutError", (3, 11)),
    "datetime.timezone.utc": ("datetime.UTC", (3, 11)),
}
_WHOLE = ("int", "bool")


class Expressions(Machine):
    """Each `_on_X` method evaluates a node of the type X."""

    def value(self, node: ast.AST | None) -> Value:
        """Evaluate an expression."""
        if node is None:
            return NONE
        method = getattr(self, f"_on_{type(node).__name__}", None)
        if method is None:
            raise UnsupportedError
        value: Value = method(node)
        self.nodes.setdefault(value, node)
        return value

    def test(self, node: ast.expr) -> bool:
        """Evaluate a condition."""
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)(map(self.test, node.values))
        if isinstance(node, ast.IfExp):
            return self.test(node.body if self.test(node.test) else node.orelse)
        if isinstance(node, ast.Call) and (sized := self._sized(node)):
            return self.truth(sized)
        return not is_for_type_checkers(ast.If(node, [], [])) and self.truth(self.value(node))

    def _sized(self, node: ast.expr) -> Value | None:
        """The `x` of `len(x)`, if it is a variable that is true when it is not empty."""
        match node:
            case ast.Call(func=called, args=[ast.Name() as name]) if (
                self.scope.origin(called) == "builtins.len"
            ):
                return value if self.is_a(value := self.value(name), _SIZED) else None
        return None

    def truth(self, value: Value) -> bool:
        """Python itself tests a value once or twice in a row, by version, so that counts as once."""
        if value[0] == "constant":
            return bool(value[2])
        if self.is_a(value, PLAIN):
            return bool(self.ask(("true", value)))
        self.flush()
        if not self.log or self.log[-1][:2] != ("truth", value):
            self.do("truth", value)
        return bool(self.ask(("true", len(self.log))))

    def assign(self, target: ast.expr, value: Value) -> None:
        """Bind the target of an assignment or a loop."""
        match target:
            case ast.Name(id=name):
                self.write(name, value)
            case ast.Attribute(value=owner, attr=name):
                self.do("set attribute", self.value(owner), self.mangled(name), value)
            case ast.Subscript(value=owner, slice=index):
                self.do("set item", self.value(owner), self.value(index), value)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                whole = self.do("unpack", value, *(isinstance(part, ast.Starred) for part in parts))
                for at, part in enumerate(parts):
                    self.assign(part.value if isinstance(part, ast.Starred) else part, ("part", whole, at))
            case _:
                raise UnsupportedError

    def mangled(self, name: str) -> str:
        """An attribute's name as it is looked up."""
        return f"mangled {name}" if name.startswith("__") and not name.endswith("__") else name

    def iterable(self, node: ast.expr) -> Value:
        """A value that is only iterated over."""
        match node:
            case ast.List(elts=items):
                return "tuple", *self.items(items)
            case ast.Call(func=ast.Attribute(value=owner, attr="keys"), args=[], keywords=[]):
                if self.is_a(mapping := self.value(owner), ["dict"]):
                    return mapping
                return self.do("call", self.do("attribute", mapping, "keys"))
        return self.value(node)

    def iterate(
        self, source: Value, target: ast.expr, body: Callable[[], None], assigned: Iterable[str]
    ) -> bool:
        """A `for` loop. True if `break` ends it."""
        iterator = self.do("iterate", source)

        def advance() -> bool:
            item = self.do("next", iterator)
            if self.ask(("exhausted", item)):
                return False
            self.assign(target, item)
            return True

        return self.loop({*assigned, *bound_names([target])}, advance, body)

    def comprehend(self, into: Value | str, loops: Sequence[ast.comprehension], *parts: ast.expr) -> Value:
        """Add to a container, or to a new one of that kind."""
        source = self.iterable(loops[0].iter)
        result = self.new(into) if isinstance(into, str) else into
        own = bound_names(loop.target for loop in loops)
        assigned = own | bound_names([*parts, *loops])
        outer = {name: self.variables[name] for name in own if name in self.variables}

        def run(at: int, source: Value) -> None:
            def body() -> None:
                if not all(map(self.test, loops[at].ifs)):
                    return
                if at + 1 < len(loops):
                    run(at + 1, self.iterable(loops[at + 1].iter))
                else:
                    self.do("add", result, *map(self.value, parts))

            if loops[at].is_async:
                raise UnsupportedError
            self.iterate(source, loops[at].target, body, assigned - bound_names(x.target for x in loops[:at]))

        self.variables.update(dict.fromkeys(own, ("unbound",)))
        try:
            run(0, source)
        finally:
            self.variables = {**{n: v for n, v in self.variables.items() if n not in own}, **outer}
        return result

    def items(self, nodes: Sequence[ast.expr]) -> list[Value]:
        """Those of a display or a call, in order."""
        return [
            self._spread(self.value(n.value)) if isinstance(n, ast.Starred) else self.value(n) for n in nodes
        ]

    def collection(self, kind: str, items: Sequence[Value]) -> Value:
        """A tuple, list or set. A dict's items are keys and values in turn."""
        for item in items[::2] if kind == "dict" else items if kind == "set" else ():
            if not self.is_a(item, PLAIN):
                self.do("hash", item)
        return ("tuple", *items) if kind == "tuple" else self.new(kind, *items)

    def text(self, value: Value, conversion: str, spec: Value) -> Value:
        """One field of an f-string. For a built-in type, `format` with no spec is `str`."""
        is_bare = not conversion and spec == constant("")
        if is_bare and (self.is_a(value, BUILT_IN) or self.by_convention(FORMATS_AS_STR)):
            conversion = "s"
        if conversion == "s" and self.is_a(value, ["str"]):
            pass
        elif conversion:
            plain = self.is_a(value, PLAIN)
            value = ("text", conversion, value) if plain else self.format("convert", conversion, value)
        return value if conversion and spec == constant("") else self.format("format", value, spec)

    def joined(self, parts: Iterable[Value]) -> Value:
        """Strings, one after the other."""
        flat: list[Value] = []
        for part in (piece for one in parts for piece in (one[1:] if one[0] == "joined" else [one])):
            if part[0] == "constant" and flat and flat[-1][0] == "constant":
                flat[-1] = constant(flat[-1][2] + part[2])
            elif part != constant(""):
                flat.append(part)
        return ("joined", *flat) if len(flat) > 1 else flat[0] if flat else constant("")

    def compare(self, operator: str, left: Value, right: Value) -> Value:
        """One comparison."""
        if operator in _NEGATED:
            return constant(not self.truth(self.compare(_NEGATED[operator], left, right)))
        if operator == "Is":
            return constant(self._is(left, right))
        if operator == "In":
            return constant(self._contains(right, left))
        if (left == _VERSION or left[0] == "version") and (
            settled := self._by_version(operator, left, right)
        ):
            return settled
        if right == NONE and operator in ("Eq", "NotEq") and self.is_a(left, BUILT_IN):
            return constant(self._is(left, right) == (operator == "Eq"))
        if self.is_a(left, PLAIN):
            if self.is_a(right, PLAIN):
                return self._compare_plain(operator, left, right)
            operator, left, right = _SWAPPED[operator], right, left  # as Python does, when `left` declines
        return self.do(operator, left, right)

    def _is(self, left: Value, right: Value) -> bool:
        if left[0] == right[0] == "constant" and NONE in (left, right):
            return left == right
        if right[:2] == ("constant", "bool") and self.is_a(left, ["bool"]):
            return self.truth(left) == bool(right[2])
        return bool(self.ask(("is", frozenset((left, right)))))

    def _contains(self, container: Value, item: Value) -> bool:
        if container[0] == "tuple" and all(self.is_a(part, PLAIN - {"float"}) for part in container[1:]):
            return any(self.truth(self.compare("Eq", item, part)) for part in container[1:])
        return bool(self.ask(("true", self.do("contains", container, item))))

    def _compare_plain(self, operator: str, left: Value, right: Value) -> Value:
        if operator in ("Eq", "NotEq"):
            is_flag = right[:2] == ("constant", "bool") and self.is_a(left, ["bool"])
            equal = self._is(left, right) if is_flag else self.ask(("equal", frozenset((left, right))))
            return constant(bool(equal) == (operator == "Eq"))
        if operator in ("Gt", "GtE"):
            operator, left, right = _SWAPPED[operator], right, left
        if any(self.is_a(left, kinds) and self.is_a(right, kinds) for kinds in (_WHOLE, ["str"])):
            return constant(
                bool(self.ask(("Lt", left, right))) if operator == "Lt" else not self.ask(("Lt", right, left))
            )
        return constant(bool(self.ask(("true", self.do(operator, left, right)))))

    def _by_version(self, operator: str, version: Value, other: Value) -> Value | None:
        """The answer, if it is the same on every Python that the project supports."""
        parts = other[1:] if other[0] == "tuple" else (other,)
        oldest, is_major = self.setting.oldest, version == ("version", True)
        if not (oldest and all(part[:2] == ("constant", "int") for part in parts)) or is_major == (
            other[0] == "tuple"
        ):
            return None
        numbers, least = (
            tuple(part[2] for part in parts),
            (*oldest, 0)[: 1 if is_major else 2 if version != _VERSION else 3],
        )
        if numbers > least or (numbers == least and operator not in ("Lt", "GtE") and not is_major):
            return None
        self.setting.assumes.add("Python is {}.{} or later, as the project declares".format(*oldest))
        return constant(
            operator in (("Eq", "GtE", "LtE") if numbers == least and is_major else ("Gt", "GtE", "NotEq"))
        )

    def _spread(self, value: Value) -> Value:
        is_builtin = self.is_a(value, ("list", "tuple")) or ADDS_ALIKE in self.setting.assumes
        return ("spread", value, self.effects) if is_builtin else ("spread", self.do("spread", value))

    def _on_Constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def _on_Name(self, node: ast.Name) -> Value:
        return self.read(node.id)

    def _on_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _on_Attribute(self, node: ast.Attribute) -> Value:
        alias, since = _ALIASES.get(self.scope.origin(node) or "", (None, None))
        if since and (self.setting.oldest or (3, 3)) >= since:
            return "global", alias
        owner = self.value(node.value)
        is_module = owner[0] == "global" and owner[1] in _STEADY_MODULES
        is_class = owner[0] == "global" and node.attr[0].isupper() and not node.attr.isupper()
        if is_module or is_class or (owner, node.attr) == (("global", "sys"), "version_info"):
            member = vars(sys.modules.get(owner[1], ast)).get(node.attr) if is_module else None
            return "global", f"{owner[1]}.{member.name if isinstance(member, enum.Flag) else node.attr}"
        return self.do("attribute", owner, self.mangled(node.attr))

    def _on_Subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.value(node.value), self.value(node.slice)
        if owner == _VERSION and index in (constant(0), ("slice", NONE, constant(2), NONE)):
            return "version", index == constant(0)
        return self.do("item", owner, index)

    def _on_Slice(self, node: ast.Slice) -> Value:
        return "slice", *map(self.value, (node.lower, node.upper, node.step))

    def _on_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        return self.collection(type(node).__name__.lower(), self.items(node.elts))

    _on_List = _on_Set = _on_Tuple

    def _on_Dict(self, node: ast.Dict) -> Value:
        items: list[Value] = []
        for name, value in zip(node.keys, node.values, strict=True):
            items += (
                [self.value(name), self.value(value)]
                if name
                else [NONE, ("spread", self.do("keys", self.value(value)))]
            )
        return self.collection("dict", items)

    def _on_ListComp(self, node: ast.ListComp | ast.SetComp) -> Value:
        return self.comprehend("list" if isinstance(node, ast.ListComp) else "set", node.generators, node.elt)

    _on_SetComp = _on_ListComp

    def _on_DictComp(self, node: ast.DictComp) -> Value:
        return self.comprehend("dict", node.generators, node.key, node.value)

    def _on_IfExp(self, node: ast.IfExp) -> Value:
        return self.value(node.body if self.test(node.test) else node.orelse)

    def _on_BoolOp(self, node: ast.BoolOp) -> Value:
        for part in node.values[:-1]:
            if self.truth(value := self.value(part)) == isinstance(node.op, ast.Or):
                return value
        return self.value(node.values[-1])

    def _on_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return constant(not self.test(node.operand))
        value = self.value(node.operand)
        if isinstance(node.op, ast.USub) and value[:2] == ("constant", "int"):
            return constant(-value[2])
        return self.do(type(node.op).__name__, value)

    def _on_Compare(self, node: ast.Compare) -> Value:
        match node.ops, node.comparators:
            case [ast.Eq() | ast.NotEq() | ast.Gt() as sign], [ast.Constant(value=0)] if sized := self._sized(
                node.left
            ):
                return constant(self.truth(sized) != isinstance(sign, ast.Eq))
        left = self.value(node.left)
        for at, (operator, operand) in enumerate(zip(node.ops, node.comparators, strict=True), 1):
            if not isinstance(operator, ast.In | ast.NotIn):
                right = self.value(operand)
            elif isinstance(operand, ast.Set) and self.is_a(left, PLAIN):  # so it can be hashed
                right = self.collection(
                    "tuple" if all(isinstance(e, ast.Constant) for e in operand.elts) else "set",
                    self.items(operand.elts),
                )
            else:
                right = self.iterable(operand)
            result, left = self.compare(type(operator).__name__, left, right), right
            if at < len(node.ops) and not self.truth(result):
                break
        return result

    def _on_BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.value(node.left), self.value(node.right)
        if (
            isinstance(node.op, ast.Mod)
            and left[:2] == ("constant", "str")
            and (text := self._percent(left[2], right))
        ):
            return text
        if isinstance(node.op, ast.Add):
            if self.is_a(left, ["str"]) and self.is_a(right, ["str"]):
                return self.joined([left, right])
            for kind in ("list", "tuple"):
                known = self.is_a(left, [kind]), self.is_a(right, [kind])
                if all(known) or (any(known) and self.by_convention(ADDS_ALIKE)):
                    return self._concatenated(kind, (node.left, left), (node.right, right))
        return self.do(type(node.op).__name__, left, right)

    def _concatenated(self, kind: str, *operands: tuple[ast.expr, Value]) -> Value:
        items: list[Value] = []
        for node, value in operands:
            if value[0] == kind and isinstance(
                node, ast.List | ast.Tuple | ast.BinOp
            ):  # which nothing else holds
                items += value[1:] if kind == "tuple" else self.dissolve(value)
            else:
                items.append(self._spread(value))
        return self.collection(kind, items)

    def _percent(self, template: str, given: Value) -> Value | None:
        parts = percent_fields(template)
        is_known = given[0] == "tuple" or self.is_a(given, BUILT_IN - {"tuple", "dict"})
        if parts is None or not (is_known or self.by_convention(NO_TUPLE)):
            return None
        values = given[1:] if given[0] == "tuple" else (given,)
        fields = [part for part in parts if isinstance(part, Field)]
        if len(fields) != len(values) or any(value[0] == "spread" for value in values):
            return None
        for field, value in zip(fields, values, strict=True):
            if field.spec and not self.is_a(value, ["int"] if field.spec == "d" else NUMBERS):
                return None
        return self.filled(
            [p._replace(spec="") if isinstance(p, Field) and p.spec == "d" else p for p in parts],
            dict(enumerate(values)),
        )

    def filled(self, parts: Sequence[str | Field], values: dict[int | str, Value]) -> Value:
        """A template with its arguments put in."""

        def piece(part: str | Field) -> Value:
            if isinstance(part, str):
                return constant(part)
            value = values[part.argument]
            for name in part.attributes:
                value = self.do("attribute", value, name)
            return self.text(value, part.conversion, constant(part.spec))

        return self.joined(map(piece, parts))

    def _on_JoinedStr(self, node: ast.JoinedStr) -> Value:
        return self.joined(map(self.value, node.values))

    def _on_FormattedValue(self, node: ast.FormattedValue) -> Value:
        value, spec = self.value(node.value), self.value(node.format_spec or ast.Constant(""))
        return self.text(value, chr(node.conversion) if node.conversion > 0 else "", spec)

    def _on_Await(self, node: ast.Await | ast.Yield | ast.YieldFrom) -> Value:
        return self.do(type(node).__name__, self.value(node.value))

    _on_Yield = _on_YieldFrom = _on_Await
