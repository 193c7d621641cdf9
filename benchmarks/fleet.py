"""`prc fleet` beside a loop of single runs, and its overhead on many tiny repositories."""

import json
import os
import resource
import shutil
import time

import prc
from benchmarks.backlog import RULES
from benchmarks.timing import PRC, call, row, seconds
from prc import scratch

TINY = int(os.environ.get("PRC_BENCH_TINY", 2000))


def beside_a_loop(folders: list[str]) -> None:
    """Committed projects whose tests need only the active environment."""
    flags = ["--scanner=ruff", f"--rules={RULES}", "--unsafe-fixes", "--format=json"]
    with scratch.folder() as work:
        os.environ["PRC_STATE_DIR"] = str(work / "state")
        (work / "list").write_text("\n".join(folders))
        single, answers = [], []
        loop = seconds(
            lambda: single.extend(json.loads(call(PRC, "fix", f, *flags, ok=(0, 1, 2))) for f in folders)
        )
        fleet = seconds(
            lambda: answers.append(json.loads(call(PRC, "fleet", work / "list", *flags, ok=(0, 1, 2))))
        )
        runs = [prc.load(each["folder"]) for each in answers[0]["repositories"]]
        same = sum(
            a["final_inventory_digest"] == b.final_inventory_digest for a, b in zip(single, runs, strict=True)
        )
    row("Repositories", "same result", "loop", "fleet", "fleet / loop")
    row(len(folders), same, loop, fleet, fleet / loop)


def overhead() -> None:
    """A dry run would skip the records, so each repository has one final newline to fix."""
    with scratch.folder() as work:
        os.environ["PRC_STATE_DIR"] = str(work / "state")
        (work / "0").mkdir()
        (work / "0/a.py").write_text("x = 1")
        identity = ("-c", "user.name=prc", "-c", "user.email=prc@example.org")
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
            call("git", *command, cwd=work / "0")
        for number in range(1, TINY):
            shutil.copytree(work / "0", work / str(number))
        (work / "list").write_text("\n".join(map(str, range(TINY))))
        alone = min(seconds(lambda: prc.fix(work / "0")) for _ in range(5))
        memory, began = [], time.perf_counter()
        prc.fleet(
            work / "list",
            progress=lambda _: memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss),
        )
        each = (time.perf_counter() - began) / TINY
    row("Repositories", "ms each", "ms of a library call", "MB after a tenth", "MB at the end")
    row(TINY, 1000 * each, 1000 * alone, memory[len(memory) // 10] // 1024, memory[-1] // 1024)


def main() -> None:
    if folders := os.environ.get("PRC_BENCH_REPOSITORIES", "").split():
        beside_a_loop(folders)
    overhead()
