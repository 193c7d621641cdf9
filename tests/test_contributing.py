"""The examples of CONTRIBUTING.md, added to a copy of the package and run."""

import json
import re
import shutil

import pytest

from tests.support import REPOSITORY, need, run_prc, write

_EXAMPLE = re.compile(r"```\w+\n# ([^\s,]+)(?:, (at the end|in \w+))?\n(.*?)```", re.S)
FILES = {
    "app.py": "import os\n\n\ndef share(path):\n    os.chmod(path, 0o666)  # TODO\n",
    "test_app.py": "import app\n\n\ndef test(tmp_path):\n    (file := tmp_path / 'a').touch()\n"
    "    app.share(file)\n    assert file.stat().st_mode & 0o044\n",
}


def extended(folder, heading):
    """A copy of prc with the one new file and the one entry under that heading."""
    for name in ("prc", "catalog", "schemas"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    section = (REPOSITORY / "CONTRIBUTING.md").read_text().split(f"### {heading}\n")[1].split("\n### ")[0]
    (new, _, source), (path, where, entry) = _EXAMPLE.findall(section)
    assert not (folder / new).exists()
    write(folder, {new: source})
    old = (folder / path).read_text()
    at = len(old) if where == "at the end" else old.index("\n)\n", old.index(f"\n{where[3:]} = (")) + 1
    write(folder, {path: old[:at] + entry + old[at:]})
    return folder


def record(copy, command, *flags):
    """`python -m prc` takes the package from the working folder."""
    project = write(copy.parent / "project", FILES)
    return json.loads(run_prc(command, project, *flags, "--format=json", cwd=copy).stdout)


def test_the_check(tmp_path):
    copy = extended(tmp_path / "copy", "A check")
    before = record(copy, "scan")["results"][-1]
    write(tmp_path / "project", {"CHANGELOG.md": "# 1.0\n"})
    after = record(copy, "scan")["results"][-1]
    assert (before["title"], before["assessment"], after["assessment"]) == ("Changelog", "fail", "pass")


def test_the_scanner(tmp_path):
    findings = record(extended(tmp_path / "copy", "A scanner"), "scan", "--scanner=todo")["findings"]
    found = [(one["rule"], one["locations"]) for one in findings if one["scanner"] == "todo"]
    assert found == [("T1", [{"path": "app.py", "line": 5}])]


@pytest.mark.parametrize(
    ("written", "fate"), [("0o644", ("verified", None)), ("0o640", ("rejected", "postcondition"))]
)
def test_the_fixer_is_held_to_its_promise(tmp_path, written, fate):
    need("bwrap"), need("ruff")
    copy = extended(tmp_path / "copy", "A fixer")
    fixer = copy / "prc/fixers/security/chmod.py"
    fixer.write_text(fixer.read_text().replace('"0o644"', f'"{written}"'))
    (fix,) = record(copy, "fix", "--scanner=ruff", "--rules=S103", "--unsafe-fixes")["fixes"]
    assert (fix["status"], fix.get("verdict", {}).get("gate")) == fate
