"""The Stop hook of Claude Code and Codex."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prc.errors import InputError, PrcError
from prc.model.change import sha256
from prc.records import store
from prc.records.state import state_folder, write_whole
from prc.secrets import redact
from prc.text import printable
from prc.tree import git
from prc.tree.sides import fingerprint

MAX_BLOCKS = 3  # in a row
_SESSIONS = 20  # that are remembered for a project
_ADVICE = (
    "Fix what is rejected. Undo any edit that makes a test or a checker ask less. Where behaviour is meant to "
    "change, add a test that fails without the change. If something is intended as it is, leave it and tell the user."
)

HookReply = dict[str, str]


def answer(event: bytes, path: str | None, options: Mapping[str, Any]) -> HookReply:
    """Block once for each state of the work tree. What keeps the check from a verdict is told to the user."""
    try:
        given = json.loads(event)
        folder, session = Path(given["cwd"]).resolve(), sha256(ascii(given.get("session_id")).encode())
    except (ValueError, LookupError, TypeError, RecursionError, OSError) as error:
        raise InputError("standard input is not the JSON of a Stop event, which has `cwd`") from error
    try:
        project = Path(path).resolve() if path else (git.up_to_the_top(folder) or [folder])[-1]
        return _answer(project, session, given.get("stop_hook_active") is True, options)
    except (PrcError, OSError) as error:
        return _not_judged(str(error))


def _answer(project: Path, session: str, is_continued: bool, options: Mapping[str, Any]) -> HookReply:
    change, file = (
        fingerprint(project, options.get("base")),
        store.baselines_folder(state_folder(), project) / "hook-sessions",
    )
    sessions: dict[str, tuple[str, int]] = {}
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        sessions = {
            name: (str(seen), int(count)) for name, (seen, count) in json.loads(file.read_bytes()).items()
        }
    judged, blocks = sessions.pop(session, ("", 0))
    if change is None:
        return {}
    if change == judged:
        left = "prc check still objects to this change. `prc show` says why"
        return {"systemMessage": left} if is_continued and blocks else {}
    reply = _judged(project, options)
    blocks = (blocks if is_continued else 0) + 1 if "decision" in reply else 0
    write_whole(
        file, json.dumps(dict([*sessions.items(), (session, (change, blocks))][-_SESSIONS:])).encode()
    )
    return {"systemMessage": reply["reason"].removesuffix(_ADVICE).strip()} if blocks > MAX_BLOCKS else reply


def _judged(project: Path, options: Mapping[str, Any]) -> HookReply:
    from prc.engine.api import check
    from prc.report import remarks

    run = check(project, **options)
    if remarks.stops(run):
        return _not_judged("; ".join(remarks.stops(run)))
    if run.accepted or not run.attempts:
        return {}
    lines = [f"prc check: {remarks.headline(run)}.", remarks.for_an_agent(run), _ADVICE]
    return {"decision": "block", "reason": "\n".join(lines)}


def _not_judged(why: str) -> HookReply:
    return {
        "systemMessage": "prc check did not judge this change: " + printable(redact(why), keep="\n")[:2000]
    }
