"""The seam through which a language compares the behaviour of old and new code."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from attrs import Factory, frozen

from prc.model.change import Splice
from prc.model.deadline import Deadline
from prc.model.evidence import Comparison
from prc.model.sandbox import Job, Sandbox
from prc.model.suite import SuiteRun
from prc.model.tree import Tree

Splices = Mapping[str, Sequence[Splice]]  # one fix: by path, on the base's files


class RunTests(Protocol):
    """Runs at least the tests in `only`, or all, in a job that `instrument` has added a probe to."""

    def __call__(self, tree: Tree, only: Sequence[str], instrument: Callable[[Job], Job]) -> SuiteRun: ...


@frozen(kw_only=True)
class ComparisonRequest:
    """Disjoint fixes to files of one language, each to be compared with the base."""

    base: Tree
    fixes: Sequence[Splices]
    sandbox: Sandbox
    deadline: Deadline
    run_tests: RunTests | None  # None if the project has no tests in this language
    baseline: Callable[[], SuiteRun | None]  # waits for the base's full run, which has coverage by test
    recorded_only: bool = False  # for fixes that change behaviour on purpose: only the tests' own inputs
    calls_only: bool = False  # a fix that changes a function may add what that needs, which is no difference
    memory: dict[object, Any] = Factory(
        dict
    )  # what a language keeps from one request on this base to the next


Compare = Callable[[ComparisonRequest], Sequence[Comparison]]  # one for each fix, in order
