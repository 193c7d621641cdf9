"""A task, and providers that need no model."""

import sys

from prc.model.agent import ProviderOptions, Reply, Task
from prc.providers.choose import open_provider
from prc.providers.tasks import seal
from tests.support import tree_of, write

SOURCE = "def double(number):\n    return number * 2\n"
TEST = "from app import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
TOKEN = "ghp_" + "a1B2" * 9


def draft(**fields):
    usual = {"goal": "Add a test.", "relevant_paths": ("app.py",), "allowed_paths": ("app.py", "test_app.py")}
    return Task(finding_id="a" * 64, finding_fingerprint="b" * 64, **usual | fields)


def task_in(tmp_path, source=SOURCE, **fields):
    return seal(draft(**fields), tree_of(tmp_path / "project", {"app.py": source}), ())


def command_options(tmp_path, code):
    """Options for a `command` provider that runs this Python code."""
    script = f"#!{sys.executable}\nimport json, os, sys, time\n{code}\n"
    return ProviderOptions(
        provider="command",
        provider_executable=write(tmp_path / "bin", {"model": (script, 0o755)}) / "model",
        allow_remote_source_processing=True,
    )


def command(tmp_path, code):
    return open_provider(command_options(tmp_path, code))


class Scripted:
    """A library user's provider."""

    name = "scripted"

    def __init__(self, script):
        self.script, self.requests = script, []

    def answer(self, request, deadline):
        self.requests.append(request)
        return Reply(self.script(request))
