"""Deliveries that are cut short. Each of these runs in a process of its own."""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from prc.deliver import api, history
from prc.errors import UnavailableError
from prc.records.state import journals, state_folder
from tests.support import git, picture

_WRITES = {
    "mkdir",
    "chmod",
    "fchmod",
    "fchown",
    "fsync",
    "replace",
    "rename",
    "unlink",
    "rmdir",
    "write",
    "flush",
}
VERBS = {
    "apply": (api.apply, {}),
    "restore": (api.restore, {}),
    "merge": (api.apply, {"merge": True}),
    "revert": (api.restore, {"revert": True}),
}


def killed_at(step, action):
    """Do it in a child that gets SIGKILL at its nth step: before and after each call that writes, and Git's.

    Returns whether it got that far.
    """
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0
    steps = itertools.count(1)

    def watch(frame, event, called):
        ours = frame.f_globals.get("__name__", "").startswith(("prc.deliver.", "prc.records.state"))
        writes = ours and event in ("c_call", "c_return") and called.__name__ in _WRITES
        in_git = event == "return" and frame.f_code.co_name in ("_index", "advance")
        if (writes or in_git) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    action()
    os._exit(0)


def _look(project):
    """The files, and in a repository also HEAD's tree and what is uncommitted."""
    if not (project / ".git").exists():
        return picture(project), None
    return picture(project), (git(project, "rev-parse", "HEAD^{tree}"), git(project, "status", "--porcelain"))


def _resetter(*folders):
    for folder in folders:
        shutil.copytree(folder, f"{folder}.saved")

    def reset():
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.saved", folder)

    return reset


def kill_at_every_step(verb, run, project, stride):
    project, (function, options) = Path(project), VERBS[verb]
    reset, before = _resetter(project, state_folder()), _look(project)
    function(run, project, **options)
    after, said = _look(project), set()
    for step in itertools.count(1, int(stride)):
        reset()
        if not killed_at(step, lambda: function(run, project, **options)):
            break
        now = picture(project)
        for path in {*before[0], *after[0]} - {"new", "new/deep", "old"}:
            assert now.get(path) in (before[0].get(path), after[0].get(path)), (step, path)
        if journals(state_folder()) and now not in (before[0], after[0]) and step % 4 == 1:
            killed_at(1 + step % 23, api.recover)
        said |= {sentence.split()[0] for sentence in api.recover()}
        assert _look(project) in (before, after), step
        assert not journals(state_folder())
        applied = any(map(history.in_effect, history.folders(state_folder(), project)))
        assert applied == ((_look(project) == after) == (function is api.apply)), step
    print(step, *sorted(said))


def fill_the_disk(run, source, disk, project):
    """With each amount of room left on the disk, from none to enough."""
    project, filler = Path(shutil.copytree(source, project)), Path(disk, "filler")
    for verb in (api.apply, api.restore):
        before = picture(project)
        for pages in itertools.count():
            filler.unlink(missing_ok=True)
            filler.write_bytes(bytes(max(0, shutil.disk_usage(disk).free - 4096 * pages)))
            try:
                verb(run, project)
                break
            except UnavailableError as error:
                assert "No space left" in str(error)
            assert picture(project) == before
            assert not journals(state_folder())
        print(pages)
    assert picture(project) == picture(Path(source))
