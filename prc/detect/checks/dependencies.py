"""Lock files, dependency updates and runtime versions."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from posixpath import dirname

from prc.detect.checks.assessed_tree import AssessedTree
from prc.detect.checks.containers import container_files
from prc.detect.checks.manifests import (
    Manifest,
    ecosystems,
    is_requirements,
    json_table,
    manifests,
    mentions,
    pins_everything,
)
from prc.detect.checks.outcome import CheckOutcome, judge, not_applicable, offending
from prc.detect.checks.workflows import ci_files
from prc.detect.sources import words
from prc.model.finding import Location
from prc.paths import name_of, parents_of
from prc.text import printable

_LOCKS = {
    "node": words(
        "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock"
    ),
    "python": words("uv.lock poetry.lock pdm.lock pipfile.lock pixi.lock requirements.lock conda-lock.yml"),
    "go": ("go.sum",),
    "rust": ("cargo.lock",),
    "java": ("gradle.lockfile",),
    "ruby": ("gemfile.lock",),
    "php": ("composer.lock",),
}
_UPDATERS = (
    *words(".github/dependabot.yml .github/dependabot.yaml .pyup.yml .scala-steward.conf"),
    *words(".renovaterc .renovaterc.json .renovaterc.json5"),
    *(f"{folder}renovate.{kind}" for folder in ("", ".github/", ".gitlab/") for kind in ("json", "json5")),
)
# For each ecosystem: a file's name, and what in it declares the version of the runtime.
_ANYTHING = r"\S"
_GRADLE = r"languageVersion|jvmToolchain|(?:source|target)Compatibility|jvmTarget|options\.release"
_CLASSIFIER = r"Programming Language :: Python :: \d\.\d"
_RUNTIMES = {
    "python": {
        "pyproject.toml": r"^[ \t]*+(?:requires-)?python *=|" + _CLASSIFIER,
        **dict.fromkeys((".python-version", "runtime.txt"), _ANYTHING),
        **dict.fromkeys(("setup.py", "setup.cfg"), "python_requires|" + _CLASSIFIER),
        "pipfile": r"^python_(?:full_)?version",
    },
    "node": {
        "package.json": r'"(?:engines|volta)"\s*+:\s*+\{[^{}]*"node"|"devEngines"',
        **dict.fromkeys((".nvmrc", ".node-version"), _ANYTHING),
    },
    "go": {"go.mod": r"^go +\d+\.\d+"},
    "rust": {
        "cargo.toml": r"^[ \t]*+rust-version *=",
        **dict.fromkeys(("rust-toolchain", "rust-toolchain.toml"), _ANYTHING),
    },
    "java": {
        "pom.xml": r"<(?:maven\.compiler\.\w+|java\.version)>[\d$]|<(?:release|source)>[\d$]",
        **dict.fromkeys(("build.gradle", "build.gradle.kts"), _GRADLE),
        ".java-version": _ANYTHING,
        ".sdkmanrc": "^java *=",
    },
    "ruby": {".ruby-version": _ANYTHING, "gemfile": r"^ruby\b"},
    "php": {"composer.json": r'"php"\s*+:'},
}
# What version managers and base images call each runtime.
_TOOLS = {
    "node": "node|nodejs",
    "go": "go|golang",
    "java": "java|openjdk|eclipse-temurin|amazoncorretto|maven",
}

_ManifestCheck = Callable[[AssessedTree, list[Manifest]], CheckOutcome]


def _of_packages(check: _ManifestCheck) -> Callable[[AssessedTree], CheckOutcome]:
    """The check applies only to a project with a manifest."""

    @wraps(check)
    def applied(project: AssessedTree) -> CheckOutcome:
        found, left_out = project.once(manifests)
        if not found:
            return not_applicable("packages", left_out)
        return check(project, found)._replace(left_out=left_out)

    return applied


def _locks(project: AssessedTree) -> dict[str, list[str]]:
    """The lock files of each ecosystem that the project uses."""
    found = {ecosystem: project.named(*_LOCKS[ecosystem]) for ecosystem in ecosystems(project)}
    if "python" in found:
        others = project.with_extension("txt", "toml")
        found["python"] += [p for p in others if p.endswith(".lock.txt") or name_of(p).startswith("pylock.")]
    return found


@_of_packages
def locked(project: AssessedTree, found: list[Manifest]) -> CheckOutcome:
    """CORE-007."""
    covered = {(kind, dirname(path)) for kind, paths in project.once(_locks).items() for path in paths}
    pinned = defaultdict(list)
    for path in (manifest.path for manifest in found if is_requirements(manifest.path)):
        pinned[dirname(path).removesuffix("requirements").rstrip("/")].append(path)
    by_path = {manifest.path: manifest for manifest in found}

    def lines_of(path: str) -> Iterator[None]:
        _, ecosystem, needs_lock = by_path[path]
        # A workspace has one lock file, above its members. Each Go module has its own.
        folders = [dirname(path)] if ecosystem == "go" else ["", *parents_of(path)]
        if any((ecosystem, folder) in covered for folder in folders):
            return
        beside = pinned[dirname(path)] if ecosystem == "python" and not is_requirements(path) else []
        if not any(project.shows(p, pins_everything) for p in beside) and project.parsed(path, needs_lock):
            yield None

    failed = "No lock file fixes the dependency versions of {}; generate one and commit it."
    return judge(by_path, lines_of, "Every manifest is locked, or leaves no version open.", failed)


@_of_packages
def manifests_have_content(project: AssessedTree, found: list[Manifest]) -> CheckOutcome:
    """CORE-023."""
    empty = [Location(manifest.path) for manifest in found if not project.has_content(manifest.path)]
    if empty:
        return offending(empty, "A manifest is empty ({}); fill it in or delete it.")
    return CheckOutcome("pass", "Every manifest has content.")


@_of_packages
def locks_have_content(project: AssessedTree, found: list[Manifest]) -> CheckOutcome:
    """CORE-024. A lock that is missing is the finding of CORE-007."""
    locks = [
        path for paths in project.once(_locks).values() for path in paths if not project.not_shipped(path)
    ]
    if not locks:
        return not_applicable("lock files")
    # Go leaves an empty go.sum behind when the last requirement goes.
    modules = [m for m in found if m.ecosystem == "go" and project.lacks(m.path, m.needs_lock)]
    needless = {module.path[: -len("mod")] + "sum" for module in modules}
    empty = [Location(path) for path in locks if path not in needless and not project.has_content(path)]
    if empty:
        return offending(empty, "A lock file is empty ({}); generate it again.")
    return CheckOutcome("pass", "Every lock file has content.")


@_of_packages
def updates(project: AssessedTree, found: list[Manifest]) -> CheckOutcome:
    """CORE-016."""
    path = next(filter(project.has_content, _UPDATERS), None)
    if not path and project.inventory.has_file("package.json") and project.shows("package.json", _renovates):
        path = "package.json"
    if path:
        return CheckOutcome("pass", f"Dependency updates are set up in {printable(path)}.")
    return CheckOutcome("fail", "Nothing proposes dependency updates; set up Dependabot or Renovate.")


def _renovates(data: bytes) -> bool:
    return "renovate" in json_table(data)


@_of_packages
def runtime_versions(project: AssessedTree, found: list[Manifest]) -> CheckOutcome:
    """CORE-025."""
    missing = [ecosystem for ecosystem in ecosystems(project) if not _declares_runtime(project, ecosystem)]
    if not missing:
        return CheckOutcome("pass", "Every ecosystem declares the version of its runtime.")
    summary = f"No version of {' or '.join(missing)} is declared for {{}}; state it in the manifest or in CI."
    return offending((Location(m.path) for m in found if m.ecosystem in missing), summary)


def _declares_runtime(project: AssessedTree, ecosystem: str) -> bool:
    return any(
        not project.sources.by_place(path) and project.shows(path, mentions, pattern)
        for paths, pattern in _runtime_evidence(project, ecosystem)
        for path in paths
    )


def _runtime_evidence(project: AssessedTree, ecosystem: str) -> Iterator[tuple[list[str], str]]:
    for name, pattern in _RUNTIMES[ecosystem].items():
        yield project.named(name), pattern
    tool = f"(?:{_TOOLS.get(ecosystem, ecosystem)})"
    image = rf"\b{tool}:\d"
    yield project.named(".tool-versions", "mise.toml", ".mise.toml"), rf"^{tool}[ \t=]"
    yield project.once(ci_files), rf"^[^#\n]*?(?:\b{ecosystem}-version:|{image})"
    yield project.named(".travis.yml"), rf"^[ \t-]*+(?:{tool}|node_js|jdk|rvm):\s++[-\s\"'\[]*+[a-z]*+\d"
    yield project.once(container_files)[0], image


CHECKS = {
    "prc.native.dependency-lock@0.1": locked,
    "prc.native.dependency-updates@0.1": updates,
    "prc.native.manifest-content@0.1": manifests_have_content,
    "prc.native.lock-content@0.1": locks_have_content,
    "prc.native.runtime-version@0.1": runtime_versions,
}
