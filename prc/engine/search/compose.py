"""Composing deterministic fixes into one change, with shared, overlapping and follow-on edits resolved.

A draft is a function of the findings that were chosen: leave one out, and what followed from it goes too.
"""

import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from attrs import evolve

from prc.analysis.parsing import parse_error
from prc.detect.cache import ScanCache
from prc.detect.pairing import pair_up
from prc.diffs import SourceText
from prc.engine.search.regions import AppliedFix, Layers, Region, compatible
from prc.model.change import Change, Suggestion, rewrite
from prc.model.contract import FORMATTER, Part, splices_of
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.sources.base import Batch, FollowOns
from prc.tree.overlay import Overlay

MAX_ROUNDS = 60
_LAYOUT_ROUNDS = 4  # the last ones, which fixes that never come to rest cannot use up
_MAX_TRIES = 4  # applications of one fix, after which it may only go on to untouched code


class Composer:
    """Applies a round of fixes, scans the changed files again, and goes on until nothing is left to apply."""

    def __init__(
        self,
        batch: Batch,
        base: Tree,
        standing: Iterable[Finding],
        scans: ScanCache,
        on_disk: Callable[[Change], Tree],
    ) -> None:
        self.findings = [part.findings[0] for part in batch.parts]
        self._own = {part.findings[0].id: part for part in batch.parts}
        self._follow_ons, self._base, self._scans, self._on_disk = batch.follow_ons, base, scans, on_disk
        self._standing: dict[str, list[Finding]] = {}
        for finding in standing:
            self._standing.setdefault(finding.path or "", []).append(finding)
        self._done: dict[tuple[str, frozenset[str]], list[Part]] = {}

    def draft(self, chosen: Sequence[Finding]) -> list[Part]:
        """The disjoint parts that fix the chosen findings, each of which carries its suggestion."""
        if not (follow_ons := self._follow_ons):
            return list(map(self.alone, chosen))
        by_path = _by_path(chosen)
        keys = {path: (path, frozenset(roots)) for path, roots in by_path.items()}
        if fresh := {path: by_path[path] for path, key in keys.items() if key not in self._done}:
            for path, layers in self._settled(follow_ons, fresh).items():
                self._done[keys[path]] = list(_parts(path, layers.regions))
        return [part for key in keys.values() for part in self._done[key]]

    def sketch(self, chosen: Sequence[Finding]) -> list[Part]:
        """Only the first round of a draft, which takes no scan."""
        if not self._follow_ons:
            return self.draft(chosen)
        files = {p: _round(p, self._untouched(p), _own_steps(roots)) for p, roots in _by_path(chosen).items()}
        return [part for path, layers in files.items() for part in _parts(path, layers.regions)]

    def alone(self, finding: Finding) -> Part:
        """A finding's own fix, with nothing that follows from it."""
        return self._own[finding.id]

    def as_tested(self, draft: Sequence[Part], culprits: Sequence[Finding]) -> list[Part]:
        """Each culprit's fix as one part, with all that follows from it and nothing of the others."""
        tidied = {path for part in draft if not part.findings for path in part.splices}
        parts = {p.findings[0].id: p for p in draft if len(p.findings) == 1 and tidied.isdisjoint(p.splices)}
        by_path = _by_path([finding for finding in culprits if finding.id not in parts])
        for turn in itertools.zip_longest(*(roots.values() for roots in by_path.values())):
            drafted = self.draft(some := list(filter(None, turn)))
            for finding in some:
                own = [part for part in drafted if finding.path in part.splices]
                parts[finding.id] = _joined(self.alone(finding), own) if own else self.alone(finding)
        return [parts[finding.id] for finding in culprits]

    def _untouched(self, path: str) -> Layers:
        data = self._base.read(path)
        return Layers(data, data)

    def _settled(self, follow_ons: FollowOns, roots: dict[str, dict[str, Finding]]) -> dict[str, Layers]:
        files = {path: self._untouched(path) for path in roots}
        seen = {path: {hash(layers.current)} for path, layers in files.items()}
        steps = {path: _own_steps(roots[path]) for path in roots}
        new: dict[str, list[Finding]] = {}  # by each file's last scan
        unformatted: set[str] = set()  # changed since the formatter last had them
        for left in range(MAX_ROUNDS, 0, -1):
            moving = {}
            for path, offered in steps.items():
                layers = _round(path, files[path], offered)
                if hash(layers.current) not in seen[path]:  # fixers that undo each other get no further
                    seen[path].add(hash(layers.current))
                    files[path] = moving[path] = layers
                    if any(step.rule != FORMATTER for step in offered):
                        unformatted.add(path)
            steps, found = self._next_steps(follow_ons, moving, roots) if moving else ({}, {})
            new |= found
            if not steps or left <= _LAYOUT_ROUNDS:  # one run of the formatter serves all the files
                steps = self._layouts(follow_ons, {path: files[path] for path in sorted(unformatted)}, new)
                unformatted.clear()
            if not steps:
                break
        return files

    def _next_steps(
        self, follow_ons: FollowOns, files: dict[str, Layers], roots: dict[str, dict[str, Finding]]
    ) -> tuple[dict[str, list[AppliedFix]], dict[str, list[Finding]]]:
        """By path, the fixes that a scan of these files offers, and its new findings."""
        change = self._change(files)
        tree = Overlay(self._base, change)
        reports = self._scans.probe(tree, files, partial(self._on_disk, change))
        chosen = {name: root for path in files for name, root in roots[path].items()}
        before = [finding for path in files for finding in self._standing[path]]
        splices = {path: layers.splices for path, layers in files.items()}
        pairing = pair_up(before, reports, (self._base, tree), splices, chosen)
        applied = {step for layers in files.values() for region in layers.regions for step in region.steps}
        tries = Counter(step.root.id for step in applied if step.root)
        waiting = [(chosen[name], now) for name, now in pairing.kept.items() if name in chosen]
        steps: dict[str, list[AppliedFix]] = {}
        for root, now in [*waiting, *((None, finding) for finding in pairing.new)]:
            path, suggestion = now.path or "", follow_ons.fix(now, tree)
            if suggestion and not (root and tries[root.id] >= _MAX_TRIES and files[path].meets(suggestion)):
                steps.setdefault(path, []).append(AppliedFix(root, now.rule, suggestion, follows=True))
        new: dict[str, list[Finding]] = {path: [] for path in files}
        for finding in pairing.new:
            new.setdefault(finding.path or "", []).append(finding)
        return steps, new

    def _layouts(
        self, follow_ons: FollowOns, files: dict[str, Layers], new: dict[str, list[Finding]]
    ) -> dict[str, list[AppliedFix]]:
        """What the formatters change, and the long lines that none of them would wrap."""
        change = self._change(files)
        formatted = follow_ons.format(self._base, change)
        wrapped = follow_ons.wrap(self._base, change, (finding for path in files for finding in new[path]))
        steps = {path: [AppliedFix(None, *layout) for layout in layouts] for path, layouts in wrapped.items()}
        for path, data in formatted.items():
            for splice in SourceText(files[path].current).splices(data):
                steps.setdefault(path, []).append(
                    AppliedFix(None, FORMATTER, Suggestion((splice,), "safe", FORMATTER))
                )
        return steps

    def _change(self, files: dict[str, Layers]) -> Change:
        return Change(rewrite(self._base, path, layers.current) for path, layers in files.items())


def _by_path(findings: Sequence[Finding]) -> dict[str, dict[str, Finding]]:
    by_path: dict[str, dict[str, Finding]] = {}
    for finding in findings:
        by_path.setdefault(finding.path or "", {})[finding.id] = finding
    return dict(sorted(by_path.items()))


def _own_steps(roots: dict[str, Finding]) -> list[AppliedFix]:
    return [AppliedFix(root, root.rule, root.suggestion) for root in roots.values() if root.suggestion]


def _round(path: str, layers: Layers, offered: list[AppliedFix]) -> Layers:
    """Apply what fits together. Two fixes may each parse and yet not parse together: one of them then waits."""
    steps = compatible(offered, len(layers.current))
    result = layers.after(steps)
    if len(steps) < 2 or not parse_error(path, result.current) or parse_error(path, layers.current):
        return result
    taken: list[AppliedFix] = []
    pending = [steps[len(steps) // 2 :], steps[: len(steps) // 2]]
    while pending:
        some = pending.pop()
        if not parse_error(path, layers.after([*taken, *some]).current):
            taken += some
        elif len(some) > 1:
            pending += [some[len(some) // 2 :], some[: len(some) // 2]]
    return layers.after(taken or steps[:1])  # one that cannot parse at all is for the syntax gate to name


def _parts(path: str, regions: Sequence[Region]) -> Iterator[Part]:
    """Regions that share a step, or a root, belong to one part. What only the formatter wrote joins the nearest."""
    leader = list(range(len(regions)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    first_seen: dict[object, int] = {}
    fixed = [at for at, region in enumerate(regions) if any(step.rule != FORMATTER for step in region.steps)]
    for index, region in enumerate(regions):
        keys = [step.root.id if step.root else step for step in region.steps if step.rule != FORMATTER]
        for key in keys:
            leader[find(index)] = find(first_seen.setdefault(key, index))
        if not keys:
            place = bisect.bisect(fixed, index)
            around = fixed[max(0, place - 1) : place + 1]
            _, nearest = min(((_gap(region, regions[at]), at) for at in around), default=(0, 0))
            leader[find(index)] = find(nearest)
    groups: dict[int, list[Region]] = {}
    for index, region in enumerate(regions):
        groups.setdefault(find(index), []).append(region)
    return (_part(path, group) for group in groups.values())


def _gap(one: Region, other: Region) -> int:
    return max(one.splice.start - other.splice.end, other.splice.start - one.splice.end)


def _part(path: str, regions: Sequence[Region]) -> Part:
    steps = [step for region in regions for step in region.steps]
    roots = sorted(
        {step.root.id: step.root for step in steps if step.root}.values(), key=lambda f: f.line or 0
    )
    rule, *others = dict.fromkeys([*(root.rule for root in roots), *(step.rule for step in steps)])
    return Part(
        findings=tuple(roots),
        rule=rule,
        other_rules=tuple(others),
        authors=tuple(sorted({step.suggestion.author for step in steps})),
        trust="safe" if all(step.suggestion.safety == "safe" for step in steps) else "unsafe",
        splices={path: tuple(region.splice for region in regions)},
        follows=any(step.follows for step in steps),
    )


def _joined(own: Part, parts: Sequence[Part]) -> Part:
    rules = dict.fromkeys(rule for part in parts for rule in (part.rule, *part.other_rules))
    return evolve(
        own,
        other_rules=tuple(rule for rule in rules if rule != own.rule),
        authors=tuple(sorted({author for part in parts for author in part.authors})),
        trust="safe" if all(part.trust == "safe" for part in parts) else "unsafe",
        splices={path: tuple(splices) for path, splices in splices_of(parts).items()},
    )
