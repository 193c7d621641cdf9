"""The strict unified-diff parser: bytes in, a change out, all or nothing and with no fuzz."""

import codecs
import io
import re

from attrs import evolve

from prc.diffs import split_lines
from prc.inputs import MIB
from prc.model.change import Change, Refusal
from prc.model.tree import Tree
from prc.patch.draft import Draft, RefusedError
from prc.patch.names import DiffSide, git_names, git_path, plain_path, side

MAX_PATCH_BYTES = 32 * MIB

_COMMIT = re.compile(rb"(?:From|commit) [0-9a-f]{40,64}\b")
_SIGNATURE = (b"-- \n", b"base-commit: ")
_INDEX = re.compile(rb"index [0-9a-f]{4,64}\.\.([0-9a-f]{4,64})(?: (\d{6}))?")
_EMPTY_BLOBS = (b"e69de29", b"473a0f4")  # how Git names a file of no bytes, in SHA-1 and SHA-256
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_DELETION = ("deletion", "a proposal may not delete a file")
_UNSUPPORTED = {
    (b"deleted file mode ",): _DELETION,
    (b"rename from ", b"rename to "): ("rename", "a proposal may not rename a file"),
    (b"copy from ", b"copy to "): ("copy", "a proposal may not copy a file; give it as a new file"),
    (b"old mode ", b"new mode "): ("mode_change", "a proposal may not change a file's mode"),
    (b"new file mode ",): ("mode_change", "a new file must be a regular file of mode 100644"),
    (b"GIT binary patch", b"Binary files "): ("binary", "a proposal may not hold a binary change"),
    (b"Only in ",): ("stray_text", "diff left out a file that only one side has; run it with -N"),
    (b"\\",): ("no_newline_marker", "a hunk may not reach a last line that has no newline; end that line"),
}


def parse_patch(data: bytes, base: Tree) -> Change | Refusal:
    """The change that a unified diff makes to `base`. A refusal's `line` is a line of the patch."""
    if len(data) > MAX_PATCH_BYTES:
        return Refusal("too_large", f"the patch is over the limit of {MAX_PATCH_BYTES // MIB} MiB")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        reason = "the patch is saved as UTF-16; write it with `git diff --output=FILE`, or save it as UTF-8"
        return Refusal("encoding", reason, line=1)
    parser = _DiffParser(data.removeprefix(codecs.BOM_UTF8), base)
    try:
        return parser.parse()
    except RefusedError as error:
        refusal = error.refusal
        return evolve(refusal, path=refusal.path or parser.path, line=refusal.line or parser.blamed)


class _DiffParser:
    def __init__(self, data: bytes, base: Tree) -> None:
        self._stream = io.BytesIO(data)
        self._draft = Draft(base)
        self._line = self._stream.readline()  # the next line to take; empty at the end
        self._number = 1
        self.blamed = 1  # the line that a refusal is about, unless it names another
        self.path: str | None = None

    def parse(self) -> Change:
        in_commit = False
        while self._line:
            self.blamed, self.path = self._number, None
            if _COMMIT.match(self._line) or (in_commit and self._line.startswith(_SIGNATURE)):
                in_commit = True
                self._skip_message()
            elif self._line.startswith(b"diff --git "):
                self._git_file()
            elif self._line.startswith(b"--- "):
                self._plain_file()
            elif self._line in (b"\n", b"\r\n") or self._line.startswith(b"diff -"):
                self._advance()
            else:
                self._refuse_unsupported()
                raise self._here("stray_text", f"expected a file's header, not {_shown(self._line)}")
        return self._draft.change()

    def _advance(self) -> bytes:
        line, self._line = self._line, self._stream.readline()
        self._number += 1
        return line

    def _here(self, code: str, reason: str) -> RefusedError:
        return RefusedError(code, reason, line=self._number)

    def _refuse_unsupported(self) -> None:
        for starts, (code, reason) in _UNSUPPORTED.items():
            if self._line.startswith(starts):
                raise self._here(code, reason)

    def _skip_message(self) -> None:
        """Pass over what `git format-patch` and `git show` write around the diffs."""
        signature = self._advance().startswith(_SIGNATURE)
        if signature and self._line.startswith((b"+", b"-", b" ", b"@@")):
            raise RefusedError("hunk_counts", "the hunk above has more lines than its header counts")
        while self._line and not self._line.startswith(b"diff --git "):
            if self._line.startswith(b"@@ -"):
                raise self._here("stray_text", "a hunk stands in a commit message, with no `diff --git` line")
            self._advance()

    def _header(self, start: bytes) -> bytes:
        if b"\r" in self._line:
            reason = "the patch is saved with CRLF or CR line endings; write it with `git diff --output=FILE`"
            raise self._here("crlf_patch", reason)
        if not (self._line.startswith(start) and self._line.endswith(b"\n")):
            self._refuse_unsupported()
            raise self._here("malformed_header", f"expected a whole line that starts {_shown(start)}")
        return self._advance()[len(start) : -1]

    def _git_file(self) -> None:
        header = self._header(b"diff --git ")
        is_new, is_empty = self._extended_headers()
        name_ends_in_space = self._line.endswith(b" \t\n")  # Git marks such a name with a tab
        if header.endswith(b" ") and not is_new and not name_ends_in_space:
            raise RefusedError("malformed_header", "the lines end in spaces, as when copied from a terminal")
        names = git_names(header)
        self.path = git_path(*names)
        if is_new and is_empty and not self._line.startswith(b"--- "):
            self._draft.add(self.path, b"")
            return
        old, new = self._sides()
        if new != names[1] or old.name not in (None, names[0]) or (is_new and old.name):
            reason = "the `diff --git`, `new file mode`, `---` and `+++` lines disagree"
            raise RefusedError("malformed_header", reason)
        self._file(self.path, is_new=old.name is None)

    def _extended_headers(self) -> tuple[bool, bool]:
        """Take the lines below `diff --git`. Returns whether the file is new, and whether it is empty."""
        if self._line.startswith((b"similarity index ", b"dissimilarity index ")):
            self._advance()
        if is_new := self._line == b"new file mode 100644\n":
            self._advance()
        self._refuse_unsupported()
        if not self._line.startswith(b"index "):
            return is_new, False
        if not (index := _INDEX.fullmatch(self._line[:-1])):
            raise self._here("malformed_header", "the `index` line is not well formed")
        if index[2] not in (None, b"100644", b"100755"):
            raise self._here("not_a_file", "only regular files can be changed, not links or submodules")
        self._advance()
        return is_new, index[1].startswith(_EMPTY_BLOBS)

    def _plain_file(self) -> None:
        old, new = self._sides()
        self.path = plain_path(old.name, new)
        self._file(self.path, is_new=old.absent and (old.name is None or self._line.startswith(b"@@ -0,0 ")))

    def _sides(self) -> tuple[DiffSide, str]:
        old, new = side(self._header(b"--- ")), side(self._header(b"+++ "))
        if new.name is None or (new.absent and b" +0,0 @@" in self._line):
            raise RefusedError(*_DELETION)
        return old, new.name

    def _file(self, path: str, *, is_new: bool) -> None:
        old = b"" if is_new else self._draft.read(path)
        lines = split_lines(old)
        out: list[bytes] = []
        position = self._hunk(lines, 0, out)
        while self._line.startswith(b"@@"):
            position = self._hunk(lines, position, out)
        new = b"".join(out + lines[position:])
        if is_new:
            self._draft.add(path, new)
        else:
            self._draft.modify(path, old, new)

    def _hunk(self, lines: list[bytes], position: int, out: list[bytes]) -> int:
        """Write to `out` the file from `position` to the end of one hunk. Returns the new position."""
        header = self._number
        start, old_count, new_start, new_count = self._coordinates()
        if start < position or start + old_count > len(lines):
            where = "overlaps or precedes the one above" if 0 <= start < position else "lies outside the file"
            raise RefusedError("hunk_position", f"the hunk {where}", line=header)
        out += lines[position:start]
        if new_start != len(out):
            reason = f"the hunk's new side must start at line {len(out) + bool(new_count)}"
            raise RefusedError("hunk_position", reason, line=header)
        if out and not out[-1].endswith(b"\n"):
            raise RefusedError("line_endings", "the hunk adds to a last line with no newline", line=header)
        body = self._body(old_count, new_count)
        for number, line in enumerate(body, header + 1):
            if not line.startswith(b"+"):
                if lines[start] != line[1:]:
                    raise RefusedError(*_mismatch(lines[start], line[1:], start + 1), line=number)
                start += 1
            if not line.startswith(b"-"):
                out.append(line[1:])
        return start

    def _coordinates(self) -> tuple[int, int, int, int]:
        """Each side's start, counted from 0, and its length."""
        if not (match := _HUNK.match(self._line)):
            self._refuse_unsupported()
            reason = f"expected `@@ -START,COUNT +START,COUNT @@`, not {_shown(self._line)}"
            raise self._here("malformed_hunk", reason)
        self._advance()
        old, old_count, new, new_count = map(int, match.groups(b"1"))
        return old - bool(old_count), old_count, new - bool(new_count), new_count

    def _body(self, old_count: int, new_count: int) -> list[bytes]:
        """The lines of a hunk. Its counts say where it ends, since a removed line can look like a header."""
        header, body, old, new = self._number - 1, [], 0, 0
        while self._line.startswith((b" ", b"+", b"-", b"\n")):
            if old >= old_count and new >= new_count and self._line.startswith((b"\n", b"--- ", b"-- \n")):
                break
            if not self._line.endswith(b"\n"):
                raise self._here("truncated", "the patch does not end in a newline, so it may be cut off")
            line = self._advance()
            body.append(b" \n" if line == b"\n" else line)
            old, new = old + (not line.startswith(b"+")), new + (not line.startswith(b"-"))
        if self._line.startswith(b"\\"):
            self._refuse_unsupported()
        if (old, new) != (old_count, new_count):
            reason = (
                f"the header counts {old_count} old and {new_count} new lines; the hunk has {old} and {new}"
            )
            raise RefusedError("hunk_counts", reason, line=header)
        if all(line.startswith(b" ") for line in body):
            raise RefusedError("no_change", "the hunk changes nothing", line=header)
        return body


def _mismatch(actual: bytes, claimed: bytes, number: int) -> tuple[str, str]:
    if actual.rstrip(b"\r\n") == claimed.rstrip(b"\r\n"):
        endings = [repr(line[len(line.rstrip(b"\r\n")) :].decode()) for line in (actual, claimed)]
        return "line_endings", f"line {number} ends in {endings[0]} in the file and {endings[1]} in the patch"
    return "context_mismatch", f"line {number} of the file is {_shown(actual)}, not {_shown(claimed)}"


def _shown(line: bytes) -> str:
    return repr(line[:80].removesuffix(b"\n").decode(errors="replace"))
