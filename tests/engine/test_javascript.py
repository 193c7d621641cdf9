"""`prc fix --scanner eslint`, with the real ESLint and Node."""

import prc
from tests.engine.support import fates, project
from tests.support import need

FILES = {
    "package.json": '{"scripts": {"test": "node --test"}}\n',
    "eslint.config.mjs": "export default [{rules: {'object-shorthand': 2, 'dot-notation': 2}}];\n",
    "app.js": "module.exports = {\n  Point: function () {},\n};\nmodule.exports['n'] = 1;\n",
    "test/a.js": "require('node:test')('makes one', () => new (require('../app.js').Point)());\n",
}


def test_the_fix_that_breaks_a_test_is_named_and_the_other_is_kept(tmp_path):
    need("eslint")
    run = prc.fix(project(tmp_path, FILES), scanners=["eslint"])
    assert {name: status for name, (status, _) in fates(run).items()} == {
        "object-shorthand@2": "rejected",
        "dot-notation@4": "verified",
    }
