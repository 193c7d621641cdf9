"""A project with two fixes that keep behaviour, of which a test can see one by looking inside a function."""

import prc
from tests.engine.support import project
from tests.support import need

# RET504's fix removes the variable.
CULPRIT = 'def flag(x):\n    word = "on" if x else "off"\n    return word\n'
FILES = {
    "app.py": CULPRIT,
    "good.py": 'def name():\n    return u"good"\n',
    "test_app.py": 'import app\ndef test_on(): assert app.flag(True) == "on"\n',
    "test_good.py": 'import good\ndef test_name(): assert good.name() == "good"\n',
}
SEES_IT = '(app.flag(2) == "on" and "word" in app.flag.__code__.co_varnames)'


def fix(tmp_path, files, rules="RET504,UP025", **options):
    need("ruff")
    root = project(tmp_path, FILES | files)
    return prc.fix(root, scanners=["ruff"], rules=[rules], unsafe_fixes=True, **options)


def outcome_in(run, path):
    (outcome,) = (outcome for outcome in run.outcomes if outcome.finding.path == path)
    return outcome


def rejection(run):
    """Why the tests rejected the culprit, in a run that kept the good fix."""
    culprit = outcome_in(run, "app.py")
    assert (culprit.status, culprit.reason_code) == ("rejected", "tests_failed"), culprit.reason
    assert outcome_in(run, "good.py").status == "verified"
    return culprit.reason
