"""The library's verbs. Each takes a project's folder, and the fields of its options class as keywords."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from attrs import evolve, fields_dict

from prc.engine import saved_options
from prc.engine.project import Project
from prc.engine.run import Runner
from prc.engine.selection import assertions
from prc.engine.selection.base import Selection, selector
from prc.errors import InputError
from prc.model.agent import CallOptions, ProviderOptions
from prc.model.assessment import Scan
from prc.model.finding import CATALOG, Finding
from prc.model.flags import reject_unknown, reject_unmet_needs, reject_unused
from prc.model.options import (
    CheckOptions,
    FixOptions,
    PathLike,
    ProofOptions,
    ProposalOptions,
    RemediateOptions,
    ResultOptions,
    RunOptions,
    ScanOptions,
)
from prc.model.plan import Plan
from prc.model.run import Run
from prc.model.sandbox import SandboxOptions
from prc.policy import rules
from prc.records.ids import sealed

if TYPE_CHECKING:
    from prc.engine.subset import Subset

P = ParamSpec("P")
Options = TypeVar("Options")
Returned = TypeVar("Returned")
DEFAULT_ASSERTION = "PRC-A-CORE-014"
_WITHOUT_SCANNERS = "without --scanner or --findings"


def taking(
    options: Callable[P, Options],
) -> Callable[[Callable[[PathLike, Options], Returned]], Callable[Concatenate[PathLike, P], Returned]]:
    """Give a verb the keywords, and their types, of an options class."""

    def decorate(
        verb: Callable[[PathLike, Options], Returned],
    ) -> Callable[Concatenate[PathLike, P], Returned]:
        @functools.wraps(verb)
        def call(target: PathLike = ".", *arguments: P.args, **keywords: P.kwargs) -> Returned:
            reject_unknown(cast(type, options), keywords, verb.__name__)
            given = options(*arguments, **keywords)
            reject_unmet_needs(given)
            return verb(target, given)

        del call.__wrapped__
        return call  # type: ignore[return-value]

    return decorate


@taking(ScanOptions)
def scan(target: PathLike, options: ScanOptions) -> Scan:
    """Assess a project, and list its findings. Keywords: the fields of `prc.model.options.ScanOptions`."""
    if not options.has_scanners:
        reject_unused(options, fields_dict(SandboxOptions), _WITHOUT_SCANNERS)
    with Project(target, options, rules.LOOP) as project:
        project.read()
        project.progress("Scanning")
        project.scans.reports(project.original)
        whole = project.scans.assessment(project.original)
    whole = evolve(whole, findings=tuple(filter(selector(options, whole.findings), whole.findings)))
    if options.has_scanners and not options.profile:  # the profile is in such a scan only if it was named
        whole = evolve(whole, findings=tuple(f for f in whole.findings if f.scanner != CATALOG), results=())
    return sealed(whole, "run_id")


@taking(RemediateOptions)
def remediate(target: PathLike, options: RemediateOptions) -> Run:
    """Make one deterministic fix in an isolated candidate. Keywords: the fields of `RemediateOptions`."""
    name = options.assertion or DEFAULT_ASSERTION
    with _runner(target, options, rules.ONE_FIX, options.candidate_dir) as runner:
        return runner.run(
            "remediate", lambda: assertions.one_repair(runner.project, runner.eligibility, name)
        )


@taking(ProposalOptions)
def remediate_proposal(target: PathLike, options: ProposalOptions) -> Run:
    """Prove a patch, or a provider's answer to a task. Keywords: the fields of `ProposalOptions`."""
    from prc.engine.selection.proposal import for_proposal, read_proposal

    def select() -> Selection:
        patch = read_proposal(runner.project, options)
        return for_proposal(runner.project, options, patch, runner.scan(), runner.eligibility)

    _check_proposal(options)
    with _runner(target, options, rules.ONE_PROPOSAL, options.candidate_dir) as runner:
        return runner.run("remediate-proposal", select)


@taking(RunOptions)
def fix(target: PathLike, options: RunOptions) -> Run:
    """Fix all that can be proved, within the budgets. Keywords: the fields of `RunOptions`."""
    check_fix(options)
    with _runner(target, options, rules.BACKLOG if options.has_scanners else rules.LOOP) as runner:
        if options.provider:
            _ = runner.access.provider  # refused now, not after the deterministic work
        return runner.run("fix", lambda: _everything(runner, options))


@taking(CheckOptions)
def check(target: PathLike, options: CheckOptions) -> Run:
    """Judge a change that exists already: uncommitted work, a branch or a patch. Keywords: see `CheckOptions`."""
    from prc.engine.selection.existing import selection_of, sides_of

    widened = RunOptions.of(options)
    with (
        sides_of(target, options) as sides,
        Project(target, widened, rules.ANY_CHANGE, sides) as project,
        Runner(project, widened) as runner,
    ):
        runner.read()
        return runner.run("check", lambda: selection_of(sides, options))


@taking(RunOptions)
def plan(target: PathLike, options: RunOptions) -> Plan:
    """Tell what `fix` would try with the same keywords. It creates nothing, and asks no model."""
    from prc.engine.plan import make_plan

    check_fix(options)
    with _runner(target, options, rules.BACKLOG if options.has_scanners else rules.LOOP) as runner:
        selection = _everything(runner, options)
        if paths := {job.finding.path or "" for job in selection.work if job.source.in_batches}:
            runner.announce_tools(paths)
        return make_plan(runner.project, options, selection)


def prove_subset(first: Run, root: Path, subset: "Subset", keywords: Mapping[str, Any]) -> Run:
    """A run of what a person chose of another, with that run's options but for the keywords."""
    from prc.engine.selection import stored
    from prc.engine.selection.findings import backlog

    def deterministic(found: Sequence[Finding]) -> Selection:
        fixes = backlog(
            runner.project,
            options,
            found,
            runner.eligibility,
            runner.access,
            None,
            runner.formatted,
            runner.linted,
        )
        repairs = assertions.repairs(runner.project, runner.eligibility.protected)
        return Selection([*fixes.work, *repairs.work], [*fixes.left, *repairs.left])

    def select() -> Selection:
        return stored.again(runner.project, first, chosen, runner.scan(), deterministic)

    reject_unknown(FixOptions, keywords, "prove")
    chosen = subset.of(first, root)
    asks_a_model = any(item.fix.trust == "proposed" and item.finding for item in chosen)
    unused = () if asks_a_model else [*fields_dict(ProviderOptions), "max_tries"]
    options = RunOptions(**saved_options.restored(first, subset, keywords, unused))
    reject_unmet_needs(options)
    with _runner(root, options, rules.BACKLOG) as runner:
        if options.provider:
            _ = runner.access.provider
        return runner.run("fix", select, subset_of=first.run_id)


@contextlib.contextmanager
def _runner(
    target: PathLike, given: ResultOptions, defaults: rules.Limits, candidate_dir: PathLike | None = None
) -> Iterator[Runner]:
    options = RunOptions.of(given)
    with Project(target, options, defaults) as project, Runner(project, options, candidate_dir) as runner:
        runner.read()
        yield runner


def _everything(runner: Runner, options: RunOptions) -> Selection:
    """Findings come first, since an imported report speaks only of the original's bytes."""
    project, findings, profile = runner.project, Selection(), Selection()
    if options.has_scanners:
        from prc.engine.selection.findings import backlog

        findings = backlog(
            project,
            options,
            runner.scan(),
            runner.eligibility,
            runner.access,
            runner.require_tests,
            runner.formatted,
            runner.linted,
        )
    if options.profile or not options.has_scanners:
        profile = assertions.whole_profile(project, runner.eligibility, runner.access)
    return Selection([*findings.work, *profile.work], [*findings.left, *profile.left])


def check_fix(options: RunOptions) -> None:
    """Refuse options that would do nothing in a run of `fix`."""
    if not (options.provider or options.has_scanners):
        reject_unused(options, fields_dict(ProofOptions), "without --scanner, --findings or --provider")
    if not options.has_scanners:  # in a scan, these also choose among the profile's findings
        reject_unused(options, ["severity", "finding_ids", "package_folder"], _WITHOUT_SCANNERS)


def _check_proposal(options: ProposalOptions) -> None:
    """Refuse options that do not name one proposal for one finding."""
    given = [name for name in ("patch", "task", "output") if getattr(options, name) is not None]
    if given not in (["patch"], ["task", "output"]):
        raise InputError("give either --patch FILE, or --task FILE with --output FILE")
    names_one = len(options.finding_ids) == 1 if options.has_scanners else options.assertion
    if options.patch is not None and not names_one:
        raise InputError("say what the patch fixes: --assertion ID, or --scanner NAME with one --finding ID")
    if options.has_scanners and options.assertion:
        raise InputError("a proposal fixes an --assertion or a scanner's --finding, not both")
    if options.task is not None:
        reject_unused(options, ["assertion", "finding_ids"], "with --task, which names its own finding")
    if not options.has_scanners:
        # `--provider` also says who wrote an `--output`, which needs no call.
        for_calls = [name for name in fields_dict(CallOptions) if name != "provider" or not options.task]
        when = "in a proposal for an assertion; it is for a scanner's finding"
        reject_unused(options, ["finding_ids", "package_folder", *for_calls], when)
