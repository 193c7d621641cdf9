"""Saving what a call can reach, so that the next call starts from the same objects in the same state."""

from __future__ import annotations

import _thread
import contextlib
import gc
import io
import itertools
import operator
import re
from typing import Any, Dict, List, Mapping, Tuple

from .describing import Describer, attributes_of, container_of, dict_of, is_closed, items_of, slots_of

_MAX_OBJECTS = 500
_GROUP = 12
_MOCK_INSIDE = re.compile(r"\._mock_(?!mock_calls$)")  # all but its list of calls
Saved = Tuple[Any, List[Any], Dict[str, Any]]  # an object, its items and its attributes


class Namespace:
    """Some of the variables of a module or class."""

    def __init__(self, owner: Any, names: Any) -> None:
        self.owner, self.names = owner, names


class Snapshot:
    """The objects nearest to some named roots. They are put back in place, so they keep their identity."""

    def __init__(
        self, roots: Mapping[str, Any], base: Snapshot | None = None, limit: int = _MAX_OBJECTS
    ) -> None:
        """With `base`, which must be in force, only the objects that it lacks are read."""
        self.names: dict[int, str] = dict(base.names) if base else {}  # by id
        self.saved: list[Saved] = []
        self._locks: dict[Any, str] = dict(base._locks) if base else {}  # those that are free
        pending = list(roots.items())
        for name, value in pending:
            kind = type(value)
            if kind is _thread.LockType and not value.locked():
                self._locks.setdefault(value, name)
            if is_closed(kind) or id(value) in self.names:
                continue
            items, attributes = _read(value)
            if kind not in (tuple, frozenset) and _can_change(kind):
                self.names[id(value)] = name
                self.saved.append((value, items, attributes))
                if len(self.saved) == limit:
                    break
            prefix = "" if kind is Namespace else f"{name}."
            pending += [(f"{prefix}{key}", part) for key, part in attributes.items()]
            parts = [(at, part) for at, part in enumerate(items[:_MAX_OBJECTS]) if not is_closed(type(part))]
            is_dict = issubclass(kind, dict)
            pending += [
                (f"{name}[{_label(items[at - at % 2], at) if is_dict else at}]", part) for at, part in parts
            ]
        groups = [_Group(self.saved[at : at + _GROUP]) for at in range(0, len(self.saved), _GROUP)]
        self._groups: list[_Group] = [*(base._groups if base else ()), *groups]

    def restore(self) -> None:
        """Undo every change."""
        for saved in self._changed():
            _write(*saved)
        for lock in self._locks:
            if lock.locked():
                lock.release()

    def changes(self, describer: Describer) -> dict[str, str]:
        """What has changed, by name, and what it holds now. This also undoes it."""
        found = {name: "locked" for lock, name in self._locks.items() if lock.locked()}
        for value, items, attributes in self._changed():
            name = self.names[id(value)]
            new_items, new_attributes = _read(value)
            if not _identical(items, new_items) and self._differ(items, new_items):
                found[name] = describer.inside(value)
            prefix = "" if type(value) is Namespace else f"{name}."
            for key in sorted({*attributes, *new_attributes}, key=str):
                before, after = attributes.get(key, NotImplemented), new_attributes.get(key, NotImplemented)
                if before is not after and self._differ([before], [after]):
                    text = "deleted" if after is NotImplemented else describer(after)
                    is_replaced = id(before) in self.names and type(after) is type(before)
                    found[f"{prefix}{key}"] = f"another object, {text}" if is_replaced else text
        self.restore()
        return {name: text for name, text in found.items() if not _MOCK_INSIDE.search(name)}

    def _differ(self, some: list[Any], others: list[Any]) -> bool:
        return len(some) != len(others) or Describer(self.names)(some) != Describer(self.names)(others)

    def _changed(self) -> list[Saved]:
        return [saved for group in self._groups for saved in group.changed()]


class _Group:
    """Some saved objects. The collector's list of what they refer to shows at once that none has changed."""

    def __init__(self, saved: list[Saved]) -> None:
        self._saved = saved
        self._opaque = [one for one in saved if issubclass(type(one[0]), (bytearray, io.IOBase))]
        self._spaces = [(vars(one.owner), one.names) for one, _, _ in saved if type(one) is Namespace]
        self._objects = [part for value, _, _ in saved for part in (value, dict_of(value))]
        self._dicts = [value for value, _, _ in saved if type(value) is dict]
        self._parts = self._read()

    def changed(self) -> list[Saved]:
        found = []
        for saved in self._opaque if _identical(self._read(), self._parts) else self._saved:
            items, attributes = _read(saved[0])
            if not (_identical(items, saved[1]) and _identical(attributes.values(), saved[2].values())):
                found.append(saved)
        return found

    def _read(self) -> list[Any]:
        variables = (map(held.get, names, itertools.repeat(self)) for held, names in self._spaces)
        return [*gc.get_referents(*self._objects), *itertools.chain(*self._dicts, *variables)]


def _label(key: Any, position: int) -> str:
    return repr(key) if type(key) in (str, int) else f"#{position}"


def _identical(some: Any, others: Any) -> bool:
    return len(some) == len(others) and all(map(operator.is_, some, others))


def _can_change(kind: Any) -> bool:
    return bool(container_of(kind) or kind.__dictoffset__ or slots_of(kind))


def _read(value: Any) -> tuple[list[Any], dict[str, Any]]:
    if type(value) is Namespace:
        variables = vars(value.owner)
        return [], {name: variables[name] for name in value.names if name in variables}
    return list(value.args) if issubclass(type(value), BaseException) else items_of(value), attributes_of(
        value
    )


def _write(value: Any, items: list[Any], attributes: dict[str, Any]) -> None:
    with contextlib.suppress(Exception):  # what cannot be put back makes the call differ from itself
        if type(value) is Namespace:
            for name, part in _read(value)[1].items():
                if name not in attributes:
                    delattr(value.owner, name)
                elif part is not attributes[name]:
                    setattr(value.owner, name, attributes[name])
            return
        _write_items(value, items)
        rest = dict(attributes)
        for slot in slots_of(type(value)):
            if slot.__name__ in rest:
                slot.__set__(value, rest.pop(slot.__name__))
            else:
                with contextlib.suppress(AttributeError):
                    slot.__delete__(value)
        own = dict_of(value)
        if own is not value:
            for name in own.keys() - rest.keys():
                del own[name]
            own.update(rest)


def _write_items(value: Any, items: list[Any]) -> None:
    base = container_of(type(value))
    if issubclass(type(value), BaseException):
        value.args = tuple(items)
    if base in (None, tuple, frozenset):
        return
    if issubclass(base, io.IOBase):
        base.__init__(value, items[0])
        value.seek(items[1])
        return
    base.clear(value)
    if issubclass(base, dict):
        for key, item in zip(items[::2], items[1::2]):
            base.__setitem__(value, key, item)
    else:
        (base.update if base is set else base.extend)(value, items)
