"""Gitignore-style patterns, and the paths that no fix may touch."""

import functools
from collections.abc import Callable, Sequence

from prc.globs import IgnoreRules
from prc.paths import folded, parents_of

# As in Git, a name with a slash in its middle is anchored at the root, and the others match at any depth.
_ANCHORED = (".github/workflows/",)
_ANYWHERE = (".git/", ".prc/", "production-readiness.yaml")


class Patterns:
    """Patterns with Git's meaning, matched whatever the letter case.

    `prefix` is the project's path, with a slash, from the folder that they were written for.
    """

    def __init__(self, patterns: Sequence[str] = (), prefix: str = "") -> None:
        self.patterns = tuple(patterns)
        self._matchers = [_matcher(patterns, prefix)] if patterns else []

    def __or__(self, other: "Patterns") -> "Patterns":
        """What either matches. A `!` in one cannot undo the other."""
        both = Patterns()
        both.patterns, both._matchers = self.patterns + other.patterns, self._matchers + other._matchers
        return both

    def match(self, path: str) -> bool:
        """Whether a file is matched. As in Git, `!` cannot bring back a file of a matched folder."""
        return any(matches(path) for matches in self._matchers)


def _matcher(patterns: Sequence[str], prefix: str) -> Callable[[str], bool]:
    rules = IgnoreRules(map(folded, patterns))
    ignores_folder = functools.cache(lambda folder: rules.ignores(folder, is_folder=True))

    def matches(path: str) -> bool:
        path = folded(prefix + path)
        return any(map(ignores_folder, parents_of(path))) or bool(rules.ignores(path, is_folder=False))

    return matches


class Guards:
    """The union of protected paths. Each source is matched alone, so none can undo another with `!`."""

    def __init__(self, exact: Sequence[str] = (), *sources: Sequence[str] | Patterns) -> None:
        self._exact = tuple(exact)
        self._patterns = Patterns()
        for source in sources:
            self._patterns |= source if isinstance(source, Patterns) else Patterns(source)
        self._anywhere = tuple(f"/{name.rstrip('/')}/" for name in _ANYWHERE)
        self._anchored = tuple(f"/{folded(path).rstrip('/')}/" for path in (*_ANCHORED, *exact))

    @property
    def listed(self) -> tuple[str, ...]:
        """All of them, as contracts state them."""
        return tuple(sorted({*_ANCHORED, *_ANYWHERE, *self._exact, *self._patterns.patterns}))

    def also(self, patterns: Sequence[str]) -> "Guards":
        """These guards and some more."""
        return Guards(self._exact, self._patterns, patterns)

    def protects(self, path: str) -> bool:
        """Whether no fix may touch the path."""
        padded = f"/{folded(path)}/"
        built_in = any(name in padded for name in self._anywhere) or padded.startswith(self._anchored)
        return built_in or self.configured(path)

    def configured(self, path: str) -> bool:
        """Whether a config or a task protects the path."""
        return self._patterns.match(path)
