"""Where prc keeps what outlives a command. Every command asks, so this imports next to nothing."""

import os
from pathlib import Path


def state_folder() -> Path:
    """`PRC_STATE_DIR`, or else the user's state folder."""
    if chosen := os.environ.get("PRC_STATE_DIR"):
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_state_path("prc").resolve()
