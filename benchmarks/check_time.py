"""Time `prc check` against a plain suite run: `python -m benchmarks.check_time CLONE PATCH PATCH -- SUITE...`.

Each patch is applied to the clone, and taken back. Each round has a new state folder, so the check of the first patch
knows nothing of the base. That of the second knows the base, and nothing of its own change.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time


def seconds(argv, clone, patch, state):
    subprocess.run(["git", "apply", patch], cwd=clone, check=True)
    try:
        began = time.monotonic()
        done = subprocess.run(argv, cwd=clone, env=os.environ | {"PRC_STATE_DIR": state}, capture_output=True)
        return time.monotonic() - began, done.returncode
    finally:
        subprocess.run(["git", "apply", "--reverse", patch], cwd=clone, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("patches", type=os.path.abspath, nargs=2)
    parser.add_argument("suite", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prc", default="prc")
    given = parser.parse_args()
    (first, second), check, rounds = given.patches, [given.prc, "check"], []
    steps = {"suite": (given.suite, first), "new base": (check, first), "known base": (check, second)}
    for _ in range(given.rounds):
        with tempfile.TemporaryDirectory() as state:
            rounds.append([seconds(argv, given.clone, patch, state) for argv, patch in steps.values()])
    suite = statistics.median(one[0][0] for one in rounds)
    for name, runs in zip(steps, zip(*rounds, strict=True), strict=True):
        times = sorted(taken for taken, _ in runs)
        middle, exits = statistics.median(times), {status for _, status in runs}
        print(
            f"{name}: {middle:.1f} s ({times[0]:.1f} to {times[-1]:.1f}), {middle / suite:.2f} suite runs, exit {exits}"
        )


if __name__ == "__main__":
    main()
