"""What the probes are told about the fixes that must be run."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import frozen
from tree_sitter import Node

from prc.languages.base.comparison import Splices
from prc.languages.javascript.behaviour import hints, instrument, nodes, sites
from prc.languages.javascript.behaviour.operations.scopes import File, Scope
from prc.languages.javascript.behaviour.project import Project
from prc.model.change import Change, Edit, Splice, rewrite, spliced
from prc.syntax import ancestors, line_of, text_of

RECORDER = "prc-recorder.cjs"
_MAX_IMPORTERS = 8
_BARE_IMPORT = re.compile(r"""^\s*(?:import|require\()\s*["']([^"']+)""", re.M)


@frozen
class Fix:
    """A fix that the syntax alone does not settle."""

    splices: Splices
    roots: Mapping[str, Node]  # the new trees of the files that are to be run
    only_import: bool  # they do the same operations once they are loaded


class Plan:
    """The fixes of one batch."""

    def __init__(self, project: Project, fixes: Sequence[Fix]) -> None:
        self._project, self._fixes = project, fixes
        self._numbers: dict[str, dict[Node, int]] = {}  # by file, the places that the recorder watches
        self._count = 0
        self._analyses: dict[str, File] = {}
        self._named: dict[str, list[instrument.Wrap]] = {}
        self._at_load: set[str] = set()
        self._described = [self._describe(fix) for fix in fixes]

    @cached_property
    def _files(self) -> list[str]:
        """The changed files, and those through which a caller can get to them."""
        changed = {path for fix in self._fixes if not fix.only_import for path in fix.roots}
        everything = changed | self._project.dependents(changed)
        return sorted(path for path in everything if not self._project.root(path).has_error)

    def lines(self) -> dict[str, set[int]]:
        """The lines whose tests are worth recording."""
        return {
            path: {line for node in numbers for line in range(line_of(node), node.end_point[0] + 2)}
            for path, numbers in self._numbers.items()
        } | {path: set(range(1, self._project.root(path).end_point[0] + 2)) for path in self._at_load}

    def recording(self, recorder: bytes) -> Change:
        """The change with which a test run records the calls that reach the fixes."""
        edits = [Edit(RECORDER, None, recorder, 0o644)]
        for path in self._files:
            way = posixpath.relpath(RECORDER, posixpath.dirname(path) or ".")
            way = way if way.startswith(".") else f"./{way}"
            wraps = [*instrument.recording(path, self._project.root(path), way, path in self._at_load)]
            wraps += instrument.watching(self._numbers.get(path, {}))
            content = spliced(self._project.tree.read(path), instrument.insertions(wraps))
            edits.append(rewrite(self._project.tree, path, content))
        return Change(edits)

    def data(self, recorded_only: bool) -> dict[str, Any]:
        """All that the probe needs, as JSON."""
        project = self._project
        defined = re.compile(r"\b(?:class|function)\s+([A-Z][\w$]*)")
        changed = {path for fix in self._fixes for path in fix.roots}
        return {
            "recordedOnly": recorded_only,
            "classes": {
                name: path for path in project.sources for name in defined.findall(project.text(path))
            },
            "variables": {path: instrument.declared(project.root(path)) for path in {*self._files, *changed}},
            "named": {path: _listed(instrument.insertions(self._naming(path))) for path in self._files},
            "hints": {path: hints.of_file(path, project.root(path)) for path in self._files},
            "fixes": self._described,
        }

    def _naming(self, path: str) -> list[instrument.Wrap]:
        if path not in self._named:
            self._named[path] = list(instrument.naming(path, self._project.root(path)))
        return self._named[path]

    def _describe(self, fix: Fix) -> dict[str, Any]:
        project = self._project
        found: list[dict[str, Any]] = []
        edits: dict[str, dict[str, object]] = {"old": {}, "new": {}}
        roots: dict[str, list[sites.Hunk]] = {
            path: [] if fix.only_import else list(sites.hunks(project.root(path), new))
            for path, new in fix.roots.items()
        }
        watched: list[int] = []
        for path, hunks in roots.items():
            for side, at in (("old", 0), ("new", 1)):
                numbers: dict[Node, int] = {}
                for node, mutants in (site for hunk in hunks for site in sites.sites(hunk[at], hunk[1 - at])):
                    if numbers.setdefault(node, len(found)) == len(found):
                        found.append({"side": side, "place": f"{path}:{line_of(node)}", "mutants": ()})
                    found[numbers[node]]["mutants"] = mutants or found[numbers[node]]["mutants"]
                if len(hunks) == len(roots) == 1 and len(hunks[0][at]) == 1:
                    top = sites.anchor(hunks[0][at][0])
                    if sites.is_value(top) and top in numbers and b"await" not in (top.text or b""):
                        found[numbers[top]]["paired"] = True
                for node in (
                    mark for old, _ in hunks[:8] if old and not at for mark in sites.landmarks(old[0])
                ):
                    if numbers.setdefault(node, len(found)) == len(found):
                        found.append({"side": side, "mutants": (), "optional": True})
                watched += [self._watch(path, node) for node in numbers if side == "old"]
                names = self._naming(path) if side == "old" else instrument.naming(path, fix.roots[path])
                edits[side][path] = _listed(instrument.insertions([*names, *instrument.watching(numbers)]))
        changed = [
            (path, node) for path, hunks in roots.items() for node in self._old_nodes(path, fix, hunks)
        ]
        units = {(path, instrument.unit_of(node)) for path, node in changed}
        at_load = [
            path for path, node in changed if not (unit := instrument.unit_of(node)) or _is_head(unit, node)
        ]
        self._at_load.update(at_load)
        near = [node for hunks in roots.values() for old, new in hunks for node in (*old, *new)]
        around = [
            next((a for a in ancestors(node) if a.type in nodes.FUNCTIONS), node) for _, node in changed
        ]
        return {
            "splices": {path: _listed(splices) for path, splices in fix.splices.items()},
            "probes": edits,
            "sites": found,
            "files": sorted(fix.roots),
            "importers": sorted({each for path in fix.roots for each in project.importers.get(path, ())})[
                :_MAX_IMPORTERS
            ],
            "entries": sorted({entry for path in fix.roots for entry in project.entries(path)}),
            "units": sorted(instrument.key_of(path, unit)[1:-1] for path, unit in units if unit),
            "atLoad": bool(at_load) or fix.only_import,
            "inserts": not all(old for hunks in roots.values() for old, _ in hunks),
            "unbound": next(
                (name for path, new in fix.roots.items() for name in self._unbound(path, new)), None
            ),
            "onlyImport": fix.only_import,
            "loadedForEffect": [
                name for path in fix.roots for name in _BARE_IMPORT.findall(project.text(path))
            ],
            "watched": watched + [self._watch(path, node) for path, node in changed],
            "resigned": [
                instrument.key_of(path, unit)[1:-1]
                for path, node in changed
                if (unit := instrument.unit_of(node)) and _is_head(unit, node)
            ],
            "near": hints.constants([*near, *(node.parent or node for node in near)], 20),
            "constants": hints.constants([*around, *(project.root(path) for path in fix.roots)]),
        }

    def _unbound(self, path: str, new: Node) -> list[str]:
        """The names that the old file declares, and the new one only uses."""
        old, file = self._project.root(path), self._analyses.setdefault(path, File(False, False))
        before, after = (Scope(root, None, file).outer_uses.keys() for root in (old, new))
        declared = {
            name
            for name in after - before
            if re.search(
                rf"\b(?:var|let|const|import|function|class)\b[^=;]*(?<![\w$.]){re.escape(name)}\b",
                text_of(old),
            )
        }
        return sorted(declared)

    def _old_nodes(self, path: str, fix: Fix, hunks: Sequence[sites.Hunk]) -> Iterable[Node]:
        """Where the old file changes. For an insertion, that is the block around it."""
        root = self._project.root(path)
        yield from (sites.anchor(old[0]) for old, _ in hunks if old)
        for splice in fix.splices[path] if not all(old for old, _ in hunks) else ():
            yield sites.anchor(root.descendant_for_byte_range(splice.start, splice.end) or root)

    def _watch(self, path: str, node: Node) -> int:
        """The number under which the recorder reports the node, or the nearest place that runs with it."""
        body = node.child_by_field_name("body") if node.type in nodes.FUNCTIONS else node
        candidates = (nodes.bare(body or node), *nodes.parts(body or node), *ancestors(node))
        place = next((n for n in candidates if sites.is_value(n) or sites.is_statement(n)), None)
        if place is None:
            return -1
        self._count += 1
        return self._numbers.setdefault(path, {}).setdefault(place, self._count)


def _is_head(unit: Node, node: Node) -> bool:
    return not nodes.contains(nodes.part(unit, "body"), node)


def _listed(splices: Iterable[Splice]) -> list[tuple[int, int, str]]:
    """Each byte is one character, so that any encoding survives JSON."""
    return [(splice.start, splice.end, splice.text.decode("latin-1")) for splice in sorted(splices)]
