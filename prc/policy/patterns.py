"""Gitignore-style patterns, and the paths that no fix may touch."""

import re
from collections.abc import Sequence

from prc.errors import InputError
from prc.paths import folded, parents_of

# As in Git, a name with a slash in its middle is anchored at the root, and the others match at any depth.
_ANCHORED = (".github/workflows/",)
_ANYWHERE = (".git/", ".prc/", "production-readiness.yaml")


class Patterns:
    """Patterns with Git's meaning, matched whatever the letter case."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = tuple(patterns)
        self._folders: dict[str, bool] = {}
        if patterns:
            from pathspec import GitIgnoreSpec

            if named := next((text for text in patterns if re.search(r"\[:[a-z]+:\]", text)), None):
                raise InputError(f"the path pattern {named} has a named class; write a range, such as [0-9]")
            try:
                self._spec = GitIgnoreSpec.from_lines(map(folded, patterns), backend="simple")
            except re.error as error:
                raise InputError(f"a [...] in a path pattern is not valid: {error.msg}") from error
            except ValueError as error:
                raise InputError(f"a path pattern is not valid: {error}") from error

    def match(self, path: str) -> bool:
        """Whether a file is matched. As in Git, `!` cannot bring back a file of a matched folder."""
        if not self.patterns:
            return False
        path = folded(path)
        return any(map(self._match_folder, parents_of(path))) or self._spec.match_file(path)

    def _match_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            # `dir/**` matches what is in `dir` but not `dir` itself, which pathspec does not tell apart.
            matches = (
                pattern.include
                for pattern, text in zip(reversed(self._spec.patterns), reversed(self.patterns), strict=True)
                if pattern.match_file(folder + "/" if text.endswith("/") else folder) is not None
            )
            self._folders[folder] = bool(next(matches, False))
        return self._folders[folder]


class Guards:
    """The union of protected paths. Each source is matched alone, so none can undo another with `!`."""

    def __init__(self, exact: Sequence[str] = (), *sources: Sequence[str]) -> None:
        self._exact = tuple(exact)
        self._sources = tuple(Patterns(source) for source in sources)
        self._anywhere = tuple(f"/{name.rstrip('/')}/" for name in _ANYWHERE)
        self._anchored = tuple(f"/{folded(path).rstrip('/')}/" for path in (*_ANCHORED, *exact))

    @property
    def listed(self) -> tuple[str, ...]:
        """All of them, as contracts state them."""
        configured = (pattern for source in self._sources for pattern in source.patterns)
        return tuple(sorted({*_ANCHORED, *_ANYWHERE, *self._exact, *configured}))

    def also(self, patterns: Sequence[str]) -> "Guards":
        """These guards and some more."""
        return Guards(self._exact, *(source.patterns for source in self._sources), patterns)

    def protects(self, path: str) -> bool:
        """Whether no fix may touch the path."""
        padded = f"/{folded(path)}/"
        if any(name in padded for name in self._anywhere) or padded.startswith(self._anchored):
            return True
        return any(source.match(path) for source in self._sources)
