import itertools
import os
from pathlib import Path

import pytest

from prc.deliver import api
from prc.deliver.files import ProjectFiles
from prc.errors import UnavailableError
from prc.records.state import journals, state_folder
from tests.deliver.runs import forged, python
from tests.support import commit, need, picture, write

CHANGES = {"a.py": b"new a\n" * 2000, "pkg/b.py": (b"b", 0o644), "new/deep/c.py": b"c\n", "old/d.py": None}


@pytest.fixture
def run(forge, project):
    write(project, {"a.py": "old a\n" * 2000, "pkg/b.py": ("b", 0o666), "old/d.py": ("d", 0o755)})
    (project / "old").chmod(0o770)
    return forge(CHANGES)


def finished(child):
    out, err = child.communicate()
    assert child.returncode == 0, err
    return out.split()


def interrupted(name, *arguments, **options):
    code = f"import sys; from tests.deliver.interrupted import {name} as go; go(*sys.argv[1:])"
    return finished(python(code, *arguments, **options))


@pytest.mark.parametrize("verb", ["apply", "restore"])
def test_a_kill_at_every_write_loses_nothing(run, project, verb):
    if verb == "restore":
        api.apply(run, project)
    steps, *said = interrupted("kill_at_every_step", verb, run.folder, project, 1)
    assert int(steps) > 60
    assert said == ["Undid"]


@pytest.mark.parametrize("verb", ["merge", "revert"])
def test_a_kill_leaves_the_files_index_and_branch_in_step(forge, project, verb):
    commit(write(project, {"a.py": "a", "old/d.py": "d"}))
    run = forge({"a.py": b"b", "old/d.py": None})
    if verb == "revert":
        api.apply(run, project, merge=True)
    assert interrupted("kill_at_every_step", verb, run.folder, project, 2)[1:] == ["Finished", "Undid"]


@pytest.mark.parametrize("full", ["project", "state", "both"])
def test_a_full_disk_changes_nothing(run, project, tmp_path, monkeypatch, full):
    (disk := tmp_path / "disk").mkdir()
    if full != "project":
        monkeypatch.setenv("PRC_STATE_DIR", str(disk / "state"))
    small = [need("bwrap"), "--dev-bind", "/", "/", "--size", str(2**18), "--tmpfs", str(disk)]
    copy = (tmp_path if full == "state" else disk) / "copy"
    failures = interrupted("fill_the_disk", run.folder, project, disk, copy, prefix=small)
    assert min(map(int, failures)) >= 3


def killed_after_one_file(run, project):
    code = (
        "import os, sys; from prc.deliver import api, files; swap = files.ProjectFiles.swap\n"
        "files.ProjectFiles.swap = lambda *given: (swap(*given), os.kill(os.getpid(), 9)); api.apply(*sys.argv[1:])"
    )
    child = python(code, run.folder, project)
    child.communicate()
    assert child.returncode == -9


def test_an_edit_after_a_kill_is_kept_and_so_are_the_backups(run, project):
    before = picture(project)
    killed_after_one_file(run, project)
    assert "interrupted" in api.clean(target=project, backups=True).left[0]
    (project / "a.py").write_text("mine")
    assert "Left as edited since: a.py" in api.recover()[0]
    assert picture(project) == before | {"a.py": (0o100644, b"mine")}


def test_a_project_that_is_away_is_recovered_when_it_is_back(run, project, tmp_path):
    killed_after_one_file(run, project)
    project.rename(tmp_path / "away")
    assert "not recovered yet" in api.recover()[0]
    (tmp_path / "away").rename(project)
    api.apply(run, project)
    assert picture(project) == picture(Path(run.result_workspace))


@pytest.mark.parametrize(
    ("error", "raised"),
    [(PermissionError(1, "no"), UnavailableError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_half_way_is_undone_at_once(run, project, monkeypatch, error, raised):
    before, swap, calls = picture(project), ProjectFiles.swap, itertools.count(1)

    def failing(*arguments):
        if next(calls) == 3:
            raise error
        swap(*arguments)

    monkeypatch.setattr(ProjectFiles, "swap", failing)
    with pytest.raises(raised):
        api.apply(run, project)
    assert picture(project) == before
    assert not journals(state_folder())


@pytest.mark.parametrize("same_user", [True, False])
def test_of_two_applies_at_once_exactly_one_happens(template, project, tmp_path, monkeypatch, same_user):
    names = [f"{number}.py" for number in range(40)]
    write(project, dict.fromkeys(names, "old"))
    runs = [forged(template, tmp_path / who, project, dict.fromkeys(names, who.encode())) for who in "ab"]
    code = (
        "import sys; from prc.deliver import api\n"
        "api.apply(*sys.argv[1:], confirm=lambda _: print(flush=True) or sys.stdin.read() == '')"
    )
    reading, writing = os.pipe()
    children = []
    for run in runs:
        if not same_user:
            monkeypatch.setenv("PRC_STATE_DIR", f"{run.folder}-state")
        children.append(python(code, run.folder, project, stdin=reading))
    for child in children:
        child.stdout.readline()
    os.close(writing)  # both have passed every check, and get their yes together
    os.close(reading)
    errors = [child.communicate()[1] for child in children]
    winner = errors.index("")
    assert "PolicyError" in errors[1 - winner]
    assert picture(project) == picture(Path(runs[winner].result_workspace))


def test_looking_for_interrupted_work_imports_next_to_nothing():
    code = "import sys; from prc.records.state import *; print(journals(state_folder()), *sys.modules)"
    said, *modules = finished(python(code))
    assert said == "[]"
    assert not {"attrs", "json", "subprocess"} & set(modules)
