import json
import zipfile

import pytest

from prc.errors import InputError, UnavailableError
from prc.model.finding import Dependency
from tests.detect.scanners.support import candidate, labels, opened, scan
from tests.support import need, tree_of

POM = """<project><groupId>a</groupId><artifactId>b</artifactId><version>1</version><dependencies><dependency>
<groupId>org.yaml</groupId><artifactId>snakeyaml</artifactId><version>1.30</version>
</dependency></dependencies></project>"""


@pytest.fixture
def database(tmp_path):
    need("osv-scanner")
    for ecosystem, name, fixed in (("PyPI", "pyyaml", "5.4"), ("Maven", "org.yaml:snakeyaml", "1.31")):
        span = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}
        advisory = {
            "modified": "2024-01-01T00:00:00Z",
            "summary": "Runs code",
            "aliases": [f"CVE-2020-{fixed.replace('.', '00')}"],
            "database_specific": {"cwe_ids": ["CWE-327"], "severity": "HIGH"},
            "affected": [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": [span]}],
        }
        (folder := tmp_path / "db/osv-scanner" / ecosystem).mkdir(parents=True)
        with zipfile.ZipFile(folder / "all.zip", "w") as archive:
            for alias in (f"TEST-{ecosystem}-1", f"TEST-{ecosystem}-2"):
                archive.writestr(f"{alias}.json", json.dumps({"id": alias, **advisory}))
    return tmp_path / "db"


def test_manifests_of_each_kind(tmp_path, database):
    files = {
        "requirements.txt": "\ufeffPyYAML==5.3\r\n",
        "dev-requirements.txt": "six==1.0\n",
        "requirements/base.txt": "pyyaml==5.3\n",
        "pyproject.toml": "[project.optional-dependencies]\nyaml = ['PyYAML==5.1']\n",
        "java/pom.xml": POM,
        "web/package-lock.json": "{",
        "quiet/requirements.txt": "pyyaml==5.3\n",
        "quiet/osv-scanner.toml": "[[IgnoredVulns]]\nid = 'TEST-PyPI-1'\n",
    }
    tree = tree_of(tmp_path / "project", files)
    report = scan(opened(tree, "osv", osv_database=database), tree)
    assert labels(report) == [
        "TEST-Maven-1 at java/pom.xml",
        "TEST-PyPI-1 at pyproject.toml",
        "TEST-PyPI-1 at requirements.txt",
        "TEST-PyPI-1 at requirements/base.txt",
    ]
    maven = report.findings[0]
    assert maven.dependency == Dependency(
        ecosystem="Maven", name="org.yaml:snakeyaml", version="1.30", fixed_versions=("1.31",), direct=True
    )
    assert (maven.severity, maven.category) == ("high", "dependency")
    assert "dev-requirements.txt" in report.scanned and set(report.unreadable) == {"web/package-lock.json"}


def test_a_finding_belongs_to_the_file_that_pins_the_version(tmp_path, database):
    files = {"requirements.txt": "-r base.txt\nsix==1.0\n", "base.txt": "pyyaml==5.3\n"}
    tree = tree_of(tmp_path / "project", files)
    assert labels(scan(opened(tree, "osv", osv_database=database), tree)) == ["TEST-PyPI-1 at base.txt"]


@pytest.mark.parametrize(
    ("line", "remains", "scanned"),
    [
        ("PyYAML==5.4", False, True),
        ("PyYAML==5.3.1", True, True),
        ("PyYAML", False, False),
        ("PyYAML<5.4", False, False),
    ],
)
def test_only_a_fixed_version_clears_the_finding(tmp_path, database, line, remains, scanned):
    tree = tree_of(tmp_path / "project", {"requirements.txt": "six==1.0\nPyYAML==5.3\n"})
    scanner = opened(tree, "osv", osv_database=database / "osv-scanner")
    [before] = scan(scanner, tree).findings
    report = scan(scanner, candidate(tree, tmp_path / "copy", {"requirements.txt": f"six==1.0\n{line}\n"}))
    assert [finding.id for finding in report.findings] == [before.id] * remains
    assert ("requirements.txt" in report.scanned) == scanned


def test_an_ecosystem_without_a_database_is_not_scanned(tmp_path, database):
    (database / "osv-scanner/Maven/all.zip").unlink()
    tree = tree_of(tmp_path / "project", {"pom.xml": POM, "requirements.txt": "pyyaml==5.3\n"})
    report = scan(opened(tree, "osv", osv_database=database), tree)
    assert (labels(report), report.scanned) == (["TEST-PyPI-1 at requirements.txt"], {"requirements.txt"})
    assert "Maven/all.zip" in report.unreadable["pom.xml"]
    tree = tree_of(tmp_path / "java", {"pom.xml": POM})
    with pytest.raises(UnavailableError, match=r"Maven/all\.zip"):
        scan(opened(tree, "osv", osv_database=database), tree)


def test_a_project_without_manifests(tmp_path, database):
    tree = tree_of(tmp_path / "project", {"a.py": ""})
    report = scan(opened(tree, "osv", osv_database=database), tree)
    assert (report.findings, report.scanned) == ((), set())


def test_nothing_runs_without_a_database(tmp_path):
    tree = tree_of(tmp_path, {"requirements.txt": "pyyaml==5.3\n"})
    with pytest.raises(InputError, match="needs --osv-database"):
        opened(tree, "osv")
    with pytest.raises(InputError, match="is not a folder that holds"):
        opened(tree, "osv", osv_database=tmp_path)


def test_a_manifest_nested_too_deeply_is_unreadable(tmp_path, database):
    files = {"requirements.txt": "six==1.0\n", "pyproject.toml": "a = " + "[" * 5000}
    tree = tree_of(tmp_path / "project", files)
    assert set(scan(opened(tree, "osv", osv_database=database), tree).unreadable) == {"pyproject.toml"}
