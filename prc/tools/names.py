"""The names that `--skip-tool` takes."""

from collections.abc import Sequence

from prc.errors import InputError
from prc.languages.registry import LANGUAGES

ALL = "all"


def check_tool_names(skipped: Sequence[str]) -> None:
    """Refuse one that names no tool."""
    for name in skipped:
        known = [*(name for language in LANGUAGES if language.tools for name in language.tools.NAMES), ALL]
        if name not in known:
            raise InputError(f"--skip-tool takes {', '.join(known)}, not {name!r}")
