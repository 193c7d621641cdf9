"""`no_regression` and `scope` for any change: new findings, and paths that are kept for a person."""

from collections import Counter
from collections.abc import Iterator

from prc.detect.cache import ScanCache, findings_in
from prc.detect.pairing import pair_up
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.change.reading import Reading, remark
from prc.gates.change.workflows import only_updates
from prc.model.contract import Case, splices_of
from prc.model.finding import Finding, is_allowed
from prc.model.verdict import Remark, Verdict, Weight, remarked
from prc.paths import is_prose
from prc.policy.rules import Policy
from prc.secrets import family_of
from prc.text import listing, plural


def new_findings(scans: ScanCache, reading: Reading) -> Verdict:
    """A finding that moves with its code to another file is not new."""
    case = reading.case
    before, after = scans.reports(case.base), scans.reports(case.candidate)
    pairing = pair_up(findings_in(before), after, (case.base, case.candidate), splices_of(case.parts), ())

    def gist(finding: Finding) -> tuple[str, str]:
        return finding.rule, reading.definitions.canonical(finding.summary)

    moved, remarks = Counter(map(gist, (*pairing.gone, *pairing.unknown))), list(_failed_checks(scans, case))
    for finding in pairing.new:
        moved[gist(finding)] -= 1
        is_wanted = finding.selected and not (
            finding.inapplicable or is_allowed(finding, case.contract.allowed_new_rules or ())
        )
        if moved[gist(finding)] < 0 and is_wanted:
            weight: Weight = (
                "advice" if holds_tests(finding.path or "") and finding.category != "secret" else "rejects"
            )
            remarks.append(
                remark(
                    weight,
                    "new_finding",
                    f"introduces {finding.rule}: {finding.summary}",
                    finding.path,
                    finding.line,
                )
            )
    remarks += _secrets(reading)
    for name, report in after.items():
        for path in sorted(report.unreadable.keys() & set(case.change.paths)):
            remarks.append(
                remark(
                    "needs_person", "not_scanned", f"{name} cannot scan it: {report.unreadable[path]}", path
                )
            )
    return remarked(remarks, f"no new finding from {listing([*after, 'the built-in checks'])}")


def _secrets(reading: Reading) -> Iterator[Remark]:
    """Tokens of the well-known forms, on new lines outside tests and prose."""
    case = reading.case
    known = {line.strip() for path in case.change.paths for line in case.versions(path)[0].split(b"\n")}
    for edit in (edit for edit in case.change.edits if not (holds_tests(edit.path) or is_prose(edit.path))):
        for number, line in enumerate(edit.content.split(b"\n") if b"\0" not in edit.content else (), 1):
            family = line.strip() not in known and family_of(line.decode(errors="replace"))
            if family and family != "credential-bearing-url":  # mostly examples
                yield remark(
                    "needs_person", "secret", f"adds what looks like a secret ({family})", edit.path, number
                )


def _failed_checks(scans: ScanCache, case: Case) -> Iterator[Remark]:
    """The profile's checks that a changed file newly offends. The lesser ones are advice."""
    for old, new in zip(scans.results(case.base), scans.results(case.candidate), strict=True):
        places = [place for place in new.locations if place.path in case.change.paths]
        is_worse = old.assessment != "fail" or len(new.locations) > len(old.locations)
        if new.assessment == "fail" and is_worse and (places or old.assessment == "pass"):
            is_grave = new.severity == "critical" or (new.severity == "high" and old.assessment != "fail")
            weight: Weight = "needs_person" if is_grave else "advice"
            place = places[0] if places else None
            words = f"fails the check {new.assertion_id}, {new.title}: {new.summary}"
            yield remark(
                weight, "regression", words, place.path if place else None, place.line if place else None
            )


def scope(policy: Policy, case: Case) -> Verdict:
    """The policy is the base's, so a change cannot unprotect what it touches."""
    remarks = [
        remark(
            "needs_person", "not_judged", "changes a link or a submodule, or swaps a file and a folder", path
        )
        for path in case.contract.unjudged_paths or ()
    ]
    for path in case.change.paths:
        is_workflow = path.startswith(".github/workflows/") and not policy.guards.configured(path)
        if is_workflow and not policy.sensitive.match(path) and only_updates(*case.versions(path)):
            remarks.append(remark("not_checked", "workflow", "only updates versions; CI will try them", path))
        elif policy.guards.protects(path):
            why = ", as every workflow is: no test runs it" * is_workflow
            remarks.append(remark("needs_person", "protected_path", f"touches a protected path{why}", path))
        elif policy.sensitive.match(path):
            remarks.append(
                remark(
                    "needs_person",
                    "sensitive_path",
                    "touches a path that the config keeps for a person",
                    path,
                )
            )
    return remarked(remarks, f"of {plural(len(case.change.paths), 'changed file')}, none is protected")
