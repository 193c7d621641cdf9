"""`target_gone` and `no_regression` for scanners: the findings are gone from scanned files, and none is new."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from attrs import evolve

from prc.detect.cache import Reports, ScanCache, findings_in
from prc.detect.pairing import Pairing, pair_up
from prc.errors import UnavailableError
from prc.gates import assertions
from prc.model.change import Change
from prc.model.contract import Case, Check, Gate, splices_of
from prc.model.finding import Finding, Location, ScanReport, is_allowed
from prc.model.tree import Tree
from prc.model.verdict import Verdict, about, combined, failed, inconclusive
from prc.paths import is_test
from prc.text import listing, plural


class _Rescan(NamedTuple):
    """What the scanners say of a candidate, against its base."""

    before: Reports
    after: Reports
    pairing: Pairing


class Rescans:
    """The scanners' second look at a case, which both gates share."""

    def __init__(self, scans: ScanCache, on_disk: Callable[[Tree, Change], Tree]) -> None:
        self._scans, self._on_disk = scans, on_disk
        self._last: tuple[object, _Rescan] | None = None
        self._scannable: set[str] = set()  # the digests of the bases on which the scanners still work

    @property
    def gates(self) -> list[Gate]:
        """`target_gone` and `no_regression`. Their prechecks scan the changed files only."""
        return [
            Check("target_gone", partial(self._gone, self._whole), partial(self._gone, self._changed_files)),
            Check(
                "no_regression",
                self._nothing_new,
                lambda case: _no_regression(case, self._changed_files(case)),
            ),
        ]

    def _gone(self, look: Callable[[Case], _Rescan], case: Case) -> Verdict:
        try:
            verdict = _target_gone(case, look(case))
        except UnavailableError as error:
            if case.base.inventory.digest not in self._scannable:  # this raises if no fix is to blame
                self._scans.scan_again(self._on_disk(case.base, Change(())))
                self._scannable.add(case.base.inventory.digest)
            verdict = failed("scanner_failed", f"stops a scanner from working: {error}")
        return verdict if verdict.outcome == "inconclusive" else evolve(verdict, assessment=verdict.outcome)

    def _nothing_new(self, case: Case) -> Verdict:
        verdict = assertions.no_regression(self._scans, case)
        return _no_regression(case, self._whole(case)) if verdict.outcome == "pass" else verdict

    def _whole(self, case: Case) -> _Rescan:
        return self._paired(case, self._scans.reports(case.base), self._scans.reports(case.candidate))

    def _changed_files(self, case: Case) -> _Rescan:
        paths = set(case.change.paths)
        after = self._scans.probe(case.candidate, paths, partial(self._on_disk, case.base, case.change))
        before = {
            name: ScanReport(
                findings=tuple(f for f in r.findings if f.path in paths), scanned=r.scanned & paths
            )
            for name, r in self._scans.reports(case.base).items()
        }
        return self._paired(case, before, after)

    def _paired(self, case: Case, before: Reports, after: Reports) -> _Rescan:
        key = case.contract.task_id, case.change, case.candidate.inventory.digest
        if self._last is None or self._last[0] != key:
            trees, targets = (case.base, case.candidate), {target.id for target in case.targets}
            pairing = pair_up(findings_in(before), after, trees, splices_of(case.parts), targets)
            self._last = key, _Rescan(before, after, pairing)
        return self._last[1]


def _target_gone(case: Case, rescan: _Rescan) -> Verdict:
    gone = {finding.id for finding in rescan.pairing.gone}
    staying = (target for target in case.targets if target.id not in gone)
    problems = [about(_why_not_gone(f, rescan.after, rescan.pairing, case), [f]) for f in staying]
    controls = [finding.rule for finding in rescan.pairing.gone if finding.is_compliance]
    proved = [f"no scanner can look for {listing(controls)}, which `compliance` judges"] if controls else []
    if (count := len(gone) - len(controls)) or not controls:
        proved.insert(0, f"a rescan of the changed files no longer has {plural(count, 'finding')}")
    return combined(problems, "; ".join(proved))


def _no_regression(case: Case, rescan: _Rescan) -> Verdict:
    allowed = case.contract.allowed_new_rules or ()
    added = {edit.path for edit in case.change.edits if edit.old_sha256 is None}
    problems = [
        _introduces(finding)
        for finding in rescan.pairing.new
        if not (finding.inapplicable or is_allowed(finding, allowed))
        and not (finding.path in added and is_test(finding.path or ""))
    ]
    problems += _no_longer_scanned(rescan, case.change.deleted)
    return combined(problems, f"nothing is new to {listing(rescan.after)} or to the profile")


def _no_longer_scanned(rescan: _Rescan, deleted: Iterable[str]) -> Iterator[Verdict]:
    for name, before in rescan.before.items():
        after = rescan.after[name]
        for path in sorted(before.scanned.difference(after.scanned, deleted)):
            if path in after.unreadable:
                why = f"leaves {name} unable to scan {path}: {after.unreadable[path]}"
                yield failed("not_scanned", why, Location(path))
            elif after.scanned:  # else it is a report with no way to rescan, which `target_gone` tells
                yield failed("not_scanned", f"takes {path} out of what {name} scans", Location(path))


def _introduces(finding: Finding) -> Verdict:
    verdict = failed("new_finding", f"introduces {finding.rule}: {finding.summary}", *finding.locations)
    return evolve(verdict, rule=finding.rule)


def _why_not_gone(target: Finding, reports: Reports, pairing: Pairing, case: Case) -> Verdict:
    path, report = target.path or "", reports[target.scanner]
    if target.id in pairing.kept:
        why = "is still reported after its fix"
        if not any(finding.id == target.id for part in case.parts for finding in part.findings):
            why += ", which the project's formatter or another rule's fix undoes"
        return failed("target_remains", why, *pairing.kept[target.id].locations)
    if path not in case.change.paths:
        return failed("target_remains", f"is still there, as {path} did not change", Location(path))
    if path in report.unreadable:
        why = (
            f"cannot be shown to be gone, as {target.scanner} did not scan {path}: {report.unreadable[path]}"
        )
        return inconclusive("not_rescanned", why, Location(path))
    why = f"cannot be shown to be gone, as nothing scanned {path} again. A report needs --rescan-command"
    return inconclusive("not_rescanned", why, Location(path))
