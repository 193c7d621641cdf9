"""An imported report as a `Scanner`: the file speaks for the baseline, and a command for any other tree."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from prc import process
from prc.detect.imported import securecoder
from prc.detect.imported.load import MAX_BYTES, load
from prc.detect.imported.standard import read_standard
from prc.errors import InputError, SourceChangedError, UnavailableError
from prc.inputs import read_bytes
from prc.languages.registry import language_of, parse
from prc.model.change import Refusal
from prc.model.deadline import Deadline
from prc.model.finding import Chapter, Finding, ScanReport
from prc.model.sandbox import OUTPUT_FOLDER, Job, Sandbox
from prc.model.scanning import ScannerOptions
from prc.model.tree import Tree
from prc.model.variables import masked, variables_of
from prc.secrets import redact

OUTPUT = "{output}"
_REPORT = "report.json"
_NOT_FOUND = 127
_KILLED = range(129, 160)  # how a sandbox tells of a signal
_WHAT_IT_LACKS = (
    "It runs in the sandbox: --rescan-network, --rescan-env NAME and --verifier-mount PATH grant it more"
)


class Imported:
    """The findings in `file`. The command may build or import the project, so it runs in the sandbox."""

    def __init__(
        self, file: Path, options: ScannerOptions, baseline: Tree, sandbox: Callable[[], Sandbox]
    ) -> None:
        what = f"the --findings file {file}"
        data = read_bytes(file.expanduser(), "--findings file", MAX_BYTES)
        if file.suffix.lower() == ".jsonl" and not data.strip():  # in JSON Lines, that is no findings
            loaded = load("[]", what, baseline, baseline.root, securecoder.NAME)
        else:
            loaded = load(data, what, baseline, baseline.root)
        if loaded.gaps and not loaded.scan.findings:
            raise InputError(f"the --findings file {file} proves nothing: {loaded.gaps[0]}")
        self.name = loaded.name
        chapters = None if options.standard is None else read_standard(Path(options.standard).expanduser())
        findings = (_with_chapter(f, chapters) if f.is_compliance else f for f in loaded.scan.findings)
        self._imported, self._lists_files = evolve(loaded.scan, findings=tuple(findings)), loaded.lists_files
        self._baseline = baseline
        self._command, self._options, self._sandbox = options.rescan_command, options, sandbox
        self._control: ScanReport | None = None  # what the command finds in the baseline

    def scan(self, tree: Tree, paths: Sequence[str] | None, deadline: Deadline) -> ScanReport:
        """The whole report, whatever `paths` says."""
        if tree.inventory.digest == self._baseline.inventory.digest:
            return self._imported
        first = self._imported  # what it left unknown stays so, whatever a fix does
        report = self._compared(tree, deadline)
        unreadable = {path: why for path, why in first.unreadable.items() if path not in report.scanned}
        unreadable |= report.unreadable
        return evolve(report, unreadable=unreadable, unmatched=first.unmatched, unchecked=first.unchecked)

    def _compared(self, tree: Tree, deadline: Deadline) -> ScanReport:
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
        covered = set(filter(tree.inventory.has_file, self._imported.scanned))
        if self._lists_files:
            covered &= self._control.scanned & report.scanned
        # A report may join the results of several tools. It still speaks for the files that are unchanged.
        as_reported = {path for path in doubtful if self._is_unchanged(tree, path)}
        unreadable = {path: why for path, why in unreadable.items() if path not in as_reported}
        unreadable |= {path: "syntax error" for path in sorted(covered) if self._broke(tree, path)}
        unreadable |= report.unreadable
        found = [f for f in self._without(control - imported, report.findings) if f.path not in as_reported]
        found += [f for f in self._imported.findings if f.path in as_reported and not f.is_compliance]
        return evolve(
            report,
            findings=tuple(found),
            scanned=frozenset(covered - unreadable.keys()),
            unreadable=unreadable,
        )

    def _is_unchanged(self, tree: Tree, path: str) -> bool:
        return tree.inventory.entries.get(path) == self._baseline.inventory.entries[path]

    def _rescan(self, tree: Tree, deadline: Deadline) -> ScanReport:
        job = _job(self._options, tree, self._baseline.root)
        result = self._sandbox().run(job, deadline)
        done = result.process
        # What it printed on stdout may be a report that quotes secrets.
        said = masked(done.stderr, self._options.rescan_env)
        ending = redact(process.complaint(evolve(done, stdout=b"", stderr=said)))
        if done.ending != "exited" or done.exit_code < 0 or done.exit_code in _KILLED:
            raise UnavailableError(f"--rescan-command {ending}")
        if done.exit_code == _NOT_FOUND:
            raise UnavailableError(f"--rescan-command is not installed on PATH, or in the image. It {ending}")
        try:
            to_file = any(OUTPUT in word for word in self._command or ())
            data = result.outputs.get(_REPORT) if to_file else done.stdout
            if data is None:
                raise InputError("it wrote none")
            if self.name == securecoder.NAME and done.ok and not data.strip():
                data = b"[]"
            loaded = load(data, "its report", tree, Path(result.workspace), self.name)
        except SourceChangedError:
            raise
        except InputError as error:
            raise UnavailableError(
                f"--rescan-command must print a report, or write it to {OUTPUT}, but {error}. "
                f"It {ending}. {_WHAT_IT_LACKS}"
            ) from error
        if loaded.gaps:
            raise UnavailableError(f"--rescan-command gave an incomplete report: {loaded.gaps[0]}")
        return evolve(loaded.scan, findings=tuple(f for f in loaded.scan.findings if not f.is_compliance))

    def _broke(self, tree: Tree, path: str) -> bool:
        """Whether a changed file stopped parsing, which many scanners pass over in silence."""
        if not language_of(path) or self._is_unchanged(tree, path):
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
    return Counter(finding.fingerprint for finding in report.findings if not finding.is_compliance)


def _with_chapter(finding: Finding, chapters: Mapping[str, Chapter] | None) -> Finding:
    """A control goes to a person unless there is a text to judge its fix by."""
    if chapters and finding.rule in chapters:
        return evolve(finding, chapter=chapters[finding.rule])
    why = (
        f"the --standard has no control {finding.rule}; fix it by hand"
        if chapters
        else "its fix is judged against your copy of the standard; add --standard DIR"
    )
    return evolve(finding, manual=finding.manual or Refusal("no_standard", why))


def _job(options: ScannerOptions, tree: Tree, project: Path) -> Job:
    """The command gets the programs and the outside files that it names, also inside `sh -c`."""
    program, *arguments = options.rescan_command or ()
    if "/" in program and os.path.exists(path := os.path.abspath(os.path.expanduser(program))):
        program = f"./{os.path.relpath(path, project)}" if Path(path).is_relative_to(project) else path
    words = [
        *arguments,
        *(word for argument in arguments for word in re.split(r"""[\s;|&()<>='"]+""", argument)),
    ]
    files = [Path(word) for word in dict.fromkeys(words) if os.path.isabs(word) and os.path.isfile(word)]
    return Job(
        tree=tree,
        argv=tuple(word.replace(OUTPUT, f"{OUTPUT_FOLDER}/{_REPORT}") for word in (program, *arguments)),
        env={name: value for name, value in variables_of(options.rescan_env).items() if value is not None},
        programs=tuple(word for word in (program, *words) if os.path.isabs(word) or "/" not in word),
        mounts=tuple(file for file in files if not file.is_relative_to(project)),
        writable=True,
        max_output_bytes=MAX_BYTES,
        network=options.rescan_network,
    )
