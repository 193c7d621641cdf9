"""Two runs at once: one clears a folder that it takes for abandoned, and its owner makes it again."""

import fcntl
import shutil

from prc import scratch
from tests.support import write


def test_a_lock_on_the_old_folder_gives_no_right_to_clear_the_new_one(tmp_path, monkeypatch):
    path, flock = write(tmp_path / "folder", {}), fcntl.flock

    def replaced_meanwhile(*arguments):
        path.rmdir()
        write(path, {"in-use": ""})
        flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", replaced_meanwhile)
    scratch.clear_abandoned([path])
    assert (path / "in-use").exists()


def test_a_folder_that_is_made_again_right_after_its_removal_stays(tmp_path, monkeypatch):
    path, rmtree = write(tmp_path / "folder", {}), shutil.rmtree

    def then_made_again(*arguments, **options):
        monkeypatch.undo()
        rmtree(*arguments, **options)
        write(path, {"in-use": ""})

    monkeypatch.setattr(shutil, "rmtree", then_made_again)
    scratch.clear_abandoned([path])
    assert (path / "in-use").exists()
