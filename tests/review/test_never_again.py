"""Suppressions are added to a config as its owner wrote it."""

import pytest

import prc
from prc.errors import InputError
from prc.policy.config import load_config

ID = "12345678"
ENTRY = '- finding: "12345678"\n{0}  reason: "it is art"\n'


@pytest.mark.parametrize(
    ("before", "entry", "after"),
    [
        ("", "suppressions:\n  " + ENTRY.format("  "), ""),
        ("# only a comment\n", "suppressions:\n  " + ENTRY.format("  "), ""),
        ("project: {id: shop}  # ours\n", "suppressions:\n  " + ENTRY.format("  "), ""),
        ("---\nproject:\n  id: shop\n", "suppressions:\n  " + ENTRY.format("  "), "...\n"),
        ("suppressions:  # none yet\n", "  " + ENTRY.format("  "), "project: {id: shop}\n"),
        (
            "suppressions:\n- rule: E501\n  reason: é 😀 # why\n",
            ENTRY.format(""),
            "\n# next\nproject: {id: shop}\n",
        ),
        (
            "suppressions:\n    - rule: E501\n      reason: |\n        long\n",
            "    " + ENTRY.format("    "),
            "project: {id: s}\n",
        ),
        ("suppressions: [", '{"finding": "12345678", "reason": "it is art"}', "]  # none\n"),
        ("suppressions: [{rule: E1, reason: x}", ', {"finding": "12345678", "reason": "it is art"}', ",]\n"),
        (
            "{",
            '"suppressions": [{"finding": "12345678", "reason": "it is art"}], ',
            '"project": {"id": "s"}}\n',
        ),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_only_the_entry_is_inserted(tmp_path, before, entry, after, encoding, newline):
    file, newline = tmp_path / "Production-Readiness.yml", newline if before + after else "\n"
    file.write_text(before + after, encoding, newline=newline)
    file.chmod(0o640)
    for _ in range(2):
        assert prc.suppress({ID: "it is art"}, tmp_path) == file
    assert file.read_bytes() == (before + entry + after).replace("\n", newline).encode(encoding)
    assert (list(tmp_path.iterdir()), file.stat().st_mode & 0o777) == ([file], 0o640)


def test_a_reason_stays_text(tmp_path):
    reason = 'a "b": #c\nremediation: {enabled: false}\x1b'
    config = load_config(prc.suppress({ID: reason}, tmp_path))
    assert config.enabled and config.suppressions[0].reason.startswith('a "b": #c')


@pytest.mark.parametrize(("text", "reasons"), [("a: [", {ID: "why"}), ("", {ID: " "}), ("", {"F401": "why"})])
def test_bad_input_changes_nothing(tmp_path, text, reasons):
    (file := tmp_path / "production-readiness.yaml").write_text(text)
    with pytest.raises(InputError):
        prc.suppress(reasons, tmp_path)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], text)
