"""The packages of a JavaScript project that have tests of their own."""

import json
import posixpath
from collections.abc import Iterable

from attrs import evolve

from prc.errors import InputError
from prc.inputs import MIB, read_bytes
from prc.languages.base.report import SuiteRequest
from prc.languages.javascript import JAVASCRIPT
from prc.languages.javascript.script import Start, start_of
from prc.model.tree import Tree
from prc.paths import parents_of
from prc.tree.node_build import manifests

_RUNS_MEMBERS = frozenset(("npm", "yarn", "pnpm", "bun", "turbo", "lerna", "nx"))


def starts(tree: Tree) -> dict[str, Start]:
    """By folder. If the top does not start tests itself, as with workspaces, each package that does."""
    texts = dict(manifests(tree))
    top = start_of(texts.pop("", ""))
    found = {} if top.program else {folder: start_of(text, top.runner) for folder, text in texts.items()}
    members = {folder: start for folder, start in found.items() if _has_own_tests(start)}
    if members and _RUNS_MEMBERS.issuperset(top.left_out):  # its runner is only installed for them
        top = evolve(top, runner=None)
    return {"": top, **members}


def _has_own_tests(start: Start) -> bool:
    return bool(start.program or (start.runner and start.left_out))


def start_on_disk(request: SuiteRequest, file: str) -> tuple[str, Start]:
    """The package that runs a test file. For after a run, when its tree may be a copy that is gone."""
    top = Start()
    for folder in ("", *reversed(parents_of(file))):
        try:
            manifest = read_bytes(
                (request.original or request.tree.root) / manifest_in(folder), "manifest", MIB
            )
        except InputError:
            continue
        start = start_of(manifest.decode("utf-8-sig", "replace"), top.runner)
        if _has_own_tests(start) if folder else start.program:
            return folder, start
        top = top if folder else start
    return "", top


def by_prefix(folders: Iterable[str]) -> dict[str, str]:
    """The folders as `innermost` takes them, to find the package that holds a file."""
    return {folder and f"{folder}/": folder for folder in folders}


def manifest_in(folder: str) -> str:
    """The path of a package's manifest."""
    return posixpath.join(folder, "package.json")


def installed(request: SuiteRequest, folder: str, name: str) -> str | None:
    """The way from a package to something in its `node_modules`, or in one above it."""
    for steps, parent in enumerate(reversed(["", *parents_of(manifest_in(folder))])):
        if ((request.original or request.tree.root) / parent / "node_modules" / name).exists():
            return f"{'../' * steps}node_modules/{name}"
    return None


def major_version(request: SuiteRequest, folder: str, name: str) -> int | None:
    """That of an installed package, if this machine has it."""
    way = installed(request, folder, f"{name}/package.json") or ""
    try:
        manifest = read_bytes((request.original or request.tree.root) / folder / way, "manifest", MIB)
        return int(json.loads(manifest)["version"].partition(".")[0])
    except (InputError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def is_script(path: str) -> bool:
    """Whether Node runs the file, itself or through a loader."""
    return JAVASCRIPT.owns(path)
