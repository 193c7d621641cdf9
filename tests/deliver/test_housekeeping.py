import os
import shutil
from pathlib import Path

import pytest

from prc import scratch
from prc.deliver import api
from prc.errors import InputError
from tests.deliver.runs import hygiene, moved
from tests.support import picture, write


def test_runs_are_listed_with_what_became_of_them(project, tmp_path):
    first, second, other = hygiene(project), hygiene(project), hygiene(tmp_path / "other")
    api.apply(first.run_id[:8])
    listed = api.runs(project / "pkg")
    assert [(r.run_id, r.changed_files, r.delivery) for r in listed] == [
        (first.run_id, 3, "apply"),
        (second.run_id, 3, None),
    ]
    (other.folder / "record.json").write_text("{}")
    assert api.runs(all_projects=True)[-1].terminal_state == "unreadable"
    assert api.load(target=project) == second


def test_clean_keeps_what_a_restore_needs(project, tmp_path):
    run, other = hygiene(project), hygiene(tmp_path / "other")
    before = picture(project)
    api.apply(run)
    assert api.clean(target=project).removed == (str(run.folder),)
    assert other.folder.exists() and not run.folder.exists()
    api.restore(run.run_id[:12])
    assert picture(project) == before
    assert len(api.clean(target=project).removed) == 1
    api.apply(other)
    api.clean(all_projects=True, backups=True)
    with pytest.raises(InputError, match="cleaned"):
        api.restore(other)


def test_clean_keeps_the_only_copy_of_an_overwritten_edit(project):
    api.apply(hygiene(project))
    (project / "a.py").write_text("mine")
    log = Path(api.restore(None, project, overwrite=["a.py"]).log)
    assert "a.py" in api.clean(target=project).left[0]
    assert b"mine" in [file.read_bytes() for file in (log.parent / "files").iterdir()]
    assert api.clean(target=project, backups=True).removed == (str(log.parent),)


def test_clean_spares_the_latest_and_those_in_progress(project):
    runs = [hygiene(project) for _ in range(4)]
    (runs[1].folder / "record.json").unlink()  # as a killed run leaves it
    os.utime(runs[1].folder, (0, 0))
    with scratch.locked(runs[0].folder):
        assert "in progress" in api.clean(target=project, keep=1).left[0]
    assert [run.folder.exists() for run in runs] == [True, False, False, True]
    api.clean(runs[3])
    assert [run.folder.exists() for run in runs] == [True, False, False, False]


def test_clean_removes_nothing_that_prc_did_not_make(project, tmp_path):
    for name in ("plain", "shared", "reused", "retaken"):
        hygiene(project, candidate_root=tmp_path / name)
    write(tmp_path / "shared", {"notes.txt": "mine"})
    shutil.rmtree(tmp_path / "reused")
    reused = picture(write(tmp_path / "reused", {"logs/mine.log": "mine"}))
    shutil.rmtree(tmp_path / "retaken")
    other = hygiene(tmp_path / "other", candidate_root=tmp_path / "retaken")
    assert api.clean(target=project).removed == (str(tmp_path / "plain"),)
    assert (os.listdir(tmp_path / "shared"), picture(tmp_path / "reused")) == (["notes.txt"], reused)
    api.verify(other)
    with pytest.raises(InputError, match="not prc's to remove"):
        api.clean(moved(other, tmp_path / "moved"))
