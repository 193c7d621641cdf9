"""Regular expressions: texts that one matches or nearly does, and whether two are the same."""

from __future__ import annotations

import ast
import functools
import importlib
import random
import re
import sys
from typing import Any, Iterator

_PARSER = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_CLASSES = {"DIGIT": "70\u0663", "SPACE": " \n\t", "WORD": "aB_\u00e9"}
_ANY = "a.\n1 "
_DESCRIBED = re.compile(r"re\.compile\((b?['\"].*['\"]), (\d+)\)")
_SAMPLES = 10


@functools.lru_cache(maxsize=None)
def texts_for(pattern: str, flags: int = 0) -> list[str]:
    """The plainest first. There are none for a text that is no pattern, or that matches only itself."""
    try:
        parsed, chance = _PARSER.parse(pattern, flags), random.Random(0)
        found = ["".join(_sample(parsed, chance, at / _SAMPLES)) for at in range(_SAMPLES)]
    except (re.error, OverflowError, RecursionError, Warning):
        return []
    return [text for text in dict.fromkeys(found) if len(text) < 300 and text != pattern]


def is_respelled(old: str, new: str) -> bool:
    """Whether two descriptions are of compiled patterns that are parsed alike."""
    forms = []
    for found in filter(None, map(_DESCRIBED.fullmatch, (old, new))):
        parsed = _PARSER.parse(ast.literal_eval(found[1]), int(found[2]))
        forms.append((repr(parsed), found[1][0] == "b", found[2], parsed.state.groupdict))
    return len(forms) == 2 and forms[0] == forms[1]


def _sample(parts: Any, chance: random.Random, oddness: float) -> Iterator[str]:
    def pick(some: Any) -> Any:
        return chance.choice(some) if chance.random() < oddness else some[0]

    for operation, value in parts:
        name = str(operation)
        if name in ("LITERAL", "RANGE"):
            yield chr(value if name == "LITERAL" else pick(value))
        elif name in ("ANY", "NOT_LITERAL", "NEGATE"):
            yield pick(_ANY)
        elif name == "CATEGORY":
            yield pick(_CLASSES.get(str(value).partition("_")[2], "-a"))
        elif name == "IN":
            yield from _sample([value[0] if str(value[0][0]) == "NEGATE" else pick(value)], chance, oddness)
        elif name in ("BRANCH", "SUBPATTERN"):
            inner = value[-1] if name == "SUBPATTERN" else chance.choice(value[-1])
            yield from _sample(inner, chance, oddness)
        elif name.endswith("_REPEAT"):
            least, most, inner = value
            for _ in range(
                pick([max(least, 1), least, *([most, most + 1] if 1 < most < 99 else [min(most, 2)])])
            ):
                yield from _sample(inner, chance, oddness)
