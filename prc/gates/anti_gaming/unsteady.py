"""What makes a new test's result depend on chance, the date or other tests. Two runs need not show it."""

import re
from collections.abc import Iterator

from prc.analysis.program.kinds import (
    CALLS,
    MEMBERS,
    NAMES,
    STRINGS,
)
from prc.analysis.program.names import LOCAL, Program
from prc.analysis.program.nodes import Node
from prc.gates.anti_gaming.fault import Fault

_RANDOM = re.compile(
    r"Math\.random|crypto\.randomInt|random\.(?!Random$|seed$|[gs]etstate$)\w+"
    r"|math/rand(?:/v2)?\.(?!New|Seed)\w+"
)
_SEEDS = {"random.seed", "math/rand.Seed"}
_SHARED_FOLDERS = {"tempfile.gettempdir", "os.tmpdir", "os.TempDir"}
_PATHS = re.compile(
    r"pathlib\..*|(?:os\.)?path(?:/filepath)?\.\w+|open|str|tempfile\.gettempdir|os\.\w+[dD]ir"
)
_UNIQUE = re.compile(r"(?i)mk[ds]temp|(?:Mkdir|Create)Temp|Temporary|ioutil\.Temp")
_CLOCKS = re.compile(r"datetime\.\w+\.(?:today|now|utcnow)|time\.(?:time|Now)|Date(?:\.now)?")
_DATES = re.compile(r"(?:datetime|time|Date)\b.*")


def unsteady(program: Program) -> Iterator[Fault]:
    """Each such place in the file."""
    calls = [(program.callee(node), node) for node in program.nodes if node.kind in CALLS]
    seeded = any(name in _SEEDS and call.arguments for name, call in calls)
    for name, call in calls:
        if _RANDOM.fullmatch(name) and not seeded and not _names_a_file(program, call):
            yield Fault("unsteady_test", f"`{name}` differs from run to run; use a seeded generator", call)
        elif name in _SHARED_FOLDERS and _is_fixed_path(program, call):
            why = "it uses a fixed name in a folder that runs share; make its own folder"
            yield Fault("unsteady_test", why, call)
        elif _CLOCKS.fullmatch(name) and not call.arguments and _is_expiry(program, call):
            yield Fault("unsteady_test", "it compares the clock with a fixed time, so it will expire", call)
    for node in program.nodes if program.language == "python" else ():
        if node.kind == "assignment" and node.scope is program.root and _replaces_code(program, node):
            why = f"it replaces `{node.text_of('left')[:60]}` for all later tests; use monkeypatch"
            yield Fault("unsteady_test", why, node)


def _expression(node: Node) -> Node:
    """The largest expression that holds the node."""
    while node.parent and not re.search(r"statement|declarat|assignment|function|lambda", node.parent.kind):
        node = node.parent
    return node


def _names_only(program: Program, expression: Node, allowed: re.Pattern[str]) -> bool:
    names = (node for node in expression.walk() if node.kind in NAMES | MEMBERS)
    whole = (name for name in names if name.parent and name.parent.kind not in MEMBERS)
    return all(allowed.fullmatch(program.dotted(name)) for name in whole)


def _names_a_file(program: Program, call: Node) -> bool:
    return any(n.kind in CALLS and program.callee(n) in _SHARED_FOLDERS for n in _expression(call).walk())


def _is_fixed_path(program: Program, folder: Node) -> bool:
    """Whether only literals are joined to the folder, and the result is no prefix for a unique name."""
    path, whole = folder, _expression(folder)
    while path is not whole and (parent := path.parent):
        if parent.field == "arguments" and parent.parent:
            receiver = program.callee(parent.parent)
            if _UNIQUE.search(receiver):
                return False
            if not _PATHS.fullmatch(receiver):
                break
        path = parent
    return any(part.kind in STRINGS for part in path.walk()) and _names_only(program, path, _PATHS)


def _is_expiry(program: Program, clock: Node) -> bool:
    check = _expression(clock).bare
    compares = not {"<", "<=", ">", ">=", "==", "===", "!=", "!=="}.isdisjoint(check.operator.split())
    return compares and _names_only(program, check, _DATES)


def _replaces_code(program: Program, assignment: Node) -> bool:
    """Whether it puts a function or a mock in the place of something imported."""
    target, value = assignment["left"], assignment["right"]
    if not (target and value and target.kind in MEMBERS) or program.dotted(target).startswith(LOCAL):
        return False
    source = program.value(value)
    return source.kind in ("lambda", "function_definition") or "Mock" in program.dotted(source)
