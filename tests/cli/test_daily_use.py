"""Paths, `--since`, `--staged` and `--exit-policy fixable`, and the hook and the action that use them."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import prc
from prc.cli.main import main
from prc.errors import InputError
from prc.tree.focus import root_above
from tests.engine.support import project
from tests.support import REPOSITORY, commit, git, need, picture, write

RUFF = ["--scanner", "ruff", "--rules", "W291"]
UNTIDY = dict.fromkeys(["top.py", "src/a.py", "src/b c.py", "src/deep/é.py", "srcs/a.py"], "x = 1 \n")


@pytest.fixture
def root(tmp_path, monkeypatch):
    need("ruff")
    monkeypatch.chdir(folder := commit(project(tmp_path, UNTIDY)))
    return folder


@pytest.fixture
def scanned(capsys):
    def paths(*arguments):
        main(["scan", *arguments, *RUFF, "--format=json"])
        return sorted(
            found["locations"][0]["path"] for found in json.loads(capsys.readouterr().out)["findings"]
        )

    return paths


def test_paths_narrow_the_findings_of_the_project_above_them(root, scanned, monkeypatch):
    assert scanned("src/deep", "--severity=low+", "top.py") == ["src/deep/é.py", "top.py"]
    monkeypatch.chdir("src")
    assert scanned() == ["src/a.py", "src/b c.py", "src/deep/é.py"]
    assert scanned("../srcs", "a.py", "--target", "..") == ["src/a.py", "srcs/a.py"]
    assert scanned("--target", "deep") == ["é.py"]


def test_a_folders_fixes_are_judged_by_the_projects_tests(root):
    test = "from src import uses\n\n\ndef test():\n    assert uses.os\n"
    write(
        root, {"src/uses.py": "import os\n", "test_it.py": test.replace("uses.os", "vars(uses)['o' + 's']")}
    )
    assert main(["fix", "src", "--scanner", "ruff", "--rules", "F401"]) == 1
    run = prc.load()
    assert (run.target, [fix.status for fix in run.fixes]) == (str(root), ["rejected"])


@pytest.mark.parametrize(("provider", "count"), [(None, 1), ("command", len(UNTIDY))])
def test_other_files_are_scanned_only_to_keep_their_secrets_from_a_provider(root, provider, count):
    plan = prc.plan(root, scanners="ruff", rules="W291", paths="top.py", provider=provider)
    assert (len(plan.steps), plan.scanners[0].scanned_files) == (1, count)


def test_the_search_for_a_root_stays_in_the_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := commit(write(tmp_path / "home", {"loose/a.py": ""}))))
    files = {
        ".gitignore": "out/\n",
        "out/x/a.py": "",
        "one/pyproject.toml": "",
        "one/src/a.py": "",
        "two/a.py": "",
    }
    top = commit(write(home / "repo", files))
    assert root_above([top / "one/src/a.py"]) == top / "one"
    assert root_above([top / "one/src", top / "two/a.py"]) == top
    assert root_above([top / "out/x/a.py"]) == top / "out/x"
    assert root_above([home / "loose/a.py"]) == home / "loose"


def test_since_is_this_branchs_work_whether_committed_or_not(root, scanned):
    git(root, "switch", "--quiet", "--create", "work")
    git(root, "mv", "srcs/a.py", "srcs/moved.py")
    commit(write(root, {"src/a.py": "x = 2 \n"}))
    git(root, "switch", "--quiet", "main")
    commit(write(root, {"top.py": "x = 3 \n"}))
    git(root, "switch", "--quiet", "work")
    write(root, {"src/deep/é.py": "x = 4 \n", "src/new/n.py": "x = 5 \n"})
    os.utime(root / "src/b c.py", (1, 1))
    assert scanned("--since", "main") == ["src/a.py", "src/deep/é.py", "src/new/n.py", "srcs/moved.py"]
    assert scanned("--since", "main", "src/deep") == ["src/deep/é.py"]
    assert scanned("--since", "main", "--target", "src") == ["a.py", "deep/é.py", "new/n.py"]


def test_staged_is_what_the_commit_holds(root, scanned, tmp_path, monkeypatch):
    write(root, {"top.py": "x = 2 \n", "src/a.py": "x = 2 \n"})
    git(root, "add", "top.py")
    assert scanned("--staged") == ["top.py"]
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))  # as in a hook of `git commit src/a.py`
    git(root, "read-tree", "HEAD")
    git(root, "add", "src/a.py")
    assert scanned("--staged") == ["src/a.py"]


def test_asking_git_what_changed_runs_no_filter_of_the_repository(root, scanned, tmp_path):
    write(root, {".gitattributes": "*.py filter=a=b.c\n", "top.py": "x = 2 \n"})
    for key, value in {"clean": f"touch {tmp_path}/ran; cat", "required": "true"}.items():
        git(root, "config", f"filter.a=b.c.{key}", value)
    assert scanned("--since", "HEAD") == ["top.py"] and not (tmp_path / "ran").exists()
    git(root, "status")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "nowhere"}, "nowhere is no branch"),
        ({"since": "--output=x"}, "is no branch"),
        ({"since": ""}, "give either --since"),
        ({"since": "main", "staged": True}, "give either --since"),
        ({"paths": ".."}, "no file or folder of the project"),
        ({"paths": "missing.py"}, "no file or folder of the project"),
        ({"staged": True, "scanners": ()}, "--staged does nothing without --scanner"),
    ],
)
def test_a_selection_that_cannot_be_made_is_refused(root, options, message):
    with pytest.raises(InputError, match=message):
        prc.fix(root, **{"scanners": "ruff", **options})


def test_fixable_fails_only_for_a_fix_to_apply(root):
    arguments = ["fix", "--scanner", "ruff", "--rules", "W291,E741", "--since=HEAD", "--exit-policy=fixable"]
    write(root, {"top.py": "l = 1 \n", "broken.py": "def (\n"})
    assert main(arguments) == 1
    assert [step.path for step in prc.apply().steps] == ["top.py"]
    assert main(arguments) == 0 and prc.load().open_findings and prc.load().gaps
    assert main(arguments[:-1]) == 1


def test_a_file_saved_during_a_run_is_named_and_the_next_run_does_not_search_again(
    tmp_path, monkeypatch, capsys
):
    files = {"a.py": "x = 1 \n", "b.py": "import os\n", "c.py": "import os\n", "NOTES.md": "old\n"}
    root = project(tmp_path, files | {"test_it.py": "def test():\n    assert 'os' in open('c.py').read()\n"})
    arguments, searches = ["fix", "--scanner=ruff", "--rules=W291,F401", "--target", str(root)], []

    def save_during_a_search(step):
        if "finding the fix" in step:
            searches.append(write(root, {"NOTES.md": "new\n"}))

    monkeypatch.setattr(
        "prc.cli.progress.status_line", lambda **_: contextlib.nullcontext(save_during_a_search)
    )
    assert main(arguments) == 3 and "NOTES.md" in "".join(capsys.readouterr())
    assert main([*arguments, str(root / "a.py")]) == 0
    assert main(arguments) == 1 and len(searches) == 1
    assert {fix.paths[0]: fix.status for fix in prc.load(target=root).fixes} == {
        "a.py": "verified",
        "b.py": "verified",
        "c.py": "rejected",
    }


def test_the_hook_stops_a_commit_only_until_its_fix_is_applied(root, tmp_path):
    """The real pre-commit runs it, with the prc that is installed here and not one that it would download."""
    hooks = commit(
        write(tmp_path / "hooks", {(name := ".pre-commit-hooks.yaml"): (REPOSITORY / name).read_text()})
    )
    hook = {"id": "prc", "language": "system", "additional_dependencies": [], "args": RUFF}
    config = {
        "repos": [{"repo": str(hooks), "rev": git(hooks, "rev-parse", "HEAD").strip(), "hooks": [hook]}]
    }
    commit(write(root, {".pre-commit-config.yaml": json.dumps(config)}))
    env = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
    subprocess.run([need("pre-commit"), "install"], env=env, check=True, capture_output=True)

    def commit_all():
        argv = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--all", "-m", "work"]
        return subprocess.run(argv, env=env, capture_output=True, text=True)

    before = picture(write(root, {"src/b c.py": "x = 2 \n"}))
    stopped = commit_all()
    assert (stopped.returncode, picture(root)) == (1, before) and "prc apply" in stopped.stderr
    assert [step.path for step in prc.apply().steps] == ["src/b c.py"]
    assert commit_all().returncode == 0 and git(root, "show", "HEAD:src/b c.py") == "x = 2\n"


def test_a_workflow_that_uses_the_action_passes_actionlint(tmp_path):
    example = (REPOSITORY / "docs/ci.md").read_text().split("```yaml\nname:")[1].split("```")[0]
    workflow = "name:" + example.replace("OWNER/prc@COMMIT", "./")
    files = {"action.yml": (REPOSITORY / "action.yml").read_text(), ".github/workflows/w.yml": workflow}
    done = subprocess.run(
        [need("actionlint")], cwd=commit(write(tmp_path, files)), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("edit", "code", "fixed"), [("x = 2 \n", 1, "true"), ("x = 2\n", 0, "false")])
def test_the_actions_script_reports_the_fixes_of_a_pull_request(root, tmp_path, edit, code, fixed):
    step = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"][-1]
    base, runner = git(root, "rev-parse", "HEAD").strip(), write(tmp_path / "runner", {})
    commit(write(root, {"top.py": edit}))
    (runner / "prc").symlink_to(sys.prefix)
    env = {"OPTIONS": "--scanner ruff\n--rules 'W291, E741'", "SINCE": base, "EXIT_POLICY": "fixable"}
    assert env.keys() == step["env"].keys()
    env |= {"RUNNER_TEMP": runner, "GITHUB_OUTPUT": runner / "out", "GITHUB_STEP_SUMMARY": runner / "summary"}
    argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(argv, env={**os.environ, **env}, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    outputs = dict(line.split("=", 1) for line in (runner / "out").read_text().splitlines())
    assert outputs["fixed"] == fixed and (runner / "summary").read_text().startswith("## ")
    assert Path(outputs["diff"]).read_text().count("diff --git") == code


def test_a_fix_that_changes_no_code_starts_no_test_run(tmp_path, monkeypatch):
    monkeypatch.setattr("prc.testing.runs.TestRuns.start", lambda *_: pytest.fail("the tests were started"))
    root = project(tmp_path, {"app.py": "x = 1 \n", "test_app.py": "def test(): pass\n"})
    assert [fix.proof for fix in prc.fix(root, scanners=["ruff"], rules=["W291"]).fixes] == ["exact"]
