"""The small language that JavaScript is lowered to: nested tuples that start with their kind."""

import re
from typing import Any

from attrs import field, frozen
from tree_sitter import Node

from prc.languages.javascript.behaviour.operations.scopes import LexicalScope, Variable

Term = tuple[Any, ...]

UNDEFINED: Term = ("const", "undefined", None)
NULL: Term = ("const", "null", None)
NOTHING: Term = ("block",)

_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w{2})|(\r\n|.))", re.S)
_ESCAPED = dict(zip("bfnrtv0\n\r\u2028\u2029", [*"\b\f\n\r\t\v\0", "", "", "", ""], strict=True))
_CODE_UNIT = re.compile(r"\\x([\da-fA-F]{2})|\\u([\da-fA-F]{4})|\\.")
_SAME_IN_UNICODE = re.compile(  # valid with the flag `u`, and can match no part of a surrogate pair
    r"(?:(?:[\w ,:;=<>@#%&'\"!~-]|\\[dswnrt^$.*+?()[\]{}|/\\]|\[(?:\w-\w|[\w .,:;+*/=_]|\\[dswnrt])+-?\]|\))"
    r"(?:[*+?]\??|\{\d+,?\d*\})?|\((?:\?:)?|[$^|]|\\b)*+",
    re.ASCII,
)
_PATTERN_PART = re.compile(r"\[(?:\\.|[^\]\\])*\]|\\.|\{\d+\}(?!\?)|.", re.S)


@frozen
class Name:
    """A variable, equal to its counterpart in the other version."""

    key: tuple[object, ...]
    checked: bool  # using it can throw, as its declaration may not have run yet
    variable: Variable = field(eq=False, repr=False)


@frozen
class FunctionTerm:
    """A function, equal to one with the same text whose outer names mean the same. It is lowered on demand."""

    text: bytes | None = field(repr=False)
    outer: tuple[Term, ...] = field(repr=False)
    strict: bool
    name: str
    bound: bool  # to the `this` around it
    node: Node = field(eq=False, repr=False)
    around: LexicalScope = field(eq=False, repr=False)


def boolean(value: bool) -> Term:
    """`true` or `false`."""
    return ("const", "boolean", value)


def string(text: str) -> Term:
    """A string's value."""
    return ("const", "string", text)


def number(value: float) -> Term:
    """A number's value, as text so that NaN equals itself and -0 is not 0."""
    return ("const", "number", repr(float(value)))


def number_literal(text: str) -> Term | None:
    """The value of a numeric literal. None for an old octal, which strict mode forbids."""
    text = text.lower().replace("_", "")
    if re.match(r"0\d", text):
        return None
    if text.endswith("n"):
        return ("const", "bigint", int(text[:-1], 0))
    return number(int(text, 0) if text[:2] in ("0x", "0o", "0b") else float(text))


def string_literal(text: str) -> Term | None:
    """The value of the text between quotes. None with an octal escape, which strict mode forbids."""
    if any(re.match(r"\\(?:[1-9]|0\d)", text[m.start() : m.end() + 1]) for m in _ESCAPE.finditer(text)):
        return None

    def unescaped(match: re.Match[str]) -> str:
        digits = match[1] or match[2] or match[3]
        return chr(int(digits, 16)) if digits else _ESCAPED.get(match[4][0], match[4])

    value = _ESCAPE.sub(unescaped, re.sub(r"\r\n?", "\n", text))
    return string(value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))


def pattern_literal(pattern: str, flags: str) -> Term:
    """A regular expression, without escapes and counts that do not change what it matches."""
    pattern = _CODE_UNIT.sub(lambda m: f"\\u{(m[1] or m[2]).lower():0>4}" if m[1] or m[2] else m[0], pattern)
    if (
        "i" not in flags
        and _SAME_IN_UNICODE.fullmatch(pattern)
        and not ({"g", "y"} & set(flags) and {*"*?{"} & {*pattern})
    ):
        flags = flags.replace("u", "")
    found: list[str] = []
    for piece in _PATTERN_PART.findall(pattern) if not {"u", "v"} & set(flags) else [pattern]:
        if re.fullmatch(r"\\[-!\"#%&'/;@_`~ ]|\[[=/ ]\]", piece):
            piece = piece[1]
        elif piece.startswith("[") and not {"u", "v"} & set(flags):
            piece = re.sub(r"\\(.)", lambda m: m[0] if m[1].isalnum() or m[1] in "\\]^-" else m[1], piece)
            piece = re.sub(r"^(\[\^?)\\-(?!-)|(?<![\\-])\\-(?=\]$)", lambda m: f"{m[1] or ''}-", piece)
        if re.fullmatch(r"\{[1-9]\}", piece) and found[-1:] == [" "]:
            found += [" "] * (int(piece[1]) - 1)
        else:
            found.append(piece)
    return ("regexp", "".join(found), "".join(sorted(flags)))
