"""Keeping a project's last baseline and comparisons, for the next run on the same base in the same environment."""

import contextlib
import functools
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, fields_dict, frozen

from prc.model.change import sha256
from prc.model.evidence import Comparison
from prc.model.sandbox import SandboxOptions, SuiteKind
from prc.model.suite import SuiteRun
from prc.model.tree import Tree
from prc.model.variables import variables_of
from prc.records.state import write_whole
from prc.sandbox.local import LocalSandbox
from prc.sandbox.toolchains import is_system
from prc.tree.walk import IGNORED

if TYPE_CHECKING:
    from cattrs.preconf.json import JsonConverter

_WORTH_KEEPING_MS = 500
_MAX_AGE_SECONDS = 24 * 3600
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)
_PRC = Path(__file__).parents[1]
_Row = tuple[str, int, int, int]  # a path, with its inode, size and change time


@frozen
class _Kept:
    key: str
    watch: frozenset[str]
    run: SuiteRun


class StoredBaseline:
    """One file for each project and suite. Its user must run again the tests that did not pass in it."""

    def __init__(
        self,
        folder: Path,
        base: Tree,
        kind: SuiteKind,
        command: Sequence[str],
        sandbox: LocalSandbox,
        watch: frozenset[str],
    ) -> None:
        self._file, self._began = folder / kind, time.time_ns()
        self._base, self._command, self._sandbox, self._watch = base, command, sandbox, watch

    @functools.cached_property
    def _files(self) -> list[_Row]:
        """An environment takes longer to walk than a quick suite to run, so this waits until it is needed."""
        ignored = (self._sandbox.original / path for path in self._base.inventory.omitted.get(IGNORED, ()))
        shown = (row for bind in self._sandbox.shared for row in _status(bind.source))
        return [*shown, *map(_row, filter(Path.is_file, ignored))]

    @property
    def _key(self) -> str:
        sandbox, inventory = self._sandbox, self._base.inventory
        options = {name: getattr(sandbox.options, name) for name in fields_dict(SandboxOptions)}
        settings = (
            options,
            variables_of(sandbox.options.test_env),
            sandbox.runtime.sha256,
            list(_status(_PRC)),
        )
        return sha256(
            ascii([inventory.digest, inventory.git_commit, self._command, settings, self._files]).encode()
        )

    @functools.cached_property
    def of_this_base(self) -> _Kept | None:
        """What was recently stored for the same files, under whatever conditions. That is quick to tell."""
        try:
            if time.time() - self._file.stat().st_mtime > _MAX_AGE_SECONDS:
                return None
            digest, text, cache = self._file.read_bytes().split(b"\n", 2)
            if digest != self._base.inventory.digest.encode():
                return None
            kept = _converter().loads(text, _Kept)
        except _UNREADABLE:
            return None
        return evolve(kept, run=evolve(kept.run, cache=cache))

    def load(self) -> SuiteRun | None:
        """The baseline, if it is recent, was made under the same conditions, and measured these files."""
        kept = self.of_this_base
        return kept.run if kept and kept.key == self._key and kept.watch.issuperset(self._watch) else None

    def save(self, run: SuiteRun) -> None:
        """Keep a whole run that took a while, if nothing changed under it. A full disk costs only the saving."""
        if (
            run.complete
            and run.execution.workspace_unchanged
            and run.execution.duration_ms >= _WORTH_KEEPING_MS
            and all(changed < self._began for *_, changed in self._files)
        ):
            with contextlib.suppress(OSError):
                kept = _Kept(self._key, self._watch, evolve(run, cache=b""))
                head = f"{self._base.inventory.digest}\n{_converter().dumps(kept)}\n"
                write_whole(self._file, head.encode() + run.cache)


def load_comparisons(folder: Path, baselines: Collection[SuiteRun]) -> dict[str, Comparison]:
    """Those that were made beside these very baselines, and so under the conditions that those were reused for."""
    with contextlib.suppress(*_UNREADABLE):
        kept = _converter().loads((folder / "comparisons").read_bytes(), dict[str, dict[str, Comparison]])
        return kept[_names(baselines)]
    return {}


def save_comparisons(folder: Path, baselines: Collection[SuiteRun], found: Mapping[str, Comparison]) -> None:
    """Keep them, if the baselines are worth keeping."""
    if all(run.execution.duration_ms >= _WORTH_KEEPING_MS for run in baselines):
        with contextlib.suppress(OSError):
            write_whole(folder / "comparisons", _converter().dumps({_names(baselines): found}).encode())


def _names(baselines: Collection[SuiteRun]) -> str:
    return " ".join(sorted(run.execution.execution_id for run in baselines))


def _converter() -> "JsonConverter":
    from cattrs.preconf.json import make_converter

    converter = make_converter(detailed_validation=False)
    # Executed lines run to millions, too many to convert one by one.
    converter.register_structure_hook_func(
        lambda kind: kind == frozenset[int], lambda lines, _: frozenset(lines)
    )
    converter.register_unstructure_hook_func(lambda kind: kind == frozenset[int], list)
    return converter


def _status(root: Path) -> Iterator[_Row]:
    """Of each file that a sandbox is shown. No edit keeps a change time. The system is known by its top folders."""
    yield _row(root)
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in ("__pycache__", ".cache"))
        yield from (
            _row(os.path.join(folder, name)) for name in (folders if is_system(root) else sorted(files))
        )
        if is_system(root):
            return


def _row(path: str | Path) -> _Row:
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        return str(path), status.st_ino, status.st_size, status.st_ctime_ns
    return str(path), 0, 0, 0
