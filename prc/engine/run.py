"""The one loop: select findings, ask a source, search, attempt, and record. Nothing else writes a run's state."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve

from prc.detect.cache import findings_in
from prc.engine import entries, saved_options
from prc.engine.attempt import Trial, attempt
from prc.engine.budget import Budget
from prc.engine.contracts import Contracts
from prc.engine.eligibility import Eligibility
from prc.engine.gatesets import GateSets
from prc.engine.output import Output
from prc.engine.project import Project
from prc.engine.record import INTERRUPTED, finish
from prc.engine.selection.base import Selection, Work
from prc.engine.selection.choices import declined, sharing_an_edit
from prc.engine.state import State, not_attempted
from prc.errors import BaselineError, Cancelled, InputError, PolicyError, PrcError, UnavailableError
from prc.languages.base.tools import Diagnostic
from prc.model.change import Change
from prc.model.contract import Case
from prc.model.finding import Finding
from prc.model.options import PathLike, RunOptions
from prc.model.run import Command, Run, TerminalState
from prc.model.tree import Tree
from prc.model.verdict import UNAVAILABLE, Verdict
from prc.providers.access import ProviderAccess
from prc.sources.base import Batch, Left, NoChange, Single, Source, Terms, not_accepted, whole_part


class Runner(contextlib.ExitStack):
    """One run on a project. The options are checked before the project is read."""

    def __init__(self, project: Project, options: RunOptions, candidate_dir: PathLike | None = None) -> None:
        super().__init__()
        if not project.policy.config.enabled:
            raise PolicyError(
                f"remediation.enabled is false in {project.policy.config.path}; `prc scan` still works"
            )
        if options.package_folder is not None and not Path(options.package_folder).is_dir():
            raise InputError(f"--package-folder {options.package_folder} is not a folder")
        if options.skip_tools:
            from prc.tools.names import check_tool_names

            check_tool_names(options.skip_tools)
        self.project, self._options = project, options
        self._output = self.enter_context(Output(project, options, candidate_dir))
        self.access = ProviderAccess(
            options,
            lambda role: self._output.call(self._state.number, role),
            lambda p: self.eligibility.withheld(p),
        )
        self._selected: Sequence[Work] = ()
        self._gate_sets = self.enter_context(GateSets(project, options, self.access))

    def read(self) -> None:
        """Inventory the project."""
        self.project.read()
        self._output.refuse_key_in(self.project.original)
        self._state = State(base=self.project.base)

    @functools.cached_property
    def eligibility(self) -> Eligibility:
        """The rules for every source."""
        return Eligibility(self.project.policy, self.project.original, self.project.scans)

    def scan(self) -> Sequence[Finding]:
        """The scanners' findings, each entered as one that has not had its turn."""
        if not self._options.has_scanners:
            return ()
        self.project.progress("Scanning")
        standing = findings_in(self.project.scans.reports(self.project.original))
        found = [finding for finding in standing if finding.selected]
        self._state = evolve(self._state.leaving(not_attempted(found)), standing={f.id: f for f in standing})
        return found

    def require_tests(self, base: Tree, paths: Collection[str]) -> None:
        """Raise if fixes to these files could not be judged."""
        self._gate_sets.dynamic().require_baselines(base, paths)

    def formatted(self, base: Tree, change: Change) -> Mapping[str, bytes]:
        """The changed files that were formatted before, formatted again."""
        return self._gate_sets.dynamic().formatters.formatted(base, change)

    def linted(self, base: Tree, change: Change) -> Mapping[str, Sequence[Diagnostic]]:
        """What the project's linters say of each changed file whose lines no formatter wraps."""
        dynamic = self._gate_sets.dynamic()
        wrapped = dynamic.formatters.wrapped(base, change.paths)
        return dynamic.checkers.by_file(base, Change(e for e in change.edits if e.path not in wrapped))

    def announce_tools(self, paths: Collection[str]) -> None:
        """Add the project's tools that fixes to these files would need to its notes."""
        self._gate_sets.dynamic().toolbox.announce(paths)

    def run(self, command: Command, select: Callable[[], Selection], subset_of: str | None = None) -> Run:
        """Do the work, and write the record, even after Ctrl-C while it is being written."""
        self.project.scans.record(self.project.base)
        self._state = evolve(self._state, subset_of=subset_of)
        try:
            self._work_or_stop(command, select)
            run = self._finish(command)
        except KeyboardInterrupt:
            self._state = self._state.stopped("cancelled", INTERRUPTED)
            run = self._finish(command)
        if run.terminal_state == "cancelled":
            raise Cancelled(run)
        return run

    def _work_or_stop(self, command: Command, select: Callable[[], Selection]) -> None:
        """Bad input before the first attempt leaves no record."""
        try:
            self._work(select())
        except Exception as error:
            self.project.deadline.raise_if_interrupted()
            state, begun = self._state, self._output.folder.exists or self._state.attempts
            if not isinstance(error, UnavailableError):
                if begun or self.access.calls:
                    self._state = state.stopped("error", _cause(error))
                    error.add_note(f"The record of the run is in {self._finish(command).folder}")
                raise
            if self.project.deadline.expired:
                self._out_of_time()
            elif isinstance(error, BaselineError):
                self._state = state.stopped("baseline_failed", str(error))
            elif begun or state.outcomes:
                self._state = state.stopped("environment_failed", str(error))
            else:
                raise

    def _work(self, selection: Selection) -> None:
        self._leave([*not_attempted(job.finding for job in selection.work), *selection.left])
        self._selected = work = self._chosen(selection.work)
        if fixes := [(job.finding, job.suggestion) for job in work if job.source.in_batches]:
            self._gate_sets.dynamic().start_baselines(self._state.base, fixes)
        by_source: dict[int, tuple[Source, list[Finding]]] = {}
        for job in work:
            by_source.setdefault(id(job.source), (job.source, []))[1].append(job.finding)
        for source, findings in by_source.values():
            self._work_through(source, findings)
        for source in selection.unasked:
            self._ask(source, [])
        self._state = entries.without_rescan(self._state, [job.finding for job in work])
        if not self._halted():  # the final assessment has the scanners' findings too
            self.project.scans.reports(self._state.base)

    def _chosen(self, work: Sequence[Work]) -> list[Work]:
        """The work that is left once a person, if asked, and the suppressions have had their say."""
        offered, choose = [job for job in work if not job.finding.assertion_id], self._options.choose
        for left in declined(self._state.base, offered, choose, self.project.deadline) if choose else ():
            self._state = self._state.declining(left)
        self._leave(sharing_an_edit(self._waiting_in(offered), self._state.outcomes.values()))
        return self._waiting_in(work)

    def _waiting_in(self, work: Sequence[Work]) -> list[Work]:
        return [job for job in work if self._state.is_waiting(job.finding)]

    def _work_through(self, source: Source, queue: list[Finding]) -> None:
        """Give each of a source's findings its turn, and then tell what would admit those that did not fit."""
        unfit: list[Finding] = []
        while (queue := self._still_standing(queue)) and not self._halted():
            taken = self._budget.affordable(source.take(queue), source.least_cost)
            if not taken:
                unfit += queue
                break
            retries = set(source.retries(self._ask(source, taken)))
            unfit += taken
            asked = {finding.id for finding in taken}
            queue = [f for f in taken if f.id in retries] + [f for f in queue if f.id not in asked]
        unfit = list(filter(self._state.is_waiting, self._still_standing(unfit)))
        if unfit and not self._halted():
            self._leave(self._budget.deferred(unfit, source.likely_cost(self._state.base, unfit)))

    def _ask(self, source: Source, findings: Sequence[Finding]) -> Mapping[str, Verdict]:
        """One attempt. Returns the verdicts against the fixes that a search kept out, by finding ID."""
        self._progress(source.activity)
        if source.in_batches:
            asked = {finding.id: finding.path or "" for finding in findings}
            later = [finding.path or "" for finding in self._waiting if finding.id not in asked]
            self._gate_sets.dynamic().watch_only(asked.values(), later)
        change, left = source.propose(self._state.base, findings)
        if isinstance(change, NoChange):
            self._state = entries.after_no_change(self._state, change).leaving(left)
            return {}
        self._leave(left)
        if self.project.deadline.cancelled:
            raise KeyboardInterrupt  # during a provider call, which has logged itself
        if isinstance(change, Single):
            self._prove_single(change)
        return self._prove_batch(change) if isinstance(change, Batch) else {}

    def _prove_single(self, single: Single) -> None:
        """A rejected candidate ends the run."""
        finding, base, contracts = single.finding, self._state.base, self._contracts(single.terms)
        targets = [finding] if finding else []
        contract = contracts.contract(targets)
        if self._gate_sets.used_dynamic:
            self._gate_sets.used_dynamic.watch(contract.allowed_paths)
        change = single.write(contract)
        part = whole_part(base, change, finding, single.author, single.trust)
        trial = self._attempt(contracts, contracts.case(contract, change, [part], targets))
        self._conclude(trial, single.terms)
        if not trial.accepted and finding is None:
            end: tuple[TerminalState, str] = "candidate_rejected", self._state.attempts[-1].reason
            self._state = self._state.stopped(*self._lack_of_time if self.project.deadline.expired else end)
        elif not trial.accepted and finding:
            left = not_accepted(finding, "candidate_rejected", self._state.attempts[-1].reason)
            if self.project.deadline.expired:
                left = left._replace(code="time_budget_exhausted", ends_as=self._lack_of_time)
            assert left.ends_as
            self._state = (
                self._state.leaving([left]) if finding.assertion_id else self._state.stopped(*left.ends_as)
            )

    def _prove_batch(self, batch: Batch) -> Mapping[str, Verdict]:
        from prc.engine.search.batch import KeptOut, Search, Unreached
        from prc.engine.search.compose import Composer

        state, contracts = self._state, self._contracts(batch.terms)
        on_disk = partial(self._gate_sets.on_disk, state.base)
        composer = Composer(batch, state.base, state.standing.values(), self.project.scans, on_disk)
        runs = self._gate_sets.dynamic().runs
        search = Search(composer, contracts, partial(self._attempt, contracts), runs, self._progress)
        for event in search.run(self._hints if not batch.terms.provider else {}):
            match event:
                case KeptOut(fixes):
                    self._state = entries.keeping_out(self._state, fixes)
                case Unreached(findings):
                    self._out_of_time(findings)
                case NoChange():
                    self._state = entries.after_no_change(
                        self._state, event, by_agent=bool(batch.terms.provider)
                    )
                case Trial(objections=[Verdict(code=code, reason=why), *_]) if (
                    code == UNAVAILABLE and not batch.terms.provider
                ):
                    raise UnavailableError(
                        f"a fix {why}"
                    )  # only what a model wrote is worth keeping unjudged
                case Trial():
                    self._conclude(event, batch.terms)
                    if not event.accepted:
                        self._stop_at(event)
        for failure in self.access.failures:  # which is never retried
            self._state = self._state.stopped("provider_failed", failure.complaint)
        return search.culprits

    def _stop_at(self, trial: Trial) -> None:
        """End the run at a trial in which no gate found fault with a fix."""
        verdict, reason = trial.objections[0], self._state.attempts[-1].reason
        end = self._lack_of_time if self.project.deadline.expired else ("candidate_rejected", reason)
        self._leave(
            [Left(finding, "deferred", verdict.code, verdict.reason, end) for finding in trial.case.targets]
        )

    def _contracts(self, terms: Terms) -> Contracts:
        return Contracts(
            terms=terms,
            gates=self._gate_sets.of(terms),
            budget=self._budget,
            base=self._state.base,
            baseline=self.project.scans.record(self._state.base),
            allow_new=self._options.allow_new,
            deadline=self.project.deadline,
        )

    def _attempt(self, contracts: Contracts, case: Case) -> Trial:
        destination = partial(self._output.candidate, self._state.number)
        trial = attempt(
            case, contracts.gates, destination, self._gate_sets.copy, self.project.readers, self._progress
        )
        self._output.built = trial.case.candidate.root if trial.built else self._output.built
        return trial

    def _conclude(self, trial: Trial, terms: Terms) -> None:
        self._state = entries.after_trial(self._state, trial, terms, self.project.scans)
        if trial.accepted and self._gate_sets.used_dynamic and trial.case.contract.remediation_class != "R1":
            self._gate_sets.used_dynamic.go_on_from(trial.case)

    @functools.cached_property
    def _hints(self) -> Mapping[str, Verdict]:
        from prc.engine.search.hints import last_culprits

        return last_culprits(self.project.state_folder, self.project.target)

    @property
    def _budget(self) -> Budget:
        return Budget(self.project.policy, self._state.spent)

    def _current(self, finding: Finding) -> Finding | None:
        """A finding as it stands in the base, if it still does."""
        if finding.assertion_id:
            return self.project.scans.catalog_findings(self._state.base).get(finding.assertion_id)
        return self._state.standing.get(finding.id)

    def _still_standing(self, findings: Sequence[Finding]) -> list[Finding]:
        return list(filter(None, map(self._current, findings)))

    def _halted(self) -> bool:
        if (late := self.project.deadline.expired) and self._waiting:
            self._out_of_time()
        return late or self._state.stopped_by not in (None, "stopped_by_policy_or_budget")

    @property
    def _waiting(self) -> list[Finding]:
        return self._still_standing([job.finding for job in self._waiting_in(self._selected)])

    @property
    def _lack_of_time(self) -> tuple[TerminalState, str]:
        return "stopped_by_policy_or_budget", self.project.way_to_more_time()

    def _out_of_time(self, findings: Sequence[Finding] = ()) -> None:
        """Leave these findings, or all that wait, for lack of time."""
        why = "the time ran out before its turn"
        left = [
            Left(finding, "deferred", "time_budget_exhausted", why) for finding in findings or self._waiting
        ]
        self._state = self._state.leaving(left).stopped(*self._lack_of_time)

    def _leave(self, left: Iterable[Left]) -> None:
        self._state = self._state.leaving(left)

    def _progress(self, step: str) -> None:
        self.project.progress(f"Attempt {self._state.number}: {step}")

    def _finish(self, command: Command) -> Run:
        dynamic = self._gate_sets.used_dynamic
        run = finish(
            self.project, self._state, command, self._output, self.access, dynamic.runs if dynamic else None
        )
        if run.fixes:
            saved_options.save(self.project.state_folder, run.run_id, self._options)
        return run


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error) if isinstance(error, PrcError | OSError) else f"a bug in prc: {error!r}"
