import os
import zipfile

import pytest

from prc.languages.java import JAVA
from prc.model.deadline import Deadline
from prc.model.finding import Dependency
from prc.model.suite import Install
from prc.testing.suite import infer_kind
from tests.sandbox.support import run_suite, suite_for
from tests.support import missing, write

LIBRARY = "<groupId>org.example</groupId><artifactId>words</artifactId><version>1.1</version>"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>org.example</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
</properties><dependencies><dependency>{LIBRARY}</dependency>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies></project>"""
TEST = """package app;
import org.junit.*;
public class AppTest {
  @Test public void reads() { Assert.assertNotNull(getClass().getResource("/words.txt")); }
  @Test public void wrong() { Assert.assertEquals(1, 2); }
  @Test public void crashes() { throw new IllegalStateException(); }
  @Ignore @Test public void later() {}
}"""


@pytest.fixture
def debians_plugins(tmp_path, monkeypatch):
    if not os.path.isdir("/usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin"):
        missing("Debian's Maven plug-ins")
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {})))


def test_a_build_in_a_subfolder_runs_beside_one_that_cannot(tmp_path, debians_plugins):
    files = {
        "java/pom.xml": POM.replace(f"<dependency>{LIBRARY}</dependency>", ""),
        "bad/pom.xml": "<project/>",
    }
    files |= {"java/src/test/java/app/AppTest.java": TEST, "bad/src/test/java/BadTest.java": ""}
    suite, tree = suite_for(tmp_path, files, "maven")
    assert infer_kind(tree, JAVA) == "maven"
    run = suite.run(tree, Deadline(120))
    assert (run.complete, run.tests["app.AppTest::wrong"]) == (True, "failed")
    assert run.files["app.AppTest::wrong"] == "java/src/test/java/app/AppTest.java"
    assert suite.rerun_hint("app.AppTest::wrong").startswith("mvn -f java test '-Dtest=app.AppTest#wrong'")


def test_maven_runs_offline_with_a_version_from_the_operators_folder(tmp_path, debians_plugins):
    pom = f"<project><modelVersion>4.0.0</modelVersion>{LIBRARY}</project>"
    folder = write(tmp_path / "offline/org/example/words/1.1", {"words-1.1.pom": pom})
    with zipfile.ZipFile(folder / "words-1.1.jar", "w") as jar:
        jar.writestr("words.txt", "")
    install = Install(
        tmp_path / "offline", (Dependency(ecosystem="Maven", name="org.example:words", version="1.1"),)
    )
    run = run_suite(
        tmp_path, {"pom.xml": POM, "src/test/java/app/AppTest.java": TEST}, "maven", install=install
    )
    outcomes = {"reads": "passed", "wrong": "failed", "crashes": "error", "later": "skipped"}
    assert run.tests == {f"app.AppTest::{name}": outcome for name, outcome in outcomes.items()}
    assert (run.complete, [used[:2] for used in run.installed]) == (True, [("org.example:words", "1.1")])
    assert run.files["app.AppTest::reads"] == "src/test/java/app/AppTest.java"
    assert (run.execution.outcome, run.execution.policy.workspace) == ("fail", "throwaway_copy")
    assert not (tmp_path / "project/target").exists()


def test_what_was_never_downloaded_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {})))
    pom = f"<project><modelVersion>4.0.0</modelVersion><parent>{LIBRARY}</parent><artifactId>a</artifactId></project>"
    run = run_suite(tmp_path, {"pom.xml": pom, "src/test/java/app/AppTest.java": TEST}, "maven")
    assert not run.complete
    assert b"Run `mvn verify` once yourself" in run.log
