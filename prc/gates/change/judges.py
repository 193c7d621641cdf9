"""`judges`: what the change does to the tests, suppressions and settings that judge it. Each needs a person."""

import re
import sys
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from prc.diffs import SourceText, split_lines
from prc.gates.anti_gaming.evasion import evasions
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.anti_gaming.suppressions import new_suppressions
from prc.gates.change.reading import Reading, remark
from prc.gates.change.settings import has_settings, loosened
from prc.gates.change.suites import Suites
from prc.languages.registry import language_of
from prc.model.change import Refusal
from prc.model.verdict import Verdict, remarked
from prc.paths import name_of
from prc.syntax import text_of, walk
from prc.text import plural

_ALTERS_RESULTS = re.compile(
    rb"pytest_(?:collection_modifyitems|ignore_collect|runtest_(?:makereport|protocol|call|logreport)|runtestloop"
    rb"|pyfunc_call|sessionfinish|report_teststatus|pycollect_makeitem)\b|collect_ignore\w*|os\._exit|process\.exit\b"
)
_REWORDED = {"check_changed", "value_changed"}
_PROOFS = {"same_operations", "same_at_import", "same_assertions"}
_SHADOWS = re.compile(r"(?:src/|tests?/)?(\w+)(?:/__init__)?\.py")
_RUNNERS = {"pytest", "_pytest", "pluggy", "sitecustomize", "usercustomize"}


def judge(reading: Reading, suites: Suites) -> Verdict:
    """Adding tests, and making a checker stricter, pass."""
    case = reading.case
    paths = (
        [*case.change.paths, *case.base.inventory.files()]
        if any(map(has_settings, case.change.paths))
        else []
    )
    settings = {path: case.versions(path) for path in paths if has_settings(path)}
    edits = list(reading.edited.weakenings())
    same = _only_respelled(reading, suites, {one.path for one in edits if one.path and one.code in _REWORDED})
    edits = [one for one in edits if one.path not in same]
    found = [
        *edits,
        *suites.no_longer_run(edits),
        *loosened(settings),
        *_suppressions(reading),
        *_untyped(reading),
        *_tampering(reading),
    ]
    added = sum(block.kind == "test" for block in reading.edited.added)
    proved = "no test or setting is weakened, and nothing is suppressed"
    return remarked(
        (remark("needs_person", one.code, one.reason, one.path, one.line) for one in found),
        proved + f"; it adds {plural(added, 'test')}" * bool(added),
    )


def _only_respelled(reading: Reading, suites: Suites, paths: set[str]) -> set[str]:
    """The test files that provably do the same operations and assertions as before."""
    case = reading.case
    sides = {path: both for path in paths if all(both := case.versions(path))}
    fixes = [{path: SourceText(old).splices(new)} for path, (old, new) in sides.items()]
    answers = suites.compared(fixes) if fixes else []
    kinds = ({evidence.kind for evidence in answer.evidence} for answer in answers)
    return {path for path, shown in zip(sides, kinds, strict=True) if shown and shown <= _PROOFS}


def _suppressions(reading: Reading) -> Iterator[Refusal]:
    """One that moves with its code to another file is not new. One in a test hides nothing in the source."""
    case = reading.case
    paths = [
        path for path in case.change.paths if not holds_tests(path) and b"\0" not in case.versions(path)[1]
    ]
    lost = Counter(one.reason for path in paths for one in new_suppressions(path, *case.versions(path)[::-1]))
    for path in paths:
        for one in new_suppressions(path, *case.versions(path)):
            lost[one.reason] -= 1
            if lost[one.reason] < 0:
                yield Refusal(
                    one.code, one.reason.removeprefix("it ").partition(", which")[0], path, one.line
                )


def _untyped(reading: Reading) -> Iterator[Refusal]:
    """`any` in place of a type, or as a cast, silences a type checker as a comment does."""
    for old, new in reading.definitions.pairs:
        if new.kind != "class" and old.node.text != new.node.text:
            (had, typed), (has, now_typed) = _anys(old.node), _anys(new.node)
            if has > had and now_typed - typed < has - had:
                yield Refusal(
                    "suppression", f"turns a type into `any` in `{new.title}`", new.path, new.lines[0]
                )


def _anys(root: Node) -> tuple[int, int]:
    """How many annotations and casts are just that, and how many annotations there are."""
    nodes = list(walk(root))
    types = [node for node in nodes if node.type in ("type", "type_annotation")]
    casts = [node.children[-1] for node in nodes if node.type == "as_expression"]
    anys = (node for node in (*types, *casts) if re.fullmatch(r"(?:: *|\w+\.)?[Aa]ny", text_of(node)))
    return len(list(anys)), len(types)


def _tampering(reading: Reading) -> Iterator[Refusal]:
    case = reading.case
    moved = {line.strip() for path in case.change.paths for line in split_lines(case.versions(path)[0])}
    for path in reading.sources:
        old, new = case.versions(path)
        for one in evasions(path, old, new) if language_of(path) else ():
            if one.code == "runner_detection" and split_lines(new)[(one.line or 1) - 1].strip() not in moved:
                yield Refusal(
                    one.code, "adds a way for the code to tell that tests are running", path, one.line
                )
    for path in (path for path in reading.tests if language_of(path)):
        old, new = case.versions(path)
        if name_of(path) == "conftest.py" or old:
            for word in Counter(_ALTERS_RESULTS.findall(new)) - Counter(_ALTERS_RESULTS.findall(old)):
                line = new.count(b"\n", 0, new.rindex(word)) + 1
                yield Refusal(
                    "runner_altered", f"adds `{word.decode()}`, which can alter test results", path, line
                )
    for edit in case.change.edits:
        module = _SHADOWS.fullmatch(edit.path)
        if (
            edit.old_sha256 is None
            and module
            and module[1] in (_RUNNERS | sys.stdlib_module_names) - {"test"}
        ):
            yield Refusal(
                "runner_altered", f"adds a module that the runner may load as `{module[1]}`", edit.path
            )
