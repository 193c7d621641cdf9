"""The code that a new test targets, and small changes to its values that a good test notices."""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prc.gates.parsing import parse_error
from prc.gates.program import CALLS, FUNCTIONS, INDEXES, MEMBERS, STRINGS, Node, Program
from prc.model.change import Splice, spliced
from prc.model.tree import Tree
from prc.paths import is_test, language_of, name_of

_SUPPORTED = ("python", "javascript", "typescript", "go")
_MAX_FORWARDS = 3  # how many files that hand names on may lie between a test and its target
_SCRIPT_ENDINGS = ("", ".js", ".mjs", ".cjs", ".jsx", ".ts", "/index.js", "/index.mjs", "/index.cjs")
_BINARY = {"binary_operator", "binary_expression", "comparison_operator", "boolean_operator"}
_BINARY |= {"augmented_assignment", "augmented_assignment_expression", "assignment_statement"}
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal"}
_BOTH_WAYS = [("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("and", "or"), ("&&", "||")]
_SWAPS = {a: b for pair in _BOTH_WAYS for a, b in (pair, pair[::-1])}
_SWAPS |= {"in": "not in", "not in": "in", "is": "is not", "is not": "is"}
_SWAPS |= {"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*", "**": "*", "<<": ">>", ">>": "<<"}
_SWAPS |= {"&": "|", "|": "&", "^": "&", "+=": "-=", "-=": "+=", "*=": "+=", "/=": "*="}
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_FLIPPED = {"True": "False", "False": "True", "true": "false", "false": "true"}
_NEGATIONS = {"parenthesized_expression", "not_operator", "unary_expression"}
_RECORDS = {"object", "dictionary", "tuple", "expression_list"}
_ABSENT = {"none", "null", "nil", "undefined"}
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


class _Mutation(NamedTuple):
    rank: int  # the lower, the likelier that a test notices
    splice: Splice
    control: Splice | None = None  # by default, spaces around what the splice replaces


def targets(after: Tree, test_path: str) -> list[str]:
    """The project's files that a test imports, or that share its Go package; its namesake comes first."""
    if language_of(test_path) not in _SUPPORTED:
        return []
    files = [p for p in after.inventory.files() if language_of(p) and not is_test(p)]
    found = list(_imported(after, test_path, files))
    front = list(dict.fromkeys(found))
    for _ in range(_MAX_FORWARDS):
        behind = (p for path in front if _forwards(after, path) for p in _imported(after, path, files))
        front = [path for path in dict.fromkeys(behind) if path not in found]
        found += front
    stem = re.sub(r"^test[_-]|[._-](?:test|spec)$", "", name_of(test_path).rpartition(".")[0])
    return sorted(dict.fromkeys(found), key=lambda path: name_of(path).rpartition(".")[0] != stem)


def _forwards(tree: Tree, path: str) -> bool:
    """Whether it is a package's front file or has no function, and so hands on what others define."""
    is_front = re.fullmatch(r"__init__\.py|index\.\w+", name_of(path))
    return bool(is_front) or not re.search(rb"\b(?:def|func|function|class)\b|=>", tree.read(path))


def _imported(tree: Tree, path: str, files: list[str]) -> Iterator[str]:
    program = Program(path, tree.read(path))
    folder = posixpath.dirname(path)
    names = [name for name, _ in program.imports]
    if program.language == "go":
        packages = [folder, *_go_folders(tree, folder, names)]
        yield from (f for p in packages for f in files if f.endswith(".go") and posixpath.dirname(f) == p)
    elif program.language == "python":
        used = [program.dotted(node) for node in program.references()]
        modules = _python_modules(tree, files)
        tops = {name.partition(".")[0] for name in names} | {"importlib"}
        loaded = [
            program.dotted(n) for n in program.nodes if n.kind in CALLS and "import" in program.callee(n)
        ]
        for name in dict.fromkeys(names + loaded + [n for n in used if n.partition(".")[0] in tops]):
            yield from _python_files(name, folder, modules)
    else:
        known = set(files)
        for node in program.nodes:
            text = program.string(node) if node.kind in STRINGS else None
            if text and text.startswith("."):
                stem = posixpath.normpath(posixpath.join(folder, text))
                stems = [stem, *_main_of(tree, stem)]
                options = (posixpath.normpath(s + ending) for s in stems for ending in _SCRIPT_ENDINGS)
                yield from itertools.islice((option for option in options if option in known), 1)


def _main_of(tree: Tree, folder: str) -> list[str]:
    """The file that `require` loads for a folder with a package.json."""
    manifest = posixpath.normpath(f"{folder}/package.json")
    text = tree.read(manifest).decode(errors="replace") if tree.inventory.has_file(manifest) else ""
    return [f"{folder}/{main}" for main in re.findall(r'"main"\s*:\s*"([^"]+)"', text)[:1]]


def _go_folders(tree: Tree, folder: str, imports: list[str]) -> list[str]:
    while not tree.inventory.has_file(manifest := posixpath.join(folder, "go.mod")):
        if not folder:
            return []
        folder = posixpath.dirname(folder)
    declared = re.search(r'^module\s+"?([^\s"]+)', tree.read(manifest).decode(errors="replace"), re.M)
    prefix = f"{declared[1]}/" if declared else "/"
    return [f"{folder}/{name[len(prefix) :]}".strip("/") for name in imports if f"{name}/".startswith(prefix)]


def _python_modules(tree: Tree, files: list[str]) -> dict[str, list[str]]:
    """Dotted name -> files, for each folder above a file that is no package and so may be on the path."""
    modules: dict[str, list[str]] = {}
    for path in sorted((f for f in files if f.endswith(".py")), key=lambda f: f.count("/")):
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for index in range(len(parts)):
            if not index or not tree.inventory.has_file("/".join([*parts[:index], "__init__.py"])):
                modules.setdefault(".".join(parts[index:]), []).append(path)
    return modules


def _python_files(name: str, folder: str, modules: dict[str, list[str]]) -> list[str]:
    """The file of the longest module that a dotted name starts with."""
    parts = [part for part in name.split(".") if part]
    if level := len(name) - len(name.lstrip(".")):
        above = folder.split("/") if folder else []
        parts = above[: len(above) - level + 1] + parts
    for length in range(len(parts), 0, -1):
        if paths := modules.get(".".join(parts[:length])):
            return [path for path in paths if posixpath.dirname(path) == folder][:1] or paths[:1]
    return []


def mutants(path: str, source: bytes, lines: Collection[int] | None = None) -> Iterator[Mutant]:
    """Versions of the file with one value changed. Each function gives its best before any gives a second."""
    if language_of(path) not in _SUPPORTED or parse_error(path, source):
        return
    program = Program(path, source)
    wanted = None if lines is None else set(lines)
    by_scope: dict[Node, list[_Mutation]] = {}
    for node in _live(program.root):
        for mutation in _mutations(program, node):
            if wanted is None or not wanted.isdisjoint(range(node.line, node.raw.end_point[0] + 2)):
                by_scope.setdefault(node.scope, []).append(mutation)
    queues = sorted(by_scope.items(), key=lambda item: item[0].kind not in FUNCTIONS)
    turns = itertools.zip_longest(*(sorted(mutations) for _, mutations in queues))
    for splice, control in {m.splice: m.control for turn in turns for m in turn if m}.items():
        control = control or Splice(splice.start, splice.end, b" %s " % source[splice.start : splice.end])
        mutant = Mutant(spliced(source, [splice]), spliced(source, [control]))
        if not any(parse_error(path, version) for version in mutant):
            yield mutant


def _live(root: Node) -> Iterator[Node]:
    """The nodes that compute values: no types, docstrings, imports, or code that only runs as a script."""
    pending = [root]
    while pending:
        node = pending.pop()
        is_docstring = node.kind == "expression_statement" and node.children[0].kind in STRINGS
        guard = node.text_of("condition") if node.kind == "if_statement" else ""
        loads = node.kind in CALLS and node.text_of("function") in ("require", "import")
        if not (
            node.kind in _SILENT or is_docstring or loads or re.search(r"__name__|\.main\b|TYPE_CH", guard)
        ):
            yield node
            pending += reversed(node.children)


def _replaced(rank: int, node: Node, template: str) -> _Mutation:
    text = template.encode().replace(b"%s", node.raw.text or b"")
    return _Mutation(rank, Splice(node.raw.start_byte, node.raw.end_byte, text))


def _not_raised(statement: Node) -> _Mutation:
    """Only a test that expects the error notices that it is gone."""
    splice = Splice(statement.raw.start_byte, statement.raw.end_byte, b"return;")
    return _Mutation(1, splice, _replaced(1, statement.children[0], " %s ").splice)


def _mutations(program: Program, node: Node) -> Iterator[_Mutation]:
    if node.kind == "return_statement" and node.children:
        yield from _returned(program, node.children[0])
    elif (
        node.field == "body" and node.scope.kind in ("arrow_function", "lambda") and node.parent is node.scope
    ):
        yield from _returned(program, node) if node.kind != "statement_block" else ()
    elif node.kind in ("raise_statement", "throw_statement") and node.children:
        yield from [_not_raised(node)] if node.scope.kind in FUNCTIONS else ()
    elif node.kind in ("inc_statement", "dec_statement"):
        sign = node.raw.children[-1]
        yield _Mutation(1, Splice(sign.start_byte, sign.end_byte, b"--" if sign.type == "++" else b"++"))
    elif node.kind == "keyed_element" and (after := node.raw.next_sibling):  # Go leaves the field at zero
        end = after.end_byte if after.type == "," else node.raw.end_byte
        yield _Mutation(3, Splice(node.raw.start_byte, end, b""))
    elif program.language != "go" and _is_handed_on(node):
        yield _replaced(3, node, _ALTER[str(program.language)])
    if node.kind in _BINARY and len(node.children) == 2:
        yield from _operators(program, node)
    elif node.kind in ("true", "false"):
        yield _replaced(2, node, _FLIPPED[node.text])
    elif node.kind in _NUMBERS and re.fullmatch(r"\d{1,15}(?:\.\d+)?", node.text) and _is_value(node):
        whole, dot, fraction = node.text.partition(".")
        control = _replaced(3, node, "%s0" if dot else f"({int(whole) + 1} - 1)").splice
        yield _replaced(3, node, f"{int(whole) + 1}{dot}{fraction}")._replace(control=control)
    elif node.kind in STRINGS and _is_value(node) and _is_shown(node):
        end = node.children[-1].raw.start_byte if program.language == "python" else node.raw.end_byte - 1
        yield _Mutation(4, Splice(end, end, b"X"), _replaced(4, node, " %s ").splice)
    elif node.field == "condition" and node.parent and node.parent.kind == "if_statement":
        yield from _negated(program, node)


def _returned(program: Program, value: Node) -> Iterator[_Mutation]:
    if program.language != "go":
        if value.bare.kind in _RECORDS:
            for part in value.bare.children:
                if part.kind == "pair" or value.bare.kind in ("tuple", "expression_list"):
                    yield from () if "splat" in part.kind else _returned(program, part["value"] or part)
        elif (
            value.kind not in _ABSENT
            and value.kind != "new_expression"
            and value.text not in ("self", "this")
        ):
            yield _replaced(0, value, _ALTER[str(program.language)])
        return
    result = value.scope["result"]
    declared = result.children if result and result.kind == "parameter_list" else [result] if result else []
    types = [(part["type"] or part).text for part in declared for _ in part.children[1:] or [part]]
    for part, kind in zip(value.children, types, strict=False) if len(types) == len(value.children) else ():
        if part.kind not in _ABSENT:
            yield from (_replaced(0, part, form) for form in _go_forms(_underlying(program, kind)))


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
    if owner is None or node.scope.kind not in FUNCTIONS or node.kind in _ABSENT | FUNCTIONS:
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
    for rank, table in ((1, _SWAPS), (5, _BOUNDARIES)):
        if sign in table:
            tokens = [child for child in node.raw.children if not child.is_named]
            yield _Mutation(rank, Splice(tokens[0].start_byte, tokens[-1].end_byte, table[sign].encode()))


def _negated(program: Program, condition: Node) -> Iterator[_Mutation]:
    if condition.bare.kind not in _BINARY and not _guards(condition):
        forms = {"python": "not (%s)", "go": "!(%s)"}
        yield _replaced(2, condition, forms.get(str(program.language), "(!%s)"))


def _guards(node: Node) -> bool:
    """Whether the node decides that code fails, loops or meets a missing value. Flipping it crashes."""
    if any(part.kind in _ABSENT for part in node.children) or re.match(
        r"\W*(?:not )?(?:isinstance|typeof)", node.text
    ):
        return True
    while node.parent and node.field != "condition" and node.parent.kind in _BINARY | _NEGATIONS:
        node = node.parent
    owner = node.parent
    if owner and owner.kind in ("while_statement", "for_statement", "for_clause", "do_statement"):
        return True
    branch = owner["consequence"] if owner and node.field == "condition" else None
    if branch and (branch.scope.text_of("result").rstrip(")").endswith("error")):
        return not re.search(r"\bnil[\s}]*$", branch.text) and bool(re.match(r"[\s{]*return\b", branch.text))
    return bool(branch and re.match(r"[\s{]*(?:raise|throw|panic)\b", branch.text[:200]))


def _is_arithmetic(program: Program, node: Node, operands: list[Node]) -> bool:
    """These operators also join strings, lists and paths, where another would raise or not compile."""
    if any(part.kind in STRINGS or part.kind in ("list", "tuple", "array") for part in operands):
        return False
    if program.language == "javascript" or node.operator == "*" or any(p.kind in _NUMBERS for p in operands):
        return True
    signature = (
        node.scope.text_of("parameters") + node.scope.text_of("result") + node.scope.text_of("return_type")
    )
    return bool(re.search(r"\b(?:u?int|float)", signature)) and not re.search(r"\bstr|list|Path", signature)


def _is_value(node: Node) -> bool:
    """Not a key, index or case label, since another of those tends to raise or not to compile."""
    for part in [node, *itertools.islice(node.ancestors(), 2)]:
        parent = part.parent
        if part.field in ("key", "source") or (
            parent and parent.kind in INDEXES and part is not parent.children[0]
        ):
            return False
        if parent and parent.kind == "expression_case" and part.field == "value":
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
