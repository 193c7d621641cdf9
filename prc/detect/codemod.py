"""Any in-place fixer as a scanner. Its edits are the findings, so a rescan is another run of it."""

import fnmatch
import io
import os
import tarfile
from collections.abc import Callable, Collection, Iterator, Sequence

from prc import process
from prc.detect.edits import independent_edits
from prc.detect.sources import Sources
from prc.diffs import SourceText
from prc.errors import InputError, UnavailableError
from prc.model.change import Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Location, ScanReport
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Completed, Job, JobResult, Sandbox
from prc.model.tree import Tree
from prc.paths import name_of
from prc.text import listing
from prc.tree import traits

_LIST = r"find . \( -name '.?*' -o -name node_modules -o -name __pycache__ \) -prune -o -type f -print0"
_SCRIPT = f"""
{_LIST} >{OUTPUT_FOLDER}/before
"$@"
status=$?
{_LIST} >{OUTPUT_FOLDER}/after
xargs -0 tar -cf - <{INPUT_FOLDER}/wanted >{OUTPUT_FOLDER}/files.tar 2>/dev/null
exit $status
"""
_NOT_FOUND = 127
_TRACEBACK = b"Traceback (most recent call last):"


class Codemod:
    """Runs the command in the sandbox, on a throwaway copy."""

    name = "codemod"

    def __init__(
        self, command: Sequence[str], globs: Sequence[str], baseline: Tree, sandbox: Callable[[], Sandbox]
    ) -> None:
        self._command, self._globs, self._baseline, self._sandbox = command, globs, baseline, sandbox
        self._program = name_of(command[0])
        self._sources = Sources(baseline)
        if globs and not any(map(self._takes, baseline.inventory.files())):
            raise InputError(f"--codemod-files {listing(globs)} matches none of the project's own files")

    def scan(self, tree: Tree, paths: Sequence[str] | None, deadline: Deadline) -> ScanReport:
        """Compare the text files before and after a run. A program that finds its own files sees them all."""
        binary = set(tree.inventory.with_trait(traits.BINARY))
        files = [p for p in paths or tree.inventory.files() if p not in binary]
        if self._globs:
            files = list(filter(self._takes, files))
        if not files:
            return ScanReport(findings=(), scanned=frozenset())
        result = self._run(tree, files, deadline)
        after = _contents(result.outputs.get("files.tar", b""))
        edited = [path for path in files if path in after and after[path] != tree.read(path)]
        unchecked = list(self._moved_files(result))
        if not (edited or unchecked) and tree.inventory.digest == self._baseline.inventory.digest:
            unchecked = list(self._why_idle(result.process))
        return ScanReport(
            findings=tuple(f for path in edited for f in self._findings(path, tree.read(path), after[path])),
            scanned=frozenset(after.keys() & files),
            unchecked=tuple(unchecked),
        )

    def _takes(self, path: str) -> bool:
        matches = any(fnmatch.fnmatchcase(path, glob.removeprefix("./")) for glob in self._globs)
        return matches and not self._sources.by_place(path)

    def _run(self, tree: Tree, files: Collection[str], deadline: Deadline) -> JobResult:
        """Many fixers exit with 1 when they changed something, or found nothing to change."""
        named = [f"./{path}" for path in files]
        job = Job(
            tree=tree,
            argv=("sh", "-c", _SCRIPT, "sh", *self._command, *(named if self._globs else ())),
            inputs={"wanted": b"\0".join(map(os.fsencode, named))},
            programs=(self._command[0],),
            writable=True,
        )
        result = self._sandbox().run(job, deadline)
        done = result.process
        if done.ending == "exited" and done.exit_code == _NOT_FOUND:
            raise UnavailableError(
                f"--codemod {process.complaint(done)}. Install it on PATH, or in the --verifier-image"
            )
        if not done.ok and (done.ending != "exited" or done.exit_code != 1 or _TRACEBACK in done.stderr):
            raise UnavailableError(f"--codemod {process.complaint(done)}")
        return result

    def _moved_files(self, result: JobResult) -> Iterator[str]:
        before, after = (
            {os.fsdecode(name[2:]) for name in result.outputs.get(side, b"").split(b"\0")}
            for side in ("before", "after")
        )
        for verb, paths in (("adds", after - before), ("deletes", before - after)):
            if paths:
                yield (
                    f"{self._program} also {verb} {listing(sorted(paths))}, and prc takes only its edits. "
                    "Run it yourself, and judge the whole change with `prc check`"
                )

    def _why_idle(self, done: Completed) -> Iterator[str]:
        if not done.ok and (done.stdout + done.stderr).strip():
            yield f"{self._program} changed nothing, and {process.complaint(done)}"
        elif not self._globs:
            yield f"{self._program} changed nothing. It must write in place; if it takes files, add --codemod-files"

    def _findings(self, path: str, old: bytes, new: bytes) -> Iterator[Finding]:
        source = SourceText(old)
        for splices in independent_edits(old, new):
            yield Finding(
                scanner=self.name,
                rule=self._program,
                summary=f"{self._program} rewrites this code",
                severity="low",
                locations=(Location(path, source.line_at(splices[0].start)),),
                suggestion=Suggestion(splices, "safe", self.name),
            )


def _contents(archives: bytes) -> dict[str, bytes]:
    """The regular files in the archives that `xargs` had written one after another."""
    try:
        with tarfile.open(fileobj=io.BytesIO(archives), mode="r:", ignore_zeros=True) as archive:
            files = ((member, archive.extractfile(member)) for member in archive if member.isfile())
            return {member.name[2:]: file.read() for member, file in files if file}
    except tarfile.TarError as error:
        raise UnavailableError(
            f"--codemod's files did not come back from the sandbox's tar: {error}"
        ) from error
