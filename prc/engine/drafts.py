"""Composing deterministic fixes into one change, with shared, overlapping and follow-on edits resolved.

A draft is a function of the findings that were chosen: leave one out, and what followed from it goes too.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from prc.analysis.parsing import parse_error
from prc.detect.pairing import pair_up
from prc.diffs import Source
from prc.engine.search.regions import Layers, Region, Step, compatible
from prc.engine.session import Session
from prc.engine.wrapping import TOO_LONG, wraps
from prc.model.change import Change, Suggestion, rewrite
from prc.model.contract import Part
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.tree.overlay import Overlay

MAX_ROUNDS = 30
FORMATTER = "format"
Offering = Callable[[Finding, Tree], Suggestion | None]  # the fix for a finding as it stands in a tree


class Drafter:
    """Applies a round of fixes, scans the changed files again, and goes on until nothing is left to apply."""

    def __init__(
        self,
        session: Session,
        standing: Collection[Finding],
        offer: Offering,
    ) -> None:
        self._session, self._offer = session, offer
        self._standing: dict[str, list[Finding]] = {}
        for finding in standing:
            self._standing.setdefault(finding.path or "", []).append(finding)
        self._done: dict[tuple[str, frozenset[str]], list[Part]] = {}

    def draft(self, chosen: Sequence[Finding]) -> list[Part]:
        """The disjoint parts that fix the chosen findings, each of which carries its suggestion."""
        by_path = _by_path(chosen)
        keys = {path: (path, frozenset(roots)) for path, roots in by_path.items()}
        if fresh := {path: by_path[path] for path, key in keys.items() if key not in self._done}:
            for path, layers in self._formatted(self._settled(fresh)).items():
                self._done[keys[path]] = list(_parts(path, layers.regions))
        return [part for key in keys.values() for part in self._done[key]]

    def sketch(self, chosen: Sequence[Finding]) -> list[Part]:
        """Only the first round of a draft, which takes no scan."""
        files = {p: _round(p, self._untouched(p), _own_steps(roots)) for p, roots in _by_path(chosen).items()}
        return [part for path, layers in files.items() for part in _parts(path, layers.regions)]

    def alone(self, finding: Finding) -> Part:
        """A finding's own fix, with nothing that follows from it."""
        assert finding.suggestion
        step = Step(finding, finding.rule, finding.suggestion)
        return _part(finding.path or "", [Region(splice, (step,)) for splice in finding.suggestion.splices])

    def _untouched(self, path: str) -> Layers:
        data = self._session.base.read(path)
        return Layers(data, data)

    def _settled(self, roots: dict[str, dict[str, Finding]]) -> dict[str, Layers]:
        files = {path: self._untouched(path) for path in roots}
        seen = {path: {hash(layers.current)} for path, layers in files.items()}
        steps = {path: _own_steps(roots[path]) for path in roots}
        for _ in range(MAX_ROUNDS):
            moving = {}
            for path, offered in steps.items():
                layers = _round(path, files[path], offered)
                if hash(layers.current) not in seen[path]:  # fixers that undo each other get no further
                    seen[path].add(hash(layers.current))
                    files[path] = moving[path] = layers
            if not moving:
                break
            steps = self._next_steps(moving, roots)
        return files

    def _next_steps(
        self, files: dict[str, Layers], roots: dict[str, dict[str, Finding]]
    ) -> dict[str, list[Step]]:
        session, change = self._session, self._change(files)
        tree = Overlay(session.base, change)
        reports = session.scans.probe(tree, files, partial(session.on_disk, change))
        chosen = {name: root for path in files for name, root in roots[path].items()}
        before = [finding for path in files for finding in self._standing[path]]
        splices = {path: layers.splices for path, layers in files.items()}
        pairing = pair_up(before, reports, (session.base, tree), splices, chosen)
        waiting = [(chosen[name], now) for name, now in pairing.kept.items() if name in chosen]
        steps: dict[str, list[Step]] = {}
        for root, now in [*waiting, *((None, finding) for finding in pairing.new)]:
            if suggestion := self._offer(now, tree):
                steps.setdefault(now.path or "", []).append(Step(root, now.rule, suggestion))
        at_rest = (finding for finding in pairing.new if finding.path not in steps)
        for path, layouts in wraps(session, tree, at_rest).items():
            steps[path] = [Step(None, TOO_LONG, layout) for layout in layouts]
        return steps

    def _formatted(self, files: dict[str, Layers]) -> dict[str, Layers]:
        if not self._session.options.format_command:
            return files
        from prc.engine.formatter import formatted

        result = dict(files)
        for path, data in formatted(self._session, self._change(files)).items():
            splices = Source(files[path].current).splices(data)
            steps = [Step(None, FORMATTER, Suggestion((splice,), "safe", FORMATTER)) for splice in splices]
            result[path] = files[path].after(steps)
        return result

    def _change(self, files: dict[str, Layers]) -> Change:
        return Change(rewrite(self._session.base, path, layers.current) for path, layers in files.items())


def _by_path(findings: Sequence[Finding]) -> dict[str, dict[str, Finding]]:
    by_path: dict[str, dict[str, Finding]] = {}
    for finding in findings:
        by_path.setdefault(finding.path or "", {})[finding.id] = finding
    return dict(sorted(by_path.items()))


def _own_steps(roots: dict[str, Finding]) -> list[Step]:
    return [Step(root, root.rule, root.suggestion) for root in roots.values() if root.suggestion]


def _round(path: str, layers: Layers, offered: list[Step]) -> Layers:
    """Apply what fits together. Two fixes may each parse and yet not parse together: one of them then waits."""
    steps = compatible(offered, len(layers.current))
    result = layers.after(steps)
    if len(steps) < 2 or not parse_error(path, result.current) or parse_error(path, layers.current):
        return result
    taken: list[Step] = []
    pending = [steps[len(steps) // 2 :], steps[: len(steps) // 2]]
    while pending:
        some = pending.pop()
        if not parse_error(path, layers.after([*taken, *some]).current):
            taken += some
        elif len(some) > 1:
            pending += [some[len(some) // 2 :], some[: len(some) // 2]]
    return layers.after(taken or steps[:1])  # one that cannot parse at all is for the syntax gate to name


def _parts(path: str, regions: Sequence[Region]) -> Iterator[Part]:
    """Regions that share a step, or a root, belong to one part. So do all that only the formatter wrote."""
    leader = list(range(len(regions)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    first_seen: dict[object, int] = {}
    for index, region in enumerate(regions):
        keys = [step.root.id if step.root else step for step in region.steps if step.rule != FORMATTER]
        for key in keys or [FORMATTER]:
            leader[find(index)] = find(first_seen.setdefault(key, index))
    groups: dict[int, list[Region]] = {}
    for index, region in enumerate(regions):
        groups.setdefault(find(index), []).append(region)
    return (_part(path, group) for group in groups.values())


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
    )
