"""The policy in force for one run: the configs, the profile and the options, reconciled."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from prc.errors import PolicyError
from prc.model.assessment import Profile
from prc.model.finding import Finding
from prc.model.options import ScanOptions
from prc.policy.catalog import DEFAULT_PROFILE, catalog_folder, load_profile
from prc.policy.config import Config, load_config, project_configs
from prc.policy.patterns import Guards, Patterns
from prc.records.ids import content_id


@frozen
class Limits:
    """The budgets of a run."""

    max_attempts: int
    max_files: int
    max_changed_lines: int
    max_duration_seconds: int = 1800


ONE_FIX = Limits(1, 20, 20)
ONE_PROPOSAL = Limits(1, 20, 200)
ANY_CHANGE = Limits(1, 1_000_000, 10_000_000)
LOOP = Limits(3, 20, 200)
BACKLOG = Limits(1000, 1000, 10_000)


@frozen(kw_only=True)
class Policy:
    """What a run may do."""

    config: Config  # `--config`, with the digest and `enabled` of all the files together
    files: tuple[Config, ...]  # `--config` and the project's own
    notes: tuple[str, ...]  # for the user: what the project's own files ask for and cannot have
    profile: Profile
    limits: Limits
    defaults: Limits
    guards: Guards
    excluded: Patterns
    sensitive: Patterns

    def suppression_of(self, finding: Finding) -> str | None:
        """The owner's reason for leaving a scanner finding alone."""
        return next(
            (s.reason for file in self.files for s in file.suppressions if s.covers(finding)),
            finding.suppressed,
        )

    def way_to_raise(self, needs: Mapping[str, int]) -> str:
        """What to type for these limits: flags, or keys of the config where it sets a lower ceiling."""
        ways = []
        for name, value in needs.items():
            lower = [file for file in self.files if value > file.ceilings.get(name, value)]
            ways += [f"{name}: {value} in {file.path}" for file in lower]
            if not lower or (name not in self.config.ceilings and value > getattr(self.defaults, name)):
                ways.append(f"{_flag(name)} {value}")
        return (" " if all(way.startswith("--") for way in ways) else " and ").join(ways)


def load_policy(target: Path, options: ScanOptions, defaults: Limits, base: Path | None = None) -> Policy:
    """Raises `PolicyError` where an option asks for more than a config allows.

    The project's own config can only restrict. `base` is where to read it, if `target` holds the change.
    """
    named = Config() if options.config is None else load_config(Path(options.config))
    own = [file for file in project_configs(target, base) if file.path != named.path]
    files = (named, *own) if named.path else tuple(own)
    if options.profile and named.profile and options.profile != named.profile:
        raise PolicyError(f"{named.path} requires the profile {named.profile}; leave out --profile")
    root = None if options.catalog_root is None else Path(options.catalog_root)
    catalog = _within(target, catalog_folder(root))
    if catalog == ["."]:  # the project is itself the catalog's folder
        catalog = ["assertions", "profiles"]
    profile = options.profile or named.profile or DEFAULT_PROFILE
    limits = Limits(**{name: _limit(name, options, named, own, defaults) for name in Limits.__match_args__})
    return Policy(
        config=_combined(named, files),
        files=files,
        notes=tuple(note for file in own for note in _without_effect(file, profile, limits, options)),
        profile=load_profile(profile, root),
        limits=limits,
        defaults=defaults,
        guards=guards_of(base or target, files, [*catalog, *_within(target, named.path)]),
        excluded=functools.reduce(Patterns.__or__, (file.excluded for file in files), Patterns()),
        sensitive=functools.reduce(Patterns.__or__, (file.sensitive for file in files), Patterns()),
    )


def guards_of(target: Path, files: Sequence[Config], also: Sequence[str] = ()) -> Guards:
    """What the files protect, and the files themselves."""
    in_use = [path for file in files for path in _within(target, file.path)]
    return Guards([*in_use, *also], *(file.protected for file in files))


def _combined(named: Config, files: Sequence[Config]) -> Config:
    if not files:
        return named
    digest = content_id([file.digest for file in files]) if files[1:] else files[0].digest
    first = next((file for file in files if not file.enabled), files[0])
    return evolve(named, path=first.path, enabled=first.enabled, digest=digest)


def _limit(name: str, options: ScanOptions, named: Config, own: Sequence[Config], defaults: Limits) -> int:
    asked: int | None = getattr(options, name, None)
    for file in (named, *own):
        if asked and asked > file.ceilings.get(name, asked):
            raise PolicyError(
                f"{_flag(name)} {asked} is above the ceiling of {file.ceilings[name]} in {file.path}. "
                f"Lower the flag, or have the owner raise {name}"
            )
    limit = asked or named.ceilings.get(name) or int(getattr(defaults, name))
    return min([limit, *(file.ceilings.get(name, limit) for file in own)])


def _without_effect(file: Config, profile: str, limits: Limits, options: ScanOptions) -> Iterator[str]:
    if options.config is None:
        higher = (name for name, value in file.ceilings.items() if value > getattr(limits, name))
        keys = [name for name in higher if getattr(options, name, 0) is None]  # an option that was not given
        keys += ["profile"] * (file.profile not in (None, profile)) + ["source_ref"] * bool(file.source_ref)
        if keys:
            yield f"Not used from {file.path}, which can only restrict unless --config names it: {', '.join(keys)}."


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _within(target: Path, path: Path | None) -> list[str]:
    return [str(path.relative_to(target))] if path and path.is_relative_to(target) else []
