"""The statements in which two versions of a function differ, and the variables that the code after them needs."""

import ast
import difflib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from prc.languages.python.behaviour.changes import without_docstring
from prc.languages.python.behaviour.trees import (
    Block,
    Function,
    blocks_of,
    bound_names,
    header_key,
    key,
    read_names,
    walk,
)

Loop = ast.For | ast.AsyncFor | ast.While
Guard = ast.Try | ast.TryStar | ast.With | ast.AsyncWith


class Level(NamedTuple):
    """A statement around the changed ones."""

    owner: ast.stmt
    block: Block  # the one of its blocks that leads to them
    end: int  # where in that block the code after them starts


class RegionSide(NamedTuple):
    """The changed statements of one version."""

    statements: Block
    levels: tuple[Level, ...]  # outermost first, starting with the function

    @property
    def functions(self) -> list[Function]:
        """Those around the statements, outermost first."""
        return [level.owner for level in self.levels if isinstance(level.owner, Function)]

    @property
    def own_levels(self) -> tuple[Level, ...]:
        """Those in the innermost function."""
        return self.levels[
            max(at for at, level in enumerate(self.levels) if isinstance(level.owner, Function)) :
        ]

    @property
    def is_guarded(self) -> bool:
        """Whether the function may go on after one of the statements has raised."""
        return any(isinstance(level.owner, Guard) for level in self.own_levels)

    @property
    def is_last(self) -> bool:
        """Whether the function returns None once the statements end."""
        levels = self.own_levels
        return all(
            level.end == len(level.block) and isinstance(level.owner, Function | ast.If) for level in levels
        )

    @property
    def ending(self) -> ast.stmt | None:
        """The next statement, if it only returns a variable or a constant."""
        _, block, end = self.levels[-1]
        match block[end : end + 1]:
            case [ast.Return(value=ast.Name() | ast.Constant() | None) as found]:
                return found
        return None

    def live(self) -> set[str]:
        """The variables that later code may read before it assigns them."""
        found: set[str] = set()
        for owner, block, end in self.own_levels:
            found |= _read_first(block[end:])
            if isinstance(owner, Loop) and block is owner.body:
                target = set() if isinstance(owner, ast.While) else bound_names([owner.target])
                again = [owner.test] if isinstance(owner, ast.While) else [owner.target]
                found |= (_read_first(block) - target) | read_names(again) | _read_first(owner.orelse)
            elif isinstance(owner, ast.Try | ast.TryStar):
                found |= read_names([*owner.handlers, *owner.orelse, *owner.finalbody])
        return found


class ChangedRegion(NamedTuple):
    """Both versions of some statements."""

    old: RegionSide
    new: RegionSide


def regions_of(old: Function, new: Function, *, split: bool) -> list[ChangedRegion]:
    """As many small ones as there are changed places, or without `split` the one that spans them all."""
    before, after = (RegionSide(list(without_docstring(f.body)), (Level(f, (), 0),)) for f in (old, new))
    if _is_generator(old) != _is_generator(new):  # which changes when every statement runs
        return [ChangedRegion(*(_narrowed(side, 0, len(side.statements)) for side in (before, after)))]
    return list(_in_blocks(before, after, split))


def _is_generator(function: Function) -> bool:
    own = walk(function.body, Function | ast.Lambda)
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own)


def _in_blocks(old: RegionSide, new: RegionSide, split: bool) -> Iterator[ChangedRegion]:
    left, right = ([key(statement) for statement in side.statements] for side in (old, new))
    spans = [
        span[1:]
        for span in difflib.SequenceMatcher(None, left, right, False).get_opcodes()
        if span[0] != "equal"
    ]
    if spans and not split:
        spans = [(spans[0][0], spans[-1][1], spans[0][2], spans[-1][3])]
    for i, j, k, m in spans:
        before, after = _narrowed(old, i, j), _narrowed(new, k, m)
        differing = _differing_blocks(before.statements, after.statements)
        if differing and (split or len(differing) == 1):
            for inner in differing:
                sides = zip((before, after), inner, strict=True)
                entered = [
                    RegionSide(block, (*s.levels, Level(s.statements[0], (), 0))) for s, block in sides
                ]
                yield from _in_blocks(entered[0], entered[1], split)
        else:
            yield ChangedRegion(before, after)


def _narrowed(side: RegionSide, start: int, end: int) -> RegionSide:
    return RegionSide(
        side.statements[start:end], (*side.levels[:-1], Level(side.levels[-1].owner, side.statements, end))
    )


def _differing_blocks(old: Block, new: Block) -> list[tuple[Block, Block]]:
    """If both are one compound statement with the same header."""
    if len(old) != 1 or len(new) != 1 or header_key(old[0]) != header_key(new[0]):
        return []
    before, after = blocks_of(old[0]), blocks_of(new[0])
    if list(before) != list(after):
        return []
    if isinstance(old[0], ast.ClassDef):  # only on the way into one of its methods
        members = [
            pair
            for pair in itertools.zip_longest(before["body"], after["body"])
            if len(set(map(key, pair))) > 1
        ]
        match members:
            case [(ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() as one, ast.stmt() as other)]:
                return [(before["body"], after["body"])] if _differing_blocks([one], [other]) else []
        return []
    if isinstance(old[0], Function) and ast.get_docstring(old[0], False) != ast.get_docstring(new[0], False):  # type: ignore[arg-type]
        return []
    return [(before[name], after[name]) for name in before if key(before[name]) != key(after[name])]


def _read_first(block: Block) -> set[str]:
    found: set[str] = set()
    assigned: set[str] = set()
    for node in block:
        if isinstance(node, ast.For | ast.AsyncFor):
            inside = _read_first(node.body) - bound_names([node.target])
            reads = inside | read_names([node.iter, node.target]) | _read_first(node.orelse)
        elif isinstance(node, ast.If | ast.While):
            reads = read_names([node.test]) | _read_first(node.body) | _read_first(node.orelse)
        elif isinstance(node, ast.With | ast.AsyncWith):
            reads = read_names(node.items) | _read_first(node.body)
        else:
            reads = read_names([node])
        found |= reads - assigned
        if isinstance(node, ast.Assign):
            assigned |= bound_names(node.targets)
    return found
