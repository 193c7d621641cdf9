"""Semgrep, with rules from local files."""

import itertools
from typing import Any

from prc import scratch
from prc.detect.categories import cwes_in, severity_named
from prc.detect.scanners.adapter import Results, Setup, stage
from prc.detect.scanners.positions import Positions, positions_in
from prc.detect.scanners.program import report_of
from prc.detect.scanners.python_adapter import PythonAdapter, Sandboxed
from prc.detect.sources import Sources
from prc.errors import InputError, UnavailableError
from prc.languages.registry import language_of, parse
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.paths import name_of
from prc.tree.snapshot import take_copy
from prc.tree.traits import BINARY

_CONFIGS = (".semgrep.yml", ".semgrep.yaml", ".semgrep", "semgrep.yml", "semgrep.yaml")
_IGNORE_FILES = (".semgrepignore", ".gitignore")  # the first may include the second
_MAX_BYTES = 1_000_000  # semgrep skips larger files
_EXITS = range(15)
_OPTIONS = (
    "scan",
    "--json",
    "--metrics=off",
    "--disable-version-check",
    "--no-git-ignore",
    "--no-rewrite-rule-ids",
)


class Semgrep(PythonAdapter):
    """Scans a folder of staged files, because naming files would override `.semgrepignore`."""

    name = executable = "semgrep"
    install = "pipx install semgrep"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        inventory = self.baseline.inventory
        present = (name for name in _CONFIGS if name in inventory.entries)
        own = [self.baseline.root / name for name in present if inventory.entries[name].kind != "link"]
        self._configs = [*map(setup.rule_path, setup.rules)] or own
        self._has_other_rules = any(path not in self._configs for path in own)
        if not self._configs:
            raise InputError(
                "semgrep needs rules, and prc downloads none: add .semgrep.yml, or give --rules PATH"
            )
        self._ignore_files = [path for path in inventory.files() if name_of(path) in _IGNORE_FILES]

    def is_configured(self) -> bool:
        return self._has_other_rules

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        entries, traits = tree.inventory.entries, tree.inventory.traits
        texts = {
            path for path in files if entries[path].size <= _MAX_BYTES and not traits.get(path, 0) & BINARY
        }
        large = [path for path in files if entries[path].size > _MAX_BYTES and language_of(path)]
        for path in itertools.filterfalse(Sources(tree).left_out, large):
            results.unreadable[path] = f"semgrep skips files over {_MAX_BYTES:,} bytes"
        if not texts:
            return
        report = self._report(tree, texts, deadline)
        self.note_version(results, report["version"])
        results.examined |= texts.intersection(report["paths"]["scanned"])
        for error in report["errors"]:
            if error.get("path") in texts:  # the message would quote the source
                kind = error["type"]
                results.unreadable[error["path"]] = kind if isinstance(kind, str) else kind[0]
            elif not error.get("path"):
                results.unchecked.append(f"a rule did not run: {str(error.get('message'))[:200]}")
        for path in filter(language_of, results.examined - results.unreadable.keys()):
            # Semgrep does not even parse a file that lacks the words of its patterns.
            if (root := parse(path, tree.read(path))) and root.has_error:
                results.unreadable[path] = "syntax error"
        positions = positions_in(tree, "bytes")
        results.findings += [
            _finding(r, positions(r["path"])) for r in report["results"] if r["path"] in texts
        ]

    def _report(self, tree: Tree, files: set[str], deadline: Deadline) -> Any:
        with scratch.folder() as folder:
            project = stage(self.baseline, self._ignore_files, stage(tree, files, folder / "project"))
            arguments = [*_OPTIONS, *(f"--config={path}" for path in self._configs), "."]
            if isinstance(self.program, Sandboxed):
                staged = take_copy(project)
                done = self.program.run(
                    staged, arguments, deadline, exits=_EXITS, mounts=self._configs
                ).process
            else:
                (project / ".git").mkdir()  # where its search for ignore files stops
                env = {"SEMGREP_SETTINGS_FILE": f"{folder}/settings.yml", "SEMGREP_LOG_FILE": f"{folder}/log"}
                done = self.program.run(arguments, deadline, cwd=project, exits=_EXITS, env=env)
        report = report_of("semgrep", done)
        broken = [e for e in report["errors"] if e["level"] == "error" and e.get("path") not in files]
        if broken or done.exit_code > 1:
            said = "; ".join(str(error.get("message") or error.get("long_msg")) for error in broken[:3])
            raise UnavailableError(
                f"semgrep cannot use its rules, and exited with {done.exit_code}: {said[:2000]}"
            )
        return report


def _finding(item: Any, file: Positions) -> Finding:
    extra = item["extra"]
    start, end = file.at_index(item["start"]["offset"]), file.at_index(item["end"]["offset"])
    edits = [(start, end, extra["fix"])] if "fix" in extra else []
    metadata = extra.get("metadata") or {}
    return Finding(
        scanner="semgrep",
        rule=item["check_id"],
        summary=" ".join(extra["message"].split()),
        severity=severity_named(extra["severity"]) or "medium",
        category="security" if metadata.get("category") == "security" else "quality",
        cwes=cwes_in(metadata.get("cwe")),
        locations=(file.location(start, end),),
        suggestion=file.suggestion(edits, "unsafe", "semgrep"),
    )
