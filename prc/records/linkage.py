"""Whether the parts of a run's record agree with each other (SPEC section 7)."""

from collections import Counter
from collections.abc import Iterator

from prc.model.contract import Contract
from prc.model.run import IN_RESULT, Attempt, BudgetUsage, Candidate, Run
from prc.records.codec import to_data
from prc.records.ids import content_id

_NOT_IN_CONTRACT_ID = ("task_id", "baseline_run_id", "goal")  # itself, a time and prose


def contract_id(contract: Contract) -> str:
    """The ID of a contract, which is the same for the same input anywhere."""
    return content_id(
        {key: value for key, value in to_data(contract).items() if key not in _NOT_IN_CONTRACT_ID}
    )


def usage_of(attempts: int, candidates: tuple[Candidate, ...]) -> BudgetUsage:
    """The budget that these candidates spent, rejected ones included."""
    changes = [change for candidate in candidates for change in candidate.changes]
    return BudgetUsage(
        attempts, len(changes), sum(change.added_lines + change.removed_lines for change in changes)
    )


def broken_links(run: Run) -> list[str]:
    """Each way in which the record contradicts itself. A sound record has none."""
    checks = (*_chain(run), *_references(run), *_totals(run))
    return [complaint for holds, complaint in checks if not holds]


def _chain(run: Run) -> Iterator[tuple[bool, str]]:
    candidates = {candidate.candidate_id: candidate for candidate in run.candidates}
    digest, workspace = run.source_inventory_digest, run.target
    for number, attempt in enumerate(run.attempts, 1):
        yield attempt.attempt == number, f"attempt {number} is out of sequence"
        yield (
            attempt.before_inventory_digest == digest,
            f"attempt {number} does not start where the last ended",
        )
        candidate = candidates.get(attempt.candidate_id or "")
        accepted = candidate is not None and candidate.accepted
        yield (attempt.outcome == "accepted") == accepted, f"attempt {number} disagrees with its candidate"
        if candidate:
            yield from _candidate(attempt, candidate)
            if accepted:
                digest, workspace = candidate.candidate_inventory_digest, candidate.candidate_path
    yield run.final_inventory_digest == digest, "the final inventory is not the last accepted one"
    yield run.final_run.inventory.digest == digest, "the final assessment is of another inventory"
    yield run.result_workspace == workspace, "the result is not the last accepted candidate"


def _candidate(attempt: Attempt, candidate: Candidate) -> Iterator[tuple[bool, str]]:
    name, contract = f"the candidate of attempt {attempt.attempt}", candidate.contract
    yield contract.task_id == contract_id(contract), f"the contract of {name} does not have its ID"
    yield attempt.task_id in (contract.task_id, contract.proposal_task_id), f"{name} is for another task"
    yield attempt.finding_id == contract.finding_id, f"{name} is for another finding"
    yield attempt.before_inventory_digest == contract.baseline_inventory_digest, f"{name} has another base"
    yield attempt.after_inventory_digest == candidate.candidate_inventory_digest, f"{name} has another digest"
    needed = dict.fromkeys(candidate.overruled or (), "inconclusive")
    passes = tuple(v.gate for v in candidate.verdicts if v.outcome == needed.get(v.gate, "pass"))
    proved = bool(passes) and passes == contract.acceptance
    yield candidate.accepted == proved == (not candidate.reasons), f"{name} disagrees with its gates"
    in_scope = {change.path for change in candidate.changes} <= set(contract.allowed_paths)
    yield in_scope or not candidate.accepted, f"{name} changes a path that its contract does not allow"


def _references(run: Run) -> Iterator[tuple[bool, str]]:
    named = Counter(attempt.candidate_id for attempt in run.attempts if attempt.candidate_id)
    yield named == Counter(c.candidate_id for c in run.candidates), "a candidate is not referenced once"
    calls = Counter(
        call for a in run.attempts for call in (a.provider_execution_id, a.provider_failure_id) if call
    )
    calls.update(call for outcome in run.outcomes for call in outcome.provider_call_ids or ())
    made = [
        *(e.execution_id for e in run.provider_executions),
        *(f.failure_id for f in run.provider_failures),
    ]
    yield calls == Counter(made), "a provider call is not referenced once"
    accepted = {attempt.attempt for attempt in run.attempts if attempt.outcome == "accepted"}
    included = [fix for fix in run.fixes if fix.status in IN_RESULT]
    yield {fix.attempt for fix in included} == accepted, "verified fixes and accepted attempts differ"
    overruled = {candidate.contract.attempt for candidate in run.candidates if candidate.overruled}
    on_word = all((fix.status == "accepted") == (fix.attempt in overruled) for fix in included)
    yield on_word, "the fixes on a person's word and the overruled attempts differ"
    yield [f.number for f in run.fixes] == list(range(1, len(run.fixes) + 1)), "the fixes are out of sequence"
    cleared = {(finding_id, fix.status) for fix in included for finding_id in fix.finding_ids}
    fixed = {(outcome.finding.id, outcome.status) for outcome in run.outcomes if outcome.status in IN_RESULT}
    yield fixed <= cleared, "a finding counts as fixed without a verified fix"


def _totals(run: Run) -> Iterator[tuple[bool, str]]:
    yield run.usage == usage_of(len(run.attempts), run.candidates), "the usage is not the candidates' sum"
    finished = run.terminal_state in ("profile_satisfied", "machine_work_complete")
    yield finished != bool(run.stop_reasons), "the terminal state and the stop reasons disagree"
