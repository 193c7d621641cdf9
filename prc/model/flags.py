"""What the classes of options share: a field's flag, and checking a value in the words of that flag."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from attrs import Attribute, fields, fields_dict, has

from prc.errors import InputError
from prc.text import nearest

_FLAG_NAMES = {
    "scanners": "scanner",
    "finding_ids": "finding",
    "verifier_mounts": "verifier_mount",
    "check_commands": "check_command",
    "skip_tools": "skip_tool",
    "choose": "interactive",
}
# The attribute that must be set for an option to have an effect, and how to set it.
Need = Literal["has_scanners", "codemod", "provider"]
_WAYS_TO_MEET = {"has_scanners": "--scanner or --findings", "codemod": "--codemod", "provider": "--provider"}


class Flag(NamedTuple):
    """How the command takes an option."""

    metavar: str  # none for a switch, `N` or `X` for a number, and ending in `...` if it can be repeated
    help: str


def flag(metavar: str, text: str, *, needs: Need | None = None) -> Mapping[str, object]:
    """The metadata of a field that is also a flag."""
    return {"flag": Flag(metavar, text), "needs": needs}


def flag_of(keyword: str) -> str:
    """The flag that sets a keyword."""
    return "--" + _FLAG_NAMES.get(keyword, keyword).replace("_", "-")


def flags_of(options: type) -> Iterator[tuple[str, "Attribute[Any]", Flag]]:
    """Each flag, with its field and the `TITLE` of the class that declares it."""
    for declaring in filter(has, reversed(options.__mro__)):
        for field in fields(declaring):
            if not field.inherited and "flag" in field.metadata:
                yield vars(declaring)["TITLE"], field, field.metadata["flag"]


def within(low: float, high: float, *, whole: bool = True) -> Callable[[object, "Attribute[Any]", Any], None]:
    """A validator for a number. None passes only where it is the default."""
    types, number = ((int,), "whole number") if whole else ((int, float), "number")

    def check(_: object, attribute: "Attribute[Any]", value: Any) -> None:
        if value is None and attribute.default is None:
            return
        if type(value) not in types or not low <= value <= high:
            flag = flag_of(attribute.name)
            raise InputError(f"{flag} must be a {number} from {low} to {high}, not {value!r}")

    return check


def as_words(value: str | Sequence[str]) -> tuple[str, ...]:
    """A converter for a list: `"a,b"`, `["a", "b"]` and `["a, b"]` are the same."""
    items = [value] if isinstance(value, str) else value
    return tuple(word.strip() for item in items for word in item.split(",") if word.strip())


def as_argv(command: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """A converter for a command. A string is split as a shell would."""
    if not isinstance(command, str):
        return None if command is None else tuple(map(str, command))
    try:
        words = tuple(shlex.split(command))
    except ValueError as error:
        raise InputError(f"the command {command!r} cannot be split into words: {error}") from error
    for operator in ("&&", "||", "|", ">"):
        if operator in words and f" {operator} " in command:
            way = shlex.join(["sh", "-c", command])
            raise InputError(
                f"a command runs with no shell, so its `{operator}` would be an argument; give: {way}"
            )
    return words


def as_argvs(commands: str | Sequence[str | Sequence[str]]) -> tuple[tuple[str, ...], ...]:
    """A converter for several commands. A string is one."""
    return tuple(as_argv(one) or () for one in ([commands] if isinstance(commands, str) else commands))


def names_a_program(_: object, attribute: "Attribute[Any]", argv: Sequence[str] | None) -> None:
    """A validator for a command."""
    if argv is not None and not argv:
        flag = flag_of(attribute.name)
        raise InputError(f"{flag} is empty; give the program and its arguments, or leave the option out")


def name_programs(_: object, attribute: "Attribute[Any]", commands: Iterable[Sequence[str]]) -> None:
    """A validator for several commands."""
    for argv in commands:
        names_a_program(None, attribute, argv)


def reject_unused(options: Any, keywords: Iterable[str], when: str) -> None:
    """An option that would do nothing is a mistake that its user would want to hear of."""
    known = fields_dict(type(options))
    for keyword in keywords:
        value, default = getattr(options, keyword), known[keyword].default
        if (value or default) and value != default:
            raise InputError(f"{flag_of(keyword)} does nothing {when}")


def reject_unmet_needs(options: Any) -> None:
    """Refuse an option that was given without the one that it needs."""
    for field in fields(type(options)):
        if (need := field.metadata.get("needs")) and not getattr(options, need):
            reject_unused(options, [field.name], f"without {_WAYS_TO_MEET[need]}")


def reject_unknown(options: type, keywords: Iterable[str], verb: str) -> None:
    """Refuse a keyword that a verb does not take."""
    known = fields_dict(options)
    for keyword in keywords:
        if keyword not in known:
            guess = f"; did you mean {meant}" if (meant := nearest(keyword, known)) else ""
            raise InputError(
                f"{flag_of(keyword)} does nothing in {verb}, which has no keyword {keyword}{guess}"
            )
