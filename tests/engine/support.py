"""Helpers for runs over scanner findings."""

import re
import textwrap
from pathlib import Path

import prc
from prc.model.change import Splice, Suggestion
from prc.model.finding import Finding, Location, ScanReport
from prc.paths import is_test
from tests.support import need, write


def project(tmp_path, files):
    need("bwrap")
    return write(tmp_path / "project", {path: textwrap.dedent(text) for path, text in files.items()})


def ruff(root, rules, **options):
    need("ruff")
    run = prc.fix(root, scanners=["ruff"], rules=[rules], **options)
    prc.verify(run)
    return run


def fates(run):
    """`rule@line` -> status and reason code, for findings outside the tests."""
    outcomes = (o for o in run.outcomes if not is_test(o.finding.path or ""))
    return {f"{o.finding.rule}@{o.finding.line}": (o.status, o.reason_code) for o in outcomes}


def result(run, path):
    return Path(run.result_workspace, path).read_text()


class Rewriter:
    """A library user's scanner, for fixes that no real scanner would write on demand."""

    name = "rewriter"

    def __init__(self, safety="safe", category="quality", **rules):
        self.safety, self.category, self.rules = safety, category, rules

    def scan(self, tree, paths, deadline):
        files = [p for p in paths or tree.inventory.files() if not p.startswith("test")]
        return ScanReport(
            findings=tuple(f for p in files for f in self._in(p, tree.read(p))), scanned=frozenset(files)
        )

    def _in(self, path, data):
        for rule, (pattern, text) in self.rules.items():
            for match in re.finditer(pattern.encode(), data):
                line, column = (
                    data.count(b"\n", 0, match.start()) + 1,
                    match.start() - data.rfind(b"\n", 0, match.start()),
                )
                splices = (Splice(*match.span(), (text or "").encode()),)
                yield Finding(
                    scanner=self.name,
                    rule=rule,
                    summary="matches",
                    category=self.category,
                    severity="high" if rule.isupper() else "low",
                    locations=(Location(path, line, column),),
                    suggestion=None if text is None else Suggestion(splices, self.safety, self.name),
                )
