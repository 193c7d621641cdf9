"""Small changes to the values in a file, which a good test notices."""

import enum
import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prc.analysis.parsing import parse_error
from prc.analysis.program.kinds import (
    ABSENT,
    BINARY,
    CALLS,
    FUNCTIONS,
    INDEXES,
    LANGUAGES,
    MEMBERS,
    NUMBERS,
    RAISES,
    STRINGS,
)
from prc.analysis.program.names import Program
from prc.analysis.program.nodes import Node
from prc.languages.registry import language_of
from prc.model.change import Splice, spliced

_OPERATIONS = BINARY | {"augmented_assignment", "augmented_assignment_expression", "assignment_statement"}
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

# Each alters a value, or all that a plain container holds, and keeps its type and truth if it can, so that
# only a test that looks at the value can tell. They name no built-in, which the code could have rebound.
_ALTER = {
    "python": "(lambda f, v: f(f, v))(lambda f, v: (not v) if v is True or v is False"
    " else (v - 1 if v < 0 else v + 1) if v.__class__ in ((0).__class__, 0.0.__class__)"
    " else v + 'X' if v.__class__ is ''.__class__ else v + b'X' if v.__class__ is b''.__class__"
    " else v.__class__([f(f, x) for x in v + v[:1]]) if v.__class__ is [].__class__"
    " else v.__class__([f(f, x) for x in v]) if v.__class__ in (().__class__, {0}.__class__)"
    " else {k: f(f, v[k]) for k in v} if v.__class__ is {}.__class__ else v, (%s))",
    "javascript": "(function f(v) { return typeof v === 'boolean' ? !v"
    " : typeof v === 'number' ? (v < 0 ? v - 1 : v + 1) : typeof v === 'string' ? v + 'X'"
    " : v?.constructor === [].constructor ? v.concat(v.slice(0, 1)).map(f)"
    " : v?.constructor === {}.constructor ? v.constructor.fromEntries("
    "v.constructor.entries(v).map(([k, x]) => [k, f(x)])) : v; })((%s))",
}
_ALTER_GO = {r"bool": "!(%s)", r"string": '(%s) + "X"', r"u?int\d*|float\d+|byte|rune": "(%s) + 1"}
_NO_ERROR_GO = "map[bool]error{false: %s}[true]"  # nil, yet every name stays in use
_SHOWS = re.compile(r"Error|Exception|errors\.New|[pP]rint|console\.log|[wW]rite(?:String)?$")


class Mutant(NamedTuple):
    """A file with one value changed."""

    source: bytes
    control: bytes  # the original, respelled at the same place: it fails only a test that reads the text


class _Rank(enum.IntEnum):
    """The lower, the likelier that a test notices."""

    RESULT = 0
    OPERATION = 1
    TRUTH = 2
    DATA = 3
    TEXT = 4
    BOUNDARY = 5


class _Mutation(NamedTuple):
    rank: _Rank
    splice: Splice
    control: Splice | None = None  # by default, spaces around what the splice replaces


def mutants(path: str, source: bytes, lines: Collection[int] | None = None) -> Iterator[Mutant]:
    """Versions of the file with one value changed. Each function gives its best before any gives a second."""
    if language_of(path) not in LANGUAGES or parse_error(path, source):
        return
    mutations = _in_turns(Program(path, source), None if lines is None else set(lines))
    for splice, control in {mutation.splice: mutation.control for mutation in mutations}.items():
        control = control or Splice(splice.start, splice.end, b" %s " % source[splice.start : splice.end])
        mutant = Mutant(spliced(source, [splice]), spliced(source, [control]))
        if not any(parse_error(path, version) for version in mutant):
            yield mutant


def _in_turns(program: Program, lines: set[int] | None) -> Iterator[_Mutation]:
    by_scope: dict[Node, list[_Mutation]] = {}
    for node in _live(program.root):
        for mutation in _mutations(program, node):
            if lines is None or not lines.isdisjoint(range(node.line, node.raw.end_point[0] + 2)):
                by_scope.setdefault(node.scope, []).append(mutation)
    functions_first = sorted(by_scope, key=lambda scope: scope.kind not in FUNCTIONS)
    for turn in itertools.zip_longest(*(sorted(by_scope[scope]) for scope in functions_first)):
        yield from filter(None, turn)


def _live(root: Node) -> Iterator[Node]:
    """The nodes that compute values: no types, docstrings, imports, or code that only runs as a script."""
    pending = [root]
    while pending:
        node = pending.pop()
        is_docstring = node.kind == "expression_statement" and node.children[0].kind in STRINGS
        guard = node.text_of("condition") if node.kind == "if_statement" else ""
        loads = node.kind in CALLS and node.text_of("function") in ("require", "import")
        is_guarded = re.search(r"__name__|\.main\b|TYPE_CH", guard)
        if not (node.kind in _SILENT or is_docstring or loads or is_guarded):
            yield node
            pending += reversed(node.children)


def _rewritten(node: Node, template: str) -> Splice:
    """Put the template in the node's place, with `%s` for the node's own text."""
    text = template.encode().replace(b"%s", node.raw.text or b"")
    return Splice(node.raw.start_byte, node.raw.end_byte, text)


def _mutations(program: Program, node: Node) -> Iterator[_Mutation]:
    yield from _effects(program, node)
    if node.kind in _OPERATIONS and len(node.children) == 2:
        yield from _operators(program, node)
    elif mutation := _literal(program, node):
        yield mutation
    elif node.field == "condition" and node.parent and node.parent.kind == "if_statement":
        yield from _negated(program, node)


def _effects(program: Program, node: Node) -> Iterator[_Mutation]:
    """Changes to what a function returns, raises, counts or hands on."""
    is_own_body = node.field == "body" and node.parent is node.scope
    if node.kind == "return_statement" and node.children:
        yield from _returned(program, node.children[0])
    elif is_own_body and node.scope.kind in ("arrow_function", "lambda"):
        if node.kind != "statement_block":
            yield from _returned(program, node)
    elif node.kind in RAISES and node.children:
        if node.scope.kind in FUNCTIONS:  # only a test that expects the error notices that it is gone
            control = _rewritten(node.children[0], " %s ")
            yield _Mutation(_Rank.OPERATION, _rewritten(node, "return;"), control)
    elif node.kind in ("inc_statement", "dec_statement"):
        sign = node.raw.children[-1]
        opposite = b"--" if sign.type == "++" else b"++"
        yield _Mutation(_Rank.OPERATION, Splice(sign.start_byte, sign.end_byte, opposite))
    elif node.kind == "keyed_element" and (after := node.raw.next_sibling):  # Go leaves the field at zero
        end = after.end_byte if after.type == "," else node.raw.end_byte
        yield _Mutation(_Rank.DATA, Splice(node.raw.start_byte, end, b""))
    elif program.language != "go" and _is_handed_on(node):
        yield _Mutation(_Rank.DATA, _rewritten(node, _ALTER[program.language]))


def _literal(program: Program, node: Node) -> _Mutation | None:
    if node.kind in ("true", "false"):
        return _Mutation(_Rank.TRUTH, _rewritten(node, _FLIPPED[node.text]))
    if node.kind in NUMBERS and re.fullmatch(r"\d{1,15}(?:\.\d+)?", node.text) and _is_value(node):
        whole, dot, fraction = node.text.partition(".")
        control = _rewritten(node, "%s0" if dot else f"({int(whole) + 1} - 1)")
        return _Mutation(_Rank.DATA, _rewritten(node, f"{int(whole) + 1}{dot}{fraction}"), control)
    if node.kind in STRINGS and _is_value(node) and _is_shown(node):
        end = node.children[-1].raw.start_byte if program.language == "python" else node.raw.end_byte - 1
        return _Mutation(_Rank.TEXT, Splice(end, end, b"X"), _rewritten(node, " %s "))
    return None


def _returned(program: Program, value: Node) -> Iterator[_Mutation]:
    """Alter what is returned, or each of its parts if it is written as a tuple or a record."""
    if program.language == "go":
        yield from _returned_in_go(program, value)
    elif value.bare.kind in _TUPLES | _RECORDS:
        for part in value.bare.children:
            if part.kind == "pair" or (value.bare.kind in _TUPLES and "splat" not in part.kind):
                yield from _returned(program, part["value"] or part)
    elif value.kind not in ABSENT | {"new_expression"} and value.text not in ("self", "this"):
        yield _Mutation(_Rank.RESULT, _rewritten(value, _ALTER[program.language]))


def _returned_in_go(program: Program, values: Node) -> Iterator[_Mutation]:
    types = _result_types(values.scope)
    if len(types) != len(values.children):
        return
    for value, kind in zip(values.children, types, strict=True):
        if value.kind not in ABSENT:
            for form in _go_forms(_underlying(program, kind)):
                yield _Mutation(_Rank.RESULT, _rewritten(value, form))


def _result_types(function: Node) -> list[str]:
    """One for each result of a Go function: `(a, b int, err error)` has three."""
    result = function["result"]
    if result is None:
        return []
    declared = result.children if result.kind == "parameter_list" else [result]
    return [(part["type"] or part).text for part in declared for _ in part.children[1:] or [part]]


def _underlying(program: Program, kind: str) -> str:
    """`float64` for `Metres`, if this file declares it so."""
    specs = (spec for top in program.root.children if top.kind == "type_declaration" for spec in top.children)
    return next((spec.text_of("type") for spec in specs if spec.text_of("name") == kind), kind)


def _go_forms(kind: str) -> Iterator[str]:
    """How a value of that type is altered."""
    container = re.fullmatch(r"(?:\[\]|map\[\w+\])(\w+)", kind)
    for name, form in _ALTER_GO.items():
        if re.fullmatch(name, kind):
            yield form
        elif container and re.fullmatch(name, container[1]):
            yield f"func(v {kind}) {kind} {{ for k := range v {{ v[k] = {form % 'v[k]'} }}; return v }}(%s)"
    if kind == "error":
        yield _NO_ERROR_GO


def _is_handed_on(node: Node) -> bool:
    """Whether a function stores or yields the value, builds an object of it, or gives it to a method."""
    owner = node.parent
    if owner is None or node.scope.kind not in FUNCTIONS or node.kind in ABSENT | FUNCTIONS:
        return False
    if owner.kind in ("assignment", "assignment_expression"):
        return node.field == "right" and owner.children[0].kind in MEMBERS | INDEXES
    if owner.kind == "keyword_argument" and node.field == "value":
        owner = owner.parent
    call = owner.parent if owner and owner.field == "arguments" else None
    if call is None or call.parent is None:
        return bool(owner and owner.kind in ("yield", "yield_expression"))
    if re.search("splat|spread|keyword", node.kind):
        return False
    callee = call.children[0]
    if call.parent.kind == "expression_statement":
        return callee.kind in MEMBERS
    return call.parent.kind == "return_statement" and callee.text.rpartition(".")[2][:1].isupper()


def _operators(program: Program, node: Node) -> Iterator[_Mutation]:
    left, right = node.children
    sign = node.operator
    if sign not in _SWAPS or not _is_value(node) or _guards(node):
        return
    operands = [part for side in (left, right) for part in itertools.islice(side.walk(), 30)]
    if sign in ("+", "+=", "*", "%", "/", "|", "&") and not _is_arithmetic(program, node, operands):
        return
    for rank, table in ((_Rank.OPERATION, _SWAPS), (_Rank.BOUNDARY, _BOUNDARIES)):
        if sign in table:
            tokens = [child for child in node.raw.children if not child.is_named]
            yield _Mutation(rank, Splice(tokens[0].start_byte, tokens[-1].end_byte, table[sign].encode()))


def _negated(program: Program, condition: Node) -> Iterator[_Mutation]:
    if condition.bare.kind not in _OPERATIONS and not _guards(condition):
        forms = {"python": "not (%s)", "go": "!(%s)"}
        yield _Mutation(_Rank.TRUTH, _rewritten(condition, forms.get(program.language, "(!%s)")))


def _guards(node: Node) -> bool:
    """Whether the node decides that code fails, loops or meets a missing value. Flipping it crashes."""
    tests_type = re.match(r"\W*(?:not )?(?:isinstance|typeof)", node.text)
    if tests_type or any(part.kind in ABSENT for part in node.children):
        return True
    while node.parent and node.field != "condition" and node.parent.kind in _OPERATIONS | _NEGATIONS:
        node = node.parent
    owner = node.parent
    if owner and owner.kind in ("while_statement", "for_statement", "for_clause", "do_statement"):
        return True
    branch = owner["consequence"] if owner and node.field == "condition" else None
    return branch is not None and _fails(branch)


def _fails(branch: Node) -> bool:
    """Whether it starts by raising an error or, in Go, by returning one."""
    if branch.scope.text_of("result").rstrip(")").endswith("error"):
        return not re.search(r"\bnil[\s}]*$", branch.text) and bool(re.match(r"[\s{]*return\b", branch.text))
    return bool(re.match(r"[\s{]*(?:raise|throw|panic)\b", branch.text[:200]))


def _is_arithmetic(program: Program, node: Node, operands: list[Node]) -> bool:
    """These operators also join strings, lists and paths, where another would raise or not compile."""
    if any(part.kind in STRINGS or part.kind in ("list", "tuple", "array") for part in operands):
        return False
    if program.language == "javascript" or node.operator == "*" or any(p.kind in NUMBERS for p in operands):
        return True
    signature = "".join(map(node.scope.text_of, ("parameters", "result", "return_type")))
    return bool(re.search(r"\b(?:u?int|float)", signature)) and not re.search(r"\bstr|list|Path", signature)


def _is_value(node: Node) -> bool:
    """Not a key, index or case label, since another of those tends to raise or not to compile."""
    for part in [node, *itertools.islice(node.ancestors(), 2)]:
        parent = part.parent
        is_index = parent and parent.kind in INDEXES and part is not parent.children[0]
        is_label = parent and parent.kind == "expression_case" and part.field == "value"
        if is_index or is_label or part.field in ("key", "source"):
            return False
    return True


def _is_shown(string: Node) -> bool:
    """Whether the text is returned, stored, printed or raised, and is not an argument such as a mode or a name."""
    for parent in string.ancestors():
        if parent.kind in CALLS:
            return bool(_SHOWS.search(parent.children[0].text[:80]))
        if parent.kind.endswith(("statement", "declaration")):
            return not parent.text[:40].startswith("__")
    return True
