"""Opening one real scanner on a tree, and making candidates for it."""

from prc.detect.registry import open_scanners
from prc.model.change import Change, rewrite, spliced
from prc.model.deadline import Deadline
from prc.model.scanning import ScannerOptions
from prc.tree.copy import write_copy
from prc.tree.snapshot import take_copy


def no_sandbox():
    raise AssertionError("this scanner should not open a sandbox")


def opened(tree, *names, sandbox=no_sandbox, **options):
    [scanner] = open_scanners(ScannerOptions(scanners=names, **options), tree, sandbox)
    return scanner


def scan(scanner, tree, paths=None):
    return scanner.scan(tree, paths, Deadline(240))


def candidate(tree, folder, files=None):
    edits = [rewrite(tree, path, text.encode()) for path, text in (files or {}).items()]
    folder.parent.mkdir(parents=True, exist_ok=True)
    write_copy(tree, Change(edits), folder)
    return take_copy(folder, tree.inventory)


def labels(report):
    return [finding.label for finding in report.findings if finding.selected]


def fixed(tree, finding):
    return spliced(tree.read(finding.path), finding.suggestion.splices)


def text_at(tree, finding):
    """The rest of the finding's line, from its column on."""
    [place] = finding.locations
    return tree.read(place.path).split(b"\n")[place.line - 1][place.column - 1 :]
