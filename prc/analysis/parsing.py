"""Whether a file parses."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import TYPE_CHECKING

from prc.languages.registry import language_of
from prc.memo import by_content
from prc.model.change import Refusal
from prc.paths import suffix_of

if TYPE_CHECKING:
    from tree_sitter import Node

_Problem = tuple[str, int | None]  # a message and its line


def has_parser(path: str) -> bool:
    """Whether `parse_error` can tell anything of the file."""
    return bool(language_of(path)) or suffix_of(path) in _DATA


@by_content
def parse_error(path: str, source: bytes, oldest: tuple[int, int] | None = None) -> Refusal | None:
    """Why the file does not parse. None if it does, or if prc does not know its kind."""
    language = language_of(path)
    try:
        if language:
            parser = language.parser
            problem = parser.problem(source, oldest) if parser else _grammar(language.parse(path, source))
        else:
            reader = _DATA.get(suffix_of(path))
            problem = reader(source) if reader else None
    except (RecursionError, MemoryError):
        problem = "it is nested too deeply", None
    except (ValueError, LookupError) as error:
        line = re.search(r"line (\d+)", str(error))
        problem = str(error), int(line[1]) if line else None
    return problem and Refusal("syntax_error", f"the file does not parse: {problem[0]}", path, problem[1])


def _grammar(node: "Node") -> _Problem | None:
    from prc import syntax

    if not node.has_error:
        return None
    while not node.is_error and (inner := next((c for c in node.children if c.has_error), None)):
        node = inner
    what = f"{node.type} is missing" if node.is_missing else f"unexpected {syntax.text_of(node)[:40]!r}"
    return what, syntax.line_of(node)


def _json(source: bytes) -> None:
    json.loads(source, parse_int=str)


def _toml(source: bytes) -> None:
    tomllib.loads(source.decode("utf-8-sig"))


def _yaml(source: bytes) -> _Problem | None:
    import yaml

    try:
        for _ in yaml.parse(source, yaml.SafeLoader):  # events only: no tag is built, no alias expanded
            pass
    except yaml.MarkedYAMLError as error:
        return str(error.problem), error.problem_mark.line + 1 if error.problem_mark else None
    except yaml.YAMLError as error:
        return str(error).partition("\n")[0], None
    return None


def _xml(source: bytes) -> _Problem | None:
    from xml.parsers import expat

    parser = expat.ParserCreate()
    parser.DefaultHandler = lambda _: None  # with this set, no entity is expanded
    try:
        parser.Parse(source, True)
    except expat.ExpatError as error:
        return expat.ErrorString(error.code), error.lineno
    return None


_DATA: dict[str, Callable[[bytes], _Problem | None]] = {
    ".json": _json,
    ".toml": _toml,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".xml": _xml,
}
