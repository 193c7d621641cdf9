"""Noticing an apply or restore that was cut short. Every command does, so this imports next to nothing."""

from pathlib import Path

from prc.records.state import state_folder


def folder() -> Path:
    """Where the journal of a project lies while its files are being changed."""
    return state_folder() / "pending"


def journals() -> list[Path]:
    """The journals of all projects."""
    return sorted(folder().glob("*.json"))


def recover() -> list[str]:
    """Finish or undo whatever was interrupted, and say what was done. One in progress is waited for."""
    if not journals():
        return []
    from prc.deliver.transaction import settle_all

    return settle_all()
