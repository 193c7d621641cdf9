"""What the caller does with a worker's answer: check it, sign it, keep it, and open its pull request."""

import contextlib
import json
import threading
import time
from collections import Counter
from pathlib import Path

from attrs import evolve, frozen

from prc import scratch
from prc.deliver import api as delivery
from prc.deliver import verification
from prc.distributed import cloning
from prc.distributed.jobs import Job, job_of
from prc.distributed.listing import Member
from prc.distributed.worker import WorkerAnswer
from prc.engine import saved_options
from prc.errors import VerificationError
from prc.model.fleet import FleetOptions, RepositoryOptions, RepositoryResult, by_rule
from prc.paths import is_normal
from prc.records import store
from prc.records.codec import from_data, to_json
from prc.records.folder import RunFolder
from prc.records.receipts import load_private_key, sign
from prc.records.state import make_private, state_folder, write_whole

BRANCH = "prc/fixes"
_LAST = "last.json"


@frozen
class _Last:
    options: str
    result: RepositoryResult


class ResultStore:
    """Keeps each repository's runs, and its last result, in the caller's state folder."""

    def __init__(self, options: FleetOptions, stop: threading.Event) -> None:
        self._state, self._stop = state_folder(options.state_dir), stop
        self._key = None if options.sign_key is None else load_private_key(Path(options.sign_key))
        self._pause, self._next_request = 60 / options.pull_requests_per_minute, 0.0
        self._checking, self._pacing = threading.Lock(), threading.Lock()

    def last(self, member: Member, job: Job) -> RepositoryResult | None:
        """The repository's last result, if it finished under these options and its run is still kept."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            last = self._last(member)
            is_kept = store.is_finished(Path(last.result.folder or ""))
            if last.options == job.digest and not last.result.failed and is_kept:
                return evolve(last.result, unchanged=True)
        return None

    def checked(self, member: Member, job: Job, answer: WorkerAnswer) -> RepositoryResult:
        """Store the run, and read the result from what passes verification."""
        files = {name: data for name, data in answer.files.items() if name != store.RECEIPT}
        if store.RECORD not in files or not all(map(is_normal, files)):
            raise VerificationError("the worker did not send a run's files")
        if self._key:
            files[store.RECEIPT] = sign(self._key, files[store.RECORD])
        make_private(home := self._home(member))
        with self._checking, RunFolder(self._state, home, None) as folder:
            try:
                run = verification.check(folder.save(files), None).run
            except BaseException:
                folder.discard()
                raise
        if run.fixes:  # for --only, --skip and --accept
            saved_options.save(self._state, run.run_id, RepositoryOptions(**job.keywords))
        fixed = Counter(outcome.finding.rule for outcome in run.outcomes if outcome.status == "verified")
        fixed.update(a.assertion_id for a in run.attempts if a.assertion_id and a.outcome == "accepted")
        left = Counter(outcome.finding.rule for outcome in run.open_findings)
        left.update(each.assertion_id for each in run.remaining if each.assessment == "fail")
        result = RepositoryResult(
            repository=member.name,
            terminal_state=run.terminal_state,
            reason="; ".join(run.stop_reasons) or None,
            commit=answer.result.commit,
            run_id=run.run_id,
            folder=str(run.folder),
            rules=by_rule(fixed, left),
            out_of_time=any(reason.startswith("the time ran out") for reason in run.stop_reasons),
            unchecked=len(run.gaps),
            has_changes=any(change.before_sha256 != change.after_sha256 for change in run.changes),
        )
        write_whole(home / _LAST, to_json(_Last(job.digest, result)))
        return result

    def published(self, result: RepositoryResult, member: Member) -> RepositoryResult:
        """Push the one branch of prc's from the proved commit, and open or update its pull request."""
        job = job_of(member.settings)
        deadline = job.deadline(self._stop)
        with scratch.folder() as folder:
            address = cloning.origin_of(member.folder, deadline) if member.folder else member.name
            cloning.clone(address, job.ref, clone := folder / "clone", deadline)
            cloning.go_back_to(result.commit or "", clone, deadline)
            self._wait_for_turn()
            done = delivery.apply(
                result.folder,
                clone,
                branch=BRANCH,
                draft_pr=True,
                update=True,
                config=job.keywords.get("config"),
                state_dir=self._state,
            )
        result = evolve(result, pull_request=done.pull_request)
        write_whole(self._home(member) / _LAST, to_json(evolve(self._last(member), result=result)))
        return result

    def _wait_for_turn(self) -> None:
        with self._pacing:
            if self._stop.wait(max(0, self._next_request - time.monotonic())):
                raise KeyboardInterrupt
            self._next_request = time.monotonic() + self._pause

    def _last(self, member: Member) -> _Last:
        return from_data(json.loads((self._home(member) / _LAST).read_bytes()), _Last)

    def _home(self, member: Member) -> Path:
        return self._state / "fleet" / store.name_of_project(Path(member.name))
