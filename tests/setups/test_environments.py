"""prc finds the environment that each real tool made, with no flag."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from prc.sandbox.environments import python_environment
from tests.support import missing, write

PROJECT = '[project]\nname = "My.App"\nversion = "1"\nrequires-python = ">=3.9"\n'
PREFIX = ["python", "-c", "import sys; print(sys.prefix)"]


@pytest.mark.parametrize(
    ("settings", "variables", "prepare", "run"),
    [
        ("", {"UV_PROJECT_ENVIRONMENT": "../elsewhere"}, [], "uv run --offline"),
        ("[tool.poetry]\npackage-mode = false", {}, [], "poetry run"),
        (
            "",
            {"PDM_VENV_IN_PROJECT": "false"},
            ["pdm venv create", "pdm use --first --venv 3.{minor}"],
            "pdm run",
        ),
        ("[tool.hatch.envs.default]\nskip-install = true", {}, [], "hatch run"),
    ],
    ids=["uv", "poetry", "pdm", "hatch"],
)
def test_the_environment_is_the_one_that_the_tool_runs(
    settings, variables, prepare, run, tmp_path, monkeypatch
):
    tools = os.environ.get("PRC_TEST_PYTHON_MANAGERS") or missing("uv, Poetry, PDM and Hatch")
    root = write(tmp_path / "project", {"pyproject.toml": PROJECT + settings})
    env = {"HOME": str(tmp_path), "PATH": f"{sys.base_prefix}/bin:{tools}:/usr/bin:/bin", **variables}
    env |= {"PDM_CHECK_UPDATE": "false", "VIRTUALENV_NO_SEED": "1"}
    for command in prepare:
        subprocess.run(command.format(minor=sys.version_info.minor).split(), cwd=root, env=env, check=True)
    own = subprocess.check_output([*run.split(), *PREFIX], cwd=root, env=env, text=True).splitlines()[-1]
    monkeypatch.setattr(os, "environ", {**env, "VIRTUAL_ENV": sys.prefix})
    assert python_environment(None, root).resolve() == Path(own).resolve()
    assert Path(own).resolve().is_relative_to(tmp_path)


def test_conda_lists_the_environment_that_the_project_names(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    made = [write(tmp_path / "envs" / name, {"conda-meta/history": "", "bin/python3": ""}) for name in "ab"]
    write(tmp_path, {".conda/environments.txt": "\n".join(map(str, made))})
    root = write(tmp_path / "project", {"environment.yml": "\ufeffname: 'b'\r\n"})
    assert python_environment(None, root) == made[1]
