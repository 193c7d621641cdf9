"""Timing commands side by side."""

import contextlib
import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from prc import scratch

BIN = Path(sys.executable).parent
PRC = os.environ.get("PRC_BENCH_PRC") or str(BIN / "prc")
Action = Callable[[Path], object]  # is given a new, empty folder


def call(*argv: object, ok: Sequence[int] = (0,), **options: object) -> bytes:
    """Run a command, which must end with one of the codes in `ok`."""
    done = subprocess.run([str(word) for word in argv], capture_output=True, **options)
    assert done.returncode in ok, (argv, done.returncode, done.stdout[-2000:], done.stderr[-2000:])
    return done.stdout


def seconds(action: Callable[[], object]) -> float:
    """How long one call takes."""
    begin = time.perf_counter()
    action()
    return time.perf_counter() - begin


def side_by_side(actions: Mapping[str, Action], rounds: int, *, warm_up: bool = True) -> dict[str, float]:
    """Median seconds. The actions take turns, after one round that warms the caches and is not counted."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    with scratch.folder() as work:  # nothing is deleted until the end, since ext4 is slow to reuse inodes
        for turn in range(rounds + warm_up):
            for number, (name, action) in enumerate(actions.items()):
                (folder := work / f"{turn}-{number}").mkdir()
                os.environ["PRC_STATE_DIR"] = str(folder / "state")
                os.sync()  # so that nobody pays for the writes of the one before
                times[name].append(seconds(functools.partial(action, folder)))
    return {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}


def peak_megabytes(*argv: object) -> float:
    """The most resident memory that a command and all its children held at once, sampled from /proc."""
    peak = 0
    with subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            peak = max(peak, _resident(child.pid))
            time.sleep(0.01)
    return peak * os.sysconf("SC_PAGE_SIZE") / 1e6


def _resident(pid: int) -> int:
    with contextlib.suppress(OSError):
        children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) + sum(
            map(_resident, map(int, children))
        )
    return 0


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
