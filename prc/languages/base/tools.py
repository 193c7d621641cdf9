"""A project's own type checkers and formatters, as a language describes them."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import field, frozen

from prc.model.sandbox import Completed
from prc.model.tree import Tree

CACHE_FOLDER = "/tmp/prc-cache"  # what a checker leaves here on the base, it finds again on changed code
_LOCATED = re.compile(
    r"^[ \t]*(?P<path>[^\s:(][^:\n]*?)(?::(?P<line>\d{1,9})(?::\d+)*:?|\((?P<row>\d{1,9}),\d+\):) +(?P<message>\S.*)",
    re.M,
)


class ToolCommand(NamedTuple):
    """A use of a program in the project's scripts, workflows or hooks."""

    arguments: tuple[str, ...] | None  # None if they are known only when it runs
    source: str  # the file that has it
    folder: str = ""
    files: Callable[[str], bool] | None = None  # those that pre-commit adds to the arguments
    hook_dependencies: tuple[str, ...] | None = None  # if pre-commit makes an environment for it


Needs = Callable[
    [Tree, Collection[str]], set[str]
]  # the paths that a tool reads when it is given these files
Commands = Callable[[str], Sequence[ToolCommand]]  # by the program's name


class Diagnostic(NamedTuple):
    """An error in a checker's words. As read, `path` is as the checker printed it."""

    path: str
    line: int
    rule: str
    message: str


class CheckerOutput(NamedTuple):
    """What a checker printed."""

    diagnostics: Sequence[Diagnostic]
    complete: bool  # False if it stopped at an error that hides others


def read_located(done: Completed) -> CheckerOutput:
    """The lines of the form `path:line: message` or `path(line,column): message`."""
    text = re.sub(r"\x1b\[[\d;]*m", "", (done.stdout + b"\n" + done.stderr).decode(errors="replace"))
    found = [
        Diagnostic(match["path"], int(match["line"] or match["row"]), "", match["message"].strip())
        for match in _LOCATED.finditer(text)
    ]
    return CheckerOutput(found, True)


@frozen(kw_only=True, eq=False)
class Tool:
    """A checker, or a formatter that rewrites the files that follow its arguments."""

    name: str
    role: Literal["checker", "formatter"]
    program: str
    arguments: tuple[str, ...] = ()
    installed_by: Literal["pip", "npm", "system"]
    command: ToolCommand  # where the project shows that it uses it, and in which folder
    covers: Callable[[str], bool]  # the files whose change it judges
    files: Callable[[str], bool] | None = None  # those that a checker is given after its arguments
    by_file: bool = False  # a checker that judges each file alone is given only the changed ones
    needs: Needs | None = None  # if not the whole project
    read: Callable[[Completed], CheckerOutput] = read_located
    env: Mapping[str, str] = field(factory=dict)
    mounts: tuple[Path, ...] = ()  # of the host, and left out in a container
    wraps: bool = True  # False for a formatter that only sorts imports
    empty_file: bytes = b""  # a formatter that fails on this does not work at all
    python_option: str | None = None  # names the project's Python to a copy from outside its environment

    @property
    def has_cache(self) -> bool:
        """Whether it is told to use `CACHE_FOLDER`."""
        return any(CACHE_FOLDER in word for word in (*self.arguments, *self.env.values()))


class Arguments(NamedTuple):
    """A command's options, each with its value, and its other words."""

    options: list[tuple[str, ...]]
    operands: list[str]

    def without(self, names: str) -> tuple[str, ...]:
        """The words of the options whose names do not match."""
        return tuple(w for option in self.options if not re.fullmatch(names, option[0]) for w in option)

    def values(self, names: str) -> list[str]:
        """Of the options whose names match. An option with no value has itself."""
        return [option[-1] for option in self.options if re.fullmatch(names, option[0])]


def parsed(words: Iterable[str], take_values: str) -> Arguments:
    """Tell options from operands, given a pattern for the options that take a value."""
    arguments, rest = Arguments([], []), iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if not word.startswith("-"):
            arguments.operands.append(word)
        elif re.fullmatch(take_values, name):
            arguments.options.append((name, value if equals else next(rest, "")))
        elif word != "--":
            arguments.options.append((word,))
    return arguments


def text_in(tree: Tree, path: str) -> str:
    """A file's text, or nothing if the tree lacks it."""
    data = tree.read(path) if tree.inventory.has_file(path) else b""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def settings(tree: Tree, signs: Mapping[str, str]) -> Iterator[ToolCommand]:
    """A bare command for each of these files in which its pattern is found."""
    for path, pattern in signs.items():
        if tree.inventory.has_file(path) and re.search(pattern, text_in(tree, path), re.M):
            yield ToolCommand((), path)


def exists(tree: Tree, folder: str, word: str) -> bool:
    """Whether an operand names a file or folder of the project."""
    path = posixpath.normpath(posixpath.join(folder, word))
    return path == "." or path in tree.inventory.entries


def within(folder: str, owns: Callable[[str], bool]) -> Callable[[str], bool]:
    """A language's files below a folder."""
    return lambda path: path.startswith(folder and f"{folder}/") and owns(path)
