"""The inputs to try on one function: the tests' own, or made-up ones, and then their variations."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import functools
import inspect
import itertools
import json
import math
import random
import types
import typing
from typing import Any, Iterator, List, NamedTuple, Optional, Tuple

from .aiming import NUMBERS, aimed, aims_of
from .describing import SCALARS, attributes_of, contents_of, is_closed, items_of, plain
from .doubles import Callback, Stream, build, fill, subclass
from .hints import UNREADABLE, UNTYPED, attribute_hints, hints_of, options_of
from .observing import CLOCK_SHIFT, Environment, code_in, has_read_clock, nested, snapshot_for
from .recording import Call
from .state import Namespace, Saved, Snapshot
from .variations import Variation, Varier

_ITERATORS = ("generator", "map", "filter", "zip", "list_iterator", "tuple_iterator", "count", "cycle")
_STREAMS: dict[Any, Stream] = {}  # in place of the iterators that objects hold
_MAX_ITEMS = 40
_MAX_HELD = 5
_MADE_UP = 16
_GUESSED = 120
_MAX_CONSTANTS = 60
_AIMED_OBJECTS = 20
_WEIGHTS = (1, 3, 6)  # of inputs that miss the change, reach it, and give other values inside it


Pairs = List[Tuple[Any, Any]]  # what the code compared


class Edit(NamedTuple):
    """Another value for an attribute, or for an item of a dict."""

    owner: Any
    name: str
    value: Any

    def make(self) -> None:
        """Until the world is restored."""
        if isinstance(self.owner, dict) and dict.__contains__(self.owner, self.name):
            dict.__setitem__(self.owner, self.name, self.value)
        else:
            fill(self.owner, **{self.name: self.value})


class Input(NamedTuple):
    """The arguments of one call, and where they come from."""

    arguments: dict[str, Any]
    world: Snapshot  # the state in which it was recorded or made up
    context: contextvars.Context | None = None  # of the recorded call that it is, or is a variation of
    edits: tuple[Edit, ...] = ()  # to objects of that world
    recorded: bool = False
    foreign: bool = False  # it has a type that the old code has not been seen to accept
    strange: bool = False  # it has a type that neither an annotation nor a test vouches for
    ending: str = ""  # what is done to a generator after its first item
    environment: Environment = ()


class Inputs:
    """Takes variations in turn from each input that has been kept."""

    def __init__(self, entry: Any, function: Any, calls: list[Call], by_type: bool = False) -> None:
        self._entry, self._function, self._calls = entry, function, calls
        self._code = code_in(function.__code__, entry["inner"])
        self._varier = Varier(entry, function.__globals__)
        self._by_type = by_type  # an input that reaches the change is varied only in its types
        self._types: collections.Counter[Any] = collections.Counter()
        self._random = random.Random(0)
        self._is_timed = False
        self._kept: list[collections.deque[Iterator[Input]]] = [collections.deque() for _ in _WEIGHTS]
        self._spare: list[tuple[Input, int, Pairs]] = []
        self._editable: dict[int, tuple[Snapshot, list[tuple[float, Edit, bool]]]] = {}
        self._varieties: dict[Any, tuple[Any, list[Variation]]] = {}
        self._hints = self._read_hints()

    def first(self) -> Iterator[Input]:
        """The recorded calls, and then calls made up from the annotations or, without any, by guessing."""
        for call in self._calls:
            if call.snapshot:
                call.snapshot.restore()
            arguments = {n: self._unspent(n, v) for n, v in call.arguments.items() if n in self._hints}
            yield Input(arguments, self.world_of(arguments), call.context, recorded=True)
        if not self._entry["inner"]:
            yield from self._made_up()

    def world_of(self, arguments: dict[str, Any]) -> Snapshot:
        """All that a call with these arguments can reach, as it is now."""
        inner = self._entry["inner"]
        function = nested(self._function, inner, arguments) if inner else self._function
        world = snapshot_for(function, arguments)
        held = [(owner, *pair) for owner, _, attributes in world.saved for pair in attributes.items()]
        iterators = [
            one for one in held if type(one[2]).__name__ in _ITERATORS and type(one[0]) is not Namespace
        ]
        for owner, name, iterator in iterators:  # which could not be put back, nor their use be seen
            if iterator not in _STREAMS:
                _STREAMS[iterator] = Stream(itertools.islice(iterator, _MAX_ITEMS))
            fill(owner, **{name: _STREAMS[iterator]})
        return snapshot_for(function, arguments) if iterators else world

    def keep(self, given: Input, closeness: int, compared: Pairs, promising: bool) -> None:
        """Vary an input that the old code accepts: next, or once the promising ones are used up."""
        self._is_timed |= has_read_clock()
        if promising:
            self._kept[closeness].appendleft(self._varied(given, compared, self._by_type and closeness > 0))
        else:
            self._spare.append((given, closeness, compared))

    def variations(self, deeper: bool) -> Input | None:
        """The next variation. With `deeper`, they do not run out while any input is left to vary."""
        while any(self._kept) or (deeper and self._spare):
            if deeper and self._spare and (not any(self._kept) or self._random.random() < 0.03):
                some = (self._random.randrange(len(self._spare)) for _ in range(3))
                self.keep(*self._spare.pop(max(some, key=lambda at: self._spare[at][1])), True)
            weights = [weight * bool(kept) for weight, kept in zip(_WEIGHTS, self._kept)]
            (kept,) = self._random.choices(self._kept, weights)
            varied = next(kept[0], None)
            if varied:
                kept.rotate(-1)
                return varied
            kept.popleft()
        return None

    def neighbours(self, given: Input) -> Iterator[tuple[float, Input]]:
        """Each variation of one argument, with a rank: lowest for the first of an argument near the change."""
        given.world.restore()
        base = given._replace(recorded=False, foreign=False)
        if self._code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR):
            endings = ("", "close", "throw", *(["send"] if self._entry["sends"] else []))
            yield from ((0, base._replace(ending=ending)) for ending in endings if ending != given.ending)
        if {"environ", "getenv"}.intersection(self._code.co_names):
            words = [word for word in self._varier.constants if type(word) is str and word.isidentifier()][:4]
            for name, text in itertools.product(words, ("", "0", "1", *words)):
                yield 2, base._replace(environment=tuple({**dict(given.environment), name: text}.items()))
        functions = [name for name, value in given.arguments.items() if inspect.isroutine(value)]
        if functions[1:]:  # to see the order in which they are called
            callbacks = {name: Callback(number) for number, name in enumerate(functions, 1)}
            yield 0, base._replace(arguments={**given.arguments, **callbacks})
        defaults = self._defaults()
        for name, value in {**defaults, **given.arguments}.items():
            weight = 1.0 if name in self._entry["near"] else 3
            alike = [
                n
                for n, v in given.arguments.items()
                if n != name and type(v) is type(value) and n not in self._entry["starred"]
            ]
            for rank, (varied, foreign) in enumerate(self._alternatives(name, value, given)):
                arguments = {**given.arguments, name: varied}
                yield (
                    (rank + 1) * weight,
                    base._replace(arguments=arguments, foreign=foreign, strange=given.strange or foreign),
                )
                if foreign and alike and type(varied).__module__ == self._function.__module__:
                    for second in self._varier.examples(type(varied))[:2]:  # an operator may need two of them
                        joint = {**arguments, alike[0]: second}
                        yield rank * weight, base._replace(arguments=joint, foreign=True, strange=True)
            for other in (other for other in alike if self._hints.get(other) == self._hints.get(name)):
                yield 2 * weight, base._replace(arguments={**given.arguments, name: given.arguments[other]})
                if type(value) is float:  # one object that is not equal to itself
                    yield (
                        weight,
                        base._replace(arguments={**given.arguments, name: math.nan, other: math.nan}),
                    )
            if name in defaults and name in given.arguments:
                yield 1, base._replace(arguments={n: v for n, v in given.arguments.items() if n != name})

        yield from ((weight, _edited(base, edit, foreign)) for weight, edit, foreign in self._edits(given))

    def _aimed(self, given: Input, compared: Pairs) -> Iterator[tuple[float, Input]]:
        """Variations of arguments and attributes that may bring a comparison to its boundary."""
        base, aims = given._replace(recorded=False, foreign=False), aims_of(compared)
        known = self._varier.constants
        for value in (value for aim in aims[:4] for value in aim if type(value) in (int, float, str, bytes)):
            if len(known) < _MAX_CONSTANTS and len(plain(value)) < 40 and value not in known:
                known.insert(min(len(known), 4), value)
        for name, value in {**self._defaults(), **given.arguments}.items():
            if name != self._entry["receiver"] and not _is_listed(self._hints.get(name)):
                for rank, moved in aimed(value, aims):
                    yield rank, base._replace(arguments={**given.arguments, name: moved})
        variables = dict(given.environment)
        for had, wanted in aims[:4] if self._is_timed else ():
            for step in (0, 1, -1) if type(had) is type(wanted) in NUMBERS else ():
                shift = float(variables.get(CLOCK_SHIFT, 0)) + float(wanted - had) + step
                yield 1, base._replace(environment=tuple({**variables, CLOCK_SHIFT: str(shift)}.items()))
        edited = {(id(edit.owner), edit.name): edit.value for edit in given.edits}
        for saved in given.world.saved[:_AIMED_OBJECTS]:
            for name in saved[2]:
                weight = 1 if name in self._entry["parts"] else 5
                for owner, part, value, hint in _places(saved, name):
                    for rank, moved in (
                        () if _is_listed(hint) else aimed(edited.get((id(owner), part), value), aims, 1)
                    ):
                        if rank * weight < 4:
                            yield rank * weight, _edited(base, Edit(owner, part, moved), False)

    def _keywords(self, receiver: Any) -> Iterator[tuple[str, Variation]]:
        """For `**` arguments: the options of what the code may pass them to, with other values than by default."""
        names = [*self._entry["near"], *self._code.co_names]
        named = list(map(self._function.__globals__.get, names))
        kinds = [base for one in (type(receiver), *filter(inspect.isclass, named)) for base in one.__mro__]
        members = (vars(kind).get(name) for kind in kinds for name in self._entry["attributes"])
        for called in dict.fromkeys(
            one for one in (*named, *members) if inspect.isfunction(one) or inspect.isclass(one)
        ):
            if inspect.isfunction(called) and called.__code__.co_flags & inspect.CO_VARKEYWORDS:
                words = (one for one in called.__code__.co_consts if type(one) is str and one.isidentifier())
                yield from ((word, Variation(True, True)) for word in words)
            with contextlib.suppress(ValueError, TypeError):
                for name, option in inspect.signature(called).parameters.items():
                    if option.default is not option.empty and name not in self._entry["parameters"]:
                        yield from ((name, one) for one in self._varier.vary(option.default, UNTYPED, 1)[:3])
        yield "a", Variation(1, True)

    def _edits(self, given: Input) -> Iterator[tuple[float, Edit, bool]]:
        """Of whatever the code names, in any object that the call can reach."""
        if id(given.world) not in self._editable:
            found = []
            near = (
                v
                for name, v in given.arguments.items()
                if name in self._entry["near"] and not is_closed(type(v))
            )
            held = [
                name for value in near for name in list(attributes_of(value))[:_MAX_HELD]
            ]  # for its methods
            for nearness, name in enumerate(dict.fromkeys([*self._entry["parts"], *held])):
                places = [place for saved in given.world.saved for place in _places(saved, name)]
                for at, (owner, part, value, hint) in enumerate(places[: 4 if nearness < 4 else 1]):
                    varied = self._varier.vary(value, hint, 3 if nearness < 4 else 2)
                    for rank, (other, foreign) in enumerate(varied, 1):
                        found.append((rank * (1 + at + nearness) / 2, Edit(owner, part, other), foreign))
            self._editable[id(given.world)] = given.world, found
        yield from self._editable[id(given.world)][1]

    def _varied(self, given: Input, compared: Pairs, by_type: bool) -> Iterator[Input]:
        given.world.restore()
        every = itertools.chain(self._aimed(given, compared), self.neighbours(given))
        for _, varied in sorted(every, key=lambda pair: pair[0] * self._random.random()):
            if by_type:
                parts = (*varied.arguments.items(), *((edit.name, edit.value) for edit in varied.edits))
                kinds = frozenset((name, _types_in(value)) for name, value in parts)
                if self._types[kinds] == 2 or (given.strange and varied.foreign):
                    continue
                self._types[kinds] += 1
            yield varied

    def _alternatives(self, name: str, value: Any, given: Input) -> list[Variation]:
        key = name, id(value), len(self._varier.constants)
        if key not in self._varieties:
            self._varieties[key] = value, self._vary(name, value, given)
        return self._varieties[key][1]

    def _vary(self, name: str, value: Any, given: Input) -> list[Variation]:
        hint, defaults = self._hints.get(name, UNREADABLE), self._defaults()
        if name == self._entry["receiver"]:
            heirs = [] if self._code.co_name == "__init__" else self._heirs(value)
            return [*heirs, *(self._varier.vary(value, UNREADABLE) if isinstance(value, tuple) else ())]
        found = self._varier.vary(value, hint)
        if name in self._entry["starred"]:
            options = (
                self._keywords(given.arguments.get(self._entry["receiver"])) if type(value) is dict else ()
            )
            found[:0] = [Variation({**value, key: one.value}, one.foreign) for key, one in options]
            found.append(Variation((*value, 1) if type(value) is tuple else {**value, "b": 1, "a": 2}, True))
            return [variation for variation in found if type(variation.value) is type(value)]
        if UNTYPED in options_of(hint):  # the code expects the classes that it tests an argument for
            found[:0] = [Variation(one) for one in self._varier.tested_for(name)]
        others = [call.arguments[name] for call in self._calls if name in call.arguments]
        others += [defaults[name]] if name in defaults else []
        distinct = {repr(other) if type(other) in SCALARS else type(other): other for other in others}
        return [*(Variation(other) for other in distinct.values() if other is not value), *found]

    def _defaults(self) -> dict[str, Any]:
        if self._entry["inner"]:
            return {}
        names = self._code.co_varnames[: self._code.co_argcount]
        positional = dict(zip(reversed(names), reversed(self._function.__defaults__ or ())))
        return {**positional, **(self._function.__kwdefaults__ or {})}

    def _read_hints(self) -> dict[str, Any]:
        """For each parameter, and each variable that a nested function shares."""
        holder = types.SimpleNamespace(
            __module__=self._function.__module__, __annotations__=self._entry["hints"]
        )
        written = hints_of(holder)
        hints = {name: written.get(name, UNTYPED) for name in self._entry["parameters"]}
        for name, value in self._defaults().items():
            if value is None and UNTYPED not in options_of(hints[name]):
                with contextlib.suppress(TypeError):
                    hints[name] = Optional[hints[name]]
        hints.update(dict.fromkeys(self._entry["starred"], UNREADABLE))
        shared = self._code.co_freevars if self._entry["inner"] else ()
        return {**{name: written.get(name, UNREADABLE) for name in shared}, **hints}

    def _unspent(self, name: str, value: Any) -> Any:
        """The test has used up an iterator that it passed."""
        if type(value).__name__ not in _ITERATORS:
            return value
        streams = (one for one in self._varier.examples(self._hints[name]) if type(one) is Stream)
        return next(streams, Stream(["b", "a"]))

    def _made_up(self) -> Iterator[Input]:
        defaults = self._defaults()
        required = [
            n for n in self._entry["parameters"] if n not in defaults and n not in self._entry["starred"]
        ]
        guessed = [
            n for n in required if n != self._entry["receiver"] and UNTYPED in options_of(self._hints[n])
        ]
        if guessed and self._calls:
            return
        choices = {name: self._examples(name) for name in required}
        if not all(choices.values()):
            return
        starred: dict[str, Any] = dict(
            zip(self._entry["starred"], [(), {}] if self._code.co_flags & inspect.CO_VARARGS else [{}])
        )
        every = itertools.islice(itertools.product(*choices.values()), _GUESSED + 1)
        rows = list(every)
        if len(rows) > (_GUESSED if guessed else _MADE_UP):
            rows = [tuple(some[at % len(some)] for some in choices.values()) for at in range(_MADE_UP)]
            rows += [
                tuple(map(self._random.choice, choices.values())) for _ in range(_GUESSED if guessed else 0)
            ]
        for row in rows:
            arguments = {**dict(zip(required, row)), **starred}
            yield Input(arguments, self.world_of(arguments), foreign=bool(guessed), strange=bool(guessed))

    def _owner(self) -> Any:
        first, *others = self._entry["names"][:-1]
        return functools.reduce(getattr, others, self._function.__globals__[first])

    def _heirs(self, receiver: Any) -> list[Variation]:
        """Of subclasses that inherit the method and may override what it calls, and of a new one if it asks."""
        found, asks = (
            [],
            not {"type", "__class__", "cls"}.isdisjoint([*self._entry["near"], *self._entry["parts"]]),
        )
        with contextlib.suppress(Exception):
            owner = self._owner()
            if self._entry["takes_class"]:
                return [Variation(subclass(owner))] if asks else []
            heirs = [kind for kind in type.__subclasses__(owner) if self._code.co_name not in vars(kind)]
            found += [one for kind in heirs[:_MAX_HELD] for one in self._varier.examples(kind)[:2]]
            if asks and type(receiver) is owner:
                found.insert(0, build(subclass(owner), *contents_of(receiver), **attributes_of(receiver)))
        return list(map(Variation, found))

    def _examples(self, name: str) -> list[Any]:
        if name != self._entry["receiver"]:
            tested = self._varier.tested_for(name) if UNTYPED in options_of(self._hints[name]) else []
            return [*tested, *self._varier.examples(self._hints[name])]
        owner = self._owner()
        if self._entry["takes_class"]:
            return [owner]
        if self._code.co_name == "__init__":
            concrete = (kind for kind in (owner, *owner.__subclasses__()) if not inspect.isabstract(kind))
            return [build(kind) for kind in itertools.islice(concrete, 1)]
        return self._varier.examples(owner)


def _edited(given: Input, edit: Edit, foreign: bool) -> Input:
    kept = (one for one in given.edits if one.owner is not edit.owner or one.name != edit.name)
    return given._replace(edits=(*kept, edit), foreign=foreign, strange=given.strange or foreign)


def _types_in(value: Any, depth: int = 2) -> Any:
    """A JSON text has the types of its content, which the code may pass on."""
    if type(value) is str and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return str, _types_in(json.loads(value), depth)
    items = items_of(value)[:_MAX_HELD] if depth else ()
    return type(value), frozenset(_types_in(item, depth - 1) for item in items)


def _is_listed(hint: Any) -> bool:
    """Whether an annotation lists the values that it allows."""
    return any(typing.get_origin(option) is typing.Literal for option in options_of(hint))


def _places(saved: Saved, name: str) -> Iterator[tuple[Any, str, Any, Any]]:
    """The attribute or item of that name in one object, with its value and its annotation."""
    owner, items, attributes = saved
    if type(owner).__module__ in (Namespace.__module__, Stream.__module__):
        return
    for part in (part for part in (name, f"_{name}") if part in attributes):
        value = attributes[part]
        yield (
            owner,
            part,
            value,
            attribute_hints(type(owner)).get(part, UNTYPED if value is None else UNREADABLE),
        )
    if isinstance(owner, dict) and items and dict.__contains__(owner, name):
        value = dict.__getitem__(owner, name)
        yield owner, name, value, UNTYPED if value is None else UNREADABLE
