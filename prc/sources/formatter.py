"""Running the operator's formatter on the changed files of a draft."""

import io
import tarfile
from collections.abc import Callable, Sequence

from prc import process
from prc.analysis.parsing import parse_error
from prc.errors import UnavailableError
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.sandbox import OUTPUT_FOLDER, Job, Sandbox
from prc.model.tree import Tree
from prc.paths import name_of
from prc.tree.workbench import scratch_copy

_THEN_HAND_BACK = f'words=$1; shift; "$@" && shift "$words" && tar -cf {OUTPUT_FOLDER}/files.tar -- "$@"'
_IN_PLACE = {"prettier": "--write", "gofmt": "-w", "goimports": "-w", "gofumpt": "-w"}  # else they only print


def formatted(
    words: Sequence[str], sandbox: Callable[[], Sandbox], deadline: Deadline, base: Tree, change: Change
) -> dict[str, bytes]:
    """The changed files after formatting. A formatter's config may be code, so it runs in the sandbox."""
    paths = [f"./{edit.path}" for edit in change.edits if not parse_error(edit.path, edit.content or b"")]
    if not paths:
        return {}
    name, *arguments = words
    if name == "npx" and arguments:  # which is not in the sandbox, and could download nothing there
        name, *arguments = arguments
    in_place = _IN_PLACE.get(name_of(name))
    command = [name, *([in_place] if in_place and in_place not in arguments else []), *arguments]
    with scratch_copy(base, change) as tree:
        argv = ("sh", "-c", _THEN_HAND_BACK, "sh", str(len(command)), *command, *paths)
        result = sandbox().run(Job(tree=tree, argv=argv, programs=(name,), writable=True), deadline)
    if not result.process.ok:
        raise UnavailableError(f"--format-command {process.complaint(result.process)}")
    with tarfile.open(fileobj=io.BytesIO(result.outputs["files.tar"]), errors="surrogateescape") as archive:
        files = ((member, archive.extractfile(member)) for member in archive if member.isfile())
        return {member.name[2:]: file.read() for member, file in files if file and member.name in paths}
