"""Where a new test goes so that Maven runs it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from prc.languages.base.parts import TestPlace
from prc.model.tree import Tree


def places(tree: Tree, source: PurePosixPath, tag: str) -> Iterator[TestPlace]:
    """Where a test of the file may go."""
    module, found, rest = f"/{source}".partition("/src/main/java/")
    pom = f"{module}/pom.xml".lstrip("/")
    text = tree.read(pom) if found and tree.inventory.has_file(pom) else b""
    if b"junit" in text:
        name = f"{source.stem}{tag}Test"
        path = PurePosixPath(f"{module}/src/test/java/{rest}".lstrip("/")).with_name(f"{name}.java")
        version = 5 if b"jupiter" in text else 4
        yield TestPlace(
            str(path), f"Maven runs it. Write the JUnit {version} class `{name}` in the same package."
        )


def imports(path: str, text: str, own: set[str]) -> dict[str, bool] | None:
    """No Java file is the subject of a first test, which could not be audited."""
    return None
