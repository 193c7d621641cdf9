"""Selecting scanner findings: the scanners' own fixes, fixers', upgrades, a model's, and last those of tests."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from prc.engine.eligibility import Eligibility
from prc.engine.project import Project
from prc.engine.selection.base import Selection, Work, selector
from prc.model.change import Suggestion
from prc.model.finding import SEVERITIES, Finding, Fixer
from prc.model.options import RunOptions
from prc.model.tree import Tree
from prc.providers.access import ProviderAccess
from prc.sources.base import FollowOns, Formatted, Left, Source
from prc.sources.fixes import FIXER_IDS, Fixes, Suggestions
from prc.sources.wrapping import Linted, wraps


def backlog(
    project: Project,
    options: RunOptions,
    found: Sequence[Finding],
    eligibility: Eligibility,
    access: ProviderAccess,
    before_paying: Callable[[Tree, Collection[str]], None] | None,
    formatted: Formatted,
    linted: Linted,
) -> Selection:
    """The work of each source, most severe first. With no `before_paying`, no model is asked for a fix."""
    suggestions = Suggestions(_fixers(project, options), options.unsafe_fixes, eligibility.allows_follow_on)
    wrap = partial(wraps, project.original, options.allow_new, project.deadline, linted)
    sizes = {"lock": 1}  # two rewrites of a lock, merged as text, need not be one that its tool would accept
    fixes = {
        kind: Fixes(
            kind,
            FollowOns(partial(suggestions.wanted, kind), formatted, wrap),
            sizes.get(kind, options.batch_size),
        )
        for kind in FIXER_IDS
    }
    model: Source | None = None
    if options.provider and before_paying:
        from prc.sources.provider import ProviderFixes

        model = ProviderFixes(
            access, options, project.policy.guards.listed, project.deadline, before_paying, formatted
        )
    selected = selector(options, found)

    def route(finding: Finding) -> Work | Left:
        if left := eligibility.suppressed(finding):
            return left
        if not selected(finding):
            return Left(finding, "not_selected", "not_selected", "--severity or --finding leaves it out")
        left = eligibility.refusal(finding, by_scanner=finding.suggestion is not None)
        # A lock file is generated too, and the upgrade fixer knows what to do about it.
        if left and not (finding.dependency and left.code == "not_own_source"):
            return left
        kind, fix = suggestions.of(finding, project.original)
        if kind == "lock" and eligibility.is_own_place(finding.path or ""):
            left = None
        if isinstance(fix, Suggestion):
            if fix.safety != "safe" and not options.unsafe_fixes:
                return Left(
                    finding,
                    "skipped",
                    "unsafe_fix",
                    "its fix may change behaviour; --unsafe-fixes would try it",
                )
            work = Work(finding, fixes[kind], kind, f"{fix.author} has a fix that it calls {fix.safety}", fix)
            return left or eligibility.protected(finding) or work
        if model and not finding.dependency:
            return eligibility.protected(finding) or Work(finding, model)
        if fix:
            return Left(finding, "manual", fix.code.replace("-", "_"), fix.reason)
        return Left(
            finding, "unfixed", "no_fix", "no deterministic fix exists; --provider would ask a model for one"
        )

    routed, order = (
        list(map(route, found)),
        sorted([*fixes.values(), model], key=lambda source: source is fixes["test"]),
    )
    work = [job for job in routed if isinstance(job, Work)]
    work.sort(key=lambda job: (order.index(job.source), -SEVERITIES.index(job.finding.severity)))
    return Selection(work, [left for left in routed if isinstance(left, Left)])


def _fixers(project: Project, options: RunOptions) -> Sequence[Fixer]:
    if options.package_folder is None:
        return options.fixers
    from prc.fixers.upgrade.relock import Relock

    folder = Path(options.package_folder).resolve()
    return [*options.fixers, Relock(folder, project.original, project.sandbox, project.deadline)]
