"""From the bytes of a report in any known format to findings in a tree."""

import contextlib
import functools
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from prc.detect.categories import classified
from prc.detect.identity import Sighting, identify_at
from prc.detect.imported import gitleaks, sarif, securecoder, snyk, sonar
from prc.detect.imported.matching import match_paths
from prc.detect.imported.report import Claim, ImportedReport
from prc.detect.scanners.positions import Positions
from prc.errors import InputError, SourceChangedError
from prc.inputs import MIB, parse_json_values
from prc.model.finding import Finding, Location, ScanReport
from prc.model.tree import Tree
from prc.paths import suffix_of
from prc.secrets import redact

MAX_BYTES = 512 * MIB

_NO_FILE = "it matches no single file of the project"
_SECRET_ELSEWHERE = "The secret may be in Git's history or an ignored file: rotate it"


@frozen
class Loaded:
    """A report's findings, and whether it claims to hold all that the scanner found."""

    name: str
    scan: ScanReport
    gaps: tuple[str, ...]
    lists_files: bool  # otherwise `scan.scanned` is a guess


def load(data: bytes | str, what: str, tree: Tree, root: Path, name: str | None = None) -> Loaded:
    """Read a report on `tree`, which the scanner may have seen at `root`. `what` names it in errors."""
    with contextlib.suppress(UnicodeError):  # the parser words that error
        data = data.decode(json.detect_encoding(data)) if isinstance(data, bytes) else data
    document = parse_json_values(data, what)
    document = document[0] if len(document) == 1 else document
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


def _read(document: Any) -> ImportedReport:
    items = document if isinstance(document, list) else [document]
    match next((item for item in items if not (isinstance(item, dict) and "error" in item)), document):
        case {"runs": _} if len(items) == 1:
            return sarif.read(items[0])
        case {"issues": _}:
            return sonar.read(items)
        case {"vulnerabilities": list()} | {snyk.IAC: _}:
            return snyk.read(items)
        case {"source_rule_id": _}:
            return securecoder.read(items)
        case [] | {"RuleID": _}:
            return gitleaks.read(items)
        case {"error": said} | [{"error": said}, *_] | {"errors": [{"msg": said}, *_]}:
            raise InputError(f"it holds an error and no results: {redact(str(said))[:300]}")
    raise InputError(
        "it is not SARIF 2.1.0, nor the JSON of Sonar's issue search, `snyk test`, gitleaks or securecoder. "
        "Have the scanner write SARIF"
    )


def _placed(report: ImportedReport, tree: Tree, root: Path) -> ScanReport:
    spellings = {claim.path for claim in report.claims if claim.path}
    files = match_paths({*spellings, *report.problems, *(report.covered or ())}, tree, root)
    sightings, unmatched = _sighted(report, files, tree)
    unreadable = {
        files[spelling]: redact(why) for spelling, why in report.problems.items() if spelling in files
    }
    for spelling in {*report.problems, *(report.covered or ())} - spellings - files.keys():
        unmatched.append(redact(f"it was run on {spelling}: {_NO_FILE}"))
    if report.covered is None:  # the best guess is that a scanner reads all files of a kind
        suffixes = set(map(suffix_of, {one.place.path for one in sightings if one.locations}))
        covered = {path for path in tree.inventory.files() if suffix_of(path) in suffixes}
    else:
        covered = {files[spelling] for spelling in report.covered if spelling in files}
    return ScanReport(
        findings=identify_at(sightings, tree),
        scanned=frozenset(covered - unreadable.keys()),
        unreadable=unreadable,
        unmatched=tuple(sorted(unmatched)),
        unchecked=tuple(map(redact, report.gaps)),
        version=report.version,
    )


def _sighted(report: ImportedReport, files: dict[str, str], tree: Tree) -> tuple[list[Sighting], list[str]]:
    """The claims that fit the tree, and a line for each of the others. It empties the report of claims."""
    by_spelling: dict[str | None, list[Claim]] = defaultdict(list)
    for claim in report.claims:
        by_spelling[claim.path].append(claim)
    report.claims.clear()
    settled = functools.cache(functools.partial(_settled, report.name))
    sightings = [Sighting(settled(claim.finding)) for claim in by_spelling.pop(None, [])]
    unmatched = []
    for spelling in list(by_spelling):
        claims, path = by_spelling.pop(spelling), files.get(spelling or "")
        views = functools.cache(functools.partial(Positions, path, tree.read(path))) if path else None
        fixable = suffix_of(path or "") != ".ipynb"  # a scanner counts lines within a notebook's cells
        why = "the file is shorter than the report says" if path else _NO_FILE
        for claim in claims:
            if views and (placed := claim.place(views)):
                location, fix = placed
                sightings.append(Sighting(settled(claim.finding), (location,), fix if fixable else None))
            elif settled(claim.finding).category != "secret":
                unmatched.append(redact(f"{claim.finding.rule} at {spelling}: {why}"))
            elif path:  # the line may be of an older commit, and the value still be in the file
                sightings.append(Sighting(settled(claim.finding), (Location(path),)))
            else:
                unmatched.append(redact(f"{claim.finding.rule} at {spelling}: {why}. {_SECRET_ELSEWHERE}"))
    return sightings, unmatched


def _settled(scanner: str, finding: Finding) -> Finding:
    """The finding classified by the rules of its own tool, and then under the report's name."""
    finding = classified(finding)
    return finding if finding.scanner == scanner else evolve(finding, scanner=scanner)
