"""Having each language compare fixes with their base, each fix once."""

import os
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from attrs import evolve

from prc.errors import PolicyError, PrcError
from prc.languages.base.comparison import Compare, ComparisonRequest, Splices
from prc.languages.base.language import Language
from prc.languages.registry import language_of
from prc.model.deadline import Deadline
from prc.model.evidence import Comparison
from prc.model.tree import Tree
from prc.testing.runs import TestRuns


def key_of(base: Tree, fix: Splices) -> Hashable:
    """What a comparison depends on."""
    return base.inventory.digest, tuple((path, tuple(sorted(fix[path]))) for path in sorted(fix))


class Comparisons:
    """Results are kept by the content of the base and the fix."""

    def __init__(self, runs: TestRuns, *, calls_only: bool = False) -> None:
        self._runs, self._calls_only = runs, calls_only
        self._known: dict[Hashable, Comparison] = {}
        self._memory: dict[Hashable, dict[object, Any]] = {}  # for the latest base

    def of(
        self, base: Tree, fixes: Sequence[Splices], deadline: Deadline, *, recorded_only: bool = False
    ) -> list[Comparison]:
        """One for each fix. It takes at most half of the time that is left."""
        keys = [(key_of(base, fix), recorded_only) for fix in fixes]
        asked: dict[Language, dict[Hashable, Splices]] = {}
        for key, fix in zip(keys, fixes, strict=True):
            if key not in self._known:
                language, *others = set(map(language_of, fix))
                if language and language.compare and not others:
                    asked.setdefault(language, {})[key] = fix
                else:
                    what = language.name.capitalize() if language and not others else "such files"
                    self._known[key] = Comparison(unknown=f"prc cannot run {what} side by side")
        for language, some in asked.items():
            compare = partial(self._compare, language, base, list(some.values()), deadline, recorded_only)
            found = self._runs.compared([(key, self._calls_only) for key in some], compare)
            deadline.raise_if_interrupted()
            self._known |= zip(some, found, strict=True)
        return [self._known[key] for key in keys]

    def _compare(
        self,
        language: Language,
        base: Tree,
        every: list[Splices],
        deadline: Deadline,
        recorded_only: bool,
        chosen: list[int],
    ) -> Sequence[Comparison]:
        fixes = [every[at] for at in chosen]
        runs, kind = self._runs, self._runs.kind(base, language)
        try:
            sandbox = runs.sandbox()
        except PolicyError:  # the fixes that change no code can do without
            return [Comparison(unknown="no sandbox is usable; `prc doctor` says why")] * len(fixes)
        deadline = deadline.within(deadline.remaining / 2)
        place = base.inventory.digest, base.root
        self._memory = {place: self._memory.get(place, {})}
        request = ComparisonRequest(
            base=runs.runnable(base),
            fixes=fixes,
            sandbox=sandbox,
            deadline=deadline,
            run_tests=partial(runs.instrumented, kind, deadline) if kind else None,
            baseline=lambda: runs.baseline(base, kind) if kind else None,
            recorded_only=recorded_only,
            calls_only=self._calls_only,
            memory=self._memory[place],
        )
        assert language.compare
        return _despite_bugs(language.compare, request)


def _despite_bugs(compare: Compare, request: ComparisonRequest) -> Sequence[Comparison]:
    """Code that a comparer cannot cope with costs its own fix, and not the run. The user is told of the bug."""
    try:
        return compare(request)
    except (PrcError, OSError, MemoryError):
        raise
    except Exception as error:
        if os.environ.get("PRC_TRACEBACK"):
            raise
        if (half := len(request.fixes) // 2) and not request.deadline.expired:
            halves = (evolve(request, fixes=fixes) for fixes in (request.fixes[:half], request.fixes[half:]))
            return [answer for some in halves for answer in _despite_bugs(compare, some)]
        why = f"comparing it met a bug in prc ({type(error).__name__}); PRC_TRACEBACK=1 shows where"
        return [Comparison(unknown=why, suspect=True)] * len(request.fixes)
