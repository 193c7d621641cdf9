"""How much of what ruff or ESLint clears in a project's source `prc fix` clears too, and at what cost.

python -m benchmarks.behaviour.yields PROJECTS RESULTS [--without-tests] [--prc PROGRAM] [--only REGEX]

PROJECTS has a folder for each project, with its `.venv` or `node_modules`. RESULTS keeps each run, and a list of
its fixes to read.
"""

import argparse
import json
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.backlog import RULES
from benchmarks.behaviour.measuring import TESTS, copy, run, sources, tests_pass, timed
from benchmarks.timing import BIN, PRC, row

ESLINT_CONFIG = """\
import {{ createRequire }} from "node:module";

const typescript = {typescript};
const parser = typescript && createRequire(import.meta.url)("@typescript-eslint/parser");
const languageOptions = typescript ? {{ parser }} : {{ sourceType: "{source_type}" }};
const linterOptions = {{ reportUnusedDisableDirectives: "off" }};
export default [{{ files: ["**/*.js", "**/*.ts"], languageOptions, linterOptions, rules: {rules} }}];
"""
FIXABLE_RULES = """
const { builtinRules } = require("node:module").createRequire(process.argv[1])("eslint/use-at-your-own-risk");
const fixable = [...builtinRules].filter(([, { meta }]) => meta.fixable && !meta.deprecated);
const rules = Object.fromEntries(fixable.map(([name]) => [name, "error"]));
console.log(JSON.stringify({ ...rules, "one-var": ["error", "never"] }));
"""
Findings = Counter[tuple[str, str]]  # by path and rule


@dataclass
class Ruff:
    files: list[str]
    oldest: int  # the minor version of the oldest Python that the project declares and ruff knows
    options = ("--scanner=ruff", f"--rules={RULES}", "--unsafe-fixes")

    def check(self, tree: Path, *flags: str) -> Findings:
        settings = (
            "--no-cache",
            "--output-format=json",
            f"--select={RULES}",
            f"--target-version=py3{self.oldest}",
        )
        said = run(
            BIN / "ruff", "check", *settings, "--force-exclude", "--no-fix", *flags, *self.files, cwd=tree
        )
        return Counter(
            (os.path.relpath(item["filename"], tree), item["code"]) for item in json.loads(said.stdout)
        )

    def fix(self, tree: Path) -> None:
        self.check(tree, "--fix", "--unsafe-fixes")


@dataclass
class ESLint:
    files: list[str]
    options = ("--scanner=eslint",)

    def check(self, tree: Path, *flags: str) -> Findings:
        said = run("eslint", "--format=json", *flags, *self.files, cwd=tree)
        return Counter(
            (os.path.relpath(file["filePath"], tree), message["ruleId"])
            for file in json.loads(said.stdout)
            for message in file["messages"]
        )

    def fix(self, tree: Path) -> None:
        self.check(tree, "--fix")


def ruff_for(project: Path) -> Ruff:
    metadata = (project / "PKG-INFO").read_text()
    required = re.findall(r"^Requires-Python: .*>= ?3\.(\d+)", metadata, re.MULTILINE)
    listed = re.findall(r"Programming Language :: Python :: 3\.(\d+)", metadata)
    return Ruff(sources(project), max(7, min(map(int, required or listed), default=7)))


def eslint_for(project: Path) -> ESLint:
    """Replace the project's settings with every fixable core rule. `one-var` is `never`, as style guides have it."""
    files = sources(project)
    for config in (*project.glob(".eslint*"), *project.glob("eslint.config.*")):
        config.unlink()
    rules = run("node", "-e", FIXABLE_RULES, Path(str(shutil.which("eslint"))).resolve(), cwd=project).stdout
    is_module = any(re.search("^export ", (project / file).read_text(), re.MULTILINE) for file in files)
    (project / "eslint.config.mjs").write_text(
        ESLINT_CONFIG.format(
            typescript=json.dumps(any(file.endswith(".ts") for file in files)),
            source_type="module" if is_module else "commonjs",
            rules=rules.strip(),
        )
    )
    return ESLint(files)


def run_prc(program: str, project: Path, scanner: Ruff | ESLint) -> dict:
    """The record of a run that may fix the source alone."""
    others = [
        "/" + str(file.relative_to(project))
        for folder, inner, names in os.walk(project)
        if not {".venv", "node_modules"} & set(Path(folder).parts) or inner.clear()
        for name in names
        if (file := Path(folder, name)).suffix in (".py", ".pyi", ".js", ".mjs", ".cjs", ".ts")
        and str(file.relative_to(project)) not in scanner.files
    ]
    config = project.parent / "config.yaml"
    config.write_text(json.dumps({"schema_version": "prc.config/v0.1", "components": {"exclude": others}}))
    folder = project.parent / "run"
    said = run(
        program,
        "fix",
        *scanner.options,
        "--config",
        config,
        "--candidate-root",
        folder,
        "--format=json",
        cwd=project,
    )
    assert said.stdout, said.stderr
    (project.parent / "record.json").write_text(said.stdout)
    return json.loads(said.stdout)


def list_fixes(record: dict, folder: Path) -> None:
    with (folder / "fixes.txt").open("w") as listing:
        for fix in record["fixes"]:
            why = fix.get("verdict") or fix.get("evidence") or fix.get("proof")
            diff = (folder / "run" / fix["diff_path"]).read_text()
            print(f"### {fix['status']} {fix['title']}\n{json.dumps(why)}\n{diff}", file=listing)


def measure(original: Path, folder: Path, program: str, without_tests: bool) -> tuple[int, int]:
    """Print one row, and return how many findings prc and the scanner alone clear."""
    shutil.rmtree(folder, ignore_errors=True)
    os.environ["PRC_STATE_DIR"] = str(folder / "state")
    project = copy(original, folder / original.name, TESTS if without_tests else ())
    scanner = ruff_for(project) if (project / ".venv").is_dir() else eslint_for(project)
    record, seconds = timed(lambda: run_prc(program, project, scanner))
    list_fixes(record, folder)
    alone = copy(project, folder / "alone")
    before = scanner.check(alone)
    scanner.fix(alone)
    cleared = before - scanner.check(alone)
    # Such as a rule whose remedy is newer than the oldest version that the project declares.
    findings = (outcome["finding"] for outcome in record["outcomes"])
    inapplicable = Counter((f["locations"][0]["path"], f["rule"]) for f in findings if f.get("inapplicable"))
    wanted = cleared - inapplicable
    result = copy(original, folder / "result")
    for file in scanner.files:
        fixed = Path(record["result_workspace"], file)
        for tree in (alone, result):  # a candidate has no file that Git ignores
            shutil.copyfile(fixed if fixed.exists() else project / file, tree / file)
    ours = (before - scanner.check(alone)) & wanted
    passes, suite = timed(lambda: tests_pass(result))
    statuses = dict(Counter(fix["status"] for fix in record["fixes"]))
    row(original.name, cleared.total(), wanted.total(), ours.total(), statuses, passes, seconds, suite)
    return ours.total(), wanted.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--without-tests", action="store_true")
    parser.add_argument("--prc", default=PRC)
    parser.add_argument("--only", default="", help="a pattern for the projects' names")
    given = parser.parse_args()
    row("Project", "Scanner alone", "Applicable", "prc", "Fixes", "Tests pass", "prc, CPU s", "Suite, CPU s")
    counts = [
        measure(project, given.results.resolve() / project.name, given.prc, given.without_tests)
        for project in sorted(given.projects.resolve().iterdir())
        if re.search(given.only, project.name)
    ]
    ours, wanted = map(sum, zip(*counts, strict=True))
    print(f"\n{ours} of {wanted}: {ours / max(wanted, 1):.1%}")


if __name__ == "__main__":
    main()
