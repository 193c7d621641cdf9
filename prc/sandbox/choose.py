"""From the operator's options to a sandbox."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from prc import process, scratch
from prc.errors import InputError, PrcError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.diagnosis import Diagnosis
from prc.model.sandbox import Job, SandboxOptions
from prc.model.tree import Tree
from prc.paths import name_of, parents_of
from prc.sandbox import toolchains
from prc.sandbox.bubblewrap import HOW_TO_GET, open_bubblewrap
from prc.sandbox.local import LocalSandbox, Runtime
from prc.sandbox.stage import Bind
from prc.tree import snapshot

_WORKSPACE = Path("/workspace")
_RESERVED = tuple(map(Path, ("/", "/tmp", "/prc", "/usr", "/etc")))


def open_sandbox(options: SandboxOptions, original: Tree, hidden: Sequence[Path] = ()) -> LocalSandbox:
    """The sandbox for copies of `original`. No job ever sees the `hidden` paths."""
    name = options.verifier_runtime or ("docker" if options.verifier_image else "bwrap")
    runtime: Runtime
    if name == "bwrap":
        if options.verifier_image:
            raise InputError(
                "--verifier-image is for Docker and Podman; drop it, or --verifier-runtime bwrap"
            )
        tools = toolchains.find(options.verifier_env, original.root)
        runtime, shared = open_bubblewrap(options, tools.search), [Bind(path, path) for path in tools.paths]
        # In the original's place, an editable install of the original is one of the copy.
        workspace = _WORKSPACE if original.root in _RESERVED else original.root
    else:
        runtime, shared, workspace = _engine(name, options), [], _WORKSPACE
    return LocalSandbox(
        runtime=runtime,
        options=options,
        original=original.root,
        workspace=workspace,
        shared=(*shared, *_node_modules(original, workspace), *_named_mounts(options, original, workspace)),
        hidden=tuple(path.resolve() for path in hidden),
    )


def diagnose() -> list[Diagnosis]:
    """Which sandboxes work on this machine, found by trying each."""
    from prc.sandbox.containers import version_of

    return [
        _tried("bubblewrap", _try_bubblewrap),
        _tried("docker", lambda: f"engine {version_of('docker')}"),
        _tried("podman", lambda: f"engine {version_of('podman')}"),
    ]


def _engine(name: str, options: SandboxOptions) -> Runtime:
    from prc.sandbox.containers import open_engine

    if options.verifier_image is None:
        raise InputError(f"--verifier-runtime {name} needs --verifier-image; or use --verifier-runtime bwrap")
    if options.verifier_env is not None:
        raise InputError("--verifier-env is for bubblewrap; a container uses the Python of its image")
    return open_engine("podman" if name == "podman" else "docker", options, options.verifier_image)


def _node_modules(original: Tree, workspace: Path) -> Iterator[Bind]:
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


def _modules_at(path: Path) -> Path | None:
    source = Path(os.path.realpath(path))
    return source if source.name == "node_modules" and source.is_dir() else None


def _named_mounts(options: SandboxOptions, original: Tree, workspace: Path) -> Iterator[Bind]:
    entries = original.inventory.entries
    for path in options.verifier_mounts:
        if not os.path.exists(original.root / path):
            raise InputError(f"--verifier-mount {path}: the project has no such path")
        if path in entries or any(entries[p].kind == "link" for p in parents_of(path) if p in entries):
            raise InputError(
                f"--verifier-mount {path} is in the project, and would hide the fix; name an ignored path"
            )
        yield Bind(original.root / path, workspace / path)


def _tried(name: str, attempt: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, True, attempt())
    except PrcError as error:
        return Diagnosis(name, False, str(error))


def _try_bubblewrap() -> str:
    with scratch.folder() as folder:
        empty = snapshot.take_copy(folder)
        sandbox = open_sandbox(SandboxOptions(), empty)
        try:
            sandbox.run(Job(tree=empty, argv=("true",)), Deadline(10))
        except UnavailableError as error:
            raise UnavailableError(
                f"{str(error).partition('. Run ')[0]}. Allow it user namespaces, and {HOW_TO_GET}"
            ) from error
    said = process.run(["bwrap", "--version"], deadline=Deadline(10)).stdout
    return said.decode(errors="replace").strip()
