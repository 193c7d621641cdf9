"""The `budget` gate: the change fits the contract's limits on files and lines."""

from prc.model.contract import Case
from prc.model.verdict import Verdict, failed, passed
from prc.text import plural
from prc.tree.measure import cost_of, file_changes


def judge(case: Case) -> Verdict:
    """Counted from the bytes, not from the diff that the author gave."""
    spent = cost_of(file_changes(case.base, case.candidate, case.change.paths))
    files, lines = spent["max_files"], spent["max_changed_lines"]
    cost = f"{plural(files, 'file')} and {plural(lines, 'line')}"
    limit = f"{case.contract.max_files:,} and {case.contract.max_changed_lines:,}"
    if files > case.contract.max_files or lines > case.contract.max_changed_lines:
        flags = f"--max-files {files} --max-changed-lines {lines}"
        return failed("over_budget", f"changes {cost}, where the limits are {limit}; it needs {flags}")
    return passed(f"changes {cost}, within {limit}")
