"""Calls, of which those to some built-in functions and methods are known to be other operations."""

import ast

from prc.languages.python.behaviour.operations.expressions import Expressions
from prc.languages.python.behaviour.operations.formats import Field, format_fields
from prc.languages.python.behaviour.operations.machine import IS_TEXT, NONE, Value, constant
from prc.languages.python.behaviour.trees import Comprehension, key, parameters_of, read_names

_CONVERSIONS = {"builtins.str": "s", "builtins.repr": "r", "builtins.ascii": "a"}
_COLLECTIONS = ("builtins.list", "builtins.tuple", "builtins.set", "builtins.dict")
_UTF8 = [constant(name) for name in ("utf-8", "utf8", "UTF-8", "UTF8")]
# Last arguments that say what is the default anyway, by function and number of arguments.
_DEFAULTS = {
    ("builtins.open", 2): [constant("r"), constant("rt")],
    ("os.getenv", 2): [NONE],
    ("dict.get", 2): [NONE],
    ("str.encode", 1): _UTF8,
    ("bytes.decode", 1): _UTF8,
}
_METHODS = {
    "append": "list",
    "extend": "list",
    "add": "set",
    "get": "dict",
    "encode": "str",
    "decode": "bytes",
}


class Calls(Expressions):
    """Adds calls to the other expressions."""

    def _on_Call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute) and not self.scope.origin(node.func):
            return self._method(node, node.func)
        called = self.value(node.func)
        simple = not any(isinstance(arg, ast.Starred) for arg in node.args) and all(
            k.arg for k in node.keywords
        )
        known = self._built_in(called[1], node) if called[0] == "global" and simple else None
        return known or self._call(called, node)

    def _call(self, called: Value, node: ast.Call) -> Value:
        args = self.items(node.args)
        keywords = [(keyword.arg, self.value(keyword.value)) for keyword in node.keywords]
        if args and args[-1] in _DEFAULTS.get((called[1] if called[1:] else "", len(args)), ()):
            args.pop()
        if called == ("global", "builtins.range") and len(args) == 1:
            args.insert(0, constant(0))
        if called == ("global", "builtins.zip") and keywords == [("strict", constant(False))]:
            keywords = [] if (self.setting.oldest or (0, 0)) >= (3, 10) else keywords
        return self.do("call", called, *args, *(part for keyword in keywords for part in keyword))

    def _method(self, node: ast.Call, method: ast.Attribute) -> Value:
        owner, name = self.value(method.value), method.attr
        if name == "format" and owner[:2] == ("constant", "str") and (text := self._format(owner[2], node)):
            return text
        if name in ("startswith", "endswith") and (affixes := self._affixes(owner, node)):
            return constant(any(self.ask((name, owner, affix)) for affix in affixes))
        if name not in _METHODS or not self.is_a(owner, [_METHODS[name]]):
            return self._call(self.do("attribute", owner, self.mangled(name)), node)
        match name, node.args, node.keywords:
            case "append" | "add", [item], [] if not isinstance(item, ast.Starred):
                self.do("add", owner, self.value(item))
            case "extend", [ast.GeneratorExp() as items], [] if _can_inline(items):
                self.comprehend(owner, items.generators, items.elt)
            case _:
                return self._call(("method", f"{_METHODS[name]}.{name}", owner), node)
        return NONE

    def _affixes(self, owner: Value, node: ast.Call) -> list[Value]:
        """The constant texts that a string is tested for."""
        given = getattr(node.args[0], "elts", node.args) if len(node.args) == 1 and not node.keywords else []
        are_texts = all(isinstance(one, ast.Constant) and type(one.value) is str for one in given)
        is_tuple = not any(isinstance(one, ast.List | ast.Set) for one in node.args)
        is_known = (
            given and are_texts and is_tuple and (self.is_a(owner, ["str"]) or self.by_convention(IS_TEXT))
        )
        return [self.value(one) for one in given] if is_known else []

    def _format(self, template: str, node: ast.Call) -> Value | None:
        parts = format_fields(template)
        given: dict[int | str, ast.expr] = dict(enumerate(node.args))
        given.update((keyword.arg or "**", keyword.value) for keyword in node.keywords)
        if parts is None or "**" in given or any(isinstance(arg, ast.Starred) for arg in node.args):
            return None
        if any(isinstance(part, Field) and part.argument not in given for part in parts):
            return None
        return self.filled(parts, {name: self.value(argument) for name, argument in given.items()})

    def _built_in(self, name: str, node: ast.Call) -> Value | None:
        if name in _COLLECTIONS:
            return self._collect(name.removeprefix("builtins."), node)
        match name, [] if node.keywords else node.args:
            case _, [argument] if name in _CONVERSIONS:
                return self.text(self.value(argument), _CONVERSIONS[name], constant(""))
            case "typing.cast", [kind, argument] if self._is_only_a_type(kind):
                return self.value(argument)
            case "builtins.sorted", [ast.Call(func=copier, args=[source], keywords=[])] if self.scope.origin(
                copier
            ) in ("builtins.list", "builtins.tuple") and not isinstance(source, ast.Starred):
                return self._call(("global", name), ast.Call(node.func, [source], []))
            case "builtins.bool", [argument]:
                return constant(self.test(argument))
            case "builtins.int", [argument]:
                number = self.value(argument)
                return number if self.is_a(number, ["int"]) else self.do("call", ("global", name), number)
            case "builtins.getattr", [owner, ast.Constant(value=str(attribute))]:
                return self.do("attribute", self.value(owner), attribute)
            case "builtins.setattr", [ast.Name() as owner, ast.Constant(value=str(attribute)), value]:
                self.do("set attribute", self.value(owner), attribute, self.value(value))
                return NONE
            case "builtins.isinstance" | "builtins.issubclass", [subject, kinds]:
                tested, given = self.value(subject), self.value(kinds)
                tests = (
                    self.do(name, tested, kind) for kind in (given[1:] if given[0] == "tuple" else [given])
                )
                return constant(any(self.ask(("true", result)) for result in tests))
            case "builtins.super", [ast.Name(id=owner), ast.Name(id=receiver)] if self._is_own(
                owner, receiver
            ):
                return self.do("call", ("global", name))
        return None

    def _is_only_a_type(self, node: ast.expr) -> bool:
        """Whether it is text, or made of standard types that every supported Python can combine so."""
        oldest = self.setting.oldest or (0, 0)
        match node:
            case ast.Subscript(value=generic, slice=inner):
                module = (self.scope.origin(generic) or "").partition(".")[0]
                allowed = module == "typing" or (module in ("builtins", "collections") and oldest >= (3, 9))
                return allowed and self._is_only_a_type(inner)
            case ast.BinOp(left=left, right=right):
                known = (
                    self.scope.origin(p.value if isinstance(p, ast.Subscript) else p)
                    or key(p) == "Constant(None)"
                    for p in (left, right)
                )
                return oldest >= (3, 10) and all(known) and all(map(self._is_only_a_type, (left, right)))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return all(map(self._is_only_a_type, parts))
            case ast.Name(id=name):
                return name in self.scope.module.bound or bool(self.scope.origin(node))
        return isinstance(node, ast.Constant) or bool(self.scope.origin(node))

    def _is_own(self, owner: str, receiver: str) -> bool:
        """Whether `super()` would take these two for its arguments."""
        scope = self.scope
        if len(scope.classes) != 1 or len(scope.functions) != 1 or scope.classes[0].decorator_list:
            return False
        comprehensions = (node for node in scope.nodes if isinstance(node, Comprehension))
        return (
            scope.classes[0].name == owner
            and scope.is_global(owner)
            and len(scope.module.bound.get(owner, ())) == 1
            and [parameter.arg for parameter in parameters_of(scope.functions[0])[:1]] == [receiver]
            and "super" not in read_names(comprehensions)
        )

    def _collect(self, kind: str, node: ast.Call) -> Value | None:
        match kind, node.args, node.keywords:
            case "dict", [], keywords:
                return self.collection(
                    kind, [v for k in keywords for v in (constant(k.arg), self.value(k.value))]
                )
            case _, [], []:
                return self.collection(kind, [])
            case "list" | "tuple" | "set", [ast.List(elts=items) | ast.Tuple(elts=items)], []:
                return self.collection(kind, self.items(items))
            case "list" | "set", [ast.GeneratorExp() | ast.ListComp() as items], [] if _can_inline(items):
                return self.comprehend(kind, items.generators, items.elt)
            case "dict", [
                ast.GeneratorExp(elt=ast.Tuple(elts=[k, v]))
                | ast.ListComp(elt=ast.Tuple(elts=[k, v])) as items
            ], []:
                return self.comprehend(kind, items.generators, k, v) if _can_inline(items) else None
            case "list", [ast.Call(func=made) as source], [] if self.scope.origin(made) == "builtins.sorted":
                return self.value(source)
            case "list", [source], []:
                loop = ast.comprehension(ast.Name("an item", ast.Store()), source, [], 0)
                return self.comprehend(kind, [loop], ast.Name("an item", ast.Load()))
        return None


def _can_inline(node: ast.GeneratorExp | ast.ListComp) -> bool:
    """A generator would turn the `StopIteration` of a `next` in it into another exception."""
    return "next" not in read_names([node]) and "Await(" not in ast.dump(node)
