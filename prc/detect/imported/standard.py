"""The operator's copy of a standard: Markdown chapters with tables of controls, as OWASP ASVS v5 has them."""

import re
from pathlib import Path

from prc.errors import InputError
from prc.inputs import MIB, read_text
from prc.model.finding import Chapter

_FOLDERS = ("5.0/en", "en", ".")  # in the repository, in its folder for v5, or the chapters' own
_CONTROL = re.compile(r"^\|\s*\*\*(V?\d+\.\d+\.\d+|[A-Z]+(?:-[A-Z]+)*-\d+)\*\*\s*\|(.+?)(?<!\\)\|", re.M)
_OF_VERSION_4 = re.compile(r"^\|\s*#\s*\|[^|]*\|\s*L1\s*\|", re.M)


def control_id(text: str) -> str:
    """`1.2.5`, `v1.2.5` and `v5.0.0-1.2.5` are all `V1.2.5`."""
    return re.sub(r"^(V5\.\d+\.\d+-)?V?(?=\d)", "V", text.strip().upper())


def read_standard(root: Path) -> dict[str, Chapter]:
    """The chapter of each control."""
    folder = next((root / name for name in _FOLDERS if (root / name).is_dir()), root)
    chapters: dict[str, Chapter] = {}
    for file in sorted(folder.glob("*.[mM][dD]")):
        text = read_text(file, "chapter of the standard", MIB)
        if _OF_VERSION_4.search(text):
            raise InputError(f"{file} is of ASVS v4, whose numbers mean other controls; give a copy of v5")
        chapter = Chapter(text, {control_id(name): words.strip() for name, words in _CONTROL.findall(text)})
        for name in chapter.controls:
            if chapters.setdefault(name, chapter) != chapter:
                raise InputError(f"{file} and another chapter both have {name}; keep one version of it")
    if not chapters:
        raise InputError(
            f"--standard {root} is no folder of Markdown chapters; give a checkout of OWASP's ASVS repository"
        )
    return chapters
