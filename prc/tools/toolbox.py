"""The tools of one project, with what the operator adds and turns off, and one way to run any of them."""

import contextlib
import functools
import posixpath
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from prc import process
from prc.errors import BaselineError, UnavailableError
from prc.languages.base.tools import Tool, ToolCommand
from prc.languages.registry import LANGUAGES
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.options import RunOptions
from prc.model.sandbox import Completed, Job, JobResult, Sandbox
from prc.model.tree import Tree
from prc.paths import name_of
from prc.secrets import redact
from prc.tools import installed
from prc.tools.commands import ProjectCommands
from prc.tools.installed import Installation
from prc.tools.names import ALL
from prc.tree.overlay import Overlay
from prc.tree.snapshot import part_of
from prc.tree.workbench import scratch_copy

_IN_PLACE = {"prettier": "--write", "gofmt": "-w", "goimports": "-w", "gofumpt": "-w"}  # else they only print
_IN_FOLDER = 'PATH="$PWD/node_modules/.bin:$PATH"; cd "./$1" || exit; shift; '
_NOT_FOUND = 127


class Toolbox:
    """Finds each tool when a file that it covers is first to be changed, and tells the user of it in `notes`."""

    def __init__(
        self,
        original: Tree,
        options: RunOptions,
        sandbox: Callable[[], Sandbox],
        deadline: Deadline,
        notes: list[str],
    ) -> None:
        self._original, self._options, self._sandbox, self._notes = original, options, sandbox, notes
        self.deadline = deadline
        self._on_host = not (options.sandbox or options.verifier_image)
        self._installations: dict[Tool, Installation | None] = {}
        self._missing: list[Tool] = []

    def covering(self, role: str, paths: Collection[str]) -> list[Tool]:
        """The checkers or formatters that judge any of these files, and can be run."""
        wanted = [tool for tool in self._tools if tool.role == role and any(map(tool.covers, paths))]
        for tool in wanted:
            if tool not in self._installations:
                self._installations[tool] = self._locate(tool)
        return [tool for tool in wanted if self._installations[tool]]

    def announce(self, paths: Collection[str]) -> None:
        """Note the tools that a change to these files needs."""
        self.covering("checker", paths)
        self.covering("formatter", paths)

    def missing(self, paths: Collection[str]) -> list[str]:
        """The names of the tools that the project uses for these files, and that are not installed."""
        return sorted({tool.name for tool in self._missing if any(map(tool.covers, paths))})

    def run(
        self,
        tool: Tool,
        base: Tree,
        change: Change,
        script: str,
        files: Sequence[str],
        inputs: Mapping[str, bytes],
    ) -> JobResult:
        """Run a script in the tool's folder of a throwaway copy. Its arguments are the tool's command."""
        if tool.needs:
            part = part_of(base, tool.needs(Overlay(base, change), files))
            result = self._run(tool, part, change, script, files, inputs)
            if result.process.ok or tool.read(result.process).diagnostics:
                return result  # else it may lack a plug-in or settings that lie elsewhere
        return self._run(tool, base, change, script, files, inputs)

    def _run(
        self,
        tool: Tool,
        base: Tree,
        change: Change,
        script: str,
        files: Sequence[str],
        inputs: Mapping[str, bytes],
    ) -> JobResult:
        found = self._installations[tool]
        assert found
        folder = tool.command.folder
        operands = [f"./{posixpath.relpath(path, folder or '.')}" for path in files]
        argv = ("sh", "-c", _IN_FOLDER + script, "sh", folder, *found.words, *tool.arguments, *operands)
        mounts = tool.mounts if self._on_host else ()
        env = {name: v for name, v in tool.env.items() if self._on_host or v not in map(str, tool.mounts)}
        is_copied = self._options.sandbox is None and not change.operations  # by the sandbox itself
        with contextlib.nullcontext(base) if is_copied else scratch_copy(base, change) as tree:
            job = Job(
                tree=tree,
                argv=argv,
                env={"NO_COLOR": "1", "CI": "1", **env},
                inputs=inputs,
                mounts=mounts,
                programs=found.programs,
                writable=True,
            )
            result = self._sandbox().run(job, self.deadline)
        if result.process.ending != "exited":
            raise UnavailableError(f"{tool.name} {_complaint(result.process)}. {_way_out(tool)}")
        return result

    @functools.cached_property
    def _tools(self) -> list[Tool]:
        options, commands = self._options, ProjectCommands(self._original)
        parts = [language.tools for language in LANGUAGES if language.tools]
        found = [tool for part in parts for tool in part.find(self._original, commands)]
        found = [tool for tool in found if tool.name not in options.scanners]  # `no_regression` has its rules
        if options.format_command:
            found = [tool for tool in found if tool.role != "formatter"]
        return [*found, *_named(options)]

    def _locate(self, tool: Tool) -> Installation | None:
        source = tool.command.source
        if _is_named(tool):
            self._note(f"{tool.name} is a {tool.role}, by {source}")
            return Installation((tool.program,), "", programs=(tool.program,))
        if {tool.name, ALL}.intersection(self._options.skip_tools):
            self._note(f"{tool.name} is in {source}, and --skip-tool turns it off")
            return None
        if self._on_host:
            found = installed.on_host(tool, self._original.root, self._options.verifier_env)
        else:
            found = installed.in_image(tool, self._original, self._sandbox, self.deadline)
        if found:
            does = "checks the change" if tool.role == "checker" else "keeps formatted files formatted"
            self._note(f"{tool.name} ({found.origin}) {does}, as in {source}")
        else:
            self._missing.append(tool)
            place = "the project's environment" if self._on_host else "the image"
            self._note(f"{tool.name} is in {source} but was not run, as it is not installed in {place}")
        return found

    def _note(self, note: str) -> None:
        if note not in self._notes:
            self._notes.append(note)


def does_not_run(tool: Tool, done: Completed) -> BaselineError:
    """The error for a tool that gives no usable answer on the unchanged project."""
    how = "is not found in the sandbox" if done.exit_code == _NOT_FOUND else "does not work before any fix"
    return BaselineError(f"{tool.name} {how}. {_way_out(tool)}. It {_complaint(done)}")


def _complaint(done: Completed) -> str:
    return redact(process.complaint(done))


def _way_out(tool: Tool) -> str:
    if _is_named(tool):
        return f"Correct {tool.command.source}, or give the sandbox what it needs (see the --verifier flags)"
    own = "--check-command" if tool.role == "checker" else "--format-command"
    return f"--skip-tool {tool.name} turns it off, and {own} names another command"


def _is_named(tool: Tool) -> bool:
    return tool.command.source.startswith("--")


def _named(options: RunOptions) -> Iterator[Tool]:
    """The operator's commands, which judge every file."""
    given = [("--check-command", words) for words in options.check_commands]
    for flag, words in [*given, ("--format-command", options.format_command or ())]:
        if words:
            # npx is not in the sandbox, and could download nothing there.
            program, *arguments = words[1:] if words[0] == "npx" and words[1:] else words
            formats = flag == "--format-command"
            in_place = _IN_PLACE.get(name_of(program)) if formats else None
            yield Tool(
                name=f"`{redact(shlex.join(words))}`",
                role="formatter" if formats else "checker",
                program=program,
                arguments=(*([in_place] if in_place and in_place not in arguments else []), *arguments),
                installed_by="system",
                command=ToolCommand((), flag),
                covers=bool,
            )
