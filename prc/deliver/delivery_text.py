"""The results of delivery, as text that is safe for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from prc.model.delivery import Cleaned, Delivery, KeyPair, Listed, Verified
from prc.report.summary import short
from prc.report.terminal import Screen
from prc.text import listing, plural, printable

_RECEIPTS = {
    "valid": "Its receipt is valid.",
    "unchecked": "Its receipt is intact, but whose key signed it was not checked. --public-key checks that.",
    "absent": "It has no receipt, so nothing shows who made it.",
}
_STATES = {"apply": "applied", "branch": "on a branch", "merge": "merged", "restore": "restored", None: ""}


def delivery(done: Delivery) -> str:
    """What an apply or a restore did, and how to go on."""
    return _text([*(_restored(done) if done.action == "restore" else _applied(done)), *done.notes])


def _files(done: Delivery) -> str:
    names = f": {listing(step.path for step in done.steps)}" if done.steps else ""
    return f"{plural(len(done.steps), 'file')} in {done.target}{names}."


def _applied(done: Delivery) -> Iterator[str]:
    if done.branch:
        yield f"The branch {done.branch} holds run {short(done.run_id)} in {plural(len(done.commits), 'commit')}."
    if done.move:
        yield f"Merged it into {done.move.ref.removeprefix('refs/heads/')} as {short(done.move.new)}."
    if done.pushed_to:
        yield f"Pushed it to {done.pushed_to}."
    if done.pull_request:
        yield f"The pull request is {done.pull_request}"
    if done.action != "branch":
        yield f"Changed {_files(done)}"
        yield f"`prc restore {short(done.run_id)}` takes this back."


def _restored(done: Delivery) -> Iterator[str]:
    yield f"Restored {_files(done)}"
    if done.move:
        yield f"Committed that as {short(done.move.new)}."
    if done.kept:
        yield f"Left as they were: {listing(done.kept)}."
    if done.overwritten:
        yield f"Overwrote later edits to {listing(done.overwritten)}. They are in the backups, beside the log."
    yield f"Log: {done.log}"


def verified(result: Verified) -> str:
    """What was checked, and what was not."""
    checked = f"its IDs, links, stored files and {plural(result.candidates, 'candidate')}"
    return _text([f"Run {short(result.run_id)} is as recorded: {checked}.", _RECEIPTS[result.receipt]])


def runs(listed: Sequence[Listed]) -> str:
    """A table, with the latest run last."""
    if not listed:
        return "No runs yet. `prc fix` makes one, and --all lists those of every project."
    rows = [
        (
            short(run.run_id),
            run.started_at[:19].replace("T", " "),
            f"{run.verified_fixes:,}",
            f"{run.changed_files:,}",
            run.terminal_state,
            _STATES[run.delivery],
            run.target or run.folder,
        )
        for run in listed
    ]
    screen = Screen(colour=False)
    screen.table(
        [("RUN", "STARTED (UTC)", "FIXES", "FILES", "ENDED AS", "DELIVERY", "PROJECT"), *rows], depth=0
    )
    return str(screen)


def cleaned(result: Cleaned) -> str:
    """What went, and why anything stayed."""
    return _text(
        [f"Removed {plural(len(result.removed), 'folder')}.", *(f"Kept: {why}" for why in result.left)]
    )


def keys(pair: KeyPair) -> str:
    """Where the keys are, and what each is for."""
    return _text(
        [
            f"Private key, for --sign-key:  {pair.private_key}",
            f"Public key, for --public-key: {pair.public_key}",
            "Keep the private key secret, and out of every project.",
        ]
    )


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))
