"""Old runs give up their copies of the project, and nothing that a delivery needs."""

from pathlib import Path

import pytest

from prc.deliver import api
from prc.errors import VerificationError
from prc.records.state import state_folder
from tests.deliver.runs import hygiene
from tests.support import picture

FILES = {"a.py": "a = 1", "data/large.bin": bytes(100_000), "caf\udce9": b"\0"}


def copies():
    return len(list(state_folder().rglob("large.bin")))


def test_only_the_latest_runs_keep_a_copy_and_the_oldest_still_applies(project):
    first, *_, last = (hygiene(project, FILES) for _ in range(6))
    assert (copies(), len(api.runs(project)), Path(first.result_workspace).exists()) == (3, 6, False)
    before = picture(project)
    api.apply(first, project)
    assert picture(project) == picture(Path(last.result_workspace))
    api.restore(first, project)
    assert picture(project) == before
    assert not api.clean(target=project).left and not first.folder.exists()


def test_a_run_from_long_ago_loses_its_copy_whatever_its_project(project, tmp_path):
    old = hygiene(tmp_path / "other", FILES).folder
    old = old.rename(old.with_name("2001" + old.name[4:]))
    hygiene(project, FILES)
    assert copies() == 1
    api.verify(old)


def test_a_folder_that_the_operator_named_is_left_alone(project, tmp_path):
    named = hygiene(project, FILES, candidate_root=tmp_path / "mine")
    for _ in range(4):
        hygiene(project, FILES)
    assert Path(named.result_workspace, "a.py").is_file()


def test_a_candidate_or_inventory_that_was_altered_still_fails(project):
    first, second = hygiene(project, FILES), hygiene(project, FILES)
    Path(first.result_workspace, "extra").touch()
    for _ in range(3):
        hygiene(project, FILES)
    with pytest.raises(VerificationError, match="no longer has the bytes"):
        api.verify(first)
    for damage in ("[]", "{}", '{"a": 1}', '{"a": ["file", {}, 1, []]}', "{"):
        Path(f"{second.result_workspace}.inventory").write_text(damage)
        with pytest.raises(VerificationError):
            api.verify(second)
