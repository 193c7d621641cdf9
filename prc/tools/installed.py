"""Which copy of a tool runs: that of the project's environment, of pre-commit's cache, on PATH, or in the image."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from prc.detect.scanners import pins
from prc.languages.base.tools import Tool
from prc.model.deadline import Deadline
from prc.model.sandbox import Job, Sandbox
from prc.model.tree import Tree
from prc.sandbox.environments import enclosing, python_environment
from prc.tree.snapshot import Snapshot

_WHICH = 'PATH="$1:$PATH" command -v "$2"'


class Installation(NamedTuple):
    """How to start a tool in the sandbox."""

    words: tuple[str, ...]
    origin: str  # its version if that is known, and its place, for a report
    programs: tuple[str, ...] = ()  # of the host, for the sandbox to show


def on_host(tool: Tool, root: Path, named_environment: str | Path | None) -> Installation | None:
    """For bubblewrap. Nothing is run to find it."""
    if tool.installed_by == "pip":
        return _from_pypi(tool, root, python_environment(named_environment, root))
    # The plug-ins that ESLint's config loads are made for the project's own version.
    return _from_npm(tool, root) or (None if tool.name == "eslint" else _on_path(tool))


def in_image(
    tool: Tool, original: Tree, sandbox: Callable[[], Sandbox], deadline: Deadline
) -> Installation | None:
    """For a sandbox that brings its own programs."""
    ways = {path: entry for path, entry in original.inventory.entries.items() if entry.kind != "file"}
    outline = Snapshot(original.root, evolve(original.inventory, entries=ways))
    folders = ":".join(f"./{folder}/node_modules/.bin" for folder in (tool.command.folder, ""))
    done = sandbox().run(Job(tree=outline, argv=("sh", "-c", _WHICH, "sh", folders, tool.program)), deadline)
    if not done.process.ok:
        return None
    found = os.path.join(done.workspace, os.fsdecode(done.process.stdout).strip())
    return Installation((found,), "from node_modules" if "/node_modules/" in found else "from the image")


def _from_pypi(tool: Tool, root: Path, environment: Path) -> Installation | None:
    """A hook runs in its own environment. For anything else, pre-commit's copy is the second choice."""
    name, pinned = tool.program, pins.python_pins(tool.program, root)

    def is_pinned(one: pins.Installed) -> bool:
        return any(pins.same_version(one.version, pin.version) for pin in pinned)

    cached = list(filter(is_pinned, pins.in_hook_cache(name)))
    wanted = tool.command.hook_dependencies
    own = [one for one in cached if wanted is not None and _hook_dependencies(one.folder) == wanted]
    is_prcs = environment == Path(sys.prefix) and not environment.is_relative_to(root)
    own += pins.installed_in(
        name, environment, "prc's environment" if is_prcs else "the project's environment"
    )
    on_path = shutil.which(name)
    others = pins.installed_in(name, Path(on_path).resolve().parent.parent, "PATH") if on_path else []
    python = (tool.python_option, str(environment / "bin/python3")) if tool.python_option else ()
    for one in (*own, *cached, *others):
        program = str(one.folder / "bin" / name)
        instead = f"; {pinned[0].source} has {pinned[0].version}" if pinned and not is_pinned(one) else ""
        words = (program, *(() if one in own else python))
        return Installation(words, f"{one.version}, from {one.place}{instead}", (program,))
    found = _on_path(tool)
    return found and found._replace(words=(*found.words, *python))


def _hook_dependencies(environment: Path) -> tuple[str, ...] | None:
    try:
        return tuple(json.loads((environment / ".install_state_v1").read_bytes())["additional_dependencies"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _from_npm(tool: Tool, root: Path) -> Installation | None:
    """The package's own, or one that a workspace has hoisted."""
    start = root / tool.command.folder
    inner = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    for folder in (*inner, *enclosing(root)):
        if (program := folder / "node_modules/.bin" / tool.program).is_file():
            manifest = (
                folder
                / "node_modules"
                / {"tsc": "typescript", "biome": "@biomejs/biome"}.get(tool.program, tool.program)
                / "package.json"
            )
            version = re.search(
                rb'"version":\s*"([\w.+-]+)"', manifest.read_bytes() if manifest.is_file() else b""
            )
            origin = f"{version[1].decode()}, " if version else ""
            return Installation((f"./{os.path.relpath(program, start)}",), f"{origin}from node_modules")
    return None


def _on_path(tool: Tool) -> Installation | None:
    """A version manager's shim needs the home folder, which the sandbox does not show."""
    found = shutil.which(tool.program)
    is_usable = found and "/shims/" not in found
    return Installation((tool.program,), "from PATH", programs=(tool.program,)) if is_usable else None
