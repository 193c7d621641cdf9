import pytest

from prc.errors import InputError, UnavailableError
from prc.model.sandbox import SandboxOptions
from prc.sandbox import environments
from prc.sandbox.choose import open_sandbox
from tests.sandbox.support import options_for
from tests.support import tree_of, write

DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verifier_memory_mb": 63}, "--verifier-memory-mb .* 64 to 32768"),
        ({"verifier_pids": 2.5}, "--verifier-pids must be a whole number"),
        ({"verifier_cpus": float("nan")}, "--verifier-cpus"),
        ({"verifier_timeout_seconds": "9"}, "--verifier-timeout-seconds"),
        ({"verifier_runtime": "host"}, "docker, podman, bwrap"),
        ({"verifier_image": "python:3.12"}, "docker image inspect .* 'python:3.12'"),
        ({"verifier_image": f"library/python@{DIGEST}"}, "registry/name@sha256"),
        ({"test_env": ["A B=c"]}, "--test-env takes NAME or NAME=VALUE"),
        ({"test_env": "NEVER_SET_ANYWHERE"}, "is not set"),
        ({"test_env": ["PATH=/bin"]}, "cannot set PATH"),
    ],
)
def test_a_bad_option_names_its_flag(options, message):
    with pytest.raises(InputError, match=message):
        SandboxOptions(**options)


@pytest.mark.parametrize("image", [DIGEST, f"registry.example/a/b@{DIGEST}", f"localhost:5000/a:1@{DIGEST}"])
def test_a_pinned_image_is_taken(image):
    assert SandboxOptions(verifier_image=image).verifier_image == image


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verifier_runtime": "docker"}, "needs --verifier-image"),
        ({"verifier_runtime": "bwrap", "verifier_image": DIGEST}, "is for Docker"),
        ({"verifier_env": "venv", "verifier_image": DIGEST}, "is for bubblewrap"),
        ({"verifier_env": "no-such-folder"}, "bin/python3"),
        ({"verifier_mounts": ["src"]}, "would hide the fix"),
        ({"verifier_mounts": ["gone"]}, "does not exist"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message, tmp_path):
    options_for("bwrap")
    with pytest.raises(InputError, match=message):
        open_sandbox(SandboxOptions(**options), tree_of(tmp_path, {"src/a.py": ""}))


def test_with_no_sandbox_the_error_names_both(tmp_path, monkeypatch):
    tree = tree_of(tmp_path, {"a.py": ""})
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match=r"bubblewrap.*Docker"):
        open_sandbox(SandboxOptions(), tree)


def test_the_projects_environment_comes_before_the_active_one(tmp_path, monkeypatch):
    layout = {"pyvenv.cfg": "", "bin/python3": ""}
    monkeypatch.setenv("VIRTUAL_ENV", str(write(tmp_path / "active", layout)))
    assert environments.python_environment(None, tmp_path) == tmp_path / "active"
    assert write(tmp_path / ".venv", layout) == environments.python_environment(None, tmp_path)
