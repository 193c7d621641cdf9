"""What code sees, and what it can do, from inside each real sandbox."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from prc import scratch
from prc.errors import InputError, UnavailableError
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.sandbox import Job
from prc.sandbox.choose import open_sandbox
from prc.tree import snapshot
from prc.tree.copy import write_copy
from tests.sandbox.support import both, eventually, every, options_for, python_in, running
from tests.support import REPOSITORY, commit, picture, tree_of, write

LOOK_AROUND = """
import getpass, json, os, pwd, socket, sys
def writes(path):
    try:
        open(path, "w").close()
    except OSError:
        return False
    return True
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
paths = ["new", "data.txt", "/new", "/usr/new", "/dev/new", "/prc/in/new", sys.prefix + "/new", "/tmp/new"]
print(json.dumps({
    "interfaces": [name for _, name in socket.if_nameindex()],
    "writable": [path for path in paths if writes(path)],
    "root": 0 in (*os.getresuid(), *os.getresgid(), *os.getgroups()),
    "privileges": [int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd", "CapAmb", "NoNewPrivs")],
    "user": [getpass.getuser(), pwd.getpwuid(os.getuid()).pw_name],
    "leaks": [*filter(os.path.exists, (SECRET, "/etc/shadow")), *(v for v in os.environ if "TOKEN" in v)],
    "data": open("data.txt").read(),
}))
"""
EXPECTED = {
    "interfaces": ["lo"],
    "writable": ["/tmp/new"],
    "root": False,
    "privileges": [0, 0, 0, 0, 1],
    "user": ["prc", "prc"],
    "leaks": [],
    "data": "private\n",
}


@every
def test_the_view_from_inside(runtime, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "dummy")
    secret = write(tmp_path / "beside", {"secret": "dummy"}) / "secret"
    result = python_in(runtime, tmp_path, LOOK_AROUND.replace("SECRET", repr(str(secret))))
    assert json.loads(result.process.stdout) == EXPECTED


def test_the_view_is_the_same_for_an_ordinary_caller():
    """Root runs the whole of prc as another user here; anyone else is one already."""
    options_for("bwrap")
    program = f"""
import ctypes, os, pathlib, sys
from tests.sandbox.support import python_in
if os.geteuid() == 0:
    os.chown(sys.argv[1], 60700, 60700)
    os.setgroups([]), os.setgid(60700), os.setuid(60700)
    ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, which a change of user clears
code = {LOOK_AROUND.replace("SECRET", "'/root'")!r}
print(python_in("bwrap", pathlib.Path(sys.argv[1]), code, verifier_env="/usr").process.stdout.decode())
"""
    with scratch.folder() as folder:
        env = {"PATH": "/usr/bin:/bin", "HOME": str(folder / "home")}
        done = subprocess.run(
            [sys.executable, "-c", program, folder], cwd=REPOSITORY, env=env, capture_output=True
        )
    assert json.loads(done.stdout or "null") == EXPECTED, done.stderr.decode()


@both
def test_only_inventoried_files_and_named_mounts_are_seen(runtime, tmp_path):
    files = {
        ".gitignore": ".env\nbuilt\n*.gen\n",
        ".env": "x",
        "a.py": "old",
        "v.gen": "made",
        "key.pem": "x",
    }
    files |= {"built/lib": "built", "built/state/run": "x", "built/key": "x", "web/node_modules/m": "module"}
    root = write(tmp_path / "project", {**files, "web/index.js": ""})
    write(root, {".gitignore": files[".gitignore"] + "node_modules\n"})
    original = snapshot.take(commit(root))
    write_copy(original, Change(()), tmp_path / "copy")
    copy = snapshot.take_copy(write(tmp_path / "copy", {"a.py": "new"}), original.inventory)
    hidden = [root / "built/state", root / "built/key", root / "key.pem"]
    sandbox = open_sandbox(options_for(runtime, verifier_mounts=["built/", "./v.gen"]), original, hidden)
    code = "import pathlib; print({str(p): p.read_text() for p in pathlib.Path().rglob('*') if p.is_file()})"
    before = picture(copy.root)
    for tree, source in ((copy, "new"), (original, "old")):
        seen = eval(sandbox.run(Job(tree=tree, argv=("python3", "-c", code)), Deadline(60)).process.stdout)
        assert seen.pop(".gitignore")
        assert {path: text for path, text in seen.items() if text} == {
            "a.py": source,
            "v.gen": "made",
            "built/lib": "built",
            "web/node_modules/m": "module",
        }
    assert picture(copy.root) == before


@both
def test_a_mounted_folder_does_not_show_the_original(runtime, tmp_path):
    original = tree_of(tmp_path / "all/project", {"a.py": "", ".venv/secret": "x"})
    write(tmp_path / "all", {"tool": ("tool", 0o600)}).chmod(0o700)
    script = f"cat {tmp_path}/all/tool; cat {original.root}/.venv/secret"
    job = Job(tree=original, argv=("sh", "-c", script), mounts=(tmp_path / "all",))
    assert open_sandbox(options_for(runtime), original).run(job, Deadline(60)).process.stdout == b"tool"


def test_a_project_cannot_mount_a_folder_by_linking_to_it(tmp_path):
    write(tmp_path / "private", {"secret": "x"})
    root = write(tmp_path / "project", {"a.js": ""})
    (root / "node_modules").symlink_to(tmp_path / "private")
    (root / ".venv").symlink_to(tmp_path / "private")
    tree = snapshot.take(root)
    job = Job(tree=tree, argv=("cat", "node_modules/secret", ".venv/secret"))
    done = open_sandbox(options_for("bwrap", verifier_env=None), tree).run(job, Deadline(60)).process
    assert (done.exit_code, done.stdout) == (1, b"")


def test_the_home_folder_cannot_be_mounted(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {})))
    with pytest.raises(InputError, match="private"):
        python_in("bwrap", tmp_path, "", job={"mounts": (tmp_path / "home",)})


def test_nothing_inside_a_hidden_folder_can_be_mounted(tmp_path):
    tree, inside = tree_of(tmp_path / "project", {"a": ""}), write(tmp_path / "state/run", {})
    sandbox = open_sandbox(options_for("bwrap"), tree, [tmp_path / "state"])
    with pytest.raises(InputError, match="private"):
        sandbox.run(Job(tree=tree, argv=("true",), mounts=(inside,)), Deadline(60))


@every
def test_inputs_outputs_and_a_throwaway_tree(runtime, tmp_path):
    code = """
import os, shutil
open("data.txt", "a").write(open("/prc/in/a/b").read() + os.environ["WORD"])
os.mkdir("/prc/out/sub"), shutil.copy("data.txt", "/prc/out/sub/file")
os.symlink("/etc/passwd", "/prc/out/link"), os.symlink("/etc", "/prc/out/folder"), os.mkfifo("/prc/out/pipe")
"""
    job = {"inputs": {"a/b": b"in "}, "env": {"WORD": "$x y"}, "writable": True}
    assert python_in(runtime, tmp_path, code, job=job).outputs == {"sub/file": b"private\nin $x y"}
    assert (tmp_path / "project/data.txt").read_text() == "private\n"


@every
def test_the_memory_limit_holds(runtime, tmp_path):
    code = "x = b'x' * (20 << 20); print('small', flush=True); x = b'x' * (200 << 20); print('large')"
    done = python_in(runtime, tmp_path, code, verifier_memory_mb=96).process
    assert (done.stdout, done.ok) == (b"small\n", False)


def test_the_memory_limit_is_for_all_processes_together(tmp_path):
    code = "import os, time; os.fork(); os.fork(); x = b'x' * (50 << 20); time.sleep(50)"
    done = python_in("bwrap", tmp_path, code, verifier_memory_mb=96).process
    assert done.exit_code == 137
    assert b"--verifier-memory-mb" in done.stderr


@every
def test_the_process_and_scratch_limits_hold(runtime, tmp_path):
    code = """
import os, time
children = files = 0
try:
    for children in range(40):
        os.fork() or (time.sleep(50), os._exit(0))
except OSError:
    pass
try:
    for files in range(64):
        with open(f"/tmp/{files}", "wb") as file:
            file.write(bytes(1 << 20))
except OSError:
    pass
print(children, files)
"""
    done = python_in(runtime, tmp_path, code, verifier_pids=16, verifier_tmpfs_mb=32).process
    children, files = map(int, done.stdout.split())
    assert 8 <= children < 16
    assert 30 <= files <= 32


@both
def test_files_on_the_host_are_limited(runtime, tmp_path):
    code = "for n in range(48): open(f'/prc/out/{n}', 'wb').write(bytes(1 << 20))"
    result = python_in(runtime, tmp_path, code, verifier_tmpfs_mb=32)
    assert (result.process.ending, result.outputs) == ("output_limit", {})


def test_the_cpu_limit_holds(tmp_path):
    code = "import os; print(len(os.sched_getaffinity(0)))"
    assert python_in("bwrap", tmp_path, code, verifier_cpus=1).process.stdout == b"1\n"
    code = "import os; os.system('cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us')"
    assert b"50000" in python_in("docker", tmp_path, code, verifier_cpus=0.5).process.stdout.split()


@every
@pytest.mark.parametrize("ending", ["timeout", "output_limit", "cancelled"])
def test_nothing_outlives_a_stopped_job(runtime, ending, tmp_path):
    mark = f"mark-{os.urandom(6).hex()}"
    flood = "while True: os.write(2, bytes(999))" if ending == "output_limit" else ""
    code = f"import os, time  # {mark}\nos.fork() or os.setsid()\n{flood}\ntime.sleep(99)"
    deadline = Deadline(60)
    threading.Timer(0.8, deadline.cancel if ending == "cancelled" else int).start()
    limits = {"verifier_timeout_seconds": 1 if ending == "timeout" else 60, "verifier_max_output_bytes": 2048}
    done = python_in(runtime, tmp_path, code, deadline=deadline, **limits).process
    assert done.ending == ending
    assert len(done.stderr) <= 2048
    assert eventually(lambda: not running(mark))


@both
def test_threads_share_a_sandbox(runtime, tmp_path):
    tree = tree_of(tmp_path / "project", {"a": ""})
    sandbox = open_sandbox(options_for(runtime), tree)
    jobs = [Job(tree=tree, argv=("sh", "-c", f"sleep 0.2; echo {n}")) for n in range(3)]
    with ThreadPoolExecutor(3) as pool:
        said = list(pool.map(lambda job: sandbox.run(job, Deadline(60)).process.stdout, jobs))
    assert said == [b"0\n", b"1\n", b"2\n"]


def test_a_sandbox_that_cannot_start_is_an_error_and_a_missing_program_is_a_result(tmp_path, monkeypatch):
    tree = tree_of(tmp_path / "project", {"a": ""})
    job = Job(tree=tree, argv=("no-such-program",))
    assert open_sandbox(options_for("bwrap"), tree).run(job, Deadline(60)).process.exit_code == 127
    write(tmp_path / "bin", {"bwrap": ("#!/bin/sh\necho no namespaces >&2; exit 1\n", 0o755)})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    with pytest.raises(UnavailableError, match="no namespaces"):
        open_sandbox(options_for("bwrap"), tree).run(job, Deadline(60))
