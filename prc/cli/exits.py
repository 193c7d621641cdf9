"""The one table of exit codes (SPEC section 6)."""

import contextlib
import sys

from prc import errors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prc.model.agent import AgentExecution, AgentFailure
    from prc.model.assessment import Scan
    from prc.model.fleet import Fleet
    from prc.model.run import Run

OK, FINDINGS, INCOMPLETE, BAD_INPUT, PROVIDER, POLICY, BUG, CANCELLED, REJECTED = range(9)

_BY_ERROR = (
    (errors.InputError, BAD_INPUT),
    (errors.PolicyError, POLICY),
    (errors.UnavailableError, INCOMPLETE),
    (errors.ProviderError, PROVIDER),
    (errors.VerificationError, REJECTED),
    (KeyboardInterrupt, CANCELLED),
    (OSError, INCOMPLETE),
    (MemoryError, INCOMPLETE),
)
_BY_STATE = {
    "stopped_by_policy_or_budget": POLICY,
    "candidate_rejected": REJECTED,
    "provider_stopped": INCOMPLETE,
    "provider_failed": PROVIDER,
    "baseline_failed": INCOMPLETE,
    "environment_failed": INCOMPLETE,
}
_BY_GATE_STATE = {"profile_satisfied": OK, "no_go": FINDINGS}
_FORGIVEN = {
    "profile": (),
    "no-go": (INCOMPLETE,),
    "never": (FINDINGS, INCOMPLETE),
    "fixable": (FINDINGS, INCOMPLETE),
}


def of_error(error: BaseException) -> int:
    """The code for an exception."""
    return next((code for kind, code in _BY_ERROR if isinstance(error, kind)), BUG)


def of_run(run: "Run", policy: str) -> int:
    """The code for a run that has a record."""
    if run.terminal_state == "cancelled":
        return CANCELLED
    if run.original_unchanged is False:
        return BAD_INPUT
    if policy == "fixable" and run.accepted:
        return FINDINGS
    if policy == "fixable" and run.terminal_state in ("stopped_by_policy_or_budget", "provider_stopped"):
        return OK
    if run.command != "fix":
        if run.accepted or (run.command == "check" and not run.stop_reasons):
            return OK
        if run.terminal_state in ("candidate_rejected", "stopped_by_policy_or_budget"):
            return REJECTED if run.candidate else POLICY
    if run.terminal_state in _BY_STATE:
        return _BY_STATE[run.terminal_state]
    gate_state = run.gate_state if run.work != "findings" else None
    return _of_assessment(bool(run.open_findings), bool(run.gaps), gate_state, policy)


def of_subset(run: "Run") -> int:
    """The code for a proof of chosen fixes. What was not chosen does not count."""
    from prc.engine.subset import unproved

    return of_run(run, "never") or (REJECTED if unproved(run) else OK)


def of_fleet(fleet: "Fleet", policy: str) -> int:
    """The code for many repositories: that one failed comes before that findings remain."""
    results = fleet.repositories
    if any(result.failed for result in results):
        return INCOMPLETE
    if policy == "fixable" and any(counts.fixed for counts in fleet.rules.values()):
        return FINDINGS
    remain = not fleet.dry_run and any(counts.left for counts in fleet.rules.values())
    return _of_assessment(remain, any(result.unchecked for result in results), None, policy)


def of_scan(scan: "Scan", policy: str) -> int:
    """The code for a scan."""
    found = any(f.assertion_id is None and f.id not in (scan.suppressed or {}) for f in scan.findings)
    return _of_assessment(found, bool(scan.gaps), scan.terminal_state if scan.results else None, policy)


def of_call(call: "AgentExecution | AgentFailure") -> int:
    """The code for one call to a provider."""
    from prc.model.agent import AgentExecution

    if isinstance(call, AgentExecution):
        return OK
    return CANCELLED if call.reason_code == "cancelled" else PROVIDER


def _of_assessment(findings_remain: bool, has_gaps: bool, gate_state: str | None, policy: str) -> int:
    of_profile = OK if gate_state is None else _BY_GATE_STATE.get(gate_state, INCOMPLETE)
    code = FINDINGS if findings_remain else of_profile or (INCOMPLETE if has_gaps else OK)
    return OK if code in _FORGIVEN[policy] else code


def complain(code: int, message: str) -> None:
    """Print an error. It may quote a file's name or a program's output, which stay text."""
    from prc.text import printable

    with contextlib.suppress(OSError):  # the exit code still tells
        print(f"error [PRC-EXIT-{code}]: " + printable(message, keep="\n\t"), file=sys.stderr)
