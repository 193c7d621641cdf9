"""From a finding to a sealed task. prc chooses what a model sees and may change; the model never does."""

from collections.abc import Callable, Sequence

from prc.errors import PolicyError
from prc.languages.base.parts import TestPlace
from prc.model.agent import MAX_INPUT_BYTES, ProviderOptions, Task
from prc.model.change import Refusal
from prc.model.finding import CATALOG, Finding
from prc.model.tree import Tree
from prc.paths import is_test
from prc.policy.patterns import Guards
from prc.providers.prompts import fenced, quoted
from prc.providers.tasks import as_text, seal
from prc.secrets import family_of, redact
from prc.sources.planner.places import TestPlaces
from prc.sources.planner.subjects import subjects

MAX_FINDING_LINES = 200
_MESSAGE_BYTES = 2000
_FEEDBACK_BYTES = 1500
_FEEDBACK_ITEMS = 4

_TEST_RULES = """\
- The test must run and pass, twice, with no network and with the project read-only.
- It must not skip, use a suppression comment, or assert something that is always true.
- It must not depend on chance, on the date, or on the text of the code.
- It must not start processes, use the network, read environment variables, change files outside a \
temporary folder, read absolute paths, evaluate code or hold encoded payloads.
- It may use only the standard library, the test runner and the project's own code."""
_STRENGTH_RULE = """\
- It must call the code and compare what comes back with exact expected values. The code will be altered \
to return wrong values, and an assertion of the test must then fail."""
_SCANNER_RULE = "- The scanner must no longer report the finding, and must report nothing new."
_CONTROL_RULE = """\
- The whole file must then meet the control, and must fail no other that it meets now.
- The fix is accepted only with a regression test."""
_FIX_RULES = """\
- Remove the cause. Do not suppress the finding, rename or alias the call, reach it indirectly, delete or \
disable the feature, or swallow an error.
- Valid input must behave as before, and every test that passes now must still pass.
- Change as few lines as you can. Do not reformat, and do not add a dependency.
- If the fix needs other files, a secret or a choice of cryptography, answer `needs_escalation`."""


def plan_test(
    tree: Tree,
    finding: Finding,
    allowed: Callable[[str], bool],
    protected: Sequence[str],
    options: ProviderOptions,
) -> Task | Refusal:
    """A task for a project's first test. Raises `PolicyError` if the chosen file holds a secret."""
    guards = Guards((), protected)

    def usable(path: str) -> bool:
        return allowed(path) and not guards.protects(path)

    places = TestPlaces(tree, usable)
    for source in subjects(tree, usable):
        if place := places.of(source):
            goal = (
                f"The project has no test. Add exactly one new file, {quoted(place.path)}, with a few "
                f"tests of what {quoted(source)} does now. Change no existing file. {place.advice}\n\n"
                f"The file will be judged by these rules:\n{_STRENGTH_RULE}\n{_TEST_RULES}"
            )
            return seal(_draft(finding, goal, source, [place.path], options), tree, protected)
    return Refusal(
        "no_safe_agent_task",
        "no unprotected Python, Go or plain JavaScript file has both a function that returns a value and a "
        "free path for a test that the runner collects; write the first test yourself",
    )


def plan_finding(
    tree: Tree,
    finding: Finding,
    protected: Sequence[str],
    options: ProviderOptions,
    feedback: Sequence[str] = (),
) -> Task | Refusal:
    """A task for one scanner finding. `feedback` says why earlier answers were rejected."""
    guards = Guards((), protected)
    if refusal := _unfit(tree, finding, guards):
        return refusal
    source = finding.locations[0].path
    # The tag keeps the tests of two findings in one file apart.
    place = TestPlaces(tree, lambda path: not guards.protects(path)).of(source, f"_{finding.fingerprint[:8]}")
    goal = _CONTROL_RULE if finding.is_compliance else _SCANNER_RULE
    parts = [
        f"Fix the finding at line {finding.line} of {quoted(source)}, and nothing else. The scanner says:",
        fenced("the scanner's report", _report(finding)),
        *([fenced("the control", finding.chapter.controls[finding.rule])] if finding.chapter else []),
        f"The change will be judged by these rules:\n{goal}\n{_FIX_RULES}",
        *([_regression_test(place)] if place else []),
        *_earlier_tries(feedback),
    ]
    draft = _draft(finding, "\n\n".join(parts), source, [source, *([place.path] if place else [])], options)
    try:
        return seal(draft, tree, protected)
    except PolicyError as error:
        return Refusal("secret_in_input", str(error), source)


def _unfit(tree: Tree, finding: Finding, guards: Guards) -> Refusal | None:
    path, line = finding.path, finding.line
    if finding.category not in ("quality", "security"):
        return Refusal("human_review_required", f"a {finding.category} finding never goes to a model", path)
    if path is None or line is None or not tree.inventory.has_file(path):
        return Refusal("no_location", "the finding names no line of a file of the project", path)
    last = max(place.end_line or place.line or line for place in finding.locations)
    if any(place.path != path for place in finding.locations) or last - line >= MAX_FINDING_LINES:
        why = f"the finding spans several files, or more than {MAX_FINDING_LINES} lines"
        return Refusal("scope_too_wide", why, path, line)
    if guards.protects(path):
        return Refusal("protected_path", f"{path} is protected", path, line)
    if is_test(path):
        return Refusal(
            "existing_test", f"{path} belongs to the tests, which a model may not change", path, line
        )
    if tree.inventory.entries[path].size > MAX_INPUT_BYTES:
        why = f"{path} is over the {MAX_INPUT_BYTES // 1024} KiB that a model is shown"
        return Refusal("scope_too_wide", why, path, line)
    if as_text(tree.read(path)) is None:
        return Refusal("not_text", f"{path} is not UTF-8 text", path, line)
    return None


def _report(finding: Finding) -> str:
    weaknesses = "".join(f", CWE-{number}" for number in finding.cwes[:10])
    report = f"{finding.scanner} {finding.rule}{weaknesses}: {finding.summary}\n{finding.advice}"
    return _excerpt(report.rstrip(), _MESSAGE_BYTES)


def _regression_test(place: TestPlace) -> str:
    return (
        "A fix that no test executes is not accepted, so if you can, add a regression test as the new file "
        f"{quoted(place.path)}. An assertion of it must fail before your fix and hold after it. "
        f"{place.advice}\n{_TEST_RULES}"
    )


def _earlier_tries(feedback: Sequence[str]) -> list[str]:
    reasons = "\n".join(f"- {_excerpt(reason, _FEEDBACK_BYTES)}" for reason in feedback[-_FEEDBACK_ITEMS:])
    lead = "Earlier answers were rejected, and the file is as it was before them. Avoid these faults:"
    return [lead, fenced("the reasons", reasons)] if feedback else []


def _excerpt(text: str, limit: int) -> str:
    """Secrets go first, since a cut could leave part of one that no pattern knows."""
    text = redact(text)
    if family := family_of(text):
        return f"(left out, because it holds a secret: {family})"
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


def _draft(finding: Finding, goal: str, source: str, allowed: list[str], options: ProviderOptions) -> Task:
    return Task(
        finding_id=finding.id,
        finding_fingerprint=finding.fingerprint,
        assertion_id=finding.assertion_id,
        control_ids=finding.control_ids or (),
        scanner=None if finding.scanner == CATALOG else finding.scanner,
        goal=goal,
        relevant_paths=(source,),
        allowed_paths=tuple(allowed),
        timeout_seconds=options.agent_timeout_seconds,
        max_output_bytes=options.agent_max_output_bytes,
        max_cost_usd=options.agent_max_cost_usd,
    )
