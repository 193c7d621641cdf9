"""Bandit, for Python."""

import configparser
import json
import os
import re
import tomllib
from typing import Any

import yaml

from prc import scratch
from prc.detect.categories import severity_named
from prc.detect.scanners.adapter import Results, Setup, without_ignored_files
from prc.detect.scanners.positions import Positions, positions_in
from prc.detect.scanners.program import batches, report_of
from prc.detect.scanners.python_adapter import PythonAdapter, Sandboxed
from prc.errors import InputError
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.sandbox import INPUT_FOLDER, Completed
from prc.model.tree import Tree
from prc.paths import suffix_of

_CONFIGS = ("pyproject.toml", "bandit.yaml", "bandit.yml", ".bandit.yaml", ".bandit.yml")
_INI_LISTS = {"exclude": "exclude_dirs", "skips": "skips", "tests": "tests"}
_EXITS = (0, 1, 2)
_UNKNOWN_RULE = re.compile(rb"Unknown test found in profile: (\S+)")
_MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    RecursionError,
    configparser.Error,
    yaml.YAMLError,
)


class Bandit(PythonAdapter):
    """Gets its settings in a file of prc's making, because a `.bandit` can also name a file to write."""

    name = executable = "bandit"
    reads_files_singly = True
    install = "pipx install bandit"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._codes = [code.upper() for code in setup.rule_codes()]
        chosen = {"tests": self._codes, "skips": []} if self._codes else {}
        self._settings = _as_json(_settings(self.baseline) | chosen)

    def is_configured(self) -> bool:
        return any(_read(self.baseline, name) for name in (".bandit", *_CONFIGS))

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        self.note_version(results)
        positions = positions_in(tree, "bytes")
        for batch in batches(path for path in files if suffix_of(path) in (".py", ".pyw")):
            done = self._run(tree, batch, deadline)
            if self._codes and (unknown := _UNKNOWN_RULE.search(done.stderr)):
                raise InputError(f"--rules: bandit has no rule {unknown[1].decode()}; give codes like B506")
            report = report_of("bandit", done)
            results.examined |= set(map(os.path.normpath, report["metrics"])) - {"_totals"}
            results.unreadable |= {os.path.normpath(e["filename"]): e["reason"] for e in report["errors"]}
            for item in report["results"]:
                results.findings.append(_finding(item, positions(os.path.normpath(item["filename"]))))

    def _run(self, tree: Tree, paths: list[str], deadline: Deadline) -> Completed:
        def arguments(folder: object) -> list[str]:
            return [
                "-q",
                "--format=json",
                f"--ini={folder}/bandit.ini",
                f"--configfile={folder}/bandit.yaml",
                *paths,
            ]

        inputs = {"bandit.yaml": self._settings.encode(), "bandit.ini": b"[bandit]\n"}
        if isinstance(self.program, Sandboxed):
            with without_ignored_files(tree, self.baseline) as copy:
                return self.program.run(
                    copy, arguments(INPUT_FOLDER), deadline, exits=_EXITS, inputs=inputs
                ).process
        with scratch.folder() as folder:
            for name, content in inputs.items():
                (folder / name).write_bytes(content)
            return self.program.run(arguments(folder), deadline, cwd=tree.root, exits=_EXITS)


def _finding(item: Any, file: Positions) -> Finding:
    line, lines = max(1, item["line_number"]), item["line_range"] or [1]
    column = max(0, item["col_offset"]) + 1 if line == lines[0] else 1  # it belongs to the first line
    start = min(file.at(line, column), file.end_of(line))
    return Finding(
        scanner="bandit",
        rule=item["test_id"],
        summary=item["issue_text"],
        severity=severity_named(item["issue_severity"]) or "medium",
        category="security",
        cwes=(item["issue_cwe"]["id"],) if item.get("issue_cwe") else (),
        locations=(file.location(start, file.end_of(max(line, *lines))),),
    )


def _settings(baseline: Tree) -> dict[str, Any]:
    """The first config file that has settings, with the lists of the top folder's `.bandit` added."""
    ini = _read(baseline, ".bandit")
    names = [os.path.normpath(str(ini["configfile"]))] if "configfile" in ini else _CONFIGS
    if "configfile" in ini and not baseline.inventory.has_file(names[0]):
        raise InputError(
            f".bandit says that bandit's settings are in {names[0]}, which is not in the project"
        )
    settings: dict[str, Any] = next(filter(None, (_read(baseline, name) for name in names)), {})
    for key, target in _INI_LISTS.items():
        if not isinstance(listed := settings.get(target) or [], list):
            raise InputError(f"in bandit's settings, `{target}` must be a list")
        settings[target] = listed + re.findall(r"""[^\s,'"\[\]]+""", str(ini.get(key, "")))
    return settings


def _as_json(settings: dict[str, Any]) -> str:
    try:
        return json.dumps(settings, default=str)
    except _MALFORMED as error:
        raise InputError(f"cannot use bandit's settings; correct the file: {error}") from error


def _read(baseline: Tree, path: str) -> dict[str, Any]:
    if not baseline.inventory.has_file(path):
        return {}
    try:
        text = baseline.read(path).decode("utf-8-sig")
        if path.endswith(".toml"):
            return dict(tomllib.loads(text).get("tool", {}).get("bandit", {}))
        if "[bandit]" not in text:
            return dict(yaml.safe_load(text) or {})
        ini = configparser.ConfigParser(interpolation=None)
        ini.read_string(text)
        return dict(ini["bandit"])
    except _MALFORMED as error:
        raise InputError(f"cannot read bandit's settings in {path}; correct the file: {error}") from error
