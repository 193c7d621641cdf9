import random

import pytest

from prc.distributed.listing import read_list
from prc.errors import InputError


def members(tmp_path, data):
    (tmp_path / "list").write_bytes(data)
    return read_list(tmp_path / "list")


def test_a_list_as_people_type_it(tmp_path):
    lines = [
        "\ufeff# ours",
        "  my project  # the first",
        "'my project/'",
        "",
        "https://forge.example/a.git --rules E,F --rules=I --unsafe-fixes --test-command 'make test' --max-files 9",
        "git@forge.example:b.git",
        "git@forge.example:b",
        "- forge.example:c.git, #legacy",
        "https://ann@forge.example/d\t--config d.yaml",
        '"issue #3" # quoted',
    ]
    settings = {"rules": ["E,F", "I"], "unsafe_fixes": True, "test_command": "make test", "max_files": 9}
    assert members(tmp_path, "\r\n".join(lines).encode()) == [
        (str(tmp_path / "my project"), {}),
        ("https://forge.example/a.git", settings),
        ("git@forge.example:b.git", {}),
        ("forge.example:c.git", {}),
        ("https://ann@forge.example/d", {"config": tmp_path / "d.yaml"}),
        (str(tmp_path / "issue #3"), {}),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"# nothing\n", "lists no repository"),
        (b"a\nb --rule E\n", "line 2: --rule cannot be set for one repository; did you mean --rules"),
        (b"a --sign-key k\n", "cannot be set"),
        (b"a --unsafe-fixes=no\n", "is a switch"),
        (b"a --max-files\n", "needs a value"),
        (b"a\na --unsafe-fixes\n", "line 2: it is listed already"),
        (b"https://" + b"t0ken" * 8 + b"@forge.example/a\n", "holds a login"),
        (b"https://ann:word@forge.example/a\n", "holds a login"),
        (b"a\n  --unsafe-fixes\n", "flags come after"),
        ("a\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        members(tmp_path, data)


def test_any_text_is_read_or_refused(tmp_path):
    pieces, chance = (
        [*" \t\n\r'\"#=~/\\\0@:é", "--", "--rules", "--max-files", "a", "ssh://"],
        random.Random(0),
    )
    for _ in range(500):
        try:
            found = members(tmp_path, "".join(chance.choices(pieces, k=chance.randint(1, 9))).encode())
        except InputError:
            continue
        assert all(member.folder is None or member.folder.is_absolute() for member in found)
