"""What a selection is, and finding the finding that the operator names."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from prc.engine.project import Project
from prc.errors import InputError, PolicyError
from prc.inputs import suggestion
from prc.model.assessment import Assertion
from prc.model.change import Suggestion
from prc.model.finding import Finding
from prc.model.options import ScanOptions
from prc.sources.base import Left, Source


class Work(NamedTuple):
    """A finding, the source that is to fix it, and the fix if it is known already."""

    finding: Finding
    source: Source
    reason_code: str = ""  # for a dry run, with `reason`
    reason: str = ""
    suggestion: Suggestion | None = None


class Selection(NamedTuple):
    """Sources take their turns in the order in which they first appear in `work`."""

    work: Sequence[Work] = ()
    left: Sequence[Left] = ()
    unasked: Sequence[Source] = ()  # each has one change that no finding asked for


def pick(findings: Sequence[Finding], start: str) -> Finding:
    """The one finding whose ID starts like this."""
    matches = [finding for finding in findings if finding.id.startswith(start.lower())]
    if len(matches) != 1:
        how = "more than one finding has" if matches else "no finding has"
        raise InputError(
            f"--finding {start}: {how} such an ID. `prc scan` with the same scanner and rules lists them"
        )
    return matches[0]


def selector(options: ScanOptions, findings: Sequence[Finding]) -> Callable[[Finding], bool]:
    """Whether `--severity` and `--finding` select a finding."""
    severities, named = options.severity, {pick(findings, start).id for start in options.finding_ids}
    return lambda f: (not severities or f.severity in severities) and (not named or f.id in named)


def failing_assertion(project: Project, name: str) -> tuple[Assertion, Finding]:
    """The assertion of that name, with or without `PRC-A-`, which must be failing."""
    profile = project.policy.profile
    assertions = {assertion.id: assertion for assertion in profile.assertions}
    assertion = assertions.get(name.upper()) or assertions.get(f"PRC-A-{name.upper()}")
    if assertion is None:
        raise InputError(f"the profile {profile.id} has no assertion {name}; {suggestion(name, assertions)}")
    if not (finding := project.scans.catalog_findings(project.original).get(assertion.id)):
        raise PolicyError(
            f"{assertion.id} does not fail, so there is nothing to fix. `prc scan` lists what does"
        )
    return assertion, finding
