"""Running a term on unknown values, down one path, with a log of all that other code could observe.

Anything in the log can throw, or run code that does anything. Two equal logs stop at the same point and in the
same state if an operation throws, so no path needs to make one throw.
"""

from collections.abc import Callable, Sequence

from prc.languages.javascript.behaviour.operations import kinds as k
from prc.languages.javascript.behaviour.operations.kinds import Inference, Kinds
from prc.languages.javascript.behaviour.operations.scopes import LexicalScope
from prc.languages.javascript.behaviour.operations.terms import (
    NULL,
    UNDEFINED,
    Name,
    Term,
    boolean,
    number,
    string,
)

_SINGLE = {"undefined": UNDEFINED, "null": NULL, "true": boolean(True), "false": boolean(False)}
_MIRRORED = {">": "<", ">=": "<="}
_STANDARD = frozenset(
    "Array BigInt Boolean Date Error JSON Map Math Number Object Promise RangeError Reflect RegExp Set String "  # noqa: SIM905
    "Symbol SyntaxError TypeError isFinite isNaN parseFloat parseInt".split()
)
_ALIASES: dict[str, Term] = {
    "Number.parseInt": ("global", "parseInt"),
    "Number.parseFloat": ("global", "parseFloat"),
    "Number.NaN": number(float("nan")),
    "Number.POSITIVE_INFINITY": number(float("inf")),
    "Number.NEGATIVE_INFINITY": number(float("-inf")),
}


class Leave(Exception):
    """A return, a throw, a jump, or the early end of an optional chain."""


class Path:
    """The answers that one path gives to questions about unknown values. Both versions get the same."""

    def __init__(self, choices: Sequence[bool]) -> None:
        self.choices = list(choices)
        self.steps = 0
        self.kinds: dict[Term, Kinds] = {}
        self._answers: dict[object, bool] = {}

    def answer(self, question: object) -> bool:
        """The same answer each time."""
        if question not in self._answers:
            if len(self._answers) == len(self.choices):
                self.choices.append(True)
            self._answers[question] = self.choices[len(self._answers)]
        return self._answers[question]


class SymbolicRun:
    """One version on one path. A value is a term too: a constant, or a description of where it came from."""

    def __init__(
        self, path: Path, scope: LexicalScope, shared: Callable[[Name], bool], inference: Inference
    ) -> None:
        self.log: list[Term] = []
        self._path, self._scope, self._shared, self._inference = path, scope, shared, inference
        self._values: dict[Name, Term] = {}
        self._unlogged: dict[Name, Term] = {}  # assignments that nothing could see yet, with the value before
        self._origins: dict[Term, Term] = {}
        self._opaque_count = 0
        self._in_message = False
        self._given: Term = ("given",)

    @classmethod
    def knows(cls, term: Term) -> bool:
        """Whether it looks into this kind of term."""
        return term[0] in _STEPS

    def value(self, term: Term) -> Term:
        """Run an expression or a statement."""
        self._path.steps += 1
        return _STEPS.get(term[0], SymbolicRun._opaque)(self, term)

    def truth(self, value: Term) -> bool:
        """Whether a value is truthy on this path."""
        return not self._is(value, k.FALSY)

    def flush(self, everything: bool = True) -> None:
        """Log the assignments that later code of the function can see, or only those that other code can."""
        due = [name for name in self._unlogged if everything or self._is_visible(name)]
        changed = [name for name in due if self._unlogged.pop(name) != self._values[name]]
        self.log += [("set", name.key, self._values[name]) for name in sorted(changed, key=repr)]

    def settled(self, value: object) -> object:
        """The value, with constants for what this path has shown to be one."""
        if not isinstance(value, tuple) or value[:1] == ("opaque",):
            return value
        known = self._path.kinds.get(value, k.ANY)
        return (len(known) == 1 and _SINGLE.get(min(known))) or tuple(map(self.settled, value))

    def _kinds(self, value: Term) -> Kinds:
        if value[0] == "const":
            return k.of_constant(value)
        if value not in self._path.kinds:
            origin = self._origins.get(value)
            self._path.kinds[value] = (self._inference.of(origin) if origin else k.ANY) or k.ANY
        return self._path.kinds[value]

    def _is(self, value: Term, wanted: Kinds) -> bool:
        known = self._kinds(value)
        if known <= wanted or not known & wanted:
            return known <= wanted
        answer = self._path.answer((value, wanted))
        self._path.kinds[value] = known & wanted if answer else known - wanted
        return answer

    def _pure(self, kinds: Kinds, *value: object) -> Term:
        self._path.kinds.setdefault(value, kinds)
        return value

    def _note(self, *operation: object) -> None:
        self.flush(everything=False)
        self.log.append(operation)

    def _effect(self, origin: Term | None, *operation: object) -> Term:
        self._note(*operation)
        for name in [name for name in self._values if self._is_volatile(name)]:
            del self._values[name]
        result = ("result", len(self.log))
        if origin:
            self._origins[result] = origin
        return result

    def _opaque(self, term: Term) -> Term:
        self.flush()
        self._values = {name: v for name, v in self._values.items() if not name.variable.reassigned}
        self._opaque_count += 1
        return self._effect(term, "opaque", term)

    def _is_visible(self, name: Name) -> bool:
        return name.variable.captured or name.variable.scope != self._scope or self._scope.has_try

    def _is_volatile(self, name: Name) -> bool:
        variable = name.variable
        return (variable.reassigned or name.checked) and (variable.captured or variable.scope != self._scope)

    def _constant(self, term: Term) -> Term:
        return term

    def _global(self, term: Term) -> Term:
        return term if term[1] in _STANDARD else self._effect(term, *term)

    def _read(self, term: Term) -> Term:
        name = term[1]
        siblings = name.variable.scope.variables
        if name.checked or (name.variable.name == "this" and siblings["super"][0].uses):
            self._note("check", name.key)
        if name not in self._values:
            when = ("after", len(self.log)) if self._is_volatile(name) else self._opaque_count
            self._values[name] = ("variable", name.key, when)
            self._origins[self._values[name]] = term
        return self._values[name]

    def _set(self, term: Term) -> Term:
        return self._store(term[1], self.value(term[2]), term[0])

    def _store(self, name: Name, value: Term, how: str = "set") -> Term:
        if name.checked:
            self._note(how, name.key, value)
        elif self._shared(name) and (name.variable.uses or name.variable.captured):
            self._unlogged.setdefault(name, self._read(("read", name)))
        self._values[name] = value
        return value

    def _step(self, term: Term) -> Term:
        _, operator, prefix, name = term
        before = self._read(("read", name))
        if not self._kinds(before) <= k.NUMBER:
            return self._opaque(term)
        after = self._store(name, self._operate(operator, before, number(1)))
        return after if prefix else before

    def _unpack(self, term: Term) -> Term:
        source = self.value(term[1])
        for _, key, target in term[2:]:
            standard = source[0] == "global" and self._get(("get", source, key))
            self._given = standard or self._effect(("get", term[1], key), "get", source, key)
            self.value(target)
        return source

    def _default(self, term: Term) -> Term:
        missing = term[0] == "default" and self._is(self._given, k.UNDEFINED)
        return self.value(term[1]) if missing else self._given

    def _get(self, term: Term) -> Term:
        if (path := k.global_path(term)).partition(".")[0] in _STANDARD:
            return _ALIASES.get(path, ("global", path))
        return self._effect(term, "get", self.value(term[1]), self.value(term[2]))

    def _operands(self, term: Term) -> Term:
        """An operation that evaluates its operands in order, and then acts."""
        values = [self.value(inner) if isinstance(inner, tuple) else inner for inner in term[1:]]
        result = self._effect(term, term[0], *values)
        return values[-1] if term[0] == "put" else result

    def _message(self, term: Term) -> Term:
        outer, self._in_message = self._in_message, self._inference.trusting
        value = self.value(term[1])
        self._in_message = outer
        return value

    def _update(self, term: Term) -> Term:
        target, key = self.value(term[3]), self.value(term[4])
        value = self._operate(term[2], self._effect(None, "get", target, key), self.value(term[5]))
        self._effect(None, "put", term[1], target, key, value)
        return value

    def _make(self, term: Term) -> Term:
        self.log.append(("opaque", term))
        self._origins["made", len(self.log)] = term
        return ("made", len(self.log))

    def _call(self, term: Term) -> Term:
        return self._invoke(term, self.value(term[1]), UNDEFINED, term[2:])

    def _method(self, term: Term) -> Term:
        _, optional, owner, key = term[:4]
        if k.global_path(owner).partition(".")[0] in _STANDARD and key[0] == "const":
            return self._invoke(term, self._get(("get", owner, key)), UNDEFINED, term[4:])
        target = self.value(owner)
        function = self._effect(None, "get", target, self.value(key))
        if optional and self._is(function, k.NULLISH):
            raise Leave("short")
        return self._invoke(term, function, target, term[4:])

    def _invoke(self, term: Term, function: Term, target: Term, given: Sequence[Term]) -> Term:
        values = [self.value(argument) for argument in given]
        match function[1] if function[0] == "global" and all(a[0] != "spread" for a in given) else "", values:
            case "Boolean", [value]:
                return boolean(self.truth(value))
            case "String", [value] if "symbol" not in self._kinds(value):
                return self._text(value, "string")
            case "Number", [value] if self._kinds(value) <= k.PLAIN - k.BIGINT:
                return self._numeric(value)
            case "Math.pow", [left, right] if any(self._kinds(v) <= k.NUMBER for v in values):
                return self._operate("**", left, right)
            case "Object.prototype.hasOwnProperty.call", [_, _]:
                function = ("global", "Object.hasOwn")
            case "parseInt", [
                ("const", "string", digits),
                ("const", "number", "2.0" | "8.0" | "16.0" as base),
            ]:
                if digits and set(digits.lower()) <= set("0123456789abcdef"[: int(float(base))]):
                    return number(int(digits, int(float(base))))
        if function[0] == "global" and (function[1].endswith("Error") or function[1] == "Array"):
            return self._effect(term, "new", function, *values)
        return self._effect(term, "call", function, target, *values)

    def _chain(self, term: Term) -> Term:
        try:
            return self.value(term[1])
        except Leave:
            return UNDEFINED

    def _optional(self, term: Term) -> Term:
        value = self.value(term[1])
        if self._is(value, k.NULLISH):
            raise Leave("short")
        return value

    def _logical(self, term: Term) -> Term:
        left = self.value(term[1])
        goes_on = self._is(left, k.NULLISH) if term[0] == "??" else self.truth(left) == (term[0] == "&&")
        return self.value(term[2]) if goes_on else left

    def _not(self, term: Term) -> Term:
        return boolean(not self.truth(self.value(term[1])))

    def _choice(self, term: Term) -> Term:
        return self.value(term[2] if self.truth(self.value(term[1])) else term[3])

    def _sequence(self, term: Term) -> Term:
        values = [self.value(inner) for inner in term[1:]]
        return values[-1] if term[0] == "sequence" else UNDEFINED

    def _leave(self, term: Term) -> Term:
        raise Leave(*term) if term[0] == "jump" else Leave(term[0], self.value(term[1]))

    def _unary(self, term: Term) -> Term:
        operator, value = term[1], self.value(term[2])
        if operator in ("void", "typeof"):
            return UNDEFINED if operator == "void" else self._pure(k.STRING - k.FALSY, "typeof", value)
        if operator == "+" and self._kinds(value) <= k.PLAIN - k.BIGINT:
            return self._numeric(value)
        return self._effect(term, operator, value)

    def _numeric(self, value: Term) -> Term:
        return value if self._kinds(value) <= k.NUMBER else self._pure(k.NUMBER, "number", value)

    def _binary(self, term: Term) -> Term:
        return self._operate(term[1], self.value(term[2]), self.value(term[3]))

    def _operate(self, operator: str, left: Term, right: Term) -> Term:
        if operator in ("==", "===", "!=", "!=="):
            return boolean(self._equal(left, right, strictly=len(operator) == 3) == (operator[0] == "="))
        first, second = self._kinds(left), self._kinds(right)
        if operator == "+" and (first <= k.STRING or second <= k.STRING):
            return self._join([self._text(left, "default"), self._text(right, "default")])
        if operator in _MIRRORED and (first <= k.PLAIN or second <= k.PLAIN):
            operator, left, right = _MIRRORED[operator], right, left
        if (operator, left) == ("<", number(0)) and self._is_count(right):
            return boolean(self.truth(right))
        if operator == "*" and (first <= k.NUMBER or second <= k.NUMBER):
            left, right = sorted((left, right), key=repr)
        result = k.of_operation(operator, first, second)
        if first | second <= k.PLAIN - k.BIGINT and operator not in ("in", "instanceof"):
            return self._pure(result, operator, left, right)
        return self._pure(result, *self._effect(None, operator, left, right))

    def _equal(self, left: Term, right: Term, strictly: bool) -> bool:
        for value, other in ((left, right), (right, left)):
            if other in (NULL, UNDEFINED) or (strictly and other[:2] == ("const", "boolean")):
                return self._is(value, k.of_constant(other) if strictly else k.NULLISH)
            if other == number(0) and self._is_count(value):
                return self._is(value, k.NUMBER & k.FALSY)
            if value[0] == "typeof" and other[:2] == ("const", "string"):
                return self._is(value[1], k.BY_TYPEOF.get(other[2], frozenset()))
        first, second = self._kinds(left), self._kinds(right)
        both = first | second
        alike = any(both - k.NULLISH <= one for one in (k.STRING, k.NUMBER, k.BOOLEAN, k.BIGINT))
        mixed_nullish = first & k.NULLISH and second & k.NULLISH and both >= k.NULLISH
        operands = sorted((left, right), key=repr)
        if strictly or (alike and not mixed_nullish):
            if both <= k.BOOLEAN:
                return self.truth(left) == self.truth(right)
            return self._path.answer(("===", *operands))
        return self._path.answer(self._effect(None, "==", *operands))

    def _is_count(self, value: Term) -> bool:
        origin = self._origins.get(value, ())
        return origin[::2] == ("get", string("length")) and self._kinds(value) <= k.NUMBER | k.UNDEFINED

    def _template(self, term: Term) -> Term:
        return self._join([self._text(self.value(piece), "string") for piece in term[1:]])

    def _text(self, value: Term, hint: str) -> Term:
        """`+` asks an object for its `valueOf` first, and a template for its `toString`."""
        known = self._kinds(value)
        if known <= k.PLAIN:
            return value if known <= k.STRING else self._pure(k.STRING, "text", value)
        if self._in_message and "object" in known:
            self._inference.assumed.append("no object in the error's message has a `valueOf` of its own")
        hint = hint if "object" in known and not self._in_message else ""
        return self._pure(k.STRING, *self._effect(None, "text", hint, value))

    def _join(self, texts: list[Term]) -> Term:
        pieces: list[Term] = []
        for piece in (piece for text in texts for piece in (text[1:] if text[0] == "joined" else [text])):
            if pieces and piece[0] == pieces[-1][0] == "const":
                pieces[-1] = string(pieces[-1][2] + piece[2])
            elif piece != string(""):
                pieces.append(piece)
        return self._pure(k.STRING, "joined", *pieces) if pieces[1:] else pieces[0] if pieces else string("")


_STEPS: dict[str, Callable[[SymbolicRun, Term], Term]] = {
    **dict.fromkeys(("put", "new", "await", "yield", "delete", "array", "spread"), SymbolicRun._operands),
    **dict.fromkeys(("&&", "||", "??"), SymbolicRun._logical),
    **dict.fromkeys(("sequence", "block", "do"), SymbolicRun._sequence),
    **dict.fromkeys(("return", "throw", "jump"), SymbolicRun._leave),
    **dict.fromkeys(("choice", "if"), SymbolicRun._choice),
    **dict.fromkeys(("set", "initialise"), SymbolicRun._set),
    **dict.fromkeys(("given", "default"), SymbolicRun._default),
    **dict.fromkeys(("function", "regexp"), SymbolicRun._make),
    "const": SymbolicRun._constant,
    "global": SymbolicRun._global,
    "read": SymbolicRun._read,
    "step": SymbolicRun._step,
    "get": SymbolicRun._get,
    "unpack": SymbolicRun._unpack,
    "update": SymbolicRun._update,
    "call": SymbolicRun._call,
    "method": SymbolicRun._method,
    "chain": SymbolicRun._chain,
    "optional": SymbolicRun._optional,
    "not": SymbolicRun._not,
    "unary": SymbolicRun._unary,
    "binary": SymbolicRun._binary,
    "message": SymbolicRun._message,
    "template": SymbolicRun._template,
}
