"""Keeping formatted files formatted. A file that a formatter would have changed anyway is left alone."""

from collections.abc import Collection, Mapping

from prc.analysis.parsing import parse_error
from prc.languages.base.tools import Tool
from prc.model.change import Change, rewrite, sha256
from prc.model.sandbox import OUTPUT_FOLDER, JobResult
from prc.model.tree import Tree
from prc.tools.toolbox import Toolbox, does_not_run

_THEN_HAND_BACK = f"""
"$@" || exit; shift $(($# - COUNT)); n=0
for file; do cat "$file" >{OUTPUT_FOLDER}/$n || exit; n=$((n + 1)); done"""
_Files = Mapping[str, bytes]


class Formatters:
    """Runs a project's formatters, each once for the same bytes. They always have the base's settings."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._known: dict[tuple[Tool, str, str], bytes | None] = {}  # None if it could not format them
        self._working: set[Tool] = set()

    def kept(self, tool: Tool, base: Tree, paths: Collection[str]) -> list[str]:
        """Those of the files that are in the base, and that the formatter would leave alone there."""
        old = {path: base.read(path) for path in paths if tool.covers(path) and base.inventory.has_file(path)}
        return [path for path, data in self.output(tool, base, old).items() if data == old[path]]

    def wrapped(self, base: Tree, paths: Collection[str]) -> set[str]:
        """Those of the files whose long lines are a formatter's to wrap."""
        tools = (tool for tool in self._toolbox.covering("formatter", paths) if tool.wraps)
        return {path for tool in tools for path in self.kept(tool, base, paths)}

    def formatted(self, base: Tree, change: Change) -> dict[str, bytes]:
        """The new files, and the changed ones that were formatted before, as the formatters want them."""
        files = {edit.path: edit.content for edit in change.edits if not parse_error(edit.path, edit.content)}
        result: dict[str, bytes] = {}
        for tool in self._toolbox.covering("formatter", files):
            added = [path for path in files if tool.covers(path) and path not in base.inventory.entries]
            given = {path: result.get(path, files[path]) for path in (*self.kept(tool, base, files), *added)}
            for path, data in self.output(tool, base, given).items():
                result[path] = given[path] if data is None else data
        return result

    def output(self, tool: Tool, base: Tree, files: _Files) -> dict[str, bytes | None]:
        """What the formatter makes of each file, or None where it fails."""
        keys = {path: (tool, path, sha256(data)) for path, data in files.items()}
        if fresh := {path: data for path, data in files.items() if keys[path] not in self._known}:
            self._known |= {keys[path]: data for path, data in self._bisected(tool, base, fresh).items()}
        return {path: self._known[key] for path, key in keys.items()}

    def _bisected(self, tool: Tool, base: Tree, files: _Files) -> dict[str, bytes | None]:
        """One file that it cannot read makes a formatter fail for all."""
        result = self._run(tool, base, files)
        if result.process.ok:
            self._working.add(tool)
            return {path: result.outputs.get(str(at)) for at, path in enumerate(files)}
        paths = list(files)
        if tool not in self._working:
            if not self._run(tool, base, {paths[0]: tool.empty_file}).process.ok:
                raise does_not_run(tool, result.process)
            self._working.add(tool)
        if len(paths) == 1:
            return {paths[0]: None}
        halves = (paths[: len(paths) // 2], paths[len(paths) // 2 :])
        return {
            p: data
            for half in halves
            for p, data in self._bisected(tool, base, {p: files[p] for p in half}).items()
        }

    def _run(self, tool: Tool, base: Tree, files: _Files) -> JobResult:
        edits = (rewrite(base, path, data) for path, data in files.items())
        change = Change(edit for edit in edits if edit.old_sha256 != sha256(edit.content))
        script = _THEN_HAND_BACK.replace("COUNT", str(len(files)))
        return self._toolbox.run(tool, base, change, script, list(files), {})
