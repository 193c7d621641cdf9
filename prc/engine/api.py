"""The library's verbs. Each takes a project's folder, and the fields of its options class as keywords."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from attrs import evolve, fields_dict

from prc.engine import profile
from prc.engine.finish import run_and_record
from prc.engine.session import Session
from prc.engine.survey import Survey, has_scanners
from prc.errors import InputError
from prc.model.agent import ProviderOptions
from prc.model.assessment import Scan
from prc.model.finding import CATALOG
from prc.model.flags import reject_unused
from prc.model.options import PathLike, ProposalOptions, RemediateOptions, RunOptions, ScanOptions
from prc.model.plan import Plan
from prc.model.run import Run
from prc.model.sandbox import SandboxOptions
from prc.policy import rules
from prc.records.ids import sealed

P = ParamSpec("P")
Options = TypeVar("Options")
Result = TypeVar("Result")
DEFAULT_ASSERTION = "PRC-A-CORE-014"
_WITHOUT_SCANNERS = "without --scanner or --findings"
_OF_A_BACKLOG = (
    *("severity", "finding_ids", "batch_size", "unsafe_fixes", "allow_new"),
    *("format_command", "package_folder", "fixers"),
)
_OF_REMEDIATE = {
    *("config", "profile", "catalog_root", "assertion", "gates", "progress", "sign_key"),
    *("candidate_root", "candidate_dir", "max_files", "max_changed_lines", "max_duration_seconds"),
}


def _taking(
    options: Callable[P, Options],
) -> Callable[[Callable[[PathLike, Options], Result]], Callable[Concatenate[PathLike, P], Result]]:
    """Give a verb the keywords, and their types, of an options class."""

    def decorate(verb: Callable[[PathLike, Options], Result]) -> Callable[Concatenate[PathLike, P], Result]:
        @functools.wraps(verb)
        def call(target: PathLike = ".", *arguments: P.args, **keywords: P.kwargs) -> Result:
            return verb(target, options(*arguments, **keywords))

        del call.__wrapped__
        return call  # type: ignore[return-value]

    return decorate


@_taking(ScanOptions)
def scan(target: PathLike, options: ScanOptions) -> Scan:
    """Assess a project, and list its findings. Keywords: the fields of `prc.model.options.ScanOptions`."""
    if not has_scanners(options):
        reject_unused(options, [*fields_dict(SandboxOptions), "sandbox"], _WITHOUT_SCANNERS)
    with Survey(target, options, rules.LOOP) as survey:
        survey.read()
        survey.progress("Scanning")
        survey.scans.reports(survey.original)
        return sealed(_selection(survey, survey.scans.assessment(survey.original)), "run_id")


def _selection(survey: Survey, whole: Scan) -> Scan:
    """With scanners, the profile is in a scan only if it was named."""
    options = survey.options
    only_scanners = has_scanners(options) and not options.profile
    if not (only_scanners or options.severity or options.finding_ids):
        return whole
    from prc.engine.triage import selector

    findings = tuple(filter(selector(survey, whole.findings), whole.findings))
    if only_scanners:
        return evolve(whole, findings=tuple(f for f in findings if f.scanner != CATALOG), results=())
    return evolve(whole, findings=findings)


@_taking(RemediateOptions)
def remediate(target: PathLike, options: RemediateOptions) -> Run:
    """Make one deterministic fix in an isolated candidate. Keywords: the fields of `RemediateOptions`."""
    if has_scanners(options) or options.provider:
        raise InputError("remediate makes one catalog fix; scanners and providers are for fix")
    unused = [keyword for keyword in fields_dict(RemediateOptions) if keyword not in _OF_REMEDIATE]
    reject_unused(options, unused, "in remediate, which makes one catalog fix and runs no test")
    with Session(target, options, rules.ONE_FIX) as session:
        session.read()
        return run_and_record(
            session, "remediate", lambda s: profile.remediate(s, options.assertion or DEFAULT_ASSERTION)
        )


@_taking(ProposalOptions)
def remediate_proposal(target: PathLike, options: ProposalOptions) -> Run:
    """Prove a patch, or a provider's answer to a task. Keywords: the fields of `ProposalOptions`."""
    from prc.engine import proposal_files

    proposal_files.check_inputs(options)
    with Session(target, options, rules.ONE_PROPOSAL) as session:
        session.read()
        return run_and_record(session, "remediate-proposal", proposal_files.prove_proposal)


@_taking(RunOptions)
def fix(target: PathLike, options: RunOptions) -> Run:
    """Fix all that can be proved, within the budgets. Keywords: the fields of `RunOptions`."""
    with _session(target, options) as session:
        _ = session.provider  # refused now, not after the deterministic work
        session.read()
        return run_and_record(session, "fix", _fix)


@_taking(RunOptions)
def plan(target: PathLike, options: RunOptions) -> Plan:
    """Tell what `fix` would try with the same keywords. It creates nothing, and asks no model."""
    from prc.engine.planning import make_plan

    with _session(target, options) as session:
        session.read()
        return make_plan(session)


def _session(target: PathLike, options: RunOptions) -> Session:
    if not options.provider:
        reject_unused(options, [*fields_dict(ProviderOptions), "max_tries"], "without --provider")
    if not (options.provider or has_scanners(options)):
        running_tests = [*fields_dict(SandboxOptions), "test_command"]
        reject_unused(options, running_tests, "without --scanner, --findings or --provider")
    if not has_scanners(options):
        reject_unused(options, _OF_A_BACKLOG, _WITHOUT_SCANNERS)
        if options.choose:
            raise InputError(f"--interactive does nothing {_WITHOUT_SCANNERS}")
    return Session(target, options, rules.BACKLOG if has_scanners(options) else rules.LOOP)


def _fix(session: Session) -> None:
    """Findings come first, since an imported report speaks only of the original's bytes."""
    if has_scanners(session.options):
        from prc.engine.backlog import clear_backlog

        clear_backlog(session)
        halted = session.ledger.stopped_by not in (None, "stopped_by_policy_or_budget")
        if halted or not session.options.profile:
            return
    profile.fix_profile(session)
    if not session.deadline.expired:
        session.scans.reports(session.base)  # so that the final assessment has the scanners' findings too
