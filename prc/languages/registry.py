"""The languages that prc knows, and which of them a file is in."""

import re
from typing import TYPE_CHECKING

from prc.languages.base.language import Language
from prc.languages.go import GO
from prc.languages.java import JAVA
from prc.languages.javascript import JAVASCRIPT
from prc.languages.python import PYTHON
from prc.paths import suffix_of

if TYPE_CHECKING:
    from tree_sitter import Node

LANGUAGES = (
    PYTHON,
    JAVASCRIPT,
    GO,
    JAVA,
)
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.grammars}


def language_of(path: str) -> Language | None:
    """The language of a source file."""
    return _BY_EXTENSION.get(suffix_of(path))


def tested_as(path: str) -> Language | None:
    """The language whose tests judge a source file or a manifest."""
    owners = (one for one in LANGUAGES if re.search(f"(?:^|/)(?:{one.manifests})$", path.lower()))
    return language_of(path) or next(owners, None)


def parse(path: str, source: bytes) -> "Node | None":
    """The root of the file's tree, errors included, or None if prc has no grammar for it."""
    language = language_of(path)
    return language.parse(path, source) if language else None
