"""The installed dependencies that lie in and around a project, or in its image."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from attrs import evolve

from prc.model.deadline import Deadline
from prc.model.sandbox import Job, Sandbox
from prc.model.tree import Tree
from prc.paths import name_of
from prc.sandbox.environments import enclosing
from prc.sandbox.stage import Bind
from prc.tree import snapshot

_MANIFESTS = ("pyproject.toml", "setup.py", "package.json")
_LOCAL_URL = re.compile(r'"url":\s*"file://([^"]+)"')
# What installing or building leaves among sources, and importing them needs.
_BUILT = re.compile(r"(?:_\w*version\w*|version)\.py|.*\.(?:so|mo|egg-info)|__pycache__|node_modules|dist")
_LIST_FOLDERS = r'for path; do [ ! -d "$path" ] || printf "%s\0" "$path"; done'


def node_modules(original: Tree, workspace: Path) -> Iterator[Bind]:
    """The project chooses where a link leads, so only one to another `node_modules` is honoured."""
    inventory = original.inventory
    omitted = [path for paths in inventory.omitted.values() for path in paths]
    for path in omitted:
        if name_of(path) == "node_modules" and (source := _modules_at(original.root / path)):
            yield Bind(source, workspace / path)
    if "node_modules" in inventory.entries and inventory.entries["node_modules"].kind == "link":
        link = original.root / "node_modules"
        if source := _modules_at(link):
            yield Bind(source, Path(os.path.normpath(workspace / link.readlink())))


def neighbours(original: Tree, environment: Path) -> tuple[list[Path], list[Path]]:
    """What a member of a workspace imports from around it, and the paths in that which must stay hidden.

    That is each `node_modules` above it, and each package of the same workspace that is installed by reference.
    """
    project, above = original.root, enclosing(original.root)
    if not above:
        return [], []
    is_package = original.inventory.has_file("package.json")
    modules = [f / "node_modules" for f in above if is_package and _modules_at(f / "node_modules")]
    links = (link for folder in (project / "node_modules", *modules) for link in _links_in(folder))
    packages = {
        folder
        for folder in map(Path.resolve, (*_editable(environment), *links))
        if folder.is_relative_to(above[-1]) and any(os.path.isfile(folder / name) for name in _MANIFESTS)
        if not folder.is_relative_to(project) and "node_modules" not in folder.parts
    }
    left_out = (
        folder / path
        for folder in packages
        for paths in snapshot.take(folder).inventory.omitted.values()
        for path in paths
        if not _BUILT.fullmatch(name_of(path))
    )
    hidden = [p for p in left_out if p != environment and not (p.is_symlink() or p.is_relative_to(project))]
    return [*modules, *sorted(packages)], hidden


def in_image(sandbox: Sandbox, original: Tree, working_folder: Path) -> dict[str, Path]:
    """Each `node_modules` that the image has for a package, if it was built with the project in its WORKDIR."""
    manifests = (path for path in original.inventory.files() if name_of(path) == "package.json")
    wanted = [posixpath.join(posixpath.dirname(path), "node_modules") for path in manifests]
    if not wanted:
        return {}
    nothing = snapshot.Snapshot(original.root, evolve(original.inventory, entries={}))
    argv = ("sh", "-c", _LIST_FOLDERS, "sh", *(str(working_folder / path) for path in wanted))
    found = os.fsdecode(sandbox.run(Job(tree=nothing, argv=argv), Deadline(60)).process.stdout).split("\0")
    return {path: working_folder / path for path in wanted if str(working_folder / path) in found}


def _editable(environment: Path) -> Iterator[Path]:
    """The folders of editable installs, as installers record them (PEP 610)."""
    for file in environment.glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
        text = file.read_text(errors="replace")
        if re.search(r'"editable":\s*true', text) and (url := _LOCAL_URL.search(text)):
            yield Path(unquote(url[1]))


def _links_in(modules: Path) -> Iterator[Path]:
    return (path for pattern in ("*", "@*/*") for path in modules.glob(pattern) if path.is_symlink())


def _modules_at(path: Path) -> Path | None:
    source = Path(os.path.realpath(path))
    return source if source.name == "node_modules" and source.is_dir() else None
