"""Comparing fixes to a small project in a real sandbox."""

import difflib
import functools
import subprocess

from prc.languages.base.comparison import ComparisonRequest
from prc.languages.javascript import JAVASCRIPT
from prc.model.change import Splice
from prc.model.deadline import Deadline
from prc.sandbox.choose import open_sandbox
from prc.testing.suite import Suite
from tests.sandbox.support import options_for


def splices_between(old, new):
    """One splice for each run of changed lines."""
    before, after = (text.encode().splitlines(keepends=True) for text in (old, new))
    offset = lambda line: sum(map(len, before[:line]))  # noqa: E731
    changes = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [
        Splice(offset(a), offset(b), b"".join(after[c:d])) for tag, a, b, c, d in changes if tag != "equal"
    ]


def compare(tree, fixes, *, runtime="bwrap", tests=True, seconds=120, **options):
    sandbox, deadline = open_sandbox(options_for(runtime, "javascript"), tree), Deadline(seconds)
    suite = Suite(sandbox, "javascript")
    watch = {path for fix in fixes for path in fix}

    def run_tests(tree, only, instrument):
        return suite.run(tree, deadline, only=only, instrument=instrument)

    request = ComparisonRequest(
        base=tree,
        fixes=fixes,
        sandbox=sandbox,
        deadline=deadline,
        run_tests=run_tests if tests else None,
        baseline=functools.cache(lambda: suite.run(tree, deadline, watch=watch)),
        **options,
    )
    return JAVASCRIPT.compare(request)


def passes(root, counterexample):
    """Whether the test of a counterexample passes in a folder."""
    file = root.parent / counterexample.test_name
    file.write_bytes(counterexample.test)
    return subprocess.run(["node", file], cwd=root, capture_output=True, check=False).returncode == 0
