"""`prc fleet` beside a loop of single runs, and its overhead on many tiny repositories."""

import json
import os
import shutil
import time
from collections import Counter
from pathlib import Path

import psutil

import prc
from benchmarks import inputs
from benchmarks.behaviour.measuring import timed
from benchmarks.timing import PRC, call, row, seconds
from prc import scratch

TINY = int(os.environ.get("PRC_BENCH_TINY", 2000))
RULES = os.environ.get("PRC_BENCH_RULES", "W291,W293,UP004,UP009,PIE790,RET505")
PROJECTS = """
    addict==2.4.0 cachetools==8.0.5 colorama==0.4.6 cssselect==1.6.0 decorator==5.1.1 docopt==0.6.2 funcy==2.1
    h11==0.16.0 humanize==4.17.0 inflection==0.5.1 iniconfig==2.0.0 isodate==0.7.2 jmespath==1.0.1
    jsonpointer==3.0.0 marshmallow==4.4.0 mccabe==0.7.0 mistletoe==1.6.0 parse==1.22.4 pathspec==1.1.1
    rfc3986==2.0.0 schema==0.7.8 semver==3.2.2 shortuuid==1.0.13 six==1.17.0 sqlparse==0.6.1 tabulate==0.10.0
    toolz==1.2.0 voluptuous==0.16.0 webencodings==0.5.1 xmltodict==1.1.1
"""


def beside_a_loop() -> None:
    """Source distributions, all in one environment that has only pytest."""
    folders = list(map(inputs.sdist, PROJECTS.split()))
    flags = ["--scanner=ruff", f"--rules={RULES}", "--unsafe-fixes", "--format=json"]
    flags += [f"--verifier-env={inputs.pytest_environment()}"]
    single, many = [], []

    def loop() -> None:
        single.extend(
            prc.load(json.loads(call(PRC, "fix", f, *flags, ok=(0, 1, 2)))["run_id"]) for f in folders
        )

    with scratch.folder() as work:
        (work / "list").write_text("\n".join(map(str, folders)))
        os.environ["PRC_STATE_DIR"] = str(work / "fleet")
        fleet = timed(
            lambda: seconds(lambda: many.append(call(PRC, "fleet", work / "list", *flags, ok=(0, 1, 2))))
        )
        row("Fleet: seconds, CPU seconds", *fleet)
        runs = [prc.load(each["folder"]) for each in json.loads(many[0])["repositories"]]
        os.environ["PRC_STATE_DIR"] = str(work / "loop")
        alone = timed(lambda: seconds(loop))
        row("Loop: seconds, CPU seconds", *alone)
    differing = [f.name for f, a, b in zip(folders, single, runs, strict=True) if _gist(a) != _gist(b)]
    row("Fleet / loop", fleet[0] / alone[0], fleet[1] / alone[1])
    row("Same result", f"{len(folders) - len(differing)} of {len(folders)}", *differing)
    row("Ends", dict(Counter(run.terminal_state for run in runs)))
    row("Findings", dict(Counter(outcome.status for run in runs for outcome in run.outcomes)))


def _gist(run: prc.Run) -> object:
    fates = [(outcome.finding.id, outcome.status, outcome.reason_code) for outcome in run.outcomes]
    return (
        run.terminal_state,
        run.final_inventory_digest,
        fates,
        [(f.diff_sha256, f.proof) for f in run.fixes],
    )


def overhead() -> None:
    """Each has one final newline to fix. The overhead is the CPU time beyond that of `prc.fix` in a loop."""
    with scratch.folder() as work:
        os.environ["PRC_STATE_DIR"] = str(work / "state")
        folders = _tiny_repositories(work)
        prc.fix(folders[0])
        alone = timed(lambda: [prc.fix(folder) for folder in folders[1:51]])[1] / 50
        memory, caller, began = [], psutil.Process(), time.perf_counter()
        fleet, cpu = timed(
            lambda: prc.fleet(work / "list", progress=lambda _: memory.append(caller.memory_info().rss))
        )
        wall = time.perf_counter() - began
    assert all(each.has_changes for each in fleet.repositories)
    row(
        "Repositories",
        "ms each",
        "CPU ms each",
        "of a library call",
        "overhead",
        "MB after a tenth",
        "half",
        "all",
    )
    sizes = (memory[at] / 1e6 for at in (TINY // 10, TINY // 2, -1))
    row(TINY, *(1000 * each for each in (wall / TINY, cpu / TINY, alone, cpu / TINY - alone)), *sizes)


def _tiny_repositories(work: Path) -> list[Path]:
    first, *others = folders = [work / str(number) for number in range(TINY)]
    first.mkdir()
    (first / "a.py").write_text("x = 1")
    identity = ("-c", "user.name=prc", "-c", "user.email=prc@example.org")
    for command in (["init", "--template="], ["add", "."], [*identity, "commit", "-m", "Start"]):
        call("git", *command, cwd=first)
    for folder in others:
        shutil.copytree(first, folder)
    (work / "list").write_text("\n".join(map(str, folders)))
    return folders


def main() -> None:
    beside_a_loop()
    overhead()
