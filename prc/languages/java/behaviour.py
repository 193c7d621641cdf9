"""What can be said of Java without running it: an import that nothing names takes no part in the program."""

from collections.abc import Sequence

from prc.languages.base.comparison import ComparisonRequest, Splices
from prc.languages.java import JAVA
from prc.model.change import content_of, spliced
from prc.model.evidence import Comparison, Evidence
from prc.model.tree import Tree
from prc.syntax import text_of, walk


def compare(request: ComparisonRequest) -> Sequence[Comparison]:
    """Evidence for the fixes that only remove or reorder imports. The others are left to the tests."""
    same = Comparison((Evidence("same_operations"),))
    unknown = Comparison(unknown="prc cannot run Java side by side")
    return [same if _same_program(request.base, fix) else unknown for fix in request.fixes]


def _same_program(base: Tree, fix: Splices) -> bool:
    for path, splices in fix.items():
        old = content_of(base, path)
        (was, code), (now, new_code) = _read(path, old), _read(path, spliced(old, splices))
        if code != new_code or not now <= was or any(gone[-2] in {"*", *code} for gone in was - now):
            return False
    return True


def _read(path: str, source: bytes) -> tuple[set[tuple[str, ...]], list[str]]:
    """The tokens of each import, and those of the rest."""
    imports, code = set(), []
    for top in JAVA.parse(path, source).children:
        tokens = [text_of(node) for node in walk(top) if not (node.child_count or node.is_extra)]
        if top.type == "import_declaration":
            imports.add(tuple(tokens))
        else:
            code += tokens
    return imports, code
