"""The one attempt: a contract and a change go in, and a judged candidate comes out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import evolve, frozen

from prc import scratch
from prc.errors import BaselineError, UnavailableError
from prc.model.change import Change
from prc.model.contract import Case, Gate
from prc.model.tree import Tree
from prc.model.verdict import UNAVAILABLE, Verdict, failed, inconclusive
from prc.records.clock import now
from prc.records.folder import taken
from prc.tree.readers import Readers
from prc.tree.snapshot import take_copy


class Gates(NamedTuple):
    """The gates of one contract, by phase."""

    on_change: Sequence[Gate]  # before any folder exists
    on_copy: Sequence[Gate]  # that the copy is what was asked for; no fix is to blame if it is not
    on_candidate: Sequence[Gate]
    last: Sequence[Gate]  # always run, and no fix is to blame for their objections either
    head_start: Callable[[Case], object] | None = None  # begins slow work, so that it overlaps earlier gates
    tells_all: bool = False  # whether the gates on the candidate go on after a failure

    @property
    def all(self) -> list[Gate]:
        """In order."""
        return [*self.on_change, *self.on_copy, *self.on_candidate, *self.last]


@frozen
class Trial:
    """A change, as far through its gates as it got."""

    case: Case
    verdicts: tuple[Verdict, ...]
    built: bool  # whether `case.candidate` is a folder
    started_at: str

    @property
    def accepted(self) -> bool:
        """Whether every gate that the contract names has passed."""
        passes = tuple(verdict.gate for verdict in self.verdicts if verdict.outcome == "pass")
        return self.built and bool(passes) and passes == self.case.contract.acceptance

    @property
    def objections(self) -> list[Verdict]:
        """A changed original, which explains any other failure; then failures; then doubts."""
        against = (verdict for verdict in self.verdicts if verdict.outcome != "pass")
        return sorted(
            against, key=lambda verdict: (verdict.code != "source_changed", verdict.outcome != "fail")
        )


def attempt(
    case: Case,
    gates: Gates,
    destination: Callable[[], Path],
    copy: Callable[[Tree, Change, Path], None],
    readers: Readers,
    progress: Callable[[str], None],
) -> Trial:
    """Judge the change, write it into a fresh copy, and judge what is read back from that."""
    started = now()
    verdicts = _judge(gates.on_change, case, progress)
    if any(verdict.outcome != "pass" for verdict in verdicts):
        return Trial(case, tuple(verdicts), False, started)
    folder = destination()
    try:
        progress("copying")
        copy(case.base, case.change, folder)
        progress("hashing the copy")
        case = evolve(case, candidate=take_copy(folder, case.base.inventory, readers))
        verdicts += _judge(gates.on_copy, case, progress)
        if all(verdict.outcome == "pass" for verdict in verdicts):
            if gates.head_start:
                gates.head_start(case)
            verdicts += _judge(gates.on_candidate, case, progress, gates.tells_all)
        verdicts += [verdict for gate in gates.last for verdict in _judge([gate], case, progress)]
    except BaseException as error:
        case.deadline.cancel()
        if isinstance(error.__cause__, FileExistsError) and error.__cause__.filename == str(folder):
            raise taken(folder) from None
        scratch.remove(folder)  # half a candidate could be taken for a whole one
        raise
    return Trial(case, tuple(verdicts), True, started)


def _judge(
    gates: Sequence[Gate], case: Case, progress: Callable[[str], None], tells_all: bool = False
) -> list[Verdict]:
    """The verdicts up to the first failure. After a doubt it goes on, since a failure says more."""
    verdicts = []
    for gate in gates:
        progress(gate.name.replace("_", " "))
        verdict = verdict_of(gate.name, gate.judge, case)
        verdicts.append(verdict)
        is_final = verdict.outcome == "fail" or verdict.code == "no_tests"
        if verdict.code in (UNAVAILABLE, "deadline") or (is_final and not tells_all):
            break
        if verdict.evidence:
            added = {part: (*case.evidence.get(part, ()), *more) for part, more in verdict.evidence.items()}
            case = evolve(case, evidence={**case.evidence, **added})
    return verdicts


def verdict_of(name: str, judge: Callable[[Case], Verdict], case: Case) -> Verdict:
    """One gate's verdict, under its name. Where the machine fails, the gate has not passed."""
    try:
        verdict = judge(case)
    except UnavailableError as error:
        if case.deadline.expired:
            verdict = failed(
                "deadline", f"was not judged before the deadline of {case.deadline.seconds:g} seconds"
            )
        elif isinstance(error, BaselineError):
            raise
        else:
            verdict = inconclusive(UNAVAILABLE, f"could not be judged: {error}")
    case.deadline.raise_if_interrupted()  # work that was cut short has judged nothing
    if not isinstance(verdict, Verdict):
        raise TypeError(f"the gate {name} returned {verdict!r}, which is no Verdict")
    return evolve(verdict, gate=name)
