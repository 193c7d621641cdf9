"""The two names of a finding: a fingerprint to compare scans by, and an ID for people to quote."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from attrs import evolve

from prc.model.change import sha256
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.records.ids import content_id, plain_id

_NUMBER = re.compile(r"\b\d+(?:[.,]\d+)*\b")
_NOWHERE = Location("")


def identify(findings: Iterable[Finding], tree: Tree) -> tuple[Finding, ...]:
    """The findings in a fixed order, each with its fingerprint and ID. Doing it again changes nothing."""
    by_file = itertools.groupby(sorted(findings, key=_order), key=lambda finding: finding.path)
    return tuple(named for path, group in by_file for named in _named(group, _line_digests(tree, path)))


def _named(findings: Iterable[Finding], line_digest: Callable[[int], str]) -> Iterator[Finding]:
    fingerprint_of = functools.cache(content_id)
    gist = functools.cache(lambda summary: " ".join(_NUMBER.sub("#", summary).split()))
    earlier: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        fingerprint = fingerprint_of(_essence(finding, gist))
        # A digest of a short password could be reversed, and a dependency's line holds its version.
        textless = finding.category == "secret" or finding.dependency
        text = line_digest(finding.line) if finding.line and not textless else ""
        earlier[fingerprint, text] += 1
        identity = plain_id([fingerprint, text, earlier[fingerprint, text]])
        yield evolve(finding, fingerprint=fingerprint, id=identity)


def _essence(finding: Finding, gist: Callable[[str], str]) -> tuple[str, ...]:
    package = finding.dependency
    what = f"{package.ecosystem} {package.name.lower()}" if package else gist(finding.summary)
    return finding.scanner, finding.rule, finding.path or "", what


def _line_digests(tree: Tree, path: str | None) -> Callable[[int], str]:
    """From a line's number to a digest of its text without white space."""
    data = tree.read(path) if path and tree.inventory.has_file(path) else b""
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    return functools.cache(lambda line: sha256(b"".join(b"".join(lines[line - 1 : line]).split())))


def _order(finding: Finding) -> tuple[str, int, int, str, str, str]:
    place = finding.locations[0] if finding.locations else _NOWHERE
    return place.path, place.line or 0, place.column or 0, finding.scanner, finding.rule, finding.summary
