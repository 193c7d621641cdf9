"""What a fix changes in one file: the bodies of functions, code that runs at import, and annotations."""

import ast
import difflib
import functools
import itertools
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prc.languages.python.behaviour.files import File
from prc.languages.python.behaviour.names import ModuleNames, is_for_type_checkers
from prc.languages.python.behaviour.trees import Block, Function, blocks_of, header_key, key, parameters_of
from prc.model.change import Splice, spliced

Classes = tuple[ast.ClassDef, ...]


class ChangedDefinition(NamedTuple):
    """A function that is in no other function."""

    node: Function
    classes: Classes

    @property
    def names(self) -> list[str]:
        """The way to it from the module."""
        return [part.name for part in (*self.classes, self.node)]


class ChangedFunction(NamedTuple):
    """One whose body differs."""

    old: ChangedDefinition
    new: ChangedDefinition


class StatementList(NamedTuple):
    """Statements outside any function, and those that replace them."""

    old: Block
    new: Block
    classes: Classes
    as_script: bool  # they are under `if __name__ == "__main__"`


class Annotation(NamedTuple):
    """An annotation that can be evaluated at run time."""

    node: ast.expr
    name: str  # of the parameter or variable, or "return"
    owners: tuple[ast.ClassDef | Function, ...]  # outermost first; none for a variable of the module


class ModuleChange:
    """The differences, found by pairing the statements of the two sides."""

    def __init__(self, file: File, splices: Sequence[Splice]) -> None:
        self.file, self.data, self.module = file, spliced(file.data, splices), file.changed(splices)
        self.functions: list[ChangedFunction] = []
        self.added: list[ChangedDefinition] = []
        self.statements: list[StatementList] = []
        self.headers: list[
            StatementList
        ] = []  # single functions and classes whose signature or docstring differs
        self._pair(file.module.body, self.module.body, (), False)

    @functools.cached_property
    def names(self) -> ModuleNames:
        """Those of the new side."""
        return ModuleNames(self.module) if self.statements else self.file.names

    def annotations(self) -> Iterator[tuple[Annotation | None, Annotation | None]]:
        """Those that differ, with None for one that is added or removed."""
        left, right = _without_shared_ends(self.file.module.body, self.module.body)
        old, new = _by_place(annotations_in(left, skip=right)), _by_place(annotations_in(right, skip=left))
        for place in {**old, **new}:
            before, after = old.get(place), new.get(place)
            if not (before and after and key(before.node) == key(after.node)):
                yield before, after

    def _pair(self, old: Block, new: Block, classes: Classes, as_script: bool) -> None:
        if _docstring(old) != _docstring(new) and not classes:
            self.headers.append(StatementList((), (), classes, as_script))
        old, new = _without_shared_ends(old, new)
        same = set(map(id, old)) & set(map(id, new))
        left, right = ([str(id(n)) if id(n) in same else _head(n) for n in side] for side in (old, new))
        for tag, i, j, k, m in difflib.SequenceMatcher(None, left, right, False).get_opcodes():
            if tag != "equal":
                self._replace(StatementList(old[i:j], new[k:m], classes, as_script))
                continue
            for before, after in zip(old[i:j], new[k:m], strict=True):
                if before is not after:
                    self._enter(before, after, classes, as_script)

    def _enter(self, old: ast.stmt, new: ast.stmt, classes: Classes, as_script: bool) -> None:
        if isinstance(old, Function | ast.ClassDef) and isinstance(new, Function | ast.ClassDef):
            if header_key(old) != header_key(new) or _docstring(old.body) != _docstring(new.body):
                self.headers.append(StatementList([old], [new], classes, as_script))
            if isinstance(old, ast.ClassDef):
                self._pair(old.body, new.body, (*classes, old), as_script)
            elif isinstance(new, Function):
                self._note(ChangedDefinition(old, classes), ChangedDefinition(new, classes))
            return
        script = isinstance(old, ast.If) and "'__main__'" in key(old.test)
        for (name, before), after in zip(blocks_of(old).items(), blocks_of(new).values(), strict=True):
            if key(before) != key(after) and not (is_for_type_checkers(old) and name == "body"):
                self._pair(before, after, classes, as_script or (script and name == "body"))

    def _replace(self, statements: StatementList) -> None:
        self.statements.append(statements)
        old = list(definitions_in(statements.old, statements.classes))
        for new in definitions_in(statements.new, statements.classes):
            namesakes = [one for one in old if one.names == new.names]
            if not namesakes:
                self.added.append(new)
            elif all(key(one.node.body) != key(new.node.body) for one in namesakes):
                self._note(namesakes[-1], new)

    def _note(self, old: ChangedDefinition, new: ChangedDefinition) -> None:
        if key(without_docstring(old.node.body)) != key(without_docstring(new.node.body)):
            self.functions.append(ChangedFunction(old, new))


def definitions_in(block: Block, classes: Classes = ()) -> Iterator[ChangedDefinition]:
    """The outermost functions."""
    for node in block:
        if isinstance(node, Function):
            yield ChangedDefinition(node, classes)
        else:
            for inner in blocks_of(node).values():
                yield from definitions_in(
                    inner, (*classes, node) if isinstance(node, ast.ClassDef) else classes
                )


def annotations_in(
    block: Block, owners: tuple[ast.ClassDef | Function, ...] = (), skip: Block = ()
) -> Iterator[Annotation]:
    """All but those of local variables, which are never evaluated, and those in the statements of `skip`."""
    block, skip = _without_shared_ends(block, skip)
    skipped = set(map(id, skip))
    classes = {node.name: node.body for node in skip if isinstance(node, ast.ClassDef)}
    for node in (node for node in block if id(node) not in skipped):
        inner = (*owners, node) if isinstance(node, Function | ast.ClassDef) else owners
        if isinstance(node, Function):
            written = [*((arg.annotation, arg.arg) for arg in parameters_of(node)), (node.returns, "return")]
            yield from (Annotation(annotation, name, inner) for annotation, name in written if annotation)
        elif isinstance(node, ast.AnnAssign) and not (owners and isinstance(owners[-1], Function)):
            yield Annotation(node.annotation, getattr(node.target, "id", ""), owners)
        for name, statements in blocks_of(node).items():
            if not (is_for_type_checkers(node) and name == "body"):
                yield from annotations_in(statements, inner, classes.get(getattr(node, "name", ""), ()))


def without_docstring(block: Block) -> Block:
    """The statements that do something."""
    return block[1:] if _docstring(block) is not None else block


def _without_shared_ends(old: Block, new: Block) -> tuple[Block, Block]:
    """Most statements are the very same nodes on both sides, and a long file must not be walked for each fix."""

    def shared(left: Block, right: Block) -> int:
        differing = itertools.compress(itertools.count(), map(operator.is_not, left, right))
        return next(differing, min(len(left), len(right)))

    start = shared(old, new)
    end = shared(old[start:][::-1], new[start:][::-1])
    return old[start : len(old) - end], new[start : len(new) - end]


def _docstring(block: Block) -> str | None:
    match block:
        case [ast.Expr(value=ast.Constant(value=str(text))), *_]:
            return text
    return None


def _head(node: ast.stmt) -> str:
    """Equal for statements that are to be paired."""
    if isinstance(node, Function | ast.ClassDef):
        return f"{isinstance(node, Function)} {node.name}"
    return header_key(node) + key(list(blocks_of(node)))


def _by_place(annotations: Iterator[Annotation]) -> dict[tuple[object, ...], Annotation]:
    seen: Counter[tuple[str, ...]] = Counter()
    found: dict[tuple[object, ...], Annotation] = {}
    for annotation in annotations:
        place = (*(owner.name for owner in annotation.owners), annotation.name)
        seen[place] += 1
        found[*place, seen[place]] = annotation
    return found
