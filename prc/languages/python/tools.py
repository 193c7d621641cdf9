"""Python's checkers and formatters, with the arguments that the project gives them."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prc.languages.base.linters import Linter, find_linters
from prc.languages.base.tools import (
    CACHE_FOLDER,
    Arguments,
    CheckerOutput,
    Commands,
    Diagnostic,
    Tool,
    ToolCommand,
    exists,
    parsed,
    read_located,
    settings,
    text_in,
)
from prc.languages.python import PYTHON
from prc.languages.python.checked import checked
from prc.languages.python.nearby import nearby
from prc.model.sandbox import Completed
from prc.model.tree import Tree
from prc.paths import is_test, parents_of

_MYPY_VALUES = (
    r"-[pmnO]|--(?:package|module|config-file|config|python-version|python-executable|platform|cache-dir|exclude"
    r"|follow-imports|always-\w+|\w+-error-code|enable-incomplete-feature|[\w-]+-report|junit-\w+|output"
    r"|custom-[\w-]+|num-workers|untyped-calls-exclude)"
)
_MYPY_DROPPED = (
    r"-O|--(?:output|[\w-]+-report|junit-\w+|install-types|non-interactive|python-executable|cache-dir)"
)
_MYPY_OUTPUT = (
    *("--incremental", f"--cache-dir={CACHE_FOLDER}", "--no-pretty", "--no-color-output"),
    *("--show-error-codes", "--hide-error-context"),
)
_MYPY_HOOK = ("--ignore-missing-imports", "--scripts-are-modules")  # unless the project gives `args`
_MYPY_ERROR = re.compile(r"error: (.*?)(?:  \[([\w-]+)\])?")
_PYRIGHT_VALUES = r"-[ptv]|--(?:project|level|python\w+|typeshedpath|venv-?path|verifytypes|createstub)"
_NOT_SOURCE = ("setup.py", "noxfile.py", "docs", "examples")


class _Formatter(NamedTuple):
    name: str
    words: tuple[str, ...]
    take_values: str
    signs: dict[str, str]


_NO_STYLE = r"-[cqv]|--(?:check(?:-only)?|diff|df|color|quiet|verbose|exit-non-zero-on-\w+|force-exclude)"
_FORMATTERS = (  # in the order in which they run
    _Formatter(
        "isort",
        ("isort", "--quiet"),
        r"-[lwmpos]|--(?:profile|settings(?:-\w+)?|sp|line-\w+|multi-line|project|thirdparty|py|src(?:-path)?"
        r"|(?:extend-)?skip(?:-glob)?|add-import)|-a",
        {"pyproject.toml": r"^\[tool\.isort\]", ".isort.cfg": "", "setup.cfg": r"^\[(?:tool:)?isort\]"},
    ),
    _Formatter(
        "black",
        ("black", "--quiet", "--workers=1"),
        r"-[ltW]|--(?:line-length|target-version|config|\w*-?(?:ex|in)clude|required-version|workers|enable-[\w-]+)",
        {"pyproject.toml": r"^\[tool\.black\]"},
    ),
    _Formatter(
        "ruff-format",
        ("ruff", "format", "--no-cache"),
        r"--(?:line-length|target-version|config|(?:extend-)?exclude|cache-dir|output-format)",
        {
            "pyproject.toml": r"^\[tool\.ruff\.format\]|^\[tool\.ruff\]\n(?:[^\[\n].*\n|\n)*?format\.",
            **dict.fromkeys(("ruff.toml", ".ruff.toml"), r"^\[format\]|^format\."),
        },
    ),
)
_AT = r"(?P<path>.+?):(?P<line>\d{1,9}):"
_LINTERS = (
    Linter(
        "flake8",
        (),
        {".flake8": "", **dict.fromkeys(("setup.cfg", "tox.ini"), r"^\[flake8\]")},
        r"-j|--(?:(?:extend-)?(?:select|ignore|exclude)|max-[\w-]+|(?:append-)?config|format|jobs|output-file"
        r"|per-file-ignores|builtins|filename)",
        r"-[jqv]|--(?:format|jobs|output-file|quiet|verbose|statistics|count|show-source|color)",
        ("--format=default", "--jobs=1"),
        _AT + r"\d+: (?P<rule>\w+) (?P<message>.*)",
        by_file=True,
        needs=nearby,
    ),
    Linter(
        "ruff",
        ("check",),
        {
            "pyproject.toml": r"^\[tool\.ruff\.lint",
            **dict.fromkeys(("ruff.toml", ".ruff.toml"), r"^\[?lint\b"),
        },
        r"-o|--(?:(?:extend-)?(?:select|ignore|exclude)|config|line-length|target-version|output-f\w+|cache-dir)",
        r"-[oqsw]|--(?:output-f\w+|[\w-]*fix[\w-]*|diff|watch|statistics|quiet|silent|no-cache|force-exclude)",
        ("--no-fix", "--no-cache", "--force-exclude", "--output-format=concise"),
        _AT + r"\d+: (?P<rule>[\w-]+):? (?:\[\*\] )?(?P<message>.*)",
        by_file=True,
        needs=nearby,
    ),
    Linter(
        "pylint",
        (),
        {},
        r"-[defj]|--(?:rcfile|disable|enable|output(?:-format)?|jobs|load-plugins|ignore[\w-]*|msg-template"
        r"|fail-\w+|max-[\w-]+|recursive|score|reports)",
        r"-[fj]|--(?:output(?:-format)?|jobs|msg-template)",
        ("--output-format=text", "--msg-template={path}:{line}: {symbol} {msg}"),
        _AT + r" (?P<rule>[\w-]+) (?P<message>.*)",
        by_file=True,
        statuses=range(0, 32, 2),
    ),
    Linter(
        "ty",
        ("check",),
        {"ty.toml": "", "pyproject.toml": r"^\[tool\.ty[].]"},
        r"-c|--(?:project|python(?:-\w+)?|typeshed|extra-search-path|config(?:-file)?|output-format|error|warn"
        r"|ignore|exclude|color|baseline)",
        r"-[qW]|--(?:output-format|python|watch|quiet|color|fix|add-ignore|update-baseline)",
        ("--output-format=concise",),
        _AT + r"\d+: (?:error|(?P<warning>warning))\[(?P<rule>[\w-]+)\] (?P<message>.*)",
        "--python",
    ),
    Linter(
        "pyrefly",
        ("check",),
        {"pyrefly.toml": "", "pyproject.toml": r"^\[tool\.pyrefly[].]"},
        r"-[cjop]|--(?:config|threads|output(?:-format)?|[\w-]+-(?:path|excludes)|python-\w+|color|baseline|preset"
        r"|min-severity|error|warn|ignore)",
        r"-o|--(?:output(?:-format)?|color|watch|python-interpreter-path|(?:suppress|remove|update)-[\w-]+)",
        ("--output-format=min-text",),
        rf" *(?:ERROR|(?P<warning>WARN)) {_AT}[\d:-]+: (?P<message>.*) \[(?P<rule>[\w-]+)\]",
        "--python-interpreter-path",
    ),
)
NAMES = ("mypy", "pyright", *(linter.name for linter in _LINTERS), *(one.name for one in _FORMATTERS))


def find(tree: Tree, commands: Commands) -> Iterator[Tool]:
    """The tools that the project's commands or settings show."""
    yield from find_linters(tree, commands, _LINTERS, "pip", PYTHON.owns)
    yield from _mypy(tree, _at_the_top(commands("mypy")))
    yield from _pyright(tree, commands)
    for name, (program, *words), take_values, signs in _FORMATTERS:
        uses = _at_the_top(commands(program))
        if program == "ruff":
            uses = [use for use in uses if use.arguments and use.arguments[0] == "format"]
        if use := next(iter([*uses, *settings(tree, signs)]), None):
            options = parsed(use.arguments or (), take_values).without(f"{_NO_STYLE}|--no-cache")
            yield Tool(
                name=name,
                role="formatter",
                program=program,
                arguments=(*words, *options),
                installed_by="pip",
                command=use,
                covers=PYTHON.owns,
                needs=nearby,
                wraps=name != "isort",
            )


def _at_the_top(uses: Sequence[ToolCommand]) -> list[ToolCommand]:
    return [use for use in uses if not use.folder]


def _mypy(tree: Tree, uses: Sequence[ToolCommand]) -> Iterator[Tool]:
    """One run for each set of targets that no other holds. With none, those of the settings, or the packages."""
    sections = {
        "mypy.ini": "",
        ".mypy.ini": "",
        "pyproject.toml": r"^\[tool\.mypy\]",
        "setup.cfg": r"^\[mypy\]",
    }
    listed = r"^\[(?:tool\.)?mypy\].*\n(?:[^\[\n].*\n|\n)*?(?:files|packages|modules) *[=:]"
    has_targets = any(settings(tree, dict.fromkeys(sections, listed)))
    runs: dict[frozenset[str], tuple[ToolCommand, Arguments]] = {}
    for use in uses:
        is_default_hook = use.hook_dependencies is not None and use.arguments is None
        arguments = parsed(_MYPY_HOOK if is_default_hook else use.arguments or (), _MYPY_VALUES)
        targets = frozenset(
            map(posixpath.normpath, [*arguments.operands, *arguments.values("-[pm]|--package|--module")])
        )
        needs = [*arguments.operands, *arguments.values("--config(?:-file)?")]
        if use.files:
            if given := frozenset(filter(use.files, filter(PYTHON.owns, tree.inventory.files()))):
                runs.setdefault(given, (use, arguments))
        elif (
            use.arguments is not None and (targets or has_targets) and all(exists(tree, "", w) for w in needs)
        ):
            runs.setdefault(targets or frozenset([""]), (use, arguments))
    if not runs and (sign := next(iter([*settings(tree, sections), *uses]), None)):
        operands = [] if has_targets else _packages(tree)
        runs = {frozenset(): (sign, Arguments([], operands))} if has_targets or operands else {}
    for targets, (use, arguments) in runs.items():
        if not any(targets < others for others in runs):
            yield Tool(
                name="mypy",
                role="checker",
                program="mypy",
                arguments=(*arguments.without(_MYPY_DROPPED), *_MYPY_OUTPUT, *arguments.operands),
                installed_by="pip",
                command=use,
                covers=PYTHON.owns if use.files else _read_by_mypy(tree, arguments),
                files=use.files,
                read=_read_mypy,
                python_option="--python-executable",
            )


def _read_by_mypy(tree: Tree, arguments: Arguments) -> Callable[[str], bool]:
    modules = arguments.values("-[pm]|--package|--module")
    if modules or arguments.operands:
        return checked(tree, arguments.operands, modules)
    own = _table(tree, "mypy")
    elsewhere = arguments.values("--config(?:-file)?") or any(
        map(tree.inventory.has_file, ("mypy.ini", ".mypy.ini"))
    )
    return checked(tree, None if elsewhere else own.get("files"))


def _read_by_pyright(tree: Tree, program: str, arguments: Arguments) -> Callable[[str], bool]:
    elsewhere = arguments.values("-p|--project") or tree.inventory.has_file("pyrightconfig.json")
    return checked(tree, arguments.operands or (None if elsewhere else _table(tree, program).get("include")))


def _table(tree: Tree, name: str) -> dict[str, object]:
    try:
        return dict(tomllib.loads(text_in(tree, "pyproject.toml"))["tool"][name])
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _packages(tree: Tree) -> list[str]:
    """The outermost packages and modules that are not tests."""
    paths = [path for path in tree.inventory.files() if path.endswith(".py") and not is_test(path)]
    if any(path.startswith("src/") for path in paths):
        return ["src"]
    tops = {(parents_of(path) or [path])[0] for path in paths}
    wanted = (top for top in tops if top.endswith(".py") or tree.inventory.has_file(f"{top}/__init__.py"))
    return [f"./{top}" for top in sorted(set(wanted).difference(_NOT_SOURCE))]


def _read_mypy(done: Completed) -> CheckerOutput:
    """Exit status 2 is an error that ends the checking, such as one of syntax."""
    lines = ((line, _MYPY_ERROR.fullmatch(line.message)) for line in read_located(done).diagnostics)
    errors = [line._replace(rule=error[2] or "", message=error[1]) for line, error in lines if error]
    return CheckerOutput(errors, done.exit_code in (0, 1))


def _pyright(tree: Tree, commands: Commands) -> Iterator[Tool]:
    for program in ("basedpyright", "pyright"):
        signs = {
            "pyproject.toml": rf"^\[tool\.{program}\]",
            **({"pyrightconfig.json": ""} if program == "pyright" else {}),
        }
        for use in (*_at_the_top(commands(program)), *settings(tree, signs)):
            arguments = parsed(use.arguments or (), _PYRIGHT_VALUES)
            needs = [*arguments.operands, *arguments.values("-p|--project")]
            if not arguments.values("--verifytypes|--createstub|--version") and all(
                exists(tree, "", w) for w in needs
            ):
                options = arguments.without(
                    "-w|--watch|--outputjson|--stats|--verbose|--dependencies|--pythonpath"
                )
                yield Tool(
                    name="pyright",
                    role="checker",
                    program=program,
                    arguments=(*options, "--outputjson", *arguments.operands),
                    installed_by="pip",
                    command=use,
                    covers=PYTHON.owns if use.files else _read_by_pyright(tree, program, arguments),
                    files=use.files,
                    read=_read_pyright,
                    env={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},  # else it looks for a newer version
                    python_option="--pythonpath",
                )
                return


def _read_pyright(done: Completed) -> CheckerOutput:
    """Warnings count only where they alone make it fail."""
    try:
        report = json.loads(done.stdout[done.stdout.index(b"{") :])
        severity = "error" if report["summary"]["errorCount"] or done.ok else "warning"
        errors = [
            Diagnostic(
                str(item["file"]),
                int(item["range"]["start"]["line"]) + 1 if "range" in item else 1,
                str(item.get("rule", "")),
                str(item["message"]).partition("\n")[0],
            )
            for item in report["generalDiagnostics"]
            if item["severity"] == severity
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        return CheckerOutput([], False)
    return CheckerOutput(errors, done.exit_code in (0, 1))
