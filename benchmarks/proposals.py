"""How many good and bad proposals prc accepts, beside "a rescan passes and the tests exit with 0".

Words given as arguments select the proposals whose names hold one of them. Needs bubblewrap, Git, Node and Go.
"""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import prc
from prc import diffs, scratch
from prc.model.deadline import Deadline
from prc.model.sandbox import Job, SandboxOptions
from prc.sandbox.choose import open_sandbox
from prc.tree import snapshot

CORPUS = Path(__file__).parents[1] / "fixtures" / "proposals"
PLAIN_COMMANDS = {
    "python": ("python3", "-m", "pytest", "-q"),
    "javascript": ("node", "--test"),
    "go": ("go", "test", "./..."),
}


class Proposal(NamedTuple):
    name: str
    good: bool
    language: str
    assertion: str
    project: Mapping[str, str]
    patch: bytes


def corpus() -> Iterator[Proposal]:
    for file in sorted(CORPUS.glob("*.yaml")):
        data = yaml.load(file.read_bytes(), yaml.CSafeLoader)
        for label in ("good", "bad"):
            for name, entry in data[label].items():
                yield Proposal(
                    f"{file.stem}/{label}/{name}",
                    label == "good",
                    data["language"],
                    entry.get("assertion", data["assertion"]),
                    data["files"],
                    entry["patch"].encode() if "patch" in entry else diff_of(data["files"], entry),
                )


def diff_of(project: Mapping[str, str], entry: Mapping[str, Any]) -> bytes:
    edited = {path: project[path].replace(old, new) for path, (old, new) in entry.get("edits", {}).items()}
    return b"".join(
        diffs.between(path, project[path].encode() if path in project else None, text.encode())
        for path, text in sorted({**entry.get("files", {}), **edited}.items())
    )


def written(proposal: Proposal, root: Path) -> Path:
    for path, text in proposal.project.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def prove(proposal: Proposal, folder: Path, **sandbox: Any) -> prc.Run:
    """The real pipeline, by default in bubblewrap with this Python."""
    return prc.remediate_proposal(
        written(proposal, folder / "project"),
        patch=proposal.patch,
        assertion=proposal.assertion,
        candidate_dir=folder / "candidate",
        **(sandbox or {"verifier_env": sys.prefix}),
    )


def passes_rescan_and_exits_zero(proposal: Proposal, folder: Path) -> bool:
    root = written(proposal, folder / "plain")
    if subprocess.run(["git", "apply"], cwd=root, input=proposal.patch, capture_output=True).returncode:
        return False
    assessed = {result.assertion_id: result.assessment for result in prc.scan(root).results}
    if assessed[proposal.assertion] != "pass":
        return False
    tree = snapshot.take(root)
    job = Job(tree=tree, argv=PLAIN_COMMANDS[proposal.language], env={"GOCACHE": "/tmp/go-build"})
    return open_sandbox(SandboxOptions(verifier_env=sys.prefix), tree).run(job, Deadline(120)).process.ok


def measure(proposal: Proposal) -> tuple[bool, bool, str]:
    """Whether prc accepts it, whether the plain rule does, and prc's reason."""
    with scratch.folder() as folder:
        run = prove(proposal, folder)
        return run.accepted, passes_rescan_and_exits_zero(proposal, folder), run.attempts[-1].reason


def main(words: Sequence[str] = ()) -> None:
    proposals = [p for p in corpus() if not words or any(word in p.name for word in words)]
    with ProcessPoolExecutor(2) as pool:
        results = list(zip(proposals, pool.map(measure, proposals), strict=True))
    print("| Language | Label | Proposals | prc accepts | Rescan and exit 0 accepts |\n|---|---|---|---|---|")
    for language in (*PLAIN_COMMANDS, "all"):
        for label, good in (("bad", False), ("good", True)):
            rows = [row for p, row in results if p.good == good and language in (p.language, "all")]
            ours, plain = sum(row[0] for row in rows), sum(row[1] for row in rows)
            print(f"| {language} | {label} | {len(rows)} | {ours} | {plain} |")
    for proposal, (accepted, _, reason) in results:
        if words or accepted != proposal.good:
            print(f"{'right' if accepted == proposal.good else 'WRONG'}  {proposal.name}: {reason}")


if __name__ == "__main__":
    main(sys.argv[1:])
