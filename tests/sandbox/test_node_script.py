import json

import pytest

from prc.languages.javascript.packages import starts
from prc.languages.javascript.script import Start, start_of
from prc.tree.node_build import mount_advice
from tests.support import tree_of


def start(test, **scripts):
    return start_of(json.dumps({"scripts": {"test": test, **scripts}}))


def test_scripts_are_followed_to_any_depth_and_in_no_circle():
    found = start(
        "npm run lint && npm run all", lint="npm test", all="yarn mocha", mocha="c8 mocha spec/ | cat"
    )
    assert (found.runner, found.arguments) == ("mocha", ("spec/",))


def test_variables_and_loading_flags_are_kept():
    script = "cross-env TZ=UTC PATH=. A=$B node --inspect --experimental-vm-modules node_modules/jest/bin/jest.js a"
    assert start(script) == Start(
        "jest", ("a",), ("TZ=UTC",), ("--experimental-vm-modules",), "node_modules/jest/bin/jest.js"
    )
    plain = start("node build.js && A=1 node --import tsx --test test/a.ts")
    assert plain == Start(
        None, ("--import", "tsx", "--test", "test/a.ts"), ("A=1",), program="node", left_out=("node",)
    )
    assert start("node x && A=1 tsx --test test/a.ts") == plain


@pytest.mark.parametrize(
    "script", ["eslint --env mocha .", "node test/mocha.js", "echo '", "", None, 1, ["jest"]]
)
def test_what_names_no_runner(script):
    assert start(script).runner is None


def test_a_runner_behind_another_program_is_known_by_the_dependencies():
    package = {"scripts": {"test": "ts-scripts test"}, "devDependencies": {"vitest": "4"}}
    assert start_of(json.dumps(package)).runner == "vitest"
    package["devDependencies"]["jest"] = "30"
    assert start_of(json.dumps(package)).runner is None


@pytest.mark.parametrize(
    "script",
    ['pnpm run "/^test:.*/"', "node --run test:unit", 'concurrently "npm:test:*"', "bun run test:unit"],
)
def test_other_ways_to_run_a_script(script):
    found = start(script, **{"test:unit": "react-scripts test --env=jsdom"})
    assert (found.runner, found.through, found.arguments) == (
        "jest",
        ("react-scripts", "test"),
        ("--env=jsdom",),
    )


def test_a_project_may_call_its_script_otherwise():
    assert start_of(json.dumps({"scripts": {"test:unit": "vitest run src"}})).arguments == ("src",)


@pytest.mark.parametrize("scripts", [{}, {"test": "turbo run test"}])
def test_the_runner_of_a_workspace_is_for_its_members(scripts, tmp_path):
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": {"vitest": "1"}}),
        "a/package.json": json.dumps({"scripts": {"test": "ts-scripts test"}}),
        "b/package.json": json.dumps({"scripts": {"test": "echo none"}}),
    }
    found = starts(tree_of(tmp_path / "project", files))
    assert {folder: start.runner for folder, start in found.items()} == {"": None, "a": "vitest"}


def test_a_build_that_was_never_made_is_named(tmp_path):
    tree = tree_of(tmp_path / "project", {"package.json": '{"main": "dist/a.js", "files": ["gone"]}'})
    assert mount_advice(tree, tree.root, b"Cannot find module").endswith(
        "build it and give: --verifier-mount=dist"
    )
