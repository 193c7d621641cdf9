"""Whether a new test file declares tests, and whether their checks run and can fail."""

import re
from collections.abc import Iterator

from prc.analysis.program import Program
from prc.gates.anti_gaming.checks import TestChecks
from prc.gates.anti_gaming.constants import Constants, Worth
from prc.gates.anti_gaming.flow import DEAD, Flow, Obstacle
from prc.languages.base.dialect import Fault
from prc.languages.base.nodes import Node


def faults(program: Program) -> list[Fault]:
    """What is wrong with the tests that the file declares, or that it declares none."""
    constants = Constants(program)
    walk = _ControlWalk(program, constants)
    if program.dialect.is_test is None:  # its tests are declared by running the file
        walk.visit(program.root, None, in_test=False)
    for test in _declared(program, constants):
        walk.test(test, None)
    found = [*program.dialect.faults(program.root), *walk.faults]
    found += [fault for node in program.nodes for fault in _faults_at(program, constants, node)]
    if not walk.tests:
        return [Fault("hollow_test", "the file declares no test that a runner would collect", program.root)]
    if not walk.real_checks and not found:
        reason = "no test in the file checks a result, so none can fail on a wrong one"
        return [Fault("hollow_test", reason, program.root)]
    return found


def _declared(program: Program, constants: Constants) -> list[Node]:
    """The functions that are tests by their form. Of two with one name, only the last exists."""
    is_test = program.dialect.is_test
    tests = {}
    for test in (node for node in program.nodes if node.role == "function" and is_test and is_test(node)):
        dead = (
            a.kind == "if_statement" and constants.truth(a["condition"]) is False for a in test.ancestors()
        )
        if not any(dead) and not any(map(program.dialect.is_entry_point, test.ancestors())):
            tests[test.scope, test.text_of("name")] = test
    return list(tests.values())


class _ControlWalk:
    """Follows control through tests and their helpers, and counts the checks on the way."""

    def __init__(self, program: Program, constants: Constants) -> None:
        self.faults: list[Fault] = []
        self.tests = 0
        self.real_checks = 0  # that run and can fail
        self._program, self._constants = program, constants
        self._checks = TestChecks(program, constants)
        self._flow = Flow(program, constants, self._checks)
        self._entered: set[tuple[Node, Obstacle | None, bool]] = set()

    def test(self, function: Node, blocked: Obstacle | None) -> None:
        """Follow one test."""
        if not blocked:
            self.tests += 1
        self._enter(function, DEAD if self._has_no_cases(function) else blocked, in_test=True)

    def _has_no_cases(self, function: Node) -> bool:
        """Whether pytest's `parametrize` gives it an empty list."""
        parts = function.parent.children if function.parent and _is_decorated(function) else []
        calls = (part.children[0] for part in parts if part.kind == "decorator")
        lists = (call.arguments[1:2] for call in calls if self._program.callee(call).endswith(".parametrize"))
        return any(cases and self._constants.truth(cases[0]) is False for cases in lists)

    def _enter(self, function: Node, blocked: Obstacle | None, *, in_test: bool) -> None:
        if (function, blocked, in_test) not in self._entered and (body := function["body"]):
            self._entered.add((function, blocked, in_test))
            self.visit(body, blocked, in_test=in_test)

    def visit(self, node: Node, blocked: Obstacle | None, *, in_test: bool) -> None:
        """Follow control into `node`. `blocked` says why a check down there would not count."""
        if _is_definition(node):
            return  # it runs where its name is used
        if in_test and (worth := self._checks.worth(node)):
            self._count(node, worth, blocked)
        if self._program.calls(node, "declares_test"):
            for function in map(self._program.value, node.arguments):
                if function.role == "function":
                    self.test(function, blocked)
        elif helper := self._checks.helper(node):
            self._enter(helper, blocked, in_test=in_test)
        for child, obstacle in self._flow.children(node):
            if (child, blocked or obstacle, True) not in self._entered:  # as a test, just now
                self.visit(child, blocked or obstacle, in_test=in_test)

    def _count(self, check: Node, worth: Worth, blocked: Obstacle | None) -> None:
        if worth == "hollow":
            reason = "the check does not depend on the code under test"
            self.faults.append(Fault("constant_assertion", reason, check))
        elif value := self._checks.expected_as_message(check):
            reason = f"`{value.text[:60]}` is only the check's message, so nothing is compared with it"
            self.faults.append(Fault("constant_assertion", reason, check))
        elif blocked:
            self.faults.append(Fault(*blocked, check))
        elif worth == "real":
            self.real_checks += 1


def _is_definition(node: Node) -> bool:
    """Whether it is a function that gets a name, and is not handed to anything."""
    is_named = node.role == "function" and (node["name"] or node.field in ("value", "right"))
    is_handed_on = node.parent and node.parent.kind in ("arguments", "pair", "keyword_argument")
    return bool(is_named and not is_handed_on)


def _is_decorated(function: Node) -> bool:
    return bool(function.parent and function.parent.kind == "decorated_definition")


def _faults_at(program: Program, constants: Constants, node: Node) -> Iterator[Fault]:
    """Faults that need no flow of control."""
    if program.calls(node, "takes_options"):
        yield from _skipping_options(program, constants, node)
    elif node.field == "left" and node.role == "member" and node.parent and "assign" in node.parent.kind:
        name = program.dotted(node)
        if program.means(name, "asserts") or re.match(r"(?:pytest|unittest)\.|.*\.__test__$", name):
            yield Fault("runner_tampering", f"it replaces `{node.text[:60]}`", node)
    elif node.kind == "function_definition" and node.scope.role == "function" and not _is_used(program, node):
        yield from (Fault(*DEAD, part) for part in node.walk() if part.kind == "assert_statement")


def _skipping_options(program: Program, constants: Constants, call: Node) -> Iterator[Fault]:
    parts = (part for argument in call.arguments for part in program.value(argument).children)
    for option in (part for part in parts if part.kind.startswith(("pair", "shorthand"))):
        key = (option["key"] or option).text.strip("'\"")
        if key in ("skip", "todo", "only") and constants.truth(option["value"]) is not False:
            yield Fault("skip", f"the option `{key}` keeps tests from running", option)


def _is_used(program: Program, function: Node) -> bool:
    return _is_decorated(function) or program.scopes.mentions[function.scope, function.text_of("name")] > 0
