"""The implementation IDs that a catalog can name: those in the `CHECKS` of each module of this package."""

import importlib
from collections.abc import Callable
from pathlib import Path

from prc.detect.checks import documents
from prc.detect.checks.assessed_tree import AssessedTree
from prc.detect.checks.outcome import CheckOutcome
from prc.model.assessment import Assertion
from prc.text import printable

FILE_PRESENT = "prc.native.file-present@0.1"  # the only one with parameters; its schema requires `paths`

_MODULES = [
    importlib.import_module(f"{__package__}.{file.stem}")
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
]
IMPLEMENTATIONS: dict[str, Callable[[AssessedTree], CheckOutcome]] = {
    name: check for module in _MODULES for name, check in getattr(module, "CHECKS", {}).items()
}


def run(assertion: Assertion, project: AssessedTree) -> CheckOutcome:
    """What the assertion's implementation concludes."""
    name = assertion.implementation_id
    if name == FILE_PRESENT:
        return documents.file_present(project, assertion.parameters["paths"])
    if name in IMPLEMENTATIONS:
        return IMPLEMENTATIONS[name](project)
    summary = f"prc has no implementation {printable(name)}; name one of those in docs/checks.md."
    return CheckOutcome("unknown", summary, execution="blocked")
