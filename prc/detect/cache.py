"""All that a run learns about its trees: catalog results and scanner reports, each found once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from attrs import evolve

from prc.detect.assess import assess, findings_of, gate_state, summarize
from prc.detect.identity import identify
from prc.errors import UnavailableError
from prc.model.assessment import Result, Scan, ScannerSummary
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Scanner, ScanReport, Subject
from prc.model.tree import Tree
from prc.policy.rules import Policy
from prc.records.clock import now
from prc.records.ids import plain_id, sealed
from prc.text import printable
from prc.tree.focus import Focus
from prc.tree.snapshot import differences

Reports = Mapping[str, ScanReport]  # by scanner


class ScanCache:
    """Results are kept by inventory digest, so a tree must have been hashed to be scanned."""

    def __init__(
        self,
        policy: Policy,
        name: str,
        scanners: Sequence[Scanner],
        deadline: Deadline,
        focus: Focus | None = None,
    ) -> None:
        self.scanners, self._focus = scanners, focus
        self._policy, self._name, self._deadline = policy, name, deadline
        self._excluded = policy.excluded.match if policy.excluded.patterns else None
        self._memo: dict[Any, Any] = {}
        self._results: dict[str, tuple[Result, ...]] = {}
        self._reports: dict[str, Reports] = {}
        self._records: dict[tuple[str, bool], Scan] = {}
        self._by_file: dict[tuple[str, str], Reports] = {}

    def results(self, tree: Tree) -> tuple[Result, ...]:
        """The profile, assessed."""
        digest = tree.inventory.digest
        if digest not in self._results:
            self._results[digest] = assess(tree, self._policy.profile, self._excluded, self._memo)
        return self._results[digest]

    def reports(self, tree: Tree) -> Reports:
        """Every scanner's report on the whole tree."""
        digest = tree.inventory.digest
        if digest not in self._reports:
            self._reports[digest] = self._scan(tree, None)
        return self._reports[digest]

    def probe(self, tree: Tree, paths: Collection[str], on_disk: Callable[[], Tree]) -> Reports:
        """For a search: reports on some files only, reusing those on the same bytes."""
        keys = {path: (path, tree.inventory.entries[path].sha256) for path in sorted(paths)}
        if unseen := [path for path, key in keys.items() if key not in self._by_file]:
            reports = {name: _split(report, unseen) for name, report in self._scan(on_disk(), unseen).items()}
            self._by_file |= {keys[path]: {n: files[path] for n, files in reports.items()} for path in unseen}
        files = [self._by_file[key] for key in keys.values()]
        return {scanner.name: _joined([file[scanner.name] for file in files]) for scanner in self.scanners}

    def scan_again(self, tree: Tree) -> None:
        """Raise `UnavailableError` if a scanner has stopped working even on this tree."""
        self._scan(tree, None)

    def carry_over(self, tree: Tree, kept: Mapping[str, Finding]) -> tuple[Finding, ...]:
        """Give an accepted candidate's findings the IDs that they had in its base, and return them all."""
        old_ids = {id(now): name for name, now in kept.items()}

        def renamed(finding: Finding) -> Finding:
            return evolve(
                finding, id=old_ids.get(id(finding)) or plain_id([finding.id, tree.inventory.digest])
            )

        reports, controls = {}, [finding for finding in kept.values() if finding.is_compliance]
        for name, report in self.reports(tree).items():
            carried = (finding for finding in controls if finding.scanner == name)
            reports[name] = evolve(report, findings=(*map(renamed, report.findings), *carried))
        self._reports[tree.inventory.digest] = reports
        return findings_in(reports)

    def catalog_findings(self, tree: Tree) -> dict[str, Finding]:
        """A finding for each assertion that fails, by the assertion's ID."""
        project, digest = self._policy.config.project_id, tree.inventory.digest
        subject = (
            Subject("project", project, digest) if project else Subject("repository", self._name, digest)
        )
        return {finding.rule: finding for finding in findings_of(self.results(tree), subject)}

    def record(self, tree: Tree) -> Scan:
        """The tree's assessment, sealed once."""
        key = (tree.inventory.digest, bool(self._reports.get(tree.inventory.digest)))
        if key not in self._records:
            self._records[key] = sealed(self.assessment(tree), "run_id")
        return self._records[key]

    def assessment(self, tree: Tree) -> Scan:
        """The profile's results, with the scanners' findings if they were run on the tree. It has no ID yet."""
        reports = self._reports.get(tree.inventory.digest, {})
        started, found = now(), [finding for finding in findings_in(reports) if finding.selected]
        suppressed = {f.id: reason for f in found if (reason := self._policy.suppression_of(f))}
        return Scan(
            started_at=started,
            profile_id=self._policy.profile.id,
            inventory=summarize(tree, self._name, self._memo),
            results=self.results(tree),
            findings=(*self.catalog_findings(tree).values(), *found),
            scanners=tuple(_summary(name, report) for name, report in reports.items()),
            suppressed=suppressed or None,
            terminal_state=gate_state(self.results(tree), self._policy.profile),
            completed_at=now(),
        )

    def _enough(self, scanner: Scanner, tree: Tree) -> Sequence[str] | None:
        """Where no file's findings depend on another's content, only the focus and what has changed need a scan."""
        if self._focus is None or self._focus.scans_all or not getattr(scanner, "reads_files_singly", False):
            return None
        changed = differences(self._focus.original.inventory.entries, tree.inventory.entries)
        return sorted(self._focus.files.union(changed))

    def _scan(self, tree: Tree, paths: Sequence[str] | None) -> Reports:
        reports = {}
        for scanner in self.scanners:
            report = scanner.scan(
                tree, self._enough(scanner, tree) if paths is None else paths, self._deadline
            )
            if self._deadline.expired:
                raise UnavailableError(f"{printable(scanner.name)} did not finish before the deadline")
            found = report.findings
            if not all(finding.id and finding.scanner == scanner.name for finding in found):
                from prc.detect.categories import classified

                found = identify((classified(evolve(f, scanner=scanner.name)) for f in found), tree)
            if self._excluded:
                found = tuple(finding for finding in found if not self._excluded(finding.path or ""))
                unread = {path: why for path, why in report.unreadable.items() if not self._excluded(path)}
                report = evolve(report, unreadable=unread)
            if self._focus:  # the others stay, so that no fix can add to them
                found = tuple(f if f.path in self._focus.files else evolve(f, selected=False) for f in found)
                report = evolve(
                    report,
                    unreadable={p: why for p, why in report.unreadable.items() if p in self._focus.files},
                )
            reports[scanner.name] = evolve(report, findings=found)
        return reports


def findings_in(reports: Reports) -> tuple[Finding, ...]:
    """The findings of all the scanners."""
    return tuple(finding for report in reports.values() for finding in report.findings)


def _split(report: ScanReport, paths: Sequence[str]) -> dict[str, ScanReport]:
    found: dict[str | None, list[Finding]] = {}
    for finding in report.findings:
        found.setdefault(finding.path, []).append(finding)
    return {
        path: ScanReport(
            findings=tuple(found.get(path, ())),
            scanned=report.scanned & {path},
            unreadable={path: report.unreadable[path]} if path in report.unreadable else {},
        )
        for path in paths
    }


def _joined(reports: Sequence[ScanReport]) -> ScanReport:
    return ScanReport(
        findings=tuple(finding for report in reports for finding in report.findings),
        scanned=frozenset(path for report in reports for path in report.scanned),
        unreadable={path: why for report in reports for path, why in report.unreadable.items()},
    )


def _summary(name: str, report: ScanReport) -> ScannerSummary:
    return ScannerSummary(
        name=name,
        version=report.version,
        scanned_files=len(report.scanned),
        unreadable=dict(sorted(report.unreadable.items())),
        unmatched=report.unmatched,
        unchecked=report.unchecked or None,
        origin=report.origin,
    )
