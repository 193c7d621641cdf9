"""Small changes to the values in a file, which a good test notices."""

import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prc.analysis.parsing import parse_error
from prc.languages.base.mutator import MutantEdit, Mutator, Rank, rewritten
from prc.languages.base.nodes import Node, converted
from prc.languages.registry import language_of
from prc.model.change import Splice, spliced

_UPDATES = {"augmented_assignment", "augmented_assignment_expression", "assignment_statement"}
_BOTH_WAYS = [("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("and", "or"), ("&&", "||")]
_SWAPS = {a: b for pair in _BOTH_WAYS for a, b in (pair, pair[::-1])}
_SWAPS |= {"in": "not in", "not in": "in", "is": "is not", "is not": "is"}
_SWAPS |= {"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*", "**": "*", "<<": ">>", ">>": "<<"}
_SWAPS |= {"&": "|", "|": "&", "^": "&", "+=": "-=", "-=": "+=", "*=": "+=", "/=": "*="}
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_FLIPPED = {"True": "False", "False": "True", "true": "false", "false": "true"}
_NEGATIONS = {"parenthesized_expression", "not_operator", "unary_expression"}
_TUPLES = {"tuple", "expression_list"}
_RECORDS = {"object", "dictionary"}
_SILENT = {"type", "decorator", "import_statement", "import_declaration", "field_declaration", "array_type"}
_SILENT |= {"assert_statement", "case_pattern", "type_annotation", "format_specifier"}

_SHOWS = re.compile(r"Error|Exception|errors\.New|[pP]rint|console\.log|[wW]rite(?:String)?$")


class Mutant(NamedTuple):
    """A file with one value changed."""

    source: bytes
    control: bytes  # the original, respelled at the same place: it fails only a test that reads the text
    splice: Splice


def mutants(path: str, source: bytes, lines: Collection[int] | None = None) -> Iterator[Mutant]:
    """Versions of the file with one value changed. Each function gives its best before any gives a second."""
    language = language_of(path)
    if not (language and language.mutator) or parse_error(path, source):
        return
    root = converted(language.parse(path, source), language.roles)
    mutations = _in_turns(language.mutator, root, None if lines is None else set(lines))
    for splice, control in {mutation.splice: mutation.control for mutation in mutations}.items():
        control = control or Splice(splice.start, splice.end, b" %s " % source[splice.start : splice.end])
        mutant = Mutant(spliced(source, [splice]), spliced(source, [control]), splice)
        if not any(parse_error(path, version) for version in mutant[:2]):
            yield mutant


def _in_turns(mutator: Mutator, root: Node, lines: set[int] | None) -> Iterator[MutantEdit]:
    by_scope: dict[Node, list[MutantEdit]] = {}
    for node in _live(root):
        for mutation in _mutations(mutator, node):
            if lines is None or not lines.isdisjoint(range(node.line, node.raw.end_point[0] + 2)):
                by_scope.setdefault(node.scope, []).append(mutation)
    functions_first = sorted(by_scope, key=lambda scope: scope.role != "function")
    for turn in itertools.zip_longest(*(sorted(by_scope[scope]) for scope in functions_first)):
        yield from filter(None, turn)


def _live(root: Node) -> Iterator[Node]:
    """The nodes that compute values: no types, docstrings, imports, or code that only runs as a script."""
    pending = [root]
    while pending:
        node = pending.pop()
        is_docstring = node.kind == "expression_statement" and node.children[0].role == "string"
        guard = node.text_of("condition") if node.kind == "if_statement" else ""
        loads = node.role == "call" and node.text_of("function") in ("require", "import")
        is_guarded = re.search(r"__name__|\.main\b|TYPE_CH", guard)
        if not (node.kind in _SILENT or is_docstring or loads or is_guarded):
            yield node
            pending += reversed(node.children)


def _mutations(mutator: Mutator, node: Node) -> Iterator[MutantEdit]:
    yield from mutator.own(node)
    yield from _effects(mutator, node)
    if _is_operation(node) and len(node.children) == 2:
        yield from _operators(mutator, node)
    elif mutation := _literal(node):
        yield mutation
    elif node.field == "condition" and node.parent and node.parent.kind == "if_statement":
        yield from _negated(mutator, node)


def _effects(mutator: Mutator, node: Node) -> Iterator[MutantEdit]:
    """Changes to what a function returns, raises, counts or hands on."""
    is_own_body = node.field == "body" and node.parent is node.scope
    if node.kind == "return_statement" and node.children:
        yield from _returned(mutator, node.children[0])
    elif is_own_body and node.scope.kind in ("arrow_function", "lambda"):
        if node.kind != "statement_block":
            yield from _returned(mutator, node)
    elif node.role == "raise" and node.children:
        if node.scope.role == "function":  # only a test that expects the error notices that it is gone
            control = rewritten(node.children[0], " %s ")
            yield MutantEdit(Rank.OPERATION, rewritten(node, "return;"), control)
    elif mutator.alter and _is_handed_on(node):
        yield MutantEdit(Rank.DATA, rewritten(node, mutator.alter))


def _literal(node: Node) -> MutantEdit | None:
    if node.kind in ("true", "false"):
        return MutantEdit(Rank.TRUTH, rewritten(node, _FLIPPED[node.text]))
    if node.role == "number" and re.fullmatch(r"\d{1,15}(?:\.\d+)?", node.text) and _is_value(node):
        whole, dot, fraction = node.text.partition(".")
        control = rewritten(node, "%s0" if dot else f"({int(whole) + 1} - 1)")
        return MutantEdit(Rank.DATA, rewritten(node, f"{int(whole) + 1}{dot}{fraction}"), control)
    if node.role == "string" and _is_value(node) and _is_shown(node):
        closed = node.children and node.children[-1].kind == "string_end"
        end = node.children[-1].raw.start_byte if closed else node.raw.end_byte - 1
        return MutantEdit(Rank.TEXT, Splice(end, end, b"X"), rewritten(node, " %s "))
    return None


def _returned(mutator: Mutator, value: Node) -> Iterator[MutantEdit]:
    """Alter what is returned, or each of its parts if it is written as a tuple or a record."""
    if value.bare.kind in _TUPLES | _RECORDS:
        for part in value.bare.children:
            if part.kind == "pair" or (value.bare.kind in _TUPLES and "splat" not in part.kind):
                yield from _returned(mutator, part["value"] or part)
    elif mutator.alter and not (
        value.role == "absent" or value.kind == "new_expression" or value.text in ("self", "this")
    ):
        yield MutantEdit(Rank.RESULT, rewritten(value, mutator.alter))


def _is_handed_on(node: Node) -> bool:
    """Whether a function stores or yields the value, builds an object of it, or gives it to a method."""
    owner = node.parent
    if owner is None or node.scope.role != "function" or node.role in ("absent", "function"):
        return False
    if owner.kind in ("assignment", "assignment_expression"):
        return node.field == "right" and owner.children[0].role in ("member", "index")
    if owner.kind == "keyword_argument" and node.field == "value":
        owner = owner.parent
    call = owner.parent if owner and owner.field == "arguments" else None
    if call is None or call.parent is None:
        return bool(owner and owner.kind in ("yield", "yield_expression"))
    if re.search("splat|spread|keyword", node.kind):
        return False
    callee = call.children[0]
    if call.parent.kind == "expression_statement":
        return callee.role == "member"
    return call.parent.kind == "return_statement" and callee.text.rpartition(".")[2][:1].isupper()


def _is_operation(node: Node) -> bool:
    return node.role == "binary" or node.kind in _UPDATES


def _operators(mutator: Mutator, node: Node) -> Iterator[MutantEdit]:
    left, right = node.children
    sign = node.operator
    if sign not in _SWAPS or not _is_value(node) or _guards(mutator, node):
        return
    operands = [part for side in (left, right) for part in itertools.islice(side.walk(), 30)]
    if sign in ("+", "+=", "*", "%", "/", "|", "&") and not _is_arithmetic(mutator, node, operands):
        return
    for rank, table in ((Rank.OPERATION, _SWAPS), (Rank.BOUNDARY, _BOUNDARIES)):
        if sign in table:
            tokens = [child for child in node.raw.children if not child.is_named]
            yield MutantEdit(rank, Splice(tokens[0].start_byte, tokens[-1].end_byte, table[sign].encode()))


def _negated(mutator: Mutator, condition: Node) -> Iterator[MutantEdit]:
    if not _is_operation(condition.bare) and not _guards(mutator, condition):
        yield MutantEdit(Rank.TRUTH, rewritten(condition, mutator.negate))


def _guards(mutator: Mutator, node: Node) -> bool:
    """Whether the node decides that code fails, loops or meets a missing value. Flipping it crashes."""
    tests_type = re.match(r"\W*(?:not )?(?:isinstance|typeof)", node.text)
    if tests_type or any(part.role == "absent" for part in node.children):
        return True
    while (
        node.parent
        and node.field != "condition"
        and (_is_operation(node.parent) or node.parent.kind in _NEGATIONS)
    ):
        node = node.parent
    owner = node.parent
    if owner and owner.kind in ("while_statement", "for_statement", "for_clause", "do_statement"):
        return True
    branch = owner["consequence"] if owner and node.field == "condition" else None
    throws = branch and re.match(r"[\s{]*(?:raise|throw|panic)\b", branch.text[:200])
    return bool(throws or (branch and mutator.returns_error(branch)))


def _is_arithmetic(mutator: Mutator, node: Node, operands: list[Node]) -> bool:
    """These operators also join strings, lists and paths, where another would raise or not compile."""
    if any(part.role == "string" or part.kind in ("list", "tuple", "array") for part in operands):
        return False
    if mutator.coerces or node.operator == "*" or any(p.role == "number" for p in operands):
        return True
    signature = "".join(map(node.scope.text_of, ("parameters", "result", "return_type")))
    return bool(re.search(r"\b(?:u?int|float)", signature)) and not re.search(r"\bstr|list|Path", signature)


def _is_value(node: Node) -> bool:
    """Not a key, index or case label, since another of those tends to raise or not to compile."""
    for part in [node, *itertools.islice(node.ancestors(), 2)]:
        parent = part.parent
        is_index = parent and parent.role == "index" and part is not parent.children[0]
        is_label = parent and parent.kind == "expression_case" and part.field == "value"
        if is_index or is_label or part.field in ("key", "source"):
            return False
    return True


def _is_shown(string: Node) -> bool:
    """Whether the text is returned, stored, printed or raised, and is not an argument such as a mode or a name."""
    for parent in string.ancestors():
        if parent.role == "call":
            return bool(_SHOWS.search(parent.children[0].text[:80]))
        if parent.kind.endswith(("statement", "declaration")):
            return not parent.text[:40].startswith("__")
    return True
