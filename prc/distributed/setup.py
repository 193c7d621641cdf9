"""Running the operator's set-up command on a clone, in the sandbox, and keeping what it installed."""

import io
import os
import re
import tarfile
from pathlib import Path

from attrs import evolve

from prc import process
from prc.errors import UnavailableError
from prc.model.deadline import Deadline
from prc.model.fleet import RepositoryOptions
from prc.model.sandbox import OUTPUT_FOLDER, Job
from prc.sandbox.choose import open_sandbox
from prc.secrets import redact
from prc.tree import snapshot

_THEN_HAND_BACK = f'"$@" && tar --hard-dereference -cf {OUTPUT_FOLDER}/tree.tar .'


def set_up(clone: Path, options: RepositoryOptions, deadline: Deadline) -> None:
    """What the command adds is ignored by Git, and so is no part of the project. What it edits is dropped."""
    assert options.setup_command
    tree, command = snapshot.take(clone), tuple(options.setup_command)
    job = Job(
        tree=tree,
        argv=("sh", "-c", _THEN_HAND_BACK, "sh", *command),
        programs=command[:1],
        writable=True,
        runs_tests=True,
        network=options.setup_network,
    )
    mounts = [path for path in options.verifier_mounts if (clone / path).exists()]  # it may make the others
    sandbox = options.sandbox or open_sandbox(evolve(options, verifier_mounts=mounts), tree, [])
    result = sandbox.run(job, deadline)
    if not result.process.ok:
        raise UnavailableError(f"--setup-command {redact(process.complaint(result.process, 1000))}")
    added = set()

    def new_only(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        place = Path(destination, member.name)
        is_direct = os.path.realpath(place.parent) == str(
            place.parent
        ) and ".git" not in member.name.lower().split("/")
        if (
            os.path.lexists(place)
            or not is_direct
            or not (member.isfile() or member.isdir() or member.issym())
        ):
            return None
        if (parent := os.path.relpath(place.parent, destination)) == "." or parent in tree.inventory.entries:
            added.add(os.path.relpath(place, destination))
        return tarfile.tar_filter(member, destination).replace(uid=None, gid=None, uname=None, gname=None)  # type: ignore[arg-type]

    with tarfile.open(fileobj=io.BytesIO(result.outputs["tree.tar"]), errors="surrogateescape") as archive:
        archive.extractall(tree.root, filter=new_only)
    (clone / ".git/info").mkdir(exist_ok=True)
    rules = (
        "/" + re.sub(r"(?s)[^\w/]", lambda c: "?" if c[0] == "\n" else "\\" + c[0], path)
        for path in sorted(added)
    )
    (clone / ".git/info/exclude").write_bytes(os.fsencode("\n".join(rules) + "\n"))
