import json
import subprocess

import pytest

from prc.detect.imported.load import load
from tests.detect.scanners.support import fixed, labels, opened, scan, text_at
from tests.support import need, tree_of

SOURCE = 's = "é😀"; old()\n'


def result(uri="a.py", region=None, base=None, text=None, **fields):
    artifact, region = {"uri": uri, **({"uriBaseId": base} if base else {})}, region or {"startLine": 1}
    if text is not None:
        replacement = {"deletedRegion": region, "insertedContent": {"text": text}}
        fields["fixes"] = [
            {"artifactChanges": [{"artifactLocation": artifact, "replacements": [replacement]}]}
        ]
    place = {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    return {"ruleId": "R", "message": {"text": "m"}, "locations": [place], **fields}


def run(*results, tool="lint", **fields):
    return {"tool": {"driver": {"name": tool}}, "results": results, **fields}


def loaded(tree, *runs):
    return load(json.dumps({"version": "2.1.0", "runs": runs}).encode(), "log", tree, tree.root).scan


@pytest.mark.parametrize(
    ("uri", "base"),
    [
        ("my dir/a.py", None),
        ("./my%20dir/a.py", "%SRCROOT%"),
        ("file:my%20dir/a.py", None),
        ("file://my%20dir/a.py", None),
        ("file:///ci/build/my%20dir/a.py", None),
        ("/ci/build/my dir/a.py", None),
        ("file:///C:/ci/My%20Dir/a.py", None),
        ("my dir\\a.py", None),
        ("project/my dir/a.py", None),
        ("a.py", "/ci/build/my dir"),
        ("a.py", "INNER"),
    ],
)
def test_spellings_of_a_path(tmp_path, uri, base):
    tree = tree_of(tmp_path / "project", {"my dir/a.py": SOURCE, "a.py": SOURCE})
    bases = {"INNER": {"uri": "my%20dir/", "uriBaseId": "TOP"}, "TOP": {"uri": "file:///ci/"}}
    report = loaded(tree, run(result(uri, base=base), originalUriBaseIds=bases))
    assert labels(report) == ["R at my dir/a.py:1"]


@pytest.mark.parametrize(
    "uri",
    ["../a.py", "gone/a.py", "/ci/node_modules/x/a.py", "{root}/gone/a.py", "a%252Epy", "https://x/a.py"],
)
def test_a_path_that_only_looks_like_a_file_is_unmatched(tmp_path, uri):
    tree = tree_of(tmp_path, {"a.py": SOURCE})
    report = loaded(tree, run(result(uri.format(root=tree.root))))
    assert (report.findings, len(report.unmatched)) == ((), 1)


def test_all_foreign_paths_share_one_root(tmp_path):
    tree = tree_of(tmp_path, {"a.py": SOURCE, "b.py": SOURCE})
    report = loaded(tree, run(result("/ci/b.py"), result("/ci/gone/a.py"), result("b.py", {"startLine": 9})))
    assert (labels(report), len(report.unmatched)) == (["R at b.py:1"], 2)


def columns(start):
    return {"startLine": 1, "startColumn": start, "endColumn": start + 3}


@pytest.mark.parametrize(
    ("fields", "region"),
    [
        ({"columnKind": "unicodeCodePoints"}, columns(11)),
        ({"columnKind": "utf16CodeUnits"}, columns(12)),
        ({"tool": "zizmor"}, columns(15)),
        ({"columnKind": "utf16CodeUnits"}, {"charOffset": 11, "charLength": 3}),
        ({}, {"byteOffset": 17, "byteLength": 3}),
    ],
)
def test_a_fix_is_placed_in_the_tools_unit(tmp_path, fields, region):
    tree = tree_of(tmp_path, {"a.py": "\ufeff" + SOURCE})
    [finding] = loaded(tree, run(result(region=region, text="new"), **fields)).findings
    assert fixed(tree, finding).decode() == "\ufeff" + SOURCE.replace("old", "new")
    assert (text_at(tree, finding), finding.suggestion.safety) == (b"old()", "unsafe")


@pytest.mark.parametrize(
    ("tool", "region", "offered"),
    [
        ("lint", columns(1), True),
        ("lint", columns(11), False),
        ("ruff", {**columns(11), "snippet": {"text": "other"}}, False),
        ("ruff", {**columns(11), "snippet": {"text": SOURCE}}, True),
        ("ruff", columns(40), False),
        ("Semgrep OSS", columns(1), False),
    ],
)
def test_an_ambiguous_stale_or_malformed_fix_is_dropped(tmp_path, tool, region, offered):
    tree = tree_of(tmp_path, {"a.py": SOURCE * 4})
    [finding] = loaded(tree, run(result(region=region, text="new"), tool=tool)).findings
    assert bool(finding.suggestion) == offered


def test_only_open_problems_are_findings(tmp_path):
    results = [
        result(kind="pass"),
        result(baselineState="absent"),
        result(suppressions=[{"kind": "inSource"}]),
        result(ruleId="rejected", suppressions=[{"kind": "external", "status": "rejected"}]),
        result(ruleId="nowhere", locations=[], suppressions=[]),
    ]
    assert labels(loaded(tree_of(tmp_path, {"a.py": SOURCE}), run(*results))) == [
        "nowhere",
        "rejected at a.py:1",
    ]


def test_runs_of_several_tools(tmp_path):
    tree = tree_of(tmp_path, {"a.py": SOURCE})
    report = loaded(tree, run(result(ruleId="B324"), tool="Bandit"), run(result(), tool="Gitleaks"))
    assert [(f.scanner, f.category) for f in report.findings] == [
        ("sarif", "cryptography"),
        ("sarif", "secret"),
    ]


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("ruff check --isolated --no-cache --select=F,S --output-format=sarif .", "F,S"),
        ("bandit -q -r -f sarif .", ()),
    ],
)
def test_a_real_scanners_sarif_gives_what_its_adapter_gives(tmp_path, command, rules):
    name = command.split()[0]
    need(name)
    source = '\ufeffimport os, yaml\r\ns = "é😀", f"x", yaml.load("")\r\npassword = "hunter2"\r\n'
    tree = tree_of(tmp_path, {"my dir/é.py": source, "broken.py": "def (\n"})
    log = subprocess.run(command.split(), cwd=tmp_path, capture_output=True).stdout
    imported, direct = load(log, "log", tree, tree.root).scan, scan(opened(tree, name, rules=rules), tree)
    assert imported.findings == direct.findings != ()
    assert [f.suggestion and f.suggestion.splices for f in imported.findings] == [
        f.suggestion and f.suggestion.splices for f in direct.findings
    ]
    assert (imported.scanned, set(imported.unreadable)) == (direct.scanned, {"broken.py"})
