"""On real runs over seeded projects, reports and commits describe the very change that was made."""

import html
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

import prc
from prc.records import store
from prc.report.human import run_text
from prc.report.markdown import pull_request_body
from tests.support import commit, git, need, run_prc, write

BODIES = [
    "    if not xs:\n        return []\n    else:\n        return xs + [None]\n",
    "    return 'a%s' % (len(xs),)\n",
    "    ys: List[int] = list(xs)\n    return ys\n",
    "    return dict()\n",
    "    return u'a'\n",
    "    return list(x for x in xs)\n",
    "    return set([x for x in xs])\n",
    "    return not 1 in xs\n",
    "    return f'a'\n",
    "    return 'on' if len(xs) == True else 'off'\n",
    "    l = len(xs)\n    return [l]\n",
]
# Text that only this rule's fix removes or, after a plus, writes. This does not rest on the record.
MARKS = {
    "RET505": "-else:",
    "RUF005": "-+ [None]",
    "UP031": "-%s",
    "UP032": "+{len(xs)}",
    "UP006": "-List[int]",
    "F401": "-import ",
    "C408": "-dict()",
    "UP025": "-u'a'",
    "C400": "-list(x for",
    "C403": "-set([",
    "E713": "-not 1 in",
    "F541": "-f'a'",
    "E712": "-== True",
    "formatter": '+"',
}
RULES = ",".join([*(rule for rule in MARKS if rule != "formatter"), "E741"])


@pytest.fixture(scope="module", params=range(4))
def run(request, tmp_path_factory):
    need("ruff"), need("bwrap")
    seed, dice = request.param, random.Random(request.param)
    files = {"pyproject.toml": '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.9"\n'}
    tests = ["import a, b\n"]
    for module, bodies in {"a": dice.sample(BODIES, len(BODIES)), "b": dice.choices(BODIES, k=6)}.items():
        functions = [f"\n\ndef f{n}(xs: list):\n{body}" for n, body in enumerate(bodies)]
        files[f"{module}.py"] = "from typing import List\n" + "".join(functions)
        for n, function in enumerate(functions):
            exec(function, scope := {"List": list})
            calls = (f"{module}.f{n}({xs}) == {scope[f'f{n}'](xs)!r}" for xs in ([], [1, 2]))
            tests += [f"def test_{module}{n}():\n    assert {' and '.join(calls)}\n"] * (dice.random() < 0.85)
    root = commit(write(tmp_path_factory.mktemp("project"), files | {"test_it.py": "".join(tests)}))
    options = [{}, {"batch_size": 12}, {"format_command": "ruff format --no-cache"}, {"unsafe_fixes": False}]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRC_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        return prc.fix(root, scanners="ruff", rules=RULES, **{"unsafe_fixes": True, **options[seed]})


def applied(diff):
    """The rules whose edits a diff holds."""
    sides = {sign: "\n".join(re.findall(rf"^\{sign}(?![-+]{{2}} )(.*)", diff, re.M)) for sign in "+-"}
    more = {sign: sides["+-".replace(sign, "")] for sign in sides}
    return {r for r, m in MARKS.items() if sides[m[0]].count(m[1:]) > more[m[0]].count(m[1:])}


def named(text):
    return set(re.findall(r"\w+", text))


def added_up(totals):
    counts = Counter()
    for count, kind in re.findall(r"(\d+) (finding|follow-on edit)", " ".join(totals)):
        counts[kind] += int(count)
    return counts


def fixed_findings(run):
    """By a scan of both trees, so that this does not rest on the record either."""
    trees = (run.target, run.result_workspace)
    before, after = (prc.scan(tree, scanners="ruff", rules=RULES).findings for tree in trees)
    before, after = (sum(finding.scanner == "ruff" for finding in found) for found in (before, after))
    return before - after, before


def test_each_format_names_every_applied_rule_and_adds_up(run):
    fixed, selected = fixed_findings(run)
    human, markdown, page, log = (
        prc.show(run, name).decode() for name in ("human", "markdown", "html", "sarif")
    )
    notes = json.loads(log)["runs"][0]["invocations"][0]["toolExecutionNotifications"]
    texts = [run_text(run), human, markdown, pull_request_body(run)]
    tables = [
        *(re.search(r"(?s)(?:\nFixed\n|What changed\n\n)(.*?)\n\n", text)[1] for text in texts),
        html.unescape(re.sub("<.*?>", " ", re.search("<h2>Fixed</h2>(.*?)</section>", page)[1])),
        "\n".join(note["message"]["text"] for note in notes if note["message"]["text"].startswith("Fixed")),
    ]
    for table in tables:
        assert applied(prc.show(run, "diff").decode()) <= named(table)
        assert added_up([table]) == added_up(tables[:1]) and added_up([table])["finding"] == fixed
        assert not re.search(r"(?m)^\W*format\b", table)
    for text in (*texts, page):
        assert f"Fixed {fixed} of {selected} findings" in text
        assert sum(map(int, re.findall(r"\d+", re.search(r"Left: (.*?)\.", text)[1]))) == selected - fixed
        evidence = re.findall(r"(?m)(?:^  |^- |<dt>)(\d+) fix", text)
        assert sum(map(int, evidence)) == sum(fix.status == "verified" for fix in run.fixes)
    statuses = [result["properties"]["status"] for result in json.loads(log)["runs"][0]["results"]]
    assert (statuses.count("verified"), len(statuses)) == (fixed, selected)


def test_each_fix_is_shown_under_every_rule_that_its_diff_holds(run):
    page = re.search('id="data">(.*?)</script>', prc.show(run, "html").decode())[1]
    shown = json.loads(page)["fixes"]
    assert len(shown) == len(run.fixes)
    for fix in shown:
        assert applied("\n".join(text for _, text in fix["diff"])) <= named(fix["title"])
        assert fix["title"] in prc.show(run, "human").decode()
    assert any(applied(store.diff_of(run, fix).decode()) for fix in run.fixes)


@pytest.mark.parametrize("per", ["rule", "finding"])
def test_each_changed_line_is_in_a_commit_that_names_its_rule(run, per):
    done = prc.apply(run, run.target, branch=per, commit_per=per)
    totals = []
    for name in done.commits:
        message, diff = git(run.target, "show", "--format=%B%x00", name).split("\0")
        rules = dict(re.findall(r"(?m)^Rule (\S+): (.*)", message))
        assert set() < applied(diff) <= rules.keys() or rules.keys() == {"formatter"}, message + diff
        totals += rules.values()
    assert added_up(totals)["finding"] == fixed_findings(run)[0]
    for change in run.changes:
        result = Path(run.result_workspace, change.path).read_text()
        assert git(run.target, "show", f"{per}:{change.path}") == result


def test_the_command_names_an_unsafe_fix_that_lies_inside_a_safe_one(tmp_path):
    need("ruff"), need("bwrap")
    tests = "import a\ndef test(): assert [a.f([]), a.f([1])] == [[], [1, None]]\n"
    root = commit(write(tmp_path / "p", {"a.py": "def f(xs: list):\n" + BODIES[0], "test_a.py": tests}))
    printed = run_prc("fix", root, "--scanner=ruff", "--rules=RET505,RUF005", "--unsafe-fixes").stdout
    assert re.findall(r"(?m)^  (\w+) +1 finding", printed) == ["RET505", "RUF005"]
    run_prc("apply", "--branch=fixed", "--yes", cwd=root)
    assert git(root, "log", "--format=%s", "main..fixed") == "Fix RET505 at a.py:4 (with RUF005)\n"
