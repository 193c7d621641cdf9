import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import prc
from prc.deliver import api
from prc.engine.api import fix
from prc.errors import InputError, PolicyError, UnavailableError
from prc.report.markdown import pull_request_body
from tests.deliver.runs import UNTIDY, hygiene
from tests.report.runs import BACKLOG
from tests.support import commit, git, need, picture, run_prc, write

SHOP = {
    "shop.py": 'import json\nimport os\n\n\ndef label(name):\n    return u"item " + name + u"!"\n',
    "tests/test_shop.py": 'import shop\n\n\ndef test_label():\n    assert shop.label("a") == "item a!"\n',
}


@pytest.fixture
def run(project):
    return hygiene(commit(write(project, UNTIDY)))


@pytest.fixture
def remote(run, project, tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", str(project), "remote.git")
    git(project, "remote", "add", "origin", str(tmp_path / "remote.git"))
    git(project, "fetch", "--quiet", "origin")
    return tmp_path / "remote.git"


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """A stand-in for `gh pr create`, and the file in which it notes its arguments, input and repository."""
    call = tmp_path / "call"
    stand_in = (
        f"#!{sys.executable}\nimport json, os, sys\n"
        f"json.dump([sys.argv[1:], sys.stdin.read(), os.environ.get('GH_REPO')], open({str(call)!r}, 'w'))\n"
        "print('https://forge.example/pull/1')\n"
    )
    monkeypatch.setenv("PATH", f"{write(tmp_path / 'bin', {'gh': (stand_in, 0o755)})}:{os.environ['PATH']}")
    return call


def refs(root):
    return git(root, "for-each-ref", "--format=%(refname) %(objectname)").splitlines()


def untouched(root):
    return picture(root), (root / ".git/index").read_bytes(), git(root, "rev-parse", "HEAD")


def test_one_commit_for_each_rule_or_finding(project):
    need("ruff"), need("bwrap")
    run = fix(commit(write(project, SHOP)), scanners=["ruff"], rules=["F,UP"])
    git(project, "config", "core.ignoreStat", "true")
    by_rule, each = api.apply(run, branch="rules"), api.apply(run, branch="each", commit_per="finding")
    assert len(by_rule.commits) == 2 < len(each.commits) == len(run.fixes)
    for name in ("rules", "each"):
        assert git(project, "show", f"{name}:shop.py") == Path(run.result_workspace, "shop.py").read_text()
    shown = {
        re.search(r"Fix (\w+)", text)[1]: text for text in (git(project, "show", c) for c in by_rule.commits)
    }
    assert "\n-import os" in shown["F401"] and "\n-import" not in shown["UP025"]
    assert "- tests: " in shown["F401"] and f"Prc-Run: {run.run_id}" in shown["F401"]


def test_several_attempts_with_rejected_fixes_and_tidying_up(project):
    need("ruff"), need("bwrap")
    files = BACKLOG | {"last.py": "from typing import List\n\nx: List[int] = []"}
    options = {"scanners": ["ruff"], "rules": ["E,F,UP"], "unsafe_fixes": True, "profile": "prc/hygiene"}
    run = fix(commit(write(project, files)), **options)
    assert len(run.candidates) > 1 and "rejected" in {f.status for f in run.fixes}
    done = api.apply(run, merge=True, commit_per="finding")
    assert len(done.commits) == sum(f.status == "verified" for f in run.fixes)
    assert picture(project) == picture(Path(run.result_workspace))
    assert git(project, "status", "--porcelain") == ""


def test_a_branch_touches_nothing_else_and_needs_no_identity(run, project):
    write(project, {"fine.py": "staged\n", "untracked.py": ""})
    git(project, "add", "fine.py")
    before, known = untouched(project), refs(project)
    done = api.apply(run, branch=True)
    assert untouched(project) == before
    assert refs(project) == [*known, f"refs/heads/prc/{run.run_id[:12]} {done.commits[-1]}"]
    assert git(project, "diff", "--name-status", "main", done.branch).split() == [
        "M",
        "a.py",
        "M",
        "pkg/b.py",
    ]
    assert git(project, "ls-tree", done.branch, "pkg/b.py").startswith("100755")
    assert "Git cannot store the new permissions of pkg/open.py" in " ".join(done.notes)
    assert git(project, "log", "-1", "--format=%an <%ae>", done.branch) == "prc <prc@localhost>\n"
    git(project, "fsck", "--strict")


@pytest.mark.parametrize("path", ["a.py", "untracked.py"])
def test_uncommitted_edits_are_never_swept_in(project, path):
    run = hygiene(commit(write(project, UNTIDY)), {path: "mine = 1"})
    with pytest.raises(PolicyError, match=f"HEAD does not hold {path}"):
        api.apply(run, branch=True)
    assert len(refs(project)) == 1


def test_what_cannot_be_a_branch_is_refused(run, project, tmp_path):
    for name in ("", "-f", "a..b", "HEAD", "refs/heads/main", "a\x1b"):
        with pytest.raises(InputError, match="name of a branch"):
            api.apply(run, branch=name)
    with pytest.raises(InputError, match="Name the run first"):
        api.apply(target=project, branch=run.run_id[:12])
    with pytest.raises(PolicyError, match="exists already"):
        api.apply(run, branch="main")
    with pytest.raises(InputError, match="no Git commit"):
        api.apply(hygiene(tmp_path / "plain"), branch=True)
    with pytest.raises(PolicyError, match="Git cannot store"):
        api.apply(hygiene(commit(write(tmp_path / "modes", {"a.py": ("a\n", 0o666)})), {}), branch=True)


@pytest.mark.parametrize(
    ("attributes", "setting", "stored"),
    [
        ("", ("core.autocrlf", "true"), "a\nb\n"),
        ("*.py text eol=crlf\n", ("core.autocrlf", "false"), "a\nb\n"),
        ("*.py filter=upper\n", ("filter.upper.clean", "tr a-z A-Z"), "A\r\nB\r\n"),
    ],
)
def test_filters_in_a_subfolder_of_a_linked_work_tree(project, tmp_path, attributes, setting, stored):
    commit(write(project, {".gitattributes": attributes}))
    git(project, "config", *setting)
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    git(project, "worktree", "add", "--quiet", str(linked := tmp_path / "linked"))
    before = picture(commit(write(linked, {"sub dir/a.py": "a\r\nb"})))
    run = hygiene(linked / "sub dir", {})
    api.apply(run, merge=True)
    assert git(linked, "cat-file", "blob", "HEAD:sub dir/a.py") == stored
    assert (linked / "sub dir/a.py").read_bytes() == b"a\r\nb\r\n"
    assert git(linked, "status", "--porcelain") == ""
    assert git(linked, "log", "-2", "--format=%an").split() == ["Test", "Test"]
    api.restore(run, revert=True)
    assert (picture(linked), git(linked, "status", "--porcelain"), git(linked, "diff", "HEAD~2")) == (
        before,
        "",
        "",
    )


def test_hostile_names_stay_text_in_commits(forge, project):
    names = ["-rf", ":(top)*", 'q"\nD a.py', "\udcff\x1b[2J", "fixes #12 @octocat [skip ci]"]
    before = picture(commit(write(project, {"a.py": "", names[0]: "old"})))
    run = forge(dict.fromkeys(names, b"new"))
    api.apply(run, project, merge=True, commit_per="finding")
    assert sorted(git(project, "ls-tree", "--name-only", "-z", "HEAD").split("\0")[:-1]) == sorted(
        [*names, "a.py"]
    )
    assert not re.search(r"\x1b|#12|@octocat|\[skip ci|^D a", git(project, "log", "--format=%B"), re.M)
    api.restore(run, project, revert=True)
    assert (picture(project), git(project, "status", "--porcelain")) == (before, "")


def test_merge_keeps_other_work_and_restore_offers_a_revert(run, project):
    before = picture(write(project, {"fine.py": "staged\n"}))
    git(project, "add", "fine.py")
    base, made = git(project, "rev-parse", "HEAD").strip(), api.apply(run, branch=True)
    assert api.apply(run, merge=True).commits == made.commits
    assert git(project, "log", "-1", "--format=%P").split() == [base, made.commits[-1]]
    assert git(project, "status", "--porcelain") == "M  fine.py\n"
    assert (project / "pkg/open.py").stat().st_mode & 0o777 == 0o644
    asked = []
    api.restore(run, confirm=lambda question: not asked.append(question.kind))
    assert asked == ["restore", "revert"]
    assert git(project, "diff", base, "HEAD") == ""
    assert (picture(project), git(project, "status", "--porcelain")) == (before, "M  fine.py\n")


def test_a_branch_that_someone_else_merged_can_be_reverted(run, project):
    done = api.apply(run, branch=True)
    with pytest.raises(InputError, match="not applied"):
        api.restore(run)
    git(project, "merge", "--quiet", done.branch)
    api.restore(run, revert=True)
    assert git(project, "diff", "HEAD~2") == git(project, "status", "--porcelain") == ""


def test_a_merge_loses_nothing_that_is_staged(run, project):
    write(project, {"a.py": "only in the index"})
    git(project, "add", "a.py")
    before = untouched(write(project, {"a.py": "a = 1"}))
    with pytest.raises(PolicyError, match="index holds"):
        api.apply(run, merge=True)
    assert untouched(project) == before


def test_a_locked_index_undoes_the_merge(run, project):
    before = untouched(project)
    (project / ".git/index.lock").touch()
    with pytest.raises(UnavailableError, match=r"index\.lock"):
        api.apply(run, merge=True)
    assert (untouched(project), api.recover()) == (before, [])


def test_a_push_adds_one_branch_and_nothing_else(run, project, remote):
    git(project, "tag", "--annotate", "--message=private", "private")
    git(project, "config", "push.followTags", "true")
    git(project, "config", "remote.origin.push", "+HEAD:refs/heads/main")
    known, done = refs(remote), api.apply(run, push=True, merge=True)
    assert refs(remote) == [*known, f"refs/heads/{done.branch} {done.commits[-1]}"]


@pytest.mark.parametrize(
    "name",
    ["main", "Master", "develop", "release", "release/1.2", "release-3", "prod", "production", "taken"],
)
def test_a_push_never_moves_a_branch_or_makes_a_protected_one(run, remote, name):
    git(remote, "branch", "taken", "main")
    known = refs(remote)
    with pytest.raises(PolicyError, match=r"never pushes|has another branch"):
        api.apply(run, branch=name, push=True)
    assert refs(remote) == known


def test_a_failed_push_can_be_tried_again(run, project, remote):
    write(remote, {"hooks/pre-receive": ("#!/bin/sh\necho not today; exit 1\n", 0o755)})
    with pytest.raises(UnavailableError, match="not today"):
        api.apply(run, push=True)
    (remote / "hooks/pre-receive").unlink()
    api.apply(run, push=True)
    assert len(refs(remote)) == 2


@pytest.mark.parametrize("once_pushed", [False, True])
def test_a_push_never_publishes_other_commits(run, project, remote, once_pushed):
    commit(write(project, {"private.txt": "not for them\n"}))
    if once_pushed:  # and withdrawn since, which the tracking ref does not show
        git(project, "push", "--quiet", "origin", "HEAD:refs/heads/withdrawn")
        git(remote, "branch", "-D", "withdrawn")
    known = refs(remote), refs(project)
    done = run_prc("apply", "--yes", "--push", cwd=project)
    assert (done.returncode, "1 commit of yours" in done.stderr) == (5, True)
    assert (refs(remote), refs(project)) == known


@pytest.mark.parametrize("remote_is", ["ahead", "never fetched"])
def test_a_push_goes_ahead_when_the_remote_has_the_base(run, project, remote, remote_is):
    if remote_is == "ahead":
        newer = git(remote, "commit-tree", "main^{tree}", "-p", "main", "-m", "newer").strip()
        git(remote, "update-ref", "refs/heads/main", newer)
    else:
        git(project, "update-ref", "-d", "refs/remotes/origin/main")
    assert api.apply(run, push=True).pushed_to == "origin"


def test_a_draft_into_a_branch_that_the_remote_lacks_is_refused_before_the_push(run, project, remote, gh):
    git(project, "switch", "--quiet", "--create", "local")
    known = refs(remote)
    with pytest.raises(PolicyError, match="origin has no branch local"):
        api.apply(run, draft_pr=True)
    assert (refs(remote), gh.exists()) == (known, False)
    git(project, "branch", "--set-upstream-to=origin/main")
    api.apply(run, draft_pr=True)
    assert "--base=main" in json.loads(gh.read_text())[0]


def test_a_draft_holds_nothing_of_a_file_that_is_not_pushed(project, remote, gh):
    commit(write(project, {"note.py": "# a note \n"}))
    git(project, "push", "--quiet", "origin", "main")
    write(project, {"mine.py": 'def flag(x):\n    if x == True:\n        return "hunter2"\n    return ""\n'})
    run = prc.fix(project, scanners=["ruff"], rules="W291,E712", unsafe_fixes=True)
    assert [fix.paths for fix in run.fixes if fix.status != "verified"] == [("mine.py",)]
    done = api.apply(run, draft_pr=True)
    published = gh.read_text() + git(remote, "log", "--patch", done.branch)
    assert "W291" in published and "hunter2" not in published and "mine.py" not in published


def test_a_file_is_never_committed_without_its_filter(forge, project):
    commit(write(project, {".gitattributes": "*.key filter=crypt\n", "crypt": ("#!/bin/sh\nrev\n", 0o755)}))
    git(project, "config", "filter.crypt.clean", "./crypt")
    with pytest.raises(UnavailableError, match="crypt"):
        api.apply(forge({"new.key": b"plain\n"}), project, branch=True)
    assert len(refs(project)) == 1


def test_a_rename_reaches_the_branch_and_can_be_reverted(forge, project):
    before = picture(commit(write(project, {"old/run.sh": ("echo\n", 0o755), "a.py": ""})))
    run = forge({"old/run.sh": None, "bin/run.sh": (b"echo\n", 0o755)})
    api.apply(run, project, merge=True)
    assert git(project, "diff", "--summary", "-M", "HEAD^", "HEAD") == " rename {old => bin}/run.sh (100%)\n"
    assert (picture(project), git(project, "status", "--porcelain")) == (
        picture(run.folder / "attempt-001"),
        "",
    )
    api.restore(run, project, revert=True)
    assert (picture(project), git(project, "status", "--porcelain")) == (before, "")


def test_the_draft_uses_flags_that_the_real_gh_has(run, project, remote, tmp_path, request):
    quiet = {"HOME": str(tmp_path), "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
    helps = [[need("gh"), "help", *topic] for topic in (["pr", "create"], ["environment"])]
    flags, variables = (subprocess.check_output(argv, env=quiet, text=True) for argv in helps)
    call = request.getfixturevalue("gh")
    git(project, "remote", "add", "upstream", str(tmp_path / "other.git"))
    done = api.apply(run, draft_pr=True)
    argv, body, repository = json.loads(call.read_text())
    assert argv[:5] == ["pr", "create", "--draft", f"--head={done.branch}", "--base=main"]
    assert (body.encode(), repository) == (pull_request_body(run).encode(), str(remote))
    assert (done.pull_request, len(refs(remote))) == ("https://forge.example/pull/1", 2)
    for flag, equals, _ in (word.partition("=") for word in argv[2:]):
        assert re.search(rf"^ +(-\w, )?{flag} " + (r"\w" if equals else " "), flags, re.M), flag
    assert "GH_REPO" in variables and "GH_PROMPT_DISABLED" in variables


def test_update_replaces_only_a_local_branch_that_prc_left(run, project):
    api.apply(run, branch="fixes")
    later = hygiene(commit(write(project, {"later.py": "x = 1"})))
    api.apply(later, branch="fixes", update=True)
    assert git(project, "show", "fixes:later.py") == "x = 1\n"
    git(project, "branch", "mine", "HEAD~")
    with pytest.raises(PolicyError, match="a commit that prc did not make"):
        api.apply(later, branch="mine", update=True)
