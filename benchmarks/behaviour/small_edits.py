"""Offer prc small wrong edits that pass the suites of real libraries.

python -m benchmarks.behaviour.small_edits make RESULTS PROJECT...
python -m benchmarks.behaviour.small_edits judge RESULTS PROJECT...

The edits go in batches that pass the whole suite together, with at most one edit to a function. An edit counts as
rejected with an input only if prc's saved test passes on the project and fails with that edit alone. Some edits change
nothing, so read those that are verified.
"""

import argparse
import contextlib
import functools
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.behaviour import offered
from benchmarks.behaviour.measuring import copy, run, sources, tests_pass, timed
from benchmarks.timing import row

EDITS_IN_A_PROJECT = 60


@contextlib.contextmanager
def applied(project: Path, edits: list[offered.Edit]) -> Iterator[None]:
    originals = {project / edit.path: (project / edit.path).read_bytes() for edit in edits}
    for edit in edits:
        (project / edit.path).write_bytes(edit.applied((project / edit.path).read_bytes()))
    yield
    for file, content in originals.items():
        file.write_bytes(content)


def passing(project: Path, kept: list[dict], others: list[dict]) -> list[dict]:
    """`kept`, and those of `others` with which the whole suite still passes."""
    with applied(project, [offered.Edit(**found["edit"]) for found in kept + others]):
        if tests_pass(project, timeout=60):
            return kept + others
    half = len(others) // 2
    return passing(project, passing(project, kept, others[:half]), others[half:]) if half else kept


def make(project: Path, listing: Path) -> None:
    script = Path(__file__).with_name("survivors.py")
    run(project / ".venv/bin/python", script, listing, EDITS_IN_A_PROJECT, *sources(project), cwd=project)
    batches: list[list[dict]] = []
    for found in json.loads(listing.read_text()):
        free = (batch for batch in batches if all(other["function"] != found["function"] for other in batch))
        batch = next(free, [])
        batches += [] if batch else [batch]
        batch.append(found)
    batches = [kept for batch in batches if (kept := passing(project, [], batch))]
    listing.write_text(json.dumps(batches, indent=1))
    row(project.name, [len(batch) for batch in batches], dict(Counter(f["kind"] for b in batches for f in b)))


def shows(example: Path, project: Path, edit: offered.Edit) -> bool:
    """Whether the saved test passes without the edit and fails with it."""
    test = Path(shutil.copy(example, project))
    command = project / ".venv/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", test
    before = run(*command, cwd=project).returncode
    with applied(project, [edit]):
        after = run("timeout", "20", *command, cwd=project).returncode
    test.unlink()
    return before == 0 and after != 0


def judge(project: Path, listing: Path) -> None:
    statuses: Counter[str] = Counter()
    spent = 0.0
    for batch in json.loads(listing.read_text()):
        kinds = {offered.Edit(**found["edit"]): found["kind"] for found in batch}
        results, seconds = timed(functools.partial(offered.judge, project, list(kinds)))
        spent += seconds
        for edit, judged in results.items():
            status = judged.status
            if judged.example and shows(judged.example, project, edit):
                status += " with an input"
            statuses[status] += 1
            print(f"### {status}: {kinds[edit]} at {edit.path}:{edit.line}")
            print(f"- {edit.old.strip()}\n+ {edit.new.strip()}\n{judged.reason}", flush=True)
    row(project.name, statuses.total(), dict(statuses), spent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("make", "judge"))
    parser.add_argument("results", type=Path)
    parser.add_argument("projects", type=Path, nargs="+")
    given = parser.parse_args()
    results = given.results.resolve()
    os.environ["PRC_STATE_DIR"] = str(results / "state")
    for original in given.projects:
        project = copy(original.resolve(), results / original.name)
        (make if given.step == "make" else judge)(project, results / f"{original.name}.json")


if __name__ == "__main__":
    main()
