"""What tests expect around them: variables, Git, ignored folders, and the rest of a workspace."""

import json
import subprocess
import sys
import sysconfig

import pytest

from tests.sandbox.support import both, options_for, run_suite
from tests.setups.support import fix, passes, project
from tests.support import commit, git, need, write


def environment(folder, files=None):
    """A virtual environment that borrows our pytest."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/python*/site-packages")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
        subprocess.run(["cp", "-R", f"{sysconfig.get_path('purelib')}/{name}", site], check=True)
    return write(site, files or {})


def test_only_named_variables_reach_the_tests(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "it's $HOME\n")
    monkeypatch.setenv("OTHER_TOKEN", "dummy")
    check = """
    assert [os.environ.get(n) for n in ("DATABASE_URL", "MODE", "CI", "OTHER_TOKEN")] == ["it's $HOME\\n", "a=b", None, None]
    import helper"""
    root = project(tmp_path / "project", check, {"extra/helper.py": ""})
    assert passes(fix(root, test_env=["DATABASE_URL", "MODE=a=b", "CI=", f"PYTHONPATH={root}/extra"]))


def test_a_conda_environment_is_activated(tmp_path):
    environment(tmp_path / "env")
    files = {
        "conda-meta/state": json.dumps({"env_vars": {"BY_USER": "1"}}),
        "etc/conda/env_vars.d/gdal.json": json.dumps({"BY_PACKAGE": "2"}),
        "etc/conda/activate.d/proj.sh": 'set -- x; [[ -d $CONDA_PREFIX ]] && export BY_SCRIPT="$BY_USER"3',
    }
    check = 'assert [os.environ[f"BY_{name}"] for name in ("USER", "PACKAGE", "SCRIPT")] == ["1", "2", "13"]'
    assert passes(fix(project(tmp_path / "project", check), verifier_env=write(tmp_path / "env", files)))


@pytest.mark.parametrize("tag", [["-a", "-m", "private note"], []])
def test_git_answers_as_in_the_project_and_shows_no_history(tag, tmp_path):
    root = commit(project(tmp_path / "project", "pass", {"old.txt": "private password"}))
    git(root, "tag", "-a", "-m", "private note", "v1.0")
    (root / "old.txt").unlink()
    git(commit(root), "commit", "--allow-empty", "--message=private message")
    git(root, "tag", *tag, "v1.1-rc")
    git(root, "remote", "add", "origin", "https://me:private@example.com/a.git")
    questions = ["rev-parse HEAD", "rev-parse --short HEAD", "rev-parse --abbrev-ref HEAD", "ls-files"]
    questions += ["rev-parse --show-toplevel", "describe", "describe --tags --long", "branch"]
    check = f"""
    ask = lambda words: subprocess.check_output("git " + words, shell=True, errors="replace", stderr=subprocess.STDOUT)
    for question, answer in {[(q, git(root, *q.split())) for q in questions]!r}:
        assert ask(question) == answer
    assert ask("describe --tags --dirty").startswith("v1.1-rc") and ask("show HEAD:app.py")
    seen = ask("cat-file --batch-all-objects --batch") + ask("config --list") + ask("log") + ask("status")
    assert "pri" + "vate" not in seen and "example" + ".com" not in seen"""
    assert passes(fix(project(root, check)))


@both
def test_an_ignored_folder_is_empty_and_writable(runtime, tmp_path):
    check = "assert os.listdir('data') == []\nopen('data/app.db', 'w').close()"
    root = commit(project(tmp_path / "project", check, {".gitignore": "data/\n", "data/app.db": "mine"}))
    assert passes(fix(root, verifier_image=options_for(runtime).verifier_image))
    assert (root / "data/app.db").read_text() == "mine"


@pytest.mark.parametrize("in_git", [True, False])
def test_a_workspace_member_imports_its_editable_sibling(in_git, tmp_path):
    top = tmp_path / "top"
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["*"]\n', "lib/.gitignore": ".env\n"}
    write(
        top, {**files, "lib/pyproject.toml": "", "lib/src/sibling.py": "", "lib/.env": "dummy", "notes": ""}
    )
    record = json.dumps({"url": (top / "lib").as_uri(), "dir_info": {"editable": True}})
    environment(top / ".venv", {"lib.pth": f"{top}/lib/src", "lib-1.dist-info/direct_url.json": record})
    check = "import sibling\nassert not open('../lib/.env').read() and not os.path.exists('../notes')"
    project(top / "app", check)
    if in_git:
        git(top, "init")
    assert passes(fix(top / "app"))


def test_a_path_outside_the_project_can_be_named(tmp_path):
    write(tmp_path, {"schemas/a.json": "", "other/b.json": ""})
    root = project(tmp_path / "project", "assert os.listdir('../schemas') and not os.path.exists('../other')")
    assert passes(fix(root, verifier_mounts=["../schemas"]))


def test_go_is_asked_for_its_module_cache(tmp_path, monkeypatch):
    need("go")
    monkeypatch.delenv("GOMODCACHE", raising=False)
    monkeypatch.setenv("GOPATH", str(write(tmp_path / "own", {"pkg/mod/mark": ""})))
    test = 'package a\nimport ("os"; "testing")\nfunc TestA(t *testing.T) {\n'
    test += 'if _, e := os.Stat(os.Getenv("GOMODCACHE") + "/mark"); e != nil { t.Fatal(e) }\n}\n'
    run = run_suite(tmp_path, {"go.mod": "module a\n", "a_test.go": test}, "go")
    assert run.tests == {".::TestA": "passed"}
