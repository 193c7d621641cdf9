"""What every adapter has in common."""

import abc
import codecs
import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from attrs import Factory, define, evolve, frozen

from prc import scratch
from prc.detect.categories import classified
from prc.detect.identity import identify
from prc.detect.scanners import pins
from prc.detect.scanners.program import ScannerProgram, find_program
from prc.errors import InputError, SourceChangedError, UnavailableError
from prc.languages.registry import language_of
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.finding import Finding, ScanReport
from prc.model.sandbox import Sandbox
from prc.model.tree import Tree
from prc.secrets import redact
from prc.tree.copy import write_copy
from prc.tree.snapshot import Snapshot

_MAX_REASON = 500
_GARBLED = re.compile("[\n\udc80-\udcff]")  # a name that would come back from a scanner as another


@frozen
class Setup:
    """What an adapter is made from."""

    baseline: Tree
    rules: tuple[str, ...]  # its own values of `--rules`
    sandbox: Callable[[], Sandbox]
    osv_database: str | Path | None = None
    environment: str | Path | None = None  # `--verifier-env`

    def rule_codes(self) -> list[str]:
        """The rules, for a scanner that takes them as a list of codes."""
        codes = re.findall(r"[^,\s]+", ",".join(self.rules))
        if self.rules and not codes:
            raise InputError(f"--rules {self.rules[0]} names no rule")
        return codes

    def rule_path(self, value: str) -> Path:
        """A rule file or folder: relative to the working folder, or else to the project."""
        for path in (Path(value).expanduser(), self.baseline.root / value):
            if path.exists():
                return path.resolve()
        raise InputError(f"--rules {value}: there is no such file or folder")


@define
class Results:
    """What an adapter gathers in one scan."""

    findings: list[Finding] = Factory(list)
    examined: set[str] = Factory(set)  # the files that the scanner took up, readable or not
    unreadable: dict[str, str] = Factory(dict)
    unchecked: list[str] = Factory(list)
    version: str = ""
    origin: str | None = None

    def note(self, name: str, version: str, origin: str, pinned: list[pins.Pin], remedy: str) -> None:
        """Record the program that ran. If the project pins another version, that one's verdict is unknown."""
        self.version, self.origin = version, origin
        if pin := next((pin for pin in pinned if pins.same_version(version, pin.version)), None):
            self.origin += f", as {pin.source} has it" if pin.source != origin else ""
        elif pinned:
            wanted = f"{pinned[0].source} has {name} {pinned[0].version}"
            self.unchecked.append(f"{wanted}, and prc had to scan with {version}. {remedy}")


class Adapter(abc.ABC):
    """A `Scanner` that runs a program. A subclass says which files it takes, and reads its output."""

    name: ClassVar[str]
    executable: ClassVar[str]
    install: ClassVar[str]
    reads_files_singly: ClassVar[bool] = False  # whether an edit can change only the findings of its own file

    def __init__(self, setup: Setup) -> None:
        self.baseline = setup.baseline
        self._setup = setup
        self._own_failure: str | None = None

    def find(self) -> ScannerProgram:
        """The program to run on the host."""
        return find_program(self.executable, self.install, self.baseline.root)

    def scan(self, tree: Tree, paths: Sequence[str] | None, deadline: Deadline) -> ScanReport:
        """Scan the inventoried regular files among `paths`, or all of them."""
        inventory = tree.inventory
        files = inventory.files() if paths is None else sorted(filter(inventory.has_file, set(paths)))
        odd = set(filter(_GARBLED.search, files))
        results = Results(
            unreadable=dict.fromkeys(filter(language_of, odd), "its name is not one line of UTF-8")
        )
        files = [path for path in files if path not in odd]
        try:
            self.gather(tree, files, deadline, results)
            self._add_own_rules(tree, files, deadline, results)
        except (LookupError, TypeError) as error:
            raise UnavailableError(
                f"{self.name}'s report is not in the form expected ({error!r}); update it: {self.install}"
            ) from error
        if paths is None and not results.examined and not results.unreadable:
            results.unchecked.append(
                "it found no file to scan. Check the folder, the scanner and its excludes"
            )
        return ScanReport(
            findings=identify(map(classified, results.findings), tree),
            scanned=frozenset(results.examined - results.unreadable.keys()),
            unreadable={path: redact(why) for path, why in sorted(results.unreadable.items())},
            unchecked=tuple(map(redact, dict.fromkeys(results.unchecked))),
            version=results.version,
            origin=results.origin,
        )

    @abc.abstractmethod
    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        """Run the program on those of `files` that it handles, and add to `results`."""

    def is_configured(self) -> bool:
        """Whether the project has rules of its own for this scanner, other than those of `--rules`."""
        return False

    def with_own_rules(self) -> "Adapter":
        """This scanner as the project runs it."""
        return type(self)(evolve(self._setup, rules=()))

    @functools.cached_property
    def _own_scanner(self) -> "Adapter | None":
        return self.with_own_rules() if self._setup.rules and self.is_configured() else None

    def _add_own_rules(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        """`--rules` chooses what to fix. The project's own rules still judge the result."""
        own = Results()
        try:
            if not self._own_failure and self._own_scanner:
                self._own_scanner.gather(tree, files, deadline, own)
        except (InputError, UnavailableError) as error:
            is_baseline = tree.inventory.digest == self.baseline.inventory.digest
            if deadline.expired or not is_baseline or isinstance(error, SourceChangedError):
                raise
            self._own_failure, own = " ".join(str(error).split())[:_MAX_REASON], Results()
        if self._own_failure:
            results.unchecked.append(f"the project's own rules did not run: {self._own_failure}")
        seen = {(finding.rule, finding.locations) for finding in results.findings}
        results.findings += [
            evolve(f, selected=False) for f in own.findings if (f.rule, f.locations) not in seen
        ]
        results.unreadable = own.unreadable | results.unreadable
        results.unchecked += own.unchecked


@contextlib.contextmanager
def without_ignored_files(tree: Tree, baseline: Tree) -> Iterator[Tree]:
    """The tree, or a copy if it is the original, which may hold ignored files that no job should see."""
    if tree.root != baseline.root:
        yield tree
        return
    with scratch.folder() as folder:
        write_copy(tree, Change(()), folder / "copy")
        yield Snapshot(folder / "copy", tree.inventory)


def stage(tree: Tree, files: Iterable[str], folder: Path) -> Path:
    """Copy some files, and so none of the settings around them, into `folder`.

    A byte order mark is left off: PMD would count lines wrongly after it, and OSV-Scanner lose a line.
    """
    folder.mkdir(exist_ok=True)
    for path in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(tree.read(path).removeprefix(codecs.BOM_UTF8))
    return folder
