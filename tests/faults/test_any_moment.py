"""Ctrl-C at moments spread over a whole run, between the phases that a test can wait in."""

import json
import sys
from pathlib import Path

import pytest

import prc
from prc.errors import Cancelled
from prc.model.agent import Reply
from prc.records import store
from prc.records.state import state_folder
from tests.support import need, picture, write

ENGINE = tuple(str(Path(prc.__file__).parent / name) for name in ("engine", "records/folder.py"))


def interrupted(work, moment):
    """Do the work with Ctrl-C at the first call of that function of the engine. Returns all that were called."""
    seen = {}

    def trace(frame, *_):
        code = frame.f_code
        if code.co_filename.startswith(ENGINE) and "<" not in code.co_name and code.co_qualname not in seen:
            seen[code.co_qualname] = True
            if code.co_qualname == moment:
                raise KeyboardInterrupt

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt as error:
        assert not isinstance(error, Cancelled) or error.run.terminal_state == "cancelled"
    else:
        assert moment is None, f"Ctrl-C in {moment} was lost"
    finally:
        sys.settrace(previous)
    return list(seen)


class Asked:
    """A provider whose answer is refused before any test runs."""

    name = "asked"

    def answer(self, request, deadline):
        task = json.loads(request.document)
        path = next(path for path in task["allowed_paths"] if "test" in path)
        answer = {
            "schema_version": "prc.agent-output/v0.2",
            "task_id": task["task_id"],
            "status": "candidate",
            "root_cause": "There is no test.",
            "replacements": [],
            "new_files": [{"path": path, "content": "def test_nothing():\n    assert True\n"}],
            "limitations": [],
        }
        return Reply(json.dumps(answer))


@pytest.mark.parametrize("asks", [False, True], ids=["remediate", "provider"])
def test_every_run_folder_has_a_sound_record(tmp_path, monkeypatch, asks):
    need("bwrap")
    root = write(tmp_path / "project", {"app.py": "def double(number):\n    return number * 2" + "\n" * asks})
    before = picture(root)

    def work():
        if asks:
            assert prc.fix(root, provider=Asked(), allow_remote_source_processing=True).provider_executions
        else:
            assert prc.remediate(root).accepted

    work()  # so that imports and caches are behind it
    for number, moment in enumerate(interrupted(work, None)):
        monkeypatch.setenv("PRC_STATE_DIR", str(tmp_path / f"state-{number}"))
        interrupted(work, moment)
        for folder in store.runs_folder(state_folder(), root).glob("*"):
            run = store.load(folder)
            prc.verify(run)
            assert {str(path) for path in folder.glob("attempt-???")} == {
                c.candidate_path for c in run.candidates
            }
    assert picture(root) == before
