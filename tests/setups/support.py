"""A project with one good fix, whose test also checks something about its surroundings."""

import textwrap

import prc
from tests.support import need, write

APP = 'def flag(x: bool):\n    if x == True:\n        return "on"\n    return "off"\n'


def project(root, check, files=None):
    """`check` is the start of the only test, so the tests pass only where it holds."""
    body = textwrap.indent(textwrap.dedent(check), "    ")
    test = f"import os, subprocess, app\ndef test():\n{body}\n    assert app.flag(True) == 'on'\n"
    return write(root, {"app.py": APP, "test_app.py": test, **(files or {})})


def fix(root, **options):
    need("bwrap"), need("ruff")
    return prc.fix(root, scanners=["ruff"], rules=["E712"], unsafe_fixes=True, **options)


def passes(run):
    """Whether the one test passed on the candidate."""
    counts = [c.verification.counts for c in run.candidates if c.verification]
    print(*(log.read_text() for log in run.folder.rglob("*.log")))
    return counts == [{"passed": 1, "failed": 0, "error": 0, "skipped": 0}]
