"""Whether changed annotations matter at run time. The probe evaluates them; this decides who would notice."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from prc.languages.python.behaviour.changes import Annotation, ModuleChange, annotations_in
from prc.languages.python.behaviour.names import ModuleNames, Scope
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.trees import Function, is_private, read_names, walk
from prc.languages.python.behaviour.trials import TrialPlan
from prc.languages.python.behaviour.verdicts import NotComparedError, PieceVerdict
from prc.versions import Version

_READS_FIELDS = r"|\A(?=(?s:.*)(?:\bfields\(|_fields__))(?s:.*)\.type\b"
_READS_SIGNATURES = r"|\A(?=(?s:.*)(?:inspect|[sS]ignature))(?s:.*)\.(?:return_)?annotation\b"
_READS = r"get_type_hints|get_annotations|__annotations__" + _READS_SIGNATURES + _READS_FIELDS
# Reading an annotation that is kept as text needs none of its names.
_EVALUATES = (
    r"get_type_hints|get_annotations|eval_str|ForwardRef"
    rf"|\A(?=(?s:.*)(?:\beval\(|__globals__|\bglobals\(|sys\.modules|getmodule|import_module))(?s:.*?)(?:{_READS})"
)
_READS_STRINGS = r"ForwardRef|__forward_arg__|__annotations__" + _READS_SIGNATURES + _READS_FIELDS
_READS_UNIONS = r"\A(?!(?s:.*)UnionType)(?s:.*)(?:__origin__|get_origin)"
_FIELD_MARKERS = re.compile(r"ClassVar|InitVar|KW_ONLY|Required")
_INERT_DECORATORS = re.compile(
    r"(?:builtins|abc|contextlib|dataclasses|typing|typing_extensions|functools)\.(?!single)"
)
_TEST = '''"""Behaviour that a proposed fix would have changed."""

import typing
import unittest

import {module}


class BehaviourTest(unittest.TestCase):
    def test_annotation(self):
        {check}
'''
_FINDINGS = ("raised", "repr", "written", "form")
UNREAD = "no code outside the project reads its annotations at run time"


class AnnotationPair(NamedTuple):
    """An annotation on each side. One may be missing."""

    change: ModuleChange
    old: Annotation | None
    new: Annotation | None

    @property
    def place(self) -> Annotation:
        """Either of them."""
        return next(filter(None, (self.old, self.new)))

    def plan(self, imports: str) -> TrialPlan:
        """What the probe is to evaluate."""
        old, new = (ast.unparse(side.node) if side else "..." for side in (self.old, self.new))
        classes = [owner.name for owner in self.place.owners if isinstance(owner, ast.ClassDef)]
        return {"path": self.change.file.path, "classes": classes, "old": old, "new": new, "imports": imports}


def pairs_of(project: PythonProject, change: ModuleChange) -> list[AnnotationPair]:
    """The annotations to evaluate. Raises `NotComparedError` if an old Python could no longer do so."""
    pairs = [AnnotationPair(change, old, new) for old, new in change.annotations()]
    for _, old, new in pairs:
        needed = _needs(new.node, change.names) if new else (0, 0)
        if (
            new
            and project.oldest
            and needed > project.oldest
            and _worked_before(project.oldest, change, old or new)
        ):
            said = "an annotation now needs Python {}.{} to be evaluated, and the project declares {}.{}"
            raise NotComparedError(said.format(*needed, *project.oldest), suspect=True)
    return pairs


def judge_names(project: PythonProject, change: ModuleChange, verdict: PieceVerdict) -> Iterator[str]:
    """Of annotations that are written as before, but have lost a name or become strings. Yields assumptions."""
    lost = set(change.file.names.bound) - set(change.names.bound)
    if change.names.lazy_annotations and not change.file.names.lazy_annotations:
        every = annotations_in(change.module.body)
        if project.matching(_READS_STRINGS) or any(_is_read(project, change, one) for one in every):
            raise NotComparedError("annotations become strings, and other code may read them", suspect=True)
    for annotation in annotations_in(change.module.body) if lost else ():
        for name in lost.intersection(re.findall(r"(?<![\w.])\w+", ast.unparse(annotation.node))):
            if not change.names.lazy_annotations and name in read_names([annotation.node]) - set(
                dir(builtins)
            ):
                verdict.miss(
                    NotComparedError(f"`{name}` is removed, and an annotation needs it", suspect=True)
                )
            if not _is_read(project, change, annotation, _EVALUATES):
                yield UNREAD
                continue
            said = f"worked, and now raises NameError for `{name}`"
            (claim,) = _claim(project, change, annotation, said, ["{hints}"])
            if all(claim[1] != test for _, test in verdict.suspicions):
                verdict.suspicions.append(claim)
            verdict.claim = list(verdict.suspicions)


def judge_pair(
    project: PythonProject, pair: AnnotationPair, old: Any, new: Any, verdict: PieceVerdict
) -> Iterator[str]:
    """Of what the probe found for one pair. Yields assumptions."""
    change, place = pair.change, pair.place
    old, new = ({name: str(side.get(name, "")) for name in _FINDINGS} for side in (old, new))
    if old["raised"]:
        if not change.names.lazy_annotations:
            raise NotComparedError("an annotation that it changes cannot be evaluated alone")
        yield UNREAD
    elif new["raised"]:
        verdict.claim = _claim(
            project, change, place, f"worked, and now raises {new['raised']}", ["{hints}", "pass"]
        )
    elif _is_noticed(project, pair, old, new):
        said = f"gave {old['repr']} for `{place.name}`, and now gives {new['repr']}"
        checks = [
            f"self.assertEqual(repr({source}.get({place.name!r}, ...)), {{old!r}})"
            for source in ("{hints}", "{written}")
        ]
        verdict.claim = _claim(project, change, place, said, checks, str(old["repr"]))
    elif old["form"] != new["form"]:
        yield UNREAD


def _is_noticed(project: PythonProject, pair: AnnotationPair, old: Any, new: Any) -> bool:
    change, place = pair.change, pair.place
    is_field = bool(place.owners) and isinstance(place.owners[-1], ast.ClassDef)
    if old["form"] != new["form"]:
        declares = is_field and any(getattr(place.owners[-1], part) for part in ("decorator_list", "bases"))
        marked = declares and _FIELD_MARKERS.findall(old["form"]) != _FIELD_MARKERS.findall(new["form"])
        return marked or _is_read(project, change, place)
    readers = project.matching(_READS_STRINGS) if old["written"] != new["written"] else []
    if ("|" in old["repr"]) != ("|" in new["repr"]):
        readers = [*readers, *project.matching(_READS_UNIONS)]
    return bool(readers) if is_field else change.file.path in readers


def _is_read(
    project: PythonProject, change: ModuleChange, annotation: Annotation, reads: str = _READS
) -> bool:
    """Whether the project reads annotations, or hands this one's owner to a library that may."""
    scope = Scope(change.file.names, (), ())
    owner = annotation.owners[-1] if annotation.owners else None
    for node in (*getattr(owner, "decorator_list", ()), *getattr(owner, "bases", ())):
        called = (
            node.func
            if isinstance(node, ast.Call)
            else node.value
            if isinstance(node, ast.Subscript)
            else node
        )
        is_accessor = getattr(called, "attr", "") in ("setter", "deleter")
        if not (is_accessor or _INERT_DECORATORS.match(scope.origin(called) or "")):
            return True
    return bool(getattr(owner, "keywords", None) or project.matching(reads))


def _claim(
    project: PythonProject,
    change: ModuleChange,
    place: Annotation,
    said: str,
    checks: list[str],
    old: str = "",
) -> list[tuple[str, str]]:
    module = project.module_of(change.file.path)[1]
    owner = ".".join([module, *(part.name for part in place.owners)])
    names = {"hints": f"typing.get_type_hints({owner})", "written": f"{owner}.__annotations__", "old": old}
    tests = [_TEST.format(module=module, check=check.format(**names)) for check in checks]
    return [(f"reading the annotations of {owner} {said}", test) for test in tests]


def _needs(node: ast.expr, names: ModuleNames) -> Version:
    """The first Python that can evaluate an annotation."""
    scope, needed = Scope(names, (), ()), (3, 0)
    for part in walk([node]):
        if isinstance(part, ast.BinOp):
            return 3, 10
        origin = scope.origin(part.value) if isinstance(part, ast.Subscript) else None
        if origin and origin.partition(".")[0] in sys.stdlib_module_names - {"typing"}:
            needed = 3, 9
    return needed


def _worked_before(oldest: Version, change: ModuleChange, place: Annotation) -> bool:
    """Whether anyone could have had the hints of this annotation's owner on that Python."""
    names, owners = change.file.names, [owner.name for owner in place.owners]
    if not names.lazy_annotations:
        return True
    if any(map(is_private, owners[-1:])) or any(isinstance(owner, Function) for owner in place.owners[:-1]):
        return False
    top = [node for node in names.module.body if not owners or getattr(node, "name", "") == owners[0]]
    siblings = [one.node for one in annotations_in(top) if [owner.name for owner in one.owners] == owners]
    used = {part.id for part in walk(siblings) if isinstance(part, ast.Name)}
    defined = all(name in names.bound or names.origin(name) or name in owners for name in used)
    return defined and all(_needs(node, names) <= oldest for node in siblings)
