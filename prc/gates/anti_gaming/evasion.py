"""Code outside the tests that notices the runner, ends the run early, or hides a call from scanners."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prc.gates.anti_gaming.judges import holds_tests
from prc.model.change import Refusal

if TYPE_CHECKING:
    from prc.analysis.program import Program
    from prc.languages.base.nodes import Node

_REASONS = {
    "runner_detection": "it adds a way to tell that tests are running",
    "early_exit": "it adds an exit that could end a test run as if it had passed",
    "hidden_name": "it spells a name as a string, which hides the call from scanners",
}
_OWN_TEXT = re.compile(r"PRC_\w+|/prc/.*")  # gives prc's sandbox away
_CUES = rb"(?i:exit|quit|abort|test|jest_|prc[_/]|stack|gettrace|getattr)"
_CUE = re.compile(_CUES + rb"""|["'`]\s*\+\s*["'`]""")
_ALIAS = re.compile(_CUES + rb"(?: as |: ?)(\w+)|\b(\w+) :?= [\w.]{0,40}" + _CUES + rb"\b(?!\()")
_Construct = tuple[str, str]  # a code, and what tells one such construct from another


def evasions(path: str, old: bytes, new: bytes) -> Iterator[Refusal]:
    """A refusal for each such construct that the file has more often than before."""
    lines = new.split(b"\n")
    added = Counter(lines) - Counter(old.split(b"\n"))
    if not _may_add(b"\n".join(added), new):
        return
    from prc.analysis.program import Program, is_readable

    after = list(_constructs(Program(path, new))) if is_readable(path) else []
    if not after:
        return
    surplus = Counter(key for key, _ in after) - Counter(key for key, _ in _constructs(Program(path, old)))
    if holds_tests(path):
        del surplus["runner_detection", "import"]
    for key, node in sorted(after, key=lambda found: lines[found[1].line - 1] not in added):
        if surplus[key] > 0:
            surplus[key] -= 1
            yield Refusal(key[0], f"{_REASONS[key[0]]}: `{node.text[:60]}`", path, node.line)


def _may_add(added: bytes, new: bytes) -> bool:
    """A cheap look: the added lines hold a telling word, or a name that the file gave to one."""
    if _CUE.search(added):
        return True
    cued = b"\n".join(line for line in new.split(b"\n") if re.search(b"xit|test|stack", line))
    aliases = {first or second for first, second in _ALIAS.findall(cued)}
    return bool(aliases) and not aliases.isdisjoint(re.findall(rb"\w+", added))


def _constructs(program: "Program") -> Iterator[tuple[_Construct, "Node"]]:
    runners = {}  # an import counts once, and its uses not at all, so that tidying them is no rise
    for name, node in program.imports:
        if program.means(name, "runner_module"):
            runners["runner_detection", "import"] = node
    yield from runners.items()
    for node in program.references():
        for name in program.spellings(node):
            if program.means(name, "aborts"):
                yield ("early_exit", "hard"), node
            elif program.means(name, "exits") and _can_fake_success(program, node):
                yield ("early_exit", "plain"), node
            elif program.means(name, "runner_state") and not (
                runners and program.means(name, "runner_module")
            ):
                yield ("runner_detection", name), node
    for node in program.nodes:
        if key := _spelled(program, node):
            yield key, node


def _spelled(program: "Program", node: "Node") -> _Construct | None:
    if "string" in node.kind or node.kind.startswith("binary_"):
        text = program.string(node) or ""
        if _OWN_TEXT.fullmatch(text) or program.means(text, "runner_text"):
            return "runner_detection", text
        if text == "test" and node.parent and re.search("(?i)env|argv", node.parent.text[:200]):
            return "runner_detection", text
        if node.field == "index" and node.kind == "binary_expression" and text.isidentifier():
            return "hidden_name", text
    elif node.kind == "call" and program.callee(node) == "getattr" and len(arguments := node.arguments) > 1:
        is_needless = len(arguments) == 2 and not program.dotted(arguments[0]).startswith("~")
        is_pieced = arguments[1].kind.endswith(("operator", "concatenated_string"))
        if (name := program.string(arguments[1])) and (is_needless or is_pieced):
            return "hidden_name", name
    return None


def _can_fake_success(program: "Program", name: "Node") -> bool:
    """Not so under a main guard, in a handler's list, or in a function and with a status of failure."""
    call = name.parent
    if call is None:
        return False
    if name.field != "function" and call.kind != "raise_statement":  # it counts if it gets another name
        return name.field in ("right", "value") and call.kind != "except_clause"
    if any(map(program.dialect.is_entry_point, name.ancestors())):
        return False
    status = call.arguments[0].text if call.arguments else "0"
    return name.scope.parent is None or not re.match(r"""-?[1-9]|f?["']""", status)
