"""Same at import: the plan by which the probe imports both sides of a module, and what it cannot see."""

import ast
import re
from collections.abc import Iterator, Sequence

from prc.languages.python.behaviour.changes import ModuleChange, StatementList
from prc.languages.python.behaviour.inert import is_read, singles
from prc.languages.python.behaviour.names import is_for_type_checkers
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.trees import (
    Block,
    Function,
    Import,
    blocks_of,
    bound_names,
    header_key,
    is_private,
    key,
    read_names,
    walk,
)
from prc.languages.python.behaviour.trials import TrialPlan
from prc.languages.python.behaviour.verdicts import NotComparedError

_MACHINE = frozenset({"sys", "os", "platform", "locale", "environ", "getenv"})
_STAYS_INSIDE = re.compile(r"ImportFrom\('(?:typing|collections\.abc)'|Assign\(\[Name\('__(?:all|slots)__'")


def import_plan(
    project: PythonProject, change: ModuleChange, statements: Sequence[StatementList]
) -> TrialPlan:
    """Raises `NotComparedError` for a change that one import cannot show."""
    every = [*statements, *change.headers]
    old, new = [n for one in statements for n in one.old], [n for one in statements for n in one.new]
    sides = [n for one in every for n in one.old], [n for one in every for n in one.new]
    running = [list(walk(_at_import(side))) for side in sides]
    lambdas = [{key(node.body) for node in side if isinstance(node, ast.Lambda)} for side in running]
    if lambdas[0] - lambdas[1] - _returned(new) or lambdas[1] - lambdas[0] - _returned(old):
        raise NotComparedError("it changes a lambda outside any function")
    common = set(map(key, running[0])) & set(map(key, running[1]))
    changed = [
        node for side in running for node in side if isinstance(node, ast.expr) and key(node) not in common
    ]
    if read_names(changed) & _MACHINE and not all(one.as_script for one in every):
        raise NotComparedError("it changes code that runs at import and depends on the machine", suspect=True)
    runs_code = bool(change.headers) or any(not isinstance(n, Import) or n.col_offset for n in (*old, *new))
    decorated = any(getattr(node, "decorator_list", None) for one in change.headers for node in one.old)
    readers = project.matching(r"__doc__|\bgetdoc\b")
    return {
        "path": change.file.path,
        "runs_code": runs_code,
        "local": _is_local(old, new),
        "tail": _tail(change, [*sides[0], *sides[1]]),
        "main": any(one.as_script for one in every),
        "lines": {
            side: list(_spans(block)) if runs_code else [] for side, block in (("old", old), ("new", new))
        },
        "free": [name for one in statements for name in _free_names(project, change, one)],
        "set": [
            _spelled(one, name)
            for one in statements
            for name in bound_names(node for node in one.new if not isinstance(node, Import))
        ],
        "docstrings": "all" if decorated or change.file.path in readers else "text" if readers else "words",
    }


def _tail(change: ModuleChange, changed: Block) -> int:
    """How many statements at the end of the module do the same at import on both sides."""
    count = 0
    for old, new in zip(reversed(change.file.module.body), reversed(change.module.body), strict=False):
        if old is not new and (
            header_key(old) != header_key(new) or any(n in changed for n in walk([old, new]))
        ):
            break
        count += 1
    return count


def _is_local(old: Block, new: Block) -> bool:
    """Whether the statements can do nothing to a library: they set `__all__` or the like, or import types."""

    def outward(block: Block) -> list[str]:
        return [key(part) for part in singles(block) if not _STAYS_INSIDE.match(key(part))]

    return outward(old) == outward(new)


def check_removals(project: PythonProject, change: ModuleChange) -> None:
    """Raises `NotComparedError` for a removed import that is an export or a fixture, which no run shows."""
    old = [node for one in change.statements for node in one.old] + [one.old.node for one in change.functions]
    new = [node for one in change.statements for node in one.new] + [one.new.node for one in change.functions]
    before, after = ({key(n) for n in walk(side) if isinstance(n, ast.alias)} for side in (old, new))
    if before - after:
        for risk in project.importers.risky_removals(change.file.path, change.data, imported=True):
            raise NotComparedError(risk.reason, suspect=True)


def _at_import(block: Block) -> Iterator[ast.AST]:
    """The parts of these statements that run when they do."""
    for node in block:
        if isinstance(node, Function):
            yield from (*node.decorator_list, node.args)
        elif isinstance(node, ast.ClassDef):
            yield from (*node.decorator_list, *node.bases, *node.keywords)
        elif not blocks_of(node):
            yield node
        else:
            yield from (
                part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr | ast.withitem)
            )
            for inner in blocks_of(node).values():
                yield from _at_import(inner)


def _returned(block: Block) -> set[str]:
    """What each function that could have been a lambda returns."""
    short = (node.body[0] for node in block if isinstance(node, ast.FunctionDef) and len(node.body) == 1)
    return {key(node.value) for node in short if isinstance(node, ast.Return)}


def _spans(block: Block) -> Iterator[tuple[int, int]]:
    """The lines of each simple statement that does something, of which one must be seen to run."""
    for node in block:
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
                pass
            case _ if isinstance(node, Function) or not blocks_of(node):
                yield node.lineno, node.end_lineno or node.lineno
            case _:
                for name, inner in blocks_of(node).items():
                    yield from _spans(() if is_for_type_checkers(node) and name == "body" else inner)


def _spelled(statements: StatementList, name: str) -> str:
    """The way from the module to a name that these bind, as the probe spells it."""
    first, *others = *(owner.name for owner in statements.classes), name
    return f".{first}" + "".join(f".__dict__[{other!r}]" for other in others)


def _free_names(project: PythonProject, change: ModuleChange, statements: StatementList) -> Iterator[str]:
    """The names that only one side has, and that nothing can miss or stumble on."""
    old, new = bound_names(statements.old), bound_names(statements.new)
    path = change.file.path
    if statements.classes:
        for name in filter(is_private, old ^ new):
            others = [other for other in project.mentioning(name) if other != path]
            if not others and name.encode() not in (change.data if name in old else change.file.data):
                yield _spelled(statements, name)
        return
    defined = bound_names(
        n for n in statements.old if isinstance(n, Function | ast.ClassDef | ast.Assign | ast.AnnAssign)
    )
    for name in sorted(old - set(change.names.bound)):
        if is_read(change.module, name) and not statements.as_script:
            raise NotComparedError(f"`{name}` is removed, and the module still uses it", suspect=True)
        if taker := next(project.importers.takers(path, name), None):
            raise NotComparedError(f"`{name}` is removed, and it {taker}", suspect=True)
        if _is_looked_up(change, re.escape(project.importers.stem(path)), name):
            raise NotComparedError(
                f"`{name}` is removed, and the module looks names up as text", suspect=True
            )
        if is_private(name) or name not in defined:
            yield f".{name}"
    yield from (
        f".{name}" for name in new - set(change.file.names.bound) if not is_read(change.file.module, name)
    )


def _is_looked_up(change: ModuleChange, stem: str, name: str) -> bool:
    """Whether the module could reach a name of its own through a string."""
    code = key(change.module.body)
    lists_all = re.search(r"Call\(Name\('(?:globals|vars)'\),\[\]", code)
    evaluates = re.search(rb"\b(?:eval|exec)\(|modules\[__name__\]|doctest", change.data)
    around = rf"[^']*\b{name}\b" if evaluates else rf"(?:[\w.]+\.)?{stem}[.:]{name}'"
    return bool(lists_all or re.search(r"Constant\(['\"]" + around, code))
