"""Time `prc check` against a plain suite run: `python -m benchmarks.check_time CLONE PATCH -- SUITE...`.

The patch is applied to the clone, and taken back at the end. Each round has a new state folder, so its first check
knows nothing of the base, and its second does.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time


def seconds(argv, clone, **variables):
    began = time.monotonic()
    done = subprocess.run(argv, cwd=clone, env=os.environ | variables, capture_output=True, text=True)
    return time.monotonic() - began, done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("patch", type=os.path.abspath)
    parser.add_argument("suite", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prc", default="prc")
    given = parser.parse_args()
    subprocess.run(["git", "apply", given.patch], cwd=given.clone, check=True)
    rounds = []
    try:
        for _ in range(given.rounds):
            with tempfile.TemporaryDirectory() as state:
                commands = (given.suite, [given.prc, "check"], [given.prc, "check"])
                rounds.append([seconds(argv, given.clone, PRC_STATE_DIR=state) for argv in commands])
    finally:
        subprocess.run(["git", "apply", "--reverse", given.patch], cwd=given.clone, check=True)
    suite = statistics.median(one[0][0] for one in rounds)
    for name, runs in zip(("suite", "first check", "second check"), zip(*rounds, strict=True), strict=True):
        times = sorted(taken for taken, _ in runs)
        middle, exits = statistics.median(times), {status for _, status in runs}
        print(
            f"{name}: {middle:.1f} s ({times[0]:.1f} to {times[-1]:.1f}), {middle / suite:.2f} suite runs, exit {exits}"
        )


if __name__ == "__main__":
    main()
