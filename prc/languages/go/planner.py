"""Where a new test goes so that `go test` runs it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from prc.languages.base.parts import TestPlace, nearest
from prc.model.tree import Tree

_PACKAGE = re.compile(rb"^(?:\xef\xbb\xbf)?package[ \t]+(\w+)", re.M)
_CONDITIONAL = re.compile(rb'^//(?:go:build| \+build) |^import "C"', re.M)
_PASSED_OVER = re.compile(
    r"(?:^|/)(?:[._]|(?:testdata|vendor)/)"
    r"|_(?:aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|plan9|solaris|wasip1|windows"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(?:_\w+)?\.go$"
)


def places(tree: Tree, source: PurePosixPath, tag: str) -> Iterator[TestPlace]:
    """Where a test of the file may go."""
    data = tree.read(str(source))
    package = _PACKAGE.search(data)
    built = not _PASSED_OVER.search(str(source)) and not _CONDITIONAL.search(data)
    if package and built and nearest(tree, source, "go.mod") == "go.mod":
        advice = (
            f"`go test ./...` runs it. Start it with `package {package[1].decode()}`, and fail with "
            f"`t.Errorf` in functions named like `func TestExample{tag}(t *testing.T)`."
        )
        yield TestPlace(str(source.with_name(f"{source.stem}{tag}_test.go")), advice)


def imports(path: str, text: str, own: set[str]) -> dict[str, bool] | None:
    """Each import, and whether it needs a package."""
    names = re.findall(r'^(?:import)?[ \t]+(?:\w+ )?"([^"\n]+)"', text, re.M)
    return {name: "." in name.partition("/")[0] for name in names}
