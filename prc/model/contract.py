"""What a change is held to, and the seam for those who judge it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, Protocol

from attrs import field, frozen

from prc.model.change import Change, Splice, content_of, delete, rewrite, spliced
from prc.model.deadline import Deadline
from prc.model.evidence import Evidence
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.model.verdict import Verdict

# How far the author's word goes. `proposed` is a model's or a stranger's: not at all.
Trust = Literal["safe", "unsafe", "proposed"]
FORMATTER = "format"  # the rule that a formatter's edits have
Goal = Literal["clear_findings", "keep_behaviour"]


@frozen(kw_only=True)
class Contract:
    """The terms of one attempt, fixed before its candidate exists."""

    schema_version: Literal["prc.fix-contract/v0.3", "prc.fix-contract/v0.4"] = "prc.fix-contract/v0.4"
    task_id: str = ""
    baseline_run_id: str
    baseline_inventory_digest: str
    finding_id: str | None = None  # None for a change that no finding asked for
    finding_fingerprint: str | None = None
    finding_ids: tuple[str, ...]  # all that it must clear; the first is `finding_id`
    proposal_finding_id: str | None = None
    configuration_digest: str | None = None
    project_id: str | None = None
    assertion_id: str | None = None  # None for scanner findings
    control_ids: tuple[str, ...] = ()
    goal: str
    goals: tuple[Goal, ...] | None = None  # what the gates must show; None in v0.3
    fixer_id: str
    remediation_class: Literal["R1", "R2"]
    provider: str | None = None
    proposal_task_id: str | None = None
    proposal_sha256: str | None = None
    allowed_paths: tuple[str, ...]
    protected_paths: tuple[str, ...]
    unjudged_paths: tuple[str, ...] | None = None  # the links and submodules that a checked change also has
    suffixes: Mapping[str, str] | None = None  # for the final-newline fix: path -> what is appended
    allowed_new_rules: tuple[str, ...] | None = None
    network: Literal["deny"] = "deny"
    max_changed_lines: int
    max_files: int
    attempt: int
    max_attempts: int
    acceptance: tuple[str, ...]  # the gates that must all pass, in order


@frozen(kw_only=True)
class Part:
    """A part of a change that can be shown, committed or left out by itself."""

    findings: tuple[Finding, ...]  # those that it clears; none if it only tidies up after other parts
    rule: str
    other_rules: tuple[str, ...] = ()  # those whose edits are in it too
    authors: tuple[str, ...]
    trust: Trust
    splices: Mapping[str, tuple[Splice, ...]] = field(repr=False)  # on the base's files; a new file is empty
    deleted: tuple[str, ...] = ()  # the files that go; their splices remove all their bytes
    follows: bool = False  # it was written on top of other parts, and may not work without them


@frozen(kw_only=True)
class Case:
    """What a gate is shown. Before a folder exists, `candidate` is the change laid over the base."""

    contract: Contract
    change: Change
    parts: tuple[Part, ...]
    base: Tree
    candidate: Tree
    deadline: Deadline
    targets: tuple[Finding, ...] = ()  # the contract's findings, as they stand in the base
    evidence: Mapping[int, tuple[Evidence, ...]] = field(factory=dict)  # from earlier gates, by index of part

    def keeps_behaviour(self, part: Part) -> bool:
        """Whether a part is to leave behaviour as it is. One that only fixes weaknesses is not."""
        only_weaknesses = part.findings and not any(finding.keeps_behaviour for finding in part.findings)
        return "keep_behaviour" in (self.contract.goals or ()) and not only_weaknesses

    def versions(self, path: str) -> tuple[bytes, bytes]:
        """A file's bytes in the base and in the candidate. An absent file is empty."""
        return content_of(self.base, path), content_of(self.candidate, path)


class Gate(Protocol):
    """A judge. Gates can be added to a run, and none can be taken away.

    A gate may also have two methods that only the untrusted search calls, which can leave a fix out but never
    accept one. `precheck(case)` is a cheap verdict on a change that is not on the disk. `recheck(case, verdict)`
    is what another tree on the disk shows of a failure, or None. With `precheck_last`, its precheck is slow: it
    comes after the others, and only once the gate has objected to a candidate.
    """

    @property
    def name(self) -> str:
        """Its name in contracts and records."""

    def judge(self, case: Case) -> Verdict:
        """Judge the candidate from what is read in it."""


class Check(NamedTuple):
    """A gate made of a name and a function."""

    name: str
    judge: Callable[[Case], Verdict]
    precheck: Callable[[Case], Verdict] | None = None


class Placed(NamedTuple):
    """A splice of a part, and where its text lies in the changed file."""

    part: Part
    splice: Splice
    start: int
    end: int


def placements(parts: Iterable[Part]) -> dict[str, list[Placed]]:
    """For each file, the splices of all the parts in order."""
    by_path: dict[str, list[tuple[Splice, Part]]] = {}
    for part in parts:
        for path, splices in part.splices.items():
            by_path.setdefault(path, []).extend((splice, part) for splice in splices)
    placed: dict[str, list[Placed]] = {path: [] for path in by_path}
    for path, pairs in by_path.items():
        shift = 0
        for splice, part in sorted(pairs, key=lambda pair: (pair[0].start, pair[0].end)):
            start = splice.start + shift
            placed[path].append(Placed(part, splice, start, start + len(splice.text)))
            shift += len(splice.text) - (splice.end - splice.start)
    return placed


def splices_of(parts: Iterable[Part]) -> dict[str, list[Splice]]:
    """For each file, the splices of all the parts in order."""
    return {path: [item.splice for item in placed] for path, placed in placements(parts).items()}


def change_of(base: Tree, parts: Iterable[Part]) -> Change:
    """The change that disjoint parts add up to."""
    parts = list(parts)
    deleted = {path for part in parts for path in part.deleted}
    return Change(
        delete(base, path)
        if path in deleted
        else rewrite(base, path, spliced(content_of(base, path), splices))
        for path, splices in splices_of(parts).items()
    )
