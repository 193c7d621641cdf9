"""A backlog fixed with today's tools: suite, fix, suite, bisect on the failing tests, suite. It uses no sandbox."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Protocol

from benchmarks.backlog import RULES
from benchmarks.timing import BIN, call

Unit = tuple[str, str]  # a file and a rule: the least that a linter's --fix can be asked for


class Tools(Protocol):
    """A project's linter and test runner."""

    def fixable(self, tree: Path) -> list[Unit]: ...

    def fix(self, tree: Path, files: Collection[str], rules: Collection[str]) -> None: ...

    def failing(self, tree: Path, only: Sequence[str] = ()) -> set[str]: ...


@dataclass
class RuffAndPytest:
    source: str
    environment: Path
    seconds: float | None = None  # after which a run of the tests is taken to hang

    @property
    def flags(self) -> list[str]:
        """Those that give prc the same job."""
        return ["--scanner=ruff", f"--rules={RULES}", "--unsafe-fixes", f"--verifier-env={self.environment}"]

    def fixable(self, tree: Path) -> list[Unit]:
        found = json.loads(self._ruff(tree, "--no-fix", "--output-format=json", self.source))
        return sorted({(os.path.relpath(f["filename"], tree), f["code"]) for f in found if f["fix"]})

    def fix(self, tree: Path, files: Collection[str], rules: Collection[str]) -> None:
        self._ruff(tree, "--fix", f"--fixable={','.join(rules)}", *files)

    def failing(self, tree: Path, only: Sequence[str] = ()) -> set[str]:
        pytest = self.environment / "bin/python", "-m", "pytest", "-q", "--continue-on-collection-errors"
        flags = "-rfE", "--tb=no", "--color=no"
        said = call(*pytest, *flags, *only, cwd=tree, ok=(0, 1, 4), timeout=self.seconds).decode()
        assert said or only, "the suite does not start"
        return set(re.findall(r"(?m)^(?:FAILED|ERROR) ([^\s\[]+)", said) if said else only)

    def _ruff(self, tree: Path, *flags: str) -> bytes:
        return call(BIN / "ruff", "check", "--unsafe-fixes", "--select", RULES, *flags, cwd=tree, ok=(0, 1))


@dataclass
class EslintAndVitest:
    source: str
    flags = ("--scanner=eslint",)

    def fixable(self, tree: Path) -> list[Unit]:
        found = json.loads(self._eslint(tree, "--format=json", self.source))
        messages = ((os.path.relpath(file["filePath"], tree), m) for file in found for m in file["messages"])
        return sorted({(path, message["ruleId"]) for path, message in messages if "fix" in message})

    def fix(self, tree: Path, files: Collection[str], rules: Collection[str]) -> None:
        script = "const { ESLint } = require('eslint'), [rules, ...files] = process.argv.slice(1);"
        script += "new ESLint({ fix: m => rules.split(',').includes(m.ruleId) })"
        call(
            "node",
            "-e",
            script + ".lintFiles(files).then(ESLint.outputFixes)",
            ",".join(rules),
            *files,
            cwd=tree,
        )

    def failing(self, tree: Path, only: Sequence[str] = ()) -> set[str]:
        with NamedTemporaryFile() as report:
            flags = "--reporter=json", f"--outputFile={report.name}"
            call("node_modules/.bin/vitest", "run", *flags, *only, cwd=tree, ok=(0, 1))
            files = json.loads(Path(report.name).read_bytes())["testResults"]
        return {os.path.relpath(file["name"], tree) for file in files if file["status"] == "failed"}

    def _eslint(self, tree: Path, *flags: str) -> bytes:
        return call("node_modules/.bin/eslint", *flags, cwd=tree, ok=(0, 1))


def fix_by_hand(tree: Path, tools: Tools) -> list[Unit]:
    """Fix a checkout in place, and return the culprits."""
    units, culprits, already = tools.fixable(tree), [], tools.failing(tree)
    rules = {rule for _, rule in units}
    old = {path: (tree / path).read_bytes() for path, _ in units}
    tools.fix(tree, old, rules)
    new = {path: (tree / path).read_bytes() for path in old}

    def apply(some: Collection[Unit]) -> None:
        for path in old:
            left = {rule for file, rule in {*units, *culprits}.difference(some) if file == path}
            own = {rule for file, rule in some if file == path}
            if (wanted := old[path] if left else new[path]) != (tree / path).read_bytes():
                (tree / path).write_bytes(wanted)
            if left and own:
                tools.fix(tree, [path], rules - left)

    def breaks(some: Collection[Unit], tests: Collection[str]) -> set[str]:
        apply(some)
        return tools.failing(tree, sorted(tests)[:30]) - already

    while broken := tools.failing(tree) - already:
        while broken:
            low, high = 0, len(units)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if breaks(units[:middle], broken) else (middle, high)
            culprits.append(units.pop(low))
            broken = breaks(units, broken)
    return culprits
