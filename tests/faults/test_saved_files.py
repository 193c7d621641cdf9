"""Files as people and Windows save them: the same result as a clean one, or a message that names the cause."""

import json

import pytest

from prc.cli.main import main
from tests.faults.test_limits import DRAFT
from tests.support import FIXTURES, write

CONFIG = "remediation:\n  protected_paths:\n    - app.py\n"
PATCH = "diff --git a/README.md b/README.md\nnew file mode 100644\n--- /dev/null\n+++ b/README.md\n@@ -0,0 +1 @@\n+# App\n"
EDIT = "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
COMMANDS = {
    "config": ["remediate", "--config"],
    "draft": ["provider", "seal-task", "--file"],
    "findings": ["scan", "--target", str(FIXTURES / "findings" / "project"), "--findings"],
    "patch": ["remediate-proposal", "--assertion", "CORE-001", "--patch"],
}
CLEAN = [
    ("config", CONFIG),
    ("draft", json.dumps(DRAFT, indent=2)),
    *(("findings", file.read_text()) for file in sorted((FIXTURES / "findings").glob("*.*"))),
]


@pytest.fixture
def given(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write(tmp_path / "project", {"app.py": "x = 1"}))

    def run(kind, content):
        code = main([*COMMANDS[kind], str(write(tmp_path, {"input": content}) / "input")])
        return code, " ".join("".join(capsys.readouterr()).split())

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("kind", "text"), CLEAN, ids=[kind for kind, _ in CLEAN])
def test_windows_gives_the_same_result(given, kind, text, encoding):
    clean = given(kind, text)
    assert clean[0] == {"config": 5, "draft": 0, "findings": 1}[kind]
    assert given(kind, text.replace("\n", "\r\n").encode(encoding)) == clean


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("config", CONFIG.replace("  ", "\t"), "not tabs"),
        ("config", "project:\n  id:\N{NO-BREAK SPACE}a\n  name: b\n", "no-break space"),
        ("config", f"```yaml\n{CONFIG}```\n", "Markdown fence"),
        ("config", CONFIG.replace("app.py", "v[z-a]"), "bad character range"),
        ("config", CONFIG.replace("app.py", "src\\keys"), "/"),
        ("config", "project: {name: Café}".encode("cp1252"), "UTF-8"),
        ("draft", "", "it is empty"),
        ("draft", '{"goal": "a",\n}', "remove the comma"),
        ("findings", "// saved by hand\n[]", "no comments"),
        ("findings", "```json\n[]\n```", "Markdown fence"),
        ("patch", PATCH.replace("\n", "\r\n"), "CRLF"),
        ("patch", PATCH.replace("\n", "\r"), "CR line endings"),
        ("patch", PATCH.encode("utf-16"), "UTF-16"),
        ("patch", EDIT.replace("\n", "  \n"), "end in spaces"),
    ],
)
def test_a_refusal_names_the_cause(given, kind, content, cause):
    code, said = given(kind, content)
    assert (code, cause in said) == (5 if kind == "patch" else 3, True), said
