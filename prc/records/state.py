"""Where prc keeps what outlives a command. Every command asks, so this imports next to nothing."""

import os
from pathlib import Path


def state_folder() -> Path:
    """`PRC_STATE_DIR`, or else the user's state folder."""
    if chosen := os.environ.get("PRC_STATE_DIR"):
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_state_path("prc").resolve()


def make_private(folder: Path) -> None:
    """Create a folder and its missing parents for this user alone, whatever the umask."""
    for missing in reversed([place for place in (folder, *folder.parents) if not place.exists()]):
        missing.mkdir(0o700, exist_ok=True)
        missing.chmod(0o700)
