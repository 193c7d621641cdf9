"""Imported reports: nothing in them is lost, and no secret passes for another kind of finding."""

import pytest

import prc
from tests.findings.support import found, gaps, imported, result, sarif, saved
from tests.support import run_prc, write

SOURCE = "value = 'swordfish'\n"


@pytest.fixture
def root(tmp_path):
    names = ("app.py", "main.tf", "core/src/main/java/com/x/A.java", "a/com/x/B.java", "b/com/x/B.java")
    return write(tmp_path / "project", dict.fromkeys(names, SOURCE))


def sonar(rule, message="Change this.", total=1, **fields):
    issue = {"rule": rule, "component": "p:app.py", "project": "p", "line": 1, "message": message}
    return {"total": total, "issues": [issue | fields]}


def test_a_path_from_a_source_root_matches_only_if_it_is_unique(root):
    scan = imported(
        root, sarif("SpotBugs", result("com/x/A.java"), result("com/x/B.java"), result("x/A.java/"))
    )
    assert {path for path, _ in found(scan)} == {"core/src/main/java/com/x/A.java"}
    assert [gap.kind for gap in scan.gaps] == ["unmatched"] and "com/x/B.java" in gaps(scan)


def test_snyk_infrastructure_issues_are_read(root):
    issue = {"id": "SNYK-CC-1", "title": "Public bucket", "severity": "high", "lineNumber": 1}
    issues = [
        issue,
        issue | {"id": "SNYK-CC-2", "lineNumber": -1},
        issue | {"id": "SNYK-CC-3", "isIgnored": True},
    ]
    project = {"vulnerabilities": [], "targetFile": "main.tf", "targetFilePath": "/ci/main.tf"}
    scan = imported(root, [project | {"infrastructureAsCodeIssues": issues}])
    assert (found(scan), scan.gaps) == ([("main.tf", "SNYK-CC-1"), ("main.tf", "SNYK-CC-2")], ())


def test_snyk_image_results_are_read_with_those_of_its_applications(root):
    def project(manager, name):
        item = {"id": f"SNYK-{name}", "packageName": name, "version": "1"}
        return {"packageManager": manager, "vulnerabilities": [item]}

    scan = imported(root, project("deb", "zlib") | {"applications": [project("npm", "qs")]})
    assert {f.dependency.name for f in scan.findings if f.dependency} == {"zlib", "qs"}


def test_the_placeholder_fix_of_snyk_is_dropped(root):
    replacement = {"deletedRegion": {"startLine": 1}, "insertedContent": {"text": "qs@6.2"}}
    fix = {"artifactChanges": [{"artifactLocation": {"uri": "app.py"}, "replacements": [replacement]}]}
    for tool, is_offered in (("Snyk Open Source", False), ("other", True)):
        [finding] = [
            f for f in imported(root, sarif(tool, result("app.py", fixes=[fix]))).findings if f.rule == "R"
        ]
        assert bool(finding.suggestion) == is_offered


@pytest.mark.parametrize(
    ("report", "said"),
    [
        ([{"RuleID": "aws", "File": ".env", "StartLine": 1}], "rotate it"),
        (sarif("x", result("gone.py")), "gone.py"),
        ({"vulnerabilities": [], "displayTargetFile": "other/pom.xml"}, "other/pom.xml"),
    ],
)
def test_fix_names_what_matched_no_file_and_does_not_exit_0(root, report, said):
    done = run_prc("fix", root, "--findings", saved(root.parent, report))
    assert done.returncode == 2 and said in " ".join(done.stdout.split())


def test_missing_pages_are_a_gap_of_the_run(root):
    run = prc.fix(root, findings=saved(root.parent, sonar("python:S1", total=900)))
    assert "1 of 900" in gaps(run)


@pytest.mark.parametrize(
    "report",
    [
        sarif("Trivy", result("app.py", "github-pat"), rules=[{"id": "github-pat", "name": "Secret"}]),
        sarif("Trivy", result("app.py"), rules=[{"id": "R", "properties": {"tags": ["secret", "security"]}}]),
        sarif("gosec", result("app.py", "G101")),
        sarif("other", result("app.py", "bandit.B105")),
        sarif("other", result("app.py", "X9", "Found a hard-coded API key: swordfish")),
        sonar("python:S6779"),
        sonar("python:S6781"),
        sonar("external_bandit:B105"),
        sonar("external_ruff:S105"),
        sonar("python:S9999", "Revoke and change this token, as it is compromised."),
        sonar("python:S9999", tags=["secret"]),
        [{"RuleID": "aws", "File": "app.py", "StartLine": 90}],
    ],
)
def test_every_kind_of_secret_goes_to_a_person(root, report):
    [outcome] = prc.fix(root, findings=saved(root.parent, report)).outcomes
    assert (outcome.status, outcome.finding.category, outcome.finding.path) == ("manual", "secret", "app.py")
    assert "swordfish" not in outcome.finding.summary


@pytest.mark.parametrize(
    "report",
    [
        sonar("external_flake8:B105"),
        sonar("python:S1481", "Local variable `leaked_token` is never used"),
        sonar("python:S1", "Unexpected token"),
    ],
)
def test_a_lookalike_is_no_secret(root, report):
    assert all(finding.category != "secret" for finding in imported(root, report).findings)
