"""Running checkers: once for the same bytes, and from the cache that they made on a base."""

import contextlib
import posixpath
import time
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from prc.languages.base.tools import CACHE_FOLDER, Diagnostic, Tool
from prc.model.change import Change, sha256
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Completed
from prc.model.tree import Tree
from prc.records.state import write_whole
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
_MAX_CACHE_AGE_SECONDS = 24 * 3600
_UNCHANGED = Change(())
_NOTHING_TO_CHECK = Completed(ending="exited", exit_code=0, stdout=b"", stderr=b"", seconds=0)


class CheckerRun(NamedTuple):
    """One run of a checker. The paths of its diagnostics are the project's."""

    process: Completed
    diagnostics: list[Diagnostic]
    is_whole: bool  # it passed, or its diagnostics are all that it has to say


class Checkers(contextlib.ExitStack):
    """The runs of one project's checkers. Each checker tells for itself what in its cache is out of date."""

    def __init__(self, toolbox: Toolbox, kept_in: Path | None = None) -> None:
        super().__init__()
        self._toolbox, self._kept_in = toolbox, kept_in
        self._runs: dict[tuple[Tool, str, tuple[str, ...]], Future[CheckerRun]] = {}
        self._of_files: dict[tuple[Tool, str, str, str], list[Diagnostic]] = {}
        self._caches: dict[Tool, bytes] = {}
        self._filling: dict[Tool, Future[CheckerRun]] = {}  # the run that makes a cache
        self._pool = self.enter_context(ThreadPoolExecutor(2))
        self.callback(toolbox.deadline.cancel)  # on the way out, first end what still runs

    def start_baselines(self, base: Tree, paths: Collection[str]) -> None:
        """Let the checkers of these files make the caches that they lack meanwhile."""
        for tool in self._toolbox.covering("checker", paths):
            self._warm(tool, base)

    def start(self, base: Tree, change: Change) -> None:
        """Let the checkers of a change run on it meanwhile."""
        for tool in self._toolbox.covering("checker", change.paths):
            self._start(tool, base, change, change.paths)

    def baseline(self, tool: Tool, base: Tree, paths: Collection[str]) -> CheckerRun:
        """For a change to these files. Raises `BaselineError` if there is nothing to compare with."""
        if not (run := self._start(tool, base, _UNCHANGED, paths).result()).is_whole:
            raise does_not_run(tool, run.process)
        return run

    def after(self, tool: Tool, base: Tree, change: Change) -> CheckerRun:
        """The run on a base with a change."""
        return self._start(tool, base, change, change.paths).result()

    def by_file(self, base: Tree, change: Change) -> dict[str, list[Diagnostic]]:
        """What the checkers that judge each file alone say of the changed files, old errors included."""
        tools = (tool for tool in self._toolbox.covering("checker", change.paths) if tool.by_file)
        errors = [error for tool in tools for error in self.after(tool, base, change).diagnostics]
        return {path: [error for error in errors if error.path == path] for path in change.paths}

    def _warm(self, tool: Tool, base: Tree) -> None:
        """Only a base's cache is kept, so no change can bear on the verdict of another."""
        if tool.has_cache and tool not in self._caches:
            self._caches[tool] = self._stored(tool)
            if not self._caches[tool]:
                files = _operands(tool, base, ())
                run = self._pool.submit(self._fill, tool, base, files)
                self._runs[tool, base.inventory.digest, files] = self._filling[tool] = run

    def _start(self, tool: Tool, base: Tree, change: Change, paths: Collection[str]) -> Future[CheckerRun]:
        self._warm(tool, base)
        tree = Overlay(base, change) if change.operations else base
        files = _operands(tool, tree, paths)
        if (
            key := (tool, tree.inventory.digest or digest_of(tree.inventory.entries), files)
        ) not in self._runs:
            self._runs[key] = self._pool.submit(
                self._new_files if tool.needs else self._from_cache, tool, base, change, files
            )
        return self._runs[key]

    def _fill(self, tool: Tool, base: Tree, files: Sequence[str]) -> CheckerRun:
        run, cache = self._run(tool, base, _UNCHANGED, files, _KEEPING, b"")
        if run.is_whole and run.process.seconds > _WORTH_A_CACHE_SECONDS and len(cache) <= _MAX_CACHE_BYTES:
            self._caches[tool] = cache
            if file := self._file(tool):
                with contextlib.suppress(OSError):  # a full disk costs only the saving
                    write_whole(file, cache)
        return run

    def _new_files(self, tool: Tool, base: Tree, change: Change, files: Sequence[str]) -> CheckerRun:
        """A checker that follows no import says the same of the same bytes, among the same settings and names."""
        entries = Overlay(base, change).inventory.entries
        around = digest_of({p: e._replace(sha256="") if tool.covers(p) else e for p, e in entries.items()})
        keys = {path: (tool, around, path, entries[path].sha256) for path in files}
        unseen = [path for path in files if keys[path] not in self._of_files]
        run = self._from_cache(tool, base, change, unseen)
        errors = [] if run.process.ok else run.diagnostics
        old = [error for path in files if path not in unseen for error in self._of_files[keys[path]]]
        if run.is_whole and all(error.path in unseen for error in errors):
            self._of_files |= {
                keys[path]: [error for error in errors if error.path == path] for path in unseen
            }
        process = evolve(run.process, exit_code=1) if old and run.process.ok else run.process
        return CheckerRun(process, [*old, *errors], run.is_whole)

    def _from_cache(self, tool: Tool, base: Tree, change: Change, files: Sequence[str]) -> CheckerRun:
        """A damaged cache must not count against a change."""
        if tool.by_file and not files:
            return CheckerRun(_NOTHING_TO_CHECK, [], True)
        wait([self._filling[tool]] if tool in self._filling else [])
        run, _ = self._run(tool, base, change, files, _REUSING, cache := self._caches.get(tool, b""))
        return self._run(tool, base, change, files, _REUSING, b"")[0] if cache and not run.is_whole else run

    def _run(
        self, tool: Tool, base: Tree, change: Change, files: Sequence[str], script: str, cache: bytes
    ) -> tuple[CheckerRun, bytes]:
        inventory = Overlay(base, change).inventory
        result = self._toolbox.run(tool, base, change, script, files, {_CACHE: cache} if cache else {})
        done, said = result.process, tool.read(result.process)
        start = posixpath.join(result.workspace, tool.command.folder)
        placed = (
            d._replace(path=posixpath.relpath(posixpath.join(start, d.path), result.workspace))
            for d in said.diagnostics
        )
        found = [d for d in placed if inventory.has_file(d.path) or d.rule]
        is_whole = done.ok or (said.complete and bool(found) and done.exit_code < _KILLED)
        return CheckerRun(done, found, is_whole), result.outputs.get(_CACHE, b"")

    def _file(self, tool: Tool) -> Path | None:
        name = sha256(ascii([tool.program, tool.arguments, tool.command.folder]).encode())
        return self._kept_in and self._kept_in / f"{tool.name}-{name[:16]}.tar"

    def _stored(self, tool: Tool) -> bytes:
        with contextlib.suppress(OSError):
            if (file := self._file(tool)) and time.time() - file.stat().st_mtime < _MAX_CACHE_AGE_SECONDS:
                return file.read_bytes()
        return b""


def _operands(tool: Tool, tree: Tree, changed: Collection[str]) -> tuple[str, ...]:
    if tool.by_file:
        return tuple(path for path in sorted(changed) if tool.covers(path) and tree.inventory.has_file(path))
    return tuple(filter(tool.covers, filter(tool.files, tree.inventory.files()))) if tool.files else ()
