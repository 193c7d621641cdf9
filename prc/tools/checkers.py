"""Running checkers: once for the same bytes, and from the cache that they made on the base."""

import contextlib
import posixpath
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from prc.languages.base.tools import CACHE_FOLDER, Diagnostic, Tool
from prc.model.change import Change
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Completed
from prc.model.tree import Tree
from prc.tools.toolbox import Toolbox, does_not_run
from prc.tree.overlay import Overlay
from prc.tree.snapshot import digest_of

_CACHE = "cache.tar"
_KEEPING = f"""mkdir {CACHE_FOLDER}; "$@"; status=$?
tar -cf {OUTPUT_FOLDER}/{_CACHE} -C {CACHE_FOLDER} . || rm -f {OUTPUT_FOLDER}/{_CACHE}; exit $status"""
_REUSING = f"""mkdir {CACHE_FOLDER}
[ ! -f {INPUT_FOLDER}/{_CACHE} ] || tar -xf {INPUT_FOLDER}/{_CACHE} -C {CACHE_FOLDER}; exec "$@" """
# mypy takes a file of the same size and second for unchanged, so a later copy must be made in a later second.
_WORTH_A_CACHE_SECONDS = 1
_KILLED = 124  # from here on, an exit status is that of a time limit, the shell or a signal
_MAX_CACHE_BYTES = 2**29


class CheckerRun(NamedTuple):
    """One run of a checker. The paths of its diagnostics are the project's."""

    process: Completed
    diagnostics: list[Diagnostic]
    is_whole: bool  # it passed, or its diagnostics are all that it has to say


class Checkers(contextlib.ExitStack):
    """The runs of one project's checkers."""

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._toolbox = toolbox
        self._runs: dict[tuple[Tool, str], Future[CheckerRun]] = {}
        self._first: dict[Tool, Future[CheckerRun]] = {}
        self._caches: dict[Tool, bytes] = {}
        self._pool = self.enter_context(ThreadPoolExecutor(2))
        self.callback(toolbox.deadline.cancel)  # on the way out, first end what still runs

    def start_baselines(self, base: Tree, paths: Collection[str]) -> None:
        """Let the checkers of these files run on the base meanwhile."""
        for tool in self._toolbox.covering("checker", paths):
            self._start(tool, base, Change(()))

    def baseline(self, tool: Tool, base: Tree) -> CheckerRun:
        """Raises `BaselineError` if there is nothing to compare with."""
        run = self._start(tool, base, Change(())).result()
        if not run.is_whole:
            raise does_not_run(tool, run.process)
        return run

    def after(self, tool: Tool, base: Tree, change: Change) -> CheckerRun:
        """The run on a base with a change."""
        return self._start(tool, base, change).result()

    def _start(self, tool: Tool, base: Tree, change: Change) -> Future[CheckerRun]:
        tree = Overlay(base, change)
        if (key := (tool, digest_of(tree.inventory.entries))) not in self._runs:
            self._runs[key] = self._pool.submit(self._run, tool, base, change, tree, tool not in self._first)
            self._first.setdefault(tool, self._runs[key])
        return self._runs[key]

    def _run(self, tool: Tool, base: Tree, change: Change, tree: Tree, is_first: bool) -> CheckerRun:
        """Only the base's cache is kept, so no change can bear on the verdict of another."""
        files = [
            path for path in tree.inventory.files() if tool.files and tool.covers(path) and tool.files(path)
        ]
        keeps = is_first and not change.operations
        inputs = {_CACHE: self._caches[tool]} if tool in self._caches else {}
        result = self._toolbox.run(tool, base, change, _KEEPING if keeps else _REUSING, files, inputs)
        done, cache = result.process, result.outputs.get(_CACHE, b"")
        if keeps and done.seconds > _WORTH_A_CACHE_SECONDS and 0 < len(cache) <= _MAX_CACHE_BYTES:
            self._caches[tool] = cache
        said, start = tool.read(done), posixpath.join(result.workspace, tool.command.folder)
        placed = (
            d._replace(path=posixpath.relpath(posixpath.join(start, d.path), result.workspace))
            for d in said.diagnostics
        )
        found = [d for d in placed if tree.inventory.has_file(d.path) or d.rule]
        return CheckerRun(
            done, found, done.ok or (said.complete and bool(found) and done.exit_code < _KILLED)
        )
