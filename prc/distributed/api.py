"""The library's verb for many repositories."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from attrs import fields_dict

from prc.distributed.caller import Caller
from prc.distributed.listing import Member, read_list
from prc.engine.api import check_fix, taking
from prc.errors import Cancelled, InputError, UnavailableError
from prc.model.flags import reject_unmet_needs, reject_unused
from prc.model.fleet import Fleet, FleetOptions, RepositoryOptions, RepositoryResult, by_rule
from prc.model.options import PathLike
from prc.records.clock import now

_OF_THE_CALLER = ("progress", "cancel", "state_dir", "sign_key")


@taking(FleetOptions)
def fleet(target: PathLike, options: FleetOptions) -> Fleet:
    """Run `fix` on each repository of a list. Keywords: the fields of `prc.model.fleet.FleetOptions`."""
    reject_unused(options, ["candidate_root", "choose", "staged"], "in fleet")
    if options.scheduler:
        reject_unused(options, ["workers"], "with --scheduler")
    if not options.draft_pr:
        reject_unused(options, ["pull_requests_per_minute"], "without --draft-pr")
    elif not shutil.which("gh"):
        raise UnavailableError("--draft-pr needs GitHub's `gh` on PATH; install it")
    started, caller = now(), Caller(_with_shared_options(read_list(Path(target)), options), options)
    try:
        caller.run()
    except KeyboardInterrupt:
        raise Cancelled(_summary(caller.results, started, options)) from None
    return _summary(caller.results, started, options)


def _with_shared_options(members: list[Member], options: FleetOptions) -> list[Member]:
    """Bad settings are refused before any work."""
    defaults = {name: field.default for name, field in fields_dict(RepositoryOptions).items()}
    given = {name: getattr(options, name) for name in defaults if name not in _OF_THE_CALLER}
    shared = {name: value for name, value in given.items() if value != defaults[name]}
    whole = []
    for member in members:
        whole.append(member._replace(settings=shared | dict(member.settings) if member.settings else shared))
        try:
            own = RepositoryOptions(**whole[-1].settings)
            reject_unmet_needs(own)
            check_fix(own)
        except InputError as error:
            raise InputError(f"{member.name}: {error}" if member.settings else str(error)) from error
    return whole


def _summary(results: Sequence[RepositoryResult], started: str, options: FleetOptions) -> Fleet:
    fixed, left = Counter[str](), Counter[str]()
    for rule, counts in (pair for result in results for pair in result.rules.items()):
        fixed[rule] += counts.fixed
        left[rule] += counts.left
    return Fleet(
        started_at=started,
        completed_at=now(),
        dry_run=options.dry_run,
        repositories=tuple(results),
        rules=by_rule(fixed, left),
    )
