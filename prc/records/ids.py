"""Content IDs: the SHA-256 of a value's deterministic CBOR."""

import hashlib
from typing import Any, TypeVar

import attrs
import cbor2

from prc.model.change import Change, Deletion, Edit, sha256
from prc.records.codec import to_data

T = TypeVar("T", bound=attrs.AttrsInstance)


def content_id(value: object) -> str:
    """The ID of an attrs value or of plain data."""
    return plain_id(to_data(value))


def plain_id(data: object) -> str:
    """The ID of data that is plain already, with whole numbers as integers."""
    try:
        encoded = cbor2.dumps(data, canonical=True)
    except UnicodeEncodeError:
        encoded = cbor2.dumps(_encodable(data), canonical=True)
    return hashlib.sha256(encoded).hexdigest()


def change_id(change: Change) -> str:
    """The ID of a change: its paths, with the old digest, new digest and new mode of each."""
    return content_id(
        [
            [o.path, o.old_sha256, "", 0]
            if isinstance(o, Deletion)
            else [o.path, o.old_sha256, sha256(o.content) if isinstance(o, Edit) else o.old_sha256, o.mode]
            for o in change.operations
        ]
    )


def record_id(record: object, field: str) -> str:
    """The ID of a record, or of its JSON data: that of every field except the one that holds it."""
    return plain_id({key: value for key, value in to_data(record).items() if key != field})


def sealed(record: T, field: str) -> T:
    """The record with its own ID in `field`."""
    return attrs.evolve(record, **{field: record_id(record, field)})  # type: ignore[misc, unused-ignore]


def _encodable(data: Any) -> Any:
    if isinstance(data, str):
        return data if data.isascii() else _text(data)
    if isinstance(data, dict):
        return {_encodable(key): _encodable(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_encodable(item) for item in data]
    return data


def _text(text: str) -> str | bytes:
    """CBOR text must be valid Unicode, so a string that is not (a Latin-1 file name) becomes bytes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text
