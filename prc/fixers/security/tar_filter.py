"""Keep a tar archive's members inside the folder that it is extracted to."""

from prc.fixers.registry import Declined
from prc.fixers.security.calls import locate
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import ABSENT, CallEdit
from prc.model.tree import Tree
from prc.versions import oldest_python

_CALLS = ("tarfile.open().extractall", "tarfile.TarFile().extractall", "tarfile.TarFile.open().extractall")


PROMISE = (CallEdit(r"tarfile\..*\.extractall", ("filter",), before=(ABSENT,), after="'data'"),)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """Add `filter="data"` to `extractall`."""
    call = locate(finding, tree, _CALLS)
    if call is None or call.keyword("filter"):
        return []
    call.require_visible_arguments()
    if (oldest_python(tree, finding.path or "") or (0, 0)) < (3, 12):
        raise Declined(
            "old-python", 'filter="data" can fail before Python 3.12. Require 3.12 or later first.'
        )
    return [call.append('filter="data"')]
