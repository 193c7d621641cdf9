"""`prc fix --scanner`, with the real ruff and real tests in bubblewrap."""

import re
import shlex
import shutil
import subprocess

import pytest

import prc
from prc.errors import InputError, PolicyError, UnavailableError
from prc.model.contract import Check
from prc.model.plan import Choice
from prc.model.verdict import failed, passed
from prc.records import store
from tests.engine.support import Rewriter, fates, project, result, ruff
from tests.support import FIXTURES, need, picture, write

VERIFIED = ("verified", "verified")
# Renaming a local variable keeps behaviour. Only a test that looks inside a function can tell.
VALUES = {
    "app.py": "".join(f"def f{n}():\n    return (old{n} := 1)\n" for n in range(8)),
    "test_app.py": "import app\ndef test_all():\n    assert all(getattr(app, f'f{n}')() for n in range(8))\n",
}
RENAMES = {f"r{n}": (f"old{n}", f"new{n}") for n in range(8)}
LOCAL = "import app\ndef local(f):\n    return f() and f.__code__.co_varnames[0]\n"


def body(n):
    return rf"\(old{n} := 1\)"


def weaknesses(**rules):
    """Unsafe fixes that may change behaviour, and so rest on the lines that the tests execute."""
    return {"scanners": [Rewriter("unsafe", "security", **rules)], "unsafe_fixes": True}


def kept_out(run):
    return {fix.rule: (fix.status, fix.verdict.gate, fix.verdict.code) for fix in run.fixes if fix.verdict}


def test_good_fixes_are_kept_and_the_bad_one_is_named(tmp_path):
    need("bwrap")
    root = shutil.copytree(FIXTURES / "demo", tmp_path / "demo")
    before = picture(root)
    run = prc.fix(root, scanners="ruff", unsafe_fixes=True)
    assert fates(run) == {
        **dict.fromkeys(("F401@2", "UP032@6", "C400@10", "SIM103@18", "C408@25"), VERIFIED),
        "UP030@14": ("rejected", "behaviour_changed"),
    }
    (bad,) = [fix for fix in run.fixes if fix.status == "rejected"]
    assert bad.title == "UP030 at greeter/words.py:14"
    assert re.fullmatch(r"row\(.*\) returned .*, and now raises ValueError", bad.verdict.reason)
    assert "row(" in (run.folder / bad.example).read_text()
    assert b'+    return "{}{1} {} "' in store.diff_of(run, bad)
    assert (len(run.attempts), run.candidate.verification.isolation) == (1, "bwrap")
    assert picture(root) == before


def test_safe_fixes_alone_take_two_runs_of_the_suite(tmp_path):
    need("bwrap")
    run = prc.fix(FIXTURES / "demo", scanners="ruff")
    assert fates(run)["C408@25"] == ("skipped", "unsafe_fix")
    assert (run.testing.full_runs, run.testing.partial_runs, run.accepted) == (2, 0, True)


def test_a_last_return_none_is_exact_and_costs_no_third_run(tmp_path):
    source = "def f(x):\n    if x:\n        return 1\ndef g():\n    return dict()\n"
    tests = "import app\ndef test(): assert app.f(1) and not app.g()"
    run = ruff(project(tmp_path, {"app.py": source, "test_app.py": tests}), "RET503,C408", unsafe_fixes=True)
    assert {fix.rule: fix.proof for fix in run.fixes} == {"RET503": "exact", "C408": "same_operations"}
    assert run.testing.full_runs == 2


def test_shared_overlapping_and_follow_on_edits(tmp_path):
    source = "import os, sys\nfrom typing import List\n\n\ndef f(x: List[int]):\n    return 'a%s' % x\n"
    tests = "from app import f\ndef test_f():\n    assert f([1]) == 'a[1]'\n"
    files = {"app.py": source, "test_app.py": tests, "setup.cfg": "[options]\npython_requires = >=3.9\n"}
    run = ruff(project(tmp_path, files), "F401,E401,UP,I", unsafe_fixes=True)
    assert result(run, "app.py").strip() == "def f(x: list[int]):\n    return f'a{x}'"
    assert set(fates(run).values()) == {VERIFIED}


def test_a_fix_that_moves_on_through_a_long_chain_is_followed_to_its_end(tmp_path):
    source = "def f(n):\n    " + "    el".join(f"if n == {n}:\n        return {n}\n" for n in range(12))
    run = prc.fix(project(tmp_path, {"app.py": source}), scanners=["ruff"], rules="RET505")
    assert [fix.status for fix in run.fixes] == ["verified"]
    assert "elif" not in result(run, "app.py")


def test_two_fixes_that_parse_only_one_at_a_time(tmp_path):
    source = "def f():\n    import os\n    # why\n    import sys\n"
    run = ruff(
        project(tmp_path, {"app.py": source, "test_app.py": "import app\ndef test(): assert not app.f()"}),
        "F401",
    )
    assert set(fates(run).values()) == {VERIFIED}
    assert "pass" in result(run, "app.py")


def test_a_new_finding_rejects_only_its_cause_unless_it_is_allowed(tmp_path):
    long = "why " * 14  # prc wraps no statement with a comment
    source = f"def f(*more):\n    print('a', more != None)\n    print('b', more != None)  # {long[:-1]}\n"
    root = project(tmp_path, {"app.py": source, "test_app.py": "import app\ndef test(): assert not app.f()"})
    run = ruff(root, "E711,E501", unsafe_fixes=True)
    assert fates(run) == {"E711@2": VERIFIED, "E711@3": ("rejected", "new_finding")}
    assert set(fates(ruff(root, "E711,E501", unsafe_fixes=True, allow_new="e5*")).values()) == {VERIFIED}


def test_a_new_finding_far_from_its_cause_is_traced_to_it(tmp_path):
    scanner = Rewriter(**RENAMES, far=(r"\A(?=(?s:.*)new5)", None))
    run = prc.fix(project(tmp_path, VALUES), scanners=[scanner])
    assert kept_out(run) == {"r5": ("rejected", "no_regression", "new_finding")}


def test_many_causes_far_from_their_new_findings_share_a_few_scans(tmp_path):
    bad = (3, 4, 17, 30, 41, 58)
    source = "".join(f"v{n} = 1  # old{n}.\n" for n in range(60)) + "".join(f"w{n} = 0\n" for n in bad)

    class Far(Rewriter):
        scans = 0

        def scan(self, tree, paths, deadline):
            self.scans += 1
            data = tree.read("app.py").decode()
            self.rules = {f"r{n}": (rf"old{n}\.", f"new{n}.") for n in range(60)}
            self.rules["far"] = ("|".join(["never", *(f"w{n} " for n in bad if f"new{n}." in data)]), None)
            return super().scan(tree, paths, deadline)

    root = project(tmp_path, {"app.py": source, "test_app.py": "import app\ndef test(): assert app.v0"})
    run = prc.fix(root, scanners=[scanner := Far()])
    blamed = {fix.rule: (fix.verdict.rule, fix.verdict.locations[0].line) for fix in run.fixes if fix.verdict}
    assert blamed == {f"r{n}": ("far", line) for line, n in enumerate(bad, 61)}
    assert scanner.scans <= 14


def test_two_new_findings_on_one_line_do_not_add_up_to_an_innocent_fix(tmp_path):
    functions = (
        f"def f{n}():\n    unused = {value}\n    return 1\n"
        for n, value in enumerate(["sep, argv", "curdir", 3])
    )
    files = {
        "app.py": "from os import curdir, sep\nfrom sys import argv\n" + "".join(functions),
        "ruff.toml": "lint.unfixable = ['F401']\n",
        "test_app.py": "import app\ndef test(): assert app.f0() + app.f1() + app.f2()",
    }
    run = ruff(project(tmp_path, files), "F841,F401", unsafe_fixes=True)
    assert [status for status, _ in fates(run).values()] == ["rejected", "rejected", "verified"]


def test_a_new_finding_that_two_fixes_cause_together_costs_one_of_them(tmp_path):
    scanner = Rewriter(**RENAMES, far=(r"\A(?=(?s:.*)new2(?s:.*)new6)", None))
    (fix,) = [fix for fix in prc.fix(project(tmp_path, VALUES), scanners=[scanner]).fixes if fix.verdict]
    assert fix.rule == "r6"
    assert fix.verdict.reason.endswith("together with the fix of r2 at app.py:6")


@pytest.mark.usefixtures("one_rerun")
def test_a_follow_on_that_breaks_a_test_is_laid_to_the_fix_that_brought_it(tmp_path):
    scanner = Rewriter(**RENAMES, then=("new3", "other"))
    tests = LOCAL + "def test_three():\n    assert local(app.f3) != 'other'\n"
    run = prc.fix(project(tmp_path, VALUES | {"test_more.py": tests}), scanners=[scanner])
    assert kept_out(run) == {"r3": ("rejected", "tests", "tests_failed")}


@pytest.mark.usefixtures("one_rerun")
def test_two_fixes_that_fail_only_together_and_a_third_that_fails_alone(tmp_path):
    tests = LOCAL + "def test_pair():\n    assert (local(app.f1), local(app.f6)) != ('new1', 'new6')\n"
    tests += "def test_single():\n    assert local(app.f3) == 'old3'\n"
    run = prc.fix(project(tmp_path, VALUES | {"test_more.py": tests}), scanners=[Rewriter(**RENAMES)])
    reasons = {fix.rule: fix.verdict.reason for fix in run.fixes if fix.verdict}
    assert reasons == {
        "r3": "breaks test_single",
        "r6": "breaks test_pair, together with the fix of r1 at app.py:4",
    }
    assert {fix.rerun for fix in run.fixes if fix.rule == "r3"} == {
        "python -m pytest test_more.py::test_single"
    }
    assert result(run, "app.py").count("new") == 6
    assert run.testing.full_runs == 3


@pytest.mark.usefixtures("one_rerun")
def test_a_test_that_breaks_only_after_another_has_run(tmp_path):
    tests = (
        LOCAL
        + "seen = []\ndef test_a():\n    seen.append(local(app.f2))\ndef test_b():\n    assert 'new2' not in seen\n"
    )
    run = prc.fix(project(tmp_path, VALUES | {"test_more.py": tests}), scanners=[Rewriter(**RENAMES)])
    assert kept_out(run) == {"r2": ("rejected", "tests", "tests_failed")}


@pytest.mark.parametrize(
    ("text", "gate", "code"),
    [
        ("(", "syntax", "syntax_error"),
        ("(x := 1)  # noqa", "anti_gaming", "suppression"),
        ("(old1 := 1) ", "target_gone", "target_remains"),
        ("(in_a_test := 1)", "tests", "tests_failed"),
        ("(in_collection := 1)", "tests", "tests_failed"),
        ("(x := 2)", "behaviour", "behaviour_changed"),
        ("(x := 1)\nimport nowhere", "behaviour", "behaviour_changed"),
    ],
)
@pytest.mark.usefixtures("one_rerun")
def test_each_gate_keeps_out_its_own_kind_of_bad_fix(tmp_path, text, gate, code):
    tests = (
        LOCAL + "assert local(app.f1) != 'in_collection'\ndef test(): assert local(app.f1) != 'in_a_test'\n"
    )
    root = project(tmp_path, VALUES | {"test_more.py": tests})
    run = prc.fix(root, scanners=[Rewriter(**RENAMES | {"r1": (body(1), text)})])
    ((rule, (status, by, why)),) = kept_out(run).items()
    assert (rule, status, by) == ("r1", "rejected", gate)
    assert code in why
    assert result(run, "app.py").count("new") == 7


def test_fixers_that_undo_each_other_come_to_an_end(tmp_path):
    run = prc.fix(
        project(tmp_path, VALUES), scanners=[Rewriter(there=("old1", "new1"), back=("new1", "old1"))]
    )
    assert kept_out(run) == {"there": ("rejected", "no_regression", "new_finding")}
    assert (run.accepted, run.terminal_state) == (False, "machine_work_complete")


def test_a_fix_that_stops_the_scanner_or_blinds_it(tmp_path):
    class Fragile(Rewriter):
        def scan(self, tree, paths, deadline):
            if b"new4" in tree.read("app.py") and paths is None:
                raise UnavailableError("it crashed")
            return super().scan(tree, paths, deadline)

    run = prc.fix(project(tmp_path, VALUES), scanners=[Fragile(**RENAMES)])
    assert kept_out(run) == {"r4": ("rejected", "target_gone", "scanner_failed")}


def test_a_users_gate_is_bisected_too(tmp_path):
    gate = Check(
        "taste", lambda c: failed("no", "is ugly") if b"new7" in c.candidate.read("app.py") else passed("ok")
    )
    run = prc.fix(project(tmp_path, VALUES), scanners=[Rewriter(**RENAMES)], gates=[gate])
    assert kept_out(run) == {"r7": ("rejected", "taste", "no")}


def test_failing_and_flaky_tests_are_reported_and_not_blamed(tmp_path):
    """The flaky test fails in the first run that sees the fix, and in no other."""
    from prc.model.sandbox import SandboxOptions
    from prc.sandbox.choose import open_sandbox
    from prc.tree import snapshot

    tests = "import os\ndef test_flaky():\n    assert 'UNLUCKY' not in os.environ\ndef test_red():\n    assert not os\n"
    root = project(tmp_path, VALUES | {"test_more.py": tests})
    real, luck = open_sandbox(SandboxOptions(), snapshot.take(root)), [{"UNLUCKY": "1"}]

    class Moody:
        def run(self, job, deadline):
            from attrs import evolve

            extra = luck.pop() if luck and b"new" in job.tree.read("app.py") else {}
            return real.run(evolve(job, env={**job.env, **extra}), deadline)

    run = prc.fix(root, scanners=[Rewriter(**RENAMES)], sandbox=Moody())
    assert set(fates(run).values()) == {VERIFIED}
    assert (run.testing.flaky, run.testing.already_failing) == (
        ("test_more.py::test_flaky",),
        ("test_more.py::test_red",),
    )


def test_lines_that_only_a_failing_test_executes_are_not_proved(tmp_path):
    tests = "import app\ndef test_red():\n    assert not app.f1()\ndef test_green():\n    assert app.f2()\n"
    run = prc.fix(
        project(tmp_path, VALUES | {"test_app.py": tests}), **weaknesses(r1=RENAMES["r1"], r2=RENAMES["r2"])
    )
    assert kept_out(run) == {"r1": ("uncertain", "strength", "not_executed")}


def test_a_suite_that_cannot_run_stops_the_run_with_its_output(tmp_path):
    run = prc.fix(
        project(tmp_path, VALUES | {"test_app.py": "import not_installed"}), scanners=[Rewriter(**RENAMES)]
    )
    assert (run.terminal_state, run.accepted, run.candidates) == ("baseline_failed", False, ())
    assert "No module named 'not_installed'" in run.stop_reasons[0]
    assert b"not_installed" in (run.folder / "logs/baseline-python.log").read_bytes()


def test_exit_status_zero_is_no_baseline(tmp_path):
    run = prc.fix(project(tmp_path, VALUES), scanners=[Rewriter(**RENAMES)], test_command="true")
    assert run.terminal_state == "baseline_failed"


@pytest.mark.usefixtures("one_rerun")
def test_another_runner_gives_its_ids_through_junit_xml(tmp_path):
    runner = """
        import sys, app
        failure = "" if "old5" in app.f5.__code__.co_varnames else "<failure/>"
        open(sys.argv[1], "w").write(f'<testsuite><testcase classname="c" name="five">{failure}</testcase></testsuite>')
    """
    root = project(tmp_path, {"app.py": VALUES["app.py"], "tests/run.py": runner})
    command = "env PYTHONPATH=. python3 tests/run.py {junit}"
    run = prc.fix(root, scanners=[Rewriter("safe", "security", **RENAMES)], test_command=command)
    assert kept_out(run) == {"r5": ("rejected", "tests", "tests_failed")}
    assert {fix.proof for fix in run.fixes} == {None, "not_measured"}


def test_without_tests_a_fix_of_style_rests_on_prcs_own_evidence_and_any_other_is_uncertain(tmp_path):
    root = project(tmp_path, {"app.py": "import os\ndef f():\n    return (old1 := 1)  \n"})
    assert {fix.rule: fix.proof for fix in ruff(root, "F401,W291").fixes} == {
        "F401": "same_at_import",
        "W291": "exact",
    }
    assert fates(prc.fix(root, **weaknesses(**RENAMES))) == {"r1@3": ("uncertain", "no_tests")}


def test_layout_needs_no_sandbox(tmp_path, monkeypatch):
    root = write(tmp_path / "p", {"app.py": "import os\nx = 1  \n#note\n"})
    (write(tmp_path / "bin", {}) / "ruff").symlink_to(need("ruff"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert fates(ruff(root, "F401,W291")) == {"F401@1": ("uncertain", "no_evidence"), "W291@2": VERIFIED}


def test_with_no_sandbox_project_code_does_not_run(tmp_path, monkeypatch):
    root = project(tmp_path, VALUES)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PolicyError, match=r"(?is)docker.*bubblewrap|bubblewrap.*docker"):
        prc.fix(root, scanners=[Rewriter(**RENAMES)])


def test_a_re_export_is_uncertain_even_if_no_test_notices(tmp_path):
    files = {
        "pkg/__init__.py": "",
        "pkg/core.py": "A = 1\n",
        "pkg/old.py": "import os\nfrom pkg.core import A\n",
    }
    files |= {
        "tool.py": "from pkg.old import A\nprint(A)\n",
        "test_it.py": "import pkg.old\ndef test(): assert pkg.old",
    }
    run = ruff(root := project(tmp_path, files), "F401")
    assert fates(run) == {"F401@1": VERIFIED, "F401@2": ("uncertain", "no_evidence")}
    assert "tool.py" in run.open_findings[0].reason
    run = prc.fix(root, **weaknesses(gone=(r"from pkg\.core import A\n", "")))
    assert kept_out(run) == {"gone": ("uncertain", "strength", "reexport")}


@pytest.mark.parametrize(
    ("declared", "fixed"),
    [("3.10", {"B905", "UP032", "UP004"}), ("3.8", {"UP032", "UP004"}), ("3.5", {"UP004"}), ("2.7", set())],
)
def test_fixes_respect_the_oldest_declared_python(tmp_path, declared, fixed):
    source = "class A(object):\n    b = list(zip('a', 'b'))\n    c = '{}'.format(b)\n"
    files = {"app.py": source, "test_app.py": "import app\ndef test(): assert app.A.c"}
    root = project(
        tmp_path, files | {"setup.py": f"from setuptools import setup\nsetup(python_requires='>={declared}')"}
    )
    run = ruff(root, "B905,UP032,UP004", unsafe_fixes=True)
    assert {o.finding.rule for o in run.outcomes if o.status == "verified"} == fixed


def test_selection_suppression_and_what_goes_to_a_human(tmp_path):
    unused = "import os\n"
    files = dict.fromkeys(
        ("a.py", "b.py", "auth/login.py", "vendor/v.py", "old/o.py", "pay/p.py", "locked/l.py"), unused
    )
    root = project(
        tmp_path, files | {"test_auth.py": "import sys, a\ndef test(): assert a", "two.py": "import os, re\n"}
    )
    found = {f.label + f.summary[1:3]: f.id for f in prc.scan(root, scanners="ruff", rules="F401").findings}
    config = f"""
        components: {{exclude: [old/]}}
        remediation: {{sensitive_paths: [pay/], protected_paths: [locked/]}}
        suppressions:
          - {{rule: f401, path: b.py, reason: generated soon}}
          - {{finding: "{found["F401 at two.py:1re"][:12]}", reason: needed}}
    """
    run = ruff(root, "F401", config=write(tmp_path, {"c.yaml": config}) / "c.yaml")
    assert [(o.finding.path, o.status, o.reason_code) for o in run.outcomes] == [
        ("a.py", *VERIFIED),
        ("auth/login.py", *VERIFIED),
        ("b.py", "suppressed", "suppressed"),
        ("locked/l.py", "skipped", "protected_path"),
        ("pay/p.py", "manual", "sensitive_path"),
        ("test_auth.py", *VERIFIED),
        ("two.py", "skipped", "shared_edit"),
        ("two.py", "suppressed", "suppressed"),
        ("vendor/v.py", "skipped", "not_own_source"),
    ]
    assert run.terminal_state == "stopped_by_policy_or_budget"
    one = ruff(root, "F401", finding_ids=found["F401 at b.py:1os"][:8].upper())
    assert ([change.path for change in one.changes], one.open_findings) == (["b.py"], ())
    assert not ruff(root, "F401", severity="high+").attempts
    with pytest.raises(InputError, match="no finding has such an ID"):
        ruff(root, "F401", finding_ids="abcdef12")


def test_a_small_budget_takes_the_most_severe_and_says_what_would_admit_the_rest(tmp_path):
    scanner = Rewriter(
        **{(name.upper() if name in ("r2", "r6") else name): rule for name, rule in RENAMES.items()}
    )
    root = project(tmp_path, VALUES)
    run = prc.fix(root, scanners=[scanner], max_changed_lines=5)
    assert {rule[:2] for rule, fate in fates(run).items() if fate == VERIFIED} == {"R2", "R6"}
    assert run.terminal_state == "stopped_by_policy_or_budget"
    enough = int(run.stop_reasons[0].split("--max-changed-lines ")[1].split()[0])
    assert not prc.fix(root, scanners=[scanner], max_changed_lines=enough).open_findings


def test_follow_on_edits_count_against_the_budget(tmp_path):
    scanner = Rewriter(**RENAMES, more=(r"(?<=new\d := 1\))\n(?!#)", "\n#\n#\n"))
    run = prc.fix(project(tmp_path, VALUES), scanners=[scanner], max_changed_lines=10)
    assert 4 <= run.usage.changed_lines <= 10


def test_a_batch_size_of_one_proves_each_fix_in_its_own_candidate(tmp_path):
    scanner = Rewriter(r1=(body(1), "(\n1)"), r2=(body(2), "0"), r3=RENAMES["r3"])
    run = prc.fix(project(tmp_path, VALUES), scanners=[scanner], batch_size=1)
    assert [attempt.outcome for attempt in run.attempts] == ["accepted", "rejected", "accepted"]
    assert [fix.title for fix in run.fixes] == ["r1 at app.py:4", "r2 at app.py:6", "r3 at app.py:8"]
    prc.verify(run)


def test_the_set_that_is_proved_is_the_set_that_was_chosen(tmp_path):
    answers = iter(
        [Choice("fix"), Choice("skip"), Choice("suppress", "on purpose"), Choice("fix"), Choice("quit")]
    )
    offers = []
    run = prc.fix(
        project(tmp_path, VALUES),
        scanners=[Rewriter(**RENAMES)],
        choose=lambda o: offers.append(o) or next(answers),
    )
    assert [(offer.number, offer.total) for offer in offers] == [(n, 8) for n in range(1, 6)]
    assert b"+    return (new0 := 1)" in offers[0].diff
    assert [rule[:2] for rule, fate in fates(run).items() if fate == VERIFIED] == ["r0", "r3"]
    assert run.new_suppressions == {offers[2].finding.id: "on purpose"}


def test_the_profile_is_only_an_envelope_unless_it_is_named(tmp_path):
    root = project(tmp_path, VALUES | {"other.py": "x = 1"})
    assert result(prc.fix(root, scanners=[Rewriter(**RENAMES)]), "other.py") == "x = 1"
    both = prc.fix(root, scanners=[Rewriter(**RENAMES)], profile="prc/hygiene")
    assert (result(both, "other.py"), both.terminal_state) == ("x = 1\n", "profile_satisfied")
    prc.verify(both)
    left = prc.fix(root, scanners=[Rewriter(stays=("old1", None))], profile="prc/hygiene")
    assert (left.accepted, [finding.rule for finding in left.final_run.findings]) == (True, ["stays"])
    (root / "other.py").unlink()
    worse = prc.fix(root, scanners=[Rewriter(r0=RENAMES["r0"], tail=(r"\n\Z", ""))])
    assert kept_out(worse) == {"tail": ("rejected", "no_regression", "regression")}


def test_an_imported_report_needs_a_rescan_to_be_verified(tmp_path):
    root = project(
        tmp_path, {"app.py": "import os\nx = 1\n", "test_app.py": "import app\ndef test(): assert app.x"}
    )
    command = [
        need("ruff"),
        "check",
        "--isolated",
        "--no-cache",
        "--select=F401",
        "--output-format=sarif",
        ".",
    ]
    (tmp_path / "r.sarif").write_bytes(subprocess.run(command, cwd=root, capture_output=True).stdout)
    options = {"findings": tmp_path / "r.sarif", "unsafe_fixes": True}
    assert fates(prc.fix(root, **options)) == {"F401@1": ("uncertain", "not_rescanned")}
    run = prc.fix(root, rescan_command=shlex.join(command), **options)
    assert fates(run) == {"F401@1": VERIFIED}


def test_eslint_fixes_are_compared_whether_or_not_a_test_executes_them(tmp_path):
    need("eslint")
    files = {
        "eslint.config.mjs": "export default [{files: ['lib.js'], rules: {'no-var': 2, eqeqeq: 2}}];\n",
        "lib.js": "var two = 2;\n"
        + "".join(
            f"exports.{name} = (x) => {{\n  return x == {value};\n}};\n"
            for name, value in zip("abc", ("two", 3, 4), strict=True)
        )
        + "exports.d = (x) => x.length * 2 == 6;\n",
        "lib.test.js": """
            const {test} = require('node:test'), assert = require('node:assert'), lib = require('./lib');
            test('loose', () => assert.ok(lib.a('2')));
            test('strict', () => assert.ok(lib.b(3)));
        """,
    }
    assert fates(prc.fix(project(tmp_path, files), scanners="eslint", unsafe_fixes=True)) == {
        "no-var@1": VERIFIED,
        **dict.fromkeys(("eqeqeq@3", "eqeqeq@6", "eqeqeq@9"), ("rejected", "behaviour_changed")),
        "eqeqeq@11": VERIFIED,
    }


def test_executed_lines_are_measured_in_go(tmp_path):
    need("go")
    files = {
        "go.mod": "module example.com/m\n\ngo 1.21\n",
        "m.go": 'package m\n\nfunc A() string {\n\treturn "old1"\n}\n\nfunc B() string {\n\treturn "old2"\n}\n',
        "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestA(t *testing.T) {\n\tif A() == "" {\n\t\tt.Fail()\n\t}\n}\n',
    }
    run = prc.fix(project(tmp_path, files), **weaknesses(**RENAMES))
    assert fates(run) == {"r1@4": VERIFIED, "r2@8": ("uncertain", "not_executed")}


def test_code_on_an_executed_line_or_statement_is_not_thereby_executed(tmp_path):
    source = """
        def never(): return (old0 := 1)
        later = lambda: (old1 := 1)
        def choose(x):
            return (
                1
                if x
                else (old2 := 1)
            )
        def plain():
            return [1 for old3 in 'x']
    """
    tests = "import app\ndef test():\n    assert app.choose(1) and app.plain()\n"
    root = project(tmp_path, {"app.py": source, "test_app.py": tests})
    run = prc.fix(root, **weaknesses(**RENAMES))
    assert {rule: code for rule, (_, _, code) in kept_out(run).items()} == {
        "r0": "not_measured",
        "r1": "not_measured",
        "r2": "not_executed",
    }
    assert (run.accepted, run.testing.full_runs) == (True, 2)


@pytest.mark.parametrize("path", ["Dockerfile", "main.tf", ".github/actions/a/action.yml", "bin/tool"])
def test_no_test_speaks_for_settings_or_for_a_script_of_unknown_kind(tmp_path, path):
    root = project(tmp_path, {path: "old1\n"})
    assert kept_out(prc.fix(root, **weaknesses(**RENAMES)))["r1"] == ("uncertain", "tests", "no_tests")
    write(root, {"test_it.py": "def test():\n    assert len('a')\n"})
    assert kept_out(prc.fix(root, scanners=[Rewriter(**RENAMES)]))["r1"] == (
        "uncertain",
        "behaviour",
        "no_evidence",
    )
    run = prc.fix(root, **weaknesses(**RENAMES))
    assert kept_out(run)["r1"] == ("uncertain", "strength", "not_measured")


@pytest.mark.usefixtures("one_rerun")
def test_fixes_that_share_an_import_stand_or_fall_alone(tmp_path):
    guard = "    try:\n        int('x')\n    except ValueError:\n        pass\n"
    files = {
        "app.py": f"def plain():\n{guard}def pinned():\n{guard}",
        "test_app.py": "import app\ndef test(): assert 'suppress' not in app.pinned.__code__.co_names",
    }
    run = ruff(project(tmp_path, files), "SIM105", unsafe_fixes=True)
    assert fates(run) == {"SIM105@2": VERIFIED, "SIM105@7": ("rejected", "tests_failed")}


def test_an_old_finding_whose_message_quotes_fixed_code_is_not_new(tmp_path):
    source = "def f(x):\n    if x:\n        y = u'a'\n    else:\n        y = 'b'\n    return y\n"
    run = ruff(
        project(tmp_path, {"app.py": source, "test_app.py": "import app\ndef test(): assert app.f(1)"}),
        "SIM108,UP025",
    )
    assert fates(run) == {"SIM108@2": ("skipped", "unsafe_fix"), "UP025@3": VERIFIED}
    assert [finding.id for finding in run.final_run.findings if finding.scanner == "ruff"] == [
        run.outcomes[0].finding.id
    ]
