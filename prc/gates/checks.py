"""`checks`: the project's own checkers find nothing new, and what was formatted still is."""

import bisect
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from attrs import evolve

from prc.diffs import Hunk, compare, split_lines
from prc.languages.base.tools import Diagnostic, Tool
from prc.model.contract import Case
from prc.model.finding import Location, matches_rule
from prc.model.verdict import Verdict, combined, failed, passed
from prc.secrets import redact
from prc.text import listing, plural
from prc.tools.checkers import Checkers
from prc.tools.formatters import Formatters
from prc.tools.toolbox import Toolbox

_MAX_WORDS = 300  # characters of a checker's message


class Checks:
    """Asks one tool after another, the quick formatters first, up to the first that objects."""

    name = "checks"
    precheck_last = True

    def __init__(self, toolbox: Toolbox, checkers: Checkers, formatters: Formatters) -> None:
        self._toolbox, self._checkers, self._formatters = toolbox, checkers, formatters

    def judge(self, case: Case) -> Verdict:
        """An earlier gate has shown that the candidate is the base with the change, so those are what is run."""
        paths, proved = case.change.paths, []
        for tool in self._toolbox.covering("formatter", paths):
            if formatted := self._formatters.kept(tool, case.base, [edit.path for edit in case.change.edits]):
                if problems := list(self._unformatted(tool, case, formatted)):
                    return combined(problems, "")
                proved.append(f"{tool.name} leaves {plural(len(formatted), 'changed file')} alone, as before")
        checkers = self._toolbox.covering("checker", paths)
        for tool in checkers:
            if problems := list(self._new_errors(tool, case)):
                return combined(problems, "")
        if checkers:
            proved.insert(0, f"nothing is new to {listing(dict.fromkeys(tool.name for tool in checkers))}")
        missing = [f"{name} is not installed, and was not run" for name in self._toolbox.missing(paths)]
        said = "; ".join([*proved, *missing]) or "no checker or formatter of the project covers the change"
        return passed(said, "ok" if proved else "not_needed")

    precheck = judge

    def new_errors(self, case: Case) -> list[Verdict]:
        """Those of every checker."""
        checkers = self._toolbox.covering("checker", case.change.paths)
        return [problem for tool in checkers for problem in self._new_errors(tool, case)]

    def _new_errors(self, tool: Tool, case: Case) -> Iterator[Verdict]:
        if (after := self._checkers.after(tool, case.base, case.change)).process.ok:
            return
        before = self._checkers.baseline(tool, case.base, case.change.paths)
        lines = _Lines(case)
        new = unpaired(before.diagnostics, after.diagnostics, lines.in_base, lines.text)
        for error in new:
            rule = f"{tool.name}:{error.rule}" if error.rule else None
            if not (rule and matches_rule(rule, case.contract.allowed_new_rules or ())):
                words = redact(error.message)[:_MAX_WORDS] + f" [{error.rule}]" * bool(error.rule)
                verdict = failed(
                    "new_diagnostic", f"fails {tool.name}: {words}", Location(error.path, error.line)
                )
                yield evolve(verdict, rule=rule)
        if (before.process.ok and not new) or not after.is_whole:  # what it printed is not for a record
            yield failed("check_failed", f"makes {tool.name} fail with exit status {after.process.exit_code}")

    def _unformatted(self, tool: Tool, case: Case, paths: Sequence[str]) -> Iterator[Verdict]:
        files = {path: case.candidate.read(path) for path in paths}
        for path, output in self._formatters.output(tool, case.base, files).items():
            if output is None:
                yield failed("not_formatted", f"leaves {tool.name} unable to format {path}", Location(path))
            elif output != files[path]:
                for hunk in compare(split_lines(files[path]), split_lines(output)):
                    yield failed(
                        "not_formatted",
                        f"is not formatted as {tool.name} wants",
                        Location(path, hunk.start + 1),
                    )


class _Lines:
    """Where the candidate's lines were in the base."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._hunks: dict[str, list[Hunk]] = {}
        self._versions = functools.cache(lambda path: [split_lines(one) for one in case.versions(path)])

    def text(self, error: Diagnostic, is_new: bool) -> bytes:
        """An error's line, if it is in a changed file."""
        lines = self._versions(error.path)[is_new] if error.path in self._case.change.paths else []
        return b"".join(lines[error.line - 1 : error.line]).strip()

    def in_base(self, path: str, line: int) -> range:
        """One line, or for a changed line all those that its hunk replaces."""
        if path not in self._hunks:
            is_changed = path in self._case.change.paths
            self._hunks[path] = compare(*self._versions(path)) if is_changed else []
        for hunk in self._hunks[path]:  # `line` is moved to the base's numbering, one hunk after another
            if line <= hunk.start:
                break
            if line <= hunk.start + len(hunk.lines):
                return range(hunk.start + 1, hunk.end + 1)
            line += hunk.end - hunk.start - len(hunk.lines)
        return range(line, line + 1)


def unpaired(
    old: Sequence[Diagnostic],
    new: Sequence[Diagnostic],
    in_base: Callable[[str, int], range],
    text: Callable[[Diagnostic, bool], bytes],
) -> list[Diagnostic]:
    """The new diagnostics that no old one accounts for.

    An old error may have moved with its line, be worded otherwise after a change of annotations, or have moved
    elsewhere in its file, as a sorted import does. One in another file must have the same line of code.
    """

    def gist(error: Diagnostic) -> str:
        return re.sub(r"\d+", "", error.message)

    rounds: list[tuple[Callable[[Diagnostic], Hashable], bool]] = [
        (lambda error: (error.path, error.rule, gist(error)), True),
        (lambda error: (error.path, error.rule or gist(error)), True),
        (lambda error: (error.path, error.rule, error.message), False),
    ]
    for key, in_place in rounds:
        waiting, left = defaultdict(list), []
        for error in sorted(old):
            waiting[key(error)].append(error)
        for error in new:
            alike, lines = waiting[key(error)], in_base(error.path, error.line)
            at = bisect.bisect_left(alike, lines.start, key=lambda one: one.line) if in_place else 0
            if at < len(alike) and (not in_place or alike[at].line in lines):
                del alike[at]
            else:
                left.append(error)
        old, new = [error for alike in waiting.values() for error in alike], left
    gone, left = Counter((error.rule, gist(error), text(error, False)) for error in old), []
    for error in new:
        gone[moved := (error.rule, gist(error), text(error, True))] -= 1
        left += [] if moved[2] and gone[moved] >= 0 else [error]
    return left
