"""`prc fix` on projects with real suites, in plain runs of the suite, and beside the same job by hand.

python -m benchmarks.suites [PROJECT...] [--python PROGRAM] [--set-up] [--first-run-only]

A project is one of those named here, or the folder of a TypeScript project: a clean Git checkout with its packages
installed, Vitest tests, and fixable ESLint findings in `src`. The job by hand edits it, and Git undoes that.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.by_hand import EslintAndVitest, RuffAndPytest, fix_by_hand
from benchmarks.timing import PRC, call, row, seconds
from prc import scratch


class Project(NamedTuple):
    release: str
    source: str
    needs: Sequence[str] = ()  # besides pytest


PROJECTS = {
    "pygments": Project("pygments==2.19.2", "pygments", ["wcag-contrast-ratio"]),
    "parso": Project("parso==0.8.4", "parso"),
    "furl": Project("furl==2.1.3", "furl"),
    "lark": Project("lark==1.2.2", "lark"),
    "tinycss2": Project("tinycss2==1.5.1", "tinycss2"),
    "intervaltree": Project("intervaltree==3.2.1", "intervaltree"),
    "networkx": Project("networkx==3.4.2", "networkx"),
}


def set_up(name: str, python: str) -> tuple[Path, RuffAndPytest | EslintAndVitest]:
    if not (project := PROJECTS.get(name)):
        tree = Path(name).resolve()
        assert not call("git", "status", "--porcelain", cwd=tree), f"{tree} has changes; commit them"
        return tree, EslintAndVitest("src")
    tree = inputs.sdist(project.release)
    return tree, RuffAndPytest(project.source, inputs.environment_of(tree, python, project.needs))


def measure(name: str, python: str, first_run_only: bool) -> None:
    tree, tools = set_up(name, python)
    records = []

    def fix() -> None:
        said = call(PRC, "fix", tools.source, *tools.flags, "--format=json", cwd=tree, ok=(0, 1))
        records.append(json.loads(said))

    suite = seconds(lambda: tools.failing(tree))
    with scratch.folder() as state:
        os.environ["PRC_STATE_DIR"] = str(state)
        first = seconds(fix)
        second = "" if first_run_only else seconds(fix) / suite
    fixes, testing = records[0]["fixes"], records[0]["testing"]
    verified = sum(fix["status"] == "verified" for fix in fixes)
    culprits, by_hand = [], 0.0
    if not first_run_only:
        tools.seconds = 3 * suite
        try:
            by_hand = seconds(lambda: culprits.extend(fix_by_hand(tree, tools)))
        except subprocess.TimeoutExpired:
            print(f"By hand, the fixes make the tests of {tree.name} hang.")
        finally:
            call("git", "checkout", "--", ".", cwd=tree)
    row(
        tree.name,
        call("node" if isinstance(tools, EslintAndVitest) else python, "--version").decode().strip(),
        suite,
        f"{verified} of {len(fixes)}",
        f"{testing['full_runs']}, {testing['partial_runs']}",
        first / suite,
        (first - 0.01 * len(fixes)) / suite,
        second,
        *((len(culprits), by_hand / suite, by_hand / first) if by_hand else ("", "", "")),
    )


def main(argv: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", help=", ".join([*PROJECTS, "or a folder"]))
    parser.add_argument("--python", default=os.environ.get("PRC_BENCH_PYTHON") or sys.executable)
    parser.add_argument("--set-up", action="store_true", help="only download, install and warm the caches")
    parser.add_argument("--first-run-only", action="store_true", help="no second run, and no job by hand")
    given = parser.parse_args(argv)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    python = shutil.which(given.python) or parser.error(f"there is no {given.python}")
    if not given.set_up:
        print("From `prc fix` on, times are in runs of the suite.\n")
        header = "Project|Runs on|Suite, s|Fixes verified|Test runs, full and partial"
        row(
            *f"{header}|prc fix|Less 10 ms a fix|Second run|Culprits by hand|By hand|By hand / prc".split("|")
        )
    for name in given.projects or PROJECTS:
        set_up(name, python) if given.set_up else measure(name, python, given.first_run_only)


if __name__ == "__main__":
    main(sys.argv[1:])
