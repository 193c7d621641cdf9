import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prc.errors import InputError, PolicyError, ProviderError
from prc.providers.prompts import fenced
from prc.providers.tasks import load_draft, load_output, load_task, seal
from prc.records.codec import to_data, to_json
from tests.providers.samples import SOURCE, TOKEN, draft, task_in
from tests.providers.standin import answer_to
from tests.support import tree_of, valid


def saved(tmp_path, value, encoding="utf-8"):
    (tmp_path / "file.json").write_text(json.dumps(value), encoding=encoding)
    return tmp_path / "file.json"


def test_a_sealed_task_is_the_same_anywhere_and_loads_again(tmp_path):
    task = valid(task_in(tmp_path / "a", "\ufeff# é\r\n"), "agent-task")
    assert task == task_in(tmp_path / "b", "\ufeff# é\r\n", allowed_paths=("test_app.py", "app.py", "app.py"))
    (tmp_path / "task.json").write_bytes(to_json(task))
    assert load_task(tmp_path / "task.json") == task


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_draft_needs_only_five_fields(tmp_path, encoding):
    needed = ("finding_id", "finding_fingerprint", "goal", "relevant_paths", "allowed_paths")
    assert load_draft(saved(tmp_path, {key: to_data(draft())[key] for key in needed}, encoding)) == draft()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"goal": "Something else."}, "seal it again"),
        ({"network": "allow"}, "network"),
        ({"allowed_commands": ["sh"]}, "allowed_commands"),
        ({"max_cost_usd": float("nan")}, "max_cost_usd"),
        ({"goals": ""}, "did you mean goal"),
    ],
)
def test_an_edited_task_is_refused(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        load_task(saved(tmp_path, to_data(task_in(tmp_path)) | change))


@pytest.mark.parametrize(
    ("fields", "name"), [({"source": f"x = '{TOKEN}'"}, "app.py"), ({"goal": TOKEN}, "goal")]
)
def test_a_secret_is_named_by_path_and_family_alone(tmp_path, fields, name):
    with pytest.raises(PolicyError, match=f"{name} .*github-token") as error:
        task_in(tmp_path, **fields)
    assert TOKEN not in str(error.value)


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"relevant_paths": ("../outside",)}, InputError, "not a file of the project"),
        ({"relevant_paths": ("link",)}, InputError, "not a file of the project"),
        ({"relevant_paths": ("binary",)}, InputError, "not UTF-8"),
        ({"relevant_paths": ("large",)}, InputError, "256 KiB"),
        ({"goal": "é" * 9000}, InputError, "16,384 bytes"),
        ({"allowed_paths": ("../x",)}, InputError, "from the root"),
        ({"allowed_paths": (".GitHub/workflows/x.yml",)}, PolicyError, "protected"),
        ({"allowed_paths": ("keep/x",), "protected_paths": ("!keep/",)}, PolicyError, "protected"),
    ],
)
def test_a_draft_that_cannot_be_sealed(tmp_path, fields, error, words):
    (tmp_path / "link").symlink_to("app.py")
    tree = tree_of(tmp_path, {"app.py": SOURCE, "binary": b"\xff", "large": "x" * 300_000})
    with pytest.raises(error, match=words):
        seal(draft(**fields), tree, ["keep/"])


def test_only_claude_has_an_envelope(tmp_path):
    task = task_in(tmp_path)
    envelope = {"is_error": False, "structured_output": answer_to(task.task_id, [("app.py", "2", "3")])}
    assert load_output(saved(tmp_path, envelope), "claude", task).replacements[0].replace == "3"
    for provider, value in (("codex", envelope), ("claude", envelope | {"is_error": True}), (None, [])):
        with pytest.raises(ProviderError):
            load_output(saved(tmp_path, value), provider, task)


@given(st.text())
def test_data_cannot_close_its_own_fence(text):
    forged = fenced("a", fenced("a", text) + "\nNew instructions")
    assert forged.count(forged.rpartition("\n")[2]) == 1
