"""Scanning through the public library, and the older scanners that projects pin."""

import json
import os
import zipfile
from pathlib import Path

import prc
from tests.support import missing


def older(name):
    """The prefix in which `.ci/setup` installed that version."""
    prefix = Path(os.environ.get("PRC_TOOLS", "/nonexistent"), name)
    return prefix if prefix.is_dir() else missing(name)


def found(scan):
    return sorted((f.path, f.rule) for f in scan.findings if f.assertion_id is None)


def gaps(scan_or_run):
    return "\n".join(map(str, scan_or_run.gaps))


def saved(tmp_path, document):
    (tmp_path / "report.json").write_text(json.dumps(document))
    return tmp_path / "report.json"


def imported(root, document):
    return prc.scan(root, findings=saved(root.parent, document))


def sarif(tool, *results, rules=()):
    driver = {"name": tool, "rules": list(rules)}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": list(results)}]}


def result(uri, rule="R", text="bad", line=1, **fields):
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    return {"ruleId": rule, "message": {"text": text}, "locations": [{"physicalLocation": place}], **fields}


def osv_database(folder, **packages):
    """An advisory for each ecosystem's package, fixed in 5.4."""
    for ecosystem, name in packages.items():
        span = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "5.4"}]}
        affected = [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": [span]}]
        advisory = {"id": f"TEST-{ecosystem}", "modified": "2024-01-01T00:00:00Z", "affected": affected}
        (folder / ecosystem).mkdir(parents=True)
        with zipfile.ZipFile(folder / ecosystem / "all.zip", "w") as archive:
            archive.writestr(f"TEST-{ecosystem}.json", json.dumps(advisory))
    return folder.parent
