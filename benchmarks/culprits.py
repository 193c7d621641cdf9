"""How many test runs it takes to find the fixes that only the tests object to."""

import os
import sys

import prc
from benchmarks import inputs
from benchmarks.timing import call, row, seconds
from prc import scratch

FIXES = 400
# RET504 removes the variable, which changes no behaviour. Only a test that looks at the code object can tell.
FUNCTION = "def f{0}():\n    value = {0}\n    return value\n\n\n"
SEES_IT = "'value' in app.f{0}.__code__.co_varnames"
MEASURED = """import resource, prc.cli.main
prc.cli.main.main()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""


def measure(name: str, tests: str) -> None:
    with scratch.folder() as work:
        os.environ["PRC_STATE_DIR"] = str(work / "state")
        (root := work / "project").mkdir()
        (root / "app.py").write_text("".join(map(FUNCTION.format, range(FIXES))))
        (root / "test_app.py").write_text("import app\nseen = []\n" + tests)
        runs, options = (
            [],
            {"scanners": "ruff", "rules": "RET504", "verifier_env": inputs.pytest_environment()},
        )
        taken = seconds(lambda: runs.append(prc.fix(root, unsafe_fixes=True, **options)))
        rejected = sum(fix.status != "verified" for fix in runs[0].fixes)
        row(name, rejected, runs[0].testing.full_runs, runs[0].testing.partial_runs, taken)


def tests_with(checks: dict[int, str]) -> str:
    return "".join(
        f"def test_{n}():\n    seen.append(app.f{n}())\n    assert {checks.get(n, 'seen').format(n)}\n"
        for n in range(FIXES)
    )


def peak_memory(fixes: int) -> None:
    """Of prc's own process, with 50 fixes and one test to a file."""
    with scratch.folder() as work:
        (root := work / "project").mkdir()
        for n in range(fixes // 50):
            (root / f"app{n}.py").write_text("".join(map(FUNCTION.format, range(50))))
            (root / f"test_{n}.py").write_text(f"import app{n}\ndef test(): assert app{n}.f1() == 1\n")
        flags = "--scanner=ruff", "--rules=RET504", "--unsafe-fixes", "--max-changed-lines=100000"
        environment, state = inputs.pytest_environment(), {"PRC_STATE_DIR": str(work / "state")}
        argv = sys.executable, "-c", MEASURED, "fix", root, *flags, "--verifier-env", environment
        said = call(*argv, env=os.environ | state).decode().splitlines()
        print(f"\n{said[0]}: {int(said[-1]) * 1024 / 1e6:.0f} MB at the peak")


def main() -> None:
    row(f"Culprits among {FIXES} fixes", "kept out", "full runs", "partial runs", "seconds")
    for count in (0, 5, 20, 50):
        measure(
            str(count), tests_with(dict.fromkeys(range(1, FIXES, FIXES // (count or 1))[:count], SEES_IT))
        )
    measure("1, only after other tests", tests_with({200: f"len(seen) == 1 or {SEES_IT}"}))
    peak_memory(10_000)
