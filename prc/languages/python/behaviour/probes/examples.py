"""A difference as one line, and as tests that a project can keep."""

from __future__ import annotations

import contextvars
import sys
from typing import Any, Callable

from . import doubles
from .describing import Describer, attributes_of
from .inputs import Input, Inputs
from .observing import spread
from .sources import Writer
from .wording import WIDTH, around, cut, test_file

_NOW = {
    "returned": "returns",
    "raised": "raises",
    "said": "raises",
    "wrote": "writes",
    "wrote to stderr": "writes",
    "raised from": "from",
}
_ENDINGS = {"close": "closed after one item", "throw": "with an exception thrown in", "send": "sent 1"}
_HELPERS = ("describing", "state", "doubles", "observing")
Outcomes = Callable[[Input], "tuple[dict[str, str], dict[str, str], str | None]"]


def example_of(
    entry: Any, function: Any, given: Input, writer: Writer, inputs: Inputs, outcomes: Outcomes
) -> list[tuple[str, str]]:
    """Raises an exception if, with its objects as the writer gives them, the sides no longer differ."""
    given.world.restore()
    for edit in given.edits:
        edit.make()
    context = contextvars.Context()
    shown = _call_text(entry, function, given)
    written = {name: writer(value) for name, value in given.arguments.items()}
    context.run(writer.set_outside, given.edits, given.context or {})
    reference = _reference(entry, function, writer)
    rebuilt = {name: eval(text, writer.variables) for name, text in written.items()}
    old, new, respect = outcomes(
        Input(rebuilt, inputs.world_of(rebuilt), context, ending=given.ending, environment=given.environment)
    )
    if not respect:
        raise ValueError("the difference needs more than can be written")
    tests = []
    if respect in ("returned", "raised") and not (
        entry["inner"] or writer.statements or writer.exact or given.ending
    ):
        call = f"{reference}({_listed(function, rebuilt, Writer())})"
        body = [f"self.assertEqual(repr({call}), {old.get('returned')!r})"]
        if "raised" in old:
            body = ["with self.assertRaises(BaseException) as caught:", f"    {call}"]
            body.append(f"self.assertEqual(type(caught.exception).__name__, {old['raised']!r})")
        tests.append(test_file(entry["names"][-1], writer.imports, body))
    called = f"nested({reference}, {entry['inner']!r}, arguments)" if entry["inner"] else reference
    body = [
        *writer.statements,
        f"arguments = {{{', '.join(f'{name!r}: {text}' for name, text in written.items())}}}",
        f"seen = observe({called}, arguments, {given.ending!r}, {given.environment!r})",
        f"self.assertEqual(seen.get({respect!r}), {old.get(respect)!r})",
    ]
    tests.append(test_file(entry["names"][-1], writer.imports, body, _HELPERS))
    return [(f"{shown} {_contrast(old, new, respect)}", test) for test in tests]


def _contrast(old: dict[str, str], new: dict[str, str], respect: str) -> str:
    if respect == "did":
        pairs = zip([*old.get("did", "").split("; "), ""], [*new.get("did", "").split("; "), ""])
        before, after = around(*next((a, b) for a, b in pairs if a != b))
        return f"{before}, and now {after or 'does not'}" if before else f"now also {after}"
    if respect in ("raised", "returned"):
        was, now = ("raised" if "raised" in seen else "returned" for seen in (old, new))
        before, after = around(old[was], new.get(now, ""))
        return f"{was} {before}, and now " + (
            "does not finish" if "interrupted" in new else f"{_NOW[now]} {after}"
        )
    nothing = "it was" if respect.startswith("left") else "nothing"
    before, after = around(old.get(respect, nothing), new.get(respect, nothing))
    return (
        f"{respect.replace('said', 'raised')} {before}, and now {_NOW.get(respect, 'leaves it as')} {after}"
    )


def _listed(function: Any, arguments: dict[str, Any], text_of: Callable[[Any], str], skip: int = 0) -> str:
    args, kwargs = spread(function.__code__, arguments)
    return ", ".join(
        [*map(text_of, args[skip:]), *(f"{name}={text_of(value)}" for name, value in kwargs.items())]
    )


def _call_text(entry: Any, function: Any, given: Input) -> str:
    def text_of(value: Any) -> str:
        if type(value).__name__ in vars(doubles) and type(value).__module__ == doubles.__name__:
            return cut(repr(value))
        text = Describer()(value, 4)
        return f"{type(value).__name__}(...)" if len(text) > WIDTH and attributes_of(value) else cut(text)

    edits = ", ".join(f"{given.world.names[id(e.owner)]}.{e.name} = {text_of(e.value)}" for e in given.edits)
    edits = ", ".join(filter(None, [edits, *(f"${name} = {text!r}" for name, text in given.environment)]))
    name = ".".join(entry["names"])
    if entry["inner"]:
        name = f"{name}.{entry['inner'][-1]}"
        listed = ", ".join(f"{name}={text_of(value)}" for name, value in given.arguments.items())
    else:
        listed = _listed(function, given.arguments, text_of, skip=bool(entry["receiver"]))
    if entry["receiver"] and not (entry["takes_class"] or name.endswith(".__init__")):
        receiver = given.arguments[entry["receiver"]]
        name = f"{type(receiver).__name__ + '(...)' if edits else text_of(receiver)}.{entry['names'][-1]}"
    remarks = "".join(f", {part}" for part in (edits and f"with {edits}", _ENDINGS.get(given.ending)) if part)
    return f"{name.replace('.__init__', '')}({listed}){remarks}{',' if remarks else ''}"


def _reference(entry: Any, function: Any, writer: Writer) -> str:
    """An expression for the function itself, under its decorators."""
    *owners, name = entry["names"]
    if owners and name.startswith("__") and not name.endswith("__"):
        name = f"_{owners[-1].lstrip('_')}{name}"
    found: Any = sys.modules[function.__module__]
    for part in (*owners, name):
        found = getattr(found, part)
    pending = [(writer.name_of(function.__module__, ".".join([*owners, name])), found)]
    for text, value in pending:
        if value is function:
            return text
        ways = ("__func__", "__wrapped__", "fget", "fset", "fdel", "func", "callback")
        pending += [
            (f"{text}.{way}", getattr(value, way))
            for way in ways
            if len(pending) < 20 and hasattr(value, way)
        ]
        for at, cell in enumerate(getattr(value, "__closure__", None) or () if len(pending) < 20 else ()):
            pending.append((f"{text}.__closure__[{at}].cell_contents", cell.cell_contents))
    raise ValueError("a decorator hides the function")
