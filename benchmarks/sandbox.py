"""What a sandboxed run of a trivial suite costs, beside the same suite with no help from prc.

The Docker row needs PRC_TEST_IMAGE_PYTHON, an image with pytest.
"""

import os
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import seconds
from prc import scratch
from prc.model.deadline import Deadline
from prc.model.sandbox import SandboxOptions
from prc.model.tree import Tree
from prc.sandbox.choose import open_sandbox
from prc.testing.suite import Suite
from prc.tree import snapshot

ROUNDS = 11
PYTEST = ("-B", "-m", "pytest", "-q", "-p", "no:cacheprovider")


def compare(name: str, target: float, tree: Tree, options: SandboxOptions, bare: Sequence[str]) -> None:
    def ours() -> None:
        run = Suite(open_sandbox(options, tree), "python").run(tree, Deadline(60))
        assert run.execution.outcome == "pass", run.log

    def theirs() -> None:
        subprocess.run(bare, cwd=tree.root, check=True, capture_output=True)

    pairs = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS + 1)][1:]
    with_prc, without = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{name}: {with_prc:.3f} s against {without:.3f} s, {with_prc / without:.2f}x (target {target}x)")


def main() -> None:
    environment = inputs.pytest_environment()
    with scratch.folder() as folder:
        (folder / "test_one.py").write_text("def test_one():\n    assert 1 + 1 == 2\n")
        tree = snapshot.take(folder)
        bare = [str(Path(environment, "bin/python3")), *PYTEST]
        compare("bubblewrap, beside pytest", 1.3, tree, SandboxOptions(verifier_env=environment), bare)
        if image := os.environ.get("PRC_TEST_IMAGE_PYTHON"):
            bare = ["docker", "run", "--rm", "--network=none", f"--volume={folder}:/w:ro", "--workdir=/w"]
            bare += [image, "python3", *PYTEST]
            compare("Docker, beside docker run", 1.2, tree, SandboxOptions(verifier_image=image), bare)
