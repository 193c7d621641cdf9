"""The record and the log of a test run."""

import re
from collections import Counter

from prc.inputs import MIB
from prc.languages.base.report import Report
from prc.model.change import sha256
from prc.model.sandbox import Job, SuiteKind
from prc.model.suite import ReasonCode, Stream, SuiteOutcome, Verification
from prc.records.clock import now
from prc.records.ids import content_id, sealed
from prc.sandbox.local import LocalSandbox
from prc.tree.snapshot import changes_since

MAX_LOG_BYTES = MIB
_CANNOT_START = (125, 126, 127)
_ADVICE = {
    "timeout": "the tests ran out of time; raise --verifier-timeout-seconds or --max-duration-seconds",
    "output_limit": "the tests wrote too much; raise --verifier-max-output-bytes or --verifier-tmpfs-mb",
    "runtime_failed": "the sandbox cannot start the test command; put it in the image, or in --verifier-env",
    "report_incomplete": "the runner gave no whole report of its tests. Check that it finds them; "
    "a --test-command for another runner must write JUnit XML to {junit}",
}
_SYMPTOMS = {
    rb"No module named '?pytest'?\n": "install pytest in the environment, or name one with --verifier-env",
    rb"No module named (?!'?pytest\b)|Cannot find (?:module|package)|GOPROXY=off|in offline mode": (
        "the sandbox has no network, and no file that Git ignores. Install the project's dependencies first, "
        "and name generated files with --verifier-mount"
    ),
}


def record_of(
    report: Report,
    job: Job,
    kind: SuiteKind,
    command: tuple[str, ...],
    verifier: LocalSandbox | None,
    started_at: str,
) -> Verification:
    """The sealed record, after hashing the tree again."""
    tree, done = job.tree, report.result.process
    unchanged = not changes_since(tree, copy=verifier is None or tree.root != verifier.original)
    counts = Counter(report.tests.values())
    failures = counts["failed"] + counts["error"] > 0
    complete = done.ending == "exited" and report.whole and not report.timed_out and bool(report.tests)
    outcome, reason = _outcome(report, complete, failures) if unchanged else 2 * ("workspace_changed",)
    image = verifier.options.verifier_image if verifier else None
    policy = verifier.policy(job.writable) if verifier else None
    record = Verification(
        plan_id=content_id([kind, image, command, policy, tree.inventory.digest, report.request.only]),
        isolation=verifier.runtime.isolation if verifier else "custom",
        runtime_sha256=verifier.runtime.sha256 if verifier else None,
        kind=kind,
        image=image,
        command=command,
        policy=policy,
        candidate_inventory_digest=tree.inventory.digest,
        started_at=started_at,
        completed_at=now(),
        duration_ms=round(done.seconds * 1000),
        outcome=outcome,
        reason_code=reason,
        exit_code=done.exit_code,
        stdout=Stream(sha256(done.stdout), len(done.stdout)),
        stderr=Stream(sha256(done.stderr), len(done.stderr)),
        workspace_unchanged=unchanged,
        complete=complete,
        counts={name: counts[name] for name in ("passed", "failed", "error", "skipped")},
        results_digest=content_id(report.tests),
    )
    return sealed(record, "execution_id")


def log_of(report: Report, record: Verification) -> bytes:
    """What the runner printed, cut in the middle if it is long, and then what to do about it."""
    done = report.result.process
    text = b"\n".join(
        filter(None, [done.stdout, done.stderr, "\n".join(report.log).encode(errors="replace")])
    )
    if len(text) > MAX_LOG_BYTES:
        text = text[: MAX_LOG_BYTES // 4] + b"\n[...]\n" + text[-MAX_LOG_BYTES // 2 :]
    advice = [said for symptom, said in _SYMPTOMS.items() if not done.ok and re.search(symptom, text)]
    if report.timed_out:
        advice.append("a step took far longer than before any fix, so prc ended it")
    elif not advice and record.reason_code in _ADVICE:
        advice.append(_ADVICE[record.reason_code])
    last = [f"the run ended during {report.unfinished}"] if report.unfinished else []
    notes = "".join(f"\nprc: {said}\n" for said in (*report.caveats, *last, *advice))
    return text + notes.encode(errors="replace")


def _outcome(report: Report, complete: bool, failures: bool) -> tuple[SuiteOutcome, ReasonCode]:
    done = report.result.process
    if report.timed_out:
        return "timeout", "timeout"
    if done.ending != "exited":
        return done.ending, done.ending
    if not report.tests and (done.exit_code < 0 or done.exit_code in _CANNOT_START):
        return "infrastructure_error", "runtime_failed"
    if failures or (complete and done.exit_code):
        return "fail", "tests_failed"
    return ("pass", "tests_passed") if complete else ("fail", "report_incomplete")
