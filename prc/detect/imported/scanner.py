"""An imported report as a `Scanner`: the file speaks for the baseline, and a command for any other tree."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from prc import process, scratch
from prc.detect.imported.load import MAX_BYTES, load
from prc.detect.scanners.program import find_program
from prc.errors import InputError, SourceChangedError, UnavailableError
from prc.inputs import read_bytes
from prc.languages.registry import language_of, parse
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.finding import Finding, ScanReport
from prc.model.tree import Tree
from prc.secrets import redact
from prc.tree.copy import write_copy

OUTPUT = "{output}"


class Imported:
    """The findings in `file`. The command runs on the host, since Sonar and Snyk need their servers."""

    def __init__(self, file: Path, command: Sequence[str] | None, baseline: Tree) -> None:
        what = f"the --findings file {file}"
        loaded = load(
            read_bytes(file.expanduser(), "--findings file", MAX_BYTES), what, baseline, baseline.root
        )
        if loaded.gaps and not loaded.scan.findings:
            raise InputError(f"the --findings file {file} proves nothing: {loaded.gaps[0]}")
        self.name = loaded.name
        self._imported, self._lists_files = loaded.scan, loaded.lists_files
        self._baseline = baseline
        self._command = [_program(command[0], baseline.root), *command[1:]] if command else []
        self._control: ScanReport | None = None  # what the command finds in the baseline

    def scan(self, tree: Tree, paths: Sequence[str] | None, deadline: Deadline) -> ScanReport:
        """The whole report, whatever `paths` says."""
        if tree.inventory.digest == self._baseline.inventory.digest:
            return self._imported
        if not self._command:
            return ScanReport(findings=(), scanned=frozenset())
        self._control = self._control or self._rescan(self._baseline, deadline)
        imported, control = _counts(self._imported), _counts(self._control)
        missed = imported - control
        doubtful = {f.path for f in self._imported.findings if f.path and f.fingerprint in missed}
        unreadable = dict.fromkeys(sorted(doubtful), "--rescan-command misses its findings before any fix")
        if not imported & control:
            return ScanReport(findings=(), scanned=frozenset(), unreadable=unreadable)
        report = self._rescan(tree, deadline)
        covered = set(filter(tree.inventory.has_file, self._imported.scanned & self._control.scanned))
        if self._lists_files:
            covered &= report.scanned
        unreadable |= {path: "syntax error" for path in sorted(covered) if self._broke(tree, path)}
        unreadable |= report.unreadable
        return evolve(
            report,
            findings=self._without(control - imported, report.findings),
            scanned=frozenset(covered - unreadable.keys()),
            unreadable=unreadable,
        )

    def _rescan(self, tree: Tree, deadline: Deadline) -> ScanReport:
        with scratch.folder() as folder:
            copy, output = folder / "copy" / self._baseline.root.name, folder / "report.json"
            copy.parent.mkdir()
            write_copy(tree, Change(()), copy)
            argv = [word.replace(OUTPUT, str(output)) for word in self._command]
            done = process.run(argv, deadline=deadline, cwd=copy, max_output_bytes=MAX_BYTES)
            # What it printed on stdout may be a report that quotes secrets.
            ending = redact(process.complaint(evolve(done, stdout=b"")))
            if done.ending != "exited" or done.exit_code < 0:
                raise UnavailableError(f"--rescan-command {ending}")
            try:
                data = done.stdout if argv == self._command else read_bytes(output, "report", MAX_BYTES)
                loaded = load(data, "its report", tree, copy, self.name)
            except SourceChangedError:
                raise
            except InputError as error:
                raise UnavailableError(
                    f"--rescan-command must print a report, or write it to {OUTPUT}, but {error}. It {ending}"
                ) from error
        if loaded.gaps:
            raise UnavailableError(f"--rescan-command gave an incomplete report: {loaded.gaps[0]}")
        return loaded.scan

    def _broke(self, tree: Tree, path: str) -> bool:
        """Whether a changed file stopped parsing, which many scanners pass over in silence."""
        if not language_of(path) or tree.inventory.entries[path] == self._baseline.inventory.entries[path]:
            return False
        before, after = (parse(path, version.read(path)) for version in (self._baseline, tree))
        return bool(before and after and after.has_error and not before.has_error)

    def _without(self, extra: Counter[str], findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        """Leave out what the baseline had and the imported file did not list, as it would pass for new."""
        listed = {finding.id for finding in self._imported.findings}
        kept = []
        for finding in findings:
            if finding.id not in listed and extra[finding.fingerprint] > 0:
                extra[finding.fingerprint] -= 1
            else:
                kept.append(finding)
        return tuple(kept)


def _counts(report: ScanReport) -> Counter[str]:
    return Counter(finding.fingerprint for finding in report.findings)


def _program(word: str, project: Path) -> str:
    if "/" not in word:
        return str(find_program(word, "--rescan-command names it", project).path)
    path = os.path.abspath(os.path.expanduser(word))
    if any(Path(place).resolve().is_relative_to(project) for place in (path, os.path.dirname(path))):
        raise InputError(
            f"--rescan-command starts {word}, which lies inside the project, and prc runs none of a "
            "project's programs on the host. Keep a copy of it outside the project"
        )
    return path
