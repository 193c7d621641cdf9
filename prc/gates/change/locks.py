"""`locks`: what a change does to manifests and lock files, and whether the tests ran with the new versions."""

from collections.abc import Iterator, Sequence

from prc.analysis import locks
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.change import manifests
from prc.gates.change.reading import Reading, remark
from prc.gates.change.suites import Suites
from prc.model.change import Refusal
from prc.model.contract import Case
from prc.model.finding import Dependency
from prc.model.verdict import Remark, Verdict, remarked
from prc.testing.runs import failing
from prc.text import listing, plural

_FOR_A_PERSON = ("other-source", "hashes", "downgrade")


class Locks:
    """The edited lock files of uv, Poetry and npm."""

    def __init__(self, case: Case) -> None:
        paths = (path for path in case.change.paths if locks.is_readable(path) and not holds_tests(path))
        self._sides = {path: sides for path in paths if all(sides := case.versions(path))}
        self._moved = {path: locks.moved(path, *sides) for path, sides in self._sides.items()}

    @property
    def packages(self) -> tuple[Dependency, ...]:
        """The new versions, which the candidate's tests are to run with."""
        lists = (moved for moved in self._moved.values() if not isinstance(moved, Refusal))
        return tuple(dict.fromkeys(package for moved in lists for package in moved))

    def judge(self, reading: Reading, suites: Suites) -> Verdict:
        """Each lock passes the postcondition of prc's own upgrades, and the tests saw what moved."""
        remarks = list(manifests.remarks(reading))
        for path, moved in self._moved.items():
            if isinstance(moved, Refusal):
                code, why = moved.code.replace("-", "_"), f"changes a lock file: {moved.reason}"
                remarks.append(
                    remark("needs_person" if moved.code in _FOR_A_PERSON else "rejects", code, why, path)
                )
            elif moved:
                remarks += _untested(path, moved, suites)
                if len(apart := locks.unrelated(path, *self._sides[path])) > 1:
                    why = f"moves packages of which none requires another: {listing(apart)}"
                    remarks.append(remark("advice", "several_upgrades", why, path))
        return remarked(remarks, f"{plural(len(self.packages), 'locked package')} moved")


def _untested(path: str, moved: Sequence[Dependency], suites: Suites) -> Iterator[Remark]:
    kinds, names = suites.kinds_for(path), {package.name for package in moved}
    seen = [used for kind in kinds for used in suites.after(kind).installed if used.name in names]
    ran, installed = {(used.name, used.version) for used in seen}, {used.name for used in seen}
    tested = {package.name for package in moved if (package.name, package.version) in ran}
    missed = [package for package in moved if (package.name, package.version) not in ran]
    # A lock also has versions for other platforms, and groups that the tests do not install.
    stale = [package for package in missed if package.name in installed - tested] if tested else missed
    if stale:
        why = f"was not tested with {_releases(stale)}. Install that, or put it in a --package-folder"
        yield remark("needs_person", "not_installed", why, path)
    elif missed:
        yield remark("not_checked", "not_installed", f"locks {_releases(missed)}, which the tests lack", path)
    if any(used.was_there for used in seen) and any(failing(suites.after(kind)) for kind in kinds):
        why = "has failing tests, and the base had the new versions too. Install the old, and add --package-folder"
        yield remark("needs_person", "base_upgraded", why, path)


def _releases(packages: Sequence[Dependency]) -> str:
    return listing([f"{package.name} {package.version}" for package in packages])
