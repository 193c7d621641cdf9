"""Reading from a project's files which tools it uses, and how."""

import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prc.languages.registry import LANGUAGES
from prc.tools.commands import ProjectCommands
from prc.tools.installed import on_host
from tests.support import tree_of, write

SOURCES = {"app/__init__.py": "", "tests/test_app.py": "", "setup.py": ""}
OURS = (
    "--incremental",
    "--cache-dir",
    "--no-pretty",
    "--no-color",
    "--show-error",
    "--hide-error",
    "--quiet",
)
HOOKS = "repos:\n- repo: https://example.com/hooks\n  rev: v1.2.3\n  hooks:\n"


def tools_of(root, files):
    tree = tree_of(root, {**SOURCES, **files})
    commands = ProjectCommands(tree)
    return [tool for language in LANGUAGES if language.tools for tool in language.tools.find(tree, commands)]


def lines(tools):
    return [" ".join([t.program, *(a for a in t.arguments if not a.startswith(OURS))]) for t in tools]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("scripts/check", 'export FILES="app tests"\n${PREFIX}mypy $FILES\n', ["mypy app tests"]),
        ("Makefile", "SRC := app\nt:\n\t@$(PYTHON) -m mypy --strict $(SRC) >log\n", ["mypy --strict app"]),
        ("Makefile", "t:\n\tmypy -p app\nr:\n\tmypy -p app --html-report out\n", ["mypy -p app"]),
        ("tox.ini", "[testenv]\ndeps =\n  black\ncommands =\n  lint: mypy {posargs:app}\n", ["mypy app"]),
        ("tox.toml", '[env.t]\ncommands = [["mypy", {replace="posargs", default=["app"]}]]', ["mypy app"]),
        (
            "noxfile.py",
            's.install("black")\ns.run("mypy", "app")\ns.run("mypy", "app", "tests")',
            ["mypy app tests"],
        ),
        ("pyproject.toml", '[tool.hatch.envs.t.scripts]\nt = ["mypy {args:tests}"]', ["mypy tests"]),
        ("pyproject.toml", '[tool.mypy]\nfiles = ["app"]\n[tool.ruff]\nline-length = 9', ["mypy"]),
        ("setup.cfg", "\ufeff[mypy]\r\nstrict = True\r\n", ["mypy ./app"]),
        ("Makefile", "t:\n\tmypy $(UNKNOWN)\n\tcd docs && mypy tests\n\tmypy gone\n", ["mypy ./app"]),
        ("Makefile", "t:\n\tpip install mypy\n\tuv run --with black pytest\n\techo mypy\n", []),
        ("Makefile", "t:\n\tpyright --verifytypes app\n", []),
        (
            ".github/workflows/ci.yml",
            "jobs:\n  a:\n    steps:\n    - name: mypy\n      run: uv run black -l 99 --check .\n",
            ["black --workers=1 -l 99"],
        ),
        (
            ".pre-commit-config.yaml",
            HOOKS + "  - id: ruff\n    args: [--fix]\n  - id: ruff-format\n",
            [
                "ruff check --no-fix --no-cache --force-exclude --output-format=concise",
                "ruff format --no-cache",
            ],
        ),
        (
            ".pre-commit-config.yaml",
            HOOKS + "  - id: mypy\n",
            ["mypy --ignore-missing-imports --scripts-are-modules"],
        ),
        (".pre-commit-config.yaml", "repos: [", []),
        ("package.json", '{"devDependencies": {"prettier": "^3.0.0"}}', []),
        ("package.json", '{"prettier": {"semi": false}}', ["prettier --write"]),
    ],
)
def test_a_tool_has_the_arguments_that_the_project_gives_it(tmp_path, path, text, expected):
    assert lines(tools_of(tmp_path, {path: text})) == expected


def test_the_members_of_a_workspace_bring_their_tools(tmp_path):
    files = {"package.json": '{"devDependencies": {"typescript": "5"}}', "eslint.config.mjs": ""}
    files |= {"a/package.json": '{"scripts": {"check": "eslint . && tsc"}}'}
    tools = tools_of(tmp_path, {**files, "tsconfig.json": "{}", "a/tsconfig.json": "{}"})
    covering = [
        [(tool.name, tool.command.folder) for tool in tools if tool.covers(p)] for p in ("a/x.ts", "x.ts")
    ]
    assert covering == [[("eslint", ""), ("tsc", "a")], [("eslint", ""), ("tsc", "")]]


def test_tsc_runs_once_for_each_config_and_builds_one_with_references(tmp_path):
    scripts = {"a": "tsc --noEmit && tsc -p tests", "b": "tsc --watch", "c": "tsc --target es5 dist/a.js"}
    files = {"package.json": json.dumps({"scripts": scripts}), "tsconfig.json": '{"references": []}'}
    tools = tools_of(tmp_path, {**files, "tests/tsconfig.json": "{}"})
    assert [tool.arguments[:2] for tool in tools] == [
        ("--build", "./tsconfig.json"),
        ("--project", "./tests/tsconfig.json"),
    ]


@pytest.mark.parametrize(
    ("settings", "source", "expected"),
    [
        ('[tool.mypy]\nfiles = ["app"]', "# import nothing from tests", False),
        ('[tool.pyright]\ninclude = ["./app"]', "", False),
        ('[tool.pyright]\ninclude = ["app"]', "if a: from tests import (\n    b,\n)", True),
        ('[tool.pyright]\ninclude = ["app"]', "import specs.helper", True),
        ('[tool.mypy]\nfiles = ["app", "t*"]', "", True),
        ('[tool.mypy]\nfiles = ["app", "tests/"]', "", True),
        ("[tool.pyright]", "", True),
    ],
)
def test_a_checker_judges_a_test_only_if_it_may_read_it(tmp_path, settings, source, expected):
    files = {"pyproject.toml": settings, "app/a.py": source, "specs/helper.py": "import test_app"}
    (tool,) = tools_of(tmp_path, files)
    assert (tool.covers("tests/test_app.py"), tool.covers("setup.py")) == (expected, True)


def test_a_hook_has_its_own_files_and_environment(tmp_path, monkeypatch):
    hook = "  - id: mypy\n    exclude: ^tests/\n    additional_dependencies: [attrs]\n"
    config = HOOKS.replace("hooks\n", "mirrors-mypy\n", 1) + hook
    (tool,) = tools_of(tmp_path / "project", {".pre-commit-config.yaml": config})
    assert list(filter(tool.files, SOURCES)) == ["app/__init__.py", "setup.py"]
    for name, dependencies in {"repoa": [], "repob": ["attrs"]}.items():
        state = json.dumps({"additional_dependencies": dependencies})
        files = {
            "bin/mypy": "",
            "lib/python3/site-packages/mypy-1.2.3.dist-info/x": "",
            ".install_state_v1": state,
        }
        write(tmp_path / "cache" / name / "py_env-python3", files)
    monkeypatch.setenv("PRE_COMMIT_HOME", os.fspath(tmp_path / "cache"))
    assert on_host(tool, tmp_path / "project", None).words == (
        str(tmp_path / "cache/repob/py_env-python3/bin/mypy"),
    )


WORDS = [
    "mypy",
    "tsc",
    "black",
    "-p",
    "-m",
    "uv",
    "$X",
    "X=",
    "'",
    '"',
    "&&",
    "\n",
    "\\",
    "(",
    "{",
    "[",
    ":",
    "app",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_no_text_makes_reading_fail_or_names_a_program_to_run(tmp_path, text):
    files = dict.fromkeys(["Makefile", "tox.ini", "pyproject.toml", ".pre-commit-config.yaml"], text)
    files |= {"noxfile.py": f"s.run({text})", "package.json": json.dumps({"scripts": {"a": text}})}
    assert {tool.program for tool in tools_of(tmp_path, files)} <= {"mypy", "black"}
