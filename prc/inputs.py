"""Reading the files that users hand to prc: bounded, and checked against `schemas/`."""

import contextlib
import functools
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from prc.errors import InputError
from prc.text import listing, nearest

MIB = 2**20
_NOT_SPACE = re.compile(r"\S")


class Violation(NamedTuple):
    """Where a value breaks its schema, and how."""

    where: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.where))}: {self.message}" if self.where else self.message


def bundled(name: str) -> Path:
    """`schemas` or `catalog`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """The bytes of a user's file or pipe of at most `limit` bytes. `what` names it in errors."""
    try:
        with path.open("rb") as file:
            data, size = io.BytesIO(), path.stat().st_size  # a pipe has none
            while size <= limit and (piece := file.read(MIB)):  # one read would reserve the whole limit
                data.write(piece)
                size = max(size, data.tell())
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}") from error
    if size > limit:
        raise InputError(f"the {what} {path} is over the limit of {limit / MIB:g} MiB")
    return data.getvalue()


def read_text(path: Path, what: str, limit: int) -> str:
    """A user's text file in UTF-8, with or without a BOM, and with any line ends as LF."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, what, limit)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"the {what} {path} is not UTF-8 text; save it as UTF-8") from error


def parse_json(data: bytes | str, what: str, *, unique_keys: bool = True) -> Any:
    """One JSON value in UTF-8, -16 or -32. `what` names its source in errors."""
    with _json_errors(what):
        return json.loads(data, object_pairs_hook=_unique if unique_keys else None)


def parse_json_values(data: bytes | str, what: str) -> list[Any]:
    """One JSON value or more in a row, as in JSON Lines."""
    with _json_errors(what):
        text = data.decode(json.detect_encoding(data)) if isinstance(data, bytes) else data
        decoder, end, values = json.JSONDecoder(), 0, list[Any]()
        while (start := _NOT_SPACE.search(text, end)) or not values:
            value, end = decoder.raw_decode(text, start.start() if start else end)
            values.append(value)
        return values


@contextlib.contextmanager
def _json_errors(what: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{what} is nested too deeply") from None
    except ValueError as error:
        slip = _slip(error.doc, error.pos) if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{what} is not valid JSON: {error}{slip}") from error


def _slip(text: str, at: int) -> str:
    """The usual causes, which the parser does not name."""
    if not text or text.isspace():
        return "; it is empty"
    if text.startswith("```", at):
        return "; remove the Markdown fence around it"
    if text.startswith(("//", "/*", "#"), at):
        return "; JSON has no comments"
    if text.startswith(("]", "}"), at) and text[max(0, at - 200) : at].rstrip().endswith(","):
        return "; remove the comma before the closing bracket"
    return ""


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return value


def schema(name: str) -> dict[str, Any]:
    """The schema `schemas/NAME.schema.json`."""
    loaded: dict[str, Any] = json.loads((bundled("schemas") / f"{name}.schema.json").read_bytes())
    return loaded


@functools.cache
def _validator(name: str) -> Any:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # An empty registry fetches nothing; every schema is self-contained.
    return Draft202012Validator(schema(name), registry=Registry())


def violation(value: object, name: str) -> Violation | None:
    """The first way in which `value` breaks the schema of that name."""
    error = next(_validator(name).iter_errors(value), None)
    if error is None:
        return None
    where = tuple(error.absolute_path)
    if error.validator == "additionalProperties":
        known = list(error.schema.get("properties", ()))
        key = next(key for key in error.instance if key not in known)
        return Violation((*where, key), f"unknown key; {suggestion(str(key), known)}")
    if error.validator == "enum" and isinstance(error.instance, str):
        choices = [str(choice) for choice in error.validator_value]
        return Violation(
            where, f"{error.instance[:80]!r} is not allowed; {suggestion(error.instance, choices)}"
        )
    if error.validator == "pattern" and "description" in error.schema:
        return Violation(where, f"{error.instance[:80]!r} should be {error.schema['description']}")
    return Violation(where, error.message if len(error.message) < 200 else "..." + error.message[-200:])


def suggestion(word: str, known: Iterable[str]) -> str:
    """`did you mean X?`, or else the choices."""
    choices = list(known)
    meant = nearest(word, choices)
    return f"did you mean {meant}?" if meant else f"choose from {listing(choices, 12)}"
