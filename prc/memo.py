"""Working a thing out once for each version of a file."""

import functools
import hashlib
from collections.abc import Callable, Hashable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_MAX_ANSWERS = 4096


def by_content(function: Callable[P, T]) -> Callable[P, T]:
    """Cache a pure function. Arguments that are bytes are known by their digests, so no file is kept in memory."""
    answers: dict[Hashable, T] = {}

    @functools.wraps(function)
    def cached(*arguments: P.args, **keywords: P.kwargs) -> T:
        given = (hashlib.sha256(one).digest() if isinstance(one, bytes) else one for one in arguments)
        key = (*given, *keywords.items())
        try:
            return answers[key]
        except KeyError:
            if len(answers) >= _MAX_ANSWERS:
                answers.clear()
        answers[key] = answer = function(*arguments, **keywords)
        return answer

    return cached
