"""Why the tests' executed lines do not cover a change, in words."""

from collections.abc import Collection, Iterable, Sequence

from prc.analysis.changes import IMPORT, ChangedFile
from prc.model.contract import Placed
from prc.model.suite import SuiteRun
from prc.text import plural


def why_unreached(file: ChangedFile, items: Sequence[Placed], baseline: SuiteRun) -> str:
    """For the splices of one fix in one file, the end of "may change behaviour, and "."""
    executed = (baseline.executed or {}).get(file.path, frozenset())
    old = [line for item in items for line in file.lines(item)[0]]
    new = [line for item in items for line in file.lines(item)[1]]
    missed = [line for line in old if not all(file.ran(0, [line], executed))]
    is_import = _imports(file, 0, old) or _imports(file, 1, new)
    if executed and is_import and not missed and _only_imports(file, 0, old) and _only_imports(file, 1, new):
        return "it changes an import, whose effect executed lines do not show"
    if not missed and any(file.ran(0, old, executed)):
        what = "the import that it moves" if _imports(file, 1, new) else "the code that it writes"
        return f"tests execute the code that it replaces, but not {what}"
    if _any_ran(file, missed, {run.get(file.path, ()) for run in baseline.executed_by.values()}):
        return "only tests that fail or are skipped execute it"
    why = "no test executes it"
    if any(file.ran(0, old, executed)):
        why = f"tests execute only part of it: none reaches line {missed[0]}"
    if baseline.start_processes:
        tests = plural(len(baseline.start_processes), "test")
        return f"{why}, unless in a child process: prc does not measure those, and saw them in {tests}"
    return why


def _any_ran(file: ChangedFile, lines: list[int], executions: Iterable[Collection[int]]) -> bool:
    return any(file.ran(0, lines, set().union(*executions)))


def _imports(file: ChangedFile, side: int, lines: list[int]) -> list[int]:
    return [line for line in lines if IMPORT.match(file.sources[side].lines[line - 1])]


def _only_imports(file: ChangedFile, side: int, lines: list[int]) -> bool:
    return _imports(file, side, lines) == [line for line in lines if file.ran(side, [line], ())]
