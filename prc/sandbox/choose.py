"""From the operator's options to a sandbox."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from prc import process, scratch
from prc.errors import InputError, PrcError
from prc.model.deadline import Deadline
from prc.model.diagnosis import Diagnosis
from prc.model.sandbox import Job, SandboxOptions
from prc.model.tree import Tree
from prc.paths import parents_of
from prc.sandbox import dependencies, toolchains
from prc.sandbox.bubblewrap import open_bubblewrap
from prc.sandbox.local import LocalSandbox, Runtime
from prc.sandbox.stage import Bind
from prc.tree import snapshot

_WORKSPACE = Path("/workspace")
_ASIDE = Path("/prc/workspace")  # where the copy hides nothing of an image
_RESERVED = tuple(map(Path, ("/", "/tmp", "/prc", "/usr", "/etc")))


def open_sandbox(options: SandboxOptions, original: Tree, hidden: Sequence[Path] = ()) -> LocalSandbox:
    """The sandbox for copies of `original`. No job ever sees the `hidden` paths."""
    name = options.verifier_runtime or ("docker" if options.verifier_image else "bwrap")
    if name != "bwrap":
        return _in_a_container(name, options, original, hidden)
    if options.verifier_image:
        raise InputError("--verifier-image is for Docker and Podman; drop it, or --verifier-runtime bwrap")
    tools = toolchains.find(options.verifier_env, original.root)
    # In the original's place, an editable install of the original is one of the copy.
    workspace = _WORKSPACE if original.root in _RESERVED else original.root
    sandbox = _sandbox(open_bubblewrap(options, tools), options, original, workspace, hidden)
    neighbours, unlisted = dependencies.neighbours(original, tools.environment)
    lent = [Bind(path, path) for path in (*tools.paths, *neighbours)]
    shared = (*lent, *dependencies.node_modules(original, workspace), *sandbox.shared)
    return evolve(sandbox, shared=shared, unlisted=tuple(unlisted))


def diagnose() -> list[Diagnosis]:
    """Which sandboxes work on this machine, found by trying each."""
    from prc.sandbox.containers import version_of

    return [
        _tried("bubblewrap", _try_bubblewrap),
        _tried("docker", lambda: f"engine {version_of('docker')}"),
        _tried("podman", lambda: f"engine {version_of('podman')}"),
    ]


def _in_a_container(
    name: str, options: SandboxOptions, original: Tree, hidden: Sequence[Path]
) -> LocalSandbox:
    """The image's own `node_modules` come first, as the host's may be built for another system."""
    from prc.sandbox.containers import open_engine

    if options.verifier_image is None:
        raise InputError(f"--verifier-runtime {name} needs --verifier-image; or use --verifier-runtime bwrap")
    if options.verifier_env is not None:
        raise InputError("--verifier-env is for bubblewrap; a container uses the Python of its image")
    engine = open_engine("podman" if name == "podman" else "docker", options, options.verifier_image)
    aside = _sandbox(engine, options, original, _ASIDE, hidden)
    if links := dependencies.in_image(aside, original, engine.working_folder):
        return evolve(aside, links=links, image_copy=engine.working_folder)
    sandbox = _sandbox(engine, options, original, _WORKSPACE, hidden)
    return evolve(sandbox, shared=(*dependencies.node_modules(original, _WORKSPACE), *sandbox.shared))


def _sandbox(
    runtime: Runtime, options: SandboxOptions, original: Tree, workspace: Path, hidden: Sequence[Path]
) -> LocalSandbox:
    return LocalSandbox(
        runtime=runtime,
        options=options,
        original=original.root,
        inventory=original.inventory,
        workspace=workspace,
        shared=tuple(_named_mounts(options, original, workspace)),
        hidden=tuple(path.resolve() for path in hidden),
    )


def _named_mounts(options: SandboxOptions, original: Tree, workspace: Path) -> Iterator[Bind]:
    entries = original.inventory.entries
    for name in options.verifier_mounts:
        source = Path(os.path.normpath(original.root / name))
        if not source.exists():
            raise InputError(f"--verifier-mount {name}: {source} does not exist")
        path = os.path.relpath(source, original.root)
        if path in (".", *entries) or any(
            entries[p].kind == "link" for p in parents_of(path) if p in entries
        ):
            raise InputError(
                f"--verifier-mount {name} is in the project, and would hide the fix; name an ignored path"
            )
        place = path if source.is_relative_to(original.root) else name
        yield Bind(source, Path(os.path.normpath(workspace / place)))


def _tried(name: str, attempt: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, True, attempt())
    except PrcError as error:
        return Diagnosis(name, False, str(error))


def _try_bubblewrap() -> str:
    with scratch.folder() as folder:
        empty = snapshot.take_copy(folder)
        open_sandbox(SandboxOptions(), empty).run(Job(tree=empty, argv=("true",)), Deadline(10))
    said = process.run(["bwrap", "--version"], deadline=Deadline(10)).stdout
    return said.decode(errors="replace").strip()
