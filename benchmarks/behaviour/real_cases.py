"""Four fixes to real libraries that change behaviour past their suites.

python -m benchmarks.behaviour.real_cases PROJECTS [--only REGEX]

PROJECTS holds, each with its `.venv`: marshmallow 3.23.3 with werkzeug, httpx, rich 14.1.0 on Python 3.8, and
mkdocs 1.6.1.
"""

import argparse
import os
import re
from pathlib import Path

import prc
from benchmarks.behaviour.measuring import copy, run, timed
from benchmarks.behaviour.offered import explain
from benchmarks.timing import BIN, row
from prc import scratch

# The rule, the file, and a script whose output the fix changes.
CASES = {
    "marshmallow": (
        "SIM118",
        "src/marshmallow/fields.py",
        "from marshmallow import fields; from werkzeug.datastructures import Headers\n"
        "print(fields.Dict(keys=fields.Str()).serialize('x', {'x': Headers({'a': 'b'})}))",
    ),
    "httpx": (
        "UP028",
        "httpx/_content.py",
        "import httpx; mine = (part for part in (b'a', b'b'))\n"
        "stream = iter(httpx.Request('POST', '/', content=mine).stream); next(stream); stream.close()\n"
        "print(list(mine))",
    ),
    "rich": (
        "UP045",
        "rich/progress.py",
        "import typing; from rich.progress import Progress; print(len(typing.get_type_hints(Progress.add_task)))",
    ),
    "mkdocs": (
        "B006",
        "mkdocs/config/config_options.py",
        "from mkdocs.config import config_options as c; print(c.MarkdownExtensions(default=None).default)",
    ),
}


def measure(original: Path, work: Path) -> None:
    rule, path, witness = CASES[original.name]
    project = copy(original, work / original.name)

    def observe() -> str:
        said = run(project / ".venv/bin/python", "-c", witness, cwd=project)
        return (said.stdout + said.stderr).splitlines()[-1]

    before = observe()
    options = {"scanners": ["ruff"], "rules": rule}
    wanted = [finding.id for finding in prc.scan(project, **options).findings if finding.path == path]
    done, seconds = timed(lambda: prc.fix(project, unsafe_fixes=True, finding_ids=wanted, **options))
    reasons = {fix.number: explain(fix) for fix in done.fixes}
    for outcome in done.outcomes:
        if outcome.finding.id in wanted:
            row(outcome.finding.label, outcome.status, reasons.get(outcome.fix, outcome.reason))
    (project / path).write_bytes(Path(done.result_workspace, path).read_bytes())
    after = observe()
    run(
        BIN / "ruff",
        "check",
        "--no-cache",
        f"--select={rule}",
        "--target-version=py38",
        "--fix",
        "--unsafe-fixes",
        path,
        cwd=project,
    )
    row(
        "ok" if after == before else "MISS",
        original.name,
        before,
        f"prc: {after}",
        f"ruff: {observe()}",
        seconds,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the projects' names")
    given = parser.parse_args()
    for name in filter(re.compile(given.only).search, CASES):
        with scratch.folder() as work:
            os.environ["PRC_STATE_DIR"] = str(work / "state")
            measure((given.projects / name).resolve(), work)


if __name__ == "__main__":
    main()
