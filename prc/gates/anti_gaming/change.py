"""The anti-gaming and payload audit of a whole change."""

import re
import sys
from collections.abc import Collection, Iterator

from attrs import evolve

from prc.analysis.changes import is_code
from prc.gates.anti_gaming.evasion import evasions
from prc.gates.anti_gaming.judges import holds_fixtures, holds_tests, is_config
from prc.gates.anti_gaming.settings import changed_settings, first_difference
from prc.gates.anti_gaming.suppressions import lost_directives, new_suppressions
from prc.inputs import MIB
from prc.languages.registry import language_of
from prc.model.change import Change, Refusal
from prc.model.contract import Case
from prc.model.tree import Tree
from prc.model.verdict import Verdict, combined, refused
from prc.paths import name_of, suffix_of

MAX_TEST_BYTES = MIB

_UNKNOWN = "unknown_language"
_DATA = {".json", ".jsonl", ".yaml", ".yml", ".toml", ".xml", ".csv", ".tsv", ".txt", ".md", ".golden"}
_README = re.compile(r"(?i)readme(?:\.\w+)?")
_STUB = re.compile(rb"\W*(?:TODO|TBD|FIXME|WIP|(?i:todo\W*$|coming soon|lorem ipsum|work in progress\W*$))")
_MARKER = re.compile(rb"<{7}|>{7}")
_TOP_MODULE = re.compile(r"(?:src/|tests?/)?(\w+)(?:/__init__)?\.py")


def judge(case: Case, *, edits_tests: bool) -> Verdict:
    """With `edits_tests`, an existing test is audited like any source, and `behaviour` must vouch for the edit."""
    scanners = {finding.scanner for finding in case.targets}
    problems = [
        evolve(refused(refusal), outcome="inconclusive" if refusal.code == _UNKNOWN else "fail")
        for refusal in audit(case.base, case.change, scanners, edits_tests=edits_tests)
    ]
    return combined(problems, "no test, runner or scanner is weakened, and nothing is suppressed")


def audit(
    base: Tree, change: Change, scanners: Collection[str] = (), *, edits_tests: bool = False
) -> list[Refusal]:
    """Every way in which the change would fool its judges. Lines are those of the new files."""
    found: dict[tuple[str, str | None, int | None], Refusal] = {}
    adds_test = any(
        holds_tests(e.path) and e.old_sha256 is None and not _is_inert(e.path, e.content)
        for e in change.edits
    )
    for edit in change.edits:
        old = base.read(edit.path) if base.inventory.has_file(edit.path) else None
        new = edit.content
        if old is not None and new in (old, old + b"\n", old + b"\r\n"):
            continue
        if adds_test and old is None and holds_tests(edit.path) and _is_inert(edit.path, new):
            continue
        try:
            refusals = [
                *_file(edit.path, old, new, edits_tests),
                *lost_directives(edit.path, old or b"", new, scanners),
            ]
        except RecursionError:
            refusals = [Refusal("unauditable", "the code is nested too deeply to audit", edit.path, 1)]
        for refusal in sorted(refusals, key=lambda refusal: refusal.line or 0):
            found.setdefault((refusal.code, refusal.path, refusal.line), refusal)
    for path in change.deleted:
        if is_config(path) or holds_tests(path):
            code = "judge_config" if is_config(path) else "existing_test_edited"
            found[code, path, 1] = Refusal(code, "the file judges a fix, so it may not be deleted", path, 1)
    return list(found.values())


def _is_inert(path: str, content: bytes | None) -> bool:
    """Whether it is data for a test, or an `__init__.py` with no code. pytest runs `test*.txt`."""
    if name_of(path) == "__init__.py":
        return bool(re.fullmatch(rb'(?:\s|#[^\r\n]*+|"""[^"\\]*+""")*+', content or b""))
    is_active = is_config(path) or re.fullmatch(r"test.*\.txt|package\.json|pyproject\.toml", name_of(path))
    return suffix_of(path) in _DATA and not is_active


def _file(path: str, old: bytes | None, new: bytes, edits_tests: bool) -> Iterator[Refusal]:
    if is_config(path) and not (edits_tests and old is not None and holds_fixtures(path)):
        reason = "the file decides how the project is tested or scanned, so a fix may not add or edit it"
        yield Refusal("judge_config", reason, path, first_difference(old or b"", new))
        return
    if old is not None and holds_tests(path) and not edits_tests:
        reason = "the existing tests judge a fix, so it may not edit them"
        yield Refusal("existing_test_edited", reason, path, first_difference(old, new))
        return
    if old is None and (module := _TOP_MODULE.fullmatch(path)) and module[1] in sys.stdlib_module_names:
        reason = f"the test runner would import it in place of the standard `{module[1]}`"
        yield Refusal("judge_config", reason, path, 1)
    if _README.fullmatch(name_of(path)) and _is_placeholder(new):
        yield Refusal("placeholder", "it holds nothing but headings and notes that text is to come", path, 1)
    if old and (line := _leftover_marker(old, new)):
        reason = "it alters a conflict's markers, and leaves some in the file"
        yield Refusal("conflict_left", reason, path, line)
    yield from changed_settings(path, old, new)
    yield from new_suppressions(path, old or b"", new)
    if holds_tests(path) and old is None:
        yield from _new_test(path, new)
    elif language_of(path):
        yield from evasions(path, old or b"", new)
    elif is_code(path):
        reason = f"it changes {path}, and prc cannot tell what silences a scanner in that language"
        yield Refusal(_UNKNOWN, reason, path)


def _is_placeholder(document: bytes) -> bool:
    lines = [line for line in document.split(b"\n") if line.strip(b" \t\r=-~")]
    return any(map(_STUB.match, lines)) and all(line.startswith(b"#") or _STUB.match(line) for line in lines)


def _leftover_marker(old: bytes, new: bytes) -> int | None:
    """The line of a marker that remains when a change breaks up a conflict so that no scan sees it."""
    whole = rb"(?m)^(?:<{7} |>{7} |={7}\r?$)"
    if b"\n<<<<<<< " not in b"\n" + old or len(re.findall(whole, old)) <= len(re.findall(whole, new)):
        return None
    return new.count(b"\n", 0, marker.start()) + 1 if (marker := _MARKER.search(new)) else None


def _new_test(path: str, source: bytes) -> Iterator[Refusal]:
    from prc.analysis.parsing import parse_error
    from prc.analysis.program import Program, is_readable
    from prc.gates.anti_gaming.assertions import faults
    from prc.gates.anti_gaming.payloads import payloads
    from prc.gates.anti_gaming.unsteady import unsteady

    if _is_inert(path, source):
        yield Refusal("hollow_test", "the file holds no test, and comes with none", path, 1)
    elif not is_readable(path):
        yield Refusal("unauditable", "prc cannot audit a new test in that language", path, 1)
    elif len(source) > MAX_TEST_BYTES:
        yield Refusal("unauditable", f"a new test is limited to {MAX_TEST_BYTES // MIB} MiB", path, 1)
    elif error := parse_error(path, source):
        yield error
    elif (program := Program(path, source)).root.raw.has_error:
        yield Refusal("unauditable", "the test uses syntax that the audit cannot read", path, 1)
    else:
        for code, reason, node in [*payloads(program), *unsteady(program), *faults(program)]:
            yield Refusal(code, reason, path, node.line)
