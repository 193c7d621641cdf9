"""Each command and its library call on a generated input, and on one of ten times the size."""

import functools
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import prc
from benchmarks import inputs
from benchmarks.timing import PRC, call, peak_megabytes, row, seconds
from prc import diffs, scratch

SEMGREP_RULE = {
    "id": "e",
    "languages": ["python"],
    "severity": "ERROR",
    "message": "m",
    "pattern": "eval(...)",
}
SCANNERS = {
    "ruff": ("py", "import os\n", "F401"),
    "bandit": ("py", "eval(text)\n", "B307"),
    "semgrep": ("py", "eval(text)\n", json.dumps({"rules": [SEMGREP_RULE]})),
    "eslint": ("js", "var a = 1;\n", "export default [{rules: {'no-var': 2}}];"),
    "pmd": ("java", "import java.util.Map;\nclass A {}\n", "category/java/codestyle.xml/UnnecessaryImport"),
}
Times = dict[str, tuple[float, float]]  # by what was timed: through the command, and through the library


def both(arguments: list[object], library: Callable[[], object]) -> tuple[float, float]:
    return seconds(lambda: call(PRC, *arguments, ok=(0, 1))), seconds(library)


def project(folder: Path, files: dict[str, str]) -> Path:
    (root := folder / "project").mkdir()
    for name, text in files.items():
        (root / name).write_text(text)
    return root


def fixes(folder: Path, count: int, files: int) -> Times:
    source = "".join(f"def f{n}():\n    return dict(n={n})\n\n\n" for n in range(count // files))
    tests = f"import importlib\n\ndef test_all():\n    for n in range({files}):\n"
    tests += "        for name, f in vars(importlib.import_module(f'm{n}')).items():\n"
    tests += "            assert name[0] != 'f' or f() == {'n': int(name[1:])}\n"
    root = project(folder, {f"m{n}.py": source for n in range(files)} | {"test_all.py": tests})
    options = {
        "scanners": "ruff",
        "rules": "C408",
        "unsafe_fixes": True,
        "verifier_env": inputs.pytest_environment(),
    }
    fix = [
        "fix",
        root,
        "--scanner=ruff",
        "--rules=C408",
        "--unsafe-fixes",
        "--verifier-env",
        options["verifier_env"],
    ]
    times = {"fix": both(fix, lambda: prc.fix(root, **options)), "fix, MB": (peak_megabytes(PRC, *fix), 0.0)}
    run = prc.load(target=root)
    assert [outcome.status for outcome in run.outcomes] == ["verified"] * count
    for name in ("human", "diff", "html") if files > 1 else ():
        times[f"show {name}"] = both(
            ["show", run.folder, "--format", name], lambda name=name: prc.show(run.folder, name)
        )
    if files > 1:
        times["verify"] = both(["verify", run.folder], lambda: prc.verify(run.folder))
        applying = seconds(lambda: call(PRC, "apply", "--yes", cwd=root))
        restoring = seconds(lambda: call(PRC, "restore", "--yes", cwd=root))
        times["apply"] = applying, seconds(lambda: prc.apply(target=root))
        times["restore"] = restoring, seconds(lambda: prc.restore(target=root))
    return times


def patch(folder: Path, megabytes: int) -> Times:
    text = "".join(f"{n:049}\n" for n in range(megabytes * 20_000))
    (file := folder / "p.diff").write_bytes(diffs.between("README.md", None, text.encode()))
    root, options = project(folder, {}), {"assertion": "CORE-001", "max_changed_lines": 10**6}
    flags = ["--patch", file, "--assertion=CORE-001", "--max-changed-lines=1000000"]
    return {
        "remediate-proposal": both(
            ["remediate-proposal", root, *flags], lambda: prc.remediate_proposal(root, patch=file, **options)
        )
    }


def sarif(folder: Path, megabytes: int) -> Times:
    def result(n: int) -> object:
        place = {"artifactLocation": {"uri": f"m{n % 100}.py"}, "region": {"startLine": n // 100 + 1}}
        return {
            "ruleId": f"R{n % 50}",
            "message": {"text": "word " * 160},
            "locations": [{"physicalLocation": place}],
        }

    run = {"tool": {"driver": {"name": "tool"}}, "results": [result(n) for n in range(megabytes * 1000)]}
    (file := folder / "r.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    root = project(folder, {f"m{n}.py": "x = 1\n" * 1000 for n in range(100)})
    return {
        "scan --findings": both(["scan", root, "--findings", file], lambda: prc.scan(root, findings=file))
    }


def scanners(folder: Path, files: int) -> Times:
    times = {}
    for name, (extension, source, rules) in SCANNERS.items():
        if shutil.which(name):
            (place := folder / name).mkdir()
            root = project(place, {f"m{n}.{extension}": source for n in range(files)})
            if "{" in rules:
                (file := place / f"rules.{'mjs' if name == 'eslint' else 'yaml'}").write_text(rules)
                rules = str(file)
            library = functools.partial(prc.scan, root, scanners=name, rules=rules)
            times[f"scan --scanner {name}"] = both(
                ["scan", root, "--scanner", name, "--rules", rules], library
            )
    return times


CASES: dict[str, tuple[Callable[[Path, int], Times], int]] = {
    "fixes, 50 a file": (lambda folder, count: fixes(folder, count, count // 50), 500),
    "fixes in one file": (lambda folder, count: fixes(folder, count, 1), 500),
    "MB of patch": (patch, 1),
    "MB of SARIF": (sarif, 10),
    "files": (scanners, 100),
}


def main() -> None:
    row("Command", "Small input", "command", "library", "10 times: command", "library", "growth")
    for unit, (case, size) in CASES.items():
        measured = []
        for factor in (1, 10):
            with scratch.folder() as folder:
                os.environ["PRC_STATE_DIR"] = str(folder / "state")
                measured.append(case(folder, size * factor))
        for name, small in measured[0].items():
            row(name, f"{size} {unit}", *small, *measured[1][name], measured[1][name][0] / small[0])
