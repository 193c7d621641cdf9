"""Every option has an effect, or is refused."""

import json

import pytest

import prc
from prc.cli.main import main
from prc.errors import InputError
from prc.model.change import Splice, Suggestion
from prc.model.contract import Check
from prc.model.verdict import passed
from tests.engine.support import Rewriter, result
from tests.providers.samples import TEST, command_options
from tests.providers.standin import answer_to
from tests.support import commit, git, write

PATCH = {"patch": b"", "assertion": "CORE-001"}
FOR_FINDING = {"patch": b"", "scanners": "ruff", "finding_ids": "abcd"}
ANSWER = {"task": "task.json", "output": "output.json"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(root := write(tmp_path / "p", {"a.py": "x = 1", "b.py": "y = 2"}))
    return root


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--format=json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("verb", "options", "flag"),
    [
        (prc.scan, {"verifier_pids": 9}, "--verifier-pids"),
        (prc.scan, {"verifier_mounts": ["built"]}, "--verifier-mount"),
        (prc.fix, {"choose": print}, "--interactive"),
        (prc.fix, {"fixers": [object()]}, "--fixers"),
        (prc.remediate, {"test_command": "pytest"}, "--test-command"),
        (prc.remediate, {"max_attempts": 2}, "--max-attempts"),
        (prc.remediate_proposal, PATCH | {"unsafe_fixes": True}, "--unsafe-fixes"),
        (prc.remediate_proposal, PATCH | {"allow_new": "E501"}, "--allow-new"),
        (prc.remediate_proposal, PATCH | {"finding_ids": "abcd"}, "--finding"),
        (prc.remediate_proposal, PATCH | {"provider": "claude"}, "--provider"),
        (prc.remediate_proposal, FOR_FINDING | {"severity": "high"}, "--severity"),
        (prc.remediate_proposal, FOR_FINDING | {"provider_model": "m"}, "--provider-model"),
        (prc.remediate_proposal, ANSWER | {"assertion": "CORE-001"}, "--assertion"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(project, verb, options, flag):
    with pytest.raises(InputError, match=f"^{flag} does nothing"):
        verb(project, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fix", "--scanner", "ruff", "--dry-run", "--interactive"], "does nothing with --dry-run"),
        (["fix", "--scanner", "ruff", "--test-command", ""], "--test-command is empty"),
        (["runs", "--all", "--target", "."], "only one of them"),
        (["clean", "abcd", "--keep", "1"], "name no run"),
        (["clean", "abcd", "--all"], "name no run"),
        (["apply", "--remote", "fork"], "--remote does nothing"),
        (["provider", "validate-output", "--task=t", "--file=f", "--provider=gpt"], "must be one of"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(project, capsys, arguments, message):
    assert main(arguments) == 3
    assert message in capsys.readouterr().err


def test_an_empty_list_is_no_option(project):
    assert prc.fix(project, fixers=[], gates=[Check("mine", lambda case: passed("ok"))]).accepted


def test_a_mistyped_keyword_is_told_its_spelling(project):
    with pytest.raises(InputError, match=r"did you mean max_files$"):
        prc.remediate(project, max_file=3)


def test_progress_is_told_each_step(project):
    prc.remediate(project, progress=(steps := []).append)
    assert steps[0] == "Reading the project" and "Attempt 1: copying" in steps


def test_a_users_fixer_fixes_what_the_scanner_does_not(tmp_path):
    class Fixer:
        def suggest(self, finding, tree):
            return Suggestion((Splice(0, 3, b"new"),), "safe", "mine")

    root, scanner = write(tmp_path / "p", {"README.md": "old\n"}), Rewriter(stale=("old", None))
    assert not prc.fix(root, scanners=[scanner]).accepted
    assert result(prc.fix(root, scanners=[scanner], fixers=[Fixer()]), "README.md") == "new\n"


@pytest.mark.parametrize("command", [["scan"], ["fix"], ["fix", "--dry-run"], ["remediate"]], ids=" ".join)
def test_colour_can_be_forced(project, capsys, command):
    for choice in ("always", "auto"):
        main([*command, "--color", choice])
        assert ("\x1b[" in capsys.readouterr().out) == (choice == "always")


def test_the_flags_of_delivery_reach_the_library(project, tmp_path, capsys):
    git(tmp_path, "clone", "--quiet", "--bare", str(commit(project)), "fork.git")
    git(project, "remote", "add", "fork", str(tmp_path / "fork.git"))
    keys, other = prc.keygen(), prc.keygen(tmp_path / "other.key")
    prc.remediate(project)
    printed(capsys, "remediate", "--sign-key", keys.private_key)
    assert printed(capsys, "verify", "--public-key", keys.public_key)["receipt"] == "valid"
    assert main(["apply", "--yes", "--public-key", other.public_key]) == 8

    done = printed(capsys, "apply", "--yes", "--branch=tidy", "--merge", "--push", "--remote=fork")
    assert (done["action"], done["pushed_to"]) == ("merge", "fork")
    assert git(tmp_path / "fork.git", "show", "tidy:a.py") == "x = 1\n"
    undone = printed(capsys, "restore", "--yes", "--revert", "--keep", "b.py")
    assert (undone["kept"], git(project, "show", "HEAD:a.py")) == (["b.py"], "x = 1")

    assert len(printed(capsys, "clean", "--keep=1")["removed"]) == 1
    assert "needs its backups" in printed(capsys, "clean")["left"][0]
    assert len(printed(capsys, "clean", "--all", "--backups")["removed"]) == 1


@pytest.fixture
def draft(project, tmp_path):
    fields = {"finding_id": "a" * 64, "finding_fingerprint": "b" * 64, "goal": "Add a test."}
    fields |= {"relevant_paths": ["a.py"], "allowed_paths": ["test_a.py"], "max_cost_usd": 1}
    return write(tmp_path, {"draft.json": json.dumps(fields)}) / "draft.json"


@pytest.fixture
def model(tmp_path):
    answer = answer_to("", new_files={"test_a.py": TEST})
    code = (
        "print(os.environ['PRC_MODEL'], open(os.environ['PRC_SCHEMA_FILE']).read(), file=sys.stderr)\n"
        f"print(json.dumps(dict({answer}, task_id=json.load(sys.stdin)['task_id'])))"
    )
    return command_options(tmp_path, code).provider_executable


def test_the_provider_steps_are_functions_too(draft, model, tmp_path):
    task = prc.seal_task(draft)
    options = {"provider": "command", "provider_executable": model, "allow_remote_source_processing": True}
    call = prc.run_task(task, tmp_path / "call", **options)
    assert prc.validate_output(task, call.output_path).changed_files == ("test_a.py",)


def test_the_flags_of_the_provider_steps_reach_the_library(draft, model, tmp_path, capsys, monkeypatch):
    assert main(["provider", "seal-task", f"--file={draft}", "--provider=codex"]) == 3
    assert "cannot enforce" in capsys.readouterr().err
    config = write(tmp_path, {"c.yaml": "remediation: {protected_paths: [test_a.py]}\n"}) / "c.yaml"
    assert main(["provider", "seal-task", f"--file={draft}", f"--config={config}"]) == 5

    assert main(["provider", "seal-task", f"--file={draft}"]) == 0
    write(tmp_path, {"task.json": capsys.readouterr().out, "own.json": '{"type": "object", "title": "own"}'})
    monkeypatch.chdir(tmp_path)
    flags = ["--provider=command", f"--executable={model}", "--allow-remote-source-processing"]
    flags += ["--task=task.json", "--workspace=p", "--output-dir=call"]
    assert main(["provider", "run", *flags, "--provider-model=small", "--output-schema=own.json"]) == 0
    assert (tmp_path / "call/stderr.log").read_text() == 'small {"type": "object", "title": "own"}\n'
