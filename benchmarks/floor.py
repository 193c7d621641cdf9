"""The least that one audited fix can cost: hash and copy a tree, hash the copy, and hash the tree again.

It checks nothing and fixes nothing, and uses two processes. Usage: floor.py SOURCE NEW_FOLDER
"""

import hashlib
import os
import sys


def listing(root, copy):
    found, todo = [], ["."]
    for folder in todo:
        if copy:
            os.mkdir(copy if folder == "." else f"{copy}/{folder}")
        for item in os.scandir(f"{root}/{folder}"):
            if item.is_file(follow_symlinks=False):
                found.append(f"{folder}/{item.name}")
            elif item.name != ".git" and item.is_dir(follow_symlinks=False):
                todo.append(f"{folder}/{item.name}")
    return found


def sweep(root, copy=None):
    names = listing(root, copy)
    twin = os.fork()
    for name in names[: len(names) // 2] if twin else names[len(names) // 2 :]:
        source = os.open(f"{root}/{name}", os.O_RDONLY | os.O_NOFOLLOW)
        facts = os.fstat(source)
        content = os.read(source, facts.st_size + 1)
        os.close(source)
        hashlib.sha256(content).digest()
        if copy:
            target = os.open(f"{copy}/{name}", os.O_CREAT | os.O_EXCL | os.O_WRONLY, facts.st_mode & 0o777)
            os.write(target, content)
            os.close(target)
    if not twin:
        os._exit(0)
    assert os.waitpid(twin, 0)[1] == 0


if __name__ == "__main__":
    sweep(sys.argv[1], sys.argv[2])
    sweep(sys.argv[2])
    sweep(sys.argv[1])
