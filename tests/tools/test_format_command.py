"""Finding the formatter that `--format-command` names."""

import pytest

import prc
from tests.engine.support import Rewriter, project, result
from tests.support import need, write

FILES = {
    "package.json": "{}\n",
    "app.js": "// old one\nexports.n = 1;\n",
    "test/a.js": "require('node:test')('a', () => require('../app.js'));\n",
}
# It needs a package beside it, and like the real program it rewrites a file only when told to.
PRETTIER = {
    "node_modules/prettier/bin.js": (
        """#!/usr/bin/env node
        const fs = require("fs"), [flag, path] = process.argv.slice(2);
        if (flag === "--write") fs.writeFileSync(path, require("tidy")(fs.readFileSync(path, "utf8")));""",
        0o755,
    ),
    "node_modules/tidy/index.js": "module.exports = (text) => text.replace(/  +/g, ' ');",
}


@pytest.mark.parametrize(
    ("folder", "command"),
    [("project", "npx prettier --write"), ("project", "prettier"), ("global", "prettier")],
)
def test_a_formatter_from_npm(folder, command, tmp_path, monkeypatch):
    need("node")
    root = project(tmp_path, FILES)
    programs = write(tmp_path / folder, PRETTIER) / "node_modules/.bin"
    programs.mkdir()
    (programs / "prettier").symlink_to("../prettier/bin.js")
    if folder == "global":
        monkeypatch.setenv("PATH", str(programs), prepend=":")
    run = prc.fix(root, scanners=[Rewriter(rename=("old", "fresh   "))], format_command=command)
    assert result(run, "app.js") == "// fresh one\nexports.n = 1;\n"
