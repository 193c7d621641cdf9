"""PMD, for Java."""

import os
import re
from pathlib import Path
from typing import Any

from prc import scratch
from prc.detect.scanners.adapter import Adapter, Results, Setup, stage
from prc.detect.scanners.positions import Positions, positions_in
from prc.detect.scanners.program import report_of
from prc.errors import InputError, UnavailableError
from prc.languages.java import JAVA
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.paths import name_of

_DEFAULT = "rulesets/java/quickstart.xml"
_BUILT_IN = re.compile(r"/?((?:category|rulesets)/java/[\w-]+\.xml(?:/\w+)?)")
_USUAL_PLACE = re.compile(r"(?:\.?config/)?(?:pmd/[^/]+|\.?pmd[\w-]*|ruleset)\.xml")
_IN_POM = re.compile(r"<!--.*?-->|<ruleset>\s*(?:file://)?(?:\$\{[\w.]+\}/)?([^<]+?)\s*</ruleset>", re.S)
_RULESET = re.compile(rb"<ruleset\s")
_NO_RULES = re.compile(rb"No rules found in ruleset (.*)")
_REMOTE = re.compile(rb"""\bref\s*=\s*["']\s*\w+://""")
_WILDCARD = re.compile(r"Unused import '([\w$.]+)\.\*'")
_OPTIONS = ("check", "--no-cache", "--no-progress", "--encoding=UTF-8", "--format=json", "--dir=.")
_FOUND, _SOME_UNREADABLE = 4, 5  # exit codes
# A chain of a few hundred calls overflows the usual stack, and that ends the whole scan.
_JAVA = {"PMD_JAVA_OPTS": "-Xss256m -XX:TieredStopAtLevel=1 -Dfile.encoding=UTF-8", "LC_ALL": "C.UTF-8"}


class Pmd(Adapter):
    """Scans a folder of staged files, so that a ruleset's exclude patterns see the same paths every time."""

    name = executable = "pmd"
    install = "unpack a release from pmd.github.io and put its bin folder on PATH, or: brew install pmd"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._program = self.find()
        documents = (path for path in self.baseline.inventory.files() if path.endswith(".xml"))
        # A ruleset may refer to others by their path in the project.
        self._own = [path for path in documents if _RULESET.search(self.baseline.read(path))]
        given = [ruleset for value in setup.rules for ruleset in _given(setup, value)]
        self._rulesets = given or self._configured() or [_DEFAULT]

    def _configured(self) -> list[str]:
        pom = self.baseline.read("pom.xml") if self.baseline.inventory.has_file("pom.xml") else b""
        named = [name for name in _IN_POM.findall(pom.decode(errors="replace")) if name]
        usual = [path for path in self._own if _USUAL_PLACE.fullmatch(path)]
        rulesets = [os.path.normpath(name).lstrip("/") for name in named] or usual
        for name in rulesets:
            if name not in self._own and not _BUILT_IN.fullmatch(name):
                raise InputError(
                    f"pom.xml names the PMD ruleset {name}, which is not in the project; give --rules"
                )
        if rulesets and (remote := [path for path in self._own if _REMOTE.search(self.baseline.read(path))]):
            raise InputError(f"{remote[0]} makes PMD download rules; to allow that, name it with --rules")
        return rulesets

    def is_configured(self) -> bool:
        return bool({str(self.baseline.root / name) for name in self._configured()} - {*self._rulesets})

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        sources = {path for path in files if JAVA.owns(path)}
        if not sources:
            return
        report = self._report(tree, sources, deadline)
        results.version = report["pmdVersion"]
        results.examined |= sources
        for error in report["processingErrors"]:
            first_line = error["message"].partition("\n")[0]
            results.unreadable[os.path.normpath(error["filename"])] = first_line[:200]
        for error in report["configurationErrors"]:
            results.unchecked.append(f"the rule {error['rule']} did not run: {error['message']}")
        positions = positions_in(tree, "utf-16")
        for file in report["files"]:
            if (path := os.path.normpath(file["filename"])) in sources:
                real = (item for item in file["violations"] if not _is_used_wildcard(item, tree, path))
                results.findings += [_finding(item, positions(path)) for item in real]

    def _report(self, tree: Tree, files: set[str], deadline: Deadline) -> Any:
        with scratch.folder() as folder:
            project = stage(self.baseline, self._own, stage(tree, files, folder / "project"))
            output = folder / "report.json"
            output.touch()
            rulesets = [f"--rulesets={name}" for name in self._rulesets]
            arguments = [*_OPTIONS, f"--report-file={output}", *rulesets]
            exits = (0, _FOUND, _SOME_UNREADABLE)
            done = self._program.run(arguments, deadline, cwd=project, exits=exits, env=_JAVA)
            if empty := _NO_RULES.search(done.stderr):
                raise InputError(f"PMD finds no rule in {os.fsdecode(empty[1])}; check its spelling")
            report = report_of("pmd", done, output.read_bytes())
        if done.exit_code == _SOME_UNREADABLE and not report["processingErrors"]:
            raise UnavailableError(f"pmd failed: {done.stderr[-2000:].decode(errors='replace')}")
        return report


def _given(setup: Setup, value: str) -> list[str]:
    if all(map(_BUILT_IN.fullmatch, names := value.split(","))):
        return [name.lstrip("/") for name in names]
    path = setup.rule_path(value)
    files: list[Path] = sorted(path.glob("*.xml")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"--rules {value}: the folder holds no PMD ruleset (*.xml)")
    return list(map(str, files))


def _is_used_wildcard(item: Any, tree: Tree, path: str) -> bool:
    """With no compiled classes, PMD cannot tell that the file names a class of that package of the project."""
    match = item["rule"] == "UnnecessaryImport" and _WILDCARD.fullmatch(item["description"])
    if not match:
        return False
    folder = "/" + match[1].replace(".", "/")
    members = (other for other in tree.inventory.files() if os.path.dirname(f"/{other}").endswith(folder))
    classes = {name_of(member).removesuffix(".java") for member in members}
    return not classes.isdisjoint(re.findall(r"[\w$]+", tree.read(path).decode(errors="replace")))


def _finding(item: Any, file: Positions) -> Finding:
    start, end = file.at(item["beginline"], item["begincolumn"]), file.at(item["endline"], item["endcolumn"])
    return Finding(
        scanner="pmd",
        rule=item["rule"],
        summary=" ".join(item["description"].split()),
        severity=("high", "high", "medium", "low", "info")[item["priority"] - 1],
        category="security" if item["ruleset"] == "Security" else "quality",
        locations=(file.location(start, end),),
    )
