"""The package as users get it. Its dependencies come from this environment, so no network is needed."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.support import REPOSITORY, commit, write

SHIPPED = ("prc", "schemas", "catalog", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    (root := tmp_path / "clone").mkdir()
    for name in SHIPPED:
        (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(REPOSITORY / name, root / name)
    return commit(root)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_runs_from_any_folder(tmp_path, clone, source):
    wanted = f"git+file://{clone}"
    if source == "wheel":
        python("-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", clone)
        (wanted,) = (tmp_path / "dist").glob("*.whl")
        assert "prc/py.typed" in zipfile.ZipFile(wanted).namelist()
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--no-compile",
        "--target",
        tmp_path / "site",
        wanted,
    )
    shutil.rmtree(clone)
    root = write(
        tmp_path / "project", {"a.py": "x", "c.yaml": "project: {id: a}"} | {f"d/{n}": "" for n in range(900)}
    )
    env = os.environ | {"PYTHONPATH": f"{tmp_path}/site:{sysconfig.get_path('purelib')}"}
    said = python("-S", tmp_path / "site/bin/prc", "remediate", "--config", "c.yaml", cwd=root, env=env)
    assert "prc apply" in said
