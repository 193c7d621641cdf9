"""`check`: finding the change that the options name."""

import re
from contextlib import AbstractContextManager
from pathlib import Path

from prc import inputs
from prc.engine.selection.base import Selection
from prc.errors import InputError
from prc.model.options import CheckOptions, PathLike
from prc.sources.existing import Existing
from prc.tree.sides import Sides, since_commit, with_patch

_MAX_PATCH_BYTES = 256 * inputs.MIB


def sides_of(target: PathLike, options: CheckOptions) -> AbstractContextManager[Sides]:
    """The base and the change. The project is only read."""
    project, patch = Path(target).resolve(), options.patch
    if options.expect not in (None, "same"):
        raise InputError(f"--expect takes only the word same, not {options.expect!r}")
    if options.findings is not None:
        raise InputError("check scans both sides itself; give --scanner, and no --findings")
    if patch is None:
        return since_commit(project, options.base)
    if options.base is not None:
        raise InputError("--base does nothing with --patch, which is judged against the project as it is")
    data = patch if isinstance(patch, bytes) else inputs.read_bytes(Path(patch), "patch", _MAX_PATCH_BYTES)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("the patch is UTF-16, as PowerShell's `>` writes it; use `git diff --output=FILE`")
    if re.search(rb"^\+\+\+ .*\r\n@@", data, re.M):  # Git ends no header so, but an editor may
        data = data.replace(b"\r\n", b"\n")
    return with_patch(project, data.removeprefix(b"\xef\xbb\xbf"))


def selection_of(sides: Sides, options: CheckOptions) -> Selection:
    """One attempt, or none if nothing has changed."""
    if not (sides.change.operations or sides.unjudged):
        return Selection()
    author = "work tree" if options.patch is None else "patch"
    source = Existing(sides.change, author, ("keep_behaviour",) if options.expect else (), sides.unjudged)
    return Selection(unasked=[source])
