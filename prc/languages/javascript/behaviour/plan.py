"""What the probes are told about the fixes that must be run."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import frozen
from tree_sitter import Node

from prc.languages.base.comparison import Splices
from prc.languages.javascript.behaviour import hints, instrument, nodes, sites
from prc.languages.javascript.behaviour.operations.scopes import LexicalScope, ScopedFile
from prc.languages.javascript.behaviour.project import NodeProject, parse
from prc.model.change import Change, Edit, Splice, rewrite, spliced
from prc.syntax import ancestors, line_of, text_of, walk

RECORDER = "prc-recorder.cjs"
_MAX_IMPORTERS = 8
_MAX_PATTERNS = 8
_VARIABLE = re.compile(r"""\bprocess\.env(?:\??\.|\[["'])(\w+)""")
_BARE_IMPORT = re.compile(r"""^\s*(?:import|require\()\s*["']([^"']+)""", re.M)


@frozen
class PlannedFix:
    """A fix that the syntax alone does not settle."""

    splices: Splices
    roots: Mapping[str, Node]  # the new trees of the files that are to be run
    only_import: bool  # they do the same operations once they are loaded


class ComparisonPlan:
    """The fixes of one batch."""

    def __init__(self, project: NodeProject, fixes: Sequence[PlannedFix]) -> None:
        self._project, self._fixes = project, fixes
        self._numbers: dict[str, dict[Node, int]] = {}  # by file, the places that the recorder watches
        self._count = 0
        self._analysis = ScopedFile(in_cycle=False, elides_imports=False)
        self._changed: list[tuple[str, Node]] = []
        self._named: dict[str, list[instrument.Wrap]] = {}
        self._at_load: set[str] = set()
        self._described = [self._describe(fix) for fix in fixes]

    @cached_property
    def _files(self) -> list[str]:
        """The changed files, and those through which a caller can get to them."""
        changed = {path for fix in self._fixes if not fix.only_import for path in fix.roots}
        everything = changed | self._project.dependents(changed)
        return sorted(path for path in everything if not self._project.root(path).has_error)

    def places(self) -> list[tuple[str, range]]:
        """The runs of lines whose tests are worth recording."""
        return [(path, range(line_of(node), node.end_point[0] + 2)) for path, node in self._changed]

    def recording(self, recorder: bytes) -> Change:
        """The change with which a test run records the calls that reach the fixes."""
        edits = [Edit(RECORDER, None, recorder, 0o644)]
        for path in self._files:
            way = posixpath.relpath(RECORDER, posixpath.dirname(path) or ".")
            way = way if way.startswith(".") else f"./{way}"
            wraps = [*instrument.recording(path, self._project.root(path), way, path in self._at_load)]
            wraps += instrument.watching(self._numbers.get(path, {}))
            content = spliced(self._project.tree.read(path), instrument.insertions(wraps))
            if not parse(path, content).has_error:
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

    def _describe(self, fix: PlannedFix) -> dict[str, Any]:
        project = self._project
        hunks = {
            path: [] if fix.only_import else list(sites.hunks(project.root(path), new))
            for path, new in fix.roots.items()
        }
        changed = [(path, node) for path in hunks for node in self._old_nodes(path, fix, hunks[path])]
        units = [(path, node, instrument.unit_of(node)) for path, node in changed]
        inside = [(path, node) for path, node, unit in units if unit and not _is_head(unit, node)]
        at_load = {path for path, node in changed if (path, node) not in inside}
        self._at_load |= at_load
        self._changed += [*inside, *((path, project.root(path)) for path in at_load)]
        keys = [
            (instrument.key_of(path, unit)[1:-1], _is_head(unit, node)) for path, node, unit in units if unit
        ]
        importers = {importer for path in fix.roots for importer in project.importers.get(path, ())}
        near = [node for own in hunks.values() for old, new in own for node in (*old, *new)]
        around = [
            next((a for a in ancestors(node) if a.type in nodes.FUNCTIONS), node) for _, node in changed
        ]
        return {
            **self._probes(fix, hunks, changed),
            "splices": {path: _listed(splices) for path, splices in fix.splices.items()},
            "files": sorted(fix.roots),
            "importers": sorted(importers)[:_MAX_IMPORTERS],
            "entries": sorted({entry for path in fix.roots for entry in project.entries(path)}),
            "units": sorted({key for key, _ in keys}),
            "newHeads": [key for key, is_head in keys if is_head],
            "atLoad": bool(at_load) or fix.only_import,
            "onlyImport": fix.only_import,
            "inserts": not all(old for own in hunks.values() for old, _ in own),
            "unbound": [name for path, new in fix.roots.items() for name in self._unbound(path, new)],
            "loadedForEffect": [
                name for path in fix.roots for name in _BARE_IMPORT.findall(project.text(path))
            ],
            "environment": sorted(
                {name for path in fix.roots for name in _VARIABLE.findall(project.text(path))}
            ),
            "patterns": _patterns([*map(sites.anchor, near), *around]),
            "spreads": any(_spreads(new) and not _spreads(old) for own in hunks.values() for old, new in own),
            "near": hints.constants([*near, *(node.parent or node for node in near)], 20, properties=True),
            "constants": hints.constants([*around, *map(project.root, fix.roots)]),
        }

    def _probes(
        self, fix: PlannedFix, hunks: Mapping[str, list[sites.TokenHunk]], changed: list[tuple[str, Node]]
    ) -> dict[str, Any]:
        """The numbered sites of both sides, the text that watches them, and the recorder's numbers for them."""
        found: list[dict[str, Any]] = []
        probes: dict[str, dict[str, object]] = {"old": {}, "new": {}}
        watched = list(changed)
        for (path, own), side in itertools.product(hunks.items(), probes):
            pairs = own if side == "old" else [(new, old) for old, new in own]
            numbers: dict[Node, int] = {}
            listed = [site for mine, other in pairs for site in sites.sites(mine, other)]
            listed += [
                mark for mine, _ in pairs[:8] if mine and side == "old" for mark in sites.landmarks(mine[0])
            ]
            tops = [sites.anchor(node) for mine, _ in pairs for node in mine] if len(hunks) == 1 else []
            for node, mutants, optional in sorted(listed, key=lambda site: not site.mutants):
                if numbers.setdefault(node, len(found)) == len(found):
                    paired = tops == [node] and sites.is_value(node) and "await" not in text_of(node)
                    place = f"{path}:{line_of(node)}"
                    found.append(
                        {
                            "side": side,
                            "place": place,
                            "mutants": mutants,
                            "optional": optional,
                            "paired": paired,
                        }
                    )
            watched += [(path, node) for node in numbers if side == "old"]
            names = self._naming(path) if side == "old" else instrument.naming(path, fix.roots[path])
            probes[side][path] = _listed(instrument.insertions([*names, *instrument.watching(numbers)]))
        return {"sites": found, "probes": probes, "watched": [self._watch(*each) for each in watched]}

    def _unbound(self, path: str, new: Node) -> list[str]:
        """The names that the old file declares, and the new one only uses."""
        before, after = (LexicalScope(root, None, self._analysis) for root in (self._project.root(path), new))
        declares = r"\b(?:var|let|const|import|function|class)\b[^=;]*(?<![\w$.]){}\b"
        freed = sorted(after.outer_uses.keys() - before.outer_uses.keys())
        code = bytearray(self._project.tree.read(path))
        for node in walk(self._project.root(path)) if freed else ():
            if node.type in ("type_annotation", "string", "comment"):  # which declare nothing
                code[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
        return [
            name
            for name in freed
            if re.search(declares.format(re.escape(name)), code.decode(errors="replace"))
        ]

    def _old_nodes(self, path: str, fix: PlannedFix, hunks: Sequence[sites.TokenHunk]) -> Iterable[Node]:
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


def _patterns(roots: Iterable[Node]) -> list[str]:
    found = (text_of(node) for root in roots for node in walk(root) if node.type == "regex_pattern")
    return list(dict.fromkeys(found))[:_MAX_PATTERNS]


def _spreads(roots: Iterable[Node]) -> bool:
    """Whether a call takes a list's items as its arguments. The stack holds only so many."""
    return any(
        (node.type == "spread_element" and nodes.holder(node).type == "arguments")
        or (not node.child_count and node.text == b"apply")
        for root in roots
        for node in walk(sites.anchor(root))
    )


def _is_head(unit: Node, node: Node) -> bool:
    return not nodes.contains(nodes.part(unit, "body"), node)


def _listed(splices: Iterable[Splice]) -> list[tuple[int, int, str]]:
    """Each byte is one character, so that any encoding survives JSON."""
    return [(splice.start, splice.end, splice.text.decode("latin-1")) for splice in sorted(splices)]
