"""ESLint, for JavaScript and TypeScript. Its config is code, so it runs in the sandbox."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from prc import process, scratch
from prc.detect.scanners.adapter import Adapter, Results, Setup
from prc.detect.scanners.eslint_versions import Version, as_written, oldest_nodes, too_new
from prc.detect.scanners.positions import ANY_NEWLINE, Positions, positions_in
from prc.detect.scanners.program import batches, report_of
from prc.errors import InputError, UnavailableError
from prc.inputs import MIB, parse_json, read_bytes
from prc.languages.javascript import JAVASCRIPT
from prc.model.change import Change, Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Location
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.tree import Tree
from prc.paths import innermost, name_of, suffix_of
from prc.tree.copy import write_copy
from prc.tree.node_build import mount_advice
from prc.tree.snapshot import Snapshot

_CONFIG = re.compile(r"eslint\.config\.[cm]?[jt]s|\.eslintrc(?:\.\w+)?")
_LEGACY = re.compile(r"eslintrc[^/]*$|\.(?:json|ya?ml)$")
_COMPONENTS = (".vue", ".svelte", ".astro")
_FLAT_SINCE = 9  # the major version
_OWN_SCRIPT = "node_modules/eslint/bin/eslint.js"
_RULES_FOLDER = "/tmp/prc-rules"
# A config finds its plug-ins from its own folder, so one from outside gets the project's beside it.
_PLACE_RULES = f'cp -R {INPUT_FOLDER} {_RULES_FOLDER} && ln -s "$PWD/node_modules" {_RULES_FOLDER}; exec "$@"'
_SUPPRESSIONS = "eslint-suppressions.json"
_NEWLINE = ANY_NEWLINE + rb"|\xe2\x80[\xa8\xa9]"  # U+2028 and U+2029 end a line too
_EVALUATES_TEXT = ("no-eval", "no-implied-eval", "no-new-func", "no-script-url")
# Of comments that were written for another config or version. The rules run all the same.
_ABOUT_A_COMMENT = re.compile(r"Definition for rule '.*' was not found|/\* eslint-env \*/ comments are no")
_BESIDE_NULL = re.compile(rb"\b(?:null|undefined|void 0)[\s)]*\0|\0[\s(]*(?:null|undefined|void)\b")
# `"" + x` asks an object for valueOf and a template asks for toString, and tests seldom pass one.
_CONVERSION = re.compile(rb"""\A(?:""|'')\s*\+|\+\s*(?:""|'')\Z""")
_NEARBY = 200  # bytes
_CODE_INJECTION = 95


class Eslint(Adapter):
    """The project's own ESLint if it has one, since that is the one its plug-ins were made for."""

    name = executable = "eslint"
    install = "npm install --save-dev eslint"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._sandbox = setup.sandbox
        self._mounts: list[Path] = []
        self._inputs: dict[str, bytes] = {}
        script = self._script(any(not _LEGACY.search(value) for value in setup.rules))
        self._argv = ["node", script, "--format=json", f"--output-file={OUTPUT_FOLDER}/report.json"]
        self._version = _version_of(self.baseline.root / script)
        self._oldest = oldest_nodes(self.baseline)
        if self.baseline.inventory.has_file(_SUPPRESSIONS):
            self._argv.append("--pass-on-unpruned-suppressions")
        if len(setup.rules) > 1:
            raise InputError("eslint takes one config; give --rules once")
        self._argv += [f"--config={self._visible(setup.rule_path(value))}" for value in setup.rules]
        if self._inputs:
            self._argv[:0] = ["sh", "-c", _PLACE_RULES, "sh"]
        self._folders = ("",) if setup.rules else _configured_folders(self.baseline)
        if not setup.rules and script != _OWN_SCRIPT:
            _require_flat_config(self.baseline, self._version)

    def _script(self, given_flat_config: bool) -> str:
        own = self.baseline.root / _OWN_SCRIPT
        if not own.is_file():
            return self._script_on_path()
        if _reads_flat_config(version := _version_of(own)) or not given_flat_config:
            return _OWN_SCRIPT
        try:
            return self._script_on_path()
        except UnavailableError:
            raise UnavailableError(
                f"the project's ESLint {version} cannot read a flat config. Give --rules an .eslintrc file, "
                "or install a newer one outside the project: npm install --global eslint"
            ) from None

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
            return f"./{inside}"
        if given.is_dir():
            self._mounts.append(given)
            return str(configs[0])
        self._inputs[given.name] = read_bytes(given, "--rules file", 16 * MIB)
        return f"{_RULES_FOLDER}/{given.name}"

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        results.version = self._version
        sources = dict.fromkeys(path for path in files if _is_source(path) and path.startswith(self._folders))
        positions = positions_in(tree, "utf-16", _NEWLINE)
        with self._copy(tree) if sources else contextlib.nullcontext(tree) as copy:
            for path, messages in self._lint(copy, list(sources), deadline):
                if path not in sources or any(map(_says_ignored, messages)):
                    continue
                results.examined.add(path)
                self._add(messages, path, positions, results)

    def _add(self, messages: Any, path: str, positions: Callable[[str], Positions], results: Results) -> None:
        oldest = innermost(self._oldest, path)
        if any(too_new(message.get("ruleId") or "", path, oldest) for message in messages):
            oldest = oldest and as_written(oldest, path, positions(path).data)
        for message in messages:
            if _ABOUT_A_COMMENT.match(message["message"]):
                continue
            if message.get("fatal"):
                results.unreadable.setdefault(path, f"line {message.get('line')}: {message['message']}")
            else:
                results.findings.append(_finding(message, positions(path), oldest))

    def _lint(self, tree: Tree, paths: list[str], deadline: Deadline) -> Iterator[tuple[str, Any]]:
        for batch in batches(paths):
            job = Job(tree=tree, argv=(*self._argv, *batch), inputs=self._inputs, mounts=tuple(self._mounts))
            result = self._sandbox().run(job, deadline)
            done = result.process
            if done.ending != "exited" or done.exit_code not in (0, 1):
                mounts = mount_advice(tree, self.baseline.root, done.stderr)
                advice = f"\nprc: {mounts}" if mounts else ""
                raise UnavailableError(f"eslint, in the sandbox, {process.complaint(done)}{advice}")
            for file in report_of("eslint", done, result.outputs.get("report.json", b"")):
                yield file["filePath"].removeprefix(f"{result.workspace}/"), file["messages"]

    @contextlib.contextmanager
    def _copy(self, tree: Tree) -> Iterator[Tree]:
        """The tree, unless it is the original, which may hold ignored files that no job should see."""
        if tree.root != self.baseline.root:
            yield tree
            return
        with scratch.folder() as folder:
            write_copy(tree, Change(()), folder / "copy")
            yield Snapshot(folder / "copy", tree.inventory)


def _version_of(script: Path) -> str:
    manifest = script.parents[1] / "package.json"
    return str(parse_json(read_bytes(manifest, "manifest", MIB), str(manifest)).get("version"))


def _reads_flat_config(version: str) -> bool:
    major = version.partition(".")[0]
    return not major.isdecimal() or int(major) >= _FLAT_SINCE


def _require_flat_config(baseline: Tree, version: str) -> None:
    names = map(name_of, baseline.inventory.files())
    if _reads_flat_config(version) and not any(name.startswith("eslint.config.") for name in names):
        raise UnavailableError(
            f"the project's ESLint config is in the older eslintrc form, and the ESLint on PATH is {version}. "
            "Run `npm install` so that prc can use the project's own, or give --rules a flat config"
        )


def _configured_folders(baseline: Tree) -> tuple[str, ...]:
    def is_config(path: str) -> bool:
        if name_of(path) == "package.json":
            return b'"eslintConfig"' in baseline.read(path)
        return bool(_CONFIG.fullmatch(name_of(path)))

    folders = tuple(
        path.removesuffix(name_of(path)) for path in filter(is_config, baseline.inventory.files())
    )
    if not folders:
        raise InputError(
            "the project has no eslint.config.js, and one above its folder is not used. "
            "Run prc on the folder that has the config, or give --rules CONFIG"
        )
    return folders


def _is_source(path: str) -> bool:
    return JAVASCRIPT.owns(path) or suffix_of(path) in _COMPONENTS


def _says_ignored(message: Any) -> bool:
    return not message.get("ruleId") and bool(message["message"].startswith("File ignored"))


def _finding(message: Any, file: Positions, oldest: Version | None) -> Finding:
    rule, location = message.get("ruleId") or "unused-directive", Location(file.path)
    if line := message.get("line"):
        start = file.at(line, max(1, message.get("column") or 1))
        end = file.at(message["endLine"], message["endColumn"] or 1) if message.get("endLine") else start
        location = file.location(start, end)
    inapplicable = too_new(rule, file.path, oldest)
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
    if message.get("ruleId") == "prefer-template" and _CONVERSION.search(file.data[edit[0] : edit[1]]):
        return None
    return file.suggestion([edit], "safe" if is_fix else "unsafe", "eslint")
