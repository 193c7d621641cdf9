"""`production-readiness.yaml`: the owner's policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

from prc.model.finding import Finding
from prc.policy.documents import Document
from prc.policy.patterns import Patterns
from prc.records.ids import content_id


@frozen
class Suppression:
    """The owner's decision to leave one finding alone, or a rule's findings in some paths."""

    reason: str
    finding: str | None = None
    rule: str | None = None
    paths: Patterns | None = None

    def covers(self, finding: Finding) -> bool:
        """Whether every condition that it gives holds."""
        return (
            (self.finding is None or finding.id.startswith(self.finding))
            and (self.rule is None or finding.rule.lower() == self.rule.lower())
            and (self.paths is None or self.paths.match(finding.path or ""))
        )


@frozen(kw_only=True)
class Config:
    """What prc uses of the file. The default is what holds with no file."""

    path: Path | None = None
    digest: str | None = None
    project_id: str | None = None
    profile: str | None = None
    source_ref: str = ""
    enabled: bool = True
    ceilings: Mapping[str, int] = field(factory=dict)  # by the name of the option that each limits
    protected: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    suppressions: tuple[Suppression, ...] = ()


def load_config(path: Path) -> Config:
    """Read and check the file."""
    document = Document(path, "config file")
    document.check("config")
    data = document.data
    remediation, assessment = data.get("remediation", {}), data.get("assessment", {})
    limits = {**data.get("execution", {}), **remediation}
    names = ("max_attempts", "max_files", "max_changed_lines", "max_duration_seconds")
    excludes = data.get("components", {}).get("exclude", [])
    return Config(
        path=path.resolve(),
        digest=content_id(_canonical(data)),
        project_id=data.get("project", {}).get("id"),
        profile=assessment.get("profile"),
        source_ref=assessment.get("source_ref", "").lower(),
        enabled=remediation.get("enabled", True),
        ceilings={name: int(limits[name]) for name in names if name in limits},
        protected=_patterns(remediation.get("protected_paths", [])),
        sensitive=_patterns(remediation.get("sensitive_paths", [])),
        excluded=_patterns([entry if isinstance(entry, str) else entry["path"] for entry in excludes]),
        suppressions=tuple(map(_suppression, data.get("suppressions", []))),
    )


def _suppression(entry: dict[str, Any]) -> Suppression:
    paths = Patterns(_patterns([entry["path"]])) if "path" in entry else None
    return Suppression(entry["reason"], entry.get("finding", "").lower() or None, entry.get("rule"), paths)


def _patterns(patterns: list[str]) -> tuple[str, ...]:
    """`./src/` means `/src/`. Order matters only once a pattern undoes another."""
    return tuple(_ordered([pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns]))


def _ordered(items: list[Any]) -> list[Any]:
    paths = (item.get("path", "") if isinstance(item, dict) else item for item in items)
    if any(isinstance(path, str) and path.startswith("!") for path in paths):
        return items
    by_text = {repr(item): item for item in items}
    return [by_text[text] for text in sorted(by_text)]


def _canonical(value: Any) -> Any:
    """The same policy gives the same digest, whatever the order of its keys and lists."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    return _ordered([_canonical(item) for item in value]) if isinstance(value, list) else value
