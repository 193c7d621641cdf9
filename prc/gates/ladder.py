"""Gates 11 and 12, for a model's or a stranger's fix of a finding. A model may veto and can never pass."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import evolve

from prc.diffs import Diffs, Source
from prc.gates.reattack.judge import judge
from prc.model.agent import AgentExecution, AgentFailure, Provider, ProviderOptions
from prc.model.contract import Case, Part, change_of, placements
from prc.model.finding import Finding
from prc.model.verdict import Verdict, about, combined
from prc.providers import judges
from prc.providers.callers import callers
from prc.tree.overlay import Overlay

PARALLEL_CALLS = 4
_Ask = Callable[[Case, Part, Path], judges.Opinion]


class Ladder:
    """Each part is judged alone, and each model is asked about it once however often its batch is rebuilt."""

    def __init__(
        self,
        provider: Provider | None,
        options: ProviderOptions,
        folder_for: Callable[[str], Path],
        note: Callable[[Finding, AgentExecution | AgentFailure], None],
    ) -> None:
        self._provider, self._options, self._folder_for, self._note = provider, options, folder_for, note
        self._verdicts: dict[tuple[str, str, str], Verdict] = {}

    def reattack(self, case: Case) -> Verdict:
        """Gate 11. The weakness is not still reachable, by analysis and then in a fresh model's reading."""
        verdicts = [self._analyse(case, part) for part in case.parts]
        proved = "; ".join(dict.fromkeys(verdict.reason for verdict in verdicts[:3]))
        if self._provider and not case.searching and all(verdict.outcome == "pass" for verdict in verdicts):
            verdicts = self._consult(case, "reattack", self._ask_reattack)
            proved += "; a fresh model call found no other way in"
        return _joined(case, verdicts, proved)

    def review(self, case: Case) -> Verdict:
        """Gate 12. A fresh model that sees only the file, line, category and diff has no objection."""
        verdicts = self._consult(case, "review", self._ask_review)
        return _joined(case, verdicts, "a fresh model call had no objection")

    def _analyse(self, case: Case, part: Part) -> Verdict:
        if (key := _key(case, part, "analysis")) not in self._verdicts:
            verdict = judge(part.findings[0], case.base, _alone(case, part), list(part.splices))
            reason = verdict.reason[:1].lower() + verdict.reason[1:].removesuffix(".")
            lead = {"pass": "", "fail": "does not hold: ", "inconclusive": "may not hold: "}[verdict.outcome]
            self._verdicts[key] = evolve(verdict, reason=lead + reason)
        return self._verdicts[key]

    def _consult(self, case: Case, role: str, ask: _Ask) -> list[Verdict]:
        unasked = [part for part in case.parts if _key(case, part, role) not in self._verdicts]
        with ThreadPoolExecutor(PARALLEL_CALLS) as pool:
            try:
                asked = [pool.submit(ask, case, part, self._folder_for(role)) for part in unasked]
                for part, future in zip(unasked, asked, strict=True):
                    opinion = future.result()
                    verdict = evolve(opinion.verdict, explanation=opinion.explanation)
                    self._verdicts[_key(case, part, role)] = verdict
                    if opinion.call:
                        self._note(part.findings[0], opinion.call)
            except BaseException:
                case.deadline.cancel()
                raise
        return [self._verdicts[_key(case, part, role)] for part in case.parts]

    def _ask_reattack(self, case: Case, part: Part, folder: Path) -> judges.Opinion:
        assert self._provider
        seen, after = _seen(case, part), _alone(case, part)
        source = Source(after.read(seen.file))
        lines = [source.line_at(item.start) for item in placements([part]).get(seen.file, ())]
        files = callers(after, seen.file, lines)
        question = judges.ReattackInput(seen.file, seen.line, seen.category, seen.diff, files)
        return judges.reattack(self._provider, question, folder, case.deadline, self._options)

    def _ask_review(self, case: Case, part: Part, folder: Path) -> judges.Opinion:
        assert self._provider
        return judges.review(self._provider, _seen(case, part), folder, case.deadline, self._options)


def _seen(case: Case, part: Part) -> judges.ReviewInput:
    """All that a judge learns of the finding. The category is in prc's words, and holds no scanner text."""
    finding = part.findings[0]
    category = " ".join([finding.category, *(f"CWE-{cwe}" for cwe in finding.cwes)])
    diff = Diffs(case.base).of(part.splices).decode(errors="replace")
    return judges.ReviewInput(finding.path or "", finding.line, category, diff)


def _alone(case: Case, part: Part) -> Overlay:
    return Overlay(case.base, change_of(case.base, [part]))


def _key(case: Case, part: Part, role: str) -> tuple[str, str, str]:
    return role, case.base.inventory.digest + part.findings[0].id, repr(sorted(part.splices.items()))


def _joined(case: Case, verdicts: list[Verdict], proved: str) -> Verdict:
    pairs = zip(case.parts, verdicts, strict=True)
    problems = [about(verdict, part.findings) for part, verdict in pairs if verdict.outcome != "pass"]
    return combined(problems, proved)
