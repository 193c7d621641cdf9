"""Hashing and copying batches of files: the hot loops, which also run in reader processes.

A reader starts with no site packages, so this imports only the standard library and `traits`.
"""

import errno
import hashlib
import marshal
import os
import stat
import sys

from prc.tree.traits import BINARY, CONFLICT, KEY_ARMOR, traits_of

WHOLE_FILE_BYTES = 32 * 2**20  # a larger file is read in pieces of this size
HARD_LINKED = 1 << 16  # reported among the traits

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL

Facts = tuple[int, int, str, int]  # mode, size, digest, traits


def digest_files(root: str, paths: list[str], inspect: bool) -> list[Facts]:
    """Read each file once. With `inspect` its traits are found, and without only `HARD_LINKED`."""
    facts = []
    for path in paths:
        fd = os.open(f"{root}/{path}", _READ)
        try:
            status = os.fstat(fd)
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.ENOENT, "no longer a regular file")
            data = os.read(fd, min(status.st_size + 1, WHOLE_FILE_BYTES))
            if len(data) == status.st_size:
                size, digest = len(data), hashlib.sha256(data).hexdigest()
                traits = traits_of(path, data) if inspect else 0
            else:
                size, digest, traits = _digest_pieces(fd, path, data, inspect)
        except OSError as error:
            raise OSError(error.errno, error.strerror, f"{root}/{path}") from None
        finally:
            os.close(fd)
        if not inspect and status.st_nlink > 1:
            traits = HARD_LINKED
        facts.append((status.st_mode & 0o7777, size, digest, traits))
    return facts


def _digest_pieces(fd: int, path: str, piece: bytes, inspect: bool) -> tuple[int, str, int]:
    digest, size = hashlib.sha256(), 0
    traits = traits_of(path, piece) & BINARY if inspect else 0
    while piece:
        digest.update(piece)
        size += len(piece)
        if inspect and not traits & BINARY:
            traits |= traits_of(path, piece) & (CONFLICT | KEY_ARMOR)
        piece = os.read(fd, WHOLE_FILE_BYTES)
    return size, digest.hexdigest(), traits


def copy_files(source: str, files: list[tuple[str, int, int]], destination: str) -> list[Facts]:
    """Copy each (path, mode, size) to a new file. The audit of the copy is what proves it faithful."""
    unmasked = set()  # modes that creation alone was seen to give, whatever the umask
    for path, mode, size in files:
        reading = os.open(f"{source}/{path}", _READ)
        try:
            writing = os.open(f"{destination}/{path}", _CREATE, mode & 0o777)
            try:
                while size > 0 and (piece := os.read(reading, min(size, WHOLE_FILE_BYTES))):
                    size -= len(piece)
                    while piece:
                        piece = piece[os.write(writing, piece) :]
                if mode not in unmasked:
                    if os.fstat(writing).st_mode & 0o7777 == mode:
                        unmasked.add(mode)
                    else:
                        os.fchmod(writing, mode)
            finally:
                os.close(writing)
        except OSError as error:
            raise OSError(error.errno, error.strerror, f"{destination}/{path}") from None
        finally:
            os.close(reading)
    return []


def serve() -> None:
    """Answer requests from `prc.tree.readers` until the input closes."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while header := requests.read(4):
        name, *arguments = marshal.loads(requests.read(int.from_bytes(header)))
        try:
            answer = marshal.dumps((globals()[name](*arguments), None))
        except OSError as error:
            answer = marshal.dumps((None, (error.errno, error.strerror, error.filename)))
        answers.write(len(answer).to_bytes(4) + answer)
        answers.flush()
