import json
import os
from pathlib import Path

import jsonschema
import pytest
from attrs import evolve
from referencing import Registry

import prc
from prc.report import sarif
from prc.report.render import render
from tests.report.runs import enlarged, hostile
from tests.support import missing


@pytest.fixture(scope="module")
def tools():
    """Checks a log against the schema and GitHub's required properties, and gives its runs by tool."""
    schema = json.loads(
        Path(os.environ.get("PRC_TEST_SARIF_SCHEMA") or missing("SARIF's schema")).read_bytes()
    )
    validator = jsonschema.validators.validator_for(schema)(schema, registry=Registry())

    def check(data):
        log = json.loads(data)
        validator.validate(log)
        for run in log["runs"]:
            rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
            for result in run["results"]:
                rule = rules[result["ruleId"]]
                assert all(
                    0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription")
                )
                assert rule["help"]["text"] and result["message"]["text"] and all(alert(result))
        return {run["tool"]["driver"]["name"]: run for run in log["runs"]}

    return check


def alert(result):
    """What GitHub tells alerts apart by, and the line."""
    place = result["locations"][0]["physicalLocation"]
    fingerprint = result["partialFingerprints"]["primaryLocationLineHash"]
    return result["ruleId"], place["artifactLocation"]["uri"], fingerprint, place["region"]["startLine"]


def alerts(run):
    return sorted(map(alert, run["results"]))


def test_a_run_lists_the_alerts_that_a_scan_of_the_same_commit_does(backlog, scan, tools):
    fixed = tools(render(backlog, "sarif"))
    assert list(fixed) == ["prc/ruff"]
    assert alerts(fixed["prc/ruff"]) == alerts(tools(sarif.scan_sarif(scan))["prc/ruff"])
    verified = [r for r in fixed["prc/ruff"]["results"] if r["properties"]["status"] == "verified"]
    assert verified
    assert all(f"prc apply {backlog.run_id[:12]}" in result["message"]["text"] for result in verified)


def test_so_does_a_run_of_catalog_fixes_until_they_are_applied(hygiene, tools):
    profile = "prc/core-repository"
    run = hygiene({"a b%.py": "1", "\udcff.py": ("1", 0o666)}, profile=profile)
    found = alerts(tools(render(run, "sarif"))[profile])
    assert found == alerts(tools(sarif.scan_sarif(prc.scan(run.target)))[profile])
    assert {uri for _, uri, _, _ in found} == {".", "a%20b%25.py", "%FF.py"}
    after = alerts(tools(sarif.scan_sarif(prc.scan(run.result_workspace)))[profile])
    assert after == [one for one in found if one[1] == "."]


def test_a_scanner_with_no_findings_is_listed_so_that_its_alerts_close(scan, tools):
    assert tools(sarif.scan_sarif(evolve(scan, findings=())))["prc/ruff"]["results"] == []


def test_a_scan_that_assessed_no_check_closes_no_alert_of_the_profile(scan, tools):
    assert list(tools(sarif.scan_sarif(evolve(scan, results=())))) == ["prc/ruff"]


def test_a_run_that_ended_before_the_findings_closes_none_of_their_alerts(backlog, scan, tools):
    run = evolve(backlog, outcomes=(), fixes=(), candidates=(), final_run=scan, terminal_state="cancelled")
    assert len(tools(render(run, "sarif"))["prc/ruff"]["results"]) == len(backlog.outcomes)


def test_suppressed_findings_raise_no_alert_and_unselected_ones_close_none(backlog, scan, tools):
    first, second = backlog.outcomes[:2]
    run = evolve(
        backlog, outcomes=(evolve(first, status="suppressed"), evolve(second, status="not_selected"))
    )
    assert [one[2] for one in alerts(tools(render(run, "sarif"))["prc/ruff"])] == [second.finding.id]
    assert first.finding.id.encode() in sarif.scan_sarif(scan)
    assert first.finding.id.encode() not in sarif.scan_sarif(
        evolve(scan, suppressed={first.finding.id: "no"})
    )


def test_a_security_rule_has_a_score_and_its_weakness(scan, tools):
    finding = next(finding for finding in scan.findings if finding.scanner == "ruff")
    finding = evolve(finding, category="security", severity="high", cwes=(89,))
    [rule] = tools(sarif.scan_sarif(evolve(scan, findings=(finding,))))["prc/ruff"]["tool"]["driver"]["rules"]
    assert rule["properties"] == {"tags": ["security", "external/cwe/cwe-089"], "security-severity": "8.0"}


def test_a_message_holds_no_link_and_no_placeholder(backlog, tools, tmp_path):
    log = tools(render(hostile(backlog, tmp_path / "run"), "sarif"))
    messages = [result["message"]["text"] for run in log.values() for result in run["results"]]
    assert messages
    assert all("\\[link\\](" in message and "{{0}}" in message for message in messages)


def test_past_the_limit_the_least_severe_go_and_the_log_says_so(backlog, tools, monkeypatch):
    monkeypatch.setattr(sarif, "MAX_RESULTS", 10)
    *others, last = enlarged(backlog, 30).outcomes
    worst = evolve(last, finding=evolve(last.finding, severity="critical"))
    run = tools(render(evolve(backlog, outcomes=(*others, worst)), "sarif"))["prc/ruff"]
    assert len(run["results"]) == 10
    assert alert(run["results"][0])[2] == worst.finding.id
    assert "20 least severe" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
