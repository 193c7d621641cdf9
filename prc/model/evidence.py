"""What is known of a fix, apart from the fact that nothing objects to it."""

from typing import Literal

from attrs import field, frozen

EvidenceKind = Literal[
    "exact",
    "same_operations",
    "same_at_import",
    "same_assertions",
    "compared",
    "noticed",
    "regression_test",
    "mutants",
    "executed",
]


@frozen
class Evidence:
    """One reason to believe that a fix is right. It holds counts and prc's own words, never a recorded value."""

    kind: EvidenceKind
    count: int | None = None  # of the paths, modules, inputs or mutants that were tried
    assumes: tuple[str, ...] = ()  # such as "`value` is a dict, as its annotation says"


@frozen
class Counterexample:
    """An input on which the old and the new code differ, shrunk, and confirmed by a fresh run of both."""

    summary: str  # `best([]) raised IndexError, and now raises ValueError`
    test_name: str  # the file name of `test`
    test: bytes = field(repr=False)  # passes on the old code, and fails on the new


@frozen
class Comparison:
    """What comparing one fix with the code before it showed. At most one field is set."""

    evidence: tuple[Evidence, ...] = ()  # which together cover every changed statement
    difference: Counterexample | None = None
    unknown: str | None = None  # why there is neither, as the end of "its behaviour was not compared: "
    suspect: bool = False  # with `unknown`: nothing else may vouch for the fix
    agreed: bool = False  # with `unknown`: inputs ran the change on both sides, and no result differed
    differed: bool = False  # with `suspect`: the sides were seen to differ, though no example can show it
