"""Real clusters, Git remotes and ruff. `gh` is a stand-in."""

import glob
import json
import os
import pickle
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from attrs import evolve

import prc
from prc.distributed import worker
from prc.distributed.cloning import bundle_of, clone, go_back_to
from prc.distributed.cluster import connected
from prc.distributed.jobs import job_of
from prc.distributed.listing import Member
from prc.distributed.results import ResultStore
from prc.errors import UnavailableError, VerificationError
from prc.model.deadline import Deadline
from prc.model.fleet import Fleet, FleetOptions, RepositoryResult
from prc.report.fleet import fleet_html, fleet_text
from tests.sandbox.support import eventually
from tests.support import command, commit, git, need, run_prc, valid, write

RUFF = {"scanners": "ruff", "rules": ["W291,E741"]}
SOURCE = "l = 1  # one \n"
GH = """import sys
log = open(LOG, 'a+'); log.seek(0); opened = 'create' in log.read(); print(sys.argv[2], file=log)
address = 'https://forge.example/pull/1'
print(address if sys.argv[2] != 'list' else '[{"url": "%s", "isCrossRepository": false}]' % address if opened else '[]')
"""


def repository(tmp_path, name, files=None):
    need("ruff")
    return commit(write(tmp_path / name, files or {"app.py": SOURCE}))


def listed(tmp_path, *lines):
    return write(tmp_path, {"list": "".join(f"{line}\n" for line in lines)}) / "list"


def test_each_gets_what_a_single_run_gives_and_a_second_fleet_takes_up_only_what_is_new(tmp_path):
    first, second = repository(tmp_path, "first"), repository(tmp_path, "<second>")
    file = listed(tmp_path, first, "missing", f"file://{second} --rules W291")
    done = run_prc("fleet", str(file), "--scanner=ruff", "--rules=W291,E741", "--workers=1", "--format=json")
    fleet = json.loads(done.stdout)
    valid(fleet, "fleet")
    states = [each["terminal_state"] for each in fleet["repositories"]]
    assert (done.returncode, states) == (
        2,
        ["machine_work_complete", "environment_failed", "machine_work_complete"],
    )
    assert fleet["rules"] == {"W291": {"fixed": 2, "left": 0}, "E741": {"fixed": 0, "left": 1}}
    stored = prc.load(fleet["repositories"][0]["run_id"])
    assert stored.fixes == prc.fix(first, **RUFF).fixes

    commit(write(second, {"more.py": SOURCE}))
    repository(tmp_path, "missing")
    assert "3 of 3 done, 1 failed" in done.stderr and "no such folder" in fleet["repositories"][1]["reason"]
    script = (
        f"import pickle, prc\nopen('out', 'ab').write(pickle.dumps(prc.fleet('list', workers=1, **{RUFF})))"
    )
    subprocess.run([sys.executable, write(tmp_path, {"unguarded.py": script}) / "unguarded.py"], cwd=tmp_path)
    again = pickle.loads((tmp_path / "out").read_bytes())
    assert [each.unchanged for each in again.repositories] == [True, False, False]
    assert again.rules["W291"].fixed == 4
    assert "&lt;second&gt;" in fleet_html(again) and "<second>" not in fleet_html(again)
    prc.apply(stored.run_id, first, only="W291")
    assert (first / "app.py").read_text() == "l = 1  # one\n"


def assignment(folder, **keywords):
    return worker.Assignment("fleet", f"file://{folder}", None, job_of(RUFF | keywords), False, None)


def test_the_set_up_command_installs_in_the_sandbox_and_cannot_edit_the_project_or_its_git(tmp_path):
    need("bwrap")
    script = (
        f"mkdir deps; echo 'X = 1' > deps/dep.py; echo changed > app.py; ln -s .git way; echo x > way/planted; touch {tmp_path}/out"
        " 2>/dev/null; true"
    )
    files = {
        "app.py": "def f():\n    return f'a'\n",
        "test_app.py": "from deps import dep\ndef test(): assert dep.X\n",
    }
    answer = worker.work(
        assignment(
            repository(tmp_path, "p", files),
            rules=["F541"],
            verifier_mounts=["deps"],
            setup_command=["sh", "-c", script],
        )
    )
    record = json.loads(answer.files["record.json"])
    assert [fix["status"] for fix in record["fixes"]] == ["verified"]
    assert record["testing"]["baselines"][0]["counts"]["passed"] == 1 and not (tmp_path / "out").exists()
    assert (
        worker.work(assignment(tmp_path / "p", setup_command="false")).result.terminal_state
        == "environment_failed"
    )


def test_a_folder_inside_a_repository_does_not_send_the_whole_of_it(tmp_path):
    root = repository(tmp_path, "p", {"service/app.py": SOURCE})
    with pytest.raises(UnavailableError, match="not the top folder"):
        bundle_of(root / "service", None, None, Deadline(60))


def test_a_shallow_clone_and_a_folder_without_git_reach_a_worker(tmp_path):
    deadline, root = Deadline(60), commit(repository(tmp_path, "p"))
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{root}", "shallow")
    plain = write(tmp_path / "plain", {"app.py": SOURCE, ".gitignore": ".env\n", ".env": "private"})
    for folder in (tmp_path / "shallow", plain):
        clone(
            bundle_of(folder, None, None, deadline), None, copy := tmp_path / f"{folder.name}-copy", deadline
        )
        assert (copy / "app.py").read_text() == SOURCE and not (copy / ".env").exists()
        assert bundle_of(folder, None, git(copy, "log", "--format=%H").strip(), deadline) is None
    assert not (plain / ".git").exists()


def test_a_pull_request_starts_from_the_proved_commit_and_only_if_the_remote_has_it(tmp_path):
    root = repository(tmp_path, "p")
    proved = git(root, "rev-parse", "HEAD")
    go_back_to(proved.strip(), commit(write(root, {"later.py": ""})), Deadline(60))
    assert git(root, "rev-parse", "main") == proved
    with pytest.raises(UnavailableError, match="lacks the proved commit"):
        go_back_to("0" * 40, root, Deadline(60))


def test_the_callers_files_travel_with_the_job_and_an_edit_makes_it_another(tmp_path):
    write(tmp_path, {"r.yaml": "one", "c.yaml": "config", "worker/.keep": ""})
    keywords = {"rules": [f"semgrep={tmp_path}/r.yaml", "semgrep=own.yaml"], "config": tmp_path / "c.yaml"}
    job = job_of(keywords)
    write(tmp_path, {"r.yaml": "two"})
    there = job.unpacked(tmp_path / "worker")
    assert there["rules"] == [f"semgrep={tmp_path}/worker/1-r.yaml", "semgrep=own.yaml"]
    assert [file.read_text() for file in (there["config"], tmp_path / "worker/1-r.yaml")] == ["config", "one"]
    assert job_of(keywords).digest != job.digest


def test_a_folder_that_hangs_holds_up_no_other_and_ctrl_c_reaches_only_the_caller(tmp_path):
    stuck = repository(tmp_path, "stuck")
    (stuck / ".git/config").unlink()
    os.mkfifo(stuck / ".git/config")
    argv = command("fleet", listed(tmp_path, stuck, repository(tmp_path, "fine")), "--workers=1")
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, start_new_session=True, preexec_fn=as_on_a_terminal, **streams) as caller:
        first = caller.stderr.readline()
        family = psutil.Process(caller.pid).children(recursive=True)
        os.killpg(caller.pid, signal.SIGINT)
        table, said = caller.communicate()
    assert first.startswith("1 of 2 done, 0 failed") and (caller.returncode, said) == (7, "")
    assert "2 repositories, 1 cancelled" in table
    assert eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))


def as_on_a_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_tests_that_do_not_run_are_told_with_their_cause_and_the_way_out():
    reason = "the tests do not run. They printed:\nNo module named 'pytest'\nmore"
    result = RepositoryResult(repository="shop", terminal_state="baseline_failed", reason=reason)
    text = fleet_text(Fleet(started_at="", completed_at="", dry_run=False, repositories=(result,), rules={}))
    assert "They printed: No module named 'pytest'\n" in text and "--setup-command" in text


def test_a_dry_run_counts_what_would_be_tried(tmp_path):
    result = worker.work(evolve(assignment(repository(tmp_path, "p")), dry_run=True)).result
    assert {rule: (c.fixed, c.left) for rule, c in result.rules.items()} == {"W291": (1, 0), "E741": (0, 1)}


def test_the_caller_signs_only_what_it_has_checked(tmp_path):
    keys, member, job = prc.keygen(), Member("p", {}), job_of(RUFF)
    results = ResultStore(FleetOptions(sign_key=keys.private_key), threading.Event())
    answer = worker.work(assignment(repository(tmp_path, "p")))
    assert prc.verify(results.checked(member, job, answer).folder, keys.public_key).receipt == "valid"
    forged = {name: b"evil\n" if name.startswith("files/") else data for name, data in answer.files.items()}
    for files in (forged, {**answer.files, "../outside": b""}):
        with pytest.raises(VerificationError):
            results.checked(member, job, evolve(answer, files=files))
    assert len(prc.runs(all_projects=True)) == 1


def test_a_local_cluster_listens_on_loopback_and_takes_no_client_without_its_keys():
    with connected(None, 1, 1) as cluster:
        client = cluster.client
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"}
        assert all(address.startswith("tls://") for address in [client.scheduler.address, *client.nthreads()])


@pytest.fixture
def cluster(tmp_path):
    """A scheduler, and two workers with folders of their own."""
    dask, file, started = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json", []
    local = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        f"--scheduler-file={file}",
    ]
    for name, arguments in {
        "s": ["scheduler", "--port=0"],
        **{n: ["worker", "--no-nanny", "--nthreads=1"] for n in "ab"},
    }.items():
        home = write(tmp_path / name, {})
        env = os.environ | {"TMPDIR": str(home), "PRC_STATE_DIR": str(home / "state")}
        started.append(
            subprocess.Popen([*dask, *arguments, *local], cwd=home, env=env, stderr=subprocess.DEVNULL)
        )
    assert eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    yield json.loads(file.read_text())["address"], started[1:]
    for process in started:
        process.kill()
        process.wait()


def test_a_worker_is_killed_midway_and_nothing_is_lost_or_delivered_twice(tmp_path, cluster, monkeypatch):
    need("bwrap")
    (address, workers), log = cluster, tmp_path / "gh.log"
    stand_in = f"#!{sys.executable}\nimport os\nLOG = {str(log)!r} + os.popen('git remote get-url origin').read().strip()[-5]\n{GH}"
    monkeypatch.setenv("PATH", f"{write(tmp_path / 'bin', {'gh': (stand_in, 0o755)})}:{os.environ['PATH']}")
    for name in "0123":
        git(tmp_path, "clone", "--quiet", "--bare", str(repository(tmp_path, name)), f"{name}.git")
    file = listed(tmp_path, *(f"file://{tmp_path}/{name}.git" for name in "0123"))

    def kill_a_busy_one():
        def busy():
            return [
                p
                for p, name in zip(workers, "ab", strict=True)
                if glob.glob(
                    "**/work/*/app.py", root_dir=tmp_path / name, recursive=True
                )  # as folders vanish
            ]

        while not (found := busy()):
            threading.Event().wait(0.02)
        found[0].send_signal(signal.SIGKILL)

    threading.Thread(target=kill_a_busy_one, daemon=True).start()
    options = RUFF | {
        "scheduler": address,
        "draft_pr": True,
        "pull_requests_per_minute": 6000,
        "setup_command": "sleep 1",
    }
    fleet = prc.fleet(file, **options)
    assert [process.poll() for process in workers].count(-signal.SIGKILL) == 1
    assert [(r.rules["W291"].fixed, r.pull_request) for r in fleet.repositories] == [
        (1, "https://forge.example/pull/1")
    ] * 4

    git(
        commit(write(tmp_path / "0", {"more.py": SOURCE})), "push", "--quiet", str(tmp_path / "0.git"), "HEAD"
    )
    prc.fleet(file, **options)
    calls = [(tmp_path / f"gh.log{name}").read_text().split() for name in "0123"]
    assert calls == [["list", "create", "list", "edit"], *[["list", "create"]] * 3]
    assert git(tmp_path / "0.git", "show", "prc/fixes:more.py") == "l = 1  # one\n"

    cancel = threading.Event()
    threading.Timer(2, cancel.set).start()
    with pytest.raises(prc.Cancelled) as raised:
        prc.fleet(file, **RUFF, scheduler=address, setup_command="sleep 613", cancel=cancel)
    assert {result.terminal_state for result in raised.value.run.repositories} == {"cancelled"}
    (alive,) = (psutil.Process(process.pid) for process in workers if process.poll() is None)
    assert eventually(lambda: not alive.children())
