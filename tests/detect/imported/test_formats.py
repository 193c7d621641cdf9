import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prc.detect.imported.load import MAX_BYTES, load
from prc.errors import InputError
from prc.model.finding import Dependency
from prc.records.codec import to_data
from prc.tree import snapshot
from tests.detect.scanners.support import fixed, labels, opened, scan, text_at
from tests.support import FIXTURES

SAMPLES = FIXTURES / "findings"
NAMES = ("example.sarif", "sonar.json", "snyk.json", "gitleaks.json", "securecoder.jsonl")


@pytest.fixture(scope="module")
def tree():
    return snapshot.take(SAMPLES / "project")


def sample(name):
    text = (SAMPLES / name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith(".jsonl") else json.loads(text)


def loaded(tree, document):
    return load(json.dumps(document).encode(), "the report", tree, tree.root).scan


def test_sarif(tree):
    report = loaded(tree, sample("example.sarif"))
    comparison, secret = report.findings
    assert (comparison.scanner, comparison.label) == ("example", "none-comparison at src/app.py:3")
    assert (comparison.summary, comparison.severity) == ("Compare with is.", "low")
    assert fixed(tree, comparison) == tree.read("src/app.py").replace(b"==", b"is")
    assert (secret.category, secret.severity, secret.cwes) == ("secret", "critical", (798,))
    assert "gone/app.py" in report.unmatched[0] and report.version == "1.2.3"


def test_sonar(tree):
    report = loaded(tree, sample("sonar.json"))
    assert [(f.label, f.severity, f.category) for f in report.findings] == [
        ("python:S1128 at src/app.py:1", "low", "quality"),
        ("python:S5727 at src/app.py:3", "high", "quality"),
        ("python:S6437 at src/app.py:4", "critical", "secret"),
    ]
    assert text_at(tree, report.findings[1]).startswith(b"GREETING.strip")
    assert report.unmatched == ()


def test_sonar_pages_are_joined_and_a_missing_page_is_reported(tree):
    whole = sample("sonar.json")
    pages = [{"total": 4, "issues": whole["issues"][:2]}, {"total": 4, "issues": whole["issues"][1:]}]
    assert loaded(tree, pages) == loaded(tree, whole)
    assert "2 of 4 issues" in loaded(tree, pages[0]).unchecked[0]


def test_snyk(tree):
    report = loaded(tree, sample("snyk.json"))
    direct, transitive = report.findings
    assert direct.dependency == Dependency(
        ecosystem="PyPI", name="pyyaml", version="5.3", fixed_versions=("5.4",), direct=True
    )
    assert (direct.path, direct.severity, transitive.dependency.direct) == (
        "requirements.txt",
        "critical",
        False,
    )
    assert report.scanned == {"requirements.txt"}
    several = loaded(tree, [{"ok": False, "error": "no lock file"}, sample("snyk.json")])
    assert several.findings == report.findings and "no lock file" in several.unchecked[0]


def test_gitleaks(tree):
    report = loaded(tree, sample("gitleaks.json"))
    assert (labels(report), report.findings[0].category) == (["generic-api-key at src/app.py:4"], "secret")
    [unmatched] = report.unmatched
    assert unmatched.startswith("generic-api-key at old/settings.py") and unmatched.endswith("rotate it")
    assert loaded(tree, []).findings == ()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_any_unicode_encoding_loads_and_no_secret_comes_along(tree, tmp_path, name, encoding):
    (tmp_path / "report").write_text((SAMPLES / name).read_text("utf-8"), encoding, newline="\r\n")
    report = scan(opened(tree, findings=tmp_path / "report"), tree)
    assert report == loaded(tree, sample(name))
    assert "correct-horse" not in repr(report)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"results": []}', "Have the scanner write SARIF"),
        ('[{"code": "F401"}]', "Have the scanner write SARIF"),
        ('{"version": "1.0.0", "runs": []}', "write 2.1.0"),
        ('{"runs": [{}]}', "'tool' is missing"),
        ('{"runs": []}', "proves nothing"),
        ('{"runs": [{"tool": {"driver": {"name": "x"}}}]}', "no list of results"),
        ('{"ok": false, "error": "Not authorised"}', "Not authorised"),
        ('{"errors": [{"msg": "Insufficient privileges"}]}', "Insufficient privileges"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_file_is_refused_with_the_cause(tree, tmp_path, content, message):
    (tmp_path / "report").write_text(content)
    with pytest.raises(InputError, match=message):
        opened(tree, findings=tmp_path / "report")


def test_a_file_over_the_limit_is_refused(tree, tmp_path):
    with open(tmp_path / "report", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="512 MiB"):
        opened(tree, findings=tmp_path / "report")


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


@settings(max_examples=400)
@given(
    st.sampled_from(NAMES),
    st.integers(0, 500),
    st.sampled_from([None, -1, 0, 1.5, 10**30, "", "x", [], {}, [0]]),
)
def test_any_damaged_field_loads_or_is_refused(tree, name, index, junk):
    document = sample(name)
    holder, key = (every := list(slots(document)))[index % len(every)]
    holder[key] = copy.copy(junk)
    try:
        report = loaded(tree, document)
    except InputError as error:
        assert "cannot use the report" in str(error)
    else:
        assert all(to_data(finding)["id"] and type(finding.line or 0) is int for finding in report.findings)
