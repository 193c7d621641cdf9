"""Gitignore-style patterns, and the paths that no fix may touch."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from prc.errors import InputError
from prc.paths import folded, parents_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# As in Git, a name with a slash in its middle is anchored at the root, and the others match at any depth.
_ANCHORED = (".github/workflows/",)
_ANYWHERE = (".git/", ".prc/", "production-readiness.yaml")


class Patterns:
    """Patterns with Git's meaning, matched whatever the letter case."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = tuple(patterns)
        self._folders: dict[str, bool] = {}
        if patterns:
            self._spec = _compiled(patterns)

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


def _compiled(patterns: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    if named := next((text for text in patterns if re.search(r"\[:[a-z]+:\]", text)), None):
        raise InputError(f"the path pattern {named} has a named class; write a range, such as [0-9]")
    try:
        return GitIgnoreSpec([_pattern(folded(text)) for text in patterns], backend="simple")
    except re.error as error:
        raise InputError(f"a [...] in a path pattern is not valid: {error.msg}") from error
    except ValueError as error:
        raise InputError(f"a path pattern is not valid: {error}") from error


def _pattern(text: str) -> "GitIgnoreSpecPattern":
    """pathspec copies a `[...]` into its regular expression as it is, and `re` warns about `[[a]` or `[a&&b]`."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    regex, include = GitIgnoreSpecPattern.pattern_to_regex(text)
    if regex is None:  # a blank line or a comment
        return GitIgnoreSpecPattern(text)
    plain = re.sub(r"(?s)\\.|(\[\^?+)(.[^\]]*)\]", _with_members_escaped, regex)
    return GitIgnoreSpecPattern(re.compile(plain), include)


def _with_members_escaped(token: re.Match[str]) -> str:
    """A set with each character and each end of a range escaped. An escape outside a set stays as it is."""
    if not token[1]:
        return token[0]
    members = re.findall(r"(?s)(.)(?:(-)(.))?", token[2].replace("\\\\", "\\"))
    return token[1] + "".join(re.escape(low) + dash + re.escape(high) for low, dash, high in members) + "]"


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
