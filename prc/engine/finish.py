"""Ending a run, however it ends: what is open is closed, and the record is checked and saved."""

from collections.abc import Callable

from attrs import evolve

from prc import scratch
from prc.engine.ledger import link_to
from prc.engine.outcome import note_attempt
from prc.engine.profile import missing_tests
from prc.engine.record import Command, record_of
from prc.engine.session import Session
from prc.errors import BaselineError, Cancelled, PrcError, UnavailableError
from prc.gates.integrity import source_unchanged
from prc.model.run import Run
from prc.records import store
from prc.records.codec import to_json
from prc.records.ids import sealed
from prc.records.linkage import broken_links
from prc.records.state import state_folder
from prc.tree.retention import drop_old_candidates


def run_and_record(session: Session, command: Command, work: Callable[[Session], None]) -> Run:
    """Do the work, and write the record, even after Ctrl-C while it is being written."""
    session.scans.record(session.original)
    try:
        _do(session, command, work)
        run = _finish(session, command)
    except KeyboardInterrupt:
        session.ledger.stop("cancelled", "the run was interrupted")
        run = _finish(session, command)
    if run.terminal_state == "cancelled":
        raise Cancelled(run)
    return run


def _do(session: Session, command: Command, work: Callable[[Session], None]) -> None:
    """Bad input before the first attempt leaves no record."""
    ledger = session.ledger
    try:
        work(session)
    except UnavailableError as error:
        if session.out_of_time():
            return
        baseline = isinstance(error, BaselineError)
        if not (baseline or ledger.attempts or ledger.outcomes or session.folder.exists):
            raise
        ledger.stop("baseline_failed" if baseline else "environment_failed", str(error))
    except Exception as error:
        if ledger.attempts or ledger.calls or session.folder.exists:
            ledger.stop("error", _cause(error))
            error.add_note(f"The record of the run is in {_finish(session, command).folder}")
        raise


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error) if isinstance(error, PrcError | OSError) else f"a bug in prc: {error!r}"


def _finish(session: Session, command: Command) -> Run:
    """Where no record can be written, no candidate is left to pass for a proved one."""
    try:
        return _save(session, command)
    except UnavailableError as error:
        if session.built:
            scratch.remove(session.built)
        session.folder.discard()
        error.add_note("The run has no record, so nothing of it was kept.")
        raise


def _close_open_attempt(session: Session) -> None:
    """An attempt that was cut short loses its candidate, and is recorded if anything else refers to it."""
    if session.built and str(session.built) not in {c.candidate_path for c in session.ledger.candidates}:
        scratch.remove(session.built)
    _note_open_search(session)
    _note_open_call(session)


def _note_open_search(session: Session) -> None:
    """The fixes that a search has kept out so far carry the number of its attempt."""
    ledger = session.ledger
    fix = next((fix for fix in ledger.fixes if fix.attempt == session.number), None)
    if fix is None:
        return
    note_attempt(
        session,
        ledger.outcomes[fix.finding_ids[0]].finding,
        fix.diff_sha256,  # no contract is kept, so a digest stands for the task, as for a bare patch
        ledger.attempts[-1].completed_at if ledger.attempts else session.started_at,
        "rejected",
        "verification_rejected",
        "the run ended during the search for the fixes at fault",
        mode="agent" if fix.trust == "proposed" else "deterministic",
    )


def _note_open_call(session: Session) -> None:
    """A call for a first test belongs to no finding's outcome, so an attempt must name it."""
    call = session.ledger.unclaimed_call()
    if call is None or session.ledger.stopped_by is None:
        return
    if finding := missing_tests(session):
        why = "the run ended before the provider's answer was judged"
        links = {**link_to(call), "mode": "agent"}
        note_attempt(
            session, finding, call.task_id, call.started_at, "rejected", "verification_rejected", why, **links
        )


def _save(session: Session, command: Command) -> Run:
    session.deadline.cancel()
    _close_open_attempt(session)
    run = record_of(session, command, _original_unchanged(session))
    if broken := broken_links(run):
        raise AssertionError(f"the record contradicts itself: {'; '.join(broken)}")
    run = sealed(run, "run_id")
    files, record = dict(session.ledger.files), to_json(run)
    if session.uses("runs"):
        files |= {f"{store.LOGS}/{name}": log for name, log in session.runs.logs.items()}
    if command != "fix" and run.candidate:
        files[store.CANDIDATE_RECORD] = to_json(run.candidate)
    if session.signing_key:
        from prc.records.receipts import sign

        files[store.RECEIPT] = sign(session.signing_key, record)
    run = evolve(run, folder=session.folder.save(files | {store.RECORD: record}))
    drop_old_candidates(state_folder(), session.target, session.readers)
    return run


def _original_unchanged(session: Session) -> bool | None:
    ledger = session.ledger
    if ledger.attempts and ledger.attempts[-1].candidate_id:
        return any(
            v.gate == "source_unchanged" and v.outcome == "pass" for v in ledger.candidates[-1].verdicts
        )
    if ledger.stopped_by in ("cancelled", "error"):
        return None
    try:
        verdict = source_unchanged(session.original, session.readers)
    except UnavailableError:
        return None
    if verdict.outcome != "pass":
        ledger.stop("error", verdict.reason)
    return verdict.outcome == "pass"
