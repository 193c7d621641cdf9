"""Which findings of a run `--only`, `--skip` and `--accept` name."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import field, frozen

from prc.errors import InputError, PolicyError, VerificationError
from prc.model.finding import Finding, is_allowed
from prc.model.run import IN_RESULT, Fix, Run
from prc.paths import is_within
from prc.text import listing

_ID = re.compile(r"[0-9a-f]{6,64}")


def _names(value: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]) -> tuple[str, ...]:
    return tuple(map(str, [value] if isinstance(value, str | os.PathLike) else value))


class Item(NamedTuple):
    """A scanner's finding and its last fix, or the fix of an assertion."""

    fix: Fix
    finding: Finding | None

    @property
    def label(self) -> str:
        """As reports name it."""
        return self.finding.label if self.finding else self.fix.title

    @property
    def id(self) -> str:
        """That of the finding."""
        return self.finding.id if self.finding else self.fix.finding_ids[0]


def items_of(run: Run) -> list[Item]:
    """All that has a fix, whatever became of the fix."""
    known = {outcome.finding.id for outcome in run.outcomes}
    return [
        *(Item(run.fixes[o.fix - 1], o.finding) for o in run.outcomes if o.fix and o.fix <= len(run.fixes)),
        *(Item(fix, None) for fix in run.fixes if fix.finding_ids and known.isdisjoint(fix.finding_ids)),
    ]


@frozen(kw_only=True)
class Subset:
    """Each name is a rule, a path, `PATH:LINE` or a finding's ID, or several with commas between."""

    only: tuple[str, ...] = field(default=(), converter=_names)
    skip: tuple[str, ...] = field(default=(), converter=_names)
    accept: tuple[str, ...] = field(default=(), converter=_names)

    def __bool__(self) -> bool:
        return bool(self.only or self.skip or self.accept)

    @property
    def arguments(self) -> list[str]:
        """As the command takes it."""
        named = {"--only": self.only, "--skip": self.skip, "--accept": self.accept}
        return [word for flag, names in named.items() if names for word in (flag, ",".join(names))]

    def of(self, run: Run, root: Path) -> list[Item]:
        """The chosen items. `--skip` wins. A name that matches nothing is an error, as it may be mistyped."""
        items = items_of(run)
        proved = [item for item in items if item.fix.status in IN_RESULT]
        uncertain = [item for item in items if item.fix.status == "uncertain"]
        only = _Named(items, root, "--only").among(self.only, proved) if self.only else proved
        accepted = _Named(items, root, "--accept").among(self.accept, uncertain)
        skipped = {item.id for item in _Named(items, root, "--skip").among(self.skip, items)}
        if chosen := {item.id: item for item in (*only, *accepted) if item.id not in skipped}:
            return list(chosen.values())
        raise PolicyError("no fix of this run is left to apply. `prc show` lists them")


def unproved(run: Run) -> list[str]:
    """Why the run of a subset did not fix all that was chosen. It is empty if it did."""
    reasons = [*run.stop_reasons, *(f"{o.finding.label}: {o.reason}" for o in run.open_findings)]
    return reasons or ([] if run.accepted else ["the config suppresses all that was chosen"])


def refuse_partial(run: Run) -> Run:
    """A person who chose some fixes gets those, or is told why not."""
    if reasons := unproved(run):
        name = run.run_id[:12]
        rest = f", and `prc apply {name}` writes those that did" if run.accepted else ""
        first = (
            f"not all the chosen fixes passed, so nothing was written. `prc show {name}` has the proof{rest}"
        )
        raise VerificationError("\n  ".join([first, *reasons[:5]]))
    return run


class _Named(NamedTuple):
    """Looks up the names of one flag."""

    items: Sequence[Item]
    root: Path
    flag: str

    def among(self, names: Sequence[str], wanted: Sequence[Item]) -> list[Item]:
        found, ids = [], {item.id for item in wanted}
        for name in (word for given in names for word in self._split(given)):
            matches = self._matches(name)
            if not (fitting := [item for item in matches if item.id in ids]):
                raise InputError(f"{self.flag} {name}: {self._why_none(matches)}")
            found += fitting
        return found

    def _split(self, given: str) -> list[str]:
        """A file's name may hold a comma."""
        return (
            [given] if "," in given and self._matches(given) else [word.strip() for word in given.split(",")]
        )

    def _matches(self, name: str) -> list[Item]:
        return next(filter(None, self._readings(name)), []) if name else []

    def _readings(self, name: str) -> Iterator[list[Item]]:
        yield [
            i
            for i in self.items
            if (
                is_allowed(i.finding, [name])
                if i.finding
                else i.fix.rule in (name.upper(), f"PRC-A-{name.upper()}")
            )
        ]
        yield [item for item in self.items if _ID.fullmatch(name) and item.id.startswith(name)]
        path, _, line = name.rpartition(":")
        for folder in (Path.cwd(), self.root):
            whole, place = (os.path.relpath((folder / each).resolve(), self.root) for each in (name, path))
            if not whole.startswith("../") and whole != "..":
                yield [item for item in self.items if self._lies_in(item, whole)]
                yield [
                    i
                    for i in self.items
                    if i.finding and (i.finding.path, str(i.finding.line)) == (place, line)
                ]

    def _lies_in(self, item: Item, path: str) -> bool:
        """An assertion's fix is one change, so it is skipped for any of its files and chosen only for all."""
        paths = [item.finding.path or ""] if item.finding else item.fix.paths
        return (any if self.flag == "--skip" else all)(is_within(each, path) for each in paths)

    def _why_none(self, matches: Sequence[Item]) -> str:
        statuses = {item.fix.status for item in matches}
        if not matches:
            rules = sorted({item.finding.rule if item.finding else item.fix.rule for item in self.items})
            return f"no fix of this run has that rule, path or finding ID. Its rules are {listing(rules, 12) or 'none'}"
        if "uncertain" in statuses:
            return "that fix is uncertain; --accept takes it on your word"
        if "rejected" in statuses:
            return "that fix was rejected, which nobody's word overrules. `prc show` says why"
        return "that fix is in the result already; --accept is for uncertain ones"
