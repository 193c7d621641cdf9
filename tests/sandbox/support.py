"""Opening each real sandbox on a small project."""

import contextlib
import os
import sys
import time
from pathlib import Path

import pytest

from prc.model.deadline import Deadline
from prc.model.sandbox import Job, SandboxOptions
from prc.sandbox.choose import open_sandbox
from prc.testing.suite import Suite
from tests.support import missing, need, tree_of

both = pytest.mark.parametrize("runtime", ["bwrap", "docker"])
every = pytest.mark.parametrize("runtime", ["bwrap", "docker", "podman"])
_PROGRAMS = {"javascript": "node", "go": "go", "maven": "mvn"}
_IMAGES = {"javascript": "NODE", "go": "GO"}


def options_for(runtime, kind="python", **options):
    if runtime == "bwrap":
        need("bwrap")
        need(_PROGRAMS.get(kind, "sh"))
        return SandboxOptions(**{"verifier_env": sys.prefix, **options})
    if runtime == "podman":
        image = os.environ.get("PRC_TEST_IMAGE_PODMAN") or missing("a Podman socket")
        return SandboxOptions(verifier_runtime="podman", verifier_image=image, **options)
    image = os.environ.get(f"PRC_TEST_IMAGE_{_IMAGES.get(kind, 'PYTHON')}") or missing("a Docker engine")
    return SandboxOptions(verifier_image=image, **options)


def python_in(runtime, tmp_path, code, *, job=None, deadline=None, **options):
    """Run a Python program in a project of one private file."""
    tree = tree_of(tmp_path / "project", {"data.txt": ("private\n", 0o600)})
    tree.root.chmod(0o700)
    sandbox = open_sandbox(options_for(runtime, **options), tree)
    return sandbox.run(Job(tree=tree, argv=("python3", "-c", code), **(job or {})), deadline or Deadline(60))


def suite_for(tmp_path, files, kind="python", runtime="bwrap", command=None, **options):
    tree = tree_of(tmp_path / "project", files)
    return Suite(open_sandbox(options_for(runtime, kind, **options), tree), kind, command), tree


def run_suite(tmp_path, files, kind="python", runtime="bwrap", command=None, **arguments):
    suite, tree = suite_for(tmp_path, files, kind, runtime, command)
    run = suite.run(tree, Deadline(120), **arguments)
    print(run.log.decode(errors="replace"))
    return run


def running(mark):
    """Whether any process has the mark in its command line."""
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if mark.encode() in file.read_bytes():
                return True
    return False


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(600))
