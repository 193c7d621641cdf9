"""Where a new test goes so that pytest runs it."""

import re
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from prc.languages.base.parts import TestPlace
from prc.languages.python.pytest_layout import Pytest
from prc.model.tree import Tree


def places(tree: Tree, source: PurePosixPath, tag: str) -> Iterator[TestPlace]:
    """Where a test of the file may go."""
    layout = Pytest(tree)
    module, function = layout.module(str(source)), layout.function
    if module and function and source.suffix == ".py":
        advice = (
            f"pytest runs it from the project's root. Import the code as the module `{module}`, write "
            f"top-level functions named like `{function}`, and check with `assert` or `pytest.raises`."
        )
        for stem in (module.rpartition(".")[2], module.replace(".", "_")):
            yield from (TestPlace(path, advice) for path in layout.destinations(stem.strip("_") + tag))


def imports(path: str, text: str, own: set[str]) -> dict[str, bool] | None:
    """Each import, and whether it needs a package."""
    names = re.findall(r"^[ \t]*+(?:from|import)[ \t]+(\w+)", text, re.M)
    return {name: name not in sys.stdlib_module_names and name not in own for name in names}
