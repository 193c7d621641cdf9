"""Check a project's last commits one by one, and print every objection: `python -m benchmarks.history CLONE`.

The clone's HEAD is moved, and put back at the end. Its dependencies must be installed.
"""

import argparse
import json
import subprocess
import sys
import time


def git(clone, *arguments):
    return subprocess.run(["git", *arguments], cwd=clone, check=True, capture_output=True, text=True).stdout


def check(prc, clone, commit, options):
    git(clone, "checkout", "--quiet", "--detach", commit)
    began = time.monotonic()
    argv = [prc, "check", clone, "--base", "HEAD^", "--format", "json", *options]
    done = subprocess.run(argv, capture_output=True, text=True)
    subject = git(clone, "log", "-1", "--format=%h %s").strip()[:70]
    print(f"exit {done.returncode}  {time.monotonic() - began:5.1f} s  {subject}")
    record = json.loads(done.stdout or "{}")
    for verdict in (verdict for one in record.get("candidates", ()) for verdict in one["verdicts"]):
        for remark in verdict.get("remarks", ()):
            print(f"    {remark['weight']}: {remark.get('location', {}).get('path', '')} {remark['text']}")
    if done.returncode not in (0, 8):
        print("   ", done.stderr, *record.get("stop_reasons", ()))
    sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--commits", default="30")
    parser.add_argument("--prc", default="prc", help="the program, such as that of an installed wheel")
    given, options = parser.parse_known_args()
    commits = git(given.clone, "rev-list", "--first-parent", f"-{given.commits}", "HEAD").split()
    try:
        for commit in commits:
            check(given.prc, given.clone, commit, options)
    finally:
        git(given.clone, "checkout", "--quiet", "--detach", commits[0])


if __name__ == "__main__":
    main()
