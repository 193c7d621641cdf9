"""Whether a new test file declares tests, and whether their checks run and can fail."""

import re
from collections.abc import Iterator

from prc.gates.audit.constants import Constants, Worth
from prc.gates.audit.payloads import Fault
from prc.gates.program import CALLS, CONTEXT, FUNCTIONS, JAVASCRIPT_TEST, MEMBERS, NAMES, Node, Program

_FAILS = re.compile(
    r"pytest\.fail|~\w+\.fail|(?:testing\.T\.)?assert\.fail|testing\.T\.(?:Errorf?|Fatalf?|Fail|FailNow)"
)
_EXPECTS_ERROR = re.compile(
    r"pytest\.(?:raises|warns|deprecated_call)|.*\.assert(?:Raises|Warns|Logs|NoLogs)\w*"
    r"|(?:testing\.T\.)?assert\.(?:throws|rejects|doesNotThrow|doesNotReject)"
)
_ASSERTS = re.compile(
    r"(?:testing\.T\.)?assert(?:\.\w+)?|.*\.assert(?:_|[A-Z])\w*|expect\..*\bto\w*.*|.*\.should\..*"
    r"|(?:github\.com/stretchr/testify|gotest\.tools(?:/v3)?)/(?:assert|require)\.(?!New$)[\w.]+"
    r"|testing\.T\.(?:equal|deepEqual|throws|rejects|is|ok|true|false)"
)
_TRUTHS = re.compile(r"assert|ok|assertTrue|True|toBeTruthy|Assert")
_FALSEHOODS = re.compile(r"assertFalse|False|toBeFalsy")
_EQUALITIES = re.compile(r"(?i)(?!.*not)(?:.*equals?|assertIs|toBe|Same|is)")
_BROAD = re.compile(r"\b(?:AssertionError|Exception|BaseException)\b")
_BLOCKS = {"block", "statement_block", "statement_list", "module", "program", "switch_case"}
_JUMPS = {"return_statement", "raise_statement", "throw_statement", "break_statement", "continue_statement"}
_BRANCHES = {"if_statement", "elif_clause", "ternary_expression", "while_statement"}
_HANDLERS = {"except_clause", "catch_clause"}
_DEAD = ("dead_assertion", "the check can never run")
_SWALLOWED = ("swallowed_assertion", "the check's failure is caught, so the test passes anyway")


def faults(program: Program) -> list[Fault]:
    """What is wrong with the tests that the file declares, or that it declares none."""
    return _Review(program).faults()


class _Review:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._constants = Constants(program)
        self._faults: list[Fault] = []
        self._real = 0  # checks that run and can fail
        self._tests = 0
        self._seen: set[tuple[Node, object]] = set()

    def faults(self) -> list[Fault]:
        root = self._program.root
        if self._program.language == "javascript":
            self._visit(root, None, in_test=False)
        for test in self._declared():
            self._test(test, None)
        for node in self._program.nodes:
            self._look_at(node)
        if not self._tests:
            return [("hollow_test", "the file declares no test that a runner would collect", root)]
        if not self._real and not self._faults:
            return [
                ("hollow_test", "no test in the file checks a result, so none can fail on a wrong one", root)
            ]
        return self._faults

    def _declared(self) -> list[Node]:
        """The Python and Go tests. Of two with one name, only the last exists."""
        functions = (n for n in self._program.nodes if n.kind in FUNCTIONS and self._is_collected(n))
        return list({(node.scope, node.text_of("name")): node for node in functions}.values())

    def _is_collected(self, function: Node) -> bool:
        name, scope = function.text_of("name"), function.scope
        if self._program.language == "go":
            takes_t = re.fullmatch(r"\(\s*\w+\s+\*\w+\.T,?\s*\)", function.text_of("parameters"))
            is_plain = function.kind == "function_declaration" and not function["result"]
            return bool(takes_t and is_plain and re.match(r"Test(?![a-z])", name))
        if self._program.language != "python" or not name.startswith("test"):
            return False
        if any(a.kind == "if_statement" and self._is_never(a) for a in function.ancestors()):
            return False
        if scope.kind == "class_definition":
            return scope.text_of("name").startswith("Test") or "Test" in scope.text_of("superclasses")
        return scope.parent is None

    def _is_never(self, branch: Node) -> bool:
        return self._constants.truth(branch["condition"]) is False or "__main__" in branch.text_of(
            "condition"
        )

    def _test(self, function: Node, blocked: tuple[str, str] | None) -> None:
        self._tests += not blocked
        body = function["body"]
        if self._program.language == "go" and not (body and body.children):
            self._faults.append(("empty_test", "the test's body is empty", function))
        if function.parent and function.parent.kind == "decorated_definition":
            for call in (part.children[0] for part in function.parent.children if part.kind == "decorator"):
                cases = call.arguments[1:2] if self._program.callee(call).endswith(".parametrize") else []
                blocked = _DEAD if cases and self._constants.truth(cases[0]) is False else blocked
        self._enter(function, blocked, in_test=True)

    def _enter(self, function: Node, blocked: tuple[str, str] | None, *, in_test: bool) -> None:
        if (function, (blocked, in_test)) not in self._seen and (body := function["body"]):
            self._seen.add((function, (blocked, in_test)))
            self._visit(body, blocked, in_test=in_test)

    def _visit(self, node: Node, blocked: tuple[str, str] | None, *, in_test: bool) -> None:
        """Follow control into `node`. `blocked` says why a check down there would not count."""
        if (node.kind in FUNCTIONS and (node["name"] or node.field in ("value", "right"))) and (
            node.parent is None or node.parent.kind not in ("arguments", "pair", "keyword_argument")
        ):
            return  # a definition: it runs where its name is used
        if in_test and (worth := self._worth(node)):
            self._count(node, worth, blocked)
        if node.kind in CALLS and JAVASCRIPT_TEST.fullmatch(self._program.callee(node)):
            for function in map(self._program.value, node.arguments):
                if function.kind in FUNCTIONS:
                    self._test(function, blocked)
        elif helper := self._helper(node):
            self._enter(helper, blocked, in_test=in_test)
        for child, why in self._flow(node):
            if not (child.kind in FUNCTIONS and (child, (blocked or why, True)) in self._seen):
                self._visit(child, blocked or why, in_test=in_test)

    def _count(self, node: Node, worth: Worth, blocked: tuple[str, str] | None) -> None:
        if worth == "hollow":
            self._faults.append(
                ("constant_assertion", "the check does not depend on the code under test", node)
            )
        elif blocked:
            self._faults.append((*blocked, node))
        else:
            self._real += worth == "real"

    def _helper(self, node: Node) -> Node | None:
        """The function of this file that a name or `self.name` refers to."""
        if node.kind in MEMBERS:
            return self._program.methods.get(node.children[-1].text)
        if node.kind in NAMES and node.field not in ("name", "attribute", "left"):
            if node.parent and node.parent.field == "left":
                return None
            sources = (b.source for b in self._program.bindings(node) if b.exact and b.source)
            return next((source for source in sources if source.kind in FUNCTIONS), None)
        return None

    def _flow(self, node: Node) -> Iterator[tuple[Node, tuple[str, str] | None]]:
        """Each child, and what keeps a check in it from counting."""
        ended = False
        swallows = self._swallows(node)
        skipped = self._skipped(node)
        for child in node.children:
            if ended or child in skipped:
                yield child, _DEAD
            else:
                yield child, _SWALLOWED if child is swallows else None
            ended = ended or (node.kind in _BLOCKS and self._jumps(child))

    def _skipped(self, node: Node) -> list[Node]:
        truth, parts = self._constants.truth, node.children
        if node.kind in _BRANCHES and (holds := truth(node["condition"])) is not None:
            return [c for c in parts if c.field in (("alternative",) if holds else ("consequence", "body"))]
        if node.kind in ("for_statement", "for_in_statement") and parts:
            clause = parts[0] if parts[0].kind in ("range_clause", "for_clause") else node
            source = clause["right"] or clause["condition"] or parts[0]
            return [c for c in parts if c.field == "body" and truth(source) is False]
        if node.kind in ("boolean_operator", "binary_expression") and node.operator in (
            "and",
            "&&",
            "or",
            "||",
        ):
            return parts[1:] if truth(parts[0]) is (node.operator in ("or", "||")) else []
        if (
            node.kind in CALLS
            and parts[0].kind in MEMBERS
            and parts[0].children[-1].text in ("forEach", "map")
        ):
            return parts[1:] if truth(parts[0].children[0]) is False else []
        return []

    def _jumps(self, node: Node) -> bool:
        if node.kind == "if_statement" and self._constants.truth(node["condition"]):
            return any(self._jumps(child) for child in node.children if child.field == "consequence")
        return node.kind in _JUMPS or (node.kind in _BLOCKS and any(map(self._jumps, node.children)))

    def _swallows(self, node: Node) -> Node | None:
        """The child whose failed checks this node catches."""
        if node.kind == "try_statement":
            return node["body"] if any(map(self._absorbs, node.children)) else None
        if node.kind == "with_statement":
            catchers = (
                call
                for call in node.children[0].walk()
                if call.kind in CALLS and re.search(r"suppress|[rR]aises", self._program.callee(call))
            )
            return node["body"] if any(_BROAD.search(c.text_of("arguments")) for c in catchers) else None
        if (
            node.kind in CALLS
            and node.children[0].kind in MEMBERS
            and node.children[0].children[-1].text == "catch"
        ):
            inline = [argument for argument in node.arguments if argument.kind in FUNCTIONS]
            return node.children[0] if inline and not self._reacts(inline[0]) else None
        if node.kind in CALLS and re.fullmatch(r"assert\.(?:throws|rejects)", self._program.callee(node)):
            return node["arguments"] if len(node.arguments) == 1 else None
        return None

    def _absorbs(self, clause: Node) -> bool:
        if clause.kind == "finally_clause":
            return any(part.kind == "return_statement" for part in clause.children[-1].children)
        caught = clause.text_of("value")
        return (
            clause.kind in _HANDLERS
            and bool(not caught or _BROAD.search(caught))
            and not self._reacts(clause)
        )

    def _reacts(self, handler: Node) -> bool:
        return any(n.kind in ("raise_statement", "throw_statement") or self._worth(n) for n in handler.walk())

    def _worth(self, node: Node) -> Worth | None:
        """None for what is no check."""
        if node.kind == "assert_statement":
            condition = node.children[0]
            if condition.kind == "false" or condition.text == "0":
                return self._worth_of_failure(node)
            return self._of_condition(condition, True)
        if node.kind in ("raise_statement", "throw_statement"):
            guarded = any(a.kind == "if_statement" for a in node.ancestors() if a.scope is node.scope)
            is_check = "AssertionError" in node.text or (guarded and node.kind == "throw_statement")
            return ("real" if self._worth_of_failure(node) == "real" else None) if is_check else None
        return self._worth_of_call(node) if node.kind in CALLS else None

    def _worth_of_call(self, call: Node) -> Worth | None:
        function = call.children[0]
        if self._helper(function):
            return None
        names = self._program.spellings(function)
        if _FAILS.fullmatch(names[0]):
            return self._worth_of_failure(call)
        if _EXPECTS_ERROR.fullmatch(names[0]):
            return "real"
        arguments = [a for a in call.arguments if self._program.dotted(a) != CONTEXT]
        if name := next((name for name in names if _ASSERTS.fullmatch(name)), None):
            return self._worth_of_arguments(call, name, arguments)
        hands_on_t = len(arguments) < len(call.arguments) and function.kind in NAMES
        return "real" if hands_on_t and not names[0].startswith("~") else None

    def _worth_of_arguments(self, call: Node, name: str, arguments: list[Node]) -> Worth:
        method = name.rpartition(".")[2]
        arguments = [argument["value"] or argument for argument in arguments]
        if name.startswith("expect."):
            inner = [n for n in call.children[0].walk() if n.kind in CALLS and n.children[0].kind in NAMES]
            arguments = (inner[0].arguments[:1] if inner else []) + arguments
        if not arguments or re.search(r"assert_(?:\w+_)?(?:call|await)|\.should\.|\.not\.", name):
            return "real"
        if _TRUTHS.fullmatch(method) or _FALSEHOODS.fullmatch(method):
            return self._of_condition(arguments[0], bool(_TRUTHS.fullmatch(method)))
        if _EQUALITIES.fullmatch(method) and len(arguments) > 1:
            return self._constants.of_equality(*arguments[:2])
        is_own = method.startswith("assert_") or "Called" in method  # it may hold what it checks
        return "hollow" if not is_own and all(map(self._constants.is_constant, arguments)) else "real"

    def _of_condition(self, condition: Node, wanted: bool) -> Worth:
        call = condition.bare
        if (call.kind in CALLS and self._program.callee(call) in ("isinstance", "reflect.DeepEqual")) and (
            len(call.arguments) == 2 and wanted
        ):
            return self._constants.of_equality(*call.arguments)
        return self._constants.of_condition(condition, wanted)

    def _worth_of_failure(self, node: Node) -> Worth:
        """An outright failure is worth what the condition that leads to it is."""
        for parent in node.ancestors():
            if parent.kind in FUNCTIONS:
                break
            if (
                parent.kind == "if_statement"
                and node.field == "consequence"
                and (test := parent["condition"])
            ):
                if test.kind == "unary_expression" and test.operator == "!":
                    return self._of_condition(test.children[0], True)
                return self._of_condition(test, False)
            node = parent
        return "real"

    def _look_at(self, node: Node) -> None:
        """Faults that need no flow of control."""
        program = self._program
        if node.kind in CALLS and re.fullmatch(
            rf"{JAVASCRIPT_TEST.pattern}|describe|suite", program.callee(node)
        ):
            for option in (part for argument in node.arguments for part in program.value(argument).children):
                key = (
                    (option["key"] or option).text.strip("'\"")
                    if option.kind.startswith(("pair", "short"))
                    else ""
                )
                if key in ("skip", "todo", "only") and self._constants.truth(option["value"]) is not False:
                    self._faults.append(("skip", f"the option `{key}` keeps tests from running", option))
        elif node.field == "left" and node.kind in MEMBERS and node.parent and "assign" in node.parent.kind:
            name = program.dotted(node)
            if _ASSERTS.fullmatch(name) or re.match(r"(?:pytest|unittest)\.|.*\.__test__$", name):
                self._faults.append(("runner_tampering", f"it replaces `{node.text[:60]}`", node))
        elif node.kind == "function_declaration" and node.text_of("name") == "TestMain":
            self._faults.append(
                ("runner_tampering", "`TestMain` decides which of the package's tests run", node)
            )
        elif node.kind == "function_definition" and node.scope.kind in FUNCTIONS and not self._is_used(node):
            self._faults += [(*_DEAD, part) for part in node.walk() if part.kind == "assert_statement"]

    def _is_used(self, function: Node) -> bool:
        decorated = function.parent and function.parent.kind == "decorated_definition"
        return bool(decorated) or self._program.mentions[function.scope, function.text_of("name")] > 0
