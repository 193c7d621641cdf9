"""Package manifests: which a project has, and whether each declares anything to lock."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from prc.detect.checks.assessed_tree import AssessedTree, UnreadableError, sift, text_of
from prc.paths import name_of


class Manifest(NamedTuple):
    """A file that declares a package or its dependencies."""

    path: str
    ecosystem: str
    needs_lock: Callable[[bytes], object]  # true if the file alone leaves a version open


def json_table(data: bytes) -> dict[str, Any]:
    """A JSON object, or an empty one for a blank file. Raises `UnreadableError`."""
    try:
        value = json.loads(text_of(data).strip() or "{}")
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise UnreadableError("it is not a JSON object")
    return value


def _toml_declares(data: bytes) -> bool:
    """Whether any table of a pyproject.toml, Pipfile or Cargo.toml lists a dependency."""
    import tomllib

    try:
        pending: list[tuple[str, Any]] = list(tomllib.loads(text_of(data)).items())
    except (ValueError, RecursionError):
        raise UnreadableError("it is not valid TOML") from None
    while pending:
        key, value = pending.pop()
        if key.endswith(("dependencies", "dependency-groups")) or key == "dev-packages":
            if isinstance(value, dict | list) and any(name != "python" for name in value):
                return True
        elif key == "dynamic" and isinstance(value, list) and "dependencies" in value:
            return True
        elif isinstance(value, dict):
            pending += value.items()
    return False


def _node_declares(data: bytes) -> bool:
    return any(map(json_table(data).get, ("dependencies", "devDependencies", "optionalDependencies")))


def _composer_declares(data: bytes) -> bool:
    tables = map(json_table(data).get, ("require", "require-dev"))
    return any("/" in name for table in tables if isinstance(table, dict) for name in table)


def _requirements(data: bytes) -> list[str]:
    lines = (line.partition(" #")[0].strip() for line in text_of(data).replace("\\\n", " ").split("\n"))
    return [line for line in lines if line[:1].isalnum()]


def _has_open_requirement(data: bytes) -> bool:
    pinned = r"==\s*+[^\s*,]++(?![*,])|@[0-9a-f]{40}|\.(?:whl|zip|tar\.gz)\b"
    return not all(re.search(pinned, line.partition(";")[0]) for line in _requirements(data))


def pins_everything(data: bytes) -> bool:
    """Whether a requirements file names packages, each at one version, and so serves as a lock."""
    return bool(_requirements(data)) and not _has_open_requirement(data)


def mentions(data: bytes, pattern: str) -> bool:
    """Whether the text matches a pattern, in which `^` is the start of a line."""
    return bool(re.search(pattern, text_of(data), re.M))


def _matching(pattern: str) -> Callable[[bytes], bool]:
    return lambda data: mentions(data, pattern)


# Maven has no lock file, and Gradle needs one only for a version such as `1.+`, `[1,2)` or `latest.release`.
_DYNAMIC_VERSION = _matching(r"""['"][\w.-]++:[\w.-]++:(?:[\w.]*+\+|latest\.|[\[(])""")
_KINDS: dict[str, tuple[str, Callable[[bytes], object]]] = {
    "package.json": ("node", _node_declares),
    "pyproject.toml": ("python", _toml_declares),
    "setup.py": ("python", _matching(r"install_requires\s*+=(?!\s*+\[\s*+\])")),
    "setup.cfg": ("python", _matching(r"^install_requires *=(?: *+\S|\n++[ \t]++[\w#])")),
    "pipfile": ("python", _matching(r"packages\]\s*+[\w\"]")),
    "go.mod": ("go", _matching(r"^[ \t]*+require\b(?!\s*+\(\s*+\))")),
    "cargo.toml": ("rust", _toml_declares),
    "pom.xml": ("java", lambda data: False),
    "build.gradle": ("java", _DYNAMIC_VERSION),
    "build.gradle.kts": ("java", _DYNAMIC_VERSION),
    "gemfile": ("ruby", _matching(r"^[ \t]*+gem(?:spec)?\b")),
    "composer.json": ("php", _composer_declares),
}


def is_requirements(path: str) -> bool:
    """`requirements-dev.txt`, `dev-requirements.txt` or `requirements/dev.txt`."""
    *folders, name = path.lower().split("/")
    named = name.startswith("requirements") or name.endswith("requirements.txt")
    return (named or folders[-1:] == ["requirements"]) and name.endswith(".txt") and ".lock." not in name


def manifests(project: AssessedTree) -> tuple[list[Manifest], Counter[str]]:
    """The manifests of what the project ships, and a count of the others by reason."""
    requirements = [p for p in project.with_extension("txt") if "equirements" in p and is_requirements(p)]
    paths, left_out = sift([*project.named(*_KINDS), *requirements], project.not_shipped)
    kinds = {path: _KINDS.get(name_of(path).lower(), ("python", _has_open_requirement)) for path in paths}
    return [Manifest(p, *kind) for p, kind in kinds.items() if not _is_namesake(project, p)], left_out


def _is_namesake(project: AssessedTree, path: str) -> bool:
    """`app/setup.py` is often a module like any other, and `setup.cfg` only the settings of a linter."""
    if name_of(path) == "setup.cfg":
        return project.lacks(path, mentions, r"^\[options\]")
    return path.endswith("/setup.py") and project.lacks(path, mentions, "setuptools|distutils")


def ecosystems(project: AssessedTree) -> tuple[str, ...]:
    """The package ecosystems of what the project ships, sorted."""
    return tuple(sorted({manifest.ecosystem for manifest in project.once(manifests)[0]}))
