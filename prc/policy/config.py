"""`production-readiness.yaml`: the owner's policy."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

from prc.errors import InputError
from prc.model.finding import Finding
from prc.policy.documents import Document
from prc.policy.patterns import Patterns
from prc.records.ids import content_id
from prc.tree import git

NAMES = ("production-readiness.yaml", "production-readiness.yml")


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
    protected: Patterns = field(factory=Patterns)
    sensitive: Patterns = field(factory=Patterns)
    excluded: Patterns = field(factory=Patterns)
    suppressions: tuple[Suppression, ...] = ()


def project_configs(project: Path, base: Path | None = None) -> list[Config]:
    """The project's own file, read from `base` if that is elsewhere, and those above it in its Git work tree."""
    own = [load_config(file) for file in files_in(base or project)]
    above = [file for folder in git.up_to_the_top(project)[1:] for file in files_in(folder)]
    if above and git.is_work_tree(project):
        own += [load_config(file, f"{project.relative_to(file.parent)}/") for file in above]
    return own


def files_in(folder: Path) -> list[Path]:
    """The configs in one folder, in any letter case."""
    names = os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else []
    files = [folder / name for name in sorted(names) if name.lower() in NAMES]
    if irregular := [file for file in files if not file.is_file()]:
        raise InputError(f"{irregular[0]} is not a file, so prc cannot read the project's policy; replace it")
    return files


def load_config(path: Path, prefix: str = "") -> Config:
    """Read and check the file. `prefix` is the project's path from a file that lies above it."""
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
        protected=_patterns(remediation.get("protected_paths", []), prefix),
        sensitive=_patterns(remediation.get("sensitive_paths", []), prefix),
        excluded=_patterns(
            [entry if isinstance(entry, str) else entry["path"] for entry in excludes], prefix
        ),
        suppressions=tuple(_suppression(entry, prefix) for entry in data.get("suppressions", [])),
    )


def _suppression(entry: dict[str, Any], prefix: str) -> Suppression:
    paths = _patterns([entry["path"]], prefix) if "path" in entry else None
    return Suppression(entry["reason"], entry.get("finding", "").lower() or None, entry.get("rule"), paths)


def _patterns(patterns: list[str], prefix: str) -> Patterns:
    """`./src/` means `/src/`. Order matters only once a pattern undoes another."""
    for text in patterns:
        for low, high in re.findall(r"(.)-(.)", "\n".join(re.findall(r"\[[!^]?+([^\]/]+)\]", text))):
            if low > high:  # it would protect or exclude nothing, and say nothing
                raise InputError(
                    f"the config's pattern {text!r} has a bad character range; write {high}-{low}"
                )
    return Patterns(_ordered([text[1:] if text.startswith("./") else text for text in patterns]), prefix)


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
