"""Where prc keeps what outlives a command. Every command asks, so this imports next to nothing."""

import os
from pathlib import Path


def state_folder(state_dir: str | os.PathLike[str] | None = None) -> Path:
    """The folder given, or `PRC_STATE_DIR`, or the user's. Only entry points ask, and they pass it down."""
    if chosen := state_dir or os.environ.get("PRC_STATE_DIR"):
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_state_path("prc").resolve()


def pending_folder(state: Path) -> Path:
    """Where the journal of a project lies while its files are being changed."""
    return state / "pending"


def journals(state: Path) -> list[Path]:
    """The journals of all projects: deliveries that are in progress, or were interrupted."""
    return sorted(pending_folder(state).glob("*.json"))


def make_private(folder: Path) -> None:
    """Create a folder and its missing parents for this user alone, whatever the umask."""
    for missing in reversed([place for place in (folder, *folder.parents) if not place.exists()]):
        missing.mkdir(0o700, exist_ok=True)
        missing.chmod(0o700)


def write_whole(file: Path, data: bytes) -> None:
    """Write a private file that appears whole, or not at all."""
    make_private(file.parent)
    partial = file.with_suffix(".partial")
    try:
        with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(partial, file)
    except OSError:
        partial.unlink(missing_ok=True)
        raise
