"""Scanners from PyPI, in the version that the project pins."""

import functools
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from prc import process, scratch
from prc.detect.scanners import pins
from prc.detect.scanners.adapter import Adapter, Results, Setup
from prc.detect.scanners.program import ScannerProgram, find_programs
from prc.errors import PrcError, UnavailableError
from prc.inputs import MIB
from prc.model.deadline import Deadline
from prc.model.sandbox import Job, JobResult, Sandbox
from prc.model.tree import Tree
from prc.tree.snapshot import take_copy

_MAX_OUTPUT = 512 * MIB
_START_SECONDS = 60


@frozen
class Sandboxed:
    """A scanner that the project installed, which therefore counts as its code."""

    path: Path
    installed: pins.Installed
    sandbox: Callable[[], Sandbox]

    def run(
        self,
        tree: Tree,
        arguments: Sequence[str],
        deadline: Deadline,
        *,
        exits: Container[int] = (0,),
        prefix: Sequence[str] = (),
        mounts: Sequence[Path] = (),
        **job: Any,
    ) -> JobResult:
        """Run it on a copy of the tree, and raise `UnavailableError` unless it ends with one of `exits`."""
        argv, mounts = (*prefix, str(self.path), *arguments), (self.installed.folder, *mounts)
        result = self.sandbox().run(
            Job(tree=tree, argv=argv, mounts=mounts, max_output_bytes=_MAX_OUTPUT, **job), deadline
        )
        if (done := result.process).ending != "exited" or done.exit_code not in exits:
            name = f"{self.path.name} {self.installed.version} from {self.installed.place}"
            raise UnavailableError(f"{name}, in the sandbox, {process.complaint(done)}")
        return result


class PythonAdapter(Adapter):
    """Prefers a pinned version on the host, then one in the sandbox, and then whichever runs."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._installed = pins.in_environment(self.name, self.baseline.root, setup.environment)
        self._pins = pins.python_pins(self.name, self.baseline.root) or [
            pins.Pin(one.version, one.place) for one in self._installed
        ]
        self._unusable: str | None = None
        self.version_of = functools.cache(lambda program: program.version(Deadline(_START_SECONDS)))
        self.program = self._choose()

    def note_version(self, results: Results, stated: str | None = None) -> None:
        """Say what ran, and whether the project asks for another. Some reports state their version."""
        if isinstance(self.program, Sandboxed):
            version, origin = self.program.installed.version, self.program.installed.place
        else:
            version, origin = stated or self.version_of(self.program), "on PATH"
        wanted = f"{self.name}=={self._pins[0].version}" if self._pins else ""
        remedy = self._unusable or f"Install {wanted} in the project's environment"
        results.note(self.name, version, origin, self._pins, remedy)

    def _choose(self) -> ScannerProgram | Sandboxed:
        try:
            on_host, absent = find_programs(self.executable, self.install, self.baseline.root), None
        except UnavailableError as error:
            on_host, absent = [], error
        tried = functools.cache(self._tried)
        for pin in self._pins:
            for program in on_host:
                if pins.same_version(self.version_of(program), pin.version):
                    return program
            for one in (*self._installed, *pins.in_hook_cache(self.name)):
                if pins.same_version(one.version, pin.version) and (sandboxed := tried(one)):
                    return sandboxed
        if on_host:
            return on_host[0]
        if self._installed and (sandboxed := tried(self._installed[0])):
            return sandboxed
        raise UnavailableError(self._unusable or str(absent))

    def _tried(self, installed: pins.Installed) -> Sandboxed | None:
        program = Sandboxed(installed.folder / "bin" / self.executable, installed, self._setup.sandbox)
        try:
            with scratch.folder() as empty:
                program.run(take_copy(empty), ["--help"], Deadline(_START_SECONDS))
        except PrcError as error:
            why = " ".join(str(error).split())
            self._unusable = f"The {self.name} in {installed.place} does not run in the sandbox: {why}"
            return None
        return program
