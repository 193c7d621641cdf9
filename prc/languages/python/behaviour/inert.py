"""Changes outside functions that no import could show, so that none is needed."""

import ast
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from prc.languages.python.behaviour.changes import ModuleChange, StatementList
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.trees import Block, Import, bindings, bound_names, key, read_names
from prc.languages.python.behaviour.verdicts import NotComparedError

_ACTIVE = frozenset({"__future__", "antigravity", "readline", "rlcompleter", "this"})  # on being imported


def added_standard_imports(change: ModuleChange, statements: Sequence[StatementList]) -> str | None:
    """If these only give new names to things of the standard library, the imports that do so."""
    added: list[ast.stmt] = []
    for old, new, *_ in statements:
        if not _are_imports([*old, *new]):
            return None
        before, after = (list(singles(side)) for side in (old, new))
        known = list(map(key, before))
        if [key(single) for single in after if key(single) in known] != known:
            return None
        fresh = [single for single in after if key(single) not in known]
        earlier = change.module.body[: change.module.body.index(new[-1])]
        if bound_names(fresh) & {*change.file.names.bound, "*", *read_names(earlier)}:
            return None
        added += fresh
    if not all(map(_is_standard, added)) or any(is_read(change.file.module, n) for n in bound_names(added)):
        return None
    return "\n".join(map(ast.unparse, added))


def only_tidies(project: PythonProject, change: ModuleChange, statements: Sequence[StatementList]) -> bool:
    """Whether these only sort `__all__`, sort imports that cannot affect one another, or drop some of `typing`."""
    others = [one for one in statements if not _sorts_exports(project, change, one)]
    if not others:
        return True
    if not all(_are_imports([*one.old, *one.new]) for one in others):
        return False
    old, new = (list(singles(module.body)) for module in (change.file.module, change.module))
    kept = {key(one) for one in new if isinstance(one, Import)}
    gone = [one for one in old if _source(one) == "typing" and key(one) not in kept]
    old = [one for one in old if one not in gone]
    names = Counter(name for name, _ in bindings(one for one in old if isinstance(one, Import)))
    is_plain = (
        "*" not in names and len(names) == names.total() and bound_names(gone).isdisjoint(change.names.bound)
    )
    return is_plain and _groups(project, change, old) == _groups(project, change, new)


def singles(block: Block) -> Iterator[ast.stmt]:
    """The statements, with an import of its own for each imported name."""
    for node in block:
        if isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
        else:
            yield from (
                (ast.Import([alias]) for alias in node.names) if isinstance(node, ast.Import) else [node]
            )


def is_read(module: ast.Module, name: str) -> bool:
    """By any code but annotations."""
    mention = f"Name({name!r})"
    return any(mention in key(node) and name in read_names([node]) for node in module.body)


def _are_imports(block: Block) -> bool:
    return all(isinstance(node, Import) and not node.col_offset for node in block)


def _source(single: ast.stmt) -> str:
    if isinstance(single, ast.ImportFrom):
        return "." * single.level + (single.module or "")
    return single.names[0].name if isinstance(single, ast.Import) else ""


def _is_standard(single: ast.stmt) -> bool:
    return _source(single).partition(".")[0] in sys.stdlib_module_names - _ACTIVE


def _groups(project: PythonProject, change: ModuleChange, block: Block) -> list[tuple[str, set[str]]]:
    """Runs of statements whose order is free: standard imports, or names from one module that is no package."""
    groups: list[tuple[str, set[str]]] = []
    for at, node in enumerate(block):
        source = _source(node)
        if _is_standard(node) and not project.has_module(source.partition(".")[0]):
            source = "standard"
        elif not (isinstance(node, ast.ImportFrom) and project.is_plain_module(change.file.path, source)):
            source = str(at)
        if not groups or groups[-1][0] != source:
            groups.append((source, set()))
        groups[-1][1].add(key(node) if isinstance(node, Import) else "")
    return [("" if source.isdigit() else source, keys) for source, keys in groups]


def _sorts_exports(project: PythonProject, change: ModuleChange, statements: StatementList) -> bool:
    """A name that the module does not bind may be a submodule, which `import *` would load in that order."""
    sides = []
    for block in (statements.old, statements.new):
        match block:
            case [ast.Assign([ast.Name("__all__")], ast.List(elts=names) | ast.Tuple(elts=names) as value)]:
                sides.append((type(value), Counter(getattr(name, "value", None) for name in names)))
    is_sorted = len(sides) == 2 and sides[0] == sides[1] and not statements.classes
    if is_sorted and "__all__" in project.reads:
        raise NotComparedError(
            "it sorts `__all__`, whose order the project's code may depend on", suspect=True
        )
    return is_sorted and sides[0][1].keys() <= change.names.bound.keys()
