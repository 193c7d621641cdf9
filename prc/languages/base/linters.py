"""Checkers that need no more than a row of a table: how a project starts them, and how they print an error."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from prc.languages.base.tools import (
    CheckerOutput,
    Commands,
    Diagnostic,
    Needs,
    Tool,
    exists,
    parsed,
    settings,
)
from prc.model.sandbox import Completed
from prc.model.tree import Tree
from prc.paths import parents_of


class Linter(NamedTuple):
    """The patterns for options match their names."""

    name: str
    subcommands: tuple[str, ...]  # the first is for a project that has only settings
    signs: Mapping[str, str]
    take_values: str
    dropped: str
    output: tuple[str, ...]  # the options that make it print lines of this form:
    line: str  # with the groups path, line, rule and message, and perhaps warning
    python_option: str | None = None
    by_file: bool = False
    needs: Needs | None = None
    statuses: Container[int] = (0, 1)  # with which it has checked everything
    as_lines: Callable[[bytes], str] = lambda output: output.decode(errors="replace")

    def read(self, done: Completed) -> CheckerOutput:
        """Warnings count only where there is no error."""
        found = list(re.finditer(f"(?m)^{self.line}$", self.as_lines(done.stdout)))
        errors = [one for one in found if not one.groupdict().get("warning")] or found
        said = [
            Diagnostic(one["path"], int(one["line"]), one["rule"] or "", one["message"]) for one in errors
        ]
        return CheckerOutput(said, done.exit_code in self.statuses)


def find_linters(
    tree: Tree,
    commands: Commands,
    linters: Sequence[Linter],
    installed_by: Literal["pip", "npm"],
    owns: Callable[[str], bool],
) -> Iterator[Tool]:
    """Each as the first usable command at the top of the project has it, or else with no arguments."""
    for linter in linters:
        for use in (*commands(linter.name), *settings(tree, linter.signs)):
            arguments = parsed(use.arguments or (), linter.take_values)
            operands, subcommand = arguments.operands, linter.subcommands[:1]
            if subcommand and operands:
                subcommand, operands = (operands[0],), operands[1:]
            is_usable = set(subcommand) <= set(linter.subcommands) and not arguments.values(
                "--version|--help"
            )
            if is_usable and not use.folder and all(exists(tree, "", word) for word in operands):
                covers = _among(operands, use.files, owns) if linter.by_file else owns
                words = (*subcommand, *arguments.without(linter.dropped), *linter.output)
                yield Tool(
                    name=linter.name,
                    role="checker",
                    program=linter.name,
                    arguments=words if linter.by_file else (*words, *operands),
                    installed_by=installed_by,
                    command=use,
                    covers=covers,
                    files=use.files,
                    by_file=linter.by_file,
                    needs=linter.needs,
                    read=linter.read,
                    python_option=linter.python_option,
                )
                break


def _among(
    operands: Sequence[str], hook: Callable[[str], bool] | None, owns: Callable[[str], bool]
) -> Callable[[str], bool]:
    roots = set(map(posixpath.normpath, operands)) or {"."}
    return lambda path: (
        owns(path) and (not hook or hook(path)) and bool(roots & {".", path, *parents_of(path)})
    )
