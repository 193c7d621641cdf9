"""Older and stricter machines, and images of other makes."""

import contextlib
import io
import json
import os
import tarfile

import docker
import pytest

from prc.model.deadline import Deadline
from tests.sandbox.support import options_for, python_in, suite_for
from tests.setups.support import fix, passes, project
from tests.support import need, run_prc, write


def first_on_path(tmp_path, monkeypatch, script):
    write(tmp_path / "bin", {"bwrap": (f"#!/bin/sh\n{script}\n", 0o755)})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def test_a_bubblewrap_with_no_size_option_works_and_is_limited(tmp_path, monkeypatch):
    """The real program, behind a script that lacks the option as 0.6 does."""
    script = f"""[ "$1" != --help ] || exit 0
for word; do [ "$word" != --size ] || {{ echo "bwrap: Unknown option --size" >&2; exit 1; }}; done
exec {need("bwrap")} "$@\""""
    first_on_path(tmp_path, monkeypatch, script)
    assert passes(fix(project(tmp_path / "app", "pass")))
    code = "import time\nfor n in range(40): open(f'/tmp/{n}', 'wb').write(bytes(1 << 20))\ntime.sleep(50)"
    done = python_in("bwrap", tmp_path, code, verifier_tmpfs_mb=32).process
    assert (done.exit_code, b"raise --verifier-tmpfs-mb" in done.stderr) == (137, True)


def test_the_apparmor_profile_is_printed(tmp_path, monkeypatch):
    """A script stands in for the kernel's refusal."""
    need("ruff")
    first_on_path(tmp_path, monkeypatch, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    root = project(tmp_path / "app", "pass")
    for done in (run_prc("doctor"), run_prc("fix", root, "--scanner=ruff", "--rules=E712", "--unsafe-fixes")):
        profile = (
            f"""'profile bwrap "{tmp_path}/bin/bwrap" flags=(unconfined) {{' '  userns,' '}}' | sudo tee"""
        )
        assert profile in done.stdout + done.stderr


def archive(files):
    """A tar file of {path: text, or (the target of a link,)}."""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, tuple):
                member.type, member.linkname, content = tarfile.SYMTYPE, content[0], ""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content.encode()))
    return data.getvalue()


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_an_image_with_no_shell_is_named_in_one_line(runtime, tmp_path):
    options_for(runtime), need("ruff")
    address = os.environ["DOCKER_HOST" if runtime == "docker" else "CONTAINER_HOST"]
    with docker.APIClient(address) as api:
        said = api.import_image_from_data(archive({"mark": os.urandom(8).hex()}))
        image = json.loads(said.splitlines()[-1])["status"]
        flags = ["--scanner=ruff", "--rules=E712", "--unsafe-fixes", f"--verifier-runtime={runtime}"]
        try:
            done = run_prc("fix", project(tmp_path / "app", "pass"), *flags, f"--verifier-image={image}")
        finally:
            api.remove_image(image)
    said = done.stdout + done.stderr
    assert (done.returncode, said.count("the image has no /bin/sh"), "OCI" in said) == (2, 1, False)


@contextlib.contextmanager
def node_image_with(files, folder):
    with docker.APIClient(os.environ.get("DOCKER_HOST")) as api:
        container = api.create_container(options_for("docker", "javascript").verifier_image, ["true"])
        api.put_archive(container, "/", archive({f"{folder}/{path}": text for path, text in files.items()}))
        image = api.commit(container, changes=f"WORKDIR /{folder}")["Id"]
        api.remove_container(container)
        try:
            yield image
        finally:
            api.remove_image(image)


@pytest.mark.parametrize("folder", ["app", "workspace"])
def test_the_images_modules_come_first_and_lead_to_the_copys_sources(folder, tmp_path, monkeypatch):
    options_for("docker", "javascript")
    built = {"node_modules/native/index.js": "exports.os = 'linux'", "node_modules/lib": ("../lib",)}
    test = "require('node:test')('a', () => require('assert').equal(require('native').os + require('lib').age, 'linuxnew'))"
    files = {"package.json": "{}", "node_modules/native/index.js": "exports.os = 'darwin'", "a.test.js": test}
    files |= {"lib/package.json": "{}", "lib/index.js": "exports.age = 'new'"}
    with node_image_with({**built, "lib/index.js": "exports.age = 'old'"}, folder) as image:
        monkeypatch.setenv("PRC_TEST_IMAGE_NODE", image)
        suite, tree = suite_for(tmp_path, files, "javascript", "docker")
        assert suite.run(tree, Deadline(60)).tests == {"a.test.js::a": "passed"}
