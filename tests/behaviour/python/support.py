"""Comparing fixes to a small project in a real sandbox."""

import difflib
import functools

from prc.languages.base.comparison import ComparisonRequest
from prc.languages.python.behaviour import compare
from prc.model.change import Splice
from prc.model.deadline import Deadline
from prc.sandbox.choose import open_sandbox
from prc.testing.suite import Suite
from tests.sandbox.support import options_for


def splices_between(old, new):
    """Line by line, as a patch would have them."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    return [
        Splice(len(b"".join(before[:i])), len(b"".join(before[:j])), b"".join(after[k:m]))
        for tag, i, j, k, m in difflib.SequenceMatcher(None, before, after, False).get_opcodes()
        if tag != "equal"
    ]


def request_for(tree, fixes, *, tests=True, runtime="bwrap", seconds=300, recorded_only=False, **options):
    sandbox, deadline = open_sandbox(options_for(runtime, **options), tree), Deadline(seconds)
    suite = Suite(sandbox, "python")
    watch = {path for fix in fixes for path in fix}

    def run_tests(tree, only, instrument):
        return suite.run(tree, deadline, only=only, instrument=instrument)

    return ComparisonRequest(
        base=tree,
        fixes=fixes,
        sandbox=sandbox,
        deadline=deadline,
        run_tests=run_tests if tests else None,
        baseline=functools.cache(lambda: suite.run(tree, deadline, watch=watch) if tests else None),
        recorded_only=recorded_only,
    )


def compared(tree, edits, **options):
    """Each edit is {path: new text}."""
    fixes = [{p: splices_between(tree.read(p), text.encode()) for p, text in edit.items()} for edit in edits]
    return compare(request_for(tree, fixes, **options))


def patched(files, diff):
    """The files that a diff with no context changes, with their new text."""
    changed, shift = {}, 0
    for line in diff.splitlines(keepends=True):
        if line.startswith("--- "):
            lines, shift = (
                changed.setdefault(line[4:].strip(), files[line[4:].strip()].splitlines(keepends=True)),
                0,
            )
        elif line.startswith("@@"):
            start, _, count = line.split()[1][1:].partition(",")
            at = int(start) - (count != "0") + shift
        elif line.startswith("-"):
            del lines[at]
            shift -= 1
        elif not line.startswith("+++ "):
            lines.insert(at, line[1:])
            at, shift = at + 1, shift + 1
    return {path: "".join(lines) for path, lines in changed.items()}
