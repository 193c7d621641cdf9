"""Comments that a tool acts on."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from prc.languages.base.language import Language

# These tools take their word anywhere in a comment of any language.
ANYWHERE = {
    "semgrep": r"nosem(?:grep)?\b",
    "sonar sonarqube sonarcloud": r"nosonar\b",
    "pmd": r"nopmd\b",
    "gitleaks": r"gitleaks:allow",
    "codeql": r"(?:lgtm|codeql)(?=\[)",
}
_OF_ANY_TOOL = r"\b[a-z][\w-]{0,40}:[ \t]*(?:disable|enable|ignore|skip|off|on|allow)\b"
_WORD = re.compile(rb"\w+")


class Directive(NamedTuple):
    """One directive. Spaces and punctuation are left out of its words and its code."""

    tool: str  # a key of the language's `suppressions`, or empty
    marker: str
    words: tuple[bytes, ...]
    code: tuple[bytes, ...]  # that of its line, or else of the next line that has any
    line: int


def directives(language: Language, source: bytes) -> Iterator[Directive]:
    """Those on the lines that open a comment. A string that looks like one counts too."""
    tools, pattern = _markers(language)
    opener, lines = re.compile(language.comment.encode()), source.split(b"\n")
    for index, text in enumerate(lines):
        found = list(pattern.finditer(text, comment.start())) if (comment := opener.search(text)) else []
        for match, after in zip(found, [*found[1:], None], strict=False):
            codes = (code_of(language, lines[at]) for at in range(index, min(index + 100, len(lines))))
            words = tuple(_WORD.findall(text[match.start() : after and after.start()]))
            marker = " ".join(match[0].decode(errors="replace").split())
            yield Directive(
                tools[(match.lastindex or 0) - 1], marker, words, next(filter(None, codes), ()), index + 1
            )


def code_of(language: Language, line: bytes) -> tuple[bytes, ...]:
    """The words of a line, before any comment."""
    return tuple(_WORD.findall(re.split(language.comment.encode(), line, maxsplit=1)[0]))


@functools.cache
def _markers(language: Language) -> tuple[list[str], re.Pattern[bytes]]:
    named = [*language.suppressions.items(), *ANYWHERE.items()]
    forms = [
        *((tool, rf"(?<!\w)(?:{form})") for tool, form in named),
        ("", f"{language.directives}|{_OF_ANY_TOOL}"),
    ]
    return [tool for tool, _ in forms], re.compile("|".join(f"({form})" for _, form in forms).encode(), re.I)
