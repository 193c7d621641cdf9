"""The parts of this machine that bubblewrap shows: programs and libraries, and no one's data."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, field, frozen

from prc.sandbox.environments import activation_variables, is_environment, python_environment

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "mime.types", "os-release", "protocols", "services"),
    *("fonts", "ssl/certs", "pki/ca-trust", "pki/tls/certs", "crypto-policies", "java*"),
    *("maven/m2.conf", "maven/logging"),
)
_RELEASE_PARTS = ("lib", "libexec", "jre", "conf")
_MAX_LINKS = 8
_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")


@frozen
class Toolchains:
    """Host paths to show where they are, the folders of PATH, and what activates the Python environment."""

    paths: tuple[Path, ...]
    search: tuple[str, ...]
    environment: Path
    variables: Mapping[str, str]
    activation_scripts: tuple[str, ...]
    links: Mapping[Path, Path] = field(factory=dict)  # to programs, in folders that are not shown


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
    return Toolchains(
        paths=(*system, *settings, *sorted(own)),
        search=(str(search[0]), *folders, *SYSTEM_PATH),
        environment=environment,
        variables=activation_variables(environment),
        activation_scripts=tuple(map(str, sorted(environment.glob("etc/conda/activate.d/*.sh")))),
    )


def is_system(path: Path) -> bool:
    """Whether it is one of the operating system's folders that every job is shown."""
    return str(path) in _SYSTEM


def with_programs(tools: Toolchains, programs: Sequence[str]) -> tuple[Toolchains, list[Path]]:
    """The toolchains with these programs first on PATH, and what else must be shown for them to run."""

    def outside(paths: Iterable[Path], *more: Path) -> list[Path]:
        return sorted({path for path in paths if not any(map(path.is_relative_to, (*tools.paths, *more)))})

    # A version manager's shims need the home folder.
    found = [Path(path).absolute() for path in map(shutil.which, programs) if path and "/shims/" not in path]
    places = outside([*found, *map(Path.resolve, found)])
    own = outside(path for place in places for path in _installation_of(place) if path.exists())
    links = {path: path.resolve() for path in outside(found, *own)}
    search = [str(path.parent) for path in found if str(path.parent) not in SYSTEM_PATH]
    outermost = [path for path in own if set(own).isdisjoint(path.parents)]
    return evolve(tools, search=(*search, *tools.search), links=links), outermost


def _installation_of(program: Path) -> list[Path]:
    """A Python environment, a `node_modules`, an unpacked release with its own `bin`, or the file alone."""
    prefix = program.parent.parent
    if is_environment(prefix):
        return [prefix, *_python_paths(prefix, Path("/"))]
    if modules := [folder for folder in program.parents if folder.name == "node_modules"]:
        return modules[-1:]
    if program.is_symlink():
        return []
    is_release = program.parent.name == "bin" and prefix not in (Path.home(), Path.home() / ".local")
    return [program, *(prefix / part for part in _RELEASE_PARTS if is_release)]


def package_cache(usual: str, configured: str | None = None) -> tuple[Path, ...]:
    """A folder of downloaded packages, usually under the home folder, if there is one."""
    folder = Path(configured or Path.home() / usual)
    return (folder,) if os.path.isdir(folder) else ()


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
        if is_environment(prefix) and not project.is_relative_to(prefix.resolve()):
            yield prefix
        else:
            yield from (prefix / part for part in _PARTS)


def _program_paths(name: str, program: Path) -> list[Path]:
    prefix = program.parent.parent
    parts = {"go": ("src", "pkg", "lib", "VERSION", "go.env"), "java": ("lib", "conf", "release")}
    parts["mvn"] = ("lib", "boot", "conf/logging")
    if name == "node":
        return [program, prefix / "lib"] if is_environment(prefix) else [program]
    return [program.parent, *(prefix / part for part in parts[name])]
