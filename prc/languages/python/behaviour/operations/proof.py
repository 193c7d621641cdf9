"""Whether the two sides of a change do the same operations."""

import ast
from collections.abc import Collection

from prc.languages.python.behaviour.changes import ChangedFunction, ModuleChange, StatementList
from prc.languages.python.behaviour.names import Scope, is_generator
from prc.languages.python.behaviour.operations.machine import Setting, UnsupportedError
from prc.languages.python.behaviour.operations.pinned import Types
from prc.languages.python.behaviour.operations.statements import paths_through
from prc.languages.python.behaviour.regions import ChangedRegion, regions_of
from prc.languages.python.behaviour.trees import Block, blocks_of, bound_names, key, read_names, walk
from prc.model.evidence import Evidence
from prc.versions import Version

_ENTERED = ast.Return | ast.Raise | ast.Break | ast.Continue | ast.Pass


def prove_function(
    change: ModuleChange, function: ChangedFunction, oldest: Version | None, *, lenient: bool = False
) -> list[Evidence] | None:
    """Place by place, or else all places as one."""
    old, new = function.old.node, function.new.node
    for split in (True, False):
        regions = regions_of(old, new, split=split)
        found = [_prove_region(change, function, region, oldest, lenient) for region in regions]
        if all(found):
            return list(filter(None, found))
        if len(regions) == 1:
            break
    return None


def prove_statements(
    change: ModuleChange, statements: StatementList, oldest: Version | None
) -> Evidence | None:
    """Of code that runs at import, where every variable can be seen."""
    scopes = [Scope(names, statements.classes, ()) for names in (change.file.names, change.names)]
    return _prove((statements.old, statements.new), scopes, oldest)


def _prove_region(
    change: ModuleChange,
    function: ChangedFunction,
    region: ChangedRegion,
    oldest: Version | None,
    lenient: bool,
) -> Evidence | None:
    old, new = region
    scopes = [
        Scope(change.file.names, function.old.classes, old.functions),
        Scope(change.names, function.new.classes, new.functions),
    ]
    assigned = bound_names([*old.statements, *new.statements])
    live = (old.live() | new.live()) & assigned & scopes[0].locals & scopes[1].locals
    moved = scopes[0].locals ^ scopes[1].locals  # to or from another scope
    for side, scope in zip(region, scopes, strict=True):
        inside = set(map(id, walk(side.statements)))
        if moved & {n.id for n in scope.nodes if isinstance(n, ast.Name) and id(n) not in inside}:
            return None
    declared = [{key(n) for n in scope.nodes if isinstance(n, ast.Global | ast.Nonlocal)} for scope in scopes]
    if is_generator(old.functions[-1]) != is_generator(new.functions[-1]) or (
        declared[0] != declared[1] and moved
    ):
        return None
    watched = scopes[0].captured | scopes[1].captured
    if any(scope.sees_locals for scope in scopes):
        watched |= scopes[0].locals | scopes[1].locals
    guarded = bool(live) and old.is_guarded
    blocks, is_last = (old.statements, new.statements), old.is_last and new.is_last
    if (ending := old.ending) and key(ending) == key(new.ending):  # so no object outlives the change
        blocks = [*old.statements, ending], [*new.statements, ending]
    return _prove(blocks, scopes, oldest, live, watched, guarded, is_last, lenient)


def _prove(
    blocks: tuple[Block, Block],
    scopes: list[Scope],
    oldest: Version | None,
    live: Collection[str] = (),
    watched: Collection[str] = (),
    guarded: bool = False,
    is_last: bool = False,
    lenient: bool = False,
) -> Evidence | None:
    """First with every statement that both sides have taken whole, and then only the compound ones."""
    old, new = ({key(n): n for n in walk(block) if isinstance(n, ast.stmt)} for block in blocks)
    moved = scopes[0].locals ^ scopes[1].locals
    common = {
        k
        for k in old.keys() & new.keys()
        if not isinstance(old[k], _ENTERED) and not moved & read_names([old[k]])
    }
    compound = {k for k in common if blocks_of(old[k])}
    for shared in (common, compound) if common != compound else (common,):
        assumes: set[str] = set()
        paths = []
        try:
            for block, scope in zip(blocks, scopes, strict=True):
                setting = Setting(
                    scope=scope,
                    types=Types(scope),
                    oldest=oldest,
                    shared=shared,
                    watched=watched,
                    guarded=guarded,
                    assumes=assumes,
                    lenient=lenient,
                )
                paths.append(paths_through(block, setting, live, is_last))
        except UnsupportedError:
            continue
        if paths[0] == paths[1]:
            return Evidence("same_operations", len(paths[0]), tuple(sorted(assumes)))
    return None
