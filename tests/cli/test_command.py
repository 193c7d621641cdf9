import json
import os
import pty
import select
import subprocess
import sys

import attrs
import pytest

import prc
from prc.cli import proving
from prc.cli.main import build_parser, main
from prc.model import options
from prc.records import store
from prc.records.state import state_folder
from tests.engine.support import project as with_tests
from tests.support import REPOSITORY, command, need, run_prc, valid, write

HYGIENE = ("--profile", "prc/hygiene")


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "h", {"a.py": "x = 1", "b.py": ("y = 2\n", 0o666)})


def test_remediate_as_the_specification_writes_it(project, tmp_path):
    config = write(project, {"production-readiness.yaml": "project: {id: h}\n"}) / "production-readiness.yaml"
    done = run_prc(
        *("remediate", "--catalog-root", REPOSITORY, "--target", project, "--config", config),
        *("--assertion", "PRC-A-CORE-014", "--candidate-dir", tmp_path / "c", "--max-files", 20),
        *("--max-changed-lines", 20, "--format", "json"),
    )
    record = valid(json.loads(done.stdout), "remediation-candidate")
    assert (done.returncode, done.stderr, record["accepted"]) == (0, "", True)
    printed = write(tmp_path, {"printed.json": done.stdout}) / "printed.json"
    assert prc.load(printed).candidate.candidate_id == record["candidate_id"]


def test_json_output_is_the_saved_record_and_nothing_else(project):
    done = run_prc(
        "fix", "h", "-format=json", "-profile", "prc/hygiene", "--dry-run=false", cwd=project.parent
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == (store.locate(state_folder(), None, project) / "record.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["fix", *HYGIENE], 0),
        (["fix"], 1),
        (["fix", "--exit-policy", "no-go"], 1),
        (["fix", "--exit-policy", "never"], 0),
        (["fix", "--max-attempts", "1", "--exit-policy", "never"], 5),
        (["fix", "--dry-run"], 0),
        (["scan"], 1),
        (["scan", *HYGIENE], 0),
        (["remediate", "--assertion", "core-001"], 5),
    ],
)
def test_exit_codes(project, arguments, code):
    assert main([*arguments, str(project)]) == code


def test_a_profile_that_is_only_incomplete_exits_with_two(tmp_path):
    root = str(write(tmp_path / "p", {"notes.txt": ""}))
    assert [main(["fix", root]), main(["scan", root]), main(["scan", root, "--exit-policy=no-go"])] == [
        2,
        2,
        0,
    ]


def test_with_a_scanner_the_exit_code_is_about_the_selected_findings(tmp_path):
    need("ruff")
    root = write(tmp_path / "p", {"a.py": "x = 1 \ny = z\n"})
    ruff = [str(root), "--scanner", "ruff", "--rules"]
    assert [main(["fix", *ruff, "W291"]), main(["fix", *ruff, "W291,F821"])] == [0, 1]
    assert [main(["scan", *ruff, "W291"]), main(["scan", *ruff, "W291", "--severity", "high"])] == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fix", "--max-file", "3"], "did you mean --max-files"),
        (["fix", "--max-files", "0"], "--max-files must be a whole number from 1"),
        (["fix", "--max-files", "many"], "prc fix --help"),
        (["fix", "nowhere"], "nowhere is not a folder"),
        (["fix", ".", "--target", "."], "give the project once"),
        (["fix", "--verifier-pids", "9"], "--verifier-pids does nothing without"),
        (["fix", "--agent-timeout-seconds", "9"], "does nothing without --provider"),
        (["fix", "--scanner", "ruf"], "did you mean ruff"),
        (["fix", "--config", "none.yaml"], "cannot read the config file"),
        (["fix", "--scanner", "ruff", "--interactive"], "needs a terminal"),
        (["remediate", "--assertion", "PRC-A-CORE-14"], "did you mean PRC-A-CORE-014"),
        (["fixx"], "invalid choice"),
    ],
)
def test_bad_usage_exits_with_three_and_says_what_to_do(project, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(project)
    assert main(arguments) == 3
    out, err = capsys.readouterr()
    assert out == "" and err.startswith("error [PRC-EXIT-3]: ") and message in err


def test_a_bug_exits_with_six_and_no_traceback(project, monkeypatch, capsys):
    monkeypatch.setattr("prc.sources.repairs.offenders", None)
    assert main(["fix", str(project)]) == 6
    assert "Traceback" not in capsys.readouterr().err


def test_escapes_in_a_file_name_stay_text(tmp_path):
    root = write(tmp_path / "p", {"\x1b]0;title\x07.py": "x"})
    for arguments in (["scan"], ["fix"], ["fix", "--dry-run"], ["remediate", "--candidate-dir", "\x1b/x"]):
        done = run_prc(*arguments, root)
        assert "\x1b" not in done.stdout + done.stderr and "\\x1b" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("scan", options.ScanOptions),
        ("fix", options.RunOptions),
        ("remediate", options.RemediateOptions),
        ("remediate-proposal", options.ProposalOptions),
    ],
)
def test_every_flag_is_a_keyword_of_the_library(name, kind):
    parser = build_parser()._subparsers._group_actions[0].choices[name]
    parser.add_options()
    keywords = {action.dest for action in parser._actions} - {"help", *proving._NOT_KEYWORDS}
    assert keywords <= set(attrs.fields_dict(kind))


def test_help_loads_no_library():
    code = (
        "import sys; from prc.cli.main import build_parser; build_parser().format_help(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"attrs", "yaml", "rich", "jsonschema", "cbor2"} & set(loaded)


def test_doctor_says_how_to_get_what_is_missing(tmp_path):
    done = run_prc(
        "doctor",
        "--format",
        "json",
        env={
            "PATH": str(tmp_path),
            "HOME": str(tmp_path),
            "DOCKER_HOST": f"unix://{tmp_path}/none",
            "CONTAINER_HOST": f"unix://{tmp_path}/none",
        },
    )
    report = valid(json.loads(done.stdout), "checkup")
    missing = {
        item["name"]: item["detail"]
        for items in list(report.values())[:3]
        for item in items
        if not item["usable"]
    }
    assert (
        "install" in missing["bubblewrap"]
        and "install" in missing["semgrep"]
        and "install" in missing["codex"].lower()
    )


def on_a_terminal(arguments, typed=b""):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen(command(*arguments), stdin=theirs, stdout=theirs, stderr=theirs, env=env) as child:
        os.write(ours, typed)
        seen = b""
        while (ready := select.select([ours], [], [], 0.1)[0]) or child.poll() is None:
            seen += os.read(ours, 65536) if ready else b""
    os.close(ours), os.close(theirs)
    return child.returncode, seen.decode()


def test_interactive_choices_and_the_suppression_to_paste(tmp_path):
    need("ruff")
    root = write(tmp_path / "p", {"a.py": "a = 1 \nb = 2 \nc = 3 \nd = 4 \n"})
    arguments = ["fix", root, "--scanner", "ruff", "--rules", "W291", "--interactive"]
    code, seen = on_a_terminal(arguments, b"what\nf\nskip\nu\n\nit is art\nq\n")
    run = prc.load(target=root)
    assert (code, [outcome.status for outcome in run.outcomes]) == (
        1,
        ["verified", "skipped", "suppressed", "skipped"],
    )
    assert "[4/4] W291 at a.py:4" in seen and "suppressions:" in seen and "it is art" in seen


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    need("ruff")
    tests = "import time, a\ndef test():\n    assert a and not time.sleep(1.5)\n"
    root = with_tests(tmp_path, {"a.py": "import os\n", "test_a.py": tests})
    code, seen = on_a_terminal(["fix", root, "--scanner", "ruff", "--rules", "F401"])
    assert (code, "Attempt 1: " in seen) == (0, True)
