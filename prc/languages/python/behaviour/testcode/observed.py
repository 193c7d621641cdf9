"""The built-in types that expressions of tests have when the tests run."""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from prc.languages.base.comparison import ComparisonRequest
from prc.languages.base.report import probe
from prc.languages.python.behaviour.files import File
from prc.languages.python.behaviour.operations.pinned import PLAIN, Pinned
from prc.languages.python.behaviour.trees import Function, key, walk
from prc.model.change import Change, Splice, rewrite, spliced
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.tree.workbench import scratch_copy

_KINDS = PLAIN | {"list", "tuple", "dict", "set", "frozenset", "type"}


class Question(NamedTuple):
    """The expressions of one function of the base whose types are wanted."""

    file: File
    function: Function
    expressions: Collection[str]  # their keys

    def places(self) -> Iterator[ast.expr]:
        """Wherever the function evaluates one of them."""
        for node in walk(self.function.body, ast.pattern | ast.JoinedStr):
            is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            if isinstance(node, ast.expr) and is_read and key(node) in self.expressions:
                yield node


def observed_types(
    request: ComparisonRequest, questions: Sequence[Question], imported: Collection[str]
) -> list[dict[str, Pinned]]:
    """For each question, the expressions that have a type. The tests are asked of each only once on a base."""

    def known(question: Question) -> dict[str, Pinned | None]:
        place = Question, question.file.path, question.function.lineno
        return request.memory.setdefault(place, {})  # type: ignore[no-any-return]

    if new := [one for one in questions if not known(one).keys() >= set(one.expressions)]:
        for question, types in zip(new, _observe(request, new, imported), strict=True):
            known(question).update(dict.fromkeys(question.expressions), **types)
    return [{e: kind for e in one.expressions if (kind := known(one)[e])} for one in questions]


def _observe(
    request: ComparisonRequest, questions: Sequence[Question], imported: Collection[str]
) -> list[dict[str, Pinned]]:
    """One run answers all. An expression has a type if it ran in each of its places, and never had another.

    The tests of other files may run the code of those that are `imported`.
    """
    baseline = request.baseline() if request.run_tests else None
    places = {id(node): (one.file, node) for one in questions for node in one.places()}
    if not (request.run_tests and baseline and places) or request.deadline.expired:
        return [{} for _ in questions]
    files = {file.path: file for file, _ in places.values()}
    passing = [test for test, outcome in baseline.tests.items() if outcome == "passed"]
    own = {path: [test for test in passing if baseline.files.get(test) == path] for path in files}
    is_shared = any(path in imported or not tests for path, tests in own.items())
    numbers = {place: number for number, place in enumerate(places)}
    edits = (
        rewrite(
            request.base, path, _noting(file, [(numbers[id(n)], n) for f, n in places.values() if f is file])
        )
        for path, file in files.items()
    )
    with scratch_copy(request.base, Change(edits)) as tree:
        run = request.run_tests(tree, () if is_shared else sorted(files), _with_probe)
    kinds = defaultdict(set)
    for number, kind in re.findall(r"(\d{1,9}) (\w+)", run.outputs.get("kinds.txt", b"").decode("latin-1")):
        kinds[int(number)].add(kind)

    def answer(question: Question) -> Iterator[tuple[str, Pinned]]:
        path = question.file.path
        if any(
            run.tests.get(test) != "passed" for test in (path not in imported and own.get(path)) or passing
        ):
            return  # one that stopped early may have gone on to another type
        for expression, same in itertools.groupby(sorted(question.places(), key=key), key):
            nodes = list(same)
            seen = {kind for node in nodes for kind in kinds[numbers[id(node)]] or {""}}
            if seen <= _KINDS:
                said = (
                    f"`{_named(nodes[0])}` is of the type {' or '.join(sorted(seen))}, as when the tests ran"
                )
                yield expression, Pinned(frozenset(seen), frozenset({said}))

    return [dict(answer(question)) for question in questions]


def _named(node: ast.expr) -> str:
    """Records hold names, and no other source text."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=owner, attr=name):
            return f"{_named(owner)}.{name}"
        case ast.Call(func=called):
            return f"{_named(called)}(...)"
    return f"{_named(node.value)}[...]" if isinstance(node, ast.Subscript) else "(...)"


def _noting(file: File, nodes: Sequence[tuple[int, ast.expr]]) -> bytes:
    """The file, with every line in its place, and each of these expressions passed through the probe."""
    starts = [0, 0, *itertools.accumulate(map(len, file.data.splitlines(keepends=True)))]
    texts: dict[int, bytes] = defaultdict(bytes)
    ends = (
        (starts[node.end_lineno or 0] + (node.end_col_offset or 0), number, node) for number, node in nodes
    )
    for end, number, node in sorted(ends, key=lambda item: -item[0]):  # outer ones first
        texts[starts[node.lineno] + node.col_offset] += b"__prc_kind__(%d," % number
        texts[end] = b")" + texts[end]
    return spliced(file.data, (Splice(at, at, text) for at, text in texts.items()))


def _with_probe(job: Job) -> Job:
    path = ":".join(filter(None, [f"{INPUT_FOLDER}/kinds", job.env.get("PYTHONPATH")]))
    return evolve(
        job,
        inputs={**job.inputs, "kinds/sitecustomize.py": probe("python", "prc_kinds.py")},
        env={**job.env, "PYTHONPATH": path, "PRC_KINDS": f"{OUTPUT_FOLDER}/kinds.txt"},
    )
