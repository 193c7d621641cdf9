"""Which nodes of a new test are checks, and what each is worth."""

import re

from prc.analysis.program import LOCAL, Program
from prc.gates.anti_gaming.constants import Constants, Worth
from prc.languages.base.dialect import CONTEXT
from prc.languages.base.nodes import Node

_TRUTHS = re.compile(r"assert|ok|assertTrue|True|toBeTruthy|Assert")
_FALSEHOODS = re.compile(r"assertFalse|False|toBeFalsy")
_EQUALITIES = re.compile(r"(?i)(?!.*not)(?:.*equals?|assertIs|toBe|Same|is)")


class TestChecks:
    """Judges the checks of one program."""

    def __init__(self, program: Program, constants: Constants) -> None:
        self._program, self._constants = program, constants

    def helper(self, node: Node) -> Node | None:
        """The function of this file that a name or `self.name` refers to."""
        if node.role == "member":
            return self._program.scopes.methods.get(node.member)
        if node.role == "name" and node.field not in ("name", "attribute", "left"):
            if node.parent and node.parent.field == "left":
                return None
            sources = (b.source for b in self._program.scopes.bindings(node) if b.exact and b.source)
            return next((source for source in sources if source.role == "function"), None)
        return None

    def worth(self, node: Node) -> Worth | None:
        """None for what is no check."""
        if node.kind == "assert_statement":
            if self.fails_outright(node):
                return self._of_failure(node)
            return self._of_condition(node.children[0], wanted=True)
        if node.role == "raise":
            guarded = any(a.kind == "if_statement" for a in node.ancestors() if a.scope is node.scope)
            is_check = "AssertionError" in node.text or (guarded and node.kind == "throw_statement")
            return "real" if is_check and self._of_failure(node) == "real" else None
        return self._of_call(node) if node.role == "call" else None

    def fails_outright(self, check: Node) -> bool:
        """Whether the check fails whenever it runs, so that a passing test goes round it."""
        if check.kind == "assert_statement":
            return check.children[0].kind == "false" or check.children[0].text == "0"
        return check.role == "raise" or self._program.means(self._program.dotted(check.children[0]), "fails")

    def expected_as_message(self, node: Node) -> Node | None:
        """The 3 of `assert total(), 3` or `assertTrue(total(), 3)`, which nothing is compared with."""
        name = self._program.callee(node) if node.role == "call" else ""
        is_truth = self._program.means(name, "asserts") and re.search(r"(?:assert|\.ok|assertTrue)$", name)
        parts = node.children if node.kind == "assert_statement" else node.arguments if is_truth else []
        return next(
            (part for part in parts[1:2] if part.role == "number" or part.kind in ("true", "false")), None
        )

    def _of_call(self, call: Node) -> Worth | None:
        function = call.children[0]
        if self.helper(function):
            return None
        names = self._program.spellings(function)
        if self.fails_outright(call):
            return self._of_failure(call)
        if self._program.means(names[0], "expects_error"):
            return "real"
        arguments = [a for a in call.arguments if self._program.dotted(a) != CONTEXT]
        if name := next((name for name in names if self._program.means(name, "asserts")), None):
            return self._of_arguments(call, name, arguments)
        hands_on_t = len(arguments) < len(call.arguments) and function.role == "name"
        return "real" if hands_on_t and not names[0].startswith(LOCAL) else None

    def _of_arguments(self, call: Node, name: str, arguments: list[Node]) -> Worth:
        method = name.rpartition(".")[2]
        arguments = [argument["value"] or argument for argument in arguments]
        if name.startswith("expect."):
            inner = [n for n in call.children[0].walk() if n.role == "call" and n.children[0].role == "name"]
            arguments = (inner[0].arguments[:1] if inner else []) + arguments
        if not arguments or re.search(r"assert_(?:\w+_)?(?:call|await)|\.should\.|\.not\.", name):
            return "real"
        if _TRUTHS.fullmatch(method) or _FALSEHOODS.fullmatch(method):
            return self._of_condition(arguments[0], wanted=bool(_TRUTHS.fullmatch(method)))
        if _EQUALITIES.fullmatch(method) and len(arguments) > 1:
            return self._constants.of_equality(*arguments[:2])
        is_own = method.startswith("assert_") or "Called" in method  # it may hold what it checks
        return "hollow" if not is_own and all(map(self._constants.is_constant, arguments)) else "real"

    def _of_condition(self, condition: Node, *, wanted: bool) -> Worth:
        call = condition.bare
        compares = self._program.calls(call, "compares")
        if compares and wanted and len(call.arguments) == 2:
            return self._constants.of_equality(*call.arguments)
        return self._constants.of_condition(condition, wanted=wanted)

    def _of_failure(self, node: Node) -> Worth:
        """An outright failure is worth what the condition that leads to it is."""
        for parent in node.ancestors():
            if parent.role == "function":
                break
            test = parent["condition"] if parent.kind == "if_statement" else None
            if test and node.field == "consequence":
                if test.kind == "unary_expression" and test.operator == "!":
                    return self._of_condition(test.children[0], wanted=True)
                return self._of_condition(test, wanted=False)
            node = parent
        return "real"
