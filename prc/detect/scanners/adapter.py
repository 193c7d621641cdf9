"""What every adapter has in common."""

import abc
import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from attrs import Factory, define, frozen

from prc.detect.categories import classified
from prc.detect.identity import identify
from prc.detect.scanners.program import Program, find_program
from prc.errors import InputError, UnavailableError
from prc.languages.registry import language_of
from prc.model.deadline import Deadline
from prc.model.finding import Finding, ScanReport
from prc.model.sandbox import Sandbox
from prc.model.tree import Tree
from prc.secrets import redact

_GARBLED = re.compile("[\n\udc80-\udcff]")  # a name that would come back from a scanner as another


@frozen
class Setup:
    """What an adapter is made from."""

    baseline: Tree
    rules: tuple[str, ...]  # its own values of `--rules`
    sandbox: Callable[[], Sandbox]
    osv_database: str | Path | None = None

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
    version: str = ""


class Adapter(abc.ABC):
    """A `Scanner` that runs a program. A subclass says which files it takes, and reads its output."""

    name: ClassVar[str]
    executable: ClassVar[str]
    install: ClassVar[str]

    def __init__(self, setup: Setup) -> None:
        self.baseline = setup.baseline

    def find(self) -> Program:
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
        try:
            self.gather(tree, [path for path in files if path not in odd], deadline, results)
        except (LookupError, TypeError) as error:
            raise UnavailableError(
                f"{self.name}'s report is not in the form expected ({error!r}); update it: {self.install}"
            ) from error
        return ScanReport(
            findings=identify(map(classified, results.findings), tree),
            scanned=frozenset(results.examined - results.unreadable.keys()),
            unreadable={path: redact(why) for path, why in sorted(results.unreadable.items())},
            version=results.version,
        )

    @abc.abstractmethod
    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        """Run the program on those of `files` that it handles, and add to `results`."""


def stage(tree: Tree, files: Iterable[str], folder: Path) -> Path:
    """Copy some files, and so none of the settings around them, into `folder`.

    A byte order mark is left off: PMD would count lines wrongly after it, and OSV-Scanner lose a line.
    """
    folder.mkdir(exist_ok=True)
    for path in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(tree.read(path).removeprefix(codecs.BOM_UTF8))
    return folder
