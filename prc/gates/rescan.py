"""Gates 7 and 8 for scanners: the findings are gone from files that were really scanned, and none is new."""

import fnmatch
from collections.abc import Callable, Iterable, Iterator

from attrs import evolve

from prc.detect.cache import Reports, ScanCache, findings_in
from prc.detect.pairing import Pairing, pair_up
from prc.errors import UnavailableError
from prc.gates import assertions
from prc.model.change import Change
from prc.model.contract import Case, splices_of
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.model.verdict import Verdict, about, combined, failed, inconclusive
from prc.paths import is_test
from prc.text import listing, plural


class Rescan:
    """The scanners' second look at a case. A search looks at the changed files only."""

    def __init__(self, scans: ScanCache, on_disk: Callable[[Change], Tree]) -> None:
        self._scans, self._on_disk = scans, on_disk
        self._last: tuple[Case, Reports, Pairing] | None = None

    def target_gone(self, case: Case) -> Verdict:
        """Gate 7."""
        try:
            reports, pairing = self._look(case)
        except UnavailableError as error:
            return failed("scanner_failed", f"stops a scanner from working: {error}")
        gone, problems = {finding.id for finding in pairing.gone}, []
        for target in case.targets:
            if target.id not in gone:
                problems.append(about(_why_not_gone(target, reports, pairing, case), [target]))
        return combined(
            problems, f"a rescan of the changed files no longer has {plural(len(gone), 'finding')}"
        )

    def no_regression(self, case: Case) -> Verdict:
        """Gate 8, which includes the catalog's."""
        if not case.searching and (verdict := assertions.no_regression(self._scans, case)).outcome != "pass":
            return verdict
        reports, pairing = self._look(case)
        allowed = case.contract.allowed_new_rules or ()
        added = {edit.path for edit in case.change.edits if edit.old_sha256 is None}
        problems = [
            _introduces(finding)
            for finding in pairing.new
            if not (finding.inapplicable or is_allowed(finding, allowed))
            and not (finding.path in added and is_test(finding.path or ""))
        ]
        problems += self._blind_spots(case, reports)
        return combined(problems, f"nothing is new to {listing(reports)} or to the profile")

    def _blind_spots(self, case: Case, reports: Reports) -> Iterator[Verdict]:
        for name, before in self._scans.reports(case.base).items():
            after = reports[name]
            lost = before.scanned - after.scanned
            for path in sorted(lost.intersection(case.change.paths) if case.searching else lost):
                if path in after.unreadable:
                    why = f"leaves {name} unable to scan {path}: {after.unreadable[path]}"
                    yield failed("not_scanned", why, Location(path))
                elif after.scanned:  # else it is a report with no way to rescan, which gate 7 tells
                    yield failed("not_scanned", f"takes {path} out of what {name} scans", Location(path))

    def _look(self, case: Case) -> tuple[Reports, Pairing]:
        if self._last is None or self._last[0] is not case:
            before = findings_in(self._scans.reports(case.base))
            if case.searching:
                paths = set(case.change.paths)
                before = tuple(finding for finding in before if finding.path in paths)
                reports = self._scans.probe(case.candidate, paths, lambda: self._on_disk(case.change))
            else:
                reports = self._scans.reports(case.candidate)
            splices = splices_of(case.parts)
            targets = {target.id for target in case.targets}
            self._last = (
                case,
                reports,
                pair_up(before, reports, (case.base, case.candidate), splices, targets),
            )
        return self._last[1:]


def is_allowed(finding: Finding, rules: Iterable[str]) -> bool:
    """Whether the finding's rule is one of these, which may have wildcards, in any letter case."""
    return any(fnmatch.fnmatchcase(finding.rule.lower(), rule.lower()) for rule in rules)


def _introduces(finding: Finding) -> Verdict:
    verdict = failed("new_finding", f"introduces {finding.rule}: {finding.summary}", *finding.locations)
    return evolve(verdict, rule=finding.rule)


def _why_not_gone(target: Finding, reports: Reports, pairing: Pairing, case: Case) -> Verdict:
    path, report = target.path or "", reports[target.scanner]
    if target.id in pairing.kept:
        return failed("target_remains", "is still reported after its fix", *pairing.kept[target.id].locations)
    if path not in case.change.paths:
        return failed("target_remains", f"is still there, as {path} did not change", Location(path))
    if path in report.unreadable:
        why = (
            f"cannot be shown to be gone, as {target.scanner} did not scan {path}: {report.unreadable[path]}"
        )
        return inconclusive("not_rescanned", why, Location(path))
    why = f"cannot be shown to be gone, as nothing scanned {path} again. A report needs --rescan-command"
    return inconclusive("not_rescanned", why, Location(path))
