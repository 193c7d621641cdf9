"""The library's verbs. Each takes a project's folder, and the fields of its options class as keywords."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from attrs import evolve

from prc.engine import profile
from prc.engine.finish import carry_out
from prc.engine.session import Session, refuse_idle_options
from prc.engine.survey import Survey, has_scanners
from prc.errors import InputError
from prc.model.assessment import Scan
from prc.model.finding import CATALOG
from prc.model.options import PathLike, ProposalOptions, RemediateOptions, RunOptions, ScanOptions
from prc.model.plan import Plan
from prc.model.run import Run
from prc.policy import rules
from prc.records.ids import sealed

P = ParamSpec("P")
Options = TypeVar("Options")
Result = TypeVar("Result")
DEFAULT_ASSERTION = "PRC-A-CORE-014"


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
    with Survey(target, options, rules.LOOP) as survey:
        survey.read()
        survey.progress("Scanning")
        survey.observer.reports(survey.original)
        result = survey.observer.record(survey.original)
        only_scanners = has_scanners(options) and not options.profile
        if not (only_scanners or options.severity or options.finding_ids):
            return result
        from prc.engine.triage import selector

        selected = selector(survey, result.findings)
        findings = (
            f for f in result.findings if selected(f) and not (only_scanners and f.scanner == CATALOG)
        )
        result = evolve(result, findings=tuple(findings), results=() if only_scanners else result.results)
        return sealed(result, "run_id")


@_taking(RemediateOptions)
def remediate(target: PathLike, options: RemediateOptions) -> Run:
    """Make one deterministic fix in an isolated candidate. Keywords: the fields of `RemediateOptions`."""
    if has_scanners(options) or options.provider:
        raise InputError("remediate makes one catalog fix; scanners and providers are for fix")
    with Session(target, options, rules.ONE_FIX) as session:
        session.read()
        return carry_out(
            session, "remediate", lambda s: profile.remediate(s, options.assertion or DEFAULT_ASSERTION)
        )


@_taking(ProposalOptions)
def remediate_proposal(target: PathLike, options: ProposalOptions) -> Run:
    """Prove a patch, or a provider's answer to a task. Keywords: the fields of `ProposalOptions`."""
    from prc.engine import proposal_files

    proposal_files.check_inputs(options)
    with Session(target, options, rules.ONE_PROPOSAL) as session:
        session.read()
        return carry_out(session, "remediate-proposal", proposal_files.prove_proposal)


@_taking(RunOptions)
def fix(target: PathLike, options: RunOptions) -> Run:
    """Fix all that can be proved, within the budgets. Keywords: the fields of `RunOptions`."""
    with _session(target, options) as session:
        _ = session.provider  # refused now, not after the deterministic work
        session.read()
        return carry_out(session, "fix", _fix)


@_taking(RunOptions)
def plan(target: PathLike, options: RunOptions) -> Plan:
    """Tell what `fix` would try with the same keywords. It creates nothing, and asks no model."""
    from prc.engine.planning import make_plan

    with _session(target, options) as session:
        session.read()
        return make_plan(session)


def _session(target: PathLike, options: RunOptions) -> Session:
    refuse_idle_options(options)
    return Session(target, options, rules.BACKLOG if has_scanners(options) else rules.LOOP)


def _fix(session: Session) -> None:
    """Findings come first, since an imported report speaks only of the original's bytes."""
    if has_scanners(session.options):
        from prc.engine.backlog import clear_backlog

        clear_backlog(session)
        if not session.options.profile or session.ledger.stopped_by not in (
            None,
            "stopped_by_policy_or_budget",
        ):
            return
    profile.fix_profile(session)
    if not session.deadline.expired:
        session.observer.reports(session.base)  # so that the final assessment has the scanners' findings too
