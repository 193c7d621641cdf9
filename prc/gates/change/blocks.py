"""A test file as its tests, helpers and groups, each with the checks and values that it holds."""

import itertools
import re
from collections.abc import Callable
from typing import Literal

from attrs import Factory, define

from prc.analysis.program import LOCAL, Program
from prc.languages.base.nodes import Node
from prc.languages.base.outline import shape_of, uncast

BlockTokens = tuple[str, ...]
_DECLARES = re.compile(r"(?:\w+\.)?[xf]?(?:(?P<test>it|test|tape|specify|Run)|describe|suite|context)\b")
_CHECKS = re.compile(
    r"(?i)(?:await )?(?:[\w.]*\b_?(?:assert|expect|should|check|verify|raises|warns|deprecated_call|fail)|s?t\d?\.)"
    r"|[^=]*\.(?:should|assert\w*)\b"
)
_NO_CHECK = re.compile(r"s?t\d?\.(?:end|comment|teardown|plan|Log\w*|Parallel|Helper)\b|expect\.assertions")
_SKIPS = re.compile(
    r"(?:[\w.]*\.)?(?:skip\w*|Skip\w*|xfail|importorskip|expectedFailure|todo|fails|failing|flaky|retries|runIf)"
    r"|(?:it|test|describe|suite)\.only|[xf](?:it|test|describe)|__test__"
)
_MOCKS = re.compile(
    r"(?:\w+\.)*patch(?:\.object)?|(?:monkeypatch|mp)\.setattr|(?:vi|jest)\.(?:mock|doMock|spyOn)|sinon\.stub"
    r"|(?:t\.)?mock\.(?:method|module)"
)
_STAND_IN = re.compile(r"lambda\b|(?:\w+\.)*(?:\w*Mock|fn)\(|(?:async )?\(.*?\) =>")
_ROWS = {"list", "array", "tuple", "object", "dictionary"}
_CONDITIONS = {"if_statement", "conditional_expression", "while_statement"}
_HANDLERS = {"except_clause", "catch_clause"}
_AS_OPERATORS = {
    **{f"assert{kind}": "==" for kind in ("Equal", "Equals", "ListEqual", "DictEqual", "TupleEqual")},
    "assertNotEqual": "!=", "assertTrue": "", "assertFalse": "not", "assertIn": "in", "assertNotIn": "not in",
    "assertIs": "is", "assertIsNot": "is not", "assertIsNone": "is None", "assertIsNotNone": "is not None",
    "assertGreater": ">", "assertGreaterEqual": ">=", "assertLess": "<", "assertLessEqual": "<=",
    "assertAlmostEqual": "== approx", "assertRaisesRegex": "raises match", "toThrowError": "toThrow",
    "assertIsInstance": "isinstance", "assertRaises": "raises", "assertWarns": "warns",
    **dict.fromkeys(("assert", "self", "pytest", ".", "dict", "tuple", "{", "}", "="), ""),
}  # fmt: skip


@define(eq=False)
class CodeBlock:
    """What lies in a nested block is not this one's."""

    path: str
    kind: Literal["test", "helper", "group"]  # a file, a class and a `describe` are groups
    names: tuple[str, ...]  # with those of the groups around it
    node: Node
    tokens: BlockTokens = ()
    checks: list[tuple[BlockTokens, int]] = Factory(list)  # each with its line
    values: list[tuple[str, int]] = Factory(list)
    inlined: dict[BlockTokens, BlockTokens] = Factory(dict)  # each check, with its variables' values in it
    variables: set[str] = Factory(set)  # the file's own names in its checks
    rows: list[BlockTokens] = Factory(list)  # of tables of cases, each as its values
    skips: list[int] = Factory(list)  # their lines
    mocks: list[tuple[str, int]] = Factory(list)  # what each replaces, with its line
    guarded: int = 0  # checks under a condition or a handler
    exits: int = 0  # bare `return`, `break` and `continue`, and loops over a part of a list

    @property
    def name(self) -> str:
        """Empty for a file."""
        return self.names[-1] if self.names else ""


def blocks_of(path: str, program: Program, canonical: Callable[[str], str]) -> list[CodeBlock]:
    """In the order of the file, which is itself the first."""
    blocks = [CodeBlock(path, "group", (), program.root)]
    pending = [(child, blocks[0]) for child in reversed(program.root.children)]
    while pending:
        node, block = pending.pop()
        if node.role == "import" or program.calls(node, "loads") or _is_inert(node):
            continue
        if opened := _opened(node, block):
            blocks.append(block := opened)
        _note(node, block, program, canonical)
        pending += [(child, block) for child in reversed(node.children)]
    for block in blocks:
        block.tokens = _tokens(block.node, canonical)
    return blocks


def _is_inert(node: Node) -> bool:
    """A docstring, a type, a title, or the message of an `assert`."""
    parent = node.parent
    if parent is None or node.kind in ("type", "type_annotation"):
        return True
    if parent.kind == "assert_statement":
        return node is not parent.children[0]
    if parent.kind == "argument_list" and (call := parent.parent) and call.role == "call":
        kept = _subject(call)
        if uncast(call.raw) not in (call.raw, node.raw):
            return True
        if call.children[0].member == "fail" or (kept[1:] and node not in kept):
            return True
    if node.kind == "keyword_argument":
        return node.text_of("name") in ("id", "ids", "msg", "reason")
    is_title = parent.parent is not None and node is parent.children[0] and _declaration(parent.parent)
    return node.role == "string" and (parent.kind == "expression_statement" or bool(is_title))


def _declaration(node: Node) -> re.Match[str] | None:
    arguments = node.arguments if node.role == "call" else []
    return (
        _DECLARES.match(node.children[0].text) if any(a.role == "function" for a in arguments[1:]) else None
    )


def _opened(node: Node, around: CodeBlock) -> CodeBlock | None:
    if declared := _declaration(node):
        title = node.arguments[0].text.strip("'\"`")
        return CodeBlock(around.path, "test" if declared["test"] else "group", (*around.names, title), node)
    inner = node["definition"] or node
    is_named = inner.kind in ("class_definition", "function_definition", "function_declaration")
    if not is_named or around.kind != "group" or node.field == "definition":
        return None
    name = inner.text_of("name")
    if inner.kind == "class_definition":
        return CodeBlock(around.path, "group", (*around.names, name), node)
    return CodeBlock(
        around.path, "test" if name.lower().startswith("test") else "helper", (*around.names, name), node
    )


def _note(node: Node, block: CodeBlock, program: Program, canonical: Callable[[str], str]) -> None:
    if mocked := _mocked(node):
        block.mocks.append((canonical(mocked), node.line))
    if _is_table(node):
        block.rows += [_row(row, canonical) for row in node.children]
    block.exits += _is_cut_short(node)
    if _is_check(node):
        guard = _guard_of_failure(node)
        words = [word for part in ([guard] if guard else _subject(node)) for word in _tokens(part, canonical)]
        block.checks.append((_essence([*words, "not"] if guard else words), node.line))
        inlined = [word for part in _subject(node) for word in _inlined(part, program, canonical)]
        block.inlined[block.checks[-1][0]] = _essence(inlined)
        names = (part for part in node.walk() if part.role == "name" and part.field != "function")
        block.variables.update(name.text for name in names if program.dotted(name) == LOCAL + name.text)
        block.guarded += _is_guarded(guard.parent or node if guard else node, block)
    elif node.parent and node.parent.kind == "concatenated_string":
        return
    elif node.role in ("string", "number") or node.kind in ("true", "false", "regex", "concatenated_string"):
        block.values += [(_value(node, canonical), node.line)] * _is_data(node, block)
    elif node.kind in ("return_statement", "continue_statement", "break_statement"):
        block.exits += all(part.role == "absent" for part in node.children) and _leaves_out(node, block)
    elif _is_skip(node):
        block.skips.append(node.line)


def _value(literal: Node, canonical: Callable[[str], str]) -> str:
    """A template is known by its fixed text, however it is filled in."""
    parts = [child for child in literal.children if child.kind in ("string_content", "string_fragment")]
    if any(child.kind in ("interpolation", "template_substitution") for child in literal.children):
        return " ".join(canonical("".join(part.text for part in parts)).split())
    if (parent := literal.parent) and parts and (parent.operator == "%" or parent.member == "format"):
        return " ".join(canonical(re.sub(r"%[sdr]|\{\w*\}", "", parts[0].text)).split())
    return " ".join(" ".join(_tokens(literal, canonical)).split())


def _mocked(node: Node) -> str | None:
    """A relative module, or else the last name in the target. A spy that calls through replaces nothing."""
    if node.kind.startswith("assignment") and (value := node["right"]) and _STAND_IN.match(value.text):
        return node.children[0].member
    if node.role != "call" or not _MOCKS.fullmatch(node.children[0].text) or "wraps=" in node.text:
        return None
    if node.children[0].member == "spyOn" and not (node.parent and node.parent.member.startswith("mock")):
        return None
    texts = (part.text.strip("'\"`") for part in node.arguments[:2] if part.role == "string")
    return next((text if text.startswith(".") else text.rpartition(".")[2] for text in texts), None)


def _is_table(node: Node) -> bool:
    """An outermost list, of rows or of what a test is run for."""
    if node.kind not in ("list", "array", "tuple") or any(
        a.kind in _ROWS or _is_check(a) for a in node.ancestors()
    ):
        return False
    return _is_looped_over(node) or all(row.kind in _ROWS or row.role == "call" for row in node.children)


def _is_looped_over(node: Node) -> bool:
    parent = node.parent
    if parent is None or parent.kind.startswith("for_"):
        return node.field == "right"
    call = parent.parent if parent.field == "arguments" else None
    is_cases = call and call.children[0].member in ("parametrize", "each", "for")
    return parent.member == "forEach" or bool(is_cases and call and node is call.arguments[:2][-1])


def _is_cut_short(node: Node) -> bool:
    is_part = any(child.kind == "slice" for child in node.children) or (
        node.role == "call" and node.children[0].member in ("slice", "filter")
    )
    return is_part and _is_looped_over(node)


def _row(row: Node, canonical: Callable[[str], str]) -> BlockTokens:
    values = (
        node
        for node in row.walk()
        if node.role in ("string", "number", "absent") or node.kind in ("true", "false")
    )
    return tuple(sorted(_value(node, canonical) for node in values if not _is_inert(node)))


def _inlined(part: Node, program: Program, canonical: Callable[[str], str]) -> list[str]:
    words = list(_tokens(part, canonical))
    for name in (node for node in part.walk() if node.role == "name" and node.text in words):
        if (value := program.value(name)) is not name and value.scope is name.scope:
            words.remove(name.text)
            words += _tokens(value, canonical)
    return words


def _is_skip(node: Node) -> bool:
    if node.kind == "pair":
        return (
            node.text_of("key") in ("skip", "todo", "only", "retry", "fails")
            and node.text_of("value") != "false"
        )
    is_whole = node.role in ("member", "name") and node.field not in ("attribute", "property", "name")
    is_used = node.field in ("function", "left", "object") or bool(
        node.parent and node.parent.kind == "decorator"
    )
    is_mark = node.role == "member" and ".mark." in node.text[:20]
    return is_whole and (is_used or is_mark) and bool(_SKIPS.fullmatch(node.text))


def _is_check(node: Node) -> bool:
    if node.kind not in ("expression_statement", "with_item", "return_statement") and node.field != "body":
        return node.kind == "assert_statement"
    inner = node if node.field == "body" else node.children[0].bare if node.children else node
    if inner.kind not in ("call", "call_expression", "member_expression", "as_pattern") or _declaration(
        inner
    ):
        return False
    return bool(_CHECKS.match(inner.text[:200].partition("\n")[0])) and not _NO_CHECK.match(inner.text)


def _is_guarded(check: Node, block: CodeBlock) -> bool:
    around = itertools.takewhile(lambda parent: parent is not block.node, check.ancestors())
    return any(
        parent.kind in _CONDITIONS
        or (parent.kind == "try_statement" and any(child.kind in _HANDLERS for child in parent.children))
        or (parent.kind == "with_statement" and "suppress" in parent.children[0].text)
        for parent in around
    )


def _is_data(value: Node, block: CodeBlock) -> bool:
    """Not what decides whether a test is skipped, or outside tests whether other code runs."""
    around = itertools.takewhile(lambda parent: parent is not block.node, value.ancestors())
    return not any(
        (parent.role == "call" and _is_skip(parent.children[0]))
        or (parent.kind == "if_statement" and block.kind == "group")
        for parent in around
    )


def _leaves_out(jump: Node, block: CodeBlock) -> bool:
    """Whether it may pass over a check: it is in no function that the test defines, and no loop that makes data."""
    around = list(itertools.takewhile(lambda parent: parent is not block.node, jump.ancestors()))
    loop = next((parent for parent in around if parent.kind.startswith(("for_", "while_"))), None)
    if (
        loop
        and jump.kind != "return_statement"
        and not any(_is_check(n) or _declaration(n) for n in loop.walk())
    ):
        return False
    own = block.node.role == "call" or block.node.kind == "decorated_definition"
    return sum(parent.role == "function" for parent in around) <= own


def _tokens(node: Node, canonical: Callable[[str], str]) -> BlockTokens:
    """Joined at dots first, so that a moved name loses its module."""
    text = "\0".join(token for token in shape_of(node.raw) if token and not re.match(r"<\w+ \d+>", token))
    return tuple(re.split(r"\0|(?<=\w)(?=\.\w)|(?<=\w\.)(?=\w)", canonical(text.replace("\0.\0", "."))))


def _guard_of_failure(check: Node) -> Node | None:
    """The `c` of `if c: fail()`."""
    holder = check.parent.parent if check.parent and check.field != "consequence" else check.parent
    is_alone = holder and holder.kind == "if_statement" and len(holder.children) == 2
    return holder["condition"] if holder and is_alone and re.match(r"(?:\w+\.)?fail\(", check.text) else None


def _subject(check: Node) -> list[Node]:
    """Without its message, and without the name that `with` gives it."""
    while check.kind in ("assert_statement", "expression_statement", "with_item", "as_pattern"):
        check = check.children[0]
    if (
        check.role != "call"
        or (method := check.children[0].member) not in _AS_OPERATORS
        or method.endswith(("Raises", "Regex", "Warns", "AlmostEqual"))
    ):
        return [check]
    return [check.children[0], *check.arguments[: 1 if method.endswith(("True", "False", "None")) else 2]]


def _essence(tokens: list[str]) -> BlockTokens:
    """Equal for the usual ways to spell one check. unittest's are spelled as `assert` has them."""
    words = [
        word
        for token in filter(None, tokens)
        for word in (_AS_OPERATORS[token].split() if token in _AS_OPERATORS else [token])
    ]
    if not {"None", "True", "False"}.isdisjoint(words):
        words = ["==" if word == "is" else word for word in words]
    negations = words.count("not") + words.count("!=")
    return tuple(
        sorted(
            [*("==" if word == "!=" else word for word in words if word != "not"), *["not"] * (negations % 2)]
        )
    )
