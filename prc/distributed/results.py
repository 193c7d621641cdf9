"""What the caller does with a worker's answer: check it, sign it, keep it, and open its pull request."""

import contextlib
import json
import time
from collections import Counter
from pathlib import Path

from attrs import evolve, frozen

from prc import scratch
from prc.deliver import api as delivery
from prc.deliver import verification
from prc.distributed import cloning
from prc.distributed.listing import Member
from prc.distributed.worker import WorkerAnswer
from prc.errors import VerificationError
from prc.model.deadline import Deadline
from prc.model.fleet import FINISHED, FleetOptions, RepositoryResult, by_rule
from prc.paths import is_normal
from prc.records import store
from prc.records.codec import from_data, to_json
from prc.records.folder import RunFolder
from prc.records.receipts import load_private_key, sign
from prc.records.state import make_private, state_folder, write_whole

BRANCH = "prc/fixes"


@frozen
class _Last:
    options: str
    result: RepositoryResult


class ResultStore:
    """Keeps each repository's runs, and its last result, in the caller's state folder."""

    def __init__(self, options: FleetOptions, deadline: Deadline) -> None:
        self._state, self._deadline = state_folder(options.state_dir), deadline
        self._key = None if options.sign_key is None else load_private_key(Path(options.sign_key))
        self._pause, self._next_request = 60 / options.pull_requests_per_minute, 0.0

    def last(self, member: Member, options: str) -> RepositoryResult | None:
        """The repository's last result, if it finished under these options and its run is still kept."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            last = from_data(json.loads((self._home(member) / "last.json").read_bytes()), _Last)
            is_kept = store.is_finished(Path(last.result.folder or ""))
            if last.options == options and last.result.terminal_state in FINISHED and is_kept:
                return evolve(last.result, unchanged=True)
        return None

    def remember(self, member: Member, options: str, result: RepositoryResult) -> None:
        """For the next fleet."""
        write_whole(self._home(member) / "last.json", to_json(_Last(options, result)))

    def checked(self, member: Member, answer: WorkerAnswer) -> RepositoryResult:
        """Store the run, and read the result from what passes verification."""
        files = {name: data for name, data in answer.files.items() if name != store.RECEIPT}
        if store.RECORD not in files or not all(map(is_normal, files)):
            raise VerificationError("the worker did not send a run's files")
        if self._key:
            files[store.RECEIPT] = sign(self._key, files[store.RECORD])
        make_private(home := self._home(member))
        with RunFolder(self._state, home, None) as folder:
            try:
                run = verification.check(folder.save(files), None).run
            except BaseException:
                folder.discard()
                raise
        fixed = Counter(outcome.finding.rule for outcome in run.outcomes if outcome.status == "verified")
        fixed.update(a.assertion_id for a in run.attempts if a.assertion_id and a.outcome == "accepted")
        left = Counter(outcome.finding.rule for outcome in run.open_findings)
        left.update(each.assertion_id for each in run.remaining if each.assessment == "fail")
        return RepositoryResult(
            repository=member.name,
            terminal_state=run.terminal_state,
            reason="; ".join(run.stop_reasons) or None,
            commit=answer.result.commit,
            run_id=run.run_id,
            folder=str(run.folder),
            rules=by_rule(fixed, left),
            unchecked=len(run.gaps),
            has_changes=any(change.before_sha256 != change.after_sha256 for change in run.changes),
        )

    def published(self, member: Member, ref: str | None, result: RepositoryResult) -> RepositoryResult:
        """Push the one branch of prc's, and open its pull request or update the one that is open."""
        while (wait := self._next_request - time.monotonic()) > 0:
            time.sleep(min(wait, 0.1))
            self._deadline.raise_if_interrupted()
        self._next_request = time.monotonic() + self._pause
        with scratch.folder() as folder:
            cloning.clone(
                cloning.origin_of(member.folder, self._deadline) if member.folder else member.name,
                ref,
                folder / "clone",
                self._deadline,
            )
            done = delivery.apply(
                result.folder,
                folder / "clone",
                branch=BRANCH,
                draft_pr=True,
                update=True,
                state_dir=self._state,
            )
        return evolve(result, pull_request=done.pull_request)

    def _home(self, member: Member) -> Path:
        return self._state / "fleet" / store.name_of_project(Path(member.name))
