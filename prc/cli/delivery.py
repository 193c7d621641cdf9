"""The commands that work on a finished run. `prc --help` loads this, so handlers import what they need."""

import argparse
import contextlib
import sys

from prc.cli.arguments import add_command, add_format
from prc.cli.output import emit, emit_json, wants_colour
from prc.errors import PolicyError, PrcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prc.cli.arguments import Commands
    from prc.model.delivery import Question

_LATEST = "a run's ID, folder or JSON record (default: the project's latest run)"
_APPLIED = "a run's ID, folder or JSON record (default: the run applied last)"


def add_commands(commands: "Commands") -> None:
    """Add show, apply, review, prove, restore, verify, runs, clean and keygen."""
    show = add_command(commands, "show", "show a run, or export it", _show)
    _run_options(show, _LATEST, "diff", "markdown", "sarif", "html")

    apply = add_command(commands, "apply", "write a run's fixes to the project, or to a new branch", _apply)
    _run_options(apply, _LATEST)
    _subset_options(apply)
    _apply_options(apply)

    review = add_command(
        commands, "review", "keep or skip each of a run's fixes, and apply those kept", _review
    )
    _run_options(review, _LATEST)
    _apply_options(review)

    summary, options = "prove some of a run's fixes, in a new run", "prc.model.options:FixOptions"
    prove = add_command(
        commands, "prove", summary, _prove, options=options, usage="prc prove [RUN] [options]"
    )
    _run_options(prove, _LATEST)
    _subset_options(prove)

    restore = add_command(commands, "restore", "take back an applied run", _restore)
    _run_options(restore, _APPLIED)
    _restore_options(restore)

    verify = add_command(commands, "verify", "check a run's record, candidates and receipt", _verify)
    _run_options(verify, _LATEST)
    verify.add_argument("--public-key", metavar="FILE", help="demand a valid receipt from this key")

    runs = add_command(commands, "runs", "list stored runs", _runs)
    _run_options(runs, None)
    runs.add_argument("--all", action="store_true", help="those of every project")

    clean = add_command(commands, "clean", "remove stored runs", _clean)
    _run_options(clean, "one run to remove (default: all of the project's)")
    clean.add_argument("--all", action="store_true", help="those of every project")
    clean.add_argument("--keep", type=int, default=0, metavar="N", help="leave each project's latest N runs")
    clean.add_argument("--backups", action="store_true", help="also remove the backups that a restore needs")

    keygen = add_command(commands, "keygen", "make a key pair for receipts", _keygen)
    keygen.add_argument(
        "path",
        nargs="?",
        metavar="FILE",
        help="the private key; FILE.pub is the public one (default: in the state folder)",
    )


def _run_options(parser: argparse.ArgumentParser, help_of_run: str | None, *formats: str) -> None:
    if help_of_run:
        parser.add_argument("run", nargs="?", metavar="RUN", help=help_of_run)
    parser.add_argument("--target", metavar="PATH", help="the project (default: the one around this folder)")
    add_format(parser, *formats)


def _subset_options(parser: argparse.ArgumentParser) -> None:
    for name, text in {
        "--only": "just these fixes: a rule, a path, PATH:LINE or a finding's ID",
        "--skip": "all but these fixes",
        "--accept": "also these uncertain fixes, on your word",
    }.items():
        parser.add_argument(name, action="append", default=[], metavar="FIXES", help=f"{text} (repeatable)")


def _apply_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-y", "--yes", action="store_true", help="do not ask")
    add(
        "--branch",
        nargs="?",
        const=True,
        default=False,
        metavar="NAME",
        help="commit to a new branch, and leave the work tree alone (default name: prc/RUN)",
    )
    add(
        "--commit-per",
        choices=("rule", "finding"),
        default="rule",
        help="what one commit holds (default: rule)",
    )
    add("--merge", action="store_true", help="merge the new branch into this one, with a merge commit")
    add("--push", action="store_true", help="push the new branch")
    add("--remote", default="origin", metavar="NAME", help="where to push (default: origin)")
    add("--draft-pr", action="store_true", help="push, and open a draft pull request with gh")
    add(
        "--update",
        action="store_true",
        help="replace prc's earlier branch of that name, and its pull request",
    )
    add("--public-key", metavar="FILE", help="demand a valid receipt from this key")
    add("--config", metavar="FILE", help="also refuse the paths that this config protects")


def _restore_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-y", "--yes", action="store_true", help="do not ask; this is no consent to overwrite a later edit")
    add(
        "--overwrite", action="append", default=[], metavar="PATH", help="restore this file over a later edit"
    )
    add("--keep", action="append", default=[], metavar="PATH", help="leave this file as it is")
    add("--revert", action="store_true", help="for a merged run, make a revert commit")


def _show(given: argparse.Namespace) -> int:
    from prc.deliver import api

    if given.format == "diff" and sys.stdout.isatty():
        from prc.report.diff import for_terminal, run_diff

        run = api.load(given.run, given.target)
        emit(for_terminal(run_diff(run), wants_colour(), run=run))
    else:
        emit(api.show(given.run, given.format, target=given.target, colour=wants_colour()))
    return 0


def _apply(given: argparse.Namespace) -> int:
    from prc.cli.progress import status_line
    from prc.deliver import delivery_text
    from prc.review import apply

    def confirm(question: "Question") -> bool:
        status.close()
        return _ask(question)

    names = (
        "only",
        "skip",
        "accept",
        "branch",
        "commit_per",
        "merge",
        "push",
        "remote",
        "draft_pr",
        "update",
    )
    options = {name: getattr(given, name) for name in (*names, "public_key", "config")}
    proves = bool(given.only or given.skip or given.accept)
    if proves and not given.yes:
        _require_terminal()
    with contextlib.ExitStack() as status:
        progress = status.enter_context(status_line(enabled=True)) if proves else None
        done = apply(
            given.run, given.target, progress=progress, confirm=None if given.yes else confirm, **options
        )
    return _report(given, done, delivery_text.delivery(done))


def _review(given: argparse.Namespace) -> int:
    from prc.cli.review import review
    from prc.deliver import api

    checked, root = api.checked_with_project(given.run, given.target, given.public_key, whole=True)
    if (subset := review(checked.run, root, wants_colour() and sys.stderr.isatty())) is None:
        return 0
    chosen = {"run": checked.run, "target": root, "only": (), "skip": subset.skip, "accept": subset.accept}
    try:
        return _apply(argparse.Namespace(**vars(given) | chosen))
    except (PrcError, KeyboardInterrupt) as error:
        command = ["prc", "apply", checked.run.run_id[:12], *subset.arguments]
        error.add_note(f"Your answers, as a command: {' '.join(command)}")
        raise


def _prove(given: argparse.Namespace) -> int:
    from prc.cli import exits
    from prc.cli.progress import status_line
    from prc.report.human import run_text
    from prc.review import prove

    keywords = {name: value for name, value in vars(given).items() if name not in ("handler", "format")}
    with status_line(enabled=True) as progress:
        run = prove(progress=progress, **keywords)
    _report(given, run, run_text(run, colour=wants_colour()))
    return exits.of_subset(run)


def _restore(given: argparse.Namespace) -> int:
    from prc.deliver import api, delivery_text

    options = {name: getattr(given, name) for name in ("overwrite", "keep", "revert")}
    done = api.restore(given.run, given.target, confirm=None if given.yes else _ask, **options)
    return _report(given, done, delivery_text.delivery(done))


def _verify(given: argparse.Namespace) -> int:
    from prc.deliver import api, delivery_text

    verified = api.verify(given.run, given.public_key, target=given.target)
    return _report(given, verified, delivery_text.verified(verified))


def _runs(given: argparse.Namespace) -> int:
    from prc.deliver import api, delivery_text

    listed = api.runs(given.target, all_projects=given.all)
    return _report(given, listed, delivery_text.runs(listed))


def _clean(given: argparse.Namespace) -> int:
    from prc.deliver import api, delivery_text

    cleaned = api.clean(
        given.run, given.target, all_projects=given.all, keep=given.keep, backups=given.backups
    )
    return _report(given, cleaned, delivery_text.cleaned(cleaned))


def _keygen(given: argparse.Namespace) -> int:
    from prc.deliver import api, delivery_text

    emit(delivery_text.keys(api.keygen(given.path)))
    return 0


def _report(given: argparse.Namespace, value: object, text: str) -> int:
    if given.format == "json":
        emit_json(value)
    else:
        emit(text)
    return 0


def _ask(question: "Question") -> bool:
    """On standard error, so that standard output holds only the result."""
    from prc.report.diff import for_terminal

    _require_terminal()
    sys.stderr.write(for_terminal(question.diff, wants_colour() and sys.stderr.isatty(), run=question.run))
    sys.stderr.write("\n".join(["", *question.notes, f"{question.prompt} [y/N] "]))
    sys.stderr.flush()
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _require_terminal() -> None:
    if not sys.stdin.isatty():
        raise PolicyError("there is no terminal to ask on, so nothing was changed. Give --yes to go ahead")
