"""ESLint, for JavaScript and TypeScript. Its config is code, so it runs in the sandbox."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from prc import process
from prc.detect.scanners.adapter import Adapter, Results, Setup, without_ignored_files
from prc.detect.scanners.eslint_packages import (
    configured_folders,
    own_script,
    pins_of,
    reads_flat_config,
    takes_flat_config,
    version_of,
)
from prc.detect.scanners.eslint_versions import NodeVersion, as_written, oldest_nodes, too_new
from prc.detect.scanners.positions import ANY_NEWLINE, Positions, positions_in
from prc.detect.scanners.program import batches, relative_to, report_of
from prc.errors import InputError, UnavailableError
from prc.inputs import MIB, read_bytes
from prc.languages.javascript import JAVASCRIPT
from prc.model.change import Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Location
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.tree import Tree
from prc.paths import innermost, suffix_of
from prc.tree.node_build import mount_advice

_LEGACY = re.compile(r"eslintrc[^/]*$|\.(?:json|ya?ml)$")
_COMPONENTS = (".vue", ".svelte", ".astro")
_OTHER_LANGUAGES = (".json", ".jsonc", ".json5", ".md", ".mdx", ".css", ".html", ".yaml", ".yml", ".toml")
_RULES_FOLDER = "/tmp/prc-rules"
# A config finds its plug-ins from its own folder, so one from outside gets the project's beside it.
_PLACE_RULES = f'cp -R {INPUT_FOLDER} {_RULES_FOLDER} && ln -s "$PWD/node_modules" {_RULES_FOLDER}; exec "$@"'
_SUPPRESSIONS = "eslint-suppressions.json"
_NEWLINE = ANY_NEWLINE + rb"|\xe2\x80[\xa8\xa9]"  # U+2028 and U+2029 end a line too
_EVALUATES_TEXT = ("no-eval", "no-implied-eval", "no-new-func", "no-script-url")
# Of comments that were written for another config or version. The rules run all the same.
_ABOUT_A_COMMENT = re.compile(r"Definition for rule '.*' was not found|/\* eslint-env \*/ comments are no")
_BESIDE_NULL = re.compile(rb"\b(?:null|undefined|void 0)[\s)]*\0|\0[\s(]*(?:null|undefined|void)\b")
_NEARBY = 200  # bytes
_CODE_INJECTION = 95


class _Package(NamedTuple):
    """A folder, and how ESLint is run in it."""

    folder: str
    script: str  # relative to the project, or absolute for the one on PATH
    version: str
    is_flat: bool


class Eslint(Adapter):
    """Runs in each package that has a config, with the ESLint that the package's plug-ins were made for."""

    name = executable = "eslint"
    install = "npm install --save-dev eslint"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._sandbox = setup.sandbox
        self._mounts: list[Path] = []
        self._inputs: dict[str, bytes] = {}
        self._oldest = oldest_nodes(self.baseline)
        self._configured = configured_folders(self.baseline)
        self._failed: dict[str, UnavailableError] = {}  # the folders in which it does not run on the baseline
        self._pins = functools.cache(functools.partial(pins_of, self.baseline.root))
        if len(setup.rules) > 1:
            raise InputError("eslint takes one config; give --rules once")
        self._config = self._visible(setup.rule_path(setup.rules[0])) if setup.rules else None
        self._packages = {}
        if self._config:
            package = self._for_given(self._config)
            self._packages[package.folder] = package
        elif not self._configured:
            raise InputError(
                "the project has no eslint.config.js, and one above its folder is not used. "
                "Run prc on the folder that has the config, or give --rules CONFIG"
            )
        for folder, is_flat in () if self._config else self._configured.items():
            try:
                self._packages[folder] = self._for_own(folder, is_flat)
            except UnavailableError as error:
                self._failed[folder] = error
        self._require_one_that_runs()

    def is_configured(self) -> bool:
        own = [f"{folder}eslint.config." for folder in self._configured]
        return any(not str(self._config).startswith(start) for start in own)

    def _require_one_that_runs(self) -> None:
        if not self._packages.keys() - self._failed.keys():
            raise next(iter(self._failed.values()))

    def _for_own(self, folder: str, is_flat: bool) -> _Package:
        own = own_script(self.baseline.root, folder)
        script = own or self._script_on_path()
        version = version_of(self.baseline.root / script)
        if not own and not is_flat and reads_flat_config(version):
            raise UnavailableError(
                f"the project's ESLint config is in the older eslintrc form, and the ESLint on PATH is {version}. "
                "Run `npm install` so that prc can use the project's own, or give --rules a flat config"
            )
        return _Package(folder, script, version, is_flat)

    def _for_given(self, config: str) -> _Package:
        """A config that lies in a package is for that package."""
        root, is_flat = self.baseline.root, not _LEGACY.search(config)
        around = [folder for folder in self._configured if config.startswith(f"{folder}eslint.config.")]
        folder = around[0] if around else ""
        own = next(filter(None, (own_script(root, start) for start in (folder, *self._configured))), None)
        if own and (takes_flat_config(version := version_of(root / own)) or not is_flat):
            return _Package(folder, own, version, is_flat)
        try:
            script = self._script_on_path()
        except UnavailableError:
            if not own:
                raise
            raise UnavailableError(
                f"the project's ESLint {version} cannot read a flat config. Give --rules an .eslintrc file, "
                "or install a newer one outside the project: npm install --global eslint"
            ) from None
        return _Package(folder, script, version_of(Path(script)), is_flat)

    def _script_on_path(self) -> str:
        script = self.find().path.resolve()
        modules = [folder for folder in script.parents if folder.name == "node_modules"]
        if not modules:
            raise UnavailableError(
                f"{script} is a wrapper that the sandbox cannot follow; run: {self.install}"
            )
        self._mounts.append(modules[-1])
        return str(script)

    def _visible(self, given: Path) -> str:
        """Where the sandbox sees the config. Of one outside the project, it sees only what was named."""
        configs = sorted(given.glob("eslint.config.*")) if given.is_dir() else [given]
        if not configs:
            raise InputError(f"--rules {given}: the folder holds no eslint.config.js")
        inside = configs[0].as_posix().removeprefix(f"{self.baseline.root}/")
        if self.baseline.inventory.has_file(inside):
            return inside
        if given.is_dir():
            self._mounts.append(given)
            return str(configs[0])
        self._inputs[given.name] = read_bytes(given, "--rules file", 16 * MIB)
        return f"{_RULES_FOLDER}/{given.name}"

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        owners = {"": None, **self._packages, **dict.fromkeys(self._failed)}
        sources = defaultdict(list)
        for path in files:
            if (package := innermost(owners, path)) and _may_be_linted(path, package.is_flat):
                sources[package].append(path)
        positions = positions_in(tree, "utf-16", _NEWLINE)
        with without_ignored_files(tree, self.baseline) as copy:
            for package, paths in sources.items():
                for path, messages in self._tried(package, copy, paths, deadline).items():
                    if not any(map(_says_ignored, messages)):
                        results.examined.add(path)
                        self._add(messages, path, positions, results)
        for folder, error in self._failed.items():
            results.unchecked.append(f"it did not run in ./{folder}: {' '.join(str(error).split())[:500]}")
        for package in self._packages.values():
            origin = "on PATH" if os.path.isabs(package.script) else "the project's node_modules"
            remedy = f"Install the dependencies of ./{package.folder}"
            pinned = [] if self._config and self.is_configured() else self._pins(package.folder)
            results.note(self.name, package.version, origin, pinned, remedy)
        results.version = ", ".join(dict.fromkeys(package.version for package in self._packages.values()))

    def _tried(self, package: _Package, tree: Tree, paths: list[str], deadline: Deadline) -> dict[str, Any]:
        """The messages by file. A package that was broken before any fix does not stop the others."""
        try:
            linted = dict(self._lint(package, tree, paths, deadline))
        except UnavailableError as error:
            if deadline.expired or tree.inventory.digest != self.baseline.inventory.digest:
                raise
            self._failed[package.folder] = error
            self._require_one_that_runs()
            return {}
        return {path: linted[path] for path in paths if path in linted}

    def _add(self, messages: Any, path: str, positions: Callable[[str], Positions], results: Results) -> None:
        oldest = innermost(self._oldest, path)
        own_rules = not self._config or bool(self._configured and not self.is_configured())
        if any(too_new(message.get("ruleId") or "", path, oldest) for message in messages):
            oldest = oldest and as_written(oldest, path, positions(path).data)
        for message in messages:
            if _ABOUT_A_COMMENT.match(message["message"]):
                continue
            if message.get("fatal"):
                place = f"line {message['line']}: " if message.get("line") else ""
                results.unreadable.setdefault(path, place + message["message"])
            else:
                results.findings.append(_finding(message, positions(path), oldest, own_rules))

    def _argv(self, package: _Package) -> list[str]:
        def from_package(path: str) -> str:
            return path if os.path.isabs(path) else "./" + os.path.relpath(f"/{path}", f"/{package.folder}")

        argv = [
            "node",
            from_package(package.script),
            "--format=json",
            f"--output-file={OUTPUT_FOLDER}/report.json",
        ]
        if self.baseline.inventory.has_file(package.folder + _SUPPRESSIONS):
            argv.append("--pass-on-unpruned-suppressions")
        if self._config:
            argv.append(f"--config={from_package(self._config)}")
        if package.folder:
            return ["sh", "-c", 'cd "$0" && exec "$@"', f"./{package.folder}", *argv]
        return ["sh", "-c", _PLACE_RULES, "sh", *argv] if self._inputs else argv

    def _lint(
        self, package: _Package, tree: Tree, paths: list[str], deadline: Deadline
    ) -> Iterator[tuple[str, Any]]:
        for batch in batches(path.removeprefix(package.folder) for path in paths):
            job = Job(
                tree=tree,
                argv=(*self._argv(package), *batch),
                env={"ESLINT_USE_FLAT_CONFIG": "true"} if package.is_flat else {},
                inputs=self._inputs,
                mounts=tuple(self._mounts),
            )
            result = self._sandbox().run(job, deadline)
            done = result.process
            if done.ending != "exited" or done.exit_code not in (0, 1):
                mounts = mount_advice(tree, self.baseline.root, done.stderr)
                advice = f"\nprc: {mounts}" if mounts else ""
                raise UnavailableError(f"eslint, in the sandbox, {process.complaint(done)}{advice}")
            for file in report_of("eslint", done, result.outputs.get("report.json", b"")):
                yield relative_to(Path(result.workspace), file["filePath"]), file["messages"]


def _may_be_linted(path: str, is_flat: bool) -> bool:
    """A flat config says which of these it is for. Under an eslintrc, any named file is read as a script."""
    suffix = suffix_of(path)
    return JAVASCRIPT.owns(path) or suffix in _COMPONENTS or (is_flat and suffix in _OTHER_LANGUAGES)


def _says_ignored(message: Any) -> bool:
    return not message.get("ruleId") and bool(message["message"].startswith("File ignored"))


def _finding(message: Any, file: Positions, oldest: NodeVersion | None, own_rules: bool) -> Finding:
    rule, location = message.get("ruleId") or "unused-directive", Location(file.path)
    if line := message.get("line"):
        start = file.at(line, max(1, message.get("column") or 1))
        end = file.at(message["endLine"], message["endColumn"] or 1) if message.get("endLine") else start
        location = file.location(start, end)
    inapplicable = too_new(rule, file.path, oldest)
    if not own_rules and not message.get("ruleId"):
        inapplicable = "the comment may be for a rule that this run leaves out"
    return Finding(
        scanner="eslint",
        rule=rule,
        summary=message["message"],
        severity="medium" if message["severity"] == 2 else "low",
        category="security" if re.match(r"(security|no-unsanitized)\b", rule) else "quality",
        cwes=(_CODE_INJECTION,) if rule in _EVALUATES_TEXT else (),
        locations=(location,),
        suggestion=None if inapplicable else _suggestion(message, file),
        inapplicable=inapplicable,
    )


def _compares_with_nothing(data: bytes, start: int, end: int) -> bool:
    """`x == null` also holds for undefined, so `===` is wrong there, even where no test can tell."""
    around = data[max(0, start - _NEARBY) : start] + b"\0" + data[end : end + _NEARBY]
    return bool(_BESIDE_NULL.search(around))


def _suggestion(message: Any, file: Positions) -> Suggestion | None:
    """A fix is meant to keep behaviour. A suggestion is not, and among several only a person can choose."""
    is_fix = "fix" in message
    offers = [message] if is_fix else message.get("suggestions") or []
    if len(offers) != 1:
        return None
    fix = offers[0]["fix"]
    edit = file.at_index(fix["range"][0]), file.at_index(fix["range"][1]), fix["text"]
    if message.get("ruleId") == "eqeqeq" and not is_fix and _compares_with_nothing(file.data, *edit[:2]):
        return None
    return file.suggestion([edit], "safe" if is_fix else "unsafe", "eslint")
