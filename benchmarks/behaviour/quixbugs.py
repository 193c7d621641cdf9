"""prc, CrossHair and selfsame on the bugs of QuixBugs, each with only those of its tests that it passes.

python -m benchmarks.behaviour.quixbugs QUIXBUGS RESULTS TOOL... [--peers BIN]

QUIXBUGS is a checkout of jkoppel/QuixBugs. BIN holds `crosshair`, `selfsame` and a `python` with pytest. The change
under test goes from the correct program to the wrong one.
"""

import argparse
import functools
import json
import os
import re
import shutil
import signal
import types
from pathlib import Path

from benchmarks.behaviour import offered
from benchmarks.behaviour.measuring import run, timed
from benchmarks.timing import BIN, row

CROSSHAIR_SECONDS = 10
Verdicts = dict[str, tuple[bool, str]]  # by program: whether the tool showed a difference, and what it said


def program(checkout: Path, folder: str, name: str) -> str:
    """Without the text that follows the code, which holds other solutions."""
    return (checkout / folder / f"{name}.py").read_text().partition('\n"""')[0].strip() + "\n"


def result_of(source: str, name: str, arguments: list) -> object:
    """What the program returns within 0.05 CPU seconds, or else a value that equals no other."""
    scope: dict = {}
    signal.signal(signal.SIGPROF, lambda *_: 1 / 0)
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    try:
        exec(source, scope)
        result = scope[name](*json.loads(json.dumps(arguments)))
        return list(result) if isinstance(result, types.GeneratorType) else result
    except Exception:
        return object()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def build(checkout: Path, project: Path) -> dict[str, offered.Edit]:
    """Write a project of the correct programs and their weak tests, and return each one's bug."""
    shutil.rmtree(project, ignore_errors=True)
    (project / "tests").mkdir(parents=True)
    (project / "pyproject.toml").write_text('[tool.pytest.ini_options]\npythonpath = ["."]\n')
    bugs = {}
    for file in sorted((checkout / "json_testcases").glob("*.json")):
        name, checks = file.stem, []
        right, wrong = (
            program(checkout, folder, name) for folder in ("correct_python_programs", "python_programs")
        )
        for arguments, _ in map(json.loads, file.read_text().splitlines()):
            if (expected := result_of(right, name, arguments)) == result_of(wrong, name, arguments):
                call = f"{name}(*{arguments!r})"
                checks.append(f"    assert {f'list({call})' if 'yield' in right else call} == {expected!r}\n")
        if checks:
            (project / f"{name}.py").write_text(right)
            test = f"from {name} import {name}\n\n\ndef test_{name}():\n{''.join(checks)}"
            (project / f"tests/test_{name}.py").write_text(test)
            bugs[name] = offered.between(f"{name}.py", right, wrong)
    return bugs


def with_prc(project: Path, bugs: dict[str, offered.Edit], _: Path) -> Verdicts:
    judged = offered.judge(project, list(bugs.values()))
    return {
        name: (bool(judged[e].example), f"{judged[e].status} {judged[e].reason}") for name, e in bugs.items()
    }


def with_crosshair(project: Path, bugs: dict[str, offered.Edit], peers: Path) -> Verdicts:
    verdicts = {}
    for name, edit in bugs.items():
        (project / f"wrong_{name}.py").write_bytes(edit.applied((project / edit.path).read_bytes()))
        pair = f"{name}.{name}", f"wrong_{name}.{name}"
        limit = f"--per_condition_timeout={CROSSHAIR_SECONDS}", "--exception_equivalence=SAME_TYPE"
        said = run(
            "timeout", 60 * CROSSHAIR_SECONDS, peers / "crosshair", "diffbehavior", *limit, *pair, cwd=project
        )
        verdicts[name] = "Given:" in said.stdout, " ".join(said.stdout.split())[:200]
    return verdicts


def commit_both(project: Path, bugs: dict[str, offered.Edit]) -> None:
    git = "git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"
    for step in (("init",), ("add", "--all"), ("commit", "--message=right")):
        run(*git, *step, cwd=project)
    for edit in bugs.values():
        (project / edit.path).write_bytes(edit.applied((project / edit.path).read_bytes()))
    run(*git, "commit", "--all", "--message=wrong", cwd=project)


def lines_about(said: str, bugs: dict[str, offered.Edit], difference: str) -> Verdicts:
    lines = {name: " ".join(re.findall(rf"^.*\b{name}\b.*=.*", said, re.MULTILINE)) for name in bugs}
    return {name: (bool(re.search(difference, line)), " ".join(line.split())) for name, line in lines.items()}


def with_selfsame(project: Path, bugs: dict[str, offered.Edit], peers: Path) -> Verdicts:
    commit_both(project, bugs)
    tests = "--modules", ",".join(bugs), "--", peers / "python", "-m", "pytest", "-q"
    return lines_about(
        run(peers / "selfsame", "verify", "--base=HEAD~", *tests, cwd=project).stdout, bugs, "divergent"
    )


def with_selfsame_fuzz(project: Path, bugs: dict[str, offered.Edit], peers: Path) -> Verdicts:
    """Its experimental command, which varies the recorded arguments."""
    commit_both(project, bugs)
    tests = "--modules", ",".join(bugs), "--", peers / "python", "-m", "pytest", "-q"
    run(peers / "selfsame", "capture", "--out", "calls.pickle", *tests, cwd=project)
    said = run(peers / "selfsame", "fuzz", project, "HEAD~", "HEAD", "calls.pickle", cwd=project).stdout
    (project.parent / "selfsame-fuzz.txt").write_text(said)
    return lines_about(said, bugs, "(?i)div\\w*=[1-9]|fuzz-only=[1-9]")


TOOLS = {
    "prc": with_prc,
    "crosshair": with_crosshair,
    "selfsame": with_selfsame,
    "selfsame-fuzz": with_selfsame_fuzz,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("tools", nargs="+", choices=TOOLS)
    parser.add_argument("--peers", type=Path, default=BIN)
    given = parser.parse_args()
    os.environ["PRC_STATE_DIR"] = str(given.results.resolve() / "state")
    for tool in given.tools:
        project = given.results.resolve() / tool
        bugs = build(given.checkout, project)
        verdicts, seconds = timed(functools.partial(TOOLS[tool], project, bugs, given.peers.absolute()))
        for name, (found, said) in verdicts.items():
            row("ok" if found else "MISS", name, said)
        row(tool, f"{sum(not found for found, _ in verdicts.values())} of {len(bugs)} missed", seconds)


if __name__ == "__main__":
    main()
