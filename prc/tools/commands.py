"""The commands in a project's hooks, task runners and workflows. They are read, and none is run as it stands."""

import configparser
import contextlib
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from prc.detect.checks.assessed_tree import UnreadableError
from prc.detect.checks.yamltree import documents
from prc.languages.base.tools import ToolCommand, text_in
from prc.model.tree import Tree
from prc.paths import name_of
from prc.tree.node_build import manifests

_Found = Iterator[tuple[list[str], ToolCommand]]  # all of a command's words, and the rest of what is known
_HOOKS = ".pre-commit-config.yaml"
_UNKNOWN = "$?"  # stands for words that are known only when the command runs
_SCRIPTS = re.compile(r"(?:GNU)?[Mm]akefile|\.?[Jj]ustfile|(?:scripts?|\.?ci)/[\w-]+(?:\.sh)?")
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml")
_TASK_KEYS = ("commands", "scripts", "tasks", "run", "script")
_RUNNERS = re.compile(
    r"uvx?|poetry|pdm|hatch|pipenv|pipx|npx|pnpm|yarn|bunx?|npm|env|exec|time|cross-env|if|!"
)
_NOT_RUNNING = {"install", "add", "pip", "sync", "i", "remove"}
_BEFORE_A_NAME = ("--with", "--group", "--only-group", "--extra", "--from", "-e", "-p")
_ASSIGNMENT = re.compile(r"^(?:export )?(\w+)[ \t]*[:?]?=[ \t]*(\"[^\"\n]*\"|'[^'\n]*'|[^\"'\n]*)$", re.M)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$\((\w+)\)|\$(\w+)|(?<!\$)\{\{ *(\w+) *\}\}")
_GIVEN = re.compile(r'"?\$[@*]"?|\{(?:pos)?args(?::([^{}]*))?\}')  # by whoever starts the task
_MAX_BYTES = 2**20
_ERRORS = (UnreadableError, configparser.Error, ValueError, LookupError, TypeError, AttributeError, re.error)


class ProjectCommands:
    """Gives the uses of a program, those of scripts and workflows before those of hooks."""

    def __init__(self, tree: Tree) -> None:
        self._found: list[tuple[list[str], ToolCommand]] = []
        for path in sorted(tree.inventory.files(), key=lambda path: (path == _HOOKS, path[0] == ".", path)):
            if (read := _reader(path)) and tree.inventory.entries[path].size <= _MAX_BYTES:
                with contextlib.suppress(*_ERRORS, RecursionError):  # its own tool cannot read it either
                    self._found += read(text_in(tree, path), path)
        for folder, text in manifests(tree):
            with contextlib.suppress(*_ERRORS, RecursionError):
                source = f"{folder}/package.json".lstrip("/")
                scripts = _tasks(json.loads(text)["scripts"], source, True)
                self._found[:0] = [(words, use._replace(folder=folder)) for words, use in scripts]

    def __call__(self, program: str) -> list[ToolCommand]:
        uses = []
        for words, use in self._found:
            if (at := _position(program, words)) is not None:
                arguments = tuple(words[at + 1 :])
                is_known = use.arguments is not None and not any(
                    re.search("[$`{]", word) for word in arguments
                )
                # A subcommand is still of use.
                uses.append(use._replace(arguments=arguments if is_known else _subcommand(arguments)))
        return uses


def _subcommand(arguments: tuple[str, ...]) -> tuple[str, ...] | None:
    return arguments[:1] if arguments[:1] in (("format",), ("vet",)) else None


def _position(program: str, words: list[str]) -> int | None:
    """Where the words start the program: first, after `-m`, or after a runner such as `uv run`."""
    names = [re.sub(r"^[@-](?=\w\w)|^\$[{(]\w+[})]|(?<=\w)(?:@|==).*", "", name_of(word)) for word in words]
    first = next((at for at, word in enumerate(words) if not re.match(r"\w+=", word)), 0)
    for at in range(first, len(words)):
        if words[at] in _NOT_RUNNING:
            break
        by_runner = _RUNNERS.fullmatch(names[first]) and words[at - 1] not in _BEFORE_A_NAME
        if names[at] == program and (at == first or words[at - 1] == "-m" or by_runner):
            return at
    return None


def _reader(path: str) -> Callable[[str, str], _Found] | None:
    if _SCRIPTS.fullmatch(path):
        return _shell
    if _WORKFLOW.fullmatch(path):
        return lambda text, source: _tasks(documents(text.encode()), source)
    if path in ("pyproject.toml", "tox.toml", "hatch.toml"):
        return lambda text, source: _tasks(tomllib.loads(text), source)
    return {_HOOKS: _hooks, "tox.ini": _tox, "noxfile.py": _nox}.get(path)


def _shell(text: str, source: str) -> _Found:
    """Each simple command, with the variables that the same text sets. After a `cd`, its paths mean nothing."""
    text = text.replace("\\\n", " ")
    values = {name: value.strip("\"'") for name, value in _ASSIGNMENT.findall(text)}
    for line in text.splitlines():
        line = _VARIABLE.sub(lambda found: values.get(found[found.lastindex or 0], found[0]), line)
        line = re.sub(r"\$\((\w+)\)", r"${\1}", _GIVEN.sub(lambda found: found[1] or "", line))
        lexer = shlex.shlex(re.sub(r"\s\d?>.*", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        with contextlib.suppress(ValueError):  # a quote that goes on in the next line
            groups = groupby(lexer, lambda word: not re.fullmatch(r"[&|;()<>]+", word))
            commands = [list(words) for is_command, words in groups if is_command]
            arguments = None if any(words[0].lstrip("@") == "cd" for words in commands) else ()
            yield from ((words, ToolCommand(arguments, source)) for words in commands)


def _tasks(value: Any, source: str, is_task: bool = False) -> _Found:
    """The commands below any key that holds tasks. tox writes one as a list of words."""
    if isinstance(value, str) and is_task:
        yield from _shell(value, source)
    elif isinstance(value, dict) and "working-directory" not in value:
        for key, inner in value.items():
            if key not in ("help", "description", "env"):
                yield from _tasks(inner, source, is_task or key in _TASK_KEYS)
            elif key == "env" and not is_task:
                yield from _tasks(inner, source)
    elif isinstance(value, list):
        for inner in value:
            if is_task and isinstance(inner, list):
                yield list(_tox_words(inner)), ToolCommand((), source)
            else:
                yield from _tasks(inner, source, is_task)


def _tox_words(items: Iterable[Any]) -> Iterator[str]:
    for item in items:
        if isinstance(item, dict) and item.get("replace") == "posargs":
            yield from map(str, item.get("default", ()))
        else:
            yield item if isinstance(item, str) else _UNKNOWN


def _tox(text: str, source: str) -> _Found:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    for section in parser.values():
        commands = re.sub(r"(?m)^(?:[\w!,{}.-]+: |- )", "", section.get("commands", ""))  # conditions
        yield from _shell(re.sub(r"\{tox_?(?:inidir|root)\}", ".", commands), source)


def _nox(text: str, source: str) -> _Found:
    for call in re.findall(r"\.run\(([^()]*)\)", text):
        items = (item.strip() for item in call.split(","))
        given = [item for item in items if item and not re.match(r"\w+=|\*\w+\.posargs", item)]
        yield [item[1:-1] if item[0] in "\"'" else _UNKNOWN for item in given], ToolCommand((), source)


def _hooks(text: str, source: str) -> _Found:
    """A published hook's ID names its command: `mypy`, `ruff-format`, `go-vet`."""
    (top,) = documents(text.encode())
    for repository in top["repos"]:
        for hook in repository["hooks"]:
            if hook.get("stages") == ["manual"]:
                continue
            words = shlex.split(hook["entry"]) if "entry" in hook else hook["id"].split("-")
            is_system = hook.get("language") in ("system", "script", "unsupported")
            use = ToolCommand(
                () if "args" in hook or "entry" in hook else None,  # else the hook's own defaults hold
                source,
                files=None if str(hook.get("pass_filenames")).lower() == "false" else _filter(top, hook),
                hook_dependencies=None if is_system else tuple(hook.get("additional_dependencies") or ()),
            )
            yield [*words, *map(str, hook.get("args") or ())], use


def _filter(*levels: dict[str, Any]) -> Callable[[str], bool]:
    """The files that pre-commit hands to a hook."""
    patterns = [
        (re.compile(one.get("files") or ""), re.compile(one.get("exclude") or "^$")) for one in levels
    ]
    return lambda path: all(files.search(path) and not exclude.search(path) for files, exclude in patterns)
