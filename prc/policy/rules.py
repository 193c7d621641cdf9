"""The policy in force for one run: the config, the profile and the options, reconciled."""

from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from prc.errors import PolicyError
from prc.model.assessment import Profile
from prc.model.finding import Finding
from prc.model.options import ScanOptions
from prc.policy.catalog import DEFAULT_PROFILE, catalog_folder, load_profile
from prc.policy.config import Config, load_config
from prc.policy.patterns import Guards, Patterns


@frozen
class Limits:
    """The budgets of a run."""

    max_attempts: int
    max_files: int
    max_changed_lines: int
    max_duration_seconds: int = 1800


ONE_FIX = Limits(1, 20, 20)
ONE_PROPOSAL = Limits(1, 20, 200)
LOOP = Limits(3, 20, 200)
BACKLOG = Limits(1000, 1000, 10_000)


@frozen(kw_only=True)
class Policy:
    """What a run may do."""

    config: Config
    profile: Profile
    limits: Limits
    guards: Guards
    excluded: Patterns
    sensitive: Patterns

    def suppression_of(self, finding: Finding) -> str | None:
        """The owner's reason for leaving a scanner finding alone."""
        return next((s.reason for s in self.config.suppressions if s.covers(finding)), None)

    def way_to_raise(self, needs: Mapping[str, int]) -> str:
        """What to type for these limits: flags, or keys of the config where it sets a lower ceiling."""
        ways = [
            f"{name}: {value} in {self.config.path}"
            if value > self.config.ceilings.get(name, value)
            else f"--{name.replace('_', '-')} {value}"
            for name, value in needs.items()
        ]
        return (" " if all(way.startswith("--") for way in ways) else " and ").join(ways)


def load_policy(target: Path, options: ScanOptions, defaults: Limits) -> Policy:
    """Raises `PolicyError` where an option asks for more than the config allows."""
    config = Config() if options.config is None else load_config(Path(options.config))
    if options.profile and config.profile and options.profile != config.profile:
        raise PolicyError(f"{config.path} requires the profile {config.profile}; leave out --profile")
    root = None if options.catalog_root is None else Path(options.catalog_root)
    in_use = [*_within(target, config.path), *_within(target, catalog_folder(root))]
    if "." in in_use:  # the project is itself the catalog's folder
        in_use = [*(path for path in in_use if path != "."), "assertions", "profiles"]
    return Policy(
        config=config,
        profile=load_profile(options.profile or config.profile or DEFAULT_PROFILE, root),
        limits=Limits(**{name: _limit(name, options, config, defaults) for name in Limits.__match_args__}),
        guards=Guards(in_use, config.protected),
        excluded=Patterns(config.excluded),
        sensitive=Patterns(config.sensitive),
    )


def _limit(name: str, options: ScanOptions, config: Config, defaults: Limits) -> int:
    asked: int | None = getattr(options, name, None)
    ceiling = config.ceilings.get(name)
    if asked and ceiling and asked > ceiling:
        raise PolicyError(
            f"--{name.replace('_', '-')} {asked} is above the ceiling of {ceiling} in {config.path}. "
            f"Lower the flag, or have the owner raise {name}"
        )
    return asked or ceiling or int(getattr(defaults, name))


def _within(target: Path, path: Path | None) -> list[str]:
    return [str(path.relative_to(target))] if path and path.is_relative_to(target) else []
