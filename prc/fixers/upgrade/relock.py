"""Upgrades in a lock file, which its own tool makes in the sandbox from the operator's offline folder."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve
from packaging.utils import canonicalize_name

from prc import process
from prc.diffs import SourceText
from prc.fixers.registry import UPGRADES, Declined
from prc.fixers.upgrade import locks, npm, poetry, uv
from prc.fixers.upgrade.fixer import lowest_fix
from prc.fixers.upgrade.request import Files, LockRequest
from prc.model.change import Refusal, Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Dependency, Finding
from prc.model.releases import release
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job, Sandbox
from prc.model.tree import Tree
from prc.package_folder import npm_releases, python_releases
from prc.paths import name_of

_TOOLS: dict[str, Callable[[LockRequest], str]] = {
    "uv.lock": uv.relock,
    "poetry.lock": poetry.relock,
    "package-lock.json": npm.relock,
    "npm-shrinkwrap.json": npm.relock,
}
_NOT_FOUND = 127
# Lending a tool puts the Python beside it first, and the project's own knows what is installed.
_SCRIPT = f"""
own=${{VIRTUAL_ENV:-$CONDA_PREFIX}}
PATH=${{own:+$own/bin:}}$PATH
command -v "$1" >/dev/null || exit {_NOT_FOUND}
cd "$2" && lock=$3 && shift 3 && cp -R {INPUT_FOLDER}/project/. . && "$@" && cp "$lock" {OUTPUT_FOLDER}/lock
"""


class Relock:
    """A fixer for advisories in lock files. Each answer is kept, as a tool takes seconds."""

    def __init__(
        self, folder: Path, original: Tree, sandbox: Callable[[], Sandbox], deadline: Deadline
    ) -> None:
        self._folder, self._original, self._sandbox, self._deadline = folder, original, sandbox, deadline
        self._answers: dict[tuple[str, str, Dependency], Suggestion | Refusal] = {}

    def suggest(self, finding: Finding, tree: Tree) -> Suggestion | Refusal | None:
        """The lock as its tool rewrites it, or why a person must run that tool."""
        dependency, path = finding.dependency, finding.path or ""
        if not dependency or name_of(path) not in locks.RELOCKED:
            return None
        key = path, tree.inventory.entries[path].sha256, dependency
        if key not in self._answers:
            try:
                self._answers[key] = self._relocked(dependency, path, tree)
            except Declined as declined:
                self._answers[key] = Refusal(declined.args[0], declined.args[1], path, finding.line)
        return self._answers[key]

    def _relocked(self, dependency: Dependency, path: str, tree: Tree) -> Suggestion:
        old, wanted = tree.read(path), self._wanted(dependency)
        text = old.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        request = LockRequest(
            path, text, dependency.version, wanted, self._folder, tree, partial(self._run, path)
        )
        try:
            new = _TOOLS[name_of(path)](request)
            if new == text:
                raise Declined("excluded-version", f"A stated range excludes {wanted.name} {wanted.version}")
        except Declined as declined:
            code, why = declined.args
            raise Declined(code, f"{why.rstrip('.')}. {locks.next_step(path, dependency)}") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Declined(
                "unparsable", f"prc cannot read {path} ({error!r}). {locks.next_step(path, dependency)}"
            ) from None
        data = (new.replace("\n", "\r\n") if b"\r\n" in old else new).encode()
        return Suggestion(tuple(SourceText(old).splices(data)), "safe", UPGRADES.id)

    def _wanted(self, dependency: Dependency) -> Dependency:
        """The lowest version in the folder that has the fix, within the series."""
        ecosystem, name = dependency.ecosystem, dependency.name
        if not (current := release(ecosystem, dependency.version)):
            raise Declined("not-pinned", f"{name} is not locked at a release. Upgrade it yourself.")
        fix = lowest_fix(dependency, current)
        if ecosystem == "npm":
            offered = [one.version for one in npm_releases(self._folder) if one.name == name]
            how = ["npm", "pack", f"{name}@{fix.text}", "--pack-destination", str(self._folder)]
        else:
            name = canonicalize_name(name)
            offered = [one.version for one in python_releases(self._folder) if one.name == name]
            how = ["pip", "download", f"{name}=={fix.text}", "--dest", str(self._folder)]
        versions = filter(None, (release(ecosystem, version) for version in offered))
        fitting = [v for v in versions if v.stable and v.series == fix.series and v.order >= fix.order]
        if not fitting:
            raise Declined(
                "not-in-folder", f"--package-folder has no {name} {fix.text}. Add it: `{shlex.join(how)}`"
            )
        return evolve(dependency, name=name, version=min(fitting, key=lambda version: version.order).text)

    def _run(self, path: str, program: str, argv: Sequence[str], inputs: Files) -> Files:
        folder = path.removesuffix(name_of(path))
        modules = f"{folder}node_modules"  # which is read-only, and in which npm deletes a file
        job = Job(
            tree=self._original,
            argv=("sh", "-c", _SCRIPT, "sh", program, f"./{folder}", name_of(path), *argv),
            env={"NO_COLOR": "1"},
            inputs=inputs,
            mounts=(self._folder,),
            programs=(program,),
            replaced={modules: {}} if (self._original.root / modules).is_dir() else {},
            writable=True,
        )
        result = self._sandbox().run(job, self._deadline)
        if result.process.exit_code == _NOT_FOUND:
            raise Declined("no-lock-tool", f"{program} is not on PATH, or not in the --verifier-image")
        if not result.process.ok:
            said = " ".join(process.complaint(result.process, 600).split())
            raise Declined("not-resolved", f"Offline, {program} {said}")
        return result.outputs
