"""One audited fix on the Django and Linux trees, beside the floor and the by-hand pipeline."""

import os
import sys
from pathlib import Path

import prc
from benchmarks import inputs
from benchmarks.timing import BIN, PRC, call, peak_megabytes, row, side_by_side
from prc import scratch

HERE = Path(__file__).parent


def plant_findings(tree: Path, folder: str, pattern: str) -> None:
    """Five ordinary files lose their final newline, and a sixth becomes group-writable."""
    *files, other = [file for file in sorted((tree / folder).glob(pattern)) if file.stat().st_size][:6]
    for file in files:
        file.write_bytes(file.read_bytes().rstrip(b"\n"))
    other.chmod(0o664)


def both_fixes(tree: Path) -> None:
    assert call(PRC, "fix", tree, "--format=json", ok=(0, 1, 2)).count(b'"outcome": "accepted"') == 2


def measure(name: str, tree: Path, rounds: int) -> None:
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    time = side_by_side(
        {
            "floor": lambda new: call(sys.executable, HERE / "floor.py", tree, new / "copy"),
            "by hand": lambda new: call("sh", HERE / "by_hand.sh", tree, new / "copy", env=env),
            "remediate": lambda new: call(PRC, "remediate", tree),
            "library": lambda new: prc.remediate(tree),
            "fix": lambda new: both_fixes(tree),
            "scan": lambda new: call(PRC, "scan", tree, ok=(0, 1, 2)),
        },
        rounds,
    )
    with scratch.folder() as state:
        os.environ["PRC_STATE_DIR"] = str(state)
        memory = peak_megabytes(PRC, "fix", tree)
    ours = time["remediate"]
    row(name, *time.values(), time["by hand"] / ours, ours / time["floor"], time["fix"] / ours, round(memory))


def main() -> None:
    row(
        "Tree",
        "floor",
        "by hand",
        "remediate",
        "library",
        "fix",
        "scan",
        "by hand / remediate",
        "remediate / floor",
        "fix / remediate",
        "MB",
    )
    plant_findings(django := inputs.sdist("Django==5.2"), "django/utils", "*.py")
    measure("Django", django, 9)
    if linux := inputs.linux():
        plant_findings(linux, "kernel", "*.c")
        measure("Linux", linux, 3)
    start = side_by_side(
        {"bare": lambda _: call(sys.executable, "-c", "pass"), "help": lambda _: call(PRC, "--help")}, 31
    )
    print(
        f"prc --help: {start['help'] * 1000:.0f} ms, {start['help'] / start['bare']:.1f} times a bare Python start"
    )
