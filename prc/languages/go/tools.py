"""`go vet` where the project runs it, and gofmt, which is every Go project's."""

import posixpath
import re
from collections.abc import Iterator

from attrs import evolve

from prc.languages.base.tools import (
    CACHE_FOLDER,
    CheckerOutput,
    Commands,
    Tool,
    ToolCommand,
    read_located,
    settings,
    within,
)
from prc.languages.go import GO
from prc.languages.go.runner import OFFLINE, module_cache
from prc.model.sandbox import Completed
from prc.model.tree import Tree
from prc.paths import is_test, name_of

NAMES = ("go-vet", "gofmt")
_GOLANGCI = dict.fromkeys((".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"), "")


def find(tree: Tree, commands: Commands) -> Iterator[Tool]:
    """golangci-lint runs vet unless it is told not to."""
    modules = [path for path in tree.inventory.files() if name_of(path) == "go.mod" and not is_test(path)]
    if not modules:
        return
    simplifies = any("-s" in (use.arguments or ()) for use in commands("gofmt"))
    yield Tool(
        name="gofmt",
        role="formatter",
        program="gofmt",
        arguments=("-w", "-s") if simplifies else ("-w",),
        installed_by="system",
        command=ToolCommand((), modules[0]),
        covers=GO.owns,
        empty_file=b"package p\n",
    )
    vets = [use for use in commands("go") if use.arguments and use.arguments[0] == "vet"]
    if use := next(iter([*vets, *commands("golangci-lint"), *settings(tree, _GOLANGCI)]), None):
        downloads = module_cache()
        modules_at = {"GOMODCACHE": str(downloads[0])} if downloads else {}
        for folder in map(posixpath.dirname, modules):
            yield Tool(
                name="go-vet",
                role="checker",
                program="go",
                arguments=("vet", "./..."),
                installed_by="system",
                command=use._replace(folder=folder),
                covers=within(folder, GO.owns),
                read=_read_vet,
                env={**OFFLINE, "GOCACHE": CACHE_FOLDER, **modules_at},
                mounts=downloads,
            )


def _read_vet(done: Completed) -> CheckerOutput:
    """A package that does not compile or load is not analysed."""
    said, stopped = re.subn(rb"(?m)^vet: ", b"", done.stderr)
    unloaded = re.search(rb"GOPROXY=off|no required module|missing go\.sum|is not in std", said)
    return CheckerOutput(read_located(evolve(done, stderr=said)).diagnostics, not (stopped or unloaded))
