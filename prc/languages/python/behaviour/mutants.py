"""The small edits that would bring one side of a change closer to the other.

Inputs that cannot tell such a mutant from its side have not tried the part in which the sides differ.
"""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from prc.languages.python.behaviour.trees import key, rebuilt, walk

_FAMILIES: tuple[tuple[type[ast.cmpop], ...], ...] = (
    (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
)
_NAMES_UTF8 = re.compile(r"'(?:en|de)code'\),\[Constant\('(?i:utf-?8)'\)\],\[\]\)$")
Tokens = Counter[tuple[object, ...]]


def tokens_of(nodes: Iterable[ast.AST]) -> Tokens:
    """How often each kind of node, name and constant occurs."""
    labels = ("id", "attr", "arg")
    return Counter(
        (
            type(node),
            repr(node.value) if isinstance(node, ast.Constant) else None,
            *map(vars(node).get, labels),
        )
        for node in walk(nodes)
    )


def mutants_of(node: ast.AST, own: Tokens, other: Tokens) -> list[ast.AST]:
    """Replacements for a node of the side that has the tokens `own`."""

    def distance(tokens: Tokens) -> int:
        return (tokens - other).total() + (other - tokens).total()

    if is_literal(node):  # one input shows all that it does
        return []
    rest = own - tokens_of([node])
    if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Delete):
        return [ast.Pass()] if distance(rest) < distance(own) else []
    edits = (edit for edit in _edits(node) if not isinstance(edit, ast.Starred))
    return [edit for edit in edits if distance(rest + tokens_of([edit])) < distance(own)]


def is_literal(node: object) -> bool:
    """Whether it is a call of a class or a built-in with constants alone, such as `Decimal("0")`."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name) as called, args=args, keywords=[]):
            is_built_in = isinstance(called, ast.Name) and name != "open" and hasattr(builtins, name)
            is_known = name[0].isupper() or is_built_in
            return is_known and all(isinstance(arg, ast.Constant) for arg in args)
    return False


def _edits(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Compare(
            left=subject, ops=[ast.Is() | ast.IsNot() as op], comparators=[ast.Constant(value=None)]
        ):
            yield ast.UnaryOp(ast.Not(), subject) if isinstance(op, ast.Is) else subject
        case ast.Compare(left=left, ops=ops, comparators=others):
            for at, operator in enumerate(ops):
                kinds = (kind for family in _FAMILIES if type(operator) in family for kind in family)
                yield from (ast.Compare(left, [*ops[:at], kind(), *ops[at + 1 :]], others) for kind in kinds)
        case ast.BoolOp(op=joint, values=values):
            yield ast.BoolOp(ast.And() if isinstance(joint, ast.Or) else ast.Or(), values)
            for at in range(len(values)):
                kept = [*values[:at], *values[at + 1 :]]
                yield ast.BoolOp(joint, kept) if len(kept) > 1 else kept[0]
        case ast.BinOp(left=one, right=other) | ast.IfExp(body=one, orelse=other):
            yield from (one, other)
        case ast.UnaryOp(operand=part) | ast.Subscript(value=part, slice=ast.Slice(), ctx=ast.Load()):
            yield part
        case ast.Call(func=called, args=args, keywords=keywords):
            yield from [called.value] if isinstance(called, ast.Attribute) else []
            yield from args[:2]
            says_default = key(args[-1:]) == "[Constant(None)]" or _NAMES_UTF8.search(key(node))
            yield from [ast.Call(called, args[:-1], keywords)] if args and not says_default else []
            yield from (ast.Call(called, args, [k for k in keywords if k is not gone]) for gone in keywords)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            yield rebuilt(node, _without_conditions)


def _without_conditions(node: ast.AST) -> ast.AST:
    is_loop = isinstance(node, ast.comprehension)
    return ast.comprehension(node.target, node.iter, [], node.is_async) if is_loop else node  # type: ignore[attr-defined]
