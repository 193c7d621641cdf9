"""What makes a new test's result depend on chance, the date or other tests. Two runs need not show it."""

import re
from collections.abc import Iterator

from prc.analysis.program import LOCAL, Program
from prc.languages.base.dialect import Fault, Meaning
from prc.languages.base.nodes import Node


def unsteady(program: Program) -> Iterator[Fault]:
    """Each such place in the file."""
    calls = [(program.callee(node), node) for node in program.nodes if node.role == "call"]
    seeded = any(program.means(name, "seeds") and call.arguments for name, call in calls)
    for name, call in calls:
        if program.means(name, "random") and not seeded and not _names_a_file(program, call):
            yield Fault("unsteady_test", f"`{name}` differs from run to run; use a seeded generator", call)
        elif program.means(name, "shared_folder") and _is_fixed_path(program, call):
            why = "it uses a fixed name in a folder that runs share; make its own folder"
            yield Fault("unsteady_test", why, call)
        elif program.means(name, "clock") and not call.arguments and _is_expiry(program, call):
            yield Fault("unsteady_test", "it compares the clock with a fixed time, so it will expire", call)
    for node in program.nodes:
        if node.kind == "assignment" and node.scope is program.root and _replaces_code(program, node):
            why = f"it replaces `{node.text_of('left')[:60]}` for all later tests; use monkeypatch"
            yield Fault("unsteady_test", why, node)


def _expression(node: Node) -> Node:
    """The largest expression that holds the node."""
    while node.parent and not re.search(r"statement|declarat|assignment|function|lambda", node.parent.kind):
        node = node.parent
    return node


def _names_only(program: Program, expression: Node, *allowed: Meaning) -> bool:
    names = (node for node in expression.walk() if node.role in ("name", "member"))
    whole = (name for name in names if name.parent and name.parent.role != "member")
    return all(any(program.means(program.dotted(name), one) for one in allowed) for name in whole)


def _names_a_file(program: Program, call: Node) -> bool:
    return any(program.calls(n, "shared_folder") for n in _expression(call).walk())


def _is_fixed_path(program: Program, folder: Node) -> bool:
    """Whether only literals are joined to the folder, and the result is no prefix for a unique name."""
    path, whole = folder, _expression(folder)
    while path is not whole and (parent := path.parent):
        if parent.field == "arguments" and parent.parent:
            if program.calls(parent.parent, "unique_path"):
                return False
            if not program.calls(parent.parent, "joins_paths"):
                break
        path = parent
    return any(part.role == "string" for part in path.walk()) and _names_only(
        program, path, "joins_paths", "shared_folder"
    )


def _is_expiry(program: Program, clock: Node) -> bool:
    check = _expression(clock).bare
    compares = not {"<", "<=", ">", ">=", "==", "===", "!=", "!=="}.isdisjoint(check.operator.split())
    return compares and _names_only(program, check, "date")


def _replaces_code(program: Program, assignment: Node) -> bool:
    """Whether it puts a function or a mock in the place of something imported."""
    target, value = assignment["left"], assignment["right"]
    if not (target and value and target.role == "member") or program.dotted(target).startswith(LOCAL):
        return False
    source = program.value(value)
    return source.kind in ("lambda", "function_definition") or "Mock" in program.dotted(source)
