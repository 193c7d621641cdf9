"""The parts of this machine that bubblewrap shows: programs and libraries, and no one's data."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from prc.errors import InputError
from prc.tree.git import up_to_the_top

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "mime.types", "os-release", "protocols", "services"),
    *("fonts", "ssl/certs", "pki/ca-trust", "pki/tls/certs", "crypto-policies", "java*"),
    *("maven/m2.conf", "maven/logging"),
)
_ENVIRONMENT_NAMES = (".venv", "venv", "env", ".env")
_MAX_LINKS = 8
_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")


@frozen
class Toolchains:
    """Host paths to show where they are, and the folders of PATH."""

    paths: tuple[Path, ...]
    search: tuple[str, ...]


def find(named: str | Path | None, project: Path) -> Toolchains:
    """The system, the Python environment, and the Node, Go, Java and Maven that are on PATH."""
    environment = python_environment(named, project)
    system = [Path(path) for path in _SYSTEM if os.path.exists(path)]
    paths, search = list(_python_paths(environment, project)), [environment / "bin"]
    for name in ("node", "go", "java", "mvn"):
        if found := shutil.which(name):
            program = Path(found).resolve()
            paths += _program_paths(name, program)
            search.append(program.parent)
    own = {path for path in paths if path.exists()}
    own = {path for path in own if path not in system and not {*own, *system} & set(path.parents)}
    settings = [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern) if path.exists()]
    folders = [str(folder) for folder in search[1:] if str(folder) not in SYSTEM_PATH]
    return Toolchains((*system, *settings, *sorted(own)), (str(search[0]), *folders, *SYSTEM_PATH))


def python_environment(named: str | Path | None, project: Path) -> Path:
    """The one that is named, else the project's, the active one, its repository's, or prc's own."""
    if named is not None:
        folder = Path(os.path.abspath(Path(named).expanduser()))
        if not (folder / "bin/python3").exists():
            raise InputError(
                f"--verifier-env {named} has no working bin/python3; name the folder of a virtual environment"
            )
        return _followed(folder)
    on_path = Path(shutil.which("python3") or sys.executable).parent.parent
    active = [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    own = [project / name for name in _ENVIRONMENT_NAMES]
    for folder in (*own, *active, *_shared_environments(project), on_path):
        if _is_environment(folder) and (folder / "bin/python3").exists():
            return _followed(folder.absolute())
    return Path(sys.prefix)


def package_cache(usual: str, configured: str | None = None) -> tuple[Path, ...]:
    """A folder of downloaded packages, usually under the home folder, if there is one."""
    folder = Path(configured or Path.home() / usual)
    return (folder,) if os.path.isdir(folder) else ()


def _shared_environments(project: Path) -> list[Path]:
    """The packages of one repository often share an environment at its top."""
    return [folder / name for folder in up_to_the_top(project)[1:] for name in _ENVIRONMENT_NAMES]


def _followed(folder: Path) -> Path:
    return folder.resolve() if folder.is_symlink() else folder


def _is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def _python_paths(environment: Path, project: Path) -> Iterator[Path]:
    """The environment, and each installation that its interpreter's links lead through."""
    program = environment / "bin/python3"
    prefixes = {environment, program.resolve().parent.parent}
    for _ in range(_MAX_LINKS):
        if program.is_symlink():
            program = Path(os.path.normpath(program.parent / program.readlink()))
            prefixes.add(program.parent.parent)
    if (settings := environment / "pyvenv.cfg").is_file():
        for line in settings.read_text(errors="replace").splitlines():
            key, _, home = (word.strip() for word in line.partition("="))
            if key == "home" and os.path.exists(f"{home}/python3"):
                prefixes.add(Path(home).parent)
    for prefix in prefixes:
        if _is_environment(prefix) and not project.is_relative_to(prefix.resolve()):
            yield prefix
        else:
            yield from (prefix / part for part in _PARTS)


def _program_paths(name: str, program: Path) -> list[Path]:
    prefix = program.parent.parent
    parts = {"go": ("src", "pkg", "lib", "VERSION", "go.env"), "java": ("lib", "conf", "release")}
    parts["mvn"] = ("lib", "boot", "conf/logging")
    if name == "node":
        return [program, prefix / "lib"] if _is_environment(prefix) else [program]
    return [program.parent, *(prefix / part for part in parts[name])]
