"""Receipts: a COSE_Sign1 (RFC 9052) with Ed25519 over the exact bytes of a record.

The payload is detached, since the record lies beside the receipt. The protected header names the
algorithm and the key, and the unprotected one is empty, so that no byte is left unsigned.
"""

import os
from pathlib import Path

import cbor2
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from prc import inputs
from prc.errors import InputError, VerificationError

_SIGN1_TAG, _ALGORITHM, _KEY_ID, _EDDSA = 18, 1, 4, -8
_SIGNATURE_BYTES, _KEY_BYTES = 64, 32
_KEY_OFFSET = 10  # in the one valid encoding


def new_key_pair() -> tuple[bytes, bytes]:
    """A private key as PKCS #8 and its public key as SubjectPublicKeyInfo, both in PEM."""
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    return (
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
    )


def load_private_key(path: str | os.PathLike[str]) -> Ed25519PrivateKey:
    """The signing key in a PEM file."""
    data = inputs.read_bytes(Path(path), "signing key", inputs.MIB)
    try:
        key = serialization.load_pem_private_key(data, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"{path} is not an unencrypted Ed25519 private key in PEM. "
            "`prc keygen` makes one, in the file whose name does not end in .pub"
        )
    return key


def load_public_key(path: str | os.PathLike[str]) -> Ed25519PublicKey:
    """The public key in a PEM file."""
    data = inputs.read_bytes(Path(path), "public key", inputs.MIB)
    try:
        key = serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{path} is not an Ed25519 public key in PEM. Name the .pub file of `prc keygen`")
    return key


def named_key(receipt: bytes) -> Ed25519PublicKey:
    """The key that a receipt claims. Checking with it finds damage, and says nothing of who signed."""
    raw = receipt[_KEY_OFFSET : _KEY_OFFSET + _KEY_BYTES]
    return Ed25519PublicKey.from_public_bytes(raw.ljust(_KEY_BYTES))


def sign(key: Ed25519PrivateKey, record: bytes) -> bytes:
    """The receipt for a record."""
    header = _header(key.public_key())
    return _receipt(header, key.sign(_signed(header, record)))


def check(key: Ed25519PublicKey, record: bytes, receipt: bytes) -> None:
    """Raise unless the receipt is the one that this key gives this record.

    It is compared with its only valid encoding, and never parsed.
    """
    header, signature = _header(key), receipt[-_SIGNATURE_BYTES:]
    if receipt != _receipt(header, signature):
        raise VerificationError("the receipt was made with another key, or is damaged")
    try:
        key.verify(signature, _signed(header, record))
    except InvalidSignature:
        raise VerificationError(
            "the receipt's signature is not valid: it or the record was changed"
        ) from None


def _header(key: Ed25519PublicKey) -> bytes:
    return cbor2.dumps({_ALGORITHM: _EDDSA, _KEY_ID: key.public_bytes_raw()}, canonical=True)


def _signed(header: bytes, record: bytes) -> bytes:
    return cbor2.dumps(["Signature1", header, b"", record])


def _receipt(header: bytes, signature: bytes) -> bytes:
    return cbor2.dumps(cbor2.CBORTag(_SIGN1_TAG, [header, {}, None, signature]))
