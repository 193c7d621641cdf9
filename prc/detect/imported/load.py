"""From the bytes of a report in any known format to findings in a tree."""

import contextlib
import functools
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from prc.detect.categories import classified
from prc.detect.identity import identify
from prc.detect.imported import gitleaks, sarif, snyk, sonar
from prc.detect.imported.matching import match_paths
from prc.detect.imported.report import Claim, Report
from prc.detect.scanners.positions import Positions
from prc.errors import InputError, SourceChangedError
from prc.inputs import MIB, parse_json
from prc.model.finding import Finding, ScanReport
from prc.model.tree import Tree
from prc.paths import suffix_of
from prc.secrets import redact

MAX_BYTES = 512 * MIB


@frozen
class Loaded:
    """A report's findings, and whether it claims to hold all that the scanner found."""

    name: str
    scan: ScanReport
    gaps: tuple[str, ...]
    lists_files: bool  # otherwise `scan.scanned` is a guess


def load(data: bytes | str, what: str, tree: Tree, root: Path, name: str | None = None) -> Loaded:
    """Read a report on `tree`, which the scanner may have seen at `root`. `what` names it in errors."""
    with contextlib.suppress(UnicodeError):  # parse_json words that error
        data = data.decode(json.detect_encoding(data)) if isinstance(data, bytes) else data
    document = parse_json(data, what, unique_keys=False)
    del data  # the bytes, the text and the document are each let go of once the next step has its input
    try:
        report = _read(document)
        del document
        report.name = name or report.name
        gaps = tuple(map(redact, report.gaps))
        return Loaded(report.name, _placed(report, tree, root), gaps, report.covered is not None)
    except SourceChangedError:
        raise
    except InputError as error:
        raise InputError(f"cannot use {what}: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        fault = (
            f"the field {error} is missing" if isinstance(error, KeyError) else "a field has the wrong type"
        )
        raise InputError(f"cannot use {what}: {fault}. Give the report as the scanner wrote it") from error


def _read(document: Any) -> Report:
    items = document if isinstance(document, list) else [document]
    match next((item for item in items if not (isinstance(item, dict) and "error" in item)), document):
        case {"runs": _} if len(items) == 1:
            return sarif.read(items[0])
        case {"issues": _}:
            return sonar.read(items)
        case {"vulnerabilities": list()}:
            return snyk.read(items)
        case [] | {"RuleID": _}:
            return gitleaks.read(items)
        case {"error": said} | [{"error": said}, *_] | {"errors": [{"msg": said}, *_]}:
            raise InputError(f"it holds an error and no results: {redact(str(said))[:300]}")
    raise InputError(
        "it is not SARIF 2.1.0, nor the JSON of Sonar's issue search, `snyk test` or gitleaks. "
        "Have the scanner write SARIF"
    )


def _placed(report: Report, tree: Tree, root: Path) -> ScanReport:
    by_spelling: dict[str | None, list[Claim]] = defaultdict(list)
    named = functools.cache(
        lambda f: classified(f) if f.scanner == report.name else evolve(classified(f), scanner=report.name)
    )
    for described, spelling, place in report.claims:
        by_spelling[spelling].append(Claim(named(described), spelling, place))
    report.claims.clear()
    files = match_paths({*filter(None, by_spelling), *report.problems, *(report.covered or ())}, tree, root)
    findings, unmatched = [claim.finding for claim in by_spelling.pop(None, [])], []
    for spelling in list(by_spelling):
        claims, path = by_spelling.pop(spelling), files.get(spelling or "")
        why = "the file is shorter than the report says" if path else "no such file in the project"
        for claim, finding in zip(claims, _located(claims, tree, path), strict=True):
            if finding:
                findings.append(finding)
            else:
                unmatched.append(redact(f"{claim.finding.rule} at {spelling}: {why}"))
    unreadable = {
        files[spelling]: redact(why) for spelling, why in report.problems.items() if spelling in files
    }
    if report.covered is None:  # the best guess is that a scanner reads all files of a kind
        suffixes = {suffix_of(finding.path) for finding in findings if finding.path}
        covered = {path for path in tree.inventory.files() if suffix_of(path) in suffixes}
    else:
        covered = {files[spelling] for spelling in report.covered if spelling in files}
    return ScanReport(
        findings=identify(findings, tree),
        scanned=frozenset(covered - unreadable.keys()),
        unreadable=unreadable,
        unmatched=(*map(redact, report.gaps), *sorted(unmatched)),
        version=report.version,
    )


def _located(claims: list[Claim], tree: Tree, path: str | None) -> list[Finding | None]:
    if path is None:
        return [None] * len(claims)
    views = functools.cache(functools.partial(Positions, path, tree.read(path)))
    fixable = suffix_of(path) != ".ipynb"  # a scanner counts lines within a notebook's cells
    return [
        evolve(claim.finding, locations=(placed[0],), suggestion=placed[1] if fixable else None)
        if (placed := claim.place(views))
        else None
        for claim in claims
    ]
