"""A plan as text for a person."""

from prc.model.plan import Plan, Step
from prc.report import summary
from prc.report.lines import Hint, show_hints
from prc.report.terminal import Piece, Screen
from prc.text import listing, plural

_ACTIONS = {"fix": "Would fix", "ask_provider": "Would ask the provider", "leave": "Would leave"}
_ROWS = 16


def plan_text(plan: Plan, *, colour: bool = False) -> str:
    """What a run would do about each finding, and what it would ask of a provider."""
    screen, idle = Screen(colour, full=False), not plan.steps
    tried = sum(step.action != "leave" for step in plan.steps)
    if idle:
        screen.line((summary.nothing_found(plan.scanners), "strong"), depth=0)
        screen.table((summary.coverage(scanner),) for scanner in plan.scanners)
        if plan.profile_id:
            screen.line(f"no check of {plan.profile_id} fails")
    else:
        screen.line(
            (f"Would try to fix {tried:,} of {plural(len(plan.steps), 'finding')}", "strong"), depth=0
        )
        screen.line(("This is a dry run: nothing was written, and nothing is proved.", "faint"), depth=0)
    for action, heading in _ACTIONS.items():
        screen.section(heading)
        screen.table(_row(step) for step in plan.steps if step.action == action)
    screen.section("Not checked")
    screen.table(summary.capped(summary.not_checked(plan.scanners), _ROWS))
    screen.section("Notes")
    for note in plan.notes or ():
        screen.line(note)
    if plan.max_provider_calls:
        screen.section("Provider")
        screen.line(
            f"{plural(plan.provider_calls, 'call')} with about {plan.estimated_input_tokens:,} input tokens "
            f"if every first try is verified, and {plan.max_provider_calls:,} at most"
        )
    screen.section("Next")
    if tried:
        screen.line("Run the same command without --dry-run.")
    if idle:
        show_hints(
            screen,
            Hint("prc scan", "list the checks that prc cannot decide, if there are any", plan.profile_id),
            Hint("prc fix --scanner NAME", "use a scanner that `prc doctor` lists", not plan.scanners),
            Hint("prc fix ... --rules RULES", "ask the scanner for other rules", plan.scanners),
        )
    return str(screen)


def _row(step: Step) -> tuple[Piece, ...]:
    paths = listing((path for path in step.paths if path not in step.title), 3)
    return (summary.short(step.finding_id), "faint"), step.title, paths, (step.reason, "faint")
