"""What the gates read in a change before anything runs."""

import functools
import posixpath
import re

from prc.analysis.changes import is_code
from prc.analysis.definitions import Definitions
from prc.analysis.statements import statements_by_line
from prc.diffs import compare, split_lines
from prc.gates.anti_gaming.judges import holds_tests, is_config
from prc.gates.change.edited_tests import EditedTests
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.tree import Tree
from prc.model.verdict import Remark, Weight
from prc.secrets import redact
from prc.text import printable

_MAX_TEXT = 400  # characters
_TOOLING = re.compile(
    r"(?:docs?|examples?|benchmarks?|bench|\.\w+)/.*|setup\.py|[^/]+\.config\.\w+|.*\.bench\.\w+"
)


def is_product(path: str) -> bool:
    """Not a test, an example, or a script that builds the project or its documentation."""
    return not (holds_tests(path) or is_config(path) or _TOOLING.fullmatch(path))


def _is_imported(path: str, base: Tree) -> bool:
    """Whether a Python file is only named like a test, since source beside it imports it."""
    folder, name = posixpath.split(path)
    if not (name.endswith(".py") and is_product(f"{folder}/__init__.py") and base.inventory.has_file(path)):
        return False
    imports = re.compile(
        rb"(?m)^from (?:[\w.]*\.%(n)s import|\. import .*\b%(n)s\b)" % {b"n": re.escape(name[:-3].encode())}
    )
    beside = (p for p in base.inventory.files() if p.endswith(".py") and posixpath.dirname(p) == folder)
    return any(imports.search(base.read(p)) for p in beside if is_product(p))


class Reading:
    """One change, analysed once."""

    def __init__(self, case: Case) -> None:
        self.case, paths = case, case.change.paths
        self.tests = [path for path in paths if holds_tests(path) and not path.startswith(".")]
        self.sources = [
            path for path in paths if is_code(path) and (is_product(path) or _is_imported(path, case.base))
        ]
        self.definitions = Definitions(case.base, case.candidate, self.sources)
        self.edited = EditedTests(case, self.tests, self.definitions)
        self.written = functools.cache(self._written)
        self.keeps_behaviour = "keep_behaviour" in (case.contract.goals or ())

    def _written(self, path: str) -> dict[int, list[frozenset[int]]]:
        """The lines of code that the change wrote in a file, each with the lines at which a tracer reports it."""
        old, new = self.case.versions(path)
        statements, lines, shift = statements_by_line(path, new), list[int](), 0
        for hunk in compare(split_lines(old), split_lines(new)):
            lines += range(hunk.start + shift + 1, hunk.start + shift + 1 + len(hunk.lines))
            shift += len(hunk.lines) - (hunk.end - hunk.start)
        return {line: statements[line] for line in lines if line in statements}


def remark(
    weight: Weight,
    code: str,
    text: str,
    path: str | None = None,
    line: int | None = None,
    rerun: str | None = None,
) -> Remark:
    """A remark that is fit for a record."""
    return Remark(
        weight, code, printable(redact(text))[:_MAX_TEXT], Location(path, line) if path else None, rerun
    )
