"""The behaviour gate as a user meets it."""

import json
import os
import shutil
import subprocess
import sys

import prc
from prc.languages.base.language import Language
from prc.languages.python import PYTHON
from prc.model.change import Splice, Suggestion, spliced
from prc.model.evidence import Comparison, Counterexample, Evidence
from tests.engine.support import Rewriter, project, result, ruff
from tests.engine.test_security import Model
from tests.support import missing, need, run_prc, write

RANK = "def best(scores):\n    return sorted(scores)[0]\n"
RANK_TEST = "from rank import best\n\n\ndef test_best():\n    assert best([2, 1]) == 1\n"
RAISES = "def check(x):\n    if x:\n        raise ValueError('bad value')\n"


def fates(run):
    return [(fix.status, fix.proof or fix.verdict.code) for fix in run.fixes]


def test_it_alone_rejects_a_wrong_fix_and_saves_a_test_that_shows_it(tmp_path):
    root = project(tmp_path, {"rank.py": RANK, "test_rank.py": RANK_TEST})
    done = run_prc("fix", str(root), "--scanner=ruff", "--rules=FURB192", "--unsafe-fixes")
    assert "FURB192 at rank.py:2 changes behaviour" in done.stdout
    assert "best([]) raised IndexError, and now raises ValueError" in done.stdout
    (fix,) = (run := prc.load(prc.runs(root)[0].run_id)).fixes
    example = shutil.copy(run.folder / fix.example, root)
    adopt = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    assert subprocess.run(adopt, cwd=root, capture_output=True).returncode == 0
    write(root, {"rank.py": RANK.replace("sorted(scores)[0]", "min(scores)")})
    after = subprocess.run(adopt, cwd=root, capture_output=True, text=True)
    assert "1 failed, 1 passed" in after.stdout and os.path.basename(example) in after.stdout


def test_a_project_with_no_tests_gets_the_fixes_that_need_none(tmp_path):
    left_over = "[pytest]\npython_files = check_*.py\naddopts = --doctest-modules\n"
    files = {"app.py": RAISES, "rank.py": RANK, "tox.ini": left_over}
    run = ruff(project(tmp_path, files), "EM101,FURB192", unsafe_fixes=True)
    assert {fix.rule: fix.status for fix in run.fixes} == {"EM101": "verified", "FURB192": "rejected"}
    assert [each.kind for each in run.fixes[-1].evidence] == ["same_operations"]


def test_a_bug_in_comparing_one_fix_leaves_it_uncertain_and_the_others_verified(tmp_path, monkeypatch):
    compare = PYTHON.compare

    def faulty(request):
        return [{}[path] for fix in request.fixes for path in fix if path == "odd.py"] or compare(request)

    monkeypatch.delenv("PRC_TRACEBACK", raising=False)
    monkeypatch.setattr(Language, "compare", property(lambda language: faulty))
    run = ruff(project(tmp_path, {"app.py": RAISES, "odd.py": RAISES}), "EM101", unsafe_fixes=True)
    assert [(fix.paths, fix.status) for fix in run.fixes] == [
        (("odd.py",), "uncertain"),
        (("app.py",), "verified"),
    ]
    assert "a bug in prc (KeyError)" in run.fixes[0].verdict.reason


def test_a_model_is_given_the_example_with_its_retry(tmp_path):
    answers = iter(["min(scores)", "sorted(scores)[:1][0]"])
    model = Model(lambda task: {"replacements": [("rank.py", "sorted(scores)[0]", next(answers))]})
    root = project(tmp_path, {"rank.py": RANK, "test_rank.py": RANK_TEST})
    scanner = Rewriter(slow=(r"sorted\(scores\)\[0\]", None))
    run = prc.fix(root, scanners=[scanner], provider=model, allow_remote_source_processing=True)
    assert [fix.status for fix in run.fixes] == ["rejected", "verified"]
    assert "best([]) raised IndexError" in json.loads(model.requests[1].document)["goal"]


def test_a_scanners_word_verifies_no_edit_of_a_file_that_cannot_be_compared(tmp_path):
    files = {"limits.json": '{"size": "old"}\n', "rank.py": RANK, "test_rank.py": RANK_TEST}
    assert fates(prc.fix(project(tmp_path, files), scanners=[Rewriter(r=("old", "new"))])) == [
        ("uncertain", "no_evidence")
    ]


def test_go_fixes_are_verified_only_where_the_tests_catch_their_mutants(tmp_path):
    need("go")
    functions = "".join(
        f"\nfunc {name}(n int) int {{\n\treturn n + n\n}}\n" for name in ("Checked", "Called", "Unused")
    )
    test = "func TestIt(t *testing.T) {\n\tCalled(3)\n\tif Checked(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n"
    files = {"go.mod": "module example.com/m\n\ngo 1.19\n", "m.go": "package m\n" + functions}
    files["m_test.go"] = 'package m\n\nimport "testing"\n\n' + test
    run = prc.fix(project(tmp_path, files), scanners=[Rewriter(double=(r"n \+ n", "2 * n"))])
    checked, called, unused = run.outcomes
    assert (checked.status, run.fixes[checked.fix - 1].proof) == ("verified", "noticed")
    assert called.status == unused.status == "uncertain"
    assert (
        "also pass with a wrong version of its line 8" in called.reason
        and "no test executes it" in unused.reason
    )


def test_a_fix_may_not_drop_what_the_tests_never_checked(tmp_path, monkeypatch):
    unknown = Comparison(unknown="it cannot be compared")
    monkeypatch.setattr(Language, "compare", property(lambda language: lambda request: [unknown]))
    files = {"app.py": "def signed(n):\n    return -1 if n < 0 else n + 1\n"}
    files["test_app.py"] = "from app import signed\ndef test():\n    assert signed(2) == 3\n"
    run = prc.fix(project(tmp_path, files), scanners=[Rewriter(short=("-1 if n < 0 else ", ""))])
    assert fates(run) == [("uncertain", "no_evidence")] and "wrong version" in run.fixes[0].verdict.reason


def test_mutants_of_one_edit_do_not_vouch_for_a_statement_that_another_deletes(tmp_path):
    class Drops:
        def suggest(self, finding, tree):
            data = tree.read("m.go")
            drop, double = data.index(b"\tCalls++\n"), data.index(b"n + n")
            return Suggestion(
                (Splice(drop, drop + 9, b""), Splice(double, double + 5, b"2 * n")), "safe", "mine"
            )

    need("go")
    files = {
        "go.mod": "module example.com/m\n\ngo 1.19\n",
        "m.go": "package m\n\nvar Calls int\n\nfunc F(n int) int {\n\tCalls++\n\t_ = n\n\treturn n + n\n}\n",
        "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {\n\tif F(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n',
    }
    run = prc.fix(
        project(tmp_path, files),
        scanners=[Rewriter(double=(r"n \+ n", None))],
        fixers=[Drops()],
        skip_tools="all",
    )
    assert fates(run) == [("uncertain", "no_evidence")]


def test_java_fixes_are_noticed_too_and_an_unused_import_needs_no_test(tmp_path, monkeypatch):
    jacoco = os.environ.get("PRC_TEST_JACOCO") or missing("JaCoCo")
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {})))
    shutil.copytree(jacoco, tmp_path / "home/.m2/repository/org/jacoco")
    files = {
        "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId><version>1</version>"
        "<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>"
        "<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies></project>",
        "src/main/java/App.java": "import java.util.List;\n\npublic class App {\n  static int same(int n) {\n    return (n);\n  }\n\n"
        "  static int unused(int n) {\n    return (n);\n  }\n}\n",
        "src/test/java/AppTest.java": "public class AppTest {\n  @org.junit.Test public void same() { org.junit.Assert.assertEquals(3, App.same(3)); }\n}\n",
    }
    scanner = Rewriter(
        imports=(r"import java.util.List;\n", ""), brackets=(r"return \(n\)", "return (int) n")
    )
    run = prc.fix(project(tmp_path, files), scanners=[scanner])
    assert sorted(fates(run)) == [
        ("uncertain", "no_evidence"),
        ("verified", "noticed"),
        ("verified", "same_operations"),
    ]


def test_findings_in_tests_are_fixed_after_the_source_and_never_because_they_still_pass(tmp_path):
    tests = (
        RANK_TEST.replace("    assert", "    name = f'best'\n    assert name and")
        + "\n\ndef test_error():\n    assert best([0]) == False\n"
    )
    files = {"rank.py": RANK + "\n\n" + RAISES.replace("'bad", "f'bad"), "test_rank.py": tests}
    run = ruff(project(tmp_path, files), "F541,E712", unsafe_fixes=True)
    verified = [
        (fix.attempt, fix.paths) for fix in run.fixes if fix.status == "verified" and fix.rule == "F541"
    ]
    assert verified == [(1, ("rank.py",)), (2, ("test_rank.py",))]
    assert "best([0]) == False" in result(run, "test_rank.py")


def test_a_weakened_assertion_is_not_verified_though_it_passes(tmp_path):
    root = project(tmp_path, {"rank.py": RANK, "tests/test_rank.py": RANK_TEST})

    class Weakens(Rewriter):
        def scan(self, tree, paths, deadline):
            return (
                super()
                .scan(tree, None, deadline)
                .__class__(
                    findings=tuple(self._in("tests/test_rank.py", tree.read("tests/test_rank.py"))),
                    scanned=frozenset({"tests/test_rank.py"}),
                )
            )

    run = prc.fix(root, scanners=[Weakens(loose=(" == 1", " >= 1"))])
    assert not run.accepted and run.fixes[0].verdict.gate == "behaviour"


def test_in_authentication_code_only_what_provably_changes_nothing_needs_no_person(tmp_path):
    source = "import sys\nimport os\n\n\ndef level(n: int) -> int:\n    return n + n\n\n\nWHERE = os.sep, sys.platform\n"
    root = project(tmp_path, {"auth.py": source})
    run = prc.fix(root, scanners=["ruff", Rewriter(double=(r"n \+ n", "2 * n"))], rules=["I001"])
    assert {fix.rule: fix.status for fix in run.fixes} == {"I001": "verified", "double": "uncertain"}
    assert "in authentication code" in run.fixes[0].verdict.reason


def test_a_follow_on_edit_is_not_rejected_for_what_it_does_without_the_fix_that_it_follows(
    tmp_path, monkeypatch
):
    def answer(text):
        if not text.startswith(b"import os"):
            return Comparison(evidence=(Evidence("same_at_import"),))
        alone = Comparison(difference=Counterexample("Optional is not defined", "test_app.py", b""))
        return Comparison(unknown="it is not known") if b"|" in text else alone

    def unsure_of_both(request):
        return [answer(spliced(source.encode(), fix["app.py"])) for fix in request.fixes]

    monkeypatch.setattr(Language, "compare", property(lambda language: unsure_of_both))
    source = (
        "import sys\nfrom typing import Optional\nimport os\n\nNAME: Optional[str] = os.sep + sys.platform\n"
    )
    files = {"app.py": source, "pyproject.toml": '[project]\nrequires-python = ">=3.11"\n'}
    run = ruff(project(tmp_path, files), "I001,UP045,F401")
    assert {fix.rule: fix.status for fix in run.fixes}["I001"] == "uncertain"


def test_edits_to_imports_are_not_tried_together_without_the_fixes_that_they_follow(tmp_path):
    source = "from typing import Optional\nimport os\n\n\ndef f(n: Optional[int]):\n    from sys import path, argv\n\n    return os, path, argv, n\n"
    files = {"app.py": source, "pyproject.toml": '[project]\nname = "app"\nrequires-python = ">=3.10"\n'}
    run = prc.fix(project(tmp_path, files), scanners=["ruff"], rules="I,F401,UP045", unsafe_fixes=True)
    assert {fix.status for fix in run.fixes} == {"verified"}
    assert "Optional" not in result(run, "app.py") and "argv, path" in result(run, "app.py")


def test_imports_are_sorted_though_the_fix_that_left_one_unused_is_kept_out(tmp_path):
    source = "from __future__ import annotations\n\nfrom typing import Optional\nimport os\n\n\n"
    source += "class Failure(OSError):\n    name: Optional[str] = os.sep\n"
    files = {"app.py": source, "pyproject.toml": '[project]\nrequires-python = ">=3.9"\n'}
    run = prc.fix(
        project(tmp_path, files), scanners=["ruff"], rules=["I001", "UP045", "F401"], unsafe_fixes=True
    )
    assert {fix.rule: fix.status for fix in run.fixes} == {"I001": "verified", "UP045": "uncertain"}
