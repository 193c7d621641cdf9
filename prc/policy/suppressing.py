"""Adding suppressions to a project's own config. Lines are only inserted, so its comments and layout stay."""

import codecs
import contextlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from prc.errors import InputError
from prc.policy.config import NAMES, files_in, load_config
from prc.policy.documents import Document
from prc.text import printable

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


def add_suppressions(project: Path, reasons: Mapping[str, str]) -> Path:
    """The file is replaced whole, and only if it then says what it said and the new entries."""
    file = next(iter(files_in(project)), project / NAMES[0])
    if file.is_symlink():
        raise InputError(f"{file} is a link, which prc does not write through; add the suppressions by hand")
    known = {entry.finding for entry in load_config(file).suppressions} if file.exists() else set()
    entries = [
        {"finding": name, "reason": printable(why.strip())}
        for name, why in reasons.items()
        if name not in known
    ]
    if not all(re.fullmatch(r"[0-9a-f]{8,64}", entry["finding"]) and entry["reason"] for entry in entries):
        raise InputError("a suppression needs at least 8 digits of a finding's ID, and a reason")
    if not entries:
        return file
    old, data = (file.read_bytes(), Document(file, "config file").data) if file.exists() else (b"", {})
    mark = next(filter(old.startswith, _ENCODINGS))
    text = old.removeprefix(mark).decode(_ENCODINGS[mark])
    with contextlib.suppress(yaml.YAMLError):  # the loader in C takes some YAML that this one does not
        text = _with_entries(text, entries)
    draft = file.with_name(f".prc-{os.getpid()}.yaml")
    try:
        with draft.open("xb") as stream:
            stream.write(mark + text.encode(_ENCODINGS[mark]))
        if _data(draft) != data | {"suppressions": [*data.get("suppressions", []), *entries]}:
            raise InputError(
                f"prc cannot add to {file} and keep its layout. Add these to its suppressions: {json.dumps(entries)}"
            )
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    return file


def _data(file: Path) -> object:
    try:
        load_config(file)
    except InputError:
        return None
    return Document(file, "config file").data


def _with_entries(text: str, entries: list[dict[str, str]]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline * (text[-1:] not in ("", "\n"))
    root: Any = yaml.compose(text, yaml.SafeLoader)
    pairs: list[tuple[Any, Any]] = root.value if isinstance(root, yaml.MappingNode) else []
    key, items = next((pair for pair in pairs if pair[0].value == "suppressions"), (None, None))
    flow = ", ".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    if isinstance(items, yaml.SequenceNode) and items.flow_style:
        at = _end_of(items.value[-1]) if items.value else items.start_mark.index + 1
        return text[:at] + ", " * bool(items.value) + flow + text[at:]
    if key is None and isinstance(root, yaml.MappingNode) and root.flow_style:
        at = root.start_mark.index + 1
        return f'{text[:at]}"suppressions": [{flow}]{", " * bool(pairs)}{text[at:]}'
    margin = " " * (root.start_mark.column if pairs else 0)
    indent, lines = margin + "  ", []
    if key is None or items is None:
        at, lines = root.end_mark.index if pairs else len(text), [f"{margin}suppressions:"]
    elif isinstance(items, yaml.SequenceNode):
        at, indent = text.index("\n", _end_of(items) - 1) + 1, " " * items.start_mark.column
    else:  # a key with no value, which may be spelled `null`
        text = text[: items.start_mark.index] + text[items.end_mark.index :]
        at = text.index("\n", key.end_mark.index) + 1
    for entry in entries:
        reason = json.dumps(entry["reason"], ensure_ascii=False)
        lines += [f'{indent}- finding: "{entry["finding"]}"', f"{indent}  reason: {reason}"]
    return text[:at] + "".join(line + newline for line in lines) + text[at:]


def _end_of(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)
