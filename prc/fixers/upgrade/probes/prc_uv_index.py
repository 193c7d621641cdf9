"""Writes indexes of wheels that hold only metadata, and starts uv: `prc_uv_index.py RELEASES REPORT COMMAND...`.

This runs inside the sandbox, on the project's Python. It reports the releases whose metadata had to be guessed.
"""
# mypy: ignore-errors

import json
import os
import sys
import zipfile
from importlib import metadata
from pathlib import Path


def installed(name, version):
    for distribution in metadata.distributions(name=name):
        if distribution.version == version:
            return distribution.read_text("METADATA")
    return None


def publish(index, name, version, text):
    folder, stem = Path(index, name), f"{name.replace('-', '_')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    file = f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(folder / file, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", text)
    with open(folder / "index.html", "a") as page:
        page.write(f'<a href="{file}">{file}</a>\n')


def main(releases, report, *command):
    guessed = []
    for release in json.loads(Path(releases).read_text()):
        name, version = release["name"], release["version"]
        text = release["metadata"] or installed(name, version)
        if not text:
            guessed.append([name, version])
        publish(release["index"], name, version, text or release["guess"])
    Path(report).write_text(json.dumps(guessed))
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
