import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from prc import scratch
from prc.deliver import api
from prc.errors import InputError, PolicyError, VerificationError
from prc.tree import snapshot
from tests.deliver.runs import UNTIDY, hygiene, moved
from tests.support import commit, git, picture, write

PATHS = st.builds(
    str.__add__,
    st.sampled_from(["", "d/", "d/e/", "new folder/deep/"]),
    st.sampled_from(["a.py", "-rf", "sp ace", 'q"\\', "é\n", "\udcff", "*"]),
)
BYTES = st.lists(st.sampled_from([b"a", b"b\n", b"\r\n", b"\r", b"\xff", b"\n"]), max_size=8).map(b"".join)
MODES = st.sampled_from([0o644, 0o755, 0o600, 0o444])


def contents(root):
    return {path: content for path, (_, content) in picture(root).items() if content is not None}


@settings(max_examples=60)
@given(
    st.dictionaries(PATHS, st.tuples(BYTES, MODES | st.just(0o666)), max_size=4),
    st.dictionaries(PATHS, st.tuples(BYTES, MODES), min_size=0, max_size=4),
    st.booleans(),
    st.sets(st.integers(0, 3)),
)
def test_apply_gives_the_candidate_and_restore_the_original(
    forge, project, tmp_path, files, changes, empty, gone
):
    changes = changes | {path: None for number, path in enumerate(files) if number in gone}
    assume(any(files.get(path) != value for path, value in changes.items()))
    for folder in (project, tmp_path / "patched"):
        scratch.remove(folder)
        write(folder, files).joinpath("d" if empty else "").mkdir(exist_ok=True)
        folder.joinpath("d" if (folder / "d").exists() else "").chmod(0o750)
    before, run = picture(project), forge(changes)
    api.apply(run, project)
    assert picture(project) == picture(Path(run.result_workspace))
    git(tmp_path / "patched", "apply", "--allow-empty", stdin=api.show(run, "diff"))
    assert contents(tmp_path / "patched") == contents(project)
    api.restore(run, project)
    assert picture(project) == before


def test_a_real_run_is_found_from_a_subfolder_and_logged(project, monkeypatch):
    run = hygiene(project)
    before = picture(project)
    monkeypatch.chdir(project / "pkg")
    assert api.apply().notes == ()
    assert picture(project) == picture(Path(run.result_workspace)) != before
    with pytest.raises(PolicyError, match="already"):
        api.apply()
    log = json.loads(Path(api.restore().log).read_bytes())
    assert picture(project) == before
    assert [step["path"] for step in log["steps"]] == ["a.py", "pkg/b.py", "pkg/open.py"]
    with pytest.raises(InputError, match="no run is applied"):
        api.restore()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda file: file.write_text("mine"), "edited"),
        (Path.unlink, "missing"),
        (lambda file: file.chmod(0o700), "mode 0700, was 0755"),
    ],
)
def test_a_changed_file_stops_everything(project, spoil, said):
    run = hygiene(project)
    spoil(project / "pkg/b.py")
    before = picture(project)
    with pytest.raises(PolicyError, match=rf"pkg/b.py \({said}"):
        api.apply(run)
    assert picture(project) == before


def test_the_question_shows_the_change_and_other_edits(project):
    run, asked = hygiene(project), []
    before = picture(write(project, {"fine.py": "mine\n"}))
    with pytest.raises(PolicyError, match="answer was no"):
        api.apply(run, confirm=asked.append)
    assert picture(project) == before
    assert b"+a = 1\n" in asked[0].diff
    assert "1 other file changed" in asked[0].notes[1]


def test_an_edit_during_the_question_is_not_overwritten(project):
    with pytest.raises(PolicyError, match="edited"):
        api.apply(hygiene(project), confirm=lambda _: write(project, {"a.py": "mine"}))
    assert (project / "a.py").read_text() == "mine"


def test_a_run_without_fixes_is_refused(project):
    with pytest.raises(PolicyError, match="no verified fix"):
        api.apply(hygiene(project, {"a.py": "a = 1\n"}))


def test_owner_and_attributes_stay_and_hard_links_are_not_written_through(project, tmp_path):
    run, file = hygiene(project), project / "pkg/open.py"
    os.link(file, tmp_path / "other name")
    owner = 1234 if os.geteuid() == 0 else os.geteuid()
    os.chown(file, owner, -1)
    api.apply(run)
    assert (file.stat().st_uid, file.stat().st_mode & 0o777) == (owner, 0o644)
    assert (tmp_path / "other name").stat().st_mode & 0o777 == 0o666


def test_a_moved_run_goes_to_the_checkout_and_never_to_its_own_target(project, tmp_path, monkeypatch):
    folder = moved(hygiene(project), tmp_path / "moved")
    before = picture(project)
    with pytest.raises(PolicyError, match="--target"):
        api.apply(folder)
    checkout = commit(write(tmp_path / "checkout", UNTIDY))
    monkeypatch.chdir(checkout / "pkg")
    api.apply(folder)
    assert (checkout / "a.py").read_text() == "a = 1\n"
    shutil.rmtree(folder)
    api.restore()
    assert picture(checkout) == picture(project) == before


def test_a_later_edit_needs_consent_for_that_file(project):
    run = hygiene(project)
    before = picture(project)
    api.apply(run)
    edited = picture(write(project, {"a.py": "mine\n", "pkg/b.py": ("mine too\n", 0o755)}))
    for consent in ((), ["a.py"]):
        with pytest.raises(PolicyError, match=r"pkg/b\.py changed after"):
            api.restore(run, overwrite=consent)
        assert picture(project) == edited
    done = api.restore(run, confirm=lambda question: question.path != "pkg/b.py")
    assert (done.kept, done.overwritten) == (("pkg/b.py",), ("a.py",))
    assert picture(project) == before | {"pkg/b.py": edited["pkg/b.py"]}
    assert b"mine\n" in contents(Path(done.log).parent).values()
    api.restore(run, overwrite=[str(project / "pkg/b.py")])
    assert picture(project) == before


def test_restore_takes_back_only_what_apply_changed(project):
    run = hygiene(project)
    api.apply(run)
    (project / "pkg/open.py").write_text("mine\n")
    (project / "a.py").chmod(0o600)
    (project / "pkg/b.py").unlink()
    with pytest.raises(InputError, match=r"did not change fine\.py"):
        api.restore(run, keep=["fine.py"])
    api.restore(run, keep=["pkg/b.py"])
    now = picture(project)
    assert (now["pkg/open.py"], now["a.py"]) == ((0o100666, b"mine\n"), (0o100600, b"a = 1"))
    assert "pkg/b.py" not in now


def test_a_deleted_file_that_was_edited_or_made_again_is_never_lost(forge, project):
    write(project, {"old/a.py": "a", "b.py": "b"})
    run = forge({"old/a.py": None})
    write(project, {"old/a.py": "edited"})
    with pytest.raises(PolicyError, match="edited"):
        api.apply(run, project)
    write(project, {"old/a.py": "a", "old/notes": "mine"})
    api.apply(run, project)
    assert contents(project) == {"b.py": b"b", "old/notes": b"mine"}
    write(project, {"old/a.py": "again"})
    with pytest.raises(PolicyError, match="--overwrite"):
        api.restore(run, project)
    api.restore(run, project, overwrite=["old/a.py"])
    assert (project / "old/a.py").read_text() == "a"


def test_the_state_folder_can_be_an_argument(forge, project, tmp_path):
    before, state = picture(write(project, {"a.py": "a"})), tmp_path / "state"
    done = api.apply(forge({"a.py": b"b"}), project, state_dir=state)
    assert Path(done.log).is_relative_to(state) and not os.listdir(os.environ["PRC_STATE_DIR"])
    api.restore(None, project, state_dir=state)
    assert picture(project) == before
    assert api.clean(target=project, state_dir=state).removed == (str(Path(done.log).parent),)


def test_a_damaged_backup_restores_nothing(project):
    done = api.apply(hygiene(project))
    after = picture(project)
    max((Path(done.log).parent / "files").iterdir()).write_text("damaged")
    with pytest.raises(VerificationError, match="backup"):
        api.restore(target=project)
    assert picture(project) == after


@pytest.mark.parametrize(
    "path",
    [
        *(
            ".git/hooks/pre-commit",
            "sub/.GIT/config",
            "sub/.git",
            "git~1/config",
            ".g\u200cit/config",
            ".git. /config",
        ),
        *(
            ".github/workflows/ci.yml",
            "Production-Readiness.yaml",
            "vault/key.py",
            "named/key.py",
            "policy.yaml",
        ),
    ],
)
def test_a_forged_record_cannot_write_a_protected_path(forge, project, tmp_path, path):
    config = "remediation:\n  protected_paths: [{}]\n".format
    run = forge({path: b"planted"}, write(tmp_path / "decoy", {"a.py": ""}))
    write(project, {"production-readiness.yaml": config("vault/"), "policy.yaml": config("named/")})
    before = picture(project)
    api.verify(run)
    with pytest.raises(PolicyError, match="protected"):
        api.apply(run, project, config=project / "policy.yaml")
    assert picture(project) == before
    assert not (project / ".git").exists()


@pytest.mark.parametrize("mode", [0o4755, 0o2755, 0o666])
def test_a_forged_record_cannot_widen_permissions(forge, project, mode):
    write(project, {"a.py": "a"})
    with pytest.raises(PolicyError, match="widens"):
        api.apply(forge({"a.py": (b"b", mode)}), project)


@pytest.mark.parametrize("path", ["link/a.py", "link/new/b.py", "file-link", "dangling"])
@pytest.mark.parametrize("branch", [False, True])
def test_a_forged_record_cannot_write_through_a_link(forge, project, tmp_path, path, branch):
    outside = write(tmp_path / "outside", {"a.py": "a"})
    run = forge({path: b"planted"}, write(tmp_path / "decoy", {"link/a.py": "a", "file-link": "a"}))
    project.mkdir()
    for name, to in {"link": outside, "file-link": outside / "a.py", "dangling": outside / "new"}.items():
        (project / name).symlink_to(to)
    before = picture(outside), picture(commit(project))
    with pytest.raises(PolicyError):
        api.apply(run, project, branch=branch)
    assert (picture(outside), picture(project)) == before


def test_a_forged_record_cannot_choose_the_folder(forge, project, tmp_path):
    run = forge({"planted": b"x"}, tmp_path, base=snapshot.take(write(project, {"a.py": ""})))
    assert run.target == str(tmp_path)
    assert api.apply(run.folder).target == str(tmp_path / "elsewhere")
    assert not (tmp_path / "planted").exists()
