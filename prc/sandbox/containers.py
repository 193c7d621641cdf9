"""Isolation in a container of a Docker or Podman engine. No image is ever pulled."""

import contextlib
import os
import re
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import docker
from attrs import frozen
from docker.context import ContextAPI
from docker.errors import DockerException, NotFound
from docker.types import LogConfig, Mount, Ulimit
from docker.utils import kwargs_from_env

from prc import scratch
from prc.errors import UnavailableError
from prc.inputs import MIB
from prc.model.change import sha256
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Completed, Ending, SandboxOptions
from prc.records.ids import content_id
from prc.sandbox.local import OPEN_FILES, at_most_hard
from prc.sandbox.stage import STARTED, StagedJob
from prc.sandbox.watch import Watch

EngineName = Literal["docker", "podman"]
OWNER_LABEL, STAGE_LABEL = "prc.owner", "prc.stage"
_REQUEST_SECONDS = 30
_CPU_PERIOD = 100_000
_USER_PROCESSES = 2**15
_DIGESTS = ".prc-digests"
_SHELL_IS_MISSING = re.compile(r"/bin/sh\W+(?:no such file|not found)", re.I)
_NO_SHELL = (
    "the image has no /bin/sh; give --verifier-image one with a shell, such as its -dev or debug variant"
)
# The shell stays as process 1, to reap orphans.
_START = f"""sha256sum -c {INPUT_FOLDER}/{_DIGESTS} >/dev/null || {{
  echo "the container does not see the project's bytes. The image needs sha256sum, and the engine must" \\
    "see this machine's temporary folder: set TMPDIR to one that it shares" >&2; exit 125; }}
: >{OUTPUT_FOLDER}/{STARTED} && "$@"; exit $?"""


@frozen
class Engine:
    """An engine that answered, and an image that it has."""

    isolation: EngineName
    sha256: str
    connection: Mapping[str, Any]
    options: SandboxOptions
    image_id: str
    volumes: tuple[str, ...]
    rootless: bool
    selinux: bool
    working_folder: Path  # the image's

    def lend(self, programs: Sequence[str]) -> tuple["Engine", Sequence[Path]]:
        """A container runs the programs of its image."""
        return self, ()

    def why_not_started(self, complaint: str) -> str:
        """Some engines tell only now that the image has no shell."""
        said = f"the {self.isolation} sandbox did not start; it {complaint}. Check the --verifier-* limits"
        return _NO_SHELL if _SHELL_IS_MISSING.search(complaint) else said

    def execute(
        self, stage: StagedJob, argv: Sequence[str], env: Mapping[str, str], limit: int, watch: Watch
    ) -> Completed:
        """Run the command in a new container, which is removed whatever happens."""
        _write_digests(stage)
        name = f"prc-{secrets.token_hex(8)}"
        with _client(self.isolation, self.connection) as api:
            _remove_abandoned(api)
            try:
                self._create(api, name, stage, argv, env)
                done = _follow(api, name, limit, watch)
            except BaseException as error:
                try:
                    _remove(self.isolation, api, name)
                except UnavailableError as leftover:
                    if isinstance(error, Exception):
                        raise
                    error.add_note(str(leftover))
                raise
            _remove(self.isolation, api, name)
            return done

    def _create(
        self, api: docker.APIClient, name: str, stage: StagedJob, argv: Sequence[str], env: Mapping[str, str]
    ) -> None:
        uid, gid = self._user(stage)
        api.create_container(
            self.image_id,
            name=name,
            entrypoint=["/bin/sh", "-c", _START, "sh"],
            command=list(argv),
            environment=dict(env),
            user=f"{uid}:{gid}",
            working_dir=str(stage.workspace),
            hostname="localhost",
            labels={OWNER_LABEL: owner(), STAGE_LABEL: str(stage.folder)},
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,  # a proxy's address may hold a password
            host_config=self._host_config(api, stage),
        )

    def _user(self, stage: StagedJob) -> tuple[int, int]:
        """In rootless Docker, user 0 is the caller, and any other could not read the caller's files."""
        return (0, 0) if self.rootless and self.isolation == "docker" else stage.user

    def _host_config(self, api: docker.APIClient, stage: StagedJob) -> Any:
        options = self.options
        memory, space = options.verifier_memory_mb * MIB, options.verifier_tmpfs_mb * MIB
        ours = {stage.folder, stage.copy.parent}
        relabelled = [bind for bind in stage.binds if self.selinux and ours.intersection(bind.source.parents)]
        taken = {str(bind.target) for bind in stage.binds}
        # runc gives a tmpfs the mode of the image's folder, whatever is asked, so the user must own it.
        tmp_owner = "U" if self.isolation == "podman" else f"uid={self._user(stage)[0]}"
        ulimits = {"nofile": OPEN_FILES, "fsize": space, "core": 0}
        if self.isolation == "podman":  # its default is over what some machines let it set
            ulimits["nproc"] = at_most_hard("nproc", _USER_PROCESSES)
        config = api.create_host_config(
            network_mode="host" if stage.network else "none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            cpu_period=_CPU_PERIOD,
            cpu_quota=round(options.verifier_cpus * _CPU_PERIOD),
            pids_limit=options.verifier_pids,
            ulimits=[Ulimit(name=name, soft=value, hard=value) for name, value in ulimits.items()],
            shm_size=space,
            tmpfs={
                **{
                    volume: "ro" for volume in self.volumes if volume not in taken
                },  # else writable, unbounded
                "/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={space},{tmp_owner}",
            },
            log_config=LogConfig(type="none"),
            binds=[f"{s}:{t}:{'rw' if writable else 'ro'},Z" for s, t, writable in relabelled],
            mounts=[
                Mount(str(bind.target), str(bind.source), type="bind", read_only=not bind.writable)
                for bind in stage.binds
                if bind not in relabelled
            ],
        )
        if self.rootless and self.isolation == "podman":
            config["UsernsMode"] = "keep-id"
        return config


def open_engine(name: EngineName, options: SandboxOptions, image: str) -> Engine:
    """Raises `UnavailableError` if the engine does not answer, lacks the image or cannot hold the limits."""
    connection = _connection(name)
    with _client(name, connection) as api:
        version, info = api.version(), api.info()
        try:
            found = api.inspect_image(image)  # type: ignore[no-untyped-call, unused-ignore]
        except NotFound:
            raise UnavailableError(
                f"{name} does not have the image {image}, and prc never pulls; pull or build it first"
            ) from None
        connection["version"] = api.api_version
    if not (info.get("MemoryLimit") and info.get("PidsLimit")):
        raise UnavailableError(
            f"{name} cannot limit memory and processes here; it needs cgroup v2 if rootless"
        )
    security = " ".join(info.get("SecurityOptions") or ())
    return Engine(
        isolation="podman" if "Podman" in str(version.get("Components")) else "docker",
        sha256=content_id(version),
        connection=connection,
        options=options,
        image_id=found["Id"],
        volumes=tuple((found.get("Config") or {}).get("Volumes") or ()),
        rootless="name=rootless" in security,
        selinux="name=selinux" in security,
        working_folder=Path((found.get("Config") or {}).get("WorkingDir") or "/"),
    )


def version_of(name: EngineName) -> str:
    """The version of the engine. Raises `UnavailableError` if it does not answer."""
    with _client(name, _connection(name)) as api:
        return str(api.version()["Version"])


def owner() -> str:
    """The label of the containers that this user of this machine may clear."""
    return f"{socket.gethostname()}:{os.geteuid()}"


def _connection(name: EngineName) -> dict[str, Any]:
    with _explained(name):
        found: dict[str, Any] = dict(kwargs_from_env())
        if name == "podman" and (address := os.environ.get("CONTAINER_HOST")):
            return {"base_url": address}
        if name == "podman" and "base_url" not in found:
            return {"base_url": f"unix://{os.environ.get('XDG_RUNTIME_DIR', '/run')}/podman/podman.sock"}
        if "base_url" not in found and (context := ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))):
            found["base_url"] = context.Host
        return found


@contextlib.contextmanager
def _client(name: EngineName, connection: Mapping[str, Any]) -> Iterator[docker.APIClient]:
    with _explained(name), docker.APIClient(timeout=_REQUEST_SECONDS, **connection) as api:
        yield api


@contextlib.contextmanager
def _explained(name: EngineName) -> Iterator[None]:
    try:
        yield
    except docker.errors.APIError as error:
        if _SHELL_IS_MISSING.search(str(error.explanation)):
            raise UnavailableError(_NO_SHELL) from error
        raise UnavailableError(f"{name} refused: {error.explanation}") from error
    except (DockerException, OSError) as error:
        start = "`podman system service --time=0`" if name == "podman" else "the Docker engine"
        variable = "CONTAINER_HOST" if name == "podman" else "DOCKER_HOST"
        raise UnavailableError(
            f"cannot reach {name}: start {start}, or set {variable} to its socket ({error})"
        ) from error


def _write_digests(stage: StagedJob) -> None:
    """A folder that the engine cannot see may be mounted as an empty one, with no error."""
    rows = [f"{sha256(b'')}  /dev/null\n"]
    for path, entry in stage.entries.items():
        if entry.kind == "file" and not {"\\", "\n", "\r"} & set(path):  # sha256sums differ on these
            rows.append(f"{entry.sha256}  ./{path}\n")
    file = stage.folder / "in" / _DIGESTS
    file.write_bytes(os.fsencode("".join(rows)))
    file.chmod(0o644)


def _follow(api: docker.APIClient, name: str, limit: int, watch: Watch) -> Completed:
    begin = time.monotonic()
    stdout, stderr = bytearray(), bytearray()
    frames = api.attach(name, stream=True, demux=True)
    reader = threading.Thread(target=_drain, args=(frames, stdout, stderr, limit), daemon=True)
    reader.start()
    try:
        api.start(name)
        while reader.is_alive() and not (watch.cancelled or watch.expired):
            reader.join(0.05)
        ending: Ending = "exited"
        if max(len(stdout), len(stderr)) > limit:
            ending = "output_limit"
        elif reader.is_alive():
            ending = "cancelled" if watch.cancelled else "timeout"
    finally:
        with contextlib.suppress(DockerException, OSError):
            frames.close()
    return Completed(
        ending=ending,
        exit_code=api.wait(name, timeout=_REQUEST_SECONDS)["StatusCode"] if ending == "exited" else -9,
        stdout=bytes(stdout[:limit]),
        stderr=bytes(stderr[:limit]),
        seconds=time.monotonic() - begin,
    )


def _drain(frames: Iterable[Any], stdout: bytearray, stderr: bytearray, limit: int) -> None:
    with contextlib.suppress(Exception):  # the stream is closed under us when a job or the engine is stopped
        for out, err in frames:
            stdout += out or b""
            stderr += err or b""
            if max(len(stdout), len(stderr)) > limit:
                return


def _remove(engine: EngineName, api: docker.APIClient, name: str) -> None:
    try:
        with contextlib.suppress(NotFound):
            api.remove_container(name, v=True, force=True)
    except docker.errors.APIError as error:
        raise UnavailableError(
            f"cannot remove a container; run `{engine} rm --force {name}` ({error})"
        ) from error
    except (DockerException, OSError) as error:
        raise UnavailableError(
            f"{engine} stopped answering during a job; start it, and run prc again, "
            f"which also removes the container {name}"
        ) from error


def _remove_abandoned(api: docker.APIClient) -> None:
    """A live run holds the lock of its stage, so a container whose stage is free or gone has no owner."""
    for container in api.containers(all=True, filters={"label": f"{OWNER_LABEL}={owner()}"}):
        with contextlib.suppress(OSError):  # locked, or another run is removing it
            with (
                contextlib.suppress(FileNotFoundError),
                scratch.locked(Path(container["Labels"][STAGE_LABEL]), wait=False),
            ):
                pass
            api.remove_container(container["Id"], v=True, force=True)
