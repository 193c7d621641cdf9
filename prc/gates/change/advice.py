"""`advice`: changed lines that no test notices, and new tests that cannot fail. It always passes."""

from collections.abc import Iterator

from prc.gates.anti_gaming.assertions import faults
from prc.gates.change.behaviour import Behaviours
from prc.gates.change.reading import Reading, remark
from prc.gates.change.suites import Suites
from prc.languages.base.outline import Definition
from prc.model.change import Splice, rewrite, spliced
from prc.model.sandbox import SuiteKind
from prc.model.verdict import Remark, Verdict, remarked
from prc.testing.mutants import mutants
from prc.text import listing

_CANNOT_FAIL = ("constant_assertion", "dead_assertion", "swallowed_assertion")
_READABLE = 20  # characters that a mutant may add, since it is shown
_TESTS_AT_MOST = 30  # for one mutant; a line that more tests execute is not tried


def judge(reading: Reading, suites: Suites, behaviours: Behaviours) -> Verdict:
    """Mutants take one partial run, and only of code that was not shown to act as before."""
    remarks = list(_hollow_tests(reading))
    added = (definition for definition in reading.definitions.added if definition.kind == "function")
    open_ones = [*added, *(pair.new for pair in behaviours.unproved if pair.new.kind == "function")]
    for kind in suites.kinds:
        own = [definition for definition in open_ones if kind in suites.kinds_for(definition.path)]
        if suites.after(kind).complete:
            remarks += _unnoticed(reading, suites, kind, own)
    return remarked(remarks, "advice never stands against a change")


def _hollow_tests(reading: Reading) -> Iterator[Remark]:
    tests = [block for block in reading.edited.added if block.kind == "test"]
    for path in dict.fromkeys(block.path for block in tests):
        found = [fault for fault in faults(reading.edited.programs[1][path]) if fault.code in _CANNOT_FAIL]
        for block in (block for block in tests if block.path == path):
            inside = (fault for fault in found if block.node in fault.node.ancestors())
            if fault := next(inside, None):
                words = f"a check of the new `{block.name}` cannot fail"
                yield remark("advice", fault.code, words, path, fault.node.line)
            elif (
                not any(node.role == "call" and node is not block.node for node in block.node.walk())
                and not block.checks
            ):
                yield remark(
                    "advice", "hollow_test", f"the new `{block.name}` checks nothing", path, block.node.line
                )


def _unnoticed(
    reading: Reading, suites: Suites, kind: SuiteKind, functions: list[Definition]
) -> Iterator[Remark]:
    run, candidate = suites.after(kind), reading.case.candidate
    tried: list[tuple[Definition, Splice, list[str]]] = []
    for function in functions:
        path, lines = function.path, suites.executed(kind, function)
        source = candidate.read(path)
        if missed := [line for line, ran in lines.items() if not ran]:
            yield remark(
                "advice",
                "not_executed",
                f"no test executes {_lines(missed)} of `{function.title}`",
                path,
                missed[0],
            )
        splices = (one.splice for one in mutants(path, source, lines.keys() - missed)) if lines else ()
        if splice := next((s for s in splices if len(s.text) <= s.end - s.start + _READABLE), None):
            tests = run.reaching(path, [source.count(b"\n", 0, splice.start) + 1])
            tried += [(function, splice, tests)] if 0 < len(tests) <= _TESTS_AT_MOST else []
    if tried:
        paths = {function.path for function, _, _ in tried}
        files = (
            rewrite(candidate, p, spliced(candidate.read(p), [s for f, s, _ in tried if f.path == p]))
            for p in paths
        )
        failed = set(
            suites.failing_with(kind, sorted({test for *_, tests in tried for test in tests}), list(files))
        )
        for function, splice, tests in tried:
            if failed.isdisjoint(tests):
                source = candidate.read(function.path)
                line = source.count(b"\n", 0, splice.start) + 1
                wrong = spliced(source, [splice]).split(b"\n")[line - 1].strip().decode(errors="replace")
                words = f"the tests also pass if this line of `{function.title}` is `{wrong[:80]}`"
                yield remark("advice", "not_noticed", words, function.path, line)


def _lines(numbers: list[int]) -> str:
    return f"line{'s' * (len(numbers) > 1)} {listing(map(str, numbers))}"
