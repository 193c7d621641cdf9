"""The manual says what the product does."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import prc
from prc.cli.main import build_parser
from prc.engine.gatesets import GateSets
from prc.engine.project import Project
from prc.model.options import RunOptions
from prc.policy import rules
from prc.policy.config import load_config
from prc.sources.base import Terms
from scripts import cli_page
from tests.engine.test_security import Model
from tests.support import FIXTURES, REPOSITORY, commit, need, run_prc, write

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), re.S)


@pytest.fixture
def demo(tmp_path, monkeypatch):
    need("bwrap"), need("ruff")
    monkeypatch.chdir(shutil.copytree(FIXTURES / "demo", tmp_path / "demo"))


def not_printed(example):
    typed, *shown = example.splitlines()
    printed = iter(run_prc(*shlex.split(typed)[2:]).stdout.splitlines())
    return [line for line in shown if line.strip() != "..." and line not in printed]


def test_the_readme_shows_the_real_output_of_fix(demo):
    assert not_printed(blocks("README.md", "console")[0]) == []


def test_the_readme_shows_the_real_output_of_check(demo):
    words = commit(Path.cwd()) / "greeter/words.py"
    words.write_text(words.read_text().replace('"Hello, {}!".format(name)', '"Hello, " + name + "!"'))
    assert not_printed(blocks("README.md", "console")[1]) == []


@pytest.mark.parametrize("example", blocks("docs/library.md", "python"), ids=lambda code: str(len(code)))
def test_the_library_examples_run(demo, example):
    exec(example, names := {})
    assert names["run"].accepted


def test_the_library_page_names_every_public_name():
    page = (REPOSITORY / "docs/library.md").read_text()
    assert [
        name for name in prc.__all__ if not (getattr(prc, name) and re.search(rf"[`.]{name}\b", page))
    ] == []


def test_the_config_example_loads(tmp_path):
    (example,) = blocks("docs/configuration.md", "yaml")
    assert len(load_config(write(tmp_path, {"c.yaml": example}) / "c.yaml").suppressions) == 2


def test_the_command_line_page_follows_the_parser():
    assert cli_page.PAGE.read_text() == cli_page.page(), "run `python -m scripts.cli_page`"


def test_the_command_line_page_explains_every_flag():
    explained = set(re.findall(r"(?m)^- `(--[a-z-]+)", cli_page.page()))
    actions = [action for command, _ in cli_page.commands(build_parser()) for action in command._actions]
    flags = {cli_page.spelled(action)[0] for action in actions if action.option_strings}
    assert flags - explained == {"--help"}


def test_the_defaults_in_the_help_are_the_librarys():
    plain = RunOptions()
    for action in {c.prog: c for c, _ in cli_page.commands(build_parser())}["prc fix"]._actions:
        if stated := re.search(r"default: (\d+)", action.help or ""):
            assert int(stated[1]) == (getattr(plain, action.dest) or getattr(rules.LOOP, action.dest)), (
                action.dest
            )


def test_the_specification_lists_the_gates_in_their_order():
    report = FIXTURES / "findings/securecoder.jsonl"
    options = RunOptions(provider=Model(None), allow_remote_source_processing=True, findings=report)
    with (
        Project(report.parent / "project", options, rules.LOOP) as project,
        GateSets(project, options, None) as sets,
    ):
        project.read()
        names = [
            gate.name for gate in sets.of(Terms(gate_set="untrusted_fixes", fixer_id="", allowed={})).all
        ]
    table = (REPOSITORY / "SPEC.md").read_text().partition("| Gate |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `(\w+)`", table, re.M) == names


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_those_flags(page):
    text = page.read_text()
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{link}#{anchor}"
    parsers = {command.prog: command for command, _ in cli_page.commands(build_parser())}
    for name, rest in re.findall(rf"({'|'.join(sorted(parsers, reverse=True))})\b([^`'\"#|\n]*)", text):
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) <= set(parsers[name]._option_string_actions), (
            name + rest
        )
