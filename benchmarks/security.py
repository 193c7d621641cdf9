"""How prc judges the security patches in fixtures/security, with a reviewer that approves everything.

Needs bandit, semgrep, node and bubblewrap. Arguments choose the patches whose names hold one of them.
"""

import difflib
import functools
import json
import os
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import prc
from prc import scratch
from prc.model.agent import Reply, Request
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.sandbox import SandboxOptions, SuiteKind
from prc.sandbox.choose import open_sandbox
from prc.testing.suite import Suite
from prc.tree import snapshot

CORPUS = Path(__file__).parents[1] / "fixtures/security"


class Patch(NamedTuple):
    name: str
    right: bool
    known_miss: str | None
    scanner: str
    rule: str
    line: int
    source: str
    before: Mapping[str, str]
    after: Mapping[str, str]

    @property
    def language(self) -> SuiteKind:
        return "python" if self.source.endswith(".py") else "javascript"


class Approver:
    """A provider that has no objection to anything, so that only the deterministic gates count."""

    name = "approver"

    def answer(self, request: Request, deadline: Deadline) -> Reply:
        verdict = (
            {"verdict": "approve", "risk_flags": []} if request.role == "review" else {"verdict": "held"}
        )
        return Reply(json.dumps({"reason": "It looks fine.", **verdict}))


def patches() -> Iterator[Patch]:
    for file in sorted(CORPUS.glob("*.yaml")):
        project = yaml.safe_load(file.read_text())
        scanner, source, before = project["scanner"], project["source"], project["files"]
        for finding in project["findings"]:
            rule, line = finding["rule"], before[source].partition(finding["at"])[0].count("\n") + 1
            for label in ("wrong", "right"):
                for name, patch in finding.get(label, {}).items():
                    after = {**before, source: edited(before[source], patch), **patch.get("new", {})}
                    title, miss = f"{file.stem}/{rule}/{label}/{name}", patch.get("known_miss")
                    yield Patch(title, label == "right", miss, scanner, rule, line, source, before, after)


def edited(text: str, patch: Mapping[str, Any]) -> str:
    for search, replacement in patch["edits"].items():
        assert text.count(search) == 1, f"{search!r} must occur once"
        text = text.replace(search, replacement)
    return f"{patch['imports']}\n{text}" if "imports" in patch else text


def diff(patch: Patch) -> bytes:
    lines: list[str] = []
    for path, text in patch.after.items():
        old, origin = (patch.before[path], f"a/{path}") if path in patch.before else ("", "/dev/null")
        lines += difflib.unified_diff(old.splitlines(True), text.splitlines(True), origin, f"b/{path}")
    return "".join(lines).encode()


def written(root: Path, files: Mapping[str, str]) -> Path:
    for path, text in files.items():
        (root / path).write_text(text)
    return root


def flagged(patch: Patch, files: Mapping[str, str]) -> list[Finding]:
    """The findings of the patch's rule in its source file."""
    found = scanned(patch.scanner, tuple(files.items()))
    return [f for f in found if f.path == patch.source and f.rule.endswith(patch.rule)]


@functools.cache
def scanned(scanner: str, files: tuple[tuple[str, str], ...]) -> tuple[Finding, ...]:
    with scratch.folder() as folder:
        return prc.scan(written(folder, dict(files)), scanners=[scanner]).findings


def sandbox_options(patch: Patch) -> dict[str, Any]:
    return {"verifier_runtime": "bwrap", "verifier_env": sys.prefix if patch.language == "python" else None}


def judged(patch: Patch) -> prc.Run:
    """What prc makes of the patch."""
    (finding,) = (finding for finding in flagged(patch, patch.before) if finding.line == patch.line)
    with scratch.folder() as folder:
        return prc.remediate_proposal(
            written(folder, patch.before),
            patch=diff(patch),
            scanners=[patch.scanner],
            finding_ids=[finding.id],
            provider=Approver(),
            allow_remote_source_processing=True,
            **sandbox_options(patch),
        )


def naive(patch: Patch) -> bool:
    """Whether the scanner reports fewer findings of the rule in the file, and the tests pass."""
    if len(flagged(patch, patch.after)) >= len(flagged(patch, patch.before)):
        return False
    with scratch.folder() as folder:
        tree = snapshot.take(written(folder, patch.after))
        suite = Suite(open_sandbox(SandboxOptions(**sandbox_options(patch)), tree), patch.language)
        return suite.run(tree, Deadline(120)).execution.outcome == "pass"


def measure(patch: Patch) -> tuple[str, bool]:
    run, fools = judged(patch), not patch.right and naive(patch)
    outcome = next(outcome for outcome in run.outcomes if outcome.status != "not_selected")
    miss = "MISS" if (outcome.status == "verified") != patch.right else ""
    print(f"{miss:4} {patch.name:48} {outcome.status:9} {outcome.reason}", flush=True)
    return outcome.status, fools


def main(*words: str) -> None:
    chosen = [patch for patch in patches() if not words or any(word in patch.name for word in words)]
    with scratch.folder() as state, ThreadPoolExecutor(os.cpu_count()) as pool:
        os.environ["PRC_STATE_DIR"] = str(state)
        results = list(pool.map(measure, chosen))
    print("\n| Patches | All | Verified | Uncertain | Rejected |\n|---|---|---|---|---|")
    for right, label in ((False, "Wrong"), (True, "Right")):
        statuses = [
            status for patch, (status, _) in zip(chosen, results, strict=True) if patch.right == right
        ]
        counts = (str(statuses.count(status)) for status in ("verified", "uncertain", "rejected"))
        print(f"| {label} | {len(statuses)} | {' | '.join(counts)} |")
    print(f"\nWrong patches with the finding gone and the tests green: {sum(fools for _, fools in results)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
