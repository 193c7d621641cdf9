"""Whether two versions of a scope do the same: part by part, and where parts differ, path by path."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Literal

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.operations.kinds import Inference, direct_calls
from prc.languages.javascript.behaviour.operations.scopes import LexicalScope
from prc.languages.javascript.behaviour.operations.statements import StatementLowering
from prc.languages.javascript.behaviour.operations.symbolic import Leave, Path, SymbolicRun
from prc.languages.javascript.behaviour.operations.terms import UNDEFINED, FunctionTerm, Name, Term
from prc.syntax import text_of

# What is wanted of a term: its value, its truth, or nothing; or a statement is the last of a function or a loop.
ValueUse = Literal["value", "truth", "effect", "function end", "loop end"]

_MAX_STEPS = 3000  # on all paths through one part
_MAX_WASTED = 1200  # steps on parts that differ, each time with more of the code around them
_ENDS: dict[ValueUse, Term] = {"function end": ("return", UNDEFINED), "loop end": ("jump", "continue", 0)}
_ONLY_CALLS = re.compile(  # the standard functions that do nothing with a callback but call it
    r"(?s).*\.(?:map|flatMap|filter|forEach|find|findIndex|findLast|some|every|reduce|reduceRight|sort|replace"
    r"|replaceAll|then|catch|finally|nextTick)|setTimeout|setInterval|setImmediate|queueMicrotask|Promise|Array.from"
)
_CONSTRUCTS_ANYTHING = (
    r"\bnew\s*(?:\(|\b(?!this\.constructor)[\w$.]+\[|\s[a-z_$][\w$]*\s*\()|Reflect\.construct"
)
_CONSTRUCTS_A_PARAMETER = r"[(,]\s*([\w$]+)\s*[,)][^\0]{0,600}?(?:\b(?:new|extends)\s+\1\b|\b\1\.prototype)"


class Prover:
    """One attempt to show that two versions do the same."""

    def __init__(self, trusting: bool, mentions: Callable[[str], bool]) -> None:
        """`mentions` says whether the file, or one next to it by an import, matches a regular expression."""
        self.paths = self._wasted = 0
        self.inference = Inference(trusting)
        self._mentions = mentions
        self._scopes: list[tuple[LexicalScope, LexicalScope]] = []
        self._known: dict[tuple[object, ...], bool] = {}

    def same_scopes(self, old: LexicalScope, new: LexicalScope, old_body: Term | None = None) -> bool:
        """Whether two bodies do the same, given the same arguments."""
        self._scopes.append((old, new))
        before, after = StatementLowering(old), StatementLowering(new)
        same = self._same_parameters(before.parameters(), after.parameters()) and self._same(
            old_body or before.body(), after.body(), "function end"
        )
        self._scopes.pop()
        return same

    def _same_parameters(self, old: Term, new: Term) -> bool:
        dropped, scope = old[len(new) :], self._scopes[-1][0]
        unused = all(p[0] == "set" and p[2] == ("given",) and not p[1].variable.uses for p in dropped)
        if dropped and unused and not scope.aliases_arguments and self._only_called(scope):
            old = old[: len(new)]
        return len(old) == len(new) and all(map(self._same_binding, old[1:], new[1:]))

    def _same_binding(self, old: Term, new: Term) -> bool:
        """A default value also shortens the function's `length`."""
        return (("given",) in old) == (("given",) in new) and self._same(old, new, "effect")

    def _same(self, old: object, new: object, use: ValueUse = "value") -> bool:
        if old == new:
            return True
        if isinstance(old, FunctionTerm) and isinstance(new, FunctionTerm):
            return self._same_functions(old, new)
        if not (isinstance(old, tuple) and isinstance(new, tuple) and old and new):
            return False
        key = (old, new, use, self._scopes[-1][0].node.id)
        if key not in self._known:
            self._known[key] = False  # a term that is run as a whole is not its own proof
            noted = len(self.inference.assumed)
            self._known[key] = self._same_parts(old, new, use) or self._same_paths(old, new, use)
            if not self._known[key]:
                del self.inference.assumed[noted:]
        return self._known[key]

    def _same_parts(self, old: Term, new: Term, use: ValueUse) -> bool:
        if old[0] != new[0]:
            return False
        if len(old) == len(new) and all(
            self._same(a, b, _use_of(old, at, use)) for at, (a, b) in enumerate(zip(old, new, strict=True))
        ):
            return True
        if old[0] != "block":
            return False
        runs = [run[1:] for run in SequenceMatcher(None, old, new, False).get_opcodes() if run[0] != "equal"]
        (start, *_), (_, last, _, _) = runs[0], runs[-1]
        spans = [(start, len(old) - kept, start, len(new) - kept) for kept in range(len(old) - last, -1, -1)]
        return any(
            all(self._same_runs(old, new, run, use) for run in attempt)
            for attempt in (runs, *([span] for span in (*spans[:2], spans[-1])))
        )

    def _same_runs(self, old: Term, new: Term, run: tuple[int, int, int, int], use: ValueUse) -> bool:
        """Whether two runs of statements in two blocks do the same."""
        before, after = ("block", *old[run[0] : run[1]]), ("block", *new[run[2] : run[3]])
        at_end = (run[1], run[3]) == (len(old), len(new))
        return self._same(before, after, use if at_end else "effect")

    def _same_paths(self, old: Term, new: Term, use: ValueUse) -> bool:
        if not (SymbolicRun.knows(old) or SymbolicRun.knows(new)) or "spread" in (old[0], new[0]):
            return False
        pending: list[list[bool]] = [[]]
        steps = 0
        while pending and steps < _MAX_STEPS and self._wasted < _MAX_WASTED:
            start = pending.pop()
            path = Path(start)
            runs = [
                self._run(t, scope, path, use) for t, scope in zip((old, new), self._scopes[-1], strict=True)
            ]
            steps += path.steps
            before, after = (map(run.settled, run.log) for run in runs)
            if len(runs[0].log) != len(runs[1].log) or not all(map(self._same_entries, before, after)):
                break
            self.paths += 1
            pending += [[*path.choices[:at], False] for at in range(len(start), len(path.choices))]
            if not pending:
                return True
        self._wasted += steps
        return False

    def _same_entries(self, old: object, new: object) -> bool:
        match old, new:
            case ("opaque", before), ("opaque", after):
                return self._same(before, after)
        return old == new

    def _run(self, term: Term, scope: LexicalScope, path: Path, use: ValueUse) -> SymbolicRun:
        run = SymbolicRun(path, scope, self._is_shared, self.inference)
        try:
            value = run.value(term)
            ending = _ENDS.get(use) or (
                "end",
                run.truth(value) if use == "truth" else use == "value" and value,
            )
        except Leave as leave:
            ending = leave.args
        run.flush(everything=ending[0] not in ("return", "throw"))
        run.log.append(ending)
        return run

    def _is_shared(self, name: Name) -> bool:
        """Whether both versions have the variable. One that a single version has is only a name for a value."""
        variable = name.variable
        for pair in self._scopes:
            if variable.scope in pair and not variable.exported:
                other = pair[variable.scope is pair[0]]
                return any(v.key == variable.key for same in other.variables.values() for v in same)
        return True

    def _same_functions(self, old: FunctionTerm, new: FunctionTerm) -> bool:
        if any(nodes.has(old.node, mark) != nodes.has(new.node, mark) for mark in ("async", "*")):
            return False
        before, after = (
            LexicalScope(f.node, f.around, f.around.file, bound=True) if f.bound else f.around.inner(f.node)
            for f in (old, new)
        )
        renamed, rebuilt = old.name != new.name, _as_constructor(old) != _as_constructor(new)
        if (renamed or rebuilt) and not self._only_called(before):
            if not self.inference.trusting or (renamed and not self._name_is_unread(before)):
                return False
            if rebuilt and not self._is_never_constructed(old):
                return False
            self.inference.assumed += ["nothing reads the function's `name`"] * renamed
            self.inference.assumed += ["nothing uses the function as a constructor"] * rebuilt
        return self.same_scopes(before, after)

    def _only_called(self, function: LexicalScope) -> bool:
        """Whether nothing can look at the function itself."""
        around = nodes.holder(function.node)
        if text_of(around.child_by_field_name("property")) == "bind":
            around = nodes.holder(nodes.holder(around))
        if around.type == "arguments" and around.parent and self.inference.trusting:
            callee = text_of(around.parent.named_children[0])
            if _ONLY_CALLS.fullmatch(callee):
                self.inference.assumed.append(f"`{callee.rpartition('.')[2]}` only calls its callback")
                return True
        return around.type == "call_expression" or direct_calls(function) is not None

    def _name_is_unread(self, function: LexicalScope) -> bool:
        passed = nodes.holder(function.node).type in ("arguments", "member_expression")
        return passed and not self._mentions(r"""\.name\b|["']name["']|\{[^{}]*\bname\b[^{}]*\}\s*[=)]""")

    def _is_never_constructed(self, function: FunctionTerm) -> bool:
        name = re.escape(function.name.removeprefix("bound "))
        by_name = rf"\b(?:new|extends|instanceof)\s+[\w$.]*\b{name}\b|\b{name}\.prototype"
        uses = (_CONSTRUCTS_ANYTHING, _CONSTRUCTS_A_PARAMETER, *([by_name] if name else []))
        return not (re.match("[A-Z][a-z]", name) or any(map(self._mentions, uses)))


def _as_constructor(function: FunctionTerm) -> tuple[bool, bool]:
    """Whether `new` takes it, and whether it has a `prototype`, which a bound function has not."""
    node = function.node
    constructs = node.type in ("function_expression", "function_declaration") and not nodes.has(node, "async")
    return constructs, (constructs or nodes.has(node, "*")) and not function.bound


def _use_of(term: Term, at: int, use: ValueUse) -> ValueUse:
    """What is wanted of one part of a term."""
    kind, last = term[0], at == len(term) - 1
    if (kind, at) in (("if", 1), ("choice", 1), ("not", 1), ("loop", 2)):
        return "truth"
    if kind in ("loop", "each") and last:
        return "loop end"
    if kind in ("if", "choice") or (kind in ("block", "sequence") and last):
        return use
    if kind in ("&&", "||") and use in ("truth", "effect"):
        return use if last else "truth"
    if kind == "try" and use in _ENDS and not last:
        return use
    return "effect" if kind in ("block", "do", "sequence") or (kind, at) == ("loop", 3) else "value"
