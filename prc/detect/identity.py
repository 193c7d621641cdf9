"""The two names of a finding: a fingerprint to compare scans by, and an ID for people to quote."""

import codecs
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from attrs import evolve

from prc.model.change import Suggestion, sha256
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.records.ids import plain_id

_NUMBER = re.compile(r"\d(?<!\w\d)\d*(?:[.,]\d+)*\b")  # a leading `\b` would be tried at every character
_NOWHERE = Location("")


class Sighting(NamedTuple):
    """A finding with its place and fix kept apart, so that a large report's findings are each copied once."""

    finding: Finding
    locations: tuple[Location, ...] = ()
    suggestion: Suggestion | None = None

    @property
    def place(self) -> Location:
        """The first location, or one with an empty path."""
        return self.locations[0] if self.locations else _NOWHERE


def identify(findings: Iterable[Finding], tree: Tree) -> tuple[Finding, ...]:
    """The findings in a fixed order, each with its fingerprint and ID. Doing it again changes nothing."""
    return identify_at((Sighting(found, found.locations, found.suggestion) for found in findings), tree)


def identify_at(sightings: Iterable[Sighting], tree: Tree) -> tuple[Finding, ...]:
    """Likewise, and each finding gets the place and the fix of its sighting."""
    by_file = itertools.groupby(sorted(sightings, key=_order), key=lambda sighting: sighting.place.path)
    return tuple(finding for path, group in by_file for finding in _named(group, path, tree))


def _named(sightings: Iterable[Sighting], path: str, tree: Tree) -> Iterator[Finding]:
    line_digest, gist = _line_digests(tree, path), functools.cache(_gist)
    fingerprint_of = functools.cache(lambda *essence: plain_id(list(essence)))
    earlier: Counter[tuple[str, str]] = Counter()
    for finding, locations, suggestion in sightings:
        package = finding.dependency
        what = f"{package.ecosystem} {package.name.lower()}" if package else gist(finding.summary)
        fingerprint = fingerprint_of(finding.scanner, finding.rule, path, what)
        # A digest of a short password could be reversed, and a dependency's line holds its version.
        textless = finding.category == "secret" or package
        line = locations[0].line if locations else None
        text = line_digest(line) if line and not textless else ""
        earlier[fingerprint, text] += 1
        identity = plain_id([fingerprint, text, earlier[fingerprint, text]])
        yield evolve(
            finding, id=identity, fingerprint=fingerprint, locations=locations, suggestion=suggestion
        )


def _gist(summary: str) -> str:
    """A message without its numbers, which change when lines move."""
    return " ".join(_NUMBER.sub("#", summary).split())


def _line_digests(tree: Tree, path: str) -> Callable[[int], str]:
    """From a line's number to a digest of its text without white space."""
    data = tree.read(path) if tree.inventory.has_file(path) else b""
    lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    return functools.cache(lambda line: sha256(b"".join(b"".join(lines[line - 1 : line]).split())))


def _order(sighting: Sighting) -> tuple[str, int, int, str, str, str]:
    finding, place = sighting.finding, sighting.place
    return place.path, place.line or 0, place.column or 0, finding.scanner, finding.rule, finding.summary
