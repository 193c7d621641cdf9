"""Executed lines for Java, and for a runner that prc does not know."""

import os
import shutil

import pytest

from tests.sandbox.support import run_suite
from tests.sandbox.test_maven import LIBRARY, POM
from tests.support import missing, write

SOURCE = """package app;
public class App {
  static int sign(int n) {
    if (n < 0) {
      return -1;
    }
    return 1;
  }
}"""
TEST = "package app; public class AppTest { @org.junit.Test public void runs() { App.sign(1); } }"
COBERTURA = """<coverage><sources><source>{}</source></sources><packages><package><classes><class filename="a.rb">
<lines><line number="1" hits="2"/><line number="2" hits="0"/></lines></class></classes></package></packages></coverage>"""


def test_jacoco_measures_java(tmp_path, monkeypatch):
    jacoco = os.environ.get("PRC_TEST_JACOCO") or missing("JaCoCo")
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {})))
    shutil.copytree(jacoco, tmp_path / "home/.m2/repository/org/jacoco")
    path = "core/src/main/java/app/App.java"
    files = {"core/pom.xml": POM.replace(f"<dependency>{LIBRARY}</dependency>", ""), path: SOURCE}
    run = run_suite(tmp_path, {**files, "core/src/test/java/app/AppTest.java": TEST}, "maven", watch=[path])
    assert (run.tests, run.executed) == ({"app.AppTest::runs": "passed"}, {path: {4, 7}})


@pytest.mark.parametrize(
    ("report", "lines"),
    [
        ("\ufeffTN:\r\nSF:./x/lib/a.rb\r\nDA:1,2,abc\r\nDA:2,0\r\nend_of_record\r\n", {1}),
        ("SF:lib/a.rb\nDA:1,1\n", {1}),
        ("SF:a.rb\nDA:1,1\n", set()),
        ("SF:/elsewhere/x/lib/a.rb\nDA:1,1\n", set()),
        (COBERTURA.format("PROJECT/x/lib"), {1}),
        (COBERTURA.format("PROJECT/y"), set()),
        ("<html>", None),
    ],
)
def test_any_runner_can_give_lcov_or_cobertura(report, lines, tmp_path):
    script = 'printf %s "$0" >{coverage}; printf "TAP version 13\\nok 1 a\\n1..1\\n"'
    command = ["sh", "-c", script, report.replace("PROJECT", str(tmp_path / "project"))]
    run = run_suite(
        tmp_path, {"x/lib/a.rb": "", "y/a.rb": ""}, "command", command=command, watch=["x/lib/a.rb"]
    )
    assert (run.complete, run.executed and run.executed["x/lib/a.rb"]) == (True, lines)
