"""A run as a patch, and any patch as text for a terminal."""

import os
import shlex

from prc import diffs
from prc.model.change import NEW_FILE_MODE
from prc.model.run import FileChange, Run
from prc.records import store
from prc.report.redaction import Redactor
from prc.report.terminal import paint


def run_diff(run: Run) -> bytes:
    """From the original to the result, exactly, for `git apply`. Changes of mode come first, as comments."""
    changes = run.changes
    comments = [f"# {chmod(change)}\n".encode() for change in changes if changes_mode(change)]
    return b"".join([*comments, *(file_diff(run, change) for change in changes)])


def file_diff(run: Run, change: FileChange) -> bytes:
    """The diff of one of `run.changes`. It is empty for a change of mode alone."""
    if change.before_sha256 == change.after_sha256:
        return b""
    old = None if change.kind == "added" else store.file_bytes(run, change.before_sha256)
    new = None if change.kind == "deleted" else store.file_bytes(run, change.after_sha256)
    return diffs.between(change.path, old, new)


def changes_mode(change: FileChange) -> bool:
    """Whether the file gets a mode that its diff does not give it."""
    given = NEW_FILE_MODE if change.kind == "added" else change.before_mode
    return change.kind != "deleted" and change.after_mode != given


def chmod(change: FileChange) -> str:
    """The command that gives a file its new mode: one line of ASCII, whatever the file's name."""
    name = "./" + change.path
    if name.isascii() and name.isprintable():
        return f"chmod {change.after_mode:04o} {shlex.quote(name)}"
    spelled = (chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\{b:03o}" for b in os.fsencode(name))
    return f"chmod {change.after_mode:04o} $'{''.join(spelled)}'"


def for_terminal(diff: bytes, colour: bool, *, run: Run | None = None) -> str:
    """A diff, escaped and redacted. Pass its run to blank the lines that secret findings point at, too."""
    return "".join(paint(text, kind, colour) + "\n" for kind, text in Redactor(run).rows(diff))
